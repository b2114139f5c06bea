/* A job: a case, a selection of its plans, and how to run them. */
#pragma once

#include "base/memory.h"
#include "spec/case.h"
#include "spec/slow_list.h"
#include "spec/trial.h"

#include <stdbool.h>
#include <stdint.h>

enum { SELECTION_RULE_MAX = 1024 };

/* Which plans of a case run. With the case, it identifies a piece of a run's work.
 * Runtime-compiled plans are always a job of their own, because they take seconds each. */
struct selection {
    enum build build;
    char rule[SELECTION_RULE_MAX]; /* only the plans that match it; empty for all */
    int knobs; /* also try, on each engine, this many knob settings drawn from the case */

    /* Unless it is empty, this plan is tried too, and the knob settings are others: `knobs` of them
     * close to this plan's, and fewer on some other engines, close to those that are ranked. */
    char near[PLAN_NAME_MAX];
};

/* Plain data: it crosses the pipe to the worker as it is. Zeros are the usual values. */
struct job {
    struct conv_case conv;
    struct selection selection;

    /* When set, only this plan runs. It is built by name if the library does not list it,
     * and has an `unsupported` trial if it does not apply. */
    char plan[PLAN_NAME_MAX];

    bool alone;       /* nothing else runs on the device meanwhile */
    bool timed;       /* warm up, repeat and time each passing plan; implies alone */
    bool fenced;      /* check each passing plan again with its buffers next to unmapped memory */
    int repeats;      /* check each plan this many times; 0 is once, and twice for a sample */
    bool fresh;       /* in a new worker that runs nothing else; implies alone */
    bool probe;       /* it studies a failure, and may crash on purpose: see pool_quarantine */
    int64_t free_mib; /* with only this much device memory free; implies fresh. 0: no limit */

    /* The plans that may be costly take the device alone, so that their time is known. */
    bool measured;
    struct slow_list slow; /* `skipped`, unless the job is a probe or names its plan */

    int64_t tag; /* the source's own; nothing else reads it */
};

/* Whether its knob settings may include textures. Such plans take the device alone, so they are
 * kept to jobs that can be told beforehand. */
bool job_draws_textures(const struct job *job);

static inline bool job_escapes_crash_quarantine(const struct job *job)
{
    return job->probe || job->fresh || job->free_mib > 0;
}

struct job_result {
    int device;
    ARRAY(struct trial) trials; /* one for each plan, in no particular order */
    int engines_listed;         /* how many engine indices the library has for this op */
    int workers_lost; /* to its faults; one in a shared lane costs two, as it is reproduced */

    /* Of the kernels of these trials, and of all before them. The pool's, and may be NULL. */
    const struct kernel_names *kernel_names;

    /* What the job cost: seconds in which it had the device alone, plus its other
     * seconds divided among the lanes of its build. */
    double device_seconds;
    double reference_seconds; /* the part of that spent on inputs and the reference */
};
