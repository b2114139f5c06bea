#include "spec/term.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/saturate.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where a real lies among a range's steps, with slack for a step such as 0.1. */
static double real_position(const struct range *range, double value)
{
    double low = real_decode(range->low);
    double step = range->step ? real_decode(range->step) : 1;
    return floor((range->factor ? log(value / low) / log(step) : (value - low) / step) + 1e-9);
}

static int64_t range_count(const struct range *range, enum value_type type)
{
    if (range->low == range->high)
        return 1;
    if (type == VALUE_REAL) {
        double last = real_position(range, real_decode(range->high));
        return last < 0x1p62 ? (int64_t)last + 1 : INT64_MAX;
    }
    if (!range->factor)
        return saturate_add((range->high - range->low) / MAX(range->step, 1), 1);
    int64_t count = 1;
    for (int64_t value = range->low; value <= range->high / range->step; value *= range->step)
        count++;
    return count;
}

static int64_t range_at(const struct range *range, enum value_type type, int64_t index)
{
    if (index == 0)
        return range->low;
    if (type == VALUE_REAL) {
        double low = real_decode(range->low);
        double step = range->step ? real_decode(range->step) : 1;
        double place = (double)index;
        double value = range->factor ? low * pow(step, place) : fma(step, place, low);
        return MIN(real_encode(value), range->high);
    }
    if (!range->factor)
        return range->low + index * MAX(range->step, 1);
    int64_t value = range->low;
    while (index--)
        value *= range->step;
    return value;
}

static bool range_contains(const struct range *range, enum value_type type, int64_t value)
{
    if (value < range->low || value > range->high)
        return false;
    if (!range->step)
        return true;
    if (type == VALUE_REAL) {
        double place = real_position(range, real_decode(value));
        return place < 0x1p62 && range_at(range, type, (int64_t)place) == value;
    }
    if (!range->factor)
        return (value - range->low) % range->step == 0;
    while (value > range->low && value % range->step == 0)
        value /= range->step;
    return value == range->low;
}

static bool parse_number(const char *text, enum value_type type, int64_t *value,
                         struct error *error)
{
    if (!*text)
        return error_set(error, ERROR_INPUT, "a number is missing");
    char *end;
    if (type == VALUE_REAL) {
        errno = 0;
        *value = real_encode(strtod(text, &end));
        if (*end || errno || text[strspn(text, "0123456789+-.eE")])
            return error_set(error, ERROR_INPUT, "'%s' is not a finite decimal number",
                             excerpt_of(text).text);
        return true;
    }
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (*end)
        return error_set(error, ERROR_INPUT,
                         "'%s' is not a whole number; values look like 8, 1,2,8, 1..64 or 3x3",
                         excerpt_of(text).text);
    if (*value < 0)
        return error_set(error, ERROR_INPUT, "%s is negative", excerpt_of(text).text);
    if (errno)
        return error_set(error, ERROR_INPUT, "%s is too large", excerpt_of(text).text);
    return true;
}

/* `text` is what follows the `/` or the `^`. */
static bool parse_step(const char *text, enum value_type type, struct range *range,
                       struct error *error)
{
    if (!parse_number(text, type, &range->step, error))
        return false;
    int64_t one = type == VALUE_REAL ? real_encode(1) : 1;
    if (!range->factor)
        return range->step > 0 || error_set(error, ERROR_INPUT, "a step must be above 0");
    if (range->step <= one)
        return error_set(error, ERROR_INPUT, "a factor must be above 1");
    return range->low > 0 ||
           error_set(error, ERROR_INPUT, "a range with a factor must start above 0");
}

static bool parse_range(char *text, enum value_type type, enum term_use use, struct range *range,
                        struct error *error)
{
    char *high = strstr(text, "..");
    if (!high) {
        bool ok = parse_number(text, type, &range->low, error);
        range->high = range->low;
        return ok;
    }
    *high = '\0';
    high += 2;
    if (*high == '.')
        return error_set(error, ERROR_INPUT, "a range has two dots, as in 1..64");
    char *step = strpbrk(high, "/^");
    if (step) {
        range->factor = *step == '^';
        *step++ = '\0';
    }
    if (use == TERMS_TO_LIST && (!*text || !*high))
        return error_set(error, ERROR_INPUT, "a range needs both ends; only a rule's may be open");
    if (step && !*text)
        return error_set(error, ERROR_INPUT, "a range with a step needs a start");
    range->low = -INT64_MAX;
    range->high = INT64_MAX;
    if ((*text && !parse_number(text, type, &range->low, error)) ||
        (*high && !parse_number(high, type, &range->high, error)))
        return false;
    if (range->low > range->high)
        return error_set(error, ERROR_INPUT, "the range is empty; put its smaller end first");
    return !step || parse_step(step, type, range, error);
}

