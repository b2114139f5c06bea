/* Ways round a failure, tried before they are offered. */
#include "workflow/bisect_hunt.h"

#include <stdlib.h>
#include <string.h>

/* Whether the default plan is seen to pass on the case. */
static bool default_passes(const struct conv_case *conv, const sighting_list *seen)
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

/* A workaround must escape the bug, and must not land on another in the plan that a program
 * then runs. Where --plans hides that plan, the family itself has to pass. */
void hunt_find_workarounds(struct hunt *hunt)
{
    struct bisection *bisection = &hunt->bisection;
    struct detours detours = detours_list(&bisection->original.conv, bisection->result.conv.n - 1);
    struct probe probes[DETOURS_MAX];
    for (size_t i = 0; i < detours.count; i++)
        probes[i].conv = detours.items[i].conv;
    prober_ask(&hunt->prober, probes, detours.count);

    bool refusal = bisection->original.trial.status == STATUS_UNSUPPORTED;
    bool family_only = hunt->lab.rig.plans.rules.count > 0 || refusal;
    ARRAY(struct job) jobs = {0};
    for (size_t i = 0; i < detours.count * BUILD_COUNT && !family_only && !hunt_obstacle(hunt);
         i++) {
        enum answer answer = probes[i / BUILD_COUNT].answer;
        if (answer == ANSWER_PASSES || answer == ANSWER_REFUSED)
            ARRAY_PUSH(&jobs,
                       (struct job){.conv = probes[i / BUILD_COUNT].conv,
                                    .repeats = MAX(bisection->setting.executions, LAB_REPEATS),
                                    .selection = {(enum build)(i % BUILD_COUNT), "reach=default"}});
    }
    sighting_list seen = {0};
    lab_run(&hunt->lab, jobs.items, jobs.count, bisection->original.device, LAB_RESULTS, &seen);
    for (size_t i = 0; i < detours.count; i++) {
        if (family_only ? probes[i].answer == ANSWER_PASSES
                        : default_passes(&probes[i].conv, &seen))
            bisection->workarounds.items[bisection->workarounds.count++] = detours.items[i];
    }
    free(seen.items);
    free(jobs.items);
}

static struct plan_race run_race(struct hunt *hunt, const struct conv_case *conv)
{
    const struct sighting *bug = &hunt->bisection.original;
    struct job job = {
        .conv = *conv, .selection.rule = "reach=default,heuristic,fallback", .timed = true};
    sighting_list seen = {0};
    lab_run(&hunt->lab, &job, 1, bug->device, LAB_RESULTS, &seen);
    struct plan_race race = {.conv = *conv};
    for (size_t i = 0; i < seen.count; i++) {
        const struct trial *trial = &seen.items[i].trial;
        if (trial->status != STATUS_PASS || trial->time_us <= 0 ||
            repro_engine_index(trial->plan.name) < 0)
            continue;
        if (sighting_is_of_family(&seen.items[i], bug->trial.plan.name))
            race.family_us =
                race.family_us > 0 ? MIN(race.family_us, trial->time_us) : trial->time_us;
        else if (race.others++ == 0 || trial->time_us < race.fastest.time_us)
            race.fastest = *trial;
    }
    free(seen.items);
    return race;
}

/* A failing plan is not timed, so what the engine is worth shows only where it passes. */
void hunt_cost_blocking(struct hunt *hunt)
{
    struct bisection *bisection = &hunt->bisection;
    if (hunt->lab.rig.plans.rules.count > 0 || hunt->lab.hangs > 0 || hunt_obstacle(hunt))
        return; /* the other plans are hidden, or the race would hang again */
    bisection->races[0] = run_race(hunt, &bisection->original.conv);
    bisection->race_count = hunt->lab.stop == POOL_DONE;
    bool timed = bisection->original.trial.plan.build == BUILD_PRECOMPILED;
    for (size_t i = 0; timed && i < bisection->workarounds.count && bisection->race_count == 1;
         i++) {
        bisection->races[1] = run_race(hunt, &bisection->workarounds.items[i].conv);
        bisection->race_count += bisection->races[1].family_us > 0;
    }
}
