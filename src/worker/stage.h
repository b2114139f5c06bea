/* A stage: one case on the device, with its inputs and reference, ready for plans to run on.
 *
 * Between executions everything on it is as it was at the start, because the scan that
 * checks one execution also undoes it. */
#pragma once

#include "worker/lane.h"

struct stage {
    struct lane *lane;
    const struct conv_case *conv;
    struct problem problem;
    int attempt; /* at data that are not degenerate */
    struct sums reference;
    char *workspace;
    int64_t workspace_bytes; /* how much of it is poisoned */
    char *fenced_workspace;  /* if set, plans are given this one instead */
    double seconds;          /* spent on inputs and the reference */
};

/* Allocates, fills and computes the reference. `workspace_bytes` is a hint of what plans
 * will ask for. On failure the outcome is `oom` or `skipped`, and holds for every plan. */
bool stage_open(struct stage *stage, struct lane *lane, const struct conv_case *conv,
                int64_t workspace_bytes, struct outcome *outcome);

/* Starts again from nothing, after a stray write that may have gone anywhere. */
void stage_rebuild(struct stage *stage);

/* Makes room for a larger workspace; nothing may be in flight. False if memory is short. */
bool stage_fit_workspace(struct stage *stage, int64_t bytes, struct outcome *outcome);

/* Enqueues an execution that nothing will check; stage_reset must follow. */
bool stage_execute(struct stage *stage, const struct candidate *candidate, struct outcome *outcome);
void stage_reset(struct stage *stage);

/* Enqueues an execution, and the scan that tallies it into `slot`. */
bool stage_check(struct stage *stage, const struct candidate *candidate, double tolerance, int slot,
                 struct outcome *outcome);

struct bound stage_bound(const struct stage *stage, const struct numerics *numerics);

/* Judges a tally into the trial. */
void stage_judge(const struct stage *stage, const struct candidate *candidate,
                 const struct tally *tally, struct trial *trial);
