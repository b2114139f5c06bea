/* Covering arrays: few valid rows in which every valid tuple (search/tuples.h) occurs.
 *
 * Greedy: each row starts from a tuple that is still missing, is made valid, and then has its other
 * factors set to cover as much more as they can. A tuple counts as invalid when no valid row is
 * found for it in COVER_TRIES settings of the factors that constrain it; with no more settings
 * than that, the answer is exact. Pure. */
#pragma once

#include "base/memory.h"
#include "search/tuples.h"
#include "spec/space.h"

#include <stdbool.h>
#include <stdint.h>

enum { COVER_TRIES = 20000 };

struct factors {
    int count;
    int64_t size[FACTORS_MAX];

    /* Disjoint sets of factors, a bit each, ended by 0. Every constraint lies within one set. */
    const uint64_t *clusters;
    bool (*valid)(const struct row *row, const void *context);
    const void *context;
};

struct cover_rows {
    ARRAY(struct row) rows;
};

/* Both append. They fail if there are more than TUPLES_MAX tuples, or so many invalid ones that
 * trying them would take minutes; the message completes "the space has ". */
bool cover_factors(const struct factors *factors, int strength, uint64_t seed,
                   struct cover_rows *rows, struct error *error);

/* The factors of a space are its keys. */
bool cover_space(const struct space *space, int strength, uint64_t seed, struct cover_rows *rows,
                 struct error *error);
bool cover_space_case(const struct space *space, const struct row *row, struct conv_case *conv);
