/* The four floating-point types as raw bits. Compiles as C and CUDA, with equal results. */
#pragma once

#include "base/hash.h"
#include "spec/case.h"

#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

PORTABLE int number_bytes(enum dtype dtype)
{
    return dtype == DTYPE_F64 ? 8 : dtype == DTYPE_F32 ? 4 : 2;
}

PORTABLE int number_fraction_bits(enum dtype dtype)
{
    return dtype == DTYPE_F64 ? 52 : dtype == DTYPE_F32 ? 23 : dtype == DTYPE_F16 ? 10 : 7;
}

PORTABLE uint64_t number_sign_bit(enum dtype dtype)
{
    return (uint64_t)1 << (8 * number_bytes(dtype) - 1);
}

/* The bits of infinity: every bit of the exponent. */
PORTABLE uint64_t number_infinity(enum dtype dtype)
{
    return number_sign_bit(dtype) - ((uint64_t)1 << number_fraction_bits(dtype));
}

PORTABLE uint64_t number_load(enum dtype dtype, const void *array, int64_t index)
{
    if (dtype == DTYPE_F64)
        return ((const uint64_t *)array)[index];
    if (dtype == DTYPE_F32)
        return ((const uint32_t *)array)[index];
    return ((const uint16_t *)array)[index];
}

PORTABLE void number_store(enum dtype dtype, void *array, int64_t index, uint64_t bits)
{
    if (dtype == DTYPE_F64)
        ((uint64_t *)array)[index] = bits;
    else if (dtype == DTYPE_F32)
        ((uint32_t *)array)[index] = (uint32_t)bits;
    else
        ((uint16_t *)array)[index] = (uint16_t)bits;
}

/* Every value of a type narrower than f64 is also an f32 value. */
PORTABLE float number_decode_narrow(enum dtype dtype, uint64_t bits)
{
    uint32_t wide = (uint32_t)(dtype == DTYPE_BF16 ? bits << 16 : bits);
    float scale = 1;
    if (dtype == DTYPE_F16) {
#ifdef __CUDA_ARCH__
        return __half2float(__ushort_as_half((unsigned short)bits));
#else
        /* Moved to f32's fields, the value is too small by the difference of the biases. */
        wide = (wide & 0x8000) << 16 | (wide & 0x7fff) << 13;
        if ((bits & 0x7c00) == 0x7c00)
            wide |= 0x7f800000;
        scale = 0x1p112F;
#endif
    }
    float value;
    memcpy(&value, &wide, sizeof value);
    return value * scale;
}

PORTABLE double number_decode(enum dtype dtype, uint64_t bits)
{
    if (dtype != DTYPE_F64)
        return number_decode_narrow(dtype, bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PORTABLE double number_largest(enum dtype dtype)
{
    return number_decode(dtype, number_infinity(dtype) - 1);
}

PORTABLE double number_read(enum dtype dtype, const void *array, int64_t index)
{
    return number_decode(dtype, number_load(dtype, array, index));
}

PORTABLE uint64_t number_encode_half(enum dtype dtype, double value)
{
#ifdef __CUDA_ARCH__
    return dtype == DTYPE_F16 ? __half_as_ushort(__double2half(value))
                              : __bfloat16_as_ushort(__double2bfloat16(value));
#else
    if (isnan(value))
        return 0x7fff;
    int fraction = number_fraction_bits(dtype);
    int lowest = dtype == DTYPE_F16 ? -14 : -126; /* exponent of the smallest normal number */
    double size = fmin(fabs(value), 0x1p200);
    int exponent = size < ldexp(1, lowest) ? lowest : ilogb(size);
    /* The hidden bit, and any carry from rounding, add themselves to the exponent. */
    uint64_t bits = ((uint64_t)(exponent - lowest) << fraction) +
                    (uint64_t)nearbyint(ldexp(size, fraction - exponent));
    return (signbit(value) ? 0x8000 : 0) |
           (bits < number_infinity(dtype) ? bits : number_infinity(dtype));
#endif
}

/* Rounds to nearest, ties to even. */
PORTABLE uint64_t number_encode(enum dtype dtype, double value)
{
    if (dtype == DTYPE_F64) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    }
    if (dtype == DTYPE_F32) {
        float narrow = (float)value;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        return bits;
    }
    return number_encode_half(dtype, value);
}

/* A signalling NaN with a random sign and payload. Arithmetic yields only quiet NaNs,
 * so these bits in an output were left or copied there, never computed. */
PORTABLE uint64_t number_poison(enum dtype dtype, uint64_t noise)
{
    uint64_t payload = ((uint64_t)1 << (number_fraction_bits(dtype) - 1)) - 1;
    return number_infinity(dtype) | (noise & (payload | number_sign_bit(dtype))) | 1;
}

/* Eight bytes that are NaNs whichever of the four types reads them. */
PORTABLE uint64_t number_poison_untyped(uint64_t noise)
{
    return 0x7ff17ff17ff17ff1U | (noise & 0x800e800e800e800eU);
}
