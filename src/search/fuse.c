#include "search/fuse.h"

#include "base/arithmetic.h"
#include "search/cost.h"
#include "search/draw.h"
#include "spec/epilogue.h"

#include <stdlib.h>

/* A form lists factors for both kinds of data, so a draw for exact data may be invalid. */
enum { TRIES = 16 };

enum input_kind { INPUTS_FLOAT, INPUTS_INT8, INPUTS_FP8 };

enum {
    FORM_SENT = 1,      /* by some framework */
    FORM_ANY_SHAPE = 2, /* precompiled engines take it in both layouts and with any channels */
    FORM_OWN_MIDTYPE = 4,
};

struct graph_form {
    enum input_kind inputs;
    int weight[BUILD_COUNT]; /* among those for its inputs, for precompiled and for runtime plans */
    unsigned flags;
    const char *words;
};

#define NO_Z "residual=inplace zscale=0 bias=1 "
#define WITH_Z "residual=separate bias=1 "
#define FACTORS "alpha=1,1,-1,2,0.5,0.3 zscale=1,-1,2,0.25,1.7 "
#define SLOPES "slope=0.25,0.125,0.5,2,4,0.01,0.2,1.5 "
#define ANY_CHAIN \
    "scale=none,none,scalar,channel residual=none,none,separate,inplace zscale=1,1,0,-1,0.5,0.3 " \
    "bias=0,1,1 activation=none,relu,relu6,leaky,elu,sigmoid,tanh outscale=0,0,1 amax=0,0,0,1 " \
    "alpha=1,1,1,1,2,-0.5,0.3 " SLOPES
#define ANY_OUTTYPE "outtype=f16,bf16,f32,f32,f64,i8,e4m3,e5m2,i32 "

/* clang-format off */
static const struct graph_form forms[] = {
    /* PyTorch and XLA */
    {INPUTS_FLOAT, {28, 8}, FORM_SENT | FORM_ANY_SHAPE, NO_Z "activation=relu"},
    {INPUTS_FLOAT, {14, 6}, FORM_SENT | FORM_ANY_SHAPE, WITH_Z "activation=relu"},
    /* XLA */
    {INPUTS_FLOAT, {20, 6}, FORM_SENT | FORM_ANY_SHAPE, WITH_Z FACTORS "activation=none,relu"},
    {INPUTS_FLOAT, {6, 8}, FORM_SENT | FORM_ANY_SHAPE, "bias=1"},
    {INPUTS_FLOAT, {2, 30}, FORM_SENT, "bias=1 activation=relu6,leaky,leaky,elu " SLOPES},
    /* ONNX Runtime */
    {INPUTS_FLOAT, {12, 10}, FORM_SENT | FORM_ANY_SHAPE | FORM_OWN_MIDTYPE,
        "residual=none,separate,inplace bias=1 activation=none,relu"},
    {INPUTS_FLOAT, {8, 2}, FORM_ANY_SHAPE, "residual=inplace bias=1 activation=none,relu " FACTORS},
    {INPUTS_FLOAT, {5, 20}, 0, ANY_CHAIN "midtype=f32,f32,f32,f16,bf16"},
    {INPUTS_FLOAT, {2, 6}, 0, ANY_CHAIN ANY_OUTTYPE},
    {INPUTS_FLOAT, {3, 4}, 0, ANY_OUTTYPE},

    /* XLA */
    {INPUTS_INT8, {20, 10}, FORM_SENT, "outtype=i8,f32"},
    {INPUTS_INT8, {25, 10}, FORM_SENT, NO_Z "activation=relu alpha=1,0.5,0.125,0.3 outtype=i8,f32"},
    {INPUTS_INT8, {25, 10}, FORM_SENT, WITH_Z FACTORS "activation=none,relu outtype=i8,f32"},
    {INPUTS_INT8, {8, 10}, FORM_SENT, "bias=1 outtype=i8,f32"},
    /* PyTorch */
    {INPUTS_INT8, {6, 30}, FORM_SENT, "bias=0,1 activation=none,relu outscale=1"},
    {INPUTS_INT8, {8, 25}, 0, ANY_CHAIN "outtype=i8,i8,i8,f32,f32,f16,bf16,i32"},
    {INPUTS_INT8, {8, 5}, 0, ANY_OUTTYPE "alpha=1,1,0.5,0.3 beta=0,0,1"},

    /* XLA */
    {INPUTS_FP8, {30, 15}, FORM_SENT, "outtype=e4m3,e5m2,f16,bf16,f32"},
    {INPUTS_FP8, {50, 60}, FORM_SENT,
        "scale=scalar residual=none,none,separate activation=none,relu amax=0,1 outscale=0,1,1 "
        "outtype=e4m3,e4m3,e5m2,f16,bf16,f32"},
    {INPUTS_FP8, {15, 22}, 0, ANY_CHAIN "outtype=e4m3,e4m3,e5m2,f16,bf16,f32"},
    {INPUTS_FP8, {5, 3}, 0, ANY_OUTTYPE},
};
/* clang-format on */

