/* The rules that decide which trials a worker runs. Safe to use from any thread. */
#pragma once

#include "protocol/message.h"
#include "spec/rule.h"
#include "target/target.h"

#include <pthread.h>

struct filter {
    struct rule_list plans, skip, hazards; /* fixed before the lanes start */
    struct rule_list hung, crashed;        /* the quarantine, which changes while they run */
    pthread_mutex_t lock;                  /* guards the quarantine */
};

void filter_init(struct filter *filter);
bool filter_add(struct filter *filter, enum rule_role role, const char *text, struct error *error);
bool filter_add_hazards(struct filter *filter, struct error *error);

/* Whether --plans may select it. */
bool filter_selects(const struct filter *filter, const struct subject *subject);

/* Whether a rule of --skip matches `subject` and not `other`. If so, it fills the outcome. */
bool filter_singles_out(const struct filter *filter, const struct subject *subject,
                        const struct subject *other, struct outcome *outcome);

/* Whether the trial must be `skipped`, for any reason or for a quarantine. If so, they fill the
 * outcome with why, and by which rule. `job` is NULL for the worker's own trials. */
bool filter_skips(struct filter *filter, const struct job *job, const struct subject *subject,
                  struct outcome *outcome);
bool filter_quarantines(struct filter *filter, const struct job *job, const struct subject *subject,
                        struct outcome *outcome);
