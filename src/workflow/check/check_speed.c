#include "workflow/check/check_speed.h"

#include "spec/epilogue.h"

#include <stdlib.h>
#include <string.h>

enum { SLOW_FACTOR = 3, VARIED_CASES_MAX = 6 };

/* A smaller saving is lost among a program's launches, or on the host in the noise. */
static const double saving_min_us[TARGET_COUNT] = {[TARGET_CUDNN] = 20, [TARGET_HOST] = 10000};

static bool is_timed_default(const struct observation *observation)
{
    return observation->trial.plan.reach == REACH_DEFAULT &&
           observation->trial.status == STATUS_PASS && observation->trial.time_us > 0;
}

/* A plan is timed on one kind of data, and may have failed on the other. */
static bool fails_on_any_data(const observation_list *seen, const struct observation *timed)
{
    for (const struct observation *other = seen->items; other < seen->items + seen->count;
         other++) {
        if (!status_failed(other->trial.status) ||
            strcmp(other->trial.plan.name, timed->trial.plan.name) != 0)
            continue;
        struct conv_case conv = other->conv;
        conv.data = timed->conv.data;
        if (case_equal(&conv, &timed->conv))
            return true;
    }
    return false;
}

static bool is_far_faster(const struct observation *fast, const struct observation *slow,
                          double saving_us)
{
    double fast_us = fast->trial.time_us + fast->trial.spread_us;
    double slow_us = slow->trial.time_us - slow->trial.spread_us;
    return fast->trial.status == STATUS_PASS && fast->trial.time_us > 0 &&
           fast->device == slow->device && slow_us >= SLOW_FACTOR * fast_us &&
           slow_us - fast_us >= saving_us;
}

static void compare_plans(const observation_list *seen, const struct observation *slow,
                          double saving_us, slow_default_list *found)
{
    const struct observation *best = NULL;
    for (const struct observation *other = seen->items; other < seen->items + seen->count; other++)
        if (is_far_faster(other, slow, saving_us) &&
            (!best || other->trial.time_us < best->trial.time_us) &&
            case_equal(&other->conv, &slow->conv) && !fails_on_any_data(seen, other))
            best = other;
    if (best)
        ARRAY_PUSH(found, (struct slow_default){*slow, *best});
}

static struct conv_case in_other_layout(struct conv_case conv)
{
    conv.layout = conv.wlayout = conv.ylayout =
        conv.layout == LAYOUT_NCHW ? LAYOUT_NHWC : LAYOUT_NCHW;
    return conv;
}

static struct conv_case in_wider_dtype(struct conv_case conv)
{
    case_set_dtype(&conv, dtype_bytes(conv.dtype) < dtype_bytes(DTYPE_F32) ? DTYPE_F32 : DTYPE_F64);
    return conv;
}

static void compare_variants(struct runner *runner, const struct observation *slow,
                             double saving_us, slow_default_list *found)
{
    const struct conv_case variants[] = {in_other_layout(slow->conv), in_wider_dtype(slow->conv)};
    struct job jobs[COUNT_OF(variants)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (!case_equal(&variants[i], &slow->conv) && case_validate(&variants[i], NULL))
            jobs[count++] = (struct job){.conv = variants[i],
                                         .selection.rule = "reach=default",
                                         .timed = true,
                                         .probe = true};
    observation_list timed = {0};
    runner_run(runner, jobs, count, slow->device, RUNNER_RERUNS, &timed);
    for (size_t i = 0; i < timed.count; i++)
        if (is_far_faster(&timed.items[i], slow, saving_us))
            ARRAY_PUSH(found, (struct slow_default){*slow, timed.items[i]});
    free(timed.items);
}

static int order_slowest_first(const void *left, const void *right)
{
    const struct observation *a = left, *b = right;
    return (a->trial.time_us < b->trial.time_us) - (a->trial.time_us > b->trial.time_us);
}

slow_default_list check_speed(struct runner *runner, const observation_list *seen)
{
    double saving_us = saving_min_us[runner->run_context.options.pool.target];
    observation_list defaults = {0};
    for (size_t i = 0; i < seen->count; i++)
        if (is_timed_default(&seen->items[i]) && seen->items[i].trial.time_us > saving_us)
            ARRAY_PUSH(&defaults, seen->items[i]);
    if (defaults.count > 0)
        qsort(defaults.items, defaults.count, sizeof *defaults.items, order_slowest_first);

    slow_default_list found = {0};
    enum pool_outcome stop = runner->stop;
    for (size_t i = 0; i < defaults.count; i++) {
        compare_plans(seen, &defaults.items[i], saving_us, &found);
        /* Cases near one that hangs are likely to hang too, and nobody asked for them. */
        if (i < VARIED_CASES_MAX && runner->hangs == 0)
            compare_variants(runner, &defaults.items[i], saving_us, &found);
    }
    if (runner->stop != POOL_INTERRUPTED)
        runner->stop = stop;
    free(defaults.items);
    return found;
}
