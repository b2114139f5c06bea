/* PyTorch's functions and layers, other than convolutions: the shapes between one and the next.
 *
 * A layer and its function, such as `MaxPool2d` and `max_pool2d`, are one entry: the layer keeps
 * its arguments and later calls the function with an input before them. */
#include "import/python/python.h"

#include "spec/saturate.h"

#include <ctype.h>
#include <math.h>

/* These hand back what they are given, as far as shapes go. */
static const char wrappers[] = "Parameter Variable compile script DataParallel "
                               "DistributedDataParallel DDP weight_norm spectral_norm device";

typedef bool (*shape_rule)(struct python *python, struct abstract_tensor *tensor, int rank,
                           const struct call *call);

static bool is_absent(const struct value *value)
{
    return !value || value->kind == KIND_NONE;
}

static bool is_small(int64_t number)
{
    return number >= 0 && number <= INT32_MAX;
}

static bool keep_shape(struct python *python, struct abstract_tensor *tensor, int rank,
                       const struct call *call)
{
    (void)python, (void)tensor, (void)rank, (void)call;
    return true;
}

static bool pool(struct python *python, struct abstract_tensor *tensor, int rank,
                 const struct call *call)
{
    static const char signature[] = "input kernel_size stride padding";
    static const char *const unfollowed[] = {"dilation", "ceil_mode", "return_indices"};
    for (size_t i = 0; i < COUNT_OF(unfollowed); i++) {
        const struct value *value = call_argument(python, call, signature, unfollowed[i]);
        if (call->count > 4 ||
            (value && (value->kind != KIND_INTEGER || value->integer != (i == 0))))
            return false;
    }
    const struct value *size = call_argument(python, call, signature, "kernel_size");
    const struct value *step = call_argument(python, call, signature, "stride");
    struct numbers kernel = numbers_of(size, rank, UNKNOWN, &tensor->culprit);
    struct numbers stride =
        numbers_of(is_absent(step) ? size : step, rank, UNKNOWN, &tensor->culprit);
    struct numbers padding =
        numbers_of(call_argument(python, call, signature, "padding"), rank, 0, &tensor->culprit);
    for (int i = 0; i < rank; i++) {
        int64_t *extent = &tensor->size.value[tensor->size.count - rank + i];
        bool known = is_small(*extent) && is_small(kernel.value[i]) && is_small(padding.value[i]) &&
                     stride.value[i] > 0 && *extent + 2 * padding.value[i] >= kernel.value[i];
        *extent = known ? (*extent + 2 * padding.value[i] - kernel.value[i]) / stride.value[i] + 1
                        : UNKNOWN;
    }
    return rank > 0;
}

static bool resize(struct python *python, struct abstract_tensor *tensor, int rank,
                   const struct call *call)
{
    static const char signature[] = "input size scale_factor";
    const struct value *size = call_argument(python, call, signature, "size");
    const struct value *scale = call_argument(python, call, signature, "scale_factor");
    size = size ? size : call_argument(python, call, "", "output_size");
    rank = rank ? rank : MAX(tensor->size.count - 2, 0);
    struct numbers sizes = numbers_of(size, rank, UNKNOWN, &tensor->culprit);
    for (int i = 0; i < rank; i++) {
        int64_t *extent = &tensor->size.value[tensor->size.count - rank + i];
        const struct value *factor =
            scale && scale->kind == KIND_LIST && scale->count == rank ? scale->items[i] : scale;
        double by = !factor                     ? 0
                    : factor->kind == KIND_REAL ? factor->real
                                                : (double)factor->integer;
        bool scaled = is_absent(size) && is_small(*extent) && by > 0 && by < 1e6;
        *extent = scaled ? (int64_t)floor((double)*extent * by) : sizes.value[i];
    }
    return sizes.count == rank;
}

/* Amounts come in pairs, from the last dimension back. */
static bool pad(struct python *python, struct abstract_tensor *tensor, int rank,
                const struct call *call)
{
    const struct value *amounts =
        call_argument(python, call, "input pad", rank && call->count < 2 ? "padding" : "pad");
    if (!amounts)
        return false;
    bool listed = amounts->kind == KIND_LIST;
    int count = listed ? amounts->count : 2 * rank;
    if (count == 0 || count > 2 * tensor->size.count)
        return false;
    for (int i = 0; i < count; i++) {
        int64_t *extent = &tensor->size.value[tensor->size.count - 1 - i / 2];
        const struct value *amount = listed ? amounts->items[i] : amounts;
        bool known = is_small(*extent) && amount->kind == KIND_INTEGER && is_small(amount->integer);
        *extent = known ? *extent + amount->integer : UNKNOWN;
    }
    return true;
}

