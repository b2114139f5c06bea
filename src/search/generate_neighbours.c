#include "search/generate.h"

#include "search/cost.h"
#include "search/shuffle.h"
#include "spec/epilogue.h"
#include "spec/key.h"

#include <stdlib.h>

enum { NEIGHBOURS_MIN = 2, NEIGHBOURS_MAX = 64 };
static const double SECONDS_FOR_ALL = 5;

struct steps {
    const struct conv_case *origin;
    struct case_list found;
};

static void offer(struct steps *steps, const struct conv_case *conv)
{
    if (case_validate(conv, NULL) && !case_equal(conv, steps->origin) && cost_is_tolerable(conv))
        ARRAY_PUSH(&steps->found.cases, *conv);
}

enum { RESIZE_COUNT = 4 };

static int64_t resized(int64_t size, int way)
{
    return (const int64_t[RESIZE_COUNT]){size - 1, size + 1, size / 2, size * 2}[way];
}

static void step_kinds(struct steps *steps)
{
    static const enum key keys[] = {KEY_OP, KEY_DTYPE, KEY_LAYOUT, KEY_DATA};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        for (int value = 0; value < key_traits(keys[i])->vocabulary->count; value++) {
            struct conv_case conv = *steps->origin;
            if (keys[i] != KEY_DTYPE)
                key_set(&conv, keys[i], 0, value);
            else if (dtype_is_wide_float((enum dtype)value) || !dtype_is_wide_float(conv.dtype))
                case_set_dtype(&conv, (enum dtype)value);
            if (conv.layout != steps->origin->layout)
                conv.wlayout = conv.ylayout = conv.layout;
            offer(steps, &conv);
        }
    }
    for (enum key key = KEY_PAD; key < KEY_COUNT; key++) {
        struct conv_case conv = *steps->origin;
        key_reset(&conv, key);
        case_reset_idle_keys(&conv);
        offer(steps, &conv);
    }
}

static void step_sizes(struct steps *steps, int way)
{
    static const enum key keys[] = {KEY_N, KEY_IN, KEY_FILTER, KEY_STRIDE, KEY_DILATION};
    const struct conv_case *origin = steps->origin;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        for (int d = 0; d < key_components(keys[i], origin->rank); d++) {
            struct conv_case conv = *origin;
            key_set(&conv, keys[i], d, resized(key_get(origin, keys[i], d), way));
            offer(steps, &conv);
        }
    }
    for (int d = 0; d < origin->rank; d++) {
        struct conv_case conv = *origin;
        conv.pad_before[d] = conv.pad_after[d] = resized(origin->pad_before[d], way);
        offer(steps, &conv);
    }
}

static void step_channels(struct steps *steps, int64_t groups, int64_t inputs, int64_t outputs)
{
    struct conv_case conv = *steps->origin;
    conv.groups = groups;
    conv.c = groups * inputs;
    conv.k = groups * outputs;
    offer(steps, &conv);
}

void generate_neighbours(const struct conv_case *origin, struct case_list *neighbours)
{
    struct steps steps = {.origin = origin};
    step_kinds(&steps);
    int64_t groups = origin->groups, inputs = origin->c / groups, outputs = origin->k / groups;
    for (int way = 0; way < RESIZE_COUNT; way++) {
        step_sizes(&steps, way);
        step_channels(&steps, resized(groups, way), inputs, outputs);
        step_channels(&steps, groups, resized(inputs, way), outputs);
        step_channels(&steps, groups, inputs, resized(outputs, way));
        step_channels(&steps, groups, resized(inputs, way), resized(outputs, way));
    }

    int64_t affordable = (int64_t)(SECONDS_FOR_ALL / cost_seconds(origin, BUILD_PRECOMPILED));
    int64_t found = (int64_t)steps.found.cases.count;
    int64_t count = MIN(found, MIN(NEIGHBOURS_MAX, MAX(NEIGHBOURS_MIN, affordable)));
    uint64_t seed = case_hash(origin);
    for (int64_t i = 0; i < count; i++)
        ARRAY_PUSH(&neighbours->cases, steps.found.cases.items[shuffle_at(seed, found, i)]);
    free(steps.found.cases.items);
}
