/* A case: one convolution problem, and the arithmetic of its shapes.
 *
 * Shapes always name the forward problem, y = x * w, whatever the op is. The op only
 * chooses which of the three tensors is the output. Everything here is pure. */
#pragma once

#include "base/error.h"
#include "spec/dtype.h"
#include "spec/vocabulary.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    RANK_MAX = 3,            /* spatial dimensions */
    DIMS_MAX = RANK_MAX + 2, /* N, C, then the spatial ones */
    CASE_TEXT_MAX = 1024,
    ALIGN_DEFAULT = 256,
    ALIGN_MAX = 4096,
    SCALE_EXPONENT_MAX = 24, /* factors such as alpha are 0, or from 2^-24 to 2^24 in magnitude */
};

/* The most that any size, stride, padding or gap may be, and the span of any tensor. */
#define CASE_SIZE_MAX ((int64_t)1 << 40)

enum op { OP_FWD, OP_DGRAD, OP_WGRAD, OP_COUNT };
enum layout { LAYOUT_NCHW, LAYOUT_NHWC, LAYOUT_COUNT };
enum mode { MODE_XCORR, MODE_CONV, MODE_COUNT };
enum data { DATA_EXACT, DATA_REAL, DATA_COUNT };
enum tensor { TENSOR_X, TENSOR_W, TENSOR_Y, TENSOR_COUNT };
enum scale { SCALE_NONE, SCALE_SCALAR, SCALE_CHANNEL, SCALE_COUNT };
enum residual { RESIDUAL_NONE, RESIDUAL_SEPARATE, RESIDUAL_INPLACE, RESIDUAL_COUNT };
enum activation {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_RELU6,
    ACTIVATION_LEAKY,
    ACTIVATION_ELU,
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH,
    ACTIVATION_COUNT,
};

extern const struct vocabulary op_vocabulary, dtype_vocabulary, layout_vocabulary, mode_vocabulary,
    data_vocabulary, scale_vocabulary, residual_vocabulary, activation_vocabulary;

const char *op_name(enum op op);
const char *layout_name(enum layout layout);
const char *data_name(enum data data);

/* Every field is explicit: defaults are resolved when a case is made. Array entries
 * past the rank (past rank + 2 for gaps) mean nothing. */
struct conv_case {
    enum op op;
    enum dtype dtype;
    enum data data;
    int rank;
    int64_t n, c, k, groups; /* c and k are totals over the groups */
    int64_t in[RANK_MAX];    /* spatial arrays have the outermost dimension first */
    int64_t filter[RANK_MAX];
    int64_t pad_before[RANK_MAX];
    int64_t pad_after[RANK_MAX];
    int64_t stride[RANK_MAX];
    int64_t dilation[RANK_MAX];
    enum mode mode;
    enum layout layout, wlayout, ylayout; /* of x, w and y */
    int64_t xgap[DIMS_MAX];               /* added to each packed stride; N, C, spatial */
    int64_t ygap[DIMS_MAX];
    int64_t align; /* of the pointers, in bytes: exactly this and no more */
    double alpha, beta;
    enum dtype compute;

    /* The epilogue, which spec/epilogue.h describes. */
    enum dtype outtype, midtype;
    enum scale scale;
    enum residual residual;
    enum activation activation;
    double zscale, slope;
    int64_t bias, outscale, amax; /* each 0 or 1 */

    int64_t dataseed;
};

/* The grammar's defaults, with 1 for every size that has none. */
struct conv_case case_default(enum op op, enum dtype dtype, int rank);

/* Checks every value, and every derived size in 64 bits. The functions below
 * take valid cases only. `error` may be NULL. */
bool case_validate(const struct conv_case *conv, struct error *error);

struct case_text {
    char text[CASE_TEXT_MAX];
};

/* The canonical form, which is a case's identity. */
struct case_text case_format(const struct conv_case *conv);
bool case_equal(const struct conv_case *a, const struct conv_case *b);

/* Of the canonical form, so the same everywhere. */
uint64_t case_hash(const struct conv_case *conv);

/* A tensor as it lies in memory. Dimensions are in N, C, spatial order whatever the
 * layout (K, C / groups, spatial for the filter); strides count elements. */
struct shape {
    int dims; /* rank + 2 */
    int64_t size[DIMS_MAX];
    int64_t stride[DIMS_MAX];
    int64_t elements; /* the product of the sizes */
    int64_t span;     /* from the first element to the last, gaps included */
};

/* The dimension of a shape that lies `place` steps out from the innermost one in memory. */
int layout_dimension(enum layout layout, int rank, int place);

struct shape case_shape(const struct conv_case *conv, enum tensor tensor);
enum tensor case_output(const struct conv_case *conv);
int64_t case_filter_extent(const struct conv_case *conv, int dimension); /* with its dilation */
int64_t case_padded_size(const struct conv_case *conv, int dimension);   /* of x */
int64_t case_output_size(const struct conv_case *conv, int dimension);   /* of y */
bool case_is_gapped(const struct conv_case *conv);
bool case_is_asymmetric(const struct conv_case *conv); /* in its padding */

/* Sets the layout and the gaps of x or y from its strides, in N, C, spatial order; for the
 * filter, which must be packed, sets `wlayout`. Where both layouts fit, `wlayout` decides, so
 * set the filter's first. The strides of dimensions of size 1 are ignored. Fails, changing
 * nothing, if the case is invalid or neither layout fits. `error` may be NULL. */
bool case_set_strides(struct conv_case *conv, enum tensor tensor, const int64_t strides[],
                      struct error *error);

/* The spans of all the operands together, in bytes. */
int64_t case_tensor_bytes(const struct conv_case *conv);

/* How many products an output sums, counting those that fall on padding or, for dgrad,
 * between strides: C/groups x filter, K/groups x filter, or N x output positions. */
int64_t case_reduction_length(const struct conv_case *conv);

/* Multiply-adds of the forward problem. */
double case_work(const struct conv_case *conv);

/* A total order, smallest first: by elements, then by simplicity, then by text. */
int case_compare_size(const struct conv_case *a, const struct conv_case *b);
