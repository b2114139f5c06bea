/* XLA's HLO, as JAX and TensorFlow print it: calls of cuDNN, and convolutions not yet made so.
 *
 *     %name = (RESULT, u8[0]{0}) custom-call(OPERAND, OPERAND), window={size=3x3 pad=1_1x1_1},
 *         dim_labels=b01f_o01i->b01f, custom_call_target="__cudnn$convForward"
 *     %name = RESULT convolution(OPERAND, OPERAND), window={size=3x3}, dim_labels=... */
#include "import/format.h"

#include "import/xla/convolution.h"
#include "import/xla/fused_call.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CALL_MAX = 16 * 1024, LEAD_MAX = 512 };

static const char call_mark[] = "custom-call(", plain_mark[] = "convolution(";

/* The text around a mark. `lead` and `rest` have no spaces or line breaks. */
struct instruction {
    const char *mark;
    struct span lead, rest;
    struct span line; /* the rest of the mark's line, as it is */
};

/* The instruction's usual name stands in for a target that is cut off. */
static const struct xla_target {
    const char *target, *name;
    enum op op;
    enum xla_fusion fusion;
} targets[] = {
    {"$convBackwardInput", "cudnn-conv-bw-input", OP_DGRAD, XLA_BARE},
    {"$convBackwardFilter", "cudnn-conv-bw-filter", OP_WGRAD, XLA_BARE},
    {"$convBiasActivationForward", "cudnn-conv-bias-activation", OP_FWD, XLA_BIAS_ACTIVATION},
    {"$convForwardGraph", "cudnn-conv-graph", OP_FWD, XLA_GRAPH},
    {"$convForward", "cudnn-conv.", OP_FWD, XLA_BARE},
};

/* `f32[7,8,30,20]{3,2,1,0}`. */
static bool take_shape(struct span *span, struct draft_tensor *shape)
{
    struct span rest = *span;
    struct draft_tensor read = {0};
    struct numbers order = {0};
    if (!span_copy(span_take_word(&rest, ""), read.type, sizeof read.type) || !*read.type ||
        !span_take_numbers(&rest, "[", ",", "]", &read.size))
        return false;
    if (span_take_numbers(&rest, "{", ",", "", &order))
        rest = span_after(rest, "}");
    if (!rest.at || !xla_set_strides(&read, &order))
        return false;
    *shape = read;
    *span = rest;
    return true;
}

/* Remembers `%name = SHAPE`, for calls that only name their operands. */
static void read_definition(struct text_window *window, const char *equals)
{
    struct span value = window_from(window, equals + 1, 128);
    struct named_tensor shape;
    if (!take_shape(&value, &shape.tensor) || shape.tensor.size.count < 3)
        return;
    shape.reversed = span_take(&value, "reverse(");
    tensor_table_set(&window->xla_tensors, window_name_before(window, equals), &shape);
}

/* An error may come first and the module after it. */
static bool find_later_definition(const struct text_window *window, const char *mark,
                                  struct span name, struct draft_tensor *shape)
{
    char key[160];
    if (span_length(name) == 0)
        return false;
    snprintf(key, sizeof key, "%%%.*s = ", (int)span_length(name), name.at);
    struct span value = span_after(window_from(window, mark, WINDOW_MARGIN), key);
    return take_shape(&value, shape);
}

static void read_operands(const struct text_window *window, const struct instruction *instruction,
                          struct xla_convolution *convolution, struct draft *draft)
{
    struct span list = instruction->rest;
    for (int i = 0; i < 2; i++) {
        struct draft_tensor *shape = &convolution->shapes[i];
        bool shaped = take_shape(&list, shape);
        span_take(&list, "%");
        struct span name = span_take_word(&list, ".-");
        struct named_tensor defined = {0};
        if (tensor_table_find(&window->xla_tensors, name, &defined) && !shaped)
            *shape = defined.tensor;
        else if (!shaped && !find_later_definition(window, instruction->mark, name, shape) &&
                 !*draft->why)
            snprintf(draft->why, sizeof draft->why,
                     "the operand %%%.*s has no shape here; a dump of the whole module has it",
                     (int)MIN(span_length(name), 60), name.at ? name.at : "");
        convolution->filter_reversed = defined.reversed;
        if (!span_take(&list, ","))
            list = (struct span){0};
    }
    if (!*draft->why)
        string_copy(draft->why, sizeof draft->why, "the instruction is cut off or damaged");
}

/* `lead` ends with the result, which is nearly always a tuple with the workspace. */
static void read_result(struct span lead, struct draft_tensor *shape)
{
    bool tuple = span_length(lead) && lead.end[-1] == ')';
    int depth = 0;
    for (const char *at = lead.end; at > lead.at; at--) {
        depth += (at[-1] == ')') - (at[-1] == '(');
        if (tuple ? depth == 0 : at[-1] == '=') {
            take_shape(&(struct span){at, lead.end}, shape);
            return;
        }
    }
}

