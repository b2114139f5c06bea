#include "triage/defect_set.h"

#include <stdlib.h>
#include <string.h>

struct subject triage_subject(const struct triage_trial *trial)
{
    return (struct subject){.conv = &trial->conv,
                            .plan = &trial->plan,
                            .status = &trial->status,
                            .fenced = &trial->fenced,
                            .device = &trial->device,
                            .cudnn_version = &trial->cudnn_version};
}

bool triage_trial_crashed(const struct triage_trial *trial)
{
    return trial->status == STATUS_CRASH || trial->fenced;
}

/* The sizes come first only because they are quicker to compare. */
bool triage_trial_equal(const struct triage_trial *a, const struct triage_trial *b)
{
    return a->status == b->status && a->device == b->device && a->conv.n == b->conv.n &&
           a->conv.c == b->conv.c && strcmp(a->plan.name, b->plan.name) == 0 &&
           case_equal(&a->conv, &b->conv);
}

struct tracked_defect *tracked_defect_create(struct defect defect)
{
    struct tracked_defect *tracked = memory_allocate(1, sizeof *tracked);
    tracked->defect = defect;
    tracked->trigger = trigger_parse(defect.trigger.text);
    return tracked;
}

void tracked_defect_free(struct tracked_defect *tracked)
{
    if (!tracked)
        return;
    defect_free(&tracked->defect);
    trigger_free(&tracked->trigger);
    free(tracked->samples.items);
    free(tracked);
}

void tracked_defect_set_trigger(struct tracked_defect *tracked, struct trigger trigger)
{
    trigger_free(&tracked->trigger);
    rule_free(&tracked->defect.trigger);
    tracked->trigger = trigger;
    tracked->defect.trigger = trigger_to_rule(&trigger);
}

bool tracked_defect_has_trigger(const struct tracked_defect *tracked)
{
    return tracked->defect.basis == BASIS_EXACT || tracked->defect.basis == BASIS_NECESSARY;
}

/* With no plan, any engine of the op. What the subject does not say is presumed to hold. */
static bool may_have_site(const struct defect *defect, const struct conv_case *conv,
                          const struct plan *plan, const struct subject *subject)
{
    struct family family = plan_family(plan ? plan->name : "");
    for (size_t i = 0; i < defect->sites.count; i++) {
        const struct site *site = &defect->sites.items[i];
        if (site->op == conv->op && site->graph == case_graph(conv) &&
            (!plan || strcmp(site->family.name, family.name) == 0) &&
            rule_match(&site->rule, subject) != MATCH_NO)
            return true;
    }
    return false;
}

bool tracked_defect_lists_engine(const struct tracked_defect *tracked,
                                 const struct triage_trial *trial)
{
    return may_have_site(&tracked->defect, &trial->conv, &trial->plan,
                         &(struct subject){.cudnn_version = &trial->cudnn_version});
}

bool tracked_defect_suits_target(const struct tracked_defect *tracked,
                                 const struct triage_trial *trial)
{
    const struct defect *defect = &tracked->defect;
    if (!tracked->is_entry)
        return true;
    bool of_cudnn = false;
    for (size_t i = 0; i < defect->sites.count; i++)
        of_cudnn |= rule_reads(&defect->sites.items[i].rule, SUBJECT_CUDNN);
    return of_cudnn == (trial->cudnn_version != 0);
}

void defect_set_add(struct defect_set *set, struct tracked_defect *tracked)
{
    ARRAY_PUSH(&set->defects, tracked);
    set->revision++;
}

void defect_set_free(struct defect_set *set)
{
    for (size_t i = 0; i < set->defects.count; i++)
        tracked_defect_free(set->defects.items[i]);
    free(set->defects.items);
    *set = (struct defect_set){0};
}

/* With nothing else to go by, one case failing one way under several engines is one defect. */
void defect_set_add_unprobed(struct defect_set *set, const struct triage_trial *failure,
                             enum basis basis, bool intermittent)
{
    struct tracked_defect *same = NULL;
    for (size_t i = 0; i < set->defects.count && !same; i++) {
        struct tracked_defect *tracked = set->defects.items[i];
        struct conv_case witness = case_as_operation_of(&tracked->defect.witness, &failure->conv);
        if (!tracked->is_entry && tracked->defect.basis == basis &&
            tracked->defect.statuses == STATUS_BIT(failure->status) &&
            defect_needs_fence(&tracked->defect) == failure->fenced &&
            (tracked_defect_lists_engine(tracked, failure) || case_equal(&witness, &failure->conv)))
            same = tracked;
    }
    if (!same) {
        same = tracked_defect_create((struct defect){.statuses = STATUS_BIT(failure->status),
                                                     .basis = basis,
                                                     .witness = failure->conv,
                                                     .plan = failure->plan});
        if (failure->fenced)
            tracked_defect_set_trigger(same, trigger_parse(RULE_FENCED));
        defect_set_add(set, same);
    }
    same->defect.intermittent |= intermittent;
    defect_add_site(&same->defect, &failure->conv, failure->plan.name);
    set->revision++;
}

/* Lower is better. A learned trigger that is exact was seen to give its own statuses throughout, so
 * another status inside it is news. Of two triggers, the one with fewer conditions is less likely
 * to have strayed into the other's cases. */
static int rank_explanation(const struct tracked_defect *tracked, const struct subject *failure)
{
    const struct defect *defect = &tracked->defect;
    bool listed = defect->statuses & STATUS_BIT(*failure->status);
    if (tracked->retired || (!listed && !tracked->is_entry && defect->basis != BASIS_NECESSARY) ||
        !defect_explains(defect, failure))
        return INT32_MAX;
    int order = tracked->is_entry                      ? !defect->expected
                : !tracked_defect_has_trigger(tracked) ? 3
                                                       : 2;
    return (order * 2 + !listed) * 100 + (int)tracked->trigger.conditions.count;
}

struct tracked_defect *defect_set_find(const struct defect_set *set,
                                       const struct triage_trial *failure)
{
    struct subject subject = triage_subject(failure);
    struct tracked_defect *best = NULL;
    int best_rank = INT32_MAX;
    for (size_t i = 0; i < set->defects.count; i++) {
        int rank = rank_explanation(set->defects.items[i], &subject);
        if (rank < best_rank)
            best = set->defects.items[i], best_rank = rank;
    }
    return best;
}

bool defect_set_endangers(const struct defect_set *set, const struct conv_case *conv,
                          const struct plan *plan, int cudnn_version)
{
    const struct subject subject = {.conv = conv, .plan = plan, .cudnn_version = &cudnn_version};
    for (size_t i = 0; i < set->defects.count; i++) {
        const struct tracked_defect *tracked = set->defects.items[i];
        const struct defect *defect = &tracked->defect;
        bool hangs = defect->statuses & STATUS_BIT(STATUS_HANG);
        bool crashes = defect->statuses & STATUS_BIT(STATUS_CRASH);
        if (tracked->retired ||
            !(hangs || defect->unsafe || (crashes && tracked_defect_has_trigger(tracked))))
            continue;
        if (rule_match(&defect->trigger, &subject) != MATCH_NO &&
            may_have_site(defect, conv, plan, &subject))
            return true;
    }
    return false;
}
