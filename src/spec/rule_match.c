#include "spec/rule.h"

#include "spec/condition.h"
#include "spec/engine_name.h"
#include "spec/epilogue.h"
#include "spec/field.h"
#include "spec/operand.h"
#include "spec/term.h"

#include <string.h>

static enum subject_part part_of(int field)
{
    switch (field) {
    case FIELD_PLAN:
    case FIELD_FAMILY:
    case FIELD_KNOB:
    case FIELD_BUILD:
    case FIELD_REACH:
    case FIELD_PYTORCH:
    case FIELD_XLA:
    case FIELD_ORT:
        return SUBJECT_PLAN;
    case FIELD_STATUS:
        return SUBJECT_STATUS;
    case FIELD_FENCED:
        return SUBJECT_FENCED;
    case FIELD_DEVICE:
        return SUBJECT_DEVICE;
    case FIELD_CUDNN:
        return SUBJECT_CUDNN;
    default:
        return SUBJECT_CASE;
    }
}

/* The fields that rules derive from a case. */
static int64_t derive(const struct conv_case *conv, int field)
{
    switch (field) {
    case FIELD_GROUP_C:
        return conv->c / conv->groups;
    case FIELD_GROUP_K:
        return conv->k / conv->groups;
    case FIELD_ELEMENTS: {
        int64_t most = 0;
        for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
            most = MAX(most, case_shape(conv, tensor).span);
        return most;
    }
    case FIELD_REDUCTION:
        return case_reduction_length(conv);
    case FIELD_SYMMETRY:
        return case_is_asymmetric(conv);
    case FIELD_PACKING:
        return case_is_gapped(conv);
    case FIELD_GRAPH:
        return case_graph(conv);
    default:
        return conv->rank;
    }
}

static int read_case(const struct conv_case *conv, int field, int64_t components[])
{
    if (field >= FIELD_RANK) {
        components[0] = derive(conv, field);
        return 1;
    }
    if (field == FIELD_XSTRIDES || field == FIELD_YSTRIDES) {
        struct shape shape = case_shape(conv, field == FIELD_XSTRIDES ? TENSOR_X : TENSOR_Y);
        memcpy(components, shape.stride, sizeof shape.stride);
        return shape.dims;
    }
    int count = key_components((enum key)field, conv->rank);
    for (int i = 0; i < count; i++)
        components[i] = key_get(conv, (enum key)field, i);
    return count;
}

/* Returns how many components the field has, or 0 if it is not known. */
static int read_field(const struct subject *subject, int field,
                      int64_t components[KEY_COMPONENTS_MAX])
{
    if (part_of(field) == SUBJECT_CASE)
        return subject->conv ? read_case(subject->conv, field, components) : 0;
    if (field == FIELD_BUILD && (subject->plan || subject->build))
        components[0] = subject->plan ? subject->plan->build : *subject->build;
    else if (field == FIELD_REACH && subject->plan)
        components[0] = subject->plan->reach;
    else if (field >= FIELD_PYTORCH && field <= FIELD_ORT && subject->plan)
        components[0] = subject->plan->uses.by[field - FIELD_PYTORCH];
    else if (field == FIELD_STATUS && subject->status)
        components[0] = *subject->status;
    else if (field == FIELD_FENCED && subject->fenced)
        components[0] = *subject->fenced;
    else if (field == FIELD_DEVICE && subject->device)
        components[0] = *subject->device;
    else if (field == FIELD_CUDNN && subject->cudnn_version)
        components[0] = *subject->cudnn_version;
    else
        return 0;
    return 1;
}

/* A term with a range for each dimension matches as a whole. Single ranges pool what they
 * match, so that `stride=1,2` means the same as `stride=1..2`. */