/* All empty unless the three are whole. */
static struct xla_labels read_labels(struct span text)
{
    struct span rest = span_after(text, "dim_labels=");
    struct span both = span_take_word(&rest, "?");
    struct span parts[XLA_SHAPES] = {span_before(both, "_"), span_after(both, "_")};
    if (span_take(&rest, "->") || span_take(&rest, "-")) /* a wrapped `>` is taken for a quote's */
        parts[2] = span_limit(span_take_word(&rest, "?"), span_length(parts[0]));
    struct xla_labels labels = {0};
    for (int i = 0; i < XLA_SHAPES && span_length(parts[2]) == span_length(parts[0]); i++)
        span_copy(parts[i], labels.of[i], sizeof labels.of[i]);
    return labels;
}

/* A field at its default is left out. */
static struct numbers window_field(struct span fields, const char *name, int rank, int64_t usual)
{
    struct span value = span_after(fields, name);
    struct numbers numbers = numbers_repeat(rank, value.at || !fields.at ? UNKNOWN : usual);
    span_take_numbers(&value, "", "x", "", &numbers);
    return numbers;
}

/* A window that is cut off or abridged gives nothing, since what it lacks need not be a default. */
static void read_window(struct span text, struct xla_convolution *convolution)
{
    struct span rest = span_after(text, "window={"), fields = span_before(rest, "}");
    if (fields.end == rest.end || span_has(fields, "..") || span_has(fields, "?") ||
        span_has(fields, "{") || span_has(fields, "`"))
        fields = (struct span){0};
    int rank = MAX(convolution->shapes[0].size.count, convolution->shapes[2].size.count) - 2;
    convolution->size = window_field(fields, "size=", fields.at ? 0 : MAX(rank, 0), 0);
    rank = convolution->size.count;
    convolution->stride = window_field(fields, "stride=", rank, 1);
    convolution->lhs_dilate = window_field(fields, "lhs_dilate=", rank, 1);
    convolution->rhs_dilate = window_field(fields, "rhs_dilate=", rank, 1);
    convolution->reversal = window_field(fields, "rhs_reversal=", rank, 0);
    struct span pad = span_after(fields, "pad=");
    convolution->pad_before = convolution->pad_after =
        numbers_repeat(rank, pad.at || !fields.at ? UNKNOWN : 0);
    for (int i = 0; i < rank && (i == 0 || span_take(&pad, "x")); i++)
        if (span_take_integer(&pad, &convolution->pad_before.value[i]) && span_take(&pad, "_"))
            span_take_integer(&pad, &convolution->pad_after.value[i]);
}

static void read_convolution(const struct text_window *window,
                             const struct instruction *instruction,
                             struct xla_convolution *convolution, struct draft *draft)
{
    read_operands(window, instruction, convolution, draft);
    read_window(instruction->rest, convolution);
    convolution->labels = read_labels(instruction->rest);
    convolution->batch_groups = span_integer_after(instruction->rest, "batch_group_count=", 1);
    draft_set_label(draft, span_after(instruction->line, "op_name=\""));
}

static void read_plan(struct span lead, struct span call, struct draft *draft)
{
    struct span tried = {0};
    for (struct span rest = lead; (rest = span_after(rest, "Tryingalgorithmeng")).at;)
        tried = rest;
    /* Results that disagree are reported after the call, as `for eng34{k2=1} vs eng7{}`. */
    struct span differing = span_after(span_before(call, "}vseng"), "foreng");
    if (differing.at && span_has(call, "}vseng"))
        tried = differing;
    struct span chosen = xla_config_field(call, "\"algo_id\"");
    struct span knobs = xla_config_field(call, "\"tuning_knobs\"");
    int64_t number;
    if (span_take_integer(&tried, &number) && span_take(&tried, "{") && !span_has(tried, call_mark))
        draft_read_engine(draft, number, tried);
    else if (!span_take_integer(&chosen, &number) || !span_take(&chosen, "\""))
        return;
    else if (span_take(&knobs, "{") || span_has(call, "\"is_cudnn_frontend\":true"))
        draft_read_engine(draft, number, knobs);
    else
        snprintf(draft->plan, sizeof draft->plan, "algo%" PRId64, number);
}

static const struct xla_target *find_target(struct span lead, struct span call, bool *whole)
{
    struct span target = span_limit(span_after(call, "custom_call_target="), 48);
    struct span name = {0};
    for (struct span rest = lead; (rest = span_after(rest, "%")).at;)
        name = span_before(rest, "=");
    for (int pass = 0; pass < 2; pass++) {
        *whole = pass == 0;
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            if (*whole ? span_has(target, targets[i].target) : span_has(name, targets[i].name))
                return &targets[i];
    }
    return span_equals(name, "cudnn-conv") ? &targets[COUNT_OF(targets) - 1] : NULL;
}

