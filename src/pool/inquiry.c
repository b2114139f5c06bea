#include "pool/supervisor.h"

#include "pool/lane_report.h"
#include "protocol/helper_message.h"

#include <stdio.h>
#include <string.h>

static const char *const fault_nouns[] = {
    [FAULT_CRASH] = "crash",
    [FAULT_HANG] = "hang",
    [FAULT_GARBLED] = "corruption",
    [FAULT_KILLED] = "kill",
};

/* The suspects that finished alone have their true results; the others run as usual. */
static void release_suspects(struct pool *pool, struct device_state *state)
{
    while (state->suspects.count > 0) {
        struct pending_job *pending = state->suspects.items[--state->suspects.count];
        if (pending->complete)
            queue_report(pool, state, pending);
        else
            queue_put_back(pool, state, pending);
    }
}

static void add_failure(struct pool *pool, struct pending_job *pending, const struct trial *trial)
{
    pool->probe_crashes += pending->job.probe && trial_crashed(trial);
    pool->fence_faults += trial_is_fence_fault(trial);
    if (trial_is_fence_fault(trial) && pool_refuses_fenced(pool))
        pool_note(pool,
                  "the fence has had %d faults, so under --stop-on-hang nothing more is fenced",
                  pool->fence_faults);
    ARRAY_PUSH(&pending->result.trials, *trial);
    pending->faulted = true;
}

static struct trial trial_of_fault(const struct plan *plan, const struct fault *fault)
{
    struct trial trial = trial_make(plan, fault->kind == FAULT_HANG ? STATUS_HANG : STATUS_CRASH);
    trial.executions = trial.failures = 1;
    return trial;
}

/* Stores the trial of a plan that faulted, and sees to the rest of its job. */
static void record_fault(struct pool *pool, struct device_state *state, struct pending_job *pending,
                         const struct trial *trial)
{
    /* A plan that faults although it was to be left out would do so for ever. */
    bool again = pending_job_has_settled(pending, trial->plan.name);
    if (!again)
        add_failure(pool, pending, trial);
    if (pool->options.quarantine && (trial->status == STATUS_HANG || !pending->job.probe))
        quarantine_count_fault(&pool->quarantine, &pending->job.conv, trial,
                               pool->states.count > 1 ? state->public.device : -1);
    pool_publish_quarantine(pool, pending);
    if (again || pool->hung || pending->job.probe ||
        strcmp(pending->job.plan, trial->plan.name) == 0)
        queue_report_unfinished(pool, state, pending);
    else
        queue_put_back(pool, state, pending);
}

/* A worker fences only a plan that has just passed, so this fault is the fence's doing. */
static void blame_fence(struct trial *trial, const struct fault *fault, enum fence_side side)
{
    trial->status = STATUS_OVERRUN;
    string_copy(trial->error_class, sizeof trial->error_class, CLASS_FENCE);
    snprintf(trial->detail, sizeof trial->detail,
             DETAIL_FENCE " %s of a buffer, and passes without it: %.*s",
             side == FENCE_AFTER ? "past the end" : "before the start", DETAIL_MAX - 96,
             fault->detail);
}

static void blame_plan(struct pool *pool, struct device_state *state, struct pending_job *pending,
                       const struct fault *fault, const struct suspect *suspect)
{
    struct trial trial = trial_of_fault(&suspect->plan, fault);
    trial.kernels = suspect->kernels;
    string_copy(trial.error_class, sizeof trial.error_class, fault->error_class);
    snprintf(trial.detail, sizeof trial.detail, "%s%.*s",
             suspect->phase == PHASE_BUILD ? "while planning: " : "", DETAIL_MAX - 32,
             fault->detail);
    if (fault->kind == FAULT_CRASH && suspect->fence_side != FENCE_NONE)
        blame_fence(&trial, fault, suspect->fence_side);
    if (fault->kind == FAULT_HANG && suspect->fence_side != FENCE_NONE)
        trial_note_only_fenced(&trial);
    if (fault->kind == FAULT_KILLED) {
        trial = trial_make(&suspect->plan, STATUS_OOM);
        string_copy(trial.detail, sizeof trial.detail, "the system killed the worker");
    }
    pool_note(pool, "device %d: %s in %s, alone: %s", state->public.device,
              status_name(trial.status), trial.plan.name, case_format(&pending->job.conv).text);
    record_fault(pool, state, pending, &trial);
}

