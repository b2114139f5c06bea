/* Decides whether two triggers, or a trigger and a further engine, are one cause.
 *
 * A wrong merge hides a bug, and is worse than a duplicate. So two triggers that are each exact are
 * one cause only if the evidence fits either for both. Where one is inexact, they must share a
 * condition that few cases meet, and an engine of one must fail on the other's witness. Pure. */
#pragma once

#include "triage/tester.h"

/* Each function is called whenever the tester is ready, until the tester is still ready after it.
 * Only then does it change the set. */

/* Whether the engine of the tester's failure fails on the defect's witness, and for the same
 * reason: it fails outside no condition, and is seen to pass outside one. */
bool engine_shares_cause(const struct tester *own, const struct tracked_defect *tracked,
                         struct sampler sampler);

/* Adds the engine of the tester's failure to a defect whose trigger the failure meets, if it shares
 * the cause. Returns whether it did. */
bool merge_engine(struct defect_set *set, const struct tester *tester, struct sampler sampler);

/* The conditions that both have. */
struct trigger pieces_shared_trigger(const struct trigger *a, const struct trigger *b);

/* Whether two defects of the tester's engine share a rare condition, and what they share is the
 * trigger of both: it fails outside either too, or its passes fail on other data. */
bool pieces_are_one(const struct tester *tester, struct sampler sampler,
                    const struct tracked_defect *old, const struct tracked_defect *new);

/* Adds a defect that was learned from the tester's failure, as one of its own or as part of
 * another, and takes its memory. Returns whether it did. */
bool merge_learned(struct defect_set *set, const struct tester *tester, struct sampler sampler,
                   struct tracked_defect *learned);
