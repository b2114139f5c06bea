/* Counts a run's trials against the defects that triage found, and lists those as the run's. Pure.
 */
#pragma once

#include "defect/run_defect.h"
#include "triage/triage.h"

struct defect_tally {
    /* One for each defect that was learned or is known, with what widens it. The caller may set
     * their ids, but must leave them in their order. */
    run_defect_list rows;
    int64_t unexplained; /* failures that no defect was given */

    /* Private. */
    const struct triage *triage;
    ARRAY(struct tally_part) parts; /* by position in the triage's set */
};

/* Names and titles the learned defects. The triage must not change until tally_free. */
struct defect_tally tally_begin(const struct triage *triage);
void tally_free(struct defect_tally *tally);

/* Returns the failure's row, or NULL. `expected` comes in as whether a plain rule excuses the
 * failure, and goes out as whether anything does. */
struct run_defect *tally_add_failure(struct defect_tally *tally, const struct triage_trial *failure,
                                     const char *error_class, const char *detail, bool *expected);

/* `new_case` says that its case is not that of the pass before. */
void tally_add_pass(struct defect_tally *tally, const struct triage_trial *pass, bool new_case);

/* The defects that were met or learned, as entries for an --expect file on that version of cuDNN.
 * One without a trigger gets its witness for one, so that it excuses nothing else. Call it before
 * tally_finish. */
defect_list tally_export(const struct defect_tally *tally, int cudnn_version);

/* Drops the known defects that the run did not meet, and sorts the rest. */
void tally_finish(struct defect_tally *tally);
