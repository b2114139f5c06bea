#include "oracle/bound.h"

#include "base/memory.h"
#include "oracle/activation.h"

/* TF32 and f16 keep ten bits of fraction, and hardware may truncate to them. */
static const double TRUNCATED_INPUT = 0x1p-10;

/* Hopper truncates an fp8 sum to about 13 bits, once for every 32 products. */
static const double FP8_SUM_ROUNDOFF = 0x1p-13;

/* How much the transforms amplify roundoff. Winograd's grows steeply with its tile, which is
 * 6 x 6 for filters up to 3 and 13 x 13 beyond. */
static const double FFT_GROWTH = 0x1p8, SMALL_TILE_GROWTH = 0x1p9, LARGE_TILE_GROWTH = 0x1p18;
/* Tensor cores may round the transformed tiles as well, once. */
static const double TILE_ROUNDING_GROWTH = 32;

/* No error larger than this share of the outputs' size is ever called right. */
static const double PASS_LIMIT = 0.25;

static double roundoff(enum dtype dtype)
{
    return ldexp(1, -dtype_traits(dtype)->precision);
}

/* Roundings are independent and uniform within `unit` of a partial sum, so `steps` of them
 * have a deviation of unit * sqrt(steps / 3). This allows seven deviations. */
static double random_walk(double steps, double unit)
{
    return 4 * sqrt(steps) * unit;
}

static bool converts_down(const struct problem *problem, const struct numerics *numerics)
{
    return problem_input_dtype(problem) == DTYPE_F32 && numerics->down_convert;
}

/* The least precise float that results pass through. A plan that converts f32 down is an f16 plan
 * between two conversions. The rounding to a narrow output is no error: see scan_error. */
static enum dtype working_dtype(const struct problem *problem, const struct numerics *numerics)
{
    enum dtype output = problem_output_dtype(problem);
    const enum dtype others[] = {converts_down(problem, numerics) ? DTYPE_F16 : DTYPE_F64,
                                 problem->epilogue.fused ? problem->epilogue.midtype : DTYPE_F64,
                                 problem_input_dtype(problem) == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32};
    enum dtype working = dtype_is_wide_float(output) ? output : DTYPE_F32;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (dtype_precision(others[i]) < dtype_precision(working))
            working = others[i];
    return working;
}

/* How often a fused result may be rounded beyond a bare one: by each step, as a kernel of its own.
 */
static int fused_roundings(const struct problem *problem)
{
    if (!problem->epilogue.fused)
        return 0;
    int steps = (problem->beta != 0) + (problem->epilogue.activation != ACTIVATION_NONE);
    const int roles[] = {ROLE_SCALE, ROLE_BIAS, ROLE_OUTSCALE};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        steps += problem->buffers[roles[i]].span > 0;
    return steps;
}

/* The absolute error of the GPU's fast exponential and tanh, with the arithmetic around them. */
static double curve_error(enum activation activation)
{
    return activation == ACTIVATION_TANH ? 0x1p-11 : activation_is_curved(activation) ? 0x1p-21 : 0;
}

/* A sum is split by tap, or else into pieces no shorter than a tensor core's step. */
static double partial_sums(const struct problem *problem)
{
    const struct geometry *g = &problem->geometry;
    int64_t channels = g->op == OP_FWD ? g->c : g->op == OP_DGRAD ? g->k : 16;
    return (double)problem->terms / (double)MIN(channels, 16);
}

static double winograd_growth(const struct problem *problem)
{
    double growth = SMALL_TILE_GROWTH;
    for (int i = 0; i < RANK_MAX; i++) {
        if (problem->geometry.spatial[i].filter > 3)
            growth = LARGE_TILE_GROWTH;
    }
    return growth * (1 + sqrt((double)problem->terms) / 32);
}

