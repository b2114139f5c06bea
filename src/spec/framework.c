/* These follow the source of PyTorch 2.11, XLA of early 2026 and ONNX Runtime 1.20, each with its
 * default precision, under which f32 may use TF32. */
#include "spec/framework.h"

#include "base/memory.h"
#include "spec/epilogue.h"
#include "spec/framework_graph.h"
#include "spec/operand.h"
#include "spec/saturate.h"

enum { ALL_PLANS = 1 << 16, HOPPER = 90 };

static bool any_above_one(const int64_t values[], int rank)
{
    for (int d = 0; d < rank; d++) {
        if (values[d] > 1)
            return true;
    }
    return false;
}

/* The shapes of channels-first depthwise layers for which PyTorch prefers cuDNN to its own kernel.
 */
static bool pytorch_sends_depthwise(const struct conv_case *conv)
{
    if (case_shape(conv, TENSOR_X).elements >= INT32_MAX ||
        case_shape(conv, TENSOR_W).elements >= INT32_MAX)
        return true;
    if (conv->dtype != DTYPE_F16 || conv->rank == 3 || conv->c < 32 ||
        any_above_one(conv->dilation, conv->rank))
        return false;
    int last = conv->rank - 1;
    int64_t width = conv->in[last], filter = conv->filter[last], stride = conv->stride[last];
    bool one_row = conv->rank == 1 || conv->in[0] == 1;
    if (one_row && stride == 1)
        return true;
    bool square =
        filter == (conv->rank == 1 ? 1 : conv->filter[0]) && (one_row || stride == conv->stride[0]);
    if (!square || (filter != 1 && filter != 3 && filter != 5) || width < 7 || stride > 2)
        return false;
    if (stride == 1)
        return true;
    if (filter == 1)
        return conv->n == 1 ? width <= 28 : conv->n <= 16 && conv->c >= 128 && width == 7;
    return conv->n == 1 || conv->c >= 512 || (conv->c >= 256 && width >= 28);
}

/* Whether each entry of the tensor's first dimension is one element, so that its strides are the
 * same in both layouts. */
static bool shows_no_layout(const struct conv_case *conv, enum tensor tensor)
{
    struct shape shape = case_shape(conv, tensor);
    return shape.elements == shape.size[0];
}

/* PyTorch infers the layout from strides, and takes channels-first where they do not tell. It looks
 * at x and w, and also at the output of a forward pass or the inputs of a gradient. */
static const char *pytorch_channels_last_obstacle(const struct conv_case *conv)
{
    bool x = shows_no_layout(conv, TENSOR_X), w = shows_no_layout(conv, TENSOR_W),
         y = shows_no_layout(conv, TENSOR_Y);
    if (x && w && y)
        return NULL;
    /* It makes a 1-D input contiguous, which leaves alone one of a single channel or position. */
    if (conv->rank == 1 && (x || (conv->c > 1 && conv->in[0] > 1)))
        return "runs a 1-D layer channels-first";
    bool lost = conv->op == OP_FWD ? y : y && (conv->op == OP_DGRAD ? w : x);
    return lost || (x && w) ? "runs a layer channels-first where strides show no layout" : NULL;
}

static const char *pytorch_obstacle(const struct conv_case *conv, int compute_capability)
{
    (void)compute_capability;
    if (case_is_asymmetric(conv))
        return "pads the input itself where the padding is unequal";
    if (conv->dtype == DTYPE_I8)
        return NULL; /* its quantised layers choose their own layout */
    if (conv->layout == LAYOUT_NHWC)
        return pytorch_channels_last_obstacle(conv);
    if (conv->groups > 1 && conv->groups == conv->c && !case_is_fused(conv) &&
        !pytorch_sends_depthwise(conv))
        return "has a kernel of its own for this depthwise layer";
    return NULL;
}

/* XLA rounds f16 channels up for tensor cores, unless a tensor would grow by over 35%. */
static bool xla_pads_channels(const struct conv_case *conv)
{
    int64_t c = (conv->c + 7) / 8 * 8, k = (conv->k + 7) / 8 * 8;
    if (conv->c == 3 && (conv->k == 32 || conv->k == 64))
        c = 4;
    double growth = (double)c / (double)conv->c * (double)k / (double)conv->k;
    return conv->dtype == DTYPE_F16 && conv->groups == 1 && !case_is_fused(conv) && growth > 1 &&
           growth <= 1.35;
}

/* XLA writes each op as a forward convolution. This is one spatial dimension of that. */
struct xla_window {
    int64_t input, kernel, output;
    int64_t stride, input_dilation, kernel_dilation;
    bool padded;
};

