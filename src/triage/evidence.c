#include "triage/evidence.h"

#include <stdlib.h>

/* Of a defect's failures, and of its passes: how many a trigger is fitted to. */
enum { FITTED_MAX = 400 };

void evidence_presume(struct tracked_defect *tracked, struct sampler sampler)
{
    enum { PRESUMED = 24 };
    const struct trigger *trigger = &tracked->trigger;
    struct conv_case conv = tracked->defect.witness, removed;
    sampler.cost_limit = MAX(sampler.cost_limit, 4 * probe_cost(&conv));
    for (int i = tracked->samples.count > 0 ? PRESUMED : 0; i < PRESUMED; i++) {
        ARRAY_PUSH(&tracked->samples, (struct sample){conv, SAMPLE_FAILS});
        for (size_t c = 0; c < trigger->conditions.count && i < PRESUMED / 4; c++)
            if (trigger_remove(trigger, c, &conv, &removed))
                ARRAY_PUSH(&tracked->samples, (struct sample){removed, SAMPLE_PASSES});
        conv = sampler_vary(&sampler, trigger, &tracked->defect.witness);
    }
}

bool evidence_lies_in(const struct trigger *trigger, const struct tracked_defect *tracked)
{
    for (size_t i = 0; i < tracked->samples.count; i++) {
        const struct sample *sample = &tracked->samples.items[i];
        if (sample->kind == SAMPLE_FAILS && trigger_holds(&tracked->trigger, &sample->conv) &&
            !trigger_holds(trigger, &sample->conv))
            return false;
    }
    return true;
}

bool evidence_fits(const struct trigger *trigger, const struct tracked_defect *tracked)
{
    return evidence_lies_in(trigger, tracked) &&
           samples_count_inside(&tracked->samples, trigger, false) == 0;
}

static bool is_evidence(const struct tracked_defect *tracked, const struct sample *sample)
{
    return sample->kind != SAMPLE_FAILS || trigger_holds(&tracked->trigger, &sample->conv);
}

void evidence_append(sample_list *samples, const struct tracked_defect *tracked, size_t most)
{
    const sample_list *own = &tracked->samples;
    size_t total[2] = {0}, credit[2] = {0};
    for (size_t i = 0; i < own->count; i++)
        total[own->items[i].kind == SAMPLE_FAILS] += is_evidence(tracked, &own->items[i]);
    for (size_t i = 0; i < own->count; i++) {
        bool fails = own->items[i].kind == SAMPLE_FAILS;
        if (!is_evidence(tracked, &own->items[i]) || (credit[fails] += most) < total[fails])
            continue;
        credit[fails] -= total[fails];
        ARRAY_PUSH(samples, own->items[i]);
    }
}

static bool keeps_failures(const struct rule *condition, const struct tracked_defect *tracked)
{
    struct trigger alone = {{.items = (struct rule *)condition, .count = 1}};
    return evidence_lies_in(&alone, tracked);
}

/* The first condition on the feature that all the failures of both meet, or NULL. */
static const char *find_common_condition(const struct trigger *const sources[], size_t count,
                                         enum feature feature, const struct tracked_defect *a,
                                         const struct tracked_defect *b)
{
    for (size_t s = 0; s < count; s++) {
        for (size_t i = 0; i < sources[s]->conditions.count; i++) {
            const struct rule *condition = &sources[s]->conditions.items[i];
            enum feature own;
            if (feature_of_word(condition->text, &own) && own == feature &&
                keeps_failures(condition, a) && keeps_failures(condition, b))
                return condition->text;
        }
    }
    return NULL;
}

struct trigger evidence_common_trigger(const struct tracked_defect *a,
                                       const struct tracked_defect *b)
{
    sample_list both = {0};
    evidence_append(&both, a, FITTED_MAX);
    evidence_append(&both, b, FITTED_MAX);
    struct trigger fitted = fit_trigger(&a->defect.witness, &both, FIT_ALL_FAILURES), common = {0};
    const struct trigger *const sources[] = {&a->trigger, &b->trigger, &fitted};
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        const char *word = find_common_condition(sources, COUNT_OF(sources), feature, a, b);
        size_t passes = samples_count_inside(&both, &common, false);
        if (word)
            trigger_add(&common, word);
        if (word && samples_count_inside(&both, &common, false) == passes)
            rule_free(&common.conditions.items[--common.conditions.count]);
    }
    for (size_t i = 0; i < a->trigger.conditions.count; i++) {
        const struct rule *condition = &a->trigger.conditions.items[i];
        if (!rule_reads(condition, SUBJECT_CASE) && trigger_has(&b->trigger, condition->text))
            trigger_add(&common, condition->text);
    }
    trigger_free(&fitted);
    free(both.items);
    return common;
}
