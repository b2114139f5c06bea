/* What may not run again in this run, as rules. Pure. */
#pragma once

#include "base/interner.h"
#include "spec/case.h"
#include "spec/trial.h"

/* Each crash costs two new workers, so this many cost about half a minute of a GPU. */
enum { QUARANTINE_CRASHES = 5 };

/* All zeros is empty. */
struct quarantine {
    struct interner rules;     /* in the order in which they were made */
    ARRAY(bool) binds_fresh;   /* by rule: whether it also holds for a fresh job */
    struct interner offenders; /* as rules */
    ARRAY(int) offences;       /* by offender */
};

size_t quarantine_count(const struct quarantine *quarantine);

/* Does nothing if the rule is there already. */
void quarantine_add(struct quarantine *quarantine, const char *rule, bool binds_fresh);

/* Takes account of a trial that crashed or hung. A hang quarantines its case, and its op and
 * family, for every job. Crashes quarantine the op and family once there have been enough, but
 * not for fresh jobs, which confirm them. */
void quarantine_convict(struct quarantine *quarantine, const struct conv_case *conv,
                        const struct trial *trial);

void quarantine_free(struct quarantine *quarantine);
