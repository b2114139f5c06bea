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

/* Looks for a far smaller failing case at the cost of one failing probe, by shrinking all but
 * one or two keys at once. Worth calling first where failing is what costs, as with a hang.
 * Returns `start` if it finds none. */
struct conv_case shrink_leap(struct prober *prober, const struct conv_case *start);
