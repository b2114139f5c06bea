/* The activations, in f64. Compiles as C and CUDA. */
#pragma once

#include "spec/case.h"

#include <math.h>

PORTABLE double activation_apply(enum activation activation, double slope, double value)
{
    switch (activation) {
    case ACTIVATION_RELU:
        return fmax(value, 0);
    case ACTIVATION_RELU6:
        return fmin(fmax(value, 0), 6);
    case ACTIVATION_LEAKY:
        return value < 0 ? slope * value : value;
    case ACTIVATION_ELU:
        return value < 0 ? expm1(value) : value;
    case ACTIVATION_SIGMOID:
        return 1 / (1 + exp(-value));
    case ACTIVATION_TANH:
        return tanh(value);
    default:
        return value;
    }
}

/* Whether it makes fractions of whole numbers, so that no result can be expected to the bit. */
PORTABLE bool activation_is_curved(enum activation activation)
{
    return activation == ACTIVATION_ELU || activation == ACTIVATION_SIGMOID ||
           activation == ACTIVATION_TANH;
}

/* The most by which it magnifies an error. */
PORTABLE double activation_steepness(enum activation activation, double slope)
{
    return activation == ACTIVATION_LEAKY     ? fmax(1, fabs(slope))
           : activation == ACTIVATION_SIGMOID ? 0.25
                                              : 1;
}
