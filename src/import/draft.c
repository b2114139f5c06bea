#include "import/draft.h"

#include "base/memory.h"
#include "spec/engine_name.h"
#include "spec/epilogue.h"
#include "spec/saturate.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct draft draft_start(const char *format, int64_t line, enum draft_evidence evidence)
{
    return (struct draft){.format = format,
                          .line = line,
                          .evidence = evidence,
                          .ops = OPS_ALL,
                          .groups = UNKNOWN,
                          .layout = LAYOUT_COUNT,
                          .alpha = 1,
                          .align = ALIGN_DEFAULT};
}

struct numbers numbers_repeat(int count, int64_t value)
{
    struct numbers numbers = {.count = count};
    for (int i = 0; i < count; i++)
        numbers.value[i] = value;
    return numbers;
}

void draft_set_type(char type[TYPE_NAME_MAX], struct span name)
{
    size_t length = span_length(name);
    if (length == 0)
        return;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        const char *whole = dtype_traits(dtype)->cudnn_name;
        if (length < strlen(whole) && memcmp(name.at, whole, length) == 0)
            return;
    }
    span_copy(name, type, TYPE_NAME_MAX);
}

void draft_set_label(struct draft *draft, struct span rest)
{
    const char *end = rest.at;
    while (end != rest.end && *end >= ' ' && !strchr("\"[]", *end))
        end++;
    if (end != rest.end && *end >= ' ')
        span_copy((struct span){rest.at, end}, draft->label, sizeof draft->label);
}

/* Going outwards from the channels, each stride spans the dimensions before it. Where all sizes
 * but the batch are 1 both layouts fit, and PyTorch takes channels-first. */
bool strides_are_channels_last(const struct numbers *sizes, const struct numbers *strides)
{
    int dims = sizes->count;
    if (dims < 4 || strides->count != dims || strides->value[1] < 1)
        return false;
    int64_t least = 0;
    for (int place = 0; place < dims; place++) {
        int i = layout_dimension(LAYOUT_NHWC, dims - 2, place);
        if (strides->value[i] < least || (i == 0 && least == strides->value[1]))
            return false;
        least = saturate_multiply(strides->value[i], MAX(sizes->value[i], 1));
    }
    return true;
}

void draft_see_pointer(struct draft *draft, uint64_t address)
{
    while (address % (uint64_t)draft->align)
        draft->align /= 2;
}

void draft_set_engine(struct draft *draft, int64_t engine, const int64_t knobs[KNOB_TYPES])
{
    struct engine_choice choice = {.index = engine};
    for (int i = 0; i < KNOB_TYPES; i++)
        if (knobs[i] != UNKNOWN)
            engine_choice_set(&choice, i, knobs[i]);
    struct plan plan;
    bool fits = engine_name_format(&choice, &plan);
    string_copy(draft->plan, sizeof draft->plan, fits ? plan.name : plan_family(plan.name).name);
}

void draft_read_engine(struct draft *draft, int64_t engine, struct span list)
{
    int64_t knobs[KNOB_TYPES];
    for (int i = 0; i < KNOB_TYPES; i++)
        knobs[i] = UNKNOWN;
    int64_t knob;
    while ((span_take(&list, "k") || span_take(&list, "\"")) && span_take_integer(&list, &knob) &&
           knob >= 0 && knob < KNOB_TYPES && (span_take(&list, "=") || span_take(&list, "\":\"")) &&
           span_take_integer(&list, &knobs[knob])) {
        span_take(&list, "\"");
        span_take(&list, ",");
    }
    draft_set_engine(draft, engine, knobs);
}

enum dtype draft_find_type(const char *name)
{
    static const char prefix[] = "CUDNN_DATA_";
    bool prefixed = strncmp(name, prefix, strlen(prefix)) == 0;
    int found = vocabulary_find(&dtype_vocabulary, prefixed ? name + strlen(prefix) : name);
    return found < 0 ? DTYPE_COUNT : (enum dtype)found;
}

static bool refuse_vectors(struct error *error)
{
    return error_set(error, ERROR_INPUT,
                     "it has a vectorised layout (int8x4 or int8x32), which cannot be tested");
}

static bool find_type(const char *name, enum dtype *dtype, struct error *error)
{
    *dtype = draft_find_type(name);
    if (strstr(name, "INT8x"))
        return refuse_vectors(error);
    return *dtype != DTYPE_COUNT || error_set(error, ERROR_INPUT,
                                              "its type %s is none of f16, bf16, f32, f64, i8, "
                                              "e4m3 and e5m2, so it cannot be tested",
                                              name);
}

