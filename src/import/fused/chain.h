/* The operations that a report fuses after a convolution, and how they fold into a case's epilogue.
 *
 * Formats only list the steps, in their order. Which key each becomes, and what no key can
 * express, is decided here, once, for all of them. */
#pragma once

#include "import/span.h"
#include "spec/case.h"

enum { CHAIN_STEPS_MAX = 12, STEP_NAME_MAX = 48, LOST_MAX = 1024 };

enum chain_step_kind {
    CHAIN_OTHER, /* one that no case has */
    CHAIN_MULTIPLY,
    CHAIN_ADD,
    CHAIN_ACTIVATE,
    CHAIN_AMAX, /* passes its input on */
};

/* What a step multiplies by, or adds. */
enum step_operand {
    OPERAND_OTHER,
    OPERAND_SCALAR,
    OPERAND_CHANNELS, /* a value for each */
    OPERAND_TENSOR,   /* of the output's shape */
    OPERAND_OUTPUT,   /* the output's own memory */
};

/* Start one with step_start. */
struct chain_step {
    enum chain_step_kind kind;
    char name[STEP_NAME_MAX]; /* fit to follow "the fused " */
    enum step_operand operand;
    enum dtype operand_type, input_type; /* DTYPE_COUNT where the text is silent */
    double input_factor, operand_factor; /* cuDNN's ALPHA1 and ALPHA2 */
    enum activation activation;
    double slope;
};

/* All zeros is a bare convolution. */
struct chain {
    int count;
    struct chain_step steps[CHAIN_STEPS_MAX];
    bool cut_off; /* it has steps, or may have, that are not listed */
};

struct chain_step step_start(enum chain_step_kind kind, const char *name);

/* The activation that cuDNN, XLA or ONNX calls `name`, as in RELU_FWD, kRelu6 or LeakyRelu; a
 * CHAIN_OTHER if no case has it. `slope` is a leaky one's. */
struct chain_step step_activate(struct span name, double slope);

/* These append. A step that does nothing, as the identity, is left out. */
void chain_append(struct chain *chain, struct chain_step step);
void chain_add(struct chain *chain, enum step_operand operand, double operand_factor);
void chain_lose(struct chain *chain, const char *name);

/* What a case leaves out of a report: phrases fit to follow "dropped ", each ended by a newline. */
struct lost {
    char text[LOST_MAX];
};

void lost_add(struct lost *lost, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the epilogue of `conv`, whose op, types, alpha and beta are already set. */
void chain_fold(const struct chain *chain, struct conv_case *conv, struct lost *lost);
