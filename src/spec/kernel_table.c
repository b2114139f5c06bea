#include "spec/kernel_table.h"

#include <stdlib.h>

struct kernel_count *kernel_table_entry(struct kernel_table *table, uint64_t id)
{
    bool added;
    size_t number = interner_add(&table->ids, &id, sizeof id, &added);
    if (added)
        ARRAY_PUSH(&table->counts, (struct kernel_count){.id = id});
    return &table->counts.items[number];
}

int kernel_table_add(struct kernel_table *table, const struct trial *trial)
{
    size_t before = table->counts.count;
    for (int i = 0; status_judged(trial->status) && i < trial->kernels.count; i++) {
        struct kernel_count *count = kernel_table_entry(table, trial->kernels.ids[i]);
        count->trials++;
        count->failed += status_failed(trial->status);
    }
    return (int)(table->counts.count - before);
}

int64_t kernel_table_trials(const struct kernel_table *table, uint64_t id)
{
    size_t number;
    return interner_find(&table->ids, &id, sizeof id, &number) ? table->counts.items[number].trials
                                                               : 0;
}

int64_t kernel_table_rarest(const struct kernel_table *table, const struct kernel_set *set)
{
    int64_t fewest = -1;
    for (int i = 0; i < set->count; i++) {
        int64_t trials = kernel_table_trials(table, set->ids[i]);
        fewest = i == 0 ? trials : MIN(fewest, trials);
    }
    return fewest;
}

void kernel_table_free(struct kernel_table *table)
{
    interner_free(&table->ids);
    free(table->counts.items);
    *table = (struct kernel_table){0};
}
