/* Elements of each dtype as raw bits: the hardware's conversions where it has them, and codec.h
 * where it has not. Compiles as C and CUDA, with equal results. */
#pragma once

#include "oracle/codec.h"
#include "spec/case.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

PORTABLE struct number_format number_format_of(enum dtype dtype)
{
    struct number_format format = {dtype_bytes(dtype),
                                   dtype_precision(dtype),
                                   dtype_max_exponent(dtype),
                                   dtype_is_integer(dtype),
                                   dtype_numbers(dtype) == NUMBERS_NO_INFINITY,
                                   !dtype_is_wide_float(dtype)};
    return format;
}

PORTABLE uint64_t number_sign_bit(enum dtype dtype)
{
    return (uint64_t)1 << (8 * dtype_bytes(dtype) - 1);
}

/* The bits of a float's infinity, or of its NaN if it has none. */
PORTABLE uint64_t number_infinity(enum dtype dtype)
{
    return codec_largest(number_format_of(dtype)) + 1;
}

PORTABLE bool number_is_finite(enum dtype dtype, uint64_t bits)
{
    return dtype_is_integer(dtype) || (bits & number_infinity(dtype)) != number_infinity(dtype);
}

PORTABLE uint64_t number_load(enum dtype dtype, const void *array, int64_t index)
{
    if (dtype_bytes(dtype) == 8)
        return ((const uint64_t *)array)[index];
    if (dtype_bytes(dtype) == 4)
        return ((const uint32_t *)array)[index];
    if (dtype_bytes(dtype) == 2)
        return ((const uint16_t *)array)[index];
    return ((const uint8_t *)array)[index];
}

PORTABLE void number_store(enum dtype dtype, void *array, int64_t index, uint64_t bits)
{
    if (dtype_bytes(dtype) == 8)
        ((uint64_t *)array)[index] = bits;
    else if (dtype_bytes(dtype) == 4)
        ((uint32_t *)array)[index] = (uint32_t)bits;
    else if (dtype_bytes(dtype) == 2)
        ((uint16_t *)array)[index] = (uint16_t)bits;
    else
        ((uint8_t *)array)[index] = (uint8_t)bits;
}

/* For any type but f64 and i32, whose values are not all f32 values. */
PORTABLE float number_decode_narrow(enum dtype dtype, uint64_t bits)
{
    if (dtype == DTYPE_I8)
        return (int8_t)bits;
    if (!dtype_is_wide_float(dtype))
        return (float)codec_decode(number_format_of(dtype), bits);
    if (dtype == DTYPE_F16) {
#ifdef __CUDA_ARCH__
        return __half2float(__ushort_as_half((unsigned short)bits));
#else
        return (float)codec_decode(number_format_of(DTYPE_F16), bits);
#endif
    }
    uint32_t wide = (uint32_t)(dtype == DTYPE_BF16 ? bits << 16 : bits);
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

PORTABLE double number_decode(enum dtype dtype, uint64_t bits)
{
    if (dtype == DTYPE_I32)
        return (int32_t)bits;
    if (dtype != DTYPE_F64)
        return number_decode_narrow(dtype, bits);
    return double_of_bits(bits);
}

PORTABLE double number_largest(enum dtype dtype)
{
    return number_decode(dtype, codec_largest(number_format_of(dtype)));
}

/* Of a float. */
PORTABLE double number_smallest_normal(enum dtype dtype)
{
    return number_decode(dtype, (uint64_t)1 << (dtype_precision(dtype) - 1));
}

PORTABLE double number_read(enum dtype dtype, const void *array, int64_t index)
{
    return number_decode(dtype, number_load(dtype, array, index));
}

/* number_encode for a wide float. */
PORTABLE uint64_t number_encode_wide(enum dtype dtype, double value)
{
    if (dtype == DTYPE_F64)
        return bits_of_double(value);
    if (dtype == DTYPE_F32) {
        float narrow = (float)value;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        return bits;
    }
#ifdef __CUDA_ARCH__
    return dtype == DTYPE_F16 ? __half_as_ushort(__double2half(value))
                              : __bfloat16_as_ushort(__double2bfloat16(value));
#else
    return codec_encode(number_format_of(dtype), value);
#endif
}

/* Rounds to nearest, ties to even, and saturates unless the type is a wide float. */
PORTABLE uint64_t number_encode(enum dtype dtype, double value)
{
    return dtype_is_wide_float(dtype) ? number_encode_wide(dtype, value)
                                      : codec_encode(number_format_of(dtype), value);
}

PORTABLE double number_round(enum dtype dtype, double value)
{
    return number_decode(dtype, number_encode(dtype, value));
}

/* A signalling NaN with a random sign and payload. Arithmetic yields only quiet NaNs,
 * so these bits in an output were left or copied there, never computed. A type with no infinity has
 * the negative NaN for that, and an integer a magnitude in the upper half of its range. */
PORTABLE uint64_t number_poison(enum dtype dtype, uint64_t noise)
{
    uint64_t sign = number_sign_bit(dtype);
    if (dtype_is_integer(dtype))
        return (noise & (sign / 2 - 1)) | (noise & sign ? sign : sign / 2);
    if (dtype_numbers(dtype) == NUMBERS_NO_INFINITY)
        return sign | number_infinity(dtype);
    uint64_t payload = ((uint64_t)1 << (dtype_precision(dtype) - 2)) - 1;
    return number_infinity(dtype) | (noise & (payload | sign)) | 1;
}

/* Eight bytes that are NaNs whichever wide float reads them. */
PORTABLE uint64_t number_poison_untyped(uint64_t noise)
{
    return 0x7ff17ff17ff17ff1U | (noise & 0x800e800e800e800eU);
}
