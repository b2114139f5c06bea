#include "report/compare/compare_failures.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/compare/finding_traits.h"
#include "report/compare/mode_b.h"
#include "report/compare/tried.h"
#include "spec/framework.h"

#include <stdlib.h>
#include <string.h>

struct listed_failure {
    const struct recorded_trial *trial;
    enum reach reach;  /* by the lists that both runs read */
    bool tried;        /* the other run tried this work */
    bool intermittent; /* both runs have seen failures like it come and go */
    bool paired;       /* with a failure of the other run */
};

struct failure_lists {
    ARRAY(struct listed_failure) of[SIDE_COUNT]; /* worst reach first */
};

/* One bit for each way in which the trial failed. */
static unsigned symptoms(const struct recorded_trial *trial)
{
    return 1U << status_symptom(trial->status) | (trial->also_wrong ? 1U << STATUS_WRONG : 0);
}

static bool adds_symptom(const struct recorded_trial *old, const struct recorded_trial *new)
{
    return (symptoms(new) & ~symptoms(old)) != 0;
}

/* The result is right, and only a quality of it is wanting. */
static bool is_mild(enum status status)
{
    return status == STATUS_IMPRECISE || status == STATUS_UNSTABLE || status == STATUS_EXCESSIVE;
}

/* Whether NEW's failure is a mild one that OLD's could have hidden. The outputs of an overrun are
 * still checked, so right ones hide no loss of precision. */
static bool was_hidden(const struct recorded_trial *old, const struct recorded_trial *new)
{
    bool was_precise = old->status == STATUS_OVERRUN && !old->also_wrong;
    return is_mild(new->status) && !is_mild(old->status) &&
           !(was_precise && new->status == STATUS_IMPRECISE);
}

/* Knobs belong to a version too, so between versions an engine counts once however many of its
 * settings fail. */
static bool already_listed(const struct matchup *matchup, const struct failure_lists *failures,
                           enum side side, const struct recorded_trial *trial)
{
    if (matchup_same_plan(matchup, &trial->plan))
        return false;
    for (size_t i = 0; i < failures->of[side].count; i++) {
        const struct recorded_trial *listed = failures->of[side].items[i].trial;
        if (!adds_symptom(listed, trial) && plan_same_family(&listed->plan, &trial->plan))
            return true;
    }
    return false;
}

static void list_failures(const struct matchup *matchup, enum side side,
                          struct failure_lists *failures)
{
    const struct case_part *part = matchup->parts[side];
    for (enum reach reach = 0; reach < REACH_COUNT; reach++) {
        for (size_t i = 0; i < part->trial_count; i++) {
            const struct recorded_trial *trial = &part->trials[i];
            if (!status_failed(trial->status) ||
                mode_b_common_reach(matchup, &trial->plan) != reach ||
                already_listed(matchup, failures, side, trial))
                continue;
            struct listed_failure failure = {
                .trial = trial,
                .reach = reach,
                .tried =
                    tried_plan(matchup, !side, &trial->plan) && tried_fence(matchup, !side, trial),
                .intermittent =
                    finding_is_intermittent_in_both(matchup->comparer, side, trial, reach),
            };
            ARRAY_PUSH(&failures->of[side], failure);
        }
    }
}

/* What two failures have in common. */
enum likeness {
    SAME_NAME = 1 << 0,
    SAME_FAMILY = 1 << 1, /* an engine's knobs may differ; a legacy algorithm's math may not */
    MAY_HAVE_MOVED = 1 << 2,
    SAME_SYMPTOM = 1 << 3,
    SAME_REACH = 1 << 4,
    BOTH_DEFAULT = 1 << 5,
    NO_NEW_SYMPTOM = 1 << 6,
};

/* The surest pairs are made first. A move that keeps its reach goes before a name that does not,
 * for when indices shift by one, each name is taken over by its neighbour. */
