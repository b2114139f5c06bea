#include "oracle/data_epilogue.h"

#include "base/memory.h"
#include "oracle/activation.h"
#include "oracle/thin.h"
#include "spec/epilogue.h"

/* Hopper keeps about 13 bits of an fp8 sum. This bounds the products of one sign. */
static const double FP8_SUM_LIMIT = 0x1p10;

/* Sums are not thinned below this for the sake of their spread: the anchors need room. */
static const double SUM_LIMIT_MIN = 96;

/* What amax holds beforehand, so that a plan which does not reset it is caught. */
static const double STALE_AMAX = 0x1p100;

static const char *const OUT_OF_RANGE = "its factors take the result out of its types' range";

/* What every wide float that a value may pass through can hold. */
struct passage {
    int precision;
    double least, most; /* normal numbers */
};

struct scale_range {
    double low, high;
};

static struct passage passage_of(const struct problem *problem, const struct conv_case *conv)
{
    /* Integer sums are converted to f32, and so is the reference of a narrow result. */
    const enum dtype types[] = {conv->dtype, conv->compute, conv->outtype,
                                problem->epilogue.fused ? conv->midtype : DTYPE_F64,
                                conv->outtype == DTYPE_F64 && conv->dtype == DTYPE_F64 ? DTYPE_F64
                                                                                       : DTYPE_F32};
    struct passage passage = {dtype_precision(DTYPE_F64), 0, INFINITY};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!dtype_is_wide_float(types[i]))
            continue;
        passage.precision = MIN(passage.precision, dtype_precision(types[i]));
        passage.least = MAX(passage.least, number_smallest_normal(types[i]));
        passage.most = MIN(passage.most, number_largest(types[i]));
    }
    return passage;
}

static double power_below(double value)
{
    return ldexp(1, ilogb(value));
}

static double clamp(double value, struct scale_range range)
{
    return MIN(MAX(value, range.low), range.high);
}

/* The scales at which a buffer of that type holds its values whole, or with bits to spare. */
static struct scale_range scales_of(enum dtype dtype, enum data data)
{
    double largest = number_largest(dtype);
    if (dtype_is_integer(dtype))
        return data == DATA_EXACT ? (struct scale_range){1, (largest + 1) / 4}
                                  : (struct scale_range){2, largest + 1};
    return (struct scale_range){number_smallest_normal(dtype) * (data == DATA_EXACT ? 1 : 4),
                                power_below(largest) / 2};
}

static struct scale_range input_scales(const struct conv_case *conv)
{
    struct scale_range range = scales_of(conv->dtype, conv->data);
    return (struct scale_range){MAX(range.low, 0x1p-7), MIN(range.high, 0x1p7)};
}

static bool hides_negatives(enum activation activation)
{
    return activation == ACTIVATION_RELU || activation == ACTIVATION_RELU6 ||
           activation == ACTIVATION_ELU;
}

/* The deviation at which a narrow output fills its range, and a few results reach its clamp. */
static double output_spread(const struct conv_case *conv)
{
    double spread = MIN(number_largest(conv->outtype), 0x1p16) / 3;
    return hides_negatives(conv->activation) ? 0.75 * spread : spread;
}

/* The deviation that the activation's input should have; 0 if any will do. */
static double wanted_spread(const struct conv_case *conv)
{
    if (conv->activation == ACTIVATION_TANH)
        return 1.5;
    if (conv->activation == ACTIVATION_RELU6 || activation_is_curved(conv->activation))
        return 3;
    bool whole = conv->outtype == conv->compute && conv->scale == SCALE_NONE;
    if (dtype_is_wide_float(conv->outtype) || conv->outscale || whole)
        return 0;
    return output_spread(conv) / activation_steepness(conv->activation, conv->slope);
}

static double alpha_size(const struct conv_case *conv)
{
    return conv->alpha != 0 ? fabs(conv->alpha) : 1;
}

static double channel_factor(const struct conv_case *conv)
{
    return conv->scale == SCALE_CHANNEL && conv->data == DATA_EXACT ? 2 : 1;
}

