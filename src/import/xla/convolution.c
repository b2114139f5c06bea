#include "import/xla/convolution.h"

#include <stdio.h>
#include <string.h>

/* The tensors of operand 0, operand 1 and the result. */
static const enum tensor roles[OP_COUNT][XLA_SHAPES] = {
    [OP_FWD] = {TENSOR_X, TENSOR_W, TENSOR_Y},
    [OP_DGRAD] = {TENSOR_Y, TENSOR_W, TENSOR_X},
    [OP_WGRAD] = {TENSOR_X, TENSOR_Y, TENSOR_W},
};

bool xla_set_strides(struct draft_tensor *shape, const struct numbers *order)
{
    int dims = shape->size.count;
    int64_t stride = 1;
    shape->stride = numbers_repeat(dims, 0);
    for (int i = 0; i < dims; i++) {
        int64_t dimension = order->count ? order->value[i] : dims - 1 - i;
        if (dimension < 0 || dimension >= dims || shape->stride.value[dimension])
            return false;
        shape->stride.value[dimension] = stride;
        int64_t size = shape->size.value[dimension];
        if (__builtin_mul_overflow(stride, size == UNKNOWN ? 2 : size, &stride))
            return false;
    }
    return order->count == 0 || order->count == dims;
}

/* `leading` names the two dimensions that come first in a draft. */
static bool apply_labels(const struct draft_tensor *shape, const char *labels, const char *leading,
                         struct draft_tensor *tensor)
{
    int dims = shape->size.count;
    if (dims && strlen(labels) != (size_t)dims)
        return false;
    *tensor = *shape;
    for (int i = 0; i < dims; i++) {
        const char *label = strchr(labels, i < 2 ? leading[i] : '0' + i - 2);
        if (!label)
            return false;
        tensor->size.value[i] = shape->size.value[label - labels];
        tensor->stride.value[i] = shape->stride.value[label - labels];
    }
    return true;
}

static bool any_differs(const struct numbers *numbers, int64_t usual)
{
    for (int i = 0; i < numbers->count; i++)
        if (numbers->value[i] != usual && numbers->value[i] != UNKNOWN)
            return true;
    return false;
}

static const char *apply_window(const struct xla_convolution *convolution, struct draft *draft)
{
    int rank = convolution->size.count;
    if (rank < 1 || rank > RANK_MAX)
        return "its window has no size of 1 to 3 dimensions";
    draft->stride = convolution->stride;
    draft->dilation = convolution->rhs_dilate;
    draft->pad_before = convolution->pad_before;
    draft->pad_after = convolution->pad_after;
    draft->groups = convolution->feature_groups;

    struct numbers *filter = &draft->tensors[TENSOR_W].size;
    if (filter->count == 0)
        *filter = numbers_repeat(rank + 2, UNKNOWN);
    bool ways[2] = {false, false};
    for (int i = 0; i < rank; i++) {
        int64_t size = convolution->size.value[i], *given = &filter->value[i + 2];
        if (*given != UNKNOWN && size != UNKNOWN && *given != size)
            return "its filter does not have the size of its window";
        *given = MAX(*given, size);
        bool reversed = convolution->reversal.value[i] > 0;
        ways[reversed] |= *given > 1 || reversed;
    }
    draft->mode = ways[1] ? MODE_CONV : MODE_XCORR;
    return ways[0] && ways[1] ? "its filter is reversed in only some dimensions" : NULL;
}

static const char *assign_roles(const struct xla_convolution *convolution, enum op op,
                                struct draft *draft)
{
    draft->ops = 1U << op;
    for (int i = 0; i < XLA_SHAPES; i++) {
        enum tensor tensor = roles[op][i];
        if (!apply_labels(&convolution->shapes[i], convolution->labels.of[tensor],
                          tensor == TENSOR_W ? "oi" : "bf", &draft->tensors[tensor]))
            return "the labels of its dimensions are cut off, or do not fit its shapes";
    }
    return apply_window(convolution, draft);
}

static const char batch_groups_fault[] =
    "it has a batch_group_count, which no cuDNN convolution does";

static const char *draft_call(const struct xla_convolution *convolution, enum op op,
                              struct draft *draft)
{
    if (any_differs(&convolution->lhs_dilate, 1))
        return "its input is dilated (lhs_dilate), which no cuDNN convolution does";
    return convolution->batch_groups != 1 ? batch_groups_fault
                                          : assign_roles(convolution, op, draft);
}

