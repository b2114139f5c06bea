#include "target/cudnn/legacy.h"

#include "spec/epilogue.h"
#include "spec/plan_name.h"

#include <limits.h>
#include <stdlib.h>

/* A letter for each algorithm, as cuDNN's documentation describes it: d direct,
 * n direct and nondeterministic, f FFT, w Winograd. */
static const char *const algorithms[OP_COUNT] = {
    [OP_FWD] = "ddddffww",
    [OP_DGRAD] = "ndffww",
    [OP_WGRAD] = "ndfnwwf",
};

static const struct legacy_math {
    cudnnMathType_t type;
    int dtypes; /* a bit for each dtype whose result it can change */
} maths[MATH_COUNT] = {
    [MATH_DEFAULT] = {CUDNN_DEFAULT_MATH, ~0},
    [MATH_TENSOR] = {CUDNN_TENSOR_OP_MATH, ~(1 << DTYPE_F64)},
    [MATH_CONVERT] = {CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, 1 << DTYPE_F32},
    [MATH_FMA] = {CUDNN_FMA_MATH, 1 << DTYPE_F32},
};

struct choice {
    int algorithm;
    const struct legacy_math *math; /* NULL: the name is no plan of this op */
};

bool legacy_owns(const char *plan_name)
{
    return plan_kind_of(plan_name) == PLAN_LEGACY;
}

static struct choice choice_of(const struct legacy *legacy, const struct plan *plan)
{
    struct plan_parts parts = plan_parse(plan->name);
    int64_t count = (int64_t)strlen(algorithms[legacy->description->conv->op]);
    if (!parts.well_formed || parts.index >= count)
        return (struct choice){0};
    return (struct choice){(int)parts.index, &maths[parts.math]};
}

void legacy_open_case(struct legacy *legacy, const struct description *description)
{
    legacy->description = description;
    legacy->described = false;
}

/* Its one fused call adds z and a bias, and may apply a ReLU. */
static bool has_call_for(const struct conv_case *conv)
{
    if (dtype_is_fp8(conv->dtype) || dtype_is_fp8(conv->outtype))
        return false;
    return !case_is_fused(conv) ||
           (conv->bias && conv->activation <= ACTIVATION_RELU && conv->scale == SCALE_NONE &&
            !conv->outscale && !conv->amax && key_is_default(conv, KEY_MIDTYPE));
}

void legacy_list(const struct legacy *legacy, struct candidate_list *list)
{
    const struct conv_case *conv = legacy->description->conv;
    if (!has_call_for(conv))
        return;
    for (int algorithm = 0; algorithms[conv->op][algorithm]; algorithm++) {
        for (enum math math = 0; math < MATH_COUNT; math++) {
            struct candidate candidate = {.answers_always = true};
            legacy_name_format(algorithm, math, candidate.plan.name);
            if (maths[math].dtypes & 1 << conv->dtype)
                ARRAY_PUSH(&list->candidates, candidate);
        }
    }
}

bool legacy_resolve(const struct legacy *legacy, struct candidate *candidate,
                    struct outcome *outcome)
{
    struct choice choice = choice_of(legacy, &candidate->plan);
    candidate->plan.build = BUILD_PRECOMPILED;
    if (!choice.math)
        return api_refuse("the legacy API has no such algorithm for this op", outcome);
    const struct conv_case *conv = legacy->description->conv;
    if (case_is_fused(conv) && conv->activation == ACTIVATION_NONE &&
        choice.algorithm != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)
        return api_refuse("the legacy API fuses with no activation only in algorithm 1", outcome);
    char kind = algorithms[conv->op][choice.algorithm];
    candidate->answers_always = true;
    candidate->numerics = (struct numerics){
        .algorithm = kind == 'f'   ? ALGORITHM_FFT
                     : kind == 'w' ? ALGORITHM_WINOGRAD
                                   : ALGORITHM_DIRECT,
        .algorithm_known = true,
        .tensor_core = choice.math->type != CUDNN_FMA_MATH,
        .down_convert = choice.math->type == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION,
        /* This interface has no notes, and hands work to engines that declare one. */
        .reduced_reduction = true,
        .nondeterministic = kind == 'n',
    };
    return true;
}

