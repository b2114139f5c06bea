#include "search/traits.h"

#include "base/arithmetic.h"
#include "search/draw.h"

enum trait {
    TRAIT_OP,
    TRAIT_DTYPE,
    TRAIT_LAYOUT,
    TRAIT_RANK,
    TRAIT_GAP,
    TRAIT_ALIGN,
    TRAIT_GROUPS,
    TRAIT_INPUTS,  /* channels of a group; for depthwise, where that is 1, of all of them */
    TRAIT_OUTPUTS, /* channels of a group */
    TRAIT_FILTER,  /* these three go by the dimension where they are largest */
    TRAIT_STRIDE,
    TRAIT_DILATION,
    TRAIT_PADDING,
    TRAIT_COUNT,
};

enum alignment_kind { ALIGNMENT_AMPLE, ALIGNMENT_16, ALIGNMENT_POOR, ALIGNMENT_KINDS };
enum group_kind { GROUPS_ONE, GROUPS_EVEN, GROUPS_ODD, GROUPS_DEPTHWISE, GROUP_KINDS };
enum channel_kind {
    CHANNELS_ONE,
    CHANNELS_FEW, /* 2 to 4 */
    CHANNELS_RAGGED,
    CHANNELS_BY_8,
    CHANNELS_BY_32,
    CHANNEL_KINDS,
};
enum filter_kind { FILTER_1, FILTER_2, FILTER_3, FILTER_TO_5, FILTER_LARGER, FILTER_KINDS };
enum padding_kind {
    PADDING_NONE,
    PADDING_WITHIN,
    PADDING_BEYOND, /* some outputs see nothing else */
    PADDING_ASYMMETRIC,
    PADDING_KINDS,
};
enum { STRIDE_KINDS = 3, DILATION_KINDS = 2 }; /* 1, 2, ...; the last stands for more too */

static bool row_is_valid(const struct row *row, const void *context)
{
    (void)context;
    const int32_t *trait = row->value;
    /* Several groups of one channel are depthwise, and a depthwise case has several channels. */
    return !(trait[TRAIT_GROUPS] != GROUPS_ONE && trait[TRAIT_INPUTS] == CHANNELS_ONE) &&
           !(trait[TRAIT_FILTER] == FILTER_1 && trait[TRAIT_PADDING] == PADDING_WITHIN);
}

const struct factors trait_factors = {
    .count = TRAIT_COUNT,
    .size =
        {
            [TRAIT_OP] = OP_COUNT,
            [TRAIT_DTYPE] = WIDE_FLOAT_COUNT,
            [TRAIT_LAYOUT] = LAYOUT_COUNT,
            [TRAIT_RANK] = RANK_MAX,
            [TRAIT_GAP] = GAP_KIND_COUNT,
            [TRAIT_ALIGN] = ALIGNMENT_KINDS,
            [TRAIT_GROUPS] = GROUP_KINDS,
            [TRAIT_INPUTS] = CHANNEL_KINDS,
            [TRAIT_OUTPUTS] = CHANNEL_KINDS,
            [TRAIT_FILTER] = FILTER_KINDS,
            [TRAIT_STRIDE] = STRIDE_KINDS,
            [TRAIT_DILATION] = DILATION_KINDS,
            [TRAIT_PADDING] = PADDING_KINDS,
        },
    .clusters = (const uint64_t[]){1U << TRAIT_GROUPS | 1U << TRAIT_INPUTS,
                                   1U << TRAIT_FILTER | 1U << TRAIT_PADDING, 0},
    .valid = row_is_valid,
};

static int32_t alignment_kind_of(int64_t align)
{
    if (align == 16)
        return ALIGNMENT_16;
    return align < 16 ? ALIGNMENT_POOR : ALIGNMENT_AMPLE;
}

static int32_t group_kind_of(const struct conv_case *conv)
{
    if (conv->groups == 1)
        return GROUPS_ONE;
    if (conv->groups == conv->c)
        return GROUPS_DEPTHWISE;
    return conv->groups % 2 ? GROUPS_ODD : GROUPS_EVEN;
}

static int32_t channel_kind_of(int64_t channels)
{
    if (channels <= 4)
        return channels == 1 ? CHANNELS_ONE : CHANNELS_FEW;
    if (channels % 8)
        return CHANNELS_RAGGED;
    return channels % 32 ? CHANNELS_BY_8 : CHANNELS_BY_32;
}

static int32_t filter_kind_of(int64_t filter)
{
    if (filter <= 3)
        return FILTER_1 + (int32_t)filter - 1;
    return filter <= 5 ? FILTER_TO_5 : FILTER_LARGER;
}

static int32_t padding_kind_of(const struct conv_case *conv)
{
    if (case_is_asymmetric(conv))
        return PADDING_ASYMMETRIC;
    int32_t kind = PADDING_NONE;
    for (int d = 0; d < conv->rank; d++) {
        if (conv->pad_before[d] >= case_filter_extent(conv, d))
            kind = PADDING_BEYOND;
        else if (conv->pad_before[d] && kind == PADDING_NONE)
            kind = PADDING_WITHIN;
    }
    return kind;
}

