#include "base/terminal.h"
#include "cli/command.h"
#include "cli/shared_options.h"
#include "report/common/commands.h"
#include "report/common/defect_words.h"
#include "report/common/facts.h"
#include "store/defects.h"
#include "workflow/bisect/bisect.h"
#include "workflow/runner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const struct option_spec bisect_specs[] = {
    {"finding", .type = OPTION_INTEGER, .value_name = "ID", .min = 1,
     .help = "start from this finding of the database, in place of words or a file"},
    {"defect", .type = OPTION_INTEGER, .value_name = "ID", .min = 1,
     .help = "start from this defect of the database, in place of words or a file"},
    {"status", .type = OPTION_STRING, .value_name = "STATUS",
     .help = "follow a trial of this status, which may be unsupported"},
    {"only", .type = OPTION_CHOICE, .value_name = "batch|spatial",
     .help = "find the smallest batch or spatial size, with all else fixed"},
    {"grow", .type = OPTION_STRING, .value_name = "KEY",
     .help = "start from a passing case, and find where this key first fails or is refused"},
    {"across", .type = OPTION_STRING, .value_name = "DIR,DIR,...",
     .help = "find the first of these cuDNN versions that fails, or is fixed"},
    {"output", 'o', .type = OPTION_STRING, .value_name = "DIR",
     .help = "write report.md, repro.c, repro.py and errata.json there"},
    {"format", .type = OPTION_CHOICE, .value_name = "table|json", .fallback = "table",
     .help = "how to print the result"},
    {"for", .type = OPTION_DURATION, .value_name = "DURATION", .min = 0.001,
     .help =
         "start no probe after this long; also how long a scan may take, which is otherwise 60s"},
    {"max-hangs", .type = OPTION_INTEGER, .value_name = "N", .fallback = "6", .min = 1, .max = 1000,
     .help = "stop after this many hangs, since each stalls the GPU"},
    {"max-crashes", .type = OPTION_INTEGER, .value_name = "N", .fallback = "30", .min = 1,
     .max = 100000, .help = "stop after this many crashes of its probes, since each costs seconds"},
    {0},
};

/* What the options point into. */
struct bisect_request {
    struct bisect_options options;
    struct finding finding;
    struct run_defect defect;
    struct inputs inputs;
    struct input_cases cases;
    char *folder_list;
    ARRAY(const char *) folders;
};

static bool read_status(const struct arguments *arguments, struct bisect_options *options,
                        struct error *error)
{
    const struct pool_options *pool = &options->run.pool;
    const char *word = option_string(arguments, "status");
    int status = STATUS_PASS;
    if (!word)
        return true;
    if (!vocabulary_parse(&status_vocabulary, word, &status, error))
        return error_prefix(error, "--status: ");
    options->status = (enum status)status;
    if (!status_failed(options->status) && status != STATUS_UNSUPPORTED)
        return error_set(error, ERROR_INPUT, "--status takes a failure or unsupported, not %s",
                         status_name(options->status));
    if (status == STATUS_EXCESSIVE && pool->max_time_us <= 0 && pool->max_workspace < 0)
        return error_set(error, ERROR_INPUT,
                         "--status excessive needs --max-time or --max-workspace");
    return true;
}

static bool read_grown_key(const char *word, struct bisect_options *options, struct error *error)
{
    int key = strcasecmp(word, "spatial") == 0 ? KEY_IN : vocabulary_find(&key_vocabulary, word);
    if (key < KEY_N || key > KEY_DILATION)
        return error_set(
            error, ERROR_INPUT,
            "--grow takes n, c, k, groups, in, filter, pad, stride or dilation, not '%s'",
            excerpt_of(word).text);
    options->goal = GOAL_GROWTH;
    options->grown = (enum key)key;
    return true;
}

