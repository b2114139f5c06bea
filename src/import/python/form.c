/* The names and the signatures under which PyTorch offers convolutions. */
#include "import/python/python.h"

#define LAYER_OPTIONS " padding_mode device dtype"
#define PLAIN_LAYER "out_channels kernel_size stride padding dilation groups bias" LAYER_OPTIONS
#define TRANSPOSED_LAYER \
    "out_channels kernel_size stride padding output_padding groups bias dilation" LAYER_OPTIONS

static const struct form forms[] = {
    {"Conv", "in_channels " PLAIN_LAYER, .layer = true, .ranked = true},
    {"ConvReLU", "in_channels " PLAIN_LAYER, .layer = true, .ranked = true, .relu = true},
    {"LazyConv", PLAIN_LAYER, .layer = true, .ranked = true},
    {"ConvTranspose", "in_channels " TRANSPOSED_LAYER, .layer = true, .ranked = true,
     .transposed = true},
    {"LazyConvTranspose", TRANSPOSED_LAYER, .layer = true, .ranked = true, .transposed = true},
    {"conv", "input weight bias stride padding dilation groups", .ranked = true},
    {"conv_transpose", "input weight bias stride padding output_padding groups dilation",
     .ranked = true, .transposed = true},
    {"convolution _convolution",
     "input weight bias stride padding dilation transposed output_padding groups benchmark "
     "deterministic cudnn_enabled allow_tf32",
     .ranked = false},
    {"cudnn_convolution",
     "input weight padding stride dilation groups benchmark deterministic allow_tf32",
     .ranked = false},
    {"cudnn_convolution_transpose",
     "input weight padding output_padding stride dilation groups benchmark deterministic "
     "allow_tf32",
     .transposed = true},
    {"cudnn_convolution_relu", "input weight bias stride padding dilation groups", .relu = true},
    {"cudnn_convolution_add_relu", "input weight z alpha bias stride padding dilation groups",
     .relu = true},
    {"conv1d_relu conv2d_relu conv3d_relu", "input weight bias stride padding dilation groups",
     .relu = true},
    {"_convolution_mode", "input weight bias stride padding dilation groups", .ranked = false},
    {"conv1d_input conv2d_input conv3d_input",
     "input_size weight grad_output stride padding dilation groups", .gradient = OP_DGRAD},
    {"conv1d_weight conv2d_weight conv3d_weight",
     "input weight_size grad_output stride padding dilation groups", .gradient = OP_WGRAD},
    {"convolution_backward",
     "grad_output input weight bias_sizes stride padding dilation transposed output_padding groups "
     "output_mask",
     .backward = true},
};

int name_rank(struct span name, struct span *stem)
{
    *stem = name;
    if (span_length(name) < 3 || name.end[-1] != 'd' || name.end[-2] < '1' || name.end[-2] > '3')
        return 0;
    stem->end -= 2;
    return name.end[-2] - '0';
}

/* A keyword that PyTorch does not have shows another framework's function of the same name. */
const struct form *form_find(struct span name, bool layer, const struct call *call, int *rank)
{
    struct span stem;
    *rank = name_rank(name, &stem);
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (form->layer != layer || form->ranked != (*rank > 0) || !name_among(stem, form->names))
            continue;
        for (const struct binding *given = call ? call->keywords->members : NULL; given;
             given = given->next)
            if (!name_among(given->name, form->signature))
                return NULL;
        return form;
    }
    return NULL;
}
