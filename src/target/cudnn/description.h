/* A case as both of cuDNN's interfaces want it: at least 2-D, and in its enumerations. */
#pragma once

#include "target/cudnn/api.h"

struct description {
    const struct conv_case *conv;
    int rank;
    struct shape shapes[ROLE_COUNT];
    cudnnDataType_t types[ROLE_COUNT];
    int64_t aligns[ROLE_COUNT];
    int64_t pad_before[RANK_MAX], pad_after[RANK_MAX], stride[RANK_MAX], dilation[RANK_MAX];
    cudnnDataType_t compute;
    cudnnConvolutionMode_t mode;

    /* cuDNN takes alpha and beta as doubles for f64, and as floats otherwise. */
    bool scales_are_double;
};

union factor {
    float narrow;
    double wide;
};

union factor factor_make(double value, bool is_double);
cudnnDataType_t cudnn_type(enum dtype dtype);

struct description description_make(const struct conv_case *conv);
