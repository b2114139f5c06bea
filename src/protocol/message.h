/* What the supervisor and a worker say to each other.
 *
 * The supervisor execs its own binary with the one argument WORKER_ARGUMENT, a stream
 * socket as WORKER_SOCKET and the board (board.h) as WORKER_BOARD. Both ends are the same
 * binary, so payloads are plain structs.
 *
 *   supervisor: RULE* SETUP, then JOB and RULE at any time; closing the socket ends the worker
 *   worker:     READY or UNABLE, then TRIALS* DONE for each job; FAULT or UNABLE is its last
 * message
 *
 * Jobs queue in the worker and start in order, each on a lane of its build. */
#pragma once

#include "base/error.h"
#include "spec/environment.h"
#include "spec/job.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORKER_ARGUMENT "--internal-worker"
enum { WORKER_SOCKET = 3, WORKER_BOARD = 4 };

enum message_type {
    MESSAGE_RULE,   /* struct message_rule */
    MESSAGE_SETUP,  /* struct message_setup */
    MESSAGE_JOB,    /* struct message_job */
    MESSAGE_READY,  /* struct environment */
    MESSAGE_UNABLE, /* struct error: no plan's fault, and the worker cannot go on */
    MESSAGE_TRIALS, /* struct message_trials */
    MESSAGE_KERNEL, /* a name with its NUL: once, before any trial or the board has its id */
    MESSAGE_NOTE,   /* a line for the user, with its NUL: at any time after READY */
    MESSAGE_DONE,   /* struct message_done */
    MESSAGE_FAULT,  /* struct message_fault */
};

enum rule_role {
    RULE_PLANS, /* --plans: only trials that match one of these run; the rest have no row */
    RULE_SKIP,  /* --skip: matching trials are `skipped` */

    /* Matching trials are `skipped`, and their plans are not even built. The text has a rule a
     * line, and replaces the last of its role. One without `graph=` is for plain cases only. */
    RULE_QUARANTINE,
    RULE_CRASH_QUARANTINE, /* binds no job that job_escapes_crash_quarantine */

    RULE_INJECT, /* --inject 'KIND RULE'; only before SETUP */
};

/* The supervisor has already checked that the text parses. */
struct message_rule {
    enum rule_role role;
    char text[]; /* with its NUL */
};

struct message_setup {
    enum target_kind target;
    int device;
    int lanes[BUILD_COUNT]; /* at least 1 each, and at most LANES_MAX together */
    int helpers; /* at most so many processes compile for it; 0: it compiles for itself */
    double compile_seconds; /* the deadline of a helper */
    bool single_plans;      /* one plan a window, so that the board shows which is on the device */
    bool run_hazards;
    bool no_kernels;         /* do not record which kernels are launched */
    int64_t free_mib;        /* hold all device memory but this while plans run; 0: no limit */
    double max_time_us;      /* 0: no limit. With one, every job is timed */
    int64_t max_workspace;   /* bytes; -1: no limit */
    char cudnn_folder[1024]; /* also first in LD_LIBRARY_PATH; empty: ask the loader */
};

struct plan_name {
    char name[PLAN_NAME_MAX];
};

struct message_job {
    int64_t id; /* above 0 */
    struct job job;
    size_t settled_count;
    struct plan_name settled[]; /* already judged, so left out; may hold PLAN_HEURISTICS */
};

/* Final verdicts, sent only after the device was seen to be sound. */
struct message_trials {
    int64_t id;
    size_t count;
    struct trial trials[];
};

struct message_done {
    int64_t id;
    int engines_listed; /* these three are as in struct job_result */
    double device_seconds;
    double reference_seconds;
    int64_t peak_device_bytes; /* the most that the worker has held so far */
};

/* The device's context is lost. The board still shows what was in flight. */
struct message_fault {
    char error_class[ERROR_CLASS_MAX]; /* such as cudaErrorIllegalAddress */
    char detail[DETAIL_MAX];
};
