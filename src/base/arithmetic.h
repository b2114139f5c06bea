/* Small sums on sizes, which are never negative and far from overflowing. */
#pragma once

#include <stdint.h>

static inline int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline int64_t largest_of(const int64_t values[], int count)
{
    int64_t largest = 0;
    for (int i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    return largest;
}