/* The error allowed, as a share of the size of the outputs. */
static double relative_error(const struct problem *problem, enum dtype compute,
                             const struct numerics *numerics)
{
    double terms = (double)problem->terms;
    double stored = roundoff(working_dtype(problem, numerics)), summed = roundoff(compute);
    bool shortened = problem_input_dtype(problem) == DTYPE_F32 &&
                     (numerics->tensor_core || numerics->down_convert);

    /* The result may be rounded twice on its way out, and again if it is scaled. */
    double error = 2 * stored + (problem->alpha != 1 || problem->beta != 0 ? stored + summed : 0);
    error += fused_roundings(problem) * stored;
    if (dtype_is_integer(compute))
        return error; /* such sums do not round */
    if (dtype_is_fp8(problem_input_dtype(problem)))
        error += random_walk(terms, FP8_SUM_ROUNDOFF) + terms / 32 * FP8_SUM_ROUNDOFF;
    error += random_walk(terms, summed) + random_walk(terms, roundoff(DTYPE_F64));
    if (shortened)
        error += 3 * TRUNCATED_INPUT;
    /* Truncation always errs towards zero, once for every eight products or more. */
    if (numerics->tensor_core && compute == DTYPE_F32)
        error += terms / 8 * summed;
    if (numerics->reduced_reduction || numerics->nondeterministic)
        error += random_walk(partial_sums(problem), stored);
    if (numerics->algorithm == ALGORITHM_FFT)
        error += FFT_GROWTH * summed;
    if (numerics->algorithm == ALGORITHM_WINOGRAD) {
        error += winograd_growth(problem) * summed;
        if (numerics->tensor_core)
            error += TILE_ROUNDING_GROWTH * (shortened ? TRUNCATED_INPUT : stored);
    }
    return error;
}

/* Whether no step of the plan before the activation can round. The data are thinned for the case's
 * own types, which is not enough for a plan that works in a narrower one. */
static bool is_exact(const struct problem *problem, const struct numerics *numerics, double size)
{
    return problem->exact && numerics->algorithm == ALGORITHM_DIRECT &&
           (!converts_down(problem, numerics) || 2 * size * roundoff(DTYPE_F16) <= problem->grain);
}

/* The distance between a narrow type's neighbours, at most, up to that magnitude. */
static double last_place(enum dtype dtype, double magnitude)
{
    if (dtype_is_wide_float(dtype))
        return 0;
    return dtype_is_integer(dtype) ? 1 : 2 * roundoff(dtype) * magnitude;
}

struct bound bound_make(const struct problem *problem, enum dtype compute,
                        const struct sums *reference, const struct numerics *numerics)
{
    const struct epilogue *epilogue = &problem->epilogue;
    double largest = magnitude_value(reference->max_reference);
    struct bound bound = {.scale = largest > 0 ? largest : 1,
                          .amax = magnitude_value(reference->max_activated)};
    /* A few outputs may all be small by chance while their partial sums were not. */
    double size = MAX(magnitude_value(reference->max_parts), 3 * problem->typical);
    bound.may_overflow = converts_down(problem, numerics) && size > number_largest(DTYPE_F16);
    bool exact = is_exact(problem, numerics, size);
    if (exact && !activation_is_curved(epilogue->activation))
        return bound;

    enum dtype working = working_dtype(problem, numerics);
    double error = 3 * roundoff(working); /* after the curve, after outscale, and on the way out */
    if (exact) {
        size = largest;
    } else {
        error = relative_error(problem, compute, numerics);
        size *= activation_steepness(epilogue->activation, epilogue->slope) * epilogue->outscale;
        size = MAX(size, largest);
    }
    double least =
        MAX(number_decode(working, 1), dtype_is_integer(compute) ? 0 : number_decode(compute, 1));
    least =
        least * MAX(epilogue->outscale, 1) + curve_error(epilogue->activation) * epilogue->outscale;
    bound.tolerance = MIN(error, PASS_LIMIT) * size + least;
    bound.allowed = error * size + least;
    /* Five more bits lost, or bf16 operands, is still rounding; so is a narrow type's last bit. */
    bound.rounding = MAX(MIN(MAX(32 * error, 0x1p-6), PASS_LIMIT), 2 * error) * size + least +
                     1.5 * last_place(problem_output_dtype(problem), largest);
    return bound;
}
