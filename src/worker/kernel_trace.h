/* Which kernels a call of the library launches.
 *
 * They go straight onto the lane's slot of the board, where they outlive a crash or a hang. Each
 * name goes to the sink before its kernel is launched, for the same reason. */
#pragma once

#include "worker/lane.h"

/* The library's `execute`. Afterwards `lane->slot->kernels` has what it launched. */
bool kernel_trace_execute(struct lane *lane, const struct candidate *candidate,
                          const struct conv_case *conv, const struct problem *problem,
                          void *workspace, struct outcome *outcome);
