/* A problem: a case laid out in device memory, with the data that it runs on.
 *
 * It is plain data that is passed to kernels by value. Compiles as C and CUDA. */
#pragma once

#include "oracle/buffer.h"
#include "spec/operand.h"

/* A spatial dimension. Lower ranks are led by dimensions of size 1. */
struct dimension {
    int64_t in, filter, out, pad, stride, dilation;
    int64_t x_stride, y_stride;
    int64_t w_stride; /* negative for mode=conv, which reads the filter backwards */
    int64_t period;   /* taps this far apart reach the same inputs: stride / gcd(it, dilation) */
};

struct geometry {
    enum op op;
    int64_t n, groups, c, k;       /* c and k are those of one group */
    int64_t outer[TENSOR_COUNT];   /* the stride of N, or of K in the filter */
    int64_t channel[TENSOR_COUNT]; /* the stride of C, or of K in y */
    int64_t w_origin;              /* where the first tap lies */
    struct dimension spatial[RANK_MAX];
};

/* What the buffers do not say of the epilogue. */
struct epilogue {
    bool fused;
    enum activation activation;
    double slope;
    enum dtype midtype;
    bool z_is_y;     /* residual=inplace */
    double outscale; /* its value; 1 if there is none */
};

struct problem {
    enum data data;
    double alpha;
    double beta; /* the factor of the addend: the case's beta, or its zscale */
    int addend;  /* a role: the output, or z */
    struct epilogue epilogue;
    struct geometry geometry;
    enum tensor output;
    int64_t output_count;
    struct buffer buffers[ROLE_COUNT]; /* one that the case lacks has a span of 0 */

    void *reference; /* the right result, at the same offsets as the output */
    enum dtype reference_dtype;

    int64_t terms;       /* no output sums more products than this */
    double live_outputs; /* about how many outputs sum at least one product */
    double typical; /* the standard deviation of a sum of `terms` products, times its factors */

    bool exact;   /* no sum, in any order, and no step before the activation can round */
    double grain; /* if so, what they are all multiples of */
};

/* An op multiplies two tensors. The image is the large one that windows slide over; what slides
 * over it is the filter, or for wgrad the gradient of y. */
PORTABLE enum tensor op_image_operand(enum op op)
{
    return op == OP_DGRAD ? TENSOR_Y : TENSOR_X;
}

PORTABLE enum tensor op_filter_operand(enum op op)
{
    return op == OP_WGRAD ? TENSOR_Y : TENSOR_W;
}

/* The type of the image and of the filter, which are always alike. */
PORTABLE enum dtype problem_input_dtype(const struct problem *problem)
{
    return problem->buffers[op_image_operand(problem->geometry.op)].dtype;
}

PORTABLE enum dtype problem_output_dtype(const struct problem *problem)
{
    return problem->buffers[problem->output].dtype;
}

#ifndef __CUDACC__

/* Lays out a valid case and chooses its data; another `attempt` gives other values.
 * Returns NULL, or the reason why no data can test the case. */
const char *problem_make(struct problem *problem, const struct conv_case *conv, int attempt);

/* The device memory that the tensors, their guards and the reference need. */
int64_t problem_bytes(const struct problem *problem, int64_t align);

/* Sets the pointers, within that much memory. */
void problem_place(struct problem *problem, int64_t align, char *memory);

#endif
