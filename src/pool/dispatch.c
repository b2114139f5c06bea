#include "pool/supervisor.h"

#include "base/clock.h"

/* A leak of a megabyte a second stays under 2 GB, and loading again costs under a percent. */
#define RECYCLE_SECONDS 1800.0

/* A fresh job this big may need the memory that the regular worker has kept. */
#define GUEST_BESIDE_BYTES_MAX ((int64_t)256 << 20)

/* The source is not asked for more while this many of its jobs wait. */
enum { WAITING_MAX = 256 };

int64_t dispatch_free_mib(const struct pool *pool, const struct ticket *ticket)
{
    return ticket->job.free_mib > 0 ? ticket->job.free_mib : pool->options.free_mib;
}

static int queue_of(const struct pool *pool, const struct ticket *ticket)
{
    bool fresh = ticket->job.fresh || dispatch_free_mib(pool, ticket) > 0;
    return fresh ? QUEUE_FRESH : (int)ticket->job.selection.build;
}

/* NULL for a ticket that is pinned to a retired device. */
static ticket_list *list_for(struct pool *pool, struct station *station,
                             const struct ticket *ticket)
{
    if (!ticket->pinned)
        return &pool->queues[queue_of(pool, ticket)];
    return station && !station->public.retired ? &station->queues[queue_of(pool, ticket)] : NULL;
}

static void submit(struct pool *pool, const struct job *job, int device, bool sharing)
{
    struct station *station = NULL;
    for (size_t i = 0; i < pool->stations.count; i++)
        if (pool->stations.items[i]->public.device == device)
            station = pool->stations.items[i];
    struct ticket *ticket = ticket_create(++pool->last_id, job, device != DEVICE_ANY);
    ticket->sharing = sharing;
    ticket_list *list = list_for(pool, station, ticket);
    if (list)
        ARRAY_PUSH(list, ticket);
    else
        ticket_free(ticket);
}

void pool_submit(struct pool *pool, const struct job *job, int device)
{
    submit(pool, job, device, false);
}

void pool_submit_sharing(struct pool *pool, const struct job *job, int device)
{
    submit(pool, job, device, true);
}

void dispatch_requeue(struct pool *pool, struct station *station, struct ticket *ticket)
{
    /* A crash is stored under the device that finishes its job, so that job cannot move. */
    ticket->pinned |= ticket->convicted;
    ticket_list *list = list_for(pool, station, ticket);
    if (list)
        ticket_list_put_first(list, ticket);
    else if (ticket->convicted)
        inquiry_report_unfinished(pool, station, ticket);
    else
        ticket_free(ticket);
}

/* Starts the worker if need be. Returns false, having done nothing with the ticket, if it cannot.
 */
static bool assign(struct pool *pool, struct station *station, enum role role, ticket_list *from,
                   struct ticket *ticket)
{
    struct agent *agent = &station->agents[role];
    if (agent->state == AGENT_ABSENT &&
        !station_start(pool, station, role, dispatch_free_mib(pool, ticket)))
        return false;
    if (!station->blame.open)
        ticket->quarantine_seen = pool->quarantine_posted;
    ticket->isolated = quarantine_isolates(&pool->quarantine, &ticket->job.conv);
    if (agent->tickets.count == 0)
        agent->alone = role == ROLE_GUEST || station->blame.open;
    agent_assign(agent, ticket_list_remove(from, ticket));
    return true;
}

static bool is_retrying_a_hang(const struct station *station)
{
    return station->blame.open && station->blame.fault.kind == FAULT_HANG &&
           station->agents[ROLE_REGULAR].tickets.count > 0;
}

static void feed_inquiry(struct pool *pool, struct station *station)
{
    if (station->agents[ROLE_REGULAR].tickets.count > 0)
        return;

    /* Devices often meet the same hang together. They take turns, so that the first to reproduce
     * it quarantines it for the rest. */
    if (pool->options.quarantine && station->blame.fault.kind == FAULT_HANG)
        for (size_t i = 0; i < pool->stations.count; i++)
            if (is_retrying_a_hang(pool->stations.items[i]))
                return;
    assign(pool, station, ROLE_REGULAR, &station->suspects,
           ticket_list_find(&station->suspects, blame_next_job(&station->blame)));
}

static bool must_evict_regular(const struct pool *pool, const struct station *station,
                               const struct ticket *ticket)
{
    return station->agents[ROLE_REGULAR].state != AGENT_ABSENT &&
           (station->one_context || dispatch_free_mib(pool, ticket) > 0 ||
            case_tensor_bytes(&ticket->job.conv) > GUEST_BESIDE_BYTES_MAX);
}

/* For a device whose regular worker is idle. */
static void feed_guest(struct pool *pool, struct station *station)
{
    ticket_list *queue = &station->queues[QUEUE_FRESH];
    if (must_evict_regular(pool, station, queue->items[0]))
        agent_dismiss(&station->agents[ROLE_REGULAR]);
    else
        assign(pool, station, ROLE_GUEST, queue, queue->items[0]);
}

static bool may_share(const struct pool *pool, const struct ticket *ticket)
{
    return ticket->sharing && dispatch_free_mib(pool, ticket) == 0;
}

bool dispatch_leaves_guest_usable(const struct pool *pool, const struct ticket *ticket)
{
    for (size_t i = 0; i < ticket->result.trials.count; i++) {
        enum status status = ticket->result.trials.items[i].status;
        if (status == STATUS_OOM || (status >= STATUS_HANG && status <= STATUS_OVERRUN))
            return false;
    }
    return may_share(pool, ticket);
}

