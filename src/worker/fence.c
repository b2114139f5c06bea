#include "worker/fence.h"

#include "worker/arena.h"
#include "worker/task.h"

enum { WORKSPACE_ALIGN = 256 };

static int64_t buffer_bytes(const struct buffer *buffer)
{
    return buffer->span * dtype_bytes(buffer->dtype);
}

static int64_t round_workspace(int64_t bytes)
{
    return (bytes + WORKSPACE_ALIGN - 1) / WORKSPACE_ALIGN * WORKSPACE_ALIGN;
}

/* How much the scan poisons for a workspace. It cannot do less than its two guards. */
static int64_t poisoned_bytes(int64_t workspace_bytes)
{
    return MAX(round_workspace(workspace_bytes), 2 * WORKSPACE_GUARD);
}

/* The stage has placed it at an odd multiple of its alignment. */
static int64_t alignment_of(const struct buffer *buffer)
{
    return (int64_t)((uintptr_t)buffer->data & -(uintptr_t)buffer->data);
}

static bool map_blocks(const struct stage *stage, int64_t workspace_bytes, struct outcome *outcome)
{
    lane_show(stage->lane, PHASE_PREPARE);
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct buffer *buffer = &stage->problem.buffers[role];
        int64_t bytes = buffer_bytes(buffer) + 4 * alignment_of(buffer);
        if (buffer->span > 0 && !arena_fenced(stage->lane, role, bytes, outcome))
            return false;
    }
    return arena_fenced(stage->lane, REGION_WORKSPACE, poisoned_bytes(workspace_bytes), outcome);
}

/* As near the fence as its alignment lets it be. Its guards shrink to what lies between. */
static void move_buffer(struct buffer *buffer, const struct block *block, enum fence_side side)
{
    uintptr_t align = (uintptr_t)alignment_of(buffer), period = 2 * align;
    char *nearest = block->memory + (side == FENCE_AFTER ? block->bytes - buffer_bytes(buffer) : 0);
    uintptr_t past = ((uintptr_t)nearest + align) % period;
    int64_t slack = (int64_t)(side == FENCE_AFTER ? past : (period - past) % period);
    buffer->data = side == FENCE_AFTER ? nearest - slack : nearest + slack;
    buffer->guard = slack / dtype_bytes(buffer->dtype);
}

/* A copy of the stage with that side of each buffer at the fence, and its filling enqueued. */
static struct stage move_stage(const struct stage *stage, enum fence_side side,
                               int64_t workspace_bytes)
{
    struct lane *lane = stage->lane;
    struct stage fenced = *stage;
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (fenced.problem.buffers[role].span > 0)
            move_buffer(&fenced.problem.buffers[role], &lane->fenced[role], side);
    }

    const struct block *block = &lane->fenced[REGION_WORKSPACE];
    char *end = block->memory + block->bytes;
    int64_t poisoned = poisoned_bytes(workspace_bytes);
    char *first = side == FENCE_AFTER ? end - poisoned : block->memory;
    fenced.fenced_workspace = side == FENCE_AFTER ? end - round_workspace(workspace_bytes) : first;
    const struct scan fill = {.workspace = first + WORKSPACE_GUARD,
                              .workspace_bytes = poisoned - 2 * WORKSPACE_GUARD};
    lane->target.device->enqueue_scan(lane->target.queue, &fenced.problem, &fill, 0);
    return fenced;
}

/* It waits for the execution, so that the board still shows this side if it faults. */
static struct trial try_side(const struct stage *stage, const struct candidate *candidate,
                             enum fence_side side)
{
    struct lane *lane = stage->lane;
    struct outcome outcome;
    struct tally tally;
    lane_show(lane, PHASE_EXECUTE);
    lane_show_plan(lane, &candidate->plan, 1);
    struct stage fenced = move_stage(stage, side, candidate->workspace_bytes);
    lane->slot->fence_side = side;
    double tolerance = stage_bound(stage, &candidate->numerics).tolerance;
    if (stage_check(&fenced, candidate, tolerance, 0, &outcome))
        outcome = (struct outcome){0};
    lane_wait(lane, &tally, 1);
    struct trial verdict = task_trial(candidate, &outcome);
    if (verdict.status == STATUS_PASS)
        stage_judge(&fenced, candidate, &tally, &verdict);
    return verdict;
}

void fence_check(const struct stage *stage, const struct candidate *candidate, struct trial *trial)
{
    struct outcome outcome;
    if (!map_blocks(stage, candidate->workspace_bytes, &outcome)) {
        *trial = task_trial(candidate, &outcome);
        return;
    }
    for (enum fence_side side = FENCE_AFTER; side <= FENCE_BEFORE; side++) {
        struct trial verdict = try_side(stage, candidate, side);
        if (verdict.status == STATUS_PASS)
            continue;
        verdict.kernels = trial->kernels;
        verdict.executions = trial->executions + 1;
        verdict.failures = status_failed(verdict.status);
        *trial = verdict;
        trial_note_only_fenced(trial);
        return;
    }
}
