/* The few CUDA and cuDNN calls that repro.c makes, on the CPU, so that its checks can be tested.
 *
 * It prints the problem and the plan that it was given, computes the convolution by scattering
 * (repro.c gathers), and then does the damage that MOCK_FAULT names. */
#if __has_include(<cudnn.h>) /* the lint also runs where there is no toolkit */
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { X, W, Y };

struct tensor {
    int64_t size[5], stride[5];
    char *data;
};

static struct {
    struct tensor tensors[3];
    int output, dims, flipped;
    cudnnDataType_t type, compute;
    int64_t pad[3], stride[3], dilation[3];
    double alpha, beta;
    char *workspace;
} problem;

static size_t free_bytes = (size_t)300 << 20;

static int fault(const char *name)
{
    const char *wanted = getenv("MOCK_FAULT");
    return wanted && strcmp(wanted, name) == 0;
}

static size_t workspace_bytes(void)
{
    return fault("workspace") ? 2000 : 100;
}

/* ---- The convolution ---- */

static int64_t element_bytes(void)
{
    return problem.type == CUDNN_DATA_DOUBLE ? 8 : problem.type == CUDNN_DATA_FLOAT ? 4 : 2;
}

static double get(int tensor, int64_t at)
{
    const char *element = problem.tensors[tensor].data + at * element_bytes();
    if (element_bytes() > 2)
        return element_bytes() == 8 ? *(const double *)element : *(const float *)element;
    int bits = *(const uint16_t *)element, width = problem.type == CUDNN_DATA_HALF ? 10 : 7;
    int bias = (1 << (14 - width)) - 1, exponent = (bits & 0x7fff) >> width;
    int fraction = (bits & ((1 << width) - 1)) + (exponent ? 1 << width : 0);
    double value = exponent > 2 * bias ? NAN : ldexp(fraction, exponent + !exponent - bias - width);
    return bits & 0x8000 ? -value : value;
}

static void put(int tensor, int64_t at, double value)
{
    char *element = problem.tensors[tensor].data + at * element_bytes();
    int width = problem.type == CUDNN_DATA_HALF ? 10 : 7, bias = (1 << (14 - width)) - 1;
    if (element_bytes() == 8) {
        *(double *)element = value;
    } else if (element_bytes() == 4) {
        *(float *)element = (float)value;
    } else if (isnan(value)) {
        *(uint16_t *)element = 0x7fff;
    } else {
        int exponent = (int)fmax(logb(value), 1 - bias);
        long bits =
            ((long)(exponent + bias - 1) << width) + lrint(ldexp(fabs(value), width - exponent));
        *(uint16_t *)element = (uint16_t)(bits | (value < 0 ? 0x8000 : 0));
    }
}

static int64_t elements(const struct tensor *tensor, int from)
{
    int64_t count = 1;
    for (int d = from; d < problem.dims; d++)
        count *= tensor->size[d];
    return count;
}

/* Splits a flat number into an index, and returns that element's offset. */
static int64_t locate(const struct tensor *tensor, int64_t flat, int64_t *index)
{
    int64_t at = 0;
    for (int d = problem.dims; d-- > 0; flat /= tensor->size[d]) {
        index[d] = flat % tensor->size[d];
        at += index[d] * tensor->stride[d];
    }
    return at;
}

/* Adds the products that one element of y takes part in. */
static void scatter(int64_t flat, double *sums)
{
    const struct tensor *x = &problem.tensors[X], *w = &problem.tensors[W];
    int64_t yi[5] = {0}, wi[5] = {0}, at[3], taps = elements(w, 1);
    at[Y] = locate(&problem.tensors[Y], flat, yi);
    int64_t group = yi[1] / (w->size[0] / (x->size[1] / w->size[1]));
    for (int64_t tap = 0; tap < taps; tap++) {
        at[W] = locate(w, yi[1] * taps + tap, wi);
        at[X] = yi[0] * x->stride[0] + (group * w->size[1] + wi[1]) * x->stride[1];
        int inside = 1;
        for (int d = 2; d < problem.dims; d++) {
            int64_t i =
                yi[d] * problem.stride[d - 2] - problem.pad[d - 2] +
                (problem.flipped ? w->size[d] - 1 - wi[d] : wi[d]) * problem.dilation[d - 2];
            inside &= i >= 0 && i < x->size[d];
            at[X] += i * x->stride[d];
        }
        int a = (problem.output + 1) % 3, b = (problem.output + 2) % 3;
        if (inside)
            sums[at[problem.output]] += get(a, at[a]) * get(b, at[b]);
    }
}