static const unsigned rounds[] = {
    SAME_SYMPTOM | SAME_NAME | SAME_REACH,
    SAME_SYMPTOM | SAME_FAMILY | SAME_REACH,
    SAME_SYMPTOM | MAY_HAVE_MOVED | SAME_REACH,
    SAME_SYMPTOM | SAME_NAME,
    SAME_SYMPTOM | SAME_FAMILY,
    SAME_SYMPTOM | MAY_HAVE_MOVED,
    NO_NEW_SYMPTOM | SAME_FAMILY,
    NO_NEW_SYMPTOM | MAY_HAVE_MOVED,
    SAME_NAME,
    SAME_FAMILY,
    BOTH_DEFAULT,
};

static unsigned likeness(const struct matchup *matchup, const struct listed_failure *old,
                         const struct listed_failure *new)
{
    const struct plan *a = &old->trial->plan;
    const struct plan *b = &new->trial->plan;
    unsigned found = 0;
    if (strcmp(a->name, b->name) == 0)
        found |= SAME_NAME | SAME_FAMILY;
    if (plan_is_engine(a) && plan_same_family(a, b))
        found |= SAME_FAMILY;
    /* Two plans that each fail by chance have not traded places. */
    if (!(found & SAME_FAMILY) && (old->intermittent || new->intermittent))
        return 0;
    if (old->tried && new->tried && a->build == b->build &&matchup_may_move(matchup, a) &&
        matchup_may_move(matchup, b))
        found |= MAY_HAVE_MOVED;
    if (symptoms(old->trial) == symptoms(new->trial))
        found |= SAME_SYMPTOM;
    if (!adds_symptom(old->trial, new->trial))
        found |= NO_NEW_SYMPTOM;
    if (old->reach == new->reach)
        found |= SAME_REACH | (old->reach == REACH_DEFAULT ? BOTH_DEFAULT : 0);
    return found;
}

/* Whether OLD's failure may be its GPU's own, and NEW's is on another. */
static bool on_another_gpu(const struct matchup *matchup, const struct recorded_trial *old,
                           const struct recorded_trial *new)
{
    return (matchup->added_gpu && matchup->old_had_one_gpu) ||
           finding_blames_another_gpu(matchup->comparer, old, new);
}

/* Whether the framework, with no setting changed, runs a plan that fails as `model` does: in OLD
 * any plan, and in NEW one that `model` stands for. */
static bool meets_by_default(const struct matchup *matchup, enum side side,
                             enum framework framework, const struct recorded_trial *model)
{
    const struct case_part *part = matchup->parts[side];
    for (size_t i = 0; i < part->trial_count; i++) {
        const struct recorded_trial *trial = &part->trials[i];
        bool counts = side == SIDE_OLD || trial == model ||
                      (!matchup_same_plan(matchup, &model->plan) &&
                       plan_same_family(&trial->plan, &model->plan));
        if (counts && symptoms(trial) & symptoms(model) &&
            framework_runs_by_default(framework, trial->plan.uses.by[framework]))
            return true;
    }
    return false;
}

/* The frameworks that meet a failure by default only in NEW, each as USE_DEFAULT. */
static struct framework_uses newly_met_by(const struct matchup *matchup,
                                          const struct recorded_trial *old,
                                          const struct recorded_trial *new)
{
    struct framework_uses uses = {0};
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
        if (mode_b_in_both(matchup) && meets_by_default(matchup, SIDE_NEW, framework, new) &&
            !meets_by_default(matchup, SIDE_OLD, framework, old))
            uses.by[framework] = USE_DEFAULT;
    return uses;
}

static enum change_kind kind_of_pair(const struct matchup *matchup,
                                     const struct listed_failure *before,
                                     const struct listed_failure *failure, bool newly_met)
{
    const struct recorded_trial *old = before->trial, *new = failure->trial;
    if (new->status == STATUS_NOPLAN && old->status != STATUS_NOPLAN)
        return CHANGE_SUPPORT_LOST;
    if (adds_symptom(old, new) && !was_hidden(old, new))
        return CHANGE_NEWLY_FAILING;
    if (failure->reach < before->reach || newly_met)
        return CHANGE_WORSE_REACH;
    if (on_another_gpu(matchup, old, new))
        return CHANGE_FAILING_NOT_COMPARED;
    return failure->intermittent ? CHANGE_INTERMITTENT : CHANGE_STILL_FAILING;
}

