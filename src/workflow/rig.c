#include "workflow/rig.h"

#include "base/embedded.h"
#include "base/interrupt.h"
#include "base/terminal.h"
#include "pool/locate.h"
#include "spec/injection.h"
#include "spec/vocabulary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What --expect calls the failures that ship with convfuzz, unless a file has that name. */
#define KNOWN_NAME "known"
#define KNOWN_PATH "corpus/expected"

/* These rules choose what runs, so they cannot ask how it went. */
static bool add_choosing_rules(struct rule_list *list, const char *option, struct rig_words words,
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

static bool check_injections(struct rig_words words, struct error *error)
{
    for (size_t i = 0; i < words.count; i++) {
        struct injection injection;
        if (!injection_parse(words.items[i], &injection, error))
            return error_prefix(error, "--inject: ");
        rule_free(&injection.rule);
    }
    return true;
}

bool rig_add_expected(struct rule_list *list, struct rig_words files, struct error *error)
{
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i];
        const char *known = strcmp(path, KNOWN_NAME) == 0 && access(path, F_OK) != 0
                                ? embedded_find(KNOWN_PATH)
                                : NULL;
        if (known ? !rule_list_add_text(list, KNOWN_PATH, known, error)
                  : !rule_list_add_file(list, path, error))
            return false;
    }
    return true;
}

/* A file that is not ours is bad input, which is told before a missing GPU is. */
static bool check_database(const char *path, struct error *error)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || status.st_size == 0)
        return true;
    struct store *store = store_open(path, STORE_CREATE, error);
    store_close(store);
    return store != NULL;
}

