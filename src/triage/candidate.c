#include "triage/candidate.h"

#include <inttypes.h>
#include <stdlib.h>

/* The candidates of one feature, while they are being listed. */
struct candidate_listing {
    condition_list *list;
    const sample_list *samples;
    size_t count;
    enum feature feature;
    struct feature_value witness, *values;
    bool plain;
    struct feature_value ordinary[ORDINARY_CASES], usual; /* the last is the default */
};

static bool meets(const struct candidate_condition *condition, const struct feature_value *value,
                  int dimensions)
{
    if (condition->choices)
        return condition->choices >> value->low[0] & 1;
    if (condition->no_multiple)
        return value->low[0] % condition->step != 0;
    unsigned met = 0;
    for (int d = 0; d < value->count; d++)
        met |= (unsigned)(value->low[d] >= condition->low && value->high[d] <= condition->high &&
                          (condition->step == 1 ||
                           (value->low[d] - condition->low) % condition->step == 0))
               << d;
    if (condition->scope >= 0)
        return value->count == dimensions && (met >> condition->scope & 1);
    return condition->scope == IN_ANY_DIMENSION ? met != 0 : met == (1U << value->count) - 1;
}

static bool is_plain(const struct candidate_listing *listing,
                     const struct candidate_condition *condition)
{
    enum { SMALL_MAX = 8, ELEMENTS_LEAST = 1000, MET_MAX = ORDINARY_CASES * 85 / 100 };
    enum feature feature = listing->feature;
    unsigned flags = feature_traits(feature)->flags;
    bool is_number = !condition->choices,
         is_gap = feature == FEATURE_XGAP || feature == FEATURE_YGAP;
    if (condition->scope >= 0 || feature == FEATURE_WLAYOUT || feature == FEATURE_YLAYOUT ||
        (flags & FEATURE_IS_OPTIONAL && meets(condition, &listing->usual, listing->usual.count)))
        return false;
    if (is_number && !condition->no_multiple &&
        ((condition->high < INT64_MAX &&
          (condition->high > SMALL_MAX || is_gap || feature == FEATURE_IN)) ||
         (condition->step > 1 && (flags & FEATURE_IS_DERIVED || !(flags & FEATURE_IS_SIZE))) ||
         (is_gap && condition->low != 1) ||
         (feature == FEATURE_ELEMENTS && condition->low < ELEMENTS_LEAST)))
        return false;
    int met = 0;
    for (int i = 0; i < ORDINARY_CASES; i++)
        met += meets(condition, &listing->ordinary[i], 0);
    return met <= MET_MAX || flags & FEATURE_IS_SETTING;
}

/* Lists the condition if it rules out more passes than `to_beat`, and returns how many it does. */
static size_t offer(const struct candidate_listing *listing, struct candidate_condition condition,
                    size_t to_beat)
{
    int dimensions = listing->witness.count;
    if (!meets(&condition, &listing->witness, dimensions) ||
        (listing->plain && !is_plain(listing, &condition)))
        return to_beat;
    size_t ruled_out = 0;
    condition.feature = listing->feature;
    for (size_t i = 0; i < listing->count; i++) {
        if (meets(&condition, &listing->values[i], dimensions))
            sample_set_add(&condition.meets, i);
        else
            ruled_out += listing->samples->items[i].kind != SAMPLE_FAILS;
    }
    if (ruled_out > to_beat)
        ARRAY_PUSH(listing->list, condition);
    return ruled_out;
}

static void list_choices(const struct candidate_listing *listing)
{
    unsigned failing = 1U << listing->witness.low[0];
    for (size_t i = 0; i < listing->count; i++)
        if (listing->samples->items[i].kind == SAMPLE_FAILS)
            failing |= 1U << listing->values[i].low[0];
    for (unsigned subset = failing; subset; subset = (subset - 1) & failing)
        offer(listing, (struct candidate_condition){.scope = IN_EVERY_DIMENSION, .choices = subset},
              0);
}

static int compare_numbers(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The tightest bound that lets the value in. An upper bound is negated, so that for both sides
 * the loosest is the least. */
static int64_t bound_for(const struct feature_value *value, int scope, bool upper)
{
    int64_t bound = 0;
    for (int d = 0; d < value->count; d++) {
        int64_t own = upper ? -value->high[d] : value->low[d];
        if (d == 0 || d == scope || (scope == IN_ANY_DIMENSION && own > bound) ||
            (scope == IN_EVERY_DIMENSION && own < bound))
            bound = own;
    }
    return bound;
}

/* From the loosest on. A tighter bound that rules out no further pass only loses failures. */
static void list_bounds(const struct candidate_listing *listing, int scope, bool upper)
{
    int64_t *bounds = memory_allocate(listing->count + 1, sizeof *bounds);
    int64_t tightest = bound_for(&listing->witness, scope, upper);
    size_t count = 0, ruled_out = 0;
    bounds[count++] = tightest;
    for (size_t i = 0; i < listing->count; i++) {
        int64_t bound = bound_for(&listing->values[i], scope, upper);
        if (listing->samples->items[i].kind == SAMPLE_FAILS && bound < tightest &&
            (scope < 0 || listing->values[i].count == listing->witness.count))
            bounds[count++] = bound;
    }
    qsort(bounds, count, sizeof *bounds, compare_numbers);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && bounds[i] == bounds[i - 1])
            continue;
        struct candidate_condition condition = {
            .scope = scope,
            .low = upper ? feature_traits(listing->feature)->least : bounds[i],
            .high = upper ? -bounds[i] : INT64_MAX,
            .step = 1};
        ruled_out = offer(listing, condition, ruled_out);
    }
    free(bounds);
}