static struct xla_window xla_window_of(const struct conv_case *conv, int d)
{
    int64_t in = conv->in[d], filter = conv->filter[d], out = case_output_size(conv, d);
    int64_t stride = conv->stride[d], dilation = conv->dilation[d], pad = conv->pad_before[d];
    int64_t extent = (filter - 1) * dilation;
    bool ragged = (in + 2 * pad - extent - 1) % stride != 0;
    if (conv->op == OP_DGRAD)
        return (struct xla_window){out, filter, in, 1, stride, dilation, pad != extent || ragged};
    if (conv->op == OP_WGRAD)
        return (struct xla_window){in, out, filter, dilation, 1, stride, pad != 0 || ragged};
    return (struct xla_window){in, filter, out, stride, 1, dilation, pad != 0};
}

static bool xla_window_is_plain(const struct xla_window *window)
{
    return !window->padded && window->stride == 1 && window->input_dilation == 1 &&
           window->kernel_dilation == 1;
}

/* A convolution that sums over no channels and slides no window becomes a product and a sum. */
static bool xla_multiplies(const struct conv_case *conv)
{
    bool multiplies = conv->op == OP_WGRAD ? conv->n == 1 && conv->k == 1
                                           : conv->c == conv->groups && conv->k == conv->groups;
    for (int d = 0; d < conv->rank; d++) {
        struct xla_window window = xla_window_of(conv, d);
        multiplies &= xla_window_is_plain(&window) && (window.kernel == 1 || window.output == 1);
    }
    return multiplies;
}

/* XLA exchanges the operands if that gives a smaller kernel. The window is then reversed, which it
 * can ask of cuDNN only in 2-D, and only if it reverses both dimensions. */
static bool xla_swaps_operands(const struct conv_case *conv)
{
    if (conv->groups > 1 || conv->rank != 2)
        return false;
    int64_t kernel = 1, swapped = 1;
    for (int d = 0; d < conv->rank; d++) {
        struct xla_window window = xla_window_of(conv, d);
        if (xla_window_is_plain(&window) && window.kernel == window.input)
            return false;
        int64_t full_pad = conv->op == OP_DGRAD ? 0 : window.kernel - 1;
        bool outer_product = window.input == 1 && window.output == window.kernel &&
                             window.stride == 1 && window.kernel_dilation == 1 &&
                             conv->pad_before[d] == full_pad;
        kernel = saturate_multiply(kernel, window.kernel);
        swapped = saturate_multiply(swapped, outer_product ? window.kernel : window.input);
    }
    return kernel > swapped;
}

/* Whether XLA takes the forward convolution that it wrote for a filter gradient, as it does where
 * the kernel is larger than the output. */
static bool xla_sees_wgrad(const struct conv_case *conv)
{
    int large = 0;
    bool dilated = false;
    for (int d = 0; d < conv->rank; d++) {
        struct xla_window window = xla_window_of(conv, d);
        if (window.stride > 1)
            return false;
        large += window.kernel > window.output;
        dilated |= window.kernel_dilation > 1;
    }
    if (conv->groups > 1)
        return conv->op == OP_WGRAD && (dilated || large == conv->rank);
    return large == conv->rank || (dilated && large > 0);
}

static bool xla_keeps_op(const struct conv_case *conv)
{
    if (conv->op != OP_DGRAD)
        return xla_sees_wgrad(conv) == (conv->op == OP_WGRAD);
    return conv->groups == 1 && !any_above_one(conv->dilation, conv->rank) &&
           (any_above_one(conv->stride, conv->rank) || any_above_one(conv->filter, conv->rank));
}

static const char *xla_8_bit_obstacle(const struct conv_case *conv, int compute_capability)
{
    if (dtype_is_fp8(conv->dtype) && compute_capability < FP8_COMPUTE_CAPABILITY)
        return "has no fp8 convolution on this GPU";
    if (conv->layout != LAYOUT_NHWC)
        return "runs an 8-bit layer channels-last";
    return channels_suit_8_bits(conv) ? NULL : "pads the channels of an 8-bit layer";
}

static const char *xla_obstacle(const struct conv_case *conv, int compute_capability)
{
    if (case_is_asymmetric(conv))
        return "pads the input itself where the padding is unequal";
    if (conv->align < 32)
        return "aligns every tensor to at least 32 bytes";
    if (xla_multiplies(conv))
        return "computes this layer as a product and a sum";
    if (xla_swaps_operands(conv))
        return "exchanges the operands, to have the smaller one slide";
    if (!xla_keeps_op(conv))
        return conv->op == OP_FWD ? "runs this layer as a filter gradient"
                                  : "runs this gradient as a forward convolution";
    if (compute_capability == 0)
        return NULL;
    if (conv->rank == 1)
        return "gives a 1-D layer a width of 1, where this case has a height of 1";
    if (!dtype_is_wide_float(conv->dtype))
        return xla_8_bit_obstacle(conv, compute_capability);
    bool channels_last =
        conv->rank == 2 &&
        (compute_capability >= HOPPER ? conv->dtype != DTYPE_F64 : dtype_bytes(conv->dtype) == 2);
    if (channels_last != (conv->layout == LAYOUT_NHWC))
        return "uses the other layout on this GPU";
    return xla_pads_channels(conv) ? "pads the channels for tensor cores" : NULL;
}

