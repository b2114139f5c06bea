/* Graphs as JSON: cudnn-frontend's, which ONNX Runtime prints, and those in cuDNN's own log.
 *
 * Both have `nodes` that name entries of `tensors`; they differ only in spelling. */
#include "import/format.h"

#include "base/hash.h"
#include "import/fused/graph.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

struct json_graph {
    const json_t *root;
    bool cut_off;
    bool nodes_last; /* so a cut falls in its last node, and not among the tensors */
};

enum { JSON_DEPTH_MAX = 32, CONTEXT_MAX = 16 * 1024 };

static const char nodes_mark[] = "\"nodes\"";

static const struct {
    const char *tag, *operation;
} passes[OP_COUNT] = {
    [OP_FWD] = {"CONV_FPROP", "CONVOLUTION_FORWARD"},
    [OP_DGRAD] = {"CONV_DGRAD", "CONVOLUTION_BACKWARD_DATA"},
    [OP_WGRAD] = {"CONV_WGRAD", "CONVOLUTION_BACKWARD_FILTER"},
};

static const char *const roles[TENSOR_COUNT][3] = {
    [TENSOR_X] = {"X", "DX", "dX"},
    [TENSOR_W] = {"W", "DW", "dW"},
    [TENSOR_Y] = {"Y", "DY", "dY"},
};

/* Cuts the text after its last whole member, and closes what is open there. */
static void close_early(struct text *json, size_t length)
{
    char closers[JSON_DEPTH_MAX];
    char kept_closers[JSON_DEPTH_MAX];
    size_t depth = 0, kept_depth = 0, kept = 0;
    bool quoted = false;
    for (size_t i = 0; i < length && depth < JSON_DEPTH_MAX; i++) {
        char character = json->data[i];
        quoted ^= character == '"';
        if (quoted)
            continue;
        bool closes = depth && character == closers[depth - 1];
        if (character == '{' || character == '[')
            closers[depth++] = character == '{' ? '}' : ']';
        depth -= closes;
        if (closes || (character == ',' && depth && closers[depth - 1] == '}')) {
            kept = i + closes;
            kept_depth = depth;
            memcpy(kept_closers, closers, depth);
        }
    }
    json->length = kept;
    text_append(json, "");
    while (kept_depth)
        text_append_bytes(json, &kept_closers[--kept_depth], 1);
}

/* Reads the object that `opening` and then `span` start, or as much of it as there is. */
static json_t *parse(const char *opening, struct span span, bool *cut_off)
{
    struct text json = {0};
    json_error_t error;
    text_append(&json, opening);
    span_squeeze(span, &json);
    json_t *root = json_loadb(json.data, json.length, JSON_DISABLE_EOF_CHECK, &error);
    *cut_off = !root;
    if (!root) {
        close_early(&json, MIN((size_t)MAX(error.position - 1, 0), json.length));
        root = json_loadb(json.data, json.length, JSON_DISABLE_EOF_CHECK, &error);
    }
    text_free(&json);
    return root;
}

static json_t *member(const json_t *object, const char *name, const char *other_name)
{
    json_t *found = json_object_get(object, name);
    return found ? found : json_object_get(object, other_name);
}

static struct span string_of(const json_t *string)
{
    const char *value = json_string_value(string);
    return value ? (struct span){value, value + strlen(value)} : (struct span){0};
}

static void read_numbers(const json_t *array, struct numbers *numbers)
{
    size_t count = json_array_size(array);
    if (count == 0 || count > DIMS_MAX)
        return;
    numbers->count = (int)count;
    for (size_t i = 0; i < count; i++) {
        const json_t *number = json_array_get(array, i);
        numbers->value[i] = json_is_integer(number) ? json_integer_value(number) : UNKNOWN;
    }
}

static void read_type(const json_t *name, char type[TYPE_NAME_MAX])
{
    struct span value = string_of(name);
    struct span word = span_take_word(&value, "");
    if (!span_equals(word, "NOT_SET"))
        draft_set_type(type, word);
}

/* Ports are an object, or a list of [role, tensor] pairs. */
static const json_t *find_port(const json_t *ports, const char *role)
{
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *pair = json_array_get(ports, i);
        if (span_equals(string_of(json_array_get(pair, 0)), role))
            return json_array_get(pair, 1);
    }
    return json_object_get(ports, role);
}

