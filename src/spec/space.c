#include "spec/space.h"

#include "base/hash.h"
#include "base/text.h"
#include "spec/epilogue.h"
#include "spec/field.h"
#include "spec/saturate.h"
#include "spec/term.h"
#include "spec/thousands.h"
#include "spec/words.h"

#include <stdlib.h>
#include <string.h>

/* How many points space_check tries: a few tenths of a second. */
enum { CHECKED_POINTS_MAX = 500000 };

static const char *axis_name(const struct space *space, enum key key)
{
    if (!space->axes[key].strides)
        return key_name(key);
    return field_name(key == KEY_XGAP ? FIELD_XSTRIDES : FIELD_YSTRIDES);
}

static bool refuse_bare_word(const char *word, struct error *error)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const struct vocabulary *vocabulary = key_traits(key)->vocabulary;
        int value = vocabulary ? vocabulary_find(vocabulary, word) : -1;
        if (value >= 0)
            return error_set(error, ERROR_INPUT, "'%s' needs its key; did you mean '%s=%s'?",
                             excerpt_of(word).text, key_name(key), vocabulary->names[value]);
    }
    return error_set(error, ERROR_INPUT, "'%s' is not of the form KEY=VALUE, such as c=64",
                     excerpt_of(word).text);
}

static bool parse_word(const struct word *word, struct space *space, struct error *error)
{
    if (!word->key)
        return refuse_bare_word(word->value, error);
    int field;
    if (!field_parse(word->key, FIELD_RANK, &field, error))
        return false;
    enum key key = field == FIELD_XSTRIDES   ? KEY_XGAP
                   : field == FIELD_YSTRIDES ? KEY_YGAP
                                             : (enum key)field;
    struct axis *axis = &space->axes[key];
    bool strides = field >= KEY_COUNT;
    if (axis->count && axis->strides != strides)
        return error_set(error, ERROR_INPUT, "give %s= or %s=, not both", axis_name(space, key),
                         field_name(field));
    if (axis->count)
        return error_set(error, ERROR_INPUT,
                         "%s= is given twice; for several values, put commas between them",
                         field_name(field));
    axis->strides = strides;
    struct excerpt typed = excerpt_of(word->value);
    return (thousands_check(word->value, error) &&
            axis_parse(word->value, field_traits(field), TERMS_TO_LIST, axis, error)) ||
           error_prefix(error, "%s=%s: ", word->key, typed.text);
}

bool space_parse(const char *words, struct space *space, struct error *error)
{
    *space = (struct space){0};
    struct words split = words_split(words);
    bool ok = true;
    for (size_t i = 0; ok && i < split.list.count; i++)
        ok = parse_word(&split.list.items[i], space, error);
    words_free(&split);
    if (!ok)
        space_free(space);
    return ok;
}

static void replace_axis(struct axis *axis, struct axis source)
{
    struct term *terms = NULL;
    if (source.count) {
        terms = memory_allocate(source.count, sizeof *terms);
        memcpy(terms, source.terms, source.count * sizeof *terms);
    }
    free(axis->terms);
    *axis = source;
    axis->terms = terms;
}

/* Gives the key the value that it has in `conv`, or leaves it out if the canonical form does. */
static void adopt_key(struct space *space, const struct conv_case *conv, enum key key)
{
    int64_t components[KEY_COMPONENTS_MAX];
    int count = key_components(key, conv->rank);
    for (int i = 0; i < count; i++)
        components[i] = key_get(conv, key, i);
    struct term term = term_from_components(key_traits(key), components, count);
    replace_axis(&space->axes[key],
                 (struct axis){.terms = &term, .count = key_is_printed(conv, key), .size = 1});
}

struct space space_from_case(const struct conv_case *conv)
{
    struct space space = {0};
    for (enum key key = 0; key < KEY_COUNT; key++)
        adopt_key(&space, conv, key);
    return space;
}

void space_free(struct space *space)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        free(space->axes[key].terms);
    *space = (struct space){0};
}

/* Strides suit only the sizes that they were written for, while gaps suit any. So where the
 * space has one shape, its strides become layouts and gaps before the sizes can change. */
static void resolve_strides(struct space *space)
{
    if (!space->axes[KEY_XGAP].strides && !space->axes[KEY_YGAP].strides)
        return;
    for (enum key key = KEY_N; key <= KEY_YGAP; key++)
        if (space_axis_size(space, key) > 1)
            return;
    struct conv_case conv;
    struct error ignored;
    if (space_check_complete(space, &ignored) && space_case_at(space, 0, &conv, NULL))
        for (enum key key = KEY_LAYOUT; key <= KEY_YGAP; key++)
            adopt_key(space, &conv, key);
}

