/* Device memory for the lanes.
 *
 * Each lane keeps its own blocks, up to the worker's budget. What is larger comes from the
 * worker's large arena, and the lane then has the device alone until its job ends. */
#pragma once

#include "worker/lane.h"

/* Each waits for the turn on the device that the size needs, and returns NULL if memory is
 * short. The memory is the lane's until the next call of the same function, or arena_finish. */
char *arena_tensors(struct lane *lane, int64_t bytes);
char *arena_workspace(struct lane *lane, int64_t bytes);

/* Makes the lane's fenced block for a region at least that large, as `map_fenced` does. */
bool arena_fenced(struct lane *lane, int region, int64_t bytes, struct outcome *outcome);

/* Under --free-mem, takes all device memory but that much. The lane must be alone. */
void arena_squeeze(struct lane *lane);
void arena_relax(struct lane *lane); /* frees what arena_squeeze took */

/* Whether so little is free that a library error may be our own doing. */
bool arena_is_starved(struct lane *lane);

/* Gives back, at the end of a job, whatever is too large to keep. */
void arena_finish(struct lane *lane);
