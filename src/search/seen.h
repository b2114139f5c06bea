/* A set of hashes that stops growing at SEEN_MAX, so that a run of any length has bounded memory.
 * An interner would take six times as much for each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SEEN_MAX = 3 << 19 }; /* in 16 MiB */

/* All zeros is empty; free(seen.slots) releases it. */
struct seen {
    uint64_t *slots; /* 0: vacant */
    size_t capacity;
    size_t count;
};

bool seen_has(const struct seen *seen, uint64_t hash);

/* Returns whether it is new. A full set does not keep it. */
bool seen_add(struct seen *seen, uint64_t hash);
