/* PyTorch's convolutions, as layers and as functions, turned into drafts.
 *
 * A transposed convolution is the backward-data pass of the plain one whose input is its
 * output, and its weight already has that one's shape. */
#include "import/python/python.h"

#include <stdio.h>
#include <string.h>

/* What a layer keeps as attributes, which a script may read or change. */
static const char *const attributes[] = {"in_channels",    "out_channels", "kernel_size",
                                         "stride",         "padding",      "dilation",
                                         "output_padding", "groups",       "padding_mode"};

struct convolution {
    struct python *python;
    const struct call *call; /* its keywords hold a layer's attributes */
    const struct form *form;
    int rank;
    bool transposed, quantized;
    struct abstract_tensor input, weight;
    struct span culprit;
    struct use use;
};

static struct value *argument(const struct convolution *convolution, const char *name)
{
    if (!name_among(name_span(name), convolution->form->signature))
        return NULL;
    return call_argument(convolution->python, convolution->call, convolution->form->signature,
                         name);
}

static struct numbers numbers_argument(struct convolution *convolution, const char *name, int count,
                                       int64_t usual)
{
    return numbers_of(argument(convolution, name), count, usual, &convolution->culprit);
}

static bool is_size(int64_t number)
{
    return number >= 0 && number <= CASE_SIZE_MAX;
}

static bool is_step(int64_t number)
{
    return number >= 1 && number <= 1 << 20;
}

static void assume(struct convolution *convolution, enum assumption assumption)
{
    convolution->use.assumptions |= 1U << assumption;
}

static void read_padding(struct convolution *convolution)
{
    struct draft *draft = &convolution->use.draft;
    const struct value *padding = argument(convolution, "padding");
    bool named = padding && padding->kind == KIND_STRING && name_among(padding->text, "same valid");
    draft->pad_before = draft->pad_after =
        named ? numbers_repeat(convolution->rank, 0)
              : numbers_argument(convolution, "padding", convolution->rank, 0);
    for (int i = 0; named && span_equals(padding->text, "same") && i < convolution->rank; i++) {
        int64_t filter = convolution->weight.size.value[i + 2], dilation = draft->dilation.value[i];
        bool known = is_size(filter) && is_step(dilation);
        int64_t total = known ? (filter - 1) * dilation : 0;
        draft->pad_before.value[i] = known ? total / 2 : UNKNOWN;
        draft->pad_after.value[i] = known ? total - total / 2 : UNKNOWN;
        if (total % 2)
            assume(convolution, ASSUMED_UNEVEN_PADDING);
    }
}

/* cuDNN only pads with zeros, so for any other mode PyTorch hands it a padded copy. */
static void apply_padding_mode(struct convolution *convolution)
{
    struct draft *draft = &convolution->use.draft;
    const struct value *mode = argument(convolution, "padding_mode");
    if (!mode || mode->kind != KIND_STRING || span_equals(mode->text, "zeros"))
        return;
    for (int i = 0; i < convolution->rank; i++) {
        int64_t *size = &convolution->input.size.value[i + 2];
        int64_t before = draft->pad_before.value[i], after = draft->pad_after.value[i];
        *size =
            is_size(*size) && is_size(before) && is_size(after) ? *size + before + after : UNKNOWN;
    }
    draft->pad_before = draft->pad_after = numbers_repeat(convolution->rank, 0);
    convolution->use.assumptions &= ~(1U << ASSUMED_UNEVEN_PADDING);
    assume(convolution, ASSUMED_PADDED_INPUT);
}