static void damage(int64_t last)
{
    static int executions;
    int output = problem.output;
    char *data = problem.tensors[output].data;
    if (fault("wrong"))
        put(output, last, get(output, last) + 1);
    if (fault("imprecise") || (fault("unstable") && ++executions == 3))
        put(output, last, get(output, last) + (fault("unstable") ? 1e-6 : 1e-3));
    if (fault("nan"))
        put(output, last, NAN);
    if (fault("after"))
        data[(last + 1) * element_bytes()] ^= 1;
    if (fault("before"))
        data[-1] ^= 1;
    if (fault("gap"))
        put(output, problem.tensors[output].stride[0] - 1, 0);
    if (fault("input"))
        put((output + 1) % 3, 0, 7);
    if (fault("past workspace"))
        problem.workspace[workspace_bytes()] = 0;
    if (fault("hang")) /* as if the time were up */
        raise(SIGALRM);
}

static cudnnStatus_t convolve(void)
{
    if (fault("error") || (fault("memory") && free_bytes < (size_t)8 << 20))
        return CUDNN_STATUS_EXECUTION_FAILED;
    const struct tensor *output = &problem.tensors[problem.output];
    int64_t index[5], count = elements(output, 0), last = locate(output, count - 1, index);
    uintptr_t address = (uintptr_t)output->data;
    printf("[align %d type %d compute %d flipped %d alpha %g beta %g]\n", (int)(address & -address),
           problem.type, problem.compute, problem.flipped, problem.alpha, problem.beta);
    double *sums = calloc((size_t)last + 1, sizeof *sums);
    for (int64_t flat = 0; flat < elements(&problem.tensors[Y], 0); flat++)
        scatter(flat, sums);
    for (int64_t flat = 0; flat < count - fault("unwritten"); flat++) {
        int64_t at = locate(output, flat, index);
        put(problem.output, at,
            problem.alpha * sums[at] +
                (problem.beta != 0 ? problem.beta * get(problem.output, at) : 0));
    }
    free(sums);
    memset(problem.workspace, 0, workspace_bytes());
    damage(last);
    return CUDNN_STATUS_SUCCESS;
}

static void print_list(const char *name, const int64_t *values, int64_t count)
{
    printf("[%s", name);
    for (int64_t i = 0; i < count; i++)
        printf(" %lld", (long long)values[i]);
    printf("]\n");
}

static double scalar(const void *value)
{
    return problem.type == CUDNN_DATA_DOUBLE ? *(const double *)value : *(const float *)value;
}

/* ---- The backend API ---- */

