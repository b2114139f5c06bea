/* What a valid case is likely to cost. These are rough, for planning only. Pure. */
#pragma once

#include "spec/case.h"
#include "spec/plan.h"

#include <stdbool.h>
#include <stdint.h>

/* Device seconds for all the plans of that build, on an H100. */
double cost_seconds(const struct conv_case *conv, enum build build);

/* Device memory for the tensors and the reference, without workspace. */
int64_t cost_bytes(const struct conv_case *conv);

/* Whether it is large enough to take the device alone, which stalls every lane. */
bool cost_is_large(const struct conv_case *conv);

/* Whether its slower plans may fill the device for long enough to hold up the other lanes. */
bool cost_is_heavy(const struct conv_case *conv);

/* Whether it executes while no other lane executes or loads a kernel. */
bool cost_has_many_groups(const struct conv_case *conv);

/* Whether even a naive plan should end in seconds. Nothing else is generated, since a plan that
 * runs for minutes looks like a hang. */
bool cost_is_tolerable(const struct conv_case *conv);

/* Whether a CPU does it in a fraction of a second. */
bool cost_suits_host(const struct conv_case *conv);
