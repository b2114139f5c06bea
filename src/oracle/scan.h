/* The scan that follows every execution. Compiles as C and CUDA; targets supply the loops.
 *
 * One pass compares the output with the reference, checks that the inputs, gaps and guards
 * are as they were, and puts everything back as the next trial needs it. */
#pragma once

#include "oracle/problem.h"
#include "oracle/tally.h"

enum { WORKSPACE_GUARD = 16 * 1024 }; /* bytes, on each side */

struct scan {
    bool check;       /* false only fills: the memory may hold anything */
    double tolerance; /* the largest absolute error that is not a mismatch */
    char *workspace;  /* aligned to 256 bytes */
    int64_t workspace_bytes;
};

/* How many positions a region has, guards included: elements, or 8-byte words of workspace. */
PORTABLE int64_t scan_length(const struct problem *problem, const struct scan *scan, int region)
{
    if (region == REGION_WORKSPACE)
        return (scan->workspace_bytes + 2 * WORKSPACE_GUARD) / 8;
    return problem->buffers[region].span + 2 * problem->buffers[region].guard;
}

/* Records the changed bytes of a value that lies `at` bytes into a region of `size` bytes. */
PORTABLE void scan_note_damage(struct tally *tally, int region, int64_t size, int64_t at,
                               uint64_t changed, enum zone inside)
{
    for (; changed; changed >>= 8, at++) {
        enum zone zone = at < 0 ? ZONE_BEFORE : at >= size ? ZONE_AFTER : inside;
        if (!(changed & 0xff) || (region == REGION_WORKSPACE && zone == inside))
            continue;
        struct damage *damage = &tally->damage[region][zone];
        tally_add(&damage->bytes, 1);
        interval_include(&damage->interval, at < 0 ? -1 - at : at >= size ? at - size : at);
    }
}

PORTABLE double scan_reference(const struct problem *problem, int64_t offset)
{
    return number_read(problem->reference_dtype, problem->reference, offset);
}

/* A narrow output has no error if it is the conversion of anything within the tolerance. */
PORTABLE double scan_error(enum dtype dtype, double tolerance, double actual, double reference)
{
    if (!dtype_is_wide_float(dtype) && actual >= number_round(dtype, reference - tolerance) &&
        actual <= number_round(dtype, reference + tolerance))
        return 0;
    return fabs(actual - reference);
}

/* An integer has no NaN, so the poison of such an output is a value far from its reference. */
PORTABLE uint64_t scan_initial(const struct problem *problem, enum dtype dtype, int role,
                               int64_t offset)
{
    const struct buffer *buffer = &problem->buffers[role];
    uint64_t initial = buffer_initial(buffer, dtype, offset), sign = number_sign_bit(dtype);
    if (dtype_is_integer(dtype) && role == (int)problem->output && buffer->fill == FILL_POISON &&
        buffer_holds(buffer, offset))
        return number_encode(dtype, scan_reference(problem, offset)) ^ sign ^
               (initial & (sign / 2 - 1));
    return initial;
}

PORTABLE bool scan_is_unwritten(const struct problem *problem, enum dtype dtype, uint64_t bits,
                                uint64_t initial)
{
    return (dtype_is_integer(dtype) || !number_is_finite(dtype, bits)) && bits == initial &&
           problem->buffers[problem->output].fill == FILL_POISON;
}

PORTABLE void scan_note_bad(const struct problem *problem, enum dtype dtype, int64_t offset,
                            uint64_t bits, uint64_t initial, struct tally *tally)
{
    const struct buffer *buffer = &problem->buffers[problem->output];
    uint64_t severity = SEVERITY_NONFINITE;
    if (scan_is_unwritten(problem, dtype, bits, initial))
        severity = SEVERITY_UNWRITTEN;
    else if (number_is_finite(dtype, bits))
        severity =
            severity_of_error(fabs(number_decode(dtype, bits) - scan_reference(problem, offset)));
    tally_offer_worst(tally, severity, offset, bits);
    for (int i = 0; i < buffer->axis_count; i++) {
        const struct buffer_axis *axis = &buffer->axes[i];
        interval_include(&tally->bad[axis->dimension], offset / axis->stride);
        offset %= axis->stride;
    }
}

/* Returns whether the output is good. */
PORTABLE bool scan_compare(const struct problem *problem, enum dtype dtype, const struct scan *scan,
                           int64_t offset, uint64_t bits, uint64_t initial, struct sums *sums)
{
    sums->hash += hash_pair(bits, (uint64_t)offset);
    if (scan_is_unwritten(problem, dtype, bits, initial)) {
        sums->unwritten++;
        return false;
    }
    double actual = number_decode(dtype, bits), reference = scan_reference(problem, offset);
    if (number_is_finite(dtype, bits)) {
        double error = scan_error(dtype, scan->tolerance, actual, reference);
        magnitude_raise(&sums->max_error, error);
        if (error <= scan->tolerance)
            return true;
        sums->mismatched++;
        double grains = actual / (problem->grain * problem->epilogue.outscale);
        sums->fractional += grains != rint(grains);
    } else {
        sums->nonfinite++;
    }
    if (!dtype_is_wide_float(dtype)) {
        bool beyond = fabs(reference) > number_largest(dtype);
        sums->clamps += beyond;
        sums->ties += !beyond && actual + number_round(dtype, reference) == 2 * reference;
    }
    return false;
}

/* `dtype` repeats the buffer's, so that a kernel can make it a constant. */
PORTABLE void scan_tensor_at(const struct problem *problem, enum dtype dtype,
                             const struct scan *scan, int role, int64_t position, struct sums *sums,
                             struct tally *tally)
{
    const struct buffer *buffer = &problem->buffers[role];
    int64_t offset = position - buffer->guard;
    uint64_t bits = scan->check ? number_load(dtype, buffer->data, offset) : 0;
    uint64_t initial = scan_initial(problem, dtype, role, offset);
    if (scan->check && role == (int)problem->output && buffer_holds(buffer, offset)) {
        if (!scan_compare(problem, dtype, scan, offset, bits, initial, sums))
            scan_note_bad(problem, dtype, offset, bits, initial, tally);
    } else if (scan->check && role == ROLE_AMAX && offset == 0) {
        tally_raise(&tally->amax, bits);
    } else if (scan->check) {
        if (bits == initial)
            return;
        scan_note_damage(tally, role, buffer->span * dtype_bytes(dtype),
                         offset * dtype_bytes(dtype), bits ^ initial,
                         buffer_holds(buffer, offset) ? ZONE_INSIDE : ZONE_GAP);
    }
    number_store(dtype, buffer->data, offset, initial);
}

/* A word's poison depends on its place alone, so what is one plan's guard can be the
 * next plan's workspace. */
PORTABLE void scan_workspace_at(const struct scan *scan, int64_t position, struct tally *tally)
{
    int64_t word = position - WORKSPACE_GUARD / 8;
    uint64_t *at = (uint64_t *)scan->workspace + word;
    uint64_t poison = number_poison_untyped(hash_pair(REGION_WORKSPACE, (uint64_t)word));
    if (scan->check && (word < 0 || word >= scan->workspace_bytes / 8))
        scan_note_damage(tally, REGION_WORKSPACE, scan->workspace_bytes, word * 8, *at ^ poison,
                         ZONE_INSIDE);
    *at = poison;
}
