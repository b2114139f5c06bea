/* The fused and 8-bit forms of a case, for tiers with fuse=yes (docs/search.md). Pure.
 *
 * Most are graphs that frameworks send. Which ones depends on the build whose plans are to run:
 * nearly all precompiled engines take only an add, a bias and a ReLU. */
#pragma once

#include "base/hash.h"
#include "spec/case.h"
#include "spec/plan.h"

/* Makes a generated case a forward one, and often 8-bit. It may be invalid until fuse_generated. */
void fuse_draw_dtype(struct random *random, enum build build, struct conv_case *conv);

/* Draws an epilogue and an outtype for such a case, and mostly gives it the layout and channels
 * that engines for that graph need. False if that leaves it invalid, or far more costly than
 * the case that was `generated`, whose op may have summed over other dimensions. */
bool fuse_generated(struct random *random, enum build build, const struct conv_case *generated,
                    struct conv_case *conv);

/* Gives a valid forward case a graph that frameworks send, and changes no size, layout or dtype.
 * False if there is none for it. */
bool fuse_layer(struct random *random, enum build build, struct conv_case *conv);