static bool read_versions(const char *list, struct bisect_request *request, struct error *error)
{
    char *rest = request->folder_list = memory_copy_string(list);
    for (const char *folder; (folder = strsep(&rest, ","));) {
        struct stat status;
        if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            return error_set(error, ERROR_INPUT, "--across: '%s' is not a folder", folder);
        ARRAY_PUSH(&request->folders, folder);
    }
    if (request->folders.count < 2)
        return error_set(error, ERROR_INPUT,
                         "--across needs two or more folders, parted by commas");
    if (request->options.run.cudnn)
        return error_set(error, ERROR_INPUT,
                         "--across names the cuDNN folders, so leave out --cudnn");
    request->options.goal = GOAL_VERSION;
    request->options.versions = (struct word_list){request->folders.items, request->folders.count};
    return true;
}

static bool read_goal(const struct arguments *arguments, struct bisect_request *request,
                      struct error *error)
{
    const char *grow = option_string(arguments, "grow"),
               *across = option_string(arguments, "across");
    bool only = option_given(arguments, "only");
    if (only + (grow != NULL) + (across != NULL) > 1)
        return error_set(error, ERROR_INPUT, "give only one of --only, --grow and --across");
    if (grow && (option_given(arguments, "finding") || option_given(arguments, "defect")))
        return error_set(error, ERROR_INPUT,
                         "--grow starts from a passing case, not a finding or a defect");
    if (only)
        request->options.goal = option_integer(arguments, "only") == 0 ? GOAL_BATCH : GOAL_SPATIAL;
    return grow ? read_grown_key(grow, &request->options, error)
                : !across || read_versions(across, request, error);
}

/* They are not taken over, since a database must not choose which library is loaded. */
static void recall_options(const struct bisect_options *options, const struct run *run)
{
    if (options->run.pool.target != TARGET_CUDNN || options->run.cudnn ||
        options->goal == GOAL_VERSION)
        return;
    struct text flags = {0};
    commands_append_run_options(&flags, run);
    if (flags.length > 0)
        terminal_note("to repeat the setting of run %s, add%s", run->name, text_string(&flags));
    text_free(&flags);
}

/* Makes a finding of the defect's example, or of its witness if it has no stored failure. */
static bool read_defect(struct store *store, int64_t id, struct bisect_request *request,
                        struct error *error)
{
    const struct run_defect *stored = &request->defect;
    struct finding *finding = &request->finding;
    if (!store_read_defect(store, id, &request->defect, &finding->run, error))
        return false;
    bool has_example = stored->example.rank > 0;
    status_set statuses = stored->defect.statuses;
    finding->example = has_example ? stored->example : stored->defect.witness;
    finding->example_plan = has_example ? stored->example_plan : stored->defect.plan;
    finding->family = plan_family(finding->example_plan.name);
    finding->status = __builtin_popcount(statuses) == 1 ? status_set_worst(statuses) : STATUS_PASS;
    request->options.defect = stored;
    return finding->example.rank > 0 ||
           error_set(error, ERROR_INPUT, "defect %lld has no case to start from", (long long)id);
}

static bool check_safe(int64_t id, const struct bisect_request *request, const struct run *run,
                       struct error *error)
{
    const struct finding *finding = &request->finding;
    if (!request->options.defect || defect_may_run_again(&request->defect))
        return true;
    struct text command = {0};
    commands_append_bisect(&command, run, &finding->example, &finding->example_plan,
                           status_set_worst(request->defect.defect.statuses));
    error_set(error, ERROR_INPUT,
              "defect %lld %s, so it is run again only if you give its case: %s", (long long)id,
              request->defect.defect.unsafe ? "is unsafe to run" : "hangs the GPU",
              text_string(&command));
    text_free(&command);
    return false;
}

