/* What the lanes of one worker share, and what each has to itself. */
#pragma once

#include "base/interner.h"
#include "protocol/board.h"
#include "target/inject.h"
#include "worker/filter.h"
#include "worker/gate.h"

/* A piece of device memory that is kept from job to job, and grows on demand. */
struct block {
    char *memory;
    int64_t bytes;
};

/* Device memory for one case. */
struct arena {
    struct block tensors, workspace;
};

/* Families that were tried on benign cases, to see what kind of algorithm they are. */
struct recognised {
    pthread_mutex_t lock;
    struct interner keys;
    ARRAY(enum algorithm) algorithms; /* by the number of the key */
};

/* Where results go. Any lane may call it. */
struct sink {
    void *context;
    void (*trials)(void *context, int64_t job_id, const struct trial *trials, size_t count);
    void (*kernel)(void *context, uint64_t id, const char *name);    /* new or not */
    void (*fault)(void *context, const struct message_fault *fault); /* does not return */
    void (*unable)(void *context, const struct error *error);        /* does not return */
    void (*note)(void *context, const char *line);                   /* for the user */
};

struct worker_state {
    struct message_setup setup;
    struct target target;
    struct injection_list injections;
    struct filter filter;
    struct sink sink;
    struct gate gate;
    struct gate loading; /* shared while a plan is built; held alone by lane_exclude_others */
    struct recognised recognised;

    /* For handoff.c. */
    struct compile_queue *compile_queue; /* NULL: there are no helpers */
    _Atomic int helper_misses;
    atomic_bool helpers_work, told_of_fallback;

    int64_t lane_budget; /* a block larger than this needs the device alone */
    _Atomic int64_t held_bytes, peak_bytes;

    /* These belong to whichever lane has the device alone. */
    struct arena large;
    ARRAY(void *) withheld; /* the allocations that keep free memory down to --free-mem */
};

struct lane {
    struct worker_state *worker;
    struct lane_slot *slot;
    enum build build;
    struct target_lane target;
    struct arena arena;
    struct block fenced[REGION_COUNT]; /* for each operand, and the workspace */
    struct lane *spare; /* for benign cases, in the middle of a job; opened on first need */
    bool has_erred;     /* the library may still hold an error from an earlier call */

    /* The current job's use of the device. */
    bool entered, alone, stops_loading;
    enum turn turn, loading_turn;
    double alone_since, alone_seconds, waiting_seconds;
};

/* Rules and injections may be added after this, and before worker_state_open. */
void worker_state_init(struct worker_state *worker, struct sink sink);
bool worker_state_add_rule(struct worker_state *worker, enum rule_role role, const char *text,
                           struct error *error);
bool worker_state_open(struct worker_state *worker, const struct message_setup *setup,
                       struct error *error);

/* Call it from the lane's own thread. */
bool lane_open(struct lane *lane, struct worker_state *worker, struct lane_slot *slot,
               enum build build, struct error *error);

/* Tells the supervisor that a step begins. lane_show_plan adds to its window. */
void lane_show(struct lane *lane, enum phase phase);
void lane_show_plan(struct lane *lane, const struct plan *plan, int executions);

/* Waits for a turn on the device, unless the lane already has one that is good enough. */
void lane_enter(struct lane *lane, bool alone);
void lane_leave(struct lane *lane);

/* Takes the device alone, and until lane_leave also keeps other lanes from building precompiled
 * plans, which loads kernels. Compiling takes seconds, and is not waited for. */
void lane_exclude_others(struct lane *lane);

/* These two surround the building of a precompiled plan. */
void lane_begin_loading(struct lane *lane);
void lane_end_loading(struct lane *lane);

/* The device's `wait`. If the context is lost or the installation is broken, it reports that
 * and does not return. */
void lane_wait(struct lane *lane, struct tally *tallies, int count);

/* What rules are matched against. `plan` may be NULL. */
struct subject lane_subject(const struct lane *lane, const struct conv_case *conv,
                            const struct plan *plan);