/* Why the case cannot be put to this interface, or NULL. */
static const char *find_obstacle(const struct conv_case *conv)
{
    if (!has_call_for(conv))
        return "the legacy API has no call for these types or steps";
    if (case_is_asymmetric(conv))
        return "the legacy API takes only equal padding";
    int64_t largest = conv->groups;
    for (int d = 0; d < conv->rank; d++)
        largest = MAX(MAX(largest, conv->pad_before[d]), MAX(conv->stride[d], conv->dilation[d]));
    /* The setters take larger tensors than the documentation allows. */
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        struct shape shape = case_shape(conv, tensor);
        largest = MAX(largest, MAX(shape.span, shape.stride[0]));
    }
    return largest > INT_MAX ? "the legacy API takes only sizes under 2^31" : NULL;
}

static void narrow(const int64_t *wide, int count, int *result)
{
    for (int i = 0; i < count; i++)
        result[i] = (int)wide[i];
}

static cudnnStatus_t describe_operand(struct legacy *legacy, int role)
{
    const struct description *description = legacy->description;
    const struct shape *shape = &description->shapes[role];
    int size[DIMS_MAX], stride[DIMS_MAX];
    narrow(shape->size, shape->dims, size);
    narrow(shape->stride, shape->dims, stride);
    cudnnTensorDescriptor_t tensor = role == TENSOR_X   ? legacy->x
                                     : role == TENSOR_Y ? legacy->y
                                                        : legacy->bias;
    if (role != TENSOR_W)
        return legacy->api->SetTensorNdDescriptor(tensor, description->types[role], shape->dims,
                                                  size, stride);
    bool last = description->conv->wlayout == LAYOUT_NHWC;
    return legacy->api->SetFilterNdDescriptor(legacy->w, description->types[role],
                                              last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                              shape->dims, size);
}

static cudnnStatus_t describe(struct legacy *legacy)
{
    const struct api *api = legacy->api;
    const struct description *description = legacy->description;
    if (!legacy->convolution &&
        (api->CreateTensorDescriptor(&legacy->x) || api->CreateTensorDescriptor(&legacy->y) ||
         api->CreateTensorDescriptor(&legacy->bias) ||
         api->CreateActivationDescriptor(&legacy->activation) ||
         api->CreateFilterDescriptor(&legacy->w) ||
         api->CreateConvolutionDescriptor(&legacy->convolution)))
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;

    int rank = description->rank, pad[RANK_MAX], stride[RANK_MAX], dilation[RANK_MAX];
    narrow(description->pad_before, rank, pad);
    narrow(description->stride, rank, stride);
    narrow(description->dilation, rank, dilation);
    cudnnStatus_t status = api->SetConvolutionNdDescriptor(
        legacy->convolution, rank, pad, stride, dilation, description->mode, description->compute);
    if (!status)
        status = api->SetConvolutionGroupCount(legacy->convolution, (int)description->conv->groups);
    for (int tensor = 0; tensor < TENSOR_COUNT && !status; tensor++)
        status = describe_operand(legacy, tensor);
    if (status || !case_is_fused(description->conv))
        return status;
    bool relu = description->conv->activation == ACTIVATION_RELU;
    status = api->SetActivationDescriptor(legacy->activation,
                                          relu ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                                          CUDNN_PROPAGATE_NAN, 0);
    return status ? status : describe_operand(legacy, ROLE_BIAS);
}

static void describe_or_refuse(struct legacy *legacy)
{
    const char *obstacle = find_obstacle(legacy->description->conv);
    legacy->refusal.status = STATUS_PASS;
    if (obstacle)
        api_refuse(obstacle, &legacy->refusal);
    else
        api_check(legacy->api, describe(legacy), &legacy->refusal);
}

static cudnnStatus_t set_math(const struct legacy *legacy, struct choice choice)
{
    if (!choice.math)
        return CUDNN_STATUS_NOT_SUPPORTED;
    return legacy->api->SetConvolutionMathType(legacy->convolution, choice.math->type);
}

