/* The one procedure for a trial: execute, scan, judge.
 *
 * Executions are enqueued a window at a time, with one wait for them all. They are judged in
 * order, and when one casts doubt on those behind it, the rest of the window runs again. */
#include "worker/task.h"

#include "base/clock.h"
#include "base/text.h"
#include "oracle/verdict.h"
#include "search/cost.h"
#include "spec/engine_name.h"
#include "worker/arena.h"
#include "worker/fence.h"
#include "worker/ranking.h"
#include "worker/recognise.h"
#include "worker/timing.h"

#include <stdio.h>
#include <stdlib.h>

/* A window holds about this many multiply-adds, so that deadlines stay short. */
static const double WINDOW_WORK = 1e11;

/* One trial in this many executes twice. On exact data only a transform can differ and
 * still be right, so the sample there is small. */
enum { SAMPLE_EXACT = 32, SAMPLE_REAL = 4 };

/* A failure of a helper's build may be a race, which the worker's own must have the chance to lose.
 */
enum { DOUBTED_EXECUTIONS = 16 };

/* An attempt at a plan: its trial, until all its executions are judged. */
struct pending_trial {
    struct candidate candidate;
    struct trial trial;
    int wanted; /* executions */
    uint64_t first_hash;
    bool postponed;
    bool needs_alone; /* though the rest of its job may share the device */
    double alone_seconds;
};

struct window_step {
    struct pending_trial *attempt;
    struct outcome outcome;
    struct kernel_set kernels;
};

struct execution {
    struct task *task;
    struct stage stage;
    ARRAY(struct pending_trial) attempts;
    size_t next;      /* the first attempt that is not finished */
    int left_out;     /* as slow */
    bool provisional; /* a helper built some plan, so no verdict is sent until all are in */

    struct window_step steps[WINDOW_MAX];
    struct tally tallies[WINDOW_MAX];
};

_Static_assert((int)WINDOW_MAX <= (int)TALLY_SLOTS, "each step of a window needs a tally");

static int executions_wanted(const struct task *task, const struct candidate *candidate)
{
    const struct job *job = task->job;
    if (task_doubts(task, &candidate->plan))
        return MAX(job->repeats, cost_is_large(&job->conv) ? 2 : DOUBTED_EXECUTIONS);
    if (job->repeats > 0)
        return job->repeats;
    if (candidate->numerics.nondeterministic)
        return 1;
    /* A job for one plan must not depend on luck, and the host has time to spare. */
    if (job->plan[0] || task->lane->worker->setup.target == TARGET_HOST)
        return 2;
    const char *name = candidate->plan.name;
    uint64_t draw = hash_pair(case_hash(&job->conv), hash_bytes(name, strlen(name)));
    return draw % (job->conv.data == DATA_REAL ? SAMPLE_REAL : SAMPLE_EXACT) == 0 ? 2 : 1;
}

static bool is_left_out(const struct execution *execution, const struct candidate *candidate)
{
    const struct job *job = execution->task->job;
    return !job->probe && !job->plan[0] && execution->left_out < SLOW_LIST_MAX &&
           slow_list_leaves_out(&job->slow, &candidate->plan);
}

/* A sum of many slices is measured. A plan with textures makes and destroys them around its
 * launch, which no framework asks for and which is not known to be safe among threads. */
static bool plan_needs_alone(const struct job *job, const struct plan *plan)
{
    return engine_name_uses_textures(plan) || (job->measured && plan_class_of(plan).many_slices);
}

/* Plans that need the device alone go last. Returns the largest workspace of the others. */
static int64_t order_attempts(struct execution *execution)
{
    const struct task *task = execution->task;
    int64_t limit = task->lane->worker->lane_budget - 4 * WORKSPACE_GUARD, largest = 0;
    for (int last = 0; last <= 1; last++) {
        for (size_t i = 0; i < task->built.count; i++) {
            const struct candidate *candidate = &task->built.items[i];
            bool needs_alone = plan_needs_alone(task->job, &candidate->plan);
            if ((needs_alone || candidate->workspace_bytes > limit) != last)
                continue;
            execution->provisional |= candidate->from_helper;
            if (!last && !is_left_out(execution, candidate))
                largest = MAX(largest, candidate->workspace_bytes);
            ARRAY_PUSH(&execution->attempts,
                       (struct pending_trial){.candidate = *candidate,
                                              .trial = trial_make(&candidate->plan, STATUS_PASS),
                                              .wanted = executions_wanted(task, candidate),
                                              .needs_alone = needs_alone});
        }
    }
    return largest;
}

