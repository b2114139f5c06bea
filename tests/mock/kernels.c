/* convfuzz's own kernels, as the host target's loops. A host queue is only its tallies, so one
 * tally serves as a queue whose first slot alone is used. */
#include "target/cudnn/kernels.h"

#include "mock.h"
#include "target/host/host.h"

cudaError_t launch_scan(cudaStream_t stream, const struct problem *problem, const struct scan *scan,
                        struct tally *tally)
{
    mock_launch("scan", false);
    host_device.enqueue_scan(tally, problem, scan, 0);
    return cudaGetLastError();
}

cudaError_t launch_reference(cudaStream_t stream, const struct problem *problem, double *partial,
                             struct tally *tally)
{
    host_device.enqueue_reference(tally, problem, 0);
    return cudaGetLastError();
}

cudaError_t launch_read_byte(cudaStream_t stream, const void *address)
{
    mock_read_byte(address);
    return cudaSuccess;
}
