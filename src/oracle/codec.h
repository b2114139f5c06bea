/* Numbers of any binary floating-point or integer format, to and from their bits.
 *
 * Compiles as C and CUDA. Every repro.c holds a copy of what follows the #include lines, so that
 * part uses nothing else of convfuzz but PORTABLE. */
#pragma once

#include "base/hash.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

struct number_format {
    int bytes;
    int precision;    /* significant bits, the hidden one included */
    int max_exponent; /* every finite value is under 2^max_exponent */
    bool integer;     /* in two's complement */
    bool no_infinity; /* the top exponent holds numbers too, and all ones is the NaN */
    bool saturates;   /* what is too large becomes the largest number */
};

PORTABLE uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE double double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PORTABLE uint64_t codec_sign_bit(struct number_format format)
{
    return (uint64_t)1 << (8 * format.bytes - 1);
}

/* The bits of the largest finite number. */
PORTABLE uint64_t codec_largest(struct number_format format)
{
    uint64_t beyond = format.integer       ? 0
                      : format.no_infinity ? 1
                                           : (uint64_t)1 << (format.precision - 1);
    return codec_sign_bit(format) - 1 - beyond;
}

/* What a double's exponent field holds beyond the format's, for the same number. */
PORTABLE uint64_t codec_bias_difference(struct number_format format)
{
    return 1024 - (uint64_t)format.max_exponent + (uint64_t)format.no_infinity;
}

PORTABLE double codec_decode(struct number_format format, uint64_t bits)
{
    uint64_t sign = codec_sign_bit(format), magnitude = bits & (sign - 1);
    if (format.integer)
        return (double)magnitude - (double)(bits & sign);
    uint64_t wide = magnitude << (53 - format.precision);
    if (magnitude > codec_largest(format))
        wide |= bits_of_double(INFINITY);
    /* Moved to a double's fields, the value is too small by the difference of the biases. */
    double scale = double_of_bits((1023 + codec_bias_difference(format)) << 52);
    return double_of_bits(bits & sign ? wide | (uint64_t)1 << 63 : wide) * scale;
}

/* Rounds to nearest, ties to even. An integer has no NaN, and takes 0 for one. */
PORTABLE uint64_t codec_encode(struct number_format format, double value)
{
    uint64_t sign = codec_sign_bit(format), largest = codec_largest(format);
    if (isnan(value))
        return format.integer ? 0 : sign - 1;
    if (format.integer) {
        double whole = nearbyint(fmin(fmax(value, -(double)sign), (double)largest));
        return (uint64_t)(int64_t)whole & (sign | largest);
    }
    int fraction = format.precision - 1, dropped = 52 - fraction;
    uint64_t bias = codec_bias_difference(format), bits = bits_of_double(fabs(value));
    if (bits >> 52 <= bias) {
        /* A subnormal is a count of the smallest number. */
        bits = (uint64_t)nearbyint(fabs(value) / codec_decode(format, 1));
    } else if (dropped > 0) {
        /* A carry from rounding adds itself to the exponent. */
        bits += ((uint64_t)1 << (dropped - 1)) - 1 + (bits >> dropped & 1);
        bits = (bits >> dropped) - (bias << fraction);
    }
    uint64_t most = format.saturates ? largest : largest + 1;
    return (signbit(value) ? sign : 0) | (bits < most ? bits : most);
}
