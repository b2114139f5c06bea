#include "triage/title.h"

#include "oracle/verdict.h"
#include "triage/trigger.h"

#include <string.h>

static const char *const effects[STATUS_COUNT] = {
    [STATUS_HANG] = "hangs",
    [STATUS_CRASH] = "crashes",
    [STATUS_ERROR] = "returns an error",
    [STATUS_OVERRUN] = "writes outside its output",
    [STATUS_UNWRITTEN] = "leaves outputs unwritten",
    [STATUS_NAN] = "gives NaNs",
    [STATUS_WRONG] = "gives wrong values",
    [STATUS_IMPRECISE] = "loses precision",
    [STATUS_UNSTABLE] = "gives results that vary",
    [STATUS_EXCESSIVE] = "takes too much time or workspace",
    [STATUS_NOPLAN] = "has no plan",
};

static const char *effect_of(enum status status, const char *error_class)
{
    static const char *const by_class[][2] = {
        {CLASS_TIE, "rounds ties the wrong way"},
        {CLASS_CLAMP, "saturates wrongly"},
        {CLASS_AMAX, "gives a wrong amax"},
    };
    for (size_t i = 0; status == STATUS_WRONG && i < COUNT_OF(by_class); i++)
        if (strcmp(error_class, by_class[i][0]) == 0)
            return by_class[i][1];
    return effects[status];
}

/* What goes before item `position` of `count`, in "a, b and c". */
static void append_separator(struct text *text, int position, int count, const char *last)
{
    text_append(text, position == 0 ? "" : position + 1 < count ? ", " : last);
}

static void append_range(struct text *text, const char *range, int length)
{
    const char *end = range + length, *dots = memmem(range, (size_t)length, "..", 2);
    if (!dots) {
        text_printf(text, "%.*s", length, range);
        return;
    }
    const char *slash = memchr(range, '/', (size_t)length), *high = dots + 2;
    int low_length = (int)(dots - range), high_length = (int)((slash ? slash : end) - high);
    bool parity = slash && end - slash == 2 && slash[1] == '2';
    if (parity)
        text_printf(text, "an %s number of ", (dots[-1] - '0') % 2 ? "odd" : "even");
    if (low_length == 0)
        text_printf(text, "at most %.*s", high_length, high);
    else if (high_length == 0)
        text_printf(text, "%.*s or more", low_length, range);
    else
        text_printf(text, "%.*s to %.*s", low_length, range, high_length, high);
    if (slash && !parity)
        text_printf(text, ", in steps of %.*s", (int)(end - slash - 1), slash + 1);
}

static void append_scale(struct text *text, const char *values, int usual)
{
    bool below = values[0] == '.', above = values[strlen(values) - 1] == '.';
    bool at = strstr(values, usual ? ",1," : ",0,") ||
              strstr(values, usual ? "1," : "0,") == values ||
              (!above && values[strlen(values) - 2] == ',');
    text_printf(text, "%s%d",
                below && above ? "not "
                : below        ? at ? "at most " : "under "
                : above        ? at ? "at least " : "over "
                               : "",
                usual);
}

/* `feature` is FEATURE_COUNT for a word that is about none. */
static void append_value(struct text *text, enum feature feature, const char *value, size_t length)
{
    const struct feature_traits *traits = feature < FEATURE_COUNT ? feature_traits(feature) : NULL;
    for (int i = 0; traits && traits->phrases && i < traits->choices->count; i++) {
        const char *name = traits->choices->names[i];
        if (strlen(name) == length && strncmp(name, value, length) == 0) {
            text_append(text, traits->phrases[i]);
            return;
        }
    }
    append_range(text, value, (int)length);
}

static void append_condition(struct text *text, const char *word)
{
    const char *values = strchr(word, '=') + 1;
    enum feature feature;
    if (!feature_of_word(word, &feature)) {
        text_printf(text, word[0] == 'k' ? "knob %.*s is " : "the %.*s is ",
                    (int)(values - word) - 1 - (word[0] == 'k'), word + (word[0] == 'k'));
    } else if (!(feature_traits(feature)->flags & FEATURE_IS_DIMENSIONAL)) {
        text_printf(text, "%s is ", feature_traits(feature)->noun);
    } else if (strchr(values, 'x')) {
        text_printf(text, "%s holds", word);
        return;
    } else {
        text_printf(text, "%s %s is ", strstr(word, ".any=") ? "some" : "every",
                    feature_traits(feature)->noun);
    }
    if (feature == FEATURE_ALPHA || feature == FEATURE_BETA) {
        append_scale(text, values, feature == FEATURE_ALPHA);
        return;
    }
    if (no_multiple_step(word) > 0) {
        text_printf(text, "not a multiple of %d", (int)no_multiple_step(word));
        return;
    }
    for (const char *at = values; *at;) {
        size_t length = strcspn(at, ",");
        text_append(text, at > values ? " or " : "");
        append_value(text, feature, at, length);
        at += length + (at[length] == ',');
    }
}