/* A job that any device may run gives no trial of the second hang: that the family hangs is known,
 * and which plan of its window hung is only likely. A pinned job is there to tell devices apart,
 * and without its trial the first device would bear the blame alone. */
bool inquiry_blame_known_hang(struct pool *pool, struct device_state *state)
{
    struct pending_job *pending =
        pending_list_find(&state->suspects, blame_next_job(&state->blame));
    for (size_t i = 0; i < pending->in_flight.count; i++) {
        struct trial trial = trial_of_fault(&pending->in_flight.items[i], &state->blame.fault);
        int first = quarantine_hung_device(&pool->quarantine, &pending->job.conv, trial.plan.name);
        if (first < 0 || first == state->public.device)
            continue;
        pool_note(pool,
                  "device %d: %s was in flight, and has hung on device %d, so it is not "
                  "tried alone",
                  state->public.device, trial.plan.name, first);
        snprintf(trial.detail, sizeof trial.detail,
                 "%.120s; " DETAIL_NOT_TRIED_ALONE ", since its family had hung on device %d",
                 state->blame.fault.detail, first);
        state->blame.open = false;
        pending->result.workers_lost++;
        if (pending->pinned) {
            record_fault(pool, state, pending_list_remove(&state->suspects, pending), &trial);
        } else {
            quarantine_widen_hang(&pool->quarantine, &pending->job.conv, trial.plan.name);
            pool_publish_quarantine(pool, NULL);
        }
        release_suspects(pool, state);
        return true;
    }
    return false;
}

/* Our own kernels or bookkeeping failed on this job, or else the device is failing. */
static void skip_job(struct pool *pool, struct device_state *state, struct pending_job *pending,
                     const struct fault *fault)
{
    pool_note(pool, "device %d: a %s outside any plan, so this case is skipped: %s",
              state->public.device, fault_nouns[fault->kind], case_format(&pending->job.conv).text);
    pending_job_skip_rest(pending, "the worker was lost outside any plan");
    queue_report(pool, state, pending);
}

/* What is left of a report from the line at that position on. */
static const char *report_line(const struct text *report, size_t position)
{
    const char *line = text_string(report);
    while (position-- > 0)
        line = strchr(line, '\n') + 1;
    return line;
}

static void note_company(const struct pool *pool, const struct device_state *state)
{
    for (size_t i = 0; i < state->blame.fault.suspect_count; i++) {
        const char *line = report_line(&state->public.company, i);
        pool_note(pool, "  %.*s", (int)strcspn(line, "\n"), line);
    }
}

/* A detail has no room for the whole company, nor always for the likeliest's whole window. */
static void describe_likeliest(const struct device_state *state, const struct suspect *suspect,
                               bool tried, char detail[DETAIL_MAX])
{
    const struct fault *fault = &state->blame.fault;
    size_t position = 0;
    while (fault->suspects[position].job_id != suspect->job_id)
        position++;
    const char *line = report_line(&state->public.company, position);
    struct text text = {0};
    text_printf(&text, "%.120s; %s; the likeliest of %zu in flight was %.*s", fault->detail,
                tried ? "nothing does it alone" : DETAIL_NOT_TRIED_ALONE, fault->suspect_count,
                (int)strcspn(line, "\n"), line);
    if (!string_copy(detail, DETAIL_MAX, text.data))
        memcpy(detail + DETAIL_MAX - sizeof "...", "...", sizeof "...");
    text_free(&text);
}

