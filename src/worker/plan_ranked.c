#include "worker/plan_ranked.h"

#include "base/text.h"
#include "spec/epilogue.h"
#include "worker/handoff.h"
#include "worker/ranking.h"

#include <stdlib.h>
#include <string.h>

static bool read_list(const struct planning *planning, struct ranking *ranking,
                      enum heuristic_list which, struct outcome *outcome)
{
    struct candidate_list list = {0};
    bool listed = planning->library->list_ranked(planning->planner, which, &list, outcome);
    for (size_t i = 0; i < list.candidates.count; i++)
        ranking_add(ranking, which, &list.candidates.items[i]);
    free(list.candidates.items);
    return listed;
}

/* The outcome is that of the list that failed worse, and `unsupported` if neither did. */
static struct outcome read_mode_a_and_fallback(const struct planning *planning,
                                               struct ranking *ranking)
{
    struct outcome outcome = {.status = STATUS_UNSUPPORTED}, second;
    read_list(planning, ranking, LIST_A, &outcome);
    if (!read_list(planning, ranking, LIST_FALLBACK, &second) &&
        outcome.status == STATUS_UNSUPPORTED)
        outcome = second;
    return outcome;
}

/* False if the list must not be asked for, because it crashed or hung. */
static bool may_ask(struct planning *planning, const struct candidate *list)
{
    if (!planning_is_quarantined(planning, &list->plan))
        return !planning_is_settled(planning, &list->plan);
    if (planning_wants(planning, &list->plan))
        planning_skip(planning, list);
    return false;
}

/* Mode B is slow, and crashes on some cases that mode A takes. So it is asked only for a framework
 * that would ask it, or for a job that wants it and not the heuristics in general. A probe of
 * triage names its plan, and is not stored, so it has no need of the marks. */
static bool needs_mode_b(const struct planning *planning, const struct plan *mode_b)
{
    for (int framework = 0; framework < FRAMEWORK_COUNT && !planning->task->job->probe;
         framework++) {
        if (mode_b->uses.by[framework] != USE_NONE)
            return true;
    }
    const struct plan general = {.name = PLAN_HEURISTICS, .reach = mode_b->reach};
    return planning_wants(planning, mode_b) && !planning_wants(planning, &general);
}

/* Only a rule that names the list spares it: `--skip reach=heuristic` must not cost the defaults
 * their marks. The row is stored whatever --plans says, since it explains why marks are missing. */
static bool skip_mode_b(struct planning *planning, const struct candidate *mode_b)
{
    const struct lane *lane = planning->task->lane;
    const struct job *job = planning->task->job;
    struct plan general = mode_b->plan;
    string_copy(general.name, sizeof general.name, PLAN_HEURISTICS);
    struct subject subject = lane_subject(lane, &job->conv, &mode_b->plan);
    struct subject other = lane_subject(lane, &job->conv, &general);
    struct outcome outcome;
    if (!filter_singles_out(&lane->worker->filter, &subject, &other, &outcome))
        return false;
    bool has_row = job->plan[0] ? planning_wants(planning, &mode_b->plan)
                                : job->selection.build == BUILD_PRECOMPILED;
    if (has_row && !planning_is_settled(planning, &mode_b->plan))
        planning_record(planning, mode_b, &outcome);
    return true;
}

/* Mode B has a name of its own on the board, so that when it crashes the other lists still serve.
 */
static void read_mode_b(struct planning *planning, struct ranking *ranking)
{
    const struct candidate mode_b = {.plan = {.name = PLAN_HEURISTICS_B,
                                              .reach = REACH_HEURISTIC,
                                              .uses = ranking_readers(ranking, LIST_B)}};
    if (needs_mode_b(planning, &mode_b.plan) && !skip_mode_b(planning, &mode_b) &&
        may_ask(planning, &mode_b)) {
        struct outcome outcome;
        planning_announce(planning, &mode_b.plan);
        if (read_list(planning, ranking, LIST_B, &outcome) || outcome.status == STATUS_UNSUPPORTED)
            return;
        if (planning_wants(planning, &mode_b.plan) && !planning_skip(planning, &mode_b))
            planning_record(planning, &mode_b, &outcome);
    }
    /* A framework that reads this list gets no further. */
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++)
        ranking->sends[framework] &= mode_b.plan.uses.by[framework] == USE_NONE;
}

static void try_to_build(struct planning *planning, const struct ranking *ranking,
                         struct ranked_plan *ranked)
{
    struct candidate *candidate = &ranked->candidate;
    if (ranked->state != STATE_UNTRIED)
        return;
    ranking_mark(ranking, ranked);
    if (planning_is_settled(planning, &candidate->plan) ||
        planning_must_skip(planning, &candidate->plan))
        ranked->state = STATE_PRESUMED;
    else if (planning_build(planning, candidate, &ranked->refusal))
        ranked->state = STATE_BUILT;
    else if (handoff_lost_helper(&ranked->refusal))
        ranked->state = STATE_LOST;
    else
        ranked->state = STATE_REFUSED;
}

static bool is_wanted(const void *planning, const struct plan *plan)
{
    return planning_wants(planning, plan);
}

/* Builds plans ahead of this one only while the job may still want it. */
static bool turns_out_wanted(struct planning *planning, const struct ranking *ranking,
                             struct ranked_plan *ranked)
{
    while (ranking_may_satisfy(ranking, ranked, is_wanted, planning)) {
        struct ranked_plan *ahead = ranking_mark(ranking, ranked);
        if (!ahead)
            return true;
        try_to_build(planning, ranking, ahead);
    }
    return false;
}

