/* One job from start to end: plan, execute, send, and account for the time. */
#include "worker/task.h"

#include "base/clock.h"
#include "worker/arena.h"

#include <stdlib.h>

/* A plan's result decides the reach and uses of those behind it. So when a helper's plan comes
 * into doubt, the whole job starts again; the helpers' other plans are still at hand. */
static void plan_and_execute(struct task *task)
{
    for (;;) {
        size_t doubts = task->doubted.count;
        task_plan(task);
        task_execute(task);
        if (task->doubted.count == doubts)
            return;
        arena_finish(task->lane);
        lane_leave(task->lane);
        task_restart(task);
    }
}

struct message_done task_run(struct lane *lane, const struct message_job *order)
{
    struct task task = {.lane = lane, .order = order, .job = &order->job};
    double start = clock_seconds();
    lane->alone_seconds = lane->waiting_seconds = 0;
    lane->slot->job_id = order->id;

    if (lane->worker->setup.free_mib) {
        /* Planning loads kernels too, so it must feel the shortage. */
        lane_enter(lane, true);
        arena_squeeze(lane);
    }
    plan_and_execute(&task);

    /* Another lane's fault makes the library refuse sound plans, so check the device first. */
    lane_show(lane, PHASE_PREPARE);
    if (task.verdicts.count || task.built.count == 0)
        lane_wait(lane, NULL, 0);
    task_send(&task);
    arena_finish(lane);
    lane_leave(lane);
    lane->target.library->close_case(lane->target.planner);
    lane_show(lane, PHASE_IDLE);
    free(task.built.items);
    free(task.verdicts.items);
    free(task.doubted.items);

    double seconds = clock_seconds() - start - lane->waiting_seconds;
    double charged = lane->alone_seconds +
                     (seconds - lane->alone_seconds) / lane->worker->setup.lanes[lane->build];
    return (struct message_done){
        .id = order->id,
        .engines_listed = task.engines_listed,
        .device_seconds = charged,
        .reference_seconds = seconds > 0 ? task.reference_seconds * charged / seconds : 0,
        .peak_device_bytes = lane->worker->peak_bytes,
    };
}
