/* cuDNN's API log (CUDNN_LOGLEVEL_DBG=3).
 *
 * A record opens with `I! CuDNN (v91900 56) function NAME() called:`, lists fields as
 * `name: type=T; val=V;` and closes with `Process=P; Thread=T; ...`. Most records print
 * half-built descriptors, so only calls that execute, and graphs being finalized, are read. */
#include "import/format.h"

#include "base/hash.h"
#include "import/log/epilogue.h"
#include "import/log/field.h"
#include "spec/plan_name.h"

enum { RECORD_MAX = 100 * 1024 };

static const char record_mark[] = "uDNN (v";

static const char format_name[] = "cuDNN log";

static const struct legacy_call {
    const char *function;
    enum op op;
    bool fused;
} legacy_calls[] = {
    {"cudnnConvolutionForward", OP_FWD, false},
    {"cudnnConvolutionBiasActivationForward", OP_FWD, true},
    {"cudnnConvolutionBackwardData", OP_DGRAD, false},
    {"cudnnConvolutionBackwardFilter", OP_WGRAD, false},
};

static const struct {
    const char *operation;
    const char *tensors[TENSOR_COUNT];
} passes[OP_COUNT] = {
    [OP_FWD] = {"CONVOLUTION_FORWARD_DESCRIPTOR", {"x", "w", "y"}},
    [OP_DGRAD] = {"CONVOLUTION_BACKWARD_DATA_DESCRIPTOR", {"dx", "w", "dy"}},
    [OP_WGRAD] = {"CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR", {"x", "dw", "dy"}},
};

/* By their numbers, as in cudnnBackendKnobType_t. */
static const char *const knob_names[] = {"SPLIT_K",
                                         "SWIZZLE",
                                         "TILE_SIZE",
                                         "USE_TEX",
                                         "EDGE",
                                         "KBLOCK",
                                         "LDGA",
                                         "LDGB",
                                         "CHUNK_K",
                                         "SPLIT_H",
                                         "WINO_TILE",
                                         "MULTIPLY",
                                         "SPLIT_K_BUF",
                                         "TILEK",
                                         "STAGES",
                                         "REDUCTION_MODE",
                                         "CTA_SPLIT_K_MODE",
                                         "SPLIT_K_SLC",
                                         "IDX_MODE",
                                         "SLICED",
                                         "SPLIT_RS",
                                         "SINGLEBUFFER",
                                         "LDGC",
                                         "SPECFILT",
                                         "KERNEL_CFG",
                                         "WORKSPACE",
                                         "TILE_CGA",
                                         "TILE_CGA_M",
                                         "TILE_CGA_N",
                                         "BLOCK_SIZE",
                                         "OCCUPANCY",
                                         "ARRAY_SIZE_PER_THREAD",
                                         "NUM_C_PER_BLOCK",
                                         "SPLIT_COLS",
                                         "TILE_ROWS",
                                         "TILE_COLS",
                                         "LOAD_SIZE",
                                         "CTA_COUNT",
                                         "STREAM_K",
                                         "SPLIT_P_SLC",
                                         "TILE_M",
                                         "TILE_N",
                                         "WARP_SPEC_CFG",
                                         "SWAP_AB"};

struct record {
    struct text_window *window;
    const char *mark;
    struct span function;
    struct span body;
    struct log_thread *thread;
};

/* Here `strideA` is the filter's strides and `dataType` the compute type. */
static void read_convolution(struct span section, struct draft *draft)
{
    log_read_type(section, "dataType", draft->compute);
    log_read_type(section, "computeType", draft->compute);
    log_read_numbers(section, "padA", &draft->pad_before);
    draft->pad_after = draft->pad_before;
    log_read_numbers(section, "lowerPadA", &draft->pad_before);
    log_read_numbers(section, "upperPadA", &draft->pad_after);
    log_read_numbers(section, "strideA", &draft->stride);
    log_read_numbers(section, "dilationA", &draft->dilation);
    log_read_integer(section, "groupCount", &draft->groups);
    if (span_has(log_field(section, "mode"), "CUDNN_CONVOLUTION"))
        draft->mode = MODE_CONV;
}

