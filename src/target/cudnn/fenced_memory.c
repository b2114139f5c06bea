#include "target/cudnn/fenced_memory.h"

#include "base/text.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdio.h>

#define DRIVER_CALLS(X) \
    X(cuMemGetAllocationGranularity) \
    X(cuMemAddressReserve) \
    X(cuMemAddressFree) \
    X(cuMemCreate) \
    X(cuMemRelease) \
    X(cuMemMap) \
    X(cuMemUnmap) \
    X(cuMemSetAccess)

/* Written once, by find_calls. */
static struct {
#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_CALLS(DECLARE)
#undef DECLARE
    const char *missing; /* the name of one that the driver lacks */
} driver;

static void *find_call(const char *name)
{
    void *address = NULL;
#if CUDART_VERSION >= 12050
    cudaError_t status =
        cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, NULL);
#else
    cudaError_t status = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#endif
    if (status || !address) {
        cudaGetLastError(); /* or the next launch would report it */
        driver.missing = name;
    }
    return address;
}

static void find_calls(void)
{
#define FIND(name) *(void **)&driver.name = find_call(#name);
    DRIVER_CALLS(FIND)
#undef FIND
}

static bool succeeded(CUresult result, const char *call, struct outcome *outcome)
{
    if (result == CUDA_SUCCESS)
        return true;
    bool is_short = result == CUDA_ERROR_OUT_OF_MEMORY;
    *outcome = (struct outcome){.status = is_short ? STATUS_OOM : STATUS_SKIPPED};
    if (is_short)
        string_copy(outcome->detail, sizeof outcome->detail, REASON_FENCE_MEMORY);
    else
        snprintf(outcome->detail, sizeof outcome->detail,
                 "this GPU cannot fence memory: %s gave CUDA error %d", call, (int)result);
    return false;
}

#define CALL(name, ...) succeeded(driver.name(__VA_ARGS__), #name, outcome)

static bool map_at(CUdeviceptr address, size_t size, const CUmemAllocationProp *properties,
                   struct outcome *outcome)
{
    CUmemGenericAllocationHandle handle;
    if (!CALL(cuMemCreate, &handle, size, properties, 0))
        return false;
    bool mapped = CALL(cuMemMap, address, size, 0, handle, 0);
    driver.cuMemRelease(handle); /* the mapping keeps the memory */
    const CUmemAccessDesc access = {properties->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    bool usable = mapped && CALL(cuMemSetAccess, address, size, &access, 1);
    if (mapped && !usable)
        driver.cuMemUnmap(address, size);
    return usable;
}

void *cuda_map_fenced(void *queue, int64_t *bytes, struct outcome *outcome)
{
    (void)queue;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_calls);
    if (driver.missing) {
        succeeded(CUDA_ERROR_NOT_FOUND, driver.missing, outcome);
        return NULL;
    }
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    cudaGetDevice(&properties.location.id);
    size_t page;
    if (!CALL(cuMemGetAllocationGranularity, &page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return NULL;
    size_t size = ((size_t)*bytes + page - 1) / page * page;
    CUdeviceptr reserved;
    if (!CALL(cuMemAddressReserve, &reserved, size + 2 * FENCE_BYTES, page, 0, 0))
        return NULL;
    if (!map_at(reserved + FENCE_BYTES, size, &properties, outcome)) {
        driver.cuMemAddressFree(reserved, size + 2 * FENCE_BYTES);
        return NULL;
    }
    *bytes = (int64_t)size;
    return (void *)(uintptr_t)(reserved + FENCE_BYTES);
}

void cuda_unmap_fenced(void *queue, void *memory, int64_t bytes)
{
    (void)queue;
    driver.cuMemUnmap((uintptr_t)memory, (size_t)bytes);
    driver.cuMemAddressFree((uintptr_t)memory - FENCE_BYTES, (size_t)bytes + 2 * FENCE_BYTES);
}
