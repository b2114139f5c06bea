#include "oracle/thin.h"

#include "base/memory.h"
#include "oracle/walk.h"

enum { STRADDLES_MAX = 1 << 20 }; /* keeps an absurd dilation from stalling the worker */

/* Moves the ends of a spatial axis of the thinned tensor inwards, past what meets only
 * padding. A tap is live if wgrad sums something for it; a position of y, if fwd does. */
static void find_live_ends(struct buffer_axis *axis, enum op op, const struct dimension *d)
{
    enum op summing_op = op == OP_WGRAD ? OP_FWD : OP_WGRAD;
    int64_t step = op == OP_WGRAD ? d->stride : d->dilation;
    int64_t sweep = op == OP_WGRAD ? (d->filter - 1) * d->dilation : (d->out - 1) * d->stride;
    int64_t first;
    int64_t overlapping = steps_within(sweep - d->pad, step, axis->size, d->in + sweep, &first);
    if (overlapping == 0)
        return;
    /* A window that overlaps the input may still straddle it. */
    int64_t last = first + overlapping - 1;
    for (int i = 0; i < STRADDLES_MAX && first < last && !run_of(summing_op, d, first).count; i++)
        first++;
    for (int i = 0; i < STRADDLES_MAX && first < last && !run_of(summing_op, d, last).count; i++)
        last--;
    bool reversed = op != OP_WGRAD && d->w_stride < 0;
    axis->first_live = reversed ? axis->size - 1 - last : first;
    axis->last_live = reversed ? axis->size - 1 - first : last;
}

/* Marks the anchors of op_filter_operand, and returns how many one output can meet. */
static double mark_anchors(struct problem *problem, int rank)
{
    enum op op = problem->geometry.op;
    struct buffer *buffer = &problem->buffers[op_filter_operand(op)];
    int kept_dimension = op == OP_FWD ? 0 : 1;
    int64_t terms = 1;
    double corners = 1;
    for (int i = buffer->axis_count - 1; i >= 0; i--) {
        struct buffer_axis *axis = &buffer->axes[i];
        if (axis->dimension == kept_dimension)
            continue;
        axis->term_step = terms;
        axis->last_live = axis->size - 1;
        if (axis->dimension >= 2)
            find_live_ends(axis, op,
                           &problem->geometry.spatial[axis->dimension - 2 + RANK_MAX - rank]);
        terms *= axis->size;
        corners *= 2;
    }
    return corners + log2((double)terms) + log2((double)buffer->span) + 2;
}

bool thin_inputs(struct problem *problem, int rank, double limit, double *deviation)
{
    struct buffer *image = &problem->buffers[op_image_operand(problem->geometry.op)];
    struct buffer *filter = &problem->buffers[op_filter_operand(problem->geometry.op)];
    double terms = (double)problem->terms, mean_square = 6.25;

    /* Of products of +-1 and +-2, the positive part has mean 1.125 and variance 1.86. */
    image->fill = filter->fill = FILL_SMALL;
    if (MIN(4 * terms, 1.125 * terms + THIN_MARGIN * sqrt(1.86 * terms)) > limit) {
        image->fill = filter->fill = FILL_ONES;
        mean_square = 1;
    }
    if (MIN(terms, terms / 2 + THIN_MARGIN * sqrt(terms / 4)) > limit) {
        double room = limit - mark_anchors(problem, rank);
        if (room < 1)
            return false;
        /* The positive products are now rare events: solve mean + margin * sqrt(mean) = room. */
        double mean = pow(sqrt(room + THIN_MARGIN * THIN_MARGIN / 4) - THIN_MARGIN / 2, 2);
        mean_square = MIN(2 * mean / terms, 1);
        filter->thin = (uint32_t)MIN(ceil((1 - mean_square) * 0x1p32), UINT32_MAX);
    }
    *deviation = sqrt(terms * mean_square);
    return true;
}
