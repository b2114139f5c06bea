/* The operations of a fused graph, as lines of repro.c. A test compares what they hand to cuDNN
 * with what target/cudnn/graph.c does. */
#include "report/bisect/repro_values.h"

#include "spec/epilogue.h"
#include "spec/operand.h"

static const char *activation_mode(enum activation activation)
{
    static const char *const modes[ACTIVATION_COUNT] = {
        [ACTIVATION_NONE] = "IDENTITY",  [ACTIVATION_RELU] = "RELU_FWD",
        [ACTIVATION_RELU6] = "RELU_FWD", [ACTIVATION_LEAKY] = "RELU_FWD",
        [ACTIVATION_ELU] = "ELU_FWD",    [ACTIVATION_SIGMOID] = "SIGMOID_FWD",
        [ACTIVATION_TANH] = "TANH_FWD",
    };
    return modes[activation];
}

static void append_step(const struct conv_case *conv, const struct epilogue_step *step,
                        enum activation activation, bool last, struct text *text)
{
    const char *mode = step->kind == STEP_ACTIVATE ? activation_mode(activation)
                       : step->kind == STEP_ADD    ? "ADD"
                                                   : "MUL";
    text_printf(text, "    value = add_step(CUDNN_POINTWISE_%s, %.17g, value, %.17g, ", mode,
                step->alpha1, step->alpha2);
    if (step->role < 0)
        text_append(text, "NULL, ");
    else if (step->role == TENSOR_Y)
        text_append(text, "describe_tensor(Y, tensors[Y].type, 'z', 0), ");
    else
        text_printf(text, "describe_operand(%s), ", repro_operand_name(step->role));
    if (last)
        text_append(text, "describe_operand(Y));");
    else
        text_printf(text, "describe_virtual(%s));\n", dtype_traits(conv->midtype)->cudnn_name);
}

static void append_steps(const struct conv_case *conv, const struct epilogue_steps *steps,
                         struct text *text)
{
    const struct epilogue_step copy = {STEP_ACTIVATE, -1, 1, 1};
    int count = steps->count + (conv->amax && steps->amax_after == steps->count);
    for (int i = 0; i < count; i++) {
        if (conv->amax && i == steps->amax_after)
            text_append(text, "    add_amax(value);\n");
        if (i < steps->count)
            append_step(conv, &steps->items[i], conv->activation, i + 1 == count, text);
        else
            append_step(conv, &copy, ACTIVATION_NONE, true, text);
    }
}

void repro_set_epilogue(struct template_values *values, const struct conv_case *conv)
{
    const struct epilogue_steps steps = case_epilogue_steps(conv);
    bool wide = conv->midtype == DTYPE_F64;
    template_set(values, "conv_alpha", "%.17g", steps.conv_alpha);
    template_set(values, "conv_type", "%s", dtype_traits(steps.conv_dtype)->cudnn_name);
    append_steps(conv, &steps, template_value(values, "steps"));
    template_set(values, "step_scalar", "%s", wide ? "double" : "float");
    template_set(values, "step_type", "%s", wide ? "DOUBLE" : "FLOAT");
    template_set(values, "slope", "%.17g", conv->activation == ACTIVATION_LEAKY ? conv->slope : 0);
    template_set(values, "upper_clip", "%s",
                 conv->activation == ACTIVATION_RELU6 ? "6"
                 : wide                               ? "DBL_MAX"
                                                      : "FLT_MAX");
    template_flag(values, "elu", conv->activation == ACTIVATION_ELU);
    template_flag(values, "clipped",
                  conv->activation == ACTIVATION_RELU || conv->activation == ACTIVATION_RELU6 ||
                      conv->activation == ACTIVATION_LEAKY);
    template_set(values, "legacy_activation", "%s",
                 conv->activation == ACTIVATION_RELU ? "RELU" : "IDENTITY");
}
