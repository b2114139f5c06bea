/* An operation graph, as cuDNN's log, cudnn-frontend and XLA each print one, and the way from its
 * convolution to its output. */
#pragma once

#include "import/draft.h"

enum { NODES_MAX = 24 };

struct graph_tensor {
    uint64_t id; /* the same wherever the graph has this tensor; 0 if there is none */
    struct draft_tensor tensor;
    bool is_virtual;
    uint64_t address; /* 0 unless the text shows the graph being executed */
};

/* Start one with graph_append. */
struct graph_node {
    /* A pointwise mode or a reduction, without cuDNN's prefix: ADD, RELU_FWD, AMAX. Or else the
     * kind of operation. */
    char name[STEP_NAME_MAX];
    bool pointwise;
    struct graph_tensor inputs[2], output;
    double factors[2]; /* of the inputs */
    double lower_clip, upper_clip, slope, elu_alpha;
};

/* The operations other than the convolution, in any order. All zeros is empty. */
struct fused_graph {
    int count;
    struct graph_node nodes[NODES_MAX];
    bool cut_off;
};

/* Returns the new node, with the default of each number. When it is full, reuses the last. */
struct graph_node *graph_append(struct fused_graph *graph, struct span name, bool pointwise);

/* Sets the draft's chain, from the convolution's `result` on, and gives its output the type and
 * the strides of the tensor that is stored. Returns that tensor. */
const struct graph_tensor *graph_follow(const struct fused_graph *graph,
                                        const struct graph_tensor *result, struct draft *draft);
