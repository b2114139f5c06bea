#include "triage/merge.h"

#include "triage/evidence.h"

#include <stdlib.h>
#include <string.h>

/* What a bad kernel does to memory takes any of these names, by what lay there. */
static const status_set damage = STATUS_BIT(STATUS_OVERRUN) | STATUS_BIT(STATUS_UNWRITTEN) |
                                 STATUS_BIT(STATUS_NAN) | STATUS_BIT(STATUS_WRONG) |
                                 STATUS_BIT(STATUS_IMPRECISE);

/* These are a measure passing a limit, which no trigger describes sharply. */
static const status_set gradual =
    STATUS_BIT(STATUS_IMPRECISE) | STATUS_BIT(STATUS_UNSTABLE) | STATUS_BIT(STATUS_EXCESSIVE);

/* Of a defect's failures, and of its passes: how many a merge keeps. */
enum { KEPT_MAX = 4000 };

enum relation {
    RELATION_NONE,
    RELATION_INSIDE,   /* the old trigger serves for both */
    RELATION_AROUND,   /* the new one does */
    RELATION_OVERLAPS, /* what they have in common does */
    RELATION_PIECES,   /* the conditions that both have do */
};

/* An old defect beside the one that was just learned. */
struct defect_pair {
    const struct defect_set *set;
    const struct tester *tester;
    struct sampler sampler;
    struct tracked_defect *old;
    const struct tracked_defect *new;
    bool same_engine, both_exact;
};

static bool has_plan_conditions_of(const struct trigger *trigger, const struct trigger *other)
{
    for (size_t i = 0; i < other->conditions.count; i++)
        if (!rule_reads(&other->conditions.items[i], SUBJECT_CASE) &&
            !trigger_has(trigger, other->conditions.items[i].text))
            return false;
    return true;
}

static int count_distinctive(const struct trigger *trigger, const struct trigger *also_in)
{
    int count = 0;
    for (size_t i = 0; i < trigger->conditions.count; i++) {
        const struct rule *condition = &trigger->conditions.items[i];
        count += trigger_has(also_in, condition->text) && condition_is_distinctive(condition);
    }
    return count;
}

static status_set alike_statuses(status_set statuses)
{
    return statuses & damage ? statuses | damage : statuses;
}

/* Whether any engine of the defect fails on the case under that operation. */
static bool fails_in_engines_of(const struct tester *own, const struct defect *defect,
                                enum operation operation, const struct conv_case *conv)
{
    struct tester tester = *own;
    tester.failure.conv = case_as_operation(&own->failure.conv, operation);
    tester.failure.plan = defect->plan;
    tester.scope = own->costly ? PROBE_PLAN : PROBE_ALL_PLANS;
    struct probe_reply reply = tester_run(&tester, conv);
    for (size_t i = 0; i < reply.failures.count; i++) {
        struct triage_trial trial = tester.failure;
        trial.plan = reply.failures.items[i].plan;
        trial.status = reply.failures.items[i].status;
        const struct subject subject = triage_subject(&trial);
        if (alike_statuses(defect->statuses) & STATUS_BIT(trial.status) &&
            defect_has_site(defect, &subject))
            return true;
    }
    return false;
}

static bool old_fails_on_witness_of_new(const struct defect_pair *pair)
{
    const struct defect *old = &pair->old->defect, *new = &pair->new->defect;
    struct conv_case adapted = case_with_settings_of(&new->witness, &old->witness);
    bool fails = false;
    unsigned listed =
        1U << case_operation(&old->witness) | (pair->tester->costly ? 0 : defect_operations(old));
    for (enum operation each = 0; each < OPERATION_COUNT && !fails && tester_is_ready(pair->tester);
         each++) {
        fails =
            (listed >> each & 1) && (fails_in_engines_of(pair->tester, old, each, &adapted) ||
                                     (!pair->tester->costly &&
                                      fails_in_engines_of(pair->tester, old, each, &new->witness)));
    }
    return fails;
}

