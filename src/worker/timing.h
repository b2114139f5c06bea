/* Times a plan that has passed its check. The lane must have the device alone. */
#pragma once

#include "worker/stage.h"

/* Sets the trial's time and spread, unless the plan stops executing. */
void timing_measure(struct stage *stage, const struct candidate *candidate, struct trial *trial);
