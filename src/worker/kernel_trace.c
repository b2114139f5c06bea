#include "worker/kernel_trace.h"

/* Hashing a name costs far less than a launch does. Unlike a table of function handles it stays
 * right when a runtime-compiled plan is destroyed and its handle is used again. */
static void hear_launch(void *context, const char *name)
{
    const struct lane *lane = context;
    const struct sink *sink = &lane->worker->sink;
    struct lane_slot *slot = lane->slot;
    uint64_t id = kernel_id(name);
    if (!kernel_set_has(&slot->kernels, id)) {
        sink->kernel(sink->context, id, name);
        kernel_set_add(&slot->kernels, id);
    }
    slot->last_kernel = id;
}

bool kernel_trace_execute(struct lane *lane, const struct candidate *candidate,
                          const struct conv_case *conv, const struct problem *problem,
                          void *workspace, struct outcome *outcome)
{
    const struct target *target = &lane->worker->target;
    const struct kernel_listener listener = {lane, hear_launch};
    lane->slot->kernels = (struct kernel_set){0};
    if (target->trace)
        target->trace(&listener, conv, &candidate->plan);
    bool executed =
        lane->target.library->execute(lane->target.planner, candidate, problem, workspace, outcome);
    if (target->trace)
        target->trace(NULL, conv, &candidate->plan);
    return executed;
}
