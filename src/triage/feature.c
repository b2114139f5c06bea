#include "triage/feature.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "spec/epilogue.h"

#include <string.h>

#define CHOICES(...) \
    &(const struct vocabulary) \
    { \
        "value", (const char *const[]){__VA_ARGS__}, \
            COUNT_OF(((const char *const[]){__VA_ARGS__})), NULL \
    }

#define PHRASES(...) ((const char *const[]){__VA_ARGS__})

enum {
    SIZE = FEATURE_IS_SIZE,
    EACH = FEATURE_IS_DIMENSIONAL,
    SETTING = FEATURE_IS_SETTING,
    OPTIONAL = FEATURE_IS_OPTIONAL,
    DERIVED = FEATURE_IS_DERIVED,
};

/* `key` is KEY_COUNT for a feature that only rules have. A factor is below, at or above 0 or 1; no
 * case has one nearer to 0 than 2^-24. */
static const struct {
    struct feature_traits traits;
    enum key key;
} features[FEATURE_COUNT] = {
    [FEATURE_RANK] = {{"rank", "the rank", SETTING, 1, NULL, NULL}, KEY_COUNT},
    [FEATURE_DTYPE] = {{"dtype", "the dtype", SETTING, 0, &dtype_vocabulary, NULL}, KEY_DTYPE},
    [FEATURE_LAYOUT] = {{"layout", "the layout", SETTING, 0, &layout_vocabulary, NULL}, KEY_LAYOUT},
    [FEATURE_DATA] = {{"data", "the data", SETTING, 0, &data_vocabulary, NULL}, KEY_DATA},
    [FEATURE_SYMMETRY] = {{"symmetry", "the padding", OPTIONAL, 0,
                           CHOICES("symmetric", "asymmetric"), NULL},
                          KEY_COUNT},
    [FEATURE_N] = {{"n", "the batch", SIZE, 1, NULL, NULL}, KEY_N},
    [FEATURE_GROUPS] = {{"groups", "the number of groups", SIZE, 1, NULL, NULL}, KEY_GROUPS},
    [FEATURE_C] = {{"c", "the number of input channels", DERIVED, 1, NULL, NULL}, KEY_C},
    [FEATURE_K] = {{"k", "the number of output channels", DERIVED, 1, NULL, NULL}, KEY_K},
    [FEATURE_GROUP_C] = {{"group_c", "a group's input width", SIZE, 1, NULL, NULL}, KEY_COUNT},
    [FEATURE_GROUP_K] = {{"group_k", "a group's output width", SIZE, 1, NULL, NULL}, KEY_COUNT},
    [FEATURE_FILTER] = {{"filter", "filter size", EACH, 1, NULL, NULL}, KEY_FILTER},
    [FEATURE_STRIDE] = {{"stride", "stride", EACH, 1, NULL, NULL}, KEY_STRIDE},
    [FEATURE_DILATION] = {{"dilation", "dilation", EACH, 1, NULL, NULL}, KEY_DILATION},
    [FEATURE_PAD] = {{"pad", "padding", EACH, 0, NULL, NULL}, KEY_PAD},
    [FEATURE_IN] = {{"in", "input size", EACH | SIZE, 1, NULL, NULL}, KEY_IN},
    [FEATURE_PACKING] = {{"packing", "x or y", OPTIONAL | DERIVED, 0, CHOICES("packed", "gapped"),
                          NULL},
                         KEY_COUNT},
    [FEATURE_XGAP] = {{"xgap", "gap in x", EACH | OPTIONAL, 0, NULL, NULL}, KEY_XGAP},
    [FEATURE_YGAP] = {{"ygap", "gap in y", EACH | OPTIONAL, 0, NULL, NULL}, KEY_YGAP},
    [FEATURE_WLAYOUT] = {{"wlayout", "the layout of w", SETTING | OPTIONAL, 0, &layout_vocabulary,
                          NULL},
                         KEY_WLAYOUT},
    [FEATURE_YLAYOUT] = {{"ylayout", "the layout of y", SETTING | OPTIONAL, 0, &layout_vocabulary,
                          NULL},
                         KEY_YLAYOUT},
    [FEATURE_ALIGN] = {{"align", "the alignment", OPTIONAL, 1, NULL, NULL}, KEY_ALIGN},
    [FEATURE_COMPUTE] = {{"compute", "the type of the sums", SETTING | OPTIONAL, 0,
                          &dtype_vocabulary, NULL},
                         KEY_COMPUTE},
    [FEATURE_MODE] = {{"mode", "the mode", OPTIONAL, 0, &mode_vocabulary, NULL}, KEY_MODE},
    [FEATURE_ALPHA] = {{"alpha", "alpha", OPTIONAL, 0, CHOICES("..0.99999", "1", "1.00001.."),
                        NULL},
                       KEY_ALPHA},
    [FEATURE_BETA] = {{"beta", "beta", OPTIONAL, 0, CHOICES("..-0.00000005", "0", "0.00000005.."),
                       NULL},
                      KEY_BETA},
    [FEATURE_OUTTYPE] = {{"outtype", "the type of y", SETTING | OPTIONAL, 0, &dtype_vocabulary,
                          NULL},
                         KEY_OUTTYPE},
    [FEATURE_ACTIVATION] = {{"activation", "the activation", SETTING | OPTIONAL, 0,
                             &activation_vocabulary, NULL},
                            KEY_ACTIVATION},
    [FEATURE_SLOPE] = {{"slope", "the slope", OPTIONAL, 0, CHOICES("..0.99999", "1", "1.00001.."),
                        PHRASES("under 1", "1", "over 1")},
                       KEY_SLOPE},
    [FEATURE_BIAS] = {{"bias", "a bias", SETTING | OPTIONAL, 0, CHOICES("0", "1"),
                       PHRASES("not added", "added")},
                      KEY_BIAS},
    [FEATURE_RESIDUAL] = {{"residual", "the residual", SETTING | OPTIONAL, 0, &residual_vocabulary,
                           PHRASES("absent", "a separate tensor", "the output itself")},
                          KEY_RESIDUAL},
    [FEATURE_ZSCALE] = {{"zscale", "zscale", SETTING | OPTIONAL, 0,
                         CHOICES("..-0.00000005", "0", "0.00000005..0.99999", "1", "1.00001.."),
                         PHRASES("negative", "0", "between 0 and 1", "1", "over 1")},
                        KEY_ZSCALE},
    [FEATURE_SCALE] = {{"scale", "the scale", OPTIONAL, 0, &scale_vocabulary,
                        PHRASES("absent", "a scalar", "one for each channel")},
                       KEY_SCALE},
    [FEATURE_OUTSCALE] = {{"outscale", "the output", OPTIONAL, 0, CHOICES("0", "1"),
                           PHRASES("not scaled", "scaled")},
                          KEY_OUTSCALE},
    [FEATURE_AMAX] = {{"amax", "amax", OPTIONAL, 0, CHOICES("0", "1"),
                       PHRASES("not taken", "taken")},
                      KEY_AMAX},
    [FEATURE_MIDTYPE] = {{"midtype", "the type between steps", SETTING | OPTIONAL, 0,
                          &dtype_vocabulary, NULL},
                         KEY_MIDTYPE},
    [FEATURE_ELEMENTS] = {{"elements", "the span of the largest tensor", DERIVED, 1, NULL, NULL},
                          KEY_COUNT},
};

