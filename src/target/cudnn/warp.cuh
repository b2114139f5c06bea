/* What the kernels share: gathering sums across a warp, and choosing an instance by dtype. */
#pragma once

#include "target/cudnn/kernels.h"

#include <type_traits>

constexpr int BLOCK = 256;
constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

constexpr int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

template <typename Value> __device__ Value warp_sum(Value value)
{
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

/* Most fields are zero in every thread, and then cost one vote. */
__device__ inline uint64_t warp_total(uint64_t value)
{
    return __any_sync(WHOLE_WARP, value != 0) ? warp_sum(value) : 0;
}

__device__ inline uint64_t warp_max(uint64_t value)
{
    if (!__any_sync(WHOLE_WARP, value != 0))
        return 0;
    for (int distance = WARP / 2; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

/* Every thread of the warp must call it. */
__device__ inline void warp_join(tally *total, const sums &own)
{
    sums warp;
    warp.hash = warp_total(own.hash);
    warp.unwritten = warp_total(own.unwritten);
    warp.nonfinite = warp_total(own.nonfinite);
    warp.mismatched = warp_total(own.mismatched);
    warp.fractional = warp_total(own.fractional);
    warp.ties = warp_total(own.ties);
    warp.clamps = warp_total(own.clamps);
    warp.nonzero = warp_total(own.nonzero);
    warp.max_error = warp_max(own.max_error);
    warp.max_reference = warp_max(own.max_reference);
    warp.max_activated = warp_max(own.max_activated);
    warp.max_parts = warp_max(own.max_parts);
    if (threadIdx.x % WARP == 0)
        tally_join(total, &warp);
}

/* Calls `launch` with the dtype as a constant. */
template <typename Launch> void with_dtype(dtype type, Launch launch)
{
    switch (type) {
#define LAUNCH(constant, ...) \
    case constant: \
        return launch(std::integral_constant<dtype, constant>());
        DTYPE_TABLE(LAUNCH)
#undef LAUNCH
    case DTYPE_COUNT:
        break;
    }
}
