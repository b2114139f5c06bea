/* Answers the minimiser's questions by running jobs. */
#include "workflow/bisect/bisect_state.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "spec/plan_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOTE_SECONDS = 5 };

bool bisect_wants(const struct bisect_state *state, const struct trial *trial)
{
    const struct bisect_options *options = state->options;
    if (strcmp(trial->plan.name, PLAN_COMPANY) == 0)
        return false;
    if (options->status != STATUS_PASS)
        return trial->status == options->status;
    return status_failed(trial->status) &&
           (!options->defect || options->defect->defect.statuses & status_kind(trial->status));
}

bool bisect_has_class(const struct bisect_state *state, const struct trial *trial)
{
    return trial->status < STATUS_OVERRUN || trial->status > STATUS_IMPRECISE ||
           strcmp(trial->error_class, state->bisection.original.trial.error_class) == 0;
}

const char *bisect_obstacle(const struct bisect_state *state)
{
    const struct bisect_options *options = state->options;
    if (state->runner.stop == POOL_INTERRUPTED)
        return "it was interrupted";
    if (state->runner.stop == POOL_HUNG)
        return "a plan hung, and --stop-on-hang was given";
    if (state->runner.stop != POOL_DONE)
        return "nothing more could be run";
    if (state->runner.hangs >= options->max_hangs)
        return "the hangs that --max-hangs allows are spent";
    if (state->crashes >= options->max_crashes)
        return "the crashes that --max-crashes allows are spent";
    bool has_result = state->failures.count > 0 || state->prober.seconds > 0;
    if (has_result && options->seconds > 0 && clock_seconds() - state->started > options->seconds)
        return "the time that --for allows is spent";
    return NULL;
}

const struct observation *bisect_failure_of(const struct bisect_state *state,
                                            const struct conv_case *conv)
{
    size_t i = state->failures.count - 1;
    for (; i > 0; i--) {
        struct conv_case same = state->failures.items[i].conv;
        same.op = conv->op; /* a growing case is probed under several of these two */
        same.data = conv->data;
        if (case_equal(&same, conv))
            break;
    }
    return &state->failures.items[i];
}

bool bisect_note_is_due(struct bisect_state *state)
{
    if (clock_seconds() < state->noted + NOTE_SECONDS)
        return false;
    state->noted = clock_seconds();
    return true;
}

static void note_progress(struct bisect_state *state, const struct conv_case *next)
{
    if (!bisect_note_is_due(state))
        return;
    bool shrinking = state->options->goal != GOAL_GROWTH;
    const struct conv_case *shown = shrinking ? &state->bisection.original.conv : next;
    for (size_t i = 0; shrinking && i < state->failures.count; i++) {
        if (case_compare_size(&state->failures.items[i].conv, shown) < 0)
            shown = &state->failures.items[i].conv;
    }
    terminal_note("probe %zu, %s: %s", state->prober.answers.count,
                  shrinking ? "best so far" : "trying", case_format(shown).text);
}

static void note_other(struct bisect_state *state, const struct trial *trial)
{
    char name[PLAN_NAME_MAX + 16];
    snprintf(name, sizeof name, "%s %s", plan_family(trial->plan.name).name,
             status_name(trial->status));
    interner_add(&state->bisection.others, name, strlen(name), NULL);
}

/* What the trials of one case say. */
struct probe_results {
    const struct observation *failure; /* the worst of the kind that is sought */
    bool passes, fails_otherwise, unjudged;
    bool has_original_plan;
};

static bool is_the_bug(const struct bisect_state *state, const struct observation *observation)
{
    const struct trial *bug = &state->bisection.original.trial, *trial = &observation->trial;
    if (state->options->goal == GOAL_GROWTH)
        return status_failed(trial->status) && !observation->expected && bisect_wants(state, trial);
    /* A plan has many reasons to refuse, and smaller cases bring out others. */
    return trial->status == bug->status && observation_is_of_family(observation, bug->plan.name) &&
           bisect_has_class(state, trial) &&
           (bug->status != STATUS_UNSUPPORTED || trial->error_code == bug->error_code);
}

