/* What a case asks of a library: the operands of a trial, and the graph of operations on them.
 *
 * Both are derived from the case and never stored in it, so a case stays flat. Pure. */
#pragma once

#include "spec/case.h"

/* An operand's role is its index. The convolution's own tensors come first, by `enum tensor`. */
enum {
    ROLE_SCALE = TENSOR_COUNT,
    ROLE_Z, /* absent under residual=inplace, where y serves as z */
    ROLE_BIAS,
    ROLE_OUTSCALE,
    ROLE_AMAX,
    ROLE_COUNT,
};

/* One that the case lacks has a shape of all zeros. */
struct operand {
    const char *name; /* as messages give it: "x", or "dx" where it is a gradient */
    enum dtype dtype;
    struct shape shape;
    bool written;
};

struct operand_list {
    struct operand by_role[ROLE_COUNT];
};

struct operand_list case_operands(const struct conv_case *conv);

/* The alignment of an operand's pointer: the case's, but no less than an element. */
int64_t operand_align(int64_t case_align, enum dtype dtype);

/* The shape of the operation graph. cuDNN numbers its engines afresh for each op and graph, so
 * whatever is remembered about an engine must be keyed on both. */
enum graph {
    GRAPH_PLAIN, /* a bare convolution */
    GRAPH_FUSED, /* one with an epilogue */
    GRAPH_COUNT,
};

extern const struct vocabulary graph_vocabulary;

enum graph case_graph(const struct conv_case *conv);
const char *graph_name(enum graph graph);
