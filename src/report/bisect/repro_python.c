/* repro.py, which sends the case through PyTorch. */
#include "report/bisect/repro_values.h"

#include "report/bisect/errata_tag.h"
#include "spec/epilogue.h"
#include "spec/framework.h"
#include "spec/plan_name.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The most that PyTorch declares, however well a tensor is aligned. */
enum { PYTORCH_ALIGNMENT = 32 };

/* z is divided by zscale, so that what is added is a small integer. Within this, f16 holds it. */
enum { ZSCALE_EXPONENT_MAX = 12 };

/* Whether PyTorch reads a list that has the plan, and keeps the plan. */
static bool pytorch_lists(const struct plan *plan)
{
    const struct chooser *chooser = &framework_traits(FRAMEWORK_PYTORCH)->chooser;
    bool listed = false;
    for (int i = 0; i < chooser->list_count; i++)
        listed |= plan->lists >> chooser->lists[i] & 1;
    return listed && !(chooser->drops_down_convert && (plan->notes & NOTE_DOWN_CONVERT_INPUTS));
}

const char *repro_python_obstacle(const struct observation *failure)
{
    const struct conv_case *conv = &failure->conv;
    const struct plan *plan = &failure->trial.plan;
    enum status status = failure->trial.status;
    if (!status_failed(status) || status == STATUS_EXCESSIVE)
        return "does not show a plan's refusal, time or workspace";
    if (trial_is_fence_fault(&failure->trial))
        return "cannot put its tensors beside unmapped memory";
    if (plan_kind_of(plan->name) == PLAN_LEGACY)
        return "does not use the legacy algorithms";
    const char *obstacle = framework_obstacle(FRAMEWORK_PYTORCH, conv, 0);
    if (obstacle)
        return obstacle;
    if (conv->align < PYTORCH_ALIGNMENT)
        return "always aligns its output better than this";
    if (conv->zscale != 0 && abs(ilogb(conv->zscale)) > ZSCALE_EXPONENT_MAX)
        return "is given no z here that would suit so extreme a zscale";
    if (conv->dtype == DTYPE_I8 && (status == STATUS_OVERRUN || status == STATUS_ERROR))
        return "shows neither an overrun nor an error of a quantised layer's plan";
    if (conv->dtype == DTYPE_I8 && plan->uses.by[FRAMEWORK_PYTORCH] != USE_DEFAULT)
        return "runs only its default plan on a quantised layer, and this is another";
    if (plan->uses.by[FRAMEWORK_PYTORCH] == USE_NONE && !pytorch_lists(plan))
        return "never runs this plan on this case, even with benchmark_limit=0";
    return NULL;
}

static void set_python_plan(struct template_values *values, const struct observation *failure)
{
    const struct trial *trial = &failure->trial;
    struct plan_parts plan = plan_parse(trial->plan.name);
    /* After an error PyTorch quietly takes its next plan, unless there is none. */
    bool autotuned =
        !plan_is_heuristics(&trial->plan) &&
        (trial->plan.uses.by[FRAMEWORK_PYTORCH] != USE_DEFAULT || trial->status == STATUS_ERROR);
    template_flag(values, autotuned ? "autotuned" : "default", true);
    template_flag(values, plan.kind == PLAN_ENGINE ? "indexed" : "unindexed", true);
    template_set(values, "operation", "%s", errata_tag_of(&failure->conv).text);
    template_set(values, "index", "%" PRId64, plan.index);
    template_set(values, "knobs", "{");
    for (int i = 0; i < plan.engine.knob_count; i++)
        template_set(values, "knobs", "%s%d: %" PRId64, i ? ", " : "", plan.engine.knobs[i].type,
                     plan.engine.knobs[i].value);
    template_set(values, "knobs", "}");
}

/* A quantised layer has its integers in f32 tensors until they are handed over. */
static void set_data(struct template_values *values, const struct observation *failure)
{
    const struct conv_case *conv = &failure->conv;
    bool quantised = conv->dtype == DTYPE_I8;
    enum dtype dtype = quantised ? DTYPE_F32 : conv->dtype;
    double terms = (double)case_reduction_length(conv);
    /* Up to this, every integer is representable. A plan may keep f32's partial sums in TF32. */
    double limit = ldexp(1, conv->dtype == DTYPE_F32 ? 11 : dtype_precision(dtype));
    /* A term is 2.25 on average, so most sums of magnitudes stay under half the limit. */
    double thinning = ceil(terms * 4.5 / limit);
    template_set(values, "dtype", "%s", dtype_traits(dtype)->torch_name);
    template_flag(values, data_name(quantised ? DATA_EXACT : conv->data), true);
    template_flag(values, "thinned", thinning > 1);
    template_set(values, "thinning", "%.0f", thinning);
    /* Only the trial knows how much rounding this plan is allowed. */
    template_set(values, "error_bound", "%.3g", quantised ? 0 : failure->trial.error_bound);

    template_flag(values, "quantised", quantised);
    template_flag(values, "add_relu", conv->residual == RESIDUAL_SEPARATE);
    template_flag(values, "relu", conv->residual == RESIDUAL_INPLACE);
    template_set(values, "quantised_operator", "conv2d%s",
                 conv->activation == ACTIVATION_RELU ? "_relu" : "");
    /* A sum's deviation is 2.5 * sqrt(terms). This gives ties, and a few results that saturate. */
    template_set(values, "output_scale", "%.0f", ldexp(1, MAX(1, ilogb(2.5 * sqrt(terms) / 32))));
}

static void set_shapes(struct template_values *values, const struct conv_case *conv)
{
    static const char *const names[TENSOR_COUNT] = {"x_size", "w_size", "y_size"};
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        struct shape shape = case_shape(conv, tensor);
        repro_append_list(template_value(values, names[tensor]), shape.size, shape.dims, shape.dims,
                          1);
    }
    repro_set_window(values, conv, conv->rank);
    template_set(values, "output", "%c", names[case_output(conv)][0]);
}

void repro_write_python(const struct observation *failure, const struct repro_setting *setting,
                        struct text *text)
{
    struct template_values values = {0};
    struct conv_case conv = repro_widen(&failure->conv);
    repro_set_common(&values, failure, setting);
    set_shapes(&values, &conv);
    set_data(&values, failure);
    set_python_plan(&values, failure);

    template_set(&values, "format", "%s",
                 conv.layout == LAYOUT_NCHW ? "contiguous_format"
                 : conv.rank == 3           ? "channels_last_3d"
                                            : "channels_last");

    template_flag(&values, "overrun", failure->trial.status == STATUS_OVERRUN);
    template_fill(&values, "repro.py", text);
    template_values_free(&values);
}