const struct feature_traits *feature_traits(enum feature feature)
{
    return &features[feature].traits;
}

bool feature_of_word(const char *word, enum feature *feature)
{
    size_t length = strcspn(word, ".=");
    for (*feature = 0; *feature < FEATURE_COUNT; ++*feature) {
        const char *key = features[*feature].traits.key;
        if (strlen(key) == length && strncmp(word, key, length) == 0)
            return true;
    }
    return false;
}

bool feature_applies(enum feature feature, const struct conv_case *conv)
{
    if (feature == FEATURE_OUTTYPE)
        return case_is_forward_only(conv);
    return !key_is_of_epilogue(features[feature].key) || case_is_fused(conv);
}

int feature_count_choices(enum feature feature, const struct conv_case *conv)
{
    const struct vocabulary *choices = features[feature].traits.choices;
    return choices == &dtype_vocabulary && !case_is_forward_only(conv) ? WIDE_FLOAT_COUNT
                                                                       : choices->count;
}

static int64_t largest_span(const struct conv_case *conv)
{
    int64_t most = 0;
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        most = MAX(most, case_shape(conv, tensor).span);
    return most;
}

static int64_t read_one(enum feature feature, const struct conv_case *conv)
{
    switch (feature) {
    case FEATURE_RANK:
        return conv->rank;
    case FEATURE_SYMMETRY:
        return case_is_asymmetric(conv);
    case FEATURE_GROUP_C:
        return conv->c / conv->groups;
    case FEATURE_GROUP_K:
        return conv->k / conv->groups;
    case FEATURE_PACKING:
        return case_is_gapped(conv);
    case FEATURE_ALPHA:
        return (conv->alpha >= 1) + (conv->alpha > 1);
    case FEATURE_BETA:
        return (conv->beta >= 0) + (conv->beta > 0);
    case FEATURE_SLOPE:
        return (conv->slope >= 1) + (conv->slope > 1);
    case FEATURE_ZSCALE:
        return (conv->zscale >= 0) + (conv->zscale > 0) + (conv->zscale >= 1) + (conv->zscale > 1);
    case FEATURE_ELEMENTS:
        return largest_span(conv);
    default:
        return key_get(conv, features[feature].key, 0);
    }
}

