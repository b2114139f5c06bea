/* The kernels that a run has reached, and how often each was checked. */
#pragma once

#include "spec/trial.h"

struct kernel_count {
    uint64_t id;
    int64_t trials; /* that launched it, and passed or failed */
    int64_t failed;
};

/* All zeros is empty. */
struct kernel_table {
    struct interner ids;
    ARRAY(struct kernel_count) counts; /* in the order first reached */
};

/* Counts the trial for each of its kernels, if it passed or failed. Returns how many are new. */
int kernel_table_add(struct kernel_table *table, const struct trial *trial);

/* The kernel's entry, made with no trials if it is new. Valid until the table next grows. */
struct kernel_count *kernel_table_entry(struct kernel_table *table, uint64_t id);

/* 0 for a kernel that was never reached. */
int64_t kernel_table_trials(const struct kernel_table *table, uint64_t id);

/* The fewest trials that any kernel of the set has had; -1 for an empty set. */
int64_t kernel_table_rarest(const struct kernel_table *table, const struct kernel_set *set);

void kernel_table_free(struct kernel_table *table);
