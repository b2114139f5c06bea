/* The descriptors of StreamExecutor, the layer through which XLA and TensorFlow call cuDNN:
 *
 *     input: {count: 6 feature_map_count: 40 spatial: 17 17  value_min: ... layout: BatchDepthYX}
 *     filter: {output_feature_map_count: 72 input_feature_map_count: 40 layout: ... shape: 3 3 }
 *     {zero_padding: 1 1  pad_alignment: default filter_strides: 1 1  dilation_rates: 1 1 }
 *
 * They name neither the pass nor the type. A fused call has a descriptor for its bias too. */
#include "import/format.h"

#include "import/xla/fused_call.h"

#include <stdlib.h>
#include <string.h>

enum { REACH = 1024 }; /* from the filter to the other descriptors */

static const char filter_mark[] = "{output_feature_map_count:", tensor_mark[] = "{count:";

/* What is between the braces of the descriptor that `rest` is within; nothing if it is cut off. */
static struct span descriptor_body(struct span rest)
{
    struct span body = span_before(rest, "}");
    return body.end == rest.end || span_has(body, "{") ? (struct span){0} : body;
}

/* Appends the integers that follow `key`. Returns what follows them. */
static struct span append_field(struct span body, const char *key, struct numbers *numbers)
{
    struct span rest = span_after(body, key);
    while (numbers->count < DIMS_MAX && span_take_integer(&rest, &numbers->value[numbers->count]))
        numbers->count++;
    return rest;
}

/* The last tensor before the filter that is not called the output, the bias or the side input, or
 * else the first after it. */
static struct span find_input(struct span before, struct span after)
{
    struct span input = {0};
    const struct span sides[] = {before, after};
    for (size_t i = 0; i < COUNT_OF(sides) && !input.at; i++) {
        for (struct span rest = sides[i]; span_has(rest, tensor_mark) && !(i && input.at);) {
            struct span name = span_before(rest, tensor_mark);
            name.at = name.end - MIN(span_length(name), 24);
            rest = span_after(rest, tensor_mark);
            if (!span_has(name, "utput") && !span_has(name, "bias") && !span_has(name, "side"))
                input = (struct span){rest.at - strlen(tensor_mark) + 1, rest.end};
        }
    }
    return descriptor_body(input);
}

static enum layout read_layout(struct span body)
{
    if (span_has(body, "BatchYXDepth") || span_has(body, "OutputYXInput"))
        return LAYOUT_NHWC;
    return span_has(body, "BatchDepthYX") || span_has(body, "OutputInputYX") ? LAYOUT_NCHW
                                                                             : LAYOUT_COUNT;
}

static bool has_bias(struct span text)
{
    for (; span_has(text, tensor_mark); text = span_after(text, tensor_mark)) {
        struct span name = span_before(text, tensor_mark);
        name.at = name.end - MIN(span_length(name), 24);
        if (span_has(name, "bias"))
            return true;
    }
    return false;
}

/* What follows `name:` or `name =`. */
static struct span setting(struct span text, const char *name)
{
    struct span value = span_after(text, name);
    return span_take(&value, ":") || span_take(&value, "=") ? value : (struct span){0};
}

static double real_setting(struct span text, const char *name, double usual)
{
    struct span value = setting(text, name);
    char *end;
    double read = strtod(value.at ? value.at : "", &end);
    return value.at && end != value.at ? read : usual;
}

static void read_epilogue(struct span text, struct draft *draft)
{
    struct span mode = setting(text, "activation_mode"), name = span_take_word(&mode, "");
    draft->alpha = real_setting(text, "conv_input_scale", 1);
    draft->chain.cut_off = !span_length(name);
    xla_chain_bias_activation(draft, real_setting(text, "side_input_scale", 0),
                              step_activate(span_length(name) ? name : name_span("none"),
                                            real_setting(text, "leakyrelu_alpha", 0)));
}

static void read_descriptors(struct text_window *window, const char *mark)
{
    struct span after = span_before(window_from(window, mark + 1, REACH), filter_mark);
    struct span before = window_before(window, mark, REACH);
    while (span_has(before, filter_mark))
        before = span_after(before, filter_mark);
    struct span input = find_input(before, after), filter = descriptor_body(after);
    struct span geometry = descriptor_body(span_after(after, "{zero_padding"));

    struct draft draft = draft_start("StreamExecutor", window_line(window, mark), EVIDENCE_SHAPES);
    string_copy(draft.why, sizeof draft.why, "a descriptor is not shown, or is cut off");
    struct numbers *x = &draft.tensors[TENSOR_X].size, *w = &draft.tensors[TENSOR_W].size;
    append_field(input, "count:", x);
    append_field(input, "feature_map_count:", x);
    append_field(input, "spatial:", x);
    append_field(filter, "output_feature_map_count:", w);
    append_field(filter, "input_feature_map_count:", w);
    append_field(filter, "shape:", w);
    append_field(geometry, ":", &draft.pad_before);
    struct span after_strides = append_field(geometry, "filter_strides:", &draft.stride);
    append_field(geometry, "dilation_rates:", &draft.dilation);
    draft.pad_after = draft.pad_before;
    if (!span_length(span_take_word(&after_strides, ""))) /* versions that had no dilation */
        draft.dilation = numbers_repeat(draft.stride.count, 1);
    draft.layout = read_layout(input.at ? input : filter);
    draft.vectorised = span_has(input, "DepthYX4") || span_has(input, "DepthYX32");
    string_copy(draft.tensors[TENSOR_X].type, TYPE_NAME_MAX, "f32");
    if (has_bias(after) || has_bias(before))
        read_epilogue((struct span){before.at, after.end}, &draft);
    collector_add(&window->collector, &draft, "dtype=f32: the descriptors name no type");
}

void stream_executor_read(struct text_window *window)
{
    for (const char *mark = NULL; window_next(window, filter_mark, &mark);)
        read_descriptors(window, mark);
}
