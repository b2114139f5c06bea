#include "target/cudnn/graph.h"

static const int64_t unique_ids[TENSOR_COUNT] = {'x', 'w', 'y'};

#define FORWARD(name) CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_##name
#define DATA(name) CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_##name
#define FILTER(name) CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_##name

static const struct operation {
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

static descriptor build_tensor(struct scope *scope, const struct description *description,
                               int which)
{
    const struct shape *shape = &description->shapes[which];
    descriptor tensor = descriptor_create(scope, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
                   &description->dtype);
    descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, shape->dims,
                   shape->size);
    descriptor_set(scope, tensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, shape->dims,
                   shape->stride);
    descriptor_set_integer(scope, tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, unique_ids[which]);
    descriptor_set_integer(scope, tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT,
                           description->conv->align);
    descriptor_finalize(scope, tensor);
    return tensor;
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

descriptor graph_build(struct scope *scope, const struct description *description,
                       cudnnHandle_t handle)
{
    const struct operation *names = &operations[description->conv->op];
    descriptor tensors[TENSOR_COUNT];
    for (int which = 0; which < TENSOR_COUNT; which++)
        tensors[which] = build_tensor(scope, description, which);
    descriptor convolution = build_convolution(scope, description);

    descriptor operation = descriptor_create(scope, names->type);
    for (int which = 0; which < TENSOR_COUNT; which++)
        descriptor_set_child(scope, operation, names->tensors[which], tensors[which]);
    descriptor_set_child(scope, operation, names->convolution, convolution);
    cudnnBackendAttributeType_t scale =
        description->scales_are_double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    descriptor_set(scope, operation, names->alpha, scale, 1, &description->alpha);
    descriptor_set(scope, operation, names->beta, scale, 1, &description->beta);
    descriptor_finalize(scope, operation);

    descriptor graph = descriptor_create(scope, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    descriptor_set_child(scope, graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
    if (handle)
        descriptor_set(scope, graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1,
                       &handle);
    descriptor_finalize(scope, graph);
    return graph;
}

descriptor graph_bind(struct scope *scope, const struct problem *problem, void *workspace)
{
    void *pointers[TENSOR_COUNT];
    for (int which = 0; which < TENSOR_COUNT; which++)
        pointers[which] = problem->buffers[which].data;
    descriptor pack = descriptor_create(scope, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    descriptor_set(scope, pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, TENSOR_COUNT,
                   unique_ids);
    descriptor_set(scope, pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                   TENSOR_COUNT, pointers);
    descriptor_set(scope, pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
                   &workspace);
    descriptor_finalize(scope, pack);
    return pack;
}
