#include "search/slow_plans.h"

#include "base/hash.h"
#include "search/cost.h"
#include "spec/kernel_table.h"
#include "spec/operand.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WELL_CHECKED_TRIALS = 16, /* of a kernel */
    ROUTINE_TRIALS = 4,       /* in a row, that passed and launched only such kernels */
    SAMPLES_MIN = 2,
    FAMILY_MEMORY = 8, /* about how many of the latest samples a mean follows */
    TYPICAL_MEMORY = 256,
    WHOLE_CASE_PERIOD = 8,
};

/* A plan is very slow if it takes as long as ten trials of a small case, and several times what a
 * typical plan does on its own case. */
static const double VERY_SLOW_SECONDS = 1e-3, VERY_SLOW_FACTOR = 4;

enum bulk { BULK_BATCH, BULK_POSITIONS, BULK_CHANNELS, BULK_GROUPS, BULK_COUNT };

/* A geometric mean, which one wild sample hardly moves. */
struct cost_mean {
    double logarithm;
    int samples; /* up to its memory */
};

struct class_cost {
    enum op op;
    enum graph graph;
    struct plan_class kind;
    int routine_trials[DTYPE_COUNT][LAYOUT_COUNT];
    struct cost_mean costs[BULK_COUNT];
};

struct slow_plans {
    struct kernel_table kernels;
    struct interner keys;
    ARRAY(struct class_cost) classes; /* by the number of the key */
    struct cost_mean typical[OP_COUNT][BULK_COUNT];
};

struct slow_plans *slow_plans_create(void)
{
    return memory_allocate(1, sizeof(struct slow_plans));
}

void slow_plans_free(struct slow_plans *slow)
{
    if (!slow)
        return;
    kernel_table_free(&slow->kernels);
    interner_free(&slow->keys);
    free(slow->classes.items);
    free(slow);
}

/* A family that is quick on a large image may loop over a large batch. */
static enum bulk bulk_of(const struct conv_case *conv)
{
    enum { GROUP_WEIGHT = 16 }; /* a group may be a launch of its own */
    const int64_t sizes[BULK_COUNT] = {
        [BULK_BATCH] = conv->n,
        [BULK_POSITIONS] = case_shape(conv, TENSOR_Y).elements / conv->n / conv->k,
        [BULK_CHANNELS] = MAX(conv->c, conv->k) / conv->groups,
        [BULK_GROUPS] = (conv->groups - 1) * GROUP_WEIGHT,
    };
    enum bulk largest = 0;
    for (enum bulk bulk = 0; bulk < BULK_COUNT; bulk++)
        largest = sizes[bulk] > sizes[largest] ? bulk : largest;
    return largest;
}

static struct class_cost *find_class(struct slow_plans *slow, const struct conv_case *conv,
                                     const struct plan *plan)
{
    struct class_cost fresh = {conv->op, case_graph(conv), .kind = plan_class_of(plan)};
    const char *name = fresh.kind.family.name;
    const uint64_t key[] = {fresh.op, fresh.graph, fresh.kind.many_slices,
                            hash_bytes(name, strlen(name))};
    bool added;
    size_t number = interner_add(&slow->keys, key, sizeof key, &added);
    if (added)
        ARRAY_PUSH(&slow->classes, fresh);
    return &slow->classes.items[number];
}

static void add_sample(struct cost_mean *mean, double cost, int memory)
{
    mean->samples = MIN(mean->samples + 1, memory);
    mean->logarithm += (log(cost) - mean->logarithm) / mean->samples;
}

static void hear_trial(struct slow_plans *slow, const struct conv_case *conv,
                       const struct trial *trial)
{
    struct class_cost *own = find_class(slow, conv, &trial->plan);
    int64_t rarest = kernel_table_rarest(&slow->kernels, &trial->kernels);
    int *routine = &own->routine_trials[conv->dtype][conv->layout];
    bool is_routine = trial->status == STATUS_PASS && rarest >= WELL_CHECKED_TRIALS;
    *routine = is_routine ? MIN(*routine + 1, ROUTINE_TRIALS) : 0;
    kernel_table_add(&slow->kernels, trial);

    /* The first launch of a kernel also loads it. */
    if (trial->alone_seconds <= 0 || rarest <= 0 || !(own->kind.many_slices || cost_is_heavy(conv)))
        return;
    double cost = trial->alone_seconds / cost_seconds(conv, BUILD_PRECOMPILED);
    enum bulk bulk = bulk_of(conv);
    add_sample(&own->costs[bulk], cost, FAMILY_MEMORY);
    if (!own->kind.many_slices)
        add_sample(&slow->typical[conv->op][bulk], cost, TYPICAL_MEMORY);
}

void slow_plans_hear(struct slow_plans *slow, const struct conv_case *conv,
                     const struct job_result *result)
{
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        if (status_judged(trial->status) && trial->plan.build == BUILD_PRECOMPILED)
            hear_trial(slow, conv, trial);
    }
}

void slow_plans_list(const struct slow_plans *slow, const struct conv_case *conv,
                     struct slow_list *list)
{
    /* Some defects show only on large cases, and costs must stay up to date. */
    if (hash_mix(case_hash(conv)) % WHOLE_CASE_PERIOD == 0)
        return;
    enum bulk bulk = bulk_of(conv);
    enum graph graph = case_graph(conv);
    bool heavy = cost_is_heavy(conv);
    const struct cost_mean *typical = &slow->typical[conv->op][bulk];
    double least = log(VERY_SLOW_SECONDS / cost_seconds(conv, BUILD_PRECOMPILED));
    if (typical->samples > 0)
        least = MAX(least, typical->logarithm + log(VERY_SLOW_FACTOR));
    for (size_t i = 0; i < slow->classes.count; i++) {
        const struct class_cost *own = &slow->classes.items[i];
        if (own->op == conv->op && own->graph == graph && (heavy || own->kind.many_slices) &&
            own->routine_trials[conv->dtype][conv->layout] == ROUTINE_TRIALS &&
            own->costs[bulk].samples >= SAMPLES_MIN && own->costs[bulk].logarithm >= least)
            slow_list_add_class(list, &own->kind);
    }
}