static void append_ops(const struct defect *defect, struct text *text)
{
    const unsigned plain = (1U << OP_COUNT) - 1, operations = defect_operations(defect);
    if ((operations & plain) == plain) {
        text_append(text, operations == plain ? " in every op" : " in every op (fused or not)");
        return;
    }
    int count = __builtin_popcount(operations), position = 0;
    text_append(text, " in ");
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
        if (operations >> operation & 1) {
            append_separator(text, position++, count, " and ");
            text_append(text, operation_name(operation));
        }
    }
}

/* The fence shows a defect, and is no cause of it. */
static struct trigger conditions_to_name(const struct defect *defect)
{
    struct trigger all = trigger_parse(defect->trigger.text), named = {0};
    for (size_t i = 0; i < all.conditions.count; i++)
        if (strcmp(all.conditions.items[i].text, RULE_FENCED) != 0)
            trigger_add(&named, all.conditions.items[i].text);
    trigger_free(&all);
    return named;
}

void title_append(const struct defect *defect, struct text *text)
{
    title_append_for_class(defect, "", text);
}

void title_append_for_class(const struct defect *defect, const char *error_class, struct text *text)
{
    /* One kind of failure is named once, by the mildest of its statuses. */
    status_set named = 0;
    for (enum status status = STATUS_COUNT; status-- > 0;)
        if (defect->statuses & STATUS_BIT(status) && !(named & status_kind(status)))
            named |= STATUS_BIT(status);
    int count = __builtin_popcount(named), position = 0;
    bool fenced = defect_needs_fence(defect);
    text_append(text, defect->intermittent ? "now and then " : "");
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (named & STATUS_BIT(status)) {
            append_separator(text, position++, count, " or ");
            text_append(text, fenced && status == STATUS_OVERRUN ? "reaches outside its buffers"
                                                                 : effect_of(status, error_class));
        }
    }
    append_ops(defect, text);

    struct trigger trigger = conditions_to_name(defect);
    count = (int)trigger.conditions.count;
    if (count == 0 && defect->basis == BASIS_EXACT)
        text_append(text, ", on every case that was tried");
    else if (count == 0)
        text_append(text, ", under conditions that are not known");
    for (int i = 0; i < count; i++) {
        text_append(text, i == 0 ? " when " : "");
        append_separator(text, i, count, " and ");
        append_condition(text, trigger.conditions.items[i].text);
    }
    trigger_free(&trigger);
}

/* The bounds of an inexact trigger move from run to run, so only its rare features count. */
void title_append_name(const struct defect *defect, bool by_engine, struct text *text)
{
    struct trigger trigger = conditions_to_name(defect);
    bool exact = defect->basis == BASIS_EXACT;
    const char *first = NULL;
    uint64_t hash = 0;
    for (size_t i = 0; i < trigger.conditions.count; i++) {
        const char *word = trigger.conditions.items[i].text;
        bool distinctive = condition_is_distinctive(&trigger.conditions.items[i]);
        if (distinctive || exact)
            hash += hash_bytes(word, exact ? strlen(word) : strcspn(word, ".="));
        if (!first && distinctive)
            first = word;
    }
    if (!first && exact && trigger.conditions.count > 0)
        first = trigger.conditions.items[trigger.conditions.count - 1].text;

    enum status worst = status_set_worst(defect->statuses);
    text_append(text, defect_needs_fence(defect) ? "fenced-" : "");
    text_append(
        text, status_name(exact || status_kind(worst) == STATUS_BIT(worst) ? worst : STATUS_WRONG));
    if (first)
        text_printf(text, "-%.*s-%04x", (int)strcspn(first, ".="), first,
                    (unsigned)(hash & 0xffff));
    const struct site *site = defect->sites.items;
    if (!first || by_engine)
        text_printf(text, "-%s-%s",
                    site->graph == GRAPH_PLAIN ? op_name(site->op) : graph_name(site->graph),
                    site->family.name);
    trigger_free(&trigger);
}
