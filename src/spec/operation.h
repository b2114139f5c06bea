/* An operation: an op with a graph. cuDNN numbers its engines afresh for each, so a plan's name
 * means something only beside one. Pure. */
#pragma once

#include "spec/operand.h"

/* The plain ones come first, by `enum op`. Only fwd can be fused. */
enum operation {
    OPERATION_FWD = OP_FWD,
    OPERATION_DGRAD = OP_DGRAD,
    OPERATION_WGRAD = OP_WGRAD,
    OPERATION_FUSED,
    OPERATION_COUNT,
};

enum operation operation_of(enum op op, enum graph graph);
enum operation case_operation(const struct conv_case *conv);

/* "fwd", "dgrad", "wgrad" or "fwd fused". */
const char *operation_name(enum operation operation);

/* The same convolution as a case of that operation: without its epilogue, or with a residual and a
 * bias, which most fused engines take. It keeps its dtype, so an 8-bit gradient is invalid. */
struct conv_case case_as_operation(const struct conv_case *conv, enum operation operation);

/* As case_as_operation for the operation of `like`, but a plain case gets the epilogue of `like`.
 */
struct conv_case case_as_operation_of(const struct conv_case *conv, const struct conv_case *like);
