#include "pool/deadline.h"

#include "base/memory.h"

#include <math.h>

struct pace {
    double multiply_adds_per_second;
    double bytes_per_second;
    double seconds_per_term;  /* when one thread walks a whole reduction */
    double seconds_per_group; /* when each has launches of its own */
    double floor_seconds;
};

static const struct pace paces[TARGET_COUNT] = {
    [TARGET_CUDNN] = {5e9, 2e9, 1e-6, 1e-3, DEADLINE_LOADING_SECONDS},
    [TARGET_HOST] = {5e6, 5e6, 0, 0, 10},
};

/* Planning is the CPU's work. */
static const double build_seconds[BUILD_COUNT] = {
    [BUILD_PRECOMPILED] = 120, [BUILD_RUNTIME] = DEADLINE_COMPILE_SECONDS};

/* Filling the inputs and computing the reference, in executions. */
enum { PREPARE_EXECUTIONS = 4 };

/* An engine that launches groups one by one runs this many side by side. */
enum { GROUP_STREAMS = 8 };

static double execution_seconds(const struct pace *pace, const struct conv_case *conv)
{
    /* A naive backward-data kernel also visits the terms that fall between strides. */
    double terms = (double)case_reduction_length(conv);
    double outputs = (double)case_shape(conv, case_output(conv)).elements;
    double rounds = ceil((double)conv->groups / GROUP_STREAMS);
    return MAX(case_work(conv), outputs * terms) / pace->multiply_adds_per_second +
           (double)case_tensor_bytes(conv) / pace->bytes_per_second +
           rounds * terms * pace->seconds_per_term + (double)conv->groups * pace->seconds_per_group;
}

double deadline_work_seconds(enum target_kind target, const struct lane_step *step)
{
    if (!step->conv || (step->phase != PHASE_PREPARE && step->phase != PHASE_EXECUTE))
        return 0;
    int executions = step->phase == PHASE_PREPARE ? PREPARE_EXECUTIONS : MAX(step->executions, 1);
    return executions * execution_seconds(&paces[target], step->conv);
}

double deadline_shared_seconds(enum target_kind target, const struct lane_step *step,
                               const struct device_load *company)
{
    /* It may wait for all that the others have queued, and then get only its share while they
     * queue more. */
    double own = deadline_work_seconds(target, step);
    return MAX(company->work_seconds - own, 0) + own * MAX(company->busy_lanes, 1);
}

double deadline_seconds(enum target_kind target, const struct lane_step *step,
                        const struct device_load *company, double timeout)
{
    double work = deadline_shared_seconds(target, step, company);
    switch (step->phase) {
    case PHASE_LOAD:
        return MAX(timeout, DEADLINE_START_SECONDS + work);
    case PHASE_BUILD:
        return MAX(timeout, build_seconds[step->build] + work);
    case PHASE_PREPARE:
        return MAX(timeout, 2 * paces[target].floor_seconds + work);
    case PHASE_EXECUTE:
        return timeout > 0 ? timeout : paces[target].floor_seconds + work;
    default:
        return INFINITY;
    }
}
