/* Small random changes to a case, for the guided search. Pure. */
#pragma once

#include "base/hash.h"
#include "spec/case.h"

/* Both take a valid case, and return whether it still is. It may have become costly. */

/* Changes what kernels are chosen by: types, layout, rank, op, filter, groups or alignment. A plan
 * is then likely to launch a sibling of the kernel that it launched before. */
bool mutate_kind(struct random *random, struct conv_case *conv);

/* Changes a size, the padding or the like. A plan is likely to launch the same kernel. */
bool mutate_size(struct random *random, struct conv_case *conv);
