#include "workflow/run_context.h"

#include "base/interrupt.h"
#include "base/terminal.h"
#include "defect/expectation.h"
#include "pool/locate.h"
#include "spec/injection.h"
#include "spec/vocabulary.h"
#include "store/defects.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* These rules choose what runs, so they cannot ask how it went. */
static bool add_choosing_rules(struct rule_list *list, const char *option, struct word_list words,
                               struct error *error)
{
    for (size_t i = 0; i < words.count; i++) {
        if (!rule_list_add(list, words.items[i], error))
            return error_prefix(error, "%s: ", option);
        if (rule_reads(&list->rules.items[list->rules.count - 1], SUBJECT_STATUS))
            return error_set(error, ERROR_INPUT,
                             "%s: '%s' names a status, which is not known before a trial runs",
                             option, excerpt_of(words.items[i]).text);
    }
    return true;
}

static bool check_injections(struct word_list words, struct error *error)
{
    for (size_t i = 0; i < words.count; i++) {
        struct injection injection;
        if (!injection_parse(words.items[i], &injection, error))
            return error_prefix(error, "--inject: ");
        rule_free(&injection.rule);
    }
    return true;
}

bool run_context_add_expected(defect_list *list, struct word_list files, struct error *error)
{
    for (size_t i = 0; i < files.count; i++)
        if (!expectations_add(list, files.items[i], error))
            return false;
    return true;
}

/* A file that is not ours is bad input, which is told before a missing GPU is. */
static bool check_database(const char *path, struct error *error)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || status.st_size == 0)
        return true;
    struct store *store = store_open(path, STORE_READ, error);
    store_close(store);
    return store != NULL;
}

static bool read_options(struct run_context *run_context, struct error *error)
{
    const struct run_options *options = &run_context->options;
    struct rule_list skips = {0};
    bool valid = add_choosing_rules(&run_context->plans, "--plans", options->plans, error) &&
                 add_choosing_rules(&skips, "--skip", options->skips, error) &&
                 check_injections(options->injections, error) &&
                 run_context_add_expected(&run_context->expected, options->expect_files, error) &&
                 (!options->name || recorder_check_name(options->name, error));
    rule_list_free(&skips);
    if (valid && options->cudnn && options->pool.target == TARGET_HOST)
        return error_set(error, ERROR_INPUT, "--cudnn has no use with --target host");
    return valid && check_database(options->database, error);
}

static void print_note(void *context, const char *line)
{
    (void)context;
    terminal_note("%s", line);
}

static bool open_pool(struct run_context *run_context, const char *cudnn, struct error *error)
{
    const struct run_options *options = &run_context->options;
    struct cudnn_folder folder = {0};
    if (options->pool.target == TARGET_CUDNN && !cudnn_locate(cudnn, &folder, error))
        return false;

    const struct word_list by_role[] = {[RULE_PLANS] = options->plans,
                                        [RULE_SKIP] = options->skips,
                                        [RULE_INJECT] = options->injections};
    ARRAY(struct pool_rule) rules = {0};
    for (enum rule_role role = 0; role < COUNT_OF(by_role); role++)
        for (size_t i = 0; i < by_role[role].count; i++)
            ARRAY_PUSH(&rules, (struct pool_rule){role, by_role[role].items[i]});

    struct pool_options pool = options->pool;
    pool.cudnn_folder = folder.path;
    pool.rules = rules.items;
    pool.rule_count = rules.count;
    if (!pool.note)
        pool.note = print_note;
    run_context->pool = pool_open(&pool, error);
    run_context->quarantine_saved = 0;
    free(rules.items);
    for (size_t i = 0; i < DEVICES_MAX; i++)
        run_context->numbers[i] = DEVICE_ANY;
    return run_context->pool != NULL;
}

bool run_context_open(struct run_context *run_context, const struct run_options *options,
                      struct error *error)
{
    *run_context = (struct run_context){.options = *options};
    if (!read_options(run_context, error))
        return false;
    interrupt_catch();
    return open_pool(run_context, options->cudnn, error);
}

