/* Tensors and their elements. The conversions share no code with convfuzz's. */
#include "mock.h"

#include <math.h>
#include <string.h>

/* The floating-point types that C lacks. */
static const struct small_float {
    int bits, fraction;
    double largest;
} small_floats[] = {
    [CUDNN_DATA_HALF] = {16, 10, 65504},
    [CUDNN_DATA_BFLOAT16] = {16, 7, 0x1.fep127},
    [CUDNN_DATA_FP8_E4M3] = {8, 3, 448},
    [CUDNN_DATA_FP8_E5M2] = {8, 2, 57344},
};

int64_t mock_element_bytes(cudnnDataType_t type)
{
    if (type == CUDNN_DATA_DOUBLE)
        return 8;
    if (type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_INT32)
        return 4;
    return type == CUDNN_DATA_INT8 ? 1 : small_floats[type].bits / 8;
}

static int bias_of(struct small_float format)
{
    return (1 << (format.bits - 2 - format.fraction)) - 1;
}

static double decode(struct small_float format, int bits)
{
    int sign = 1 << (format.bits - 1), width = format.fraction;
    int exponent = (bits & (sign - 1)) >> width;
    int fraction = (bits & ((1 << width) - 1)) + (exponent ? 1 << width : 0);
    double value = ldexp(fraction, exponent + !exponent - bias_of(format) - width);
    return value > format.largest ? NAN : bits & sign ? -value : value;
}

static int encode(struct small_float format, double value, double (*round_by)(double))
{
    int sign = 1 << (format.bits - 1), width = format.fraction, bias = bias_of(format);
    double size = format.bits == 8 ? fmin(fabs(value), format.largest) : fabs(value);
    if (isnan(value) || size > 2 * format.largest)
        return sign - 1;
    int exponent = (int)fmax(logb(size), 1 - bias);
    int bits = ((exponent + bias - 1) << width) + (int)round_by(ldexp(size, width - exponent));
    return bits | (value < 0 ? sign : 0);
}

double mock_get(const struct mock_tensor *tensor, int64_t at)
{
    const char *element = tensor->data + at * mock_element_bytes(tensor->type);
    switch (tensor->type) {
    case CUDNN_DATA_DOUBLE:
        return *(const double *)element;
    case CUDNN_DATA_FLOAT:
        return *(const float *)element;
    case CUDNN_DATA_INT32:
        return *(const int32_t *)element;
    case CUDNN_DATA_INT8:
        return *(const int8_t *)element;
    default:
        return decode(small_floats[tensor->type], mock_element_bytes(tensor->type) == 1
                                                      ? *(const uint8_t *)element
                                                      : *(const uint16_t *)element);
    }
}

void mock_put_rounded(const struct mock_tensor *tensor, int64_t at, double value,
                      double (*round_by)(double))
{
    char *element = tensor->data + at * mock_element_bytes(tensor->type);
    if (tensor->type == CUDNN_DATA_DOUBLE)
        *(double *)element = value;
    else if (tensor->type == CUDNN_DATA_FLOAT)
        *(float *)element = (float)value;
    else if (tensor->type == CUDNN_DATA_INT32)
        *(int32_t *)element = (int32_t)round_by(fmin(fmax(value, INT32_MIN), INT32_MAX));
    else if (tensor->type == CUDNN_DATA_INT8)
        *(int8_t *)element = (int8_t)round_by(fmin(fmax(value, INT8_MIN), INT8_MAX));
    else if (mock_element_bytes(tensor->type) == 1)
        *(uint8_t *)element = (uint8_t)encode(small_floats[tensor->type], value, round_by);
    else
        *(uint16_t *)element = (uint16_t)encode(small_floats[tensor->type], value, round_by);
}

void mock_put(const struct mock_tensor *tensor, int64_t at, double value)
{
    mock_put_rounded(tensor, at, value, rint);
}

int64_t mock_elements(const struct mock_tensor *tensor, int from)
{
    int64_t count = 1;
    for (int d = from; d < tensor->dims; d++)
        count *= tensor->size[d];
    return count;
}

int64_t mock_locate(const struct mock_tensor *tensor, int64_t flat, int64_t *index)
{
    int64_t at = 0;
    for (int d = tensor->dims; d-- > 0; flat /= tensor->size[d]) {
        index[d] = flat % tensor->size[d];
        at += index[d] * tensor->stride[d];
    }
    return at;
}

void mock_trace_tensor(const struct mock_tensor *tensor)
{
    mock_trace(" (id %lld type %d virtual %d aligned %lld", (long long)tensor->id, tensor->type,
               tensor->is_virtual, (long long)tensor->alignment);
    for (int d = 0; d < tensor->dims; d++)
        mock_trace(" %lld:%lld", (long long)tensor->size[d], (long long)tensor->stride[d]);
    double sum = 0;
    int64_t index[5];
    for (int64_t flat = 0; tensor->data && flat < mock_elements(tensor, 0); flat++)
        sum += (double)(flat + 1) * mock_get(tensor, mock_locate(tensor, flat, index));
    mock_trace(" data %.17g)", sum);
}