/* A port holds its tensor's name, its uid, or the tensor itself. */
static const json_t *follow_port(const json_t *tensors, const json_t *port)
{
    char name[128];
    if (json_is_object(port))
        return port;
    if (json_is_integer(port))
        snprintf(name, sizeof name, "%" JSON_INTEGER_FORMAT, json_integer_value(port));
    else
        span_copy(string_of(port), name, sizeof name);
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        if (span_equals(string_of(json_object_get(tensor, "name")), name) ||
            json_equal(json_object_get(tensor, "uid"), port))
            return tensor;
    }
    return json_object_get(tensors, name);
}

static const json_t *find_role(const json_t *node, const char *const names[3])
{
    const json_t *holders[] = {json_object_get(node, "inputs"), json_object_get(node, "outputs"),
                               node};
    for (size_t h = 0; h < COUNT_OF(holders); h++)
        for (size_t r = 0; r < 3; r++) {
            const json_t *port = find_port(holders[h], names[r]);
            if (port)
                return port;
        }
    return NULL;
}

static uint64_t port_id(const json_t *port)
{
    if (json_is_object(port))
        port = json_integer_value(json_object_get(port, "uid")) ? json_object_get(port, "uid")
                                                                : json_object_get(port, "name");
    if (json_is_integer(port))
        return hash_pair(1, (uint64_t)json_integer_value(port));
    struct span name = string_of(port);
    return name.at ? hash_bytes(name.at, span_length(name)) : 0;
}

/* What the tensor says of alignment and vectors goes to `draft`, unless that is NULL. */
static struct graph_tensor read_port(const json_t *graph, const json_t *port, struct draft *draft)
{
    const json_t *found = port ? follow_port(json_object_get(graph, "tensors"), port) : NULL;
    struct graph_tensor read = {
        .id = port_id(port), .is_virtual = json_is_true(member(found, "is_virtual", "isVirtual"))};
    read_type(member(found, "data_type", "dataType"), read.tensor.type);
    if (!*read.tensor.type && found)
        read_type(json_object_get(json_object_get(graph, "context"),
                                  read.is_virtual ? "intermediate_data_type" : "io_data_type"),
                  read.tensor.type);
    read_numbers(json_object_get(found, "dim"), &read.tensor.size);
    read_numbers(json_object_get(found, "stride"), &read.tensor.stride);
    json_int_t alignment = json_integer_value(member(found, "alignment", "ptrAlignment"));
    if (draft && !read.is_virtual && alignment > 0 && alignment < 16)
        draft_see_pointer(draft, (uint64_t)alignment);
    if (draft && json_integer_value(member(found, "vector_count", "vectCount")) > 1)
        draft->vectorised = true;
    return read;
}

/* cudnn-frontend writes a float as the hexadecimal digits of its bits. */
static void read_real(const json_t *value, double *real)
{
    struct span digits = string_of(value);
    uint64_t bits;
    int count;
    if (json_is_number(value)) {
        *real = json_number_value(value);
    } else if (span_take_hexadecimal(&digits, &bits, &count) && count <= 8) {
        union {
            uint32_t bits;
            float real;
        } single = {(uint32_t)bits};
        *real = single.real;
    }
}

static void read_fused_node(const json_t *graph, const json_t *node, struct fused_graph *fused)
{
    static const char *const ports[][3] = {
        {"IN_0", "X", "X"}, {"IN_1", "B", "B"}, {"OUT_0", "Y", "Y"}};
    struct span kind = string_of(member(node, "tag", "operation")), name = kind;
    bool pointwise = span_has(kind, "POINTWISE");
    if (pointwise || span_has(kind, "REDUCTION"))
        name = string_of(member(node, pointwise ? "pointwiseMode" : "reductionOp", "mode"));
    struct graph_node *read = graph_append(fused, name, pointwise);
    for (int i = 0; i < 2; i++)
        read->inputs[i] = read_port(graph, find_role(node, ports[i]), NULL);
    read->output = read_port(graph, find_role(node, ports[2]), NULL);
    read_real(json_object_get(node, "alpha1"), &read->factors[0]);
    read_real(json_object_get(node, "alpha2"), &read->factors[1]);
    read_real(member(node, "relu_lower_clip", "lowerClip"), &read->lower_clip);
    read_real(member(node, "relu_upper_clip", "upperClip"), &read->upper_clip);
    read_real(member(node, "relu_lower_clip_slope", "lowerClipSlope"), &read->slope);
    read_real(member(node, "elu_alpha", "alpha"), &read->elu_alpha);
}

