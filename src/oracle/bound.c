#include "oracle/bound.h"

#include "base/memory.h"

/* TF32 and f16 keep ten bits of fraction, and hardware may truncate to them. */
static const double TRUNCATED_INPUT = 0x1p-10;

/* How much the transforms amplify the roundoff of the type that they work in. */
static const double FFT_GROWTH = 256, WINOGRAD_GROWTH = 64;

static double roundoff(enum dtype dtype)
{
    return ldexp(1, -dtype_traits(dtype)->precision);
}

/* Each of `steps` roundings is independent and at most `unit` of a partial sum, so they
 * add up as a random walk. */
static double random_walk(double steps, double unit)
{
    return (2 + sqrt(steps)) * unit;
}

/* The error allowed, as a share of the size of the outputs. */
static double relative_error(const struct problem *problem, enum dtype compute,
                             const struct numerics *numerics)
{
    double terms = (double)problem->terms;
    double stored = roundoff(problem->dtype), summed = roundoff(compute);
    bool shortened =
        problem->dtype == DTYPE_F32 && (numerics->tensor_core || numerics->down_convert);

    /* The result is rounded, and again if it is scaled afterwards. */
    double error = 2 * stored + (problem->alpha != 1 || problem->beta != 0 ? stored + summed : 0);
    error += random_walk(terms, summed) + random_walk(terms, roundoff(DTYPE_F64));
    if (shortened)
        error += 3 * TRUNCATED_INPUT;
    /* Truncation always errs towards zero, once for every eight products or more. */
    if (numerics->tensor_core && compute == DTYPE_F32)
        error += terms / 8 * summed;
    if (numerics->reduced_reduction || numerics->nondeterministic)
        error += random_walk(terms / 16, stored);
    if (numerics->algorithm == ALGORITHM_FFT)
        error += FFT_GROWTH * summed;
    if (numerics->algorithm == ALGORITHM_WINOGRAD)
        error += WINOGRAD_GROWTH * MAX(stored, shortened ? TRUNCATED_INPUT : summed);
    return error;
}

struct bound bound_make(const struct problem *problem, enum dtype compute,
                        const struct sums *reference, const struct numerics *numerics)
{
    double largest = magnitude_value(reference->max_reference);
    struct bound bound = {.scale = largest > 0 ? largest : 1};
    if (problem->data == DATA_EXACT && numerics->algorithm == ALGORITHM_DIRECT)
        return bound;

    /* A few outputs may all be small by chance while their partial sums were not. */
    double size = MAX(magnitude_value(reference->max_parts), 3 * problem->typical);
    double error = relative_error(problem, compute, numerics);
    double smallest = MAX(number_decode(problem->dtype, 1), number_decode(compute, 1));
    bound.tolerance = error * size + smallest;
    /* Five more bits lost, or bf16 operands, is still rounding. */
    bound.rounding = MAX(MIN(MAX(32 * error, 0x1p-6), 0.25), 2 * error) * size + smallest;
    bound.vacuous = error >= 0.5;
    return bound;
}
