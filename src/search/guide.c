#include "search/guide.h"

#include "base/interner.h"
#include "search/cost.h"
#include "search/draw.h"
#include "search/edges.h"
#include "search/generate.h"
#include "search/mutate.h"
#include "spec/operand.h"
#include "spec/plan_name.h"

#include <stdlib.h>

enum {
    CONTENDERS = 12, /* an entry is picked as the least checked of this many */
    TRIES = 8,
    EXAMPLE_PICKS = 8, /* after which an example gives way to the next tiny case */
    FRESH_PERCENT = 5, /* of the cases are random, and owe nothing to an example */
    KIND_PERCENT = 65,
    OTHER_PLAN_PERCENT = 30,
};

static const double TINY_SECONDS = 0.005;   /* an example that costs more gives way to a cheaper */
static const double CHEAP_SECONDS = 0.008;  /* a mutant may cost this, or what its example does */
static const double EXAMPLE_SECONDS = 0.05; /* a case that costs more is no example */

struct guide_entry {
    struct guide_example example;
    double seconds; /* the example's estimated cost */
    uint64_t edges; /* that the kernel has met in this run */
    int64_t trials; /* that launched it in this run, since it has had an example */
    int64_t picks;
    int64_t example_picks; /* those since the example last changed */
    bool changed;
};

struct guide {
    struct interner kernels;
    ARRAY(struct guide_entry) entries; /* by the number of the kernel */
    ARRAY(size_t) changed;
};

struct guide *guide_create(void)
{
    return memory_allocate(1, sizeof(struct guide));
}

void guide_free(struct guide *guide)
{
    if (!guide)
        return;
    interner_free(&guide->kernels);
    free(guide->entries.items);
    free(guide->changed.items);
    free(guide);
}

void guide_add(struct guide *guide, const struct guide_example *example)
{
    bool added;
    interner_add(&guide->kernels, &example->kernel, sizeof example->kernel, &added);
    if (added)
        ARRAY_PUSH(&guide->entries,
                   (struct guide_entry){
                       *example, .seconds = cost_seconds(&example->conv, BUILD_PRECOMPILED)});
}

const struct guide_example *guide_take_changed(struct guide *guide)
{
    if (guide->changed.count == 0)
        return NULL;
    struct guide_entry *entry = &guide->entries.items[guide->changed.items[--guide->changed.count]];
    entry->changed = false;
    return &entry->example;
}

/* What all the trials of a job have in common. */
struct heard_case {
    const struct conv_case *conv;
    double seconds;
    uint64_t edges;
};

/* Only a pass becomes an example: around a failure lie more failures, and some cost a worker. */
static void hear_kernel(struct guide *guide, const struct heard_case *heard,
                        const struct trial *trial, uint64_t kernel)
{
    bool suits = trial->status == STATUS_PASS && heard->seconds <= EXAMPLE_SECONDS;
    size_t number = guide->entries.count;
    bool is_new = !interner_find(&guide->kernels, &kernel, sizeof kernel, &number);
    if (is_new && !suits)
        return;
    if (is_new) {
        guide_add(guide, &(struct guide_example){.kernel = kernel, .conv = *heard->conv});
        number = guide->entries.count - 1;
    }
    struct guide_entry *entry = &guide->entries.items[number];
    bool worn = entry->example_picks >= EXAMPLE_PICKS;
    bool better = entry->seconds > TINY_SECONDS
                      ? heard->seconds < entry->seconds
                      : heard->seconds <= TINY_SECONDS && (worn || (heard->edges & ~entry->edges));
    entry->trials++;
    entry->edges |= heard->edges;
    if (!suits || !(is_new || better))
        return;
    entry->example.conv = *heard->conv;
    entry->example.conv.dataseed = 0;
    string_copy(entry->example.plan, sizeof entry->example.plan, trial->plan.name);
    entry->seconds = heard->seconds;
    entry->example_picks = 0;
    if (!entry->changed)
        ARRAY_PUSH(&guide->changed, number);
    entry->changed = true;
}

