#include "target/cudnn/device.h"

#include "base/clock.h"
#include "base/text.h"
#include "target/cudnn/fenced_memory.h"
#include "target/cudnn/kernels.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

struct cuda_queue {
    cudaStream_t stream;
    cudaError_t failure;   /* the first, kept for `wait` to report */
    struct tally *tallies; /* on the device */
    struct tally *pinned;  /* where they are copied to */
    double *partial;       /* for launch_reference */
    atomic_bool filling;   /* a batch that is to be timed is still being enqueued */
    cudaEvent_t started, stopped;
};

static void note(struct cuda_queue *queue, cudaError_t status)
{
    if (!queue->failure)
        queue->failure = status;
}

cudaError_t cuda_queue_open(void **result)
{
    struct cuda_queue *queue = *result = memory_allocate(1, sizeof *queue);
    size_t tally_bytes = TALLY_SLOTS * sizeof(struct tally);
    size_t bytes = tally_bytes + SPLIT_OUTPUTS_MAX * sizeof(double);
    note(queue, cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking));
    note(queue, cudaMallocHost((void **)&queue->pinned, tally_bytes));
    note(queue, cudaEventCreate(&queue->started));
    note(queue, cudaEventCreate(&queue->stopped));
    note(queue, cudaMalloc((void **)&queue->tallies, bytes));
    if (!queue->failure) {
        queue->partial = (double *)(queue->tallies + TALLY_SLOTS);
        note(queue, cudaMemsetAsync(queue->tallies, 0, bytes, queue->stream));
    }
    return queue->failure;
}

cudaStream_t cuda_queue_stream(const void *queue)
{
    return ((const struct cuda_queue *)queue)->stream;
}

static void *allocate(void *queue, int64_t bytes)
{
    void *memory = NULL;
    cudaError_t status = cudaMalloc(&memory, (size_t)bytes);
    if (status == cudaErrorMemoryAllocation)
        cudaGetLastError(); /* or the next launch would report it */
    else
        note(queue, status);
    return status ? NULL : memory;
}

static void release(void *queue, void *memory)
{
    note(queue, cudaFree(memory));
}

static int64_t free_bytes(void *queue)
{
    size_t available = 0, total;
    note(queue, cudaMemGetInfo(&available, &total));
    return (int64_t)available;
}

static void enqueue_touch(void *self, const void *address)
{
    struct cuda_queue *queue = self;
    note(queue, launch_read_byte(queue->stream, address));
}

static void copy(void *self, void *to, const void *from, size_t bytes)
{
    struct cuda_queue *queue = self;
    note(queue, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue->stream));
    note(queue, cudaStreamSynchronize(queue->stream));
}

static void enqueue_scan(void *self, const struct problem *problem, const struct scan *scan,
                         int slot)
{
    struct cuda_queue *queue = self;
    note(queue, launch_scan(queue->stream, problem, scan, &queue->tallies[slot]));
}

static void enqueue_reference(void *self, const struct problem *problem, int slot)
{
    struct cuda_queue *queue = self;
    note(queue, launch_reference(queue->stream, problem, queue->partial, &queue->tallies[slot]));
}

/* Keeps the stream from starting on a batch until all of it is there, without occupying the GPU.
 * It gives up soon, since the library may itself be waiting for the stream. */
static void wait_for_batch(void *self)
{
    const struct cuda_queue *queue = self;
    for (double until = clock_seconds() + 0.003; queue->filling && clock_seconds() < until;)
        sched_yield();
}

static void start_timer(void *self)
{
    struct cuda_queue *queue = self;
    queue->filling = true;
    note(queue, cudaLaunchHostFunc(queue->stream, wait_for_batch, queue));
    note(queue, cudaEventRecord(queue->started, queue->stream));
}

static double stop_timer(void *self)
{
    struct cuda_queue *queue = self;
    float milliseconds = 0;
    note(queue, cudaEventRecord(queue->stopped, queue->stream));
    queue->filling = false;
    note(queue, cudaEventSynchronize(queue->stopped));
    note(queue, cudaEventElapsedTime(&milliseconds, queue->started, queue->stopped));
    return milliseconds / 1e3;
}

static bool wait(void *self, struct tally *tallies, int count, struct message_fault *fault)
{
    struct cuda_queue *queue = self;
    size_t bytes = (size_t)count * sizeof *tallies;
    if (count) {
        note(queue, cudaMemcpyAsync(queue->pinned, queue->tallies, bytes, cudaMemcpyDeviceToHost,
                                    queue->stream));
        note(queue, cudaMemsetAsync(queue->tallies, 0, bytes, queue->stream));
    }
    note(queue, cudaStreamSynchronize(queue->stream));
    if (queue->failure) {
        string_copy(fault->error_class, sizeof fault->error_class,
                    cudaGetErrorName(queue->failure));
        snprintf(fault->detail, sizeof fault->detail, "%s: %s", cudaGetErrorName(queue->failure),
                 cudaGetErrorString(queue->failure));
        return false;
    }
    if (count)
        memcpy(tallies, queue->pinned, bytes);
    return true;
}

const struct device_table cuda_device = {
    .allocate = allocate,
    .release = release,
    .free_bytes = free_bytes,
    .map_fenced = cuda_map_fenced,
    .unmap_fenced = cuda_unmap_fenced,
    .enqueue_touch = enqueue_touch,
    .read = copy,
    .write = copy,
    .enqueue_scan = enqueue_scan,
    .enqueue_reference = enqueue_reference,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
    .wait = wait,
};
