/* What the lanes of a worker were doing, in words. */
#pragma once

#include "base/text.h"
#include "pool/worker_handle.h"

/* Appends a line for each of the fault's suspects, in their order, with every plan of its window:
 * "executing for 7.3 s: algo1, eng9_k2=1 of op=fwd ... (last kernel: NAME)". */
void lane_report_append(struct text *text, const struct fault *fault,
                        const struct worker_handle *worker);
