/* A task: a job in the pool's care, with the trials that it has settled so far.
 *
 * A task is on exactly one list, which owns it. */
#pragma once

#include "protocol/channel.h"
#include "spec/job.h"

struct task {
    int64_t id;
    struct job job; /* as the source gave it */
    struct job_result result;
    bool pinned;
    bool convicted;           /* the pool added a failing trial of its own */
    bool complete;            /* an inquiry is holding it back from its source */
    size_t quarantine_seen;   /* how many rules there were when it was last sent */
    size_t quarantine_caused; /* and after it last added to them; or 0 */
};

typedef ARRAY(struct task *) task_list;

struct task *task_create(int64_t id, const struct job *job, bool pinned);
void task_free(struct task *task);

bool task_has_settled(const struct task *task, const char *plan_name);

/* Whether a plan from a worker's memory is safe to use. */
bool plan_is_sound(const struct plan *plan);

/* Adds the trials of a worker's message. False, with nothing added, if they make no sense. */
bool task_add_trials(struct task *task, const struct message *message);

/* Adds a `skipped` trial under that name, unless it has one by the name already. */
void task_add_marker(struct task *task, const char *plan_name, const char *reason);

/* Posts what is left of the job. */
void task_post(const struct task *task, bool alone, struct channel *channel);

/* NULL if it is not there. */
struct task *task_list_find(const task_list *list, int64_t id);

/* Both return what they removed; the first NULL if the list is empty. */
struct task *task_list_take_first(task_list *list);
struct task *task_list_remove(task_list *list, struct task *task);

void task_list_put_first(task_list *list, struct task *task);

/* Frees the tasks too, and leaves it empty. */
void task_list_free(task_list *list);
