#include "workflow/sweep.h"

#include "base/interrupt.h"
#include "base/terminal.h"
#include "report/summary.h"
#include "workflow/sitting.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct sweep {
    const struct sweep_options *options;
    struct rig rig;
    struct sitting *sitting;
    struct sitting_setup setup;
    struct run earlier; /* the run of --like */
    struct text resume_command, database_flag, rig_flags;
    int64_t run;
    struct effort effort;
};

static bool check_plans(const struct rig_words *plans, struct error *error)
{
    for (size_t i = 0; i < plans->count; i++)
        if (strlen(plans->items[i]) > FEED_RULE_MAX)
            return error_set(error, ERROR_INPUT,
                             "--plans takes at most %d characters; give it several times instead",
                             FEED_RULE_MAX);
    return true;
}

static bool open_search(struct sweep *sweep, struct error *error)
{
    struct search *search = search_open(sweep->options->preset, &sweep->options->search, error);
    if (!search)
        return false;
    sweep->setup.feed.search = search;
    sweep->setup.budget_seconds = search_budget(search);
    sweep->setup.total_cases = search_total(search);
    /* The host has no runtime-compiled plans, and under a budget each build draws its own cases. */
    sweep->setup.feed.precompiled_only =
        sweep->options->rig.pool.target == TARGET_HOST && sweep->setup.budget_seconds > 0;
    return true;
}

static bool open_replay(struct sweep *sweep, struct error *error)
{
    const struct sweep_options *options = sweep->options;
    struct run *earlier = &sweep->earlier;
    struct store *store = store_open_run(options->like, options->rig.database, earlier, error);
    if (!store)
        return error_prefix(error, "--like: ");
    sweep->setup.feed.replay =
        (struct replay){store, earlier->id, .shard_index = options->search.shard,
                        .shard_count = options->search.shard_count};

    const char *original = recipe_value(options->recipe, INGREDIENT_LIKE);
    if (original && !strstr(original, earlier->uuid))
        return error_set(error, ERROR_INPUT, "--like: the run began like %s, which is not %s",
                         original, earlier->name);

    struct run_counts counts;
    struct job_cursor cursor = {.run = earlier->id};
    struct chosen_job first;
    if (!store_read_counts(store, earlier->id, &counts, error) ||
        !store_next_job(store, &cursor, &first, error))
        return false;
    if (cursor.ended)
        return error_set(error, ERROR_INPUT, "--like: run %s has no cases", earlier->name);
    sweep->setup.feed.replay.landmark = cursor.position[0];
    if (first.pin != PIN_NONE)
        sweep->setup.feed.each_device = true;
    sweep->setup.budget_seconds = options->search.budget_seconds;
    sweep->setup.total_cases = options->search.shard_count > 1 ? -1 : counts.cases;
    return true;
}

static void append_absolute(struct text *text, const char *path)
{
    char *absolute = realpath(path, NULL);
    text_append(text, absolute ? absolute : path);
    free(absolute);
}

/* Adds what a later sitting, in another folder or with the files gone, could not work out. */
static void complete_recipe(const struct sweep *sweep, struct recipe *recipe)
{
    const struct sweep_options *options = sweep->options;
    struct text text = {0};
    if (options->preset) {
        preset_format(options->preset, &text);
    } else {
        const char *path = store_path(sweep->setup.feed.replay.store);
        if (strcmp(path, options->rig.database) != 0) {
            append_absolute(&text, path);
            text_append(&text, ":");
        }
        text_append(&text, sweep->earlier.uuid);
    }
    recipe_add(recipe, options->preset ? INGREDIENT_PRESET : INGREDIENT_LIKE, text_string(&text));
    if (options->rig.cudnn) {
        text_clear(&text);
        append_absolute(&text, options->rig.cudnn);
        recipe_add(recipe, INGREDIENT_CUDNN, text_string(&text));
    }
    text_free(&text);
    for (size_t i = 0; i < sweep->rig.expected.rules.count; i++)
        recipe_add(recipe, INGREDIENT_EXPECTED, sweep->rig.expected.rules.items[i].text);
}

