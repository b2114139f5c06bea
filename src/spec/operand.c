#include "spec/operand.h"

#include "base/memory.h"
#include "spec/epilogue.h"

#include <stddef.h>

/* [1, channels, 1, ...], packed in the layout of y, since cuDNN infers a layout from strides. */
static struct shape channel_shape(const struct conv_case *conv, int64_t channels)
{
    struct shape shape = {.dims = conv->rank + 2, .elements = channels, .span = channels};
    int64_t inner = 1;
    for (int place = 0; place < shape.dims; place++) {
        int i = layout_dimension(conv->ylayout, conv->rank, place);
        shape.size[i] = i == 1 ? channels : 1;
        shape.stride[i] = inner;
        inner *= shape.size[i];
    }
    return shape;
}

static void add_epilogue(const struct conv_case *conv, struct operand *operands)
{
    enum dtype factor = conv->dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    bool floats = dtype_is_wide_float(conv->dtype) && dtype_is_wide_float(conv->outtype);
    operands[ROLE_SCALE] = (struct operand){.name = "scale", .dtype = factor};
    operands[ROLE_Z] = (struct operand){.name = "z", .dtype = conv->outtype};
    operands[ROLE_BIAS] =
        (struct operand){.name = "bias", .dtype = floats ? conv->outtype : DTYPE_F32};
    operands[ROLE_OUTSCALE] = (struct operand){.name = "outscale", .dtype = factor};
    operands[ROLE_AMAX] = (struct operand){.name = "amax", .dtype = factor, .written = true};
    if (conv->scale != SCALE_NONE)
        operands[ROLE_SCALE].shape =
            channel_shape(conv, conv->scale == SCALE_CHANNEL ? conv->k : 1);
    if (conv->residual == RESIDUAL_SEPARATE)
        operands[ROLE_Z].shape = operands[TENSOR_Y].shape;
    if (conv->bias)
        operands[ROLE_BIAS].shape = channel_shape(conv, conv->k);
    if (conv->outscale)
        operands[ROLE_OUTSCALE].shape = channel_shape(conv, 1);
    if (conv->amax)
        operands[ROLE_AMAX].shape = channel_shape(conv, 1);
}

struct operand_list case_operands(const struct conv_case *conv)
{
    static const char *const names[OP_COUNT][TENSOR_COUNT] = {
        [OP_FWD] = {"x", "w", "y"},
        [OP_DGRAD] = {"dx", "w", "dy"},
        [OP_WGRAD] = {"x", "dw", "dy"},
    };
    struct operand_list list;
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        list.by_role[tensor] =
            (struct operand){.name = names[conv->op][tensor],
                             .dtype = tensor == TENSOR_Y ? conv->outtype : conv->dtype,
                             .shape = case_shape(conv, tensor),
                             .written = tensor == case_output(conv)};
    add_epilogue(conv, list.by_role);
    return list;
}

int64_t operand_align(int64_t case_align, enum dtype dtype)
{
    return MAX(case_align, dtype_bytes(dtype));
}

int64_t case_tensor_bytes(const struct conv_case *conv)
{
    struct operand_list list = case_operands(conv);
    int64_t bytes = 0;
    for (int role = 0; role < ROLE_COUNT; role++)
        bytes += list.by_role[role].shape.span * dtype_bytes(list.by_role[role].dtype);
    return bytes;
}

static const char *const graph_names[GRAPH_COUNT] = {
    [GRAPH_PLAIN] = "plain", [GRAPH_FUSED] = "fused"};
const struct vocabulary graph_vocabulary = {"graph", graph_names, GRAPH_COUNT, NULL};

enum graph case_graph(const struct conv_case *conv)
{
    return case_is_fused(conv) ? GRAPH_FUSED : GRAPH_PLAIN;
}

const char *graph_name(enum graph graph)
{
    return graph_names[graph];
}
