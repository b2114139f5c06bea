#include "workflow/check/check.h"

#include "base/terminal.h"
#include "report/check/check_json.h"
#include "report/common/commands.h"
#include "report/workload/workload_read.h"
#include "report/workload/workload_words.h"
#include "workflow/check/check_memory.h"
#include "workflow/check/check_speed.h"
#include "workflow/runner.h"

#include <stdlib.h>

enum {
    CHECK_REPEATS = 3,      /* so that `unstable` shows */
    TABLES_ON_A_SCREEN = 9, /* after more, the workload's verdict is repeated */
};

static void survey_everything(struct runner *runner, const struct check_options *options,
                              const struct input_cases *cases, observation_list *seen)
{
    size_t large = 0;
    for (size_t i = 0; i < cases->cases.count; i++)
        large += !runner_is_quick(runner, &cases->cases.items[i].conv);
    if (cases->cases.count > OP_COUNT)
        terminal_note("running %zu cases under every plan", cases->cases.count);
    runner_warn_if_slow(runner, cases);
    if (large > 0 && !options->time_all)
        terminal_note("large cases are timed only with --time");
    runner_survey_all(
        runner,
        (struct plan_survey){
            .cases = cases, .repeats = CHECK_REPEATS, .timed = true, .thorough = options->time_all},
        seen);
}

struct memory_test_context {
    struct runner *runner;
    const observation_list *with_memory;
};

static bool fails_anyway(const observation_list *with_memory, const struct observation *observation)
{
    for (size_t i = 0; i < with_memory->count; i++) {
        const struct observation *before = &with_memory->items[i];
        if (status_failed(before->trial.status) && before->conv.op == observation->conv.op &&
            observation_is_of_family(before, observation->trial.plan.name))
            return true;
    }
    return false;
}

/* Leaves out the plans that fail with memory to spare, whose errors say nothing of memory. */
static void run_short_of_memory(void *context, const struct job *job, observation_list *seen)
{
    const struct memory_test_context *test = context;
    observation_list all = {0};
    runner_run(test->runner, job, 1, DEVICE_ANY, RUNNER_RERUNS, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (!fails_anyway(test->with_memory, &all.items[i]))
            ARRAY_PUSH(seen, all.items[i]);
    }
    free(all.items);
}

static void test_memory(struct runner *runner, const struct check_options *options,
                        const struct input_cases *cases, struct conclusion *conclusion)
{
    bool wanted = options->memory_test == MEMORY_TEST_ALWAYS ||
                  (options->memory_test == MEMORY_TEST_AUTO && !options->run.pool.free_mib &&
                   conclusion->environment.target != TARGET_HOST &&
                   conclusion_lacks_reported_error(conclusion));
    if (!wanted || runner->stop != POOL_DONE)
        return;
    if (conclusion->environment.shared) {
        conclusion->memory.finding = MEMORY_SHARED;
        return;
    }
    struct conv_case first[MEMORY_CASES_MAX];
    size_t count = MIN(cases->cases.count, MEMORY_CASES_MAX);
    for (size_t i = 0; i < count; i++)
        first[i] = cases->cases.items[i].conv;
    terminal_note("trying it with less and less device memory free");
    conclusion->memory = check_memory(first, count, run_short_of_memory,
                                      &(struct memory_test_context){runner, conclusion->seen});
}

static void print_verdict(const struct check_options *options, struct conclusion *conclusion)
{
    struct text flags = {0}, text = {0};
    for (size_t i = 0; i < options->run.plans.count; i++) {
        text_append(&flags, " --plans ");
        text_append_shell_word(&flags, options->run.plans.items[i]);
    }
    commands_append_options(&flags, options->run.pool.target, options->run.cudnn,
                            options->run.command);
    conclusion->flags = text_string(&flags);
    conclusion_describe(conclusion, &text);
    if (options->json)
        check_json_print(conclusion, text_string(&text), stdout);
    else
        fputs(text_string(&text), stdout);
    text_free(&text);
    text_free(&flags);
}

