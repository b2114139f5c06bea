#include "import/xla/fused_call.h"

#include "base/memory.h"
#include "import/fused/graph.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct span xla_config_field(struct span call, const char *quoted_name)
{
    struct span value = span_after(call, quoted_name);
    if (!span_take(&value, ":"))
        return (struct span){0};
    span_take(&value, "\"");
    return value;
}

/* Older dumps spell the names in camel case. */
static struct span either_field(struct span call, const char *name, const char *older_name)
{
    struct span value = xla_config_field(call, name);
    return value.at ? value : xla_config_field(call, older_name);
}

static bool read_real(struct span value, double *real)
{
    char *end;
    double read = strtod(value.at ? value.at : "", &end);
    bool whole = value.at && end != value.at && (*end == ',' || *end == '}');
    if (whole)
        *real = read;
    return whole;
}

/* Only in a whole config does the lack of a field mean its default. */
static bool is_config_whole(struct span call)
{
    struct span config = span_after(call, "backend_config=");
    span_take(&config, "\"");
    if (!span_take(&config, "{"))
        return false;
    int depth = 1;
    const char *at = config.at;
    for (; at < config.end && depth; at++)
        depth += (*at == '{') - (*at == '}');
    return depth == 0 && !span_has((struct span){config.at, at}, "..");
}

/* The type of each operand, where the call shows it. */
struct operand_types {
    int count;
    struct span of[NODES_MAX + 2];
};

