#include "import/fused/graph.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct graph_node *graph_append(struct fused_graph *graph, struct span name, bool pointwise)
{
    static const char *const prefixes[] = {"CUDNN_POINTWISE_", "CUDNN_REDUCE_TENSOR_",
                                           "CUDNN_BACKEND_OPERATION_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        span_take(&name, prefixes[i]);
    name = span_before(span_take_word(&name, ""), "_DESCRIPTOR");
    graph->cut_off |= graph->count == NODES_MAX;
    graph->count = MIN(graph->count + 1, NODES_MAX);
    struct graph_node *node = &graph->nodes[graph->count - 1];
    *node = (struct graph_node){.name = "operation",
                                .pointwise = pointwise,
                                .factors = {1, 1},
                                .upper_clip = INFINITY,
                                .elu_alpha = 1};
    if (span_length(name))
        span_copy(name, node->name, sizeof node->name);
    return node;
}

static double to_six_digits(double real)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%g", real);
    return strtod(digits, NULL);
}

/* cuDNN's log prints a float with six digits, and again with seventeen. Both must give one case,
 * and a power of two must stay one. */
static double plain_factor(double real)
{
    double rounded = to_six_digits(real);
    double power = copysign(exp2(round(log2(fabs(real)))), real);
    return to_six_digits(power) == rounded ? power : rounded;
}

static bool is_named(const struct graph_node *node, const char *name)
{
    return strcmp(node->name, name) == 0;
}

static struct chain_step make_activation(const struct graph_node *node)
{
    struct chain_step step = step_activate(name_span(node->name), plain_factor(node->slope));
    bool clipped = node->upper_clip < FLT_MAX / 2; /* the default, however it was rounded */
    if (step.activation == ACTIVATION_RELU) {
        if (node->lower_clip != 0 || (clipped && (node->upper_clip != 6 || node->slope != 0)))
            return step_start(CHAIN_OTHER, "ReLU with other limits than 0 and 6");
        step.activation = clipped            ? ACTIVATION_RELU6
                          : node->slope != 0 ? ACTIVATION_LEAKY
                                             : ACTIVATION_RELU;
    }
    if (step.activation == ACTIVATION_ELU && node->elu_alpha != 1)
        return step_start(CHAIN_OTHER, "ELU with another alpha than 1");
    return step;
}

struct graph_walk {
    const struct fused_graph *graph;
    struct draft *draft;
    struct numbers whole; /* the sizes of the output */
    bool used[NODES_MAX];
};

/* Which of the node's inputs the tensor is, or -1. */
static int port_of(const struct graph_node *node, const struct graph_tensor *tensor)
{
    for (int port = 0; tensor->id && port < 2; port++)
        if (node->inputs[port].id == tensor->id)
            return port;
    return -1;
}

/* The first unused node that takes the tensor: a pointwise one, or else an amax. */
static const struct graph_node *find_reader(const struct graph_walk *walk,
                                            const struct graph_tensor *tensor, bool pointwise)
{
    for (int i = 0; i < walk->graph->count; i++) {
        const struct graph_node *node = &walk->graph->nodes[i];
        if (!walk->used[i] && (pointwise ? node->pointwise : is_named(node, "AMAX")) &&
            port_of(node, tensor) >= 0)
            return node;
    }
    return NULL;
}

/* An output of one position or one channel makes shapes alike. Then an add is z only where
 * another follows it, and a multiplication is by a scalar. */
static enum step_operand classify(const struct graph_walk *walk, const struct graph_node *node,
                                  const struct numbers *size)
{
    const struct numbers *whole = &walk->whole;
    bool scalar = size->count > 0, same = scalar && size->count == whole->count, channels = same;
    for (int i = 0; i < size->count; i++) {
        scalar &= size->value[i] == 1;
        channels &= size->value[i] == (i == 1 ? whole->value[1] : 1);
        same &= whole->value[i] == UNKNOWN || size->value[i] == whole->value[i];
    }
    const struct graph_node *next = find_reader(walk, &node->output, true);
    bool adds = is_named(node, "ADD");
    if (adds && same && (!channels || (next && is_named(next, "ADD"))))
        return OPERAND_TENSOR;
    return channels && (adds || !scalar) ? OPERAND_CHANNELS
           : scalar                      ? OPERAND_SCALAR
                                         : OPERAND_OTHER;
}

