/* Kernels: the GPU functions that a plan launches, which are a closed library's coverage.
 *
 * A kernel is known by a hash of its name, which is the same in every worker and every run. */
#pragma once

#include "base/interner.h"

#include <stdbool.h>
#include <stdint.h>

/* Never 0, which stands for no kernel. */
uint64_t kernel_id(const char *name);

enum { KERNEL_SET_MAX = 12 };

/* The distinct kernels of one execution, in the order of their first launches. Plain data. */
struct kernel_set {
    int count;
    uint64_t ids[KERNEL_SET_MAX];
};

bool kernel_set_has(const struct kernel_set *set, uint64_t id);

/* Does nothing if the set has it, or is full. */
void kernel_set_add(struct kernel_set *set, uint64_t id);

/* Names by id. All zeros is empty. */
struct kernel_names {
    struct interner ids;
    ARRAY(char *) names; /* by the number of the id */
};

/* Copies the name if it is new, and returns its id. */
uint64_t kernel_names_add(struct kernel_names *names, const char *name);

/* NULL if it is unknown, or if `names` is. Valid until kernel_names_free. */
const char *kernel_names_find(const struct kernel_names *names, uint64_t id);

void kernel_names_free(struct kernel_names *names);
