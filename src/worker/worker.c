/* The worker's process: the main thread listens to the supervisor, and lanes run the jobs.
 *
 * It ends with _exit. Lanes may be inside the driver, where nothing can be torn down safely. */
#include "worker/worker.h"

#include "protocol/channel.h"
#include "worker/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

struct waiting_job {
    struct message_job *order;
    STAILQ_ENTRY(waiting_job) link;
};

struct worker {
    struct worker_state worker;
    struct board *board;
    pthread_mutex_t send_lock;
    pthread_barrier_t lanes_open;

    pthread_mutex_t kernel_lock;
    struct interner kernels_sent; /* their ids */

    pthread_mutex_t queue_lock;
    pthread_cond_t job_came[BUILD_COUNT];
    STAILQ_HEAD(, waiting_job) queues[BUILD_COUNT];

    struct lane_thread {
        struct worker *worker;
        struct lane lane;
        int number;
    } threads[LANES_MAX];
};

static void send_message(struct worker *worker, enum message_type type, const void *payload,
                         size_t size)
{
    pthread_mutex_lock(&worker->send_lock);
    bool sent = channel_send(WORKER_SOCKET, type, payload, size);
    /* The lock is kept, so that no message follows a fatal one. */
    if (!sent || type == MESSAGE_FAULT || type == MESSAGE_UNABLE)
        _exit(ERROR_UNABLE);
    pthread_mutex_unlock(&worker->send_lock);
}

static void give_up(void *worker, const struct error *error)
{
    send_message(worker, MESSAGE_UNABLE, error, sizeof *error);
}

static void send_note(void *worker, const char *line)
{
    send_message(worker, MESSAGE_NOTE, line, strlen(line) + 1);
}

static void send_fault(void *worker, const struct message_fault *fault)
{
    send_message(worker, MESSAGE_FAULT, fault, sizeof *fault);
}

static void send_trials(void *worker, int64_t job_id, const struct trial *trials, size_t count)
{
    size_t size = sizeof(struct message_trials) + count * sizeof *trials;
    struct message_trials *message = memory_allocate(1, size);
    message->id = job_id;
    message->count = count;
    memcpy(message->trials, trials, count * sizeof *trials);
    send_message(worker, MESSAGE_TRIALS, message, size);
    free(message);
}

/* The lock is held while it sends, or another lane's trial could arrive before the name. */
static void send_kernel(void *context, uint64_t id, const char *name)
{
    struct worker *worker = context;
    bool added;
    pthread_mutex_lock(&worker->kernel_lock);
    interner_add(&worker->kernels_sent, &id, sizeof id, &added);
    if (added)
        send_message(worker, MESSAGE_KERNEL, name, strlen(name) + 1);
    pthread_mutex_unlock(&worker->kernel_lock);
}

static void queue_job(struct worker *worker, struct message_job *order)
{
    enum build build = order->job.selection.build;
    struct waiting_job *waiting = memory_allocate(1, sizeof *waiting);
    waiting->order = order;
    pthread_mutex_lock(&worker->queue_lock);
    STAILQ_INSERT_TAIL(&worker->queues[build], waiting, link);
    pthread_cond_signal(&worker->job_came[build]);
    pthread_mutex_unlock(&worker->queue_lock);
}

static struct message_job *take_job(struct worker *worker, enum build build)
{
    pthread_mutex_lock(&worker->queue_lock);
    while (STAILQ_EMPTY(&worker->queues[build]))
        pthread_cond_wait(&worker->job_came[build], &worker->queue_lock);
    struct waiting_job *waiting = STAILQ_FIRST(&worker->queues[build]);
    STAILQ_REMOVE_HEAD(&worker->queues[build], link);
    pthread_mutex_unlock(&worker->queue_lock);
    struct message_job *order = waiting->order;
    free(waiting);
    return order;
}

static void *run_lane(void *argument)
{
    struct lane_thread *thread = argument;
    struct worker *worker = thread->worker;
    enum build build = thread->number < worker->worker.setup.lanes[BUILD_PRECOMPILED]
                           ? BUILD_PRECOMPILED
                           : BUILD_RUNTIME;
    struct error error;
    if (!lane_open(&thread->lane, &worker->worker, &worker->board->lanes[thread->number], build,
                   &error))
        give_up(worker, &error);
    pthread_barrier_wait(&worker->lanes_open);
    for (;;) {
        struct message_job *order = take_job(worker, build);
        struct message_done done = task_run(&thread->lane, order);
        send_message(worker, MESSAGE_DONE, &done, sizeof done);
        thread->lane.slot->job_id = 0;
        free(order);
    }
    return NULL;
}

static bool start(struct worker *worker, const struct message_setup *setup, struct error *error)
{
    if (!worker_state_open(&worker->worker, setup, error))
        return false;
    int lanes = setup->lanes[BUILD_PRECOMPILED] + setup->lanes[BUILD_RUNTIME];
    pthread_barrier_init(&worker->lanes_open, NULL, (unsigned)lanes + 1);
    for (int number = 0; number < lanes; number++) {
        pthread_t thread;
        worker->threads[number] = (struct lane_thread){.worker = worker, .number = number};
        int code = pthread_create(&thread, NULL, run_lane, &worker->threads[number]);
        if (code != 0)
            return error_set(error, ERROR_UNABLE, "cannot start a lane: %s; try fewer --lanes",
                             strerror(code));
        pthread_detach(thread);
    }
    pthread_barrier_wait(&worker->lanes_open);
    const struct environment *environment = &worker->worker.target.environment;
    send_message(worker, MESSAGE_READY, environment, sizeof *environment);
    return true;
}

static void serve(struct worker *worker, const struct message *message)
{
    struct error error;
    bool served = true;
    if (message->type == MESSAGE_JOB) {
        queue_job(worker, message->payload);
        return;
    }
    if (message->type == MESSAGE_RULE) {
        const struct message_rule *rule = message->payload;
        served = worker_state_add_rule(&worker->worker, rule->role, rule->text, &error);
    } else if (message->type == MESSAGE_SETUP) {
        served = start(worker, message->payload, &error);
    }
    if (!served)
        give_up(worker, &error);
    free(message->payload);
}

int worker_main(void)
{
    void *board =
        mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_BOARD, 0);
    if (board == MAP_FAILED) {
        fputs("convfuzz: " WORKER_ARGUMENT " is for convfuzz's own use\n", stderr);
        return ERROR_INPUT;
    }
    struct worker *worker = memory_allocate(1, sizeof *worker);
    worker->board = board;
    worker_state_init(&worker->worker, (struct sink){worker, send_trials, send_kernel, send_fault,
                                                     give_up, send_note});
    pthread_mutex_init(&worker->send_lock, NULL);
    pthread_mutex_init(&worker->kernel_lock, NULL);
    pthread_mutex_init(&worker->queue_lock, NULL);
    for (int build = 0; build < BUILD_COUNT; build++) {
        pthread_cond_init(&worker->job_came[build], NULL);
        STAILQ_INIT(&worker->queues[build]);
    }
    for (struct message message; channel_receive(WORKER_SOCKET, &message);)
        serve(worker, &message);
    _exit(0);
}