static bool begin(struct sweep *sweep, struct error *error)
{
    const struct sweep_options *options = sweep->options;
    struct text recipe = {0}, key = {0};
    complete_recipe(sweep, options->recipe);
    recipe_format(options->recipe, &recipe);
    text_printf(&key, "%s\n%s", options->work,
                options->preset ? recipe_value(options->recipe, INGREDIENT_PRESET)
                                : sweep->earlier.uuid);
    struct run_setup setup = {
        .kind = "sweep",
        .seed = options->preset ? options->search.seed : sweep->earlier.seed,
        .keep = options->keep,
        .shard_index = options->search.shard,
        .shard_count = options->search.shard_count,
        .sweep_key = text_string(&key),
        .recipe = text_string(&recipe),
    };
    bool ok = rig_begin(&sweep->rig, &setup, error);
    text_free(&recipe);
    text_free(&key);
    return ok;
}

static bool resume(struct sweep *sweep, struct error *error)
{
    const struct recipe *recipe = sweep->options->recipe;
    for (size_t i = 0; i < recipe->values[INGREDIENT_EXPECTED].count; i++)
        if (!rule_list_add(&sweep->rig.expected, recipe->values[INGREDIENT_EXPECTED].items[i],
                           error))
            return false;
    return rig_resume(&sweep->rig, sweep->options->resumed, error);
}

static void limit_memory(const struct sweep *sweep)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < pool_device_count(sweep->rig.pool); i++) {
        const struct pool_device *device = pool_device(sweep->rig.pool, i);
        if (device->started)
            least = MIN(least, device->environment.free_bytes);
    }
    search_limit_memory(sweep->setup.feed.search, least);
}

static void announce(const struct sweep *sweep)
{
    const struct environment *environment = rig_environment(&sweep->rig, DEVICE_ANY);
    size_t devices = 0;
    for (size_t i = 0; i < pool_device_count(sweep->rig.pool); i++)
        devices += pool_device(sweep->rig.pool, i)->started;
    struct text line = {0};
    text_printf(&line, "%s %s: ", sweep->options->resumed ? "resuming" : "run",
                recorder_name(sweep->rig.recorder));
    if (sweep->setup.total_cases >= 0)
        text_printf(&line, "%s case%s ", label_count(sweep->setup.total_cases).text,
                    PLURAL(sweep->setup.total_cases));
    if (sweep->setup.budget_seconds > 0)
        text_printf(&line, "%s %s ", sweep->setup.total_cases >= 0 ? "for at most" : "for",
                    label_duration(sweep->setup.budget_seconds).text);
    if (environment->target == TARGET_HOST)
        text_append(&line, "on the host target: no GPU or cuDNN is tested");
    else
        text_printf(&line, "on %zu x %s, cuDNN %s, driver %s", devices, environment->gpu,
                    environment->cudnn, environment->driver);
    terminal_note("%s", text_string(&line));
    text_free(&line);
}

/* Shards may share a name. */
static void write_resume_command(struct sweep *sweep)
{
    struct text *command = &sweep->resume_command;
    text_append(command, "convfuzz sweep --resume ");
    if (sweep->options->search.shard_count > 0)
        text_printf(command, "%" PRId64, sweep->run);
    else
        text_append_shell_word(command, recorder_name(sweep->rig.recorder));
    text_append(command, text_string(&sweep->database_flag));
    if (sweep->options->resumed)
        text_append(command, sweep->options->changes);
}

static bool start(struct sweep *sweep, struct error *error)
{
    const struct sweep_options *options = sweep->options;
    struct rig_options rig = options->rig;
    rig.pool.note = sitting_note;
    rig.pool.note_context = sweep->sitting;
    if (!check_plans(&rig.plans, error) ||
        !(options->preset ? open_search : open_replay)(sweep, error) ||
        !rig_open(&sweep->rig, &rig, error) || !(options->resumed ? resume : begin)(sweep, error))
        return false;
    sweep->run = recorder_run(sweep->rig.recorder);
    write_resume_command(sweep);
    if (options->preset)
        limit_memory(sweep);
    announce(sweep);
    return true;
}

/* With --each-device, a job may be waiting for a device that this sitting did not have. */
static bool check_nothing_pending(struct sweep *sweep, struct error *error)
{
    struct run_counts counts;
    if (sweep->setup.feed.each_device && !pool_check_devices(sweep->rig.pool, error))
        return false;
    if (!recorder_flush(sweep->rig.recorder, error) ||
        !store_read_counts(sweep->rig.store, sweep->run, &counts, error))
        return false;
    return counts.pending_jobs == 0 ||
           error_set(error, ERROR_UNABLE,
                     "%s jobs are for devices that are not in use; name them all in --devices",
                     label_count(counts.pending_jobs).text);
}

