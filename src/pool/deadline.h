/* How long a lane's step may take before it is a hang. Pure.
 *
 * A false hang costs a finding that is not real and a family's quarantine; a late one costs a
 * minute. So every rate here is the slowest plausible, not the usual. */
#pragma once

#include "protocol/board.h"
#include "spec/case.h"
#include "spec/environment.h"

/* For a worker to become ready, or a lane to get its handle: libraries may be on a cold NFS. */
#define DEADLINE_START_SECONDS 300.0

/* What an execution may spend loading libraries and kernels, which any of them can. */
#define DEADLINE_LOADING_SECONDS 30.0

/* For one plan to be compiled. In a worker it queues behind a lock in the library. */
#define DEADLINE_COMPILE_SECONDS 300.0

struct lane_step {
    enum phase phase;
    enum build build;
    int executions;
    const struct conv_case *conv; /* NULL: the lane has no job */
};

/* What all the lanes of the device are doing, this one included. */
struct device_load {
    int busy_lanes;
    double work_seconds; /* the sum of their deadline_work_seconds */
};

/* The longest that the step's own work could take with the device to itself. */
double deadline_work_seconds(enum target_kind target, const struct lane_step *step);

/* The longest that it could take in that company, loading and compiling aside. */
double deadline_shared_seconds(enum target_kind target, const struct lane_step *step,
                               const struct device_load *company);

/* Infinite for an idle lane. `timeout`, unless 0, is the user's deadline for executing; it can
 * only lengthen the others. */
double deadline_seconds(enum target_kind target, const struct lane_step *step,
                        const struct device_load *company, double timeout);
