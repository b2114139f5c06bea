/* The form of a graph decides which engines cuDNN offers, so a case counts as sent only in the
 * very form that the framework builds. */
#include "spec/framework_graph.h"

#include "spec/epilogue.h"

#include <stddef.h>

static bool has_scales(const struct conv_case *conv)
{
    return conv->scale != SCALE_NONE || conv->outscale || conv->amax;
}

static bool is_relu_or_none(const struct conv_case *conv)
{
    return conv->activation == ACTIVATION_NONE || conv->activation == ACTIVATION_RELU;
}

/* Precompiled engines need an add, so a framework with no z adds 0 times the output. */
static bool adds_nothing(const struct conv_case *conv)
{
    return conv->residual == RESIDUAL_INPLACE && conv->zscale == 0;
}

bool channels_suit_8_bits(const struct conv_case *conv)
{
    int64_t multiple = dtype_is_fp8(conv->dtype) ? 16 : 4;
    return conv->c / conv->groups % multiple == 0 && conv->k / conv->groups % multiple == 0;
}

static const char *pytorch_quantised_obstacle(const struct conv_case *conv)
{
    if (!conv->outscale || conv->scale != SCALE_NONE || conv->amax || conv->alpha != 1 ||
        conv->residual != RESIDUAL_NONE || !is_relu_or_none(conv))
        return "gives a quantised layer outscale, and at most a bias and a ReLU";
    if (conv->groups > 1 || conv->rank == 3)
        return "has no grouped or 3-D quantised layer on the GPU";
    if (conv->layout != LAYOUT_NHWC)
        return "runs a quantised layer channels-last";
    return channels_suit_8_bits(conv) ? NULL : "pads a quantised layer to 4 channels at a time";
}

const char *pytorch_graph_obstacle(const struct conv_case *conv)
{
    if (dtype_is_fp8(conv->dtype))
        return "has no fp8 convolution";
    if (conv->outtype != conv->dtype)
        return "gives the output the type of the input";
    if (conv->midtype != DTYPE_F32)
        return "keeps the values between fused steps in f32";
    if (conv->dtype == DTYPE_I8)
        return pytorch_quantised_obstacle(conv);
    if (!conv->bias || conv->activation != ACTIVATION_RELU || has_scales(conv) || conv->alpha != 1)
        return "fuses only a bias and a ReLU together, with or without a residual";
    if (conv->residual != RESIDUAL_SEPARATE && !adds_nothing(conv))
        return "sends residual=inplace zscale=0 unless z is a separate tensor";
    return conv->rank == 1 ? "fuses no 1-D layer" : NULL;
}

static const char *xla_fp8_obstacle(const struct conv_case *conv)
{
    if (dtype_is_integer(conv->outtype) || conv->outtype == DTYPE_F64)
        return "gives an fp8 layer no output of this type";
    bool plain_add = conv->residual != RESIDUAL_INPLACE && conv->zscale == 1;
    if (conv->scale == SCALE_CHANNEL || conv->bias || !plain_add || conv->alpha != 1 ||
        !is_relu_or_none(conv))
        return "fuses only scalar scales, a residual, a ReLU and amax into an fp8 layer";
    if (conv->amax && !conv->outscale && conv->outtype == conv->midtype)
        return "takes the amax of such an output from y itself, with no copy";
    return NULL;
}

/* These need runtime-compiled engines, which XLA uses under xla_gpu_use_runtime_fusion. */
static const char *xla_activation_obstacle(const struct conv_case *conv)
{
    if (conv->activation == ACTIVATION_SIGMOID || conv->activation == ACTIVATION_TANH)
        return "does not fuse this activation";
    if (conv->dtype != DTYPE_F16 || conv->residual == RESIDUAL_SEPARATE ||
        conv->c / conv->groups % 2 != 0 || conv->k % 2 != 0)
        return "fuses this activation only in f16, with even channels and no residual";
    return NULL;
}

static const char *xla_chain_obstacle(const struct conv_case *conv)
{
    if (conv->groups > 1 && conv->groups == conv->c)
        return "fuses nothing into a depthwise layer";
    if (has_scales(conv))
        return "fuses scales in device memory, and amax, only into an fp8 layer";
    if (!conv->bias)
        return "gives every fused layer a bias, if only of zeros";
    const char *obstacle = is_relu_or_none(conv) ? NULL : xla_activation_obstacle(conv);
    if (obstacle || conv->residual == RESIDUAL_SEPARATE)
        return obstacle;
    if (conv->activation == ACTIVATION_RELU || conv->alpha != 1)
        return adds_nothing(conv) ? NULL
                                  : "sends residual=inplace zscale=0 unless z is a separate tensor";
    return conv->residual == RESIDUAL_NONE ? NULL
                                           : "leaves out an add that this layer has no use for";
}

const char *xla_graph_obstacle(const struct conv_case *conv)
{
    if (case_is_fused(conv) && conv->midtype != (conv->dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32))
        return "keeps the values between fused steps in f32, or in f64 for f64";
    if (dtype_is_fp8(conv->dtype))
        return xla_fp8_obstacle(conv);
    if (conv->outtype != conv->dtype && !(conv->dtype == DTYPE_I8 && conv->outtype == DTYPE_F32))
        return "converts the output to this type itself";
    return case_is_fused(conv) ? xla_chain_obstacle(conv) : NULL;
}

const char *ort_graph_obstacle(const struct conv_case *conv)
{
    if (!dtype_is_wide_float(conv->dtype))
        return "gives cuDNN no 8-bit convolution";
    if (conv->outtype != conv->dtype || conv->midtype != conv->dtype)
        return "gives every tensor the type of the input";
    if (!conv->bias || !is_relu_or_none(conv) || has_scales(conv) || conv->alpha != 1 ||
        conv->zscale != 1)
        return "fuses a bias, and at most an unscaled residual and a ReLU";
    /* Channels-first engines need an add, so there a layer with no z adds the output. */
    if (conv->residual == (conv->layout == LAYOUT_NCHW ? RESIDUAL_NONE : RESIDUAL_INPLACE))
        return "adds the output in place of a missing z if, and only if, the layer is "
               "channels-first";
    return NULL;
}