static struct draft read_pass(const struct record *record, struct span body, enum op op,
                              enum draft_evidence evidence)
{
    struct draft draft =
        draft_start(format_name, window_line(record->window, record->mark), evidence);
    draft.ops = 1U << op;
    string_copy(draft.why, sizeof draft.why, "the record is cut off or damaged");
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        log_read_tensor(log_descriptor(body, passes[op].tensors[tensor]), &draft.tensors[tensor]);
    int64_t lanes;
    draft.vectorised = log_read_integer(body, "vectCount", &lanes) && lanes > 1;
    read_convolution(log_descriptor(body, "conv"), &draft);
    log_read_real(body, "alpha", &draft.alpha);
    log_read_real(body, "beta", &draft.beta);
    return draft;
}

static void add(const struct record *record, const struct draft *draft)
{
    record->thread->convolution = true;
    record->thread->item = collector_add(&record->window->collector, draft, NULL);
}

static void read_legacy(const struct record *record, const struct legacy_call *call)
{
    struct draft draft = read_pass(record, record->body, call->op, EVIDENCE_EXECUTED);
    if (call->fused)
        log_read_legacy_epilogue(record->body, &draft);
    struct span format =
        log_field(log_descriptor(record->body, passes[call->op].tensors[TENSOR_W]), "format");
    if (format.at)
        draft.layout = span_has(format, "NHWC") ? LAYOUT_NHWC : LAYOUT_NCHW;
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        draft_see_pointer(&draft, log_address(log_after_name(
                                      record->body, passes[call->op].tensors[tensor], "Data")));

    struct span number = span_after(log_field(record->body, "algo"), "(");
    struct span math = log_field(record->body, "mathType");
    int64_t algorithm;
    if (span_take_integer(&number, &algorithm))
        legacy_name_format(algorithm,
                           span_has(math, "CONVERSION")  ? MATH_CONVERT
                           : span_has(math, "TENSOR_OP") ? MATH_TENSOR
                           : span_has(math, "FMA")       ? MATH_FMA
                                                         : MATH_DEFAULT,
                           draft.plan);
    add(record, &draft);
}

static void read_engine(struct span body, struct draft *draft)
{
    int64_t engine;
    int64_t knobs[KNOB_TYPES];
    if (!log_read_integer(body, "engine_id", &engine))
        return;
    for (int i = 0; i < KNOB_TYPES; i++)
        knobs[i] = UNKNOWN;
    for (struct span rest = body; (rest = span_after(rest, "CUDNN_KNOB_TYPE_")).at;) {
        struct span name = span_take_word(&rest, "");
        struct span value = span_after(span_limit(rest, 60), "val=");
        for (size_t i = 0; i < COUNT_OF(knob_names); i++)
            if (span_equals(name, knob_names[i]))
                span_take_integer(&value, &knobs[i]);
    }
    draft_set_engine(draft, engine, knobs);
}

/* Frameworks declare at most 16 or 32 bytes however well aligned their pointers are, so only a
 * smaller declaration says anything. */
static void read_alignment(struct span operation, const char *name, struct span pack,
                           struct draft *draft)
{
    struct graph_tensor port = log_read_port(operation, name, pack);
    int64_t declared;
    if (!port.is_virtual &&
        log_read_integer(log_descriptor(operation, name), "alignmentInBytes", &declared) &&
        declared > 0 && declared < 16)
        draft_see_pointer(draft, (uint64_t)declared);
    draft_see_pointer(draft, port.address);
}

static void read_graph(const struct record *record, enum draft_evidence evidence)
{
    struct span graph = span_before(record->body, "engine_id:");
    struct graph_text text = {
        .operations = span_after(graph, LOG_OPERATION_MARK),
        .pack = {graph.end, record->body.end},
        .whole = graph.end != record->body.end || span_has(graph, "Time:"),
    };
    *record->thread = (struct log_thread){.id = record->thread->id, .item = ITEM_NONE};
    for (struct span rest = text.operations; rest.at; rest = span_after(rest, LOG_OPERATION_MARK)) {
        for (enum op op = 0; op < OP_COUNT; op++) {
            if (!span_take(&rest, passes[op].operation))
                continue;
            struct span operation = span_before(rest, LOG_OPERATION_MARK);
            struct draft draft = read_pass(record, operation, op, evidence);
            for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
                read_alignment(operation, passes[op].tensors[tensor], text.pack, &draft);
            enum tensor output = case_output(&(struct conv_case){.op = op});
            log_read_epilogue(&text, operation, passes[op].tensors[output], &draft);
            read_engine(record->body, &draft);
            add(record, &draft);
        }
    }
}

