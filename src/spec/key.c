#include "spec/key.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[KEY_COUNT] = {
    [KEY_OP] = "op",
    [KEY_DTYPE] = "dtype",
    [KEY_N] = "n",
    [KEY_C] = "c",
    [KEY_K] = "k",
    [KEY_GROUPS] = "groups",
    [KEY_IN] = "in",
    [KEY_FILTER] = "filter",
    [KEY_PAD] = "pad",
    [KEY_STRIDE] = "stride",
    [KEY_DILATION] = "dilation",
    [KEY_LAYOUT] = "layout",
    [KEY_WLAYOUT] = "wlayout",
    [KEY_YLAYOUT] = "ylayout",
    [KEY_XGAP] = "xgap",
    [KEY_YGAP] = "ygap",
    [KEY_ALIGN] = "align",
    [KEY_COMPUTE] = "compute",
    [KEY_MODE] = "mode",
    [KEY_ALPHA] = "alpha",
    [KEY_BETA] = "beta",
    [KEY_OUTTYPE] = "outtype",
    [KEY_SCALE] = "scale",
    [KEY_RESIDUAL] = "residual",
    [KEY_ZSCALE] = "zscale",
    [KEY_BIAS] = "bias",
    [KEY_ACTIVATION] = "activation",
    [KEY_SLOPE] = "slope",
    [KEY_OUTSCALE] = "outscale",
    [KEY_AMAX] = "amax",
    [KEY_MIDTYPE] = "midtype",
    [KEY_DATA] = "data",
    [KEY_DATASEED] = "dataseed",
};

static const struct alias aliases[] = {
    {"operation", KEY_OP},       {"direction", KEY_OP},
    {"type", KEY_DTYPE},         {"datatype", KEY_DTYPE},
    {"data_type", KEY_DTYPE},    {"batch", KEY_N},
    {"batch_size", KEY_N},       {"channels", KEY_C},
    {"in_channels", KEY_C},      {"cin", KEY_C},
    {"out_channels", KEY_K},     {"cout", KEY_K},
    {"group", KEY_GROUPS},       {"g", KEY_GROUPS},
    {"input", KEY_IN},           {"spatial", KEY_IN},
    {"kernel", KEY_FILTER},      {"kernel_size", KEY_FILTER},
    {"padding", KEY_PAD},        {"strides", KEY_STRIDE},
    {"dilations", KEY_DILATION}, {"memory_format", KEY_LAYOUT},
    {"alignment", KEY_ALIGN},    {"compute_type", KEY_COMPUTE},
    {"data_seed", KEY_DATASEED}, {NULL, 0},
};

const struct vocabulary key_vocabulary = {"key", names, KEY_COUNT, aliases};

static int64_t same_as_layout(const struct conv_case *conv)
{
    return conv->layout;
}

static int64_t same_as_dtype(const struct conv_case *conv)
{
    return conv->dtype;
}

static int64_t usual_compute(const struct conv_case *conv)
{
    return dtype_traits(conv->dtype)->compute;
}

struct key_entry {
    struct key_traits traits;
    size_t offset;       /* of its field in a case */
    size_t after_offset; /* of the second field of an EXTENT_SIDES */
    double usual;        /* the default, unless it is derived */
    int64_t (*derive)(const struct conv_case *conv);
};

#define FIELD(field) offsetof(struct conv_case, field)
#define NAMED(words) .type = VALUE_NAME, .vocabulary = &(words)
#define SIZE(least, shape) .min = (least), .max = CASE_SIZE_MAX, .extent = (shape)

