#include "pool/pending_job.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct pending_job *pending_job_create(int64_t id, const struct job *job, bool pinned)
{
    struct pending_job *pending = memory_allocate(1, sizeof *pending);
    pending->id = id;
    pending->job = *job;
    pending->pinned = pinned;
    return pending;
}

void pending_job_free(struct pending_job *pending)
{
    free(pending->result.trials.items);
    free(pending->in_flight.items);
    free(pending);
}

bool pending_job_has_settled(const struct pending_job *pending, const char *plan_name)
{
    for (size_t i = 0; i < pending->result.trials.count; i++)
        if (strcmp(pending->result.trials.items[i].plan.name, plan_name) == 0)
            return true;
    return false;
}

static bool trial_is_sound(const struct trial *trial)
{
    unsigned char compared;
    memcpy(&compared, &trial->compared, 1);
    return plan_is_sound(&trial->plan) && (unsigned)trial->status < STATUS_COUNT && compared <= 1 &&
           (unsigned)trial->kernels.count <= KERNEL_SET_MAX &&
           memchr(trial->error_class, '\0', sizeof trial->error_class) &&
           memchr(trial->detail, '\0', sizeof trial->detail) &&
           memchr(trial->reason, '\0', sizeof trial->reason);
}

bool plan_is_sound(const struct plan *plan)
{
    size_t length = strnlen(plan->name, sizeof plan->name);
    for (size_t i = 0; i < length; i++)
        if (plan->name[i] <= ' ' || plan->name[i] > '~')
            return false;
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++)
        if (plan->uses.by[framework] >= USE_COUNT)
            return false;
    return length > 0 && length < sizeof plan->name && (unsigned)plan->reach < REACH_COUNT &&
           (unsigned)plan->build < BUILD_COUNT;
}

bool pending_job_add_trials(struct pending_job *pending, const struct message *message)
{
    const struct message_trials *trials = message->payload;
    if (message->size < sizeof *trials ||
        trials->count != (message->size - sizeof *trials) / sizeof(struct trial))
        return false;
    for (size_t i = 0; i < trials->count; i++)
        if (!trial_is_sound(&trials->trials[i]))
            return false;
    for (size_t i = 0; i < trials->count; i++)
        ARRAY_PUSH(&pending->result.trials, trials->trials[i]);
    return true;
}

void pending_job_add_marker(struct pending_job *pending, const char *plan_name, const char *reason)
{
    if (pending_job_has_settled(pending, plan_name))
        return;
    struct plan plan = {.reach = REACH_EXPLICIT, .build = pending->job.selection.build};
    string_copy(plan.name, sizeof plan.name, plan_name);
    struct trial trial = trial_make(&plan, STATUS_SKIPPED);
    string_copy(trial.detail, sizeof trial.detail, reason);
    ARRAY_PUSH(&pending->result.trials, trial);
}

void pending_job_skip_rest(struct pending_job *pending, const char *reason)
{
    pending_job_add_marker(pending, pending->job.plan[0] ? pending->job.plan : PLAN_HEURISTICS,
                           reason);
}

void pending_job_post(const struct pending_job *pending, bool alone, struct channel *channel)
{
    size_t count = pending->result.trials.count;
    size_t size = sizeof(struct message_job) + count * sizeof(struct plan_name);
    struct message_job *message = memory_allocate(1, size);
    message->id = pending->id;
    message->job = pending->job;
    message->job.alone |= alone || pending->isolated;
    message->settled_count = count;
    for (size_t i = 0; i < count; i++)
        memcpy(message->settled[i].name, pending->result.trials.items[i].plan.name, PLAN_NAME_MAX);
    channel_post(channel, MESSAGE_JOB, message, size);
    free(message);
}

struct pending_job *pending_list_find(const pending_list *list, int64_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->id == id)
            return list->items[i];
    return NULL;
}

struct pending_job *pending_list_remove(pending_list *list, struct pending_job *pending)
{
    size_t at = 0;
    while (list->items[at] != pending)
        at++;
    list->count--;
    memmove(list->items + at, list->items + at + 1, (list->count - at) * sizeof *list->items);
    return pending;
}

struct pending_job *pending_list_take_first(pending_list *list)
{
    return list->count > 0 ? pending_list_remove(list, list->items[0]) : NULL;
}

void pending_list_put_first(pending_list *list, struct pending_job *pending)
{
    ARRAY_PUSH(list, pending);
    memmove(list->items + 1, list->items, (list->count - 1) * sizeof *list->items);
    list->items[0] = pending;
}

void pending_list_free(pending_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        pending_job_free(list->items[i]);
    free(list->items);
    *list = (pending_list){0};
}