static bool read_options(struct rig *rig, struct error *error)
{
    const struct rig_options *options = &rig->options;
    struct rule_list skips = {0};
    bool valid = add_choosing_rules(&rig->plans, "--plans", options->plans, error) &&
                 add_choosing_rules(&skips, "--skip", options->skips, error) &&
                 check_injections(options->injections, error) &&
                 rig_add_expected(&rig->expected, options->expect_files, error) &&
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

static bool open_pool(struct rig *rig, const char *cudnn, struct error *error)
{
    const struct rig_options *options = &rig->options;
    struct cudnn_folder folder = {0};
    if (options->pool.target == TARGET_CUDNN && !cudnn_locate(cudnn, &folder, error))
        return false;

    const struct rig_words by_role[] = {[RULE_PLANS] = options->plans,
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
    rig->pool = pool_open(&pool, error);
    rig->quarantine_saved = 0;
    free(rules.items);
    for (size_t i = 0; i < DEVICES_MAX; i++)
        rig->numbers[i] = DEVICE_ANY;
    return rig->pool != NULL;
}

bool rig_open(struct rig *rig, const struct rig_options *options, struct error *error)
{
    *rig = (struct rig){.options = *options};
    if (!read_options(rig, error))
        return false;
    interrupt_catch();
    return open_pool(rig, options->cudnn, error);
}

static bool add_devices(struct rig *rig, struct error *error)
{
    for (size_t i = 0; i < pool_device_count(rig->pool); i++) {
        const struct pool_device *device = pool_device(rig->pool, i);
        if (device->started &&
            !recorder_add_device(rig->recorder, &device->environment, &rig->numbers[i], error))
            return false;
    }
    return true;
}

/* Small integers survive a loss of precision, so such an injection would seem to go unnoticed. */
static void note_need_of_real_data(const struct rig_options *options)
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

bool rig_begin(struct rig *rig, const struct run_setup *setup, struct error *error)
{
    struct run_setup filled = *setup;
    if (!filled.name || !*filled.name)
        filled.name = rig->options.name;
    if (!filled.command || !*filled.command)
        filled.command = rig->options.command;
    filled.injected |= rig->options.injections.count > 0;

    rig->store = store_open(rig->options.database, STORE_CREATE, error);
    rig->recorder = rig->store ? recorder_begin(rig->store, &filled, error) : NULL;
    if (!rig->recorder || !add_devices(rig, error))
        return false;
    note_need_of_real_data(&rig->options);
    return true;
}

bool rig_resume(struct rig *rig, const struct run *run, struct error *error)
{
    rig->store = store_open(rig->options.database, STORE_UPDATE, error);
    rig->recorder = rig->store ? recorder_resume(rig->store, run->id, error) : NULL;
    if (!rig->recorder || !add_devices(rig, error))
        return false;
    for (size_t i = 0; i < run->quarantine.count; i++)
        pool_quarantine(rig->pool, run->quarantine.items[i]);
    while (pool_quarantine_rule(rig->pool, rig->quarantine_saved))
        rig->quarantine_saved++;
    return true;
}

static bool save_quarantine(struct rig *rig, struct error *error)
{
    for (const char *rule; (rule = pool_quarantine_rule(rig->pool, rig->quarantine_saved));) {
        if (!recorder_add_quarantine(rig->recorder, rule, error))
            return false;
        rig->quarantine_saved++;
    }
    return true;
}

bool rig_save(struct rig *rig, struct error *error)
{
    if (!rig->pool || !rig->recorder)
        return true;
    for (size_t i = 0; i < pool_device_count(rig->pool); i++) {
        const struct pool_device *device = pool_device(rig->pool, i);
        if (rig->numbers[i] != DEVICE_ANY &&
            !recorder_update_device(rig->recorder, rig->numbers[i], device->peak_device_bytes,
                                    device->retired ? device->retirement.message : NULL, error))
            return false;
    }
    return save_quarantine(rig, error);
}

static bool close_pool(struct rig *rig, struct error *error)
{
    bool sound = !rig->pool || (rig_save(rig, error) && pool_check_devices(rig->pool, error));
    pool_close(rig->pool);
    rig->pool = NULL;
    return sound;
}

bool rig_switch_cudnn(struct rig *rig, const char *folder, struct error *error)
{
    if (close_pool(rig, error) && open_pool(rig, folder, error) &&
        (!rig->recorder || add_devices(rig, error)))
        return true;
    pool_close(rig->pool);
    rig->pool = NULL;
    return false;
}

static size_t position_of(const struct rig *rig, int device)
{
    for (size_t i = 0; i < pool_device_count(rig->pool); i++) {
        const struct pool_device *candidate = pool_device(rig->pool, i);
        if (device == DEVICE_ANY ? candidate->started : candidate->device == device)
            return i;
    }
    return 0;
}

const struct pool_device *rig_device(const struct rig *rig, int device)
{
    return pool_device(rig->pool, position_of(rig, device));
}

const struct environment *rig_environment(const struct rig *rig, int device)
{
    return &rig_device(rig, device)->environment;
}

int rig_device_number(const struct rig *rig, int device)
{
    return rig->numbers[position_of(rig, device)];
}

bool rig_expects(const struct rig *rig, const struct conv_case *conv, const struct trial *trial,
                 int device)
{
    struct subject subject = {
        .conv = conv,
        .plan = &trial->plan,
        .status = &trial->status,
        .device = &device,
        .cudnn_version = &rig_environment(rig, device)->cudnn_version,
    };
    return rule_list_find(&rig->expected, &subject) != NULL;
}

bool rig_record(struct rig *rig, const struct chosen_job *chosen, const struct job_result *result,
                touch_list *touched, struct error *error)
{
    bool *expected = memory_allocate(result->trials.count + 1, sizeof *expected);
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        expected[i] = status_failed(trial->status) &&
                      rig_expects(rig, &chosen->job.conv, trial, result->device);
    }
    bool stored = recorder_finish(rig->recorder, chosen, rig_device_number(rig, result->device),
                                  result, expected, touched, error);
    free(expected);
    return stored && save_quarantine(rig, error);
}

bool rig_close(struct rig *rig, enum run_state state, struct error *error)
{
    /* The run is committed first, since ending the workers can take a second. */
    struct error trouble = {0};
    bool closed = rig_save(rig, &trouble);
    if (rig->recorder)
        closed = recorder_end(rig->recorder, state, &trouble) && closed;
    rig->recorder = NULL;
    store_close(rig->store);
    closed = close_pool(rig, closed ? &trouble : &(struct error){0}) && closed;
    if (!closed)
        *error = trouble;
    rule_list_free(&rig->plans);
    rule_list_free(&rig->expected);
    *rig = (struct rig){0};
    return closed;
}

static void append_flag(struct text *text, const char *flag, const char *value)
{
    text_printf(text, " %s ", flag);
    text_append_shell_word(text, value);
}

void rig_append_flags(const struct rig_options *options, struct text *text)
{
    const struct pool_options *pool = &options->pool;
    if (pool->target != TARGET_CUDNN)
        append_flag(text, "--target", target_name(pool->target));
    if (options->cudnn)
        append_flag(text, "--cudnn", options->cudnn);
    for (size_t i = 0; i < options->injections.count; i++)
        append_flag(text, "--inject", options->injections.items[i]);
    if (pool->free_mib > 0)
        text_printf(text, " --free-mem %lld", (long long)pool->free_mib);
    if (pool->max_time_us > 0)
        text_printf(text, " --max-time %.15gus", pool->max_time_us);
    if (pool->max_workspace >= 0)
        text_printf(text, " --max-workspace %lld", (long long)pool->max_workspace);
    if (pool->timeout > 0)
        text_printf(text, " --timeout %.15gs", pool->timeout);
    if (pool->stop_on_hang)
        text_append(text, " --stop-on-hang");
    if (pool->run_hazards)
        text_append(text, " --run-hazards");
}
