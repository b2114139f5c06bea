#include "pool/task.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct task *task_create(int64_t id, const struct job *job, bool pinned)
{
    struct task *task = memory_allocate(1, sizeof *task);
    task->id = id;
    task->job = *job;
    task->pinned = pinned;
    return task;
}

void task_free(struct task *task)
{
    free(task->result.trials.items);
    free(task);
}

bool task_has_settled(const struct task *task, const char *plan_name)
{
    for (size_t i = 0; i < task->result.trials.count; i++)
        if (strcmp(task->result.trials.items[i].plan.name, plan_name) == 0)
            return true;
    return false;
}

static bool trial_is_sound(const struct trial *trial)
{
    unsigned char compared;
    memcpy(&compared, &trial->compared, 1);
    return plan_is_sound(&trial->plan) && (unsigned)trial->status < STATUS_COUNT && compared <= 1 &&
           memchr(trial->error_class, '\0', sizeof trial->error_class) &&
           memchr(trial->detail, '\0', sizeof trial->detail);
}

bool plan_is_sound(const struct plan *plan)
{
    size_t length = strnlen(plan->name, sizeof plan->name);
    for (size_t i = 0; i < length; i++)
        if (plan->name[i] <= ' ' || plan->name[i] > '~')
            return false;
    return length > 0 && length < sizeof plan->name && (unsigned)plan->reach < REACH_COUNT &&
           (unsigned)plan->build < BUILD_COUNT;
}

bool task_add_trials(struct task *task, const struct message *message)
{
    const struct message_trials *trials = message->payload;
    if (message->size < sizeof *trials ||
        trials->count != (message->size - sizeof *trials) / sizeof(struct trial))
        return false;
    for (size_t i = 0; i < trials->count; i++)
        if (!trial_is_sound(&trials->trials[i]))
            return false;
    for (size_t i = 0; i < trials->count; i++)
        ARRAY_PUSH(&task->result.trials, trials->trials[i]);
    return true;
}

void task_add_marker(struct task *task, const char *plan_name, const char *reason)
{
    if (task_has_settled(task, plan_name))
        return;
    struct plan plan = {.reach = REACH_EXPLICIT, .build = task->job.selection.build};
    string_copy(plan.name, sizeof plan.name, plan_name);
    struct trial trial = trial_make(&plan, STATUS_SKIPPED);
    string_copy(trial.detail, sizeof trial.detail, reason);
    ARRAY_PUSH(&task->result.trials, trial);
}

void task_post(const struct task *task, bool alone, struct channel *channel)
{
    size_t count = task->result.trials.count;
    size_t size = sizeof(struct message_job) + count * sizeof(struct plan_name);
    struct message_job *message = memory_allocate(1, size);
    message->id = task->id;
    message->job = task->job;
    message->job.alone |= alone;
    message->settled_count = count;
    for (size_t i = 0; i < count; i++)
        memcpy(message->settled[i].name, task->result.trials.items[i].plan.name, PLAN_NAME_MAX);
    channel_post(channel, MESSAGE_JOB, message, size);
    free(message);
}

struct task *task_list_find(const task_list *list, int64_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->id == id)
            return list->items[i];
    return NULL;
}

struct task *task_list_remove(task_list *list, struct task *task)
{
    size_t at = 0;
    while (list->items[at] != task)
        at++;
    list->count--;
    memmove(list->items + at, list->items + at + 1, (list->count - at) * sizeof *list->items);
    return task;
}

struct task *task_list_take_first(task_list *list)
{
    return list->count > 0 ? task_list_remove(list, list->items[0]) : NULL;
}

void task_list_put_first(task_list *list, struct task *task)
{
    ARRAY_PUSH(list, task);
    memmove(list->items + 1, list->items, (list->count - 1) * sizeof *list->items);
    list->items[0] = task;
}

void task_list_free(task_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        task_free(list->items[i]);
    free(list->items);
    *list = (task_list){0};
}
