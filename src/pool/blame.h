/* Decides whose fault the loss of a worker was. A pure state machine, one for each device.
 *
 * Lanes share a context, so a fault stops them all and proves nothing against any one. It opens
 * an inquiry, in which the jobs that were in flight run alone, likeliest first and one plan at a
 * time. The first to fault again is to blame, and that ends the inquiry. */
#pragma once

#include "protocol/board.h"
#include "spec/trial.h"

#include <stdbool.h>
#include <stddef.h>

enum fault_kind {
    FAULT_CRASH, /* it died, or lost its context */
    FAULT_HANG,
    FAULT_GARBLED, /* it sent nonsense and went on, so its board no longer shows the cause */
    FAULT_KILLED,  /* by SIGKILL from elsewhere, which is how Linux ends a shortage of memory */
};

/* A lane that had a job. */
struct suspect {
    int64_t job_id;
    int lane;
    enum phase phase;
    double waited; /* seconds in that step, as far as they were watched */
    double since;  /* when it began, which tells apart steps that are about as old */
    bool overdue;
    bool calling;     /* it was inside the library, not waiting for the device */
    bool from_helper; /* a plan in flight was one that a helper built */
    bool plan_known;  /* `plan` was the only one in flight, or the one being called */
    struct plan plan; /* otherwise the first in flight; nameless if there was none */
    int plan_count;
    enum fence_side fence_side; /* of its latest execution */

    struct kernel_set kernels; /* those of `plan` so far, if it is known */
    uint64_t last_kernel;      /* the lane's latest launch, or 0 */
};

/* How the job ran, where there was only one. */
enum isolation {
    ISOLATION_NONE,
    ISOLATION_ALONE, /* alone, but after other work that may have done the damage */
    ISOLATION_FRESH, /* alone in a new worker, as in an inquiry */
};

struct fault {
    enum fault_kind kind;
    enum isolation isolation;
    bool explained; /* a --timeout that so much work could miss without hanging */
    char error_class[ERROR_CLASS_MAX];
    char detail[DETAIL_MAX];
    struct suspect suspects[LANES_MAX];
    size_t suspect_count;
};

/* All zeros has no inquiry open. */
struct blame {
    bool open;
    struct fault fault; /* that opened it, with the suspects in the order in which they are tried */
    size_t cleared;     /* how many of those have finished alone */
};

enum decision_kind {
    BLAME_RERUN,   /* run blame_next_job alone in a new worker, or the one that cleared the last */
    BLAME_PLAN,    /* the suspect's plan did it */
    BLAME_JOB,     /* the suspect's job faults alone, but in no plan */
    BLAME_COMPANY, /* it happened, and nothing can be blamed alone; the suspect is the likeliest */
    BLAME_DEVICE,  /* no job was involved; an open inquiry stays where it was */
    BLAME_NOTHING, /* it did not recur, and a timeout, a kill or a quarantine explains it */
};

struct decision {
    enum decision_kind kind;
    struct suspect suspect;
};

/* Puts the likeliest suspect first. */
void blame_rank(struct fault *fault);

/* If a missed deadline was only the CPU's, the lane that had been compiling longest; else NULL. */
const struct suspect *blame_slow_compilation(const struct fault *fault);

/* A worker was lost. While an inquiry is open the fault must be that of its job, ISOLATION_FRESH.
 * Any decision but BLAME_RERUN and BLAME_DEVICE leaves no inquiry open. */
struct decision blame_fault(struct blame *blame, const struct fault *fault);

/* The rest are for an open inquiry. */
int64_t blame_next_job(const struct blame *blame);

/* That job finished. `quarantined` says that something was quarantined since the suspects began,
 * so that the culprit may have been skipped. */
struct decision blame_job_finished(struct blame *blame, bool quarantined);

/* Ends the inquiry untried. A hang stands as BLAME_COMPANY, since it must not be forgotten and
 * met again; anything else is let go, and will show itself if the jobs ever run. */
struct decision blame_give_up(struct blame *blame);
