#include "pool/quarantine.h"

#include "spec/operand.h"

#include <stdlib.h>
#include <string.h>

#define DEVICE_WORD " device="

/* What a crash tends to need. No case has two that name the same key. */
static const char *const traits[] = {
    "dtype=f16",    "dtype=bf16",   "dtype=f32",      "dtype=f64",
    "rank=1",       "rank=2",       "rank=3",         "layout=nchw",
    "layout=nhwc",  "groups=2..",   "stride.any=2..", "dilation.any=2..",
    "xgap.any=1..", "ygap.any=1..", "align=..8",      "mode=conv",
};

struct fault_record {
    int faults;
    uint32_t shared; /* a bit for each of the traits that all their cases had */
    int device;      /* on which they all happened, or -1 */
};

/* A rule of the quarantine that names no graph is for the plain one. */
static void append_graph(struct text *rule, const struct conv_case *conv)
{
    if (case_graph(conv) != GRAPH_PLAIN)
        text_printf(rule, " graph=%s", graph_name(case_graph(conv)));
}

/* The words with which every rule for that family begins. */
static void append_family(struct text *rule, const struct conv_case *conv, const char *plan_name)
{
    text_printf(rule, "op=%s", op_name(conv->op));
    append_graph(rule, conv);
    /* The other lists must outlive mode B, or no plan would be the default. */
    if (strcmp(plan_name, PLAN_HEURISTICS_B) == 0)
        text_append(rule, " plan=" PLAN_HEURISTICS_B);
    else
        text_printf(rule, " family=%s", plan_family(plan_name).name);
}

/* What follows the family's words in a rule in force; NULL for any other change. */
static const char *conditions_of(const struct quarantine_change *change, const struct text *family)
{
    if (!change->in_force || strncmp(change->rule, family->data, family->length) != 0)
        return NULL;
    const char *rest = change->rule + family->length;
    return *rest == '\0' || *rest == ' ' ? rest : NULL;
}

static struct quarantine_change *find_in_force(const struct quarantine *quarantine,
                                               const char *rule)
{
    for (size_t i = 0; i < quarantine->changes.count; i++) {
        struct quarantine_change *change = &quarantine->changes.items[i];
        if (change->in_force && strcmp(change->rule, rule) == 0)
            return change;
    }
    return NULL;
}

void quarantine_add(struct quarantine *quarantine, const char *rule, enum quarantine_cause cause)
{
    struct quarantine_change *same = find_in_force(quarantine, rule);
    if (same && (cause != QUARANTINE_HANG || same->cause == QUARANTINE_HANG))
        return;
    if (same)
        same->in_force = false;
    ARRAY_PUSH(&quarantine->changes,
               (struct quarantine_change){memory_copy_string(rule), cause, .in_force = true});
}

void quarantine_add_case(struct quarantine *quarantine, const struct conv_case *conv)
{
    struct text rule = {0};
    text_append(&rule, case_format(conv).text);
    append_graph(&rule, conv);
    quarantine_add(quarantine, rule.data, QUARANTINE_HANG);
    text_free(&rule);
}

void quarantine_append_rules(const struct quarantine *quarantine, bool hangs, struct text *text)
{
    for (size_t i = 0; i < quarantine->changes.count; i++) {
        const struct quarantine_change *change = &quarantine->changes.items[i];
        if (change->in_force && (change->cause == QUARANTINE_HANG) == hangs)
            text_printf(text, "%s\n", change->rule);
    }
}

static uint32_t traits_of(const struct conv_case *conv)
{
    uint32_t found = 0;
    for (size_t i = 0; i < COUNT_OF(traits); i++) {
        struct rule rule;
        struct error ignored;
        if (rule_parse(traits[i], &rule, &ignored) &&
            rule_match(&rule, &(struct subject){.conv = conv}) == MATCH_YES)
            found |= 1U << i;
        rule_free(&rule);
    }
    return found;
}

static struct fault_record *record_of(struct quarantine *quarantine, const struct text *rule,
                                      enum quarantine_cause cause)
{
    struct text key = {0};
    text_printf(&key, "%d %s", (int)cause, rule->data);
    bool added;
    size_t number = interner_add(&quarantine->record_keys, key.data, key.length, &added);
    if (added)
        ARRAY_PUSH(&quarantine->records, (struct fault_record){0});
    text_free(&key);
    return &quarantine->records.items[number];
}

/* Counts a crash against the rule. Once there have been enough, narrows the rule to what they all
 * had in common, and returns true. */
static bool count_crash(struct quarantine *quarantine, struct text *rule,
                        const struct conv_case *conv, int device)
{
    struct fault_record *record = record_of(quarantine, rule, QUARANTINE_CRASH);
    if (record->faults == 0)
        *record = (struct fault_record){.shared = UINT32_MAX, .device = device};
    record->shared &= traits_of(conv);
    if (device != record->device)
        record->device = -1;
    if (++record->faults < QUARANTINE_CRASHES)
        return false;
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (record->shared & 1U << i)
            text_printf(rule, " %s", traits[i]);
    if (record->device >= 0)
        text_printf(rule, DEVICE_WORD "%d", record->device);
    return true;
}

int quarantine_hung_device(const struct quarantine *quarantine, const struct conv_case *conv,
                           const char *plan_name)
{
    struct text family = {0};
    append_family(&family, conv, plan_name);
    int device = -1;
    for (size_t i = 0; i < quarantine->changes.count; i++) {
        const struct quarantine_change *change = &quarantine->changes.items[i];
        const char *conditions = conditions_of(change, &family);
        if (!conditions || change->cause != QUARANTINE_HANG)
            continue;
        const char *word = strstr(conditions, DEVICE_WORD);
        device = word ? (int)strtol(word + strlen(DEVICE_WORD), NULL, 10) : -1;
        if (!word)
            break;
    }
    text_free(&family);
    return device;
}

