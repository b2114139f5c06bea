#include "search/mutate.h"

#include "search/draw.h"
#include "search/fuse.h"
#include "search/generate.h"
#include "spec/epilogue.h"

typedef void (*mutation)(struct random *random, struct conv_case *conv);

static void set_channels(struct conv_case *conv, int64_t groups, int64_t inputs, int64_t outputs)
{
    conv->groups = groups;
    conv->c = groups * inputs;
    conv->k = groups * outputs;
}

static void set_window(struct conv_case *conv, int d, int64_t filter, int64_t stride,
                       int64_t dilation, bool padded)
{
    conv->filter[d] = filter;
    conv->stride[d] = stride;
    conv->dilation[d] = filter > 1 ? dilation : 1;
    conv->pad_before[d] = conv->pad_after[d] = padded ? (filter - 1) * conv->dilation[d] / 2 : 0;
}

/* The 8-bit floats have runtime-compiled plans only. */
static void change_types(struct random *random, struct conv_case *conv)
{
    enum dtype dtype = (enum dtype)DRAW(random, DTYPE_F16, DTYPE_F16, DTYPE_F16, DTYPE_F16,
                                        DTYPE_F16, DTYPE_BF16, DTYPE_BF16, DTYPE_BF16, DTYPE_F32,
                                        DTYPE_F32, DTYPE_F32, DTYPE_F64, DTYPE_I8);
    case_set_dtype(conv, dtype);
    key_reset(conv, KEY_OUTTYPE);
    key_reset(conv, KEY_MIDTYPE);
    const struct dtype_traits *traits = dtype_traits(conv->dtype);
    if (traits->computes_in_itself && draw_chance(random, 55))
        conv->compute = conv->dtype;
    if (dtype_is_integer(conv->dtype)) {
        conv->layout = conv->wlayout = conv->ylayout = LAYOUT_NHWC;
        conv->outtype = draw_chance(random, 35) ? DTYPE_F32 : conv->dtype;
    }
    conv->align = MAX(conv->align, traits->bytes);
}

static void change_op(struct random *random, struct conv_case *conv)
{
    conv->op = (enum op)((conv->op + draw_between(random, 1, OP_COUNT - 1)) % OP_COUNT);
}

static void change_layout(struct random *random, struct conv_case *conv)
{
    enum layout other = conv->layout == LAYOUT_NCHW ? LAYOUT_NHWC : LAYOUT_NCHW;
    if (draw_chance(random, 85))
        conv->layout = conv->wlayout = conv->ylayout = other;
    else
        key_set(conv, draw_chance(random, 50) ? KEY_WLAYOUT : KEY_YLAYOUT, 0, other);
}

/* A new dimension has the window of the last one. */
static void change_rank(struct random *random, struct conv_case *conv)
{
    int last = conv->rank - 1;
    conv->rank = conv->rank == 2 ? (int)DRAW(random, 1, 3, 3, 3) : 2;
    for (int d = last + 1; d < conv->rank; d++) {
        set_window(conv, d, conv->filter[last], conv->stride[last], conv->dilation[last],
                   conv->pad_before[last] > 0);
        conv->in[d] = draw_between(random, 2, 6);
    }
    key_reset(conv, KEY_XGAP);
    key_reset(conv, KEY_YGAP);
}

/* Kernels are specialised for the windows of networks. */
static void change_window(struct random *random, struct conv_case *conv)
{
    int64_t filter = DRAW(random, 1, 1, 1, 2, 3, 3, 3, 3, 5, 5, 7), stride = DRAW(random, 1, 1, 2);
    int64_t dilation = DRAW(random, 1, 1, 1, 1, 1, 2);
    bool padded = draw_chance(random, 80);
    for (int d = 0; d < conv->rank; d++)
        set_window(conv, d, filter, stride, dilation, padded);
}