void fuse_draw_dtype(struct random *random, enum build build, struct conv_case *conv)
{
    static const int int8_percent[BUILD_COUNT] = {[BUILD_PRECOMPILED] = 28, [BUILD_RUNTIME] = 18};
    static const int fp8_percent[BUILD_COUNT] = {[BUILD_PRECOMPILED] = 5, [BUILD_RUNTIME] = 32};
    int64_t style = random_below(random, 100);
    conv->op = OP_FWD;
    if (style < int8_percent[build])
        case_set_dtype(conv, DTYPE_I8);
    else if (style < int8_percent[build] + fp8_percent[build])
        case_set_dtype(conv, (enum dtype)DRAW(random, DTYPE_E4M3, DTYPE_E4M3, DTYPE_E5M2));
    else if (conv->dtype == DTYPE_F64 && draw_chance(random, 70)) /* few fused engines take it */
        case_set_dtype(conv, DTYPE_F16);
}

static int weight_for(const struct graph_form *form, enum dtype dtype, enum build build,
                      unsigned flags)
{
    enum input_kind inputs = dtype_is_integer(dtype) ? INPUTS_INT8
                             : dtype_is_fp8(dtype)   ? INPUTS_FP8
                                                     : INPUTS_FLOAT;
    return form->inputs == inputs && (form->flags & flags) == flags ? form->weight[build] : 0;
}

/* One for that dtype with all of `flags`. */
static const struct graph_form *draw_form(struct random *random, enum dtype dtype, enum build build,
                                          unsigned flags)
{
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        total += weight_for(&forms[i], dtype, build, flags);
    const struct graph_form *form = forms;
    for (int64_t rest = random_below(random, total);
         (rest -= weight_for(form, dtype, build, flags)) >= 0;)
        form++;
    return form;
}

static bool apply_form(struct random *random, const struct graph_form *form, struct conv_case *conv)
{
    struct space words;
    struct error error;
    if (!space_parse(form->words, &words, &error))
        abort();
    struct conv_case bare = *conv;
    bare.alpha = 1;
    bare.beta = 0;
    bool valid = false;
    for (int i = 0; !valid && i < TRIES; i++) {
        *conv = bare;
        valid = draw_with_words(random, &words, conv, NULL) && case_is_forward_only(conv);
    }
    space_free(&words);
    if (valid && case_is_fused(conv) &&
        ((form->flags & FORM_OWN_MIDTYPE) || (conv->dtype == DTYPE_F64 && draw_chance(random, 75))))
        conv->midtype = conv->dtype;
    return valid;
}

/* Engines for 8 bits, and those compiled at run time, load whole vectors of channels. */
static void suit_vector_loads(struct random *random, enum build build, struct conv_case *conv)
{
    int64_t multiple = 16 / dtype_bytes(conv->dtype);
    if (!dtype_is_fp8(conv->dtype) && draw_chance(random, build == BUILD_RUNTIME ? 25 : 45))
        multiple = MAX(multiple / 4, 1);
    if (conv->groups > 1)
        conv->groups = draw_chance(random, 50) ? 1 : MIN(conv->groups, draw_between(random, 2, 9));
    conv->c = round_up(conv->c, conv->groups * multiple);
    conv->k = round_up(conv->k, conv->groups * multiple);
    if (draw_chance(random, 75)) {
        key_reset(conv, KEY_XGAP);
        key_reset(conv, KEY_YGAP);
        key_reset(conv, KEY_COMPUTE);
        key_reset(conv, KEY_MODE);
        conv->align = MAX(conv->align, 16);
    }
    conv->layout = conv->wlayout = conv->ylayout = LAYOUT_NHWC;
}

bool fuse_generated(struct random *random, enum build build, const struct conv_case *generated,
                    struct conv_case *conv)
{
    conv->align = MAX(conv->align, dtype_bytes(conv->dtype));
    if (!case_validate(conv, NULL))
        return false;
    const struct graph_form *form = draw_form(random, conv->dtype, build, 0);
    bool any_shape = (form->flags & FORM_ANY_SHAPE) && build == BUILD_PRECOMPILED;
    if (!any_shape && draw_chance(random, 92))
        suit_vector_loads(random, build, conv);
    return apply_form(random, form, conv) &&
           cost_seconds(conv, BUILD_PRECOMPILED) <=
               4 * cost_seconds(generated, BUILD_PRECOMPILED) &&
           (cost_is_large(generated) || !cost_is_large(conv));
}

bool fuse_layer(struct random *random, enum build build, struct conv_case *conv)
{
    bool any_shape = dtype_is_wide_float(conv->dtype) && conv->layout == LAYOUT_NCHW;
    unsigned flags = FORM_SENT | (any_shape ? FORM_ANY_SHAPE : 0);
    return apply_form(random, draw_form(random, conv->dtype, build, flags), conv);
}