static void resolve_output_type(const char *name, struct resolution *resolution)
{
    struct conv_case *conv = &resolution->conv;
    enum dtype dtype = draft_find_type(name);
    if (conv->op == OP_FWD && dtype != DTYPE_COUNT)
        conv->outtype = dtype;
    else if (*name && dtype != conv->dtype)
        lost_add(&resolution->lost, "the output's own type: it has that of the inputs");
}

/* The output's type stands in for those of the inputs where the text has neither. */
static bool resolve_types(const struct draft *draft, struct resolution *resolution,
                          struct error *error)
{
    struct conv_case *conv = &resolution->conv;
    enum tensor output = case_output(conv);
    bool found = false;
    for (unsigned step = 1; step <= TENSOR_COUNT; step++) {
        enum tensor tensor = (output + step) % TENSOR_COUNT;
        enum dtype dtype = DTYPE_F32;
        if (!*draft->tensors[tensor].type || (found && tensor == output))
            continue;
        if (!find_type(draft->tensors[tensor].type, &dtype, error))
            return false;
        if (found && dtype != conv->dtype)
            return error_set(error, ERROR_INPUT, "its inputs have two types, %s and %s",
                             dtype_name(conv->dtype), dtype_name(dtype));
        case_set_dtype(conv, dtype);
        found = true;
    }
    resolution->missing[KEY_DTYPE] = !found;
    resolve_output_type(draft->tensors[output].type, resolution);
    /* i32 is the default of the one dtype that sums in it, so it needs no word of its own. */
    bool implied = !found && draft_find_type(draft->compute) == DTYPE_I32;
    if (strstr(draft->compute, "FAST_FLOAT_FOR_FP8"))
        lost_add(&resolution->lost, "the compute type FAST_FLOAT_FOR_FP8: it is f32 instead");
    else if (*draft->compute && !implied)
        return find_type(draft->compute, &conv->compute, error);
    return true;
}

static bool resolve_rank(const struct draft *draft, int *rank, struct error *error)
{
    const struct numbers *lists[] = {&draft->pad_before, &draft->pad_after, &draft->stride,
                                     &draft->dilation};
    int dims = 0;
    for (size_t i = 0; i < TENSOR_COUNT + COUNT_OF(lists); i++) {
        int count =
            i < TENSOR_COUNT ? draft->tensors[i].size.count : lists[i - TENSOR_COUNT]->count;
        if (count == 0)
            continue;
        count += i < TENSOR_COUNT ? 0 : 2;
        if (dims && count != dims)
            return error_set(error, ERROR_INPUT, "its parts have %d and %d dimensions", dims,
                             count);
        dims = count;
    }
    *rank = dims - 2;
    if (dims == 0)
        return error_set(error, ERROR_INPUT, "it has no shapes: %s", draft->why);
    if (*rank < 1 || *rank > RANK_MAX)
        return error_set(error, ERROR_INPUT, "its tensors have %d dimensions, not 3 to %d", dims,
                         DIMS_MAX);
    return true;
}

static int64_t number_at(const struct numbers *numbers, int index)
{
    return index < numbers->count ? numbers->value[index] : UNKNOWN;
}

static int64_t size_at(const struct draft *draft, enum tensor tensor, int index)
{
    return number_at(&draft->tensors[tensor].size, index);
}

static void resolve_key(struct resolution *resolution, enum key key, int component, int64_t value)
{
    if (value == UNKNOWN)
        resolution->missing[key] = true;
    else
        key_set(&resolution->conv, key, component, value);
}

/* A size that two tensors state. */
static bool resolve_shared(struct resolution *resolution, enum key key, int64_t first,
                           int64_t second, const char *tensors, struct error *error)
{
    if (first != UNKNOWN && second != UNKNOWN && first != second)
        return error_set(error, ERROR_INPUT, "its %s disagree: %s=%" PRId64 " and %s=%" PRId64,
                         tensors, key_name(key), first, key_name(key), second);
    resolve_key(resolution, key, 0, first != UNKNOWN ? first : second);
    return true;
}

