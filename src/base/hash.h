/* Hashing and seeded random numbers.
 *
 * Input data, sampled cases and stored keys derive from these, so their values are the
 * same on every machine and must not change between releases. Compiles as C and CUDA. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Marks a function that both the CPU and the GPU run. */
#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif

/* SplitMix64's output function: a bijection in which every bit affects every other. */
PORTABLE uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

/* Element `index` of the random sequence that `seed` names. */
PORTABLE uint64_t hash_pair(uint64_t seed, uint64_t index)
{
    return hash_mix(seed + (index + 1) * 0x9e3779b97f4a7c15U);
}

static inline uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash_mix(hash);
}

/* A random sequence. Start one as `{.seed = hash_pair(seed, index)}`. */
struct random {
    uint64_t seed;
    uint64_t drawn;
};

static inline uint64_t random_next(struct random *random)
{
    return hash_pair(random->seed, random->drawn++);
}

/* From 0 to `limit` - 1. */
static inline int64_t random_below(struct random *random, int64_t limit)
{
    return limit > 1 ? (int64_t)(random_next(random) % (uint64_t)limit) : 0;
}

/* From 0 up to, but not including, 1. */
static inline double random_fraction(struct random *random)
{
    return (double)(random_next(random) >> 11) / 9007199254740992.0;
}