/* Named in lower case, without underscores or a final `2d`. */
static const struct {
    const char *names;
    shape_rule rule;
} shape_rules[] = {
    {"relu relu6 leakyrelu prelu elu selu gelu silu mish sigmoid tanh hardswish hardsigmoid "
     "hardtanh softplus softmax identity dropout batchnorm syncbatchnorm instancenorm groupnorm "
     "layernorm clamp abs",
     keep_shape},
    {"maxpool avgpool", pool},
    {"adaptiveavgpool adaptivemaxpool interpolate upsample", resize},
    {"pad zeropad constantpad reflectionpad replicationpad", pad},
};

static shape_rule find_rule(struct span name, int *rank)
{
    char plain[32];
    size_t length = 0;
    struct span stem;
    *rank = name_rank(name, &stem);
    for (const char *at = stem.at; at != stem.end && length < sizeof plain; at++)
        if (*at != '_')
            plain[length++] = (char)tolower((unsigned char)*at);
    for (size_t i = 0; i < COUNT_OF(shape_rules); i++)
        if (name_among((struct span){plain, plain + length}, shape_rules[i].names))
            return shape_rules[i].rule;
    return NULL;
}

static struct value *apply_rule(struct python *python, struct span name, const struct call *call)
{
    int rank;
    shape_rule rule = find_rule(name, &rank);
    struct value *input = call_argument(python, call, "input", "input");
    if (!rule || !input || input->kind != KIND_TENSOR)
        return rule && input && input->kind == KIND_UNKNOWN ? input : NULL;
    struct abstract_tensor tensor = *input->tensor;
    if (tensor.size.count <= rank || !rule(python, &tensor, rank, call))
        tensor.size.count = rule == keep_shape ? tensor.size.count : 0;
    if (!tensor.culprit.at && rule != keep_shape)
        tensor.culprit = call->text;
    return value_tensor(python, &tensor);
}

static struct value *concatenate(struct python *python, const struct call *call)
{
    const struct value *parts = call_argument(python, call, "tensors dim", "tensors");
    const struct value *along = call_argument(python, call, "tensors dim", "dim");
    if (!parts || parts->kind != KIND_LIST || !parts->count ||
        (along && along->kind != KIND_INTEGER) ||
        member_find(python, call->keywords, name_span("axis")))
        return NULL;
    struct abstract_tensor whole = tensor_of(parts->items[0]);
    int64_t dimension = along ? along->integer : 0;
    if (dimension < -whole.size.count || dimension >= whole.size.count)
        return NULL;
    dimension = (dimension + whole.size.count) % whole.size.count;
    int64_t *total = &whole.size.value[dimension];
    for (int i = 1; i < parts->count; i++) {
        struct numbers part = tensor_of(parts->items[i]).size;
        bool known = part.count == whole.size.count && *total >= 0 && part.value[dimension] >= 0;
        *total = known ? saturate_add(*total, part.value[dimension]) : UNKNOWN;
    }
    whole.culprit = whole.culprit.at ? whole.culprit : call->text;
    return value_tensor(python, &whole);
}

/* Its tensor only carries the type. `torch.cuda.amp.autocast` takes `enabled` first. */
static struct value *make_autocast(struct python *python, const struct call *call)
{
    bool flag_first = call->count && call->positional[0]->kind == KIND_INTEGER;
    const char *signature = flag_first ? "enabled dtype" : "device_type dtype enabled";
    const struct value *type = call_argument(python, call, signature, "dtype");
    const struct value *enabled = call_argument(python, call, signature, "enabled");
    const struct value *device = call_argument(python, call, signature, "device_type");
    struct abstract_tensor carrier = {.type = {TYPING_NAMED, name_span("float16")}};
    int truth = enabled ? value_truth(enabled) : 1;
    if (!is_absent(type))
        carrier.type = type_of(type);
    if (truth < 0)
        carrier.type = (struct element_type){TYPING_UNKNOWN, enabled->text};
    if (truth == 0 || (device && device->kind == KIND_STRING && span_equals(device->text, "cpu")))
        carrier.type = (struct element_type){0};
    struct value *autocast = value_tensor(python, &carrier);
    autocast->kind = KIND_AUTOCAST;
    return autocast;
}

static struct value *make_layer(struct python *python, struct span name, const struct call *call)
{
    struct value *layer =
        value_list(python, call->positional, span_equals(name, "Sequential") ? call->count : 0);
    layer->kind = KIND_LAYER;
    layer->text = name;
    layer->call = python_allocate(python, sizeof *call);
    *layer->call = *call;
    if (layer->count == 1 && layer->items[0]->kind == KIND_DICTIONARY) {
        layer->members = layer->items[0]->members;
        layer->count = 0;
    }
    return layer;
}

static struct value *change_defaults(struct python *python, struct span name, struct value *first)
{
    if (name_among(name, "set_default_dtype set_default_tensor_type"))
        python->default_type = type_of(first);
    if (name_among(name, "set_default_device set_default_tensor_type"))
        python->default_device = DEVICE_UNKNOWN;
    return NULL;
}

