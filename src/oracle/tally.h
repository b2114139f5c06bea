/* A tally: the plain facts that a pass over device memory found. It passes no judgement.
 *
 * All zeros is the empty tally, and every field grows by addition or by maximum, so any
 * number of GPU threads can build one in any order. A minimum is therefore kept as the
 * maximum of complements, and a magnitude as the bits of a double. Compiles as C and CUDA. */
#pragma once

#include "oracle/number.h"
#include "spec/operand.h"

#include <float.h>
#include <string.h>

/* The operands by role, then the workspace. */
enum { REGION_WORKSPACE = ROLE_COUNT, REGION_COUNT };
enum zone { ZONE_BEFORE, ZONE_INSIDE, ZONE_GAP, ZONE_AFTER, ZONE_COUNT };

struct interval {
    uint64_t inverted_low, high;
};

/* Bytes that should not have changed. They are counted from the start of the region,
 * or in a guard, outwards from its edge. */
struct damage {
    uint64_t bytes;
    struct interval interval;
};

/* What a thread gathers by itself before it joins the tally. */
struct sums {
    uint64_t hash;       /* of the output's bits */
    uint64_t unwritten;  /* outputs that still hold their poison */
    uint64_t nonfinite;  /* written outputs that are not finite */
    uint64_t mismatched; /* finite outputs beyond the tolerance */
    uint64_t fractional; /* mismatched outputs that are no multiple of the problem's grain */
    uint64_t ties;       /* bad outputs that lie on the other side of a tie */
    uint64_t clamps;     /* bad outputs whose reference lies beyond the range of their type */
    uint64_t max_error;

    /* From computing the reference. */
    uint64_t nonzero;       /* outputs whose sum is not 0 */
    uint64_t max_reference; /* the largest magnitude of a result */
    uint64_t max_activated; /* the largest magnitude before outscale, which amax should be */
    uint64_t max_parts;     /* the largest sum of the magnitudes that a result adds up */
};

/* The worst bad output and its value must be chosen together, without a lock. So each word of
 * `worst` holds, from the top, a severity, the complement of the offset, and one byte of the value.
 * Whatever the order of the offers, every word ends up with the first of the most severe. */
enum { WORST_WORDS = 8, WORST_OFFSET_BITS = 40 /* as in CASE_SIZE_MAX */ };

/* Below these two, a severity is the top of an error's bits as a float, which is within 0.4%. */
enum { SEVERITY_UNWRITTEN = 0xffff, SEVERITY_NONFINITE = 0xfffe };

struct tally {
    struct sums sums;
    uint64_t amax; /* the bits that the plan left there */
    uint64_t worst[WORST_WORDS];
    struct interval bad[DIMS_MAX]; /* indices of the bad outputs, by dimension of the shape */
    struct damage damage[REGION_COUNT][ZONE_COUNT];
};

PORTABLE void tally_add(uint64_t *field, uint64_t amount)
{
#ifdef __CUDA_ARCH__
    if (amount)
        atomicAdd((unsigned long long *)field, amount);
#else
    *field += amount;
#endif
}

PORTABLE void tally_raise(uint64_t *field, uint64_t value)
{
    if (value == 0 || value <= *field)
        return;
#ifdef __CUDA_ARCH__
    atomicMax((unsigned long long *)field, value);
#else
    *field = value;
#endif
}

PORTABLE void interval_include(struct interval *interval, int64_t value)
{
    tally_raise(&interval->inverted_low, ~(uint64_t)value);
    tally_raise(&interval->high, (uint64_t)value);
}

PORTABLE int64_t interval_low(const struct interval *interval)
{
    return interval->inverted_low ? (int64_t)~interval->inverted_low : 0;
}

/* Raises a magnitude of `struct sums` to `size`, which is not negative. */
PORTABLE void magnitude_raise(uint64_t *magnitude, double size)
{
    uint64_t bits = bits_of_double(size);
    *magnitude = bits > *magnitude ? bits : *magnitude;
}

PORTABLE double magnitude_value(uint64_t magnitude)
{
    return double_of_bits(magnitude);
}

PORTABLE void tally_join(struct tally *tally, const struct sums *sums)
{
    tally_add(&tally->sums.hash, sums->hash);
    tally_add(&tally->sums.unwritten, sums->unwritten);
    tally_add(&tally->sums.nonfinite, sums->nonfinite);
    tally_add(&tally->sums.mismatched, sums->mismatched);
    tally_add(&tally->sums.fractional, sums->fractional);
    tally_add(&tally->sums.ties, sums->ties);
    tally_add(&tally->sums.clamps, sums->clamps);
    tally_raise(&tally->sums.max_error, sums->max_error);
    tally_add(&tally->sums.nonzero, sums->nonzero);
    tally_raise(&tally->sums.max_reference, sums->max_reference);
    tally_raise(&tally->sums.max_activated, sums->max_activated);
    tally_raise(&tally->sums.max_parts, sums->max_parts);
}

PORTABLE uint64_t severity_of_error(double error)
{
    float size = error < FLT_MAX ? (float)error : FLT_MAX; /* which also takes in a NaN */
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    return bits >> 15;
}

PORTABLE void tally_offer_worst(struct tally *tally, uint64_t severity, int64_t offset,
                                uint64_t bits)
{
    uint64_t rank = severity << WORST_OFFSET_BITS | (uint64_t)(CASE_SIZE_MAX - 1 - offset);
    if (rank < tally->worst[0] >> 8)
        return; /* the thread that offered the worse one raises every word */
    for (int i = 0; i < WORST_WORDS; i++)
        tally_raise(&tally->worst[i], rank << 8 | (bits >> 8 * i & 0xff));
}

PORTABLE int64_t tally_worst_offset(const struct tally *tally)
{
    return (int64_t)(~tally->worst[0] >> 8) & (CASE_SIZE_MAX - 1);
}

PORTABLE uint64_t tally_worst_bits(const struct tally *tally)
{
    uint64_t bits = 0;
    for (int i = 0; i < WORST_WORDS; i++)
        bits |= (tally->worst[i] & 0xff) << 8 * i;
    return bits;
}

PORTABLE uint64_t tally_bad_outputs(const struct tally *tally)
{
    return tally->sums.unwritten + tally->sums.nonfinite + tally->sums.mismatched;
}
