#include "shrink/axis.h"

#include "base/memory.h"
#include "spec/epilogue.h"
#include "spec/operand.h"

#include <string.h>

enum move_span {
    SPAN_CASE,    /* one axis */
    SPAN_SPATIAL, /* one that moves every spatial dimension, then one for each */
    SPAN_GAPS,    /* one that moves every gap, then one for each of x's and y's */
    SPAN_OPTIONS, /* one that resets every optional key, then one for each */
};

/* What else a spatial move changes. */
enum coupling {
    COUPLE_NOTHING,
    COUPLE_FILTER,  /* the dilation and the filter shrink until they fit */
    COUPLE_INPUT,   /* the input shrinks, so that the output does not grow */
    COUPLE_PADDING, /* the padding shrinks, so that the output does not grow */
};

/* A move as seen by one of its axes: `d` means nothing in SPAN_CASE. */
struct case_dimension {
    struct conv_case *conv;
    int d;
};

struct move {
    int64_t (*height)(struct case_dimension at);
    void (*lower)(struct case_dimension at, int64_t position);
    enum move_span span;
    enum coupling coupling;
    bool primary;
};

static int64_t padding(struct case_dimension at)
{
    return at.conv->pad_before[at.d] + at.conv->pad_after[at.d];
}

static int64_t least_input(struct case_dimension at)
{
    return MAX(1, case_filter_extent(at.conv, at.d) - padding(at));
}

/* The height and the lowering of a key that is one number with a floor. */
#define NUMBER_MOVE(name, field, floor) \
    static int64_t name##_height(struct case_dimension at) \
    { \
        return at.conv->field - (floor); \
    } \
    static void name##_lower(struct case_dimension at, int64_t position) \
    { \
        at.conv->field = position + (floor); \
    }

NUMBER_MOVE(batch, n, 1)
NUMBER_MOVE(input, in[at.d], least_input(at))
NUMBER_MOVE(free_input, in[at.d], 1)
NUMBER_MOVE(filter, filter[at.d], 1)
NUMBER_MOVE(stride, stride[at.d], 1)
NUMBER_MOVE(dilation, dilation[at.d], 1)

static int64_t c_height(struct case_dimension at)
{
    return at.conv->c / at.conv->groups - 1;
}

static void c_lower(struct case_dimension at, int64_t position)
{
    at.conv->c = MIN(at.conv->c, (position + 1) * at.conv->groups);
}

static int64_t k_height(struct case_dimension at)
{
    return at.conv->k / at.conv->groups - 1;
}

static void k_lower(struct case_dimension at, int64_t position)
{
    at.conv->k = MIN(at.conv->k, (position + 1) * at.conv->groups);
}

static int64_t channels_height(struct case_dimension at)
{
    return MAX(c_height(at), k_height(at));
}

static void channels_lower(struct case_dimension at, int64_t position)
{
    c_lower(at, position);
    k_lower(at, position);
}

static int64_t groups_height(struct case_dimension at)
{
    return at.conv->groups - 1;
}

/* Each group keeps its size. */
static void groups_drop(struct case_dimension at, int64_t position)
{
    at.conv->c = at.conv->c / at.conv->groups * (position + 1);
    at.conv->k = at.conv->k / at.conv->groups * (position + 1);
    at.conv->groups = position + 1;
}

/* The totals stay, so the count goes on down to one that divides them. */
static void groups_merge(struct case_dimension at, int64_t position)
{
    int64_t groups = position + 1;
    while (at.conv->c % groups != 0 || at.conv->k % groups != 0)
        groups--;
    at.conv->groups = groups;
}

static int64_t pad_height(struct case_dimension at)
{
    return MAX(at.conv->pad_before[at.d], at.conv->pad_after[at.d]);
}

static void pad_lower(struct case_dimension at, int64_t position)
{
    at.conv->pad_before[at.d] = MIN(at.conv->pad_before[at.d], position);
    at.conv->pad_after[at.d] = MIN(at.conv->pad_after[at.d], position);
}

/* Only uneven padding has a shorter side: even padding, which every caller can ask for, is
 * never made uneven. */
static int64_t *shorter_pad(struct case_dimension at)
{
    int64_t *before = &at.conv->pad_before[at.d], *after = &at.conv->pad_after[at.d];
    return *before < *after ? before : after;
}

static int64_t shorter_pad_height(struct case_dimension at)
{
    return *shorter_pad(at) == pad_height(at) ? 0 : *shorter_pad(at);
}

static void shorter_pad_lower(struct case_dimension at, int64_t position)
{
    *shorter_pad(at) = position;
}

