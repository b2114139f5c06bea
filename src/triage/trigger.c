#include "triage/trigger.h"

#include "search/generate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct trigger trigger_parse(const char *words)
{
    struct trigger trigger = {0};
    char *copy = memory_copy_string(words ? words : "");
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, " ");
        if (*word && strcmp(word, "&") != 0)
            trigger_add(&trigger, word);
    }
    free(copy);
    return trigger;
}

void trigger_free(struct trigger *trigger)
{
    for (size_t i = 0; i < trigger->conditions.count; i++)
        rule_free(&trigger->conditions.items[i]);
    free(trigger->conditions.items);
    *trigger = (struct trigger){0};
}

void trigger_add(struct trigger *trigger, const char *word)
{
    struct rule condition;
    if (!trigger_has(trigger, word) && rule_parse(word, &condition, &(struct error){0}))
        ARRAY_PUSH(&trigger->conditions, condition);
}

bool trigger_has(const struct trigger *trigger, const char *word)
{
    for (size_t i = 0; i < trigger->conditions.count; i++)
        if (strcmp(trigger->conditions.items[i].text, word) == 0)
            return true;
    return false;
}

bool trigger_equal(const struct trigger *a, const struct trigger *b)
{
    for (size_t i = 0; i < a->conditions.count; i++)
        if (!trigger_has(b, a->conditions.items[i].text))
            return false;
    return a->conditions.count == b->conditions.count;
}

struct rule trigger_to_rule(const struct trigger *trigger)
{
    const struct rule *conditions = trigger->conditions.items;
    struct text words = {0};
    for (size_t i = 0; i < trigger->conditions.count; i++) {
        bool repeats_key = false;
        for (size_t j = 0; j < i; j++)
            repeats_key |= strncmp(conditions[i].text, conditions[j].text,
                                   strcspn(conditions[i].text, "=") + 1) == 0;
        text_printf(&words, "%s %s", repeats_key ? " &" : "", conditions[i].text);
    }
    struct rule rule;
    rule_parse(text_string(&words), &rule, &(struct error){0});
    text_free(&words);
    return rule;
}

static bool meets(const struct rule *condition, const struct conv_case *conv)
{
    return rule_match(condition, &(struct subject){.conv = conv}) != MATCH_NO;
}

/* The conditions that the case breaks, as bits. */
static uint64_t broken(const struct trigger *trigger, const struct conv_case *conv)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < trigger->conditions.count; i++)
        bits |= (uint64_t)!meets(&trigger->conditions.items[i], conv) << MIN(i, 63);
    return bits;
}

bool trigger_holds(const struct trigger *trigger, const struct conv_case *conv)
{
    return broken(trigger, conv) == 0;
}

bool trigger_breaks_only(const struct trigger *trigger, size_t condition,
                         const struct conv_case *conv)
{
    return broken(trigger, conv) == (uint64_t)1 << MIN(condition, 63);
}

void draw_ordinary_cases(struct conv_case cases[ORDINARY_CASES])
{
    struct random random = {0};
    for (int i = 0; i < ORDINARY_CASES;)
        i += generate_random(&random, &cases[i]);
}

static int count_ordinary_inside(const struct rule *condition)
{
    struct conv_case ordinary[ORDINARY_CASES];
    draw_ordinary_cases(ordinary);
    int met = 0;
    for (int i = 0; i < ORDINARY_CASES; i++)
        met += meets(condition, &ordinary[i]);
    return met;
}

bool condition_is_distinctive(const struct rule *condition)
{
    enum feature feature;
    if (!feature_of_word(condition->text, &feature))
        return !rule_reads(condition, SUBJECT_CASE) && !rule_reads(condition, SUBJECT_FENCED);
    return !(feature_traits(feature)->flags & FEATURE_IS_SETTING) &&
           count_ordinary_inside(condition) <= ORDINARY_CASES / 3;
}

bool condition_is_rare(const struct rule *condition)
{
    return condition_is_distinctive(condition) ||
           count_ordinary_inside(condition) <= ORDINARY_CASES / 16;
}

void no_multiple_append(int64_t step, struct text *values)
{
    for (int64_t residue = 1; residue < step; residue++)
        text_printf(values, "%s%" PRId64 "../%" PRId64, residue > 1 ? "," : "", residue, step);
}

int64_t no_multiple_step(const char *word)
{
    const char *values = strstr(word, "=1../");
    int64_t step = values ? strtoll(values + strlen("=1../"), NULL, 10) : 0;
    if (step < NO_MULTIPLE_LEAST || step > NO_MULTIPLE_MOST)
        return 0;
    struct text wanted = {0};
    no_multiple_append(step, &wanted);
    bool same = strcmp(values + 1, wanted.data) == 0;
    text_free(&wanted);
    return same ? step : 0;
}

/* Appends where a residue would go on if it began earlier, or if its step were a divisor. */
static size_t list_residue_values(const char *word, int64_t own, int64_t values[NEAR_VALUES_MAX],
                                  size_t count)
{
    enum { PERIOD_MAX = 1024, EARLIER_VALUES = 3 };
    const char *slash = strchr(word, '/');
    int64_t period = slash ? MIN(strtoll(slash + 1, NULL, 10), PERIOD_MAX) : 0;
    if (period < 2 || count + EARLIER_VALUES > NEAR_VALUES_MAX)
        return count;
    int64_t first = strtoll(strchr(word, '=') + 1, NULL, 10);
    values[count++] = first - period;
    values[count++] = first - first / period / 2 * period;
    values[count++] = (first - 1) % period + 1;
    for (int64_t step = 3; step <= period / 2 && count < NEAR_VALUES_MAX; step++)
        if (period % step == 0)
            values[count++] = own + step;
    return count;
}

