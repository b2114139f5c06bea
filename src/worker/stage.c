#include "worker/stage.h"

#include "base/clock.h"
#include "base/text.h"
#include "oracle/data.h"
#include "oracle/verdict.h"
#include "worker/arena.h"
#include "worker/kernel_trace.h"

/* Its guards, and room to scan its last word whole. */
static const int64_t WORKSPACE_EXTRA = 2 * WORKSPACE_GUARD + 8;

static bool give_up(struct outcome *outcome, enum status status, const char *reason)
{
    *outcome = (struct outcome){.status = status};
    string_copy(outcome->detail, sizeof outcome->detail, reason);
    return false;
}

static bool reserve_workspace(struct stage *stage, int64_t bytes)
{
    char *memory =
        bytes < INT64_MAX / 2 ? arena_workspace(stage->lane, bytes + WORKSPACE_EXTRA) : NULL;
    stage->workspace = memory ? memory + WORKSPACE_GUARD : NULL;
    stage->workspace_bytes = memory ? bytes : -1;
    return memory != NULL;
}

void stage_reset(struct stage *stage)
{
    const struct target_lane *target = &stage->lane->target;
    const struct scan scan = {.workspace = stage->workspace,
                              .workspace_bytes = stage->workspace_bytes};
    target->device->enqueue_scan(target->queue, &stage->problem, &scan, 0);
}

void stage_rebuild(struct stage *stage)
{
    const struct target_lane *target = &stage->lane->target;
    double start = clock_seconds();
    lane_show(stage->lane, PHASE_PREPARE);
    stage_reset(stage);
    target->device->enqueue_reference(target->queue, &stage->problem, 0);
    if (dtype_is_integer(problem_output_dtype(&stage->problem)))
        stage_reset(stage); /* its poison derives from the reference */
    struct tally tally;
    lane_wait(stage->lane, &tally, 1);
    stage->reference = tally.sums;
    stage->seconds += clock_seconds() - start;
}

bool stage_open(struct stage *stage, struct lane *lane, const struct conv_case *conv,
                int64_t workspace_bytes, struct outcome *outcome)
{
    static const char *const too_large = "the tensors do not fit in device memory";
    *stage = (struct stage){.lane = lane, .conv = conv};
    /* Choosing data takes time in proportion to a filter's size, and is no plan's doing. */
    lane_show(lane, PHASE_PREPARE);
    if (case_tensor_bytes(conv) > lane->worker->target.environment.total_bytes)
        return give_up(outcome, STATUS_OOM, too_large);
    for (; stage->attempt < DATA_ATTEMPTS; stage->attempt++) {
        const char *obstacle = problem_make(&stage->problem, conv, stage->attempt);
        if (obstacle)
            return give_up(outcome, STATUS_SKIPPED, obstacle);
        char *memory = arena_tensors(lane, problem_bytes(&stage->problem, conv->align));
        if (!memory || !(reserve_workspace(stage, workspace_bytes) || reserve_workspace(stage, 0)))
            return give_up(outcome, STATUS_OOM, too_large);
        problem_place(&stage->problem, conv->align, memory);
        stage_rebuild(stage);
        if (!data_is_degenerate(&stage->problem, &stage->reference))
            return true;
    }
    return give_up(outcome, STATUS_SKIPPED, "the reference is almost all zeros");
}

bool stage_fit_workspace(struct stage *stage, int64_t bytes, struct outcome *outcome)
{
    if (bytes <= stage->workspace_bytes)
        return true;
    if (!reserve_workspace(stage, bytes))
        return give_up(outcome, STATUS_OOM, "the workspace does not fit in device memory");
    stage_reset(stage);
    return true;
}

bool stage_execute(struct stage *stage, const struct candidate *candidate, struct outcome *outcome)
{
    struct lane_slot *slot = stage->lane->slot;
    slot->calling = slot->window_count;
    slot->from_helper |= candidate->from_helper;
    char *workspace = stage->fenced_workspace ? stage->fenced_workspace : stage->workspace;
    bool executed = kernel_trace_execute(stage->lane, candidate, stage->conv, &stage->problem,
                                         workspace, outcome);
    slot->calling = 0;
    return executed;
}

bool stage_check(struct stage *stage, const struct candidate *candidate, double tolerance, int slot,
                 struct outcome *outcome)
{
    struct lane *lane = stage->lane;
    bool executed = stage_execute(stage, candidate, outcome);
    if (!executed && outcome->status == STATUS_ERROR && lane->has_erred) {
        /* cuDNN can report one call's CUDA error from the next, whose result is right. */
        stage_reset(stage);
        executed = stage_execute(stage, candidate, outcome);
    }
    lane->has_erred |= !executed;
    /* Under --free-mem, what a shortage does to the library is the thing being tested. */
    if (!executed && outcome->status == STATUS_ERROR && !lane->worker->setup.free_mib &&
        (outcome->names_memory || arena_is_starved(lane)))
        give_up(outcome, STATUS_OOM, "too little device memory is free for the library to work");

    /* Even a call that failed may have written something. */
    const struct scan scan = {true, tolerance, stage->workspace, candidate->workspace_bytes};
    lane->target.device->enqueue_scan(lane->target.queue, &stage->problem, &scan, slot);
    return executed;
}

struct bound stage_bound(const struct stage *stage, const struct numerics *numerics)
{
    return bound_make(&stage->problem, stage->conv->compute, &stage->reference, numerics);
}

void stage_judge(const struct stage *stage, const struct candidate *candidate,
                 const struct tally *tally, struct trial *trial)
{
    const struct problem *problem = &stage->problem;
    struct checked_execution checked = {stage->conv, problem, tally,
                                        stage_bound(stage, &candidate->numerics), 0};
    if (tally_bad_outputs(tally)) {
        const struct target_lane *target = &stage->lane->target;
        int bytes = dtype_bytes(problem->reference_dtype);
        uint64_t bits = 0;
        target->device->read(target->queue, &bits,
                             (char *)problem->reference + tally_worst_offset(tally) * bytes,
                             (size_t)bytes);
        checked.worst_expected = number_decode(problem->reference_dtype, bits);
    }
    verdict_judge(&checked, trial);
    trial->data_attempt = stage->attempt;
    trial->allowed_error = checked.bound.allowed;
}
