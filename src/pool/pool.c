#include "pool/supervisor.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "pool/deadline.h"
#include "pool/locate.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>

#define WATCH_SECONDS 0.02
#define TICK_SECONDS 0.1
#define CLOSE_SECONDS 1.2

/* A longer gap between two looks at the board means that the supervisor itself was held up. */
#define WATCHED_SECONDS_MAX 0.5

/* Sleeps until a worker has something to say, or it is time to look at the boards. */
static void await_workers(struct pool *pool)
{
    enum { ENDING_POLL_MS = 2, WORKERS_MAX = DEVICES_MAX * WORKER_ROLES };
    struct pollfd fds[WORKERS_MAX][2];
    struct process *processes[WORKERS_MAX];
    size_t count = 0;
    int timeout_ms = (int)(WATCH_SECONDS * 1000);
    for (size_t i = 0; i < pool->states.count * WORKER_ROLES; i++) {
        struct worker_handle *worker =
            &pool->states.items[i / WORKER_ROLES]->workers[i % WORKER_ROLES];
        if (worker->state == WORKER_ABSENT)
            continue;
        worker_handle_flush(worker);
        struct process *process = &worker->process;
        bool blocked = worker_handle_is_alive(worker) && !channel_is_flushed(&process->channel);
        fds[count][0] =
            (struct pollfd){process->channel.fd, blocked ? POLLIN | POLLOUT : POLLIN, 0};
        fds[count][1] = (struct pollfd){process->output, POLLIN, 0};
        processes[count++] = process;
        if (worker->state == WORKER_ENDING)
            timeout_ms = ENDING_POLL_MS;
    }
    if (poll(count > 0 ? fds[0] : NULL, 2 * count, timeout_ms) <= 0)
        return;
    for (size_t i = 0; i < count; i++)
        if (fds[i][1].revents)
            process_read_output(processes[i]);
}

/* One turn of the loop, but for giving out work. */
static void serve_workers(struct pool *pool)
{
    await_workers(pool);
    double now = clock_seconds();
    double elapsed = MIN(now - pool->last_watch, WATCHED_SECONDS_MAX);
    bool watching = elapsed >= WATCH_SECONDS;
    if (watching)
        pool->last_watch = now;
    for (size_t i = 0; i < pool->states.count; i++) {
        struct device_state *state = pool->states.items[i];
        events_handle(pool, state);
        if (watching)
            device_watch(state, elapsed);
    }
}

static int usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

/* Lanes wait for the device part of the time, so there can be a few more than cores. */
static void choose_lanes(struct pool_options *options, size_t devices)
{
    if (options->lanes[BUILD_PRECOMPILED] > 0)
        return;
    bool host = options->target == TARGET_HOST;
    int cores = usable_cores() / (int)devices;
    options->lanes[BUILD_PRECOMPILED] = host ? 2 : MAX(2, MIN(10, cores * 3 / 4));
    options->lanes[BUILD_RUNTIME] = host ? 1 : MAX(1, MIN(12, cores * 3 / 4));
}

static bool read_setting(const char *name, double least, double most, double *value,
                         struct error *error)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    *value = strtod(text, &end);
    return (!*end && *value >= least && *value <= most) ||
           error_set(error, ERROR_INPUT, "%s must be a number from %g to %g", name, least, most);
}

static bool runs_precompiled_plans(const struct pool_options *options)
{
    struct rule_list plans = {0};
    struct error ignored;
    for (size_t i = 0; i < options->rule_count; i++)
        if (options->rules[i].role == RULE_PLANS)
            rule_list_add(&plans, options->rules[i].text, &ignored);
    const enum build build = BUILD_PRECOMPILED;
    bool runs = plans.rules.count == 0 ||
                rule_list_match(&plans, &(struct subject){.build = &build}) != MATCH_NO;
    rule_list_free(&plans);
    return runs;
}

/* A runtime lane mostly waits for helpers, and its job has a plan or two for them. Planning keeps
 * the other lanes' cores busy, and helpers slow those even at low priority. */
static void share_cores(struct pool *pool, size_t devices)
{
    choose_lanes(&pool->options, devices);
    int cores = usable_cores() / (int)devices;
    int spare = runs_precompiled_plans(&pool->options) ? cores * 3 / 8 : cores - cores / 16;
    pool->helpers = pool->helpers_asked >= 0
                        ? pool->helpers_asked
                        : MAX(1, MIN(spare, 2 * pool_lanes(pool, BUILD_RUNTIME)));
}

