#include "pool/supervisor.h"

#include "base/clock.h"

/* A leak of a megabyte a second stays under 2 GB, and loading again costs under a percent. */
#define RECYCLE_SECONDS 1800.0

/* A fresh job this big may need the memory that the regular worker has kept. */
#define FRESH_BESIDE_BYTES_MAX ((int64_t)256 << 20)

/* The source is not asked for more while this many of its jobs wait. */
enum { WAITING_MAX = 256 };

/* Starts the worker if need be. False, with nothing done to the job, if it cannot. */
static bool assign(struct pool *pool, struct device_state *state, enum worker_role role,
                   pending_list *from, struct pending_job *pending)
{
    struct worker_handle *worker = &state->workers[role];
    if (worker->state == WORKER_ABSENT &&
        !device_start(pool, state, role, queue_free_mib(pool, pending)))
        return false;
    if (!state->blame.open)
        pending->quarantine_seen = pool->quarantine_posted;
    pending->isolated = quarantine_isolates(&pool->quarantine, &pending->job.conv);
    if (worker->jobs.count == 0)
        worker->alone = role == WORKER_FRESH || state->blame.open;
    worker_handle_assign(worker, pending_list_remove(from, pending));
    return true;
}

static bool is_retrying_a_hang(const struct device_state *state)
{
    return state->blame.open && state->blame.fault.kind == FAULT_HANG &&
           state->workers[WORKER_REGULAR].jobs.count > 0;
}

static void feed_inquiry(struct pool *pool, struct device_state *state)
{
    if (state->workers[WORKER_REGULAR].jobs.count > 0)
        return;

    /* Devices often meet the same hang together. They take turns, so that only one reproduces it.
     */
    if (pool->options.quarantine && state->blame.fault.kind == FAULT_HANG) {
        for (size_t i = 0; i < pool->states.count; i++)
            if (is_retrying_a_hang(pool->states.items[i]))
                return;
        if (inquiry_blame_known_hang(pool, state))
            return;
    }
    assign(pool, state, WORKER_REGULAR, &state->suspects,
           pending_list_find(&state->suspects, blame_next_job(&state->blame)));
}

static bool must_dismiss_regular(const struct pool *pool, const struct device_state *state,
                                 const struct pending_job *pending)
{
    return state->workers[WORKER_REGULAR].state != WORKER_ABSENT &&
           (state->one_context || queue_free_mib(pool, pending) > 0 ||
            case_tensor_bytes(&pending->job.conv) > FRESH_BESIDE_BYTES_MAX);
}

/* For a device whose regular worker is idle. */
static void feed_fresh_worker(struct pool *pool, struct device_state *state)
{
    pending_list *queue = &state->queues[QUEUE_FRESH];
    if (must_dismiss_regular(pool, state, queue->items[0]))
        worker_handle_dismiss(&state->workers[WORKER_REGULAR]);
    else
        assign(pool, state, WORKER_FRESH, queue, queue->items[0]);
}

static bool may_share(const struct pool *pool, const struct pending_job *pending)
{
    return pending->sharing && queue_free_mib(pool, pending) == 0;
}

bool dispatch_may_reuse_worker(const struct pool *pool, const struct pending_job *pending)
{
    for (size_t i = 0; i < pending->result.trials.count; i++) {
        enum status status = pending->result.trials.items[i].status;
        if (status == STATUS_OOM || (status >= STATUS_HANG && status <= STATUS_OVERRUN))
            return false;
    }
    return may_share(pool, pending);
}

bool dispatch_reuse_fresh_worker(struct pool *pool, struct device_state *state)
{
    pending_list *queues[] = {&state->queues[QUEUE_FRESH], &pool->queues[QUEUE_FRESH]};
    for (size_t q = 0; q < COUNT_OF(queues); q++)
        for (size_t i = 0; i < queues[q]->count; i++) {
            struct pending_job *pending = queues[q]->items[i];
            if (may_share(pool, pending) && !must_dismiss_regular(pool, state, pending))
                return assign(pool, state, WORKER_FRESH, queues[q], pending);
        }
    return false;
}

static size_t waiting_count(const struct pool *pool, const struct device_state *state)
{
    size_t count = 0;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        count += pool->queues[queue].count + state->queues[queue].count;
    return count;
}

/* Queues the source's next job at this device, and returns whether the source is done. */
static bool ask_source(struct pool *pool, struct device_state *state, enum build build)
{
    const struct pool_source *source = pool->source;
    if (!source->next)
        return true;
    if (waiting_count(pool, state) >= WAITING_MAX)
        return false;
    struct job job = {0};
    enum source_answer answer = source->next(source->context, state->public.device, build, &job);
    if (answer == SOURCE_JOB || answer == SOURCE_PINNED) {
        struct pending_job *pending = queue_create_job(pool, &job, answer == SOURCE_PINNED);
        ARRAY_PUSH(&state->queues[queue_of(pool, pending)], pending);
    }
    return answer == SOURCE_DONE;
}

