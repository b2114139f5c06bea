#include "pool/supervisor.h"

void pool_note(const struct pool *pool, const char *format, ...)
{
    if (!pool->options.note)
        return;
    struct text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&line, format, arguments);
    va_end(arguments);
    pool->options.note(pool->options.note_context, text_string(&line));
    text_free(&line);
}

void pool_fail(struct pool *pool, const struct error *error)
{
    if (!pool->failed)
        pool->error = *error;
    pool->failed = true;
}

struct pending_job *queue_create_job(struct pool *pool, const struct job *job, bool pinned)
{
    struct pending_job *pending = pending_job_create(++pool->last_id, job, pinned);
    pending->job.fenced |= pool->options.fenced;
    return pending;
}

void queue_report(struct pool *pool, const struct device_state *state, struct pending_job *pending)
{
    const struct pool_source *source = pool->source;
    struct error error;
    pending->result.device = state->public.device;
    pending->result.kernel_names = &pool->kernel_names;
    for (size_t i = 0; pending->caused_quarantine && i < pool->quarantine.changes.count; i++)
        if (pool->quarantine.changes.items[i].unreported_job == pending->id)
            pool->quarantine.changes.items[i].unreported_job = 0;
    if (source && !pool->failed &&
        !source->finished(source->context, &pending->job, &pending->result, &error))
        pool_fail(pool, &error);
    pending_job_free(pending);
}

void queue_report_unfinished(struct pool *pool, struct device_state *state,
                             struct pending_job *pending)
{
    if (!pending->complete)
        pending_job_skip_rest(pending, "the rest of the case was not run after a fault");
    queue_report(pool, state, pending);
}

int64_t queue_free_mib(const struct pool *pool, const struct pending_job *pending)
{
    return pending->job.free_mib > 0 ? pending->job.free_mib : pool->options.free_mib;
}

int queue_of(const struct pool *pool, const struct pending_job *pending)
{
    bool fresh = pending->job.fresh || queue_free_mib(pool, pending) > 0;
    return fresh ? QUEUE_FRESH : (int)pending->job.selection.build;
}

/* NULL for a job that is pinned to a retired device. */
static pending_list *list_for(struct pool *pool, struct device_state *state,
                              const struct pending_job *pending)
{
    if (!pending->pinned)
        return &pool->queues[queue_of(pool, pending)];
    return state && !state->public.retired ? &state->queues[queue_of(pool, pending)] : NULL;
}

static void submit(struct pool *pool, const struct job *job, int device, bool sharing)
{
    struct device_state *state = NULL;
    for (size_t i = 0; i < pool->states.count; i++)
        if (pool->states.items[i]->public.device == device)
            state = pool->states.items[i];
    struct pending_job *pending = queue_create_job(pool, job, device != DEVICE_ANY);
    pending->sharing = sharing;
    pending_list *list = list_for(pool, state, pending);
    if (list)
        ARRAY_PUSH(list, pending);
    else
        pending_job_free(pending);
}

void pool_submit(struct pool *pool, const struct job *job, int device)
{
    submit(pool, job, device, false);
}

void pool_submit_sharing(struct pool *pool, const struct job *job, int device)
{
    submit(pool, job, device, true);
}

void queue_put_back(struct pool *pool, struct device_state *state, struct pending_job *pending)
{
    /* A crash is stored under the device that finishes its job, so that job cannot move. */
    pending->pinned |= pending->faulted;
    pending_list *list = list_for(pool, state, pending);
    if (list)
        pending_list_put_first(list, pending);
    else if (pending->faulted)
        queue_report_unfinished(pool, state, pending);
    else
        pending_job_free(pending);
}

void queue_put_all_back(struct pool *pool, struct device_state *state, pending_list *jobs)
{
    while (jobs->count > 0)
        queue_put_back(pool, state, jobs->items[--jobs->count]);
}

const char *pool_quarantine_change(const struct pool *pool, size_t position, bool *lifted)
{
    const struct quarantine_change *changes = pool->quarantine.changes.items;
    if (position >= pool->quarantine.changes.count || changes[position].unreported_job)
        return NULL;
    *lifted = changes[position].lifts;
    return changes[position].rule;
}

void pool_post_quarantine(const struct pool *pool, struct worker_handle *worker)
{
    for (enum rule_role role = RULE_QUARANTINE; role <= RULE_CRASH_QUARANTINE; role++) {
        struct text rules = {0};
        quarantine_append_rules(&pool->quarantine, role == RULE_QUARANTINE, &rules);
        worker_handle_post_rule(worker, role, text_string(&rules));
        text_free(&rules);
    }
}

void pool_publish_quarantine(struct pool *pool, struct pending_job *cause)
{
    if (pool->quarantine_posted == pool->quarantine.changes.count)
        return;
    while (pool->quarantine_posted < pool->quarantine.changes.count) {
        struct quarantine_change *change =
            &pool->quarantine.changes.items[pool->quarantine_posted++];
        change->unreported_job = cause ? cause->id : 0;
        pool_note(pool, "%s: %s",
                  change->lifts ? "no longer quarantined" : "quarantined for this run",
                  change->rule);
    }
    if (cause)
        cause->caused_quarantine = true;
    for (size_t i = 0; i < pool->states.count * WORKER_ROLES; i++) {
        struct worker_handle *worker =
            &pool->states.items[i / WORKER_ROLES]->workers[i % WORKER_ROLES];
        if (worker_handle_is_alive(worker))
            pool_post_quarantine(pool, worker);
    }
}

void pool_quarantine(struct pool *pool, const char *rule, bool hang)
{
    quarantine_add(&pool->quarantine, rule, hang ? QUARANTINE_HANG : QUARANTINE_CRASH);
    pool_publish_quarantine(pool, NULL);
}

void pool_limit_probe_crashes(struct pool *pool, int crashes)
{
    pool->probe_crashes_max = pool->probe_crashes + crashes;
}

bool pool_refuses_fenced(const struct pool *pool)
{
    return pool->options.quarantine && pool->options.stop_on_hang &&
           pool->fence_faults >= FENCE_FAULTS_MAX;
}

bool pool_narrow_quarantine(struct pool *pool, const struct conv_case *conv, const char *plan_name,
                            const char *trigger)
{
    bool narrowed = quarantine_narrow(&pool->quarantine, conv, plan_name, trigger);
    pool_publish_quarantine(pool, NULL);
    return narrowed;
}
