/* PyTorch as people write it. python/ follows the script; this decides what to make of that. */
#include "import/format.h"

#include "import/pytorch_notes.h"

#include <stdlib.h>
#include <string.h>

enum { SCRIPT_REACH = 48 * 1024 }; /* how far from a convolution its script may run */

static const char *const assumptions[ASSUMPTION_COUNT] = {
    [ASSUMED_F32] = "dtype=f32: the script names no type",
    [ASSUMED_ONE_TYPE] = "one type for the input and the weight: the script names only one's",
    [ASSUMED_BF16] = "dtype=bf16: PyTorch prints that type as torch.unsupported",
    [ASSUMED_UNEVEN_PADDING] =
        "asymmetric padding for padding='same', though PyTorch gives cuDNN a longer copy instead",
    [ASSUMED_PADDED_INPUT] = "a larger input with pad=0: for its padding_mode, PyTorch pads a copy",
    [ASSUMED_PAIRING] = "that the layer's input is the one tensor that fits: the call is not shown",
    [ASSUMED_DEFAULT_ARGUMENTS] = "default arguments for a function or class that is never called",
    [ASSUMED_FORWARD_ONLY] =
        "only the forward call (op=fwd, or dgrad if transposed): the script has no backward pass",
    [ASSUMED_ALL_PASSES] = "op=fwd,dgrad,wgrad: the report names no pass",
    [ASSUMED_COMMENTS_END] =
        "that comments end where code seems to resume: the line breaks are lost",
    [ASSUMED_PRINTED_SIZES] = "that the sizes printed for a name are those that it has in the call",
    [ASSUMED_PLAIN_REFERENCE] =
        "that the plain call of the same shape is only the fused one's reference",
};

/* Whether `onv` at `mark` is part of a call such as `Conv2d(`, `conv_transpose3d(` or
 * `convolution(`. */
static bool is_convolution_call(struct span rest)
{
    static const char *const ranks[] = {"1d", "2d", "3d"};
    bool named = span_take(&rest, "onvolution");
    if (named) {
        span_take(&rest, "_backward");
        span_take(&rest, ".default");
    } else if (span_take(&rest, "onv") && !span_take(&rest, "Transpose")) {
        span_take(&rest, "_transpose");
    }
    for (size_t i = 0; i < COUNT_OF(ranks) && !named; i++)
        named = span_take(&rest, ranks[i]);
    return named && span_take(&rest, "(");
}

/* In a text that uses PyTorch, any name like a convolution's is worth a note, if not a case. */
static bool is_mark(const struct text_window *window, const char *mark)
{
    struct span rest = window_from(window, mark, 80);
    if (is_convolution_call(rest))
        return true;
    struct span name = span_take_word(&rest, "");
    name.at -= mark > window->text.data;
    return window->uses_torch && name_is_convolution(name) && strchr("(,)", *rest.at);
}

static bool fits_layer(struct python *python, const struct value *layer, const struct value *value)
{
    struct span stem;
    const struct value *channels = member_find(python, layer, name_span("in_channels"));
    return value->kind == KIND_TENSOR &&
           value->tensor->size.count == name_rank(layer->text, &stem) + 2 &&
           channels->kind == KIND_INTEGER && value->tensor->size.value[1] == channels->integer;
}

/* A paste may end before the call. With one layer and one tensor that fits it, there is no choice.
 */
static struct value *find_only_input(struct python *python, const struct value *layer)
{
    struct value *input = NULL;
    for (size_t i = 0; i < python->definitions.count; i++) {
        const struct value *other = python->definitions.items[i];
        if (other->kind == KIND_LAYER && !span_same(other->owner->text, layer->owner->text))
            return NULL;
    }
    for (const struct binding *name = python->scope->members; name; name = name->next) {
        if (name->value->kind == KIND_LAYER && name->value != layer)
            return NULL; /* a Sequential may change the shape on the way */
        if (name->value->kind == KIND_INSTANCE)
            return NULL;
        if (!fits_layer(python, layer, name->value) || name->value == input)
            continue;
        if (input)
            return NULL;
        input = name->value;
    }
    struct value *printed = NULL;
    for (const struct binding *name = python->printed->members; name && !input; name = name->next) {
        if (!fits_layer(python, layer, name->value) || span_has(name->name, "weight"))
            continue;
        if (printed)
            return NULL;
        printed = name->value;
    }
    return input ? input : printed;
}

