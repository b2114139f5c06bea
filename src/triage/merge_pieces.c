#include "triage/merge.h"

struct trigger pieces_shared_trigger(const struct trigger *a, const struct trigger *b)
{
    struct trigger shared = {0};
    for (size_t i = 0; i < a->conditions.count; i++)
        if (trigger_has(b, a->conditions.items[i].text))
            trigger_add(&shared, a->conditions.items[i].text);
    return shared;
}

static bool has_rare_condition(const struct trigger *trigger)
{
    for (size_t i = 0; i < trigger->conditions.count; i++)
        if (condition_is_rare(&trigger->conditions.items[i]))
            return true;
    return false;
}

/* Two causes that share a condition leave the rest of it passing. Pieces of one cause do not, but
 * for the few odd passes that parted them. */
static bool fails_between(const struct tester *tester, struct sampler sampler,
                          const struct trigger *shared, const struct tracked_defect *old,
                          const struct tracked_defect *new)
{
    enum { DRAWS = 400, TRIED = 24, FAILING_LEAST = 12, FAILING_PER_PASS = 3 };
    int tried = 0, failing = 0, passing = 0;
    struct conv_case conv = new->defect.witness;
    const struct conv_case *const bases[] = {&old->defect.witness, &conv, &new->defect.witness,
                                             &conv};
    for (size_t i = 0; i < DRAWS && tried < TRIED; i++) {
        conv = sampler_vary(&sampler, shared, bases[i % COUNT_OF(bases)]);
        if (trigger_holds(&old->trigger, &conv) || trigger_holds(&new->trigger, &conv))
            continue;
        enum answer answer = tester_ask(tester, &conv);
        failing += answer == ANSWER_FAILS;
        passing += answer == ANSWER_PASSES;
        tried++;
    }
    return failing >= FAILING_LEAST && failing >= FAILING_PER_PASS * passing;
}

/* A case with few outputs can be right by luck, and is then wrong on other data. The passes that
 * are tried are spread over all that lie inside the shared trigger. */
static bool passed_by_luck(const struct tester *tester, const struct trigger *shared,
                           const sample_list *samples)
{
    enum { TRIED = 6, SEEDS = 3 };
    size_t inside = samples_count_inside(samples, shared, false), position = 0;
    size_t spacing = (inside + TRIED - 1) / TRIED;
    bool lucky = inside > 0;
    for (size_t i = 0; i < samples->count && inside > 0; i++) {
        struct conv_case conv = samples->items[i].conv;
        if (samples->items[i].kind == SAMPLE_FAILS || !trigger_holds(shared, &conv) ||
            position++ % spacing != 0)
            continue;
        bool fails = false;
        for (int seed = 1; seed <= SEEDS; seed++) {
            conv.dataseed = samples->items[i].conv.dataseed ^ seed;
            fails |= tester_ask(tester, &conv) == ANSWER_FAILS;
        }
        lucky &= fails;
    }
    return lucky;
}

bool pieces_are_one(const struct tester *tester, struct sampler sampler,
                    const struct tracked_defect *old, const struct tracked_defect *new)
{
    struct trigger shared = pieces_shared_trigger(&old->trigger, &new->trigger);
    bool one = !tester->costly && has_rare_condition(&shared) &&
               (fails_between(tester, sampler, &shared, old, new) ||
                (tester_is_ready(tester) && passed_by_luck(tester, &shared, &new->samples)));
    trigger_free(&shared);
    return one;
}
