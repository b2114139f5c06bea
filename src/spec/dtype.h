/* The element types, one row each. Compiles as C and CUDA.
 *
 * A new type needs a row here, and a codec in oracle/codec.h if its kind of numbers is new.
 * The rest derives from the row. */
#pragma once

#include "base/hash.h"

#include <stdbool.h>

enum number_kind {
    NUMBERS_IEEE,
    NUMBERS_NO_INFINITY, /* its top exponent holds numbers too, and one NaN of each sign */
    NUMBERS_INTEGER,
};

/* A row has the constant, the name, PyTorch's name, cuDNN's name, the size in bytes, the
 * significant bits with the hidden one, the exponent that every finite value is under, the
 * kind of numbers, and then the other fields of `struct dtype_traits`. Seeded draws use the order.
 */
/* clang-format off */
#define DTYPE_TABLE(ROW) \
    ROW(DTYPE_F16, "f16", "float16", CUDNN_DATA_HALF, 2, 11, 16, NUMBERS_IEEE, \
        .compute = DTYPE_F32, .computes_in_itself = true, \
        .weight = 4, .nearest = {DTYPE_BF16, DTYPE_F32}) \
    ROW(DTYPE_BF16, "bf16", "bfloat16", CUDNN_DATA_BFLOAT16, 2, 8, 128, NUMBERS_IEEE, \
        .compute = DTYPE_F32, .weight = 3, .nearest = {DTYPE_F16, DTYPE_F32}) \
    ROW(DTYPE_F32, "f32", "float32", CUDNN_DATA_FLOAT, 4, 24, 128, NUMBERS_IEEE, \
        .compute = DTYPE_F32, .weight = 3, .nearest = {DTYPE_F16, DTYPE_F64}) \
    ROW(DTYPE_F64, "f64", "float64", CUDNN_DATA_DOUBLE, 8, 53, 1024, NUMBERS_IEEE, \
        .compute = DTYPE_F64, .weight = 1, .nearest = {DTYPE_F32, DTYPE_F16}) \
    ROW(DTYPE_I8, "i8", "int8", CUDNN_DATA_INT8, 1, 7, 7, NUMBERS_INTEGER, \
        .compute = DTYPE_I32, .nearest = {DTYPE_E4M3, DTYPE_F16}) \
    ROW(DTYPE_E4M3, "e4m3", "float8_e4m3fn", CUDNN_DATA_FP8_E4M3, 1, 4, 9, NUMBERS_NO_INFINITY, \
        .compute = DTYPE_F32, .nearest = {DTYPE_E5M2, DTYPE_F16}) \
    ROW(DTYPE_E5M2, "e5m2", "float8_e5m2", CUDNN_DATA_FP8_E5M2, 1, 3, 16, NUMBERS_IEEE, \
        .compute = DTYPE_F32, .nearest = {DTYPE_E4M3, DTYPE_F16}) \
    ROW(DTYPE_I32, "i32", "int32", CUDNN_DATA_INT32, 4, 31, 31, NUMBERS_INTEGER, \
        .compute = DTYPE_I32, .nearest = {DTYPE_F32, DTYPE_I8})
/* clang-format on */

#define DTYPE_CONSTANT(constant, ...) constant,
enum dtype { DTYPE_TABLE(DTYPE_CONSTANT) DTYPE_COUNT };

/* The wide floats come first: those of 16 bits or more, which every op takes. The other types are
 * for fwd alone, and a result that is stored in one saturates. */
enum { WIDE_FLOAT_COUNT = DTYPE_I8 };

enum { NEAREST_DTYPES = 2 };

struct dtype_traits {
    const char *torch_name, *cudnn_name;
    int bytes, precision, max_exponent;
    enum number_kind numbers;
    enum dtype compute;                 /* the type of its sums, unless a case names another */
    bool computes_in_itself;            /* a case may also name this type for its sums */
    int weight;                         /* how often random cases have it, against the others */
    enum dtype nearest[NEAREST_DTYPES]; /* what to try in its place, to learn if the type matters */
};

const struct dtype_traits *dtype_traits(enum dtype dtype);
const char *dtype_name(enum dtype dtype);
bool dtype_computes_in(enum dtype dtype, enum dtype compute);

/* The numbers of a row for kernels, which cannot reach dtype_traits. Each is a constant where
 * the dtype is one. */

PORTABLE int dtype_bytes(enum dtype dtype)
{
#define DTYPE_BYTES(constant, name, torch, cudnn, bytes, ...) dtype == (constant) ? (bytes):
    return DTYPE_TABLE(DTYPE_BYTES) 1;
}

PORTABLE int dtype_precision(enum dtype dtype)
{
#define DTYPE_PRECISION(constant, name, torch, cudnn, bytes, precision, ...) \
    dtype == (constant) ? (precision):
    return DTYPE_TABLE(DTYPE_PRECISION) 2; /* of no dtype; the least that has NaNs */
}

PORTABLE int dtype_max_exponent(enum dtype dtype)
{
#define DTYPE_MAX_EXPONENT(constant, name, torch, cudnn, bytes, precision, max_exponent, ...) \
    dtype == (constant) ? (max_exponent):
    return DTYPE_TABLE(DTYPE_MAX_EXPONENT) 1;
}

PORTABLE enum number_kind dtype_numbers(enum dtype dtype)
{
#define DTYPE_NUMBERS(constant, name, torch, cudnn, bytes, precision, max_exponent, numbers, ...) \
    dtype == (constant) ? (numbers):
    return DTYPE_TABLE(DTYPE_NUMBERS) NUMBERS_IEEE;
}

PORTABLE bool dtype_is_wide_float(enum dtype dtype)
{
    return (int)dtype < (int)WIDE_FLOAT_COUNT;
}

PORTABLE bool dtype_is_integer(enum dtype dtype)
{
    return dtype_numbers(dtype) == NUMBERS_INTEGER;
}

enum { FP8_COMPUTE_CAPABILITY = 89 }; /* the first GPUs that have it */

PORTABLE bool dtype_is_fp8(enum dtype dtype)
{
    return !dtype_is_wide_float(dtype) && !dtype_is_integer(dtype);
}