static void change_dilation(struct random *random, struct conv_case *conv)
{
    (void)random;
    int64_t dilation = conv->dilation[conv->rank - 1] > 1 ? 1 : 2;
    for (int d = 0; d < conv->rank; d++)
        set_window(conv, d, conv->filter[d], conv->stride[d], dilation, conv->pad_before[d] > 0);
}

/* The direct kernels unroll groups of a few channels. */
static void change_group_width(struct random *random, struct conv_case *conv)
{
    set_channels(conv, conv->groups, DRAW(random, 1, 2, 4), DRAW(random, 1, 2, 4));
}

/* Kernels pack 2 to 16 narrow groups into a tile. */
static void change_groups(struct random *random, struct conv_case *conv)
{
    int64_t style = random_below(random, 100), width = DRAW(random, 2, 4, 4, 8, 8, 16, 16, 32, 32);
    if (style < 25)
        set_channels(conv, 1, DRAW(random, 16, 32, 64, 128), DRAW(random, 16, 32, 64, 128));
    else if (style < 45)
        set_channels(conv, DRAW(random, 8, 16, 16, 24, 32, 64), 1, 1);
    else
        set_channels(conv, DRAW(random, 2, 4, 8, 16, 16), width, width);
}

static void make_first_layer(struct random *random, struct conv_case *conv)
{
    set_channels(conv, 1, DRAW(random, 1, 3, 4, 4, 8), DRAW(random, 16, 32, 64));
    int64_t filter = DRAW(random, 3, 7);
    for (int d = 0; d < conv->rank; d++)
        set_window(conv, d, filter, 2, 1, true);
}

/* The widest load that a kernel can make depends on the channels and on the pointers. */
static void change_alignment(struct random *random, struct conv_case *conv)
{
    if (draw_chance(random, 25)) {
        conv->align = draw_chance(random, 70) ? draw_poor_alignment(random, conv->dtype) : 16;
        return;
    }
    int64_t units[] = {DRAW(random, 1, 2, 4, 8, 16), DRAW(random, 1, 2, 4, 8, 8, 16)};
    set_channels(conv, conv->groups, units[0] * DRAW(random, 1, 3, 5),
                 units[draw_chance(random, 50)] * DRAW(random, 1, 3, 5));
}

static void change_mode(struct random *random, struct conv_case *conv)
{
    (void)random;
    conv->mode = conv->mode == MODE_CONV ? MODE_XCORR : MODE_CONV;
}

static void change_factors(struct random *random, struct conv_case *conv)
{
    if (draw_chance(random, 25))
        conv->alpha = conv->alpha == 1 ? -0.5 : 1;
    else
        conv->beta = conv->beta == 0 ? (double)DRAW(random, 1, -2) : 0;
}

static void change_epilogue(struct random *random, struct conv_case *conv)
{
    bool fuse = conv->op == OP_FWD && (!case_is_fused(conv) || draw_chance(random, 60));
    *conv = case_without_epilogue(conv);
    struct conv_case fused = *conv;
    if (fuse && fuse_layer(random, BUILD_PRECOMPILED, &fused))
        *conv = fused;
}

/* Most kernels refuse a case that is odd in any way, so oddities must not only pile up. */
static void make_ordinary(struct conv_case *conv)
{
    for (enum key key = KEY_WLAYOUT; key <= KEY_BETA; key++)
        if (key != KEY_COMPUTE)
            key_reset(conv, key);
    for (int d = 0; d < conv->rank; d++)
        conv->pad_after[d] = conv->pad_before[d];
}

/* Sizes must not only pile up either, or none could grow and the case stay cheap. */
static void make_small(struct random *random, struct conv_case *conv)
{
    int64_t steps = DRAW(random, 0, 3, 3, 3);
    conv->n = MIN(conv->n, steps ? 2 : 1);
    for (int d = 0; d < conv->rank; d++)
        conv->in[d] = MIN(conv->in[d], least_input(conv, d) + steps * conv->stride[d]);
}

