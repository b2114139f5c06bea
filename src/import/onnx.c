#include "import/onnx.h"

#include "import/collector.h"

#include <jansson.h>

static const char *string_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static int64_t integer_of(const json_t *value)
{
    return json_is_integer(value) ? json_integer_value(value) : UNKNOWN;
}

static struct numbers numbers_at(const json_t *layer, const char *key)
{
    const json_t *list = json_object_get(layer, key);
    struct numbers numbers = {.count = (int)MIN(json_array_size(list), DIMS_MAX)};
    for (int i = 0; i < numbers.count; i++)
        numbers.value[i] = integer_of(json_array_get(list, (size_t)i));
    return numbers;
}

/* ONNX Runtime runs a FusedConv with the legacy call, whose z is the output unless it has one. */
static void read_fused(const json_t *fused, struct chain *chain)
{
    if (!json_is_object(fused))
        return;
    bool has_z = json_is_true(json_object_get(fused, "z"));
    struct span activation = name_span(string_of(json_object_get(fused, "activation")));
    chain_add(chain, has_z ? OPERAND_TENSOR : OPERAND_OUTPUT, has_z ? 1 : 0);
    chain_add(chain, OPERAND_CHANNELS, 1);
    chain_append(chain, step_activate(span_take_word(&activation, ""),
                                      json_number_value(json_object_get(fused, "slope"))));
}

static void add_layer(struct collector *collector, const json_t *layer)
{
    struct draft draft = draft_start("ONNX", 0, EVIDENCE_SCRIPT);
    bool transposed = json_is_true(json_object_get(layer, "transposed"));
    string_copy(draft.label, sizeof draft.label, string_of(json_object_get(layer, "name")));
    string_copy(draft.tensors[TENSOR_W].type, TYPE_NAME_MAX,
                string_of(json_object_get(layer, "type")));
    string_copy(draft.why, sizeof draft.why, "the model does not give it");
    draft.ops = 1U << (transposed ? OP_DGRAD : OP_FWD);
    draft.layout = LAYOUT_NCHW;
    read_fused(json_object_get(layer, "fused"), &draft.chain);
    draft.groups = integer_of(json_object_get(layer, "groups"));
    draft.tensors[transposed ? TENSOR_Y : TENSOR_X].size = numbers_at(layer, "input");
    draft.tensors[TENSOR_W].size = numbers_at(layer, "weight");
    draft.pad_before = numbers_at(layer, "pad_before");
    draft.pad_after = numbers_at(layer, "pad_after");
    draft.stride = numbers_at(layer, "stride");
    draft.dilation = numbers_at(layer, "dilation");
    struct numbers extra = numbers_at(layer, "output_padding");
    if (transposed)
        draft_size_transposed_output(&draft, &extra);
    collector_add(
        collector, &draft,
        "inference (op=fwd, or dgrad if transposed) with layout=nchw, as ONNX defines it");
}

static bool read_answer(const json_t *answer, struct import_report *report, struct text *words,
                        struct error *error)
{
    struct collector collector = {0};
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(answer, "assumed"), i, item)
        ARRAY_PUSH(&collector.report.assumed, memory_copy_string(string_of(item)));
    json_array_foreach(json_object_get(answer, "left_out"), i, item)
        ARRAY_PUSH(&collector.report.rejected, memory_copy_string(string_of(item)));
    json_array_foreach(json_object_get(answer, "dropped"), i, item)
        collector_drop(&collector, string_of(item));
    json_array_foreach(json_object_get(answer, "layers"), i, item) add_layer(&collector, item);
    collector_finish(&collector, report);
    text_append(words, string_of(json_object_get(answer, "words")));

    const char *refusal = string_of(json_object_get(answer, "error"));
    if (*refusal)
        return error_set(error, json_object_get(answer, "unable") ? ERROR_UNABLE : ERROR_INPUT,
                         "%s", refusal);
    if (report->items.count)
        return true;
    return report->rejected.count ? error_set(error, ERROR_INPUT, "no usable convolution: %s",
                                              report->rejected.items[0])
                                  : error_set(error, ERROR_INPUT, "the model has no convolution");
}

bool onnx_read(const struct text *answer, struct import_report *report, struct text *words,
               struct error *error)
{
    *report = (struct import_report){0};
    json_t *parsed = json_loadb(text_string(answer), answer->length, 0, NULL);
    bool ok = parsed ? read_answer(parsed, report, words, error)
                     : error_set(error, ERROR_UNABLE, "python3 did not list the model's layers");
    json_decref(parsed);
    return ok;
}
