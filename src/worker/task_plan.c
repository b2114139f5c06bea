/* Finds and builds the plans of a job: the ranked ones, then every family, then knobs. */
#include "worker/task.h"

#include "base/text.h"
#include "spec/plan_name.h"
#include "worker/handoff.h"
#include "worker/knob_draw.h"
#include "worker/plan_ranked.h"

#include <stdio.h>
#include <stdlib.h>

/* Most knob settings are refused, so this many are drawn for each one wanted. */
enum { DRAWS_PER_SETTING = 16 };

/* Beside the family of a selection's `near`, one in four gets a third as many settings. */
enum { OTHER_FAMILY_ODDS = 4, OTHER_FAMILY_DIVISOR = 3 };

/* Considers a plan that is known only by name. True, once for each plan, if it will run or
 * was settled: a job that is carried on after a crash must draw the same knob settings. */
static bool plan_named(struct planning *planning, struct candidate candidate)
{
    if (planning_is_settled(planning, &candidate.plan))
        return planning_is_new(planning, &candidate.plan);
    /* Its build is presumed to be the job's until the library says. */
    candidate.plan.reach = REACH_EXPLICIT;
    candidate.plan.build = planning->task->job->selection.build;
    candidate.one_build = !planning->task->job->plan[0];
    if (!planning_wants(planning, &candidate.plan) || !planning_is_new(planning, &candidate.plan))
        return false;
    bool precompiled = candidate.plan.build == BUILD_PRECOMPILED;
    if (planning_is_quarantined(planning, &candidate.plan)) {
        if (precompiled || planning->task->job->plan[0]) /* one row, whatever its build */
            planning_skip(planning, &candidate);
        return false;
    }
    struct outcome outcome;
    planning_announce(planning, &candidate.plan);
    bool resolved = planning->library->resolve(planning->planner, &candidate, &outcome);
    if (!planning_wants(planning, &candidate.plan))
        return false;
    if (resolved && planning_skip(planning, &candidate))
        return true;
    if (!resolved || !planning_build(planning, &candidate, &outcome)) {
        planning_record(planning, &candidate, &outcome);
        return false;
    }
    planning_admit(planning, candidate);
    return true;
}

static void plan_by_name(struct planning *planning, const char *name)
{
    struct candidate candidate = {.answers_always = planning->task->job->plan[0] != '\0'};
    string_copy(candidate.plan.name, sizeof candidate.plan.name, name);
    if (!plan_is_heuristics(&candidate.plan))
        plan_named(planning, candidate);
}

/* A rule can name a knob setting that nothing lists. */
static void plan_names_in(struct planning *planning, const struct rule *rule)
{
    const char *name;
    for (size_t i = 0; (name = rule_plan_name(rule, i)); i++)
        plan_by_name(planning, name);
}

/* False if the family has no knobs that the job may set. */
static bool read_knobs(struct planning *planning, struct plan family, struct knob_ranges *ranges)
{
    if (planning_is_quarantined(planning, &family))
        return false;
    planning_announce(planning, &family);
    family.build = planning->task->job->selection.build;
    if (!planning->library->list_knobs(planning->planner, &family, ranges))
        return false;
    bool textures = job_draws_textures(planning->task->job);
    int kept = 0;
    for (int i = 0; i < ranges->count; i++)
        if (textures || ranges->items[i].type != KNOB_USE_TEXTURES)
            ranges->items[kept++] = ranges->items[i];
    ranges->count = kept;
    return kept > 0;
}

static void plan_knobs(struct planning *planning, const struct plan *family)
{
    const struct job *job = planning->task->job;
    struct random random = {
        .seed = hash_pair(case_hash(&job->conv), hash_bytes(family->name, strlen(family->name)))};
    struct knob_ranges ranges;
    if (!read_knobs(planning, *family, &ranges))
        return;
    int wanted = job->selection.knobs;
    for (int draw = 0, found = 0; draw < DRAWS_PER_SETTING * wanted && found < wanted; draw++) {
        struct candidate candidate = {.plan = *family};
        knob_draw_any(&ranges, &random, &candidate.plan);
        found += plan_named(planning, candidate);
    }
}

/* Each draw starts from a plan of the family that has had its turn before, or from one that an
 * earlier draw found. */
