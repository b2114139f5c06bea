/* Which cases are valid. Each step may rely on the ones before it. */
#include "spec/case.h"

#include "base/text.h"
#include "spec/epilogue.h"

#include <inttypes.h>
#include <math.h>

/* Sampling meets many invalid cases and wants no reasons, so the arguments of a message
 * are only evaluated when there is an `error` to hold it. */
#define REFUSE(...) (error && error_set(error, ERROR_INPUT, __VA_ARGS__))

/* The arguments for a "%s=%s". */
#define WORD(key) key_name(key), key_format(conv, key).text

static bool check_scale(const struct conv_case *conv, enum key key, struct error *error)
{
    double magnitude = fabs(real_decode(key_get(conv, key, 0)));
    if (magnitude == 0)
        return true;
    const double most = 1 << SCALE_EXPONENT_MAX;
    if (!(magnitude >= 1 / most && magnitude <= most))
        return REFUSE("%s=%s must be 0, or from 2^-%d to 2^%d in magnitude", WORD(key),
                      SCALE_EXPONENT_MAX, SCALE_EXPONENT_MAX);
    int exponent;
    if (conv->data == DATA_EXACT && frexp(magnitude, &exponent) != 0.5)
        return REFUSE("%s=%s must be 0 or a signed power of two with data=exact; add data=real",
                      WORD(key));
    return true;
}

static bool check_key(const struct conv_case *conv, enum key key, struct error *error)
{
    const struct key_traits *traits = key_traits(key);
    if (traits->type == VALUE_REAL)
        return check_scale(conv, key, error);
    int64_t max = traits->type == VALUE_NAME ? traits->vocabulary->count - 1 : traits->max;
    for (int i = key_components(key, conv->rank) - 1; i >= 0; i--) {
        int64_t value = key_get(conv, key, i);
        if (value < traits->min)
            return REFUSE("%s=%s must be at least %" PRId64, WORD(key), traits->min);
        if (value > max)
            return REFUSE("%s=%s is past the limit of %s", WORD(key), label_count(max).text);
    }
    return true;
}

static bool check_forward_only(const struct conv_case *conv, struct error *error)
{
    if (conv->op == OP_FWD || !case_is_forward_only(conv))
        return true;
    enum key key = dtype_is_wide_float(conv->dtype) ? KEY_OUTTYPE : KEY_DTYPE;
    while (key != KEY_DTYPE && key_is_default(conv, key))
        key++;
    return REFUSE("%s=%s does not go with %s=%s: only fwd can be fused, 8-bit or converted",
                  WORD(KEY_OP), WORD(key));
}

static bool check_epilogue(const struct conv_case *conv, struct error *error)
{
    static const char *const needs[KEY_COUNT] = {
        [KEY_ZSCALE] = "residual=separate or residual=inplace",
        [KEY_SLOPE] = "activation=leaky",
        [KEY_MIDTYPE] = "a fused step, such as bias=1",
    };
    for (enum key key = KEY_OUTTYPE; key <= KEY_MIDTYPE; key++)
        if (key_is_idle(conv, key) && !key_is_default(conv, key))
            return REFUSE("%s=%s needs %s", WORD(key), needs[key]);
    if (!dtype_is_wide_float(conv->midtype))
        return REFUSE("%s=%s is not a floating-point type of 16 bits or more", WORD(KEY_MIDTYPE));
    if (conv->beta != 0 && case_is_fused(conv))
        return REFUSE("a fused case has no beta; for %s=%s, write residual=inplace zscale=%s",
                      WORD(KEY_BETA), key_format(conv, KEY_BETA).text);
    return check_forward_only(conv, error);
}

static bool check_types(const struct conv_case *conv, struct error *error)
{
    if (conv->dtype == DTYPE_I32)
        return REFUSE("%s=%s is only for results; write dtype=i8 outtype=i32", WORD(KEY_DTYPE));
    if (!dtype_computes_in(conv->dtype, conv->compute))
        return REFUSE("%s=%s does not go with %s=%s, which is computed in %s", WORD(KEY_COMPUTE),
                      WORD(KEY_DTYPE), dtype_name(dtype_traits(conv->dtype)->compute));
    if (conv->align & (conv->align - 1))
        return REFUSE("%s=%s is not a power of two", WORD(KEY_ALIGN));
    int bytes = dtype_traits(conv->dtype)->bytes;
    if (conv->align < bytes)
        return REFUSE("%s=%s is less than the %d bytes of an element of %s=%s", WORD(KEY_ALIGN),
                      bytes, WORD(KEY_DTYPE));
    return true;
}

static bool check_geometry(const struct conv_case *conv, struct error *error)
{
    if (conv->c % conv->groups)
        return REFUSE("%s=%s is not a multiple of %s=%s", WORD(KEY_C), WORD(KEY_GROUPS));
    if (conv->k % conv->groups)
        return REFUSE("%s=%s is not a multiple of %s=%s", WORD(KEY_K), WORD(KEY_GROUPS));
    for (int i = 0; i < conv->rank; i++)
        if (case_filter_extent(conv, i) > case_padded_size(conv, i))
            return REFUSE("%s=%s with %s=%s is larger than %s=%s with %s=%s, so there is no output",
                          WORD(KEY_FILTER), WORD(KEY_DILATION), WORD(KEY_IN), WORD(KEY_PAD));
    return true;
}

static bool check_tensors(const struct conv_case *conv, struct error *error)
{
    static const char *const names[TENSOR_COUNT] = {"x", "the filter", "y"};
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        struct shape shape = case_shape(conv, tensor);
        /* N is outermost in every layout, so its stride is the largest, even when n is 1. */
        if (shape.span > CASE_SIZE_MAX || shape.stride[0] > CASE_SIZE_MAX)
            return REFUSE("the case is too large: %s is past the limit of 2^%d elements",
                          names[tensor], __builtin_ctzll(CASE_SIZE_MAX));
    }
    return true;
}

bool case_validate(const struct conv_case *conv, struct error *error)
{
    if (conv->rank < 1 || conv->rank > RANK_MAX)
        return REFUSE("a case has 1 to %d spatial dimensions, not %d", RANK_MAX, conv->rank);
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (!check_key(conv, key, error))
            return false;
    return check_types(conv, error) && check_epilogue(conv, error) && check_geometry(conv, error) &&
           check_tensors(conv, error);
}