static void read_epilogue(const struct json_graph *graph, const json_t *convolution, enum op op,
                          struct draft *draft)
{
    const json_t *nodes = json_object_get(graph->root, "nodes");
    size_t count = json_array_size(nodes);
    enum tensor output = case_output(&(struct conv_case){.op = op});
    struct graph_tensor result =
        read_port(graph->root, find_role(convolution, roles[output]), NULL);
    struct fused_graph fused = {.cut_off = graph->cut_off &&
                                           (graph->nodes_last || count > 1 || result.is_virtual)};
    for (size_t i = 0; i + (graph->cut_off && graph->nodes_last) < count; i++)
        if (json_array_get(nodes, i) != convolution)
            read_fused_node(graph->root, json_array_get(nodes, i), &fused);
    graph_follow(&fused, &result, draft);
}

static void read_node(const json_t *graph, const json_t *node, struct draft *draft)
{
    const json_t *context = json_object_get(graph, "context");
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        draft->tensors[tensor] = read_port(graph, find_role(node, roles[tensor]), draft).tensor;

    read_type(json_object_get(context, "compute_data_type"), draft->compute);
    read_type(member(node, "compute_data_type", "mathPrec"), draft->compute);
    read_numbers(member(node, "pad", "padding"), &draft->pad_before);
    draft->pad_after = draft->pad_before;
    read_numbers(member(node, "pre_padding", "pad_lower"), &draft->pad_before);
    read_numbers(member(node, "post_padding", "pad_upper"), &draft->pad_after);
    read_numbers(json_object_get(node, "stride"), &draft->stride);
    read_numbers(json_object_get(node, "dilation"), &draft->dilation);
    if (span_has(string_of(member(node, "math_mode", "mode")), "CONVOLUTION"))
        draft->mode = MODE_CONV;
}

static bool read_graph(struct collector *collector, const struct json_graph *graph,
                       const struct draft *start)
{
    const json_t *nodes = json_object_get(graph->root, "nodes");
    bool found = false;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        for (enum op op = 0; op < OP_COUNT; op++) {
            if (!span_equals(string_of(json_object_get(node, "tag")), passes[op].tag) &&
                !span_has(string_of(json_object_get(node, "operation")), passes[op].operation))
                continue;
            struct draft draft = *start;
            draft.ops = 1U << op;
            string_copy(draft.why, sizeof draft.why, "the JSON is cut off or damaged");
            read_node(graph->root, node, &draft);
            read_epilogue(graph, node, op, &draft);
            collector_add(collector, &draft, NULL);
            found = true;
        }
    }
    return found;
}

void graph_json_read(struct collector *collector, struct span json, const struct draft *start)
{
    struct json_graph graph = {.nodes_last = true};
    json_t *root = parse("", json, &graph.cut_off);
    graph.root = json_object_get(root, "operationGraph");
    read_graph(collector, &graph, start);
    json_decref(root);
}

/* The brace of the object that is open at the end of `before`, or NULL. */
static const char *find_opening(struct span before)
{
    int depth = 0;
    for (const char *at = before.end; at > before.at;) {
        at--;
        depth += (*at == '}') - (*at == '{');
        if (depth < 0)
            return at;
    }
    return NULL;
}

void frontend_json_read(struct text_window *window)
{
    window_mend(window, nodes_mark);
    for (const char *mark = NULL; window_next(window, nodes_mark, &mark);) {
        struct span rest = window_from(window, mark, WINDOW_MARGIN - CONTEXT_MAX);
        rest.end = span_before((struct span){mark + 1, rest.end}, nodes_mark).end;
        if (!span_has(rest, "\"tag\"") && !span_has(rest, "\"CONV_"))
            continue;
        const char *opening = find_opening(window_before(window, mark, CONTEXT_MAX));
        bool cut_off = false;
        json_t *graph = opening ? parse("", (struct span){opening, rest.end}, &cut_off) : NULL;
        if (!json_object_get(graph, "nodes")) {
            json_decref(graph);
            graph = parse("{", rest, &cut_off);
        }
        int64_t line = window_line(window, mark);
        struct draft start = draft_start("cudnn-frontend JSON", line, EVIDENCE_REPORTED);
        if (!read_graph(&window->collector, &(struct json_graph){.root = graph, .cut_off = cut_off},
                        &start) &&
            span_has(rest, "\"CONV_"))
            collector_reject(&window->collector, line, "its JSON is cut off or damaged");
        window->collector.report.recognised = true;
        json_decref(graph);
    }
}
