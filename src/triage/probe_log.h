/* The probes of one task of triage: those that it waits for, and the replies that it has had.
 *
 * Nothing here blocks. A task asks for what it needs, and if the log is then waiting, the task
 * returns; it is run again, from the start of its step, once every reply is in. So its logic reads
 * straight down, and any number of tasks share the device with a sweep. Pure. */
#pragma once

#include "base/interner.h"
#include "spec/job.h"

enum probe_scope {
    PROBE_PLAN,      /* that plan alone */
    PROBE_FAMILY,    /* that plan, and those of its family that the library lists for the case */
    PROBE_ALL_PLANS, /* every plan of that plan's build */
};

struct probe_request {
    struct conv_case conv;
    struct plan plan;
    enum probe_scope scope;
    int device;
    int repeats;
    bool alone, fenced;
};

struct probe_failure {
    struct plan plan;
    enum status status;
    int executions, failures;
    bool fenced; /* a fault at the fence */
};

/* All zeros: the plans refused the case. The log owns the failures. */
struct probe_reply {
    ARRAY(struct probe_failure) failures;
    bool passes;   /* some plan does */
    bool unjudged; /* some plan was skipped or out of memory, or the probe has not been run */
};

struct probe_entry {
    struct probe_request request;
    struct probe_reply reply;
    enum { PROBE_WANTED, PROBE_SENT, PROBE_ANSWERED } state;
};

/* What probes have cost, or the most that they may. */
struct probe_effort {
    double seconds; /* of the device */
    int judged;     /* probes in which a plan ran */
    int crashes;
};

/* Start one with its `limit`, and the rest zero. */
struct probe_log {
    struct probe_effort limit, spent;
    struct interner keys;
    ARRAY(struct probe_entry) entries; /* by key */
    size_t waiting;                    /* how many are not answered */
    size_t first_wanted;               /* none before this one is */
};

void probe_log_free(struct probe_log *log);

/* Once any limit is reached, nothing more is sent, and new requests are unjudged. */
bool probe_log_is_spent(const struct probe_log *log);

/* The reply if it is in; else an unjudged one, and the log is waiting. */
struct probe_reply probe_log_ask(struct probe_log *log, const struct probe_request *request);

/* The next probe of that build to send, without marking it; false if there is none. */
bool probe_log_next(struct probe_log *log, enum build build, size_t *entry);
struct job probe_log_send(struct probe_log *log, size_t entry);
void probe_log_answer(struct probe_log *log, size_t entry, const struct job_result *result);

/* The probes that were sent will never be heard of, so they are wanted again. */
void probe_log_resend(struct probe_log *log);

/* Leaves the log spent, and waiting only for probes that were sent. */
void probe_log_close(struct probe_log *log);