/* The most that an exact sum's products of one sign may come to. */
static double sum_limit(const struct conv_case *conv, struct passage passage)
{
    double limit = ldexp(1, passage.precision) / channel_factor(conv);
    if (dtype_is_fp8(conv->dtype))
        limit = MIN(limit, FP8_SUM_LIMIT);
    /* z and the bias add up to one deviation of the sum, which is under 2.5 * sqrt(limit). */
    limit -= 4 + 2.5 * sqrt(limit);
    double spread = wanted_spread(conv), low = input_scales(conv).low;
    if (spread > 0 && conv->scale == SCALE_NONE) {
        double deviation = spread / (alpha_size(conv) * low * low);
        limit = MIN(limit, MAX(deviation * deviation / 3, SUM_LIMIT_MIN));
    }
    return limit;
}

/* Gives the signs of both inputs a lean that puts the mean of a sum a deviation above zero. */
static void lean_inputs(struct problem *problem)
{
    struct buffer *x = &problem->buffers[TENSOR_X], *w = &problem->buffers[TENSOR_W];
    double products = (double)problem->terms * (1 - w->thin * 0x1p-32);
    x->lean = w->lean = (int)(LEAN_WHOLE * MIN(pow(products, -0.25), 0.7));
    w->scale = copysign(w->scale, problem->alpha);
}

static void fill_factor(struct buffer *buffer, enum data data, double value)
{
    buffer->fill = data == DATA_REAL ? FILL_FACTOR : buffer->span > 1 ? FILL_SMALL : FILL_ONES;
    buffer->scale = value == 1 ? 0.5 : value; /* or a plan could leave it out unseen */
    buffer->lean = LEAN_WHOLE;
}

/* Sets the scales of x, w and `scale`, given a sum's deviation at scales of 1. Returns their
 * product with alpha, which is what a product of exact data is a multiple of. */
static double scale_sums(struct problem *problem, const struct conv_case *conv, double deviation,
                         double ceiling)
{
    struct scale_range range = input_scales(conv);
    bool integers = dtype_is_integer(conv->dtype);
    double natural = integers && conv->data == DATA_REAL ? range.high * range.high : 1;
    double spread = wanted_spread(conv), alpha = alpha_size(conv);
    deviation *= channel_factor(conv);
    double gain = spread > 0 ? spread / (alpha * deviation) : natural;
    gain = MIN(gain, ceiling / (alpha * deviation));
    /* Alpha may come after `scale`, so the value between them must fit too. */
    if (conv->scale != SCALE_NONE)
        gain = MIN(gain, 4 * ceiling / deviation);
    /* Whole results would never meet the rounding, and its ties. */
    if (spread > 0 && conv->data == DATA_EXACT && dtype_is_integer(conv->outtype))
        gain = MIN(gain, 0.5 / alpha);
    gain = power_below(gain * M_SQRT2);

    double inputs = conv->scale == SCALE_NONE ? gain : natural;
    if (!integers)
        inputs = power_below(MIN(inputs, ceiling / deviation));
    struct buffer *x = &problem->buffers[TENSOR_X], *w = &problem->buffers[TENSOR_W];
    x->scale = clamp(power_below(sqrt(inputs)), range);
    w->scale = clamp(inputs / x->scale, range);
    inputs = x->scale * w->scale;
    if (conv->scale == SCALE_NONE)
        return alpha * inputs;
    fill_factor(&problem->buffers[ROLE_SCALE], conv->data, gain / inputs);
    return alpha * inputs * problem->buffers[ROLE_SCALE].scale;
}

/* Fills z or the bias so that `factor` times its scale is as near to `size` as its type allows,
 * and returns that product. */
static double fill_addend(struct buffer *buffer, enum data data, double factor, double size)
{
    buffer->fill = data == DATA_EXACT ? FILL_SMALL : FILL_REAL;
    buffer->scale = clamp(power_below(size / fabs(factor)), scales_of(buffer->dtype, data));
    return buffer->scale * fabs(factor);
}

/* `grain` is that of the activation's input, and `deviation` its spread. */
static void choose_outscale(struct problem *problem, const struct conv_case *conv, double grain,
                            double deviation)
{
    enum activation activation = conv->activation;
    double activated = activation == ACTIVATION_SIGMOID || activation == ACTIVATION_TANH ? 0.4
                       : activation == ACTIVATION_RELU6
                           ? MIN(deviation, 1.5)
                           : deviation * activation_steepness(activation, conv->slope);
    double factor = dtype_is_wide_float(conv->outtype) ? 0.5 : output_spread(conv) / activated;
    if (conv->data == DATA_EXACT && dtype_is_integer(conv->outtype) &&
        !activation_is_curved(activation))
        factor = MIN(factor, 0.5 / grain);
    struct buffer *buffer = &problem->buffers[ROLE_OUTSCALE];
    fill_factor(buffer, conv->data, power_below(factor * M_SQRT2));
    problem->epilogue.outscale =
        number_decode(buffer->dtype, buffer_initial(buffer, buffer->dtype, 0));
}

