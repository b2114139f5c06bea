#include "workflow/runner.h"

#include "base/terminal.h"
#include "spec/plan_name.h"
#include "workflow/confirm.h"

#include <stdlib.h>
#include <string.h>

/* Multiply-adds that a plan gets through in a few milliseconds. */
static const double quick_work[TARGET_COUNT] = {[TARGET_CUDNN] = 2e10, [TARGET_HOST] = 5e6};

static void find_named_plan(struct runner *runner)
{
    const struct rule_list *plans = &runner->run_context.plans;
    const char *name = plans->rules.count == 1 ? rule_sole_plan(plans->rules.items) : NULL;
    if (!name)
        return;
    runner->named_exactly = rule_plan_name(plans->rules.items, 0) != NULL;
    if (runner->named_exactly || plan_kind_of(name) == PLAN_ENGINE)
        string_copy(runner->named, sizeof runner->named, name);
}

bool runner_open(struct runner *runner, const struct run_options *options, const char *kind,
                 struct error *error)
{
    struct run_options own = *options;
    own.pool.device_count = MAX(own.pool.device_count, 1);
    *runner = (struct runner){.stop = POOL_DONE};
    if (!run_context_open(&runner->run_context, &own, error) ||
        !run_context_begin(&runner->run_context, &(struct run_setup){.kind = kind}, error))
        return false;
    find_named_plan(runner);
    return true;
}

int runner_close(struct runner *runner, int status, struct error *error)
{
    if (runner->stop == POOL_FAILED) {
        *error = runner->error;
        status = (int)error->kind;
    }
    enum run_state state = runner->stop == POOL_INTERRUPTED ? RUN_INTERRUPTED
                           : status >= ERROR_INPUT          ? RUN_FAILED
                                                            : RUN_DONE;
    kernel_names_free(&runner->kernel_names);
    struct error closing;
    if (run_context_close(&runner->run_context, state, &closing) || status >= ERROR_INPUT)
        return status;
    *error = closing;
    return (int)error->kind;
}

static void keep_kernel_names(struct runner *runner, const struct job_result *result,
                              const struct kernel_set *kernels)
{
    for (int i = 0; i < kernels->count; i++) {
        const char *name = kernel_names_find(result->kernel_names, kernels->ids[i]);
        if (name)
            kernel_names_add(&runner->kernel_names, name);
    }
}

static void collect(struct runner *runner, const struct job *job, const struct job_result *result,
                    enum runner_storage storage, observation_list *seen)
{
    struct run_context *run_context = &runner->run_context;
    size_t first = seen->count;
    bool stored = true;
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        bool expected = status_failed(trial->status) &&
                        run_context_expects(run_context, &job->conv, trial, result->device);
        keep_kernel_names(runner, result, &trial->kernels);
        ARRAY_PUSH(seen, (struct observation){job->conv, *trial, result->device, 0, expected,
                                              &runner->kernel_names});
        runner->hangs += trial->status == STATUS_HANG;
        if (storage == RUNNER_RERUNS && stored)
            stored = recorder_add_rerun(run_context->recorder, 0, job,
                                        run_context_device_number(run_context, result->device),
                                        trial, &runner->error);
    }
    touch_list touched = {0};
    struct chosen_job chosen = {.job = *job, .pin = PIN_NONE};
    chosen.job.fenced |= run_context->options.pool.fenced;
    if (storage == RUNNER_RESULTS)
        stored = run_context_record(run_context, &chosen, result, &touched, &runner->error);
    for (size_t i = 0; i < touched.count; i++)
        seen->items[first + touched.items[i].trial].finding = touched.items[i].finding;
    free(touched.items);
    if (!stored)
        runner->stop = POOL_FAILED;
}

void runner_run_for_results(struct runner *runner, const struct job *jobs, size_t count, int device,
                            enum runner_storage storage, observation_list *seen,
                            struct job_result *results)
{
    for (size_t i = 0; i < count; i++)
        results[i] = (struct job_result){.device = DEVICE_ANY};
    if (runner->stop != POOL_DONE || count == 0)
        return;
    runner->stop =
        pool_run_jobs(runner->run_context.pool, jobs, count, device, results, &runner->error);
    for (size_t i = 0; i < count; i++)
        if (results[i].device != DEVICE_ANY)
            collect(runner, &jobs[i], &results[i], storage, seen);
}

void runner_run(struct runner *runner, const struct job *jobs, size_t count, int device,
                enum runner_storage storage, observation_list *seen)
{
    struct job_result *results = memory_allocate(count + 1, sizeof *results);
    runner_run_for_results(runner, jobs, count, device, storage, seen, results);
    for (size_t i = 0; i < count; i++)
        free(results[i].trials.items);
    free(results);
}

bool runner_is_quick(const struct runner *runner, const struct conv_case *conv)
{
    double work = case_work(conv) + 50 * (double)case_tensor_bytes(conv);
    return work <= quick_work[runner->run_context.options.pool.target];
}

