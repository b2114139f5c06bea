#include "triage/probe_log.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void probe_log_free(struct probe_log *log)
{
    for (size_t i = 0; i < log->entries.count; i++)
        free(log->entries.items[i].reply.failures.items);
    free(log->entries.items);
    interner_free(&log->keys);
}

bool probe_log_is_spent(const struct probe_log *log)
{
    return log->spent.seconds >= log->limit.seconds || log->spent.judged >= log->limit.judged ||
           log->spent.crashes >= log->limit.crashes;
}

struct probe_reply probe_log_ask(struct probe_log *log, const struct probe_request *request)
{
    const struct probe_reply unjudged = {.unjudged = true};
    char key[CASE_TEXT_MAX + 2 * PLAN_NAME_MAX];
    size_t length =
        (size_t)snprintf(key, sizeof key, "%s %s %d %d %d", case_format(&request->conv).text,
                         request->plan.name, request->scope, request->device, request->repeats);
    size_t number;
    if (interner_find(&log->keys, key, length, &number))
        return log->entries.items[number].reply;
    if (!probe_log_is_spent(log)) {
        interner_add(&log->keys, key, length, NULL);
        ARRAY_PUSH(&log->entries, (struct probe_entry){*request, unjudged, PROBE_WANTED});
        log->waiting++;
    }
    return unjudged;
}

bool probe_log_next(struct probe_log *log, enum build build, size_t *entry)
{
    const struct probe_entry *entries = log->entries.items;
    while (log->first_wanted < log->entries.count &&
           entries[log->first_wanted].state != PROBE_WANTED)
        log->first_wanted++;
    for (*entry = log->first_wanted; *entry < log->entries.count; ++*entry)
        if (entries[*entry].state == PROBE_WANTED && entries[*entry].request.plan.build == build)
            return true;
    return false;
}

static bool is_heuristics(const struct plan *plan)
{
    return strcmp(plan_family(plan->name).name, PLAN_HEURISTICS) == 0;
}

struct job probe_log_send(struct probe_log *log, size_t entry)
{
    const struct probe_request *request = &log->entries.items[entry].request;
    const char *plan = request->plan.name;
    log->entries.items[entry].state = PROBE_SENT;
    struct job job = {.conv = request->conv,
                      .selection.build = request->plan.build,
                      .alone = request->alone,
                      .fenced = request->fenced,
                      .repeats = request->repeats,
                      .probe = true};
    if (request->scope == PROBE_ALL_PLANS)
        return job;
    bool bare = strcmp(plan, plan_family(plan).name) == 0;
    if (is_heuristics(&request->plan))
        snprintf(job.selection.rule, sizeof job.selection.rule, "plan=%s", plan);
    else if (bare && request->scope == PROBE_FAMILY)
        snprintf(job.selection.rule, sizeof job.selection.rule, "family=%s", plan);
    else if (request->scope == PROBE_FAMILY)
        snprintf(job.selection.rule, sizeof job.selection.rule, "%s,%s", plan_family(plan).name,
                 plan);
    else
        string_copy(job.plan, sizeof job.plan, plan);
    return job;
}

static void drop_wanted(struct probe_log *log)
{
    for (size_t i = log->first_wanted; i < log->entries.count; i++) {
        if (log->entries.items[i].state == PROBE_WANTED) {
            log->entries.items[i].state = PROBE_ANSWERED;
            log->waiting--;
        }
    }
}

void probe_log_answer(struct probe_log *log, size_t entry, const struct job_result *result)
{
    struct probe_entry *probe = &log->entries.items[entry];
    if (probe->state == PROBE_ANSWERED)
        return;
    probe->state = PROBE_ANSWERED;
    log->waiting--;

    /* The heuristics have a trial only when they fail. */
    struct probe_reply *reply = &probe->reply;
    *reply = (struct probe_reply){.passes = result->trials.count == 0 &&
                                            is_heuristics(&probe->request.plan)};
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        reply->passes |= trial->status == STATUS_PASS;
        reply->unjudged |= trial->status == STATUS_OOM || trial->status == STATUS_SKIPPED;
        log->spent.crashes += trial_crashed(trial);
        if (status_failed(trial->status) && strcmp(trial->error_class, CLASS_COMPANY) != 0)
            ARRAY_PUSH(&reply->failures,
                       (struct probe_failure){trial->plan, trial->status, trial->executions,
                                              trial->failures, trial_is_fence_fault(trial)});
    }
    log->spent.judged += reply->passes || reply->failures.count > 0;
    log->spent.seconds += result->device_seconds;
    if (probe_log_is_spent(log))
        drop_wanted(log);
}

void probe_log_resend(struct probe_log *log)
{
    log->first_wanted = 0;
    for (size_t i = 0; i < log->entries.count; i++)
        if (log->entries.items[i].state == PROBE_SENT)
            log->entries.items[i].state = PROBE_WANTED;
    if (probe_log_is_spent(log))
        drop_wanted(log);
}

void probe_log_close(struct probe_log *log)
{
    log->limit = (struct probe_effort){0};
    drop_wanted(log);
}