/* Which of the draft's ops the shapes agree with. */
static unsigned fitting_ops(const struct xla_convolution *convolution, const struct draft *start)
{
    unsigned ops = 0;
    for (enum op op = 0; op < OP_COUNT; op++) {
        struct draft draft = *start;
        struct resolution resolution;
        struct error unused;
        if (!(start->ops & 1U << op) || draft_call(convolution, op, &draft))
            continue;
        for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
            *draft.tensors[tensor].type = '\0'; /* a bad type deserves its own message */
        ops |= (unsigned)draft_resolve(&draft, &resolution, &unused) << op;
    }
    return ops;
}

/* Tries the orders of dimensions that XLA gives its calls. Fails unless exactly one fits. */
static bool infer_labels(struct xla_convolution *convolution, const struct draft *draft)
{
    static const char *const orders[][2] = {{"bf*", "oi*"}, {"b*f", "o*i"}, {"b*f", "*io"}};
    int rank = MIN(convolution->size.count, RANK_MAX), fits = 0;
    struct xla_convolution tried = *convolution;
    for (size_t order = 0; order < COUNT_OF(orders); order++) {
        for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
            const char *pattern = orders[order][tensor == TENSOR_W], *star = strchr(pattern, '*');
            snprintf(tried.labels.of[tensor], sizeof tried.labels.of[tensor], "%.*s%.*s%s",
                     (int)(star - pattern), pattern, rank, "012", star + 1);
        }
        if (fitting_ops(&tried, draft) && fits++ == 0)
            convolution->labels = tried.labels;
    }
    return fits == 1;
}

void xla_add_call(struct collector *collector, const struct xla_convolution *convolution,
                  const struct draft *draft)
{
    bool all_shaped = true;
    for (int i = 0; i < XLA_SHAPES; i++)
        all_shaped &= convolution->shapes[i].size.count > 0;
    if (strchr(convolution->labels.of[TENSOR_X], '?')) { /* the dimension of a vector's lanes */
        struct draft vectorised = *draft;
        vectorised.vectorised = true;
        collector_add(collector, &vectorised, NULL);
        return;
    }
    struct xla_convolution whole = *convolution;
    bool labelled = *whole.labels.of[0], abridged = !labelled || draft->ops == OPS_ALL;
    unsigned ops = draft->ops;
    if (abridged)
        ops = all_shaped && (labelled || infer_labels(&whole, draft)) ? fitting_ops(&whole, draft)
                                                                      : 0;
    if (!ops)
        collector_reject(
            collector, draft->line, "its %s cut off, and its shapes do not make up for that",
            labelled ? "custom_call_target, which names the pass, is" : "dim_labels are");
    const char *assumed = abridged ? "the pass and the order of dimensions that fit the shapes: "
                                     "the call is abridged"
                          : all_shaped ? NULL
                                       : "one layout and one type for all three tensors";
    for (enum op op = 0; op < OP_COUNT; op++) {
        struct draft call = *draft;
        call.evidence = abridged ? EVIDENCE_SHAPES : draft->evidence;
        const char *fault = ops & 1U << op ? draft_call(&whole, op, &call) : NULL;
        if (fault)
            collector_reject(collector, draft->line, "%s", fault);
        else if (ops & 1U << op)
            collector_add(collector, &call, assumed);
    }
}

static bool all_small(const struct numbers *numbers, int from, int rank)
{
    for (int i = from; i < from + rank; i++)
        if (i >= numbers->count || numbers->value[i] < -INT32_MAX || numbers->value[i] > INT32_MAX)
            return false;
    return true;
}

/* Whether the arithmetic of the window can be done, and cannot overflow. */
static bool is_window_known(const struct xla_convolution *convolution, const struct draft *draft)
{
    int rank = convolution->size.count;
    return all_small(&draft->stride, 0, rank) && all_small(&draft->dilation, 0, rank) &&
           all_small(&draft->pad_before, 0, rank) && all_small(&draft->pad_after, 0, rank) &&
           all_small(&convolution->lhs_dilate, 0, rank) &&
           all_small(&draft->tensors[TENSOR_W].size, 2, rank);
}

static void swap_leading(struct draft_tensor *tensor)
{
    const struct draft_tensor old = *tensor;
    for (int i = 0; i < 2; i++) {
        tensor->size.value[i] = old.size.value[1 - i];
        tensor->stride.value[i] = old.stride.value[1 - i];
    }
}

/* A gradient states only as much final padding as the filter reaches, which may be less than
 * none. Any amount within one stride of that is the same convolution; most layers pad evenly. */
static void round_padding(struct draft *draft)
{
    for (int i = 0; i < draft->stride.count; i++) {
        int64_t before = draft->pad_before.value[i], *after = &draft->pad_after.value[i];
        *after =
            before >= *after && before - *after < draft->stride.value[i] ? before : MAX(*after, 0);
    }
}

