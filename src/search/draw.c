#include "search/draw.h"

bool draw_chance(struct random *random, int percent)
{
    return random_below(random, 100) < percent;
}

int64_t draw_between(struct random *random, int64_t low, int64_t high)
{
    return low + random_below(random, high - low + 1);
}

int64_t draw_logarithmic(struct random *random, int64_t low, int64_t high)
{
    int doublings = 1;
    while (low << doublings < high)
        doublings++;
    int64_t start = low << random_below(random, doublings);
    return draw_between(random, start, MIN(2 * start, high));
}

int64_t draw_near_power(struct random *random, int largest_exponent)
{
    int64_t power = (int64_t)1 << draw_between(random, 1, largest_exponent);
    return power + draw_between(random, -1, 1);
}

static enum dtype draw_dtype(struct random *random)
{
    int64_t total = 0;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        total += dtype_traits(dtype)->weight;
    enum dtype dtype = 0;
    for (int64_t rest = random_below(random, total); rest >= dtype_traits(dtype)->weight; dtype++)
        rest -= dtype_traits(dtype)->weight;
    return dtype;
}

struct conv_case draw_kind(struct random *random)
{
    enum op op = (enum op)random_below(random, OP_COUNT);
    enum dtype dtype = draw_dtype(random);
    struct conv_case conv = case_default(op, dtype, (int)DRAW(random, 1, 2, 2, 2, 2, 2, 3, 3));
    conv.layout = conv.wlayout = conv.ylayout = (enum layout)random_below(random, LAYOUT_COUNT);
    return conv;
}

static void draw_gap(struct random *random, enum gap_kind kind, enum layout layout, int rank,
                     int64_t gap[])
{
    if (kind == GAP_ELEMENTS) {
        gap[layout_dimension(layout, rank, 0)] = DRAW(random, 1, 1, 3);
        return;
    }
    int depth = draw_chance(random, 60) ? 1 : (int)draw_between(random, 1, rank);
    gap[kind == GAP_BATCH ? 0 : layout_dimension(layout, rank, depth)] =
        DRAW(random, 1, 3, 4, 8, 8, 8, 16, 64);
}

void draw_gaps(struct random *random, enum gap_kind kind, struct conv_case *conv)
{
    if (kind == GAP_NONE)
        return;
    int64_t spared = DRAW(random, TENSOR_X, TENSOR_Y, TENSOR_W, TENSOR_W);
    if (spared != TENSOR_X)
        draw_gap(random, kind, conv->layout, conv->rank, conv->xgap);
    if (spared != TENSOR_Y)
        draw_gap(random, kind, conv->ylayout, conv->rank, conv->ygap);
}

static enum gap_kind kind_of_gap(enum layout layout, int rank, const int64_t gap[])
{
    if (gap[layout_dimension(layout, rank, 0)])
        return GAP_ELEMENTS;
    for (int dimension = 1; dimension < rank + 2; dimension++)
        if (gap[dimension])
            return GAP_ROWS;
    return gap[0] ? GAP_BATCH : GAP_NONE;
}

enum gap_kind gap_kind_of(const struct conv_case *conv)
{
    enum gap_kind x = kind_of_gap(conv->layout, conv->rank, conv->xgap);
    enum gap_kind y = kind_of_gap(conv->ylayout, conv->rank, conv->ygap);
    return MAX(x, y);
}

int64_t draw_poor_alignment(struct random *random, enum dtype dtype)
{
    int64_t align = DRAW(random, 2, 2, 4, 8);
    return MAX(align, dtype_traits(dtype)->bytes);
}

bool draw_with_words(struct random *random, const struct space *words, struct conv_case *conv,
                     struct error *reason)
{
    if (space_is_empty(words))
        return true;
    struct space space = space_from_case(conv);
    space_override(&space, words);
    bool valid = space_draw(&space, random_next(random), conv, reason);
    space_free(&space);
    return valid;
}

int64_t least_input(const struct conv_case *conv, int dimension)
{
    return MAX(1, case_filter_extent(conv, dimension) - conv->pad_before[dimension] -
                      conv->pad_after[dimension]);
}