struct row traits_of(const struct conv_case *conv)
{
    int32_t groups = group_kind_of(conv);
    return (struct row){{
        [TRAIT_OP] = (int32_t)conv->op,
        [TRAIT_DTYPE] = (int32_t)conv->dtype,
        [TRAIT_LAYOUT] = (int32_t)conv->layout,
        [TRAIT_RANK] = conv->rank - 1,
        [TRAIT_GAP] = (int32_t)gap_kind_of(conv),
        [TRAIT_ALIGN] = alignment_kind_of(conv->align),
        [TRAIT_GROUPS] = groups,
        [TRAIT_INPUTS] =
            channel_kind_of(groups == GROUPS_DEPTHWISE ? conv->c : conv->c / conv->groups),
        [TRAIT_OUTPUTS] = channel_kind_of(conv->k / conv->groups),
        [TRAIT_FILTER] = filter_kind_of(largest_of(conv->filter, conv->rank)),
        [TRAIT_STRIDE] = (int32_t)MIN(largest_of(conv->stride, conv->rank), STRIDE_KINDS) - 1,
        [TRAIT_DILATION] = (int32_t)MIN(largest_of(conv->dilation, conv->rank), DILATION_KINDS) - 1,
        [TRAIT_PADDING] = padding_kind_of(conv),
    }};
}

static int64_t draw_channels(struct random *random, int32_t kind)
{
    switch (kind) {
    case CHANNELS_FEW:
        return DRAW(random, 2, 3, 4, 4);
    case CHANNELS_RAGGED:
        return DRAW(random, 5, 6, 7, 9, 12, 17, 31, 33);
    case CHANNELS_BY_8:
        return DRAW(random, 8, 8, 16, 16, 24, 40);
    case CHANNELS_BY_32:
        return DRAW(random, 32, 32, 64);
    default:
        return 1;
    }
}

static void draw_groups(struct random *random, const int32_t trait[], struct conv_case *conv)
{
    int64_t inputs = draw_channels(random, trait[TRAIT_INPUTS]);
    if (trait[TRAIT_GROUPS] == GROUPS_DEPTHWISE) {
        conv->groups = inputs;
        inputs = 1;
    } else if (trait[TRAIT_GROUPS] != GROUPS_ONE) {
        conv->groups =
            trait[TRAIT_GROUPS] == GROUPS_ODD ? DRAW(random, 3, 3, 5, 7) : DRAW(random, 2, 4, 6, 8);
    }
    conv->c = conv->groups * inputs;
    conv->k = conv->groups * draw_channels(random, trait[TRAIT_OUTPUTS]);
}

static void draw_padding(struct random *random, int32_t kind, struct conv_case *conv, int d)
{
    int64_t extent = case_filter_extent(conv, d);
    if (kind == PADDING_BEYOND)
        conv->pad_before[d] = extent + random_below(random, 2);
    else if (kind != PADDING_NONE)
        conv->pad_before[d] = extent / 2;
    conv->pad_after[d] = conv->pad_before[d];
    if (kind == PADDING_ASYMMETRIC)
        (draw_chance(random, 50) ? conv->pad_before : conv->pad_after)[d]++;
}

static void draw_geometry(struct random *random, const int32_t trait[], struct conv_case *conv)
{
    int64_t filter = trait[TRAIT_FILTER] + 1, stride = trait[TRAIT_STRIDE] + 1;
    int64_t dilation = trait[TRAIT_DILATION] ? draw_between(random, 2, 3) : 1;
    if (trait[TRAIT_FILTER] >= FILTER_TO_5)
        filter = trait[TRAIT_FILTER] == FILTER_TO_5 ? DRAW(random, 4, 5, 5) : DRAW(random, 6, 7, 7);
    if (stride == STRIDE_KINDS)
        stride += random_below(random, 2);

    /* One dimension carries the traits. The others mostly follow, as special kernels require. */
    int64_t carrier = random_below(random, conv->rank);
    bool uniform = draw_chance(random, 60);
    for (int d = 0; d < conv->rank; d++) {
        bool follows = uniform || d == carrier;
        conv->filter[d] = follows ? filter : draw_between(random, 1, filter);
        conv->stride[d] = follows ? stride : draw_between(random, 1, stride);
        conv->dilation[d] = follows ? dilation : 1;
        draw_padding(random, trait[TRAIT_PADDING], conv, d);
        conv->in[d] = least_input(conv, d) + draw_between(random, 1, 48 >> conv->rank);
    }
}

struct conv_case traits_draw_case(const struct row *row, struct random *random)
{
    const int32_t *trait = row->value;
    struct conv_case conv = case_default((enum op)trait[TRAIT_OP], (enum dtype)trait[TRAIT_DTYPE],
                                         trait[TRAIT_RANK] + 1);
    conv.layout = conv.wlayout = conv.ylayout = (enum layout)trait[TRAIT_LAYOUT];
    conv.n = draw_between(random, trait[TRAIT_GAP] == GAP_BATCH ? 2 : 1, 3);
    draw_groups(random, trait, &conv);
    draw_geometry(random, trait, &conv);
    draw_gaps(random, (enum gap_kind)trait[TRAIT_GAP], &conv);
    if (trait[TRAIT_ALIGN] != ALIGNMENT_AMPLE)
        conv.align =
            trait[TRAIT_ALIGN] == ALIGNMENT_16 ? 16 : draw_poor_alignment(random, conv.dtype);
    return conv;
}
