#include "workflow/lab.h"

#include "base/terminal.h"

#include <stdlib.h>
#include <string.h>

/* Multiply-adds that a plan gets through in a few milliseconds. */
static const double quick_work[TARGET_COUNT] = {[TARGET_CUDNN] = 2e10, [TARGET_HOST] = 5e6};

static void find_named_plan(struct lab *lab)
{
    const struct rule *rule = lab->rig.plans.rules.items;
    if (lab->rig.plans.rules.count != 1 || !rule->text || strchr(rule->text, ','))
        return;
    const char *exact = rule_plan_name(rule, 0), *engine = strstr(rule->text, "eng");
    lab->named_exactly = exact != NULL;
    if (exact)
        string_copy(lab->named, sizeof lab->named, exact);
    else if (engine)
        string_copy(lab->named, MIN(sizeof lab->named, strcspn(engine, " ") + 1), engine);
}

bool lab_open(struct lab *lab, const struct rig_options *options, const char *kind,
              struct error *error)
{
    struct rig_options own = *options;
    own.pool.device_count = MAX(own.pool.device_count, 1);
    *lab = (struct lab){.stop = POOL_DONE};
    if (!rig_open(&lab->rig, &own, error) ||
        !rig_begin(&lab->rig, &(struct run_setup){.kind = kind}, error))
        return false;
    find_named_plan(lab);
    return true;
}

int lab_close(struct lab *lab, int status, struct error *error)
{
    if (lab->stop == POOL_FAILED) {
        *error = lab->error;
        status = (int)error->kind;
    }
    enum run_state state = lab->stop == POOL_INTERRUPTED ? RUN_INTERRUPTED
                           : status >= ERROR_INPUT       ? RUN_FAILED
                                                         : RUN_DONE;
    struct error closing;
    if (rig_close(&lab->rig, state, &closing) || status >= ERROR_INPUT)
        return status;
    *error = closing;
    return (int)error->kind;
}

static void collect(struct lab *lab, const struct job *job, const struct job_result *result,
                    enum lab_storage storage, sighting_list *seen)
{
    struct rig *rig = &lab->rig;
    size_t first = seen->count;
    bool stored = true;
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        bool expected =
            status_failed(trial->status) && rig_expects(rig, &job->conv, trial, result->device);
        ARRAY_PUSH(seen, (struct sighting){job->conv, *trial, result->device, 0, expected});
        lab->hangs += trial->status == STATUS_HANG;
        if (storage == LAB_RERUNS && stored)
            stored = recorder_add_rerun(rig->recorder, 0, job,
                                        rig_device_number(rig, result->device), trial, &lab->error);
    }
    touch_list touched = {0};
    if (storage == LAB_RESULTS)
        stored = rig_record(rig, &(struct chosen_job){.job = *job, .pin = PIN_NONE}, result,
                            &touched, &lab->error);
    for (size_t i = 0; i < touched.count; i++)
        seen->items[first + touched.items[i].trial].finding = touched.items[i].finding;
    free(touched.items);
    if (!stored)
        lab->stop = POOL_FAILED;
}

void lab_run(struct lab *lab, const struct job *jobs, size_t count, int device,
             enum lab_storage storage, sighting_list *seen)
{
    if (lab->stop != POOL_DONE || count == 0)
        return;
    struct job_result *results = memory_allocate(count, sizeof *results);
    lab->stop = pool_run_jobs(lab->rig.pool, jobs, count, device, results, &lab->error);
    for (size_t i = 0; i < count; i++) {
        if (results[i].device != DEVICE_ANY)
            collect(lab, &jobs[i], &results[i], storage, seen);
        free(results[i].trials.items);
    }
    free(results);
}

bool lab_is_quick(const struct lab *lab, const struct conv_case *conv)
{
    double work = case_work(conv) + 50 * (double)case_tensor_bytes(conv);
    return work <= quick_work[lab->rig.options.pool.target];
}

void lab_warn_if_slow(const struct lab *lab, const struct input_cases *cases)
{
    static const double host_work_a_minute = 1e9; /* under both plans and both kinds of data */
    double work = 0;
    for (size_t i = 0; i < cases->cases.count; i++)
        work += case_work(&cases->cases.items[i].conv);
    if (lab->rig.options.pool.target == TARGET_HOST && work > host_work_a_minute / 2)
        terminal_note("this will take the CPU minutes; to try it in seconds, make it smaller with "
                      "words such as c=8 k=8 groups=1");
}

