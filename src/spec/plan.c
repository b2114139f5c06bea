#include "spec/plan.h"

#include <string.h>

static const char *const reach_names[REACH_COUNT] = {
    [REACH_DEFAULT] = "default",
    [REACH_HEURISTIC] = "heuristic",
    [REACH_FALLBACK] = "fallback",
    [REACH_EXPLICIT] = "explicit",
};
const struct vocabulary reach_vocabulary = {"reach", reach_names, REACH_COUNT, NULL};

static const char *const build_names[BUILD_COUNT] = {
    [BUILD_PRECOMPILED] = "precompiled",
    [BUILD_RUNTIME] = "runtime",
};
const struct vocabulary build_vocabulary = {"build", build_names, BUILD_COUNT, NULL};

struct family plan_family(const char *plan_name)
{
    struct family family = {0};
    size_t length = strcspn(plan_name, "_");
    memcpy(family.name, plan_name, length < PLAN_NAME_MAX ? length : PLAN_NAME_MAX - 1);
    return family;
}

const char *reach_name(enum reach reach)
{
    return reach_names[reach];
}

const char *build_name(enum build build)
{
    return build_names[build];
}
