/* Learns what each family of precompiled plans costs, and says which a case may leave out.
 *
 * On a shared device a slow kernel delays the others as much as itself, so only trials that ran
 * alone are believed. A cost is kept as a multiple of the case's estimate (search/cost.h), for each
 * op, graph and largest dimension. Pure. */
#pragma once

#include "spec/job.h"

struct slow_plans;

struct slow_plans *slow_plans_create(void);
void slow_plans_free(struct slow_plans *slow); /* takes NULL */

void slow_plans_hear(struct slow_plans *slow, const struct conv_case *conv,
                     const struct job_result *result);

/* Adds the families that should be very slow on the case, and whose latest trials passed and
 * launched only kernels that have been checked many times. One case in eight leaves out nothing. */
void slow_plans_list(const struct slow_plans *slow, const struct conv_case *conv,
                     struct slow_list *list);
