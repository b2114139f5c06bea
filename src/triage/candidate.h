/* The conditions that a fit chooses among, each with the samples that meet it. For fit.c. */
#pragma once

#include "triage/fit.h"

enum { SAMPLES_MAX = 2048, SAMPLE_WORDS = SAMPLES_MAX / 64 };

/* Some of the first SAMPLES_MAX samples, by position. */
struct sample_set {
    uint64_t bits[SAMPLE_WORDS];
};

/* Which dimensions must meet a condition; 0 and up name one, at the witness's rank only. */
enum { IN_EVERY_DIMENSION = -2, IN_ANY_DIMENSION = -1 };

struct candidate_condition {
    enum feature feature;
    int scope;
    int64_t low, high; /* INT64_MAX: no upper bound */
    int64_t step;      /* counted from `low` */
    unsigned choices;  /* of a choice, in place of the three above */
    bool no_multiple;  /* any value that `step` does not divide, in place of the bounds */
    struct sample_set meets;
};

typedef ARRAY(struct candidate_condition) condition_list;

/* Those that the witness meets and some pass does not, in the order of preference. With `plain`,
 * only those that are likely to name a cause, rather than to trace its irregular edge. */
condition_list conditions_list(const struct conv_case *witness, const sample_list *samples,
                               bool plain);

/* Joins the conditions on each feature into one word. `inside` are the failing samples that meet
 * them all, at the least of which a residue begins. */
struct trigger conditions_to_trigger(const struct candidate_condition *const chosen[], size_t count,
                                     const struct conv_case *witness, const sample_list *samples,
                                     const struct sample_set *inside);

static inline bool sample_set_has(const struct sample_set *set, size_t sample)
{
    return set->bits[sample / 64] >> sample % 64 & 1;
}

static inline void sample_set_add(struct sample_set *set, size_t sample)
{
    set->bits[sample / 64] |= (uint64_t)1 << sample % 64;
}
