/* What PyTorch fuses after a convolution: in `cudnn_convolution_relu` and `_add_relu`, and in
 * quantised layers. */
#include "import/python/python.h"

#include <math.h>

static void add_z(const struct fused_arguments *arguments, struct chain *chain)
{
    const struct value *alpha = arguments->alpha;
    double factor = 1;
    if (alpha && alpha->kind == KIND_INTEGER)
        factor = (double)alpha->integer;
    else if (alpha && alpha->kind == KIND_REAL && isfinite(alpha->real))
        factor = alpha->real;
    else if (alpha && alpha->kind != KIND_NONE)
        chain_lose(chain, "factor of z that is not a literal");
    chain_add(chain, arguments->z ? OPERAND_TENSOR : OPERAND_OUTPUT, arguments->z ? factor : 0);
}

void epilogue_describe(struct fused_arguments arguments, struct chain *chain)
{
    if (!arguments.quantized && !arguments.relu)
        return;
    if (!arguments.quantized) {
        add_z(&arguments, chain);
        chain_add(chain, OPERAND_CHANNELS, 1); /* zeros, if the call has none */
    } else if (arguments.bias && value_truth(arguments.bias) != 0) {
        chain_lose(chain, "broadcast and scaling of a quantised bias");
        chain_add(chain, OPERAND_CHANNELS, 1);
    }
    if (arguments.relu)
        chain_append(chain, step_activate(name_span("relu"), 0));
    if (arguments.quantized) {
        struct chain_step requantize = step_start(CHAIN_MULTIPLY, "scaling");
        requantize.operand = OPERAND_SCALAR;
        chain_append(chain, requantize);
    }
}

bool type_is_quantized(struct element_type type)
{
    return type.typing == TYPING_NAMED && name_among(type.name, "qint8 quint8");
}

struct value *quantized_pack(struct python *python, const struct value *callee,
                             const struct call *call)
{
    static const char signature[] = "weight bias stride padding dilation groups";
    static const char *const names[] = {"weight",  "bias",     "stride",
                                        "padding", "dilation", "groups"};
    if (!callee->quantized ||
        !name_among(callee->text, "conv1d_prepack conv2d_prepack conv3d_prepack"))
        return NULL;
    struct value *pack = value_new(python, KIND_DICTIONARY, call->text);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct value *value = call_argument(python, call, signature, names[i]);
        if (value)
            member_set(python, pack, name_span(names[i]), value);
    }
    return pack;
}

const struct call *quantized_unpack(struct python *python, const struct value *callee,
                                    const struct call *call)
{
    if (!callee->quantized || call->count < 2 || call->positional[1]->kind != KIND_DICTIONARY)
        return NULL;
    struct call *unpacked = python_allocate(python, sizeof *unpacked);
    *unpacked = (struct call){.count = 1,
                              .positional = {call->positional[0]},
                              .keywords = call->positional[1],
                              .text = call->text};
    return unpacked;
}
