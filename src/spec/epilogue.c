#include "spec/epilogue.h"

#include "spec/operand.h"

bool key_is_of_epilogue(enum key key)
{
    return key >= KEY_OUTTYPE && key <= KEY_MIDTYPE;
}

bool case_is_fused(const struct conv_case *conv)
{
    return conv->scale != SCALE_NONE || conv->residual != RESIDUAL_NONE || conv->bias ||
           conv->activation != ACTIVATION_NONE || conv->outscale || conv->amax;
}

bool case_is_forward_only(const struct conv_case *conv)
{
    return case_is_fused(conv) || !dtype_is_wide_float(conv->dtype) || conv->outtype != conv->dtype;
}

bool key_is_idle(const struct conv_case *conv, enum key key)
{
    return (key == KEY_ZSCALE && conv->residual == RESIDUAL_NONE) ||
           (key == KEY_SLOPE && conv->activation != ACTIVATION_LEAKY) ||
           (key == KEY_MIDTYPE && !case_is_fused(conv));
}

void case_reset_idle_keys(struct conv_case *conv)
{
    for (enum key key = KEY_OUTTYPE; key <= KEY_MIDTYPE; key++)
        if (key_is_idle(conv, key))
            key_reset(conv, key);
}

struct conv_case case_without_epilogue(const struct conv_case *conv)
{
    struct conv_case bare = *conv;
    for (enum key key = KEY_OUTTYPE; key <= KEY_MIDTYPE; key++)
        key_reset(&bare, key);
    return bare;
}

void case_set_dtype(struct conv_case *conv, enum dtype dtype)
{
    if (conv->outtype == conv->dtype)
        conv->outtype = dtype;
    conv->dtype = dtype;
    key_reset(conv, KEY_COMPUTE);
}

static void add_step(struct epilogue_steps *steps, enum step_kind kind, int role, double alpha2)
{
    struct epilogue_step step = {kind, role, 1, alpha2};
    if (kind == STEP_ADD) {
        step.alpha1 = steps->conv_alpha;
        steps->conv_alpha = 1;
    }
    steps->items[steps->count++] = step;
}

struct epilogue_steps case_epilogue_steps(const struct conv_case *conv)
{
    struct epilogue_steps steps = {.conv_alpha = conv->alpha,
                                   .conv_dtype = dtype_is_integer(conv->dtype) ? conv->compute
                                                                               : conv->midtype};
    if (conv->scale != SCALE_NONE)
        add_step(&steps, STEP_MULTIPLY, ROLE_SCALE, 1);
    if (conv->residual != RESIDUAL_NONE)
        add_step(&steps, STEP_ADD, conv->residual == RESIDUAL_INPLACE ? TENSOR_Y : ROLE_Z,
                 conv->zscale);
    if (conv->bias)
        add_step(&steps, STEP_ADD, ROLE_BIAS, 1);
    if (conv->activation != ACTIVATION_NONE)
        add_step(&steps, STEP_ACTIVATE, -1, 1);
    steps.amax_after = steps.count;
    if (conv->outscale)
        add_step(&steps, STEP_MULTIPLY, ROLE_OUTSCALE, 1);
    /* An integer tensor would round or clamp a scaled sum. */
    if (dtype_is_integer(steps.conv_dtype) && steps.conv_alpha != 1)
        steps.conv_dtype = DTYPE_F32;
    return steps;
}