static bool fail_on_each_other(const struct defect_pair *pair)
{
    const struct defect *old = &pair->old->defect, *new = &pair->new->defect;
    if (pair->same_engine || old->unsafe)
        return pair->same_engine;
    struct conv_case adapted = case_with_settings_of(&old->witness, &new->witness);
    struct probe_reply reply = tester_run(pair->tester, &adapted);
    return reply_find(&reply, alike_statuses(new->statuses)) || old_fails_on_witness_of_new(pair);
}

/* An inexact defect's witness may be just a case that the other's engines get right, or refuse. */
static bool old_fails_on_samples_of_new(const struct defect_pair *pair)
{
    enum { TRIED = 6 };
    const struct defect *old = &pair->old->defect;
    if (pair->tester->costly || old->unsafe || old->plan.build != pair->new->defect.plan.build ||
        !tester_is_ready(pair->tester))
        return false;
    sample_list samples = {0};
    evidence_append(&samples, pair->new, TRIED);
    bool fails = false;
    for (size_t i = 0; i < samples.count; i++)
        fails |= samples.items[i].kind == SAMPLE_FAILS &&
                 fails_in_engines_of(pair->tester, old, case_operation(&old->witness),
                                     &samples.items[i].conv);
    free(samples.items);
    return fails;
}

/* Three exact triggers of one engine around one rare condition are pieces of an irregular whole. */
static bool is_one_of_several_pieces(const struct defect_pair *pair)
{
    int pieces = 0;
    for (size_t i = 0; i < pair->set->defects.count; i++) {
        const struct tracked_defect *tracked = pair->set->defects.items[i];
        bool alike = tracked->defect.statuses & alike_statuses(pair->new->defect.statuses);
        pieces += !tracked->retired && alike &&
                  tracked_defect_lists_engine(tracked, &pair->tester->failure) &&
                  count_distinctive(&tracked->trigger, &pair->new->trigger) > 0;
    }
    return pair->same_engine && pieces >= 2;
}

static bool overlap(const struct defect_pair *pair)
{
    const struct tracked_defect *old = pair->old, *new = pair->new;
    status_set statuses = old->defect.statuses | new->defect.statuses;
    bool same_status = old->defect.statuses & new->defect.statuses;
    if (pair->same_engine && !pair->both_exact && same_status && !(statuses & ~gradual))
        return true;
    /* Kernels that are compiled at run time share no code with those that are shipped. */
    if ((!same_status && statuses & ~damage) || old->defect.plan.build != new->defect.plan.build ||
        old->defect.intermittent != new->defect.intermittent)
        return false;
    int shared = count_distinctive(&old->trigger, &new->trigger);
    if (pair->both_exact)
        return (shared >= 2 && !pair->same_engine) ||
               (shared > 0 && is_one_of_several_pieces(pair));
    if (shared > 0 || !same_status || old->defect.basis == BASIS_EXACT)
        return shared > 0;
    /* Two uneven edges along one feature, such as a batch of 87,380 and one of 131,070. */
    if (defect_crashes(&old->defect) || defect_crashes(&new->defect) || new->defect.intermittent)
        return false;
    struct trigger common = evidence_common_trigger(old, new);
    bool distinctive = count_distinctive(&common, &common) > 0;
    trigger_free(&common);
    return distinctive && pair->same_engine;
}

