/* A failing case that looks like a layer of a network, since a maintainer may dismiss one of a
 * single element. */
#include "workflow/bisect/bisect_state.h"

#include "spec/epilogue.h"
#include "triage/trigger.h"

enum { ORDINARY_POSITIONS = 7 * 7, ORDINARY_CHANNELS = 8, ORDINARY_BATCH_MAX = 4096 };

/* Each feature takes the first of its values that is larger than its own and keeps the failure. */
static const struct {
    enum feature feature;
    int64_t values[4];
} steps[] = {
    {FEATURE_RANK, {2}},
    {FEATURE_IN, {14, 15, 8, 7}},
    {FEATURE_FILTER, {3}},
    {FEATURE_PAD, {1}},
    {FEATURE_GROUP_K, {32, 16, 8}},
    {FEATURE_GROUP_C, {32, 16, 8, 3}},
    {FEATURE_GROUPS, {32, 33, 8, 9}}, /* only where the channels of a group had to stay few */
    {FEATURE_N, {2}},
};

static bool is_ordinary(const struct conv_case *conv)
{
    int64_t positions = 1;
    for (int d = 0; d < conv->rank; d++)
        positions *= conv->in[d];
    return positions >= ORDINARY_POSITIONS && conv->k >= ORDINARY_CHANNELS &&
           conv->n <= ORDINARY_BATCH_MAX;
}

static bool is_from_a_program(const struct bisect_state *state)
{
    for (size_t i = 0; i < state->cases->cases.count; i++)
        if (state->cases->cases.items[i].report)
            return true;
    return false;
}

void bisect_accept_original(struct bisect_state *state)
{
    struct bisection *bisection = &state->bisection;
    const struct conv_case *conv = &bisection->original.conv;
    bool plain = true; /* a sweep draws gaps, alignments and scales that no program has */
    for (enum key key = KEY_LAYOUT + 1; key < KEY_DATA; key++)
        plain &= key_is_of_epilogue(key) || key_is_default(conv, key) ||
                 !key_is_default(&bisection->result.conv, key);
    bisection->realistic = bisection->original;
    bisection->has_realistic = is_from_a_program(state) || (plain && is_ordinary(conv));
}

/* Gives the feature the value in as many dimensions as the trigger allows. */
static bool try_value(struct bisect_state *state, const struct trigger *trigger,
                      const struct defect_set *dangers, enum feature feature, int64_t value,
                      struct conv_case *conv)
{
    const struct bisection *bisection = &state->bisection;
    struct variants variants = feature_set(feature, conv, value);
    bool dimensional = feature_traits(feature)->flags & FEATURE_IS_DIMENSIONAL;
    for (size_t i = 0; i < variants.count; i++) {
        struct probe probe = {.conv = variants.items[dimensional ? variants.count - 1 - i : i]};
        if (!trigger_holds(trigger, &probe.conv) || !runner_is_quick(&state->runner, &probe.conv) ||
            defect_set_endangers(dangers, &probe.conv, &bisection->result.trial.plan,
                                 bisection->setting.environment.cudnn_version))
            continue;
        if (prober_find_failure(&state->prober, &probe, 1, 1) != 0)
            return false;
        *conv = probe.conv;
        return true;
    }
    return false;
}

void bisect_find_realistic(struct bisect_state *state, const struct trigger *trigger,
                           const struct defect_set *dangers)
{
    struct bisection *bisection = &state->bisection;
    if (bisection->has_realistic || !state->options->folder)
        return;
    struct conv_case conv = bisection->result.conv;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        enum feature feature = steps[i].feature;
        if (feature == FEATURE_GROUPS &&
            (conv.groups == 1 || conv.k / conv.groups >= ORDINARY_CHANNELS))
            continue;
        for (size_t v = 0; v < COUNT_OF(steps[i].values); v++) {
            int64_t value = steps[i].values[v];
            if (value > feature_read(feature, &conv).low[0] &&
                try_value(state, trigger, dangers, feature, value, &conv))
                break;
        }
    }
    if (is_ordinary(&conv)) {
        bisection->realistic = *bisect_failure_of(state, &conv);
        bisection->has_realistic = true;
    }
}
