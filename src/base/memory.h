/* Host memory and growable arrays.
 *
 * Everything allocated here is small and bounded, so running out ends the process
 * with exit status 3 instead of burdening every caller. Release with free(). */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Zeroed. Never NULL. */
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_string(const char *string) __attribute__((returns_nonnull));

/* Returns `items`, moved if need be, with room for `needed` items. */
void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* A growable array. All zeros is empty; free(array.items) releases it. */
#define ARRAY(type) \
    struct { \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count; \
        size_t capacity; \
    }

/* `array` is a pointer, and is evaluated more than once. */
#define ARRAY_PUSH(array, ...) \
    do { \
        (array)->items = memory_reserve((array)->items, &(array)->capacity, (array)->count + 1, \
                                        sizeof *(array)->items); \
        (array)->items[(array)->count] = (__VA_ARGS__); \
        (array)->count++; \
    } while (0)
