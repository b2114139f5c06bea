/* Numbers distinct byte strings 0, 1, 2, ... in the order first seen.
 *
 * That makes it a set, and, beside an ARRAY of values, a map. Not thread-safe. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stddef.h>

/* All zeros is empty. */
struct interner {
    struct interned *table;
    ARRAY(struct interned *) entries; /* by number */
};

/* Returns the key's number; `added`, unless NULL, says whether it is new. */
size_t interner_add(struct interner *interner, const void *key, size_t length, bool *added);
bool interner_find(const struct interner *interner, const void *key, size_t length, size_t *number);

/* The key of that number, with a NUL after it. Valid until interner_free. */
const char *interner_key(const struct interner *interner, size_t number);

/* Leaves it empty and usable. */
void interner_free(struct interner *interner);
