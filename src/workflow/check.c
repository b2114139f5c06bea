#include "workflow/check.h"

#include "base/terminal.h"
#include "report/verdict.h"
#include "workflow/check_memory.h"
#include "workflow/lab.h"

#include <stdlib.h>

enum { CHECK_REPEATS = 3 }; /* so that `unstable` shows */

static void survey_everything(struct lab *lab, const struct check_options *options,
                              const struct input_cases *cases, sighting_list *seen)
{
    size_t large = 0;
    for (size_t i = 0; i < cases->cases.count; i++)
        large += !lab_is_quick(lab, &cases->cases.items[i].conv);
    if (cases->cases.count > OP_COUNT)
        terminal_note("running %zu cases under every plan", cases->cases.count);
    lab_warn_if_slow(lab, cases);
    if (large > 0 && !options->time_all)
        terminal_note("large cases are timed only with --time");
    lab_survey_all(
        lab,
        (struct survey){
            .cases = cases, .repeats = CHECK_REPEATS, .timed = true, .thorough = options->time_all},
        seen);
}

struct memory_test_context {
    struct lab *lab;
    const sighting_list *with_memory;
};

static bool fails_anyway(const sighting_list *with_memory, const struct sighting *sighting)
{
    for (size_t i = 0; i < with_memory->count; i++) {
        const struct sighting *before = &with_memory->items[i];
        if (status_failed(before->trial.status) && before->conv.op == sighting->conv.op &&
            sighting_is_of_family(before, sighting->trial.plan.name))
            return true;
    }
    return false;
}

/* Leaves out the plans that fail with memory to spare, whose errors say nothing of memory. */
static void run_short_of_memory(void *context, const struct job *job, sighting_list *seen)
{
    const struct memory_test_context *test = context;
    sighting_list all = {0};
    lab_run(test->lab, job, 1, DEVICE_ANY, LAB_RERUNS, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (!fails_anyway(test->with_memory, &all.items[i]))
            ARRAY_PUSH(seen, all.items[i]);
    }
    free(all.items);
}

static void test_memory(struct lab *lab, const struct check_options *options,
                        const struct input_cases *cases, struct verdict *verdict)
{
    bool wanted =
        options->memory_test == MEMORY_TEST_ALWAYS ||
        (options->memory_test == MEMORY_TEST_AUTO && !options->rig.pool.free_mib &&
         verdict->environment.target != TARGET_HOST && verdict_lacks_reported_error(verdict));
    if (!wanted || lab->stop != POOL_DONE)
        return;
    if (verdict->environment.shared) {
        verdict->memory.finding = MEMORY_SHARED;
        return;
    }
    struct conv_case first[MEMORY_CASES_MAX];
    size_t count = MIN(cases->cases.count, MEMORY_CASES_MAX);
    for (size_t i = 0; i < count; i++)
        first[i] = cases->cases.items[i].conv;
    terminal_note("trying it with less and less device memory free");
    verdict->memory = check_memory(first, count, run_short_of_memory,
                                   &(struct memory_test_context){lab, verdict->seen});
}

static void print_verdict(const struct check_options *options, struct verdict *verdict)
{
    struct text flags = {0}, text = {0};
    for (size_t i = 0; i < options->rig.plans.count; i++) {
        text_append(&flags, " --plans ");
        text_append_shell_word(&flags, options->rig.plans.items[i]);
    }
    rig_append_flags(&options->rig, &flags);
    verdict->flags = text_string(&flags);
    verdict_describe(verdict, &text);
    fputs(text_string(&text), stdout);
    text_free(&text);
    text_free(&flags);
}

static int judge(struct lab *lab, const struct check_options *options,
                 const struct input_cases *cases, struct error *error)
{
    sighting_list seen = {0};
    struct verdict verdict = {.environment = *rig_environment(&lab->rig, DEVICE_ANY),
                              .seen = &seen,
                              .injected = options->rig.injections.count > 0};
    survey_everything(lab, options, cases, &seen);
    verdict.complete = lab->stop == POOL_DONE;
    for (size_t i = 0; i < cases->cases.count; i++) {
        const struct input_case *input = &cases->cases.items[i];
        verdict_print_case(&input->conv, input->data_named, &seen, options->all, stdout);
        if (!verdict.report)
            verdict.report = input->report;
        if (!verdict.reported_plan && input->item && input->item->plan[0])
            verdict.reported_plan = input->item->plan;
    }
    fflush(stdout);

    const struct sighting *worst = seen.count > 0 ? &seen.items[0] : NULL;
    int status = worst && status_failed(worst->trial.status) && !worst->expected;
    if (worst && status_failed(worst->trial.status))
        verdict.confirmation = lab_confirm(lab, worst, MAX(worst->trial.executions, 1));
    if (worst && status_judged(worst->trial.status)) {
        test_memory(lab, options, cases, &verdict);
    } else if (lab->stop == POOL_DONE) {
        error_set(error, ERROR_UNABLE,
                  "nothing was judged: every plan was refused, skipped, out "
                  "of memory or left out by --plans");
        status = ERROR_UNABLE;
    }
    print_verdict(options, &verdict);
    free(seen.items);
    return status;
}

int check_run(const struct check_options *options, const struct input_cases *cases,
              struct error *error)
{
    struct lab lab;
    bool opened = lab_open(&lab, &options->rig, "check", error);
    return lab_close(&lab, opened ? judge(&lab, options, cases, error) : (int)error->kind, error);
}
