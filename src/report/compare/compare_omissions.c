#include "report/compare/compare_omissions.h"

#include "report/compare/tried.h"

#include <stdio.h>
#include <string.h>

enum { NOTE_MAX = 160 };

static bool has_reason(const struct recorded_trial *trial, const char *reason)
{
    return trial->status == STATUS_SKIPPED && trial->reason && strcmp(trial->reason, reason) == 0;
}

static bool left_out_on_purpose(const struct recorded_trial *trial)
{
    return has_reason(trial, REASON_SKIP) || has_reason(trial, REASON_HAZARD);
}

static bool all_left_out_on_purpose(const struct case_part *part)
{
    for (size_t i = 0; i < part->trial_count; i++)
        if (trial_left_out(&part->trials[i]) && !left_out_on_purpose(&part->trials[i]))
            return false;
    return tried_nothing(part);
}

static const int *pinned_device(const struct case_part *part)
{
    return part->pinned ? &part->number : NULL;
}

/* Reports the jobs of `side` that the other run did not do. */
static void report_lone_jobs(const struct matchup *matchup, enum side side)
{
    const struct case_part *own = matchup->parts[side];
    const struct case_part *other = matchup->parts[!side];
    for (size_t i = 0; i < own->job_count; i++) {
        const struct recorded_job *job = &own->jobs[i];
        if (tried_job(other, job, matchup->conv))
            continue;
        bool same_build = false;
        for (size_t j = 0; j < other->job_count; j++)
            same_build = same_build || other->jobs[j].build == job->build;
        char note[NOTE_MAX];
        if (other->job_count == 0)
            snprintf(note, sizeof note, "only %s ran the case%s", side_name(side),
                     own->pinned ? " on this device" : "");
        else if (same_build)
            snprintf(note, sizeof note, "%s selected plans that %s did not", side_name(side),
                     side_name(!side));
        else
            snprintf(note, sizeof note, "only %s ran the %s plans", side_name(side),
                     job->build == BUILD_RUNTIME ? "runtime-compiled" : "precompiled");
        struct change change = {.kind = CHANGE_NOT_COMPARED,
                                .build = &job->build,
                                .device = pinned_device(own),
                                .note = note};
        if (side == SIDE_OLD)
            change.gap = all_left_out_on_purpose(own) ? GAP_OLD_SKIPPED : GAP_COUNTED;
        matchup_report(matchup, &change);
    }
}

static bool same_reason(const struct recorded_trial *a, const struct recorded_trial *b)
{
    return a->status == b->status &&
           (a->status == STATUS_OOM ||
            strcmp(a->reason ? a->reason : "", b->reason ? b->reason : "") == 0);
}

static bool is_like(const struct recorded_trial *trial, const struct recorded_trial *model)
{
    return plan_is_engine(&trial->plan) && trial->plan.build == model->plan.build &&
           same_reason(trial, model);
}

/* How many engines of its build the part left out for the same reason as `model`. */
static int engines_like(const struct case_part *part, const struct recorded_trial *model)
{
    int count = 0;
    for (size_t i = 0; i < part->trial_count; i++) {
        const struct recorded_trial *trial = &part->trials[i];
        bool first = is_like(trial, model);
        for (size_t j = 0; first && j < i; j++)
            first = !is_like(&part->trials[j], model) ||
                    !plan_same_family(&part->trials[j].plan, &trial->plan);
        count += first;
    }
    return count;
}

/* The other run's trial that left out the same plan, or NULL. Between versions an engine may have
 * another index, so any that was left out for the same reason will do, if NEW left out no more of
 * them than OLD. */
static const struct recorded_trial *left_out_too(const struct matchup *matchup, enum side side,
                                                 const struct recorded_trial *trial)
{
    const struct case_part *other = matchup->parts[!side];
    if (trial->plan.reach == REACH_DEFAULT && matchup->defaults[!side])
        return NULL;
    bool named = matchup_same_plan(matchup, &trial->plan);
    const struct recorded_trial *moved = NULL;
    for (size_t i = 0; i < other->trial_count; i++) {
        const struct recorded_trial *candidate = &other->trials[i];
        if (!trial_left_out(candidate))
            continue;
        if (named ? strcmp(candidate->plan.name, trial->plan.name) == 0
                  : plan_same_family(&candidate->plan, &trial->plan))
            return candidate;
        if (!named && is_like(candidate, trial))
            moved = candidate;
    }
    return moved && engines_like(matchup->parts[SIDE_NEW], trial) <=
                        engines_like(matchup->parts[SIDE_OLD], trial)
               ? moved
               : NULL;
}