static bool resolve_channels(const struct draft *draft, struct resolution *resolution,
                             struct error *error)
{
    int64_t c = size_at(draft, TENSOR_X, 1);
    int64_t group_c = size_at(draft, TENSOR_W, 1);
    int64_t groups = draft->groups;
    if (group_c != UNKNOWN && group_c < 1)
        return error_set(error, ERROR_INPUT, "its filter has %" PRId64 " channels", group_c);
    if (groups == UNKNOWN && c > 0 && group_c > 0)
        groups = MAX(c / group_c, 1);
    resolve_key(resolution, KEY_GROUPS, 0, groups);
    int64_t filter_c = groups > 0 && group_c > 0 ? saturate_multiply(group_c, groups) : UNKNOWN;
    return resolve_shared(resolution, KEY_C, c, filter_c, "input and filter", error) &&
           resolve_shared(resolution, KEY_K, size_at(draft, TENSOR_W, 0),
                          size_at(draft, TENSOR_Y, 1), "filter and output", error) &&
           resolve_shared(resolution, KEY_N, size_at(draft, TENSOR_X, 0),
                          size_at(draft, TENSOR_Y, 0), "input and output", error);
}

static bool is_size(int64_t value)
{
    return value >= 0 && value <= INT32_MAX;
}

void draft_size_transposed_output(struct draft *draft, const struct numbers *extra)
{
    struct numbers *x = &draft->tensors[TENSOR_X].size;
    *x = numbers_repeat(draft->tensors[TENSOR_W].size.count, UNKNOWN);
    for (int i = 0; i < x->count - 2; i++) {
        int64_t in = size_at(draft, TENSOR_Y, i + 2), filter = size_at(draft, TENSOR_W, i + 2);
        int64_t stride = number_at(&draft->stride, i), dilation = number_at(&draft->dilation, i);
        int64_t before = number_at(&draft->pad_before, i), after = number_at(&draft->pad_after, i);
        if (is_size(in) && is_size(filter) && is_size(stride) && is_size(dilation) &&
            is_size(before) && is_size(after) && is_size(number_at(extra, i)))
            x->value[i + 2] =
                (in - 1) * stride - before - after + (filter - 1) * dilation + 1 + extra->value[i];
    }
}

/* Only at stride 1 does the output's size fix the input's. */
static int64_t input_size(const struct draft *draft, int i)
{
    int64_t given = size_at(draft, TENSOR_X, i + 2);
    int64_t out = size_at(draft, TENSOR_Y, i + 2);
    int64_t filter = size_at(draft, TENSOR_W, i + 2);
    int64_t dilation = number_at(&draft->dilation, i);
    int64_t before = number_at(&draft->pad_before, i);
    int64_t after = number_at(&draft->pad_after, i);
    if (given != UNKNOWN || number_at(&draft->stride, i) != 1 || !is_size(out) ||
        !is_size(filter) || !is_size(dilation) || !is_size(before) || !is_size(after))
        return given;
    return out + (filter - 1) * dilation - before - after;
}

static void resolve_spatial(const struct draft *draft, struct resolution *resolution)
{
    for (int i = 0; i < resolution->conv.rank; i++) {
        resolve_key(resolution, KEY_IN, i, input_size(draft, i));
        resolve_key(resolution, KEY_FILTER, i, size_at(draft, TENSOR_W, i + 2));
        resolve_key(resolution, KEY_PAD, 2 * i, number_at(&draft->pad_before, i));
        resolve_key(resolution, KEY_PAD, 2 * i + 1, number_at(&draft->pad_after, i));
        resolve_key(resolution, KEY_STRIDE, i, number_at(&draft->stride, i));
        resolve_key(resolution, KEY_DILATION, i, number_at(&draft->dilation, i));
    }
}

static bool has_strides(const struct draft_tensor *tensor)
{
    return tensor->size.count > 2 && tensor->stride.count == tensor->size.count;
}

/* With one channel or one position both layouts fit; then the unused strides are only a hint. */
static enum layout prevailing_layout(const struct draft *draft)
{
    static const enum tensor order[] = {TENSOR_W, TENSOR_X, TENSOR_Y};
    enum layout hint = LAYOUT_COUNT;
    for (size_t t = 0; t < COUNT_OF(order); t++) {
        const struct draft_tensor *tensor = &draft->tensors[order[t]];
        if (!has_strides(tensor))
            continue;
        const int64_t *stride = tensor->stride.value;
        for (int i = 2; i < tensor->size.count; i++)
            if (tensor->size.value[1] > 1 && tensor->size.value[i] > 1)
                return stride[1] < stride[i] ? LAYOUT_NHWC : LAYOUT_NCHW;
        if (hint != LAYOUT_NHWC)
            hint = stride[1] < stride[2] ? LAYOUT_NHWC : LAYOUT_NCHW;
    }
    return hint;
}

