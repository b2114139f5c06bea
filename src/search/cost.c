#include "search/cost.h"

#include "base/memory.h"

enum { LARGE_BYTES = 96 << 20, HOST_BYTES = 2 << 20, HOST_WORK = 2 << 20 };

/* Seconds for all of a case's precompiled plans, some 35 of them. */
static const double PER_CASE = 4e-3;           /* listing, building and launching */
static const double PER_BYTE = 5e-10;          /* poisoning, converting and scanning */
static const double PER_PRODUCT = 2e-11;       /* in the few naive plans */
static const double PER_TILED_PRODUCT = 2e-12; /* in the rest, which round channels up to tiles */
static const double PER_TERM = 3e-7;           /* where one thread sums a whole reduction */
static const double PER_GROUP = 2e-5;          /* where each group is a launch of its own */

static const double PER_COMPILATION = 0.1; /* a case's worth, shared among the runtime lanes */
static const double RUNTIME_PLAN_SHARE = 0.05;
static const double HEAVY_SECONDS = 0.012;
static const double TOLERABLE_SECONDS = 30;

static double tile_waste(int64_t channels, int64_t tile)
{
    return channels < tile ? (double)tile / (double)channels : 1;
}

/* A data gradient tries the taps for each element of x, also those that fall outside y. That is
 * nearly all of them when the filter is about as large as the input. */
static double products_tried(const struct conv_case *conv)
{
    if (conv->op != OP_DGRAD)
        return case_work(conv);
    double products =
        (double)case_shape(conv, TENSOR_X).elements * (double)case_reduction_length(conv);
    for (int d = 0; d < conv->rank; d++)
        products /= (double)conv->stride[d];
    return MAX(products, case_work(conv));
}

double cost_seconds(const struct conv_case *conv, enum build build)
{
    double work = products_tried(conv);
    double tiled_work =
        work * tile_waste(conv->c / conv->groups, 8) * tile_waste(conv->k / conv->groups, 32);
    double seconds = PER_CASE + PER_BYTE * (double)case_tensor_bytes(conv) + PER_PRODUCT * work +
                     PER_TILED_PRODUCT * tiled_work +
                     PER_TERM * (double)case_reduction_length(conv) +
                     PER_GROUP * (double)conv->groups;
    return build == BUILD_RUNTIME ? PER_COMPILATION + RUNTIME_PLAN_SHARE * seconds : seconds;
}

int64_t cost_bytes(const struct conv_case *conv)
{
    int64_t reference_bytes = conv->data == DATA_REAL ? 8 : dtype_traits(conv->dtype)->bytes;
    return case_tensor_bytes(conv) + case_shape(conv, case_output(conv)).span * reference_bytes;
}

bool cost_is_large(const struct conv_case *conv)
{
    return case_tensor_bytes(conv) > LARGE_BYTES;
}

bool cost_is_heavy(const struct conv_case *conv)
{
    return cost_seconds(conv, BUILD_PRECOMPILED) > HEAVY_SECONDS;
}

/* Many engines launch groups one by one, on 8 more streams for each lane. Sweeps have stalled when
 * cases of more groups than this shared the device: see corpus/hazards. Networks often have 32 or
 * 64, and a sweep of small cases ran at half its speed when those too went alone. */
bool cost_has_many_groups(const struct conv_case *conv)
{
    enum { SHARED_GROUPS_MAX = 64 };
    return conv->groups > SHARED_GROUPS_MAX;
}

bool cost_is_tolerable(const struct conv_case *conv)
{
    /* These two are serial, so one plan may take far more than its part of the estimate. */
    return case_reduction_length(conv) <= (1 << 24) + (1 << 16) && conv->groups <= 1 << 17 &&
           cost_seconds(conv, BUILD_PRECOMPILED) <= TOLERABLE_SECONDS;
}

bool cost_suits_host(const struct conv_case *conv)
{
    return case_tensor_bytes(conv) <= HOST_BYTES && case_work(conv) <= HOST_WORK;
}
