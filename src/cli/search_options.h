/* The options that choose cases, which `list` and `sweep` share. */
#pragma once

#include "base/error.h"
#include "cli/options.h"
#include "search/search.h"

#include <stdbool.h>

/* --for, --cases, --seed, --cover, --shard, --tiers and --without. */
extern const struct option_spec search_option_specs[];

/* Also reads --target. The strings are those of `arguments`. */
bool search_options_read(const struct arguments *arguments, struct search_options *options,
                         struct error *error);