static enum run_state work(struct sweep *sweep, struct error *error)
{
    switch (sitting_run(sweep->sitting, &sweep->setup, &sweep->effort, error)) {
    case POOL_FAILED:
        return interrupt_signal() ? RUN_INTERRUPTED : RUN_FAILED;
    case POOL_HUNG:
        terminal_note("stopped at the first hang, as --stop-on-hang asks");
        return RUN_INTERRUPTED;
    case POOL_INTERRUPTED:
        return RUN_INTERRUPTED;
    default:
        return check_nothing_pending(sweep, error) ? RUN_DONE : RUN_FAILED;
    }
}

static bool check_outcome(const struct sweep *sweep, const struct summary *summary,
                          struct error *error)
{
    if (interrupt_signal())
        return true;
    if (summary->run.state == RUN_INTERRUPTED && summary_unexpected(summary) == 0)
        return error_set(error, ERROR_UNABLE, "the hang was expected, but the run is unfinished");
    if (summary_judged(summary) > 0)
        return true;
    const struct run_counts *counts = &summary->counts;
    const char *why = "no case was finished in time; give a longer --for";
    if (counts->trials[STATUS_UNSUPPORTED] + counts->trials[STATUS_OOM] +
            counts->trials[STATUS_SKIPPED] >
        0)
        why = "every trial was unsupported, out of memory or skipped";
    else if (sweep->effort.cut_short == 0 && sweep->options->rig.plans.count > 0)
        why = "no plan matched --plans";
    else if (sweep->effort.cut_short == 0 && sweep->setup.total_cases == 0)
        why = "this shard has no cases; use fewer shards";
    else if (sweep->effort.cut_short == 0 && sweep->setup.budget_seconds == 0)
        why = "no case had a plan to run";
    return error_set(error, ERROR_UNABLE, "nothing was judged: %s", why);
}

static bool summarise(const struct sweep *sweep, bool *found, struct error *error)
{
    struct summary summary = {0};
    struct store *store = store_open(sweep->options->rig.database, STORE_READ, error);
    bool ok = store && summary_read(&summary, store, sweep->run, error);
    store_close(store);
    if (ok) {
        if (sweep->setup.feed.search)
            summary.dropped = search_dropped(sweep->setup.feed.search);
        summary.effort = sweep->effort;
        summary.rig_flags = text_string(&sweep->rig_flags);
        summary.database_flag = text_string(&sweep->database_flag);
        summary_print(&summary, stdout, terminal_has_color(stdout));
        fflush(stdout);
        *found = summary_unexpected(&summary) > 0;
        ok = check_outcome(sweep, &summary, error);
    }
    summary_free(&summary);
    return ok;
}

/* The first failure is the one that the user needs to hear of. */
static bool conclude(struct sweep *sweep, enum run_state state, bool *found, struct error *error)
{
    struct error later = {0};
    bool ok = state != RUN_FAILED;
    ok = rig_close(&sweep->rig, state, ok ? error : &later) && ok;
    if (sweep->run == 0)
        return false;
    ok = summarise(sweep, found, ok ? error : &later) && ok;
    if (state != RUN_DONE)
        terminal_note("to resume: %s", text_string(&sweep->resume_command));
    return ok;
}

bool sweep_run(const struct sweep_options *options, bool *found, struct error *error)
{
    struct sweep *sweep = memory_allocate(1, sizeof *sweep);
    sweep->options = options;
    sweep->sitting = sitting_create();
    sweep->setup = (struct sitting_setup){
        .rig = &sweep->rig,
        .feed = {.plans = &sweep->rig.plans,
                 .each_device = options->each_device,
                 .timed = options->timed},
        .resumed = options->resumed,
    };
    rig_append_flags(&options->rig, &sweep->rig_flags);
    if (strcmp(options->rig.database, STORE_DEFAULT_PATH) != 0) {
        text_append(&sweep->database_flag, " --db ");
        text_append_shell_word(&sweep->database_flag, options->rig.database);
    }

    enum run_state state = start(sweep, error) ? work(sweep, error) : RUN_FAILED;
    bool ok = conclude(sweep, state, found, error);

    sitting_free(sweep->sitting);
    if (sweep->setup.feed.search)
        search_close(sweep->setup.feed.search);
    store_close(sweep->setup.feed.replay.store);
    run_free(&sweep->earlier);
    text_free(&sweep->resume_command);
    text_free(&sweep->database_flag);
    text_free(&sweep->rig_flags);
    free(sweep);
    return ok;
}