static bool values_match(const struct condition *condition, const int64_t components[], int count)
{
    const struct key_traits *traits = field_traits(condition->field);
    int sides = term_sides(traits);
    int dims = count / sides;
    unsigned pooled = 0;
    for (size_t i = 0; i < condition->values.count; i++) {
        const struct term *term = &condition->values.terms[i];
        if (term->dims != 1 && term->dims != dims)
            continue;
        unsigned matched = 0;
        for (int d = 0; d < dims; d++)
            matched |= (unsigned)term_contains(term, traits, d, &components[d * sides]) << d;
        if (term->dims == 1)
            matched = pooled |= matched;
        if (condition->any ? matched != 0 : matched == (1U << dims) - 1)
            return true;
    }
    return false;
}

static bool knob_matches(const struct condition *condition, const struct plan *plan)
{
    struct engine_choice choice;
    if (!engine_name_parse(plan, &choice))
        return false;
    for (int i = 0; i < choice.knob_count; i++)
        if (choice.knobs[i].type == condition->knob)
            return values_match(condition, (int64_t[KEY_COMPONENTS_MAX]){choice.knobs[i].value}, 1);
    return false;
}

static enum match condition_match(const struct condition *condition, const struct subject *subject)
{
    if (condition->patterns.count) {
        if (!subject->plan)
            return MATCH_MAYBE;
        for (size_t i = 0; i < condition->patterns.count; i++)
            if (plan_pattern_matches(&condition->patterns.items[i], subject->plan->name))
                return MATCH_YES;
        return MATCH_NO;
    }
    int64_t components[KEY_COMPONENTS_MAX] = {0};
    if (condition->field == FIELD_KNOB && subject->plan)
        return knob_matches(condition, subject->plan) ? MATCH_YES : MATCH_NO;
    int count = read_field(subject, condition->field, components);
    if (count == 0)
        return MATCH_MAYBE;
    return values_match(condition, components, count) ? MATCH_YES : MATCH_NO;
}

enum match rule_match(const struct rule *rule, const struct subject *subject)
{
    enum match all = MATCH_YES;
    for (size_t i = 0; all != MATCH_NO && i < rule->conditions.count; i++) {
        enum match one = condition_match(&rule->conditions.items[i], subject);
        all = MIN(all, one);
    }
    return all;
}

const char *rule_plan_name(const struct rule *rule, size_t position)
{
    for (size_t i = 0; i < rule->conditions.count; i++) {
        const struct condition *condition = &rule->conditions.items[i];
        for (size_t j = 0; j < condition->patterns.count; j++)
            if (!condition->patterns.items[j].is_family && position-- == 0)
                return condition->patterns.items[j].name;
    }
    return NULL;
}

const char *rule_sole_plan(const struct rule *rule)
{
    const char *name = NULL;
    size_t count = 0;
    for (size_t i = 0; i < rule->conditions.count; i++) {
        const struct condition *condition = &rule->conditions.items[i];
        for (size_t j = 0; j < condition->patterns.count; j++, count++)
            name = condition->patterns.items[j].name;
    }
    return count == 1 ? name : NULL;
}

bool rule_reads(const struct rule *rule, enum subject_part part)
{
    for (size_t i = 0; i < rule->conditions.count; i++)
        if (part_of(rule->conditions.items[i].field) == part)
            return true;
    return false;
}

bool rule_names_graph(const struct rule *rule)
{
    for (size_t i = 0; i < rule->conditions.count; i++) {
        int field = rule->conditions.items[i].field;
        if (field == FIELD_GRAPH || (field < KEY_COUNT && key_is_of_epilogue((enum key)field)))
            return true;
    }
    return false;
}

enum match rule_list_match(const struct rule_list *list, const struct subject *subject)
{
    enum match best = MATCH_NO;
    for (size_t i = 0; best != MATCH_YES && i < list->rules.count; i++) {
        enum match one = rule_match(&list->rules.items[i], subject);
        best = MAX(best, one);
    }
    return best;
}

const struct rule *rule_list_find(const struct rule_list *list, const struct subject *subject)
{
    for (size_t i = 0; i < list->rules.count; i++)
        if (rule_match(&list->rules.items[i], subject) == MATCH_YES)
            return &list->rules.items[i];
    return NULL;
}
