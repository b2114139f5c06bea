/* The descriptors that PyTorch prints with a cuDNN error, and the snippet before them.
 *
 * The dump outranks the snippet, which may omit the layout and misname the type; the snippet
 * fills in for a dump that is cut off. Descriptors have forward roles whatever the pass. */
#include "import/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { DUMP_MAX = 16 * 1024, SNIPPET_MAX = 4 * 1024 };

static const char snippet_start[] = "data = torch.randn(";

/* Any of these opens a dump, since its first lines may be lost. */
static const char *const openings[] = {"ConvolutionParams", "data_type = CUDNN_DATA",
                                       "input: TensorDescriptor"};

static const char *const descriptors[TENSOR_COUNT] = {
    [TENSOR_X] = "input: TensorDescriptor",
    [TENSOR_Y] = "output: TensorDescriptor",
    [TENSOR_W] = "weight: FilterDescriptor",
};

static const char *const pass_lines[OP_COUNT] = {
    [OP_FWD] = "Forward algorithm:",
    [OP_DGRAD] = "Backward data algorithm:",
    [OP_WGRAD] = "Backward filter algorithm:",
};

/* What follows `name =`. */
static struct span field(struct span section, const char *name)
{
    while ((section = span_after(section, name)).at)
        if (span_take(&section, "="))
            break;
    return section;
}

static void read_type(struct span section, const char *name, char type[TYPE_NAME_MAX])
{
    struct span value = field(section, name);
    struct span word = span_take_word(&value, "");
    if (span_has(word, "CUDNN_DATA_"))
        draft_set_type(type, word);
}

/* `2, 256, 64, 64,` has no bracket: only the count and the last comma show that it is whole. */
static void read_sizes(struct span section, const char *name, struct numbers *numbers)
{
    struct span count = field(section, "nbDims");
    struct span list = field(section, name);
    struct numbers read = {0};
    int64_t dims;
    if (!span_take_integer(&count, &dims) || dims < 1 || dims > DIMS_MAX)
        return;
    for (; read.count < dims; read.count++) {
        if (!span_take_integer(&list, &read.value[read.count]))
            return;
        struct span next = list;
        bool field_follows = span_take(&next, "strideA") || span_take(&next, "Pointer") ||
                             span_take(&next, "output:") || span_take(&next, "weight:");
        if (!span_take(&list, ",") && !field_follows)
            return;
    }
    *numbers = read;
}

static struct span section_of(struct span dump, enum tensor tensor)
{
    return span_before(span_after(dump, descriptors[tensor]), "Descriptor");
}

static void read_descriptors(struct span dump, struct draft *draft)
{
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        struct span section = section_of(dump, tensor);
        read_type(section, "type", draft->tensors[tensor].type);
        read_sizes(section, "dimA", &draft->tensors[tensor].size);
        read_sizes(section, "strideA", &draft->tensors[tensor].stride);
    }
    struct span format = field(section_of(dump, TENSOR_W), "tensor_format");
    if (span_take(&format, "CUDNN_TENSOR_NHWC"))
        draft->layout = LAYOUT_NHWC;
    else if (span_take(&format, "CUDNN_TENSOR_NCHW"))
        draft->layout = LAYOUT_NCHW;
}

/* These lists are filled with zeros to three entries, and no true stride is 0. */
static void read_geometry(struct span parameters, struct draft *draft)
{
    const struct {
        const char *name;
        struct numbers *numbers;
    } lists[] = {
        {"stride", &draft->stride},
        {"dilation", &draft->dilation},
        {"padding", &draft->pad_before},
    };
    int rank = 0;
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        rank = MAX(rank, draft->tensors[tensor].size.count - 2);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct span value = field(parameters, lists[i].name);
        struct numbers read;
        if (!span_take_numbers(&value, "[", ",", "]", &read))
            continue;
        if (rank == 0 && lists[i].numbers == &draft->pad_before)
            continue;
        while (read.count > MAX(rank, 1) && read.value[read.count - 1] == 0)
            read.count--;
        rank = rank ? rank : read.count;
        *lists[i].numbers = read;
    }
    draft->pad_after = draft->pad_before;

    /* The next field shows that the number was not cut short. */
    struct span groups = field(parameters, "groups");
    if (span_has(groups, "deterministic"))
        span_take_integer(&groups, &draft->groups);
}

static void read_parameters(struct span parameters, struct draft *draft)
{
    char type[TYPE_NAME_MAX] = "";
    read_type(parameters, "data_type", type);
    for (enum tensor tensor = 0; *type && tensor < TENSOR_COUNT; tensor++)
        memcpy(draft->tensors[tensor].type, type, sizeof type);
    struct span format = field(parameters, "memory_format");
    if (span_take(&format, "ChannelsLast"))
        draft->layout = LAYOUT_NHWC;
    else if (span_take(&format, "Contiguous"))
        draft->layout = LAYOUT_NCHW;
}

/* Addresses of different lengths were cut off or wrapped. */
static void read_pointers(struct span dump, struct draft *draft)
{
    static const char *const names[] = {"input:", "output:", "weight:"};
    struct span rest = span_after(dump, "Pointer addresses");
    uint64_t addresses = 0;
    int previous = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t address;
        int digits;
        rest = span_after(rest, names[i]);
        if (!span_take_hexadecimal(&rest, &address, &digits) || (i && digits != previous))
            return;
        addresses |= address;
        previous = digits;
    }
    draft_see_pointer(draft, addresses);
}

