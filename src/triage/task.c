#include "triage/task.h"

#include <stdlib.h>
#include <string.h>

enum { COSTLY_TASKS_MAX = 8 };

void task_list_remove(task_list *tasks, size_t position)
{
    struct triage_task *task = tasks->items[position];
    investigation_free(task->investigation);
    probe_log_free(&task->log);
    free(task);
    tasks->items[position] = tasks->items[--tasks->count];
}

static bool same_engine(const struct triage_trial *a, const struct triage_trial *b)
{
    return case_operation(&a->conv) == case_operation(&b->conv) &&
           strcmp(plan_family(a->plan.name).name, plan_family(b->plan.name).name) == 0;
}

/* Failures of one kind often have one cause, so cheap investigations of a kind take turns. Costly
 * ones spend their time waiting, and go side by side unless they are of one engine. */
bool task_list_admits(const task_list *tasks, const struct open_failure *failure, bool costly)
{
    const struct triage_trial *trial = &failure->trial;
    int costly_tasks = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        const struct triage_task *task = tasks->items[i];
        if (!task->investigation)
            continue;
        bool same_kind = status_kind(task->failure.status) & STATUS_BIT(trial->status);
        costly_tasks += task->costly;
        if (triage_trial_crashed(&task->failure) ||
            (same_engine(&task->failure, trial) && (same_kind || costly)))
            return false;
        if (same_kind && !costly && !task->costly && !failure->engine_only)
            return false;
    }
    return !costly || costly_tasks < COSTLY_TASKS_MAX;
}

bool task_list_has_cheap(const task_list *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        if (!tasks->items[i]->costly)
            return true;
    return false;
}