static cudnnStatus_t ask_workspace(const struct legacy *legacy, int algorithm, size_t *bytes)
{
    const struct api *api = legacy->api;
    enum op op = legacy->description->conv->op;
    if (op == OP_FWD)
        return api->GetConvolutionForwardWorkspaceSize(legacy->handle, legacy->x, legacy->w,
                                                       legacy->convolution, legacy->y,
                                                       (cudnnConvolutionFwdAlgo_t)algorithm, bytes);
    if (op == OP_DGRAD)
        return api->GetConvolutionBackwardDataWorkspaceSize(
            legacy->handle, legacy->w, legacy->y, legacy->convolution, legacy->x,
            (cudnnConvolutionBwdDataAlgo_t)algorithm, bytes);
    return api->GetConvolutionBackwardFilterWorkspaceSize(
        legacy->handle, legacy->x, legacy->y, legacy->convolution, legacy->w,
        (cudnnConvolutionBwdFilterAlgo_t)algorithm, bytes);
}

bool legacy_build(struct legacy *legacy, struct candidate *candidate, struct outcome *outcome)
{
    if (!legacy->described)
        describe_or_refuse(legacy);
    legacy->described = true;
    if (legacy->refusal.status != STATUS_PASS) {
        *outcome = legacy->refusal;
        return false;
    }
    struct choice choice = choice_of(legacy, &candidate->plan);
    size_t bytes = 0;
    cudnnStatus_t status = set_math(legacy, choice);
    if (!status)
        status = ask_workspace(legacy, choice.algorithm, &bytes);
    candidate->workspace_bytes = status ? 0 : (int64_t)MIN(bytes, INT64_MAX);
    return api_check(legacy->api, status, outcome);
}

bool legacy_execute(struct legacy *legacy, const struct candidate *candidate,
                    const struct problem *problem, void *workspace, struct outcome *outcome)
{
    const struct api *api = legacy->api;
    bool is_double = legacy->description->scales_are_double;
    const union factor factors[] = {factor_make(problem->alpha, is_double),
                                    factor_make(problem->beta, is_double)};
    const void *alpha = &factors[0], *beta = &factors[1];
    void *x = problem->buffers[TENSOR_X].data, *w = problem->buffers[TENSOR_W].data,
         *y = problem->buffers[TENSOR_Y].data;
    size_t bytes = (size_t)candidate->workspace_bytes;
    struct choice choice = choice_of(legacy, &candidate->plan);
    cudnnStatus_t status = set_math(legacy, choice);
    if (status)
        return api_check(api, status, outcome);
    /* With no residual, y stands in for z under a factor of 0. */
    if (problem->epilogue.fused)
        status = api->ConvolutionBiasActivationForward(
            legacy->handle, alpha, legacy->x, x, legacy->w, w, legacy->convolution,
            (cudnnConvolutionFwdAlgo_t)choice.algorithm, workspace, bytes, beta, legacy->y,
            problem->buffers[problem->addend].data, legacy->bias, problem->buffers[ROLE_BIAS].data,
            legacy->activation, legacy->y, y);
    else if (problem->geometry.op == OP_FWD)
        status = api->ConvolutionForward(
            legacy->handle, alpha, legacy->x, x, legacy->w, w, legacy->convolution,
            (cudnnConvolutionFwdAlgo_t)choice.algorithm, workspace, bytes, beta, legacy->y, y);
    else if (problem->geometry.op == OP_DGRAD)
        status = api->ConvolutionBackwardData(
            legacy->handle, alpha, legacy->w, w, legacy->y, y, legacy->convolution,
            (cudnnConvolutionBwdDataAlgo_t)choice.algorithm, workspace, bytes, beta, legacy->x, x);
    else
        status = api->ConvolutionBackwardFilter(legacy->handle, alpha, legacy->x, x, legacy->y, y,
                                                legacy->convolution,
                                                (cudnnConvolutionBwdFilterAlgo_t)choice.algorithm,
                                                workspace, bytes, beta, legacy->w, w);
    return api_check(api, status, outcome);
}
