#include "pool/supervisor.h"

#include "base/clock.h"

#include <string.h>

enum { LOSSES_MAX = 3 }; /* of a worker, in a row and with no plan to blame */

/* The wait before another try, for a driver that is still cleaning up or memory that others will
 * free. */
static const double retry_seconds[TARGET_COUNT] = {[TARGET_CUDNN] = 5, [TARGET_HOST] = 0.05};

static void post_setup(const struct pool *pool, struct worker_handle *worker, int device,
                       enum worker_role role, int64_t free_mib, bool profiled)
{
    const struct pool_options *options = &pool->options;
    for (size_t i = 0; i < options->rule_count; i++)
        worker_handle_post_rule(worker, options->rules[i].role, options->rules[i].text);
    pool_post_quarantine(pool, worker);

    struct message_setup setup = {
        .target = options->target,
        .device = device,
        .helpers = role == WORKER_FRESH ? 0 : pool->helpers,
        .compile_seconds = pool->compile_seconds,
        .single_plans = profiled,
        .run_hazards = options->run_hazards,
        .no_kernels = options->no_kernels,
        .free_mib = free_mib,
        .max_time_us = options->max_time_us,
        .max_workspace = options->max_workspace,
    };
    for (int build = 0; build < BUILD_COUNT; build++)
        setup.lanes[build] = role == WORKER_FRESH ? 1 : options->lanes[build];
    string_copy(setup.cudnn_folder, sizeof setup.cudnn_folder, options->cudnn_folder);
    worker->helpers = setup.helpers;
    channel_post(&worker->process.channel, MESSAGE_SETUP, &setup, sizeof setup);
}

bool device_start(struct pool *pool, struct device_state *state, enum worker_role role,
                  int64_t free_mib)
{
    struct worker_handle *worker = &state->workers[role];
    struct error error;
    if (!worker_handle_start(worker, text_string(&pool->loader_path), &pool->options,
                             &pool->kernel_names, &error)) {
        device_count_loss(pool, state, &error);
        return false;
    }
    post_setup(pool, worker, state->public.device, role, free_mib, state->profiled);
    return true;
}

void device_recall_jobs(struct pool *pool, struct device_state *state, enum worker_role role)
{
    struct worker_handle *worker = &state->workers[role];
    if (role == WORKER_REGULAR && state->blame.open && worker->jobs.count > 0)
        pending_list_put_first(&state->suspects, pending_list_take_first(&worker->jobs));
    queue_put_all_back(pool, state, &worker->jobs);
    worker->posted = 0;
}

void device_retire(struct pool *pool, struct device_state *state, const struct error *reason)
{
    if (state->public.retired)
        return;
    state->public.retired = true;
    state->public.retirement = *reason;
    if (state->public.started)
        pool_note(pool, "device %d is retired: %s", state->public.device, reason->message);
    for (enum worker_role role = 0; role < WORKER_ROLES; role++) {
        worker_handle_dismiss(&state->workers[role]);
        device_recall_jobs(pool, state, role);
    }
    inquiry_give_up(pool, state);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        queue_put_all_back(pool, state, &state->queues[queue]);
}

void device_count_loss(struct pool *pool, struct device_state *state, const struct error *reason)
{
    if (!state->public.started || ++state->losses >= LOSSES_MAX) {
        device_retire(pool, state, reason);
        return;
    }
    pool_note(pool, "device %d: %s; trying again", state->public.device, reason->message);
    state->retry_at = clock_seconds() + (state->losses - 1) * retry_seconds[pool->options.target];
}

void device_watch(struct device_state *state, double elapsed)
{
    struct pool_device *device = &state->public;
    device->oldest_seconds = device->still_seconds = 0;
    for (int role = 0; role < WORKER_ROLES; role++) {
        struct worker_handle *worker = &state->workers[role];
        worker_handle_watch(worker, elapsed);
        if (worker->jobs.count > 0) {
            device->oldest_seconds = watch_longest_execution(&worker->watch);
            device->still_seconds = watch_standstill(&worker->watch);
            if (state->profiled && worker_handle_is_alive(worker))
                time_profile_sample(&state->profile, worker->process.board, &worker->jobs, elapsed);
        }
    }
}

void device_note_profile(const struct pool *pool, struct device_state *state)
{
    struct text lines = {0};
    time_profile_format(&state->profile, &lines);
    if (lines.length > 0)
        pool_note(pool, "device %d had jobs for %s:", state->public.device,
                  label_duration(state->profile.seconds).text);
    for (const char *line = text_string(&lines); *line; line = strchr(line, '\n') + 1)
        pool_note(pool, "%.*s", (int)strcspn(line, "\n"), line);
    text_free(&lines);
    time_profile_free(&state->profile);
}

bool device_has_jobs(const struct device_state *state)
{
    size_t count = state->suspects.count;
    for (int role = 0; role < WORKER_ROLES; role++)
        count += state->workers[role].jobs.count;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        count += state->queues[queue].count;
    return count > 0;
}

void device_drop_jobs(struct device_state *state)
{
    for (int role = 0; role < WORKER_ROLES; role++) {
        struct worker_handle *worker = &state->workers[role];
        if (worker->jobs.count > 0)
            worker_handle_abandon(worker);
        pending_list_free(&worker->jobs);
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        pending_list_free(&state->queues[queue]);
    pending_list_free(&state->suspects);
    state->blame.open = false;
}
