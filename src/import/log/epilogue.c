#include "import/log/epilogue.h"

#include "base/hash.h"
#include "import/log/field.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct graph_tensor log_read_port(struct span operation, const char *name, struct span pack)
{
    struct span section = log_descriptor(operation, name);
    struct graph_tensor port = {.is_virtual =
                                    !span_equals(log_field(section, "isVirtual"), "false")};
    int64_t uid;
    log_read_tensor(section, &port.tensor);
    if (log_read_integer(section, "uid", &uid)) {
        char key[32];
        snprintf(key, sizeof key, "Uid=%" PRId64, uid);
        port.id = hash_bytes(key, strlen(key));
        port.address = log_address(log_after_name(pack, key, ""));
    }
    return port;
}

static void read_node(struct span operation, struct span pack, struct fused_graph *graph)
{
    struct span mode = log_field(log_descriptor(operation, "pw"), "mode");
    struct span reduction = log_field(operation, "reduceOp");
    struct graph_node *node = graph_append(graph,
                                           mode.at        ? mode
                                           : reduction.at ? reduction
                                                          : operation,
                                           mode.at != NULL);
    node->inputs[0] = log_read_port(operation, "x", pack);
    node->inputs[1] = log_read_port(operation, "b", pack);
    node->output = log_read_port(operation, "y", pack);
    log_read_real(operation, "alpha1", &node->factors[0]);
    log_read_real(operation, "alpha2", &node->factors[1]);
    log_read_real(operation, "ReluLowerClip", &node->lower_clip);
    log_read_real(operation, "ReluUpperClip", &node->upper_clip);
    log_read_real(operation, "ReluLowerClipSlope", &node->slope);
    log_read_real(operation, "EluAlpha", &node->elu_alpha);
}

void log_read_epilogue(const struct graph_text *text, struct span convolution, const char *output,
                       struct draft *draft)
{
    struct graph_tensor result = log_read_port(convolution, output, text->pack);
    struct fused_graph graph = {.cut_off = !text->whole && result.is_virtual};
    for (struct span rest = text->operations; rest.at;
         rest = span_after(rest, LOG_OPERATION_MARK)) {
        struct span operation = span_before(rest, LOG_OPERATION_MARK);
        if (operation.end != convolution.end && (text->whole || operation.end != rest.end))
            read_node(operation, text->pack, &graph);
    }
    draft_see_pointer(draft, graph_follow(&graph, &result, draft)->address);
}

static struct graph_node *append_legacy_activation(struct span section, struct fused_graph *graph)
{
    struct span mode = span_after(log_field(section, "mode"), "CUDNN_ACTIVATION_");
    bool clipped = span_take(&mode, "CLIPPED_");
    struct graph_node *node = graph_append(graph, mode, true);
    log_read_real(section, "coef", clipped ? &node->upper_clip : &node->elu_alpha);
    return node;
}

/* The call is a graph of fixed form: an add of z, one of the bias, and the activation. */
void log_read_legacy_epilogue(struct span body, struct draft *draft)
{
    struct graph_tensor sums = {.id = 1, .tensor = draft->tensors[TENSOR_Y], .is_virtual = true};
    struct graph_tensor output = {
        .id = 4, .tensor = sums.tensor, .address = log_address(log_after_name(body, "y", "Data"))};
    struct fused_graph graph = {.cut_off = !span_has(body, "yData:")};
    *sums.tensor.type = '\0';
    for (int i = 0; i < 3 && !graph.cut_off; i++) {
        struct graph_node *node =
            i < 2 ? graph_append(&graph, name_span("ADD"), true)
                  : append_legacy_activation(log_descriptor(body, "activation"), &graph);
        node->inputs[0] = sums;
        sums.id++;
        node->output = i < 2 ? sums : output;
    }
    log_read_tensor(log_descriptor(body, "z"), &graph.nodes[0].inputs[1].tensor);
    graph.nodes[0].inputs[1].address = log_address(log_after_name(body, "z", "Data"));
    log_read_real(body, "alpha1", &graph.nodes[0].factors[0]);
    log_read_real(body, "alpha2", &graph.nodes[0].factors[1]);
    log_read_tensor(log_descriptor(body, "bias"), &graph.nodes[1].inputs[1].tensor);
    sums.id = 1;
    graph_follow(&graph, &sums, draft);
}
