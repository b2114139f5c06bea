#include "spec/slow_list.h"

#include "base/hash.h"
#include "spec/engine_name.h"

#include <string.h>

/* No knob of a precompiled engine has so many values but those that count slices. */
enum { MANY_SLICES = 64 };

enum hashed { HASHED_FAMILY, HASHED_MANY_SLICES, HASHED_PLAN };

struct plan_class plan_class_of(const struct plan *plan)
{
    struct plan_class kind = {plan_family(plan->name), false};
    struct engine_choice choice;
    if (plan->reach != REACH_EXPLICIT || plan->build != BUILD_PRECOMPILED ||
        !strchr(plan->name, '=') || !engine_name_parse(plan, &choice))
        return kind;
    for (int i = 0; i < choice.knob_count; i++)
        kind.many_slices |= choice.knobs[i].value > MANY_SLICES;
    return kind;
}

static uint32_t hash_name(const char *name, enum hashed what)
{
    return (uint32_t)hash_pair(hash_bytes(name, strlen(name)), what);
}

static uint32_t hash_class(const struct plan_class *kind)
{
    return hash_name(kind->family.name, kind->many_slices ? HASHED_MANY_SLICES : HASHED_FAMILY);
}

static void add(struct slow_list *list, uint32_t hash)
{
    if (list->count < SLOW_LIST_MAX)
        list->hashes[list->count++] = hash;
}

void slow_list_add_class(struct slow_list *list, const struct plan_class *kind)
{
    add(list, hash_class(kind));
}

void slow_list_add_plan(struct slow_list *list, const char *plan_name)
{
    add(list, hash_name(plan_name, HASHED_PLAN));
}

bool slow_list_leaves_out(const struct slow_list *list, const struct plan *plan)
{
    if (list->count == 0 || plan->reach == REACH_DEFAULT)
        return false;
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++)
        if (plan->uses.by[framework] != USE_NONE)
            return false;
    struct plan_class kind = plan_class_of(plan);
    uint32_t by_class = hash_class(&kind), by_name = hash_name(plan->name, HASHED_PLAN);
    for (int i = 0; i < list->count; i++)
        if (list->hashes[i] == by_class || list->hashes[i] == by_name)
            return true;
    return false;
}
