/* A GPU behind the device table. A queue is a CUDA stream. */
#pragma once

#include "target/target.h"

#include <cuda_runtime_api.h>

extern const struct device_table cuda_device;

/* On the calling thread's current device. */
cudaError_t cuda_queue_open(void **result);
cudaStream_t cuda_queue_stream(const void *queue);
