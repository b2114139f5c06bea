/* Shrinks a failing case.
 *
 * Failures are not monotonic in size (batch 191 can fail while 192 passes), so bisection only
 * proposes: the result is a case from which no single step down any axis still fails. */
#pragma once

#include "shrink/axis.h"
#include "shrink/prober.h"

/* `start` must fail. Returns the smallest failing case seen, also when the prober was stopped
 * first. */
struct conv_case shrink_case(struct prober *prober, const struct conv_case *start,
                             enum shrink_scope scope);