/* `kind` is the option: "finding" or "defect". */
static bool read_stored(const char *kind, int64_t id, struct bisect_request *request,
                        struct error *error)
{
    struct bisect_options *options = &request->options;
    const struct finding *finding = &request->finding;
    struct run run;
    struct store *store = store_open(
        options->run.database ? options->run.database : STORE_DEFAULT_PATH, STORE_READ, error);
    bool found =
        store &&
        (strcmp(kind, "defect") == 0 ? read_defect(store, id, request, error)
                                     : store_read_finding(store, id, &request->finding, error)) &&
        store_read_run(store, finding->run, &run, error);
    store_close(store);
    if (!found)
        return false;
    bool safe = check_safe(id, request, &run, error);
    if (safe)
        recall_options(options, &run);
    options->defect_version = run_environment(&run)->cudnn_version;
    run_free(&run);
    if (!safe)
        return false;
    if (strcmp(finding->family.name, PLAN_COMPANY) == 0)
        return error_set(error, ERROR_INPUT,
                         "%s %lld failed only in company, so it has no one case to shrink", kind,
                         (long long)id);
    if (options->status == STATUS_PASS)
        options->status = finding->status;
    options->run.pool.fenced |=
        finding_needs_fence(finding) || defect_needs_fence(&request->defect.defect);
    options->finding = finding;
    ARRAY_PUSH(&request->cases.cases,
               (struct input_case){.conv = finding->example, .data_named = true});
    return true;
}

static bool read_cases(const struct arguments *arguments, struct bisect_request *request,
                       struct error *error)
{
    bool finding = option_given(arguments, "finding"), defect = option_given(arguments, "defect");
    if (finding + defect + (arguments->words.count > 0) != 1)
        return error_set(
            error, ERROR_INPUT,
            "give a case as words or a file, or else one of --defect ID and --finding ID");
    if (finding || defect) {
        const char *kind = defect ? "defect" : "finding";
        return read_stored(kind, option_integer(arguments, kind), request, error);
    }
    if (!inputs_load(&request->inputs, arguments->words.count, arguments->words.items,
                     INPUTS_REQUIRED, error) ||
        !inputs_expand(&request->inputs, RUNNER_CASES_MAX, &request->cases, error))
        return false;
    inputs_print_notes(&request->inputs, stderr);
    return true;
}

static int run_bisect(const struct arguments *arguments, struct error *error)
{
    struct bisect_request request = {
        .options = {
            .seconds = option_number(arguments, "for"),
            .max_hangs = (int)option_integer(arguments, "max-hangs"),
            .max_crashes = (int)option_integer(arguments, "max-crashes"),
            .folder = option_string(arguments, "output"),
            .json = option_integer(arguments, "format") == 1,
        }};
    bool understood = run_options_read(arguments, &request.options.run, error) &&
                      read_status(arguments, &request.options, error) &&
                      read_goal(arguments, &request, error) &&
                      read_cases(arguments, &request, error);
    int status =
        understood ? bisect_run(&request.options, &request.cases, error) : (int)error->kind;
    free(request.cases.cases.items);
    inputs_free(&request.inputs);
    defect_free(&request.defect.defect);
    free(request.folders.items);
    free(request.folder_list);
    return status;
}

const struct command bisect_command = {
    .name = "bisect",
    .usage = "WORDS|FILE|--defect ID|--finding ID [OPTION]...",
    .summary = "shrink a failure to its smallest case, and write a reproducer",
    .description =
        "Takes the failure with the worst reach, unless --plans or --status chooses another, and "
        "shrinks every key while that op, family and status stay the same. Then learns the "
        "defect's "
        "trigger and engines, and says which workarounds it saw pass. The last line of standard "
        "output is the "
        "resulting case; when interrupted, the best so far.\n\n"
        "Exits with 1 if the failure does not reproduce.",
    .example = "convfuzz bisect --defect 3 -o repro\n"
               "convfuzz bisect error.txt --only batch\n"
               "convfuzz bisect op=fwd c=64 k=64 in=56x56 filter=3 --grow n --plans default",
    .max_words = WORDS_ANY,
    .groups = {{NULL, bisect_specs}, DEVICE_GROUP, TRIAL_GROUP, RUN_GROUP},
    .run = run_bisect,
};
