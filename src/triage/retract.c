#include "triage/retract.h"

#include "triage/vacuous.h"

#include <stdlib.h>
#include <string.h>

enum { RETRACTIONS_MAX = 16 };

static bool may_retract(const struct defect_set *set, const struct tracked_defect *tracked)
{
    const struct defect *defect = &tracked->defect;
    return set->retractions < RETRACTIONS_MAX && !tracked->is_entry && !tracked->retired &&
           defect->basis == BASIS_EXACT && !defect->intermittent &&
           !(defect->statuses & STATUS_BIT(STATUS_UNSTABLE));
}

static void retract(struct defect_set *set, struct tracked_defect *tracked)
{
    tracked->retired = true;
    set->retractions++;
    set->revision++;
}

bool retract_contradicted(struct defect_set *set, const struct triage_trial *pass)
{
    const struct subject subject = triage_subject(pass);
    int before = set->retractions;
    for (size_t i = 0; i < set->defects.count; i++) {
        struct tracked_defect *tracked = set->defects.items[i];
        if (may_retract(set, tracked) && defect_has_site(&tracked->defect, &subject) &&
            rule_match(&tracked->defect.trigger, &subject) == MATCH_YES &&
            !pass_is_vacuous(&pass->conv, &tracked->defect.witness, tracked->defect.statuses))
            retract(set, tracked);
    }
    return set->retractions > before;
}

/* A residue counts as a further condition. */
static size_t intricacy(const struct trigger *trigger)
{
    size_t count = 0;
    for (size_t i = 0; i < trigger->conditions.count; i++) {
        const struct rule *condition = &trigger->conditions.items[i];
        if (rule_reads(condition, SUBJECT_CASE))
            count += strchr(condition->text, '/') ? 2 : 1;
    }
    return count;
}

static bool is_of_another(const struct defect_set *set, const struct tracked_defect *tracked,
                          const struct triage_trial *failure)
{
    const struct subject subject = triage_subject(failure);
    for (size_t i = 0; i < set->defects.count; i++) {
        const struct tracked_defect *other = set->defects.items[i];
        if (other != tracked && !other->retired && other->defect.basis == BASIS_EXACT &&
            other->defect.statuses & STATUS_BIT(failure->status) &&
            defect_explains(&other->defect, &subject))
            return true;
    }
    return false;
}

/* Whether the failures that no other defect explains have a simpler trigger. `like` is a failure
 * in the engine from which the trigger was learned. */
static bool is_distorted(const struct defect_set *set, const struct tracked_defect *tracked,
                         const struct triage_trial *like)
{
    struct triage_trial failure = *like;
    const struct conv_case *own_failure = NULL;
    sample_list own = {0};
    bool shares = false;
    for (size_t i = 0; i < tracked->samples.count; i++) {
        const struct sample *sample = &tracked->samples.items[i];
        bool fails = sample->kind == SAMPLE_FAILS;
        if (fails && !trigger_holds(&tracked->trigger, &sample->conv))
            continue;
        failure.conv = case_as_operation_of(&sample->conv, &like->conv);
        if (fails && is_of_another(set, tracked, &failure)) {
            shares = true;
            continue;
        }
        own_failure = fails && !own_failure ? &sample->conv : own_failure;
        ARRAY_PUSH(&own, *sample);
    }
    bool distorted = shares;
    if (shares && own_failure) {
        struct trigger fitted = fit_trigger(own_failure, &own, FIT_PURE);
        distorted = intricacy(&fitted) < intricacy(&tracked->trigger) &&
                    samples_count_inside(&own, &fitted, true) ==
                        samples_count_inside(&own, &tracked->trigger, true);
        trigger_free(&fitted);
    }
    free(own.items);
    return distorted;
}

bool retract_distorted(struct defect_set *set, const struct triage_trial *failure)
{
    int before = set->retractions;
    for (size_t i = 0; i < set->defects.count; i++) {
        struct tracked_defect *tracked = set->defects.items[i];
        const struct defect *defect = &tracked->defect;
        if (may_retract(set, tracked) && defect->statuses & STATUS_BIT(failure->status) &&
            case_operation(&defect->witness) == case_operation(&failure->conv) &&
            strcmp(plan_family(defect->plan.name).name, plan_family(failure->plan.name).name) ==
                0 &&
            intricacy(&tracked->trigger) > 1 && is_distorted(set, tracked, failure))
            retract(set, tracked);
    }
    return set->retractions > before;
}
