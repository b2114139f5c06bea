#include "target/host/host.h"

#include "base/clock.h"
#include "oracle/walk.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct host_queue {
    struct tally tallies[TALLY_SLOTS];
    double timer_started;
};

void *host_queue_open(void)
{
    return memory_allocate(1, sizeof(struct host_queue));
}

/* A host device claims a fixed share of the machine, since there may be several. */
static int64_t free_bytes(void *queue)
{
    (void)queue;
    return MIN(sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE), (int64_t)4 << 30);
}

static void *allocate(void *queue, int64_t bytes)
{
    void *memory = NULL;
    if (bytes > free_bytes(queue) || posix_memalign(&memory, 256, (size_t)bytes) != 0)
        return NULL;
    return memory;
}

static void release(void *queue, void *memory)
{
    (void)queue;
    free(memory);
}

static void unmap_fenced(void *queue, void *memory, int64_t bytes)
{
    (void)queue;
    munmap((char *)memory - FENCE_BYTES, (size_t)bytes + 2 * FENCE_BYTES);
}

static void *map_fenced(void *queue, int64_t *bytes, struct outcome *outcome)
{
    int64_t page = sysconf(_SC_PAGESIZE);
    *bytes = (*bytes + page - 1) / page * page;
    char *reserved =
        mmap(NULL, (size_t)*bytes + 2 * FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved != MAP_FAILED) {
        if (mprotect(reserved + FENCE_BYTES, (size_t)*bytes, PROT_READ | PROT_WRITE) == 0)
            return reserved + FENCE_BYTES;
        unmap_fenced(queue, reserved + FENCE_BYTES, *bytes);
    }
    *outcome = (struct outcome){.status = STATUS_OOM, .detail = REASON_FENCE_MEMORY};
    return NULL;
}

static void enqueue_touch(void *queue, const void *address)
{
    (void)queue;
    (void)*(const volatile char *)address;
}

static void copy(void *queue, void *to, const void *from, size_t bytes)
{
    (void)queue;
    memcpy(to, from, bytes);
}

static void enqueue_scan(void *queue, const struct problem *problem, const struct scan *scan,
                         int slot)
{
    struct tally *tally = &((struct host_queue *)queue)->tallies[slot];
    struct sums sums = {0};
    for (int role = 0; role < ROLE_COUNT; role++) {
        enum dtype dtype = problem->buffers[role].dtype;
        for (int64_t i = 0, end = scan_length(problem, scan, role); i < end; i++)
            scan_tensor_at(problem, dtype, scan, role, i, &sums, tally);
    }
    for (int64_t i = 0, end = scan_length(problem, scan, REGION_WORKSPACE); i < end; i++)
        scan_workspace_at(scan, i, tally);
    tally_join(tally, &sums);
}

static void enqueue_reference(void *queue, const struct problem *problem, int slot)
{
    struct sums sums = {0};
    enum dtype dtype = problem_input_dtype(problem);
    for (int64_t number = 0; number < problem->output_count; number++) {
        struct walk walk = walk_of(&problem->geometry, number);
        reference_store(problem, walk.output, walk_sum(problem, dtype, &walk), &sums);
    }
    tally_join(&((struct host_queue *)queue)->tallies[slot], &sums);
}

static void start_timer(void *queue)
{
    ((struct host_queue *)queue)->timer_started = clock_work_seconds();
}

static double stop_timer(void *queue)
{
    return clock_work_seconds() - ((struct host_queue *)queue)->timer_started;
}

static bool wait(void *queue, struct tally *tallies, int count, struct message_fault *fault)
{
    (void)fault;
    struct host_queue *host = queue;
    for (int slot = 0; slot < count; slot++) {
        tallies[slot] = host->tallies[slot];
        host->tallies[slot] = (struct tally){0};
    }
    return true;
}

const struct device_table host_device = {
    .allocate = allocate,
    .release = release,
    .free_bytes = free_bytes,
    .map_fenced = map_fenced,
    .unmap_fenced = unmap_fenced,
    .enqueue_touch = enqueue_touch,
    .read = copy,
    .write = copy,
    .enqueue_scan = enqueue_scan,
    .enqueue_reference = enqueue_reference,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
    .wait = wait,
};