void space_override(struct space *space, const struct space *words)
{
    resolve_strides(space);
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (space_gives(words, key))
            replace_axis(&space->axes[key], words->axes[key]);
}

bool space_gives(const struct space *space, enum key key)
{
    return space->axes[key].count > 0;
}

bool space_is_empty(const struct space *space)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (space_gives(space, key))
            return false;
    return true;
}

bool space_check_complete(const struct space *space, struct error *error)
{
    struct text missing = {0};
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key_traits(key)->required && !space_gives(space, key))
            text_printf(&missing, "%s%s= (%s)", missing.length ? ", " : "", key_name(key),
                        key_traits(key)->help);
    bool ok = !missing.length || error_set(error, ERROR_INPUT, "missing %s", text_string(&missing));
    text_free(&missing);
    return ok;
}

bool space_check(const struct space *space, struct error *error)
{
    if (!space_check_complete(space, error))
        return false;
    struct conv_case conv;
    struct error reason;
    if (space_case_at(space, 0, &conv, &reason))
        return true;
    int64_t size = space_size(space);
    bool whole = size <= CHECKED_POINTS_MAX;
    for (int64_t i = 1; i < MIN(size, CHECKED_POINTS_MAX); i++)
        if (whole ? space_case_at(space, i, &conv, NULL)
                  : space_draw(space, (uint64_t)i, &conv, NULL))
            return true;
    if (size == space_axis_size(space, KEY_OP))
        return error_set(error, ERROR_INPUT, "%s", reason.message);
    return error_set(error, ERROR_INPUT, "no valid case among %s combinations%s; in the first, %s",
                     label_count(MIN(size, CHECKED_POINTS_MAX)).text,
                     whole ? "" : " drawn at random", reason.message);
}

bool space_fixes(const struct space *space, enum key key, int64_t *first_component)
{
    if (!space_gives(space, key) || space->axes[key].strides || space->axes[key].size != 1)
        return false;
    int64_t components[KEY_COMPONENTS_MAX];
    axis_value(&space->axes[key], key_traits(key), 0, components);
    *first_component = components[0];
    return true;
}

/* Whether a key with one value makes every case of the space a forward one. */
static bool fixes_forward(const struct space *space)
{
    struct conv_case conv = {.dtype = DTYPE_F32};
    int64_t value;
    bool one_dtype = !space_gives(space, KEY_DTYPE);
    if (space_fixes(space, KEY_DTYPE, &value)) {
        conv.dtype = (enum dtype)value;
        one_dtype = true;
    }
    conv.outtype = conv.dtype;
    for (enum key key = one_dtype ? KEY_OUTTYPE : KEY_SCALE; key <= KEY_MIDTYPE; key++)
        if (space_fixes(space, key, &value))
            key_set(&conv, key, 0, value);
    return case_is_forward_only(&conv);
}

int64_t space_axis_size(const struct space *space, enum key key)
{
    if (space_gives(space, key))
        return space->axes[key].size;
    return key == KEY_OP && !fixes_forward(space) ? OP_COUNT : 1;
}

int64_t space_size(const struct space *space)
{
    int64_t size = 1;
    for (enum key key = 0; key < KEY_COUNT; key++)
        size = saturate_multiply(size, space_axis_size(space, key));
    return size;
}

/* Writes the components of a value, with a single number spread over every dimension. */
static bool choose_value(const struct space *space, enum key key, int64_t index, int rank,
                         int64_t components[KEY_COMPONENTS_MAX], struct error *error)
{
    const struct key_traits *traits = key_traits(key);
    int sides = term_sides(traits);
    int needed = key_components(key, rank) / sides;
    int dims = axis_value(&space->axes[key], traits, index, components);
    if (dims != needed && (dims > 1 || space->axes[key].strides))
        return error &&
               error_set(error, ERROR_INPUT, "%s= has %d dimension%s, but a %d-D in= needs %d%s",
                         axis_name(space, key), dims, PLURAL(dims), rank, needed,
                         traits->extent == EXTENT_TENSOR ? ": N, C, then spatial" : "");
    for (int i = dims * sides; i < needed * sides; i++)
        components[i] = components[i - sides];
    return true;
}

