#include "worker/arena.h"

static const int64_t MIB = (int64_t)1 << 20;

/* Left free for the library, which loads its kernels as it goes. */
static const int64_t HEADROOM = 512 * MIB;
static const int64_t STARVED = 128 * MIB;

/* A fenced block up to this size is kept for the lane's next job. */
static const int64_t FENCED_KEPT = 32 * MIB;

static int64_t free_bytes(const struct lane *lane)
{
    return lane->target.device->free_bytes(lane->target.queue);
}

static void block_release(struct lane *lane, struct block *block)
{
    if (block->memory)
        lane->target.device->release(lane->target.queue, block->memory);
    lane->worker->held_bytes -= block->bytes;
    *block = (struct block){0};
}

static bool has_room(const struct lane *lane, int64_t bytes)
{
    int64_t available = free_bytes(lane);
    return bytes <= available - MIN(HEADROOM, available / 2);
}

/* False, with the block left empty, if `memory` is NULL. */
static bool block_hold(struct lane *lane, struct block *block, char *memory, int64_t bytes)
{
    struct worker_state *worker = lane->worker;
    if (!memory)
        return false;
    *block = (struct block){memory, bytes};
    int64_t held = atomic_fetch_add(&worker->held_bytes, bytes) + bytes, peak = worker->peak_bytes;
    while (held > peak && !atomic_compare_exchange_weak(&worker->peak_bytes, &peak, held))
        continue;
    return true;
}

static bool block_allocate(struct lane *lane, struct block *block, int64_t bytes)
{
    return has_room(lane, bytes) &&
           block_hold(lane, block, lane->target.device->allocate(lane->target.queue, bytes), bytes);
}

void arena_relax(struct lane *lane)
{
    struct worker_state *worker = lane->worker;
    while (lane->alone && worker->withheld.count)
        lane->target.device->release(lane->target.queue,
                                     worker->withheld.items[--worker->withheld.count]);
}

/* Freeing device memory stalls every lane, so a lane's own blocks grow in large steps. */
static int64_t grown_size(const struct lane *lane, int64_t bytes)
{
    int64_t size = 16 * MIB;
    while (size < bytes)
        size *= 4;
    return MAX(MIN(size, lane->worker->lane_budget), bytes);
}

static char *reserve(struct lane *lane, struct block *own, struct block *large, int64_t bytes)
{
    bool is_large = bytes > lane->worker->lane_budget;
    lane_enter(lane, is_large);
    struct block *block = is_large ? large : own;
    if (block->bytes >= bytes)
        return block->memory;
    lane_show(lane, PHASE_PREPARE);
    arena_relax(lane);
    block_release(lane, block);
    if (is_large || !block_allocate(lane, block, grown_size(lane, bytes)))
        block_allocate(lane, block, bytes);
    return block->memory;
}

char *arena_tensors(struct lane *lane, int64_t bytes)
{
    return reserve(lane, &lane->arena.tensors, &lane->worker->large.tensors, bytes);
}

char *arena_workspace(struct lane *lane, int64_t bytes)
{
    return reserve(lane, &lane->arena.workspace, &lane->worker->large.workspace, bytes);
}

static void fenced_release(struct lane *lane, struct block *block)
{
    if (block->memory)
        lane->target.device->unmap_fenced(lane->target.queue, block->memory, block->bytes);
    lane->worker->held_bytes -= block->bytes;
    *block = (struct block){0};
}

bool arena_fenced(struct lane *lane, int region, int64_t bytes, struct outcome *outcome)
{
    struct block *block = &lane->fenced[region];
    if (block->bytes >= bytes)
        return true;
    arena_relax(lane);
    bytes = MAX(bytes, MIN(4 * block->bytes, FENCED_KEPT));
    fenced_release(lane, block);
    if (!has_room(lane, bytes)) {
        *outcome = (struct outcome){.status = STATUS_OOM, .detail = REASON_FENCE_MEMORY};
        return false;
    }
    char *memory = lane->target.device->map_fenced(lane->target.queue, &bytes, outcome);
    return block_hold(lane, block, memory, bytes);
}

void arena_squeeze(struct lane *lane)
{
    struct worker_state *worker = lane->worker;
    if (worker->setup.free_mib == 0)
        return;
    /* Not all that is reported free can be had, nor in one piece. */
    int64_t available = free_bytes(lane), piece = INT64_MAX;
    for (;;) {
        piece = MIN(piece, available - worker->setup.free_mib * MIB) / MIB * MIB;
        if (piece < MIB)
            return;
        void *memory = lane->target.device->allocate(lane->target.queue, piece);
        if (!memory) {
            piece /= 2;
            continue;
        }
        ARRAY_PUSH(&worker->withheld, memory);
        int64_t before = available;
        available = free_bytes(lane);
        if (available >= before)
            return; /* a device that does not account for its memory */
    }
}

bool arena_is_starved(struct lane *lane)
{
    return free_bytes(lane) < STARVED;
}

void arena_finish(struct lane *lane)
{
    for (int region = 0; region < REGION_COUNT; region++) {
        if (lane->fenced[region].bytes > FENCED_KEPT)
            fenced_release(lane, &lane->fenced[region]);
    }
    if (!lane->alone)
        return;
    struct worker_state *worker = lane->worker;
    arena_relax(lane);
    if (worker->large.tensors.bytes > 4 * worker->lane_budget)
        block_release(lane, &worker->large.tensors);
    if (worker->large.workspace.bytes > 4 * worker->lane_budget)
        block_release(lane, &worker->large.workspace);
}