struct feature_value feature_read(enum feature feature, const struct conv_case *conv)
{
    struct feature_value value = {.count = 1};
    enum key key = features[feature].key;
    if (feature == FEATURE_PAD) {
        value.count = conv->rank;
        for (int d = 0; d < value.count; d++) {
            value.low[d] = MIN(conv->pad_before[d], conv->pad_after[d]);
            value.high[d] = MAX(conv->pad_before[d], conv->pad_after[d]);
        }
    } else if (features[feature].traits.flags & FEATURE_IS_DIMENSIONAL) {
        value.count = key_components(key, conv->rank);
        for (int d = 0; d < value.count; d++)
            value.low[d] = value.high[d] = key_get(conv, key, d);
    } else {
        value.low[0] = value.high[0] = read_one(feature, conv);
    }
    return value;
}

bool feature_is_default(enum feature feature, const struct conv_case *conv)
{
    if (features[feature].traits.flags & FEATURE_IS_SETTING && features[feature].key != KEY_COUNT)
        return key_is_default(conv, features[feature].key);
    const struct conv_case usual = case_default(conv->op, conv->dtype, conv->rank);
    struct feature_value own = feature_read(feature, conv), other = feature_read(feature, &usual);
    return memcmp(own.high, other.high, sizeof own.high) == 0;
}

/* Each function below makes variant number `v` of a change, or leaves the case as it is. */

static void move_dimension(struct conv_case *conv, int to, const struct conv_case *from, int d)
{
    conv->in[to] = from->in[d];
    conv->filter[to] = from->filter[d];
    conv->pad_before[to] = from->pad_before[d];
    conv->pad_after[to] = from->pad_after[d];
    conv->stride[to] = from->stride[d];
    conv->dilation[to] = from->dilation[d];
    conv->xgap[2 + to] = from->xgap[2 + d];
    conv->ygap[2 + to] = from->ygap[2 + d];
}

/* A new dimension is a copy of the last, or one of size 1 in front or behind. */
static void set_rank(struct conv_case *conv, int64_t rank, int v)
{
    const struct conv_case old = *conv, unit = case_default(conv->op, conv->dtype, 1);
    if (rank > RANK_MAX || v >= RANK_MAX)
        return;
    conv->rank = (int)rank;
    int added = conv->rank - old.rank;
    for (int to = 0; to < conv->rank; to++) {
        int d = added < 0 ? (to + v) % old.rank
                : v == 0  ? MIN(to, old.rank - 1)
                          : to - (v == 1) * added;
        if (d >= 0 && d < old.rank)
            move_dimension(conv, to, &old, d);
        else
            move_dimension(conv, to, &unit, 0);
    }
}

