#include "workflow/bisect/bisect.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "report/bisect/blocking.h"
#include "shrink/shrink.h"
#include "shrink/trade.h"
#include "spec/epilogue.h"
#include "workflow/bisect/bisect_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHRUNK = 0, NOT_REPRODUCED = 1 };

/* Seconds for a scan that proves a minimum, and for one that can only sample. */
static const struct scan_budget usual_budget = {.proof = 60, .sample = 6};

static struct scan_budget scan_budget(const struct bisect_state *state)
{
    double seconds = state->options->seconds;
    return seconds > 0 ? (struct scan_budget){seconds, seconds / 4} : usual_budget;
}

static int fail_to_reproduce(const struct bisect_state *state, bool judged, struct error *error)
{
    const struct bisect_options *options = state->options;
    if (state->runner.stop == POOL_INTERRUPTED)
        return NOT_REPRODUCED;
    if (!judged) {
        error_set(error, ERROR_UNABLE, "nothing was judged; `convfuzz check` on the case says why");
        return ERROR_UNABLE;
    }
    terminal_note(
        "it did not reproduce: no plan %s%s; %s", options->status == STATUS_PASS ? "fails" : "is ",
        options->status == STATUS_PASS ? "" : status_name(options->status),
        options->finding ? "give the --target, --cudnn and limits of the run that found it"
                         : "`convfuzz check` says more, and --grow looks at larger cases");
    return NOT_REPRODUCED;
}

static void end_search(struct bisect_state *state, const struct conv_case *result)
{
    struct bisection *bisection = &state->bisection;
    bisection->result = *bisect_failure_of(state, result);
    bisection->probes = 0; /* those that were asked after the search had stopped never ran */
    for (size_t i = 0; i < state->prober.answers.count; i++)
        bisection->probes += state->prober.answers.items[i] != ANSWER_UNKNOWN;
    bisection->seconds = clock_seconds() - state->started;
    bisection->stopped = state->prober.stopped ? bisect_obstacle(state) : NULL;
}

static void offer_to_framework(struct bisection *bisection, const struct observation *failure)
{
    if (repro_python_obstacle(failure) ||
        (bisection->has_framework && observation_compare(failure, &bisection->framework) >= 0))
        return;
    bisection->framework = *failure;
    bisection->has_framework = true;
}

/* The descent drops an odd alignment or a gap late, often after the plan has lost its reach. */
static void offer_plain_original(struct bisect_state *state)
{
    struct observation plain = state->bisection.original;
    for (enum key key = KEY_LAYOUT + 1; key < KEY_DATA; key++)
        if (!key_is_of_epilogue(key))
            key_reset(&plain.conv, key);
    struct probe probe = {.conv = plain.conv};
    if (!repro_python_obstacle(&plain) && prober_find_failure(&state->prober, &probe, 1, 1) == 0)
        offer_to_framework(&state->bisection, bisect_failure_of(state, &probe.conv));
}

/* Shrinking often ends where a framework no longer picks the plan, so repro.py needs a smallest
 * case of its own. `searched` is how many of the failures the first search met. */
static void shrink_for_framework(struct bisect_state *state, size_t searched)
{
    struct bisection *bisection = &state->bisection;
    const struct observation *best = &bisection->framework;
    for (size_t i = 0; i < searched; i++)
        offer_to_framework(bisection, &state->failures.items[i]);
    if (!bisection->has_framework || best->trial.plan.reach > bisection->original.trial.plan.reach)
        offer_plain_original(state);
    if (!bisection->has_framework || bisection->goal != GOAL_SMALLEST ||
        best->trial.plan.reach >= bisection->result.trial.plan.reach ||
        best->trial.plan.build == BUILD_RUNTIME || best->trial.status < STATUS_ERROR)
        return; /* there is nothing to gain, or probes are dear */
    bisect_follow_bug(state, best->trial.plan.reach);
    struct conv_case smallest = shrink_case(&state->prober, &best->conv, SHRINK_EVERYTHING);
    if (!case_equal(&smallest, &best->conv))
        offer_to_framework(bisection, bisect_failure_of(state, &smallest));
}

static void advise(struct bisect_state *state)
{
    struct bisection *bisection = &state->bisection;
    size_t searched = state->failures.count;
    bool thorough = bisection->goal == GOAL_SMALLEST || state->options->folder;
    if (thorough) {
        bisect_omit_steps(state);
        bisect_find_workarounds(state);
    }
    if (state->prober.stopped && !bisection->stopped)
        bisection->advice_stopped = bisect_obstacle(state);
    bisect_accept_original(state);
    if (thorough)
        bisect_learn_trigger(state);
    bisect_recognise(state);
    if (!state->options->folder)
        return;
    bisect_cost_blocking(state);
    if (bisection->has_realistic)
        offer_to_framework(bisection, &bisection->realistic);
    shrink_for_framework(state, searched);
}

