#include "triage/merge.h"

#include <string.h>

enum { INSIDE_PROBES = 20, REMOVED_FROM = 4 };

/* Counts the answers to some probes. */
struct answer_counts {
    int of[ANSWER_OTHER + 1];
};

static void ask_removals(const struct tester *tester, const struct trigger *trigger,
                         const struct conv_case *conv, struct answer_counts *counts)
{
    struct conv_case removed;
    for (size_t i = 0; i < trigger->conditions.count; i++)
        if (trigger_remove(trigger, i, conv, &removed))
            counts->of[tester_ask(tester, &removed)]++;
}

/* A cause with `c=4..` passes just below `c=4`, and one with `c=4../4` just beside `c=4../8`.
 * Choices are left out, since one cause can take other dtypes in another engine. */
static void ask_every_edge(const struct tester *tester, const struct tracked_defect *tracked,
                           double cost_limit, struct answer_counts *counts)
{
    const struct trigger *trigger = &tracked->trigger;
    struct conv_case removals[NEAR_VALUES_MAX];
    for (size_t i = 0; i < trigger->conditions.count; i++) {
        enum feature feature;
        if (!feature_of_word(trigger->conditions.items[i].text, &feature) ||
            feature_traits(feature)->choices || feature_traits(feature)->flags & FEATURE_IS_SETTING)
            continue;
        size_t count = trigger_list_removals(trigger, i, &tracked->defect.witness, removals,
                                             COUNT_OF(removals));
        for (size_t r = 0; r < count; r++)
            if (probe_cost(&removals[r]) <= 10 * cost_limit)
                counts->of[tester_ask(tester, &removals[r])]++;
    }
}

/* Whether taking some condition from the failure is seen to end it. */
static bool trigger_matters(const struct tester *tester, const struct trigger *trigger)
{
    struct conv_case removed;
    for (size_t i = 0; i < trigger->conditions.count && tester_is_ready(tester); i++)
        if (trigger_remove(trigger, i, &tester->failure.conv, &removed) &&
            tester_shows_absent(tester, &removed))
            return true;
    return false;
}

/* For an engine that takes no case outside the trigger. Without a condition, an inexact defect
 * would excuse whatever else is wrong with the engine, so it follows only its own to a new version.
 */
static bool fails_on_bare_witness(const struct tester *tester, const struct defect *defect)
{
    const struct triage_trial *failure = &tester->failure;
    bool same_family =
        strcmp(plan_family(defect->plan.name).name, plan_family(failure->plan.name).name) == 0;
    if (case_operation(&defect->witness) != case_operation(&failure->conv) ||
        !(defect_has_conditions(defect) || defect->basis == BASIS_EXACT || same_family))
        return false;
    struct probe_reply reply = tester_run(tester, &defect->witness);
    return reply_find(&reply, status_kind(failure->status)) != NULL;
}

/* Engines are specialised by dtype and layout, so the witness is also tried with the failure's. */
static bool fails_on_witness(const struct tester *tester, const struct tracked_defect *tracked)
{
    const struct conv_case *witness = &tracked->defect.witness;
    struct conv_case adapted = case_with_settings_of(witness, &tester->failure.conv);
    bool exact = tracked->defect.basis == BASIS_EXACT;
    status_set statuses =
        exact ? STATUS_BIT(tester->failure.status) : status_kind(tester->failure.status);
    if (!trigger_holds(&tracked->trigger, &adapted))
        adapted = *witness;
    struct probe_reply reply = tester_run(tester, &adapted);
    if (!reply_find(&reply, statuses) && tester_is_ready(tester))
        reply = tester_run(tester, witness);
    return reply_find(&reply, statuses) != NULL;
}

bool engine_shares_cause(const struct tester *own, const struct tracked_defect *tracked,
                         struct sampler sampler)
{
    const struct defect *defect = &tracked->defect;
    const struct trigger *trigger = &tracked->trigger;
    struct tester tester = *own;
    tester.witness = defect->witness;
    if (defect->intermittent)
        tester.repeats = 64;
    if (rule_reads(&defect->trigger, SUBJECT_PLAN))
        tester.scope = PROBE_PLAN;
    if (!fails_on_witness(&tester, tracked))
        return false;

    struct answer_counts inside = {0}, outside = {0};
    struct conv_case witness = case_with_settings_of(&defect->witness, &tester.failure.conv);
    bool thorough = defect->basis == BASIS_EXACT && !tester.costly;
    ask_removals(&tester, trigger, tester.costly ? &witness : &tester.failure.conv, &outside);
    if (!tester.costly)
        ask_removals(&tester, trigger, &defect->witness, &outside);
    sampler.cost_limit = MAX(sampler.cost_limit, 4 * probe_cost(&defect->witness));
    if (thorough)
        ask_every_edge(&tester, tracked, sampler.cost_limit, &outside);
    for (int i = 0; thorough && i < INSIDE_PROBES; i++) {
        struct conv_case conv = sampler_vary(&sampler, trigger, &defect->witness);
        inside.of[tester_ask(&tester, &conv)]++;
        if (i < REMOVED_FROM)
            ask_removals(&tester, trigger, &conv, &outside);
    }
    if (!tester_is_ready(&tester) || probe_log_is_spent(tester.log) ||
        inside.of[ANSWER_PASSES] > 0 || outside.of[ANSWER_FAILS] > 0)
        return false;

    /* The witness took on the failure's settings, and with them perhaps the failure's own cause.
     * So that it fails is evidence only if the trigger is seen to matter. */
    return (outside.of[ANSWER_PASSES] > 0 || (thorough && !tracked->is_entry) ||
            trigger_matters(&tester, trigger) ||
            (tester_is_ready(&tester) && fails_on_bare_witness(&tester, defect))) &&
           tester_is_ready(&tester);
}

/* Kernels that are compiled at run time share no code with those that are shipped, and get too few
 * probes to be held to an inexact trigger. */
static bool may_explain(const struct tracked_defect *tracked, const struct triage_trial *failure)
{
    const struct defect *defect = &tracked->defect;
    struct subject subject = triage_subject(failure);
    bool by_kind = tracked->is_entry || defect->basis != BASIS_EXACT;
    return (defect->basis == BASIS_EXACT || defect->plan.build == failure->plan.build) &&
           !tracked->retired && tracked_defect_has_trigger(tracked) && !defect->unsafe &&
           defect->statuses &
               (by_kind ? status_kind(failure->status) : STATUS_BIT(failure->status)) &&
           tracked_defect_suits_target(tracked, failure) &&
           !tracked_defect_lists_engine(tracked, failure) &&
           rule_match(&defect->trigger, &subject) == MATCH_YES;
}

bool merge_engine(struct defect_set *set, const struct tester *tester, struct sampler sampler)
{
    const struct triage_trial *failure = &tester->failure;
    for (size_t i = 0; i < set->defects.count && tester_is_ready(tester); i++) {
        struct tracked_defect *tracked = set->defects.items[i];
        if (may_explain(tracked, failure) && engine_shares_cause(tester, tracked, sampler)) {
            defect_add_site(&tracked->defect, &failure->conv, failure->plan.name);
            set->revision++;
            return true;
        }
    }
    return false;
}
