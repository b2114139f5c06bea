/* --fence: executions in which every buffer ends, or begins, at unmapped memory, so that a stray
 * access faults even if it changes no result.
 *
 * They use a second copy of the buffers, and leave the stage's own as it is. A pointer keeps
 * exactly the case's alignment, so fewer than 2 * align bytes lie between a buffer and the fence;
 * up to 255 follow the workspace. */
#pragma once

#include "worker/stage.h"

/* Executes a plan that has just passed twice more, with each side at the fence; nothing may be in
 * flight. A fault ends the worker. Any other failure replaces the trial, and so does `oom`, or
 * `skipped` on a device that cannot fence. */
void fence_check(const struct stage *stage, const struct candidate *candidate, struct trial *trial);
