/* A trial: what happened to one case under one plan on one device. */
#pragma once

#include "spec/case.h"
#include "spec/kernel.h"
#include "spec/plan.h"

#include <stdbool.h>
#include <stdint.h>

/* The details of trials that --skip, a quarantine or corpus/hazards kept from running. */
#define REASON_SKIP "--skip"
#define REASON_FENCE_MEMORY "the fenced buffers do not fit in device memory"
#define REASON_QUARANTINE "quarantined"
#define REASON_HAZARD "hazard: known to hang a GPU"

/* The detail of a trial that a job's slow_list left out. */
#define REASON_SLOW "very slow, and its kernels are well checked"

/* The error class of a crash or hang that was not reproduced alone; its detail names the
 * likeliest culprit, and `company` of its struct pool_device has them all. Its plan is
 * PLAN_COMPANY, a row beside the true results, unless it was never tried alone and the board
 * pointed at one plan. Its `executions` is 2 if it was tried alone, else 1. */
#define CLASS_COMPANY "in company"
#define PLAN_COMPANY "company"

/* The error class of an `overrun` that is a fault at the fence, in a plan that had just passed
 * without one; and how its detail begins. */
#define CLASS_FENCE "at the fence"
#define DETAIL_FENCE "faults " CLASS_FENCE

/* Ends the detail of any other failure that came only in a fenced execution. */
#define DETAIL_ONLY_FENCED "only with its buffers fenced"

/* From STATUS_HANG on they are failures; where several apply, the first names the trial. */
enum status {
    STATUS_PASS,
    STATUS_UNSUPPORTED,
    STATUS_OOM,
    STATUS_SKIPPED,
    STATUS_HANG,
    STATUS_CRASH,
    STATUS_ERROR,
    STATUS_OVERRUN,
    STATUS_UNWRITTEN,
    STATUS_NAN,
    STATUS_WRONG,
    STATUS_IMPRECISE,
    STATUS_UNSTABLE,
    STATUS_EXCESSIVE,
    STATUS_NOPLAN,
    STATUS_COUNT,
};

extern const struct vocabulary status_vocabulary;

const char *status_name(enum status status);
bool status_failed(enum status status);
bool status_judged(enum status status); /* passed or failed */

enum { ERROR_CLASS_MAX = 48, DETAIL_MAX = 512, REASON_MAX = 256 };

/* Where the bad outputs lie: inclusive bounds in the order of `struct shape`. */
struct bad_box {
    int64_t count; /* 0: none, and the bounds mean nothing */
    int64_t low[DIMS_MAX];
    int64_t high[DIMS_MAX];
};

/* Plain data: it crosses the pipe from the worker as it is. */
struct trial {
    struct plan plan;
    enum status status;
    int error_code; /* the library's status, or 0 */

    /* What separates the findings of one status: the category of a library error, the
     * signal or CUDA error of a crash. Often empty; never holds numbers of one case. */
    char error_class[ERROR_CLASS_MAX];

    bool compared;    /* the next five are set */
    int data_attempt; /* what problem_make was given; for a reproducer, and not stored */
    double max_abs_err;
    double max_rel_err;   /* over the largest reference magnitude */
    double error_bound;   /* the largest max_rel_err that could have passed */
    double allowed_error; /* the largest max_abs_err that would not have failed; not stored */

    int64_t workspace_bytes;
    int64_t extra_bytes; /* device memory taken beyond the workspace; -1 unless run alone */
    double time_us;      /* the device's, for one execution: the median; 0 unless timed */
    double spread_us;    /* the interquartile range of those times */

    double alone_seconds; /* one execution and its check, by the clock; 0 unless run alone */

    int executions; /* how often it was checked */
    int failures;   /* how many of those failed; the rest describes the first that did */
    struct bad_box bad;

    /* What that execution launched; for a crash or hang, up to it. Empty if nothing ran, or if
     * kernels are not recorded. Their names are in the job's result. */
    struct kernel_set kernels;

    /* Empty for a pass. For `skipped` and `oom`, one of a few fixed reasons. */
    char detail[DETAIL_MAX];

    /* For `unsupported`, why the plan was refused; for `skipped`, the rule that matched. */
    char reason[REASON_MAX];
};

/* A trial of that plan and status in which nothing has been measured. */
struct trial trial_make(const struct plan *plan, enum status status);

bool trial_is_fence_fault(const struct trial *trial);

/* Ends its detail with DETAIL_ONLY_FENCED. */
void trial_note_only_fenced(struct trial *trial);

/* Whether a failure with that detail, a fault or not, came only in a fenced execution. */
bool detail_needs_fence(const char *detail);

/* Whether it cost its worker as a crash does: it is one, or a fault at the fence. */
bool trial_crashed(const struct trial *trial);
