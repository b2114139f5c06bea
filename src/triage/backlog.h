/* What triage keeps of a run's trials: by engine, some passes, and the failures that no defect
 * explains yet. Its memory is bounded, however long the run. Pure. */
#pragma once

#include "base/interner.h"
#include "triage/defect_set.h"

struct open_failure {
    struct triage_trial trial;
    bool excused;     /* by a plain rule of --expect, so others come first */
    bool engine_only; /* a probe met it, and it matters only as a further engine of a defect */
    int tries;        /* investigations that left it unexplained */
};

/* All zeros is empty. */
struct triage_backlog {
    struct interner keys;
    ARRAY(struct engine_backlog) engines; /* by key */
    struct random random;
    bool overflowed; /* a failure found no room, and must be offered again to be studied */
};

void backlog_free(struct triage_backlog *backlog);

/* It may not be among those kept, unless `surely`. */
void backlog_add_pass(struct triage_backlog *backlog, const struct triage_trial *pass, bool surely);
void backlog_add_failure(struct triage_backlog *backlog, const struct open_failure *failure);

/* Drops the failures that the set explains, and tells `explained` of each. */
void backlog_prune(struct triage_backlog *backlog, const struct defect_set *set,
                   void (*explained)(const struct open_failure *failure, void *context),
                   void *context);

/* The most urgent of the failures that `may_start` accepts, or NULL. Valid until the backlog next
 * changes. */
const struct open_failure *
backlog_choose(const struct triage_backlog *backlog,
               bool (*may_start)(const struct open_failure *failure, void *context), void *context);

/* An investigation of the failure has ended. After a few, it or its engine is given up. */
void backlog_count_try(struct triage_backlog *backlog, const struct triage_trial *failure);

/* The failures with that one's engine and status, and the engine's passes that are not vacuous. */
sample_list backlog_samples(struct triage_backlog *backlog, const struct triage_trial *failure);