static struct numbers output_sizes(struct convolution *convolution)
{
    const struct draft *draft = &convolution->use.draft;
    const int64_t *in = convolution->input.size.value, *weight = convolution->weight.size.value;
    struct numbers extra = numbers_argument(convolution, "output_padding", convolution->rank, 0);
    struct numbers out = numbers_repeat(convolution->rank + 2, UNKNOWN);
    out.value[0] = in[0];
    if (!convolution->transposed)
        out.value[1] = weight[0];
    else if (is_size(weight[1]) && is_step(draft->groups))
        out.value[1] = weight[1] * draft->groups;
    for (int i = 0; i < convolution->rank; i++) {
        int64_t stride = draft->stride.value[i], dilation = draft->dilation.value[i];
        int64_t before = draft->pad_before.value[i], after = draft->pad_after.value[i];
        if (!is_size(in[i + 2]) || !is_size(weight[i + 2]) || !is_step(stride) ||
            !is_step(dilation) || !is_size(before) || !is_size(after) || !is_size(extra.value[i]))
            continue;
        int64_t overhang = (weight[i + 2] - 1) * dilation + 1 - before - after;
        if (convolution->transposed)
            out.value[i + 2] = (in[i + 2] - 1) * stride + overhang + extra.value[i];
        else if (in[i + 2] >= overhang)
            out.value[i + 2] = (in[i + 2] - overhang) / stride + 1;
    }
    return out;
}

static void blame(struct text *why, struct span culprit)
{
    char name[48], quoted[56];
    bool whole = span_copy(span_before(culprit, "\n"), name, sizeof name);
    for (char *tab = name; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    snprintf(quoted, sizeof quoted, "`%s%s`", name, whole ? "" : "...");
    if (*name && !strstr(text_string(why), quoted))
        text_printf(why, "%s%s", why->length ? ", " : "not a literal: ", quoted);
}

static void explain(struct convolution *convolution, struct element_type type, bool applied)
{
    struct text why = {0};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const struct value *value = argument(convolution, attributes[i]);
        if (value && value->kind == KIND_UNKNOWN)
            blame(&why, value->text);
    }
    blame(&why, convolution->weight.culprit);
    blame(&why, convolution->culprit);
    for (int i = 0; i < convolution->input.size.count; i++)
        if (convolution->input.size.value[i] == UNKNOWN)
            blame(&why, convolution->input.culprit);
    if (type.typing == TYPING_UNKNOWN)
        blame(&why, type.name);
    if (!applied)
        text_printf(&why, "%sthe script gives the layer no input", why.length ? "; " : "");
    if (convolution->transposed)
        text_printf(&why, "%sin= is the size of a transposed layer's output",
                    why.length ? "; " : "");
    string_copy(convolution->use.draft.why, REASON_MAX,
                why.length ? why.data : "the script does not say");
    text_free(&why);
}

/* Gives both tensors the layer's dimensions, so that what is known of either can be kept. */
static bool fit_dimensions(struct convolution *convolution)
{
    struct numbers *input = &convolution->input.size;
    int dims = convolution->rank + 2;
    bool unbatched = input->count == dims - 1;
    convolution->use.vague = input->count == 0 && convolution->weight.size.count == 0;
    if (unbatched) {
        memmove(input->value + 1, input->value, (size_t)input->count++ * sizeof *input->value);
        input->value[0] = 1;
        tensor_set_layout(&convolution->input, LAYOUT_NCHW);
    }
    struct abstract_tensor *tensors[] = {&convolution->input, &convolution->weight};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        bool last = tensor_is_channels_last(tensors[i]);
        if (tensors[i]->size.count)
            continue;
        tensors[i]->size = numbers_repeat(dims, UNKNOWN);
        tensor_set_layout(tensors[i], last ? LAYOUT_NHWC : LAYOUT_NCHW);
    }
    return unbatched;
}

static struct abstract_tensor describe_output(struct convolution *convolution)
{
    const struct abstract_tensor *input = &convolution->input, *weight = &convolution->weight;
    struct abstract_tensor output = {
        .size = output_sizes(convolution),
        .type = type_choose(input->type, weight->type, convolution->python->autocast,
                            &convolution->use.assumptions),
        .device = input->device == weight->device ? input->device : DEVICE_UNKNOWN,
        .culprit = input->culprit.at    ? input->culprit
                   : weight->culprit.at ? weight->culprit
                                        : convolution->culprit,
    };
    if (convolution->quantized) /* an input of quint8 decides, for cuDNN has no such type */
        output.type = type_is_quantized(input->type) ? input->type : type_named(name_span("qint8"));
    bool last =
        convolution->quantized || tensor_is_channels_last(input) || tensor_is_channels_last(weight);
    tensor_set_layout(&output, last ? LAYOUT_NHWC : LAYOUT_NCHW);
    output.place_unknown = !last && (input->place_unknown || weight->place_unknown);
    return output;
}

