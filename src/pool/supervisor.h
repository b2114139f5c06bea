/* The inside of a pool, for the files of src/pool only. Each calls only those above it.
 *
 *   queue.c     jobs that wait, and what the pool tells its source, its workers and the user
 *   inquiry.c   acting on the decisions of blame.h
 *   device.c    starting a device's workers, and retiring it
 *   dispatch.c  which job goes to which worker, and when
 *   events.c    acting on what workers say, and on their ends
 *   pool.c      opening, closing, and the loop */
#pragma once

#include "pool/pool.h"
#include "pool/quarantine.h"
#include "pool/time_profile.h"
#include "pool/worker_handle.h"

/* Waiting jobs: a list for each build, and one for those that need a worker of their own. */
enum { QUEUE_FRESH = BUILD_COUNT, QUEUE_COUNT };

enum worker_role {
    WORKER_REGULAR,
    WORKER_FRESH, /* for one fresh job, while the regular worker is idle or gone */
    WORKER_ROLES,
};

struct device_state {
    struct pool_device public;
    struct worker_handle workers[WORKER_ROLES];
    pending_list queues[QUEUE_COUNT];
    struct blame blame;
    pending_list suspects; /* of the open inquiry, but for the one that is running */
    int losses;            /* recent losses of a worker that no plan was blamed for */
    double retry_at;
    bool profiled;
    struct time_profile profile; /* of the current run */
    bool one_context;            /* a fresh worker could not start beside the regular worker */
};

struct pool {
    struct pool_options options; /* its pointers lead to the next three */
    struct text cudnn_folder;
    struct pool_rule *rules;
    struct text loader_path;

    ARRAY(struct device_state *) states;
    pending_list queues[QUEUE_COUNT]; /* for any device */
    struct kernel_names kernel_names; /* from all its workers */
    struct quarantine quarantine;
    size_t quarantine_posted;             /* how many of its changes the workers know of */
    int probe_crashes, probe_crashes_max; /* 0: no limit */
    int helpers;                          /* of each regular worker */
    int helpers_asked;                    /* by CONVFUZZ_HELPERS, or -1 */
    double compile_seconds;
    bool heard_note; /* from a worker */
    int fence_faults;
    int64_t last_id;
    double last_watch;

    const struct pool_source *source; /* NULL between runs */
    bool hung;                        /* with stop_on_hang */
    bool failed;                      /* this run has; `error` says why */
    struct error error;
};

/* queue.c */

void pool_note(const struct pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ends the run with this error, unless it has one. */
void pool_fail(struct pool *pool, const struct error *error);

/* A new job, under the options that hold for every job. */
struct pending_job *queue_create_job(struct pool *pool, const struct job *job, bool pinned);

/* Hands the job's result to the source, and frees it. */
void queue_report(struct pool *pool, const struct device_state *state, struct pending_job *pending);

/* Reports a job that will not be finished, so that its failures are not lost. */
void queue_report_unfinished(struct pool *pool, struct device_state *state,
                             struct pending_job *pending);

/* How much device memory the job may find free; 0 for no limit. */
int64_t queue_free_mib(const struct pool *pool, const struct pending_job *pending);

/* The index of the queue in which the job waits. */
int queue_of(const struct pool *pool, const struct pending_job *pending);

/* Each puts jobs back at the front of their queues. */
void queue_put_back(struct pool *pool, struct device_state *state, struct pending_job *pending);
void queue_put_all_back(struct pool *pool, struct device_state *state, pending_list *jobs);

/* Gives the worker the rules in force. */
void pool_post_quarantine(const struct pool *pool, struct worker_handle *worker);

/* Tells the workers and the user what has changed. `cause` is the job that faulted, or NULL. */
void pool_publish_quarantine(struct pool *pool, struct pending_job *cause);

/* inquiry.c */

/* Takes the jobs of a worker that ended with END_FAULT. Returns whether the loss counts against
 * the device, since no plan and no shortage of memory explains it. */
bool inquiry_hear_fault(struct pool *pool, struct device_state *state, enum worker_role role);

/* Takes the suspect that has just finished alone. */
void inquiry_hear_finished(struct pool *pool, struct device_state *state,
                           struct pending_job *pending);

/* For an inquiry into a hang: if its next suspect was running a family that has hung on another
 * device, ends the inquiry with that family blamed, and returns true. */
bool inquiry_blame_known_hang(struct pool *pool, struct device_state *state);

/* Ends any open inquiry untried. */
void inquiry_give_up(struct pool *pool, struct device_state *state);

/* Whether a run that is `overtime` seconds past its end would miss a fault by ending now. */
bool inquiry_wants_overtime(const struct device_state *state, double overtime);

/* At the end of a run, reports a stall, and the faults of unfinished jobs, which would otherwise be
 * lost. */
void inquiry_wind_up(struct pool *pool, struct device_state *state, enum pool_outcome outcome);

/* device.c */

/* `free_mib` is for a fresh worker. False after a failure, which has been counted. */
bool device_start(struct pool *pool, struct device_state *state, enum worker_role role,
                  int64_t free_mib);

/* Enforces deadlines. `elapsed` is as for worker_handle_watch. */
void device_watch(struct device_state *state, double elapsed);

/* Counts the loss of a worker against the device, and retires it after a few in a row. */
void device_count_loss(struct pool *pool, struct device_state *state, const struct error *reason);

void device_retire(struct pool *pool, struct device_state *state, const struct error *reason);

/* Takes back the jobs of a worker whose end was none of their doing. */
void device_recall_jobs(struct pool *pool, struct device_state *state, enum worker_role role);

/* Under CONVFUZZ_PROFILE, tells the user where the time went, and starts afresh. */
void device_note_profile(const struct pool *pool, struct device_state *state);

bool device_has_jobs(const struct device_state *state);

/* Frees them all, and kills the workers that were busy with any. */
void device_drop_jobs(struct device_state *state);

/* dispatch.c */

/* Gives out work until no worker has room. Returns whether the source has said, for every device
 * and build, that it is done. */
bool dispatch_feed(struct pool *pool);

/* Whether the fresh worker that has just finished this job may run another. */
bool dispatch_may_reuse_worker(const struct pool *pool, const struct pending_job *pending);

/* Gives such a fresh worker a waiting job that may share it. False if there is none. */
bool dispatch_reuse_fresh_worker(struct pool *pool, struct device_state *state);

/* For a run that is past its end: gives out only the suspects of a crash. */
void dispatch_feed_overtime(struct pool *pool, struct device_state *state);

/* events.c */

/* Acts on everything that the device's workers have said, and on their ends. */
void events_handle(struct pool *pool, struct device_state *state);