/* Whether whole multiples of `grain` up to `most` pass through the rest without rounding. */
static bool stays_exact(const struct problem *problem, struct passage passage, double grain,
                        double most)
{
    const struct epilogue *epilogue = &problem->epilogue;
    double slope = epilogue->activation == ACTIVATION_LEAKY && epilogue->slope != 0
                       ? fabs(epilogue->slope)
                       : 1;
    return most / grain <= ldexp(1, passage.precision) &&
           grain * MIN(slope, 1) * MIN(epilogue->outscale, 1) >= passage.least &&
           most * MAX(slope, 1) <= passage.most;
}

static bool holds_spread(enum dtype dtype, double spread)
{
    return !dtype_is_wide_float(dtype) || (spread >= number_smallest_normal(dtype) &&
                                           (THIN_MARGIN + 1) * spread <= number_largest(dtype));
}

/* `scale` makes up for alpha, so the value between the two may be far from the result's size. */
static bool fits_beside_scale(const struct problem *problem, const struct conv_case *conv,
                              double deviation)
{
    if (conv->scale == SCALE_NONE || conv->alpha == 0)
        return true;
    const struct epilogue_steps steps = case_epilogue_steps(conv);
    const struct buffer *buffers = problem->buffers;
    double sum =
        fabs(steps.conv_alpha * buffers[TENSOR_X].scale * buffers[TENSOR_W].scale) * deviation;
    return holds_spread(steps.conv_dtype, sum) &&
           holds_spread(conv->midtype, sum * buffers[ROLE_SCALE].scale);
}

const char *data_epilogue_choose(struct problem *problem, const struct conv_case *conv)
{
    struct passage passage = passage_of(problem, conv);
    struct buffer *buffers = problem->buffers;
    bool exact = conv->data == DATA_EXACT, leans = hides_negatives(conv->activation);
    double terms = (double)problem->terms, deviation = sqrt(terms) / 3, limit = 0;
    buffers[TENSOR_X].fill = buffers[TENSOR_W].fill = FILL_REAL;
    if (exact) {
        limit = sum_limit(conv, passage);
        /* A lean adds half a deviation to the positive products. */
        if (!thin_inputs(problem, conv->rank, limit - (leans ? 1.5 * sqrt(limit) : 0), &deviation))
            return "its types are too narrow to hold a sum this long exactly";
    }
    double steepness = activation_steepness(conv->activation, conv->slope);
    double unit = scale_sums(problem, conv, deviation, passage.most / 32 / MAX(steepness, 1));
    if (leans)
        lean_inputs(problem);
    double spread = unit * channel_factor(conv) * deviation;
    problem->typical = conv->alpha != 0 ? spread : 0;

    double size = exact ? unit * MAX(deviation / 4, 1) : spread, grain = unit, added = 0;
    const int roles[] = {problem->addend, ROLE_BIAS};
    const double factors[] = {problem->beta, (double)conv->bias};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        double step =
            factors[i] != 0 ? fill_addend(&buffers[roles[i]], conv->data, factors[i], size) : 0;
        grain = step > 0 ? MIN(grain, step) : grain;
        added += exact ? 2 * step : step;
    }
    /* Only the output that serves as z is promised not to be read. */
    if (problem->beta == 0 && buffers[ROLE_Z].span)
        fill_addend(&buffers[ROLE_Z], conv->data, 1, size);
    if (conv->outscale)
        choose_outscale(problem, conv, grain, MAX(spread, added / 2));
    if (conv->amax)
        fill_factor(&buffers[ROLE_AMAX], DATA_EXACT, STALE_AMAX);

    double most = unit * channel_factor(conv) * MIN(limit, 4 * terms) + added;
    problem->grain = grain;
    problem->exact = exact && stays_exact(problem, passage, grain, most);
    double likely = (THIN_MARGIN + 1) * spread + added;
    bool fits = spread >= passage.least && likely * MAX(steepness, 1) <= passage.most;
    return fits && fits_beside_scale(problem, conv, deviation) ? NULL : OUT_OF_RANGE;
}
