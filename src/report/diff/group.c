#include "report/diff/group.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void diff_tally_add(struct diff_tally *tally, int64_t serial)
{
    tally->cases += tally->last_case != serial;
    tally->last_case = serial;
}

/* Keys are compared as bytes, so padding and the tails of strings must be zeros. */
static void make_key(const struct noted_change *noted, struct diff_key *key)
{
    const struct change *change = noted->change;
    memset(key, 0, sizeof *key);
    key->kind = change->kind;
    key->expected = noted->expected;
    key->gap = change->gap;
    if (change->note)
        string_copy(key->note, sizeof key->note, change->note);
    if (change->kind == CHANGE_NOT_COMPARED)
        return;

    const struct recorded_trial *trial = change_trial(change);
    const struct recorded_trial *old = change->trials[SIDE_OLD];
    key->reach = trial->plan.reach;
    key->op = noted->conv->op;
    key->graph = case_graph(noted->conv);
    string_copy(key->family.name, sizeof key->family.name, plan_family(trial->plan.name).name);
    enum status status = change->status ? *change->status : trial->status;
    if (change->kind != CHANGE_DEFAULT_CHANGED && status_failed(status)) {
        key->status = change->kind == CHANGE_INTERMITTENT ? status_symptom(status) : status;
        key->gapped = case_is_gapped(noted->conv);
    } else if (old && strcmp(plan_family(old->plan.name).name, key->family.name) != 0) {
        string_copy(key->old_family.name, sizeof key->old_family.name,
                    plan_family(old->plan.name).name);
    }
}

static struct trial_measures measures_of(const struct recorded_trial *trial)
{
    return (struct trial_measures){trial->error, trial->workspace_bytes, trial->time_us};
}

static double growth(enum change_kind kind, const struct trial_measures measures[SIDE_COUNT])
{
    const struct trial_measures *old = &measures[SIDE_OLD], *new = &measures[SIDE_NEW];
    if (kind == CHANGE_SLOWER)
        return old->time_us > 0 ? new->time_us / old->time_us : 0;
    if (kind == CHANGE_WORKSPACE_GREW)
        return (double)(new->workspace_bytes - old->workspace_bytes);
    return new->error - old->error;
}

static void add_measures(struct diff_group *group, const struct change *change)
{
    const struct recorded_trial *old = change->trials[SIDE_OLD], *new = change->trials[SIDE_NEW];
    if (!old || !new || status_failed(group->key.status))
        return;
    struct trial_measures measures[SIDE_COUNT] = {measures_of(old), measures_of(new)};
    if (change->kind != CHANGE_DEFAULT_CHANGED) {
        if (growth(change->kind, measures) > growth(change->kind, group->measures))
            memcpy(group->measures, measures, sizeof measures);
        return;
    }
    if (old->status != STATUS_PASS || new->status != STATUS_PASS)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct trial_measures *total = &group->measures[side];
        total->error = fmax(total->error, measures[side].error);
        total->workspace_bytes = MAX(total->workspace_bytes, measures[side].workspace_bytes);
        if (old->time_us > 0 && new->time_us > 0)
            total->time_us += measures[side].time_us;
    }
}

static void set_example(struct diff_group *group, const struct conv_case *conv,
                        const struct change *change)
{
    group->example = *conv;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        group->trials[side] =
            change->trials[side] ? *change->trials[side] : (struct recorded_trial){0};
        struct recorded_trial *kept = &group->trials[side];
        kept->reason = kept->outside_entry = kept->refuted_trigger = NULL; /* the reader's own */
    }
}

static void count_intermittent(struct diff_group *group, const struct change *change)
{
    bool in_old = change->trials[SIDE_OLD], in_new = change->trials[SIDE_NEW];
    if (in_old && in_new)
        group->failed_in_both++;
    else
        group->failed_only_in[in_new ? SIDE_NEW : SIDE_OLD]++;
}

size_t group_list_add(struct group_list *list, const struct noted_change *noted)
{
    const struct change *change = noted->change;
    struct diff_key key;
    make_key(noted, &key);
    bool added;
    size_t number = interner_add(&list->keys, &key, sizeof key, &added);
    if (added)
        ARRAY_PUSH(list, (struct diff_group){.key = key});

    struct diff_group *group = &list->items[number];
    if (group->tally.last_case != noted->serial &&
        (added || case_compare_size(noted->conv, &group->example) < 0))
        set_example(group, noted->conv, change);
    add_measures(group, change);
    if (change->kind != CHANGE_NOT_COMPARED)
        framework_uses_join(&group->uses, &change_trial(change)->plan.uses);
    diff_tally_add(&group->tally, noted->serial);
    if (change->kind == CHANGE_INTERMITTENT)
        count_intermittent(group, change);
    else
        diff_tally_add(&list->kinds[change->kind], noted->serial);
    return number;
}

static int order_groups(const void *first, const void *second)
{
    const struct diff_group *a = first, *b = second;
    if (a->key.kind != b->key.kind)
        return a->key.kind < b->key.kind ? -1 : 1;
    if (a->key.expected != b->key.expected)
        return a->key.expected ? 1 : -1;
    if ((a->key.gap == GAP_COUNTED) != (b->key.gap == GAP_COUNTED))
        return a->key.gap == GAP_COUNTED ? -1 : 1;
    if (a->key.reach != b->key.reach)
        return a->key.reach < b->key.reach ? -1 : 1;
    if (a->tally.cases != b->tally.cases)
        return a->tally.cases > b->tally.cases ? -1 : 1;
    /* Any order would do, but it must not depend on the order in which cases came. */
    if (a->key.op != b->key.op)
        return a->key.op < b->key.op ? -1 : 1;
    if (a->key.graph != b->key.graph)
        return a->key.graph < b->key.graph ? -1 : 1;
    int by_family = strverscmp(a->key.family.name, b->key.family.name);
    if (by_family != 0)
        return by_family;
    if (a->key.status != b->key.status)
        return a->key.status < b->key.status ? -1 : 1;
    int by_note = strcmp(a->key.note, b->key.note);
    return by_note != 0 ? by_note : case_compare_size(&a->example, &b->example);
}

void group_list_sort(struct group_list *list)
{
    interner_free(&list->keys);
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, order_groups);
}

void group_list_free(struct group_list *list)
{
    interner_free(&list->keys);
    free(list->items);
}

const struct diff_group *group_list_of_kind(const struct group_list *list, enum change_kind kind,
                                            size_t *count)
{
    const struct diff_group *first = NULL;
    *count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].key.kind == kind && (*count)++ == 0)
            first = &list->items[i];
    return first;
}

enum tone group_list_tone(const struct group_list *list, enum change_kind kind)
{
    size_t count;
    const struct diff_group *first = group_list_of_kind(list, kind, &count);
    return first && first->key.expected ? TONE_NEUTRAL : change_traits(kind)->tone;
}
