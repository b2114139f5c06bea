#include "worker/crew.h"

#include "base/clock.h"

/* Beyond this a case fills the device by itself, and gains nothing from company. */
static const int64_t LANE_BUDGET_MAX = (int64_t)1 << 30;

void crew_init(struct crew *crew, struct sink sink)
{
    *crew = (struct crew){.sink = sink, .recognised.lock = PTHREAD_MUTEX_INITIALIZER};
    filter_init(&crew->filter);
    gate_init(&crew->gate);
}

bool crew_add_rule(struct crew *crew, enum rule_role role, const char *text, struct error *error)
{
    if (role != RULE_INJECT)
        return filter_add(&crew->filter, role, text, error);
    struct injection injection;
    if (!injection_parse(text, &injection, error))
        return false;
    ARRAY_PUSH(&crew->injections.injections, injection);
    return true;
}

bool crew_open(struct crew *crew, const struct message_setup *setup, struct error *error)
{
    crew->setup = *setup;
    if (!setup->run_hazards && !filter_add_hazards(&crew->filter, error))
        return false;
    if (!target_open(&crew->target, setup, error))
        return false;
    /* With two blocks each, the lanes together take at most half of what is free. */
    int lanes = setup->lanes[BUILD_PRECOMPILED] + setup->lanes[BUILD_RUNTIME];
    crew->lane_budget = MIN(crew->target.environment.free_bytes / (4 * lanes), LANE_BUDGET_MAX);
    return true;
}

bool lane_open(struct lane *lane, struct crew *crew, struct lane_slot *slot, enum build build,
               struct error *error)
{
    *lane = (struct lane){.crew = crew, .slot = slot, .build = build};
    lane_show(lane, PHASE_LOAD);
    if (!crew->target.open_lane(&crew->target, &lane->target, error))
        return false;
    if (crew->injections.injections.count)
        inject_wrap(&lane->target, &crew->injections, &crew->target.environment);
    lane_show(lane, PHASE_IDLE);
    return true;
}

void lane_show(struct lane *lane, enum phase phase)
{
    /* The time comes first, so that the new phase is never seen with the old one's age. */
    lane->slot->since = clock_seconds();
    lane->slot->window_count = 0;
    lane->slot->executions = 0;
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
    gate_enter(&lane->crew->gate, alone);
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
    lane->entered = lane->alone = false;
    gate_leave(&lane->crew->gate);
}

void lane_wait(struct lane *lane, struct tally *tallies, int count)
{
    struct message_fault fault = {0};
    if (!lane->target.device->wait(lane->target.queue, tallies, count, &fault))
        lane->crew->sink.fault(lane->crew->sink.context, &fault);
}

struct subject lane_subject(const struct lane *lane, const struct conv_case *conv,
                            const struct plan *plan)
{
    const struct environment *environment = &lane->crew->target.environment;
    return (struct subject){.conv = conv,
                            .plan = plan,
                            .device = &environment->device,
                            .cudnn_version = &environment->cudnn_version};
}