static struct device_state *add_device(struct pool *pool, int device)
{
    struct device_state *state = memory_allocate(1, sizeof *state);
    state->public.device = device;
    state->profiled = getenv("CONVFUZZ_PROFILE") != NULL;
    ARRAY_PUSH(&pool->states, state);
    device_start(pool, state, WORKER_REGULAR, 0);
    return state;
}

static void await_starts(struct pool *pool)
{
    for (size_t i = 0; i < pool->states.count && !interrupt_signal();) {
        const struct pool_device *device = &pool->states.items[i]->public;
        if (device->started || device->retired)
            i++;
        else
            serve_workers(pool);
    }
}

static void remove_last_device(struct pool *pool)
{
    struct device_state *state = pool->states.items[--pool->states.count];
    device_drop_jobs(state);
    for (int role = 0; role < WORKER_ROLES; role++)
        worker_handle_free(&state->workers[role]);
    text_free(&state->public.company);
    text_free(&state->public.stall);
    time_profile_free(&state->profile);
    free(state);
}

static int count_threads(const struct pool *pool)
{
    return pool_lanes(pool, BUILD_PRECOMPILED) + pool_lanes(pool, BUILD_RUNTIME) + pool->helpers;
}

/* Only a worker may ask CUDA how many GPUs there are. Should the first be broken, the second can
 * tell. The worker that asked had lanes for a machine with one GPU, and is replaced if that was
 * wrong. */
static void start_visible_devices(struct pool *pool, bool default_lanes)
{
    share_cores(pool, 1);
    struct device_state *first = add_device(pool, 0);
    await_starts(pool);
    if (first->public.retired && pool->options.target == TARGET_CUDNN) {
        first = add_device(pool, 1);
        await_starts(pool);
        if (!first->public.started) {
            remove_last_device(pool);
            return;
        }
    }
    int visible = MIN(first->public.environment.visible_devices, DEVICES_MAX);
    if (visible > 1) {
        int before = count_threads(pool);
        if (default_lanes)
            pool->options.lanes[BUILD_PRECOMPILED] = 0;
        share_cores(pool, (size_t)visible);
        if (count_threads(pool) != before)
            worker_handle_dismiss(&first->workers[WORKER_REGULAR]);
    }
    for (int device = (int)pool->states.count; device < visible; device++)
        add_device(pool, device);
}

static struct pool *create(const struct pool_options *options)
{
    struct pool *pool = memory_allocate(1, sizeof *pool);
    pool->options = *options;
    pool->rules = memory_allocate(options->rule_count + 1, sizeof *pool->rules);
    for (size_t i = 0; i < options->rule_count; i++)
        pool->rules[i] =
            (struct pool_rule){options->rules[i].role, memory_copy_string(options->rules[i].text)};
    pool->options.rules = pool->rules;
    text_append(&pool->cudnn_folder, options->cudnn_folder ? options->cudnn_folder : "");
    pool->options.cudnn_folder = text_string(&pool->cudnn_folder);
    if (options->target == TARGET_CUDNN)
        cudnn_append_loader_path(pool->options.cudnn_folder, &pool->loader_path);
    pool->last_watch = clock_seconds();
    return pool;
}

static bool has_a_device(const struct pool *pool)
{
    for (size_t i = 0; i < pool->states.count; i++)
        if (!pool->states.items[i]->public.retired)
            return true;
    return false;
}

static bool check_opened(const struct pool *pool, struct error *error)
{
    if (interrupt_signal())
        return error_set(error, ERROR_UNABLE, "interrupted before anything ran");
    for (size_t i = 0; i < pool->states.count; i++) {
        const struct device_state *state = pool->states.items[i];
        if (state->public.retired &&
            (state->public.retirement.kind == ERROR_INPUT || !has_a_device(pool))) {
            *error = state->public.retirement;
            return false;
        }
    }
    if (pool->failed)
        *error = pool->error;
    return !pool->failed;
}