bool dispatch_feed_used_guest(struct pool *pool, struct station *station)
{
    ticket_list *queues[] = {&station->queues[QUEUE_FRESH], &pool->queues[QUEUE_FRESH]};
    for (size_t q = 0; q < COUNT_OF(queues); q++)
        for (size_t i = 0; i < queues[q]->count; i++) {
            struct ticket *ticket = queues[q]->items[i];
            if (may_share(pool, ticket) && !must_evict_regular(pool, station, ticket))
                return assign(pool, station, ROLE_GUEST, queues[q], ticket);
        }
    return false;
}

static size_t waiting_count(const struct pool *pool, const struct station *station)
{
    size_t count = 0;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        count += pool->queues[queue].count + station->queues[queue].count;
    return count;
}

/* Queues the source's next job at this station, and returns whether the source is done. */
static bool ask_source(struct pool *pool, struct station *station, enum build build)
{
    const struct job_source *source = pool->source;
    if (!source->next)
        return true;
    if (waiting_count(pool, station) >= WAITING_MAX)
        return false;
    struct job job = {0};
    enum source_answer answer = source->next(source->context, station->public.device, build, &job);
    if (answer == SOURCE_JOB || answer == SOURCE_PINNED) {
        struct ticket *ticket = ticket_create(++pool->last_id, &job, answer == SOURCE_PINNED);
        ARRAY_PUSH(&station->queues[queue_of(pool, ticket)], ticket);
    }
    return answer == SOURCE_DONE;
}

/* A precompiled job is over in milliseconds, so each lane has the next one waiting. */
static bool has_room(const struct pool *pool, const struct agent *agent, enum build build)
{
    size_t depth = build == BUILD_PRECOMPILED ? 2 : 1;
    return agent_ticket_count(agent, build) < depth * (size_t)pool->options.lanes[build];
}

static bool is_worn(const struct pool *pool, const struct agent *agent)
{
    return agent->age > RECYCLE_SECONDS ||
           (pool->options.recycle_jobs > 0 && agent->jobs_done >= pool->options.recycle_jobs);
}

struct round {
    bool gave; /* some worker got a ticket */
    bool done; /* the source said so, for every device and build */
};

/* Gives the regular worker at most one ticket of that build. */
static void feed_lane(struct pool *pool, struct station *station, enum build build,
                      struct round *round)
{
    ticket_list *list = &station->queues[build];
    if (list->count == 0 && pool->queues[build].count > 0)
        list = &pool->queues[build];
    if (!has_room(pool, &station->agents[ROLE_REGULAR], build) || list->count > 0 ||
        !ask_source(pool, station, build))
        round->done = false;
    if (list->count > 0 && has_room(pool, &station->agents[ROLE_REGULAR], build))
        round->gave |= assign(pool, station, ROLE_REGULAR, list, list->items[0]);
}

/* Empties the regular worker, for a guest or to replace it. Runtime jobs take seconds and the
 * others milliseconds, so the others go on until the last runtime job is over. */
static void drain(struct pool *pool, struct station *station, struct round *round)
{
    struct agent *regular = &station->agents[ROLE_REGULAR];
    if (agent_ticket_count(regular, BUILD_RUNTIME) > 0)
        feed_lane(pool, station, BUILD_PRECOMPILED, round);
    else if (regular->tickets.count == 0 && is_worn(pool, regular))
        agent_dismiss(regular);
    else if (regular->tickets.count == 0)
        feed_guest(pool, station);
}

static bool is_available(const struct station *station)
{
    return station->agents[ROLE_GUEST].state == AGENT_ABSENT &&
           station->agents[ROLE_REGULAR].state != AGENT_ENDING &&
           clock_seconds() >= station->resting_until;
}

void dispatch_feed_overtime(struct pool *pool, struct station *station)
{
    if (station->blame.open && station->blame.fault.kind != FAULT_HANG && is_available(station))
        feed_inquiry(pool, station);
}

static void feed_station(struct pool *pool, struct station *station, struct round *round)
{
    const struct agent *regular = &station->agents[ROLE_REGULAR];
    bool available = is_available(station);
    if (!available || station->blame.open) {
        round->done = false;
        if (available)
            feed_inquiry(pool, station);
        return;
    }

    /* Claimed now, so that one fresh job does not drain every device. */
    ticket_list *fresh = &station->queues[QUEUE_FRESH];
    if (fresh->count == 0 && pool->queues[QUEUE_FRESH].count > 0)
        ticket_list_put_first(fresh, ticket_list_take_first(&pool->queues[QUEUE_FRESH]));
    if (fresh->count > 0 || is_worn(pool, regular)) {
        round->done = false;
        drain(pool, station, round);
        return;
    }
    for (enum build build = 0; build < BUILD_COUNT && !station->public.retired; build++)
        feed_lane(pool, station, build, round);
    round->gave |= fresh->count > 0; /* from the source: the next round starts on it */
}

bool dispatch_feed(struct pool *pool)
{
    /* A ticket at a time in turn, so that a little work is spread over all the devices. */
    struct round round;
    do {
        round = (struct round){.done = true};
        for (size_t i = 0; i < pool->stations.count; i++)
            if (!pool->stations.items[i]->public.retired)
                feed_station(pool, pool->stations.items[i], &round);
    } while (round.gave);
    return round.done;
}
