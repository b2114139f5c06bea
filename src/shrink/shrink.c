#include "shrink/shrink.h"

#include "shrink/line.h"
#include "spec/epilogue.h"

#include <stdlib.h>

struct descent {
    struct prober *prober;
    struct axes axes;
    struct conv_case best;
    int64_t searched[AXES_MAX]; /* the height at which each axis's last whole search ended */
};

/* An axis through one case, as a line. */
struct track {
    struct shrink_axis axis;
    const struct conv_case *conv;
};

static struct conv_case track_case(const void *context, int64_t position)
{
    const struct track *track = context;
    return axis_case(track->axis, track->conv, position);
}

/* Climbs from the bottom, where cases are cheap and round sizes lie, then bisects. */
static int64_t search_from_below(struct prober *prober, struct line line, int64_t height)
{
    int64_t positions[PROBE_BATCH_MAX] = {0};
    size_t count = 0;
    for (int64_t size = 1; size <= height && size < INT64_MAX / 4;) {
        positions[count++] = size - 1;
        size = size < 4 ? size + 1 : size < 16 ? size * 2 : size * 4;
    }
    size_t found = line_find_failure(prober, line, positions, count, prober->width);
    return line_bisect(prober, line, found > 0 ? positions[found - 1] + 1 : 0,
                       found < count ? positions[found] : height, 1);
}

/* A failure that depends on a remainder comes back at a fixed distance, which single steps
 * never cross. */
static int64_t search_periods(struct prober *prober, struct line line, int64_t failing)
{
    static const int64_t periods[] = {2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128};
    int64_t positions[COUNT_OF(periods)];
    size_t count = 0;
    for (; count < COUNT_OF(periods) && periods[count] <= failing; count++)
        positions[count] = failing - periods[count];
    size_t found = line_find_failure(prober, line, positions, count, prober->width);
    return found < count ? line_bisect(prober, line, 0, positions[found], periods[found]) : failing;
}

static void search_axis(struct descent *descent, size_t index)
{
    struct track track = {descent->axes.items[index], &descent->best};
    struct line line = {track_case, &track};
    int64_t height = axis_height(track.axis, track.conv);
    int64_t position = search_from_below(descent->prober, line, height);
    position = search_periods(descent->prober, line, position);
    if (position < height)
        descent->best = track_case(&track, position);
    descent->searched[index] = axis_height(track.axis, &descent->best);
}

enum probe_each_axis { GLANCE_BOTTOM, GLANCE_STEP };

/* Tries one position on each axis from `first` on, and takes the first that fails. Looking at
 * them all in one list lets a wide prober work ahead. Returns that axis, or their count. */
static size_t probe_each_axis(struct descent *descent, size_t first, enum probe_each_axis where)
{
    struct probe probes[AXES_MAX];
    size_t owners[AXES_MAX], count = 0;
    for (size_t i = first; i < descent->axes.count; i++) {
        struct shrink_axis axis = descent->axes.items[i];
        int64_t height = axis_height(axis, &descent->best);
        if (height == 0)
            continue;
        probes[count].conv = axis_case(axis, &descent->best, where == GLANCE_STEP ? height - 1 : 0);
        owners[count++] = i;
    }
    size_t found = prober_find_failure(descent->prober, probes, count, descent->prober->width);
    if (found == count)
        return descent->axes.count;
    descent->best = probes[found].conv;
    return owners[found];
}

/* Most keys do not matter at all, and one probe each shows it. */
static void drop_whole_axes(struct descent *descent)
{
    for (size_t i = 0; i < descent->axes.count; i++)
        i = probe_each_axis(descent, i, GLANCE_BOTTOM);
}

static void search_primary_axes(struct descent *descent)
{
    for (size_t i = 0; i < descent->axes.count; i++) {
        struct shrink_axis axis = descent->axes.items[i];
        if (axis.primary && axis_height(axis, &descent->best) != descent->searched[i])
            search_axis(descent, i);
    }
}

static void take_single_steps(struct descent *descent)
{
    for (size_t i = 0; i < descent->axes.count; i++) {
        i = probe_each_axis(descent, i, GLANCE_STEP);
        if (i < descent->axes.count)
            search_axis(descent, i);
    }
}

struct conv_case shrink_case(struct prober *prober, const struct conv_case *start,
                             enum shrink_scope scope)
{
    struct descent descent = {.prober = prober, .axes = axes_list(scope), .best = *start};
    struct conv_case before;
    do {
        before = descent.best;
        drop_whole_axes(&descent);
        search_primary_axes(&descent);
        take_single_steps(&descent);
    } while (!prober->stopped && !case_equal(&before, &descent.best));
    return descent.best;
}

static bool has_same_epilogue(const struct conv_case *a, const struct conv_case *b)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key_is_of_epilogue(key) && !key_equal(a, b, key))
            return false;
    return true;
}

/* The bottom of every axis that leaves those keys alone, and the epilogue, without which the plan
 * may not exist. KEY_OP stands for no key. */
static struct conv_case shrink_all_but(const struct conv_case *start, enum key a, enum key b)
{
    struct axes axes = axes_list(SHRINK_EVERYTHING);
    struct conv_case conv = *start;
    for (size_t i = 0; i < axes.count; i++) {
        struct conv_case lower = axis_case(axes.items[i], &conv, 0);
        bool spatial = a >= KEY_IN || b >= KEY_IN;
        bool kept = lower.rank == conv.rank
                        ? key_equal(&lower, &conv, a) && key_equal(&lower, &conv, b)
                        : !spatial;
        if (kept && has_same_epilogue(&lower, &conv) && case_validate(&lower, NULL))
            conv = lower;
    }
    return conv;
}

struct conv_case shrink_leap(struct prober *prober, const struct conv_case *start)
{
    ARRAY(struct probe) probes = {0};
    ARRAY_PUSH(&probes, (struct probe){shrink_all_but(start, KEY_OP, KEY_OP), ANSWER_UNKNOWN});
    for (enum key apart = 0; apart <= KEY_DILATION - KEY_N; apart++) {
        for (enum key key = KEY_N; key + apart <= KEY_DILATION; key++)
            ARRAY_PUSH(&probes,
                       (struct probe){shrink_all_but(start, key, key + apart), ANSWER_UNKNOWN});
    }
    size_t found = prober_find_failure(prober, probes.items, probes.count, 1);
    struct conv_case result = found < probes.count ? probes.items[found].conv : *start;
    free(probes.items);
    return result;
}