/* clang-format off */
static const struct key_entry keys[KEY_COUNT] = {
    [KEY_OP] = {{NAMED(op_vocabulary), .help = "which tensor is computed; all three if left out"},
        FIELD(op), .usual = OP_FWD},
    [KEY_DTYPE] = {{NAMED(dtype_vocabulary), .help = "element type"},
        FIELD(dtype), .usual = DTYPE_F32},
    [KEY_N] = {{SIZE(1, EXTENT_SCALAR), .help = "batch size"},
        FIELD(n), .usual = 1},
    [KEY_C] = {{SIZE(1, EXTENT_SCALAR), .required = true, .help = "input channels"},
        FIELD(c), .usual = 1},
    [KEY_K] = {{SIZE(1, EXTENT_SCALAR), .required = true, .help = "output channels"},
        FIELD(k), .usual = 1},
    [KEY_GROUPS] = {{SIZE(1, EXTENT_SCALAR), .help = "groups, which divide c and k"},
        FIELD(groups), .usual = 1},
    [KEY_IN] = {{SIZE(1, EXTENT_SPATIAL), .required = true, .help = "1 to 3 spatial sizes"},
        FIELD(in), .usual = 1},
    [KEY_FILTER] = {{SIZE(1, EXTENT_SPATIAL), .help = "filter sizes"},
        FIELD(filter), .usual = 1},
    [KEY_PAD] = {{SIZE(0, EXTENT_SIDES), .help = "padding; 1:0 is before:after"},
        FIELD(pad_before), FIELD(pad_after), .usual = 0},
    [KEY_STRIDE] = {{SIZE(1, EXTENT_SPATIAL), .help = "steps of the filter"},
        FIELD(stride), .usual = 1},
    [KEY_DILATION] = {{SIZE(1, EXTENT_SPATIAL), .help = "spacing of the filter's taps"},
        FIELD(dilation), .usual = 1},
    [KEY_LAYOUT] = {{NAMED(layout_vocabulary), .help = "channels first or last, at any rank"},
        FIELD(layout), .usual = LAYOUT_NCHW},
    [KEY_WLAYOUT] = {{NAMED(layout_vocabulary), .help = "the filter's layout, if it differs"},
        FIELD(wlayout), .derive = same_as_layout},
    [KEY_YLAYOUT] = {{NAMED(layout_vocabulary), .help = "the layout of y, if it differs"},
        FIELD(ylayout), .derive = same_as_layout},
    [KEY_XGAP] = {{SIZE(0, EXTENT_TENSOR), .help = "elements added to each stride of x"},
        FIELD(xgap), .usual = 0},
    [KEY_YGAP] = {{SIZE(0, EXTENT_TENSOR), .help = "elements added to each stride of y"},
        FIELD(ygap), .usual = 0},
    [KEY_ALIGN] = {{.min = 1, .max = ALIGN_MAX, .help = "pointer alignment in bytes"},
        FIELD(align), .usual = ALIGN_DEFAULT},
    [KEY_COMPUTE] = {{NAMED(dtype_vocabulary), .help = "type of the sums, usually f32"},
        FIELD(compute), .derive = usual_compute},
    [KEY_MODE] = {{NAMED(mode_vocabulary), .help = "conv flips the filter"},
        FIELD(mode), .usual = MODE_XCORR},
    [KEY_ALPHA] = {{.type = VALUE_REAL, .help = "scales the result"},
        FIELD(alpha), .usual = 1},
    [KEY_BETA] = {{.type = VALUE_REAL, .help = "scales the old output, which is added"},
        FIELD(beta), .usual = 0},
    [KEY_OUTTYPE] = {{NAMED(dtype_vocabulary), .help = "the type of y, if it differs"},
        FIELD(outtype), .derive = same_as_dtype},
    [KEY_SCALE] = {{NAMED(scale_vocabulary), .help = "fuses a factor in device memory"},
        FIELD(scale), .usual = SCALE_NONE},
    [KEY_RESIDUAL] = {{NAMED(residual_vocabulary), .help = "fuses adding z, which may be y"},
        FIELD(residual), .usual = RESIDUAL_NONE},
    [KEY_ZSCALE] = {{.type = VALUE_REAL, .help = "scales z"},
        FIELD(zscale), .usual = 1},
    [KEY_BIAS] = {{.max = 1, .help = "1 fuses adding a bias"},
        FIELD(bias), .usual = 0},
    [KEY_ACTIVATION] = {{NAMED(activation_vocabulary), .help = "fuses an activation"},
        FIELD(activation), .usual = ACTIVATION_NONE},
    [KEY_SLOPE] = {{.type = VALUE_REAL, .help = "of leaky, below zero"},
        FIELD(slope), .usual = 0.25},
    [KEY_OUTSCALE] = {{.max = 1, .help = "1 fuses a last factor in device memory"},
        FIELD(outscale), .usual = 0},
    [KEY_AMAX] = {{.max = 1, .help = "1 fuses finding the largest magnitude"},
        FIELD(amax), .usual = 0},
    [KEY_MIDTYPE] = {{NAMED(dtype_vocabulary), .help = "type of the values between fused steps"},
        FIELD(midtype), .usual = DTYPE_F32},
    [KEY_DATA] = {{NAMED(data_vocabulary), .help = "small integers, or full mantissas"},
        FIELD(data), .usual = DATA_EXACT},
    [KEY_DATASEED] = {{.max = INT64_MAX, .help = "chooses other input values"},
        FIELD(dataseed), .usual = 0},
};
/* clang-format on */