/* Layers that stand where no statement does, as in a printed model. */
static void read_stray_layers(struct python *python)
{
    for (size_t i = 0; i + 1 < python->end && python->budget > 0; i++) {
        const struct token *token = &python->tokens[i];
        if (token->kind == TOKEN_NAME && span_has(token->text, "Conv") &&
            token_is(token + 1, "(") && token[1].partner)
            expression_read_range(python, i, token[1].partner + 1);
    }
}

/* Follows the script, then whatever it defined and never used, latest first since later
 * definitions call earlier ones. */
static void follow(struct python *python)
{
    block_run(python, 0, python->end);
    unsigned usual = python->assumptions;
    python->assumptions |= 1U << ASSUMED_DEFAULT_ARGUMENTS;
    bool quiet = python->uses.count == 0;
    for (size_t i = python->definitions.count; i-- > 0;) {
        struct value *definition = python->definitions.items[i];
        if (definition->kind == KIND_LAYER || definition->used ||
            !(quiet || definition->kind == KIND_FUNCTION))
            continue;
        struct value *made = call_with(python, definition, NULL, definition->text);
        if (made->kind == KIND_INSTANCE && python->printed->members) /* which may size its input */
            call_with(python, made, NULL, definition->text);
    }
    if (python->definitions.count == 0)
        read_stray_layers(python);
    for (size_t i = 0; i < python->definitions.count && python->budget > 0; i++) {
        struct value *layer = python->definitions.items[i];
        if (layer->kind != KIND_LAYER || layer->used)
            continue;
        struct value *input = quiet ? find_only_input(python, layer) : NULL;
        python->assumptions =
            usual | (input ? 1U << ASSUMED_PAIRING | 1U << ASSUMED_ALL_PASSES : 0);
        call_with(python, layer, input, layer->text);
    }
}

static bool runs_backward(const struct tokens *tokens)
{
    for (size_t i = 1; i + 1 < tokens->list.count; i++) {
        const struct token *token = &tokens->list.items[i];
        if (name_among(token->text, "backward grad gradcheck gradgradcheck") &&
            token_is(token + 1, "(") && !token_is(token - 1, "def"))
            return true;
    }
    return false;
}

/* The passes of a script's layers: the forward one, those that it calls by name, or all three. */
enum passes { PASSES_FORWARD, PASSES_NAMED, PASSES_ALL };

static void add_use(struct text_window *window, struct use use, enum passes passes, bool generated)
{
    if (generated)
        use.assumptions |= 1U << ASSUMED_ALL_PASSES;
    if (use.one_gradient || use.draft.chain.count)
        use.assumptions &= ~(1U << ASSUMED_ALL_PASSES);
    else if (passes == PASSES_ALL || use.backward || use.assumptions & 1U << ASSUMED_ALL_PASSES)
        use.draft.ops = OPS_ALL;
    else if (passes == PASSES_FORWARD)
        use.assumptions |= 1U << ASSUMED_FORWARD_ONLY;
    use.draft.line = window_line(window, use.mark);
    struct text assumed = {0};
    for (enum assumption i = 0; i < ASSUMPTION_COUNT; i++)
        if (use.assumptions & 1U << i)
            text_printf(&assumed, "%s\n", assumptions[i]);
    collector_add(&window->collector, &use.draft, text_string(&assumed));
    text_free(&assumed);
}

static bool same_numbers(const struct numbers *a, const struct numbers *b)
{
    return a->count == b->count && memcmp(a->value, b->value, sizeof a->value) == 0;
}