static uint64_t stand_in_for_kernel(const struct conv_case *conv, const struct plan *plan)
{
    uint64_t id = kernel_id(plan_family(plan->name).name);
    return hash_pair(hash_pair(hash_pair(id, conv->op), conv->dtype), case_graph(conv));
}

void guide_hear(struct guide *guide, const struct conv_case *conv, const struct job_result *result)
{
    struct heard_case heard = {conv, cost_seconds(conv, BUILD_PRECOMPILED), edges_of(conv)};
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        if (!status_judged(trial->status) || trial->plan.build != BUILD_PRECOMPILED)
            continue;
        if (trial->kernels.count == 0)
            hear_kernel(guide, &heard, trial, stand_in_for_kernel(conv, &trial->plan));
        for (int k = 0; k < trial->kernels.count; k++)
            hear_kernel(guide, &heard, trial, trial->kernels.ids[k]);
    }
}

/* Picks count for more and more, or a kernel that mutants seldom launch would get them all. */
static int64_t attention(const struct guide_entry *entry)
{
    return entry->trials + 2 * entry->picks * entry->picks;
}

static struct guide_entry *pick_entry(const struct guide *guide, struct random *random)
{
    struct guide_entry *best = NULL;
    for (int i = 0; i < CONTENDERS; i++) {
        struct guide_entry *entry =
            &guide->entries.items[random_below(random, (int64_t)guide->entries.count)];
        if (!best || attention(entry) < attention(best))
            best = entry;
    }
    return best;
}

/* An engine's index means something only within its op and graph. */
static bool has_engine_for(const struct guide_example *example, const struct conv_case *conv)
{
    return plan_kind_of(example->plan) == PLAN_ENGINE && example->conv.op == conv->op &&
           case_graph(&example->conv) == case_graph(conv);
}

/* The example's own plan, or that of another rare kernel, which has yet to meet such a case. */
static const char *choose_plan(const struct guide *guide, struct random *random,
                               const struct guide_example *own, const struct conv_case *conv,
                               bool other)
{
    for (int i = 0; i < TRIES && (other || !has_engine_for(own, conv)); i++) {
        const struct guide_example *example = &pick_entry(guide, random)->example;
        if (has_engine_for(example, conv))
            return example->plan;
    }
    return own->plan;
}

/* Of several changes of size, it takes the first that has an edge which the kernel has not met. */
static bool mutate_example(const struct guide_entry *entry, struct random *random, bool of_kind,
                           struct conv_case *conv)
{
    bool found = false;
    for (int i = 0; i < TRIES; i++) {
        struct conv_case mutant = entry->example.conv;
        bool valid = true;
        for (int64_t steps = DRAW(random, 1, 1, 2); valid && steps > 0; steps--)
            valid = (of_kind ? mutate_kind : mutate_size)(random, &mutant);
        if (!valid || case_equal(&mutant, &entry->example.conv) ||
            cost_seconds(&mutant, BUILD_PRECOMPILED) > MAX(entry->seconds, CHEAP_SECONDS))
            continue;
        *conv = mutant;
        found = true;
        if (of_kind || (edges_of(conv) & ~entry->edges))
            break;
    }
    return found;
}

bool guide_next(struct guide *guide, struct random *random, struct conv_case *conv,
                char near[PLAN_NAME_MAX])
{
    near[0] = '\0';
    if (guide->entries.count == 0 || draw_chance(random, FRESH_PERCENT))
        return generate_random(random, conv);

    struct guide_entry *entry = pick_entry(guide, random);
    bool untried = attention(entry) == 0, of_kind = !untried && draw_chance(random, KIND_PERCENT);
    entry->picks++;
    entry->example_picks++;
    if (untried || !mutate_example(entry, random, of_kind, conv)) {
        /* Other data make it another case, with other draws of knobs. */
        *conv = entry->example.conv;
        conv->dataseed = draw_between(random, 1, 9999);
    }
    bool other_plan = of_kind && draw_chance(random, OTHER_PLAN_PERCENT);
    string_copy(near, PLAN_NAME_MAX, choose_plan(guide, random, &entry->example, conv, other_plan));
    return true;
}