static int shrink(struct bisect_state *state, struct error *error)
{
    struct bisection *bisection = &state->bisection;
    const struct observation *bug = &bisection->original;
    bool judged = false;
    if (!bisect_choose(state, &judged))
        return fail_to_reproduce(state, judged, error);
    terminal_note("following `%s` from %s (%s) on %s", status_name(bug->trial.status),
                  bug->trial.plan.name, reach_name(bug->trial.plan.reach),
                  case_format(&bug->conv).text);
    bisection->setting.environment =
        *run_context_environment(&state->runner.run_context, bug->device);
    ARRAY_PUSH(&state->failures, *bug);
    bisect_follow_bug(state, REACH_EXPLICIT);
    prober_assume(&state->prober, &bug->conv, ANSWER_FAILS);

    struct conv_case result = bug->conv;
    if (bisection->goal == GOAL_SMALLEST) {
        if (bug->trial.status == STATUS_HANG || trial_crashed(&bug->trial))
            result = shrink_leap(&state->prober, &result);
        result = shrink_case(&state->prober, &result, SHRINK_EVERYTHING);
        result = trade_past_refusals(&state->prober, &result);
    } else {
        enum shrink_scope scope = bisection->goal == GOAL_BATCH ? SHRINK_BATCH : SHRINK_SPATIAL;
        bisection->boundary = boundary_shrink(&state->prober, &result, scope, scan_budget(state));
        result = bisection->boundary.failing;
    }
    end_search(state, &result);
    if (bisection->sometimes)
        bisect_measure_rate(state, &bisection->result, 2 * bisection->setting.executions);
    bisection->confirmation =
        runner_confirm(&state->runner, &bisection->result, bisection->setting.executions);
    advise(state);
    return SHRUNK;
}

static int grow(struct bisect_state *state, struct error *error)
{
    struct bisection *bisection = &state->bisection;
    struct probe start = {.conv = state->cases->cases.items[0].conv};
    enum key key = bisection->grown;
    bisect_follow_growth(state);
    prober_ask(&state->prober, &start, 1);
    if (start.answer == ANSWER_UNKNOWN)
        return fail_to_reproduce(state, false, error);
    if (start.answer == ANSWER_FAILS) {
        terminal_note("--grow needs a case that passes, and this one is already `%s` under %s; "
                      "bisect it without --grow",
                      status_name(state->failures.items[0].trial.status),
                      state->failures.items[0].trial.plan.name);
        return NOT_REPRODUCED;
    }
    const struct boundary *boundary = &bisection->boundary;
    bisection->boundary = boundary_grow(&state->prober, &start.conv, key, scan_budget(state));
    if (!boundary->found) {
        text_printf(&state->output, "%s up to %s=%s. It went no further since %s.\n%s\n",
                    boundary->proven ? "Nothing fails" : "No size that was tried fails",
                    key_name(key), key_format(&boundary->safe, key).text,
                    state->prober.stopped ? bisect_obstacle(state)
                                          : "a larger case is invalid, too slow or too large",
                    case_format(&boundary->safe).text);
        return NOT_REPRODUCED;
    }
    end_search(state, &boundary->failing);
    bisection->original = bisection->result;
    if (state->runner.stop != POOL_FAILED)
        bisection->setting.environment =
            *run_context_environment(&state->runner.run_context, bisection->result.device);
    bisect_recognise(state);
    if (status_failed(bisection->result.trial.status))
        bisection->confirmation = runner_confirm(&state->runner, &bisection->result, 1);
    return SHRUNK;
}

/* The host target loads no library, but goes through the same steps. */
static const char *version_folder(const struct bisect_options *options, size_t position)
{
    return options->run.pool.target == TARGET_HOST ? NULL : options->versions.items[position];
}

