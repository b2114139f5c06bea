/* The options that several commands take. Use them in a command as
 *     .groups = {{NULL, own_options}, DEVICE_GROUP, TRIAL_GROUP, RUN_GROUP} */
#pragma once

#include "cli/options.h"
#include "workflow/run_context.h"

/* --db, for commands that only work on a database. */
extern const struct option_spec database_options[];
#define DATABASE_GROUP \
    { \
        NULL, database_options \
    }

/* --target --cudnn --devices --lanes */
extern const struct option_spec device_options[];
#define DEVICE_GROUP \
    { \
        "Where to run", device_options \
    }

/* --plans --skip --timeout --stop-on-hang --run-hazards --fence --no-kernels --free-mem --max-time
 * --max-workspace --inject */
extern const struct option_spec trial_options[];
#define TRIAL_GROUP \
    { \
        "How to run", trial_options \
    }

/* --db --name --expect */
extern const struct option_spec run_options[];
#define RUN_GROUP \
    { \
        "Recording", run_options \
    }

/* Reads whichever of those groups the command has. The options point into `arguments`. */
bool run_options_read(const struct arguments *arguments, struct run_options *options,
                      struct error *error);
