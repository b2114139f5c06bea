#include "pool/agent.h"

#include "base/text.h"
#include "pool/deadline.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define FAREWELL_SECONDS 1.0

/* The driver takes some seconds to release a hung context or tens of gigabytes. */
#define UNKILLABLE_SECONDS 60.0

static void enter(struct agent *agent, enum agent_state state)
{
    agent->state = state;
    agent->seconds_in_state = 0;
}

bool agent_start(struct agent *agent, const char *loader_path, const struct pool_options *options,
                 struct error *error)
{
    *agent = (struct agent){
        .kill_seconds = options->kill_seconds > 0 ? options->kill_seconds : UNKILLABLE_SECONDS,
        .watch = {.target = options->target, .timeout = options->timeout},
    };
    if (!process_start(&agent->process, loader_path, error))
        return false;
    enter(agent, AGENT_STARTING);
    return true;
}

bool agent_is_alive(const struct agent *agent)
{
    return agent->state == AGENT_STARTING || agent->state == AGENT_READY;
}

void agent_post_rule(struct agent *agent, enum rule_role role, const char *text)
{
    size_t size = sizeof(struct message_rule) + strlen(text) + 1;
    struct message_rule *rule = memory_allocate(1, size);
    rule->role = role;
    memcpy(rule->text, text, strlen(text) + 1);
    channel_post(&agent->process.channel, MESSAGE_RULE, rule, size);
    free(rule);
}

void agent_assign(struct agent *agent, struct ticket *ticket)
{
    ARRAY_PUSH(&agent->tickets, ticket);
}

void agent_flush(struct agent *agent)
{
    if (!agent_is_alive(agent))
        return;
    while (agent->state == AGENT_READY && agent->posted < agent->tickets.count)
        ticket_post(agent->tickets.items[agent->posted++], agent->alone, &agent->process.channel);
    channel_flush(&agent->process.channel);
}

size_t agent_ticket_count(const struct agent *agent, enum build build)
{
    size_t count = 0;
    for (size_t i = 0; i < agent->tickets.count; i++)
        count += agent->tickets.items[i]->job.selection.build == build;
    return count;
}

static void kill_worker(struct agent *agent)
{
    process_kill(&agent->process);
    agent->killed = true;
}

/* The first cause of a worker's end is the one that counts. */
static bool begin_ending(struct agent *agent, enum agent_end end)
{
    if (!agent_is_alive(agent))
        return false;
    agent->end = agent->state == AGENT_STARTING && end == END_FAULT ? END_UNABLE : end;
    enter(agent, AGENT_ENDING);
    return true;
}

static void end_with_fault(struct agent *agent, enum fault_kind kind, const char *error_class,
                           const char *detail)
{
    if (!begin_ending(agent, END_FAULT))
        return;
    agent->fault.kind = kind;
    string_copy(agent->fault.error_class, sizeof agent->fault.error_class, error_class);
    string_copy(agent->fault.detail, sizeof agent->fault.detail, detail);
    kill_worker(agent);
}

void agent_dismiss(struct agent *agent)
{
    bool idle = agent->state == AGENT_READY && agent->posted == 0;
    if (!begin_ending(agent, END_DISMISSED))
        return;
    if (idle)
        process_hang_up(&agent->process);
    else
        kill_worker(agent);
}

void agent_abandon(struct agent *agent)
{
    agent_dismiss(agent);
    agent->end = END_DISMISSED;
    agent->posted = 0;
}

