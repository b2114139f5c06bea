#include "report/compare/tried.h"

#include "report/compare/mode_b.h"
#include "spec/plan_name.h"

#include <string.h>

static bool job_selects(const struct recorded_job *job, const struct conv_case *conv,
                        const struct plan *plan)
{
    if (job->build != plan->build)
        return false;
    return !job->plans ||
           rule_match(job->plans, &(struct subject){.conv = conv, .plan = plan}) != MATCH_NO;
}

/* The job of `side` among whose drawn knob settings the plan may be, or NULL. */
static const struct recorded_job *drawing_job(const struct matchup *matchup, enum side side,
                                              const struct plan *plan)
{
    const struct case_part *part = matchup->parts[side];
    for (size_t i = 0; i < part->job_count; i++)
        if (part->jobs[i].knobs > 0 && plan->reach == REACH_EXPLICIT &&
            plan_parse(plan->name).engine.knob_count > 0)
            return &part->jobs[i];
    return NULL;
}

bool tried_selects(const struct matchup *matchup, enum side side, const struct plan *plan)
{
    const struct case_part *part = matchup->parts[side];
    if (mode_b_hides(matchup, side, plan))
        return false;
    const struct recorded_job *drawn = drawing_job(matchup, !side, plan);
    struct plan seen = *plan;
    if (!matchup->listed_mode_b[side])
        seen.reach = mode_b_common_reach(matchup, plan);
    for (size_t i = 0; i < part->job_count; i++)
        if (job_selects(&part->jobs[i], matchup->conv, &seen) &&
            (!drawn || (part->jobs[i].knobs > 0 && part->jobs[i].near == drawn->near)))
            return true;
    return false;
}

/* Whether `trial` is why its run has no verdict on `plan`. */
static bool stands_in_for(const struct matchup *matchup, const struct recorded_trial *trial,
                          const struct plan *plan)
{
    if (trial->plan.build != plan->build)
        return false;
    if (plan_is_mode_b(&trial->plan))
        return plan_is_mode_b(plan) && trial_left_out(trial);
    if (plan_is_heuristics(&trial->plan)) /* unless all refused, no plan was ever listed */
        return trial->status != STATUS_NOPLAN && trial->status != STATUS_UNSUPPORTED;
    if (!trial_left_out(trial))
        return false;
    return matchup_same_plan(matchup, plan) ? strcmp(trial->plan.name, plan->name) == 0
                                            : plan_same_family(&trial->plan, plan);
}

bool tried_nothing(const struct case_part *part)
{
    for (size_t i = 0; i < part->trial_count && !part->judged; i++)
        if (trial_left_out(&part->trials[i]))
            return true;
    return false;
}

bool tried_plan(const struct matchup *matchup, enum side side, const struct plan *plan)
{
    /* The default plans answer to each other, whichever job and name each has. */
    if (plan->reach == REACH_DEFAULT && matchup->defaults[side] &&
        !plan_is_heuristics(&matchup->defaults[side]->plan))
        return true;
    const struct case_part *part = matchup->parts[side];
    if (plan_is_company(plan))
        return part->judged;
    const struct recorded_trial *same = matchup_find(matchup, side, plan);
    if (same && !trial_left_out(same) && matchup_same_plan(matchup, plan))
        return true;
    if (!tried_selects(matchup, side, plan) || tried_nothing(part))
        return false;
    for (size_t i = 0; i < part->trial_count; i++) {
        const struct recorded_trial *trial = &part->trials[i];
        bool both_default = plan->reach == REACH_DEFAULT && trial->plan.reach == REACH_DEFAULT;
        if (stands_in_for(matchup, trial, plan) || (both_default && trial_left_out(trial)))
            return false;
    }
    return true;
}

bool tried_fence(const struct matchup *matchup, enum side side,
                 const struct recorded_trial *failure)
{
    const struct case_part *part = matchup->parts[side];
    for (size_t i = 0; i < part->job_count && failure->needs_fence; i++)
        if (part->jobs[i].fenced && job_selects(&part->jobs[i], matchup->conv, &failure->plan))
            return true;
    return !failure->needs_fence;
}

unsigned tried_reaches(const struct recorded_job *job, const struct conv_case *conv)
{
    unsigned reaches = 0;
    for (enum reach reach = 0; reach < REACH_COUNT; reach++)
        if (job_selects(job, conv, &(struct plan){.reach = reach, .build = job->build}))
            reaches |= 1U << reach;
    return reaches;
}

/* The same plans may be split among jobs in another way, as when the default is timed apart. */
bool tried_job(const struct case_part *part, const struct recorded_job *job,
               const struct conv_case *conv)
{
    unsigned reaches = 0;
    for (size_t i = 0; i < part->job_count; i++) {
        const struct recorded_job *own = &part->jobs[i];
        if (own->build != job->build)
            continue;
        if (own->knobs >= job->knobs &&
            (!own->plans || (job->plans && strcmp(own->plans->text, job->plans->text) == 0)))
            return true;
        unsigned lacking = own->knobs < job->knobs ? 1U << REACH_EXPLICIT : 0;
        reaches |= tried_reaches(own, conv) & ~lacking;
    }
    unsigned needed = tried_reaches(job, conv);
    if (needed == 0) /* it selects by name, and so at any reach */
        needed = (1U << REACH_COUNT) - 1;
    return (reaches & needed) == needed;
}

static bool plan_in_scope(const struct matchup *matchup, const struct plan *plan)
{
    return rule_match(matchup->comparer->where,
                      &(struct subject){.conv = matchup->conv, .plan = plan}) != MATCH_NO;
}

bool tried_scope_is_default(const struct matchup *matchup)
{
    const struct recorded_trial *trial = matchup->defaults[SIDE_OLD];
    if (!trial || !plan_in_scope(matchup, &trial->plan))
        return false;
    struct plan other = trial->plan;
    for (other.reach = REACH_DEFAULT + 1; other.reach < REACH_COUNT; other.reach++)
        if (plan_in_scope(matchup, &other))
            return false;
    return true;
}

bool tried_in_scope(const struct matchup *matchup, enum side side)
{
    const struct case_part *part = matchup->parts[side];
    for (size_t i = 0; i < part->trial_count; i++)
        if (status_judged(part->trials[i].status) && plan_in_scope(matchup, &part->trials[i].plan))
            return true;
    /* Lost passes may be of any plan. The doubt goes against NEW, which must answer for them. */
    return part->passes_lost &&
           (side == SIDE_OLD || !rule_reads(matchup->comparer->where, SUBJECT_PLAN));
}

static bool device_in_scope(const struct matchup *matchup, enum side side, int device)
{
    const struct comparer *comparer = matchup->comparer;
    struct subject subject = {.device = &device,
                              .cudnn_version = &comparer->runs[side].cudnn_version};
    return rule_match(comparer->where, &subject) != MATCH_NO;
}

bool tried_on_device_in_scope(const struct matchup *matchup)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct case_part *part = matchup->parts[side];
        if (part->judged && device_in_scope(matchup, side, part->number))
            return true;
        for (size_t i = 0; i < part->trial_count; i++)
            if (status_judged(part->trials[i].status) &&
                device_in_scope(matchup, side, part->trials[i].device))
                return true;
    }
    return false;
}