static void resolve_layout(const struct draft *draft, struct resolution *resolution)
{
    enum layout layout = draft->layout != LAYOUT_COUNT ? draft->layout : prevailing_layout(draft);
    struct conv_case *conv = &resolution->conv;
    resolution->layout_assumed = layout == LAYOUT_COUNT;
    conv->layout = conv->wlayout = conv->ylayout = layout == LAYOUT_COUNT ? LAYOUT_NCHW : layout;
}

static void resolve_strides(const struct draft *draft, struct resolution *resolution)
{
    static const enum tensor order[] = {TENSOR_W, TENSOR_X, TENSOR_Y};
    for (size_t t = 0; t < COUNT_OF(order); t++) {
        const struct draft_tensor *tensor = &draft->tensors[order[t]];
        if (has_strides(tensor) &&
            !case_set_strides(&resolution->conv, order[t], tensor->stride.value, NULL))
            lost_add(&resolution->lost,
                     "strides that are neither nchw nor nhwc: that tensor is packed instead");
    }
}

static bool check_output(const struct draft *draft, const struct conv_case *conv,
                         struct error *error)
{
    struct text stated = {0};
    struct text computed = {0};
    bool agree = true;
    for (int i = 0; i < conv->rank; i++) {
        int64_t size = size_at(draft, TENSOR_Y, i + 2);
        agree &= size == UNKNOWN || size == case_output_size(conv, i);
        text_printf(&stated, "%s%" PRId64, i ? "x" : "", size);
        text_printf(&computed, "%s%" PRId64, i ? "x" : "", case_output_size(conv, i));
    }
    if (!agree)
        error_set(error, ERROR_INPUT,
                  "its output is %s, but in=%s filter=%s pad=%s stride=%s dilation=%s give %s",
                  text_string(&stated), key_format(conv, KEY_IN).text,
                  key_format(conv, KEY_FILTER).text, key_format(conv, KEY_PAD).text,
                  key_format(conv, KEY_STRIDE).text, key_format(conv, KEY_DILATION).text,
                  text_string(&computed));
    text_free(&stated);
    text_free(&computed);
    return agree;
}

/* Checks what is known of a partial convolution, by giving the rest values that fit. */
static bool check_partial(const struct resolution *resolution, struct error *error)
{
    struct conv_case conv = resolution->conv;
    if (resolution->missing[KEY_C])
        conv.c = conv.groups;
    if (resolution->missing[KEY_K])
        conv.k = conv.groups;
    if (resolution->missing[KEY_DTYPE])
        key_reset(&conv, KEY_COMPUTE);
    if (resolution->missing[KEY_IN] || resolution->missing[KEY_PAD])
        for (int i = 0; i < conv.rank; i++)
            if (is_size(conv.filter[i]) && is_size(conv.dilation[i]) && conv.filter[i] > 0)
                conv.in[i] = case_filter_extent(&conv, i);
    return case_validate(&conv, error);
}

/* Exact data takes only these factors. */
static bool is_exact(double factor)
{
    int exponent;
    return factor == 0 || frexp(fabs(factor), &exponent) == 0.5;
}

bool draft_resolve(const struct draft *draft, struct resolution *resolution, struct error *error)
{
    int rank = 0;
    if (draft->vectorised)
        return refuse_vectors(error);
    if (!resolve_rank(draft, &rank, error))
        return false;
    *resolution = (struct resolution){
        .conv = case_default((enum op)__builtin_ctz(draft->ops), DTYPE_F32, rank)};
    struct conv_case *conv = &resolution->conv;
    if (!resolve_types(draft, resolution, error) || !resolve_channels(draft, resolution, error))
        return false;
    resolve_spatial(draft, resolution);
    resolve_layout(draft, resolution);
    conv->mode = draft->mode;
    conv->align = draft->align;
    conv->alpha = draft->alpha;
    conv->beta = draft->beta;
    chain_fold(&draft->chain, conv, &resolution->lost);
    if (!is_exact(conv->alpha) || !is_exact(conv->beta) || !is_exact(conv->zscale) ||
        !is_exact(conv->slope))
        conv->data = DATA_REAL;

    resolution->complete = !memchr(resolution->missing, true, sizeof resolution->missing);
    if (!resolution->complete)
        return check_partial(resolution, error);
    if (!case_validate(conv, error) || !check_output(draft, conv, error))
        return false;
    resolve_strides(draft, resolution);
    return true;
}