/* A precompiled job is over in milliseconds, so each lane has the next one waiting. */
static bool has_room(const struct pool *pool, const struct worker_handle *worker, enum build build)
{
    size_t depth = build == BUILD_PRECOMPILED ? 2 : 1;
    return worker_handle_job_count(worker, build) < depth * (size_t)pool->options.lanes[build];
}

static bool needs_recycling(const struct pool *pool, const struct worker_handle *worker)
{
    return worker->age > RECYCLE_SECONDS || worker->helpers > pool->helpers ||
           (pool->options.recycle_jobs > 0 && worker->jobs_done >= pool->options.recycle_jobs);
}

struct round {
    bool gave; /* some worker got a job */
    bool done; /* the source said so, for every device and build */
};

/* Hands the first job back unrun, if it is a probe and probes have crashed too often. */
static bool refuse_probe(struct pool *pool, struct device_state *state, pending_list *list)
{
    if (list->count == 0 || !list->items[0]->job.probe || pool->probe_crashes_max == 0 ||
        pool->probe_crashes < pool->probe_crashes_max)
        return false;
    queue_report_unfinished(pool, state, pending_list_take_first(list));
    return true;
}

/* Hands the first job back unrun, if it is fenced and the fence has had all its faults. */
static bool refuse_fenced(struct pool *pool, struct device_state *state, pending_list *list)
{
    if (list->count == 0 || !list->items[0]->job.fenced || !pool_refuses_fenced(pool))
        return false;
    pending_job_skip_rest(list->items[0], "--stop-on-hang allows no more faults at the fence");
    queue_report(pool, state, pending_list_take_first(list));
    return true;
}

/* Gives the regular worker at most one job of that build. */
static void feed_lane(struct pool *pool, struct device_state *state, enum build build,
                      struct round *round)
{
    pending_list *list = &state->queues[build];
    if (list->count == 0 && pool->queues[build].count > 0)
        list = &pool->queues[build];
    if (!has_room(pool, &state->workers[WORKER_REGULAR], build) || list->count > 0 ||
        !ask_source(pool, state, build))
        round->done = false;
    if (refuse_probe(pool, state, list) || refuse_fenced(pool, state, list))
        round->gave = true;
    else if (list->count > 0 && has_room(pool, &state->workers[WORKER_REGULAR], build))
        round->gave |= assign(pool, state, WORKER_REGULAR, list, list->items[0]);
}

/* Empties the regular worker, for a fresh worker or to replace it. Runtime jobs take seconds and
 * the others milliseconds, so the others go on until the last runtime job is over. */
static void drain(struct pool *pool, struct device_state *state, struct round *round)
{
    struct worker_handle *regular = &state->workers[WORKER_REGULAR];
    if (worker_handle_job_count(regular, BUILD_RUNTIME) > 0)
        feed_lane(pool, state, BUILD_PRECOMPILED, round);
    else if (regular->jobs.count == 0 && needs_recycling(pool, regular))
        worker_handle_dismiss(regular);
    else if (regular->jobs.count == 0)
        feed_fresh_worker(pool, state);
}

static bool is_available(const struct device_state *state)
{
    return state->workers[WORKER_FRESH].state == WORKER_ABSENT &&
           state->workers[WORKER_REGULAR].state != WORKER_ENDING &&
           clock_seconds() >= state->retry_at;
}

void dispatch_feed_overtime(struct pool *pool, struct device_state *state)
{
    if (state->blame.open && state->blame.fault.kind != FAULT_HANG && is_available(state))
        feed_inquiry(pool, state);
}

static void feed_device(struct pool *pool, struct device_state *state, struct round *round)
{
    const struct worker_handle *regular = &state->workers[WORKER_REGULAR];
    bool available = is_available(state);
    if (!available || state->blame.open) {
        round->done = false;
        if (available)
            feed_inquiry(pool, state);
        return;
    }

    /* Claimed now, so that one fresh job does not drain every device. */
    pending_list *fresh = &state->queues[QUEUE_FRESH];
    if (fresh->count == 0 && pool->queues[QUEUE_FRESH].count > 0)
        pending_list_put_first(fresh, pending_list_take_first(&pool->queues[QUEUE_FRESH]));
    if (fresh->count > 0 || needs_recycling(pool, regular)) {
        round->done = false;
        drain(pool, state, round);
        return;
    }
    for (enum build build = 0; build < BUILD_COUNT && !state->public.retired; build++)
        feed_lane(pool, state, build, round);
    round->gave |= fresh->count > 0; /* from the source: the next round starts on it */
}

bool dispatch_feed(struct pool *pool)
{
    /* A job at a time in turn, so that a little work is spread over all the devices. */
    struct round round;
    do {
        round = (struct round){.done = true};
        for (size_t i = 0; i < pool->states.count; i++)
            if (!pool->states.items[i]->public.retired)
                feed_device(pool, pool->states.items[i], &round);
    } while (round.gave);
    return round.done;
}
