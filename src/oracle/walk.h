/* The reference: direct convolution, one output at a time. Compiles as C and CUDA.
 *
 * In every dimension, the products of an output that miss the padding are evenly spaced in
 * both inputs. So whatever the op, an output is a dot product along four nested strided
 * runs, with no test inside the loops. That is a walk. */
#pragma once

#include "oracle/reference.h"

/* `count` products, from these offsets into the image and the filter, by these steps. */
struct product_run {
    int64_t count;
    int64_t image, image_step;
    int64_t filter, filter_step;
};

struct walk {
    struct product_run channels; /* or, for wgrad, the batch */
    struct product_run spatial[RANK_MAX];
    int64_t output; /* the offset of the result */
};

/* The steps j from 0 to `count` - 1 at which start + j * step lies from 0 to `limit` - 1.
 * Returns how many there are, and the first in `first`. */
PORTABLE int64_t steps_within(int64_t start, int64_t step, int64_t count, int64_t limit,
                              int64_t *first)
{
    *first = start < 0 ? (step - 1 - start) / step : 0;
    if (start >= limit)
        return 0;
    if (start + (count - 1) * step >= limit)
        count = (limit - 1 - start) / step + 1;
    return count > *first ? count - *first : 0;
}

/* How far apart in y those taps lie that reach the same input. The product of the period and
 * the dilation could overflow. */
PORTABLE int64_t dimension_period_in_y(const struct dimension *d)
{
    return d->dilation / (d->stride / d->period);
}

PORTABLE struct product_run run_of_dgrad(const struct dimension *d, int64_t position)
{
    /* The last tap that carries this input to some output position, however far off. */
    struct product_run run = {0, 0, 0, 0, 0};
    int64_t tap = d->filter - 1;
    while ((position + d->pad - tap * d->dilation) % d->stride != 0) {
        if (--tap < 0 || d->filter - tap > d->period)
            return run;
    }
    int64_t start = (position + d->pad - tap * d->dilation) / d->stride;
    int64_t step = dimension_period_in_y(d);
    int64_t first;
    run.count = steps_within(start, step, tap / d->period + 1, d->out, &first);
    if (run.count) {
        run.image = (start + first * step) * d->y_stride;
        run.filter = (tap - first * d->period) * d->w_stride;
    }
    if (run.count > 1) {
        run.image_step = step * d->y_stride;
        run.filter_step = -d->period * d->w_stride;
    }
    return run;
}

/* The run, in one dimension, of the outputs at `position` in it. */
PORTABLE struct product_run run_of(enum op op, const struct dimension *d, int64_t position)
{
    if (op == OP_DGRAD)
        return run_of_dgrad(d, position);
    bool forward = op == OP_FWD;
    int64_t start = position * (forward ? d->stride : d->dilation) - d->pad;
    int64_t step = forward ? d->dilation : d->stride;
    int64_t first;
    struct product_run run = {0, 0, 0, 0, forward ? d->w_stride : d->y_stride};
    run.count = steps_within(start, step, forward ? d->filter : d->out, d->in, &first);
    if (run.count) {
        run.image = (start + first * step) * d->x_stride;
        run.filter = first * run.filter_step;
    }
    if (run.count > 1)
        run.image_step = step * d->x_stride;
    return run;
}

PORTABLE int64_t dimension_outputs(enum op op, const struct dimension *d)
{
    return op == OP_FWD ? d->out : op == OP_DGRAD ? d->in : d->filter;
}

PORTABLE int64_t dimension_output_stride(enum op op, const struct dimension *d)
{
    return op == OP_FWD ? d->y_stride : op == OP_DGRAD ? d->x_stride : d->w_stride;
}

/* Takes the lowest digit, in base `size`, off a mixed-radix number. */
PORTABLE int64_t take_digit(int64_t *number, int64_t size)
{
    if (size == 1)
        return 0;
    int64_t rest = *number / size;
    int64_t digit = *number - rest * size;
    *number = rest;
    return digit;
}

