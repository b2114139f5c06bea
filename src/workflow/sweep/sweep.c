#include "workflow/sweep/sweep.h"

#include "base/interrupt.h"
#include "base/terminal.h"
#include "report/common/commands.h"
#include "report/sweep/summary.h"
#include "search/label_index.h"
#include "store/case_label.h"
#include "store/guide_examples.h"
#include "workflow/sweep/loop.h"
#include "workflow/sweep/saved_expectations.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct sweep {
    const struct sweep_options *options;
    struct run_context run_context;
    struct loop *loop;
    struct loop_setup setup;
    struct run earlier; /* the run of --like */
    struct labelled_run earlier_labels;
    struct label_index *preset_labels;
    struct guide *guide;
    struct text resume_command;
    int64_t run;
    struct effort effort;
};

static bool check_plans(const struct word_list *plans, struct error *error)
{
    for (size_t i = 0; i < plans->count; i++)
        if (strlen(plans->items[i]) > PLANS_RULE_MAX)
            return error_set(error, ERROR_INPUT,
                             "--plans takes at most %d characters; give it several times instead",
                             PLANS_RULE_MAX);
    return true;
}

static bool open_search(struct sweep *sweep, struct error *error)
{
    struct search_options options = sweep->options->search;
    options.guide = sweep->guide = guide_create();
    struct search *search = search_open(sweep->options->preset, &options, error);
    if (!search)
        return false;
    sweep->setup.guide = search_is_guided(search) ? sweep->guide : NULL;
    sweep->setup.source.slow_plans = slow_plans_create();
    sweep->setup.source.search = search;
    sweep->setup.budget_seconds = search_budget(search);
    sweep->setup.total_cases = search_total(search);
    return true;
}

static bool open_replay(struct sweep *sweep, struct error *error)
{
    const struct sweep_options *options = sweep->options;
    struct run *earlier = &sweep->earlier;
    struct store *store = store_open_run(options->like, options->run.database, earlier, error);
    if (!store)
        return error_prefix(error, "--like: ");
    sweep->setup.source.replay =
        (struct replay){store, earlier->id, .shard_index = options->search.shard,
                        .shard_count = options->search.shard_count};

    const char *original = saved_options_value(options->saved, SAVED_LIKE);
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
    sweep->setup.source.replay.landmark = cursor.position[0];
    if (first.pin != PIN_NONE)
        sweep->setup.source.each_device = true;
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

/* Adds what a later invocation, in another folder or with the files gone, could not work out. */
static void complete_saved_options(const struct sweep *sweep, struct saved_options *saved)
{
    const struct sweep_options *options = sweep->options;
    struct text text = {0};
    if (options->preset) {
        preset_format(options->preset, &text);
    } else {
        const char *path = store_path(sweep->setup.source.replay.store);
        if (strcmp(path, options->run.database) != 0) {
            append_absolute(&text, path);
            text_append(&text, ":");
        }
        text_append(&text, sweep->earlier.uuid);
    }
    saved_options_add(saved, options->preset ? SAVED_PRESET : SAVED_LIKE, text_string(&text));
    if (options->run.cudnn) {
        text_clear(&text);
        append_absolute(&text, options->run.cudnn);
        saved_options_add(saved, SAVED_CUDNN, text_string(&text));
    }
    text_free(&text);
    saved_expectations_write(saved, &sweep->run_context.expected);
}

static bool begin(struct sweep *sweep, struct error *error)
{
    const struct sweep_options *options = sweep->options;
    struct text saved = {0}, key = {0};
    complete_saved_options(sweep, options->saved);
    saved_options_format(options->saved, &saved);
    text_printf(&key, "%s\n", options->work);
    if (options->preset)
        preset_format_unlabelled(options->preset, &key);
    else
        text_append(&key, sweep->earlier.uuid);
    struct run_setup setup = {
        .kind = "sweep",
        .seed = options->preset ? options->search.seed : sweep->earlier.seed,
        .keep = options->keep,
        .shard_index = options->search.shard,
        .shard_count = options->search.shard_count,
        .sweep_key = text_string(&key),
        .saved_options = text_string(&saved),
    };
    bool ok = run_context_begin(&sweep->run_context, &setup, error);
    text_free(&saved);
    text_free(&key);
    return ok;
}

static bool resume(struct sweep *sweep, struct error *error)
{
    const struct run *run = sweep->options->resumed;
    return saved_expectations_read(run, &sweep->run_context.expected, error) &&
           run_context_resume(&sweep->run_context, run, error);
}

static struct label_source open_labels(struct sweep *sweep)
{
    if (sweep->options->preset) {
        sweep->preset_labels = label_index_create(sweep->options->preset);
        return label_index_source(sweep->preset_labels);
    }
    sweep->earlier_labels =
        (struct labelled_run){sweep->setup.source.replay.store, sweep->earlier.id};
    return store_label_source(&sweep->earlier_labels);
}

static void limit_memory(const struct sweep *sweep)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < pool_device_count(sweep->run_context.pool); i++) {
        const struct pool_device *device = pool_device(sweep->run_context.pool, i);
        if (device->started)
            least = MIN(least, device->environment.free_bytes);
    }
    search_limit_memory(sweep->setup.source.search, least);
}

