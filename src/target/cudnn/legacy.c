#include "target/cudnn/legacy.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* A letter for each algorithm, as cuDNN's documentation describes it: d direct,
 * n direct and nondeterministic, f FFT, w Winograd. */
static const char *const algorithms[OP_COUNT] = {
    [OP_FWD] = "ddddffww",
    [OP_DGRAD] = "ndffww",
    [OP_WGRAD] = "ndfnwwf",
};

enum { HALVES = 1 << DTYPE_F16 | 1 << DTYPE_BF16, FLOAT = 1 << DTYPE_F32, DOUBLE = 1 << DTYPE_F64 };

static const struct math {
    const char *suffix;
    cudnnMathType_t type;
    int dtypes; /* those whose result it can change */
} maths[] = {
    {"", CUDNN_DEFAULT_MATH, HALVES | FLOAT | DOUBLE},
    {"_tensor", CUDNN_TENSOR_OP_MATH, HALVES | FLOAT},
    {"_convert", CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, FLOAT},
    {"_fma", CUDNN_FMA_MATH, FLOAT},
};

struct choice {
    int algorithm;
    const struct math *math; /* NULL: the name is no plan of this op */
};

bool legacy_owns(const char *plan_name)
{
    return strncmp(plan_name, "algo", 4) == 0;
}

static struct choice choice_of(const struct legacy *legacy, const struct plan *plan)
{
    struct choice choice = {.algorithm = plan->name[4] - '0'};
    int count = (int)strlen(algorithms[legacy->description->conv->op]);
    for (size_t i = 0; choice.algorithm >= 0 && choice.algorithm < count && i < COUNT_OF(maths);
         i++) {
        if (strcmp(plan->name + 5, maths[i].suffix) == 0)
            choice.math = &maths[i];
    }
    return choice;
}

void legacy_open_case(struct legacy *legacy, const struct description *description)
{
    legacy->description = description;
    legacy->described = false;
}

void legacy_list(const struct legacy *legacy, struct candidate_list *list)
{
    const struct conv_case *conv = legacy->description->conv;
    for (int algorithm = 0; algorithms[conv->op][algorithm]; algorithm++) {
        for (size_t i = 0; i < COUNT_OF(maths); i++) {
            struct candidate candidate = {.answers_always = true};
            snprintf(candidate.plan.name, PLAN_NAME_MAX, "algo%d%s", algorithm, maths[i].suffix);
            if (maths[i].dtypes & 1 << conv->dtype)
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
        return api_check(legacy->api, CUDNN_STATUS_NOT_SUPPORTED, outcome);
    char kind = algorithms[legacy->description->conv->op][choice.algorithm];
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

static bool narrow(const int64_t *wide, int count, int *result)
{
    for (int i = 0; i < count; i++) {
        if (wide[i] > INT_MAX)
            return false;
        result[i] = (int)wide[i];
    }
    return true;
}

static cudnnStatus_t describe_tensor(struct legacy *legacy, enum tensor tensor)
{
    const struct description *description = legacy->description;
    const struct shape *shape = &description->shapes[tensor];
    int size[DIMS_MAX], stride[DIMS_MAX];
    /* The setters take larger tensors than the documentation allows. */
    if (shape->span > INT_MAX || !narrow(shape->size, shape->dims, size) ||
        !narrow(shape->stride, shape->dims, stride))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (tensor != TENSOR_W)
        return legacy->api->SetTensorNdDescriptor(tensor == TENSOR_X ? legacy->x : legacy->y,
                                                  description->dtype, shape->dims, size, stride);
    bool last = description->conv->wlayout == LAYOUT_NHWC;
    return legacy->api->SetFilterNdDescriptor(legacy->w, description->dtype,
                                              last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                              shape->dims, size);
}

static cudnnStatus_t describe(struct legacy *legacy)
{
    const struct api *api = legacy->api;
    const struct description *description = legacy->description;
    if (!legacy->convolution &&
        (api->CreateTensorDescriptor(&legacy->x) || api->CreateTensorDescriptor(&legacy->y) ||
         api->CreateFilterDescriptor(&legacy->w) ||
         api->CreateConvolutionDescriptor(&legacy->convolution)))
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;

    int rank = description->rank, pad[RANK_MAX], stride[RANK_MAX], dilation[RANK_MAX], groups;
    if (memcmp(description->pad_before, description->pad_after, sizeof description->pad_after) !=
            0 ||
        !narrow(description->pad_before, rank, pad) || !narrow(description->stride, rank, stride) ||
        !narrow(description->dilation, rank, dilation) ||
        !narrow(&description->conv->groups, 1, &groups))
        return CUDNN_STATUS_NOT_SUPPORTED;
    cudnnStatus_t status = api->SetConvolutionNdDescriptor(
        legacy->convolution, rank, pad, stride, dilation, description->mode, description->compute);
    if (!status)
        status = api->SetConvolutionGroupCount(legacy->convolution, groups);
    for (int tensor = 0; tensor < TENSOR_COUNT && !status; tensor++)
        status = describe_tensor(legacy, (enum tensor)tensor);
    return status;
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
        legacy->status = describe(legacy);
    legacy->described = true;
    struct choice choice = choice_of(legacy, &candidate->plan);
    size_t bytes = 0;
    cudnnStatus_t status = legacy->status ? legacy->status : set_math(legacy, choice);
    if (!status)
        status = ask_workspace(legacy, choice.algorithm, &bytes);
    candidate->workspace_bytes = status ? 0 : (int64_t)MIN(bytes, INT64_MAX);
    return api_check(legacy->api, status, outcome);
}

bool legacy_execute(struct legacy *legacy, const struct candidate *candidate,
                    const struct problem *problem, void *workspace, struct outcome *outcome)
{
    const struct api *api = legacy->api;
    const void *alpha = &legacy->description->alpha, *beta = &legacy->description->beta;
    void *x = problem->buffers[TENSOR_X].data, *w = problem->buffers[TENSOR_W].data,
         *y = problem->buffers[TENSOR_Y].data;
    size_t bytes = (size_t)candidate->workspace_bytes;
    struct choice choice = choice_of(legacy, &candidate->plan);
    cudnnStatus_t status = set_math(legacy, choice);
    if (status)
        return api_check(api, status, outcome);
    if (problem->geometry.op == OP_FWD)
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
