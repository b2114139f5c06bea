/* Launchers of our own kernels. Each returns the status of its launch. */
#pragma once

#include "oracle/scan.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A reduction is split among threads only if it has at most this many outputs. */
enum { SPLIT_OUTPUTS_MAX = 1 << 19 };

cudaError_t launch_scan(cudaStream_t stream, const struct problem *problem, const struct scan *scan,
                        struct tally *tally);

/* `partial` has room for SPLIT_OUTPUTS_MAX sums. It is all zeros before and afterwards. */
cudaError_t launch_reference(cudaStream_t stream, const struct problem *problem, double *partial,
                             struct tally *tally);

cudaError_t launch_read_byte(cudaStream_t stream, const void *address);

#ifdef __cplusplus
}
#endif