void lab_survey(struct lab *lab, struct survey survey, sighting_list *seen)
{
    if (lab->named_exactly && survey.build != BUILD_PRECOMPILED)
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
        job.repeats = LAB_REPEATS;
        if (survey.thorough || lab_is_quick(lab, &job.conv)) {
            job.repeats = survey.repeats;
            job.timed = survey.timed && job.conv.data == input->conv.data;
        }
        string_copy(job.selection.rule, sizeof job.selection.rule, survey.rule ? survey.rule : "");
        string_copy(job.plan, sizeof job.plan, lab->named_exactly ? lab->named : "");
        ARRAY_PUSH(&jobs, job);
    }
    for (size_t i = 0; lab->stop == POOL_DONE && i < pool_device_count(lab->rig.pool); i++) {
        const struct pool_device *device = pool_device(lab->rig.pool, i);
        if (!device->retired)
            lab_run(lab, jobs.items, jobs.count, device->device, LAB_RESULTS, seen);
    }
    free(jobs.items);
}

void lab_survey_all(struct lab *lab, struct survey survey, sighting_list *seen)
{
    /* Compiling takes seconds, so both kinds of data go together there. */
    static const struct {
        enum build build;
        enum data data;
    } parts[] = {{BUILD_PRECOMPILED, DATA_EXACT},
                 {BUILD_PRECOMPILED, DATA_REAL},
                 {BUILD_RUNTIME, DATA_COUNT}};
    int hangs = lab->hangs;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (lab->hangs > hangs && !lab->rig.options.pool.quarantine)
            break;
        survey.build = parts[i].build;
        survey.data = parts[i].data;
        /* A timed job has the device alone, so its plans would be compiled one by one. */
        survey.timed &= survey.build == BUILD_PRECOMPILED || survey.thorough;
        lab_survey(lab, survey, seen);
    }
    if (seen->count > 0)
        qsort(seen->items, seen->count, sizeof *seen->items, sighting_compare);
}

struct job lab_job_of(const struct sighting *sighting)
{
    struct job job = {.conv = sighting->conv, .selection.build = sighting->trial.plan.build};
    if (sighting_is_of_family(sighting, PLAN_HEURISTICS))
        string_copy(job.selection.rule, sizeof job.selection.rule, "family=" PLAN_HEURISTICS);
    else
        string_copy(job.plan, sizeof job.plan, sighting->trial.plan.name);
    return job;
}

static enum confirmation run_afresh(struct lab *lab, const struct sighting *failure, int repeats)
{
    struct job job = lab_job_of(failure);
    job.fresh = true;
    job.repeats = repeats;
    sighting_list seen = {0};
    lab_run(lab, &job, 1, failure->device, LAB_RERUNS, &seen);
    enum confirmation confirmation = CONFIRMATION_UNTRIED;
    for (size_t i = 0; i < seen.count; i++) {
        enum status status = seen.items[i].trial.status;
        if (status_failed(status) || status == failure->trial.status)
            confirmation = CONFIRMATION_ALONE;
        else if (status == STATUS_PASS && confirmation == CONFIRMATION_UNTRIED)
            confirmation = CONFIRMATION_COMPANY;
    }
    free(seen.items);
    return confirmation;
}

enum confirmation lab_confirm(struct lab *lab, const struct sighting *failure, int repeats)
{
    const struct trial *trial = &failure->trial;
    enum confirmation confirmation = CONFIRMATION_ALONE;
    if (strcmp(trial->error_class, CLASS_COMPANY) == 0)
        confirmation = CONFIRMATION_COMPANY;
    else if (trial->status != STATUS_HANG && trial->status != STATUS_CRASH)
        confirmation = run_afresh(lab, failure, repeats);
    if (failure->finding && lab->stop != POOL_FAILED &&
        !recorder_confirm(lab->rig.recorder, failure->finding, confirmation,
                          rig_device_number(&lab->rig, failure->device), NULL, &lab->error))
        lab->stop = POOL_FAILED;
    return confirmation;
}
