/* Which failure `bisect` follows, and how reliably it comes. */
#include "workflow/bisect_hunt.h"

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

bool hunt_wants(const struct hunt *hunt, const struct trial *trial)
{
    enum status wanted = hunt->options->status;
    return strcmp(trial->plan.name, PLAN_COMPANY) != 0 &&
           (wanted == STATUS_PASS ? status_failed(trial->status) : trial->status == wanted);
}

static bool is_reported(const struct hunt *hunt, const struct sighting *sighting)
{
    const struct import_item *item = hunt->cases->cases.items[0].item;
    return item && sighting_is_of_family(sighting, item->plan);
}

/* The worst reach, and within it the plan that the report names. */
static const struct sighting *find_worst(const struct hunt *hunt, sighting_list *seen)
{
    const struct sighting *worst = NULL;
    if (seen->count > 0)
        qsort(seen->items, seen->count, sizeof *seen->items, sighting_compare);
    for (size_t i = 0; i < seen->count; i++) {
        const struct sighting *next = &seen->items[i];
        if (hunt_wants(hunt, &next->trial) &&
            (!worst || (next->trial.plan.reach == worst->trial.plan.reach &&
                        is_reported(hunt, next) && !is_reported(hunt, worst))))
            worst = next;
    }
    return worst;
}

/* Stops as soon as nothing worse can turn up, and at a hang, which must not be provoked again
 * for nothing. */
static void survey(struct hunt *hunt, int repeats, sighting_list *seen)
{
    const struct finding *finding = hunt->options->finding;
    char rule[SELECTION_RULE_MAX] = "";
    if (finding)
        snprintf(rule, sizeof rule, "family=%s", finding->family.name);
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        for (enum data data = 0; data < DATA_COUNT && !hunt_obstacle(hunt); data++) {
            const struct sighting *worst = find_worst(hunt, seen);
            if (worst && !worst->expected && worst->trial.status != STATUS_UNSTABLE &&
                (worst->trial.plan.reach == REACH_DEFAULT || hunt->lab.hangs > 0 ||
                 hunt->lab.named[0]))
                return;
            lab_survey(&hunt->lab,
                       (struct survey){.cases = hunt->cases,
                                       .data = data,
                                       .build = build,
                                       .rule = rule,
                                       .repeats = repeats,
                                       .thorough = hunt->options->status == STATUS_UNSTABLE},
                       seen);
        }
    }
}

/* An engine that refuses a case is not listed, nor are the knobs that a sweep drew. */
static void try_by_name(struct hunt *hunt, sighting_list *seen)
{
    const struct finding *finding = hunt->options->finding;
    for (size_t i = 0; i < hunt->cases->cases.count && (finding || hunt->lab.named[0]); i++) {
        struct job job = {.conv = hunt->cases->cases.items[i].conv, .repeats = LAB_REPEATS};
        job.selection.build = finding ? finding->example_plan.build : BUILD_PRECOMPILED;
        string_copy(job.plan, sizeof job.plan,
                    finding ? finding->example_plan.name : hunt->lab.named);
        lab_run(&hunt->lab, &job, 1, DEVICE_ANY, LAB_RESULTS, seen);
    }
}

void hunt_measure_rate(struct hunt *hunt, struct sighting *sighting, int repeats)
{
    struct job job = lab_job_of(sighting);
    job.repeats = repeats;
    sighting_list seen = {0};
    lab_run(&hunt->lab, &job, 1, sighting->device, LAB_RERUNS, &seen);
    if (seen.count == 1 && seen.items[0].trial.status == sighting->trial.status) {
        sighting->trial.executions = seen.items[0].trial.executions;
        sighting->trial.failures = seen.items[0].trial.failures;
    } else if (seen.count == 1 && seen.items[0].trial.status == STATUS_PASS) {
        sighting->trial.executions += seen.items[0].trial.executions;
    }
    free(seen.items);
}

/* `repeats` is what it took to see the bug. */
static void choose_repeats(struct hunt *hunt, int repeats)
{
    struct bisection *bisection = &hunt->bisection;
    const struct trial *trial = &bisection->original.trial;
    bisection->setting.executions = repeats > LAB_REPEATS ? repeats : 1;
    bool quick = lab_is_quick(&hunt->lab, &bisection->original.conv);
    int rate_repeats = quick ? RATE_REPEATS : SLOW_RATE_REPEATS;
    if (trial->status == STATUS_UNSTABLE)
        bisection->setting.executions = rate_repeats;
    if (trial->status < STATUS_ERROR || trial->status >= STATUS_UNSTABLE)
        return; /* it ends the worker, or is no property of one execution */
    hunt_measure_rate(hunt, &bisection->original, rate_repeats);
    bisection->sometimes = trial->failures > 0 && trial->failures < trial->executions;
    double needed = 1;
    if (bisection->sometimes) /* taking half the rate, which was measured on few executions */
        needed = ceil(log(MISS_CHANCE) / log1p(-0.5 * trial->failures / trial->executions));
    bisection->setting.executions = (int)MIN(needed, quick ? REPEATS_MAX : SLOW_REPEATS_MAX);
}

bool hunt_choose(struct hunt *hunt, bool *judged)
{
    sighting_list seen = {0};
    int repeats = LAB_REPEATS;
    survey(hunt, repeats, &seen);
    if (!find_worst(hunt, &seen) && !hunt->lab.named_exactly) {
        try_by_name(hunt, &seen);
        hunt->unlisted = find_worst(hunt, &seen) != NULL;
    }
    bool quick = false;
    for (size_t i = 0; i < hunt->cases->cases.count; i++)
        quick |= lab_is_quick(&hunt->lab, &hunt->cases->cases.items[i].conv);
    if (!find_worst(hunt, &seen) && quick && hunt->lab.hangs == 0)
        survey(hunt, repeats = RATE_REPEATS, &seen);

    const struct sighting *worst = find_worst(hunt, &seen);
    *judged = seen.count > 0 && status_judged(seen.items[0].trial.status);
    if (worst) {
        hunt->bisection.original = *worst;
        choose_repeats(hunt, repeats);
    }
    free(seen.items);
    return worst != NULL;
}
