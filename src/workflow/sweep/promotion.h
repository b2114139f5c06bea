/* Runtime jobs that go ahead of the search's, because they hold their case's default plan.
 *
 * Under a budget the runtime lanes reach few of the cases that the others do. Which cases need them
 * shows when a precompiled job finds no default. Pure. */
#pragma once

#include "store/recorder.h"

/* When more are waiting, the runtime lanes cannot keep up, and the rest are let go. */
enum { PROMOTIONS_MAX = 512 };

/* What a case's tier asks of its runtime job. */
struct runtime_terms {
    bool wanted;
    bool timed, real; /* as in struct search_job */
    int knobs;
};

struct promotion {
    struct chosen_job chosen; /* as the search would give it */
    struct runtime_terms terms;
};

/* All zeros is empty. The owner frees `waiting.items`. */
struct promotions {
    ARRAY(struct promotion) waiting; /* oldest first */
    int taken_in_a_row;
};

/* Hears the result of any job of a case with those terms. */
void promotions_hear(struct promotions *promotions, const struct chosen_job *finished,
                     const struct job_result *result, struct runtime_terms terms);

/* False if none is waiting, or if `search_waits` and it is the search's turn. */
bool promotions_take(struct promotions *promotions, bool search_waits, struct promotion *promotion);