/* The inquiry built its plans in the worker, so it has not tried those of helpers. */
static void doubt_helpers(struct pool *pool, const struct fault *fault)
{
    for (size_t i = 0; pool->helpers > 0 && i < fault->suspect_count; i++) {
        if (!fault->suspects[i].from_helper)
            continue;
        pool->helpers = 0;
        pool_note(pool,
                  "a helper's build of %s may be to blame, so workers now compile for themselves, "
                  "which is slower",
                  fault->suspects[i].plan.name);
    }
}

/* Stores a fault that no plan was shown to cause, on the job of the likeliest. */
static void record_company(struct pool *pool, struct device_state *state,
                           const struct suspect *suspect)
{
    const struct fault *fault = &state->blame.fault;
    struct pending_job *likeliest = pending_list_find(&state->suspects, suspect->job_id);
    bool tried = likeliest->complete;
    bool named =
        !tried && suspect->plan_known && !pending_job_has_settled(likeliest, suspect->plan.name);
    struct plan nobody = {
        .name = PLAN_COMPANY, .reach = REACH_EXPLICIT, .build = likeliest->job.selection.build};
    struct trial trial = trial_of_fault(named ? &suspect->plan : &nobody, fault);
    string_copy(trial.error_class, sizeof trial.error_class, CLASS_COMPANY);
    trial.executions += tried;
    if (named)
        trial.kernels = suspect->kernels;
    describe_likeliest(state, suspect, tried, trial.detail);
    if (named && suspect->fence_side != FENCE_NONE)
        trial_note_only_fenced(&trial);
    pool_note(pool, "device %d: the %s is stored as unconfirmed; in flight, likeliest first:",
              state->public.device, fault_nouns[fault->kind]);
    note_company(pool, state);
    add_failure(pool, likeliest, &trial);
    likeliest->result.workers_lost++;

    if (tried) {
        doubt_helpers(pool, fault);
        for (size_t i = 0; i < state->suspects.count; i++)
            pending_job_add_marker(state->suspects.items[i], PLAN_COMPANY,
                                   "in flight at a fault that nothing causes alone");
        bool counts = fault->kind == FAULT_HANG || !likeliest->job.probe;
        const char *rule = pool->options.quarantine && counts
                               ? quarantine_count_company(&pool->quarantine, &likeliest->job.conv)
                               : NULL;
        if (rule)
            pool_note(pool, "faults keep coming in company, so these cases now run alone: %s",
                      rule);
        return;
    }
    if (pool->options.quarantine) {
        quarantine_add_case(&pool->quarantine, &likeliest->job.conv);
        pool_publish_quarantine(pool, likeliest);
    }
    queue_report_unfinished(pool, state, pending_list_remove(&state->suspects, likeliest));
}

/* Acts on a decision that ends an inquiry without a culprit. */
static void close_without_culprit(struct pool *pool, struct device_state *state,
                                  const struct decision *decision)
{
    if (decision->kind == BLAME_COMPANY)
        record_company(pool, state, &decision->suspect);
    else
        pool_note(pool, "device %d: the %s was not reproduced, and nothing is blamed for it",
                  state->public.device, fault_nouns[state->blame.fault.kind]);
    release_suspects(pool, state);
}

void inquiry_give_up(struct pool *pool, struct device_state *state)
{
    if (!state->blame.open)
        return;
    struct worker_handle *worker = &state->workers[WORKER_REGULAR];
    if (worker->jobs.count > 0) {
        worker_handle_abandon(worker);
        pending_list_put_first(&state->suspects, pending_list_take_first(&worker->jobs));
    }
    struct decision decision = blame_give_up(&state->blame);
    close_without_culprit(pool, state, &decision);
}

