#include "worker/recognise.h"

#include "base/text.h"
#include "oracle/activation.h"
#include "oracle/verdict.h"
#include "spec/epilogue.h"
#include "worker/arena.h"

#include <stdio.h>

enum { PLAIN_CASES = 12, ENOUGH_CASES = 3, BORROWED_BYTES_MAX = 1 << 22 };

struct family_key {
    char text[PLAN_NAME_MAX + 32];
};

/* cuDNN numbers its engines afresh for each shape of graph. */
static struct family_key key_of(const struct conv_case *conv, const struct plan *plan)
{
    struct family_key key;
    snprintf(key.text, sizeof key.text, "%d %d %d %d %d%d%d%d%d%d %s", conv->op, conv->dtype,
             conv->outtype, conv->compute, conv->scale, conv->residual != RESIDUAL_NONE,
             (int)conv->bias, conv->activation, (int)conv->outscale, (int)conv->amax,
             plan_family(plan->name).name);
    return key;
}

void recognise_recall(struct lane *lane, const struct conv_case *conv, struct candidate *candidate)
{
    struct numerics *numerics = &candidate->numerics;
    if (numerics->algorithm_known)
        return;
    struct recognised *recognised = &lane->worker->recognised;
    struct family_key key = key_of(conv, &candidate->plan);
    size_t number;
    pthread_mutex_lock(&recognised->lock);
    if (interner_find(&recognised->keys, key.text, strlen(key.text), &number)) {
        numerics->algorithm = recognised->algorithms.items[number];
        numerics->algorithm_known = true;
    }
    pthread_mutex_unlock(&recognised->lock);
}

static void remember(struct recognised *recognised, struct family_key key, enum algorithm algorithm)
{
    bool added;
    pthread_mutex_lock(&recognised->lock);
    interner_add(&recognised->keys, key.text, strlen(key.text), &added);
    if (added)
        ARRAY_PUSH(&recognised->algorithms, algorithm);
    pthread_mutex_unlock(&recognised->lock);
}

/* The same steps, with nothing in them that makes fractions, which are the mark of a transform. */
static void adopt_epilogue(struct conv_case *conv, const struct conv_case *like)
{
    for (enum key key = KEY_OUTTYPE; key <= KEY_MIDTYPE; key++)
        key_set(conv, key, 0, key_get(like, key, 0));
    key_reset(conv, KEY_ZSCALE);
    conv->slope = 2;
    if (activation_is_curved(conv->activation))
        conv->activation = ACTIVATION_RELU;
    case_reset_idle_keys(conv);
}

/* Round sizes and nothing unusual, in each shape that some transform insists on. */
static struct conv_case plain_case(const struct conv_case *like, int number)
{
    struct conv_case conv = case_default(like->op, like->dtype, (const int[]){2, 3, 1}[number / 4]);
    conv.compute = like->compute;
    adopt_epilogue(&conv, like);
    conv.layout = conv.wlayout = conv.ylayout = number & 2 ? LAYOUT_NHWC : LAYOUT_NCHW;
    conv.n = 2;
    conv.c = conv.k = 16;
    for (int d = 0; d < conv.rank; d++) {
        conv.in[d] = conv.rank == 3 ? 8 : 16;
        conv.filter[d] = number & 1 ? 5 : 3;
        conv.pad_before[d] = conv.pad_after[d] = conv.filter[d] / 2;
    }
    return conv;
}

/* For a family that refuses every plain_case: the suspect's window, and nothing else unusual. */
static struct conv_case borrowed_case(const struct conv_case *like)
{
    struct conv_case conv = *like;
    conv.n = 2;
    conv.c = conv.k = 4;
    conv.groups = 1;
    conv.align = 256;
    conv.alpha = 1;
    conv.beta = 0;
    conv.data = DATA_EXACT;
    adopt_epilogue(&conv, like);
    memset(conv.xgap, 0, sizeof conv.xgap);
    memset(conv.ygap, 0, sizeof conv.ygap);
    return conv;
}

static bool build_named(struct lane *lane, const struct plan *plan, const char *name,
                        struct candidate *candidate)
{
    const struct target_lane *target = &lane->target;
    struct outcome outcome;
    *candidate = (struct candidate){.plan = *plan};
    string_copy(candidate->plan.name, sizeof candidate->plan.name, name);
    return target->library->resolve(target->planner, candidate, &outcome) &&
           target->library->build(target->planner, candidate, &outcome);
}

/* The spare lane runs while its parent holds the gate, so it cannot wait to have the device
 * alone, which the large arena requires. */