static void apply_limits(const struct message_setup *setup, struct trial *trial)
{
    if (setup->max_time_us > 0 && trial->time_us > setup->max_time_us)
        snprintf(trial->detail, sizeof trial->detail, "takes %s, past --max-time %s",
                 label_duration(trial->time_us / 1e6).text,
                 label_duration(setup->max_time_us / 1e6).text);
    else if (setup->max_workspace >= 0 && trial->workspace_bytes > setup->max_workspace)
        snprintf(trial->detail, sizeof trial->detail, "needs %s, past --max-workspace %s",
                 label_bytes(trial->workspace_bytes).text, label_bytes(setup->max_workspace).text);
    else
        return;
    trial->status = STATUS_EXCESSIVE;
    trial->failures = trial->executions;
}

static void finish(struct execution *execution)
{
    struct task *task = execution->task;
    struct pending_trial *attempt = &execution->attempts.items[execution->next++];
    struct trial *trial = &attempt->trial;
    bool did_not_run = trial->status == STATUS_UNSUPPORTED || trial->status == STATUS_OOM ||
                       trial->status == STATUS_ERROR;
    for (size_t i = execution->next; did_not_run && i < execution->attempts.count; i++)
        ranking_pass_over(&attempt->candidate, trial->status,
                          &execution->attempts.items[i].candidate);
    if (trial->status == STATUS_PASS && task->job->fenced)
        fence_check(&execution->stage, &attempt->candidate, trial);
    trial->plan = attempt->candidate.plan;
    trial->alone_seconds = attempt->alone_seconds;
    trial->workspace_bytes = attempt->candidate.workspace_bytes;
    if (trial->status == STATUS_PASS && task_is_timed(task))
        timing_measure(&execution->stage, &attempt->candidate, trial);
    if (trial->status == STATUS_PASS)
        apply_limits(&task->lane->worker->setup, trial);
    if (attempt->candidate.from_helper &&
        (status_failed(trial->status) || trial->status == STATUS_UNSUPPORTED))
        ARRAY_PUSH(&task->doubted, attempt->candidate.plan);
    ARRAY_PUSH(&task->verdicts, *trial);
}

/* Folds one execution's verdict into the attempt, which keeps the first failure. */
static void fold(struct pending_trial *attempt, struct trial *verdict, uint64_t hash)
{
    struct trial *trial = &attempt->trial;
    if (trial->executions == 0)
        attempt->first_hash = hash;
    if (verdict->status == STATUS_PASS && trial->status == STATUS_PASS &&
        hash != attempt->first_hash && !attempt->candidate.numerics.nondeterministic) {
        verdict->status = STATUS_UNSTABLE;
        string_copy(verdict->detail, sizeof verdict->detail,
                    "two executions on the same inputs gave different bits");
    }
    int executions = trial->executions + 1;
    int failures = trial->failures + status_failed(verdict->status);
    int64_t extra_bytes = trial->extra_bytes;
    if (executions == 1 || (!status_failed(trial->status) && verdict->status != STATUS_PASS))
        *trial = *verdict;
    trial->executions = executions;
    trial->failures = failures;
    trial->extra_bytes = extra_bytes;
}

/* Recognising a plan needs memory, and what the driver takes meanwhile would ease the shortage
 * for the plans behind it. So under --free-mem the next attempt goes to the back, once. */
static bool postpone(struct execution *execution)
{
    struct pending_trial *first = &execution->attempts.items[execution->next], moved = *first;
    if (!execution->task->lane->worker->setup.free_mib || moved.postponed)
        return false;
    size_t behind = execution->attempts.count - execution->next - 1;
    memmove(first, first + 1, behind * sizeof *first);
    moved.postponed = true;
    first[behind] = moved;
    return true;
}

/* Judges one step. False if the steps behind it must run again. */
static bool judge(struct execution *execution, const struct window_step *step,
                  const struct tally *tally)
{
    struct pending_trial *attempt = step->attempt;
    struct trial verdict = task_trial(&attempt->candidate, &step->outcome);
    bool strayed = verdict_is_overrun(tally);
    /* An error outranks an overrun, but a refusal does not excuse one. */
    if (verdict.status == STATUS_PASS || (strayed && verdict.status != STATUS_ERROR))
        stage_judge(&execution->stage, &attempt->candidate, tally, &verdict);
    if ((verdict.status == STATUS_WRONG || verdict.status == STATUS_IMPRECISE) &&
        recognise_suspects(&execution->stage, &attempt->candidate, tally) &&
        (postpone(execution) || recognise_excuse(&execution->stage, &attempt->candidate))) {
        stage_rebuild(&execution->stage); /* a step behind it may have strayed */
        return false;
    }
    verdict.kernels = step->kernels;
    fold(attempt, &verdict, tally->sums.hash);
    if (strayed)
        stage_rebuild(&execution->stage);
    if (attempt->trial.executions == attempt->wanted)
        finish(execution);
    return !strayed;
}