static enum relation relate_triggers(const struct defect_pair *pair)
{
    const struct tracked_defect *old = pair->old, *new = pair->new;
    bool same_status = old->defect.statuses & new->defect.statuses;
    bool same_plans = has_plan_conditions_of(&old->trigger, &new->trigger) &&
                      has_plan_conditions_of(&new->trigger, &old->trigger);
    bool alike = same_plans && old->defect.intermittent == new->defect.intermittent;
    bool rare = count_distinctive(&old->trigger, &old->trigger) > 0;
    if (alike && trigger_equal(&old->trigger, &new->trigger) &&
        (same_status || pair->same_engine || rare || old->is_entry)) {
        bool one_cause = pair->both_exact || fail_on_each_other(pair) ||
                         (rare && old_fails_on_samples_of_new(pair));
        return one_cause ? RELATION_INSIDE : RELATION_NONE;
    }
    if (alike && same_status && pair->both_exact) {
        if (evidence_fits(&old->trigger, new) && !(old->is_entry && pair->same_engine))
            return RELATION_INSIDE;
        if (evidence_fits(&new->trigger, old))
            return RELATION_AROUND;
    }
    if (old->is_entry && pair->same_engine && same_plans &&
        evidence_lies_in(same_status ? &new->trigger : &old->trigger, same_status ? old : new))
        return same_status ? RELATION_AROUND : RELATION_INSIDE;
    bool is_gradual = !((old->defect.statuses | new->defect.statuses) & ~gradual);
    return (same_plans || is_gradual) && overlap(pair) && fail_on_each_other(pair)
               ? RELATION_OVERLAPS
               : RELATION_NONE;
}

/* An entry excuses what it takes in, so likeness is not enough for a further engine. Its failures
 * must lie in the entry's trigger, and a probe must tie it to the entry's own engines or witness.
 */
static bool entry_admits_engine(const struct defect_pair *pair, enum relation relation)
{
    const struct defect *entry = &pair->old->defect;
    bool has_conditions = defect_has_conditions(entry);
    if (pair->both_exact && has_conditions && relation != RELATION_OVERLAPS)
        return true;
    if (entry->unsafe || !evidence_lies_in(&pair->old->trigger, pair->new) ||
        (entry->basis != BASIS_EXACT && entry->plan.build != pair->new->defect.plan.build))
        return false;
    return (has_conditions &&
            (old_fails_on_witness_of_new(pair) || old_fails_on_samples_of_new(pair))) ||
           (tester_is_ready(pair->tester) &&
            engine_shares_cause(pair->tester, pair->old, pair->sampler));
}

static enum relation relate(const struct defect_pair *pair)
{
    const struct tracked_defect *old = pair->old, *new = pair->new;
    enum relation relation = relate_triggers(pair);
    if (old->is_entry)
        return relation == RELATION_NONE || pair->same_engine || entry_admits_engine(pair, relation)
                   ? relation
                   : RELATION_NONE;
    bool may_be_pieces =
        relation == RELATION_NONE && pair->same_engine &&
        old->defect.statuses & new->defect.statuses &&
        old->defect.intermittent ==
            new->defect.intermittent &&has_plan_conditions_of(&old->trigger, &new->trigger) &&
        has_plan_conditions_of(&new->trigger, &old->trigger);
    return may_be_pieces && pieces_are_one(pair->tester, pair->sampler, old, new) ? RELATION_PIECES
                                                                                  : relation;
}

static void absorb(struct tracked_defect *into, struct tracked_defect *from, enum relation relation)
{
    struct defect *defect = &into->defect;
    if (relation == RELATION_OVERLAPS)
        tracked_defect_set_trigger(into, evidence_common_trigger(into, from));
    if (relation == RELATION_AROUND)
        tracked_defect_set_trigger(into, trigger_parse(from->defect.trigger.text));
    if (relation == RELATION_PIECES)
        tracked_defect_set_trigger(into, pieces_shared_trigger(&into->trigger, &from->trigger));
    if (relation >= RELATION_OVERLAPS || from->defect.basis != BASIS_EXACT)
        defect->basis = BASIS_NECESSARY;
    defect_add_sites_of(defect, &from->defect);
    defect->statuses |= from->defect.statuses;
    if (case_compare_size(&from->defect.witness, &defect->witness) < 0)
        defect->witness = from->defect.witness, defect->plan = from->defect.plan;
    sample_list both = {0};
    evidence_append(&both, into, KEPT_MAX);
    evidence_append(&both, from, KEPT_MAX);
    free(into->samples.items);
    into->samples = both;
    into->widens = into->widens ? into->widens : from->widens;
    from->retired = true;
}

