/* From a finished sum to the reference: the factors and the epilogue. Compiles as C and CUDA.
 *
 * The operands hold their initial values. A result is kept as it is before its conversion to an
 * 8-bit or integer type, so that the scan can tell a tie from any other rounding. */
#pragma once

#include "oracle/activation.h"
#include "oracle/problem.h"
#include "oracle/tally.h"

/* Kernels finish many sums in one unrolled loop, which should not hold a copy of this for each. */
#ifdef __CUDACC__
#define PORTABLE_OUTLINED static __host__ __device__ __noinline__
#else
#define PORTABLE_OUTLINED static inline
#endif

struct reference_value {
    double result;
    double activated; /* the result before outscale */
    double parts;     /* the magnitudes of what was added, before the activation */
};

PORTABLE double reference_operand(const struct problem *problem, int role, int64_t offset)
{
    return number_read(problem->buffers[role].dtype, problem->buffers[role].data, offset);
}

/* beta times the old output, or zscale times z. */
PORTABLE double reference_addend(const struct problem *problem, int64_t offset)
{
    return problem->beta == 0 ? 0
                              : problem->beta * reference_operand(problem, problem->addend, offset);
}

/* The value for one channel of an operand that has one for each, one for all, or none. */
PORTABLE double reference_per_channel(const struct problem *problem, int role, int64_t channel,
                                      double absent)
{
    int64_t span = problem->buffers[role].span;
    return span ? reference_operand(problem, role, span > 1 ? channel : 0) : absent;
}

PORTABLE_OUTLINED struct reference_value reference_fuse(const struct problem *problem,
                                                        int64_t offset, double sum)
{
    const struct epilogue *epilogue = &problem->epilogue;
    int64_t channel = buffer_index(&problem->buffers[problem->output], offset, 1);
    double scaled = problem->alpha * reference_per_channel(problem, ROLE_SCALE, channel, 1) * sum;
    double z = reference_addend(problem, offset);
    double bias = reference_per_channel(problem, ROLE_BIAS, channel, 0);
    struct reference_value value;
    value.parts = fabs(scaled) + fabs(z) + fabs(bias);
    value.activated = activation_apply(epilogue->activation, epilogue->slope, scaled + z + bias);
    value.result = value.activated * reference_per_channel(problem, ROLE_OUTSCALE, 0, 1);
    return value;
}

PORTABLE void reference_store(const struct problem *problem, int64_t offset, double sum,
                              struct sums *sums)
{
    struct reference_value value;
    if (problem->epilogue.fused) {
        value = reference_fuse(problem, offset, sum);
    } else {
        double scaled = problem->alpha * sum, kept = reference_addend(problem, offset);
        value.result = value.activated = scaled + kept;
        value.parts = fabs(scaled) + fabs(kept);
    }
    number_store(problem->reference_dtype, problem->reference, offset,
                 number_encode_wide(problem->reference_dtype, value.result));
    sums->nonzero += sum != 0;
    magnitude_raise(&sums->max_reference, fabs(value.result));
    magnitude_raise(&sums->max_activated, fabs(value.activated));
    magnitude_raise(&sums->max_parts, value.parts);
}