static int64_t *gap(struct case_dimension at)
{
    return at.d < DIMS_MAX ? &at.conv->xgap[at.d] : &at.conv->ygap[at.d - DIMS_MAX];
}

static int64_t gap_height(struct case_dimension at)
{
    return *gap(at);
}

static void gap_lower(struct case_dimension at, int64_t position)
{
    *gap(at) = position;
}

/* Each position under the rank drops another dimension, the outermost at 0. */
static int64_t rank_height(struct case_dimension at)
{
    return at.conv->rank > 1 ? at.conv->rank : 0;
}

static void rank_lower(struct case_dimension at, int64_t position)
{
    struct conv_case *conv = at.conv;
    int64_t *arrays[] = {conv->in,     conv->filter,   conv->pad_before, conv->pad_after,
                         conv->stride, conv->dilation, conv->xgap + 2,   conv->ygap + 2};
    conv->rank--;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        memmove(arrays[i] + position, arrays[i] + position + 1,
                (size_t)(conv->rank - position) * sizeof(int64_t));
}

/* Each position halves the alignment. */
static int64_t align_height(struct case_dimension at)
{
    int64_t height = 0;
    for (int64_t align = ALIGN_DEFAULT; align > at.conv->align; align /= 2)
        height++;
    return height;
}

static void align_lower(struct case_dimension at, int64_t position)
{
    at.conv->align = ALIGN_DEFAULT >> position;
}

/* The keys that have their default or do not; the dimension is the key. */
static void option_lower(struct case_dimension at, int64_t position)
{
    (void)position;
    key_reset(at.conv, (enum key)at.d);
    case_reset_idle_keys(at.conv);
}

/* The last step of an epilogue stays, since a bare convolution has other engines. */
static int64_t option_height(struct case_dimension at)
{
    if (key_is_default(at.conv, (enum key)at.d))
        return 0;
    struct conv_case lowered = *at.conv;
    option_lower((struct case_dimension){&lowered, at.d}, 0);
    return case_graph(&lowered) == case_graph(at.conv);
}

/* A step that must stay may still take its plainest form. */
#define FORM_MOVE(field, plainest) \
    static int64_t field##_height(struct case_dimension at) \
    { \
        return at.conv->field > (plainest); \
    } \
    static void field##_lower(struct case_dimension at, int64_t position) \
    { \
        (void)position; \
        at.conv->field = (plainest); \
        case_reset_idle_keys(at.conv); \
    }

FORM_MOVE(scale, SCALE_SCALAR)
FORM_MOVE(residual, RESIDUAL_SEPARATE)
FORM_MOVE(activation, ACTIVATION_RELU)

/* A smaller stride or filter alone makes the output larger, so each comes after its coupled
 * form. */
static const struct move moves[] = {
    {batch_height, batch_lower, SPAN_CASE, COUPLE_NOTHING, true},
    {free_input_height, free_input_lower, SPAN_SPATIAL, COUPLE_FILTER, false},
    {input_height, input_lower, SPAN_SPATIAL, COUPLE_NOTHING, true},
    {groups_height, groups_drop, SPAN_CASE, COUPLE_NOTHING, true},
    {channels_height, channels_lower, SPAN_CASE, COUPLE_NOTHING, false},
    {c_height, c_lower, SPAN_CASE, COUPLE_NOTHING, true},
    {k_height, k_lower, SPAN_CASE, COUPLE_NOTHING, true},
    {groups_height, groups_merge, SPAN_CASE, COUPLE_NOTHING, false},
    {option_height, option_lower, SPAN_OPTIONS, COUPLE_NOTHING, true},
    {scale_height, scale_lower, SPAN_CASE, COUPLE_NOTHING, false},
    {residual_height, residual_lower, SPAN_CASE, COUPLE_NOTHING, false},
    {activation_height, activation_lower, SPAN_CASE, COUPLE_NOTHING, false},
    {gap_height, gap_lower, SPAN_GAPS, COUPLE_NOTHING, true},
    {rank_height, rank_lower, SPAN_CASE, COUPLE_NOTHING, true},
    {dilation_height, dilation_lower, SPAN_SPATIAL, COUPLE_INPUT, false},
    {filter_height, filter_lower, SPAN_SPATIAL, COUPLE_INPUT, false},
    {stride_height, stride_lower, SPAN_SPATIAL, COUPLE_INPUT, false},
    {pad_height, pad_lower, SPAN_SPATIAL, COUPLE_FILTER, true},
    {shorter_pad_height, shorter_pad_lower, SPAN_SPATIAL, COUPLE_FILTER, false},
    {filter_height, filter_lower, SPAN_SPATIAL, COUPLE_PADDING, false},
    {dilation_height, dilation_lower, SPAN_SPATIAL, COUPLE_NOTHING, true},
    {filter_height, filter_lower, SPAN_SPATIAL, COUPLE_NOTHING, true},
    {stride_height, stride_lower, SPAN_SPATIAL, COUPLE_NOTHING, true},
    {align_height, align_lower, SPAN_CASE, COUPLE_NOTHING, true},
};

