/* What a record of cuDNN's log fuses after a convolution. */
#pragma once

#include "import/fused/graph.h"

#define LOG_OPERATION_MARK "type=CUDNN_BACKEND_OPERATION_"

/* The parts of a record that has an operation graph. */
struct graph_text {
    struct span operations; /* from the name of the first */
    struct span pack;
    bool whole; /* its last operation is there, and is not cut off */
};

/* A tensor of an operation. `pack` has the addresses, in a record of an execution. */
struct graph_tensor log_read_port(struct span operation, const char *name, struct span pack);

/* `convolution` is one of the operations, and `output` the name of its result. */
void log_read_epilogue(const struct graph_text *text, struct span convolution, const char *output,
                       struct draft *draft);

/* For cudnnConvolutionBiasActivationForward. */
void log_read_legacy_epilogue(struct span body, struct draft *draft);