void runner_warn_if_slow(const struct runner *runner, const struct input_cases *cases)
{
    static const double host_work_a_minute = 1e9; /* under both plans and both kinds of data */
    double work = 0;
    for (size_t i = 0; i < cases->cases.count; i++)
        work += case_work(&cases->cases.items[i].conv);
    if (runner->run_context.options.pool.target == TARGET_HOST && work > host_work_a_minute / 2)
        terminal_note("this will take the CPU minutes; to try it in seconds, make it smaller with "
                      "words such as c=8 k=8 groups=1");
}

void runner_survey(struct runner *runner, struct plan_survey survey, observation_list *seen)
{
    if (runner->named_exactly && survey.build != BUILD_PRECOMPILED)
        return; /* a plan that is built by name runs whatever its build */
    ARRAY(struct job) jobs = {0};
    for (size_t i = 0; i < survey.cases->cases.count * DATA_COUNT; i++) {
        const struct input_case *input = &survey.cases->cases.items[i / DATA_COUNT];
        struct job job = {.conv = input->conv, .selection.build = survey.build};
        job.conv.data = (enum data)(i % DATA_COUNT);
        if ((survey.data != DATA_COUNT && survey.data != job.conv.data) ||
            (input->data_named && input->conv.data != job.conv.data) ||
            !case_validate(&job.conv, NULL))
            continue;
        job.repeats = RUNNER_REPEATS;
        if (survey.thorough || runner_is_quick(runner, &job.conv)) {
            job.repeats = survey.repeats;
            job.timed = survey.timed && job.conv.data == input->conv.data;
        }
        string_copy(job.selection.rule, sizeof job.selection.rule, survey.rule ? survey.rule : "");
        string_copy(job.plan, sizeof job.plan, runner->named_exactly ? runner->named : "");
        ARRAY_PUSH(&jobs, job);
    }
    for (size_t i = 0; runner->stop == POOL_DONE && i < pool_device_count(runner->run_context.pool);
         i++) {
        const struct pool_device *device = pool_device(runner->run_context.pool, i);
        if (!device->retired)
            runner_run(runner, jobs.items, jobs.count, device->device, RUNNER_RESULTS, seen);
    }
    free(jobs.items);
}

void runner_survey_all(struct runner *runner, struct plan_survey survey, observation_list *seen)
{
    /* Compiling takes seconds, so both kinds of data go together there. */
    static const struct {
        enum build build;
        enum data data;
    } parts[] = {{BUILD_PRECOMPILED, DATA_EXACT},
                 {BUILD_PRECOMPILED, DATA_REAL},
                 {BUILD_RUNTIME, DATA_COUNT}};
    int hangs = runner->hangs;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (runner->hangs > hangs && !runner->run_context.options.pool.quarantine)
            break;
        survey.build = parts[i].build;
        survey.data = parts[i].data;
        /* A timed job has the device alone, so its plans would be compiled one by one. */
        survey.timed &= survey.build == BUILD_PRECOMPILED || survey.thorough;
        runner_survey(runner, survey, seen);
    }
    if (seen->count > 0)
        qsort(seen->items, seen->count, sizeof *seen->items, observation_compare);
}

struct job runner_job_of(const struct observation *observation)
{
    struct job job = {.conv = observation->conv, .selection.build = observation->trial.plan.build};
    if (observation_is_of_family(observation, PLAN_HEURISTICS))
        string_copy(job.selection.rule, sizeof job.selection.rule, "family=" PLAN_HEURISTICS);
    else
        string_copy(job.plan, sizeof job.plan, observation->trial.plan.name);
    return job;
}

static void run_reruns(struct runner *runner, struct confirmer *confirmer, int repeats)
{
    for (struct rerun rerun; runner->stop == POOL_DONE && confirm_next(confirmer, true, &rerun);) {
        struct job_result result;
        rerun.job.repeats = MAX(rerun.job.repeats, repeats);
        runner->stop = pool_run_jobs(runner->run_context.pool, &rerun.job, 1, rerun.device, &result,
                                     &runner->error);
        observation_list seen = {0};
        if (result.device != DEVICE_ANY) {
            collect(runner, &rerun.job, &result, RUNNER_RERUNS, &seen);
            confirm_finish(confirmer, rerun.job.tag, &result, &(int64_t){0});
        }
        free(result.trials.items);
        free(seen.items);
    }
    confirm_conclude(confirmer);
}

enum confirmation runner_confirm(struct runner *runner, const struct observation *failure,
                                 int repeats)
{
    struct run_context *run_context = &runner->run_context;
    struct confirmer confirmer = {0};
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++) {
        const struct pool_device *device = pool_device(run_context->pool, i);
        if (!device->retired)
            confirm_add_device(&confirmer, device->device, device->environment.gpu);
    }
    struct confirm_failure described = run_context_failure(
        run_context, failure->finding, &failure->conv, &failure->trial, failure->device);
    confirm_add(&confirmer, &described, "");
    run_reruns(runner, &confirmer, repeats);

    struct confirm_result result = {.confirmation = CONFIRMATION_UNTRIED};
    if (confirm_take_result(&confirmer, &result) && failure->finding &&
        runner->stop != POOL_FAILED &&
        !recorder_confirm(run_context->recorder, failure->finding, result.confirmation,
                          run_context_device_number(run_context, result.device), result.note,
                          &runner->error))
        runner->stop = POOL_FAILED;
    confirm_free(&confirmer);
    return result.confirmation;
}
