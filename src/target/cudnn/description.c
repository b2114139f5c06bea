#include "target/cudnn/description.h"

#define DATA_TYPE(constant, name, torch, cudnn, ...) cudnn,
static const cudnnDataType_t data_types[DTYPE_COUNT] = {DTYPE_TABLE(DATA_TYPE)};

/* cuDNN infers the layout from strides, so even a height of 1 has its packed stride. */
static struct shape with_height(struct shape shape)
{
    shape.dims = 4;
    shape.size[3] = shape.size[2];
    shape.stride[3] = shape.stride[2];
    shape.size[2] = 1;
    shape.stride[2] = shape.size[3] * shape.stride[3];
    return shape;
}

cudnnDataType_t cudnn_type(enum dtype dtype)
{
    return data_types[dtype];
}

union factor factor_make(double value, bool is_double)
{
    return is_double ? (union factor){.wide = value} : (union factor){.narrow = (float)value};
}

struct description description_make(const struct conv_case *conv)
{
    struct description description = {
        .conv = conv,
        .rank = MAX(conv->rank, 2),
        .stride = {1},
        .dilation = {1},
        .compute = data_types[conv->compute],
        .mode = conv->mode == MODE_CONV ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION,
        .scales_are_double = conv->dtype == DTYPE_F64,
    };
    struct operand_list operands = case_operands(conv);
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct operand *operand = &operands.by_role[role];
        description.shapes[role] = conv->rank == 1 ? with_height(operand->shape) : operand->shape;
        description.types[role] = data_types[operand->dtype];
        description.aligns[role] = operand_align(conv->align, operand->dtype);
    }
    for (int d = 0, to = description.rank - conv->rank; d < conv->rank; d++, to++) {
        description.pad_before[to] = conv->pad_before[d];
        description.pad_after[to] = conv->pad_after[d];
        description.stride[to] = conv->stride[d];
        description.dilation[to] = conv->dilation[d];
    }
    return description;
}
