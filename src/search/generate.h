/* Generators: cases drawn from where kernels tend to break (docs/search.md). Pure. */
#pragma once

#include "base/hash.h"
#include "base/memory.h"
#include "spec/case.h"

#include <stdbool.h>

/* Each makes a valid case of tolerable cost from `random` alone, or now and then returns false. */

/* Small, with every key varied. */
bool generate_random(struct random *random, struct conv_case *conv);

/* Tiny, but for one to three keys that are at a power of two or one to either side of it. */
bool generate_powers(struct random *random, struct conv_case *conv);

/* One size or product near 2^16 or anywhere up to millions, yet cheap enough to share the device.
 */
bool generate_boundary(struct random *random, struct conv_case *conv);

/* One size or product near 2^31 or 2^32, or a very long reduction. */
bool generate_large(struct random *random, struct conv_case *conv);

/* Sets one key of a valid case as generate_powers would. The case may become invalid or costly. */
void generate_power_step(struct random *random, struct conv_case *conv);

struct case_list {
    ARRAY(struct conv_case) cases;
};

/* Appends valid cases one step from `origin`: fewer, the more that they cost. */
void generate_neighbours(const struct conv_case *origin, struct case_list *neighbours);