static void read_pass(struct span dump, struct draft *draft)
{
    for (enum op op = 0; op < OP_COUNT; op++) {
        struct span rest = span_after(dump, pass_lines[op]);
        int64_t algorithm;
        if (!rest.at)
            continue;
        draft->ops = 1U << op;
        draft->evidence = EVIDENCE_REPORTED;
        if (span_take_integer(&rest, &algorithm) && algorithm >= 0)
            snprintf(draft->plan, sizeof draft->plan, "algo%" PRId64, algorithm);
    }
}

/* A fused call's dump ends with the name of the call, and gives neither z's address nor its factor.
 * Returns what that leaves to assume, or NULL. */
static const char *read_fused_call(struct span dump, struct draft *draft)
{
    struct span rest = span_after(dump, "zdesc: TensorDescriptor");
    if (!rest.at)
        return NULL;
    int64_t algorithm = span_integer_after(rest, "BiasActivationForward:", -1);
    if (algorithm >= 0)
        snprintf(draft->plan, sizeof draft->plan, "algo%" PRId64, algorithm);
    draft->ops = 1U << OP_FWD;
    draft->evidence = EVIDENCE_REPORTED;
    chain_add(&draft->chain, OPERAND_OUTPUT, 0);
    chain_add(&draft->chain, OPERAND_CHANNELS, 1);
    chain_append(&draft->chain, step_activate(name_span("relu"), 0));
    return "cudnn_convolution_relu; for _add_relu, add the words residual=separate zscale=1";
}

/* The generated snippet that ends at `mark`; empty if there is none. */
static struct span find_snippet(const struct text_window *window, const char *mark)
{
    struct span snippet = {mark, mark};
    for (struct span rest = window_before(window, mark, SNIPPET_MAX); span_has(rest, snippet_start);
         rest = span_after(rest, snippet_start))
        snippet.at = span_find(rest, snippet_start).at;
    return span_has(snippet, "net = torch.nn.Conv") ? snippet : (struct span){mark, mark};
}

/* Ends where another report starts, so that no field is taken from that one. */
static struct span find_dump(const struct text_window *window, const char *mark)
{
    struct span dump = window_from(window, mark, DUMP_MAX);
    dump = span_before(dump, snippet_start);
    struct span later_parameters = span_after(dump, descriptors[TENSOR_X]);
    if (later_parameters.at)
        dump.end = span_before(later_parameters, openings[1]).end;
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        struct span rest =
            i == 0 ? (struct span){mark + 1, dump.end} : span_after(dump, openings[i]);
        if (rest.at)
            dump.end = span_before(rest, openings[i]).end;
    }
    return dump;
}

static struct draft start_from_snippet(struct text_window *window, struct span snippet)
{
    struct draft draft = draft_start(NULL, 0, EVIDENCE_SHAPES);
    pytorch_script_read_one(snippet, &draft);
    draft.format = "PyTorch dump";
    draft.line = window_line(window, snippet.end);
    draft.evidence = EVIDENCE_SHAPES;
    draft.ops = OPS_ALL;
    string_copy(draft.why, sizeof draft.why, "the dump is cut off or damaged");
    if (draft.layout == LAYOUT_NCHW)
        draft.layout = LAYOUT_COUNT; /* the snippet's silence proves nothing */
    window_blank(window, snippet);
    return draft;
}

/* Only the marks: what follows a dump may be another format's. */
static void hide_marks(struct text_window *window, struct span dump)
{
    for (size_t i = 0; i < COUNT_OF(openings) + OP_COUNT; i++) {
        const char *key = i < OP_COUNT ? pass_lines[i] : openings[i - OP_COUNT];
        if (span_has(dump, key))
            window_blank(window, span_find(dump, key));
    }
}

static void read_dump(struct text_window *window, const char *mark)
{
    struct span dump = find_dump(window, mark);
    struct span parameters = span_before(dump, "Descriptor");
    struct draft draft = start_from_snippet(window, find_snippet(window, mark));
    read_parameters(parameters, &draft);
    read_descriptors(dump, &draft);
    read_geometry(parameters, &draft);
    read_pointers(dump, &draft);
    read_pass(dump, &draft);
    const char *assumed = read_fused_call(dump, &draft);
    hide_marks(window, dump);
    window->collector.report.recognised = true;
    /* The word alone, as in prose or a stack frame, is no dump. */
    if (draft.stride.count || draft.tensors[TENSOR_X].size.count)
        collector_add(&window->collector, &draft, assumed);
}

/* People trim the dump and keep its last line. */
static void read_snippet_with_pass(struct text_window *window, const char *mark)
{
    struct span snippet = find_snippet(window, mark);
    if (span_length(snippet) == 0)
        return;
    struct draft draft = start_from_snippet(window, snippet);
    read_pass(span_before(window_from(window, mark, 40), "\n"), &draft);
    collector_add(&window->collector, &draft, NULL);
}

void pytorch_dump_read(struct text_window *window)
{
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        for (const char *mark = NULL; window_next(window, openings[i], &mark);)
            read_dump(window, mark);
    for (enum op op = 0; op < OP_COUNT; op++)
        for (const char *mark = NULL; window_next(window, pass_lines[op], &mark);)
            read_snippet_with_pass(window, mark);
}
