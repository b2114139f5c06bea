/* The board: shared memory on which each lane shows what it is doing.
 *
 * It outlives the worker, so the supervisor can see what was in flight at a crash, and it
 * is how deadlines are enforced. Only a lane writes its slot. While the worker lives the
 * supervisor acts only on the atomic fields; the windows are for after a death or a stall, and
 * are treated as possibly corrupt. All zeros is an idle board. */
#pragma once

#include "spec/kernel.h"
#include "spec/plan.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { LANES_MAX = 32, WINDOW_MAX = 64 };

enum phase {
    PHASE_IDLE,    /* no job, or waiting for its turn on the device: no deadline */
    PHASE_LOAD,    /* creating the lane's stream and handle */
    PHASE_PREPARE, /* our own kernels: inputs and the reference. No plan is to blame */
    PHASE_BUILD,   /* asking the library about window[0], which may be PLAN_HEURISTICS */
    PHASE_EXECUTE, /* the plans of the window are on the device */
};

/* Which side of every buffer borders on unmapped memory. */
enum fence_side { FENCE_NONE, FENCE_AFTER, FENCE_BEFORE };

struct lane_slot {
    _Atomic int64_t job_id; /* 0: none */
    _Atomic int phase;
    _Atomic double since;   /* clock_seconds() when this step began */
    _Atomic int executions; /* how many plan executions this step waits for */
    _Atomic int calling;    /* 1 + the index of the plan whose execute call it is in; else 0 */
    _Atomic int fence_side; /* of the latest execution */
    _Atomic int window_count;
    _Atomic bool from_helper; /* this step loads or executes a plan that a helper built */
    struct plan window[WINDOW_MAX];

    /* While it executes: the kernels of the library's latest call, and the one launched last. */
    struct kernel_set kernels;
    _Atomic uint64_t last_kernel;
};

struct board {
    struct lane_slot lanes[LANES_MAX];
};
