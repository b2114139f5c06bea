#include "pool/ticket.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct ticket *ticket_create(int64_t id, const struct job *job, bool pinned)
{
    struct ticket *ticket = memory_allocate(1, sizeof *ticket);
    ticket->id = id;
    ticket->job = *job;
    ticket->pinned = pinned;
    return ticket;
}

void ticket_free(struct ticket *ticket)
{
    free(ticket->result.trials.items);
    free(ticket);
}

bool ticket_has_settled(const struct ticket *ticket, const char *plan_name)
{
    for (size_t i = 0; i < ticket->result.trials.count; i++)
        if (strcmp(ticket->result.trials.items[i].plan.name, plan_name) == 0)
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

bool ticket_add_trials(struct ticket *ticket, const struct message *message)
{
    const struct message_trials *trials = message->payload;
    if (message->size < sizeof *trials ||
        trials->count != (message->size - sizeof *trials) / sizeof(struct trial))
        return false;
    for (size_t i = 0; i < trials->count; i++)
        if (!trial_is_sound(&trials->trials[i]))
            return false;
    for (size_t i = 0; i < trials->count; i++)
        ARRAY_PUSH(&ticket->result.trials, trials->trials[i]);
    return true;
}

void ticket_add_marker(struct ticket *ticket, const char *plan_name, const char *reason)
{
    if (ticket_has_settled(ticket, plan_name))
        return;
    struct plan plan = {.reach = REACH_EXPLICIT, .build = ticket->job.selection.build};
    string_copy(plan.name, sizeof plan.name, plan_name);
    struct trial trial = trial_make(&plan, STATUS_SKIPPED);
    string_copy(trial.detail, sizeof trial.detail, reason);
    ARRAY_PUSH(&ticket->result.trials, trial);
}

void ticket_post(const struct ticket *ticket, bool alone, struct channel *channel)
{
    size_t count = ticket->result.trials.count;
    size_t size = sizeof(struct message_job) + count * sizeof(struct plan_name);
    struct message_job *message = memory_allocate(1, size);
    message->id = ticket->id;
    message->job = ticket->job;
    message->job.alone |= alone || ticket->isolated;
    message->settled_count = count;
    for (size_t i = 0; i < count; i++)
        memcpy(message->settled[i].name, ticket->result.trials.items[i].plan.name, PLAN_NAME_MAX);
    channel_post(channel, MESSAGE_JOB, message, size);
    free(message);
}

struct ticket *ticket_list_find(const ticket_list *list, int64_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->id == id)
            return list->items[i];
    return NULL;
}

struct ticket *ticket_list_remove(ticket_list *list, struct ticket *ticket)
{
    size_t at = 0;
    while (list->items[at] != ticket)
        at++;
    list->count--;
    memmove(list->items + at, list->items + at + 1, (list->count - at) * sizeof *list->items);
    return ticket;
}

struct ticket *ticket_list_take_first(ticket_list *list)
{
    return list->count > 0 ? ticket_list_remove(list, list->items[0]) : NULL;
}

void ticket_list_put_first(ticket_list *list, struct ticket *ticket)
{
    ARRAY_PUSH(list, ticket);
    memmove(list->items + 1, list->items, (list->count - 1) * sizeof *list->items);
    list->items[0] = ticket;
}

void ticket_list_free(ticket_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        ticket_free(list->items[i]);
    free(list->items);
    *list = (ticket_list){0};
}