void inquiry_hear_finished(struct pool *pool, struct device_state *state,
                           struct pending_job *pending)
{
    pending->complete = true;
    ARRAY_PUSH(&state->suspects, pending);
    bool quarantined = false;
    for (size_t i = 0; i < state->suspects.count; i++)
        quarantined |= state->suspects.items[i]->quarantine_seen < pool->quarantine_posted;
    struct decision decision = blame_job_finished(&state->blame, quarantined);
    if (decision.kind != BLAME_RERUN)
        close_without_culprit(pool, state, &decision);
}

/* Says how isolated the worker's only job was, and makes it the suspect if the board does not. */
static void note_isolation(struct worker_handle *worker)
{
    struct fault *fault = &worker->fault;
    if (worker->posted != 1)
        return;
    const struct pending_job *pending = worker->jobs.items[0];
    if (worker->alone)
        fault->isolation = ISOLATION_FRESH;
    else if (pending->job.alone || pending->job.timed)
        fault->isolation = worker->jobs_done == 0 ? ISOLATION_FRESH : ISOLATION_ALONE;
    if (fault->suspect_count > 0)
        return;
    bool loading = false;
    for (int i = 0; i < LANES_MAX; i++)
        loading |= worker->process.board->lanes[i].phase == PHASE_LOAD;
    fault->suspects[fault->suspect_count++] =
        (struct suspect){.job_id = pending->id, .phase = loading ? PHASE_LOAD : PHASE_IDLE};
}

static void keep_plans_in_flight(struct pending_job *pending, const struct suspect *suspect,
                                 const struct board *board)
{
    pending->in_flight.count = 0;
    for (int i = 0; i < suspect->plan_count; i++) {
        struct plan plan = board->lanes[suspect->lane].window[i];
        if (plan_is_sound(&plan) && !pending_job_has_settled(pending, plan.name))
            ARRAY_PUSH(&pending->in_flight, plan);
    }
}

static void open_inquiry(struct pool *pool, struct device_state *state,
                         struct worker_handle *worker)
{
    const struct fault *fault = &state->blame.fault;
    text_clear(&state->public.company);
    lane_report_append(&state->public.company, fault, worker);
    for (size_t i = 0; i < fault->suspect_count; i++) {
        struct pending_job *pending = pending_list_find(&worker->jobs, fault->suspects[i].job_id);
        keep_plans_in_flight(pending, &fault->suspects[i], worker->process.board);
        ARRAY_PUSH(&state->suspects, pending_list_remove(&worker->jobs, pending));
    }
    queue_put_all_back(pool, state, &worker->jobs);
    pool_note(pool, "device %d: a %s with %zu case%s in flight: %s", state->public.device,
              fault_nouns[fault->kind], fault->suspect_count, PLURAL(fault->suspect_count),
              fault->detail);
    if (pool->hung)
        inquiry_give_up(pool, state);
}

/* A compilation that misses its deadline says nothing of the device, and costs only its plan. The
 * worker's jobs stay with it, to be recalled. */
static bool skip_slow_compilation(const struct pool *pool, const struct device_state *state,
                                  struct worker_handle *worker)
{
    const struct suspect *slow = blame_slow_compilation(&worker->fault);
    struct pending_job *pending = slow ? pending_list_find(&worker->jobs, slow->job_id) : NULL;
    if (!pending || pending_job_has_settled(pending, slow->plan.name))
        return false;
    struct trial trial = trial_make(&slow->plan, STATUS_SKIPPED);
    string_copy(trial.detail, sizeof trial.detail, REASON_SLOW_COMPILATION);
    ARRAY_PUSH(&pending->result.trials, trial);
    pool_note(pool, "device %d: %s was still compiling after %s, and is skipped: %s",
              state->public.device, trial.plan.name, label_duration(slow->waited).text,
              case_format(&pending->job.conv).text);
    return true;
}