/* The values that may lie just outside a condition: beside the case's own, then beside each
 * number that the condition names. */
static size_t list_near_values(enum feature feature, const char *word, const struct conv_case *conv,
                               int64_t values[NEAR_VALUES_MAX])
{
    const struct vocabulary *choices = feature_traits(feature)->choices;
    size_t count = 0;
    if (choices) {
        for (; count < (size_t)choices->count; count++)
            values[count] = (int64_t)count;
        return count;
    }
    int64_t own = feature_read(feature, conv).low[0], step = no_multiple_step(word);
    if (step > 0) { /* an odd multiple and an even one, or 8 would pass for 4 */
        for (int64_t times = own / step; count < 3; times++)
            values[count++] = times * step;
        return count;
    }
    values[count++] = own - 1;
    values[count++] = own + 1;
    for (const char *at = word; *(at += strcspn(at, DIGITS)) && count + 4 <= NEAR_VALUES_MAX;) {
        char *end;
        int64_t number = strtoll(at, &end, 10) % (2 * CASE_SIZE_MAX);
        values[count++] = feature == FEATURE_ALIGN ? number / 2 : number - 1;
        values[count++] = feature == FEATURE_ALIGN ? number * 2 : number + 1;
        at = end;
    }
    values[count++] = own - 2;
    values[count++] = own + 2;
    return list_residue_values(word, own, values, count);
}

size_t trigger_list_removals(const struct trigger *trigger, size_t condition,
                             const struct conv_case *conv, struct conv_case removals[], size_t most)
{
    const char *word = trigger->conditions.items[condition].text;
    enum feature feature;
    if (!feature_of_word(word, &feature))
        return 0;
    int64_t values[NEAR_VALUES_MAX];
    size_t count = list_near_values(feature, word, conv, values), found = 0;
    for (size_t i = 0; i < count && found < most; i++) {
        struct variants variants = feature_set(feature, conv, values[i]);
        /* Only the last variant is sure to have the very span that was asked for. */
        size_t end = feature == FEATURE_ELEMENTS ? most : found + 1;
        for (size_t v = 0; v < variants.count && found < end; v++)
            if (trigger_breaks_only(trigger, condition, &variants.items[v]))
                removals[found++] = variants.items[v];
    }
    return found;
}

bool trigger_remove(const struct trigger *trigger, size_t condition, const struct conv_case *conv,
                    struct conv_case *removed)
{
    return trigger_list_removals(trigger, condition, conv, removed, 1) > 0;
}

double probe_cost(const struct conv_case *conv)
{
    return case_work(conv) + (double)case_tensor_bytes(conv);
}

bool sampler_varies(const struct sampler *sampler, enum feature feature)
{
    if (!(feature_traits(feature)->flags & FEATURE_IS_OPTIONAL))
        return true;
    for (size_t i = 0; i < sampler->donor_count; i++)
        if (!feature_is_default(feature, &sampler->donors[i]))
            return true;
    return false;
}

/* Most cases of a run may be plain, and have no epilogue to offer. */
static const struct conv_case *draw_donor(struct sampler *sampler, enum feature feature)
{
    size_t first = (size_t)random_below(&sampler->random, (int64_t)sampler->donor_count);
    for (size_t i = 0; i < sampler->donor_count; i++) {
        const struct conv_case *donor = &sampler->donors[(first + i) % sampler->donor_count];
        if (feature_applies(feature, donor))
            return donor;
    }
    return &sampler->donors[first];
}

/* Mostly a donor's value. The rest lets a run of one shape show what does not matter. */
static bool draw_value(struct sampler *sampler, enum feature feature, const struct conv_case *conv,
                       int64_t *value)
{
    const struct feature_traits *traits = feature_traits(feature);
    struct random *random = &sampler->random;
    bool optional = traits->flags & FEATURE_IS_OPTIONAL;
    if (sampler->donor_count > 0 && (optional || random_below(random, 4) > 0)) {
        const struct conv_case *donor = draw_donor(sampler, feature);
        struct feature_value values = feature_read(feature, donor);
        *value = values.low[random_below(random, values.count)];
        return !optional || !feature_is_default(feature, donor) ||
               !feature_is_default(feature, conv);
    }
    int64_t own = feature_read(feature, conv).low[0];
    *value = traits->choices ? random_below(random, feature_count_choices(feature, conv))
             : traits->flags & FEATURE_IS_SIZE ? own - 8 + random_below(random, 25)
                                               : traits->least + random_below(random, 3);
    return !optional;
}

struct conv_case sampler_vary(struct sampler *sampler, const struct trigger *trigger,
                              const struct conv_case *base)
{
    enum { TRIES = 4 };
    struct conv_case conv = *base;
    uint64_t wanted = broken(trigger, base);
    double limit = MAX(sampler->cost_limit, probe_cost(base));

    /* The cost limit favours whatever comes first, so each feature has its turn at that. */
    int64_t first = random_below(&sampler->random, FEATURE_COUNT);
    for (int64_t turn = 0; turn < FEATURE_COUNT; turn++) {
        enum feature feature = (enum feature)((first + turn) % FEATURE_COUNT);
        if (feature_traits(feature)->flags & FEATURE_IS_DERIVED ||
            !feature_applies(feature, &conv) || random_below(&sampler->random, 5) < 2)
            continue;
        int64_t value;
        for (int i = 0; i < TRIES && draw_value(sampler, feature, &conv, &value); i++) {
            struct variants variants = feature_set(feature, &conv, value);
            if (variants.count == 0)
                break;
            const struct conv_case *next =
                &variants.items[random_below(&sampler->random, (int64_t)variants.count)];
            if (broken(trigger, next) == wanted && probe_cost(next) <= limit) {
                conv = *next;
                break;
            }
        }
    }
    return conv;
}
