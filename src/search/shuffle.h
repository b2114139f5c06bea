/* Shuffles a range of any size without storing it. Pure. */
#pragma once

#include "base/hash.h"

#include <stdint.h>

/* Element `index` of the permutation of 0 to `size` - 1 that `seed` names. */
static inline int64_t shuffle_at(uint64_t seed, int64_t size, int64_t index)
{
    /* A Feistel network permutes the next even power of two; going on until the value is back
     * in range permutes the range, in under four passes on average. */
    int half = 1;
    while ((uint64_t)(size - 1) >> half >> half)
        half++;
    uint64_t mask = ((uint64_t)1 << half) - 1, value = (uint64_t)index;
    do {
        uint64_t left = value >> half, right = value & mask;
        for (uint64_t round = 0; round < 6; round++) {
            uint64_t mixed = left ^ (hash_pair(hash_pair(seed, round), right) & mask);
            left = right;
            right = mixed;
        }
        value = left << half | right;
    } while (value >= (uint64_t)size);
    return (int64_t)value;
}
