/* Exact inputs: small integers, thinned until no sum of an output's products passes a limit.
 * Private to this folder. */
#pragma once

#include "oracle/problem.h"

/* Sums are kept this many standard deviations clear of what would round or overflow.
 * Even in a tensor of 2^32 outputs, none is then likely to get there. */
#define THIN_MARGIN 7.5

/* Fills the image and the filter so that an output's products of one sign sum to `limit` at most,
 * and gives the standard deviation of a whole sum. False if the limit is too low. */
bool thin_inputs(struct problem *problem, int rank, double limit, double *deviation);