/* Enqueues the next window, and returns how many steps it has. */
static int enqueue_window(struct execution *execution)
{
    struct stage *stage = &execution->stage;
    struct lane *lane = stage->lane;
    int limit = (int)MAX(MIN(WINDOW_WORK / case_work(stage->conv), WINDOW_MAX), 1), count = 0;
    /* No other plan may touch the reference between a pass and its fenced executions. */
    bool single = lane->alone || lane->worker->setup.single_plans || execution->task->job->fenced;
    size_t end = single ? execution->next + 1 : execution->attempts.count;
    lane_show(lane, PHASE_EXECUTE);
    for (size_t i = execution->next; i < end; i++) {
        struct pending_trial *attempt = &execution->attempts.items[i];
        if (attempt->candidate.workspace_bytes > stage->workspace_bytes ||
            (attempt->needs_alone && !lane->stops_loading) ||
            is_left_out(execution, &attempt->candidate))
            break;
        double tolerance = stage_bound(stage, &attempt->candidate.numerics).tolerance;
        for (int done = attempt->trial.executions; done < attempt->wanted; done++) {
            if (count == limit)
                return count;
            struct window_step *step = &execution->steps[count];
            step->attempt = attempt;
            lane_show_plan(lane, &attempt->candidate.plan, 1);
            if (stage_check(stage, &attempt->candidate, tolerance, count++, &step->outcome))
                step->outcome = (struct outcome){0};
            step->kernels = lane->slot->kernels;
        }
    }
    return count;
}

/* Only now is it sure that no framework picks the plan, for those ahead of it may have failed. */
static bool make_ready(struct execution *execution, const struct pending_trial *attempt,
                       struct outcome *outcome)
{
    if (is_left_out(execution, &attempt->candidate)) {
        execution->left_out++;
        *outcome = (struct outcome){.status = STATUS_SKIPPED, .detail = REASON_SLOW};
        return false;
    }
    if (attempt->needs_alone)
        lane_exclude_others(execution->task->lane);
    return stage_fit_workspace(&execution->stage, attempt->candidate.workspace_bytes, outcome);
}

static void run_window(struct execution *execution)
{
    struct lane *lane = execution->task->lane;
    const struct device_table *device = lane->target.device;
    struct pending_trial *first = &execution->attempts.items[execution->next];
    struct outcome outcome;
    if (!make_ready(execution, first, &outcome)) {
        first->trial = task_trial(&first->candidate, &outcome);
        finish(execution);
        return;
    }
    arena_squeeze(lane);
    int64_t free_before = lane->alone ? device->free_bytes(lane->target.queue) : 0;
    double start = clock_seconds();
    int count = enqueue_window(execution);
    lane_wait(lane, execution->tallies, count);
    if (lane->alone) {
        first->alone_seconds = (clock_seconds() - start) / count;
        int64_t taken = free_before - device->free_bytes(lane->target.queue);
        first->trial.extra_bytes = MAX(first->trial.extra_bytes, MAX(taken, 0));
    }
    for (int i = 0; i < count && judge(execution, &execution->steps[i], &execution->tallies[i]);
         i++)
        continue;
    if (!execution->provisional)
        task_send(execution->task);
}

void task_execute(struct task *task)
{
    if (task->built.count == 0)
        return;
    struct execution *execution = memory_allocate(1, sizeof *execution);
    execution->task = task;
    int64_t workspace_bytes = order_attempts(execution);
    const struct job *job = task->job;
    if (cost_has_many_groups(&job->conv))
        lane_exclude_others(task->lane);
    else if (job->alone || job->fresh || task_is_timed(task) ||
             (job->measured && cost_is_heavy(&job->conv)))
        lane_enter(task->lane, true);

    struct outcome outcome;
    if (stage_open(&execution->stage, task->lane, &job->conv, workspace_bytes, &outcome)) {
        while (execution->next < execution->attempts.count)
            run_window(execution);
    } else {
        for (size_t i = 0; i < task->built.count; i++)
            ARRAY_PUSH(&task->verdicts, task_trial(&task->built.items[i], &outcome));
    }
    task->reference_seconds += execution->stage.seconds;
    free(execution->attempts.items);
    free(execution);
}