static void take_plan(struct planning *planning, const struct ranking *ranking,
                      struct ranked_plan *ranked)
{
    struct candidate *candidate = &ranked->candidate;
    if (!turns_out_wanted(planning, ranking, ranked) || planning_skip(planning, candidate))
        return;
    /* A rule may have skipped it under the reach and uses that it seemed to have earlier. */
    if (ranked->state == STATE_PRESUMED)
        ranked->state = STATE_UNTRIED;
    try_to_build(planning, ranking, ranked);
    if (ranked->state == STATE_BUILT) {
        planning_admit(planning, *candidate);
    } else if (ranked->state == STATE_LOST) {
        planning_record(planning, candidate, &ranked->refusal);
    } else if (ranked->state == STATE_REFUSED) {
        ranking_unmark(&candidate->plan);
        planning_record(planning, candidate, &ranked->refusal);
    } else {
        planning_skip(planning, candidate); /* its quarantine has only just come */
    }
}

/* Whether a plan of mode A or the fallback builds. If none does, a refusal that blames the
 * installation goes to `outcome`. */
static bool any_builds(struct planning *planning, const struct ranking *ranking,
                       struct outcome *outcome)
{
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        for (size_t i = 0; i < ranking->plans.count; i++) {
            struct ranked_plan *ranked = &ranking->plans.items[i];
            const struct plan *plan = &ranked->candidate.plan;
            if (plan->build != build || plan->lists == 1U << LIST_B)
                continue;
            try_to_build(planning, ranking, ranked);
            if (ranked->state != STATE_REFUSED)
                return true;
            if (ranked->refusal.status == STATUS_UNSUPPORTED && ranked->refusal.detail[0])
                *outcome = ranked->refusal;
        }
    }
    return false;
}

/* The frameworks that have no plan for the case, and no other way to compute it. */
static struct framework_uses who_gives_up(const struct ranking *ranking,
                                          const struct conv_case *conv)
{
    struct framework_uses uses = ranking_left_without_plan(ranking);
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
        if (framework_falls_back(framework, conv))
            uses.by[framework] = USE_NONE;
    return uses;
}

/* Whether the case is ordinary enough that a program may rely on a plan for it. cuDNN promises
 * none for a fused or 8-bit case, so such a case is ordinary only if some framework gives up. */
static bool needs_a_plan(const struct conv_case *conv, const struct framework_uses *giving_up)
{
    if (case_is_forward_only(conv))
        return memcmp(giving_up, &(struct framework_uses){0}, sizeof *giving_up) != 0;
    return !case_is_gapped(conv) && conv->wlayout == conv->layout &&
           conv->ylayout == conv->layout && conv->compute == dtype_traits(conv->dtype)->compute;
}

/* Which job is to say that nothing builds. A quarter of fused and 8-bit cases have only plans that
 * take seconds to compile, which is for the runtime lanes to wait for. */
static enum build judge_of_lists(const struct ranking *ranking, const struct conv_case *conv)
{
    for (size_t i = 0; case_is_forward_only(conv) && i < ranking->plans.count; i++)
        if (ranking->plans.items[i].candidate.plan.build == BUILD_RUNTIME)
            return BUILD_RUNTIME;
    return BUILD_PRECOMPILED;
}

static void judge_lists(struct planning *planning, const struct ranking *ranking,
                        struct candidate heuristics, struct outcome outcome)
{
    if (outcome.status == STATUS_UNSUPPORTED)
        heuristics.plan.build = judge_of_lists(ranking, &planning->task->job->conv);
    if (!planning_wants(planning, &heuristics.plan))
        return;
    if (outcome.status == STATUS_UNSUPPORTED) {
        if (any_builds(planning, ranking, &outcome))
            return;
        const struct conv_case *conv = &planning->task->job->conv;
        heuristics.plan.uses = who_gives_up(ranking, conv);
        bool blames_installation = outcome.detail[0];
        if (!blames_installation && needs_a_plan(conv, &heuristics.plan.uses)) {
            outcome.status = STATUS_NOPLAN;
            string_copy(outcome.detail, sizeof outcome.detail,
                        "no heuristic or fallback plan accepts the case");
        }
        if (!outcome.reason[0])
            string_copy(outcome.reason, sizeof outcome.reason, "every ranked plan was refused");
    }
    if (!planning_skip(planning, &heuristics))
        planning_record(planning, &heuristics, &outcome);
}

void plan_ranked(struct planning *planning)
{
    const struct conv_case *conv = &planning->task->job->conv;
    int compute_capability = planning->task->lane->worker->target.environment.compute_capability;
    struct ranking ranking = {0};
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
        ranking.sends[framework] = framework_sends(framework, conv, compute_capability);
    const struct candidate heuristics = {.plan = {.name = PLAN_HEURISTICS,
                                                  .reach = REACH_DEFAULT,
                                                  .uses = ranking_readers(&ranking, LIST_A)},
                                         .answers_always = true};
    planning_announce(planning, &heuristics.plan);
    planning->library->open_case(planning->planner, conv);
    if (!may_ask(planning, &heuristics))
        return;

    struct outcome outcome = read_mode_a_and_fallback(planning, &ranking);
    read_mode_b(planning, &ranking);
    for (size_t i = 0; i < ranking.plans.count; i++) {
        planning_is_new(planning, &ranking.plans.items[i].candidate.plan);
        take_plan(planning, &ranking, &ranking.plans.items[i]);
    }
    judge_lists(planning, &ranking, heuristics, outcome);
    ranking_free(&ranking);
}
