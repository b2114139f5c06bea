#include "worker/task.h"

#include "base/text.h"

#include <string.h>

bool task_is_timed(const struct task *task)
{
    return task->job->timed || task->lane->worker->setup.max_time_us > 0;
}

bool task_doubts(const struct task *task, const struct plan *plan)
{
    for (size_t i = 0; i < task->doubted.count; i++)
        if (strcmp(task->doubted.items[i].name, plan->name) == 0)
            return true;
    return false;
}

void task_restart(struct task *task)
{
    task->lane->target.library->close_case(task->lane->target.planner);
    task->built.count = task->verdicts.count = 0;
}

struct trial task_trial(const struct candidate *candidate, const struct outcome *outcome)
{
    struct trial trial = trial_make(&candidate->plan, outcome->status);
    trial.workspace_bytes = candidate->workspace_bytes;
    trial.error_code = outcome->code;
    trial.executions = trial.failures = status_failed(outcome->status);
    string_copy(trial.error_class, sizeof trial.error_class, outcome->error_class);
    string_copy(trial.detail, sizeof trial.detail, outcome->detail);
    string_copy(trial.reason, sizeof trial.reason, outcome->reason);
    return trial;
}

void task_send(struct task *task)
{
    const struct sink *sink = &task->lane->worker->sink;
    if (task->verdicts.count)
        sink->trials(sink->context, task->order->id, task->verdicts.items, task->verdicts.count);
    task->verdicts.count = 0;
}
