/* The directions in which a case can be made smaller or simpler.
 *
 * An axis moves one key, or several that constrain each other. Position 0 is as far down as
 * it goes, and the case itself is at its height. No move raises a key, so every descent ends.
 * The op, the dtype, the layout of x and the kind of data have no axis: they say whose problem
 * it is. For the same reason a fused case keeps one step of its epilogue. */
#pragma once

#include "spec/case.h"
#include "spec/key.h"

#include <stddef.h>

enum shrink_scope {
    SHRINK_EVERYTHING,
    SHRINK_BATCH,   /* n, with all else fixed */
    SHRINK_SPATIAL, /* in, with all else fixed */
};

struct shrink_axis {
    const struct move *move;
    int dimension;

    /* Worth a whole search at once. The others combine keys that have an axis of their own,
     * and are searched only when a few positions show promise. */
    bool primary;
};

enum { AXES_MAX = 112, EVERY_DIMENSION = -1 };

struct axes {
    size_t count;
    struct shrink_axis items[AXES_MAX];
};

/* The same list for every case; those that usually gain most come first. */
struct axes axes_list(enum shrink_scope scope);

/* 0 where the axis does not apply to the case. */
int64_t axis_height(struct shrink_axis axis, const struct conv_case *conv);

/* The case at a position under its height. It may be invalid. */
struct conv_case axis_case(struct shrink_axis axis, const struct conv_case *conv, int64_t position);

/* Moves an integer key of a valid case up or down, in one dimension or EVERY_DIMENSION. Channels
 * move by one a group, groups keep their size, and padding moves on both sides. The result may be
 * invalid. */
void axis_step_key(struct conv_case *conv, enum key key, int dimension, int64_t steps);