static const char *ort_obstacle(const struct conv_case *conv, int compute_capability)
{
    (void)compute_capability;
    if (conv->op == OP_WGRAD)
        return "computes no filter gradient";
    return conv->align < 16 ? "aligns every tensor to at least 16 bytes" : NULL;
}

static const struct {
    struct framework_traits traits;
    const char *(*obstacle)(const struct conv_case *conv, int compute_capability);
    const char *(*graph_obstacle)(const struct conv_case *conv);
} frameworks[FRAMEWORK_COUNT] = {
    [FRAMEWORK_PYTORCH] = {{.title = "PyTorch",
                            .chooser = {.lists = {LIST_A, LIST_FALLBACK},
                                        .list_count = 2,
                                        .drops_down_convert = true,
                                        .autotuned = 10,
                                        .survives_errors = true},
                            .reads_errata = true},
                           pytorch_obstacle,
                           pytorch_graph_obstacle},
    [FRAMEWORK_XLA] = {{.title = "XLA",
                        .chooser = {.lists = {LIST_B, LIST_A, LIST_FALLBACK},
                                    .list_count = 3,
                                    .drops_down_convert = true,
                                    .fallback_if_no_plan = true,
                                    .autotuned = ALL_PLANS},
                        .autotunes_by_default = true,
                        .reads_errata = true},
                       xla_obstacle,
                       xla_graph_obstacle},
    [FRAMEWORK_ORT] = {{.title = "ONNX Runtime",
                        .chooser = {.lists = {LIST_B}, .list_count = 1, .autotuned = 1}},
                       ort_obstacle,
                       ort_graph_obstacle},
};

const struct framework_traits *framework_traits(enum framework framework)
{
    return &frameworks[framework].traits;
}

static const char *common_obstacle(const struct conv_case *conv)
{
    if (case_is_gapped(conv))
        return "packs its tensors, leaving no gaps";
    if (conv->wlayout != conv->layout || conv->ylayout != conv->layout)
        return "gives all three tensors one layout";
    if (conv->dtype == DTYPE_F64 && conv->layout == LAYOUT_NHWC)
        return "runs f64 channels-first";
    if (conv->compute != dtype_traits(conv->dtype)->compute)
        return "does not sum in this compute type";
    if (conv->mode != MODE_XCORR)
        return "never asks for a flipped filter";
    if (case_graph(conv) == GRAPH_PLAIN && (conv->alpha != 1 || conv->beta != 0))
        return "never sets alpha or beta";
    return NULL;
}

const char *framework_obstacle(enum framework framework, const struct conv_case *conv,
                               int compute_capability)
{
    const char *obstacle = common_obstacle(conv);
    if (!obstacle && case_is_forward_only(conv))
        obstacle = frameworks[framework].graph_obstacle(conv);
    return obstacle ? obstacle : frameworks[framework].obstacle(conv, compute_capability);
}

bool framework_falls_back(enum framework framework, const struct conv_case *conv)
{
    return (framework == FRAMEWORK_ORT && case_is_fused(conv)) ||
           (framework == FRAMEWORK_XLA && dtype_is_fp8(conv->dtype));
}

bool framework_runs_by_default(enum framework framework, enum framework_use use)
{
    return use == USE_DEFAULT ||
           (use == USE_AUTOTUNE && frameworks[framework].traits.autotunes_by_default);
}

bool framework_uses_describe(const struct framework_uses *uses, struct text *text)
{
    bool any = false;
    for (int by_default = 1; by_default >= 0; by_default--) {
        const char *titles[FRAMEWORK_COUNT];
        int count = 0;
        for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
            enum framework_use use = uses->by[framework];
            if (use != USE_NONE && framework_runs_by_default(framework, use) == by_default)
                titles[count++] = frameworks[framework].traits.title;
        }
        for (int i = 0; i < count; i++) {
            const char *first = any ? "; " : "", *later = i + 1 < count ? ", " : " and ";
            text_printf(text, "%s%s", i ? later : first, titles[i]);
        }
        if (count)
            text_append(text, by_default ? " by default" : " when autotuning");
        any |= count > 0;
    }
    return any;
}