/* `gap` is KEY_XGAP or KEY_YGAP. A layout that the space names must be one that fits. */
static bool apply_strides(const struct space *space, enum key gap, int64_t index,
                          struct conv_case *conv, struct error *error)
{
    int64_t strides[KEY_COMPONENTS_MAX];
    if (!choose_value(space, gap, index, conv->rank, strides, error))
        return false;
    enum key layout = gap == KEY_XGAP ? KEY_LAYOUT : KEY_YLAYOUT;
    bool named = space_gives(space, layout);
    const struct conv_case before = *conv;
    if (named)
        key_set(conv, KEY_WLAYOUT, 0, key_get(conv, layout, 0));
    if (!case_set_strides(conv, gap == KEY_XGAP ? TENSOR_X : TENSOR_Y, strides, error))
        return false;
    conv->wlayout = space_gives(space, KEY_WLAYOUT) ? before.wlayout : conv->layout;
    if (gap == KEY_XGAP && !space_gives(space, KEY_YLAYOUT))
        key_reset(conv, KEY_YLAYOUT);
    if (named && !key_equal(conv, &before, layout))
        return error && error_set(error, ERROR_INPUT, "%s= describes %s, not %s=%s",
                                  axis_name(space, gap), key_format(conv, layout).text,
                                  key_name(layout), key_format(&before, layout).text);
    return true;
}

/* In `activation=relu,leaky slope=2`, the slope is meant for leaky alone. Where no step varies,
 * an idle key is a mistake, and is left for the validator to name. */
static bool varies_steps(const struct space *space)
{
    for (enum key key = KEY_SCALE; key < KEY_MIDTYPE; key++)
        if (key_traits(key)->type != VALUE_REAL && space_axis_size(space, key) > 1)
            return true;
    return false;
}

bool space_choose(const struct space *space, const int64_t choice[KEY_COUNT],
                  struct conv_case *conv, struct error *error)
{
    int64_t components[KEY_COMPONENTS_MAX];
    *conv = (struct conv_case){
        .rank = axis_value(&space->axes[KEY_IN], key_traits(KEY_IN), choice[KEY_IN], components)};
    for (enum key key = 0; key < KEY_COUNT; key++) {
        key_reset(conv, key);
        if (!space_gives(space, key) || space->axes[key].strides)
            continue;
        if (!choose_value(space, key, choice[key], conv->rank, components, error))
            return false;
        for (int i = key_components(key, conv->rank) - 1; i >= 0; i--)
            key_set(conv, key, i, components[i]);
    }
    if (varies_steps(space))
        case_reset_idle_keys(conv);
    if (!space_gives(space, KEY_OP))
        conv->op = case_is_forward_only(conv) ? OP_FWD : (enum op)choice[KEY_OP];
    for (enum key gap = KEY_XGAP; gap <= KEY_YGAP; gap++)
        if (space->axes[gap].strides && !apply_strides(space, gap, choice[gap], conv, error))
            return false;
    return case_validate(conv, error);
}

bool space_case_at(const struct space *space, int64_t index, struct conv_case *conv,
                   struct error *error)
{
    int64_t choice[KEY_COUNT];
    for (enum key key = KEY_COUNT; key-- > 0;) {
        int64_t size = space_axis_size(space, key);
        choice[key] = index % size;
        index /= size;
    }
    return space_choose(space, choice, conv, error);
}

bool space_draw(const struct space *space, uint64_t seed, struct conv_case *conv,
                struct error *error)
{
    struct random random = {.seed = hash_mix(seed)};
    int64_t choice[KEY_COUNT];
    for (enum key key = 0; key < KEY_COUNT; key++)
        choice[key] = random_below(&random, space_axis_size(space, key));
    return space_choose(space, choice, conv, error);
}

static bool check_single(const struct space *space, struct error *error)
{
    if (!space_gives(space, KEY_OP) && !fixes_forward(space))
        return error_set(error, ERROR_INPUT, "one case is needed, so add op=fwd, dgrad or wgrad");
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (space_axis_size(space, key) > 1)
            return error_set(error, ERROR_INPUT, "one case is needed, but %s= has %s values",
                             axis_name(space, key), label_count(space->axes[key].size).text);
    return true;
}

bool case_parse(const char *words, struct conv_case *conv, struct error *error)
{
    struct space space;
    bool ok = space_parse(words, &space, error) && space_check_complete(&space, error) &&
              check_single(&space, error) && space_case_at(&space, 0, conv, error);
    space_free(&space);
    return ok;
}

bool space_looks_like_words(const char *argument)
{
    struct words words = words_split(argument);
    const struct word *first = words.list.count ? words.list.items : NULL;
    bool looks = first && (first->key || *first->value == '=' ||
                           vocabulary_find(&key_vocabulary, first->value) >= 0);
    words_free(&words);
    return looks;
}
