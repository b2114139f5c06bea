#include "spec/kernel.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

uint64_t kernel_id(const char *name)
{
    return hash_bytes(name, strlen(name)) | 1;
}

bool kernel_set_has(const struct kernel_set *set, uint64_t id)
{
    for (int i = 0; i < set->count; i++)
        if (set->ids[i] == id)
            return true;
    return false;
}

void kernel_set_add(struct kernel_set *set, uint64_t id)
{
    if (set->count < KERNEL_SET_MAX && !kernel_set_has(set, id))
        set->ids[set->count++] = id;
}

uint64_t kernel_names_add(struct kernel_names *names, const char *name)
{
    uint64_t id = kernel_id(name);
    bool added;
    interner_add(&names->ids, &id, sizeof id, &added);
    if (added)
        ARRAY_PUSH(&names->names, memory_copy_string(name));
    return id;
}

const char *kernel_names_find(const struct kernel_names *names, uint64_t id)
{
    size_t number;
    return names && interner_find(&names->ids, &id, sizeof id, &number) ? names->names.items[number]
                                                                        : NULL;
}

void kernel_names_free(struct kernel_names *names)
{
    for (size_t i = 0; i < names->names.count; i++)
        free(names->names.items[i]);
    free(names->names.items);
    interner_free(&names->ids);
    *names = (struct kernel_names){0};
}
