/* An invocation: one process's part of a sweep, from the first job to the last confirmation.
 *
 * It joins the source, the pool, the store, the confirmer and triage, keeps the time, and shows
 * progress on standard error. */
#pragma once

#include "report/sweep/summary.h"
#include "workflow/run_context.h"
#include "workflow/sweep/job_source.h"
#include "workflow/triage/run_triage.h"

struct loop_setup {
    struct run_context *run_context; /* with its run begun or resumed */
    struct job_source_setup source;
    struct triage_options triage;
    const struct run *resumed; /* NULL for a new run */
    struct guide *guide;       /* NULL unless a guided tier runs */
    double budget_seconds;     /* over all invocations; 0: none */
    int64_t total_cases;       /* -1: not known */
};

struct loop;

/* It is made before the pool, so that it can be the context of loop_note. */
struct loop *loop_create(void);
void loop_free(struct loop *loop);

/* Prints a line without spoiling the panel. Fits `note` of struct pool_options. */
void loop_note(void *loop, const char *line);

/* POOL_DONE means that the run is complete: all its jobs are, or its time is spent.
 * The effort's stalls last as long as the invocation. */
enum pool_outcome loop_run(struct loop *loop, const struct loop_setup *setup, struct effort *effort,
                           struct error *error);
