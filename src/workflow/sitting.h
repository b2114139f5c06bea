/* A sitting: one process's part of a sweep, from the first job to the last confirmation.
 *
 * It joins the feed, the pool, the store and the confirmer, keeps the time, and shows progress
 * on standard error. */
#pragma once

#include "report/summary.h"
#include "workflow/feed.h"
#include "workflow/rig.h"

struct sitting_setup {
    struct rig *rig; /* with its run begun or resumed */
    struct feed_setup feed;
    const struct run *resumed; /* NULL for a new run */
    double budget_seconds;     /* over all sittings; 0: none */
    int64_t total_cases;       /* -1: not known */
};

struct sitting;

/* It is made before the pool, so that it can be the context of sitting_note. */
struct sitting *sitting_create(void);
void sitting_free(struct sitting *sitting);

/* Prints a line without spoiling the panel. Fits `note` of struct pool_options. */
void sitting_note(void *sitting, const char *line);

/* POOL_DONE means that the run is complete: all its jobs are, or its time is spent.
 * The effort's stalls last as long as the sitting. */
enum pool_outcome sitting_run(struct sitting *sitting, const struct sitting_setup *setup,
                              struct effort *effort, struct error *error);