static void announce(const struct sweep *sweep)
{
    const struct environment *environment =
        run_context_environment(&sweep->run_context, DEVICE_ANY);
    size_t devices = 0;
    for (size_t i = 0; i < pool_device_count(sweep->run_context.pool); i++)
        devices += pool_device(sweep->run_context.pool, i)->started;
    struct text line = {0};
    text_printf(&line, "%s %s: ", sweep->options->resumed ? "resuming" : "run",
                recorder_name(sweep->run_context.recorder));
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
        text_append_shell_word(command, recorder_name(sweep->run_context.recorder));
    commands_append_database(command, sweep->options->run.database);
    if (sweep->options->resumed)
        text_append(command, sweep->options->changes);
}

static bool start(struct sweep *sweep, struct error *error)
{
    const struct sweep_options *options = sweep->options;
    struct run_options run = options->run;
    run.pool.note = loop_note;
    run.pool.note_context = sweep->loop;
    if (!check_plans(&run.plans, error) ||
        !(options->preset ? open_search : open_replay)(sweep, error) ||
        !run_context_open(&sweep->run_context, &run, error) ||
        !(options->resumed ? resume : begin)(sweep, error))
        return false;
    sweep->run = recorder_run(sweep->run_context.recorder);
    recorder_set_labels(sweep->run_context.recorder, open_labels(sweep));
    write_resume_command(sweep);
    /* Under a budget each build draws its own cases, which would be wasted on one with no plans. */
    sweep->setup.source.precompiled_only =
        options->preset && sweep->setup.budget_seconds > 0 &&
        run_context_environment(&sweep->run_context, DEVICE_ANY)->precompiled_only;
    if (options->preset)
        limit_memory(sweep);
    announce(sweep);
    return !sweep->setup.guide ||
           store_load_examples(sweep->run_context.store,
                               run_context_environment(&sweep->run_context, DEVICE_ANY),
                               sweep->guide, error);
}

/* With --each-device, a job may be waiting for a device that this invocation did not have. */
static bool check_nothing_pending(struct sweep *sweep, struct error *error)
{
    struct run_counts counts;
    if (sweep->setup.source.each_device && !pool_check_devices(sweep->run_context.pool, error))
        return false;
    if (!recorder_flush(sweep->run_context.recorder, error) ||
        !store_read_counts(sweep->run_context.store, sweep->run, &counts, error))
        return false;
    return counts.pending_jobs == 0 ||
           error_set(error, ERROR_UNABLE,
                     "%s jobs are for devices that are not in use; name them all in --devices",
                     label_count(counts.pending_jobs).text);
}

static enum run_state work(struct sweep *sweep, struct error *error)
{
    switch (loop_run(sweep->loop, &sweep->setup, &sweep->effort, error)) {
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
    if (summary->run.state == RUN_INTERRUPTED && !run_failures_any_unexpected(&summary->failures))
        return error_set(error, ERROR_UNABLE, "the hang was expected, but the run is unfinished");
    if (run_counts_judged(&summary->counts) > 0)
        return true;
    const struct run_counts *counts = &summary->counts;
    const char *why = "no case was finished in time; give a longer --for";
    if (counts->trials[STATUS_UNSUPPORTED] + counts->trials[STATUS_OOM] +
            counts->trials[STATUS_SKIPPED] >
        0)
        why = "every trial was unsupported, out of memory or skipped";
    else if (sweep->effort.cut_short == 0 && sweep->options->run.plans.count > 0)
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
    struct store *store = store_open(sweep->options->run.database, STORE_READ, error);
    bool ok = store && summary_read(&summary, store, sweep->run, error);
    if (ok) {
        if (sweep->setup.source.search)
            summary.dropped = search_dropped(sweep->setup.source.search);
        summary.effort = sweep->effort;
        /* A resumed run may have been given other options than it began with. */
        const struct run_options *run = &sweep->options->run;
        text_clear(&summary.reproduce_flags);
        commands_append_options(&summary.reproduce_flags, run->pool.target, run->cudnn,
                                run->command);
        summary_print(&summary, sweep->options->format, stdout);
        fflush(stdout);
        *found = run_failures_any_unexpected(&summary.failures);
        ok = check_outcome(sweep, &summary, error) &&
             (summary.run.state != RUN_DONE ||
              saved_expectations_note_unmatched(store, &summary.run, error));
    }
    store_close(store);
    summary_free(&summary);
    return ok;
}

/* The first failure is the one that the user needs to hear of. */
static bool conclude(struct sweep *sweep, enum run_state state, bool *found, struct error *error)
{
    struct error later = {0};
    bool ok = state != RUN_FAILED;
    ok = run_context_close(&sweep->run_context, state, ok ? error : &later) && ok;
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
    sweep->loop = loop_create();
    sweep->setup = (struct loop_setup){
        .run_context = &sweep->run_context,
        .source = {.plans = &sweep->run_context.plans,
                   .each_device = options->each_device,
                   .timed = options->timed,
                   .fenced = options->run.pool.fenced},
        .triage = {.off = !options->triage, .max_crashes = TRIAGE_CRASHES_DEFAULT},
        .resumed = options->resumed,
    };

    enum run_state state = start(sweep, error) ? work(sweep, error) : RUN_FAILED;
    bool ok = conclude(sweep, state, found, error);

    loop_free(sweep->loop);
    if (sweep->setup.source.search)
        search_close(sweep->setup.source.search);
    guide_free(sweep->guide);
    slow_plans_free(sweep->setup.source.slow_plans);
    store_close(sweep->setup.source.replay.store);
    label_index_free(sweep->preset_labels);
    run_free(&sweep->earlier);
    text_free(&sweep->resume_command);
    free(sweep);
    return ok;
}