static void set_symmetry(struct conv_case *conv, bool asymmetric, int v)
{
    if (asymmetric && !case_is_asymmetric(conv) && v < 2 * conv->rank)
        (v % 2 ? conv->pad_before : conv->pad_after)[v / 2]++;
    for (int d = 0; !asymmetric && v < 2 && d < conv->rank; d++) {
        int64_t before = conv->pad_before[d], after = conv->pad_after[d];
        conv->pad_before[d] = conv->pad_after[d] = v == 0 ? MAX(before, after) : MIN(before, after);
    }
}

static void set_packing(struct conv_case *conv, bool gapped, int v)
{
    if (!gapped) {
        memset(conv->xgap, 0, sizeof conv->xgap);
        memset(conv->ygap, 0, sizeof conv->ygap);
    } else if (!case_is_gapped(conv) && v < 2) {
        (v ? conv->ygap : conv->xgap)[layout_dimension(conv->layout, conv->rank, 1)] = 8;
    }
}

/* The groups keep their widths, or the totals stay as far as they can, or the case becomes one
 * group. Without the second, `k=8../8` could not be told from `group_k=8../8`. */
static void set_channels(struct conv_case *conv, enum feature feature, int64_t value, int v)
{
    int64_t *total = feature == FEATURE_C || feature == FEATURE_GROUP_C ? &conv->c : &conv->k;
    if (feature == FEATURE_GROUPS && v == 0) {
        conv->c = conv->c / conv->groups * value;
        conv->k = conv->k / conv->groups * value;
    } else if (feature == FEATURE_GROUPS) {
        conv->c = round_up(conv->c, value);
        conv->k = round_up(conv->k, value);
    }
    if (feature == FEATURE_GROUPS)
        conv->groups = value;
    else if (feature == FEATURE_GROUP_C || feature == FEATURE_GROUP_K)
        *total = value * conv->groups;
    else if (v < 2)
        *total = v == 0           ? value
                 : value < *total ? value - value % conv->groups
                                  : round_up(value, conv->groups);
    else if (v == 2)
        conv->groups = 1, *total = value;
}

/* Scales the batch or the innermost size; or else leaves only the batch, which can hit any span. */
static void set_elements(struct conv_case *conv, int64_t elements, int v)
{
    double factor = (double)elements / (double)largest_span(conv);
    if (v == 0) {
        conv->n = (int64_t)((double)conv->n * factor + (factor > 1));
    } else if (v == 1) {
        int64_t *size = &conv->in[conv->rank - 1];
        *size = (int64_t)((double)*size * factor + (factor > 1));
    } else if (v == 2) {
        const struct conv_case unit = case_default(conv->op, conv->dtype, 1);
        for (int d = 0; d < conv->rank; d++)
            move_dimension(conv, d, &unit, 0);
        conv->c = conv->k = conv->groups = 1;
        conv->n = elements;
    }
}

/* In one dimension; in those that are larger; in those that are smaller; in all. */
static void set_dimensions(struct conv_case *conv, enum feature feature, int64_t value, int v)
{
    struct feature_value old = feature_read(feature, conv);
    for (int d = 0; d < old.count; d++) {
        bool chosen = v < old.count        ? v == d
                      : v == old.count     ? old.low[d] > value
                      : v == old.count + 1 ? old.low[d] < value
                                           : v == old.count + 2;
        if (chosen && feature == FEATURE_PAD) {
            conv->pad_before[d] += value - old.low[d];
            conv->pad_after[d] += value - old.low[d];
        } else if (chosen) {
            key_set(conv, features[feature].key, d, value);
        }
    }
}