static bool add_devices(struct run_context *run_context, struct error *error)
{
    const char *untraced = run_context_environment(run_context, DEVICE_ANY)->untraced;
    if (untraced[0])
        terminal_note("kernels are not recorded: %s", untraced);
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++) {
        const struct pool_device *device = pool_device(run_context->pool, i);
        if (device->started && !recorder_add_device(run_context->recorder, &device->environment,
                                                    &run_context->numbers[i], error))
            return false;
    }
    return true;
}

/* Small integers survive a loss of precision, so such an injection would seem to go unnoticed. */
static void note_need_of_real_data(const struct run_options *options)
{
    bool needed = false;
    for (size_t i = 0; i < options->injections.count; i++) {
        struct injection injection;
        if (!injection_parse(options->injections.items[i], &injection, &(struct error){0}))
            continue;
        needed |= injection.kind == INJECT_IMPRECISE || injection.kind == INJECT_COARSE;
        rule_free(&injection.rule);
    }
    if (needed)
        terminal_note("--inject: imprecise and coarse need data=real, and leave other cases alone");
}

bool run_context_begin(struct run_context *run_context, const struct run_setup *setup,
                       struct error *error)
{
    struct run_setup filled = *setup;
    if (!filled.name || !*filled.name)
        filled.name = run_context->options.name;
    if (!filled.command || !*filled.command)
        filled.command = run_context->options.command;
    filled.injected |= run_context->options.injections.count > 0;

    run_context->store = store_open(run_context->options.database, STORE_CREATE, error);
    run_context->recorder =
        run_context->store ? recorder_begin(run_context->store, &filled, error) : NULL;
    if (!run_context->recorder || !add_devices(run_context, error))
        return false;
    note_need_of_real_data(&run_context->options);
    return true;
}

/* A stored rule does not say what caused it. One that names no family is a case that hung, and any
 * other was stored after its finding. In doubt it is a hang's, which is never lifted. */
static bool is_for_a_hang(const char *words, const finding_list *findings)
{
    struct rule rule;
    bool hang = !rule_parse(words, &rule, &(struct error){0}) || !rule_reads(&rule, SUBJECT_PLAN);
    for (size_t i = 0; !hang && i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        struct subject subject = {.conv = &finding->example, .plan = &finding->example_plan};
        hang = finding->status == STATUS_HANG && rule_match(&rule, &subject) != MATCH_NO;
    }
    rule_free(&rule);
    return hang;
}

static bool restore_quarantine(struct run_context *run_context, const struct run *run,
                               struct error *error)
{
    finding_list findings;
    if (!store_read_findings(run_context->store, run->id, &findings, error))
        return false;
    for (size_t i = 0; i < run->quarantine.count; i++)
        pool_quarantine(run_context->pool, run->quarantine.items[i],
                        is_for_a_hang(run->quarantine.items[i], &findings));
    free(findings.items);
    run_context->quarantine_saved = run->quarantine.count;
    return true;
}

bool run_context_attach(struct run_context *run_context, const struct run *run, struct error *error)
{
    run_context->store = store_open(run_context->options.database, STORE_UPDATE, error);
    return run_context->store && store_hold_run(run_context->store, run->id, error) &&
           restore_quarantine(run_context, run, error);
}

bool run_context_resume(struct run_context *run_context, const struct run *run, struct error *error)
{
    run_context->store = store_open(run_context->options.database, STORE_UPDATE, error);
    run_context->recorder =
        run_context->store ? recorder_resume(run_context->store, run->id, error) : NULL;
    return run_context->recorder && add_devices(run_context, error) &&
           restore_quarantine(run_context, run, error);
}

static bool save_quarantine(struct run_context *run_context, struct error *error)
{
    bool lifted;
    for (const char *rule;
         (rule = pool_quarantine_change(run_context->pool, run_context->quarantine_saved, &lifted));
         run_context->quarantine_saved++)
        if (!(lifted ? recorder_lift_quarantine : recorder_add_quarantine)(run_context->recorder,
                                                                           rule, error))
            return false;
    return true;
}

bool run_context_save(struct run_context *run_context, struct error *error)
{
    if (!run_context->pool || !run_context->recorder)
        return true;
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++) {
        const struct pool_device *device = pool_device(run_context->pool, i);
        if (run_context->numbers[i] != DEVICE_ANY &&
            !recorder_update_device(run_context->recorder, run_context->numbers[i],
                                    device->peak_device_bytes,
                                    device->retired ? device->retirement.message : NULL, error))
            return false;
    }
    return save_quarantine(run_context, error);
}