/* `n=1` and another cause with `n=14..` would pass for `n=1../13`. A true residue has passes after
 * its second value too. Short steps are spared the test, since few values may have been tried. */
static bool passes_recur(const struct candidate_listing *listing, int64_t own, int64_t step)
{
    enum { SHORT_STEP_MAX = 3 };
    int64_t first = own, last_pass = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const struct feature_value *value = &listing->values[i];
        for (int d = 0; d < value->count; d++) {
            if (listing->samples->items[i].kind != SAMPLE_FAILS)
                last_pass = MAX(last_pass, value->low[d]);
            else if ((value->low[d] - own) % step == 0)
                first = MIN(first, value->low[d]);
        }
    }
    return step <= SHORT_STEP_MAX || last_pass > first + step;
}

/* A residue is worth listing once failures at three different values have it. */
static void list_residues(const struct candidate_listing *listing, int scope, int64_t own)
{
    static const int64_t steps[] = {2,  3,  4,  5,  6,  7,  8,  9,  10, 11,
                                    12, 13, 14, 15, 16, 24, 32, 48, 64};
    for (size_t s = 0; s < COUNT_OF(steps); s++) {
        struct candidate_condition condition = {
            .scope = scope, .low = own % steps[s], .high = INT64_MAX, .step = steps[s]};
        int64_t second = own;
        bool third = false;
        for (size_t i = 0; i < listing->count && !third; i++) {
            const struct feature_value *value = &listing->values[i];
            for (int d = 0; d < value->count && listing->samples->items[i].kind == SAMPLE_FAILS;
                 d++) {
                if (value->low[d] == own || value->low[d] % steps[s] != condition.low)
                    continue;
                third |= second != own && value->low[d] != second;
                second = value->low[d];
            }
        }
        /* Strides and filters are tried at too few values for a third to be likely. */
        bool is_size =
            feature_traits(listing->feature)->flags & (FEATURE_IS_SIZE | FEATURE_IS_DERIVED);
        if ((!third && (second == own || is_size)) ||
            (!listing->plain && !passes_recur(listing, own, steps[s])))
            continue;
        size_t ruled_out = offer(listing, condition, 0);
        condition.low = own; /* as in groups=3../2 */
        offer(listing, condition, ruled_out);
    }
}

/* Kernels load channels in vectors, and take another path for what is left over. That is told from
 * a bound or a residue once two multiples pass, and both odd and even values fail beyond them. */
static void list_no_multiples(const struct candidate_listing *listing)
{
    for (int64_t step = NO_MULTIPLE_LEAST; step <= NO_MULTIPLE_MOST; step *= 2) {
        int64_t first = INT64_MAX, second = INT64_MAX, last_failure[2] = {0};
        for (size_t i = 0; i < listing->count; i++) {
            int64_t value = listing->values[i].low[0];
            bool fails = listing->samples->items[i].kind == SAMPLE_FAILS;
            if (fails && value % step != 0) {
                last_failure[value % 2] = MAX(last_failure[value % 2], value);
            } else if (!fails && value % step == 0 && value != first) {
                second = MIN(second, MAX(first, value));
                first = MIN(first, value);
            }
        }
        if (MIN(last_failure[0], last_failure[1]) > second)
            offer(listing,
                  (struct candidate_condition){
                      .scope = IN_EVERY_DIMENSION, .step = step, .no_multiple = true},
                  0);
    }
}

static void list_numbers(const struct candidate_listing *listing, int scope)
{
    const struct feature_value *witness = &listing->witness;
    list_bounds(listing, scope, false);
    list_bounds(listing, scope, true);
    int end = scope == IN_ANY_DIMENSION ? witness->count : MAX(scope, 0) + 1;
    for (int d = MAX(scope, 0); d < end; d++) {
        int64_t own = witness->low[d];
        offer(listing,
              (struct candidate_condition){.scope = scope, .low = own, .high = own, .step = 1}, 0);
        if (listing->feature != FEATURE_PAD && listing->feature != FEATURE_ALIGN &&
            listing->feature != FEATURE_RANK && listing->feature != FEATURE_ELEMENTS)
            list_residues(listing, scope, own);
    }
}

