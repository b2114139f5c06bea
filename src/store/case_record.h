/* All that one run recorded about one case: what `diff` compares and `report` surveys.
 * These are plain views; store/case_reader.h fills them and owns their memory. */
#pragma once

#include "spec/case.h"
#include "spec/plan.h"
#include "spec/rule.h"
#include "spec/trial.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The stored part of a `struct trial`. */
struct recorded_trial {
    struct plan plan;
    enum status status;
    int device;
    int64_t finding;    /* 0 unless it failed */
    const char *reason; /* why it was not judged, or NULL */

    /* What triage made of a failure. */
    int64_t defect; /* 0: none */
    const char
        *outside_entry; /* a catalogued defect that it widens, or only seems to be; or NULL */
    const char *refuted_trigger; /* that entry's, if it lies in it but goes on outside; or NULL */

    bool needs_fence; /* it failed only when it was fenced */
    bool also_wrong;  /* it is an overrun, and outputs were bad too */

    bool compared; /* `error` and `bound` were measured */
    double error;  /* max_rel_err */
    double bound;
    int64_t workspace_bytes;
    double time_us; /* 0 unless timed */
    double spread_us;
};

/* A job that was finished. It says which plans were tried, since a plan may leave no trial:
 * an engine that does not apply has none, and pruning drops refusals. */
struct recorded_job {
    enum build build;
    const struct rule *plans; /* NULL for all */
    int knobs;
    uint64_t near; /* a hash of the plan that the knobs were drawn close to; 0 for none */
    bool fenced;
};

/* A run has one part for a case, or with --each-device one for each device. */
struct case_part {
    bool pinned;      /* it speaks for this device alone */
    int device;       /* its index on its host */
    int number;       /* of the device in its run, as in trials */
    const char *uuid; /* of the device */
    bool judged;      /* some trial passed or failed, be it one that was pruned */
    bool passes_lost; /* some passes are missing from `trials`, as pruning in format 1 left it */
    const struct recorded_job *jobs;
    size_t job_count;
    const struct recorded_trial *trials;
    size_t trial_count;
};

struct case_record {
    const struct case_part *parts;
    size_t part_count; /* 0: the run finished no job of this case */
    bool pending;      /* it chose a job that it has not finished */
};