_Static_assert(sizeof(enum op) == sizeof(int), "named fields are read and written as int");

const char *key_name(enum key key)
{
    return names[key];
}

const struct key_traits *key_traits(enum key key)
{
    return &keys[key].traits;
}

int key_components(enum key key, int rank)
{
    switch (keys[key].traits.extent) {
    case EXTENT_SPATIAL:
        return rank;
    case EXTENT_SIDES:
        return 2 * rank;
    case EXTENT_TENSOR:
        return rank + 2;
    default:
        return 1;
    }
}

static size_t component_offset(const struct key_entry *entry, int component)
{
    size_t index = (size_t)component;
    if (entry->traits.extent == EXTENT_SIDES)
        return (index % 2 ? entry->after_offset : entry->offset) + index / 2 * sizeof(int64_t);
    return entry->offset + index * sizeof(int64_t);
}

int64_t key_get(const struct conv_case *conv, enum key key, int component)
{
    const void *field = (const char *)conv + component_offset(&keys[key], component);
    switch (keys[key].traits.type) {
    case VALUE_NAME:
        return *(const int *)field;
    case VALUE_REAL:
        return real_encode(*(const double *)field);
    default:
        return *(const int64_t *)field;
    }
}

void key_set(struct conv_case *conv, enum key key, int component, int64_t value)
{
    void *field = (char *)conv + component_offset(&keys[key], component);
    switch (keys[key].traits.type) {
    case VALUE_NAME:
        *(int *)field = (int)value;
        break;
    case VALUE_REAL:
        *(double *)field = real_decode(value);
        break;
    default:
        *(int64_t *)field = value;
    }
}

bool key_equal(const struct conv_case *a, const struct conv_case *b, enum key key)
{
    for (int i = 0; i < key_components(key, a->rank); i++)
        if (key_get(a, key, i) != key_get(b, key, i))
            return false;
    return true;
}

static int64_t default_component(const struct conv_case *conv, enum key key)
{
    const struct key_entry *entry = &keys[key];
    if (entry->derive)
        return entry->derive(conv);
    return entry->traits.type == VALUE_REAL ? real_encode(entry->usual) : (int64_t)entry->usual;
}

bool key_is_derived(enum key key)
{
    return keys[key].derive != NULL;
}

bool key_is_default(const struct conv_case *conv, enum key key)
{
    int64_t usual = default_component(conv, key);
    for (int i = 0; i < key_components(key, conv->rank); i++)
        if (key_get(conv, key, i) != usual)
            return false;
    return true;
}

/* Past the rank too, so that a caller who raises the rank finds defaults there. */
void key_reset(struct conv_case *conv, enum key key)
{
    int64_t usual = default_component(conv, key);
    for (int i = 0; i < key_components(key, RANK_MAX); i++)
        key_set(conv, key, i, usual);
}

bool key_is_printed(const struct conv_case *conv, enum key key)
{
    return key <= KEY_LAYOUT || !key_is_default(conv, key);
}

/* Not printf, which would be most of the cost of a case's hash. Returns the new end. */
static char *write_integer(char *end, int64_t value)
{
    char digits[20];
    int count = 0;
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[count++] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (value < 0)
        *end++ = '-';
    while (count)
        *end++ = digits[--count];
    return end;
}

/* With the fewest digits that read back as the same double. */
static struct key_text format_real(double real)
{
    struct key_text result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, real);
        if (strtod(result.text, NULL) == real)
            break;
    }
    return result;
}

struct key_text key_format(const struct conv_case *conv, enum key key)
{
    const struct key_traits *traits = &keys[key].traits;
    int64_t first = key_get(conv, key, 0);
    if (traits->type == VALUE_REAL)
        return format_real(real_decode(first));

    struct key_text result = {0};
    if (traits->type == VALUE_NAME && first >= 0 && first < traits->vocabulary->count) {
        stpcpy(result.text, traits->vocabulary->names[first]);
        return result;
    }
    char *end = write_integer(result.text, first);
    for (int i = 1; i < key_components(key, conv->rank); i++) {
        int64_t value = key_get(conv, key, i);
        bool is_after = traits->extent == EXTENT_SIDES && i % 2;
        if (is_after && value == key_get(conv, key, i - 1))
            continue;
        *end++ = is_after ? ':' : 'x';
        end = write_integer(end, value);
    }
    return result;
}

int64_t real_encode(double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

double real_decode(int64_t component)
{
    uint64_t bits = component < 0 ? -(uint64_t)component | 1ULL << 63 : (uint64_t)component;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}
