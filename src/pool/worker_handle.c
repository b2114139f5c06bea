#include "pool/worker_handle.h"

#include "base/death.h"
#include "base/text.h"
#include "pool/deadline.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define EXIT_SECONDS 1.0

/* The driver takes some seconds to release a hung context or tens of gigabytes. */
#define UNKILLABLE_SECONDS 60.0

static void enter(struct worker_handle *worker, enum worker_life state)
{
    worker->state = state;
    worker->seconds_in_state = 0;
}

bool worker_handle_start(struct worker_handle *worker, const char *loader_path,
                         const struct pool_options *options, struct kernel_names *kernel_names,
                         struct error *error)
{
    *worker = (struct worker_handle){
        .kill_seconds = options->kill_seconds > 0 ? options->kill_seconds : UNKILLABLE_SECONDS,
        .watch = {.target = options->target, .timeout = options->timeout},
        .kernel_names = kernel_names,
    };
    if (!process_start(&worker->process, loader_path, error))
        return false;
    enter(worker, WORKER_STARTING);
    return true;
}

bool worker_handle_is_alive(const struct worker_handle *worker)
{
    return worker->state == WORKER_STARTING || worker->state == WORKER_READY;
}

void worker_handle_post_rule(struct worker_handle *worker, enum rule_role role, const char *text)
{
    size_t size = sizeof(struct message_rule) + strlen(text) + 1;
    struct message_rule *rule = memory_allocate(1, size);
    rule->role = role;
    memcpy(rule->text, text, strlen(text) + 1);
    channel_post(&worker->process.channel, MESSAGE_RULE, rule, size);
    free(rule);
}

void worker_handle_assign(struct worker_handle *worker, struct pending_job *pending)
{
    ARRAY_PUSH(&worker->jobs, pending);
}

void worker_handle_flush(struct worker_handle *worker)
{
    if (!worker_handle_is_alive(worker))
        return;
    while (worker->state == WORKER_READY && worker->posted < worker->jobs.count)
        pending_job_post(worker->jobs.items[worker->posted++], worker->alone,
                         &worker->process.channel);
    channel_flush(&worker->process.channel);
}

size_t worker_handle_job_count(const struct worker_handle *worker, enum build build)
{
    size_t count = 0;
    for (size_t i = 0; i < worker->jobs.count; i++)
        count += worker->jobs.items[i]->job.selection.build == build;
    return count;
}

static void kill_worker(struct worker_handle *worker)
{
    process_kill(&worker->process);
    worker->killed = true;
}

/* The first cause of a worker's end is the one that counts. */
static bool begin_ending(struct worker_handle *worker, enum worker_end end)
{
    if (!worker_handle_is_alive(worker))
        return false;
    worker->end = worker->state == WORKER_STARTING && end == END_FAULT ? END_UNABLE : end;
    enter(worker, WORKER_ENDING);
    return true;
}

static void end_with_fault(struct worker_handle *worker, enum fault_kind kind,
                           const char *error_class, const char *detail)
{
    if (!begin_ending(worker, END_FAULT))
        return;
    worker->fault.kind = kind;
    string_copy(worker->fault.error_class, sizeof worker->fault.error_class, error_class);
    string_copy(worker->fault.detail, sizeof worker->fault.detail, detail);
    kill_worker(worker);
}

void worker_handle_dismiss(struct worker_handle *worker)
{
    bool idle = worker->state == WORKER_READY && worker->posted == 0;
    if (!begin_ending(worker, END_DISMISSED))
        return;
    if (idle)
        process_hang_up(&worker->process);
    else
        kill_worker(worker);
}

void worker_handle_abandon(struct worker_handle *worker)
{
    worker_handle_dismiss(worker);
    worker->end = END_DISMISSED;
    worker->posted = 0;
}