static struct probe_results weigh(struct bisect_state *state, const struct conv_case *conv,
                                  const observation_list *seen)
{
    struct probe_results results = {0};
    for (size_t i = 0; i < seen->count; i++) {
        const struct observation *observation = &seen->items[i];
        const struct trial *trial = &observation->trial;
        if (!case_equal(&observation->conv, conv))
            continue;
        if (is_the_bug(state, observation)) {
            if (!results.failure || observation_compare(observation, results.failure) < 0)
                results.failure = observation;
        } else if (status_failed(trial->status)) {
            results.fails_otherwise = true;
            note_other(state, trial);
        }
        results.passes |= trial->status == STATUS_PASS;
        results.unjudged |= trial->status == STATUS_OOM || trial->status == STATUS_SKIPPED;
        results.has_original_plan |=
            strcmp(trial->plan.name, state->bisection.original.trial.plan.name) == 0;
    }
    return results;
}

static bool ends_worker(const struct trial *trial)
{
    return trial->status == STATUS_HANG || trial_crashed(trial);
}

/* A job of the bug's family, or of its very plan. */
static struct job bug_job(const struct bisect_state *state, const struct conv_case *conv,
                          bool by_name)
{
    const struct observation *bug = &state->bisection.original;
    struct job job = {.selection.build = bug->trial.plan.build};
    if (by_name)
        job = runner_job_of(bug);
    else
        snprintf(job.selection.rule, sizeof job.selection.rule, "family=%s",
                 plan_family(bug->trial.plan.name).name);
    job.conv = *conv;
    job.repeats = state->bisection.setting.executions;
    job.alone = ends_worker(&bug->trial);
    return job;
}

/* The library's knobs change with the shape, and the bug may need those that it had. Trying them
 * too is cheap unless they must be compiled. */
static bool wants_second_try(const struct bisect_state *state, struct probe_results results)
{
    const struct plan *plan = &state->bisection.original.trial.plan;
    return !results.failure && !results.has_original_plan &&
           (state->unlisted ||
            (plan_parse(plan->name).engine.knob_count > 0 && plan->build == BUILD_PRECOMPILED));
}

/* Every knob setting of a family may end the worker, so there the original plan goes first, and
 * the rest run only if it does not fail. */
static void run_probes(struct bisect_state *state, const struct probe *probes, size_t count,
                       observation_list *seen)
{
    const struct observation *bug = &state->bisection.original;
    bool only_by_name = state->runner.named_exactly || bug->trial.status == STATUS_UNSUPPORTED;
    bool name_first = ends_worker(&bug->trial) && strstr(bug->trial.plan.name, "_");
    struct job *jobs = memory_allocate(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i] = bug_job(state, &probes[i].conv, only_by_name || name_first);
    runner_run(&state->runner, jobs, count, bug->device, RUNNER_RESULTS, seen);
    size_t again = 0;
    for (size_t i = 0; i < count && !only_by_name; i++) {
        struct probe_results results = weigh(state, &probes[i].conv, seen);
        if (name_first ? !results.failure && !results.fails_otherwise
                       : wants_second_try(state, results))
            jobs[again++] = bug_job(state, &probes[i].conv, !name_first);
    }
    runner_run(&state->runner, jobs, again, bug->device, RUNNER_RESULTS, seen);
    for (size_t i = 0; i < seen->count; i++)
        state->crashes += trial_crashed(&seen->items[i].trial);
    free(jobs);
}

static bool probe_bug(struct probe *probes, size_t count, double *seconds, void *context)
{
    struct bisect_state *state = context;
    if (bisect_obstacle(state))
        return false;
    note_progress(state, &probes[0].conv);
    double started = clock_seconds();
    observation_list seen = {0};
    run_probes(state, probes, count, &seen);
    for (size_t i = 0; i < count; i++) {
        struct probe_results results = weigh(state, &probes[i].conv, &seen);
        if (results.failure)
            ARRAY_PUSH(&state->failures, *results.failure);
        if (results.failure && results.failure->trial.plan.reach > state->reach)
            results.failure = NULL;
        probes[i].answer = results.failure                                       ? ANSWER_FAILS
                           : results.unjudged || state->runner.stop != POOL_DONE ? ANSWER_UNKNOWN
                           : results.fails_otherwise                             ? ANSWER_OTHER
                           : results.passes                                      ? ANSWER_PASSES
                                                                                 : ANSWER_REFUSED;
    }
    free(seen.items);
    *seconds += clock_seconds() - started;
    return state->runner.stop == POOL_DONE;
}

