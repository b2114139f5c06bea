#include "target/host/host_kernels.h"

#include "spec/engine_name.h"
#include "spec/epilogue.h"

#include <stdarg.h>
#include <stdio.h>

enum { TILE = 8, VECTOR_BYTES = 16, NAME_BYTES = 160 };

__attribute__((format(printf, 2, 3))) static void launch(const struct kernel_listener *listener,
                                                         const char *format, ...)
{
    char name[NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    listener->launched(listener->context, name);
}

static const char *grouping(const struct conv_case *conv)
{
    if (conv->groups == 1)
        return "dense";
    if (conv->groups == conv->c)
        return "depthwise";
    return conv->groups % 2 ? "oddgroups" : "groups";
}

/* What the filter's positions have in common, over all spatial dimensions. */
struct filter_traits {
    bool single, padded, strided, dilated;
};

static struct filter_traits filter_traits_of(const struct conv_case *conv)
{
    struct filter_traits traits = {.single = true};
    for (int d = 0; d < conv->rank; d++) {
        traits.single &= conv->filter[d] == 1;
        traits.padded |= conv->pad_before[d] > 0 || conv->pad_after[d] > 0;
        traits.strided |= conv->stride[d] > 1;
        traits.dilated |= conv->dilation[d] > 1 && conv->filter[d] > 1;
    }
    return traits;
}

static void launch_loads(const struct kernel_listener *listener, const struct conv_case *conv,
                         struct filter_traits traits)
{
    if (conv->layout != conv->wlayout)
        launch(listener, "host_transpose_filter_%s", dtype_name(conv->dtype));
    if (traits.padded)
        launch(listener, "host_pad_%dd%s", conv->rank, case_is_asymmetric(conv) ? "_unequal" : "");
    if (traits.strided || traits.dilated)
        launch(listener, "host_gather_%s%s%s", op_name(conv->op), traits.strided ? "_strided" : "",
               traits.dilated ? "_dilated" : "");
}

static void launch_remainders(const struct kernel_listener *listener, const struct conv_case *conv,
                              const char *family)
{
    int64_t c = conv->c / conv->groups % TILE, k = conv->k / conv->groups % TILE;
    if (c > 0 && k > 0)
        launch(listener, "host_%s_%s_corner_%dx%d", family, op_name(conv->op), (int)c, (int)k);
    else if (c > 0 || k > 0)
        launch(listener, "host_%s_%s_edge_%s", family, op_name(conv->op), c > 0 ? "c" : "k");
}

void host_kernels_trace(const struct kernel_listener *listener, const struct conv_case *conv,
                        const struct plan *plan)
{
    if (!listener)
        return;
    struct family family = plan_family(plan->name);
    struct filter_traits traits = filter_traits_of(conv);
    launch_loads(listener, conv, traits);

    struct engine_choice choice;
    for (int i = 0; engine_name_parse(plan, &choice) && i < choice.knob_count; i++)
        launch(listener, "host_%s_knob%d_%d", family.name, choice.knobs[i].type,
               (int)choice.knobs[i].value);
    launch(listener, "host_%s_%s_%s_%s_%s%s%s%s", family.name, op_name(conv->op),
           dtype_name(conv->dtype), layout_name(conv->layout), grouping(conv),
           traits.single ? "_1x1" : "", conv->mode == MODE_CONV ? "_flipped" : "",
           conv->align < VECTOR_BYTES ? "_unaligned" : "");
    launch_remainders(listener, conv, family.name);
    if (case_is_fused(conv))
        launch(listener, "host_epilogue_%s_%s%s", residual_vocabulary.names[conv->residual],
               activation_vocabulary.names[conv->activation], conv->bias ? "_bias" : "");
    launch(listener, "host_store_%s%s%s", dtype_name(conv->outtype),
           conv->beta != 0 ? "_blend" : "", case_is_gapped(conv) ? "_gapped" : "");
}
