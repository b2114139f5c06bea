#include "cli/command.h"
#include "cli/saved_arguments.h"
#include "cli/search_options.h"
#include "cli/shared_options.h"
#include "spec/vocabulary.h"
#include "workflow/inputs.h"
#include "workflow/sweep/sweep.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec sweep_options[] = {
    {"resume", .type = OPTION_STRING, .value_name = "RUN",
     .help = "finish a run that was stopped, with the options and inputs that it began with; a "
             "longer --for extends it"},
    {"like", .type = OPTION_STRING, .value_name = "RUN",
     .help = "run exactly the cases and plan selections of an earlier run, which may be FILE:NAME"},
    {"each-device", .help = "run every case on every device, to screen a node"},
    {"timed", .help = "also time each case's default plan, with the device to itself"},
    {"no-triage", .help = "run no probes to sort failures into defects; `triage` can do so later"},
    /* In the order of enum keep. */
    {"keep", .type = OPTION_CHOICE, .value_name = "all|summary", .fallback = "all",
     .help = "summary keeps only failures, skips and default plans"},
    {"format", .type = OPTION_CHOICE, .value_name = SUMMARY_FORMATS, .fallback = "table",
     .help = "how to print the summary, which is all of standard output"},
    {0},
};

/* Where a run finds things, and how carefully and how long it goes on, may change between its
 * invocations. */
static const char *const changeable[] = {"like",         "devices",   "cudnn", "lanes", "timeout",
                                         "stop-on-hang", "no-triage", "for",   NULL};

/* They locate the run or say how to show it, and are no part of it. */
static const char *const unsaved[] = {"db", "resume", "format", NULL};

/* Shards must agree in these, as well as in their cases. */
static const char *const defining[] = {
    "for",         "cases",  "seed",  "cover",    "tiers",         "without",  "plans", "skip",
    "each-device", "inject", "timed", "max-time", "max-workspace", "free-mem", "fence", NULL};

