#include "triage/vacuous.h"

#include "oracle/walk.h"

/* Goes through the taps or the outputs, whichever are fewer. If both are many, some meet. */
static bool reads_input(const struct conv_case *conv, int d)
{
    enum { TRIED_MAX = 4096 };
    int64_t taps = conv->filter[d], outputs = case_output_size(conv, d), first;
    bool by_tap = taps <= outputs;
    int64_t outer_step = by_tap ? conv->dilation[d] : conv->stride[d];
    int64_t inner_step = by_tap ? conv->stride[d] : conv->dilation[d];
    for (int64_t i = 0; i < MIN(taps, outputs); i++)
        if (i == TRIED_MAX || steps_within(i * outer_step - conv->pad_before[d], inner_step,
                                           MAX(taps, outputs), conv->in[d], &first) > 0)
            return true;
    return false;
}

bool case_has_products(const struct conv_case *conv)
{
    for (int d = 0; d < conv->rank; d++)
        if (!reads_input(conv, d))
            return false;
    return conv->alpha != 0;
}

bool pass_is_vacuous(const struct conv_case *pass, const struct conv_case *failing,
                     status_set statuses)
{
    const status_set of_values = STATUS_BIT(STATUS_NAN) | STATUS_BIT(STATUS_WRONG) |
                                 STATUS_BIT(STATUS_IMPRECISE) | STATUS_BIT(STATUS_UNSTABLE);
    return statuses & of_values && !case_has_products(pass) && case_has_products(failing);
}
