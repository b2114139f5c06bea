#include "pool/supervisor.h"

#include "base/clock.h"

#include <string.h>

enum {
    STRIKES_MAX = 3,
    JOBS_TO_FORGIVE = 50, /* a worker that has done so many shows that the device is sound */
};

/* Before another try, for a driver that is still cleaning up or memory that others will free. */
static const double rest_seconds[TARGET_COUNT] = {[TARGET_CUDNN] = 5, [TARGET_HOST] = 0.05};

static void post_setup(const struct pool *pool, struct agent *agent, int device, enum role role,
                       int64_t free_mib)
{
    const struct pool_options *options = &pool->options;
    for (size_t i = 0; i < options->rule_count; i++)
        agent_post_rule(agent, options->rules[i].role, options->rules[i].text);
    for (size_t i = 0; i < pool->quarantine_posted; i++)
        if (role == ROLE_REGULAR || pool->quarantine.binds_fresh.items[i])
            agent_post_rule(agent, RULE_QUARANTINE, interner_key(&pool->quarantine.rules, i));

    struct message_setup setup = {
        .target = options->target,
        .device = device,
        .run_hazards = options->run_hazards,
        .free_mib = free_mib,
        .max_time_us = options->max_time_us,
        .max_workspace = options->max_workspace,
    };
    for (int build = 0; build < BUILD_COUNT; build++)
        setup.lanes[build] = role == ROLE_GUEST ? 1 : options->lanes[build];
    string_copy(setup.cudnn_folder, sizeof setup.cudnn_folder, options->cudnn_folder);
    channel_post(&agent->process.channel, MESSAGE_SETUP, &setup, sizeof setup);
}

bool station_start(struct pool *pool, struct station *station, enum role role, int64_t free_mib)
{
    struct agent *agent = &station->agents[role];
    struct error error;
    if (!agent_start(agent, text_string(&pool->loader_path), &pool->options, &error)) {
        station_strike(pool, station, &error);
        return false;
    }
    post_setup(pool, agent, station->public.device, role, free_mib);
    return true;
}

static void requeue_all(struct pool *pool, struct station *station, ticket_list *tickets)
{
    while (tickets->count > 0)
        dispatch_requeue(pool, station, tickets->items[--tickets->count]);
}

/* Takes back the tickets of a worker whose end was none of their doing. */
static void recall_tickets(struct pool *pool, struct station *station, enum role role)
{
    struct agent *agent = &station->agents[role];
    if (role == ROLE_REGULAR && station->blame.open && agent->tickets.count > 0)
        ticket_list_put_first(&station->suspects, ticket_list_take_first(&agent->tickets));
    requeue_all(pool, station, &agent->tickets);
    agent->posted = 0;
}

static void retire(struct pool *pool, struct station *station, const struct error *reason)
{
    if (station->public.retired)
        return;
    station->public.retired = true;
    station->public.retirement = *reason;
    if (station->public.started)
        pool_note(pool, "device %d is retired: %s", station->public.device, reason->message);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        agent_dismiss(&station->agents[role]);
        recall_tickets(pool, station, role);
    }
    inquiry_give_up(pool, station);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        requeue_all(pool, station, &station->queues[queue]);
}

void station_strike(struct pool *pool, struct station *station, const struct error *reason)
{
    if (!station->public.started || ++station->strikes >= STRIKES_MAX) {
        retire(pool, station, reason);
        return;
    }
    pool_note(pool, "device %d: %s; trying again", station->public.device, reason->message);
    station->resting_until =
        clock_seconds() + (station->strikes - 1) * rest_seconds[pool->options.target];
}

static void hear_ready(struct pool *pool, struct station *station, struct agent *agent)
{
    const struct environment *now = &agent->environment;
    struct pool_device *device = &station->public;
    if (!device->started)
        device->environment = *now;
    device->started = true;

    struct error error;
    int64_t free_mib = agent->tickets.count > 0 ? dispatch_free_mib(pool, agent->tickets.items[0])
                                                : pool->options.free_mib;
    if (free_mib > 0 && now->shared) {
        error_set(&error, ERROR_UNABLE,
                  "another process is using device %d, and would be starved if only %s MiB were "
                  "left free; use a GPU of your own",
                  device->device, label_count(free_mib).text);
        agent_dismiss(agent);
        pool_fail(pool, &error);
    } else if (strcmp(now->uuid, device->environment.uuid) != 0 ||
               strcmp(now->driver, device->environment.driver) != 0 ||
               now->cudnn_version != device->environment.cudnn_version) {
        error_set(&error, ERROR_UNABLE, "its GPU, driver or cuDNN changed during the run");
        retire(pool, station, &error);
    }
}

