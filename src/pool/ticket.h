/* A ticket: a job in the pool's care, with the trials that it has settled so far.
 *
 * A ticket is on exactly one list, which owns it. */
#pragma once

#include "protocol/channel.h"
#include "spec/job.h"

struct ticket {
    int64_t id;
    struct job job; /* as the source gave it */
    struct job_result result;
    bool pinned;
    bool isolated;            /* the quarantine has it run alone */
    bool sharing;             /* see pool_submit_sharing */
    bool convicted;           /* the pool added a failing trial of its own */
    bool complete;            /* an inquiry is holding it back from its source */
    size_t quarantine_seen;   /* how many rules there were when it was last sent */
    size_t quarantine_caused; /* and after it last added to them; or 0 */
};

typedef ARRAY(struct ticket *) ticket_list;

struct ticket *ticket_create(int64_t id, const struct job *job, bool pinned);
void ticket_free(struct ticket *ticket);

bool ticket_has_settled(const struct ticket *ticket, const char *plan_name);

/* Whether a plan from a worker's memory is safe to use. */
bool plan_is_sound(const struct plan *plan);

/* Adds the trials of a worker's message. False, with nothing added, if they make no sense. */
bool ticket_add_trials(struct ticket *ticket, const struct message *message);

/* Adds a `skipped` trial under that name, unless it has one by the name already. */
void ticket_add_marker(struct ticket *ticket, const char *plan_name, const char *reason);

/* Posts what is left of the job. */
void ticket_post(const struct ticket *ticket, bool alone, struct channel *channel);

/* NULL if it is not there. */
struct ticket *ticket_list_find(const ticket_list *list, int64_t id);

/* Both return what they removed; the first NULL if the list is empty. */
struct ticket *ticket_list_take_first(ticket_list *list);
struct ticket *ticket_list_remove(ticket_list *list, struct ticket *ticket);

void ticket_list_put_first(ticket_list *list, struct ticket *ticket);

/* Frees the tickets too, and leaves it empty. */
void ticket_list_free(ticket_list *list);
