/* The options that decide a diff's verdict, which `diff` and `report` share. */
#pragma once

#include "cli/options.h"
#include "report/diff.h"

extern const struct option_spec gate_options[];
#define GATE_GROUP \
    { \
        "What counts as a regression", gate_options \
    }

/* Call gate_options_free whatever the answer. */
bool gate_options_read(const struct arguments *arguments, struct diff_options *options,
                       struct error *error);
void gate_options_free(struct diff_options *options);
