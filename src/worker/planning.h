/* What the steps of planning a job share: which plans it wants, and the taking of one.
 *
 * Each question to the library is first shown on the board, so that a crash in planning is blamed
 * on the right plan. */
#pragma once

#include "worker/task.h"

struct planning {
    struct task *task;
    const struct library_table *library;
    void *planner;
    struct rule rule;     /* the selection's */
    struct interner seen; /* names that have had their turn */

    /* While it looks ahead, runtime-compiled plans are only given to helpers, and count as built.
     */
    bool looking_ahead;
    int requested; /* how many were */
};

void planning_announce(const struct planning *planning, const struct plan *plan);

/* True the first time that it is asked about a name. */
bool planning_is_new(struct planning *planning, const struct plan *plan);

/* Whether it was judged before the job's last worker was lost. */
bool planning_is_settled(const struct planning *planning, const struct plan *plan);

bool planning_wants(const struct planning *planning, const struct plan *plan);
bool planning_must_skip(const struct planning *planning, const struct plan *plan);
bool planning_is_quarantined(const struct planning *planning, const struct plan *plan);

/* Gives the candidate a verdict, unless it is a refusal that is not worth a row. */
void planning_record(struct planning *planning, const struct candidate *candidate,
                     const struct outcome *outcome);

/* Records the candidate as skipped and returns true, if a rule says that it is to be. */
bool planning_skip(struct planning *planning, const struct candidate *candidate);

bool planning_build(struct planning *planning, struct candidate *candidate,
                    struct outcome *outcome);

/* Adds a built candidate to those that will be executed. */
void planning_admit(struct planning *planning, struct candidate candidate);