/* Appends how OLD's failure differed, if it did. */
static void describe_old(const struct listed_failure *before, const struct listed_failure *failure,
                         struct text *note)
{
    const struct recorded_trial *old = before->trial, *new = failure->trial;
    struct text words = {0};
    if (before->reach != failure->reach)
        text_printf(&words, " %s", reach_name(old->plan.reach));
    if (!plan_same_family(&old->plan, &new->plan))
        text_printf(&words, " %s", plan_family(old->plan.name).name);
    if (old->status != new->status)
        text_printf(&words, " %s", status_name(old->status));
    if (words.length > 0)
        text_printf(note, "in OLD:%s", text_string(&words));
    text_free(&words);
}

static void report_pair(const struct matchup *matchup, const struct listed_failure *before,
                        const struct listed_failure *failure)
{
    static const enum status wrong = STATUS_WRONG;
    const struct recorded_trial *old = before->trial, *new = failure->trial;
    struct framework_uses met = newly_met_by(matchup, old, new);
    struct text note = {0}, frameworks = {0};
    bool newly_met = framework_uses_describe(&met, &frameworks);
    struct change change = {.kind = kind_of_pair(matchup, before, failure, newly_met),
                            .trials = {old, new}};
    if (old->status == new->status && adds_symptom(old, new)) {
        change.status = &wrong;
        text_append(&note, "behind an overrun that OLD had with right outputs");
    } else if (change.kind == CHANGE_FAILING_NOT_COMPARED) {
        text_append(&note, "OLD failed on another GPU, which may have been at fault");
    } else if (change.kind == CHANGE_WORSE_REACH && failure->reach >= before->reach) {
        text_printf(&note, "newly met by %s", frameworks.data);
    } else if (change.kind != CHANGE_INTERMITTENT) {
        describe_old(before, failure, &note);
    }
    change.note = note.data;
    matchup_report(matchup, &change);
    text_free(&note);
    text_free(&frameworks);
}

static void pair_round(const struct matchup *matchup, struct failure_lists *failures,
                       unsigned needed)
{
    for (size_t i = 0; i < failures->of[SIDE_NEW].count; i++) {
        struct listed_failure *new = &failures->of[SIDE_NEW].items[i];
        for (size_t j = 0; j < failures->of[SIDE_OLD].count && !new->paired; j++) {
            struct listed_failure *old = &failures->of[SIDE_OLD].items[j];
            if (old->paired || (likeness(matchup, old, new) & needed) != needed)
                continue;
            old->paired = new->paired = true;
            report_pair(matchup, old, new);
        }
    }
}

static void report_new(const struct matchup *matchup, const struct listed_failure *failure)
{
    struct change change = {.kind = CHANGE_NEWLY_FAILING, .trials[SIDE_NEW] = failure->trial};
    if (!failure->tried)
        change.kind = CHANGE_FAILING_NOT_COMPARED;
    else if (failure->trial->status == STATUS_NOPLAN)
        change.kind = CHANGE_SUPPORT_LOST;
    else if (failure->intermittent)
        change.kind = CHANGE_INTERMITTENT;
    const struct run_traits *runs = matchup->comparer->runs;
    const struct plan *plan = &failure->trial->plan;
    if (!failure->tried && !runs[SIDE_OLD].run->lists_mode_b &&
        (plan_is_mode_b(plan) || mode_b_common_reach(matchup, plan) != plan->reach)) {
        change.note = "OLD did not list heuristic mode B";
        if (runs[SIDE_OLD].cudnn_version == runs[SIDE_NEW].cudnn_version &&
            matchup->parts[SIDE_OLD]->judged)
            change.gap = GAP_MODE_B;
    }
    matchup_report(matchup, &change);
}

/* Whether NEW left out an engine that may be this one, with other knobs or another index. */
static bool may_hide_in_new(const struct matchup *matchup, const struct plan *plan)
{
    const struct case_part *part = matchup->parts[SIDE_NEW];
    for (size_t i = 0; i < part->trial_count && plan_is_engine(plan); i++) {
        const struct plan *other = &part->trials[i].plan;
        if (trial_left_out(&part->trials[i]) && plan_is_engine(other) &&
            other->build == plan->build &&
            (!matchup_same_plan(matchup, plan) || plan_same_family(other, plan)))
            return true;
    }
    return false;
}

