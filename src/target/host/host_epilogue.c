/* The host target's own epilogue. It takes the steps one at a time, as a graph does, and shares
 * only the number formats with the reference. */
#include "target/host/host.h"

#include "spec/epilogue.h"

static double activate(const struct conv_case *conv, double value)
{
    enum activation activation = conv->activation;
    if (activation == ACTIVATION_SIGMOID)
        return (1 + tanh(value / 2)) / 2;
    if (activation == ACTIVATION_TANH)
        return 1 - 2 / (exp(2 * value) + 1);
    if (value >= 0)
        return activation == ACTIVATION_RELU6 && value > 6 ? 6 : value;
    if (activation == ACTIVATION_ELU)
        return exp(value) - 1;
    return activation == ACTIVATION_LEAKY ? value * conv->slope : 0;
}

/* `offset` is the result's place in y, and `channel` its channel. */
static double apply_step(const struct conv_case *conv, const struct problem *problem,
                         const struct epilogue_step *step, int64_t offset, int64_t channel,
                         double value)
{
    if (step->kind == STEP_ACTIVATE)
        return activate(conv, value);
    const struct buffer *other = &problem->buffers[step->role];
    int64_t at = step->role == TENSOR_Y || step->role == ROLE_Z ? offset : channel % other->span;
    double operand =
        step->alpha2 == 0 ? 0 : step->alpha2 * number_read(other->dtype, other->data, at);
    return step->kind == STEP_ADD ? step->alpha1 * value + operand : value * operand;
}

void host_store_output(const struct conv_case *conv, const struct problem *problem,
                       const double *sums)
{
    const struct shape shape = case_shape(conv, case_output(conv));
    const struct epilogue_steps steps = case_epilogue_steps(conv);
    const struct buffer *output = &problem->buffers[problem->output],
                        *amax = &problem->buffers[ROLE_AMAX];
    double largest = 0;
    for (int64_t element = 0; element < shape.elements; element++) {
        int64_t offset = 0, rest = element, channel = 0;
        for (int d = shape.dims - 1; d >= 0; d--) {
            channel = d == 1 ? rest % shape.size[d] : channel;
            offset += rest % shape.size[d] * shape.stride[d];
            rest /= shape.size[d];
        }
        double value = steps.conv_alpha * sums[offset];
        if (conv->beta != 0)
            value += conv->beta * number_read(output->dtype, output->data, offset);
        for (int i = 0; i <= steps.count; i++) {
            if (i == steps.amax_after)
                largest = fmax(largest, fabs(value));
            if (i == steps.count)
                break;
            value = number_round(i > 0 ? conv->midtype : steps.conv_dtype, value);
            value = apply_step(conv, problem, &steps.items[i], offset, channel, value);
        }
        number_store(output->dtype, output->data, offset, number_encode(output->dtype, value));
    }
    if (conv->amax)
        number_store(amax->dtype, amax->data, 0, number_encode(amax->dtype, largest));
}