static bool close_pool(struct run_context *run_context, struct error *error)
{
    bool sound = !run_context->pool || (run_context_save(run_context, error) &&
                                        pool_check_devices(run_context->pool, error));
    pool_close(run_context->pool);
    run_context->pool = NULL;
    return sound;
}

bool run_context_switch_cudnn(struct run_context *run_context, const char *folder,
                              struct error *error)
{
    if (close_pool(run_context, error) && open_pool(run_context, folder, error) &&
        (!run_context->recorder || add_devices(run_context, error)))
        return true;
    pool_close(run_context->pool);
    run_context->pool = NULL;
    return false;
}

static size_t position_of(const struct run_context *run_context, int device)
{
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++) {
        const struct pool_device *candidate = pool_device(run_context->pool, i);
        if (device == DEVICE_ANY ? candidate->started : candidate->device == device)
            return i;
    }
    return 0;
}

const struct pool_device *run_context_device(const struct run_context *run_context, int device)
{
    return pool_device(run_context->pool, position_of(run_context, device));
}

const struct environment *run_context_environment(const struct run_context *run_context, int device)
{
    return &run_context_device(run_context, device)->environment;
}

int run_context_device_number(const struct run_context *run_context, int device)
{
    return run_context->numbers[position_of(run_context, device)];
}

bool run_context_expects(const struct run_context *run_context, const struct conv_case *conv,
                         const struct trial *trial, int device)
{
    struct subject subject = {
        .conv = conv,
        .plan = &trial->plan,
        .status = &trial->status,
        .fenced = &(bool){trial_is_fence_fault(trial)},
        .device = &device,
        .cudnn_version = &run_context_environment(run_context, device)->cudnn_version,
    };
    return defect_list_find(&run_context->expected, &subject) != NULL;
}

static const struct pool_device *find_pass(const struct run_context *run_context,
                                           const struct conv_case *conv, const char *plan_name,
                                           const char *model)
{
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++) {
        const struct pool_device *other = pool_device(run_context->pool, i);
        if (other->started && strcmp(other->environment.gpu, model) == 0 &&
            recorder_has_pass(run_context->recorder, conv, plan_name, run_context->numbers[i]))
            return other;
    }
    return NULL;
}

struct confirm_failure run_context_failure(const struct run_context *run_context, int64_t finding,
                                           const struct conv_case *conv, const struct trial *trial,
                                           int device)
{
    struct confirm_failure failure = {finding, conv, trial, device,
                                      .expected =
                                          run_context_expects(run_context, conv, trial, device)};
    if (trial->status == STATUS_HANG)
        failure.passed_on = find_pass(run_context, conv, trial->plan.name,
                                      run_context_environment(run_context, device)->gpu);
    return failure;
}

bool run_context_record(struct run_context *run_context, const struct chosen_job *chosen,
                        const struct job_result *result, touch_list *touched, struct error *error)
{
    bool *expected = memory_allocate(result->trials.count + 1, sizeof *expected);
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        expected[i] = status_failed(trial->status) &&
                      run_context_expects(run_context, &chosen->job.conv, trial, result->device);
    }
    bool stored = recorder_finish(run_context->recorder, chosen,
                                  run_context_device_number(run_context, result->device), result,
                                  expected, touched, error);
    free(expected);
    return stored && save_quarantine(run_context, error);
}

bool run_context_close(struct run_context *run_context, enum run_state state, struct error *error)
{
    /* The run is committed first, since ending the workers can take a second. */
    struct error trouble = {0};
    bool closed = run_context_save(run_context, &trouble);
    if (run_context->recorder)
        closed = recorder_end(run_context->recorder, state, &trouble) && closed;
    run_context->recorder = NULL;
    store_close(run_context->store);
    closed = close_pool(run_context, closed ? &trouble : &(struct error){0}) && closed;
    if (!closed)
        *error = trouble;
    rule_list_free(&run_context->plans);
    defect_list_free(&run_context->expected);
    *run_context = (struct run_context){0};
    return closed;
}