static void set_choice(struct conv_case *conv, enum feature feature, int64_t value)
{
    static const double alphas[] = {-1, 1, 2}, betas[] = {-1, 0, 2};
    static const double slopes[] = {0.25, 1, 2}, zscales[] = {-1, 0, 0.5, 1, 2};
    if (feature == FEATURE_ALPHA)
        conv->alpha = alphas[value];
    else if (feature == FEATURE_BETA)
        conv->beta = betas[value];
    else if (feature == FEATURE_SLOPE)
        conv->slope = slopes[value];
    else if (feature == FEATURE_ZSCALE)
        conv->zscale = zscales[value];
    else if (feature == FEATURE_LAYOUT && value != conv->layout)
        conv->layout = conv->wlayout = conv->ylayout = (enum layout)value;
    else if (feature == FEATURE_DTYPE && value != conv->dtype)
        case_set_dtype(conv, (enum dtype)value);
    else
        key_set(conv, features[feature].key, 0, value);
    conv->align = MAX(conv->align, dtype_bytes(conv->dtype));
}

/* A case that loses its only step gets another, so as to stay fused. */
static void set_step(struct conv_case *conv, enum feature feature, int64_t value)
{
    set_choice(conv, feature, value);
    if (!case_is_fused(conv) && feature == FEATURE_BIAS)
        conv->residual = RESIDUAL_SEPARATE;
    else if (!case_is_fused(conv))
        conv->bias = 1;
    case_reset_idle_keys(conv);
}

static void set(struct conv_case *conv, enum feature feature, int64_t value, int v)
{
    if (feature == FEATURE_RANK)
        set_rank(conv, value, v);
    else if (feature == FEATURE_SYMMETRY)
        set_symmetry(conv, value, v);
    else if (feature == FEATURE_PACKING)
        set_packing(conv, value, v);
    else if (feature >= FEATURE_GROUPS && feature <= FEATURE_GROUP_K)
        set_channels(conv, feature, value, v);
    else if (feature == FEATURE_ELEMENTS)
        set_elements(conv, value, v);
    else if (features[feature].traits.flags & FEATURE_IS_DIMENSIONAL)
        set_dimensions(conv, feature, value, v);
    else if (v == 0 && feature > FEATURE_OUTTYPE && feature <= FEATURE_MIDTYPE)
        set_step(conv, feature, value);
    else if (v == 0 && features[feature].traits.choices)
        set_choice(conv, feature, value);
    else if (v == 0)
        key_set(conv, features[feature].key, 0, value);
}

/* The filter must fit the padded input. The input gives way, unless it is what was changed. */
static void fit_filter(struct conv_case *conv, bool keep_input)
{
    for (int d = 0; d < conv->rank; d++) {
        int64_t room = case_padded_size(conv, d), excess = case_filter_extent(conv, d) - room;
        if (excess > 0 && keep_input && room > 0) {
            conv->dilation[d] = MAX(1, (room - 1) / (conv->filter[d] - 1));
            conv->filter[d] = MIN(conv->filter[d], room);
        } else if (excess > 0) {
            conv->in[d] += excess;
        }
    }
}

static bool same_case(const struct conv_case *a, const struct conv_case *b)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (a->rank != b->rank || !key_equal(a, b, key))
            return false;
    return true;
}

struct variants feature_set(enum feature feature, const struct conv_case *conv, int64_t value)
{
    const struct feature_traits *traits = feature_traits(feature);
    struct variants variants;
    variants.count = 0;
    /* Keeps every product of a value and a size of a valid case inside 64 bits. */
    const int64_t most = traits->choices ? feature_count_choices(feature, conv) - 1 : CASE_SIZE_MAX;
    if (!feature_applies(feature, conv) || value < traits->least || value > most ||
        (double)value * (double)MAX(conv->c, conv->k) > 0x1p62)
        return variants;
    for (int v = 0; v < VARIANTS_MAX; v++) {
        struct conv_case variant = *conv;
        set(&variant, feature, value, v);
        fit_filter(&variant, feature == FEATURE_IN);
        bool wanted = !same_case(&variant, conv);
        for (size_t i = 0; wanted && i < variants.count; i++)
            wanted = !same_case(&variant, &variants.items[i]);
        if (wanted && case_validate(&variant, NULL))
            variants.items[variants.count++] = variant;
    }
    return variants;
}