/* The fused call nearby that computes what a plain one does, or NULL. */
static struct use *find_fused_twin(const struct python *python, size_t index)
{
    const struct draft *plain = &python->uses.items[index].draft;
    size_t nearby = 16, end = MIN(python->uses.count, index + nearby);
    for (size_t i = index - MIN(index, nearby); i < end && !plain->chain.count; i++) {
        const struct draft *fused = &python->uses.items[i].draft;
        if (fused->chain.count && fused->ops == plain->ops &&
            same_numbers(&fused->tensors[TENSOR_X].size, &plain->tensors[TENSOR_X].size) &&
            same_numbers(&fused->tensors[TENSOR_W].size, &plain->tensors[TENSOR_W].size) &&
            same_numbers(&fused->stride, &plain->stride) &&
            same_numbers(&fused->pad_before, &plain->pad_before) &&
            same_numbers(&fused->dilation, &plain->dilation))
            return &python->uses.items[i];
    }
    return NULL;
}

static void mark_references(struct python *python)
{
    for (size_t i = 0; i < python->uses.count; i++) {
        struct use *plain = &python->uses.items[i], *fused = find_fused_twin(python, i);
        plain->is_reference = fused && !plain->backward && fused->device != DEVICE_CPU;
        if (plain->is_reference)
            fused->assumptions |= 1U << ASSUMED_PLAIN_REFERENCE;
    }
}

/* Returns whether the script has any convolution. */
static bool read_script(struct text_window *window, struct span script, enum comments comments)
{
    struct tokens tokens = tokens_read(script, comments);
    struct python python;
    python_start(&python, &tokens);
    python.assumptions = tokens.comments_unended ? 1U << ASSUMED_COMMENTS_END : 0;
    printed_read(&python, script);
    follow(&python);

    /* What a script computes on the CPU, beside the GPU, is its reference. */
    bool on_gpu = false, definite = false;
    enum passes passes = runs_backward(&tokens) ? PASSES_ALL : PASSES_FORWARD;
    for (size_t i = 0; i < python.uses.count; i++) {
        on_gpu |= python.uses.items[i].device == DEVICE_GPU;
        definite |= !python.uses.items[i].vague;
        passes = MAX(passes, python.uses.items[i].one_gradient ? PASSES_NAMED : PASSES_FORWARD);
    }
    if (passes == PASSES_FORWARD)
        mark_references(&python);
    bool generated = span_has(span_after(script, "data = torch.randn(["), "net = torch.nn.Conv");
    for (size_t i = 0; i < python.uses.count; i++) {
        const struct use *use = &python.uses.items[i];
        /* Warnings and tracebacks quote the call in PyTorch's own layer, which has no shapes. */
        bool quoted = span_has(window_from(window, use->mark, 80), "weight, bias, self.stride");
        if (!use->is_reference && !(on_gpu && use->device == DEVICE_CPU) &&
            !((definite || quoted) && use->vague))
            add_use(window, *use, passes, generated);
    }
    if (python.uses.count || comments == COMMENTS_SKIPPED)
        pytorch_notes_add(window, &python, &tokens);
    if (python.budget <= 0)
        collector_reject(&window->collector, window_line(window, script.at),
                         "the rest of a script that is too long to follow");
    bool found = python.uses.count > 0;
    python_free(&python);
    free(tokens.list.items);
    return found;
}

void pytorch_script_read(struct text_window *window)
{
    if (window->source && !window->uses_torch)
        return; /* other frameworks have layers of the same names */
    const char *first = NULL, *last = NULL;
    for (const char *mark = NULL; window_next(window, "onv", &mark);) {
        if (!is_mark(window, mark))
            continue;
        first = first ? first : mark;
        last = mark;
    }
    if (!first)
        return;
    window->collector.report.recognised = true;
    struct span script = {window_before(window, first, SCRIPT_REACH).at,
                          window_from(window, last, SCRIPT_REACH).end};
    if (!read_script(window, script, COMMENTS_SKIPPED))
        read_script(window, script, COMMENTS_ONLY);
}

void pytorch_script_read_one(struct span script, struct draft *draft)
{
    struct tokens tokens = tokens_read(script, COMMENTS_READ);
    struct python python;
    python_start(&python, &tokens);
    follow(&python);
    if (python.uses.count)
        *draft = python.uses.items[python.uses.count - 1].draft;
    python_free(&python);
    free(tokens.list.items);
}
