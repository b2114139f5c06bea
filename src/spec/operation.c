#include "spec/operation.h"

#include "spec/epilogue.h"

enum operation operation_of(enum op op, enum graph graph)
{
    return graph == GRAPH_FUSED ? OPERATION_FUSED : (enum operation)op;
}

enum operation case_operation(const struct conv_case *conv)
{
    return operation_of(conv->op, case_graph(conv));
}

const char *operation_name(enum operation operation)
{
    return operation == OPERATION_FUSED ? "fwd fused" : op_name((enum op)operation);
}

struct conv_case case_as_operation(const struct conv_case *conv, enum operation operation)
{
    if (operation != OPERATION_FUSED) {
        struct conv_case plain = case_without_epilogue(conv);
        plain.op = (enum op)operation;
        plain.outtype = plain.op == OP_FWD ? conv->outtype : conv->dtype;
        return plain;
    }
    struct conv_case fused = *conv;
    fused.op = OP_FWD;
    if (!case_is_fused(conv)) {
        fused.beta = 0;
        fused.residual = RESIDUAL_SEPARATE;
        fused.bias = 1;
    }
    return fused;
}

struct conv_case case_as_operation_of(const struct conv_case *conv, const struct conv_case *like)
{
    struct conv_case moved = case_as_operation(conv, case_operation(like));
    if (case_is_fused(conv) || !case_is_fused(like))
        return moved;
    for (enum key key = KEY_SCALE; key <= KEY_MIDTYPE; key++)
        key_set(&moved, key, 0, key_get(like, key, 0));
    /* Real data allows any factor, and exact data only powers of two. */
    if (like->data == DATA_REAL && !case_validate(&moved, NULL))
        moved.data = DATA_REAL;
    return moved;
}