/* The gradient of the filter convolves the input with the output's gradient, summing over the
 * batch, so batch and features have changed places in all three. */
static void turn_into_wgrad(const struct xla_convolution *convolution, struct draft *draft)
{
    const struct draft forward = *draft;
    draft->ops = 1U << OP_WGRAD;
    draft->tensors[TENSOR_Y] = forward.tensors[TENSOR_W];
    draft->tensors[TENSOR_W] = forward.tensors[TENSOR_Y];
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        swap_leading(&draft->tensors[tensor]);
    draft->stride = forward.dilation;
    draft->dilation = forward.stride;
    draft->groups = convolution->batch_groups;
    round_padding(draft);
}

/* The gradient of the input convolves the output's gradient, spread by the stride, with the
 * flipped filter. Fails, changing nothing, where no forward convolution has that gradient. */
static bool turn_into_dgrad(const struct xla_convolution *convolution, struct draft *draft)
{
    struct draft dgrad = *draft;
    int64_t *filter = dgrad.tensors[TENSOR_W].size.value;
    for (int i = 0; i < convolution->size.count; i++) {
        int64_t reach = (filter[i + 2] - 1) * draft->dilation.value[i];
        dgrad.pad_before.value[i] = reach - draft->pad_before.value[i];
        dgrad.pad_after.value[i] = reach - draft->pad_after.value[i];
        if (draft->stride.value[i] != 1 || dgrad.pad_before.value[i] < 0 ||
            dgrad.pad_after.value[i] <= -convolution->lhs_dilate.value[i])
            return false;
    }
    dgrad.ops = 1U << OP_DGRAD;
    dgrad.mode = MODE_XCORR;
    dgrad.tensors[TENSOR_X] = draft->tensors[TENSOR_Y];
    dgrad.tensors[TENSOR_Y] = draft->tensors[TENSOR_X];
    dgrad.stride = convolution->lhs_dilate;
    int64_t c = filter[0], group_k = filter[1], k = draft->tensors[TENSOR_X].size.value[1];
    bool divides = c > 0 && group_k > 0 && k >= group_k && k % group_k == 0;
    filter[0] = divides ? k : UNKNOWN;
    filter[1] = divides ? c / (k / group_k) : UNKNOWN;
    round_padding(&dgrad);
    *draft = dgrad;
    return true;
}

/* What cuDNN's padding cannot say, XLA does to a copy of the input. Returns whether it has to. */
static bool reshape_input(const struct xla_convolution *convolution, struct draft *draft)
{
    bool reshaped = false;
    struct numbers *input = &draft->tensors[TENSOR_X].size;
    for (int i = 0; i < convolution->size.count; i++) {
        int64_t *before = &draft->pad_before.value[i], *after = &draft->pad_after.value[i];
        int64_t spread = convolution->lhs_dilate.value[i], cut = MIN(*before, 0) + MIN(*after, 0);
        reshaped |= spread != 1 || cut < 0;
        if (all_small(input, i + 2, 1))
            input->value[i + 2] = (input->value[i + 2] - 1) * spread + 1 + cut;
        *before = MAX(*before, 0);
        *after = MAX(*after, 0);
    }
    return reshaped;
}

#define LAYOUT_NOTE "the layout of the input: on a GPU XLA chooses its own, which `capture` sees\n"

void xla_add_plain(struct collector *collector, const struct xla_convolution *convolution,
                   struct draft *draft)
{
    const char *fault = assign_roles(convolution, OP_FWD, draft);
    const char *assumed = LAYOUT_NOTE;
    bool spread = any_differs(&convolution->lhs_dilate, 1);
    if (fault || !is_window_known(convolution, draft)) {
        fault = fault ? fault : "its window is cut off or damaged";
    } else if (convolution->labels.of[TENSOR_X][0] == 'f' && !spread && draft->groups <= 1) {
        turn_into_wgrad(convolution, draft);
    } else if (convolution->batch_groups != 1) {
        fault = batch_groups_fault;
    } else if (!((spread || convolution->filter_reversed) && turn_into_dgrad(convolution, draft)) &&
               reshape_input(convolution, draft)) {
        assumed = LAYOUT_NOTE "another size of input: XLA dilates or crops a copy of it";
    }
    if (fault) {
        collector_reject(collector, draft->line, "%s", fault);
        return;
    }
    const struct numbers *strides = &draft->tensors[TENSOR_X].stride;
    if (strides->count > 2)
        draft->layout = strides->value[1] < strides->value[2] ? LAYOUT_NHWC : LAYOUT_NCHW;
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        draft->tensors[tensor].stride.count = 0;
    collector_add(collector, draft, assumed);
}