static struct operand_types read_operand_types(struct span call)
{
    struct operand_types types = {0};
    struct span list = span_before(call, "window=");
    int depth = 0;
    for (const char *at = list.at; at < list.end && types.count < (int)COUNT_OF(types.of); at++) {
        if (*at == ')' && depth == 0)
            break;
        if (at == list.at || (at[-1] == ',' && depth == 0)) {
            struct span operand = {at, list.end};
            if (span_take(&operand, "/*"))
                operand = span_after(operand, "*/");
            struct span type = span_take_word(&operand, "");
            types.of[types.count++] = span_take(&operand, "[") ? type : (struct span){0};
        }
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    return types;
}

/* Empty unless it is whole. */
static struct span read_activation(struct span call)
{
    static const char *const by_number[] = {"kNone",      "kSigmoid",  "kRelu",     "kRelu6",
                                            "kReluX",     "kTanh",     "kBandPass", "kElu",
                                            "kLeakyRelu", "kGeluExact"};
    struct span value = either_field(call, "\"activation_mode\"", "\"activationMode\"");
    struct span name = span_take_word(&value, "");
    if (!span_length(name) || value.at == value.end || !strchr("\",}", *value.at))
        return (struct span){0};
    bool numbered = span_length(name) == 1 && isdigit((unsigned char)*name.at);
    return numbered ? name_span(by_number[*name.at - '0']) : name;
}

/* Before a ReLU, and for a factor on the convolution, XLA adds a z whether or not it has one. */
void xla_chain_bias_activation(struct draft *draft, double zscale, struct chain_step activation)
{
    struct chain *chain = &draft->chain;
    if (zscale != 0)
        chain_add(chain, OPERAND_TENSOR, zscale);
    else if (!chain->cut_off && (activation.activation == ACTIVATION_RELU || draft->alpha != 1))
        chain_add(chain, OPERAND_OUTPUT, 0);
    chain_add(chain, OPERAND_CHANNELS, 1);
    chain_append(chain, activation);
}

/* The operands are x, w, the bias and perhaps z. */
static void read_bias_activation(struct span call, const struct operand_types *operands,
                                 const char *result_type, struct draft *draft)
{
    struct chain *chain = &draft->chain;
    double zscale = 0, slope = 0;
    struct span name = read_activation(call);
    bool has_z = operands->count > 3;
    bool scaled =
        read_real(either_field(call, "\"side_input_scale\"", "\"sideInputScale\""), &zscale);
    bool sloped =
        read_real(either_field(call, "\"leakyrelu_alpha\"", "\"leakyreluAlpha\""), &slope);
    bool whole = is_config_whole(call);
    bool z_known = whole || scaled || !has_z;
    bool activation_known = whole || (name.at && (sloped || !span_has(name, "Leaky")));
    struct chain_step activation =
        step_activate(name.at && activation_known ? name : name_span("kNone"), slope);
    chain->cut_off = !z_known || !activation_known;
    xla_chain_bias_activation(draft, zscale, activation);
    if (draft_find_type(result_type) == DTYPE_F64)
        chain->steps[0].input_type = DTYPE_F64;
}

static struct span backend_name(struct span name)
{
    static const char *const names[][2] = {
        {"add", "ADD"},       {"scale", "MUL"},   {"invscale", "DIV"},
        {"relu", "RELU_FWD"}, {"elu", "ELU_FWD"}, {"amax", "AMAX"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (span_equals(name, names[i][0]))
            return name_span(names[i][1]);
    return name;
}

/* One of `1:[f32]conv();2:[f32]scale(1);`: its number, type and name, and the numbers of those
 * inputs that are results within the graph. */
struct serialized_operation {
    struct graph_tensor result;
    struct span name;
    struct numbers inputs;
};

static bool take_operation(struct span *graph, struct serialized_operation *operation)
{
    int64_t number;
    *operation = (struct serialized_operation){.result.is_virtual = true};
    if (!span_take_integer(graph, &number) || !span_take(graph, ":["))
        return false;
    operation->result.id = (uint64_t)number + 1;
    draft_set_type(operation->result.tensor.type, span_take_word(graph, ""));
    if (!span_take(graph, "]"))
        return false;
    operation->name = span_take_word(graph, "");
    return span_take(graph, "();") || span_take_numbers(graph, "(", ",", ");", &operation->inputs);
}

static struct graph_tensor find_result(const struct fused_graph *graph,
                                       const struct graph_tensor *sums, int64_t number)
{
    for (int i = 0; i < graph->count; i++)
        if (graph->nodes[i].output.id == (uint64_t)number + 1)
            return graph->nodes[i].output;
    return sums->id == (uint64_t)number + 1 ? *sums : (struct graph_tensor){0};
}

/* The graph has no shapes: XLA scales by scalars and adds whole tensors, which are the call's
 * further operands in order. So any shape with several images and channels stands for the output's.
 */
static void read_graph(struct span call, const struct operand_types *operands, struct draft *draft)
{
    const struct numbers whole = numbers_repeat(4, 2), scalar = numbers_repeat(4, 1);
    struct span text = either_field(call, "\"serialized_graph\"", "\"serializedGraph\"");
    struct fused_graph graph = {0};
    struct serialized_operation operation;
    if (!take_operation(&text, &operation) || !span_equals(operation.name, "conv")) {
        draft->chain.cut_off = true;
        return;
    }
    struct graph_tensor sums = operation.result;
    sums.tensor.size = whole;
    for (int next = 2; take_operation(&text, &operation);) {
        struct graph_node *node = graph_append(&graph, backend_name(operation.name),
                                               !span_equals(operation.name, "amax"));
        for (int i = 0; i < MIN(operation.inputs.count, 2); i++)
            node->inputs[i] = find_result(&graph, &sums, operation.inputs.value[i]);
        node->output = operation.result;
        if (operation.inputs.count != 1 || !name_among(operation.name, "add scale invscale min"))
            continue;
        struct draft_tensor *operand = &node->inputs[1].tensor;
        operand->size = span_equals(operation.name, "add") ? whole : scalar;
        if (next < operands->count)
            draft_set_type(operand->type, operands->of[next++]);
    }
    graph.cut_off |= !span_take(&text, "\"");
    graph_follow(&graph, &sums, draft);
}

void xla_read_fusion(struct span call, enum xla_fusion fusion, const char *result_type,
                     struct draft *draft)
{
    double alpha = 0;
    read_real(either_field(call, "\"conv_result_scale\"", "\"convResultScale\""), &alpha);
    draft->alpha = alpha != 0 ? alpha : 1;
    struct operand_types operands = read_operand_types(call);
    if (fusion == XLA_BARE && (operands.count <= 2 || !(draft->ops & 1U << OP_FWD)))
        return;
    draft->ops = 1U << OP_FWD;
    if (fusion == XLA_BIAS_ACTIVATION)
        read_bias_activation(call, &operands, result_type, draft);
    else if (fusion == XLA_GRAPH)
        read_graph(call, &operands, draft);
    else /* its target is cut off */
        draft->chain.cut_off = true;
}
