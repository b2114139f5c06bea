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

#define NAME(constant, name, ...) name,
static const char *const dtype_names[DTYPE_COUNT] = {DTYPE_TABLE(NAME)};

#define TORCH_ALIASES(constant, name, torch, ...) {torch, constant}, {"torch." torch, constant},
/* clang-format off */
static const struct alias dtype_aliases[] = {
    DTYPE_TABLE(TORCH_ALIASES)
    {"fp16", DTYPE_F16}, {"half", DTYPE_F16}, {"torch.half", DTYPE_F16},
    {"fp32", DTYPE_F32}, {"float", DTYPE_F32}, {"torch.float", DTYPE_F32}, {"single", DTYPE_F32},
    {"fp64", DTYPE_F64}, {"double", DTYPE_F64}, {"torch.double", DTYPE_F64},
    {"s8", DTYPE_I8}, {"qint8", DTYPE_I8}, {"torch.qint8", DTYPE_I8}, {"s32", DTYPE_I32},
    {"f8e4m3fn", DTYPE_E4M3}, {"fp8_e4m3", DTYPE_E4M3},
    {"f8e5m2", DTYPE_E5M2}, {"fp8_e5m2", DTYPE_E5M2},
    {NULL, 0},
};
/* clang-format on */
const struct vocabulary dtype_vocabulary = {"dtype", dtype_names, DTYPE_COUNT, dtype_aliases};

#define TRAITS(constant, name, torch, cudnn, ...) {torch, #cudnn, __VA_ARGS__},
static const struct dtype_traits dtypes[DTYPE_COUNT] = {DTYPE_TABLE(TRAITS)};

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

static const char *const scale_names[SCALE_COUNT] = {
    [SCALE_NONE] = "none", [SCALE_SCALAR] = "scalar", [SCALE_CHANNEL] = "channel"};
const struct vocabulary scale_vocabulary = {"kind of scale", scale_names, SCALE_COUNT, NULL};

static const char *const residual_names[RESIDUAL_COUNT] = {
    [RESIDUAL_NONE] = "none", [RESIDUAL_SEPARATE] = "separate", [RESIDUAL_INPLACE] = "inplace"};
const struct vocabulary residual_vocabulary = {"kind of residual", residual_names, RESIDUAL_COUNT,
                                               NULL};

static const char *const activation_names[ACTIVATION_COUNT] = {
    [ACTIVATION_NONE] = "none",   [ACTIVATION_RELU] = "relu", [ACTIVATION_RELU6] = "relu6",
    [ACTIVATION_LEAKY] = "leaky", [ACTIVATION_ELU] = "elu",   [ACTIVATION_SIGMOID] = "sigmoid",
    [ACTIVATION_TANH] = "tanh",
};
static const struct alias activation_aliases[] = {
    {"identity", ACTIVATION_NONE}, {"leaky_relu", ACTIVATION_LEAKY}, {NULL, 0}};
const struct vocabulary activation_vocabulary = {"activation", activation_names, ACTIVATION_COUNT,
                                                 activation_aliases};

const struct dtype_traits *dtype_traits(enum dtype dtype)
{
    return &dtypes[dtype];
}

bool dtype_computes_in(enum dtype dtype, enum dtype compute)
{
    return compute == dtypes[dtype].compute ||
           (compute == dtype && dtypes[dtype].computes_in_itself);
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
