/* Kernels and their descriptors pack sizes into fields of a few bits, so a limit may lie at any
 * power of two, on any key. A case here is plain and tiny, but for one to three keys that are at a
 * power of two or one to either side. */
#include "search/generate.h"

#include "search/cost.h"
#include "search/draw.h"
#include "spec/key.h"

enum { TRIES = 24, AIMS_MAX = 3, BYTE_EXPONENT = 8 };
static const double SECONDS_MAX = 0.03;

/* Past these exponents a case is no longer cheap, and is left to generate_boundary. */
static const struct sized_key {
    enum key key;
    int exponent_max;
} sized_keys[] = {
    {KEY_N, 16},      {KEY_C, 16},        {KEY_K, 16},        {KEY_GROUPS, 10}, {KEY_IN, 16},
    {KEY_FILTER, 12}, {KEY_FILTER, 12},   {KEY_PAD, 16},      {KEY_PAD, 16},    {KEY_STRIDE, 16},
    {KEY_STRIDE, 16}, {KEY_DILATION, 16}, {KEY_DILATION, 16}, {KEY_XGAP, 16},   {KEY_YGAP, 16},
};

struct power_aim {
    enum key key;
    int64_t value;
};

static struct power_aim draw_aim(struct random *random)
{
    const struct sized_key *sized = &sized_keys[random_below(random, COUNT_OF(sized_keys))];
    int most = draw_chance(random, 40) ? BYTE_EXPONENT : sized->exponent_max;
    return (struct power_aim){sized->key, draw_near_power(random, most)};
}

static void set_spatial(struct random *random, struct power_aim aim, int d, struct conv_case *conv)
{
    if (aim.key != KEY_PAD) {
        key_set(conv, aim.key, d, aim.value);
    } else {
        int64_t sides = draw_chance(random, 85) ? 3 : DRAW(random, 1, 2);
        conv->pad_before[d] = sides & 1 ? aim.value : conv->pad_before[d];
        conv->pad_after[d] = sides & 2 ? aim.value : conv->pad_after[d];
    }
    if (aim.key == KEY_DILATION)
        conv->filter[d] = MAX(conv->filter[d], 2); /* or it would have no effect */
}

/* `side` is the spatial dimension to change, or -1 for all of them. */
static void set_aim(struct random *random, struct power_aim aim, int side, struct conv_case *conv)
{
    int64_t inputs = conv->c / conv->groups, outputs = conv->k / conv->groups;
    switch (aim.key) {
    case KEY_N:
        conv->n = aim.value;
        break;
    case KEY_C:
    case KEY_K:
    case KEY_GROUPS:
        conv->groups = aim.key == KEY_GROUPS ? aim.value : conv->groups;
        conv->c = conv->groups * (aim.key == KEY_C ? aim.value : inputs);
        conv->k = conv->groups * (aim.key == KEY_K ? aim.value : outputs);
        break;
    case KEY_XGAP:
    case KEY_YGAP: {
        enum layout layout = aim.key == KEY_XGAP ? conv->layout : conv->ylayout;
        int place = (int)draw_between(random, 1, conv->rank + 1);
        key_set(conv, aim.key, layout_dimension(layout, conv->rank, place), aim.value);
        conv->n = MAX(conv->n, 2);
        break;
    }
    default:
        for (int d = 0; d < conv->rank; d++)
            if (side < 0 || side == d)
                set_spatial(random, aim, d, conv);
    }
}

/* Grows the input until the filter takes a few steps over it, so that the stride has an effect. */
static void fit_input(struct random *random, struct conv_case *conv)
{
    bool unpadded_fits = draw_chance(random, 50);
    for (int d = 0; d < conv->rank; d++) {
        int64_t least = unpadded_fits ? case_filter_extent(conv, d) : least_input(conv, d);
        if (conv->in[d] < least + conv->stride[d] - 1)
            conv->in[d] = least + conv->stride[d] * DRAW(random, 0, 1, 1, 2);
    }
}

static int draw_side(struct random *random, const struct conv_case *conv)
{
    return draw_chance(random, 25) ? -1 : (int)random_below(random, conv->rank);
}

void generate_power_step(struct random *random, struct conv_case *conv)
{
    struct power_aim aim = draw_aim(random);
    set_aim(random, aim, draw_side(random, conv), conv);
    if (aim.key != KEY_IN)
        fit_input(random, conv);
}

/* Channels that fill vectors are what most kernels need. */
static void draw_plain(struct random *random, struct conv_case *conv)
{
    bool vectorised = draw_chance(random, 65);
    conv->n = DRAW(random, 1, 1, 2);
    conv->c = vectorised ? DRAW(random, 8, 8, 16, 32) : draw_between(random, 1, 4);
    conv->k = vectorised ? DRAW(random, 8, 8, 16, 32) : draw_between(random, 1, 4);
    if (draw_chance(random, 15))
        conv->groups = conv->k = conv->c;
    int64_t filter = DRAW(random, 1, 1, 2, 3, 3);
    bool padded = draw_chance(random, 50);
    for (int d = 0; d < conv->rank; d++) {
        conv->filter[d] = filter;
        conv->pad_before[d] = conv->pad_after[d] = padded ? filter / 2 : 0;
        conv->in[d] = draw_logarithmic(random, 1, 32 >> conv->rank);
    }
    if (draw_chance(random, 10))
        conv->align = MAX((int64_t)1 << draw_between(random, 1, __builtin_ctz(ALIGN_MAX)),
                          dtype_traits(conv->dtype)->bytes);
}

/* The aims are kept while the rest is drawn again, or the cheap ones would crowd out the others. */
bool generate_powers(struct random *random, struct conv_case *conv)
{
    struct conv_case kind = draw_kind(random);
    struct power_aim aims[AIMS_MAX];
    int count = (int)DRAW(random, 1, 1, 1, 2, 2, 2, AIMS_MAX);
    for (int i = 0; i < count; i++)
        aims[i] = draw_aim(random);
    for (int attempt = 0; attempt < TRIES; attempt++) {
        *conv = kind;
        draw_plain(random, conv);
        int side = draw_side(random, conv);
        for (int i = 0; i < count; i++)
            set_aim(random, aims[i], side, conv);
        fit_input(random, conv);
        for (int i = 0; i < count; i++)
            if (aims[i].key == KEY_IN)
                set_aim(random, aims[i], side, conv);
        if (case_validate(conv, NULL) && cost_seconds(conv, BUILD_PRECOMPILED) <= SECONDS_MAX)
            return true;
    }
    return false;
}
