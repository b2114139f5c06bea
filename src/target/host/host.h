/* The host target: real convolutions on the CPU, so that everything can be tried without a GPU. */
#pragma once

#include "target/target.h"

void host_target_open(struct target *target);

/* Work happens as it is enqueued. */
extern const struct device_table host_device;
void *host_queue_open(void);

/* The plans `direct` and `gemm`, which share no indexing with the reference. For tests of what
 * only cuDNN has otherwise, `engines` adds two with knobs: eng0, which no list ranks, and eng1,
 * which counts as runtime-compiled and is slow to build. */
extern const struct library_table host_library;
void *host_planner_open(bool engines);

/* As `save` of struct target_compiler. */
bool host_plan_save(void *planner, const struct candidate *candidate, struct text *saved,
                    struct outcome *outcome);

/* Turns sums, which lie at the offsets of the output, into the output and amax. */
void host_store_output(const struct conv_case *conv, const struct problem *problem,
                       const double *sums);
