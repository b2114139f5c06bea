/* The plans that a job leaves out for being very slow. Plain data, in which names are hashes. */
#pragma once

#include "spec/plan.h"

#include <stdbool.h>
#include <stdint.h>

/* Plans that are alike in cost. A sum that is split into many slices can take a thousand times as
 * long as under the family's other settings. */
struct plan_class {
    struct family family;
    bool many_slices;
};

struct plan_class plan_class_of(const struct plan *plan);

/* No job leaves out more plans than this, so that a replay can list them all by name. */
enum { SLOW_LIST_MAX = 128 };

/* All zeros is empty. */
struct slow_list {
    int count;
    uint32_t hashes[SLOW_LIST_MAX];
};

/* A full list stays as it is. */
void slow_list_add_class(struct slow_list *list, const struct plan_class *kind);
void slow_list_add_plan(struct slow_list *list, const char *plan_name);

/* False for the default plan, and for any that a framework picks, whatever the list holds. */
bool slow_list_leaves_out(const struct slow_list *list, const struct plan *plan);
