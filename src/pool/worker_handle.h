/* A worker handle: the supervisor's side of one worker, from its start until it has been reaped.
 *
 * It keeps the worker's jobs, checks what the worker says, enforces its deadlines, and at the
 * end says how the worker ended. What to do about that is for its owner. */
#pragma once

#include "pool/pool.h"
#include "pool/process.h"
#include "pool/watch.h"

enum worker_life {
    WORKER_ABSENT,
    WORKER_STARTING,
    WORKER_READY,
    WORKER_ENDING, /* told to go, or killed, and not yet gone */
};

enum worker_end {
    END_DISMISSED, /* by us, through no fault */
    END_UNABLE,    /* it never became ready, or gave up: see `error` */
    END_FAULT,     /* see `fault` */
};

/* All zeros is absent. */
struct worker_handle {
    enum worker_life state;
    double seconds_in_state;
    double kill_seconds;
    struct process process;
    struct watch watch;
    struct environment environment;    /* once it has been ready */
    struct kernel_names *kernel_names; /* where the names that it sends go */
    pending_list jobs;
    size_t posted; /* how many of those it has been sent */
    bool alone;    /* its jobs run alone, whatever they say */
    int helpers;
    int64_t jobs_done;
    int64_t peak_device_bytes;
    double age;
    char note[DETAIL_MAX]; /* its last line for the user */

    enum worker_end end; /* this and the rest are set from WORKER_ENDING on */
    struct error error;
    struct fault fault;
    bool killed;
};

enum worker_event {
    WORKER_QUIET,
    WORKER_BECAME_READY,
    WORKER_FINISHED_JOB,
    WORKER_NOTED,      /* see `note` */
    WORKER_ENDED,      /* the unfinished jobs are still on its list */
    WORKER_UNKILLABLE, /* given up for ended; the unfinished jobs are still on its list */
};

/* Follow it with the rules, and then the setup. */
bool worker_handle_start(struct worker_handle *worker, const char *loader_path,
                         const struct pool_options *options, struct kernel_names *kernel_names,
                         struct error *error);
void worker_handle_post_rule(struct worker_handle *worker, enum rule_role role, const char *text);

/* Takes the job. The worker gets it at the first worker_handle_flush after it has become ready. */
void worker_handle_assign(struct worker_handle *worker, struct pending_job *pending);
void worker_handle_flush(struct worker_handle *worker);

bool worker_handle_is_alive(const struct worker_handle *worker); /* starting or ready */
size_t worker_handle_job_count(const struct worker_handle *worker, enum build build);

/* Enforces deadlines. `elapsed` is the time that has been watched since the last call. */
void worker_handle_watch(struct worker_handle *worker, double elapsed);

/* The next thing that has happened. A finished job is the caller's. */
enum worker_event worker_handle_poll(struct worker_handle *worker, struct pending_job **finished);

/* Lets an idle worker exit, and kills a busy one. */
void worker_handle_dismiss(struct worker_handle *worker);

/* Dismisses it, and forgets any fault and what it was sent, so that its jobs can be taken. */
void worker_handle_abandon(struct worker_handle *worker);

/* Frees any jobs that are left, and leaves it absent. */
void worker_handle_free(struct worker_handle *worker);
