#include "triage/tally.h"

#include "triage/title.h"
#include "triage/vacuous.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tally_part {
    const struct tracked_defect *tracked;
    size_t row;
    int64_t failures;
    char error_class[ERROR_CLASS_MAX]; /* that all those have; or empty */
    bool may_hold;                     /* for the current case */
};

static bool is_taken(const run_defect_list *rows, const char *name)
{
    for (size_t i = 0; i < rows->count; i++)
        if (strcmp(rows->items[i].defect.name, name) == 0)
            return true;
    return false;
}

static void describe(struct defect *defect, const run_defect_list *rows)
{
    struct text name = {0}, title = {0};
    for (int attempt = 0; attempt == 0 || is_taken(rows, name.data); attempt++) {
        text_clear(&name);
        title_append_name(defect, attempt > 0, &name);
        if (attempt > 1)
            text_printf(&name, "-%d", attempt);
    }
    title_append(defect, &title);
    free(defect->name);
    free(defect->title);
    defect->name = name.data;
    defect->title = title.data;
}

static void find_oldest_version(const struct defect *entry, struct run_defect *row)
{
    for (int version = 90000; version < 100000 && !row->known_since[0]; version += 100) {
        for (size_t i = 0; i < entry->sites.count; i++) {
            const struct rule *rule = &entry->sites.items[i].rule;
            if (rule_reads(rule, SUBJECT_CUDNN) &&
                rule_match(rule, &(struct subject){.cudnn_version = &version}) != MATCH_NO)
                snprintf(row->known_since, sizeof row->known_since, "9.%d", version / 100 % 100);
        }
    }
}

/* A known defect's row lists only the engines and statuses that this run shows. */
static struct run_defect row_of_entry(const struct defect *entry)
{
    struct run_defect row = {.defect = defect_copy(entry), .novelty = NOVELTY_KNOWN};
    find_oldest_version(entry, &row);
    while (row.defect.sites.count > 0)
        rule_free(&row.defect.sites.items[--row.defect.sites.count].rule);
    row.defect.statuses = 0;
    return row;
}

/* Keeps the conditions of the row that the wider part has too. */
static void widen(struct run_defect *row, const struct tracked_defect *part)
{
    struct trigger old = trigger_parse(row->defect.trigger.text), common = {0};
    bool first = row->novelty == NOVELTY_KNOWN;
    bool holds_witness = trigger_holds(&part->trigger, &row->defect.witness);
    for (size_t i = 0; i < part->trigger.conditions.count; i++) {
        const char *word = part->trigger.conditions.items[i].text;
        if ((first && holds_witness) || trigger_has(&old, word))
            trigger_add(&common, word);
    }
    rule_free(&row->defect.trigger);
    row->defect.trigger = trigger_to_rule(&common);
    if (first) {
        row->defect.witness = part->defect.witness;
        row->defect.plan = part->defect.plan;
    }
    if (!trigger_equal(&common, &part->trigger) || part->defect.basis != BASIS_EXACT)
        row->defect.basis = BASIS_NECESSARY;
    row->novelty = NOVELTY_WIDER;
    row->defect.statuses |= part->defect.statuses;
    defect_add_sites_of(&row->defect, &part->defect);
    trigger_free(&old);
    trigger_free(&common);
}

static size_t row_named(const run_defect_list *rows, const char *name)
{
    size_t row = 0;
    while (row < rows->count && strcmp(rows->items[row].defect.name, name) != 0)
        row++;
    return row;
}

struct defect_tally tally_begin(const struct triage *triage)
{
    struct defect_tally tally = {.triage = triage};
    const struct defect_set *set = triage_defects(triage);
    for (size_t i = 0; i < set->defects.count; i++) {
        const struct tracked_defect *tracked = set->defects.items[i];
        const struct tracked_defect *entry = tracked->is_entry ? tracked : tracked->widens;
        if (tracked->retired)
            continue;
        size_t row = entry ? row_named(&tally.rows, entry->defect.name) : tally.rows.count;
        if (!entry) {
            struct run_defect learned = {.defect = defect_copy(&tracked->defect)};
            describe(&learned.defect, &tally.rows);
            ARRAY_PUSH(&tally.rows, learned);
        } else if (row == tally.rows.count) {
            ARRAY_PUSH(&tally.rows, row_of_entry(&entry->defect));
        }
        ARRAY_PUSH(&tally.parts, (struct tally_part){tracked, .row = row});
    }
    return tally;
}

void tally_free(struct defect_tally *tally)
{
    run_defect_list_free(&tally->rows);
    free(tally->parts.items);
    *tally = (struct defect_tally){0};
}

static bool is_better_example(const struct run_defect *row, const struct triage_trial *failure)
{
    if (row->trials == 0 || failure->plan.reach != row->example_plan.reach)
        return row->trials == 0 || failure->plan.reach < row->example_plan.reach;
    return probe_cost(&failure->conv) < probe_cost(&row->example);
}