/* A case stays compared when all that OLD judged was judged again, the default plan with it.
 * Otherwise a plan that neither run can afford, or a hang that NEW has repaired, would hold up
 * every upgrade. But what NEW had to quarantine may hide anything, whatever OLD did there. */
static enum gap gap_of(const struct matchup *matchup, enum side side,
                       const struct recorded_trial *trial, const struct recorded_trial *twin)
{
    const struct recorded_trial *old = side == SIDE_OLD ? trial : twin;
    if ((old && left_out_on_purpose(old)) || all_left_out_on_purpose(matchup->parts[SIDE_OLD]))
        return GAP_OLD_SKIPPED;
    bool quarantined = has_reason(trial, REASON_QUARANTINE);
    if (tried_nothing(matchup->parts[side]) || trial->plan.reach == REACH_DEFAULT ||
        (side == SIDE_NEW && (quarantined || !twin || !same_reason(trial, twin))) ||
        (quarantined && twin))
        return GAP_COUNTED;
    return quarantined ? GAP_OLD_QUARANTINED : GAP_NONE;
}

static void report_left_out(const struct matchup *matchup, enum side side)
{
    const struct case_part *part = matchup->parts[side];
    for (size_t i = 0; i < part->trial_count; i++) {
        const struct recorded_trial *trial = &part->trials[i];
        if (!trial_left_out(trial) || !tried_selects(matchup, !side, &trial->plan))
            continue;
        const struct recorded_trial *twin = left_out_too(matchup, side, trial);
        /* A replay leaves out the same plans, which are many, and no framework's. */
        if (twin && has_reason(trial, REASON_SLOW) && has_reason(twin, REASON_SLOW))
            continue;
        char note[NOTE_MAX];
        snprintf(note, sizeof note, "%s in %s%s%s",
                 trial->status == STATUS_OOM ? "out of memory" : "skipped",
                 twin && same_reason(trial, twin) ? "both runs" : side_name(side),
                 trial->reason ? ": " : "", trial->reason ? trial->reason : "");
        struct change change = {.kind = CHANGE_NOT_COMPARED,
                                .device = pinned_device(matchup->parts[SIDE_NEW]),
                                .note = note,
                                .gap = gap_of(matchup, side, trial, twin)};
        change.trials[side] = trial;
        matchup_report(matchup, &change);
    }
}

/* Whether the run would have met a precompiled default plan and met none, and did not look for one
 * among the runtime-compiled plans. */
static bool missed_default(const struct matchup *matchup, enum side side)
{
    const struct case_part *part = matchup->parts[side];
    for (size_t i = 0; i < part->trial_count; i++)
        if (part->trials[i].plan.reach == REACH_DEFAULT)
            return false;
    unsigned reaches[BUILD_COUNT] = {0};
    for (size_t i = 0; i < part->job_count; i++)
        reaches[part->jobs[i].build] |= tried_reaches(&part->jobs[i], matchup->conv);
    return part->judged &&
           (reaches[BUILD_PRECOMPILED] & ~reaches[BUILD_RUNTIME] & 1U << REACH_DEFAULT);
}

void compare_omissions(const struct matchup *matchup)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        report_lone_jobs(matchup, side);
        report_left_out(matchup, side);
    }
    static const enum build runtime = BUILD_RUNTIME;
    if (missed_default(matchup, SIDE_OLD) && missed_default(matchup, SIDE_NEW))
        matchup_report(
            matchup,
            &(struct change){.kind = CHANGE_NOT_COMPARED,
                             .build = &runtime,
                             .note = "the default plan is not precompiled, and neither run ran it",
                             .gap = GAP_NO_DEFAULT});
}
