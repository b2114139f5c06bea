#include "cli/command.h"
#include "cli/shared_options.h"
#include "search/label_index.h"
#include "workflow/check/check.h"
#include "workflow/runner.h"

#include <stdlib.h>

static const struct option_spec check_specs[] = {
    {"all", .type = OPTION_FLAG, .help = "also list the plans that pass or do not apply"},
    {"time", .type = OPTION_FLAG, .help = "also time runtime-compiled plans and large cases"},
    {"format", .type = OPTION_CHOICE, .value_name = "table|json", .fallback = "table",
     .help = "how to print the result"},
    {"memory-test", .type = OPTION_CHOICE, .value_name = "auto|always|never", .fallback = "auto",
     .help =
         "try with little device memory free; auto does when a reported error does not reproduce"},
    {0},
};

static int run_check(const struct arguments *arguments, struct error *error)
{
    struct check_options options = {
        .all = option_given(arguments, "all"),
        .time_all = option_given(arguments, "time"),
        .json = option_integer(arguments, "format") == 1,
        .memory_test = (enum memory_test)option_integer(arguments, "memory-test"),
    };
    struct inputs inputs;
    if (!run_options_read(arguments, &options.run, error) ||
        !inputs_load(&inputs, arguments->words.count, arguments->words.items, INPUTS_REQUIRED,
                     error))
        return (int)error->kind;
    struct input_cases cases;
    int status = ERROR_INPUT;
    if (inputs_expand(&inputs, RUNNER_CASES_MAX, &cases, error)) {
        inputs_print_notes(&inputs, stderr);
        struct label_index *labels = label_index_create(&inputs.preset);
        options.labels = label_index_source(labels);
        options.untested = inputs_untested(&inputs);
        status = check_run(&options, &cases, error);
        free(options.untested.items);
        label_index_free(labels);
        free(cases.cases.items);
    }
    inputs_free(&inputs);
    return status;
}

const struct command check_command = {
    .name = "check",
    .usage = "WORDS|FILE... [OPTION]...",
    .summary = "run a case or a bug report under every plan, and say what it means",
    .description =
        "Runs each case under every plan, with both kinds of data unless data= names one. Prints a "
        "row a plan, failures first, and a verdict. A FILE holds cases, or a pasted error or log; "
        "- is standard input, and words after it complete or override it.\n\n"
        "Exits with 1 if a plan fails, and with 3 if none could be judged.",
    .example =
        "convfuzz check error.txt\n"
        "convfuzz check op=wgrad dtype=f16 c=12 k=12 groups=3 in=8x8x8 filter=3 pad=1 layout=nhwc",
    .min_words = 1,
    .max_words = WORDS_ANY,
    .groups = {{NULL, check_specs}, DEVICE_GROUP, TRIAL_GROUP, RUN_GROUP},
    .run = run_check,
};