struct pool *pool_open(const struct pool_options *options, struct error *error)
{
    double helpers = -1, compile_seconds = MAX(options->timeout, DEADLINE_COMPILE_SECONDS);
    if (!read_setting("CONVFUZZ_HELPERS", 0, 256, &helpers, error) ||
        !read_setting("CONVFUZZ_COMPILE_SECONDS", 0.01, 86400, &compile_seconds, error))
        return NULL;
    struct pool *pool = create(options);
    pool->helpers_asked = (int)helpers;
    pool->compile_seconds = compile_seconds;
    if (options->device_count == 0)
        start_visible_devices(pool, options->lanes[BUILD_PRECOMPILED] == 0);
    else
        share_cores(pool, options->device_count);
    for (size_t i = 0; i < options->device_count; i++)
        add_device(pool, options->devices[i]);
    await_starts(pool);
    if (!check_opened(pool, error)) {
        pool_close(pool);
        return NULL;
    }
    for (size_t i = 0; i < pool->states.count; i++) {
        const struct device_state *state = pool->states.items[i];
        if (!state->public.started)
            pool_note(pool, "device %d is left out: %s", state->public.device,
                      state->public.retirement.message);
    }
    return pool;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    pool->options.note = NULL;
    double until = clock_seconds() + CLOSE_SECONDS;
    for (bool present = true; present && clock_seconds() < until;) {
        present = false;
        for (size_t i = 0; i < pool->states.count * WORKER_ROLES; i++) {
            struct worker_handle *worker =
                &pool->states.items[i / WORKER_ROLES]->workers[i % WORKER_ROLES];
            worker_handle_dismiss(worker);
            present |= worker->state != WORKER_ABSENT;
        }
        if (present)
            serve_workers(pool);
    }
    while (pool->states.count > 0)
        remove_last_device(pool);
    free(pool->states.items);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        pending_list_free(&pool->queues[queue]);
    for (size_t i = 0; i < pool->options.rule_count; i++)
        free((char *)pool->rules[i].text);
    free(pool->rules);
    quarantine_free(&pool->quarantine);
    kernel_names_free(&pool->kernel_names);
    text_free(&pool->cudnn_folder);
    text_free(&pool->loader_path);
    free(pool);
}

size_t pool_device_count(const struct pool *pool)
{
    return pool->states.count;
}

const struct pool_device *pool_device(const struct pool *pool, size_t position)
{
    return &pool->states.items[position]->public;
}

int pool_lanes(const struct pool *pool, enum build build)
{
    return pool->options.lanes[build];
}

bool pool_check_devices(const struct pool *pool, struct error *error)
{
    for (size_t i = 0; i < pool->states.count; i++) {
        const struct device_state *state = pool->states.items[i];
        if (state->public.retired)
            return error_set(error, ERROR_UNABLE, "device %d was retired: %s", state->public.device,
                             state->public.retirement.message);
    }
    return true;
}

static bool has_jobs(const struct pool *pool)
{
    for (size_t i = 0; i < pool->states.count; i++)
        if (device_has_jobs(pool->states.items[i]))
            return true;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        if (pool->queues[queue].count > 0)
            return true;
    return false;
}

/* Returns whether any device needs more. */
static bool run_overtime(struct pool *pool, double overtime)
{
    bool wanted = false;
    for (size_t i = 0; i < pool->states.count; i++) {
        struct device_state *state = pool->states.items[i];
        if (inquiry_wants_overtime(state, overtime)) {
            dispatch_feed_overtime(pool, state);
            wanted = true;
        }
    }
    return wanted;
}

static enum pool_outcome run_loop(struct pool *pool, double until)
{
    const struct pool_source *source = pool->source;
    struct error error;
    for (double next_tick = 0;; serve_workers(pool)) {
        double now = clock_seconds();
        if (source->tick && now >= next_tick && !pool->failed) {
            next_tick = now + TICK_SECONDS;
            if (!source->tick(source->context, &error))
                pool_fail(pool, &error);
        }
        if (!has_a_device(pool) && !pool_check_devices(pool, &error))
            pool_fail(pool, &error);
        if (pool->failed)
            return POOL_FAILED;
        if (interrupt_signal())
            return POOL_INTERRUPTED;
        if (pool->hung)
            return POOL_HUNG;
        bool late = until > 0 && now >= until;
        if (late && !run_overtime(pool, now - until))
            return POOL_TIME_UP;
        if (!late && dispatch_feed(pool) && !has_jobs(pool) && has_a_device(pool))
            return POOL_DONE;
    }
}

static void wind_up(struct pool *pool, enum pool_outcome outcome)
{
    for (size_t i = 0; i < pool->states.count; i++)
        inquiry_wind_up(pool, pool->states.items[i], outcome);

    /* Apart, since the source may answer those results with more jobs for any device. */
    for (size_t i = 0; i < pool->states.count; i++)
        device_drop_jobs(pool->states.items[i]);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        pending_list_free(&pool->queues[queue]);
}

enum pool_outcome pool_run(struct pool *pool, const struct pool_source *source, double until,
                           struct error *error)
{
    pool->source = source;
    pool->failed = false;
    enum pool_outcome outcome = run_loop(pool, until);
    wind_up(pool, outcome);
    for (size_t i = 0; i < pool->states.count; i++)
        device_note_profile(pool, pool->states.items[i]);
    pool->source = NULL;
    if (!pool->failed)
        return outcome;
    *error = pool->error;
    return POOL_FAILED;
}
