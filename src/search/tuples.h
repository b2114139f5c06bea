/* The tuples of a table, and which of them some rows have covered.
 *
 * A row gives each factor one of its values, numbered from 0. A tuple of strength T gives values
 * to T factors. Factors with one value take no part. Pure. */
#pragma once

#include "base/memory.h"
#include "spec/key.h"

#include <stdbool.h>
#include <stdint.h>

enum { FACTORS_MAX = KEY_COUNT, TUPLES_MAX = 1000000 };

struct row {
    int32_t value[FACTORS_MAX];
};

/* A choice of factors, whose tuples are numbered together. */
struct subset {
    uint64_t factors; /* a bit each */
    int64_t first;
};

struct tuples {
    int64_t size[FACTORS_MAX]; /* how many values each factor has */
    ARRAY(struct subset) subsets;
    int64_t count;
    bool *covered; /* by number */
    int64_t covered_count;
};

/* A strength above the number of factors means all of them. Returns false, holding nothing,
 * if there would be more than TUPLES_MAX. */
bool tuples_create(struct tuples *tuples, const int64_t size[], int factor_count, int strength);
void tuples_free(struct tuples *tuples);

/* Sets the values of that tuple in `row`, and returns the bits of its factors. */
uint64_t tuples_get(const struct tuples *tuples, int64_t number, struct row *row);

/* How many of the row's tuples that involve `factor` are not covered yet. */
int64_t tuples_gain(const struct tuples *tuples, const struct row *row, int factor);
void tuples_cover(struct tuples *tuples, const struct row *row);
