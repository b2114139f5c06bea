#include "spec/field.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/operand.h"
#include "spec/plan.h"
#include "spec/trial.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

/* Each in the order of false and true. */
static const char *const symmetry_names[] = {"symmetric", "asymmetric"};
static const char *const packing_names[] = {"packed", "gapped"};
static const char *const answer_names[] = {"no", "yes"};
static const struct vocabulary answer_vocabulary = {"answer", answer_names, 2, NULL};
static const struct vocabulary symmetry_vocabulary = {"symmetry", symmetry_names, 2, NULL};
static const struct vocabulary packing_vocabulary = {"packing", packing_names, 2, NULL};

static const struct {
    const char *name;
    struct key_traits traits;
} fields[FIELD_COUNT] = {
    [FIELD_XSTRIDES] = {"xstrides", {.extent = EXTENT_TENSOR, .max = CASE_SIZE_MAX}},
    [FIELD_YSTRIDES] = {"ystrides", {.extent = EXTENT_TENSOR, .max = CASE_SIZE_MAX}},
    [FIELD_RANK] = {"rank", {.min = 1, .max = RANK_MAX}},
    [FIELD_GROUP_C] = {"group_c", {.min = 1, .max = CASE_SIZE_MAX}},
    [FIELD_GROUP_K] = {"group_k", {.min = 1, .max = CASE_SIZE_MAX}},
    [FIELD_ELEMENTS] = {"elements", {.min = 1, .max = CASE_SIZE_MAX}},
    [FIELD_REDUCTION] = {"reduction", {.min = 1, .max = CASE_SIZE_MAX}},
    [FIELD_SYMMETRY] = {"symmetry", {.type = VALUE_NAME, .vocabulary = &symmetry_vocabulary}},
    [FIELD_PACKING] = {"packing", {.type = VALUE_NAME, .vocabulary = &packing_vocabulary}},
    [FIELD_GRAPH] = {"graph", {.type = VALUE_NAME, .vocabulary = &graph_vocabulary}},
    [FIELD_PLAN] = {"plan", {0}},
    [FIELD_FAMILY] = {"family", {0}},
    [FIELD_BUILD] = {"build", {.type = VALUE_NAME, .vocabulary = &build_vocabulary}},
    [FIELD_REACH] = {"reach", {.type = VALUE_NAME, .vocabulary = &reach_vocabulary}},
    [FIELD_STATUS] = {"status", {.type = VALUE_NAME, .vocabulary = &status_vocabulary}},
    [FIELD_FENCED] = {"fenced", {.type = VALUE_NAME, .vocabulary = &answer_vocabulary}},
    [FIELD_DEVICE] = {"device", {.max = INT_MAX}},
    [FIELD_CUDNN] = {"cudnn", {.max = INT_MAX}},
    [FIELD_PYTORCH] = {"pytorch", {.type = VALUE_NAME, .vocabulary = &use_vocabulary}},
    [FIELD_XLA] = {"xla", {.type = VALUE_NAME, .vocabulary = &use_vocabulary}},
    [FIELD_ORT] = {"ort", {.type = VALUE_NAME, .vocabulary = &use_vocabulary}},
    [FIELD_KNOB] = {"kN", {.max = INT_MAX}},
};

const char *field_name(int field)
{
    return field < KEY_COUNT ? key_name((enum key)field) : fields[field].name;
}

const struct key_traits *field_traits(int field)
{
    return field < KEY_COUNT ? key_traits((enum key)field) : &fields[field].traits;
}

static bool is_knob(const char *name)
{
    if (*name != 'k' && *name != 'K')
        return false;
    size_t digits = strspn(name + 1, DIGITS);
    return digits >= 1 && digits <= 3 && !name[1 + digits];
}

bool field_parse(const char *name, int limit, int *field, struct error *error)
{
    *field = is_knob(name) ? FIELD_KNOB : vocabulary_find(&key_vocabulary, name);
    for (int other = KEY_COUNT; *field < 0 && other < FIELD_KNOB; other++)
        if (strcasecmp(name, fields[other].name) == 0)
            *field = other;
    if (*field == FIELD_RANK && *field >= limit)
        return error_set(error, ERROR_INPUT, "rank= is for rules; in= sets the rank, as in in=8x8");
    if (*field >= limit)
        return error_set(error, ERROR_INPUT,
                         "%s= is for rules, such as --plans and --skip, and is no part of a case",
                         name);
    if (*field >= 0)
        return true;

    struct nearest nearest = {.word = name};
    nearest_offer_vocabulary(&nearest, &key_vocabulary);
    for (int other = KEY_COUNT; other < MIN(limit, FIELD_KNOB); other++)
        nearest_offer(&nearest, fields[other].name);
    return error_set(error, ERROR_INPUT,
                     nearest_is_close(&nearest) ? "unknown key '%s'; did you mean '%s'?"
                                                : "unknown key '%s'; the nearest valid one is '%s'",
                     excerpt_of(name).text, nearest.best);
}
