/* The operations that follow a convolution in a graph. They are interpreted as they were given, so
 * a graph that is wired wrongly gives wrong results. */
#include "mock.h"

#include <math.h>

const struct mock_tensor *mock_result(const struct mock_problem *problem)
{
    const struct mock_tensor *result = &problem->tensors[problem->output];
    for (int i = 0; i < problem->node_count; i++)
        if (!problem->nodes[i].function.reduces && !problem->nodes[i].y.is_virtual)
            result = &problem->nodes[i].y;
    return result;
}

void mock_start_epilogue(const struct mock_problem *problem)
{
    for (int i = 0; i < problem->node_count; i++)
        if (problem->nodes[i].function.reduces && !mock_fault("stale amax", problem->plan))
            mock_put(&problem->nodes[i].y, 0, 0);
}

/* A dimension of size 1 is broadcast. */
static int64_t offset_of(const struct mock_tensor *tensor, const int64_t *index)
{
    int64_t at = 0;
    for (int d = 0; d < tensor->dims; d++)
        at += index[d] % tensor->size[d] * tensor->stride[d];
    return at;
}

static double apply(const struct mock_function *function, double x, double b)
{
    switch (function->mode) {
    case CUDNN_POINTWISE_ADD:
        return x + b;
    case CUDNN_POINTWISE_MUL:
        return x * b;
    case CUDNN_POINTWISE_RELU_FWD:
        return x < 0 ? x * function->slope : x > function->upper_clip ? function->upper_clip : x;
    case CUDNN_POINTWISE_ELU_FWD:
        return x < 0 ? function->elu_alpha * (exp(x) - 1) : x;
    case CUDNN_POINTWISE_SIGMOID_FWD:
        return (1 + tanh(x / 2)) / 2;
    case CUDNN_POINTWISE_TANH_FWD:
        return tanh(x);
    case CUDNN_POINTWISE_ABS:
        return fabs(x);
    case CUDNN_POINTWISE_IDENTITY:
        return x;
    default:
        return NAN;
    }
}

/* What the graph has computed for one output. */
struct values {
    int count;
    int64_t ids[NODES_MAX + 1];
    double values[NODES_MAX + 1];
};

static double read_value(const struct values *known, const struct mock_tensor *tensor,
                         const int64_t *index)
{
    for (int i = 0; i < known->count; i++)
        if (known->ids[i] == tensor->id)
            return known->values[i];
    return tensor->data ? mock_get(tensor, offset_of(tensor, index)) : NAN;
}

static void write_value(const struct mock_problem *problem, struct values *known,
                        const struct mock_tensor *tensor, const int64_t *index, double value)
{
    if (tensor->is_virtual) {
        double room = 0;
        struct mock_tensor rounded = {.type = tensor->type, .data = (char *)&room};
        mock_put(&rounded, 0, value);
        value = mock_get(&rounded, 0);
    } else {
        mock_put_rounded(tensor, offset_of(tensor, index), value,
                         mock_fault("ties away", problem->plan) ? round : rint);
    }
    known->ids[known->count] = tensor->id;
    known->values[known->count++] = value;
}

void mock_finish_output(const struct mock_problem *problem, const int64_t *index, double value)
{
    struct values known = {0};
    write_value(problem, &known, &problem->tensors[problem->output], index, value);
    for (int i = 0; i < problem->node_count; i++) {
        const struct mock_node *node = &problem->nodes[i];
        double x = node->alpha1 * read_value(&known, &node->x, index);
        bool has_b = node->b.dims > 0 && node->alpha2 != 0;
        double b = has_b ? node->alpha2 * read_value(&known, &node->b, index) : 0;
        if (node->function.reduces) {
            x = node->function.mode == CUDNN_REDUCE_TENSOR_AMAX ? fabs(x) : x;
            mock_put(&node->y, 0, fmax(mock_get(&node->y, 0), x));
        } else {
            write_value(problem, &known, &node->y, index, apply(&node->function, x, b));
        }
    }
}

void mock_trace_graph(const struct mock_problem *problem)
{
    mock_trace("[graph: convolution %g %g", problem->alpha, problem->beta);
    for (int t = 0; t < 3; t++) {
        struct mock_tensor tensor = problem->tensors[t];
        tensor.data = t == problem->output && problem->beta == 0 ? NULL : tensor.data;
        mock_trace_tensor(&tensor);
    }
    for (int i = 0; i < problem->node_count; i++) {
        struct mock_node node = problem->nodes[i];
        const struct mock_function *f = &node.function;
        mock_trace("; %s %d in %d nan %d clip %g slope %g elu %g alphas %g %g",
                   f->reduces ? "reduction" : "pointwise", f->mode, f->type, f->nan, f->upper_clip,
                   f->slope, f->elu_alpha, node.alpha1, node.alpha2);
        node.y.data = NULL;
        node.b.data = node.alpha2 == 0 ? NULL : node.b.data;
        mock_trace_tensor(&node.x);
        mock_trace_tensor(&node.b);
        mock_trace_tensor(&node.y);
    }
    mock_trace("]\n");
}
