/* A case as a graph of operations, for cuDNN's backend interface. */
#pragma once

#include "target/cudnn/description.h"
#include "target/cudnn/descriptor.h"

/* `handle` is NULL when planning from a device profile. */
descriptor graph_build(struct scope *scope, const struct description *description,
                       cudnnHandle_t handle);

/* The pointers for one execution of a plan of such a graph. */
descriptor graph_bind(struct scope *scope, const struct problem *problem, void *workspace);
