/* The arithmetic of a case's shapes.
 *
 * Products saturate instead of overflowing, so the validator can measure a case whose
 * values are each within their limit, and then refuse it for what they come to. */
#include "spec/case.h"

#include "base/text.h"
#include "spec/saturate.h"

#include <inttypes.h>
#include <string.h>

int layout_dimension(enum layout layout, int rank, int place)
{
    int dims = rank + 2;
    if (layout == LAYOUT_NCHW || place == dims - 1)
        return dims - 1 - place;
    return place == 0 ? 1 : dims - place;
}

int64_t case_filter_extent(const struct conv_case *conv, int dimension)
{
    return saturate_add(saturate_multiply(conv->filter[dimension] - 1, conv->dilation[dimension]),
                        1);
}

int64_t case_padded_size(const struct conv_case *conv, int dimension)
{
    return conv->pad_before[dimension] + conv->in[dimension] + conv->pad_after[dimension];
}

int64_t case_output_size(const struct conv_case *conv, int dimension)
{
    int64_t slack = case_padded_size(conv, dimension) - case_filter_extent(conv, dimension);
    return slack / conv->stride[dimension] + 1;
}

static void fill_sizes(const struct conv_case *conv, enum tensor tensor, int64_t size[DIMS_MAX])
{
    size[0] = tensor == TENSOR_W ? conv->k : conv->n;
    size[1] = tensor == TENSOR_W ? conv->c / conv->groups : tensor == TENSOR_X ? conv->c : conv->k;
    for (int i = 0; i < conv->rank; i++)
        size[i + 2] = tensor == TENSOR_W   ? conv->filter[i]
                      : tensor == TENSOR_X ? conv->in[i]
                                           : case_output_size(conv, i);
}

struct shape case_shape(const struct conv_case *conv, enum tensor tensor)
{
    static const int64_t packed[DIMS_MAX] = {0};
    const enum layout layouts[TENSOR_COUNT] = {conv->layout, conv->wlayout, conv->ylayout};
    const int64_t *const gaps[TENSOR_COUNT] = {conv->xgap, packed, conv->ygap};

    struct shape shape = {.dims = conv->rank + 2, .elements = 1, .span = 1};
    fill_sizes(conv, tensor, shape.size);
    int64_t inner = 1;
    for (int place = 0; place < shape.dims; place++) {
        int i = layout_dimension(layouts[tensor], conv->rank, place);
        shape.stride[i] = saturate_add(inner, gaps[tensor][i]);
        inner = saturate_multiply(shape.stride[i], shape.size[i]);
        shape.elements = saturate_multiply(shape.elements, shape.size[i]);
        shape.span =
            saturate_add(shape.span, saturate_multiply(shape.stride[i], shape.size[i] - 1));
    }
    return shape;
}

/* The inverse of case_shape. Fails if the strides overlap or come in another order. */
static bool find_gaps(const struct shape *shape, enum layout layout, const int64_t strides[],
                      int64_t gaps[DIMS_MAX])
{
    memset(gaps, 0, DIMS_MAX * sizeof *gaps);
    int64_t inner = 1;
    for (int place = 0; place < shape->dims; place++) {
        int i = layout_dimension(layout, shape->dims - 2, place);
        if (shape->size[i] == 1)
            continue;
        if (strides[i] < inner)
            return false;
        gaps[i] = strides[i] - inner;
        inner = saturate_multiply(strides[i], shape->size[i]);
    }
    return true;
}

static bool any_gap(const int64_t gaps[], int dims)
{
    for (int i = 0; i < dims; i++)
        if (gaps[i])
            return true;
    return false;
}

static bool refuse_strides(const struct shape *shape, enum tensor tensor, const int64_t strides[],
                           struct error *error)
{
    if (!error)
        return false;
    struct text given = {0};
    struct text sizes = {0};
    for (int i = 0; i < shape->dims; i++) {
        text_printf(&given, "%s%" PRId64, i ? "x" : "", strides[i]);
        text_printf(&sizes, "%s%" PRId64, i ? "x" : "", shape->size[i]);
    }
    error_set(error, ERROR_INPUT, "%cstrides=%s fits neither nchw nor nhwc for sizes %s: %s",
              "xwy"[tensor], text_string(&given), text_string(&sizes),
              tensor == TENSOR_W ? "a filter must be packed"
                                 : "elements overlap, or dimensions lie in another order");
    text_free(&given);
    text_free(&sizes);
    return false;
}

bool case_set_strides(struct conv_case *conv, enum tensor tensor, const int64_t strides[],
                      struct error *error)
{
    if (!case_validate(conv, error))
        return false;
    struct shape shape = case_shape(conv, tensor);
    struct conv_case changed = *conv;
    int64_t wgap[DIMS_MAX];
    enum layout *const layouts[TENSOR_COUNT] = {&changed.layout, &changed.wlayout,
                                                &changed.ylayout};
    int64_t *const gaps[TENSOR_COUNT] = {changed.xgap, wgap, changed.ygap};
    for (unsigned tried = 0; tried < LAYOUT_COUNT; tried++) {
        *layouts[tensor] = (conv->wlayout + tried) % LAYOUT_COUNT;
        if (!find_gaps(&shape, *layouts[tensor], strides, gaps[tensor]) ||
            (tensor == TENSOR_W && any_gap(wgap, shape.dims)))
            continue;
        if (!case_validate(&changed, error))
            return false;
        *conv = changed;
        return true;
    }
    return refuse_strides(&shape, tensor, strides, error);
}

enum tensor case_output(const struct conv_case *conv)
{
    static const enum tensor outputs[OP_COUNT] = {
        [OP_FWD] = TENSOR_Y, [OP_DGRAD] = TENSOR_X, [OP_WGRAD] = TENSOR_W};
    return outputs[conv->op];
}

bool case_is_gapped(const struct conv_case *conv)
{
    return any_gap(conv->xgap, conv->rank + 2) || any_gap(conv->ygap, conv->rank + 2);
}

bool case_is_asymmetric(const struct conv_case *conv)
{
    for (int i = 0; i < conv->rank; i++)
        if (conv->pad_before[i] != conv->pad_after[i])
            return true;
    return false;
}

int64_t case_tensor_bytes(const struct conv_case *conv)
{
    int64_t elements = 0;
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        elements += case_shape(conv, tensor).span;
    return elements * dtype_traits(conv->dtype)->bytes;
}

int64_t case_reduction_length(const struct conv_case *conv)
{
    if (conv->op == OP_WGRAD)
        return case_shape(conv, TENSOR_Y).elements / conv->k;
    int64_t length = (conv->op == OP_FWD ? conv->c : conv->k) / conv->groups;
    for (int i = 0; i < conv->rank; i++)
        length *= conv->filter[i];
    return length;
}

double case_work(const struct conv_case *conv)
{
    int64_t terms = case_shape(conv, TENSOR_W).elements / conv->k;
    return (double)case_shape(conv, TENSOR_Y).elements * (double)terms;
}
