#include "cli/command.h"
#include "cli/search_options.h"
#include "workflow/inputs.h"

#include <stdio.h>

static void print_cases(struct search *search)
{
    struct conv_case conv;
    enum search_answer answer = SEARCH_LATER;
    while (answer != SEARCH_END && !ferror(stdout)) {
        answer = search_next_case(search, &conv);
        if (answer == SEARCH_JOB)
            puts(case_format(&conv).text);
    }
}

static void print_notes(const struct search *search, const struct search_options *options)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return;
    struct search_dropped dropped = search_dropped(search);
    if (dropped.invalid)
        fprintf(stderr, "convfuzz: dropped %s invalid combination%s\n",
                label_count(dropped.invalid).text, dropped.invalid == 1 ? "" : "s");
    if (dropped.too_large)
        fprintf(stderr, "convfuzz: left out %s too large for the host target\n",
                label_count(dropped.too_large).text);
    if (search_budget(search) > 0 && !options->cases)
        fprintf(stderr, "convfuzz: how far a sweep gets in %s is an estimate; --cases is exact\n",
                label_duration(search_budget(search)).text);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct search_options options;
    struct inputs inputs;
    if (!search_options_read(arguments, &options, error) ||
        !inputs_load(&inputs, arguments->words.count, arguments->words.items, INPUTS_OR_SMOKE,
                     error))
        return (int)error->kind;

    struct search *search = search_open(&inputs.preset, &options, error);
    int status = search ? EXIT_CLEAN : (int)error->kind;
    if (search) {
        inputs_print_notes(&inputs, stderr);
        print_cases(search);
        if (search_check_end(search, error))
            print_notes(search, &options);
        else
            status = (int)error->kind;
    }
    search_close(search);
    inputs_free(&inputs);
    return status;
}

static const struct option_spec list_options[] = {
    {.name = "target",
     .type = OPTION_CHOICE,
     .value_name = "cudnn|host",
     .fallback = "cudnn",
     .help = "on the host target, presets keep to small cases"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .usage = "[WORDS | FILE | PRESET]... [OPTION]...",
    .summary = "print the cases that a sweep would run",
    .description =
        "Prints the cases that `sweep` would run with the same arguments, one canonical line each. "
        "Needs no GPU.\n\n"
        "A file holds spaces, one a line, or a pasted report; - is standard input. The presets are "
        "smoke (the default), nightly, models, fused, large and regressions. Words after a file or "
        "preset override its keys.",
    .example = "convfuzz list n=1,8 c=3..5 k=16 in=32x32 filter=3\n"
               "# 20 of the layers of real networks, in half precision\n"
               "convfuzz list models dtype=f16 --cases 20\n"
               "# every pair of values, in few cases\n"
               "convfuzz list dtype=f16,f32 n=1..4 c=8..64/8 k=8,16 in=9x9 filter=1..3 --cover 2",
    .max_words = WORDS_ANY,
    .groups = {{"Choosing cases", search_option_specs}, {NULL, list_options}},
    .run = run,
};
