/* The scan of oracle/scan.h as one launch: each region has its own run of blocks. */
#include "target/cudnn/warp.cuh"

#include <algorithm>

namespace
{

constexpr int64_t POSITIONS_PER_THREAD = 8;
constexpr int64_t REGION_BLOCKS_MAX = 4096;

struct partition {
    int first_block[REGION_COUNT + 1];
};

template <dtype DTYPE>
__global__ void __launch_bounds__(BLOCK)
    scan_kernel(const __grid_constant__ problem problem, const __grid_constant__ scan scan,
                const __grid_constant__ partition partition, tally *total)
{
    int region = 0;
    while ((int)blockIdx.x >= partition.first_block[region + 1])
        region++;
    int first_block = partition.first_block[region];
    int64_t start = (int64_t)(blockIdx.x - first_block) * BLOCK + threadIdx.x;
    int64_t step = (int64_t)(partition.first_block[region + 1] - first_block) * BLOCK;
    int64_t length = scan_length(&problem, &scan, region);

    if (region == REGION_WORKSPACE) {
        for (int64_t position = start; position < length; position += step)
            scan_workspace_at(&scan, position, total);
        return;
    }
    sums own = {};
    for (int64_t position = start; position < length; position += step)
        scan_tensor_at(&problem, DTYPE, &scan, region, position, &own, total);
    if (scan.check && region == problem.output)
        warp_join(total, own);
}

} // namespace

cudaError_t launch_scan(cudaStream_t stream, const problem *problem, const scan *scan, tally *total)
{
    partition partition = {};
    for (int region = 0; region < REGION_COUNT; region++) {
        int64_t blocks =
            divide_up(scan_length(problem, scan, region), BLOCK * POSITIONS_PER_THREAD);
        partition.first_block[region + 1] =
            partition.first_block[region] + (int)std::min(blocks, REGION_BLOCKS_MAX);
    }
    with_dtype(problem->dtype, [&](auto type) {
        scan_kernel<type.value><<<partition.first_block[REGION_COUNT], BLOCK, 0, stream>>>(
            *problem, *scan, partition, total);
    });
    return cudaGetLastError();
}