struct descriptor {
    cudnnBackendDescriptorType_t type;
    struct tensor tensor;
};

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t *created)
{
    struct descriptor *descriptor = calloc(1, sizeof *descriptor);
    descriptor->type = type;
    *created = descriptor;
    if (type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        problem.output = Y;
    if (type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR)
        problem.output = W;
    return CUDNN_STATUS_SUCCESS;
}

static void set_operation(cudnnBackendAttributeName_t name, const void *values)
{
#define OP(suffix) CUDNN_ATTR_OPERATION_CONVOLUTION_##suffix
    static const cudnnBackendAttributeName_t names[3][5] = {
        [X] = {OP(BWD_DATA_DX), OP(BWD_DATA_W), OP(BWD_DATA_DY), OP(BWD_DATA_ALPHA),
               OP(BWD_DATA_BETA)},
        [W] = {OP(BWD_FILTER_X), OP(BWD_FILTER_DW), OP(BWD_FILTER_DY), OP(BWD_FILTER_ALPHA),
               OP(BWD_FILTER_BETA)},
        [Y] = {OP(FORWARD_X), OP(FORWARD_W), OP(FORWARD_Y), OP(FORWARD_ALPHA), OP(FORWARD_BETA)},
    };
    for (int i = 0; i < 5; i++) {
        if (name == names[problem.output][i] && i < 3)
            problem.tensors[i] = (*(struct descriptor *const *)values)->tensor;
        else if (name == names[problem.output][i])
            *(i == 3 ? &problem.alpha : &problem.beta) = scalar(values);
    }
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t target,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values)
{
    struct descriptor *descriptor = target;
    int mode = 0;
    const struct {
        cudnnBackendAttributeName_t name;
        void *place;
        const char *label;
    } places[] = {
        {CUDNN_ATTR_TENSOR_DIMENSIONS, descriptor->tensor.size, "size"},
        {CUDNN_ATTR_TENSOR_STRIDES, descriptor->tensor.stride, "strides"},
        {CUDNN_ATTR_TENSOR_DATA_TYPE, &problem.type, NULL},
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, &problem.compute, NULL},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, &mode, NULL},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem.pad, "pad"},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, NULL, "pad after"},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem.stride, "stride"},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, problem.dilation, "dilation"},
        {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, NULL, "engine"},
        {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, NULL, "knob value"},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, (void *)&problem.workspace, NULL},
    };
    size_t bytes =
        (size_t)count * (type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ? 8 : 4);
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        if (places[i].name == name && places[i].place)
            memcpy(places[i].place, values, bytes);
        if (places[i].name == name && places[i].label)
            print_list(places[i].label, values, count);
    }
    if (name == CUDNN_ATTR_TENSOR_DIMENSIONS)
        problem.dims = (int)count;
    if (name == CUDNN_ATTR_CONVOLUTION_CONV_MODE)
        problem.flipped = mode == CUDNN_CONVOLUTION;
    if (name == CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE)
        printf("[knob %d]\n", *(const int *)values);
    if (name == CUDNN_ATTR_ENGINECFG_KNOB_CHOICES)
        print_list("knobs", &count, 1);
    for (int i = 0; i < 3 && name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS; i++)
        problem.tensors[i].data = ((char *const *)values)[i];
    set_operation(name, values);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t wanted,
                                       int64_t *count, void *values)
{
    *count = 1;
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE)
        *(int64_t *)values = (int64_t)workspace_bytes();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    int plan = ((struct descriptor *)descriptor)->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
    return plan && fault("refuse") ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack)
{
    return convolve();
}

/* ---- The legacy API ---- */

#define SUCCEEDS(declaration, action) \
    cudnnStatus_t declaration \
    { \
        action; \
        return CUDNN_STATUS_SUCCESS; \
    }

SUCCEEDS(cudnnCreate(cudnnHandle_t *handle), *handle = NULL)
SUCCEEDS(cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *made),
         *made = calloc(1, sizeof(struct tensor)))
SUCCEEDS(cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *made),
         *made = calloc(1, sizeof(struct tensor)))
SUCCEEDS(cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *made), *made = NULL)
SUCCEEDS(cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups),
         printf("[groups %d]\n", groups))
SUCCEEDS(cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution,
                                     cudnnMathType_t math),
         printf("[math %d]\n", math))

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t target, cudnnDataType_t type,
                                         int dims, const int size[], const int stride[])
{
    problem.type = type;
    problem.dims = dims;
    for (int d = 0; d < dims; d++) {
        ((struct tensor *)target)->size[d] = size[d];
        ((struct tensor *)target)->stride[d] = stride[d];
    }
    return CUDNN_STATUS_SUCCESS;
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
    return cudnnSetTensorNdDescriptor((cudnnTensorDescriptor_t)target, type, dims, size, stride);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int rank,
                                              const int pad[], const int stride[],
                                              const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute)
{
    problem.flipped = mode == CUDNN_CONVOLUTION;
    problem.compute = compute;
    for (int d = 0; d < rank; d++) {
        problem.pad[d] = pad[d];
        problem.stride[d] = stride[d];
        problem.dilation[d] = dilation[d];
    }
    return CUDNN_STATUS_SUCCESS;
}

