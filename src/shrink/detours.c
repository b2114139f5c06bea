#include "shrink/detours.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "spec/epilogue.h"
#include "spec/key.h"

#include <string.h>

static void set_dtype(struct conv_case *conv, enum dtype dtype)
{
    case_set_dtype(conv, dtype);
    conv->align = MAX(conv->align, dtype_traits(dtype)->bytes);
}

static void flip_layout(struct conv_case *conv)
{
    conv->layout = conv->layout == LAYOUT_NCHW ? LAYOUT_NHWC : LAYOUT_NCHW;
    conv->wlayout = conv->ylayout = conv->layout;
}

static void offer(struct detours *detours, const struct conv_case *original, const char *advice,
                  const struct conv_case *conv)
{
    bool wanted = case_validate(conv, NULL) && !case_equal(conv, original);
    for (size_t i = 0; wanted && i < detours->count; i++)
        wanted = !case_equal(conv, &detours->items[i].conv);
    if (wanted)
        detours->items[detours->count++] =
            (struct detour){advice, *conv,
                            case_epilogue_steps(conv).count < case_epilogue_steps(original).count ||
                                case_is_fused(conv) != case_is_fused(original)};
}

static void offer_other_sizes(struct detours *detours, const struct conv_case *conv,
                              int64_t safe_batch)
{
    struct conv_case other = *conv;
    other.n = safe_batch > 0 && safe_batch < conv->n ? safe_batch : (conv->n + 1) / 2;
    offer(detours, conv, "split the batch", &other);

    other = *conv;
    int64_t multiple = dtype_bytes(conv->dtype) == 1 ? 16 : 8;
    other.c = round_up(conv->c / conv->groups, multiple) * conv->groups;
    other.k = round_up(conv->k / conv->groups, multiple) * conv->groups;
    offer(detours, conv, "pad the channels with zeros", &other);

    other = *conv;
    other.c /= conv->groups;
    other.k /= conv->groups;
    other.groups = 1;
    offer(detours, conv, "run each group as a convolution of its own", &other);

    other = *conv;
    for (int d = 0; d < conv->rank; d++) {
        other.in[d] += conv->pad_before[d] + conv->pad_after[d];
        other.pad_before[d] = other.pad_after[d] = 0;
    }
    offer(detours, conv, "pad the input beforehand", &other);
}

/* What a program has yet to finish must not be rounded to 8 bits on the way. */
static void keep_result_wide(struct conv_case *conv)
{
    if (!dtype_is_wide_float(conv->outtype))
        conv->outtype = DTYPE_F32;
}

static void offer_other_epilogues(struct detours *detours, const struct conv_case *conv)
{
    struct conv_case other = *conv;
    key_reset(&other, KEY_MIDTYPE);
    offer(detours, conv, "keep the virtual tensors in f32", &other);

    other = *conv;
    other.residual = MIN(conv->residual, RESIDUAL_SEPARATE);
    offer(detours, conv, "give the residual a buffer of its own", &other);

    other = *conv;
    other.activation = ACTIVATION_NONE;
    other.outscale = other.amax = 0;
    case_reset_idle_keys(&other);
    keep_result_wide(&other);
    if (conv->activation != ACTIVATION_NONE && case_is_fused(&other))
        offer(detours, conv, "apply the activation, and what follows it, separately", &other);

    other = case_without_epilogue(conv);
    other.alpha = 1;
    keep_result_wide(&other);
    offer(detours, conv, "do not fuse: apply the epilogue separately", &other);
}

struct detours detours_list(const struct conv_case *conv, int64_t safe_batch)
{
    struct detours detours = {0};
    struct conv_case other = *conv;
    memset(other.xgap, 0, sizeof other.xgap);
    memset(other.ygap, 0, sizeof other.ygap);
    other.wlayout = other.ylayout = other.layout;
    other.align = ALIGN_DEFAULT;
    offer(&detours, conv, "copy the tensors, so that they are packed and aligned", &other);

    other = *conv;
    flip_layout(&other);
    offer(&detours, conv, "use the other layout", &other);

    offer_other_sizes(&detours, conv, safe_batch);

    other = *conv;
    enum dtype wider = dtype_traits(conv->dtype)->compute;
    if (!dtype_is_wide_float(conv->dtype))
        other.outtype = wider = DTYPE_F32;
    set_dtype(&other, wider);
    offer(&detours, conv, "compute in a wider type", &other);

    if (case_is_fused(conv))
        offer_other_epilogues(&detours, conv);
    return detours;
}