static int dimensions(const struct move *move)
{
    static const int counts[] = {[SPAN_CASE] = 1,
                                 [SPAN_SPATIAL] = RANK_MAX,
                                 [SPAN_GAPS] = 2 * DIMS_MAX,
                                 [SPAN_OPTIONS] = KEY_COUNT};
    return counts[move->span];
}

static bool dimension_exists(enum move_span span, struct case_dimension at)
{
    if (span == SPAN_OPTIONS)
        return at.d > KEY_LAYOUT && at.d != KEY_DATA;
    return span == SPAN_GAPS ? at.d % DIMS_MAX < at.conv->rank + 2 : at.d < at.conv->rank;
}

struct axes axes_list(enum shrink_scope scope)
{
    struct axes axes = {0};
    for (const struct move *move = moves; move < moves + COUNT_OF(moves); move++) {
        if ((scope == SHRINK_BATCH && move->lower != batch_lower) ||
            (scope == SHRINK_SPATIAL && move->lower != input_lower))
            continue;
        if (move->span != SPAN_CASE)
            axes.items[axes.count++] = (struct shrink_axis){move, EVERY_DIMENSION, false};
        for (int d = 0; d < dimensions(move); d++)
            axes.items[axes.count++] = (struct shrink_axis){move, d, move->primary};
    }
    return axes;
}

/* The height of the axis in one dimension. */
static int64_t height_at(struct shrink_axis axis, struct case_dimension at)
{
    bool moved = axis.dimension == at.d || axis.dimension == EVERY_DIMENSION;
    return moved && dimension_exists(axis.move->span, at) ? axis.move->height(at) : 0;
}

int64_t axis_height(struct shrink_axis axis, const struct conv_case *conv)
{
    struct conv_case copy = *conv;
    int64_t height = 0;
    for (struct case_dimension at = {&copy, 0}; at.d < dimensions(axis.move); at.d++)
        height = MAX(height, height_at(axis, at));
    return height;
}

/* `outputs` is the size of y in that dimension before the move. */
static void couple(enum coupling coupling, struct case_dimension at, int64_t outputs)
{
    struct conv_case *conv = at.conv;
    int d = at.d;
    int64_t room = case_padded_size(conv, d);
    int64_t spare = room - ((outputs - 1) * conv->stride[d] + case_filter_extent(at.conv, at.d));
    if (coupling == COUPLE_FILTER && case_filter_extent(at.conv, at.d) > room) {
        conv->dilation[d] = MAX(1, (room - 1) / (conv->filter[d] - 1));
        conv->filter[d] = MIN(conv->filter[d], room);
    } else if (coupling == COUPLE_INPUT && spare > 0) {
        conv->in[d] = MAX(1, conv->in[d] - spare);
    } else if (coupling == COUPLE_PADDING && spare > 0) {
        pad_lower(at, MAX(0, pad_height(at) - spare / 2));
    }
}

struct conv_case axis_case(struct shrink_axis axis, const struct conv_case *conv, int64_t position)
{
    struct conv_case moved = *conv;
    for (struct case_dimension at = {&moved, 0}; at.d < dimensions(axis.move); at.d++) {
        if (height_at(axis, at) <= position)
            continue;
        axis.move->lower(at, position);
        if (axis.move->coupling != COUPLE_NOTHING)
            couple(axis.move->coupling, at, case_output_size(conv, at.d));
    }
    return moved;
}

void axis_step_key(struct conv_case *conv, enum key key, int dimension, int64_t steps)
{
    if (key == KEY_GROUPS) {
        groups_drop((struct case_dimension){conv, 0}, conv->groups + steps - 1);
        return;
    }
    int64_t unit = key == KEY_C || key == KEY_K ? conv->groups : 1;
    int sides = key_traits(key)->extent == EXTENT_SIDES ? 2 : 1;
    for (int i = 0; i < key_components(key, conv->rank); i++) {
        if (dimension == EVERY_DIMENSION || dimension == i / sides)
            key_set(conv, key, i, MAX(0, key_get(conv, key, i) + steps * unit));
    }
}
