/* The legacy interface. It has algorithms 0, 1 and 3, and refuses the others. */
#include "mock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct cudnnTensorStruct {
    struct mock_tensor tensor;
};

struct cudnnFilterStruct {
    struct mock_tensor tensor;
};

struct cudnnConvolutionStruct {
    struct mock_window window;
    int groups;
};

struct cudnnActivationStruct {
    struct mock_function function;
};

#define CREATE(kind) \
    cudnnStatus_t cudnnCreate##kind##Descriptor(cudnn##kind##Descriptor_t *made) \
    { \
        cudnnStatus_t status = mock_step("describe", #kind); \
        *made = status ? NULL : calloc(1, sizeof **made); \
        return status; \
    }

CREATE(Tensor)
CREATE(Filter)
CREATE(Convolution)
CREATE(Activation)

static cudnnStatus_t set_tensor(struct mock_tensor *tensor, cudnnDataType_t type, int dims,
                                const int size[], const int stride[])
{
    *tensor = (struct mock_tensor){.type = type, .dims = dims};
    for (int d = 0; d < dims; d++) {
        tensor->size[d] = size[d];
        tensor->stride[d] = stride[d];
    }
    return dims < 4 ? mock_refuse(CUDNN_STATUS_BAD_PARAM, "dims < 4") : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t target, cudnnDataType_t type,
                                         int dims, const int size[], const int stride[])
{
    return set_tensor(&target->tensor, type, dims, size, stride);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t target, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int dims, const int size[])
{
    int channels_last = format == CUDNN_TENSOR_NHWC, stride[5] = {0};
    int packed = channels_last ? size[1] : 1;
    for (int d = dims; d-- > 2; packed *= size[d])
        stride[d] = packed;
    stride[1] = channels_last ? 1 : packed;
    stride[0] = channels_last ? packed : packed * size[1];
    return set_tensor(&target->tensor, type, dims, size, stride);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int rank,
                                              const int pad[], const int stride[],
                                              const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute)
{
    convolution->window = (struct mock_window){.compute = compute, .mode = mode};
    for (int d = 0; d < rank; d++) {
        convolution->window.pad[d] = pad[d];
        convolution->window.stride[d] = stride[d];
        convolution->window.dilation[d] = dilation[d];
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups)
{
    mock_trace("[groups %d]\n", groups);
    convolution->groups = groups;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution,
                                          cudnnMathType_t math)
{
    mock_trace("[math %d]\n", math);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t choose(struct mock_problem *problem, cudnnConvolutionDescriptor_t convolution,
                            int algorithm)
{
    snprintf(problem->plan, sizeof problem->plan, "algo%d", algorithm);
    problem->window = convolution->window;
    if (problem->tensors[X].size[1] != problem->tensors[W].size[1] * convolution->groups)
        return mock_refuse(CUDNN_STATUS_BAD_PARAM, "x.c != w.c * groups");
    if (algorithm == 2 || algorithm > 3)
        return mock_refuse(CUDNN_STATUS_NOT_SUPPORTED, "no such algorithm");
    return mock_step("build", problem->plan);
}

static double scalar(const struct mock_problem *problem, const void *value)
{
    bool wide = problem->tensors[X].type == CUDNN_DATA_DOUBLE;
    return wide ? *(const double *)value : *(const float *)value;
}

/* The two calls of one pass, whose operands are tensors a and b, and whose result is c. */
#define PASS(pass, algorithm_type, a, a_kind, b, b_kind, c, c_kind) \
    cudnnStatus_t cudnnGetConvolution##pass##WorkspaceSize( \
        cudnnHandle_t handle, cudnn##a_kind##Descriptor_t first, \
        cudnn##b_kind##Descriptor_t second, cudnnConvolutionDescriptor_t convolution, \
        cudnn##c_kind##Descriptor_t result, algorithm_type algorithm, size_t *bytes) \
    { \
        struct mock_problem problem = { \
            .tensors = {[a] = first->tensor, [b] = second->tensor, [c] = result->tensor}}; \
        cudnnStatus_t status = choose(&problem, convolution, (int)algorithm); \
        *bytes = mock_workspace_bytes(problem.plan); \
        return status; \
    } \
    cudnnStatus_t cudnnConvolution##pass( \
        cudnnHandle_t handle, const void *alpha, cudnn##a_kind##Descriptor_t first, \
        const void *first_data, cudnn##b_kind##Descriptor_t second, const void *second_data, \
        cudnnConvolutionDescriptor_t convolution, algorithm_type algorithm, void *workspace, \
        size_t bytes, const void *beta, cudnn##c_kind##Descriptor_t result, void *result_data) \
    { \
        struct mock_problem problem = { \
            .tensors = {[a] = first->tensor, [b] = second->tensor, [c] = result->tensor}, \
            .output = (c), \
            .workspace = workspace}; \
        problem.tensors[a].data = (char *)first_data; \
        problem.tensors[b].data = (char *)second_data; \
        problem.tensors[c].data = result_data; \
        problem.alpha = scalar(&problem, alpha); \
        problem.beta = scalar(&problem, beta); \
        mock_trace("[algorithm %d]\n", algorithm); \
        cudnnStatus_t status = choose(&problem, convolution, (int)algorithm); \
        if (!status && bytes < mock_workspace_bytes(problem.plan)) \
            return mock_refuse(CUDNN_STATUS_BAD_PARAM, "the workspace is too small"); \
        return status ? status : mock_convolve(&problem); \
    }

PASS(Forward, cudnnConvolutionFwdAlgo_t, X, Tensor, W, Filter, Y, Tensor)
PASS(BackwardData, cudnnConvolutionBwdDataAlgo_t, W, Filter, Y, Tensor, X, Tensor)
PASS(BackwardFilter, cudnnConvolutionBwdFilterAlgo_t, X, Tensor, Y, Tensor, W, Filter)

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t activation,
                                           cudnnActivationMode_t mode, cudnnNanPropagation_t nan,
                                           double coefficient)
{
    static const cudnnPointwiseMode_t modes[] = {
        [CUDNN_ACTIVATION_SIGMOID] = CUDNN_POINTWISE_SIGMOID_FWD,
        [CUDNN_ACTIVATION_RELU] = CUDNN_POINTWISE_RELU_FWD,
        [CUDNN_ACTIVATION_TANH] = CUDNN_POINTWISE_TANH_FWD,
        [CUDNN_ACTIVATION_CLIPPED_RELU] = CUDNN_POINTWISE_RELU_FWD,
        [CUDNN_ACTIVATION_ELU] = CUDNN_POINTWISE_ELU_FWD,
        [CUDNN_ACTIVATION_IDENTITY] = CUDNN_POINTWISE_IDENTITY,
    };
    activation->function = (struct mock_function){
        .mode = (int)modes[mode],
        .nan = (int)nan,
        .upper_clip = mode == CUDNN_ACTIVATION_CLIPPED_RELU ? coefficient : INFINITY,
        .elu_alpha = coefficient};
    return CUDNN_STATUS_SUCCESS;
}

static struct mock_tensor with_data(struct mock_tensor tensor, int64_t id, const void *data)
{
    tensor.id = id;
    tensor.data = (char *)data;
    tensor.is_virtual = !data;
    tensor.type = data ? tensor.type : CUDNN_DATA_DOUBLE;
    return tensor;
}

/* It runs as the graph of convolution, add, bias and activation. */
cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha1, cudnnTensorDescriptor_t x, const void *x_data,
    cudnnFilterDescriptor_t w, const void *w_data, cudnnConvolutionDescriptor_t convolution,
    cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t bytes, const void *alpha2,
    cudnnTensorDescriptor_t z, const void *z_data, cudnnTensorDescriptor_t bias,
    const void *bias_data, cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y,
    void *y_data)
{
    if (!z_data || !bias_data)
        return mock_refuse(CUDNN_STATUS_BAD_PARAM, "a pointer is null");
    const struct mock_function add = {.mode = CUDNN_POINTWISE_ADD};
    struct mock_tensor sums[3];
    for (int i = 0; i < LENGTH(sums); i++)
        sums[i] = with_data(y->tensor, i + 1, NULL);
    struct mock_problem problem = {
        .tensors = {with_data(x->tensor, 'x', x_data), with_data(w->tensor, 'w', w_data), sums[0]},
        .output = Y,
        .alpha = 1,
        .nodes = {{add, sums[0], with_data(z->tensor, 'z', z_data), sums[1], 1, 1},
                  {add, sums[1], with_data(bias->tensor, 'b', bias_data), sums[2], 1, 1},
                  {activation->function, sums[2], {0}, with_data(y->tensor, 'y', y_data), 1, 1}},
        .node_count = 3,
        .workspace = workspace};
    problem.nodes[0].alpha1 = scalar(&problem, alpha1);
    problem.nodes[0].alpha2 = scalar(&problem, alpha2);
    mock_trace("[algorithm %d]\n", algorithm);
    cudnnStatus_t status = choose(&problem, convolution, (int)algorithm);
    if (!status && bytes < mock_workspace_bytes(problem.plan))
        return mock_refuse(CUDNN_STATUS_BAD_PARAM, "the workspace is too small");
    return status ? status : mock_convolve(&problem);
}