static bool fits_own_blocks(const struct lane *lane, const struct conv_case *conv,
                            const struct candidate *candidate)
{
    return MAX(candidate->workspace_bytes, 2 * case_tensor_bytes(conv)) <
           lane->worker->lane_budget / 2 - 2 * WORKSPACE_GUARD;
}

/* False if the family does not run this case. */
static bool try_case(struct lane *lane, const struct conv_case *conv, const struct plan *plan,
                     enum algorithm *algorithm)
{
    struct candidate candidate;
    struct stage stage;
    struct outcome outcome;
    struct subject subject = lane_subject(lane, conv, plan);
    lane_show(lane, PHASE_BUILD);
    lane_show_plan(lane, plan, 0);
    lane->target.library->open_case(lane->target.planner, conv);
    bool ran = !filter_skips(&lane->worker->filter, NULL, &subject, &outcome) &&
               (build_named(lane, plan, plan->name, &candidate) ||
                build_named(lane, plan, plan_family(plan->name).name, &candidate)) &&
               fits_own_blocks(lane, conv, &candidate) &&
               stage_open(&stage, lane, conv, candidate.workspace_bytes, &outcome) &&
               stage_fit_workspace(&stage, candidate.workspace_bytes, &outcome);
    if (ran) {
        struct tally tally;
        lane_show(lane, PHASE_EXECUTE);
        lane_show_plan(lane, plan, 1);
        ran = stage_check(&stage, &candidate, 0, 0, &outcome);
        lane_wait(lane, &tally, 1);
        *algorithm = verdict_recognise(&stage.problem, conv->compute, &stage.reference,
                                       &candidate.numerics, &tally);
    }
    lane->target.library->close_case(lane->target.planner);
    return ran;
}

/* False if no benign case ran, and nothing was learnt. */
static bool try_family(struct lane *lane, const struct conv_case *like, const struct plan *plan,
                       enum algorithm *worst)
{
    int ran = 0;
    *worst = ALGORITHM_DIRECT;
    for (int number = 0; number < PLAIN_CASES && ran < ENOUGH_CASES; number++) {
        struct conv_case conv = plain_case(like, number);
        enum algorithm algorithm;
        if (try_case(lane, &conv, plan, &algorithm)) {
            *worst = MAX(*worst, algorithm);
            ran++;
        }
    }
    struct conv_case conv = borrowed_case(like);
    return ran > 0 ||
           (case_validate(&conv, NULL) && case_tensor_bytes(&conv) <= BORROWED_BYTES_MAX &&
            try_case(lane, &conv, plan, worst));
}

/* The lane's own planner and memory are in use, so a second lane stands in its place. */
static struct lane *open_spare(struct lane *lane)
{
    arena_relax(lane); /* or --free-mem would leave every transform unrecognised */
    if (!lane->spare) {
        /* Its parent has entered the gate for it. Benign cases are not trials, so it injects
         * nothing. */
        struct lane spare = {
            .worker = lane->worker, .slot = lane->slot, .build = lane->build, .entered = true};
        struct error ignored;
        lane_show(lane, PHASE_LOAD);
        if (!lane->worker->target.open_lane(&lane->worker->target, &spare.target, &ignored))
            return NULL;
        lane->spare = memory_allocate(1, sizeof spare);
        *lane->spare = spare;
    }
    return lane->spare;
}

bool recognise_suspects(const struct stage *stage, const struct candidate *candidate,
                        const struct tally *tally)
{
    struct numerics widest = candidate->numerics;
    widest.algorithm = ALGORITHM_WINOGRAD;
    return !candidate->numerics.algorithm_known && dtype_is_wide_float(stage->conv->dtype) &&
           dtype_is_wide_float(stage->conv->outtype) &&
           magnitude_value(tally->sums.max_error) <= stage_bound(stage, &widest).allowed;
}

bool recognise_excuse(struct stage *stage, struct candidate *candidate)
{
    recognise_recall(stage->lane, stage->conv, candidate);
    struct lane *spare = candidate->numerics.algorithm_known ? NULL : open_spare(stage->lane);
    if (spare) {
        enum algorithm algorithm;
        if (try_family(spare, stage->conv, &candidate->plan, &algorithm))
            remember(&stage->lane->worker->recognised, key_of(stage->conv, &candidate->plan),
                     algorithm);
        recognise_recall(stage->lane, stage->conv, candidate);
    }
    return candidate->numerics.algorithm != ALGORITHM_DIRECT;
}
