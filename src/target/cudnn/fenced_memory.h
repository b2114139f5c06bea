/* Device memory with unmapped addresses on both sides, as `map_fenced` of target.h describes.
 *
 * Only the driver has the calls for that. The runtime looks them up, so nothing links libcuda. */
#pragma once

#include "target/target.h"

/* On the calling thread's current device. */
void *cuda_map_fenced(void *queue, int64_t *bytes, struct outcome *outcome);
void cuda_unmap_fenced(void *queue, void *memory, int64_t bytes);
