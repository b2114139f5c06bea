#include "pool/watch.h"

#include "pool/deadline.h"

#include <math.h>
#include <string.h>

static enum phase read_phase(const struct lane_slot *slot)
{
    int phase = slot->phase;
    return phase >= PHASE_IDLE && phase <= PHASE_EXECUTE ? (enum phase)phase : PHASE_IDLE;
}

/* Starts the lane's clock again if it has moved on to another step. */
static struct lane_step follow_lane(struct lane_watch *lane, const struct lane_slot *slot,
                                    const pending_list *jobs, double elapsed)
{
    struct lane_watch now = {
        .since = slot->since, .job_id = slot->job_id, .phase = read_phase(slot)};
    bool same_time = now.since == lane->since || isnan(now.since);
    if (same_time && now.job_id == lane->job_id && now.phase == lane->phase)
        lane->waited += elapsed;
    else
        *lane = now;

    lane->compiling = lane->phase == PHASE_BUILD && slot->window[0].build == BUILD_RUNTIME;
    struct lane_step step = {.phase = lane->phase, .executions = slot->executions};
    const struct pending_job *pending = lane->job_id ? pending_list_find(jobs, lane->job_id) : NULL;
    if (pending) {
        step.conv = &pending->job.conv;
        step.build = lane->compiling ? BUILD_RUNTIME : pending->job.selection.build;
    }
    return step;
}

static bool is_overdue(const struct lane_watch *lane)
{
    return lane->phase != PHASE_IDLE && lane->waited > lane->allowed;
}

bool watch_advance(struct watch *watch, const struct board *board, const pending_list *jobs,
                   double elapsed)
{
    struct lane_step steps[LANES_MAX];
    struct device_load company = {0};
    bool moved = false; /* a lane that waits for a helper is idle, and says so every second */
    for (int i = 0; i < LANES_MAX; i++) {
        double since = watch->lanes[i].since;
        steps[i] = follow_lane(&watch->lanes[i], &board->lanes[i], jobs, elapsed);
        moved |= watch->lanes[i].since > since;
        company.busy_lanes += steps[i].phase != PHASE_IDLE;
        company.work_seconds += deadline_work_seconds(watch->target, &steps[i]);
    }

    bool hung = false;
    for (int i = 0; i < LANES_MAX; i++) {
        struct lane_watch *lane = &watch->lanes[i];
        if (lane->phase == PHASE_IDLE)
            continue;
        lane->allowed = fmax(lane->allowed,
                             deadline_seconds(watch->target, &steps[i], &company, watch->timeout));
        lane->plausible =
            fmax(lane->plausible, deadline_shared_seconds(watch->target, &steps[i], &company));
        hung |= is_overdue(lane);
    }
    watch->since_message += elapsed;
    watch->silence =
        company.busy_lanes == 0 && !moved && jobs->count > 0 ? watch->silence + elapsed : 0;
    return hung || watch->silence > DEADLINE_START_SECONDS;
}

void watch_hear(struct watch *watch)
{
    watch->silence = watch->since_message = 0;
}

static const struct lane_watch *latest_lane(const struct watch *watch)
{
    const struct lane_watch *latest = NULL;
    for (const struct lane_watch *lane = watch->lanes; lane < watch->lanes + LANES_MAX; lane++)
        if (is_overdue(lane) &&
            (!latest || lane->waited - lane->allowed > latest->waited - latest->allowed))
            latest = lane;
    return latest;
}

bool watch_may_be_loading(struct watch *watch, int64_t page_faults, double elapsed)
{
    const double quiet_seconds = 1;
    const struct lane_watch *lane = latest_lane(watch);
    if (!lane || watch->timeout == 0 || watch->target != TARGET_CUDNN)
        return false;
    watch->since_page_fault =
        page_faults == watch->page_faults ? watch->since_page_fault + elapsed : 0;
    watch->page_faults = page_faults;
    double grace = DEADLINE_LOADING_SECONDS;
    for (int i = 0; i < LANES_MAX; i++)
        if (watch->lanes[i].compiling && !is_overdue(&watch->lanes[i]))
            grace = DEADLINE_COMPILE_SECONDS;
    return watch->since_page_fault < quiet_seconds && lane->waited < lane->allowed + grace;
}

double watch_waited(const struct watch *watch)
{
    const struct lane_watch *lane = latest_lane(watch);
    return lane ? lane->waited : watch->silence;
}

double watch_longest_execution(const struct watch *watch)
{
    double longest = 0;
    for (const struct lane_watch *lane = watch->lanes; lane < watch->lanes + LANES_MAX; lane++)
        if (lane->phase == PHASE_PREPARE || lane->phase == PHASE_EXECUTE)
            longest = fmax(longest, lane->waited);
    return longest;
}

double watch_standstill(const struct watch *watch)
{
    return fmin(watch_longest_execution(watch), watch->since_message);
}

static void read_plan(const struct lane_slot *slot, struct suspect *suspect)
{
    int count = suspect->phase == PHASE_BUILD ? 1 : slot->window_count;
    if (count < 1 || count > WINDOW_MAX)
        return;
    int calling = suspect->phase == PHASE_EXECUTE ? slot->calling : 0;
    suspect->calling = calling >= 1 && calling <= count;
    struct plan plan = slot->window[suspect->calling ? calling - 1 : 0];
    if (!plan_is_sound(&plan))
        return;
    suspect->plan = plan;
    suspect->plan_count = count;
    suspect->from_helper = slot->from_helper;
    int side = slot->fence_side;
    suspect->fence_side = side == FENCE_AFTER || side == FENCE_BEFORE ? side : FENCE_NONE;
    suspect->plan_known = count == 1 || suspect->calling;
    suspect->last_kernel = slot->last_kernel;
    struct kernel_set kernels = slot->kernels;
    if (suspect->plan_known && (unsigned)kernels.count <= KERNEL_SET_MAX)
        suspect->kernels = kernels;
}

static bool is_listed(const struct fault *fault, int64_t job_id)
{
    for (size_t i = 0; i < fault->suspect_count; i++)
        if (fault->suspects[i].job_id == job_id)
            return true;
    return false;
}

void watch_read_suspects(const struct watch *watch, const struct board *board,
                         const pending_list *jobs, struct fault *fault)
{
    fault->suspect_count = 0;
    for (int i = 0; i < LANES_MAX; i++) {
        const struct lane_slot *slot = &board->lanes[i];
        const struct lane_watch *lane = &watch->lanes[i];
        struct suspect suspect = {.job_id = slot->job_id, .lane = i, .phase = read_phase(slot)};
        if (!pending_list_find(jobs, suspect.job_id) || is_listed(fault, suspect.job_id))
            continue;
        if (suspect.job_id == lane->job_id && suspect.phase == lane->phase) {
            suspect.waited = lane->waited;
            suspect.since = isnan(lane->since) ? 0 : lane->since;
            suspect.overdue = is_overdue(lane);
        }
        if (suspect.phase == PHASE_BUILD || suspect.phase == PHASE_EXECUTE)
            read_plan(slot, &suspect);
        fault->suspects[fault->suspect_count++] = suspect;
    }
    const struct lane_watch *latest = latest_lane(watch);
    fault->explained = fault->kind == FAULT_HANG && latest && latest->waited < latest->plausible;
}
