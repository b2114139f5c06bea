#include "cli/shared_options.h"

#include "protocol/board.h"
#include "spec/vocabulary.h"

#include <ctype.h>
#include <stdlib.h>

#define DATABASE_OPTION \
    { \
        "db", .type = OPTION_STRING, .value_name = "FILE", .fallback = STORE_DEFAULT_PATH, \
              .help = "the database" \
    }

const struct option_spec database_options[] = {DATABASE_OPTION, {0}};

const struct option_spec device_options[] = {
    /* In the order of enum target_kind. */
    {"target", .type = OPTION_CHOICE, .value_name = "cudnn|host", .fallback = "cudnn",
     .help = "what computes the convolutions; host is a stand-in on the CPU"},
    {"cudnn", .type = OPTION_STRING, .value_name = "DIR",
     .help = "the cuDNN to load, instead of the Python environment's or the system's"},
    {"devices", .type = OPTION_STRING, .value_name = "LIST",
     .help = "which of the visible GPUs to use, such as 0,1 or 0..3, instead of all"},
    {"lanes", .type = OPTION_STRING, .value_name = "N[+M]",
     .help = "threads for each device: N for precompiled plans, M for runtime-compiled ones"},
    {0},
};

const struct option_spec trial_options[] = {
    {"plans", .type = OPTION_STRINGS, .value_name = "RULE",
     .help = "run only the plans that match, such as reach=default or family=eng9"},
    {"skip", .type = OPTION_STRINGS, .value_name = "RULE",
     .help = "store the trials that match as skipped"},
    {"timeout", .type = OPTION_DURATION, .value_name = "TIME", .min = 1e-3,
     .help = "call an execution a hang after this long, instead of scaling with the work"},
    {"stop-on-hang", .help = "record the first hang and run nothing more; for shared GPUs"},
    {"run-hazards", .help = "also run the trials that are known to hang a GPU"},
    {"fence", .help = "run each passing plan again with its buffers next to unmapped memory, so "
                      "that a stray read faults"},
    {"no-kernels", .help = "do not record which GPU kernels each trial launches"},
    {"free-mem", .type = OPTION_INTEGER, .value_name = "MIB", .min = 1, .max = 1 << 24,
     .help = "leave only this much device memory free, and start a new worker for each case"},
    {"max-time", .type = OPTION_DURATION, .value_name = "TIME", .min = 1e-9,
     .help = "time every plan, and call a slower one excessive"},
    {"max-workspace", .type = OPTION_BYTES, .value_name = "SIZE",
     .help = "call a plan excessive if it needs more workspace"},
    {"inject", .type = OPTION_STRINGS, .value_name = "'KIND RULE'",
     .help = "damage the trials that match, to see it caught: wrong, nan, unwritten, overrun, "
             "overread, imprecise, coarse, tie, clamp, amax, unstable, flaky, error, unsupported, "
             "slow, workspace, crash or hang; "
             "imprecise and coarse need data=real, and overread needs --fence"},
    {0},
};

const struct option_spec run_options[] = {
    DATABASE_OPTION,
    {"name", .type = OPTION_STRING, .value_name = "NAME", .help = "what to call the run"},
    {"expect", .type = OPTION_STRINGS, .value_name = "FILE",
     .help = "rules or defects for failures that are shown but do not set the exit status; "
             "'known' is the built-in catalogue"},
    {0},
};

/* Skips blanks, then `mark` if it is there. */
static bool take_mark(const char **cursor, const char *mark)
{
    while (isblank((unsigned char)**cursor))
        ++*cursor;
    const char *rest = *cursor;
    while (*mark && *rest == *mark)
        rest++, mark++;
    if (!*mark)
        *cursor = rest;
    return !*mark;
}

static bool take_number(const char **cursor, int *number)
{
    enum { NUMBER_MAX = 9999 };
    take_mark(cursor, "");
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    long value = strtol(*cursor, &end, 10);
    *cursor = end;
    *number = (int)MIN(value, NUMBER_MAX);
    return value <= NUMBER_MAX;
}

