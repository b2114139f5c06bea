/* The CUDA runtime: one small GPU whose memory is the host's, and whose work is done at once. */
#include "mock.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { TOTAL_BYTES = 300 << 20 };

static int64_t used_bytes;
static cudaError_t context_error;

void mock_lose_context(void)
{
    __atomic_store_n(&context_error, cudaErrorIllegalAddress, __ATOMIC_SEQ_CST);
}

static void (*launch_listener)(const char *kernel, bool extended);

void mock_hear_launches(void (*listener)(const char *kernel, bool extended))
{
    launch_listener = listener;
}

void mock_launch(const char *kernel, bool extended)
{
    if (launch_listener)
        launch_listener(kernel, extended);
}

static int64_t use(int64_t bytes)
{
    return __atomic_add_fetch(&used_bytes, bytes, __ATOMIC_SEQ_CST);
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (mock_fault("no gpu", ""))
        return cudaErrorNoDevice;
    if (bytes > TOTAL_BYTES || use(0) + (int64_t)bytes > TOTAL_BYTES)
        return cudaErrorMemoryAllocation;
    *memory = memalign(256, bytes);
    use((int64_t)malloc_usable_size(*memory));
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.name = "Mock GPU",
                                          .uuid = {{0x12, [15] = (char)device}},
                                          .major = mock_fault("old gpu", "")  ? 7
                                                   : mock_fault("no fp8", "") ? 8
                                                                              : 9,
                                          .totalGlobalMem = TOTAL_BYTES};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    int64_t left = TOTAL_BYTES - use(0);
    *available = left > 0 ? (size_t)left : 0;
    *total = TOTAL_BYTES;
    return cudaSuccess;
}

/* Once the context is lost, every call says so. */
#define CALL(declaration, action) \
    cudaError_t declaration \
    { \
        action; \
        return __atomic_load_n(&context_error, __ATOMIC_SEQ_CST); \
    }

CALL(cudaDriverGetVersion(int *version), *version = mock_fault("no driver", "") ? 0 : 13000)
CALL(cudaGetDeviceCount(int *count), *count = 1)
CALL(cudaInitDevice(int device, unsigned device_flags, unsigned flags), )
CALL(cudaSetDevice(int device), )
CALL(cudaMallocHost(void **memory, size_t bytes), *memory = malloc(bytes))
CALL(cudaFree(void *memory), (use(-(int64_t)malloc_usable_size(memory)), free(memory)))
CALL(cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind),
     memcpy(to, from, bytes))
CALL(cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                     cudaStream_t stream),
     memcpy(to, from, bytes))
CALL(cudaMemset(void *to, int value, size_t bytes), memset(to, value, bytes))
CALL(cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream),
     memset(to, value, bytes))
CALL(cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags), *stream = NULL)
CALL(cudaStreamSynchronize(cudaStream_t stream), )
CALL(cudaDeviceSynchronize(void), )
CALL(cudaGetLastError(void), )
CALL(cudaEventCreate(cudaEvent_t *event), *event = NULL)
CALL(cudaEventRecord(cudaEvent_t event, cudaStream_t stream), )
CALL(cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data), )
CALL(cudaEventSynchronize(cudaEvent_t event), )
CALL(cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end),
     *ms = mock_fault("slow", "") ? 0.2F : 0.05F)

const char *cudaGetErrorName(cudaError_t error)
{
    return error == cudaErrorIllegalAddress ? "cudaErrorIllegalAddress" : "cudaErrorUnknown";
}

const char *cudaGetErrorString(cudaError_t error)
{
    return "a CUDA error";
}