static void read_call(struct text_window *window, const struct instruction *instruction)
{
    struct span call = instruction->rest;
    bool whole;
    const struct xla_target *target = find_target(instruction->lead, call, &whole);
    struct span target_text = span_after(call, "custom_call_target=\"");
    bool other_target = !target && span_has(span_limit(target_text, 64), "\"");
    struct span tail = instruction->lead;
    tail.at = tail.end - MIN(span_length(tail), 24);
    /* Of XLA's calls, only those of cuDNN have a workspace of unsigned bytes. */
    bool may_be_abridged = span_has(call, "window={") || span_has(tail, ",u8[");
    if (!target && !span_has(call, "dim_labels=") && (other_target || !may_be_abridged))
        return;
    struct draft draft =
        draft_start("XLA", window_line(window, instruction->mark), EVIDENCE_REPORTED);
    if (other_target) {
        collector_reject(&window->collector, draft.line, "its custom_call_target is not cuDNN's");
        return;
    }
    draft.ops = target ? 1U << target->op : OPS_ALL;
    struct xla_convolution convolution = {.feature_groups = whole ? 1 : UNKNOWN};
    struct span groups = span_after(call, "feature_group_count=");
    int64_t count;
    if (span_take_integer(&groups, &count) && span_take(&groups, ","))
        convolution.feature_groups = count;
    read_result(instruction->lead, &convolution.shapes[2]);
    read_convolution(window, instruction, &convolution, &draft);
    read_plan(instruction->lead, call, &draft);
    xla_read_fusion(call, target ? target->fusion : XLA_BARE, convolution.shapes[2].type, &draft);
    xla_add_call(&window->collector, &convolution, &draft);
}

/* Only a shape before it tells HLO's `convolution(` from PyTorch's. */
static void read_plain(struct text_window *window, const struct instruction *instruction)
{
    struct xla_convolution convolution = {0};
    struct span lead = instruction->lead;
    if (span_length(lead) && strchr("]}", lead.end[-1]))
        read_result(lead, &convolution.shapes[2]);
    if (!convolution.shapes[2].size.count)
        return;
    struct draft draft =
        draft_start("HLO", window_line(window, instruction->mark), EVIDENCE_SCRIPT);
    read_convolution(window, instruction, &convolution, &draft);
    /* The count ends its line, where it is easily cut or run into the next, so channels outrank it.
     */
    bool shaped = convolution.shapes[0].size.count && convolution.shapes[1].size.count;
    convolution.feature_groups =
        shaped ? UNKNOWN : span_integer_after(instruction->rest, "feature_group_count=", 1);
    xla_add_plain(&window->collector, &convolution, &draft);
    window_blank(window, window_from(window, instruction->mark, strlen(plain_mark)));
}

static void read_instruction(struct text_window *window, const char *mark, bool plain)
{
    struct text lead = {0}, squeezed = {0};
    const char *own = plain ? plain_mark : call_mark, *other = plain ? call_mark : plain_mark;
    struct span rest = window_from(window, mark + strlen(own), CALL_MAX);
    rest = span_before(span_before(rest, own), other);
    span_squeeze(window_before(window, mark, LEAD_MAX), &lead);
    span_squeeze(plain ? span_limit(rest, LEAD_MAX) : rest, &squeezed);
    struct instruction instruction = {mark, span_of(&lead), span_of(&squeezed),
                                      span_before(rest, "\n")};
    (plain ? read_plain : read_call)(window, &instruction);
    text_free(&lead);
    text_free(&squeezed);
}

/* Takes definitions, calls and convolutions in the order of the text, since names are reused. */
void hlo_read(struct text_window *window)
{
    enum { DEFINITION, CALL, PLAIN, KINDS };
    const char *const keys[KINDS] = {"=", call_mark, plain_mark}, *marks[KINDS] = {0};
    bool more[KINDS];
    window_mend(window, call_mark);
    for (int i = 0; i < KINDS; i++)
        more[i] = window_next(window, keys[i], &marks[i]);
    while (more[DEFINITION] || more[CALL] || more[PLAIN]) {
        int first = 0;
        for (int i = 1; i < KINDS; i++)
            first = more[i] && (!more[first] || marks[i] < marks[first]) ? i : first;
        if (first == DEFINITION)
            read_definition(window, marks[first]);
        else
            read_instruction(window, marks[first], first == PLAIN);
        more[first] = window_next(window, keys[first], &marks[first]);
    }
}
