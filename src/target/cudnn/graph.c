#include "target/cudnn/graph.h"

#include "spec/epilogue.h"

#include <float.h>

static const int64_t unique_ids[ROLE_COUNT] = {
    [TENSOR_X] = 'x', [TENSOR_W] = 'w',  [TENSOR_Y] = 'y',      [ROLE_SCALE] = 's',
    [ROLE_Z] = 'z',   [ROLE_BIAS] = 'b', [ROLE_OUTSCALE] = 'o', [ROLE_AMAX] = 'm'};

enum { FIRST_VIRTUAL_ID = 'A' };

/* The convolution, the steps, a copy to y, and the reduction for amax. */
enum { OPERATIONS_MAX = EPILOGUE_STEPS_MAX + 3 };

struct graph_builder {
    struct scope *scope;
    const struct description *description;
    descriptor operations[OPERATIONS_MAX];
    int count;
};

#define FORWARD(name) CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_##name
#define DATA(name) CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_##name
#define FILTER(name) CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_##name

static const struct operation_names {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t tensors[TENSOR_COUNT], convolution, alpha, beta;
} operations[OP_COUNT] = {
    [OP_FWD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                {FORWARD(X), FORWARD(W), FORWARD(Y)},
                FORWARD(CONV_DESC),
                FORWARD(ALPHA),
                FORWARD(BETA)},
    [OP_DGRAD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                  {DATA(DX), DATA(W), DATA(DY)},
                  DATA(CONV_DESC),
                  DATA(ALPHA),
                  DATA(BETA)},
    [OP_WGRAD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                  {FILTER(X), FILTER(DW), FILTER(DY)},
                  FILTER(CONV_DESC),
                  FILTER(ALPHA),
                  FILTER(BETA)},
};

/* In the shape of an operand. */
static descriptor build_tensor(const struct graph_builder *builder, int like, cudnnDataType_t type,
                               int64_t id, bool is_virtual)
{
    struct scope *scope = builder->scope;
    const struct shape *shape = &builder->description->shapes[like];
    descriptor tensor = descriptor_create(scope, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type);
    descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, shape->dims,
                   shape->size);
    descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, shape->dims,
                   shape->stride);
    descriptor_set_integer(scope, tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, id);
    descriptor_set_integer(scope, tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT,
                           builder->description->aligns[like]);
    if (is_virtual)
        descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1,
                       &is_virtual);
    descriptor_finalize(scope, tensor);
    return tensor;
}

static descriptor build_operand(const struct graph_builder *builder, int role)
{
    return build_tensor(builder, role, builder->description->types[role], unique_ids[role], false);
}

/* The result of the next operation. */
static descriptor build_virtual(const struct graph_builder *builder, enum dtype dtype)
{
    return build_tensor(builder, TENSOR_Y, cudnn_type(dtype), FIRST_VIRTUAL_ID + builder->count,
                        true);
}

static void set_factor(struct scope *scope, descriptor target, cudnnBackendAttributeName_t name,
                       double value, bool is_double)
{
    union factor factor = factor_make(value, is_double);
    descriptor_set(scope, target, name, is_double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT, 1,
                   &factor);
}

/* There is no attribute for groups: cuDNN divides x's channels by the filter's. */
static descriptor build_convolution(struct scope *scope, const struct description *description)
{
    const struct {
        cudnnBackendAttributeName_t name;
        const int64_t *values;
    } lists[] = {
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, description->pad_before},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, description->pad_after},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, description->stride},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, description->dilation},
    };
    descriptor convolution = descriptor_create(scope, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    descriptor_set(scope, convolution, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
                   &description->compute);
    descriptor_set(scope, convolution, CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                   CUDNN_TYPE_CONVOLUTION_MODE, 1, &description->mode);
    descriptor_set_integer(scope, convolution, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS,
                           description->rank);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        descriptor_set(scope, convolution, lists[i].name, CUDNN_TYPE_INT64, description->rank,
                       lists[i].values);
    descriptor_finalize(scope, convolution);
    return convolution;
}

