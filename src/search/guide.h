/* The guided search: for each kernel it keeps a case and a plan that launched it, and it mutates
 * those of the kernels that have been checked least.
 *
 * It hears of the jobs of every tier. Where kernels are not recorded, a family on one op and dtype
 * stands for a kernel. Its memory grows with the number of kernels alone. Pure. */
#pragma once

#include "base/hash.h"
#include "spec/job.h"

/* A case and a precompiled plan that launched a kernel, and passed. */
struct guide_example {
    uint64_t kernel;
    struct conv_case conv;
    char plan[PLAN_NAME_MAX];
};

struct guide;

struct guide *guide_create(void);
void guide_free(struct guide *guide); /* takes NULL */

void guide_hear(struct guide *guide, const struct conv_case *conv, const struct job_result *result);

/* Makes a valid and cheap case, with `near` of its selection; now and then it returns false. */
bool guide_next(struct guide *guide, struct random *random, struct conv_case *conv,
                char near[PLAN_NAME_MAX]);

/* Adds an example from an earlier run. It is tried again as it is, unless its kernel comes first.
 */
void guide_add(struct guide *guide, const struct guide_example *example);

/* Yields, once each, the examples that guide_hear has added or replaced. NULL after the last. It is
 * valid until the guide next changes. */
const struct guide_example *guide_take_changed(struct guide *guide);
