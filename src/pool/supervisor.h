/* The inside of a pool, for the files of src/pool only.
 *
 *   pool.c      the public calls, and the loop
 *   station.c   one device: starting its workers, hearing them, retiring it
 *   dispatch.c  which ticket goes to which worker, and when
 *   inquiry.c   acting on the rulings of blame.h */
#pragma once

#include "pool/agent.h"
#include "pool/pool.h"
#include "pool/quarantine.h"

/* Waiting tickets: a list for each build, and one for those that need a worker of their own. */
enum { QUEUE_FRESH = BUILD_COUNT, QUEUE_COUNT };

enum role {
    ROLE_REGULAR,
    ROLE_GUEST, /* for one fresh job, while the regular worker is idle or gone */
    ROLE_COUNT,
};

struct station {
    struct pool_device public;
    struct agent agents[ROLE_COUNT];
    ticket_list queues[QUEUE_COUNT];
    struct blame blame;
    ticket_list suspects; /* of the open inquiry, but for the one that is running */
    int strikes;          /* recent losses of a worker that no plan was blamed for */
    double resting_until;
    bool one_context; /* a guest could not start beside the regular worker */
};

struct pool {
    struct pool_options options; /* its pointers lead to the next three */
    struct text cudnn_folder;
    struct pool_rule *rules;
    struct text loader_path;

    ARRAY(struct station *) stations;
    ticket_list queues[QUEUE_COUNT]; /* for any device */
    struct quarantine quarantine;
    size_t quarantine_posted; /* how many of its rules the workers have */
    size_t quarantine_listed; /* and how many have had their cause reported */
    int64_t last_id;
    double last_watch;

    const struct job_source *source; /* NULL between runs */
    bool hung;                       /* with stop_on_hang */
    bool failed;                     /* this run has; `error` says why */
    struct error error;
};

/* pool.c */

void pool_note(const struct pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ends the run with this error, unless it has one. */
void pool_fail(struct pool *pool, const struct error *error);

/* Hands the ticket's result to the source, and frees it. */
void pool_report(struct pool *pool, const struct station *station, struct ticket *ticket);

/* Tells the workers and the user of the rules that are new. */
void pool_publish_quarantine(struct pool *pool);

/* station.c */

/* `free_mib` is for a guest. False after a failure, which has been counted. */
bool station_start(struct pool *pool, struct station *station, enum role role, int64_t free_mib);

/* Enforces deadlines. `elapsed` is as for agent_watch. */
void station_watch(struct station *station, double elapsed);

/* Acts on everything that its workers have said or suffered. */
void station_listen(struct pool *pool, struct station *station);

/* Counts the loss of a worker against the device, and retires it after a few in a row. */
void station_strike(struct pool *pool, struct station *station, const struct error *reason);

bool station_has_tickets(const struct station *station);

/* Frees them all, and kills the workers that were busy with any. */
void station_drop_tickets(struct station *station);

/* dispatch.c */

int64_t dispatch_free_mib(const struct pool *pool, const struct ticket *ticket);

/* Puts a ticket back at the front of its queue. */
void dispatch_requeue(struct pool *pool, struct station *station, struct ticket *ticket);

/* Gives out work until no worker has room. Returns whether the source has said, for every device
 * and build, that it is done. */
bool dispatch_feed(struct pool *pool);

/* Whether the guest that has just finished this ticket may run another. */
bool dispatch_leaves_guest_usable(const struct pool *pool, const struct ticket *ticket);

/* Gives such a guest a waiting ticket that may share it. False if there is none. */
bool dispatch_feed_used_guest(struct pool *pool, struct station *station);

/* For a run that is past its end: gives out only the suspects of a crash. */
void dispatch_feed_overtime(struct pool *pool, struct station *station);

/* inquiry.c */

/* Takes the tickets of a worker that ended with END_FAULT. */
void inquiry_hear_fault(struct pool *pool, struct station *station, enum role role);

/* Takes the suspect that has just finished alone. */
void inquiry_hear_survivor(struct pool *pool, struct station *station, struct ticket *ticket);

/* Ends any open inquiry untried. */
void inquiry_give_up(struct pool *pool, struct station *station);

/* Whether a run that is `overtime` seconds past its end would miss a fault by ending now. */
bool inquiry_wants_overtime(const struct station *station, double overtime);

/* At the end of a run, reports a stall, and the faults of unfinished jobs, which would otherwise be
 * lost. */
void inquiry_wind_up(struct pool *pool, struct station *station, enum pool_outcome outcome);

/* Reports a ticket that will not be finished, so that its failures are not lost. */
void inquiry_report_unfinished(struct pool *pool, struct station *station, struct ticket *ticket);