static struct value *convolve(struct convolution *convolution, bool applied, bool sized)
{
    struct python *python = convolution->python;
    struct use *use = &convolution->use;
    struct draft *draft = &use->draft;
    *draft = draft_start("PyTorch script", 0, EVIDENCE_SCRIPT);
    bool unbatched = fit_dimensions(convolution);
    draft->ops = 1U << (convolution->transposed ? OP_DGRAD : convolution->form->gradient);
    epilogue_describe((struct fused_arguments){.quantized = convolution->quantized,
                                               .relu = convolution->form->relu,
                                               .bias = argument(convolution, "bias"),
                                               .z = argument(convolution, "z"),
                                               .alpha = argument(convolution, "alpha")},
                      &draft->chain);
    draft->groups = numbers_argument(convolution, "groups", 1, 1).value[0];
    draft->stride = numbers_argument(convolution, "stride", convolution->rank, 1);
    draft->dilation = numbers_argument(convolution, "dilation", convolution->rank, 1);
    read_padding(convolution);
    apply_padding_mode(convolution);

    struct abstract_tensor output = describe_output(convolution);
    for (int i = 2; sized && i < output.size.count; i++)
        output.size.value[i] = UNKNOWN;
    draft->tensors[convolution->transposed ? TENSOR_Y : TENSOR_X].size = convolution->input.size;
    draft->tensors[convolution->transposed ? TENSOR_X : TENSOR_Y].size = output.size;
    draft->tensors[TENSOR_W].size = convolution->weight.size;
    if (!output.place_unknown)
        draft->layout = tensor_is_channels_last(&output) ? LAYOUT_NHWC : LAYOUT_NCHW;
    if (output.type.typing != TYPING_UNKNOWN)
        draft_set_type(draft->tensors[TENSOR_W].type, output.type.name);
    explain(convolution, output.type, applied);
    use->device = output.device;
    use->assumptions |= python->assumptions | (applied ? 0 : 1U << ASSUMED_ALL_PASSES);
    ARRAY_PUSH(&python->uses, *use);
    python->budget -= (int64_t)sizeof *use;

    if (unbatched) {
        memmove(output.size.value, output.size.value + 1,
                (size_t)--output.size.count * sizeof(int64_t));
        tensor_set_layout(&output, LAYOUT_NCHW);
    }
    return value_tensor(python, &output);
}

/* A gradient's call gives only the sizes of the tensor that it computes. */
static struct abstract_tensor operand(struct convolution *convolution, const char *name,
                                      const char *sizes_name)
{
    const struct value *sizes = argument(convolution, sizes_name);
    if (!sizes)
        return tensor_of(argument(convolution, name));
    struct abstract_tensor tensor = tensor_of(argument(convolution, "grad_output"));
    bool last = tensor_is_channels_last(&tensor), listed = sizes->kind == KIND_LIST;
    tensor.culprit = listed ? (struct span){0} : sizes->text;
    tensor.size =
        numbers_of(sizes, listed ? MIN(sizes->count, DIMS_MAX) : 0, UNKNOWN, &tensor.culprit);
    tensor_set_layout(&tensor, last ? LAYOUT_NHWC : LAYOUT_NCHW);
    return tensor;
}

struct value *convolution_call(struct python *python, const struct value *callee,
                               const struct call *call)
{
    const struct call *unpacked = quantized_unpack(python, callee, call);
    struct convolution convolution = {.python = python,
                                      .call = unpacked ? unpacked : call,
                                      .quantized = callee->quantized,
                                      .use.mark = call->text.at};
    /* A quantised call has further keywords, for its output's scale. */
    const struct form *form =
        form_find(callee->text, false, callee->quantized ? NULL : call, &convolution.rank);
    convolution.form = form;
    if (!form || !argument(&convolution, form->gradient ? "grad_output" : "weight"))
        return NULL;
    convolution.input = operand(&convolution, "input", "input_size");
    convolution.weight = operand(&convolution, "weight", "weight_size");
    if (!form->ranked)
        convolution.rank = (convolution.weight.size.count ? convolution.weight.size.count
                                                          : convolution.input.size.count) -
                           2;
    const struct value *transposed = argument(&convolution, "transposed");
    if (convolution.rank < 1 || (transposed && value_truth(transposed) < 0))
        return NULL;
    convolution.transposed = form->transposed || (transposed && value_truth(transposed));
    convolution.use.backward = form->backward;
    convolution.use.one_gradient = form->gradient != OP_FWD;
    struct value *output = convolve(&convolution, true, false);
    if (form->gradient)
        return value_tensor(python,
                            form->gradient == OP_DGRAD ? &convolution.input : &convolution.weight);
    return form->backward ? NULL : output;
}

