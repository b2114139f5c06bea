/* The driver's calls for virtual memory, which the runtime looks up by name. */
#include "mock.h"

#include <cuda.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE_BYTES = 1 << 16, RANGES_KEPT = 64 };

/* The latest that this thread reserved. */
static __thread struct {
    uintptr_t start, bytes;
} ranges[RANGES_KEPT];
static __thread int range_count;

bool mock_has_mapped(const void *address)
{
    for (int i = 0; i < RANGES_KEPT; i++) {
        if ((uintptr_t)address - ranges[i].start < ranges[i].bytes)
            return true;
    }
    return false;
}

static CUresult get_granularity(size_t *bytes, const CUmemAllocationProp *properties,
                                CUmemAllocationGranularity_flags option)
{
    *bytes = PAGE_BYTES;
    return mock_fault("no virtual memory", "") ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

static CUresult reserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wanted,
                        unsigned long long flags)
{
    char *memory = mmap(NULL, size + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *address = ((uintptr_t)memory + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    ranges[range_count].start = *address;
    ranges[range_count].bytes = size;
    range_count = (range_count + 1) % RANGES_KEPT;
    return memory == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUresult free_addresses(CUdeviceptr address, size_t size)
{
    return munmap((void *)address, size) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* A handle is its size. */
static CUresult create(CUmemGenericAllocationHandle *handle, size_t size,
                       const CUmemAllocationProp *properties, unsigned long long flags)
{
    *handle = size;
    bool valid = size > 0 && size % PAGE_BYTES == 0 &&
                 properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                 properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult release(CUmemGenericAllocationHandle handle)
{
    return CUDA_SUCCESS;
}

static CUresult map(CUdeviceptr address, size_t size, size_t offset,
                    CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    return address % PAGE_BYTES == 0 && size == handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult unmap(CUdeviceptr address, size_t size)
{
    return mprotect((void *)address, size, PROT_NONE) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUresult set_access(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                           size_t count)
{
    bool granted = access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
                   mprotect((void *)address, size, PROT_READ | PROT_WRITE) == 0;
    return granted ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } calls[] = {
#define ENTRY(name, function) {#name, (void (*)(void))(function)}
        ENTRY(cuMemGetAllocationGranularity, get_granularity),
        ENTRY(cuMemAddressReserve, reserve),
        ENTRY(cuMemAddressFree, free_addresses),
        ENTRY(cuMemCreate, create),
        ENTRY(cuMemRelease, release),
        ENTRY(cuMemMap, map),
        ENTRY(cuMemUnmap, unmap),
        ENTRY(cuMemSetAccess, set_access),
    };
    *address = NULL;
    for (int i = 0; i < LENGTH(calls); i++) {
        if (strcmp(calls[i].name, name) == 0)
            memcpy(address, &calls[i].function, sizeof *address);
    }
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

/* Linux checks the address, where reading it here would end the process. */
void mock_read_byte(const void *address)
{
    int ends[2];
    if (pipe(ends) != 0)
        return;
    if (write(ends[1], address, 1) != 1)
        mock_lose_context();
    close(ends[0]);
    close(ends[1]);
}
