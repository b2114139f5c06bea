#include "oracle/data.h"

#include "base/memory.h"
#include "oracle/data_epilogue.h"
#include "oracle/thin.h"
#include "oracle/walk.h"
#include "spec/epilogue.h"

static const char *const OUT_OF_RANGE = "alpha or beta takes the result out of the dtype's range";

static int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* No run in this dimension is longer. */
static int64_t longest_run(enum op op, const struct dimension *d)
{
    if (op == OP_FWD)
        return MIN(d->filter, divide_up(d->in, d->dilation));
    if (op == OP_WGRAD)
        return MIN(d->out, divide_up(d->in, d->stride));
    return MIN(divide_up(d->filter, d->period), divide_up(d->out, dimension_period_in_y(d)));
}

/* The share of a dimension's outputs that sum anything, from a sample if there are many. */
static double live_share(enum op op, const struct dimension *d)
{
    int64_t outputs = dimension_outputs(op, d), samples = MIN(outputs, 128), live = 0;
    struct random random = {0};
    for (int64_t i = 0; i < samples; i++)
        live += run_of(op, d, samples == outputs ? i : random_below(&random, outputs)).count > 0;
    /* A lucky hit or two among mostly padding would overstate the share many times. */
    return (double)(samples == outputs ? live : MAX(live - 4, 0)) / (double)samples;
}

static void measure_reduction(struct problem *problem)
{
    const struct geometry *g = &problem->geometry;
    problem->terms = g->op == OP_FWD ? g->c : g->op == OP_DGRAD ? g->k : g->n;
    problem->live_outputs = (double)problem->output_count;
    for (int i = 0; i < RANK_MAX; i++) {
        problem->terms *= longest_run(g->op, &g->spatial[i]);
        problem->live_outputs *= live_share(g->op, &g->spatial[i]);
    }
}

/* Whether all magnitudes from `least` to `most` are normal numbers of both types. */
static bool in_range(const struct conv_case *conv, double least, double most)
{
    return least >=
               MAX(number_smallest_normal(conv->dtype), number_smallest_normal(conv->compute)) &&
           most <= MIN(number_largest(conv->dtype), number_largest(conv->compute));
}

/* Partial sums may be kept in the dtype (atomics, split reductions), so the narrower type
 * sets the limit. The worst partial sum is that of all the products of one sign. */
static const char *choose_exact(struct problem *problem, const struct conv_case *conv)
{
    struct buffer *output = &problem->buffers[problem->output];
    double unit = conv->alpha != 0 ? fabs(conv->alpha) : conv->beta != 0 ? fabs(conv->beta) : 1;
    double largest = MIN(number_largest(conv->dtype), number_largest(conv->compute));
    int precision =
        MIN(dtype_traits(conv->dtype)->precision, dtype_traits(conv->compute)->precision);
    double limit = MIN(ldexp(1, precision), largest / unit) - 2; /* the old output adds up to 2 */
    double deviation;
    if (!thin_inputs(problem, conv->rank, limit, &deviation))
        return OUT_OF_RANGE;
    problem->typical = fabs(conv->alpha) * deviation;
    problem->exact = true;
    problem->grain = fabs(conv->alpha);

    /* Scaled so that beta * old is a multiple of alpha, as the rest of the result is. */
    if (conv->beta != 0) {
        output->fill = FILL_SMALL;
        output->scale = unit / fabs(conv->beta);
    }
    bool fits = in_range(conv, unit, unit) && in_range(conv, output->scale, 2 * output->scale);
    return fits ? NULL : OUT_OF_RANGE;
}

static const char *choose_real(struct problem *problem, const struct conv_case *conv)
{
    /* Long sums are scaled down, so that they stay far inside the range of f16. */
    double deviation = sqrt((double)problem->terms) / 3, scale = 1;
    while (deviation * scale * scale > 256)
        scale /= 2;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        if (tensor != (int)problem->output) {
            problem->buffers[tensor].fill = FILL_REAL;
            problem->buffers[tensor].scale = scale;
        } else if (conv->beta != 0) {
            problem->buffers[tensor].fill = FILL_REAL;
        }
    }
    problem->typical = fabs(conv->alpha) * deviation * scale * scale;
    double most = THIN_MARGIN * problem->typical + fabs(conv->beta);
    bool fits = most == 0 || in_range(conv, most, 2 * most);
    fits = fits && (conv->alpha == 0 || in_range(conv, fabs(conv->alpha), fabs(conv->alpha)));
    return fits ? NULL : OUT_OF_RANGE;
}

const char *data_choose(struct problem *problem, const struct conv_case *conv, int attempt)
{
    uint64_t seed = hash_pair(hash_mix((uint64_t)conv->dataseed), (uint64_t)attempt);
    for (int role = 0; role < ROLE_COUNT; role++) {
        problem->buffers[role].seed = hash_pair(seed, (uint64_t)role);
        problem->buffers[role].scale = 1;
    }
    measure_reduction(problem);
    if (case_is_forward_only(conv))
        return data_epilogue_choose(problem, conv);
    return conv->data == DATA_EXACT ? choose_exact(problem, conv) : choose_real(problem, conv);
}

bool data_is_degenerate(const struct problem *problem, const struct sums *reference)
{
    return 16 * (double)reference->nonzero < problem->live_outputs;
}
