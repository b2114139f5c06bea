/* The supervisor: one worker a device, fed with jobs, watched, and replaced when it faults.
 *
 * A crash or a hang comes back as an ordinary trial of the job that caused it, after it was
 * reproduced alone in a new worker; the rest of that job, and of the jobs beside it, still runs.
 * A fault that nothing reproduces comes back with the error class CLASS_COMPANY. docs/faults.md
 * has the whole procedure.
 *
 * A `device` is always the number that the user knows it by, as in --devices. One thread uses
 * a pool, and every callback runs on it. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "protocol/message.h"
#include "spec/environment.h"
#include "spec/job.h"

#include <stdbool.h>
#include <stddef.h>

enum { DEVICES_MAX = 64, DEVICE_ANY = -1 };

/* A step that has been executing for this long is worth telling the user of. */
#define STALL_SECONDS 3.0

/* In the detail of a fault that was stored without being reproduced. */
#define DETAIL_NOT_TRIED_ALONE "not tried alone"

struct pool_rule {
    enum rule_role role;
    const char *text; /* known to parse */
};

/* Zeros are the defaults, but for max_workspace. The pool copies what it needs. */
struct pool_options {
    enum target_kind target;
    const char *cudnn_folder; /* from cudnn_locate; NULL or empty: ask the loader */
    int devices[DEVICES_MAX];
    size_t device_count;    /* 0: every visible GPU, or one host device */
    int lanes[BUILD_COUNT]; /* 0: to suit the cores */
    const struct pool_rule *rules;
    size_t rule_count;

    double timeout;    /* seconds for a step on the device; 0: scaled to the work */
    bool quarantine;   /* keep what hung, or keeps crashing, from running again */
    bool stop_on_hang; /* record the first hang and run nothing more */
    bool run_hazards;
    bool fenced;           /* every job is */
    bool no_kernels;       /* do not record which kernels trials launch */
    int64_t free_mib;      /* for every job that names none of its own */
    double max_time_us;    /* 0: no limit */
    int64_t max_workspace; /* -1: no limit */
    int64_t recycle_jobs;  /* replace a worker after this many jobs */
    double kill_seconds;   /* give up a worker that is still there so long after it was killed */

    /* Hears one line for the user about each fault, quarantine and retirement. May be NULL. */
    void (*note)(void *context, const char *line);
    void *note_context;
};

struct pool_device {
    int device;
    struct environment environment; /* as its first worker found it; zeros if none ever started */
    bool started;
    bool retired;
    struct error retirement;   /* why */
    int64_t peak_device_bytes; /* the most that any of its workers held */
    int faults;                /* workers lost to crashes and hangs */

    double oldest_seconds; /* for how long its oldest step has been executing */
    double still_seconds;  /* for how much of oldest_seconds no lane has sent anything */

    /* What its lanes were doing, one line each, the likeliest culprit first: at the last fault
     * that had company, and at the end of the last run if a step was STALL_SECONDS old by then. */
    struct text company;
    struct text stall;
};

/* Returns once every device has a ready worker or is retired; NULL if none is ready. */
struct pool *pool_open(const struct pool_options *options, struct error *error);

/* Ends the workers, within two seconds. Takes NULL. */
void pool_close(struct pool *pool);

size_t pool_device_count(const struct pool *pool);
const struct pool_device *pool_device(const struct pool *pool, size_t position);
int pool_lanes(const struct pool *pool, enum build build); /* of each worker */

/* False, with the reason, once a device has been retired: the command then exits with 3. */
bool pool_check_devices(const struct pool *pool, struct error *error);

/* Trials that match are `skipped` from now on; a resumed run hands its rules back this way. The
 * rule of a `hang` binds every job. Any other is a crash's, and spares fresh jobs and probes.
 *
 * A probe (`job.probe`) is an ordinary job in all else: it shares lanes unless it is also fresh,
 * and obeys --skip, hazards and the quarantine of hangs, to which its own hangs add. Its crashes
 * count towards no quarantine, so it ends at its first. */