static void take(int tensor, const void *descriptor, const void *data)
{
    problem.tensors[tensor] = *(const struct tensor *)descriptor;
    problem.tensors[tensor].data = (char *)data;
}

#define LEGACY(pass, algorithm_type, a, a_kind, b, b_kind, c, c_kind) \
    SUCCEEDS(cudnnGetConvolution##pass##WorkspaceSize( \
                 cudnnHandle_t handle, cudnn##a_kind##Descriptor_t first, \
                 cudnn##b_kind##Descriptor_t second, cudnnConvolutionDescriptor_t convolution, \
                 cudnn##c_kind##Descriptor_t result, algorithm_type algorithm, size_t *bytes), \
             *bytes = workspace_bytes()) \
    cudnnStatus_t cudnnConvolution##pass( \
        cudnnHandle_t handle, const void *alpha, cudnn##a_kind##Descriptor_t first, \
        const void *first_data, cudnn##b_kind##Descriptor_t second, const void *second_data, \
        cudnnConvolutionDescriptor_t convolution, algorithm_type algorithm, void *workspace, \
        size_t bytes, const void *beta, cudnn##c_kind##Descriptor_t result, void *result_data) \
    { \
        take(a, first, first_data); \
        take(b, second, second_data); \
        take(c, result, result_data); \
        problem.output = c; \
        problem.alpha = scalar(alpha); \
        problem.beta = scalar(beta); \
        problem.workspace = workspace; \
        printf("[algorithm %d]\n", algorithm); \
        return convolve(); \
    }

LEGACY(Forward, cudnnConvolutionFwdAlgo_t, X, Tensor, W, Filter, Y, Tensor)
LEGACY(BackwardData, cudnnConvolutionBwdDataAlgo_t, W, Filter, Y, Tensor, X, Tensor)
LEGACY(BackwardFilter, cudnnConvolutionBwdFilterAlgo_t, X, Tensor, Y, Tensor, W, Filter)

size_t cudnnGetVersion(void)
{
    return CUDNN_VERSION;
}

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    return "a cuDNN error";
}

void cudnnGetLastErrorString(char *message, size_t size)
{
    snprintf(message, size, "from the mock");
}

/* ---- The CUDA runtime ---- */

#define RETURNS(declaration, action, result) \
    cudaError_t declaration \
    { \
        action; \
        return result; \
    }

RETURNS(cudaMalloc(void **memory, size_t bytes), (*memory = malloc(bytes), free_bytes -= bytes),
        fault("no gpu") ? cudaErrorNoDevice : cudaSuccess)
RETURNS(cudaMemGetInfo(size_t *available, size_t *total), *available = *total = free_bytes,
        cudaSuccess)
RETURNS(cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind),
        memcpy(to, from, bytes), cudaSuccess)
RETURNS(cudaMemset(void *to, int value, size_t bytes), memset(to, value, bytes), cudaSuccess)
RETURNS(cudaDeviceSynchronize(void), ,
        fault("crash") && problem.workspace ? cudaErrorIllegalAddress : cudaSuccess)
RETURNS(cudaGetLastError(void), , cudaSuccess)
RETURNS(cudaEventCreate(cudaEvent_t *event), *event = NULL, cudaSuccess)
RETURNS(cudaEventRecord(cudaEvent_t event, cudaStream_t stream), , cudaSuccess)
RETURNS(cudaEventSynchronize(cudaEvent_t event), , cudaSuccess)
RETURNS(cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end),
        *ms = fault("slow") ? 0.2F : 0.05F, cudaSuccess)

const char *cudaGetErrorString(cudaError_t error)
{
    return "a CUDA error";
}
#endif
