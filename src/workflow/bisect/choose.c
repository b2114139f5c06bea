/* Which failure `bisect` follows, and how reliably it comes. */
#include "workflow/bisect/bisect_state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RATE_REPEATS = 40,
    SLOW_RATE_REPEATS = 3,
    REPEATS_MAX = 400,
    SLOW_REPEATS_MAX = 20,
};

/* The chance that a probe may have of missing a failure that comes only sometimes. */
#define MISS_CHANCE 0.001

static bool is_reported(const struct bisect_state *state, const struct observation *observation)
{
    const struct import_item *item = state->cases->cases.items[0].item;
    return item && observation_is_of_family(observation, item->plan);
}

/* The worst reach, and within it the plan that the report names. */
static const struct observation *find_worst(const struct bisect_state *state,
                                            observation_list *seen)
{
    const struct observation *worst = NULL;
    if (seen->count > 0)
        qsort(seen->items, seen->count, sizeof *seen->items, observation_compare);
    for (size_t i = 0; i < seen->count; i++) {
        const struct observation *next = &seen->items[i];
        if (bisect_wants(state, &next->trial) &&
            (!worst || (next->trial.plan.reach == worst->trial.plan.reach &&
                        is_reported(state, next) && !is_reported(state, worst))))
            worst = next;
    }
    return worst;
}

/* Stops as soon as nothing worse can turn up, and at a hang, which must not be provoked again
 * for nothing. */
static void survey(struct bisect_state *state, int repeats, observation_list *seen)
{
    const struct finding *finding = state->options->finding;
    char rule[SELECTION_RULE_MAX] = "";
    if (finding)
        snprintf(rule, sizeof rule, "family=%s", finding->family.name);
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        for (enum data data = 0; data < DATA_COUNT && !bisect_obstacle(state); data++) {
            const struct observation *worst = find_worst(state, seen);
            if (worst && !worst->expected && worst->trial.status != STATUS_UNSTABLE &&
                (worst->trial.plan.reach == REACH_DEFAULT || state->runner.hangs > 0 ||
                 state->runner.named[0]))
                return;
            runner_survey(
                &state->runner,
                (struct plan_survey){.cases = state->cases,
                                     .data = data,
                                     .build = build,
                                     .rule = rule,
                                     .repeats = repeats,
                                     .thorough = state->options->status == STATUS_UNSTABLE},
                seen);
        }
    }
}

/* An engine that refuses a case is not listed, nor are the knobs that a sweep drew. */
static void try_by_name(struct bisect_state *state, observation_list *seen)
{
    const struct finding *finding = state->options->finding;
    for (size_t i = 0; i < state->cases->cases.count && (finding || state->runner.named[0]); i++) {
        struct job job = {.conv = state->cases->cases.items[i].conv, .repeats = RUNNER_REPEATS};
        job.selection.build = finding ? finding->example_plan.build : BUILD_PRECOMPILED;
        string_copy(job.plan, sizeof job.plan,
                    finding ? finding->example_plan.name : state->runner.named);
        runner_run(&state->runner, &job, 1, DEVICE_ANY, RUNNER_RESULTS, seen);
    }
}

void bisect_measure_rate(struct bisect_state *state, struct observation *observation, int repeats)
{
    struct job job = runner_job_of(observation);
    job.repeats = repeats;
    observation_list seen = {0};
    runner_run(&state->runner, &job, 1, observation->device, RUNNER_RERUNS, &seen);
    if (seen.count == 1 && seen.items[0].trial.status == observation->trial.status) {
        observation->trial.executions = seen.items[0].trial.executions;
        observation->trial.failures = seen.items[0].trial.failures;
    } else if (seen.count == 1 && seen.items[0].trial.status == STATUS_PASS) {
        observation->trial.executions += seen.items[0].trial.executions;
    }
    free(seen.items);
}

/* `repeats` is what it took to see the bug. */
static void choose_repeats(struct bisect_state *state, int repeats)
{
    struct bisection *bisection = &state->bisection;
    const struct trial *trial = &bisection->original.trial;
    bisection->setting.executions = repeats > RUNNER_REPEATS ? repeats : 1;
    bool quick = runner_is_quick(&state->runner, &bisection->original.conv);
    int rate_repeats = quick ? RATE_REPEATS : SLOW_RATE_REPEATS;
    if (trial->status == STATUS_UNSTABLE)
        bisection->setting.executions = rate_repeats;
    if (trial->status < STATUS_ERROR || trial->status >= STATUS_UNSTABLE || trial_crashed(trial))
        return; /* it ends the worker, or is no property of one execution */
    bisect_measure_rate(state, &bisection->original, rate_repeats);
    bisection->sometimes = trial->failures > 0 && trial->failures < trial->executions;
    double needed = 1;
    if (bisection->sometimes) /* taking half the rate, which was measured on few executions */
        needed = ceil(log(MISS_CHANCE) / log1p(-0.5 * trial->failures / trial->executions));
    bisection->setting.executions = (int)MIN(needed, quick ? REPEATS_MAX : SLOW_REPEATS_MAX);
}

bool bisect_choose(struct bisect_state *state, bool *judged)
{
    observation_list seen = {0};
    int repeats = RUNNER_REPEATS;
    survey(state, repeats, &seen);
    if (!find_worst(state, &seen) && !state->runner.named_exactly) {
        try_by_name(state, &seen);
        state->unlisted = find_worst(state, &seen) != NULL;
    }
    bool quick = false;
    for (size_t i = 0; i < state->cases->cases.count; i++)
        quick |= runner_is_quick(&state->runner, &state->cases->cases.items[i].conv);
    if (!find_worst(state, &seen) && quick && state->runner.hangs == 0)
        survey(state, repeats = RATE_REPEATS, &seen);

    const struct observation *worst = find_worst(state, &seen);
    *judged = seen.count > 0 && status_judged(seen.items[0].trial.status);
    if (worst) {
        state->bisection.original = *worst;
        choose_repeats(state, repeats);
    }
    state->surveyed = seen;
    return worst != NULL;
}
