#include "pool/supervisor.h"

#include <string.h>

/* A worker that has done this many jobs shows that its device is sound. */
enum { JOBS_TO_TRUST = 50 };

static void hear_ready(struct pool *pool, struct device_state *state, struct worker_handle *worker)
{
    const struct environment *now = &worker->environment;
    struct pool_device *device = &state->public;
    if (!device->started)
        device->environment = *now;
    device->started = true;

    struct error error;
    int64_t free_mib = worker->jobs.count > 0 ? queue_free_mib(pool, worker->jobs.items[0])
                                              : pool->options.free_mib;
    if (free_mib > 0 && now->shared) {
        error_set(&error, ERROR_UNABLE,
                  "another process is using device %d, and would be starved if only %s MiB were "
                  "left free; use a GPU of your own",
                  device->device, label_count(free_mib).text);
        worker_handle_dismiss(worker);
        pool_fail(pool, &error);
    } else if (strcmp(now->uuid, device->environment.uuid) != 0 ||
               strcmp(now->driver, device->environment.driver) != 0 ||
               now->cudnn_version != device->environment.cudnn_version) {
        error_set(&error, ERROR_UNABLE, "its GPU, driver or cuDNN changed during the run");
        device_retire(pool, state, &error);
    }
}

static void hear_finished(struct pool *pool, struct device_state *state, enum worker_role role,
                          struct pending_job *pending)
{
    struct worker_handle *worker = &state->workers[role];
    state->public.peak_device_bytes =
        MAX(state->public.peak_device_bytes, worker->peak_device_bytes);
    if (role == WORKER_FRESH || worker->jobs_done >= JOBS_TO_TRUST)
        state->losses = 0;
    bool usable = role == WORKER_FRESH && worker->state == WORKER_READY &&
                  dispatch_may_reuse_worker(pool, pending);
    if (role == WORKER_REGULAR && state->blame.open)
        inquiry_hear_finished(pool, state, pending);
    else
        queue_report(pool, state, pending);

    /* After the report, which the source may answer with the next rerun. */
    if (role == WORKER_FRESH && !(usable && dispatch_reuse_fresh_worker(pool, state)))
        worker_handle_dismiss(worker);
}

static void hear_unable(struct pool *pool, struct device_state *state, enum worker_role role)
{
    struct worker_handle *worker = &state->workers[role];
    struct pending_job *pending = worker->jobs.count > 0 ? worker->jobs.items[0] : NULL;
    if (role == WORKER_FRESH && worker_handle_is_alive(&state->workers[WORKER_REGULAR])) {
        state->one_context = true; /* as in exclusive-process mode, or for lack of memory */
    } else if (pending && worker->posted > 0 && queue_free_mib(pool, pending) > 0) {
        pool_note(pool, "device %d: %s", state->public.device, worker->error.message);
        pending_job_skip_rest(pending, "the worker cannot run with so little memory free");
        queue_report(pool, state, pending_list_take_first(&worker->jobs));
    } else {
        device_count_loss(pool, state, &worker->error);
    }
}

static void hear_fault(struct pool *pool, struct device_state *state, enum worker_role role)
{
    if (!inquiry_hear_fault(pool, state, role))
        return;
    struct error error;
    error_set(&error, ERROR_UNABLE, "a worker was lost outside any plan: %s",
              state->workers[role].fault.detail);
    device_count_loss(pool, state, &error);
}

static void hear_end(struct pool *pool, struct device_state *state, enum worker_role role,
                     bool unkillable)
{
    struct worker_handle *worker = &state->workers[role];
    if (worker->end == END_FAULT && !state->public.retired)
        hear_fault(pool, state, role);
    else if (worker->end == END_UNABLE && !state->public.retired)
        hear_unable(pool, state, role);
    device_recall_jobs(pool, state, role);

    struct error error;
    error_set(&error, ERROR_UNABLE,
              "its worker, process %d, cannot be killed; the GPU may need a reset",
              (int)worker->process.pid);
    worker_handle_free(worker);
    if (unkillable)
        device_retire(pool, state, &error);
}

/* Workers have one thing to say, that they compile for themselves, and every one would say it. */
static void hear_note(struct pool *pool, const struct worker_handle *worker)
{
    if (!pool->heard_note)
        pool_note(pool, "%s", worker->note);
    pool->heard_note = true;
}

void events_handle(struct pool *pool, struct device_state *state)
{
    for (enum worker_role role = 0; role < WORKER_ROLES; role++) {
        struct worker_handle *worker = &state->workers[role];
        struct pending_job *pending;
        for (enum worker_event event;
             (event = worker_handle_poll(worker, &pending)) != WORKER_QUIET;) {
            if (event == WORKER_BECAME_READY)
                hear_ready(pool, state, worker);
            else if (event == WORKER_NOTED)
                hear_note(pool, worker);
            else if (event == WORKER_FINISHED_JOB)
                hear_finished(pool, state, role, pending);
            else
                hear_end(pool, state, role, event == WORKER_UNKILLABLE);
        }
    }
}