void worker_handle_watch(struct worker_handle *worker, double elapsed)
{
    if (worker->state == WORKER_ABSENT)
        return;
    worker->age += elapsed;
    worker->seconds_in_state += elapsed;
    struct watch *watch = &worker->watch;
    char detail[DETAIL_MAX];
    if (worker->state == WORKER_ENDING) {
        if (!worker->killed && worker->seconds_in_state > EXIT_SECONDS)
            kill_worker(worker);
    } else if (process_reap(&worker->process)) {
        return; /* worker_handle_poll reads its last messages */
    } else if (worker->state == WORKER_STARTING) {
        if (worker->seconds_in_state > DEADLINE_START_SECONDS)
            end_with_fault(worker, FAULT_HANG, "", "it never became ready");
    } else if (watch_advance(watch, worker->process.board, &worker->jobs, elapsed) &&
               !watch_may_be_loading(watch, process_page_faults(&worker->process), elapsed)) {
        snprintf(detail, sizeof detail, "not finished after %s",
                 label_duration(watch_waited(watch)).text);
        end_with_fault(worker, FAULT_HANG, "", detail);
    }
}

/* The job that a message is about, which begins with its id. */
static struct pending_job *job_of(const struct worker_handle *worker, const struct message *message)
{
    int64_t id;
    if (message->size < sizeof id)
        return NULL;
    memcpy(&id, message->payload, sizeof id);
    pending_list posted = {.items = worker->jobs.items, .count = worker->posted};
    return pending_list_find(&posted, id);
}

static bool hear_done(struct worker_handle *worker, const struct message *message,
                      struct pending_job **finished)
{
    const struct message_done *done = message->payload;
    struct pending_job *pending = job_of(worker, message);
    if (!pending || message->size != sizeof *done || !isfinite(done->device_seconds) ||
        !isfinite(done->reference_seconds))
        return false;
    pending->result.engines_listed = MAX(pending->result.engines_listed, done->engines_listed);
    pending->result.device_seconds += done->device_seconds;
    pending->result.reference_seconds += done->reference_seconds;
    worker->peak_device_bytes = MAX(worker->peak_device_bytes, done->peak_device_bytes);
    worker->jobs_done++;
    worker->posted--;
    *finished = pending_list_remove(&worker->jobs, pending);
    return true;
}

static bool hear_kernel(struct worker_handle *worker, const struct message *message)
{
    if (strnlen(message->payload, message->size) + 1 != message->size ||
        strchr(message->payload, '\n'))
        return false;
    kernel_names_add(worker->kernel_names, message->payload);
    return true;
}

static bool hear_unable(struct worker_handle *worker, const struct message *message)
{
    const struct error *error = message->payload;
    if (message->size != sizeof *error)
        return false;
    if (begin_ending(worker, END_UNABLE))
        error_set(&worker->error, error->kind == ERROR_INPUT ? ERROR_INPUT : ERROR_UNABLE, "%.*s",
                  (int)sizeof error->message, error->message);
    return true;
}

static bool hear_fault(struct worker_handle *worker, const struct message *message)
{
    struct message_fault *fault = message->payload;
    if (message->size != sizeof *fault)
        return false;
    fault->error_class[sizeof fault->error_class - 1] = '\0';
    fault->detail[sizeof fault->detail - 1] = '\0';
    end_with_fault(worker, FAULT_CRASH, fault->error_class, fault->detail);
    return true;
}

/* Returns whether the message made sense. */
static bool hear(struct worker_handle *worker, const struct message *message,
                 struct pending_job **finished)
{
    watch_hear(&worker->watch);
    switch (message->type) {
    case MESSAGE_READY:
        if (worker->state != WORKER_STARTING || message->size != sizeof worker->environment)
            return false;
        memcpy(&worker->environment, message->payload, sizeof worker->environment);
        enter(worker, WORKER_READY);
        return true;
    case MESSAGE_TRIALS: {
        struct pending_job *pending = job_of(worker, message);
        return pending && pending_job_add_trials(pending, message);
    }
    case MESSAGE_KERNEL:
        return hear_kernel(worker, message);
    case MESSAGE_NOTE:
        snprintf(worker->note, sizeof worker->note, "%.*s", (int)message->size,
                 (const char *)message->payload);
        return true;
    case MESSAGE_DONE:
        return hear_done(worker, message, finished);
    case MESSAGE_UNABLE:
        return hear_unable(worker, message);
    case MESSAGE_FAULT:
        return hear_fault(worker, message);
    default:
        return false;
    }
}