static struct abstract_tensor make_weight(struct convolution *convolution, const struct call *call)
{
    struct python *python = convolution->python;
    int64_t in = numbers_argument(convolution, "in_channels", 1, UNKNOWN).value[0];
    int64_t out = numbers_argument(convolution, "out_channels", 1, UNKNOWN).value[0];
    struct numbers kernel =
        numbers_argument(convolution, "kernel_size", convolution->rank, UNKNOWN);
    int64_t groups = numbers_argument(convolution, "groups", 1, 1).value[0];
    int64_t shared = convolution->transposed ? out : in;
    struct abstract_tensor weight = {
        .size = {MIN(kernel.count + 2, DIMS_MAX),
                 {convolution->transposed ? in : out,
                  is_size(shared) && groups > 0 && shared % groups == 0 ? shared / groups
                                                                        : UNKNOWN}},
        .type = python->default_type,
        .device = python->default_device,
        .culprit = convolution->culprit,
    };
    memcpy(weight.size.value + 2, kernel.value, RANK_MAX * sizeof *kernel.value);
    tensor_set_layout(&weight, LAYOUT_NCHW);
    tensor_convert(&weight, name_span("clone"), call); /* for `device=` and `dtype=` */
    return weight;
}

struct value *convolution_create(struct python *python, const struct value *callee,
                                 const struct call *call)
{
    struct span name = callee->text;
    struct convolution convolution = {.python = python, .call = call};
    const struct form *form = form_find(name, true, call, &convolution.rank);
    if (!form)
        return NULL;
    convolution.form = form;
    convolution.transposed = form->transposed;
    const struct value *channels = argument(&convolution, "out_channels");
    if (!channels || channels == call->doubt || !argument(&convolution, "kernel_size"))
        return NULL; /* a mention in prose */
    struct value *layer = value_new(python, KIND_LAYER, name);
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        struct value *value = argument(&convolution, attributes[i]);
        member_set(python, layer, name_span(attributes[i]),
                   value ? value : value_new(python, KIND_NONE, name));
    }
    struct abstract_tensor weight = make_weight(&convolution, call);
    weight.type = callee->quantized ? type_named(name_span("qint8")) : weight.type;
    member_set(python, layer, name_span("weight"), value_tensor(python, &weight));
    layer->quantized = callee->quantized;
    struct value *bias = argument(&convolution, "bias");
    if (layer->quantized)
        member_set(python, layer, name_span("bias"), bias ? bias : value_integer(python, 1));
    layer->owner = value_new(python, KIND_UNKNOWN, call->text);
    ARRAY_PUSH(&python->definitions, layer);
    return layer;
}

struct value *convolution_apply(struct python *python, struct value *layer, const struct call *call)
{
    struct value *input = call_argument(python, call, "input", "input");
    struct call attributed = {.keywords = layer};
    struct convolution convolution = {
        .python = python,
        .call = &attributed,
        .quantized = layer->quantized,
        .input = tensor_of(input),
        .weight = tensor_of(member_find(python, layer, name_span("weight"))),
        .use.mark = layer->owner->text.at,
    };
    const struct form *form = form_find(layer->text, true, NULL, &convolution.rank);
    convolution.form = form;
    convolution.transposed = form->transposed;
    layer->used = true;
    int64_t channels = numbers_argument(&convolution, "in_channels", 1, UNKNOWN).value[0];
    if (convolution.input.size.count == 0) {
        fit_dimensions(&convolution);
        convolution.input.size.value[1] = channels;
    }
    bool sized = call->count > 1 || member_find(python, call->keywords, name_span("output_size"));
    if (sized)
        convolution.culprit = name_span("output_size");
    return convolve(&convolution, input != NULL, sized);
}
