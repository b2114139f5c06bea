/* Chooses the values that a case runs on.
 *
 * `exact` data are small integers, thinned until a sum of any of an output's products is an
 * integer that every type involved can hold. Then no order of summation rounds, and a right
 * result equals the reference. `real` data use every bit, and show lost precision. */
#pragma once

#include "oracle/problem.h"
#include "oracle/tally.h"

enum { DATA_ATTEMPTS = 4 };

/* Completes a problem that has been laid out; see problem_make. */
const char *data_choose(struct problem *problem, const struct conv_case *conv, int attempt);

/* Whether the reference, as tallied, is needlessly almost all zeros, and so proves nothing. */
bool data_is_degenerate(const struct problem *problem, const struct sums *reference);
