#include "worker/planning.h"

#include "base/text.h"
#include "worker/handoff.h"
#include "worker/recognise.h"

void planning_announce(const struct planning *planning, const struct plan *plan)
{
    lane_show(planning->task->lane, PHASE_BUILD);
    lane_show_plan(planning->task->lane, plan, 0);
}

bool planning_is_new(struct planning *planning, const struct plan *plan)
{
    bool added;
    interner_add(&planning->seen, plan->name, strlen(plan->name), &added);
    return added;
}

bool planning_is_settled(const struct planning *planning, const struct plan *plan)
{
    const struct message_job *order = planning->task->order;
    for (size_t i = 0; i < order->settled_count; i++) {
        if (strcmp(order->settled[i].name, plan->name) == 0)
            return true;
    }
    return false;
}

static struct subject subject_of(const struct planning *planning, const struct plan *plan)
{
    const struct job *job = planning->task->job;
    struct subject subject = lane_subject(planning->task->lane, &job->conv, plan);
    subject.fenced = &job->fenced;
    return subject;
}

bool planning_wants(const struct planning *planning, const struct plan *plan)
{
    const struct job *job = planning->task->job;
    if (planning_is_settled(planning, plan))
        return false;
    if (job->plan[0])
        return strcmp(job->plan, plan->name) == 0;
    struct subject subject = subject_of(planning, plan);
    return plan->build == job->selection.build &&
           rule_match(&planning->rule, &subject) != MATCH_NO &&
           filter_selects(&planning->task->lane->worker->filter, &subject);
}

static bool must_skip(const struct planning *planning, const struct plan *plan,
                      struct outcome *outcome)
{
    struct subject subject = subject_of(planning, plan);
    return filter_skips(&planning->task->lane->worker->filter, planning->task->job, &subject,
                        outcome);
}

bool planning_must_skip(const struct planning *planning, const struct plan *plan)
{
    struct outcome ignored;
    return must_skip(planning, plan, &ignored);
}

bool planning_is_quarantined(const struct planning *planning, const struct plan *plan)
{
    struct subject subject = subject_of(planning, plan);
    struct outcome ignored;
    return filter_quarantines(&planning->task->lane->worker->filter, planning->task->job, &subject,
                              &ignored);
}

void planning_record(struct planning *planning, const struct candidate *candidate,
                     const struct outcome *outcome)
{
    if (outcome->status != STATUS_UNSUPPORTED || outcome->detail[0] || candidate->answers_always ||
        planning->task->job->plan[0])
        ARRAY_PUSH(&planning->task->verdicts, task_trial(candidate, outcome));
}

bool planning_skip(struct planning *planning, const struct candidate *candidate)
{
    struct outcome outcome;
    bool skipped = must_skip(planning, &candidate->plan, &outcome);
    if (skipped)
        planning_record(planning, candidate, &outcome);
    return skipped;
}

bool planning_build(struct planning *planning, struct candidate *candidate, struct outcome *outcome)
{
    struct lane *lane = planning->task->lane;
    bool precompiled = candidate->plan.build == BUILD_PRECOMPILED;
    if (!precompiled && planning->looking_ahead) {
        handoff_request(planning->task, &candidate->plan);
        planning->requested++;
        return true;
    }
    if (!precompiled && handoff_serves(planning->task))
        return handoff_build(planning->task, candidate, outcome);
    if (precompiled)
        lane_begin_loading(lane);
    planning_announce(planning, &candidate->plan);
    bool built = planning->library->build(planning->planner, candidate, outcome);
    if (precompiled)
        lane_end_loading(lane);
    return built;
}

void planning_admit(struct planning *planning, struct candidate candidate)
{
    recognise_recall(planning->task->lane, &planning->task->job->conv, &candidate);
    ARRAY_PUSH(&planning->task->built, candidate);
}
