/* cuDNN's two interfaces behind the one library table. */
#pragma once

#include "target/cudnn/descriptor.h"

extern const struct library_table cudnn_library;

/* Give it a handle or, to plan for a GPU that is not there, a device profile. */
void *cudnn_planner_open(const struct api *api, cudnnHandle_t handle, descriptor profile);

/* As `save` of struct target_compiler; for engines only. */
bool cudnn_plan_save(void *planner, const struct candidate *candidate, struct text *saved,
                     struct outcome *outcome);
