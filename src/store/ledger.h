/* The findings of a run that is being written, kept in memory so that a failing trial costs no
 * more than a passing one. There are at most a few thousand, however long the run. */
#pragma once

#include "store/finding.h"
#include "store/sql.h"

struct ledger_entry {
    struct finding finding; /* its id is 0 until it has a row */
    int64_t announced;      /* failures that the recorder's caller has been told of */
    bool changed;           /* since ledger_write */
};

struct ledger {
    struct store *store;
    int64_t run;
    struct interner keys;
    ARRAY(struct ledger_entry) entries; /* by key */
};

/* Starts from the findings that the run has. */
void ledger_load(struct ledger *ledger, struct store *store, int64_t run);
void ledger_free(struct ledger *ledger);

/* The finding of one failing trial, alone. */
struct finding ledger_finding_of(const struct conv_case *conv, const struct trial *trial,
                                 int device, bool expected);

/* The entry that `like` belongs to, added empty if need be. Valid until the next call. */
struct ledger_entry *ledger_find(struct ledger *ledger, const struct finding *like);

/* These two need a write transaction. The first folds `part` into its entry and gives the id;
 * the second stores the entries' counts and examples. */
int64_t ledger_add(struct ledger *ledger, const struct finding *part);
void ledger_write(struct ledger *ledger);

/* Stores a confirmation unless the finding has a stronger one. Needs a write transaction. */
void ledger_confirm(struct ledger *ledger, int64_t finding, enum confirmation confirmation,
                    int device, const char *note);