static void plan_knobs_near(struct planning *planning, const struct plan *family, int wanted,
                            struct random *random)
{
    struct knob_ranges ranges;
    if (wanted == 0 || !read_knobs(planning, *family, &ranges))
        return;
    ARRAY(struct plan) starts = {0};
    ARRAY_PUSH(&starts, *family);
    for (size_t i = 0; i < planning->seen.entries.count; i++) {
        struct plan start = *family;
        string_copy(start.name, sizeof start.name, interner_key(&planning->seen, i));
        if (strchr(start.name, '=') && strcmp(plan_family(start.name).name, family->name) == 0 &&
            plan_parse(start.name).well_formed)
            ARRAY_PUSH(&starts, start);
    }
    for (int draw = 0, found = 0; draw < DRAWS_PER_SETTING * wanted && found < wanted; draw++) {
        struct candidate candidate = {
            .plan = starts.items[random_below(random, (int64_t)starts.count)]};
        knob_draw_near(&ranges, random, &candidate.plan);
        if (!plan_named(planning, candidate))
            continue;
        ARRAY_PUSH(&starts, candidate.plan);
        found++;
    }
    free(starts.items);
}

/* A kind of case that is new to one family is new to the others too, so some of them get a turn. */
static void plan_near(struct planning *planning, const struct candidate_list *families)
{
    const struct job *job = planning->task->job;
    const struct selection *selection = &job->selection;
    plan_by_name(planning, selection->near);
    struct family own = plan_family(selection->near);
    uint64_t seed = case_hash(&job->conv);
    for (size_t i = 0; i < families->candidates.count; i++) {
        const struct plan *family = &families->candidates.items[i].plan;
        struct random random = {.seed = hash_pair(seed, i)};
        if (strcmp(family->name, own.name) == 0)
            plan_knobs_near(planning, family, selection->knobs, &random);
        else if (random_below(&random, OTHER_FAMILY_ODDS) == 0)
            plan_knobs_near(planning, family, selection->knobs / OTHER_FAMILY_DIVISOR, &random);
    }
}

static void plan_families(struct planning *planning)
{
    struct candidate_list list = {0};
    planning->task->engines_listed = planning->library->list_all(planning->planner, &list);
    for (size_t i = 0; i < list.candidates.count; i++)
        plan_named(planning, list.candidates.items[i]);
    const struct selection *selection = &planning->task->job->selection;
    if (selection->near[0])
        plan_near(planning, &list);
    else
        for (size_t i = 0; selection->knobs && i < list.candidates.count; i++)
            plan_knobs(planning, &list.candidates.items[i].plan);
    free(list.candidates.items);

    const struct rule_list *plans = &planning->task->lane->worker->filter.plans;
    plan_names_in(planning, &planning->rule);
    for (size_t i = 0; i < plans->rules.count; i++)
        plan_names_in(planning, &plans->rules.items[i]);
}

/* False if it gave plans to helpers while looking ahead, so that what it found is of no use. */
static bool plan_once(struct task *task, bool looking_ahead)
{
    struct planning planning = {.task = task,
                                .library = task->lane->target.library,
                                .planner = task->lane->target.planner,
                                .looking_ahead = looking_ahead};
    struct error ignored; /* the supervisor has parsed it already */
    rule_parse(task->job->selection.rule, &planning.rule, &ignored);

    plan_ranked(&planning);
    if (task->job->plan[0])
        plan_by_name(&planning, task->job->plan);
    else
        plan_families(&planning);
    rule_free(&planning.rule);
    interner_free(&planning.seen);
    return planning.requested == 0;
}

/* The library would refuse each plan without saying why. The case gets one row that does. */
static bool skip_without_fp8(struct task *task)
{
    const struct job *job = task->job;
    const struct environment *environment = &task->lane->worker->target.environment;
    if (!dtype_is_fp8(job->conv.dtype) || environment->target == TARGET_HOST ||
        environment->compute_capability >= FP8_COMPUTE_CAPABILITY)
        return false;
    struct candidate skipped = {.plan = {.name = PLAN_HEURISTICS, .reach = REACH_DEFAULT}};
    if (job->plan[0])
        string_copy(skipped.plan.name, sizeof skipped.plan.name, job->plan);
    struct outcome outcome = {.status = STATUS_SKIPPED};
    snprintf(outcome.detail, sizeof outcome.detail,
             "fp8 needs sm_%d or later, and this GPU is sm_%d", FP8_COMPUTE_CAPABILITY,
             environment->compute_capability);
    if (job->plan[0] || job->selection.build == BUILD_PRECOMPILED)
        ARRAY_PUSH(&task->verdicts, task_trial(&skipped, &outcome));
    return true;
}

/* Which plan comes next depends on whether the last one built. So that helpers can compile a job's
 * plans side by side, it is first planned as if they all did. */
void task_plan(struct task *task)
{
    const struct job *job = task->job;
    if (skip_without_fp8(task))
        return;
    bool several = job->selection.build == BUILD_RUNTIME && !job->plan[0];
    if (plan_once(task, several && handoff_serves(task)))
        return;
    task_restart(task);
    plan_once(task, false);
}