/* A learned defect is titled by the class of its failures only while they all have that class. */
static void note_class(struct tally_part *part, const char *error_class, struct defect *defect)
{
    bool first = part->failures == 0;
    if (part->tracked->is_entry || part->tracked->widens ||
        (!first && (!*part->error_class || strcmp(part->error_class, error_class) == 0)))
        return;
    string_copy(part->error_class, sizeof part->error_class, first ? error_class : "");
    struct text title = {0};
    title_append_for_class(defect, part->error_class, &title);
    free(defect->title);
    defect->title = title.data;
}

struct run_defect *tally_add_failure(struct defect_tally *tally, const struct triage_trial *failure,
                                     const char *error_class, const char *detail, bool *expected)
{
    const struct tracked_defect *tracked = triage_explain(tally->triage, failure);
    struct tally_part *part = tally->parts.items, *end = part + tally->parts.count;
    while (part < end && part->tracked != tracked)
        part++;
    if (part == end) {
        tally->unexplained++;
        return NULL;
    }
    struct run_defect *row = &tally->rows.items[part->row];
    note_class(part, error_class, &row->defect);
    if (part->failures++ == 0 && tracked->widens)
        widen(row, tracked);
    *expected |= tracked->is_entry && tracked->defect.expected;
    if (is_better_example(row, failure)) {
        row->example = failure->conv;
        row->example_plan = failure->plan;
        row->example_device = failure->device;
        string_copy(row->detail, sizeof row->detail, detail ? detail : "");
    }
    row->trials++;
    row->unexpected += !*expected;
    row->defect.statuses |= STATUS_BIT(failure->status);
    defect_add_site(&row->defect, &failure->conv, failure->plan.name);
    return row;
}

void tally_add_pass(struct defect_tally *tally, const struct triage_trial *pass, bool new_case)
{
    const struct subject subject = triage_subject(pass);
    size_t counted = SIZE_MAX;
    for (size_t i = 0; i < tally->parts.count; i++) {
        struct tally_part *part = &tally->parts.items[i];
        const struct defect *defect = &part->tracked->defect;
        if (new_case)
            part->may_hold =
                part->tracked->met && trigger_holds(&part->tracked->trigger, &pass->conv);
        if (part->may_hold && part->row != counted && defect_has_site(defect, &subject) &&
            rule_match(&defect->trigger, &subject) == MATCH_YES &&
            !pass_is_vacuous(&pass->conv, &defect->witness, defect->statuses)) {
            tally->rows.items[part->row].passes++;
            counted = part->row;
        }
    }
}

static void add_version(struct defect *defect, int version)
{
    char word[32];
    snprintf(word, sizeof word, "cudnn=%d.%d", version / 10000, version / 100 % 100);
    for (size_t i = 0; version > 0 && i < defect->sites.count; i++)
        if (!defect->sites.items[i].rule.text)
            rule_parse(word, &defect->sites.items[i].rule, &(struct error){0});
}

static void confine_to_witness(struct defect *defect)
{
    struct trigger trigger = trigger_parse(strchr(case_format(&defect->witness).text, ' '));
    if (defect_needs_fence(defect))
        trigger_add(&trigger, RULE_FENCED);
    rule_free(&defect->trigger);
    defect->trigger = trigger_to_rule(&trigger);
    defect->basis = BASIS_NECESSARY;
    defect->unsafe = defect->statuses & (STATUS_BIT(STATUS_HANG) | STATUS_BIT(STATUS_CRASH));
    trigger_free(&trigger);
}

defect_list tally_export(const struct defect_tally *tally, int cudnn_version)
{
    defect_list list = {0};
    for (size_t i = 0; i < tally->parts.count; i++) {
        const struct tally_part *part = &tally->parts.items[i];
        const struct tracked_defect *tracked = part->tracked;
        const struct run_defect *row = &tally->rows.items[part->row];
        if (part->failures == 0 && (tracked->is_entry || !tracked_defect_has_trigger(tracked)))
            continue;
        bool own_row = !tracked->is_entry && !tracked->widens;
        struct defect defect = defect_copy(own_row ? &row->defect : &tracked->defect);
        if (tracked->widens) {
            describe(&defect, &tally->rows);
            struct text name = {0};
            text_printf(&name, "%s-wider-%zu", row->defect.name, list.count + 1);
            free(defect.name);
            defect.name = name.data;
        }
        if (!tracked->is_entry)
            defect.reach = row->trials > 0 ? row->example_plan.reach : defect.plan.reach;
        if (!tracked_defect_has_trigger(tracked))
            confine_to_witness(&defect);
        add_version(&defect, cudnn_version);
        ARRAY_PUSH(&list, defect);
    }
    return list;
}

void tally_finish(struct defect_tally *tally)
{
    run_defect_list *rows = &tally->rows;
    for (size_t i = rows->count; i-- > 0;) {
        struct run_defect *row = &rows->items[i];
        if (row->novelty == NOVELTY_KNOWN && row->trials == 0) {
            defect_free(&row->defect);
            *row = rows->items[--rows->count];
        } else if (row->trials == 0) {
            row->example = row->defect.witness;
            row->example_plan = row->defect.plan;
        } else if (row->novelty == NOVELTY_NEW && row->unexpected == 0) {
            row->novelty = NOVELTY_KNOWN;
        }
    }
    if (rows->count > 0)
        qsort(rows->items, rows->count, sizeof *rows->items, run_defect_compare);
}