/* Half of the time it stays a multiple of the same vector, as a kernel may need. */
static int64_t resize(struct random *random, int64_t size)
{
    int64_t unit = draw_chance(random, 50) ? MIN(size & -size, 8) : 1, count = size / unit;
    count = draw_chance(random, 35) ? draw_near_power(random, 9)
                                    : DRAW(random, count - 1, count + 1, count / 2, count * 2, 1);
    return MAX(count, 1) * unit;
}

static void resize_batch(struct random *random, struct conv_case *conv)
{
    conv->n = resize(random, conv->n);
}

static void resize_input(struct random *random, struct conv_case *conv)
{
    int64_t *size = &conv->in[random_below(random, conv->rank)];
    *size = resize(random, *size);
}

static void resize_channels(struct random *random, struct conv_case *conv)
{
    int64_t sizes[] = {conv->groups, conv->c / conv->groups, conv->k / conv->groups};
    int64_t which = conv->groups > 1 ? DRAW(random, 0, 0, 1, 2) : DRAW(random, 0, 1, 1, 2, 2);
    sizes[which] = resize(random, sizes[which]);
    set_channels(conv, sizes[0], sizes[1], sizes[2]);
}

static void resize_padding(struct random *random, struct conv_case *conv)
{
    int d = (int)random_below(random, conv->rank);
    int64_t extent = case_filter_extent(conv, d);
    conv->pad_after[d] = DRAW(random, 0, 1, extent / 2, extent - 1, extent, extent + 1);
    if (draw_chance(random, 85))
        conv->pad_before[d] = conv->pad_after[d];
}

static void resize_window(struct random *random, struct conv_case *conv)
{
    enum key key = (enum key)DRAW(random, KEY_FILTER, KEY_STRIDE, KEY_DILATION);
    int d = (int)random_below(random, conv->rank);
    int64_t size = key_get(conv, key, d) + DRAW(random, -1, 1, 1, 2);
    key_set(conv, key, d, MAX(size, 1));
}

static void change_gaps(struct random *random, struct conv_case *conv)
{
    draw_gaps(random, (enum gap_kind)DRAW(random, GAP_BATCH, GAP_ROWS, GAP_ROWS), conv);
}

static void change_data(struct random *random, struct conv_case *conv)
{
    conv->data = (enum data)random_below(random, DATA_COUNT);
}

static bool apply(mutation change, struct random *random, struct conv_case *conv)
{
    change(random, conv);
    for (int d = 0; d < conv->rank; d++)
        conv->in[d] = MAX(conv->in[d], least_input(conv, d));
    return case_validate(conv, NULL);
}

bool mutate_kind(struct random *random, struct conv_case *conv)
{
    static const mutation changes[] = {
        change_types,       change_types,     change_types,     change_types,     change_op,
        change_op,          change_layout,    change_rank,      change_window,    change_window,
        change_window,      change_dilation,  change_groups,    change_groups,    change_groups,
        change_group_width, change_alignment, change_alignment, make_first_layer, change_mode,
        change_factors,     change_epilogue,
    };
    if (draw_chance(random, 50))
        make_ordinary(conv);
    /* Many kernels have a twin for each of these, and few refuse them, so they also ride along. */
    if (draw_chance(random, 20))
        change_mode(random, conv);
    if (draw_chance(random, 12))
        change_factors(random, conv);
    return apply(changes[random_below(random, COUNT_OF(changes))], random, conv);
}

bool mutate_size(struct random *random, struct conv_case *conv)
{
    static const mutation changes[] = {
        resize_batch,    resize_input,   resize_input,     resize_channels, resize_channels,
        resize_channels, resize_padding, resize_padding,   resize_window,   generate_power_step,
        change_gaps,     change_data,    change_alignment, change_factors,
    };
    if (draw_chance(random, 25))
        make_small(random, conv);
    return apply(changes[random_below(random, COUNT_OF(changes))], random, conv);
}
