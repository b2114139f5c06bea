#include "oracle/problem.h"

#include "base/memory.h"
#include "oracle/data.h"
#include "spec/epilogue.h"

/* A guard is a quarter of its tensor, within these limits in bytes. A stray tile or row
 * starts near the tensor's edge, so more would cost time and find little. */
enum { GUARD_MIN = 8 * 1024, GUARD_MAX = 1024 * 1024 };

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static struct geometry geometry_make(const struct conv_case *conv, const struct operand *operands)
{
    struct geometry geometry = {.op = conv->op,
                                .n = conv->n,
                                .groups = conv->groups,
                                .c = conv->c / conv->groups,
                                .k = conv->k / conv->groups};
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        geometry.outer[tensor] = operands[tensor].shape.stride[0];
        geometry.channel[tensor] = operands[tensor].shape.stride[1];
    }
    for (int i = 0; i < RANK_MAX; i++) {
        struct dimension *dimension = &geometry.spatial[i];
        *dimension = (struct dimension){
            .in = 1, .filter = 1, .out = 1, .stride = 1, .dilation = 1, .period = 1};
        int d = i - (RANK_MAX - conv->rank);
        if (d < 0)
            continue;
        *dimension = (struct dimension){
            .in = conv->in[d],
            .filter = conv->filter[d],
            .out = case_output_size(conv, d),
            .pad = conv->pad_before[d],
            .stride = conv->stride[d],
            .dilation = conv->dilation[d],
            .x_stride = operands[TENSOR_X].shape.stride[2 + d],
            .y_stride = operands[TENSOR_Y].shape.stride[2 + d],
            .w_stride = operands[TENSOR_W].shape.stride[2 + d],
            .period = conv->stride[d] / greatest_common_divisor(conv->stride[d], conv->dilation[d]),
        };
        if (conv->mode == MODE_CONV) {
            geometry.w_origin += (dimension->filter - 1) * dimension->w_stride;
            dimension->w_stride = -dimension->w_stride;
        }
    }
    return geometry;
}

static struct buffer buffer_make(const struct operand *operand)
{
    const struct shape *shape = &operand->shape;
    int bytes = dtype_bytes(operand->dtype);
    if (!shape->span)
        return (struct buffer){.dtype = operand->dtype};
    struct buffer buffer = {
        .dtype = operand->dtype,
        .span = shape->span,
        .guard = MIN(MAX(shape->span / 4, GUARD_MIN / bytes), GUARD_MAX / bytes),
        .gapped = shape->span != shape->elements,
    };
    for (int d = 0; d < shape->dims; d++) {
        if (shape->size[d] == 1)
            continue;
        int at = buffer.axis_count++;
        for (; at > 0 && buffer.axes[at - 1].stride < shape->stride[d]; at--)
            buffer.axes[at] = buffer.axes[at - 1];
        buffer.axes[at] = (struct buffer_axis){
            .size = shape->size[d], .stride = shape->stride[d], .dimension = d};
    }
    return buffer;
}

/* Exact results of a bare convolution fit the output's own type. Others are kept in a type
 * with at least twice the output's precision where there is one. */
static enum dtype reference_dtype(const struct conv_case *conv, enum dtype output)
{
    if (conv->data == DATA_EXACT && !case_is_forward_only(conv))
        return output;
    return 2 * dtype_precision(output) <= dtype_precision(DTYPE_F32) ? DTYPE_F32 : DTYPE_F64;
}

const char *problem_make(struct problem *problem, const struct conv_case *conv, int attempt)
{
    struct operand_list operands = case_operands(conv);
    const struct operand *output = &operands.by_role[case_output(conv)];
    *problem = (struct problem){
        .data = conv->data,
        .alpha = conv->alpha,
        .beta = conv->residual == RESIDUAL_NONE ? conv->beta : conv->zscale,
        .addend = conv->residual == RESIDUAL_SEPARATE ? ROLE_Z : (int)case_output(conv),
        .epilogue = {.fused = case_is_fused(conv),
                     .activation = conv->activation,
                     .slope = conv->slope,
                     .midtype = conv->midtype,
                     .z_is_y = conv->residual == RESIDUAL_INPLACE,
                     .outscale = 1},
        .geometry = geometry_make(conv, operands.by_role),
        .output = case_output(conv),
        .output_count = output->shape.elements,
        .reference_dtype = reference_dtype(conv, output->dtype),
    };
    for (int role = 0; role < ROLE_COUNT; role++)
        problem->buffers[role] = buffer_make(&operands.by_role[role]);
    return data_choose(problem, conv, attempt);
}

static int64_t reference_bytes(const struct problem *problem)
{
    return problem->buffers[problem->output].span * dtype_bytes(problem->reference_dtype);
}

int64_t problem_bytes(const struct problem *problem, int64_t align)
{
    int64_t bytes = reference_bytes(problem);
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct buffer *buffer = &problem->buffers[role];
        if (buffer->span)
            bytes += (buffer->span + 2 * buffer->guard) * dtype_bytes(buffer->dtype) +
                     2 * operand_align(align, buffer->dtype);
    }
    return bytes;
}

void problem_place(struct problem *problem, int64_t align, char *memory)
{
    /* The reference lies farthest from the output, behind everything that is checked. */
    const int order[] = {ROLE_SCALE,
                         ROLE_OUTSCALE,
                         ROLE_BIAS,
                         ROLE_Z,
                         ROLE_AMAX,
                         (int)op_filter_operand(problem->geometry.op),
                         (int)op_image_operand(problem->geometry.op),
                         (int)problem->output};
    _Static_assert(COUNT_OF(order) == ROLE_COUNT, "every operand has a place");
    problem->reference = memory;
    memory += reference_bytes(problem);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct buffer *buffer = &problem->buffers[order[i]];
        int bytes = dtype_bytes(buffer->dtype);
        uintptr_t own = (uintptr_t)operand_align(align, buffer->dtype);
        if (!buffer->span)
            continue;
        memory += buffer->guard * bytes;
        /* To the next odd multiple of its alignment. */
        memory += (own - (uintptr_t)memory) % (2 * own);
        buffer->data = memory;
        memory += (buffer->span + buffer->guard) * bytes;
    }
}
