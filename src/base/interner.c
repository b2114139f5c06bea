#include "base/interner.h"

#include <stdlib.h>
#include <string.h>

#define uthash_malloc(size) memory_allocate(1, size)
#include <uthash.h>

struct interned {
    UT_hash_handle hh;
    size_t number;
    char key[];
};

bool interner_find(const struct interner *interner, const void *key, size_t length, size_t *number)
{
    struct interned *entry = NULL;
    HASH_FIND(hh, interner->table, key, (unsigned)length, entry);
    if (entry)
        *number = entry->number;
    return entry != NULL;
}

size_t interner_add(struct interner *interner, const void *key, size_t length, bool *added)
{
    size_t number = interner->entries.count;
    bool found = interner_find(interner, key, length, &number);
    if (added)
        *added = !found;
    if (found)
        return number;
    struct interned *entry = memory_allocate(1, sizeof *entry + length + 1);
    entry->number = number;
    memcpy(entry->key, key, length);
    HASH_ADD_KEYPTR(hh, interner->table, entry->key, (unsigned)length, entry);
    ARRAY_PUSH(&interner->entries, entry);
    return number;
}

const char *interner_key(const struct interner *interner, size_t number)
{
    return interner->entries.items[number]->key;
}

void interner_free(struct interner *interner)
{
    HASH_CLEAR(hh, interner->table);
    for (size_t i = 0; i < interner->entries.count; i++)
        free(interner->entries.items[i]);
    free(interner->entries.items);
    *interner = (struct interner){0};
}
