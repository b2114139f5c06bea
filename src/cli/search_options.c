#include "cli/search_options.h"

#include <ctype.h>
#include <stdlib.h>

enum { SHARDS_MAX = 100000 };

const struct option_spec search_option_specs[] = {
    {.name = "for",
     .type = OPTION_DURATION,
     .value_name = "TIME",
     .min = 0.001,
     .help = "sample cases for this long, such as 90s or 8h"},
    {.name = "cases",
     .type = OPTION_INTEGER,
     .value_name = "N",
     .min = 1,
     .help = "sample this many cases, over all shards"},
    {.name = "seed",
     .type = OPTION_INTEGER,
     .value_name = "N",
     .fallback = "0",
     .help = "another seed gives another sample"},
    {.name = "cover",
     .type = OPTION_INTEGER,
     .value_name = "T",
     .min = 1,
     .max = COVER_MAX,
     .help = "take only enough cases for every valid combination of T keys' values to occur"},
    {.name = "shard",
     .type = OPTION_STRING,
     .value_name = "I/N",
     .help = "take part I of N, counting from 0"},
    {.name = "tiers",
     .type = OPTION_STRING,
     .value_name = "NAME,...",
     .help = "take only these tiers of a preset"},
    {.name = "without",
     .type = OPTION_STRING,
     .value_name = "NAME,...",
     .help = "leave out these tiers of a preset"},
    {0},
};

static bool read_shard(const char *text, struct search_options *options, struct error *error)
{
    char *end = NULL;
    long index = strtol(text, &end, 10), count = 0;
    if (isdigit((unsigned char)text[0]) && end[0] == '/' && isdigit((unsigned char)end[1]))
        count = strtol(end + 1, &end, 10);
    if (*end || index < 0 || index >= count || count > SHARDS_MAX)
        return error_set(error, ERROR_INPUT,
                         "--shard takes I/N, with I from 0 to N-1 and N at most %d, not '%s'",
                         SHARDS_MAX, excerpt_of(text).text);
    options->shard = (int)index;
    options->shard_count = (int)count;
    return true;
}

bool search_options_read(const struct arguments *arguments, struct search_options *options,
                         struct error *error)
{
    const char *target = option_string(arguments, "target");
    bool host = target && vocabulary_find(&target_vocabulary, target) == TARGET_HOST;
    *options = (struct search_options){
        .budget_seconds = option_number(arguments, "for"),
        .cases = option_integer(arguments, "cases"),
        .seed = (uint64_t)option_integer(arguments, "seed"),
        .cover = (int)option_integer(arguments, "cover"),
        .tiers = option_string(arguments, "tiers"),
        .without = option_string(arguments, "without"),
        .target = host ? TARGET_HOST : TARGET_CUDNN,
    };
    const char *shard = option_string(arguments, "shard");
    return !shard || read_shard(shard, options, error);
}
