/* The kernels that only one of two runs launched. Pure. They decide nothing. */
#pragma once

#include "report/compare/change.h"
#include "store/run_kernels.h"

#include <jansson.h>

/* All zeros is unknown. It points into the kernels that it was made from. */
struct kernel_change {
    bool known; /* both runs recorded kernels */
    size_t reached[SIDE_COUNT];
    ARRAY(struct run_kernel) only[SIDE_COUNT]; /* failing ones first, then by their trials */
};

struct kernel_change kernel_change_of(const struct run_kernels *old, const struct run_kernels *new);
void kernel_change_free(struct kernel_change *change);

/* "came" for NEW's, "went" for OLD's. */
const char *kernel_change_verb(enum side side);

/* Null if it is unknown. */
json_t *kernel_change_json(const struct kernel_change *change);
