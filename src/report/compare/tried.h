/* What a run tried of a case. Its trials alone do not say, since an engine that does not apply
 * leaves none, so its jobs are read too. */
#pragma once

#include "report/compare/matchup.h"

/* Whether `side` finished a job that takes in the plan. */
bool tried_selects(const struct matchup *matchup, enum side side, const struct plan *plan);

/* Whether `side` tried what would show a failure that the other side has in `plan`. */
bool tried_plan(const struct matchup *matchup, enum side side, const struct plan *plan);

/* False if the other side's failure needs the fence, and `side` did not fence that plan. */
bool tried_fence(const struct matchup *matchup, enum side side,
                 const struct recorded_trial *failure);

/* Whether the part has jobs that take in every plan that `job` does. */
bool tried_job(const struct case_part *part, const struct recorded_job *job,
               const struct conv_case *conv);

/* The reaches, one bit each, at which the job takes plans of any name. */
unsigned tried_reaches(const struct recorded_job *job, const struct conv_case *conv);

/* Whether plans were left out and none was judged, as under a hazard. */
bool tried_nothing(const struct case_part *part);

/* Whether `side` judged a plan that the diff's `where` takes in. */
bool tried_in_scope(const struct matchup *matchup, enum side side);

/* Whether either run judged the case on a device, and under a cuDNN, that `where` takes in. */
bool tried_on_device_in_scope(const struct matchup *matchup);

/* Whether `where` is seen to take in the default plan by its reach, and so no other. */
bool tried_scope_is_default(const struct matchup *matchup);
