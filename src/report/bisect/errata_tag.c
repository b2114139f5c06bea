#include "report/bisect/errata_tag.h"

#include "spec/epilogue.h"

#include <string.h>

static const char *step_tag(const struct conv_case *conv, enum step_kind kind)
{
    if (kind != STEP_ACTIVATE)
        return kind == STEP_ADD ? "_ADD" : "_MUL";
    return conv->activation == ACTIVATION_ELU       ? "_ELU_FWD"
           : conv->activation == ACTIVATION_SIGMOID ? "_SIGMOID_FWD"
           : conv->activation == ACTIVATION_TANH    ? "_TANH_FWD"
                                                    : "_RELU_FWD";
}

struct errata_tag errata_tag_of(const struct conv_case *conv)
{
    static const char *const convolutions[OP_COUNT] = {
        [OP_FWD] = "ConvFwd", [OP_DGRAD] = "ConvBwdData", [OP_WGRAD] = "ConvBwdFilter"};
    struct epilogue_steps steps = case_epilogue_steps(conv);
    struct errata_tag tag;
    char *end = stpcpy(tag.text, convolutions[conv->op]);
    for (int i = 0; i < steps.count; i++)
        end = stpcpy(end, step_tag(conv, steps.items[i].kind));
    if (conv->amax)
        stpcpy(end, steps.amax_after == steps.count ? "_IDENTITY_Reduction" : "_Reduction");
    return tag;
}