bool inquiry_hear_fault(struct pool *pool, struct device_state *state, enum worker_role role)
{
    struct worker_handle *worker = &state->workers[role];
    const struct fault *fault = &worker->fault;
    if (skip_slow_compilation(pool, state, worker))
        return false;
    state->public.faults++;
    if (pool->hung) /* on another device, a moment ago */
        return false;
    pool->hung |= fault->kind == FAULT_HANG && pool->options.stop_on_hang;
    note_isolation(worker);

    bool reproduced = state->blame.open;
    struct decision decision = blame_fault(&state->blame, fault);
    if (decision.kind == BLAME_RERUN)
        open_inquiry(pool, state, worker);
    if (decision.kind == BLAME_RERUN || decision.kind == BLAME_DEVICE)
        return decision.kind == BLAME_DEVICE;

    struct pending_job *pending = pending_list_take_first(&worker->jobs);
    pending->result.workers_lost += 1 + reproduced;
    bool short_of_memory = queue_free_mib(pool, pending) > 0;
    release_suspects(pool, state);
    if (decision.kind == BLAME_PLAN)
        blame_plan(pool, state, pending, fault, &decision.suspect);
    else
        skip_job(pool, state, pending, fault);
    return decision.kind == BLAME_JOB && !short_of_memory;
}

/* An interrupted run is resumed, and then meets its crashes again with the rest of their cases.
 * It will not meet what has been quarantined. */
static void report_faulted(struct pool *pool, struct device_state *state, pending_list *jobs,
                           bool resumable)
{
    for (size_t i = jobs->count; i-- > 0;) {
        struct pending_job *pending = jobs->items[i];
        if (pending->faulted && (!resumable || pending->caused_quarantine))
            queue_report_unfinished(pool, state, pending_list_remove(jobs, pending));
    }
}

bool inquiry_wants_overtime(const struct device_state *state, double overtime)
{
    const double suspicious_seconds = 2;
    const double inquiry_seconds = 10;
    for (int role = 0; role < WORKER_ROLES; role++) {
        const struct worker_handle *worker = &state->workers[role];
        if (worker->state == WORKER_ENDING && worker->end == END_FAULT)
            return true;
        bool retrying = role == WORKER_REGULAR && state->blame.open;
        if (worker->state == WORKER_READY && !retrying &&
            watch_longest_execution(&worker->watch) > overtime + suspicious_seconds)
            return true;
    }
    return state->blame.open && state->blame.fault.kind != FAULT_HANG && overtime < inquiry_seconds;
}

/* The end of a run may come before a deadline, and would then hide a hang. */
static void note_stall(const struct pool *pool, struct device_state *state,
                       const struct worker_handle *worker)
{
    if (watch_longest_execution(&worker->watch) < STALL_SECONDS)
        return;
    struct fault fault = {.kind = FAULT_HANG};
    struct text *stall = &state->public.stall;
    watch_read_suspects(&worker->watch, worker->process.board, &worker->jobs, &fault);
    blame_rank(&fault);
    lane_report_append(stall, &fault, worker);
    if (stall->length > 0)
        pool_note(pool, "device %d may have hung: at the end it had been %.*s",
                  state->public.device, (int)strcspn(stall->data, "\n"), stall->data);
}

void inquiry_wind_up(struct pool *pool, struct device_state *state, enum pool_outcome outcome)
{
    bool resumable = outcome == POOL_INTERRUPTED || outcome == POOL_FAILED;
    text_clear(&state->public.stall);
    if (outcome == POOL_TIME_UP)
        inquiry_give_up(pool, state);
    for (int role = 0; role < WORKER_ROLES; role++) {
        struct worker_handle *worker = &state->workers[role];
        if (worker->jobs.count > 0) {
            note_stall(pool, state, worker);
            worker_handle_abandon(worker);
        }
        report_faulted(pool, state, &worker->jobs, resumable);
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        report_faulted(pool, state, &state->queues[queue], resumable);
    report_faulted(pool, state, &state->suspects, resumable);
}
