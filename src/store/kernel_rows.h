/* Turns the kernels of a batch's trials into rows: counts for all, and a list for each failure. */
#pragma once

#include "spec/job.h"
#include "store/trial_rows.h"

/* Start one as `{.store = store, .run = run}`. Its memory grows with the distinct kernels. */
struct kernel_rows {
    struct store *store;
    int64_t run;
    double seconds; /* that the run has spent; its owner keeps it up to date */

    struct interner ids;
    ARRAY(struct met_kernel) met; /* by the number of the id */
    struct interner increment_keys;
    ARRAY(struct kernel_increment) increments; /* by key; only while writing */
};

/* Copies the names that are new, since a result's do not last until the batch is written. */
void kernel_rows_learn(struct kernel_rows *rows, const struct job_result *result);

/* These two need a write transaction. `counted` says that the trial replaces one that passed, and
 * so adds only its failure. */
void kernel_rows_add(struct kernel_rows *rows, struct trial_place place,
                     const struct conv_case *conv, const struct trial *trial, bool counted);
void kernel_rows_write(struct kernel_rows *rows);

void kernel_rows_free(struct kernel_rows *rows);