void agent_watch(struct agent *agent, double elapsed)
{
    if (agent->state == AGENT_ABSENT)
        return;
    agent->age += elapsed;
    agent->seconds_in_state += elapsed;
    struct watch *watch = &agent->watch;
    char detail[DETAIL_MAX];
    if (agent->state == AGENT_ENDING) {
        if (!agent->killed && agent->seconds_in_state > FAREWELL_SECONDS)
            kill_worker(agent);
    } else if (process_reap(&agent->process)) {
        return; /* agent_poll reads its last words */
    } else if (agent->state == AGENT_STARTING) {
        if (agent->seconds_in_state > DEADLINE_START_SECONDS)
            end_with_fault(agent, FAULT_HANG, "", "it never became ready");
    } else if (watch_advance(watch, agent->process.board, &agent->tickets, elapsed) &&
               !watch_forgives(watch, process_page_faults(&agent->process), elapsed)) {
        snprintf(detail, sizeof detail, "not finished after %s",
                 label_duration(watch_waited(watch)).text);
        end_with_fault(agent, FAULT_HANG, "", detail);
    }
}

/* The ticket that a message is about, which begins with its id. */
static struct ticket *ticket_of(const struct agent *agent, const struct message *message)
{
    int64_t id;
    if (message->size < sizeof id)
        return NULL;
    memcpy(&id, message->payload, sizeof id);
    ticket_list posted = {.items = agent->tickets.items, .count = agent->posted};
    return ticket_list_find(&posted, id);
}

static bool hear_done(struct agent *agent, const struct message *message, struct ticket **finished)
{
    const struct message_done *done = message->payload;
    struct ticket *ticket = ticket_of(agent, message);
    if (!ticket || message->size != sizeof *done || !isfinite(done->device_seconds) ||
        !isfinite(done->reference_seconds))
        return false;
    ticket->result.engines_listed = MAX(ticket->result.engines_listed, done->engines_listed);
    ticket->result.device_seconds += done->device_seconds;
    ticket->result.reference_seconds += done->reference_seconds;
    agent->peak_device_bytes = MAX(agent->peak_device_bytes, done->peak_device_bytes);
    agent->jobs_done++;
    agent->posted--;
    *finished = ticket_list_remove(&agent->tickets, ticket);
    return true;
}

static bool hear_unable(struct agent *agent, const struct message *message)
{
    const struct error *error = message->payload;
    if (message->size != sizeof *error)
        return false;
    if (begin_ending(agent, END_UNABLE))
        error_set(&agent->error, error->kind == ERROR_INPUT ? ERROR_INPUT : ERROR_UNABLE, "%.*s",
                  (int)sizeof error->message, error->message);
    return true;
}

static bool hear_fault(struct agent *agent, const struct message *message)
{
    struct message_fault *fault = message->payload;
    if (message->size != sizeof *fault)
        return false;
    fault->error_class[sizeof fault->error_class - 1] = '\0';
    fault->detail[sizeof fault->detail - 1] = '\0';
    end_with_fault(agent, FAULT_CRASH, fault->error_class, fault->detail);
    return true;
}

/* Returns whether the message made sense. */
static bool hear(struct agent *agent, const struct message *message, struct ticket **finished)
{
    watch_hear(&agent->watch);
    switch (message->type) {
    case MESSAGE_READY:
        if (agent->state != AGENT_STARTING || message->size != sizeof agent->environment)
            return false;
        memcpy(&agent->environment, message->payload, sizeof agent->environment);
        enter(agent, AGENT_READY);
        return true;
    case MESSAGE_TRIALS: {
        struct ticket *ticket = ticket_of(agent, message);
        return ticket && ticket_add_trials(ticket, message);
    }
    case MESSAGE_DONE:
        return hear_done(agent, message, finished);
    case MESSAGE_UNABLE:
        return hear_unable(agent, message);
    case MESSAGE_FAULT:
        return hear_fault(agent, message);
    default:
        return false;
    }
}