/* Every version runs, since a bug can come and go. */
static int compare_versions(struct bisect_state *state, struct error *error)
{
    struct bisection *bisection = &state->bisection;
    const struct word_list *folders = &state->options->versions;
    struct version *versions = memory_allocate(folders->count, sizeof *versions);
    size_t count = 0;
    bool judged = false;
    for (; count < folders->count && !bisect_obstacle(state); count++) {
        struct version *version = &versions[count];
        version->folder = folders->items[count];
        if (count > 0 && !run_context_switch_cudnn(&state->runner.run_context,
                                                   version_folder(state->options, count),
                                                   &state->runner.error)) {
            state->runner.stop = POOL_FAILED;
            break;
        }
        version->environment = *run_context_environment(&state->runner.run_context, DEVICE_ANY);
        runner_survey_all(&state->runner,
                          (struct plan_survey){.cases = state->cases, .repeats = RUNNER_REPEATS},
                          &version->seen);
        if (state->runner.stop == POOL_INTERRUPTED) /* what did not run might have failed */
            version->seen.count = 0;
        judged |= version->seen.count > 0 && status_judged(version->seen.items[0].trial.status);
    }
    const struct version *first = NULL;
    const struct observation *bug =
        versions_describe(versions, count, state->options->status, &first, &bisection->versions);
    if (count < folders->count)
        text_printf(&bisection->versions, "Not every version was tried: %s.\n",
                    bisect_obstacle(state));
    if (bug) {
        bisection->original = bisection->result = *bug;
        bisection->setting.environment = first->environment;
        bisect_recognise(state);
    } else {
        text_append(&state->output, text_string(&bisection->versions));
    }
    for (size_t i = 0; i < folders->count; i++)
        free(versions[i].seen.items);
    free(versions);
    return bug ? SHRUNK : fail_to_reproduce(state, judged, error);
}

/* The case comes last whatever else happens: scripts read that line. */
static int tell(struct bisect_state *state, struct error *error)
{
    struct bisection *bisection = &state->bisection;
    struct text *text = &state->output;
    bool written = true;
    offer_to_framework(bisection, &bisection->result);
    bisection_describe(bisection, text);
    if (state->options->folder) {
        text_append(text, "\n");
        written = reproducers_write(bisection, state->options->folder, text, error);
        if (written)
            blocking_describe(bisection, text);
    }
    text_printf(text, "\n%s\n", case_format(&bisection->result.conv).text);
    return written ? SHRUNK : (int)error->kind;
}

static int run_search(struct bisect_state *state, struct error *error)
{
    const struct bisect_options *options = state->options;
    const struct pool_options *pool = &options->run.pool;
    state->bisection = (struct bisection){
        .goal = options->goal,
        .grown = options->grown,
        .command = options->run.command,
        .plans_limited = options->run.plans.count > 0,
        .injected = options->run.injections.count > 0,
        .setting = {*run_context_environment(&state->runner.run_context, DEVICE_ANY), 1,
                    pool->free_mib, pool->max_time_us, pool->max_workspace, pool->fenced},
    };
    runner_warn_if_slow(&state->runner, state->cases);
    int status = options->goal == GOAL_VERSION  ? compare_versions(state, error)
                 : options->goal == GOAL_GROWTH ? grow(state, error)
                                                : shrink(state, error);
    bool found = status == SHRUNK;
    if (found)
        status = tell(state, error);
    if (options->json)
        bisection_print_json(&state->bisection, found, state->output.data, stdout);
    else
        fputs(text_string(&state->output), stdout);
    return status;
}

static bool check_one_shape(const struct input_cases *cases, struct error *error)
{
    for (size_t i = 1; i < cases->cases.count; i++) {
        struct conv_case conv = cases->cases.items[i].conv;
        conv.op = cases->cases.items[0].conv.op;
        if (!case_equal(&conv, &cases->cases.items[0].conv))
            return error_set(error, ERROR_INPUT,
                             "--grow starts from one convolution, but the input has several");
    }
    return true;
}

/* While a crash is followed, more of them are no news, and would bury the progress. */
static void pass_on_note(void *context, const char *line)
{
    const struct bisect_state *state = context;
    const struct trial *bug = &state->bisection.original.trial;
    bool repeats =
        strstr(line, status_name(STATUS_CRASH)) || strstr(line, status_name(bug->status));
    if (!trial_crashed(bug) || !repeats)
        terminal_note("%s", line);
}

int bisect_run(const struct bisect_options *options, const struct input_cases *cases,
               struct error *error)
{
    if ((options->folder && !reproducers_check_folder(options->folder, error)) ||
        (options->goal == GOAL_GROWTH && !check_one_shape(cases, error)))
        return (int)error->kind;
    struct run_options run = options->run;
    run.pool.quarantine = false; /* the same fault is provoked again and again */
    if (options->goal == GOAL_VERSION)
        run.cudnn = version_folder(options, 0);
    struct bisect_state *state = memory_allocate(1, sizeof *state);
    *state = (struct bisect_state){.options = options, .cases = cases, .started = clock_seconds()};
    state->noted = state->started;
    run.pool.note = pass_on_note;
    run.pool.note_context = state;
    int status = runner_open(&state->runner, &run, "bisect", error) ? run_search(state, error)
                                                                    : (int)error->kind;
    status = runner_close(&state->runner, status, error);
    bisection_free(&state->bisection);
    prober_free(&state->prober);
    text_free(&state->output);
    free(state->surveyed.items);
    free(state->failures.items);
    free(state);
    return status;
}
