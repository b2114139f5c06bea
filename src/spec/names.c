/* The named values of a case, and what else people call them. */
#include "spec/case.h"

#include <stddef.h>

static const char *const op_names[OP_COUNT] = {
    [OP_FWD] = "fwd",
    [OP_DGRAD] = "dgrad",
    [OP_WGRAD] = "wgrad",
};
static const struct alias op_aliases[] = {
    {"forward", OP_FWD},           {"fprop", OP_FWD},
    {"bwd_data", OP_DGRAD},        {"backward_data", OP_DGRAD},
    {"bwd_filter", OP_WGRAD},      {"backward_filter", OP_WGRAD},
    {"backward_weight", OP_WGRAD}, {NULL, 0},
};
const struct vocabulary op_vocabulary = {"op", op_names, OP_COUNT, op_aliases};

static const char *const dtype_names[DTYPE_COUNT] = {
    [DTYPE_F16] = "f16",
    [DTYPE_BF16] = "bf16",
    [DTYPE_F32] = "f32",
    [DTYPE_F64] = "f64",
};
static const struct alias dtype_aliases[] = {
    {"fp16", DTYPE_F16},
    {"half", DTYPE_F16},
    {"float16", DTYPE_F16},
    {"torch.half", DTYPE_F16},
    {"torch.float16", DTYPE_F16},
    {"bfloat16", DTYPE_BF16},
    {"torch.bfloat16", DTYPE_BF16},
    {"fp32", DTYPE_F32},
    {"float", DTYPE_F32},
    {"single", DTYPE_F32},
    {"float32", DTYPE_F32},
    {"torch.float", DTYPE_F32},
    {"torch.float32", DTYPE_F32},
    {"fp64", DTYPE_F64},
    {"double", DTYPE_F64},
    {"float64", DTYPE_F64},
    {"torch.double", DTYPE_F64},
    {"torch.float64", DTYPE_F64},
    {NULL, 0},
};
const struct vocabulary dtype_vocabulary = {"dtype", dtype_names, DTYPE_COUNT, dtype_aliases};

static const struct dtype_traits dtypes[DTYPE_COUNT] = {
    [DTYPE_F16] = {.bytes = 2, .precision = 11, .max_exponent = 16},
    [DTYPE_BF16] = {.bytes = 2, .precision = 8, .max_exponent = 128},
    [DTYPE_F32] = {.bytes = 4, .precision = 24, .max_exponent = 128},
    [DTYPE_F64] = {.bytes = 8, .precision = 53, .max_exponent = 1024},
};

static const char *const layout_names[LAYOUT_COUNT] = {
    [LAYOUT_NCHW] = "nchw",
    [LAYOUT_NHWC] = "nhwc",
};
static const struct alias layout_aliases[] = {
    {"ncw", LAYOUT_NCHW},
    {"ncl", LAYOUT_NCHW},
    {"ncdhw", LAYOUT_NCHW},
    {"channels_first", LAYOUT_NCHW},
    {"contiguous", LAYOUT_NCHW},
    {"contiguous_format", LAYOUT_NCHW},
    {"nwc", LAYOUT_NHWC},
    {"nlc", LAYOUT_NHWC},
    {"ndhwc", LAYOUT_NHWC},
    {"channels_last", LAYOUT_NHWC},
    {"channels_last_3d", LAYOUT_NHWC},
    {NULL, 0},
};
const struct vocabulary layout_vocabulary = {"layout", layout_names, LAYOUT_COUNT, layout_aliases};

static const char *const mode_names[MODE_COUNT] = {[MODE_XCORR] = "xcorr", [MODE_CONV] = "conv"};
static const struct alias mode_aliases[] = {
    {"cross_correlation", MODE_XCORR},
    {"correlation", MODE_XCORR},
    {"convolution", MODE_CONV},
    {NULL, 0},
};
const struct vocabulary mode_vocabulary = {"mode", mode_names, MODE_COUNT, mode_aliases};

static const char *const data_names[DATA_COUNT] = {[DATA_EXACT] = "exact", [DATA_REAL] = "real"};
const struct vocabulary data_vocabulary = {"kind of data", data_names, DATA_COUNT, NULL};

const struct dtype_traits *dtype_traits(enum dtype dtype)
{
    return &dtypes[dtype];
}

bool dtype_computes_in(enum dtype dtype, enum dtype compute)
{
    if (dtype == DTYPE_F64)
        return compute == DTYPE_F64;
    return compute == DTYPE_F32 || (dtype == DTYPE_F16 && compute == DTYPE_F16);
}

const char *op_name(enum op op)
{
    return op_names[op];
}

const char *dtype_name(enum dtype dtype)
{
    return dtype_names[dtype];
}

const char *layout_name(enum layout layout)
{
    return layout_names[layout];
}

const char *data_name(enum data data)
{
    return data_names[data];
}