static bool add_device(struct pool_options *options, int device, struct error *error)
{
    for (size_t i = 0; i < options->device_count; i++)
        if (options->devices[i] == device)
            return error_set(error, ERROR_INPUT, "--devices names device %d twice", device);
    if (options->device_count == DEVICES_MAX)
        return error_set(error, ERROR_INPUT, "--devices names more than %d devices", DEVICES_MAX);
    options->devices[options->device_count++] = device;
    return true;
}

static bool read_devices(const char *text, struct pool_options *options, struct error *error)
{
    const char *cursor = text;
    for (int first; take_number(&cursor, &first);) {
        int last = first;
        bool range = take_mark(&cursor, "..") || take_mark(&cursor, "-");
        if (range && (!take_number(&cursor, &last) || last < first))
            break;
        for (int device = first; device <= last; device++)
            if (!add_device(options, device, error))
                return false;
        if (take_mark(&cursor, ","))
            continue;
        if (!*cursor)
            return true;
        break;
    }
    return error_set(error, ERROR_INPUT,
                     "--devices: '%s' is not a list of device numbers, such as 0,1 or 0..3",
                     excerpt_of(text).text);
}

static bool read_lanes(const char *text, int lanes[BUILD_COUNT], struct error *error)
{
    const char *cursor = text;
    int precompiled = 0;
    int runtime = 1;
    bool valid = take_number(&cursor, &precompiled);
    if (valid && (take_mark(&cursor, "+") || take_mark(&cursor, ",")))
        valid = take_number(&cursor, &runtime);
    else
        runtime = MAX(1, MIN(precompiled * 2 / 5, LANES_MAX - precompiled));
    if (!valid || *cursor || precompiled < 1 || runtime < 1 || precompiled + runtime > LANES_MAX)
        return error_set(error, ERROR_INPUT,
                         "--lanes: '%s' is not N or N+M, each at least 1 and together at most %d",
                         excerpt_of(text).text, LANES_MAX);
    lanes[BUILD_PRECOMPILED] = precompiled;
    lanes[BUILD_RUNTIME] = runtime;
    return true;
}

static struct word_list read_words(const struct arguments *arguments, const char *name)
{
    struct word_list words;
    words.items = option_strings(arguments, name, &words.count);
    return words;
}

bool run_options_read(const struct arguments *arguments, struct run_options *options,
                      struct error *error)
{
    bool limits_workspace = option_given(arguments, "max-workspace");
    *options = (struct run_options){
        .pool.target = (enum target_kind)option_integer(arguments, "target"),
        .pool.timeout = option_number(arguments, "timeout"),
        .pool.stop_on_hang = option_given(arguments, "stop-on-hang"),
        .pool.run_hazards = option_given(arguments, "run-hazards"),
        .pool.fenced = option_given(arguments, "fence"),
        .pool.no_kernels = option_given(arguments, "no-kernels"),
        .pool.free_mib = option_integer(arguments, "free-mem"),
        .pool.max_time_us = option_number(arguments, "max-time") * 1e6,
        .pool.max_workspace = limits_workspace ? option_integer(arguments, "max-workspace") : -1,
        .pool.quarantine = true,
        .plans = read_words(arguments, "plans"),
        .skips = read_words(arguments, "skip"),
        .injections = read_words(arguments, "inject"),
        .expect_files = read_words(arguments, "expect"),
        .cudnn = option_string(arguments, "cudnn"),
        .database = option_string(arguments, "db"),
        .name = option_string(arguments, "name"),
        .command = arguments->command_line,
    };
    const char *devices = option_string(arguments, "devices");
    const char *lanes = option_string(arguments, "lanes");
    return (!devices || read_devices(devices, &options->pool, error)) &&
           (!lanes || read_lanes(lanes, options->pool.lanes, error));
}