static void hear_finished(struct pool *pool, struct station *station, enum role role,
                          struct ticket *ticket)
{
    struct agent *agent = &station->agents[role];
    station->public.peak_device_bytes =
        MAX(station->public.peak_device_bytes, agent->peak_device_bytes);
    if (role == ROLE_GUEST || agent->jobs_done >= JOBS_TO_FORGIVE)
        station->strikes = 0;
    bool usable = role == ROLE_GUEST && agent->state == AGENT_READY &&
                  dispatch_leaves_guest_usable(pool, ticket);
    if (role == ROLE_REGULAR && station->blame.open)
        inquiry_hear_survivor(pool, station, ticket);
    else
        pool_report(pool, station, ticket);

    /* After the report, which the source may answer with the next rerun. */
    if (role == ROLE_GUEST && !(usable && dispatch_feed_used_guest(pool, station)))
        agent_dismiss(agent);
}

static void hear_unable(struct pool *pool, struct station *station, enum role role)
{
    struct agent *agent = &station->agents[role];
    struct ticket *ticket = agent->tickets.count > 0 ? agent->tickets.items[0] : NULL;
    if (role == ROLE_GUEST && agent_is_alive(&station->agents[ROLE_REGULAR])) {
        station->one_context = true; /* as in exclusive-process mode, or for lack of memory */
    } else if (ticket && agent->posted > 0 && dispatch_free_mib(pool, ticket) > 0) {
        pool_note(pool, "device %d: %s", station->public.device, agent->error.message);
        ticket_add_marker(ticket, ticket->job.plan[0] ? ticket->job.plan : PLAN_HEURISTICS,
                          "the worker cannot run with so little memory free");
        pool_report(pool, station, ticket_list_take_first(&agent->tickets));
    } else {
        station_strike(pool, station, &agent->error);
    }
}

static void hear_end(struct pool *pool, struct station *station, enum role role, bool unkillable)
{
    struct agent *agent = &station->agents[role];
    if (agent->end == END_FAULT && !station->public.retired)
        inquiry_hear_fault(pool, station, role);
    else if (agent->end == END_UNABLE && !station->public.retired)
        hear_unable(pool, station, role);
    recall_tickets(pool, station, role);

    struct error error;
    error_set(&error, ERROR_UNABLE,
              "its worker, process %d, cannot be killed; the GPU may need a reset",
              (int)agent->process.pid);
    agent_free(agent);
    if (unkillable)
        retire(pool, station, &error);
}

void station_listen(struct pool *pool, struct station *station)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct agent *agent = &station->agents[role];
        struct ticket *ticket;
        for (enum agent_event event; (event = agent_poll(agent, &ticket)) != AGENT_QUIET;) {
            if (event == AGENT_BECAME_READY)
                hear_ready(pool, station, agent);
            else if (event == AGENT_FINISHED_TICKET)
                hear_finished(pool, station, role, ticket);
            else
                hear_end(pool, station, role, event == AGENT_UNKILLABLE);
        }
    }
}

void station_watch(struct station *station, double elapsed)
{
    struct pool_device *device = &station->public;
    device->oldest_seconds = device->still_seconds = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        struct agent *agent = &station->agents[role];
        agent_watch(agent, elapsed);
        if (agent->tickets.count > 0) {
            device->oldest_seconds = watch_longest_execution(&agent->watch);
            device->still_seconds = watch_standstill(&agent->watch);
        }
    }
}

bool station_has_tickets(const struct station *station)
{
    size_t count = station->suspects.count;
    for (int role = 0; role < ROLE_COUNT; role++)
        count += station->agents[role].tickets.count;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        count += station->queues[queue].count;
    return count > 0;
}

void station_drop_tickets(struct station *station)
{
    for (int role = 0; role < ROLE_COUNT; role++) {
        struct agent *agent = &station->agents[role];
        if (agent->tickets.count > 0)
            agent_abandon(agent);
        ticket_list_free(&agent->tickets);
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        ticket_list_free(&station->queues[queue]);
    ticket_list_free(&station->suspects);
    station->blame.open = false;
}