/* They choose cases, which --like does instead. */
static const char *const choosing[] = {"cases", "seed", "cover", "tiers", "without", "timed", NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool read_options(const struct arguments *arguments, struct sweep_options *options,
                         struct error *error)
{
    *options = (struct sweep_options){
        .like = option_string(arguments, "like"),
        .each_device = option_given(arguments, "each-device"),
        .timed = option_given(arguments, "timed"),
        .triage = !option_given(arguments, "no-triage"),
        .keep = (enum keep)option_integer(arguments, "keep"),
        .format = (enum summary_format)option_integer(arguments, "format"),
    };
    return run_options_read(arguments, &options->run, error) &&
           search_options_read(arguments, &options->search, error);
}

static bool check_like(const struct arguments *arguments, struct error *error)
{
    if (arguments->words.count > 0)
        return error_set(error, ERROR_INPUT,
                         "--like takes its cases from the earlier run, so '%s' cannot go with it; "
                         "to run a part of them, use --plans",
                         excerpt_of(arguments->words.items[0]).text);
    for (const char *const *name = choosing; *name; name++)
        if (option_given(arguments, *name))
            return error_set(
                error, ERROR_INPUT,
                "--like takes its work from the earlier run, so --%s cannot go with it", *name);
    return true;
}

static bool sweep_anew(const struct arguments *arguments, bool *found, struct error *error)
{
    struct sweep_options options;
    struct inputs inputs = {0};
    if (!read_options(arguments, &options, error) ||
        !(options.like ? check_like(arguments, error)
                       : inputs_load(&inputs, arguments->words.count, arguments->words.items,
                                     INPUTS_OR_SMOKE, error)))
        return false;
    inputs_print_notes(&inputs, stderr);

    struct saved_options saved = {0}, shared = {0};
    for (size_t i = 0; i < arguments->words.count; i++)
        saved_options_add(&saved, SAVED_WORD, arguments->words.items[i]);
    for (size_t i = 0; i < arguments->values.count; i++) {
        const struct option_value *value = &arguments->values.items[i];
        if (!is_among(value->spec->name, unsaved))
            saved_arguments_add(&saved, value);
        if (is_among(value->spec->name, defining))
            saved_arguments_add(&shared, value);
    }
    struct text work = {0};
    saved_options_format(&shared, &work);

    options.preset = options.like ? NULL : &inputs.preset;
    options.saved = &saved;
    options.work = text_string(&work);
    bool ok = sweep_run(&options, found, error);
    text_free(&work);
    saved_options_free(&shared);
    saved_options_free(&saved);
    inputs_free(&inputs);
    return ok;
}

static bool refuse_change(const char *argument, struct error *error)
{
    return error_set(error, ERROR_INPUT,
                     "the run did not begin with '%s', and a resumed run keeps its options and "
                     "inputs; leave it out",
                     excerpt_of(argument).text);
}

/* People resume by adding --resume to the command that they first typed, so that is allowed.
 * `changes` gets the options that may differ, as flags. */
static bool apply_changes(const struct arguments *arguments, struct saved_options *saved,
                          struct text *changes, struct error *error)
{
    for (size_t i = 0; i < arguments->words.count; i++)
        if (!saved_options_has(saved, SAVED_WORD, arguments->words.items[i]))
            return refuse_change(arguments->words.items[i], error);

    if (option_given(arguments, "like") && !saved_options_value(saved, SAVED_LIKE))
        return refuse_change("--like", error);

    struct saved_options given = {0};
    size_t original = saved->values[SAVED_OPTION].count;
    for (size_t i = 0; i < arguments->values.count; i++) {
        const struct option_value *value = &arguments->values.items[i];
        if (!is_among(value->spec->name, unsaved))
            saved_arguments_add(is_among(value->spec->name, changeable) ? saved : &given, value);
    }
    for (size_t i = original; i < saved->values[SAVED_OPTION].count; i++) {
        text_append(changes, " ");
        text_append_shell_word(changes, saved->values[SAVED_OPTION].items[i]);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < given.values[SAVED_OPTION].count; i++) {
        const char *option = given.values[SAVED_OPTION].items[i];
        ok = saved_options_has(saved, SAVED_OPTION, option) || refuse_change(option, error);
    }
    saved_options_free(&given);
    return ok;
}

/* A budget decides which cases a search draws, so it can be changed but not added. */
static bool check_budget(const struct arguments *arguments, const struct run *run,
                         const struct saved_options *saved, const struct preset *preset,
                         struct error *error)
{
    if (!option_given(arguments, "for"))
        return true;
    struct arguments first = {0};
    bool ok = saved_arguments_parse(saved, sweep_command.groups, &first, error);
    double old = ok ? option_number(&first, "for") : 0, new = option_number(arguments, "for");
    if (ok && old == 0 && preset && !option_given(&first, "cases"))
        old = preset->budget_seconds;
    arguments_free(&first);
    if (ok && old == 0 && preset)
        return refuse_change("--for", error);
    if (ok && new != old &&new <= run->spent_seconds)
        return error_set(error, ERROR_INPUT,
                         "--for is the time of the whole run, which has had %s already",
                         label_duration(run->spent_seconds).text);
    return ok;
}

static bool sweep_stored(const struct arguments *arguments, const char *database,
                         const struct run *run, struct saved_options *saved, bool *found,
                         struct error *error)
{
    struct arguments stored = {0};
    struct preset preset = {0};
    struct sweep_options options;
    const char *text = saved_options_value(saved, SAVED_PRESET);
    struct text changes = {0};
    bool ok = (!text || preset_read(&preset, run->name, text, strlen(text), "", error)) &&
              check_budget(arguments, run, saved, text ? &preset : NULL, error) &&
              apply_changes(arguments, saved, &changes, error) &&
              saved_arguments_parse(saved, sweep_command.groups, &stored, error) &&
              read_options(&stored, &options, error);
    if (ok) {
        options.run.database = database;
        options.format = (enum summary_format)option_integer(arguments, "format");
        options.run.expect_files.count = 0;
        if (!option_given(arguments, "cudnn"))
            options.run.cudnn = saved_options_value(saved, SAVED_CUDNN);
        options.preset = text ? &preset : NULL;
        if (!option_given(arguments, "like"))
            options.like = saved_options_value(saved, SAVED_LIKE);
        options.saved = saved;
        options.resumed = run;
        options.changes = text_string(&changes);
        ok = sweep_run(&options, found, error);
    }
    text_free(&changes);
    preset_free(&preset);
    arguments_free(&stored);
    return ok;
}

static bool sweep_again(const struct arguments *arguments, bool *found, struct error *error)
{
    struct run run;
    struct store *store = store_open_run(option_string(arguments, "resume"),
                                         option_string(arguments, "db"), &run, error);
    if (!store)
        return false;
    char *database = memory_copy_string(store_path(store));
    store_close(store);

    struct saved_options saved = {0};
    bool ok;
    if (strcmp(run.kind, "sweep") != 0)
        ok = error_set(error, ERROR_INPUT, "run %s is a %s, and only a sweep can be resumed",
                       run.name, run.kind);
    else if (!saved_options_read(&saved, &run, error))
        ok = false;
    else if (!saved_options_value(&saved, SAVED_PRESET) && !saved_options_value(&saved, SAVED_LIKE))
        ok = error_set(error, ERROR_INPUT,
                       "run %s does not say how to resume it; to run its cases again, use --like",
                       run.name);
    else
        ok = sweep_stored(arguments, database, &run, &saved, found, error);
    saved_options_free(&saved);
    free(database);
    run_free(&run);
    return ok;
}

static int run_sweep(const struct arguments *arguments, struct error *error)
{
    bool found = false;
    if (!(option_given(arguments, "resume") ? sweep_again : sweep_anew)(arguments, &found, error))
        return (int)error->kind;
    return found ? EXIT_FOUND : EXIT_CLEAN;
}

const struct command sweep_command = {
    .name = "sweep",
    .usage = "[WORDS | FILE | PRESET]... [OPTION]...",
    .summary = "run a space of cases under every plan, and report what fails",
    .description =
        "Runs each case under every algorithm and engine, checks the results, stores them, and "
        "ends with the defects, new before known and worst first. With no arguments it "
        "runs the one-minute preset `smoke`. A finite space with no budget is swept whole. Words "
        "after a file or preset override its keys.\n\n"
        "Ctrl-C stops it with everything saved. The exit status is 0 when nothing unexpected "
        "failed, 1 when something did, 2 for bad input, and 3 when it could not do its job or "
        "judged nothing.",
    .example = "convfuzz sweep\n"
               "convfuzz sweep dtype=f16 n=1..8 c=12 k=12 groups=1,3 in=8x8 filter=3 layout=nhwc\n"
               "# before an upgrade, and the same work after it\n"
               "convfuzz sweep nightly --for 8h --name before\n"
               "convfuzz sweep --like before --name after",
    .max_words = WORDS_ANY,
    .groups = {{NULL, sweep_options},
               {"Which cases", search_option_specs},
               DEVICE_GROUP,
               TRIAL_GROUP,
               RUN_GROUP},
    .run = run_sweep,
};