condition_list conditions_list(const struct conv_case *witness, const sample_list *samples,
                               bool plain)
{
    condition_list list = {0};
    struct candidate_listing listing = {&list, samples, .count = MIN(samples->count, SAMPLES_MAX),
                                        .plain = plain};
    const struct conv_case usual = case_default(witness->op, witness->dtype, witness->rank);
    struct conv_case ordinary[ORDINARY_CASES];
    draw_ordinary_cases(ordinary);
    listing.values = memory_allocate(listing.count + 1, sizeof *listing.values);
    for (; listing.feature < FEATURE_COUNT; listing.feature++) {
        const struct feature_traits *traits = feature_traits(listing.feature);
        listing.witness = feature_read(listing.feature, witness);
        bool applies = feature_applies(listing.feature, witness);
        for (size_t i = 0; i < listing.count; i++) {
            listing.values[i] = feature_read(listing.feature, &samples->items[i].conv);
            applies |= feature_applies(listing.feature, &samples->items[i].conv);
        }
        if (!applies)
            continue;
        listing.usual = feature_read(listing.feature, &usual);
        for (int i = 0; i < ORDINARY_CASES; i++)
            listing.ordinary[i] = feature_read(listing.feature, &ordinary[i]);
        if (traits->choices) {
            list_choices(&listing);
            continue;
        }
        int end = !(traits->flags & FEATURE_IS_DIMENSIONAL) ? IN_ANY_DIMENSION
                  : listing.witness.count > 1               ? listing.witness.count
                                                            : 0;
        for (int scope = IN_EVERY_DIMENSION; scope < end; scope++)
            list_numbers(&listing, scope);
        if (listing.feature >= FEATURE_N && listing.feature <= FEATURE_GROUP_K)
            list_no_multiples(&listing);
    }
    free(listing.values);
    return list;
}

static void append_range(struct text *word, const struct candidate_condition *range)
{
    int64_t least = feature_traits(range->feature)->least;
    if (range->low > least || range->low == range->high || range->step > 1)
        text_printf(word, "%" PRId64, range->low);
    if (range->low == range->high)
        return;
    text_append(word, "..");
    if (range->high < INT64_MAX)
        text_printf(word, "%" PRId64, range->high);
    if (range->step > 1)
        text_printf(word, "/%" PRId64, range->step);
}

static void append_word(struct text *word, const struct candidate_condition *condition,
                        int dimensions)
{
    const struct feature_traits *traits = feature_traits(condition->feature);
    text_printf(word, "%s%s=", traits->key, condition->scope == IN_ANY_DIMENSION ? ".any" : "");
    if (condition->no_multiple) {
        no_multiple_append(condition->step, word);
        return;
    }
    if (traits->choices) {
        for (int value = 0; value < traits->choices->count; value++)
            if (condition->choices >> value & 1)
                text_printf(word, "%s%s", word->data[word->length - 1] == '=' ? "" : ",",
                            traits->choices->names[value]);
        return;
    }
    for (int d = 0; d < (condition->scope >= 0 ? dimensions : 1); d++) {
        text_append(word, d > 0 ? "x" : "");
        if (condition->scope < 0 || d == condition->scope)
            append_range(word, condition);
        else
            text_printf(word, "%" PRId64 "..", traits->least);
    }
}

static int64_t common_multiple(int64_t a, int64_t b)
{
    int64_t multiple = a;
    while (multiple % b != 0)
        multiple += a;
    return multiple;
}

/* Two conditions on any dimension may be met by different ones, so they cannot be joined. */
static bool joins(const struct candidate_condition *a, const struct candidate_condition *b)
{
    return a == b || (a->feature == b->feature && a->scope == b->scope &&
                      a->scope != IN_ANY_DIMENSION && !a->no_multiple && !b->no_multiple);
}

struct trigger conditions_to_trigger(const struct candidate_condition *const chosen[], size_t count,
                                     const struct conv_case *witness, const sample_list *samples,
                                     const struct sample_set *inside)
{
    struct trigger trigger = {0};
    for (size_t i = 0; i < count; i++) {
        struct candidate_condition joined = *chosen[i];
        for (size_t j = 0; j < count; j++) {
            if (!joins(chosen[i], chosen[j]))
                continue;
            joined.choices &= chosen[j]->choices;
            joined.low = MAX(joined.low, chosen[j]->low);
            joined.high = MIN(joined.high, chosen[j]->high);
            joined.step = joined.choices ? 1 : common_multiple(joined.step, chosen[j]->step);
        }
        struct feature_value own = feature_read(joined.feature, witness);
        if (joined.step > 1 && joined.scope != IN_ANY_DIMENSION) {
            joined.low = bound_for(&own, joined.scope, false);
            for (size_t s = 0; s < MIN(samples->count, SAMPLES_MAX); s++) {
                struct feature_value value = feature_read(joined.feature, &samples->items[s].conv);
                if (sample_set_has(inside, s))
                    joined.low = MIN(joined.low, bound_for(&value, joined.scope, false));
            }
        } else if (joined.step > 1 && joined.low < feature_traits(joined.feature)->least) {
            joined.low += joined.step;
        }
        struct text word = {0};
        append_word(&word, &joined, own.count);
        trigger_add(&trigger, word.data);
        text_free(&word);
    }
    return trigger;
}
