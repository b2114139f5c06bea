#include "worker/handoff.h"

#include "worker/compile_queue.h"

#include <string.h>

/* If helpers fail at this many plans before they deliver one, they are given up. */
enum { MISSES_MAX = 16 };

bool handoff_serves(const struct task *task)
{
    const struct worker_state *worker = task->lane->worker;
    const struct job *job = task->job;
    return worker->compile_queue && worker->helper_misses < MISSES_MAX && !job->alone &&
           !job->fresh && !task_is_timed(task) && !worker->setup.free_mib;
}

/* A plan does not depend on the data, so cases that differ only there share it. */
static struct helper_request request_for(const struct task *task, const struct plan *plan)
{
    struct helper_request request = {task->job->conv, *plan};
    request.conv.data = DATA_EXACT;
    request.conv.dataseed = 0;
    return request;
}

void handoff_request(const struct task *task, const struct plan *plan)
{
    const struct helper_request request = request_for(task, plan);
    if (task->lane->worker->target.profile.length > 0)
        compile_queue_add(task->lane->worker->compile_queue, &request);
}

static struct helper_answer await_helper(const struct task *task, const struct plan *plan)
{
    if (task->lane->worker->target.profile.length == 0)
        return (struct helper_answer){.result = HELPER_ABSENT,
                                      .outcome.detail =
                                          "cuDNN gives no profile of the GPU, as before 9.8"};
    const struct helper_request request = request_for(task, plan);
    struct helper_answer answer;

    /* The helper has a deadline of its own, so the lane shows only that it is alive. */
    do
        lane_show(task->lane, PHASE_IDLE);
    while (!compile_queue_await(task->lane->worker->compile_queue, &request, &answer));
    return answer;
}

static bool build_here(struct lane *lane, struct candidate *candidate, struct outcome *outcome)
{
    lane_show(lane, PHASE_BUILD);
    lane_show_plan(lane, &candidate->plan, 0);
    lane->slot->from_helper = candidate->saved != NULL;
    return lane->target.library->build(lane->target.planner, candidate, outcome);
}

/* Leaves the candidate as it was if the plan does not load. */
static bool load(struct lane *lane, struct candidate *candidate, struct helper_answer *answer)
{
    struct candidate loaded = *candidate;
    loaded.saved = &answer->saved;
    if (!build_here(lane, &loaded, &answer->outcome))
        return false;
    loaded.saved = NULL;
    loaded.from_helper = true;
    *candidate = loaded;
    return true;
}

static void tell_of_fallback(struct worker_state *worker, const char *what,
                             const struct outcome *why)
{
    if (atomic_exchange(&worker->told_of_fallback, true))
        return;
    struct text line = {0};
    text_printf(&line, "%s (%s), so the worker compiles for itself, which is slower", what,
                why->detail[0] ? why->detail : why->reason);
    worker->sink.note(worker->sink.context, text_string(&line));
    text_free(&line);
}

bool handoff_build(const struct task *task, struct candidate *candidate, struct outcome *outcome)
{
    struct lane *lane = task->lane;
    struct worker_state *worker = lane->worker;
    if (task_doubts(task, &candidate->plan))
        return build_here(lane, candidate, outcome);
    struct helper_answer answer = await_helper(task, &candidate->plan);
    bool loaded = answer.result == HELPER_COMPILED && load(lane, candidate, &answer);
    text_free(&answer.saved);
    if (loaded) {
        worker->helpers_work = true;
        return true;
    }
    if (answer.result == HELPER_LOST) {
        /* A plan that is too slow for a helper would be no quicker here. */
        if (answer.outcome.status != STATUS_SKIPPED && !worker->helpers_work &&
            ++worker->helper_misses == MISSES_MAX)
            tell_of_fallback(worker, "helpers keep dying", &answer.outcome);
        *outcome = answer.outcome;
        return false;
    }
    if (answer.result == HELPER_ABSENT) {
        worker->helper_misses = MISSES_MAX;
        tell_of_fallback(worker, "no helper can compile plans", &answer.outcome);
        return build_here(lane, candidate, outcome);
    }
    if (!build_here(lane, candidate, outcome))
        return false;
    /* A refusal is routine: some engines ask the GPU itself how its processors are grouped. */
    if (answer.result != HELPER_REFUSED) {
        worker->helper_misses += !worker->helpers_work;
        tell_of_fallback(worker, "a helper's plan did not load", &answer.outcome);
    }
    return true;
}

bool handoff_lost_helper(const struct outcome *outcome)
{
    return outcome->status == STATUS_CRASH || outcome->status == STATUS_SKIPPED ||
           strcmp(outcome->detail, REASON_HELPER_KILLED) == 0;
}
