/* The epilogue: what a forward convolution does with its sums. Each step is optional.
 *
 *     y = convert(outscale * activation(alpha * scale * conv + zscale * z + bias))
 *
 * amax is the largest magnitude before outscale. The epilogue's keys run from KEY_OUTTYPE to
 * KEY_MIDTYPE. Everything here is pure, and takes cases that need not be valid. */
#pragma once

#include "spec/key.h"

bool key_is_of_epilogue(enum key key);

/* Whether it has a step, and so is more than one operation. Converting to `outtype` is none. */
bool case_is_fused(const struct conv_case *conv);

/* Whether it is fused, 8-bit, or has an `outtype` of its own. Only fwd can be any of these. */
bool case_is_forward_only(const struct conv_case *conv);

/* Whether the key qualifies a step that the case lacks, as `slope` does without `leaky`.
 * In a valid case an idle key has its default. */
bool key_is_idle(const struct conv_case *conv, enum key key);
void case_reset_idle_keys(struct conv_case *conv);

/* The convolution alone, in the same dtype. */
struct conv_case case_without_epilogue(const struct conv_case *conv);

/* Changes the dtype, and with it `compute`, and an `outtype` that was the default. */
void case_set_dtype(struct conv_case *conv, enum dtype dtype);

/* A step as an operation of cuDNN's graph. Each takes the result of the one before it. */
enum step_kind { STEP_MULTIPLY, STEP_ADD, STEP_ACTIVATE };

struct epilogue_step {
    enum step_kind kind;
    int role;              /* of its second input: TENSOR_Y for a residual in place; -1 for none */
    double alpha1, alpha2; /* factors of its two inputs */
};

enum { EPILOGUE_STEPS_MAX = 5 };

/* The operations as frameworks send them. `alpha` goes to the first addition if there is one.
 * The results between them are virtual tensors of `midtype`, but for the convolution's own. */
struct epilogue_steps {
    double conv_alpha;
    enum dtype conv_dtype;
    int count;
    struct epilogue_step items[EPILOGUE_STEPS_MAX];

    /* How many steps come before the value whose amax is taken. If that is all of them, the last
     * is followed by a copy to y, since the reduction must not see y's rounding. */
    int amax_after;
};

struct epilogue_steps case_epilogue_steps(const struct conv_case *conv);
