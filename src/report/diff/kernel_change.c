#include "report/diff/kernel_change.h"

#include "report/print/json.h"

#include <stdlib.h>
#include <string.h>

static int order_kernels(const void *left, const void *right)
{
    const struct run_kernel *a = left, *b = right;
    if (a->failed != b->failed)
        return a->failed > b->failed ? -1 : 1;
    if (a->trials != b->trials)
        return a->trials > b->trials ? -1 : 1;
    return strcmp(a->name, b->name);
}

struct kernel_change kernel_change_of(const struct run_kernels *old, const struct run_kernels *new)
{
    const struct run_kernels *const runs[SIDE_COUNT] = {[SIDE_OLD] = old, [SIDE_NEW] = new};
    struct kernel_change change = {.known = old->reached.count > 0 && new->reached.count > 0};
    for (enum side side = 0; change.known && side < SIDE_COUNT; side++) {
        change.reached[side] = runs[side]->reached.count;
        for (size_t i = 0; i < change.reached[side]; i++) {
            const struct run_kernel *kernel = &runs[side]->reached.items[i];
            if (!run_kernels_has(side == SIDE_OLD ? new : old, kernel->name))
                ARRAY_PUSH(&change.only[side], *kernel);
        }
        if (change.only[side].count > 0)
            qsort(change.only[side].items, change.only[side].count, sizeof(struct run_kernel),
                  order_kernels);
    }
    return change;
}

void kernel_change_free(struct kernel_change *change)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(change->only[side].items);
}

const char *kernel_change_verb(enum side side)
{
    return side == SIDE_NEW ? "came" : "went";
}

json_t *kernel_change_json(const struct kernel_change *change)
{
    if (!change->known)
        return json_null();
    json_t *object = json_pack("{s:I, s:I}", "old", (json_int_t)change->reached[SIDE_OLD], "new",
                               (json_int_t)change->reached[SIDE_NEW]);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_t *list = json_array();
        for (size_t i = 0; i < change->only[side].count; i++) {
            const struct run_kernel *kernel = &change->only[side].items[i];
            json_array_append_new(
                list, json_pack("{s:o, s:I, s:I}", "name", json_text(kernel->name), "trials",
                                (json_int_t)kernel->trials, "failed", (json_int_t)kernel->failed));
        }
        json_object_set_new(object, kernel_change_verb(side), list);
    }
    return object;
}