static bool runs_one_at_a_time(const struct bisect_state *state)
{
    const struct pool_options *pool = &state->options->run.pool;
    return pool->free_mib > 0 || pool->max_time_us > 0 ||
           ends_worker(&state->bisection.original.trial);
}

void bisect_follow_bug(struct bisect_state *state, enum reach reach)
{
    const struct observation *bug = &state->bisection.original;
    size_t lanes = (size_t)pool_lanes(state->runner.run_context.pool, bug->trial.plan.build);
    double spent = state->prober.seconds;
    prober_free(&state->prober);
    state->reach = reach;
    state->prober =
        (struct prober){probe_bug, state, .width = 1, .scan_width = 1, .seconds = spent};
    if (runs_one_at_a_time(state))
        return;
    /* Guessing ahead pays only when a probe is mostly compilation, which lanes do side by side. */
    if (bug->trial.plan.build == BUILD_RUNTIME)
        state->prober.width = state->prober.scan_width = lanes;
    else
        state->prober.scan_width = MIN(2 * lanes, PROBE_BATCH_MAX);
}

/* A refusal has no trial of its own when no engine applies, so one stands in for it. */
static struct observation refusal_of(const struct conv_case *conv, const observation_list *seen)
{
    struct observation refusal = {.conv = *conv, .device = DEVICE_ANY};
    refusal.trial = trial_make(&(struct plan){.name = PLAN_HEURISTICS}, STATUS_UNSUPPORTED);
    for (size_t i = seen->count; i-- > 0;) {
        if (case_equal(&seen->items[i].conv, conv))
            refusal = seen->items[i];
    }
    return refusal;
}

/* The answer for one op, under each kind of data that ran. */
static enum answer answer_growth(struct bisect_state *state, const struct input_case *input,
                                 const observation_list *seen)
{
    bool runs = false, unjudged = state->runner.stop != POOL_DONE;
    struct conv_case conv = input->conv;
    for (conv.data = 0; conv.data < DATA_COUNT; conv.data++) {
        struct probe_results results = weigh(state, &conv, seen);
        if (results.failure) {
            ARRAY_PUSH(&state->failures, *results.failure);
            return ANSWER_FAILS;
        }
        runs |= results.passes || results.fails_otherwise;
        unjudged |= results.unjudged;
    }
    if (state->runner.stop != POOL_DONE || (unjudged && !runs))
        return ANSWER_UNKNOWN;
    if (runs)
        return ANSWER_PASSES;
    ARRAY_PUSH(&state->failures, refusal_of(&input->conv, seen));
    return ANSWER_FAILS;
}

static bool probe_growth(struct probe *probes, size_t count, double *seconds, void *context)
{
    struct bisect_state *state = context;
    if (bisect_obstacle(state))
        return false;
    note_progress(state, &probes[0].conv);
    double started = clock_seconds();
    size_t ops = state->cases->cases.count;
    struct input_cases cases = {0};
    for (size_t i = 0; i < count * ops; i++) {
        struct input_case input = state->cases->cases.items[i % ops];
        input.conv = probes[i / ops].conv;
        input.conv.op = state->cases->cases.items[i % ops].conv.op;
        ARRAY_PUSH(&cases.cases, input);
    }
    observation_list seen = {0};
    runner_survey_all(&state->runner,
                      (struct plan_survey){.cases = &cases, .repeats = RUNNER_REPEATS}, &seen);
    for (size_t i = 0; i < count; i++) {
        probes[i].answer = ANSWER_PASSES;
        for (size_t op = 0; op < ops && probes[i].answer != ANSWER_FAILS; op++) {
            enum answer answer = answer_growth(state, &cases.cases.items[i * ops + op], &seen);
            probes[i].answer = answer == ANSWER_PASSES ? probes[i].answer : answer;
        }
    }
    free(seen.items);
    free(cases.cases.items);
    *seconds += clock_seconds() - started;
    if (state->runner.hangs > 0) /* a batch could spend many hangs at once */
        state->prober.scan_width = 1;
    return state->runner.stop == POOL_DONE;
}

void bisect_follow_growth(struct bisect_state *state)
{
    size_t lanes = (size_t)pool_lanes(state->runner.run_context.pool, BUILD_RUNTIME);
    state->prober = (struct prober){probe_growth, state, .width = 1,
                                    .scan_width = runs_one_at_a_time(state) ? 1 : lanes};
}
