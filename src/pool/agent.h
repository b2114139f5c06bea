/* An agent: the supervisor's side of one worker, from its start until it has been reaped.
 *
 * It keeps the worker's tickets, checks what the worker says, enforces its deadlines, and at the
 * end says how the worker ended. What to do about that is for its owner. */
#pragma once

#include "pool/pool.h"
#include "pool/process.h"
#include "pool/watch.h"

enum agent_state {
    AGENT_ABSENT,
    AGENT_STARTING,
    AGENT_READY,
    AGENT_ENDING, /* told to go, or killed, and not yet gone */
};

enum agent_end {
    END_DISMISSED, /* by us, through no fault */
    END_UNABLE,    /* it never became ready, or gave up: see `error` */
    END_FAULT,     /* see `fault` */
};

/* All zeros is absent. */
struct agent {
    enum agent_state state;
    double seconds_in_state;
    double kill_seconds;
    struct process process;
    struct watch watch;
    struct environment environment; /* once it has been ready */
    ticket_list tickets;
    size_t posted; /* how many of those it has been sent */
    bool alone;    /* whatever its jobs say */
    int64_t jobs_done;
    int64_t peak_device_bytes;
    double age;

    enum agent_end end; /* these from AGENT_ENDING on */
    struct error error;
    struct fault fault;
    bool killed;
};

enum agent_event {
    AGENT_QUIET,
    AGENT_BECAME_READY,
    AGENT_FINISHED_TICKET,
    AGENT_ENDED,      /* the unfinished tickets are still on its list */
    AGENT_UNKILLABLE, /* likewise */
};

/* Follow it with the rules, and then the setup. */
bool agent_start(struct agent *agent, const char *loader_path, const struct pool_options *options,
                 struct error *error);
void agent_post_rule(struct agent *agent, enum rule_role role, const char *text);

/* Takes the ticket. The worker gets it at the first agent_flush after it has become ready. */
void agent_assign(struct agent *agent, struct ticket *ticket);
void agent_flush(struct agent *agent);

bool agent_is_alive(const struct agent *agent); /* starting or ready */
size_t agent_ticket_count(const struct agent *agent, enum build build);

/* Enforces deadlines. `elapsed` is the time that has been watched since the last call. */
void agent_watch(struct agent *agent, double elapsed);

/* The next thing that has happened. A finished ticket is the caller's. */
enum agent_event agent_poll(struct agent *agent, struct ticket **finished);

/* Lets an idle worker exit, and kills a busy one. */
void agent_dismiss(struct agent *agent);

/* Dismisses it, and forgets any fault and what it was sent, so that its tickets can be taken. */
void agent_abandon(struct agent *agent);

/* Frees any tickets that are left, and leaves it absent. */
void agent_free(struct agent *agent);