/* Fills in the fault of a worker that gave no reason itself. */
static void describe_death(struct fault *fault, int wait_status)
{
    if (!WIFSIGNALED(wait_status)) {
        string_copy(fault->error_class, sizeof fault->error_class, "exit");
        snprintf(fault->detail, sizeof fault->detail, "the process exited with status %d",
                 WEXITSTATUS(wait_status));
        return;
    }
    static const char *const names[] = {
        [SIGSEGV] = "SIGSEGV", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGILL] = "SIGILL",   [SIGKILL] = "SIGKILL", [SIGTRAP] = "SIGTRAP",
    };
    int number = WTERMSIG(wait_status);
    const char *name = (size_t)number < COUNT_OF(names) && names[number] ? names[number] : "signal";
    fault->kind = number == SIGKILL ? FAULT_KILLED : FAULT_CRASH;
    string_copy(fault->error_class, sizeof fault->error_class, name);
    snprintf(fault->detail, sizeof fault->detail, "the process died of %s (%s)", name,
             strsignal(number));
}

/* A worker that sent nonsense went on, perhaps to other jobs, while we could no longer hear it. */
static void suspect_all(struct agent *agent)
{
    struct fault *fault = &agent->fault;
    fault->suspect_count = MIN(agent->posted, (size_t)LANES_MAX);
    for (size_t i = 0; i < fault->suspect_count; i++)
        fault->suspects[i] = (struct suspect){.job_id = agent->tickets.items[i]->id};
}

static void write_epitaph(struct agent *agent)
{
    struct fault *fault = &agent->fault;
    if (agent->end == END_DISMISSED || agent->error.message[0])
        return;
    if (!fault->detail[0] && !fault->error_class[0])
        describe_death(fault, agent->process.wait_status);

    const char *tail = agent->process.tail;
    size_t length = strlen(tail);
    size_t used = strlen(fault->detail);
    if (length > 0)
        snprintf(fault->detail + used, sizeof fault->detail - used, "; its last output: %.*s",
                 (int)(length - (tail[length - 1] == ' ')), tail);
    if (agent->end == END_UNABLE)
        error_set(&agent->error, ERROR_UNABLE, "the worker did not start: %s", fault->detail);
    else if (fault->kind == FAULT_GARBLED)
        suspect_all(agent);
    else
        watch_read_suspects(&agent->watch, agent->process.board, &agent->tickets, fault);
}

/* Reads messages until one is an event. */
static enum agent_event listen_to(struct agent *agent, struct ticket **finished)
{
    struct channel *channel = &agent->process.channel;
    struct message message;
    while (channel->fd >= 0) {
        enum channel_event event = channel_take(channel, &message);
        if (event == CHANNEL_EMPTY)
            break;
        if (event == CHANNEL_CLOSED) {
            begin_ending(agent, END_FAULT);
            channel_close(channel);
        } else if (event == CHANNEL_GARBLED || !hear(agent, &message, finished)) {
            end_with_fault(agent, FAULT_GARBLED, "corrupt worker",
                           "the worker sent nonsense, so its memory is damaged");
            channel_close(channel);
        } else if (message.type == MESSAGE_READY) {
            return AGENT_BECAME_READY;
        } else if (message.type == MESSAGE_DONE) {
            return AGENT_FINISHED_TICKET;
        }
    }
    return AGENT_QUIET;
}

enum agent_event agent_poll(struct agent *agent, struct ticket **finished)
{
    if (agent->state == AGENT_ABSENT)
        return AGENT_QUIET;

    /* Death is noted before listening, so that all that it said is heard before it is judged. */
    bool dead =
        agent->process.pid == 0 || (agent->state == AGENT_ENDING && process_reap(&agent->process));
    enum agent_event event = listen_to(agent, finished);
    if (event != AGENT_QUIET)
        return event;
    bool unkillable = agent->state == AGENT_ENDING && agent->seconds_in_state > agent->kill_seconds;
    if (!dead && !unkillable)
        return AGENT_QUIET;
    begin_ending(agent, END_FAULT);
    write_epitaph(agent);
    return dead ? AGENT_ENDED : AGENT_UNKILLABLE;
}

void agent_free(struct agent *agent)
{
    if (agent->state != AGENT_ABSENT)
        process_free(&agent->process);
    ticket_list_free(&agent->tickets);
    *agent = (struct agent){0};
}
