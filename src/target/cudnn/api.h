/* cuDNN, loaded with dlopen. Once loaded, any thread may call it. */
#pragma once

#include "target/target.h"

#include <cudnn.h>

/* The legacy calls are deprecated, and are half of what is being tested. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Every symbol that is used, without its "cudnn". */
#define CUDNN_SYMBOLS(X) \
    X(GetVersion) \
    X(GetCudartVersion) \
    X(GetErrorString) \
    X(GetLastErrorString) \
    X(Create) \
    X(SetStream) \
    X(BackendCreateDescriptor) \
    X(BackendDestroyDescriptor) \
    X(BackendSetAttribute) \
    X(BackendGetAttribute) \
    X(BackendFinalize) \
    X(BackendExecute) \
    X(CreateTensorDescriptor) \
    X(CreateFilterDescriptor) \
    X(CreateConvolutionDescriptor) \
    X(CreateActivationDescriptor) \
    X(SetActivationDescriptor) \
    X(SetTensorNdDescriptor) \
    X(SetFilterNdDescriptor) \
    X(SetConvolutionNdDescriptor) \
    X(SetConvolutionGroupCount) \
    X(SetConvolutionMathType) \
    X(GetConvolutionForwardWorkspaceSize) \
    X(GetConvolutionBackwardDataWorkspaceSize) \
    X(GetConvolutionBackwardFilterWorkspaceSize) \
    X(ConvolutionForward) \
    X(ConvolutionBiasActivationForward) \
    X(ConvolutionBackwardData) \
    X(ConvolutionBackwardFilter)

struct api {
#define X(name) __typeof__(cudnn##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    CUDNN_SYMBOLS(X)
#undef X
    _Atomic int *broken; /* the last status that meant a broken installation, or 0 */
};

/* `folder` holds libcudnn.so.9; if it is empty, the loader searches. */
bool api_load(struct api *api, const char *folder, struct error *error);

/* Whether `status` is success. If not, fills the outcome, with cuDNN's own message.
 * Call it before any other cuDNN call on that thread. */
bool api_check(const struct api *api, cudnnStatus_t status, struct outcome *outcome);

/* Fills the outcome as for a refusal by cuDNN, where it cannot even be asked. Returns false. */
bool api_refuse(const char *reason, struct outcome *outcome);

/* Fails once api_check has seen a status that means a broken installation. */
bool api_check_installation(const struct api *api, struct error *error);