void quarantine_widen_hang(struct quarantine *quarantine, const struct conv_case *conv,
                           const char *plan_name)
{
    struct text family = {0};
    append_family(&family, conv, plan_name);
    quarantine_add(quarantine, family.data, QUARANTINE_HANG);
    text_free(&family);
}

static void count_hang(struct quarantine *quarantine, struct text *rule,
                       const struct conv_case *conv, const char *plan_name, int device)
{
    /* The heuristics serve every plan of the op, so one hang is not enough to give them up. */
    bool enough = strcmp(plan_name, PLAN_HEURISTICS) != 0 ||
                  ++record_of(quarantine, rule, QUARANTINE_HANG)->faults >= QUARANTINE_CRASHES;
    int first = quarantine_hung_device(quarantine, conv, plan_name);
    if (device >= 0 && (first < 0 || first == device))
        text_printf(rule, DEVICE_WORD "%d", device);
    if (enough)
        quarantine_add(quarantine, rule->data, QUARANTINE_HANG);
    quarantine_add_case(quarantine, conv);
}

void quarantine_count_fault(struct quarantine *quarantine, const struct conv_case *conv,
                            const struct trial *trial, int device)
{
    struct text rule = {0};
    /* The family still runs unfenced. Coming first, the word keeps its two kinds of rule apart. */
    if (trial_is_fence_fault(trial))
        text_append(&rule, RULE_FENCED " ");
    append_family(&rule, conv, trial->plan.name);
    if (trial->status == STATUS_HANG)
        count_hang(quarantine, &rule, conv, trial->plan.name, device);
    else if (count_crash(quarantine, &rule, conv, device))
        quarantine_add(quarantine, rule.data, QUARANTINE_CRASH);
    text_free(&rule);
}

/* Writes the rule that would replace the family's rules for crashes. False if there are none, or
 * if it has had all its triggers. */
static bool write_narrowed(const struct quarantine *quarantine, const struct text *family,
                           const char *trigger, struct text *rule)
{
    const char *widest = NULL;
    int triggers = 0;
    for (size_t i = 0; i < quarantine->changes.count; i++) {
        const struct quarantine_change *change = &quarantine->changes.items[i];
        const char *conditions = conditions_of(change, family);
        triggers += conditions && change->cause == QUARANTINE_TRIGGER;
        if (conditions && change->cause == QUARANTINE_CRASH)
            widest = conditions;
    }
    if (!widest || triggers >= QUARANTINE_TRIGGERS || !trigger[strspn(trigger, " ")])
        return false;
    const char *device = strstr(widest, DEVICE_WORD);
    text_printf(rule, "%s%.*s & %s", family->data, device ? 1 + (int)strcspn(device + 1, " ") : 0,
                device ? device : "", trigger);
    return true;
}

static bool can_be_quarantined(const char *words)
{
    struct rule rule;
    bool usable =
        rule_parse(words, &rule, &(struct error){0}) && !rule_reads(&rule, SUBJECT_STATUS);
    rule_free(&rule);
    return usable;
}

bool quarantine_narrow(struct quarantine *quarantine, const struct conv_case *conv,
                       const char *plan_name, const char *trigger)
{
    struct text family = {0}, rule = {0};
    append_family(&family, conv, plan_name);
    bool narrowed = write_narrowed(quarantine, &family, trigger, &rule) &&
                    can_be_quarantined(rule.data) && !find_in_force(quarantine, rule.data);
    if (narrowed) {
        /* The new rule comes first, so that a run that is killed between them keeps a rule. */
        size_t count = quarantine->changes.count;
        quarantine_add(quarantine, rule.data, QUARANTINE_TRIGGER);
        for (size_t i = 0; i < count; i++) {
            struct quarantine_change *change = &quarantine->changes.items[i];
            if (change->cause != QUARANTINE_CRASH || !conditions_of(change, &family))
                continue;
            change->in_force = false;
            struct quarantine_change lift = {memory_copy_string(change->rule), QUARANTINE_CRASH,
                                             .lifts = true};
            ARRAY_PUSH(&quarantine->changes, lift);
        }
        record_of(quarantine, &family, QUARANTINE_CRASH)->faults = 0;
    }
    text_free(&family);
    text_free(&rule);
    return narrowed;
}

const char *quarantine_count_company(struct quarantine *quarantine, const struct conv_case *conv)
{
    struct rule_list *isolated = &quarantine->isolated;
    struct text rule = {0};
    struct error ignored;
    text_printf(&rule, "op=%s", op_name(conv->op));
    bool added = count_crash(quarantine, &rule, conv, -1) &&
                 !quarantine_isolates(quarantine, conv) &&
                 rule_list_add(isolated, rule.data, &ignored);
    text_free(&rule);
    return added ? isolated->rules.items[isolated->rules.count - 1].text : NULL;
}

bool quarantine_isolates(const struct quarantine *quarantine, const struct conv_case *conv)
{
    return rule_list_find(&quarantine->isolated, &(struct subject){.conv = conv}) != NULL;
}

void quarantine_free(struct quarantine *quarantine)
{
    for (size_t i = 0; i < quarantine->changes.count; i++)
        free(quarantine->changes.items[i].rule);
    free(quarantine->changes.items);
    interner_free(&quarantine->record_keys);
    free(quarantine->records.items);
    rule_list_free(&quarantine->isolated);
    *quarantine = (struct quarantine){0};
}