/* An entry's trigger never changes: what lies outside it stays apart, and is unexpected. */
static void join_entry(struct tracked_defect *entry, struct tracked_defect *learned,
                       const struct triage_trial *failure)
{
    if (!tracked_defect_lists_engine(entry, failure) &&
        evidence_lies_in(&entry->trigger, learned) &&
        entry->defect.statuses & status_kind(failure->status)) {
        defect_add_site(&entry->defect, &failure->conv, failure->plan.name);
        learned->retired = true;
    } else if (!learned->widens) {
        learned->widens = entry;
    }
}

static bool share_engine(const struct defect *a, const struct defect *b)
{
    for (size_t i = 0; i < a->sites.count; i++)
        for (size_t j = 0; j < b->sites.count; j++)
            if (site_operation(&a->sites.items[i]) == site_operation(&b->sites.items[j]) &&
                strcmp(a->sites.items[i].family.name, b->sites.items[j].family.name) == 0)
                return true;
    return false;
}

/* A corner of an irregular cause can look exact by itself, and may have been learned first. */
static void absorb_corners(const struct defect_set *set, struct tracked_defect *whole)
{
    if (whole->retired || whole->defect.basis != BASIS_NECESSARY ||
        count_distinctive(&whole->trigger, &whole->trigger) == 0)
        return;
    for (size_t i = 0; i < set->defects.count; i++) {
        struct tracked_defect *corner = set->defects.items[i];
        if (corner != whole && !corner->is_entry && !corner->retired &&
            tracked_defect_has_trigger(corner) && corner->samples.count > 0 &&
            corner->defect.statuses & alike_statuses(whole->defect.statuses) &&
            share_engine(&whole->defect, &corner->defect) &&
            has_plan_conditions_of(&corner->trigger, &whole->trigger) &&
            evidence_lies_in(&whole->trigger, corner))
            absorb(whole, corner, RELATION_INSIDE);
    }
}

bool merge_learned(struct defect_set *set, const struct tester *tester, struct sampler sampler,
                   struct tracked_defect *learned)
{
    size_t count = set->defects.count;
    enum relation *relations = memory_allocate(count + 1, sizeof *relations);
    for (size_t i = 0; i < count; i++) {
        struct tracked_defect *old = set->defects.items[i];
        if (old->retired || !tracked_defect_has_trigger(old) ||
            !tracked_defect_suits_target(old, &tester->failure) ||
            defect_needs_fence(&old->defect) != defect_needs_fence(&learned->defect))
            continue;
        evidence_presume(old, sampler);
        relations[i] = relate(&(struct defect_pair){
            set, tester, sampler, old, learned, tracked_defect_lists_engine(old, &tester->failure),
            old->defect.basis == BASIS_EXACT && learned->defect.basis == BASIS_EXACT});
    }
    bool ready = tester_is_ready(tester);
    struct tracked_defect *whole = learned;
    for (size_t i = 0; ready && i < count && !whole->retired; i++) {
        struct tracked_defect *old = set->defects.items[i];
        if (relations[i] != RELATION_NONE && old->is_entry) {
            join_entry(old, whole, &tester->failure);
        } else if (relations[i] != RELATION_NONE && whole == learned) {
            absorb(old, learned, relations[i]);
            whole = old;
        } else if (relations[i] >= RELATION_OVERLAPS) {
            absorb(whole, old, relations[i]);
        }
    }
    if (ready) {
        set->merges += whole != learned;
        absorb_corners(set, whole);
        defect_set_add(set, learned);
    }
    free(relations);
    return ready;
}
