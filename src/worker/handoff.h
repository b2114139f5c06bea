/* Builds runtime-compiled plans through the worker's helpers, since one process compiles only one
 * plan at a time.
 *
 * A plan that is built without a GPU and then loaded is not always the one that a program gets, so
 * only its pass is taken on trust. What a helper refuses, what does not load and what fails is
 * built in the worker, whose answer stands. So is a plan that is timed, or that reproduces a
 * failure. */
#pragma once

#include "worker/task.h"

/* Whether the job's runtime-compiled plans go to helpers. */
bool handoff_serves(const struct task *task);

/* Starts a helper on the plan, for a handoff_build that is to come. */
void handoff_request(const struct task *task, const struct plan *plan);

/* As the library's `build`. The outcome may also be that of a lost helper: `crash`, `oom` or
 * `skipped`. */
bool handoff_build(const struct task *task, struct candidate *candidate, struct outcome *outcome);

/* Whether a build failed for want of its helper, so that the library never refused the plan. */
bool handoff_lost_helper(const struct outcome *outcome);
