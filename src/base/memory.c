#include "base/memory.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *or_exit(void *memory)
{
    if (!memory) {
        fputs("convfuzz: out of host memory\n", stderr);
        _exit(ERROR_UNABLE);
    }
    return memory;
}

void *memory_allocate(size_t count, size_t size)
{
    return or_exit(calloc(MAX(count, 1), MAX(size, 1)));
}

char *memory_copy_string(const char *string)
{
    return or_exit(strdup(string));
}

void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(MAX(needed, 8), 2 * *capacity);
    return or_exit(reallocarray(items, *capacity, size));
}