/* `y` stands in the place of that operand. */
static void add_convolution(struct graph_builder *builder, double alpha, descriptor y)
{
    struct scope *scope = builder->scope;
    const struct description *description = builder->description;
    const struct operation_names *names = &operations[description->conv->op];
    descriptor tensors[TENSOR_COUNT] = {build_operand(builder, TENSOR_X),
                                        build_operand(builder, TENSOR_W), y};
    descriptor convolution = build_convolution(scope, description);

    descriptor operation = descriptor_create(scope, names->type);
    for (int which = 0; which < TENSOR_COUNT; which++)
        descriptor_set_child(scope, operation, names->tensors[which], tensors[which]);
    descriptor_set_child(scope, operation, names->convolution, convolution);
    set_factor(scope, operation, names->alpha, alpha, description->scales_are_double);
    set_factor(scope, operation, names->beta, description->conv->beta,
               description->scales_are_double);
    descriptor_finalize(scope, operation);
    builder->operations[builder->count++] = operation;
}

static cudnnPointwiseMode_t mode_of(enum step_kind kind, enum activation activation)
{
    static const cudnnPointwiseMode_t activations[ACTIVATION_COUNT] = {
        [ACTIVATION_NONE] = CUDNN_POINTWISE_IDENTITY,
        [ACTIVATION_RELU] = CUDNN_POINTWISE_RELU_FWD,
        [ACTIVATION_RELU6] = CUDNN_POINTWISE_RELU_FWD,
        [ACTIVATION_LEAKY] = CUDNN_POINTWISE_RELU_FWD,
        [ACTIVATION_ELU] = CUDNN_POINTWISE_ELU_FWD,
        [ACTIVATION_SIGMOID] = CUDNN_POINTWISE_SIGMOID_FWD,
        [ACTIVATION_TANH] = CUDNN_POINTWISE_TANH_FWD,
    };
    return kind == STEP_ACTIVATE ? activations[activation]
           : kind == STEP_ADD    ? CUDNN_POINTWISE_ADD
                                 : CUDNN_POINTWISE_MUL;
}

static bool steps_are_double(const struct graph_builder *builder)
{
    return builder->description->conv->midtype == DTYPE_F64;
}

static descriptor build_pointwise(const struct graph_builder *builder, enum step_kind kind,
                                  enum activation activation)
{
    struct scope *scope = builder->scope;
    bool is_double = steps_are_double(builder);
    const cudnnPointwiseMode_t mode = mode_of(kind, activation);
    const cudnnDataType_t precision = is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
    descriptor pointwise = descriptor_create(scope, CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    descriptor_set(scope, pointwise, CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1,
                   &mode);
    descriptor_set(scope, pointwise, CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1,
                   &precision);
    if (mode == CUDNN_POINTWISE_RELU_FWD) {
        const cudnnNanPropagation_t nans = CUDNN_PROPAGATE_NAN;
        double upper = activation == ACTIVATION_RELU6 ? 6 : is_double ? DBL_MAX : FLT_MAX;
        double slope = activation == ACTIVATION_LEAKY ? builder->description->conv->slope : 0;
        descriptor_set(scope, pointwise, CUDNN_ATTR_POINTWISE_NAN_PROPAGATION,
                       CUDNN_TYPE_NAN_PROPOGATION, 1, &nans);
        set_factor(scope, pointwise, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0, true);
        set_factor(scope, pointwise, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, slope, true);
        set_factor(scope, pointwise, CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, upper, true);
    } else if (mode == CUDNN_POINTWISE_ELU_FWD) {
        set_factor(scope, pointwise, CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1, true);
    }
    descriptor_finalize(scope, pointwise);
    return pointwise;
}

static void add_step(struct graph_builder *builder, const struct epilogue_step *step,
                     enum activation activation, descriptor input, descriptor result)
{
    struct scope *scope = builder->scope;
    descriptor pointwise = build_pointwise(builder, step->kind, activation), other = NULL;
    /* A residual in place is a tensor of its own, which is bound to the same memory as y. */
    if (step->role == TENSOR_Y)
        other = build_tensor(builder, TENSOR_Y, builder->description->types[TENSOR_Y],
                             unique_ids[ROLE_Z], false);
    else if (step->role >= 0)
        other = build_operand(builder, step->role);

