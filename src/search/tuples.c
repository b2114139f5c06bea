#include "search/tuples.h"

#include <stdlib.h>

_Static_assert(FACTORS_MAX < 64, "a set of factors is 64 bits");

/* Adds every way of extending `chosen`, which has `size` tuples, by `more` of `candidates`. */
static bool add_subsets(struct tuples *tuples, uint64_t chosen, int64_t size, uint64_t candidates,
                        int more)
{
    if (more == 0) {
        ARRAY_PUSH(&tuples->subsets, (struct subset){chosen, tuples->count});
        tuples->count += size;
        return tuples->count <= TUPLES_MAX;
    }
    while (__builtin_popcountll(candidates) >= more) {
        int factor = __builtin_ctzll(candidates);
        candidates &= candidates - 1;
        if (tuples->size[factor] > TUPLES_MAX / size ||
            !add_subsets(tuples, chosen | 1ULL << factor, size * tuples->size[factor], candidates,
                         more - 1))
            return false;
    }
    return true;
}

bool tuples_create(struct tuples *tuples, const int64_t size[], int factor_count, int strength)
{
    *tuples = (struct tuples){0};
    uint64_t varying = 0;
    for (int factor = 0; factor < factor_count; factor++) {
        tuples->size[factor] = size[factor];
        if (size[factor] > 1)
            varying |= 1ULL << factor;
    }
    if (!add_subsets(tuples, 0, 1, varying, MIN(strength, __builtin_popcountll(varying)))) {
        tuples_free(tuples);
        return false;
    }
    tuples->covered = memory_allocate((size_t)tuples->count, sizeof *tuples->covered);
    return true;
}

void tuples_free(struct tuples *tuples)
{
    free(tuples->subsets.items);
    free(tuples->covered);
    *tuples = (struct tuples){0};
}

uint64_t tuples_get(const struct tuples *tuples, int64_t number, struct row *row)
{
    size_t low = 0, high = tuples->subsets.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (tuples->subsets.items[middle].first <= number)
            low = middle;
        else
            high = middle;
    }
    const struct subset *subset = &tuples->subsets.items[low];
    number -= subset->first;
    for (uint64_t rest = subset->factors; rest; rest &= rest - 1) {
        int factor = __builtin_ctzll(rest);
        row->value[factor] = (int32_t)(number % tuples->size[factor]);
        number /= tuples->size[factor];
    }
    return subset->factors;
}

static int64_t number_of(const struct tuples *tuples, const struct subset *subset,
                         const struct row *row)
{
    int64_t number = subset->first, weight = 1;
    for (uint64_t rest = subset->factors; rest; rest &= rest - 1) {
        int factor = __builtin_ctzll(rest);
        number += weight * row->value[factor];
        weight *= tuples->size[factor];
    }
    return number;
}

int64_t tuples_gain(const struct tuples *tuples, const struct row *row, int factor)
{
    int64_t gain = 0;
    for (size_t i = 0; i < tuples->subsets.count; i++) {
        const struct subset *subset = &tuples->subsets.items[i];
        if (subset->factors >> factor & 1)
            gain += !tuples->covered[number_of(tuples, subset, row)];
    }
    return gain;
}

void tuples_cover(struct tuples *tuples, const struct row *row)
{
    for (size_t i = 0; i < tuples->subsets.count; i++) {
        bool *covered = &tuples->covered[number_of(tuples, &tuples->subsets.items[i], row)];
        tuples->covered_count += !*covered;
        *covered = true;
    }
}
