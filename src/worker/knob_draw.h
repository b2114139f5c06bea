/* Draws knob settings of an engine. Stored jobs are replayed by drawing again, so what a seed
 * gives must not change. Pure. */
#pragma once

#include "base/hash.h"
#include "spec/engine_name.h"

/* Both take an engine with at least one knob, and write a name to `plan`. */

/* A setting from anywhere in the ranges. `plan` has the engine's name, with no knobs. */
void knob_draw_any(const struct knob_ranges *ranges, struct random *random, struct plan *plan);

/* A setting that differs in a few knobs from the one that `plan` names. Engines accept few
 * settings, and those lie close together. */
void knob_draw_near(const struct knob_ranges *ranges, struct random *random, struct plan *plan);
