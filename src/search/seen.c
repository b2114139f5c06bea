#include "search/seen.h"

#include "base/memory.h"

#include <stdlib.h>

/* The slot that holds `hash`, or else the one that should. */
static uint64_t *find_slot(const struct seen *seen, uint64_t hash)
{
    size_t index = hash & (seen->capacity - 1);
    while (seen->slots[index] && seen->slots[index] != hash)
        index = (index + 1) & (seen->capacity - 1);
    return &seen->slots[index];
}

static void grow(struct seen *seen)
{
    struct seen old = *seen;
    seen->capacity = MAX(64, 2 * old.capacity);
    seen->slots = memory_allocate(seen->capacity, sizeof *seen->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *find_slot(seen, old.slots[i]) = old.slots[i];
    free(old.slots);
}

bool seen_has(const struct seen *seen, uint64_t hash)
{
    return seen->capacity && *find_slot(seen, MAX(hash, 1));
}

bool seen_add(struct seen *seen, uint64_t hash)
{
    if (seen_has(seen, hash))
        return false;
    if (seen->count == SEEN_MAX)
        return true;
    if (seen->count >= seen->capacity / 4 * 3)
        grow(seen);
    *find_slot(seen, MAX(hash, 1)) = MAX(hash, 1);
    seen->count++;
    return true;
}