/* Fills in the fault of a worker that gave no reason itself. */
static void describe_death(struct fault *fault, int wait_status)
{
    bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    fault->kind = killed ? FAULT_KILLED : FAULT_CRASH;
    string_copy(fault->error_class, sizeof fault->error_class, death_class(wait_status));
    death_describe(wait_status, fault->detail, sizeof fault->detail);
}

/* A worker that sent nonsense went on, perhaps to other jobs, while we could no longer hear it. */
static void suspect_all(struct worker_handle *worker)
{
    struct fault *fault = &worker->fault;
    fault->suspect_count = MIN(worker->posted, (size_t)LANES_MAX);
    for (size_t i = 0; i < fault->suspect_count; i++)
        fault->suspects[i] = (struct suspect){.job_id = worker->jobs.items[i]->id};
}

static void describe_end(struct worker_handle *worker)
{
    struct fault *fault = &worker->fault;
    if (worker->end == END_DISMISSED || worker->error.message[0])
        return;
    if (!fault->detail[0] && !fault->error_class[0])
        describe_death(fault, worker->process.wait_status);

    const char *tail = worker->process.tail;
    size_t length = strlen(tail);
    size_t used = strlen(fault->detail);
    if (length > 0)
        snprintf(fault->detail + used, sizeof fault->detail - used, "; its last output: %.*s",
                 (int)(length - (tail[length - 1] == ' ')), tail);
    if (worker->end == END_UNABLE)
        error_set(&worker->error, ERROR_UNABLE, "the worker did not start: %s", fault->detail);
    else if (fault->kind == FAULT_GARBLED)
        suspect_all(worker);
    else
        watch_read_suspects(&worker->watch, worker->process.board, &worker->jobs, fault);
}

/* Reads messages until one is an event. */
static enum worker_event listen_to(struct worker_handle *worker, struct pending_job **finished)
{
    struct channel *channel = &worker->process.channel;
    struct message message;
    while (channel->fd >= 0) {
        enum channel_event event = channel_take(channel, &message);
        if (event == CHANNEL_EMPTY)
            break;
        if (event == CHANNEL_CLOSED) {
            begin_ending(worker, END_FAULT);
            channel_close(channel);
        } else if (event == CHANNEL_GARBLED || !hear(worker, &message, finished)) {
            end_with_fault(worker, FAULT_GARBLED, "corrupt worker",
                           "the worker sent nonsense, so its memory is damaged");
            channel_close(channel);
        } else if (message.type == MESSAGE_READY) {
            return WORKER_BECAME_READY;
        } else if (message.type == MESSAGE_DONE) {
            return WORKER_FINISHED_JOB;
        } else if (message.type == MESSAGE_NOTE) {
            return WORKER_NOTED;
        }
    }
    return WORKER_QUIET;
}

enum worker_event worker_handle_poll(struct worker_handle *worker, struct pending_job **finished)
{
    if (worker->state == WORKER_ABSENT)
        return WORKER_QUIET;

    /* Death is noted before listening, so that all that it said is heard before it is judged. */
    bool dead = worker->process.pid == 0 ||
                (worker->state == WORKER_ENDING && process_reap(&worker->process));
    enum worker_event event = listen_to(worker, finished);
    if (event != WORKER_QUIET)
        return event;
    bool unkillable =
        worker->state == WORKER_ENDING && worker->seconds_in_state > worker->kill_seconds;
    if (!dead && !unkillable)
        return WORKER_QUIET;
    begin_ending(worker, END_FAULT);
    describe_end(worker);
    return dead ? WORKER_ENDED : WORKER_UNKILLABLE;
}

void worker_handle_free(struct worker_handle *worker)
{
    if (worker->state != WORKER_ABSENT)
        process_free(&worker->process);
    pending_list_free(&worker->jobs);
    *worker = (struct worker_handle){0};
}
