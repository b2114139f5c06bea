/* Ways round a failure, tried before they are offered. */
#include "workflow/bisect/bisect_state.h"

#include "report/bisect/blocking.h"

#include "spec/plan_name.h"

#include <stdlib.h>

/* Whether the default plan is seen to pass on the case. */
static bool default_passes(const struct conv_case *conv, const observation_list *seen)
{
    bool passes = false;
    for (size_t i = 0; i < seen->count; i++) {
        enum status status = seen->items[i].trial.status;
        if (status == STATUS_UNSUPPORTED || !case_equal(&seen->items[i].conv, conv))
            continue; /* a program goes on to the next plan */
        if (status != STATUS_PASS)
            return false;
        passes = true;
    }
    return passes;
}

/* Whether the bug is gone, for each detour. Under --plans nothing is known of another graph. */
static void probe_detours(struct bisect_state *state, const struct detours *detours,
                          struct probe *probes)
{
    const struct observation *bug = &state->bisection.original;
    size_t alike = 0;
    for (size_t i = 0; i < detours->count; i++) {
        probes[i] = (struct probe){detours->items[i].conv, ANSWER_UNKNOWN};
        alike += i == alike && !detours->items[i].drops_steps;
    }
    prober_ask(&state->prober, probes, alike);
    for (size_t i = alike; i < detours->count && !state->bisection.plans_limited; i++)
        probes[i].answer = bisect_probe_other_graph(state, &probes[i].conv, bug->trial.plan.build,
                                                    &(struct observation){0});
}

/* A workaround must escape the bug, and must not land on another in the plan that a program
 * then runs. Where --plans hides that plan, the family itself has to pass. */
void bisect_find_workarounds(struct bisect_state *state)
{
    struct bisection *bisection = &state->bisection;
    struct detours detours = detours_list(&bisection->original.conv, bisection->result.conv.n - 1);
    struct probe probes[DETOURS_MAX];
    probe_detours(state, &detours, probes);

    bool refusal = bisection->original.trial.status == STATUS_UNSUPPORTED;
    bool family_only = state->runner.run_context.plans.rules.count > 0 || refusal;
    ARRAY(struct job) jobs = {0};
    for (size_t i = 0; i < detours.count * BUILD_COUNT && !family_only && !bisect_obstacle(state);
         i++) {
        enum answer answer = probes[i / BUILD_COUNT].answer;
        if (answer == ANSWER_PASSES || answer == ANSWER_REFUSED)
            ARRAY_PUSH(&jobs,
                       (struct job){.conv = probes[i / BUILD_COUNT].conv,
                                    .repeats = MAX(bisection->setting.executions, RUNNER_REPEATS),
                                    .selection = {(enum build)(i % BUILD_COUNT), "reach=default"}});
    }
    observation_list seen = {0};
    runner_run(&state->runner, jobs.items, jobs.count, bisection->original.device, RUNNER_RESULTS,
               &seen);
    for (size_t i = 0; i < detours.count; i++) {
        if (family_only ? probes[i].answer == ANSWER_PASSES
                        : default_passes(&probes[i].conv, &seen))
            bisection->workarounds.items[bisection->workarounds.count++] = detours.items[i];
    }
    free(seen.items);
    free(jobs.items);
}

static struct plan_race run_race(struct bisect_state *state, const struct conv_case *conv)
{
    const struct observation *bug = &state->bisection.original;
    struct job job = {
        .conv = *conv, .selection.rule = "reach=default,heuristic,fallback", .timed = true};
    observation_list seen = {0};
    runner_run(&state->runner, &job, 1, bug->device, RUNNER_RESULTS, &seen);
    struct plan_race race = {.conv = *conv};
    for (size_t i = 0; i < seen.count; i++) {
        const struct trial *trial = &seen.items[i].trial;
        bool blocked = blocking_covers(&state->bisection, &seen.items[i]);
        state->crashes += trial_crashed(trial);
        if (plan_kind_of(trial->plan.name) != PLAN_ENGINE)
            continue;
        if (status_failed(trial->status) && !blocked &&
            (!race.failing.plan.name[0] || trial->plan.reach < race.failing.plan.reach))
            race.failing = *trial;
        if (trial->status != STATUS_PASS || trial->time_us <= 0)
            continue;
        if (blocked)
            race.blocked_us =
                race.blocked_us > 0 ? MIN(race.blocked_us, trial->time_us) : trial->time_us;
        else if (race.others++ == 0 || trial->time_us < race.fastest.time_us)
            race.fastest = *trial;
    }
    free(seen.items);
    return race;
}

/* A failing plan is not timed, so what the engines are worth shows only where they pass. */
static void cost_blocking_in(struct bisect_state *state, enum op op)
{
    struct bisection *bisection = &state->bisection;
    bool timed = bisection->original.trial.plan.build == BUILD_PRECOMPILED;
    for (size_t i = 0; i <= (timed ? bisection->workarounds.count : 0); i++) {
        struct conv_case conv =
            i == 0 ? bisection->original.conv : bisection->workarounds.items[i - 1].conv;
        conv.op = op;
        if (state->runner.hangs > 0 || bisect_obstacle(state) || !case_validate(&conv, NULL))
            return; /* after a hang, a race might hang again */
        struct plan_race race = run_race(state, &conv);
        if (state->runner.stop == POOL_DONE && (i == 0 || race.blocked_us > 0))
            bisection->races[bisection->race_count++] = race;
        if (race.blocked_us > 0)
            return;
    }
}

void bisect_cost_blocking(struct bisect_state *state)
{
    for (enum op op = 0; op < OP_COUNT && !state->bisection.plans_limited; op++)
        if (blocking_covers_op(&state->bisection, op))
            cost_blocking_in(state, op);
}