/* What fails on one GPU and passes on a second is not that GPU's fault if a third fails too. */
static enum confirmation confirm_worst(struct runner *runner, const observation_list *seen)
{
    const struct observation *worst = &seen->items[0];
    int repeats = MAX(worst->trial.executions, 1);
    enum confirmation confirmation = runner_confirm(runner, worst, repeats);
    for (size_t i = 1; confirmation == CONFIRMATION_ONE_GPU && i < seen->count; i++) {
        const struct observation *other = &seen->items[i];
        if (other->finding == worst->finding && other->device != worst->device)
            return runner_confirm(runner, other, repeats) >= CONFIRMATION_ONE_GPU
                       ? CONFIRMATION_ALONE
                       : confirmation;
    }
    return confirmation;
}

static void read_workload(struct runner *runner, struct workload *workload)
{
    struct run_context *context = &runner->run_context;
    struct run run = {0};
    if (runner->stop != POOL_FAILED &&
        !(recorder_flush(context->recorder, &runner->error) &&
          store_read_run(context->store, recorder_run(context->recorder), &run, &runner->error) &&
          workload_read(workload, (struct workload_run){context->store, &run}, NULL,
                        &runner->error)))
        runner->stop = POOL_FAILED;
    workload_narrow(workload, &context->plans);
    run_free(&run);
}

/* The one convolution of a bug report is no network, and its table says all. */
static void print_workload(const struct workload *workload, bool all)
{
    if (workload->layers.count == 1 &&
        workload->networks.items[0].layers.items[0].labels.entries.count == 0)
        return;
    struct text text = {0};
    workload_append_table(workload, all, &text);
    fputs(text_string(&text), stdout);
    text_free(&text);
}

static int judge(struct runner *runner, const struct check_options *options,
                 const struct input_cases *cases, struct error *error)
{
    observation_list seen = {0};
    struct conclusion conclusion = {
        .environment = *run_context_environment(&runner->run_context, DEVICE_ANY),
        .seen = &seen,
        .untested = options->untested,
        .injected = options->run.injections.count > 0,
        .several_devices = pool_device_count(runner->run_context.pool) > 1};
    survey_everything(runner, options, cases, &seen);
    conclusion.complete = runner->stop == POOL_DONE;
    read_workload(runner, &conclusion.workload);
    if (!options->json)
        print_workload(&conclusion.workload, options->all);
    for (size_t i = 0; i < cases->cases.count; i++) {
        const struct input_case *input = &cases->cases.items[i];
        if (!options->json)
            plan_table_print(&input->conv, input->data_named, &seen, options->all, stdout);
        if (!conclusion.report)
            conclusion.report = input->report;
        if (!conclusion.reported_plan && input->item && input->item->plan[0])
            conclusion.reported_plan = input->item->plan;
    }
    fflush(stdout);

    const struct observation *worst = seen.count > 0 ? &seen.items[0] : NULL;
    int status = worst && status_failed(worst->trial.status) && !worst->expected;
    if (worst && status_failed(worst->trial.status))
        conclusion.confirmation = confirm_worst(runner, &seen);
    if (worst && status_judged(worst->trial.status)) {
        test_memory(runner, options, cases, &conclusion);
        conclusion.slow_defaults = check_speed(runner, &seen);
    } else if (runner->stop == POOL_DONE) {
        error_set(error, ERROR_UNABLE,
                  "nothing was judged: every plan was refused, skipped, out "
                  "of memory or left out by --plans");
        status = ERROR_UNABLE;
    }
    if (cases->cases.count > TABLES_ON_A_SCREEN && !options->json)
        print_workload(&conclusion.workload, false);
    print_verdict(options, &conclusion);
    workload_free(&conclusion.workload);
    free(conclusion.slow_defaults.items);
    free(seen.items);
    return status;
}

int check_run(const struct check_options *options, const struct input_cases *cases,
              struct error *error)
{
    struct runner runner;
    bool opened = runner_open(&runner, &options->run, "check", error);
    if (opened)
        recorder_set_labels(runner.run_context.recorder, options->labels);
    return runner_close(&runner, opened ? judge(&runner, options, cases, error) : (int)error->kind,
                        error);
}