    descriptor operation = descriptor_create(scope, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, pointwise);
    descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input);
    descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result);
    set_factor(scope, operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, step->alpha1,
               steps_are_double(builder));
    set_factor(scope, operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, step->alpha2,
               steps_are_double(builder));
    if (other)
        descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, other);
    descriptor_finalize(scope, operation);
    builder->operations[builder->count++] = operation;
}

static void add_amax(struct graph_builder *builder, descriptor input)
{
    struct scope *scope = builder->scope;
    const cudnnReduceTensorOp_t operator= CUDNN_REDUCE_TENSOR_AMAX;
    descriptor reduction = descriptor_create(scope, CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
    descriptor_set(scope, reduction, CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
                   &builder->description->types[ROLE_AMAX]);
    descriptor_set(scope, reduction, CUDNN_ATTR_REDUCTION_OPERATOR,
                   CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &operator);
    descriptor_finalize(scope, reduction);

    descriptor amax = build_operand(builder, ROLE_AMAX);
    descriptor operation = descriptor_create(scope, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR);
    descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction);
    descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_REDUCTION_XDESC, input);
    descriptor_set_child(scope, operation, CUDNN_ATTR_OPERATION_REDUCTION_YDESC, amax);
    descriptor_finalize(scope, operation);
    builder->operations[builder->count++] = operation;
}

static void add_operations(struct graph_builder *builder)
{
    const struct conv_case *conv = builder->description->conv;
    const struct epilogue_steps steps = case_epilogue_steps(conv);
    bool copies = conv->amax && steps.amax_after == steps.count;
    int count = steps.count + copies;
    descriptor y = build_operand(builder, TENSOR_Y);
    descriptor value = count ? build_virtual(builder, steps.conv_dtype) : y;
    add_convolution(builder, steps.conv_alpha, value);
    for (int i = 0; i < count; i++) {
        if (conv->amax && i == steps.amax_after)
            add_amax(builder, value);
        descriptor result = i + 1 < count ? build_virtual(builder, conv->midtype) : y;
        if (i < steps.count)
            add_step(builder, &steps.items[i], conv->activation, value, result);
        else
            add_step(builder, &(struct epilogue_step){STEP_ACTIVATE, -1, 1, 1}, ACTIVATION_NONE,
                     value, result);
        value = result;
    }
}

descriptor graph_build(struct scope *scope, const struct description *description,
                       cudnnHandle_t handle)
{
    struct graph_builder builder = {.scope = scope, .description = description};
    add_operations(&builder);
    descriptor graph = descriptor_create(scope, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    descriptor_set(scope, graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                   builder.count, builder.operations);
    if (handle)
        descriptor_set(scope, graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1,
                       &handle);
    descriptor_finalize(scope, graph);
    return graph;
}

descriptor graph_bind(struct scope *scope, const struct problem *problem, void *workspace)
{
    int64_t ids[ROLE_COUNT], count = 0;
    void *pointers[ROLE_COUNT];
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct buffer *buffer =
            &problem->buffers[role == ROLE_Z && problem->epilogue.z_is_y ? TENSOR_Y : role];
        if (!buffer->span)
            continue;
        ids[count] = unique_ids[role];
        pointers[count++] = buffer->data;
    }
    descriptor pack = descriptor_create(scope, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    descriptor_set(scope, pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids);
    descriptor_set(scope, pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count,
                   pointers);
    descriptor_set(scope, pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
                   &workspace);
    descriptor_finalize(scope, pack);
    return pack;
}