/* `torch.reshape(x, sizes)` is `x.reshape(sizes)`. */
static struct value *call_as_method(struct python *python, struct span name,
                                    const struct call *call)
{
    struct call rest = {.count = call->count - 1,
                        .keywords = call->keywords,
                        .doubt = call->doubt,
                        .text = call->text};
    for (int i = 0; i < rest.count; i++)
        rest.positional[i] = call->positional[i + 1];
    return tensor_method(python, call->positional[0], name, &rest);
}

struct value *torch_call(struct python *python, struct value *callee, const struct call *call)
{
    struct span name = callee->text;
    struct value *first = call->count ? call->positional[0] : NULL;
    struct value *result = tensor_create(python, callee, call);
    if (callee->kind == KIND_NUMPY && name_among(name, "default_rng RandomState Generator"))
        return callee; /* whose methods are the functions of `numpy.random` */
    if (result || callee->kind == KIND_NUMPY || span_length(name) == 0)
        return result;
    if ((result = builtin_call(python, name, call)) ||
        (result = convolution_create(python, callee, call)) ||
        (result = quantized_pack(python, callee, call)) ||
        (result = convolution_call(python, callee, call)))
        return result;
    if (name_among(name, "is_available is_bf16_supported"))
        return value_integer(python, 1);
    if (span_equals(name, "autocast"))
        return make_autocast(python, call);
    if (name_among(name, "cat concat"))
        return concatenate(python, call);
    if (first && name_among(name, wrappers))
        return first;
    if (first && name_among(name, "as_strided reshape permute transpose unsqueeze clone"))
        return call_as_method(python, name, call);
    if (first && name_among(name, "quantize_per_tensor quantize_per_channel")) {
        struct abstract_tensor quantized = tensor_of(first);
        const struct value *type =
            call_argument(python, call,
                          span_has(name, "channel") ? "input scales zero_points axis dtype"
                                                    : "input scale zero_point dtype",
                          "dtype");
        quantized.type =
            type_named(name_span(type && span_equals(type->text, "quint8") ? "quint8" : "qint8"));
        return value_tensor(python, &quantized);
    }
    if (first && span_equals(name, "trace") && call->count == 2) {
        struct value *example = call->positional[1];
        call_with(python, first, example->count == 1 ? example->items[0] : example, call->text);
        return first;
    }
    int rank;
    if (isupper((unsigned char)*name.at) &&
        (find_rule(name, &rank) || span_equals(name, "Sequential")))
        return make_layer(python, name, call);
    result = apply_rule(python, name, call);
    return result || !first ? result : change_defaults(python, name, first);
}

struct value *layer_apply(struct python *python, struct value *layer, const struct call *call)
{
    struct value *input = call_argument(python, call, "input", "input");
    if (!layer->call)
        return convolution_apply(python, layer, call);
    if (!input || layer->call->count == ARGUMENTS_MAX)
        return NULL;
    if (span_equals(layer->text, "Sequential")) {
        input = layer->call->doubt ? layer->call->doubt : input;
        for (int i = 0; i < layer->count; i++)
            input = call_with(python, layer->items[i], input, call->text);
        for (const struct binding *member = layer->members; member; member = member->next)
            input = call_with(python, member->value, input, call->text);
        return input;
    }
    struct call whole = *layer->call;
    whole.positional[0] = input;
    for (int i = 0; i < layer->call->count; i++)
        whole.positional[i + 1] = layer->call->positional[i];
    whole.count++;
    return apply_rule(python, layer->text, &whole);
}

/* A module is converted in place, with all that it holds. */
static void convert_module(struct python *python, struct value *module, struct span method,
                           const struct call *call)
{
    if (module->busy || python->nesting > NESTING_MAX || (python->budget -= 16) <= 0 ||
        (module->kind != KIND_LAYER && module->kind != KIND_INSTANCE && module->kind != KIND_LIST))
        return;
    module->busy = true;
    python->nesting++;
    for (int i = 0; i < module->count; i++)
        convert_module(python, module->items[i], method, call);
    for (const struct binding *member = module->members; member; member = member->next) {
        struct abstract_tensor tensor = tensor_of(member->value);
        if (member->value->kind == KIND_TENSOR && tensor_convert(&tensor, method, call))
            member_set(python, module, member->name, value_tensor(python, &tensor));
        else
            convert_module(python, member->value, method, call);
    }
    python->nesting--;
    module->busy = false;
}

struct value *module_method(struct python *python, struct value *module, struct span method,
                            const struct call *call)
{
    if (span_equals(method, "forward"))
        return module->kind == KIND_LAYER ? layer_apply(python, module, call) : NULL;
    if (name_among(method, "add_module register_buffer register_parameter") && call->count >= 2)
        member_set(python, module, call->positional[0]->text, call->positional[1]);
    else if (module->call && name_among(method, "append extend insert pop"))
        module->call->doubt = value_new(python, KIND_UNKNOWN, call->text);
    else if (tensor_convert(&(struct abstract_tensor){0}, method, call))
        convert_module(python, module, method, call);
    else if (!name_among(method, "eval train requires_grad_ apply"))
        return NULL;
    return module;
}