static void append_step(struct graph_walk *walk, const struct graph_node *node, int port)
{
    const struct graph_tensor *operand = &node->inputs[1 - port];
    bool divides = is_named(node, "DIV") && port == 0;
    struct chain_step step = is_named(node, "ADD") ? step_start(CHAIN_ADD, "addition")
                             : is_named(node, "MUL") || divides
                                 ? step_start(CHAIN_MULTIPLY, "scaling")
                                 : make_activation(node);
    step.input_type = draft_find_type(node->inputs[port].tensor.type);
    step.input_factor = plain_factor(node->factors[port]);
    if (step.kind == CHAIN_ADD || step.kind == CHAIN_MULTIPLY) {
        step.operand = classify(walk, node, &operand->tensor.size);
        step.operand_type = draft_find_type(operand->tensor.type);
        step.operand_factor = plain_factor(node->factors[1 - port]);
    }
    chain_append(&walk->draft->chain, step);
    if (divides)
        chain_lose(&walk->draft->chain, "division, as against a multiplication");
}

static bool same_strides(const struct draft_tensor *a, const struct draft_tensor *b)
{
    bool same = true;
    for (int i = 0; i < MIN(a->stride.count, b->stride.count); i++)
        same &= a->size.value[i] == 1 || a->stride.value[i] == b->stride.value[i];
    return same;
}

/* Only addresses show that z is the output. Without them, a factor of 0 does: frameworks pass the
 * output where they have no z. */
static void compare_z(struct chain *chain, int index, const struct graph_tensor *z,
                      const struct graph_tensor *y)
{
    struct chain_step *step = &chain->steps[index];
    bool placed = z->address && y->address;
    if (z->id == y->id || (placed ? z->address == y->address : step->operand_factor == 0))
        step->operand = OPERAND_OUTPUT;
    if (!same_strides(&z->tensor, &y->tensor))
        chain_lose(chain, "z with other strides than the output's");
}

static void set_output(struct draft *draft, const struct graph_tensor *last, bool cut_off)
{
    enum op op = (enum op)__builtin_ctz(draft->ops);
    struct conv_case pass = {.op = op};
    struct draft_tensor *output = &draft->tensors[case_output(&pass)];
    bool stored = !last->is_virtual && !cut_off;
    string_copy(output->type, sizeof output->type, stored ? last->tensor.type : "");
    if (last->tensor.stride.count == output->size.count &&
        memcmp(last->tensor.size.value, output->size.value, sizeof output->size.value) == 0)
        output->stride = last->tensor.stride;
}

const struct graph_tensor *graph_follow(const struct fused_graph *graph,
                                        const struct graph_tensor *result, struct draft *draft)
{
    struct graph_walk walk = {.graph = graph, .draft = draft, .whole = result->tensor.size};
    if (walk.whole.count == 0) { /* cudnn-frontend has not inferred them yet */
        walk.whole = numbers_repeat(draft->tensors[TENSOR_W].size.count, UNKNOWN);
        walk.whole.value[0] = draft->tensors[TENSOR_X].size.value[0];
        walk.whole.value[1] = draft->tensors[TENSOR_W].size.value[0];
    }
    struct chain *chain = &draft->chain;
    const struct graph_tensor *last = result, *z = NULL;
    int z_step = 0;
    for (const struct graph_node *node;
         (node = find_reader(&walk, last, false)) || (node = find_reader(&walk, last, true));) {
        walk.used[node - graph->nodes] = true;
        if (!node->pointwise) {
            chain_append(chain, step_start(CHAIN_AMAX, "amax"));
            continue;
        }
        int port = port_of(node, last), index = chain->count;
        append_step(&walk, node, port);
        if (!z && index < chain->count && chain->steps[index].operand == OPERAND_TENSOR) {
            z = &node->inputs[1 - port];
            z_step = index;
        }
        /* cudnn-frontend gives the results of unnamed operations one name. */
        if (!last->is_virtual && last->id != node->output.id && !graph->cut_off)
            chain_lose(chain, "storing of an intermediate result");
        last = &node->output;
    }
    if (z)
        compare_z(chain, z_step, z, last);
    for (int i = 0; i < graph->count; i++) {
        char name[STEP_NAME_MAX];
        snprintf(name, sizeof name, "%.27s on another branch", graph->nodes[i].name);
        if (!walk.used[i])
            chain_lose(chain, name);
    }
    chain->cut_off = graph->cut_off;
    set_output(draft, last, graph->cut_off);
    return last;
}
