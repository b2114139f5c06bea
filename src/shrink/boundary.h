/* The first size at which a case fails, with all else fixed.
 *
 * Bisection proposes a boundary. Since failures are not monotonic, every smaller size is then
 * tried in turn if that is affordable, and a sample of them if not. */
#pragma once

#include "shrink/axis.h"
#include "shrink/prober.h"

/* In the prober's seconds. */
struct scan_budget {
    double proof;  /* the most to spend on a scan that can be finished */
    double sample; /* to spend on one that cannot */
};

struct boundary {
    bool found; /* always, when shrinking */
    struct conv_case failing;
    bool proven;   /* every smaller size was judged, and none fails */
    int64_t clear; /* how many of the smallest sizes, in a row, were seen not to fail */

    /* When growing: the case one step under `failing`, or else the largest that was judged. */
    struct conv_case safe;
};

/* `start` must fail, and `scope` be SHRINK_BATCH or SHRINK_SPATIAL. Spatial sizes are ordered by
 * their product, and none is larger than the start's in any dimension. */
struct boundary boundary_shrink(struct prober *prober, const struct conv_case *start,
                                enum shrink_scope scope, struct scan_budget budget);

/* `start` must pass. Grows an integer key, as axis_step_key does, until a case fails, is invalid or
 * cannot be judged, or until one probe costs a quarter of the budget for a proof. */
struct boundary boundary_grow(struct prober *prober, const struct conv_case *start, enum key key,
                              struct scan_budget budget);