/* While it looks for a plan, a framework meets refusals all the time. */
static bool is_routine(struct span function, struct span status)
{
    bool executes = span_equals(function, "cudnnBackendExecute");
    bool asks = span_has(function, "cudnnGet") || span_has(function, "cudnnFind") ||
                (span_has(function, "cudnnBackend") && !executes);
    return asks && (span_has(status, "NOT_SUPPORTED") || span_has(status, "BAD_PARAM") ||
                    span_has(status, "ARCH_MISMATCH"));
}

static void read_failure(const struct record *record, struct span value, bool legacy)
{
    struct import_report *report = &record->window->collector.report;
    struct span status = span_take_word(&value, "");
    if (!span_has(status, "CUDNN_STATUS_") || span_has(status, "SUCCESS") ||
        is_routine(record->function, status))
        return;
    bool executes = legacy || span_has(record->function, "cudnnBackendExecute");
    bool concerns_last = executes || span_has(record->function, "cudnnBackendFinalize");
    span_copy(status, report->status, sizeof report->status);
    span_copy(record->function, report->failed_call, sizeof report->failed_call);
    report->failed_call_is_convolution =
        (concerns_last && record->thread->convolution) || span_has(record->function, "Convolution");
    if (executes && record->thread->item != ITEM_NONE)
        report->items.items[record->thread->item].failed = true;
}

static void read_call(const struct record *record)
{
    const struct legacy_call *legacy = NULL;
    for (size_t i = 0; i < COUNT_OF(legacy_calls); i++)
        if (span_equals(record->function, legacy_calls[i].function))
            legacy = &legacy_calls[i];
    struct span body = record->body;
    struct span head = span_limit(body, 400);
    if (span_has(head, "Traceback contains")) {
        read_failure(record, span_after(body, "Error:"), legacy);
    } else if (span_has(head, "type=cudnnStatus_t")) {
        read_failure(record, log_field(body, "status"), legacy);
    } else if (legacy && span_has(body, "Desc:")) {
        read_legacy(record, legacy);
    } else if (span_equals(record->function, "cudnnBackendExecute")) {
        read_graph(record, EVIDENCE_EXECUTED);
    } else if (span_equals(record->function, "cudnnBackendFinalize")) {
        if (span_has(head, "descriptor: type=CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR"))
            read_graph(record, EVIDENCE_PLANNED);
    } else if (span_equals(record->function, "cudnnBackendFinalizeGraphVisualize")) {
        struct draft start =
            draft_start(format_name, window_line(record->window, record->mark), EVIDENCE_PLANNED);
        graph_json_read(&record->window->collector, span_after(body, "val="), &start);
    }
}

static struct log_thread *find_thread(struct text_window *window, struct span closing)
{
    struct span ids = span_before(closing, "GPU");
    uint64_t id = hash_bytes(ids.at, span_length(ids));
    struct log_thread *thread = &window->log_threads[id % LOG_THREADS_MAX];
    if (thread->id != id)
        *thread = (struct log_thread){.id = id, .item = ITEM_NONE};
    return thread;
}

static void read_record(struct text_window *window, const char *mark)
{
    struct import_report *report = &window->collector.report;
    struct span rest = span_after(window_from(window, mark, RECORD_MAX), record_mark);
    rest = span_before(rest, record_mark);
    struct span header = span_after(span_limit(rest, 40), "function");
    int64_t version;
    if (!header.at || !span_take_integer(&rest, &version) || rest.at > header.at)
        return;
    header.end = rest.end;
    struct record record = {.window = window, .mark = mark};
    record.function = span_take_word(&header, "");
    record.body = span_before(header, "Process=");
    struct span closing = span_limit((struct span){record.body.end, rest.end}, 60);
    record.thread = find_thread(window, closing);

    report->recognised = true;
    if (!*report->cudnn)
        facts_set_cudnn(report, version);
    if (!*report->gpu)
        span_copy(span_before(span_after(log_field(record.body, "deviceName"), "\""), "\""),
                  report->gpu, sizeof report->gpu);
    /* Squeezed, its fields are whole even where a terminal wrapped them. */
    struct text squeezed = {0};
    span_squeeze(record.body, &squeezed);
    record.body = span_of(&squeezed);
    read_call(&record);
    text_free(&squeezed);
    /* Its warnings name statuses that are not the report's. Where it is cut off, though, what
     * follows may be another format's. */
    if (span_length(closing))
        window_blank(window, (struct span){mark, span_before(closing, "\n").end});
}

void cudnn_log_read(struct text_window *window)
{
    for (const char *mark = NULL; window_next(window, record_mark, &mark);)
        read_record(window, mark);
}
