#include "worker/lane.h"

#include "base/clock.h"
#include "worker/compile_queue.h"

/* Beyond this size a case fills the device by itself, and gains nothing from sharing it. */
static const int64_t LANE_BUDGET_MAX = (int64_t)1 << 30;

void worker_state_init(struct worker_state *worker, struct sink sink)
{
    *worker = (struct worker_state){.sink = sink, .recognised.lock = PTHREAD_MUTEX_INITIALIZER};
    filter_init(&worker->filter);
    gate_init(&worker->gate);
    gate_init(&worker->loading);
}

bool worker_state_add_rule(struct worker_state *worker, enum rule_role role, const char *text,
                           struct error *error)
{
    if (role != RULE_INJECT)
        return filter_add(&worker->filter, role, text, error);
    struct injection injection;
    if (!injection_parse(text, &injection, error))
        return false;
    ARRAY_PUSH(&worker->injections.injections, injection);
    return true;
}

bool worker_state_open(struct worker_state *worker, const struct message_setup *setup,
                       struct error *error)
{
    worker->setup = *setup;
    if (!setup->run_hazards && !filter_add_hazards(&worker->filter, error))
        return false;
    if (!target_open(&worker->target, setup, error))
        return false;
    if (setup->helpers > 0)
        worker->compile_queue = compile_queue_open(&worker->setup, &worker->target);
    /* With two blocks each, the lanes together take at most half of what is free. */
    int lanes = setup->lanes[BUILD_PRECOMPILED] + setup->lanes[BUILD_RUNTIME];
    worker->lane_budget = MIN(worker->target.environment.free_bytes / (4 * lanes), LANE_BUDGET_MAX);
    return true;
}

bool lane_open(struct lane *lane, struct worker_state *worker, struct lane_slot *slot,
               enum build build, struct error *error)
{
    *lane = (struct lane){.worker = worker, .slot = slot, .build = build};
    lane_show(lane, PHASE_LOAD);
    if (!worker->target.open_lane(&worker->target, &lane->target, error))
        return false;
    if (worker->injections.injections.count)
        inject_wrap(&lane->target, &worker->injections, &worker->target.environment);
    lane_show(lane, PHASE_IDLE);
    return true;
}

void lane_show(struct lane *lane, enum phase phase)
{
    /* The time comes first, so that the new phase is never seen with the old one's age. */
    lane->slot->since = clock_seconds();
    lane->slot->window_count = 0;
    lane->slot->executions = 0;
    lane->slot->from_helper = false;
    lane->slot->fence_side = FENCE_NONE;
    lane->slot->kernels.count = 0;
    lane->slot->last_kernel = 0;
    lane->slot->phase = phase;
}

void lane_show_plan(struct lane *lane, const struct plan *plan, int executions)
{
    struct lane_slot *slot = lane->slot;
    int count = slot->window_count;
    if (count == 0 || strcmp(slot->window[count - 1].name, plan->name) != 0) {
        slot->window[count] = *plan;
        slot->window_count = count + 1;
    }
    slot->executions += executions;
}

void lane_enter(struct lane *lane, bool alone)
{
    if (lane->entered && (lane->alone || !alone))
        return;
    lane_leave(lane);
    lane_show(lane, PHASE_IDLE);
    double start = clock_seconds();
    lane->turn = gate_enter(&lane->worker->gate, alone);
    lane->entered = true;
    lane->alone = alone;
    lane->alone_since = clock_seconds();
    lane->waiting_seconds += lane->alone_since - start;
}

void lane_leave(struct lane *lane)
{
    if (!lane->entered)
        return;
    if (lane->alone)
        lane->alone_seconds += clock_seconds() - lane->alone_since;
    if (lane->stops_loading)
        gate_leave(&lane->worker->loading, TURN_ALONE);
    lane->entered = lane->alone = lane->stops_loading = false;
    gate_leave(&lane->worker->gate, lane->turn);
}

void lane_exclude_others(struct lane *lane)
{
    if (lane->stops_loading)
        return;
    lane_enter(lane, true);
    lane_show(lane, PHASE_IDLE);
    gate_enter(&lane->worker->loading, true);
    lane->stops_loading = true;
}

void lane_begin_loading(struct lane *lane)
{
    lane_show(lane, PHASE_IDLE);
    double start = clock_seconds();
    lane->loading_turn = gate_enter(&lane->worker->loading, false);
    lane->waiting_seconds += clock_seconds() - start;
}

void lane_end_loading(struct lane *lane)
{
    gate_leave(&lane->worker->loading, lane->loading_turn);
}

void lane_wait(struct lane *lane, struct tally *tallies, int count)
{
    const struct sink *sink = &lane->worker->sink;
    const struct target *target = &lane->worker->target;
    struct message_fault fault = {0};
    struct error error;
    if (!lane->target.device->wait(lane->target.queue, tallies, count, &fault))
        sink->fault(sink->context, &fault);
    if (target->check_installation && !target->check_installation(target, &error))
        sink->unable(sink->context, &error);
}

struct subject lane_subject(const struct lane *lane, const struct conv_case *conv,
                            const struct plan *plan)
{
    const struct environment *environment = &lane->worker->target.environment;
    return (struct subject){.conv = conv,
                            .plan = plan,
                            .device = &environment->device,
                            .cudnn_version = &environment->cudnn_version};
}