/* Places a walk on the output's first two indices, which are what remains of its number. */
PORTABLE void walk_place(struct walk *walk, const struct geometry *g, int64_t rest)
{
    struct product_run *run = &walk->channels;
    int64_t inner = take_digit(&rest, g->op == OP_FWD ? g->k : g->c);
    int64_t k = g->op == OP_WGRAD ? take_digit(&rest, g->k) : inner;
    int64_t group = take_digit(&rest, g->groups);
    if (g->op == OP_FWD) {
        run->count = g->c;
        run->image = rest * g->outer[TENSOR_X] + group * g->c * g->channel[TENSOR_X];
        run->image_step = g->channel[TENSOR_X];
        run->filter = g->w_origin + (group * g->k + k) * g->outer[TENSOR_W];
        run->filter_step = g->channel[TENSOR_W];
        walk->output += rest * g->outer[TENSOR_Y] + (group * g->k + k) * g->channel[TENSOR_Y];
    } else if (g->op == OP_DGRAD) {
        run->count = g->k;
        run->image = rest * g->outer[TENSOR_Y] + group * g->k * g->channel[TENSOR_Y];
        run->image_step = g->channel[TENSOR_Y];
        run->filter =
            g->w_origin + group * g->k * g->outer[TENSOR_W] + inner * g->channel[TENSOR_W];
        run->filter_step = g->outer[TENSOR_W];
        walk->output += rest * g->outer[TENSOR_X] + (group * g->c + inner) * g->channel[TENSOR_X];
    } else {
        run->count = g->n;
        run->image = (group * g->c + inner) * g->channel[TENSOR_X];
        run->image_step = g->outer[TENSOR_X];
        run->filter = (group * g->k + k) * g->channel[TENSOR_Y];
        run->filter_step = g->outer[TENSOR_Y];
        walk->output +=
            g->w_origin + (group * g->k + k) * g->outer[TENSOR_W] + inner * g->channel[TENSOR_W];
    }
}

/* The walk of one output. They are numbered from 0 to `output_count` - 1. */
PORTABLE struct walk walk_of(const struct geometry *geometry, int64_t number)
{
    struct walk walk;
    walk.output = 0;
    for (int i = RANK_MAX - 1; i >= 0; i--) {
        const struct dimension *d = &geometry->spatial[i];
        int64_t position = take_digit(&number, dimension_outputs(geometry->op, d));
        walk.spatial[i] = run_of(geometry->op, d, position);
        walk.output += position * dimension_output_stride(geometry->op, d);
    }
    walk_place(&walk, geometry, number);
    return walk;
}

/* The sums take `dtype`, which is problem_input_dtype, so that a kernel can fix it. */
PORTABLE double walk_product(const struct problem *problem, enum dtype dtype, int64_t image,
                             int64_t filter)
{
    enum op op = problem->geometry.op;
    return number_read(dtype, problem->buffers[op_image_operand(op)].data, image) *
           number_read(dtype, problem->buffers[op_filter_operand(op)].data, filter);
}

PORTABLE double walk_sum(const struct problem *problem, enum dtype dtype, const struct walk *walk)
{
    const struct product_run *d = &walk->spatial[0], *h = &walk->spatial[1], *w = &walk->spatial[2];
    const struct product_run *c = &walk->channels;
    double sum = 0;
    for (int64_t i = 0; i < d->count; i++) {
        for (int64_t j = 0; j < h->count; j++) {
            int64_t image =
                c->image + d->image + h->image + w->image + i * d->image_step + j * h->image_step;
            int64_t filter = c->filter + d->filter + h->filter + w->filter + i * d->filter_step +
                             j * h->filter_step;
            for (int64_t k = 0; k < w->count; k++) {
                for (int64_t l = 0; l < c->count; l++)
                    sum += walk_product(problem, dtype, image + l * c->image_step,
                                        filter + l * c->filter_step);
                image += w->image_step;
                filter += w->filter_step;
            }
        }
    }
    return sum;
}

/* Every `slices`th product from number `slice` on, so that many threads can share a walk. */
PORTABLE double walk_sum_slice(const struct problem *problem, enum dtype dtype,
                               const struct walk *walk, int64_t slice, int64_t slices)
{
    int64_t count = walk->channels.count;
    for (int i = 0; i < RANK_MAX; i++)
        count *= walk->spatial[i].count;
    double sum = 0;
    for (int64_t term = slice; term < count; term += slices) {
        int64_t rest = term, image = walk->channels.image, filter = walk->channels.filter;
        for (int i = RANK_MAX - 1; i >= 0; i--) {
            const struct product_run *run = &walk->spatial[i];
            int64_t step = take_digit(&rest, run->count);
            image += run->image + step * run->image_step;
            filter += run->filter + step * run->filter_step;
        }
        sum += walk_product(problem, dtype, image + rest * walk->channels.image_step,
                            filter + rest * walk->channels.filter_step);
    }
    return sum;
}
