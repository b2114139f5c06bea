/* The kernels that a run reached, and those of its defects; whole, also after pruning. */
#pragma once

#include "base/interner.h"
#include "store/store.h"

#include <stdint.h>

struct run_kernel {
    const char *name;
    int64_t trials, failed;
    double seconds; /* into the run, or into its shard, when it was first reached */
};

struct defect_kernel {
    int64_t defect;
    const char *name;
    int64_t trials; /* how many of the defect's failures launched it */
    double share;   /* those, of all the trials that did */
};

/* All zeros is empty, as for a run that recorded none. */
struct run_kernels {
    struct interner names;            /* holds the names, numbered as `reached` is */
    ARRAY(struct run_kernel) reached; /* in the order in which they were */
    ARRAY(struct defect_kernel) of_defects;
    double seconds; /* that the run, or its longest shard, has spent */
};

/* Call run_kernels_free whatever the answer. */
bool store_read_kernels(struct store *store, int64_t run, struct run_kernels *kernels,
                        struct error *error);
void run_kernels_free(struct run_kernels *kernels);

bool run_kernels_has(const struct run_kernels *kernels, const char *name);

/* Most telling first: launched by many of its failures and by few other trials, which a helper that
 * every plan uses is not. NULL if it has none. */
const struct defect_kernel *run_kernels_of_defect(const struct run_kernels *kernels, int64_t defect,
                                                  size_t *count);