/* Whether the plan may now have a reach that OLD selected and NEW did not. */
static bool may_be_unselected(const struct matchup *matchup, const struct plan *plan)
{
    struct plan moved = *plan;
    for (moved.reach = 0; moved.reach < REACH_COUNT; moved.reach++)
        if (tried_selects(matchup, SIDE_OLD, &moved) && !tried_selects(matchup, SIDE_NEW, &moved))
            return true;
    return false;
}

static bool passes_in_new(const struct matchup *matchup, const struct plan *plan)
{
    const struct case_part *part = matchup->parts[SIDE_NEW];
    for (size_t i = 0; i < part->trial_count; i++) {
        const struct recorded_trial *trial = &part->trials[i];
        bool same = plan_is_engine(plan) ? plan_same_family(&trial->plan, plan)
                                         : strcmp(trial->plan.name, plan->name) == 0;
        if (trial->status == STATUS_PASS && (same || plan_is_heuristics(plan)))
            return true;
    }
    return false;
}

static void report_gone(const struct matchup *matchup, const struct listed_failure *failure)
{
    const struct plan *plan = &failure->trial->plan;
    struct change change = {.kind = CHANGE_FIXED, .trials[SIDE_OLD] = failure->trial};
    bool passes = passes_in_new(matchup, plan);
    if (failure->tried && failure->intermittent && (passes || plan_is_company(plan))) {
        change.kind = CHANGE_INTERMITTENT;
    } else if (failure->tried && plan_is_company(plan)) {
        change.note = "it had failed only in company, which may be chance";
    } else if (!failure->tried || may_hide_in_new(matchup, plan) ||
               (!passes && may_be_unselected(matchup, plan))) {
        change.kind = CHANGE_NOT_RETESTED;
    } else if (!passes && matchup->parts[SIDE_NEW]->passes_lost) {
        change.note = "passes or is refused; NEW is pruned";
    } else if (!passes) {
        change.kind = CHANGE_WITHDRAWN;
        change.note = matchup_same_plan(matchup, plan)
                          ? "it now refuses the case"
                          : "no engine of that index takes the case now";
    }
    matchup_report(matchup, &change);
}

/* What most programs feel is the default plan, so its repair is told whatever else still fails.
 * Returns OLD's trial if there was one to tell. */
static const struct recorded_trial *report_fixed_default(const struct matchup *matchup)
{
    const struct recorded_trial *old = matchup->defaults[SIDE_OLD];
    const struct recorded_trial *new = matchup->defaults[SIDE_NEW];
    if (!old || !new || !status_failed(old->status) || new->status != STATUS_PASS ||
        !tried_fence(matchup, SIDE_NEW, old) ||
        finding_is_intermittent_in_both(matchup->comparer, SIDE_OLD, old, REACH_DEFAULT))
        return NULL;
    struct text note = {0};
    if (!plan_same_family(&old->plan, &new->plan))
        text_printf(&note, "the default is now %s, which passes", plan_family(new->plan.name).name);
    matchup_report(
        matchup,
        &(struct change){.kind = CHANGE_FIXED_DEFAULT, .trials = {old, new}, .note = note.data});
    text_free(&note);
    return old;
}

static void report_repairs(const struct matchup *matchup, const struct failure_lists *failures)
{
    const struct recorded_trial *told = report_fixed_default(matchup);
    for (size_t i = 0; i < failures->of[SIDE_OLD].count; i++) {
        const struct listed_failure *failure = &failures->of[SIDE_OLD].items[i];
        if (!failure->paired && failure->trial != told)
            report_gone(matchup, failure);
    }
}

void compare_failures(const struct matchup *matchup)
{
    struct failure_lists failures = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        list_failures(matchup, side, &failures);
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        pair_round(matchup, &failures, rounds[i]);

    for (size_t i = 0; i < failures.of[SIDE_NEW].count; i++)
        if (!failures.of[SIDE_NEW].items[i].paired)
            report_new(matchup, &failures.of[SIDE_NEW].items[i]);

    if (!matchup->added_gpu) /* what another GPU does not show has not been repaired */
        report_repairs(matchup, &failures);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(failures.of[side].items);
}
