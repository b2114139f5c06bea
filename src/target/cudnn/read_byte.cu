/* The kernel behind `--inject overread`. A copy would not do, since CUDA checks its addresses. */
#include "target/cudnn/kernels.h"

namespace
{

__global__ void read_byte_kernel(const volatile char *address)
{
    [[maybe_unused]] char unused = *address;
}

} // namespace

cudaError_t launch_read_byte(cudaStream_t stream, const void *address)
{
    read_byte_kernel<<<1, 1, 0, stream>>>(static_cast<const char *>(address));
    return cudaGetLastError();
}
