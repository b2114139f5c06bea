/* What a defect's samples say of other triggers, for merging. Pure.
 *
 * Its evidence is its passes, and the failures inside its own trigger: the rest may have another
 * cause. */
#pragma once

#include "triage/defect_set.h"

/* A defect that was read rather than learned has only its word for what fails and what passes. */
void evidence_presume(struct tracked_defect *tracked, struct sampler sampler);

/* Whether the trigger holds all the failures of the defect. */
bool evidence_lies_in(const struct trigger *trigger, const struct tracked_defect *tracked);

/* Whether it does, and holds none of the passes. Where another defect hid some cases from one
 * engine, its trigger came out too narrow. */
bool evidence_fits(const struct trigger *trigger, const struct tracked_defect *tracked);

/* Appends the failures that the defect explains, and its passes, up to `most` of each. They are
 * taken evenly, so that every part of a merged defect keeps its say. */
void evidence_append(sample_list *samples, const struct tracked_defect *tracked, size_t most);

/* The conditions of each that the other's failures meet too, and any that a fit to both adds. */
struct trigger evidence_common_trigger(const struct tracked_defect *a,
                                       const struct tracked_defect *b);