void pool_quarantine(struct pool *pool, const char *rule, bool hang);

/* After this many more crashes of probes, those that wait come back as `skipped`. A source could
 * not hold to a limit by itself, since it hears of a crash with many probes already given out. */
void pool_limit_probe_crashes(struct pool *pool, int crashes);

/* Whether fenced jobs now come back as `skipped`, unless they are fresh. With `quarantine` and
 * `stop_on_hang`, they do after FENCE_FAULTS_MAX faults at the fence. */
enum { FENCE_FAULTS_MAX = 3 };
bool pool_refuses_fenced(const struct pool *pool);

/* Replaces the rules that crashes made for the op and graph of the case, and the family of the
 * plan, by one for that family and `trigger`, on the same device if they were for one. Earlier
 * triggers and the rules of hangs stay. Crashes outside it are counted from zero, and quarantine
 * afresh. It may be called from a callback.
 *
 * False, with nothing changed, if crashes have no such rule (yet: it is cheap to ask again), if the
 * trigger is empty, in force already, not a rule or about a status, or if the family has had three.
 */
bool pool_narrow_quarantine(struct pool *pool, const struct conv_case *conv, const char *plan_name,
                            const char *trigger);

/* The rules that were made or `lifted`, in order. NULL past the last, and for a rule whose cause is
 * still to be reported, so that a stored rule never hides an unstored hang. */
const char *pool_quarantine_change(const struct pool *pool, size_t position, bool *lifted);

enum source_answer {
    SOURCE_JOB,    /* here is one; another device may take it over */
    SOURCE_PINNED, /* here is one for this device only, to be dropped if the device is retired */
    SOURCE_WAIT,   /* none now; ask again after the next result or tick */
    SOURCE_DONE,   /* none, unless a result that is still to come changes that */
};

/* Only `finished` is required. A callback that returns false ends the run with its error. */
struct pool_source {
    void *context;

    /* A lane of that build has room. The job, zeroed beforehand, should be of that build. */
    enum source_answer (*next)(void *context, int device, enum build build, struct job *job);

    /* Every trial of the job, once. Both are the pool's, and valid during the call. */
    bool (*finished)(void *context, const struct job *job, const struct job_result *result,
                     struct error *error);

    /* About ten times a second. */
    bool (*tick)(void *context, struct error *error);
};

/* Queues a job ahead of the source's, for one device or DEVICE_ANY; the source hears its result.
 * It may be called from a callback. Fresh jobs that are queued together run back to back, so
 * that the device's regular worker pauses only once. */
void pool_submit(struct pool *pool, const struct job *job, int device);

/* Like pool_submit, for a fresh job whose worker may have run other such jobs, one at a time,
 * as long as none of them faulted, erred or overran. That saves loading for each. */
void pool_submit_sharing(struct pool *pool, const struct job *job, int device);

enum pool_outcome {
    POOL_DONE,        /* the source is done, and every job has finished */
    POOL_TIME_UP,     /* `until` has passed */
    POOL_INTERRUPTED, /* see base/interrupt.h */
    POOL_HUNG,        /* stop_on_hang; every later call gives this too */
    POOL_FAILED,      /* a callback failed, or no device is left: see `error` */
};

/* Runs until one of those. `until` is a time of clock_seconds(), or 0 for none. Jobs that have
 * not finished by then are dropped unreported. So that no fault is missed, it waits past `until`
 * for an execution that was two seconds old by then, and up to ten for a crash to be blamed.
 * The pool can run again, on warm workers. */
enum pool_outcome pool_run(struct pool *pool, const struct pool_source *source, double until,
                           struct error *error);

/* Runs these jobs, side by side unless they say otherwise, on one device or DEVICE_ANY, and fills
 * one result for each. A job that did not finish has device DEVICE_ANY and no trials. Whatever
 * the outcome, the caller frees each result's `trials.items`. */
enum pool_outcome pool_run_jobs(struct pool *pool, const struct job *jobs, size_t count, int device,
                                struct job_result *results, struct error *error);