static bool parse_component(char *text, const struct key_traits *traits, enum term_use use,
                            struct range *range, struct error *error)
{
    if (traits->type == VALUE_NAME) {
        int value = 0;
        bool ok = vocabulary_parse(traits->vocabulary, text, &value, error);
        range->low = range->high = value;
        return ok;
    }
    if (!parse_range(text, traits->type, use, range, error))
        return false;
    if (use == TERMS_TO_LIST && traits->type == VALUE_INTEGER && range->high > traits->max)
        return error_set(error, ERROR_INPUT, "past the limit of %s", label_count(traits->max).text);
    return true;
}

static bool refuse_dims(const struct key_traits *traits, struct error *error)
{
    if (traits->extent == EXTENT_TENSOR)
        return error_set(error, ERROR_INPUT, "give N, C and 1 to %d spatial dimensions", RANK_MAX);
    return error_set(error, ERROR_INPUT, "at most %d spatial dimensions are supported", RANK_MAX);
}

static bool parse_term(char *text, const struct key_traits *traits, enum term_use use,
                       struct term *term, struct error *error)
{
    if (traits->extent == EXTENT_SCALAR) {
        term->dims = 1;
        if (traits->type == VALUE_INTEGER && strpbrk(text, "xX"))
            return error_set(error, ERROR_INPUT, "takes one decimal number, not one a dimension");
        return parse_component(text, traits, use, term->ranges, error);
    }
    for (; text; term->dims++) {
        if (term->dims == (traits->extent == EXTENT_TENSOR ? DIMS_MAX : RANK_MAX))
            return refuse_dims(traits, error);
        char *after = strsep(&text, "xX");
        char *before = strsep(&after, traits->extent == EXTENT_SIDES ? ":" : "");
        struct range *ranges = &term->ranges[term->dims * term_sides(traits)];
        if (!parse_component(before, traits, use, &ranges[0], error) ||
            (after && !parse_component(after, traits, use, &ranges[1], error)))
            return false;
        term->sided |= (unsigned)(after != NULL) << term->dims;
    }
    return traits->extent != EXTENT_TENSOR || term->dims != 2 || refuse_dims(traits, error);
}

/* Whether that component has no range of its own, and repeats the one before it. */
static bool is_mirrored(const struct term *term, const struct key_traits *traits, int component)
{
    return traits->extent == EXTENT_SIDES && component % 2 && !(term->sided >> component / 2 & 1);
}

static int64_t term_size(const struct term *term, const struct key_traits *traits)
{
    int64_t size = 1;
    for (int i = 0; i < term->dims * term_sides(traits); i++)
        if (!is_mirrored(term, traits, i))
            size = saturate_multiply(size, range_count(&term->ranges[i], traits->type));
    return size;
}

bool axis_parse(char *value, const struct key_traits *traits, enum term_use use, struct axis *axis,
                struct error *error)
{
    size_t count = 1;
    for (const char *at = value; *at; at++)
        count += *at == ',';
    axis->terms = memory_allocate(count, sizeof *axis->terms);
    while (value) {
        char *text = strsep(&value, ",");
        struct term *term = &axis->terms[axis->count++];
        if (!*text)
            return error_set(error, ERROR_INPUT, "a value is missing");
        if (!parse_term(text, traits, use, term, error))
            return false;
        if (use == TERMS_TO_MATCH)
            continue;
        term->first = axis->size;
        axis->size = saturate_add(axis->size, term_size(term, traits));
        if (axis->size == INT64_MAX)
            return error_set(error, ERROR_INPUT, "too many values; a key may have under 2^63");
    }
    return true;
}

struct term term_from_components(const struct key_traits *traits, const int64_t components[],
                                 int count)
{
    struct term term = {.dims = count / term_sides(traits)};
    term.sided = traits->extent == EXTENT_SIDES ? ~0U : 0;
    for (int i = 0; i < count; i++)
        term.ranges[i] = (struct range){.low = components[i], .high = components[i]};
    return term;
}

static const struct term *find_term(const struct axis *axis, int64_t index)
{
    size_t low = 0;
    for (size_t high = axis->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(axis->terms[middle].first <= index ? &low : &high) = middle;
    }
    return &axis->terms[low];
}

int axis_value(const struct axis *axis, const struct key_traits *traits, int64_t index,
               int64_t components[KEY_COMPONENTS_MAX])
{
    const struct term *term = find_term(axis, index);
    index -= term->first;
    for (int i = term->dims * term_sides(traits) - 1; i >= 0; i--) {
        bool mirrored = is_mirrored(term, traits, i);
        i -= mirrored;
        int64_t count = range_count(&term->ranges[i], traits->type);
        components[i] = range_at(&term->ranges[i], traits->type, index % count);
        components[i + mirrored] = components[i];
        index /= count;
    }
    return term->dims;
}

bool term_contains(const struct term *term, const struct key_traits *traits, int dimension,
                   const int64_t components[])
{
    int first = term->dims == 1 ? 0 : dimension * term_sides(traits);
    for (int side = 0; side < term_sides(traits); side++) {
        int i = first + side - is_mirrored(term, traits, first + side);
        if (!range_contains(&term->ranges[i], traits->type, components[side]))
            return false;
    }
    return true;
}
