/* A tensor in device memory, with its guards, and what each element holds before a trial.
 *
 * That content is a function of the element's offset, so no copy is kept: filling,
 * checking and repairing all recompute it. Compiles as C and CUDA. */
#pragma once

#include "oracle/number.h"

enum fill {
    FILL_POISON,
    FILL_ONES,   /* +-1 */
    FILL_SMALL,  /* +-1 and +-2 */
    FILL_REAL,   /* uniform between -1 and 1 */
    FILL_FACTOR, /* uniform in magnitude between 1/2 and 1 */
};

enum { LEAN_WHOLE = 256 };

/* A dimension of a tensor. */
struct buffer_axis {
    int64_t size, stride;
    int dimension; /* its place in `struct shape` */

    /* For thinning. Along a dimension that the op sums over, a step is this many terms of
     * the reduction; along any other it is 0. */
    int64_t term_step;
    int64_t first_live, last_live; /* the ends of what does not fall wholly on padding */
};

struct buffer {
    enum dtype dtype;
    char *data;    /* the first element */
    int64_t span;  /* elements from the first to the last, gaps included */
    int64_t guard; /* elements of poison on each side of the span */
    bool gapped;
    int axis_count;
    struct buffer_axis axes[DIMS_MAX]; /* the dimensions longer than 1, outermost first */

    enum fill fill;
    double scale;  /* a signed power of two that multiplies the values */
    int lean;      /* the share of the values that take its sign for sure, out of LEAN_WHOLE */
    uint32_t thin; /* the share of the values that become 0, out of 2^32 */
    uint64_t seed;
};

/* Whether an element of the tensor lies at `offset`, rather than a gap or a guard. */
PORTABLE bool buffer_holds(const struct buffer *buffer, int64_t offset)
{
    if (offset < 0 || offset >= buffer->span)
        return false;
    if (!buffer->gapped)
        return true;
    for (int i = 0; i < buffer->axis_count; i++) {
        int64_t index = offset / buffer->axes[i].stride;
        if (index >= buffer->axes[i].size)
            return false;
        offset -= index * buffer->axes[i].stride;
    }
    return offset == 0;
}

/* The index, in one dimension of its shape, of the element at `offset`. */
PORTABLE int64_t buffer_index(const struct buffer *buffer, int64_t offset, int dimension)
{
    for (int i = 0; i < buffer->axis_count; i++) {
        if (buffer->axes[i].dimension == dimension)
            return offset / buffer->axes[i].stride;
        offset %= buffer->axes[i].stride;
    }
    return 0;
}

PORTABLE bool is_zero_or_power_of_two(int64_t value)
{
    return (value & (value - 1)) == 0;
}

/* Whether thinning must spare the element: kernels drop terms at the ends of a reduction,
 * and where a counter or an address runs out of bits. */
PORTABLE bool buffer_is_anchor(const struct buffer *buffer, int64_t offset)
{
    if (is_zero_or_power_of_two(offset))
        return true;
    int64_t term = 0;
    bool corner = true;
    for (int i = 0; i < buffer->axis_count; i++) {
        const struct buffer_axis *axis = &buffer->axes[i];
        int64_t index = offset / axis->stride;
        offset -= index * axis->stride;
        term += index * axis->term_step;
        if (axis->term_step && index != axis->first_live && index != axis->last_live)
            corner = false;
    }
    return corner || is_zero_or_power_of_two(term);
}

/* The value of an element of the tensor, before it is rounded to the dtype. */
PORTABLE double buffer_value(const struct buffer *buffer, int64_t offset, uint64_t noise)
{
    double size = buffer->scale;
    if (buffer->fill == FILL_REAL)
        size *= (double)(noise >> 11) * 0x1p-53;
    else if (buffer->fill == FILL_FACTOR)
        size *= 0.5 + (double)(noise >> 11) * 0x1p-54;
    else if (buffer->fill == FILL_SMALL && (noise & 2))
        size *= 2;
    if (noise >> 32 < buffer->thin && !buffer_is_anchor(buffer, offset))
        return 0;
    return (noise & 1) && (int)((noise >> 2) % LEAN_WHOLE) >= buffer->lean ? -size : size;
}

/* The bits at `offset`, which may be in a guard, before a trial. `dtype` repeats the buffer's,
 * so that a kernel can make it a constant. */
PORTABLE uint64_t buffer_initial(const struct buffer *buffer, enum dtype dtype, int64_t offset)
{
    uint64_t noise = hash_pair(buffer->seed, (uint64_t)offset);
    if (buffer->fill == FILL_POISON || !buffer_holds(buffer, offset))
        return number_poison(dtype, noise);
    return number_encode(dtype, buffer_value(buffer, offset, noise));
}
