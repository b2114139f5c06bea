#include "report/bisect/repro.h"

#include "base/embedded.h"
#include "report/bisect/errata_tag.h"
#include "report/print/template.h"
#include "spec/framework.h"
#include "spec/operand.h"
#include "spec/plan_name.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The multiply-adds that repro.c's reference may spend on each of its two samples. */
#define REFERENCE_WORK 3e7

/* The most that PyTorch declares, however well a tensor is aligned. */
enum { PYTORCH_ALIGNMENT = 32 };

/* What cuDNN calls each op and its parts. */
static const struct {
    const char *operation, *pass, *function, *algorithm_kind;
    const char *roles[TENSOR_COUNT];
    enum tensor operands[2]; /* in the order of the legacy call */
} ops[OP_COUNT] = {
    [OP_FWD] = {"FORWARD", "FORWARD", "Forward", "Fwd", {"X", "W", "Y"}, {TENSOR_X, TENSOR_W}},
    [OP_DGRAD] = {"BACKWARD_DATA",
                  "BWD_DATA",
                  "BackwardData",
                  "BwdData",
                  {"DX", "W", "DY"},
                  {TENSOR_W, TENSOR_Y}},
    [OP_WGRAD] = {"BACKWARD_FILTER",
                  "BWD_FILTER",
                  "BackwardFilter",
                  "BwdFilter",
                  {"X", "DW", "DY"},
                  {TENSOR_X, TENSOR_Y}},
};

static const char lower_letters[] = "xwy", upper_letters[] = "XWY";

/* cuDNN is given a 1-D case as 2-D with height 1. */
static struct conv_case widen(const struct conv_case *conv)
{
    struct conv_case wide = *conv;
    if (conv->rank > 1)
        return wide;
    wide.rank = 2;
    int64_t *ones[] = {wide.in, wide.filter, wide.stride, wide.dilation};
    int64_t *zeros[] = {wide.pad_before, wide.pad_after, wide.xgap + 2, wide.ygap + 2};
    for (size_t i = 0; i < COUNT_OF(ones); i++) {
        ones[i][1] = ones[i][0];
        ones[i][0] = 1;
        zeros[i][1] = zeros[i][0];
        zeros[i][0] = 0;
    }
    return wide;
}

/* Lists `count` numbers, then `filler` until there are `width`. */
static void set_list(struct template_values *values, const char *name, const int64_t *numbers,
                     int count, int width, int64_t filler)
{
    for (int i = 0; i < width; i++)
        template_set(values, name, "%s%" PRId64, i ? ", " : "", i < count ? numbers[i] : filler);
}

static void set_shapes(struct template_values *values, const struct conv_case *conv, int rank)
{
    static const char *const names[TENSOR_COUNT][4] = {
        {"x_size", "x_stride", "x_name", "x_role"},
        {"w_size", "w_stride", "w_name", "w_role"},
        {"y_size", "y_stride", "y_name", "y_role"},
    };
    struct operand_list operands = case_operands(conv);
    for (enum tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        struct shape shape = operands.by_role[tensor].shape;
        set_list(values, names[tensor][0], shape.size, shape.dims, rank + 2, 1);
        set_list(values, names[tensor][1], shape.stride, shape.dims, rank + 2, 1);
        template_set(values, names[tensor][2], "%s", operands.by_role[tensor].name);
        template_set(values, names[tensor][3], "%s", ops[conv->op].roles[tensor]);
    }
    set_list(values, "pad_before", conv->pad_before, conv->rank, rank, 0);
    set_list(values, "pad_after", conv->pad_after, conv->rank, rank, 0);
    set_list(values, "stride", conv->stride, conv->rank, rank, 1);
    set_list(values, "dilation", conv->dilation, conv->rank, rank, 1);
    template_set(values, "groups", "%" PRId64, conv->groups);
}

static void set_data(struct template_values *values, const struct observation *failure)
{
    const struct conv_case *conv = &failure->conv;
    int precision = dtype_traits(conv->dtype)->precision;
    /* Up to this, every integer is representable. A plan may keep f32's partial sums in TF32. */
    double limit = ldexp(1, conv->dtype == DTYPE_F32 ? 11 : precision);
    /* A term is 2.25 on average, so most sums of magnitudes stay under half the limit. */
    double thinning = ceil((double)case_reduction_length(conv) * 4.5 / limit);
    template_flag(values, data_name(conv->data), true);
    template_flag(values, "thinned", thinning > 1);
    template_set(values, "thinning", "%.0f", thinning);
    template_set(values, "exact_limit", "%.17g", limit);
    template_set(values, "precision", "%d", precision);
    template_set(values, "least_value", "%a",
                 ldexp(1, 4 - dtype_traits(conv->dtype)->max_exponent - precision));

    /* Only the trial knows how much rounding this plan is allowed. */
    template_flag(values, "compared",
                  failure->trial.compared && isfinite(failure->trial.error_bound));
    template_set(values, "error_bound", "%.3g", failure->trial.error_bound);
}

static void set_common(struct template_values *values, const struct observation *failure,
                       const struct repro_setting *setting)
{
    bool unstable = failure->trial.status == STATUS_UNSTABLE;
    template_set(values, "version", "%s", CONVFUZZ_VERSION);
    template_set(values, "case", "%s", case_format(&failure->conv).text);
    template_set(values, "plan", "%s", failure->trial.plan.name);
    template_set(values, "status", "%s", status_name(failure->trial.status));
    environment_describe(&setting->environment, template_value(values, "where"));
    template_set(values, "executions", "%d", MAX(setting->executions, unstable ? 20 : 1));
    template_flag(values, "unstable", unstable);
    set_data(values, failure);
}

static void set_types(struct template_values *values, const struct conv_case *conv)
{
    bool wide = conv->dtype == DTYPE_F64;
    template_set(values, "dims", "%d", conv->rank + 2);
    template_set(values, "element_bytes", "%d", dtype_traits(conv->dtype)->bytes);
    template_set(values, "max_exponent", "%d", dtype_traits(conv->dtype)->max_exponent);
    template_set(values, "align", "%" PRId64, conv->align);
    template_set(values, "output", "%c", upper_letters[case_output(conv)]);
    template_set(values, "scalar", "%s", wide ? "double" : "float");
    template_set(values, "scalar_type", "%s", wide ? "DOUBLE" : "FLOAT");
    template_set(values, "alpha", "%.17g", conv->alpha);
    template_set(values, "beta", "%.17g", conv->beta);
    template_set(values, "data_type", "%s", dtype_traits(conv->dtype)->cudnn_name);
    template_set(values, "compute_type", "%s", dtype_traits(conv->compute)->cudnn_name);
    template_set(values, "mode", "%s",
                 conv->mode == MODE_CONV ? "CUDNN_CONVOLUTION" : "CUDNN_CROSS_CORRELATION");
}

static void set_legacy_plan(struct template_values *values, const struct conv_case *conv,
                            const struct plan_parts *plan)
{
    const enum tensor *operands = ops[conv->op].operands;
    template_set(values, "index", "%" PRId64, plan->index);
    template_set(values, "math_type", "CUDNN_%s", math_cudnn_name(plan->math));
    template_set(values, "filter_format", "CUDNN_TENSOR_%s",
                 conv->wlayout == LAYOUT_NHWC ? "NHWC" : "NCHW");
    template_set(values, "function", "%s", ops[conv->op].function);
    template_set(values, "algorithm_kind", "%s", ops[conv->op].algorithm_kind);
    template_set(values, "first", "%c", lower_letters[operands[0]]);
    template_set(values, "FIRST", "%c", upper_letters[operands[0]]);
    template_set(values, "second", "%c", lower_letters[operands[1]]);
    template_set(values, "SECOND", "%c", upper_letters[operands[1]]);
    template_set(values, "result", "%c", lower_letters[case_output(conv)]);
}

static void set_backend_plan(struct template_values *values, enum op op,
                             const struct plan_parts *plan)
{
    template_flag(values, "backend", true);
    template_flag(values, plan->kind == PLAN_ENGINE ? "indexed" : "heuristics", true);
    template_flag(values, "abbreviated", plan->kind == PLAN_ENGINE && !plan->well_formed);
    template_set(values, "index", "%" PRId64, plan->index);
    template_set(values, "operation", "%s", ops[op].operation);
    template_set(values, "pass", "%s", ops[op].pass);
    for (int i = 0; i < plan->engine.knob_count; i++)
        template_set(values, "knobs", "%schoose_knob(%d, %" PRId64 ")", i ? ", " : "",
                     plan->engine.knobs[i].type, plan->engine.knobs[i].value);
}

static void set_sampling(struct template_values *values, const struct observation *failure)
{
    struct shape shape = case_shape(&failure->conv, case_output(&failure->conv));
    const struct bad_box *bad = &failure->trial.bad;
    double length = (double)case_reduction_length(&failure->conv), box = 1;
    int64_t low[DIMS_MAX] = {0}, high[DIMS_MAX] = {0};
    for (int d = 0; d < shape.dims; d++) {
        int widened = d + (failure->conv.rank == 1 && d == 2);
        low[widened] = bad->count ? bad->low[d] : 0;
        high[widened] = bad->count ? bad->high[d] : shape.size[d] - 1;
        box *= (double)(high[widened] - low[widened] + 1);
    }
    template_flag(values, "sampled", (double)shape.elements * length > 2 * REFERENCE_WORK);
    set_list(values, "bad_low", low, DIMS_MAX, DIMS_MAX, 0);
    set_list(values, "bad_high", high, DIMS_MAX, DIMS_MAX, 0);
    /* A few bad outputs in a large box need a denser sample, though not at any price. */
    double affordable = ceil(box * length / REFERENCE_WORK);
    double dense = fmax(floor((double)bad->count / 8), ceil(affordable / 30));
    template_set(values, "sample_inside", "%.0f",
                 bad->count ? fmin(affordable, dense) : affordable);
    template_set(values, "sample_outside", "%.0f",
                 ceil((double)shape.elements * length / REFERENCE_WORK));
}

static void set_limits(struct template_values *values, const struct observation *failure,
                       const struct repro_setting *setting)
{
    enum status status = failure->trial.status;
    bool refusal = status == STATUS_UNSUPPORTED || status == STATUS_NOPLAN;
    template_set(values, "on_refusal", "%s", refusal ? "FAILED" : "UNTRIED");
    template_set(values, "timeout", "%.0f", fmin(3600, 20 + case_work(&failure->conv) / 1e9));
    if (setting->free_mib > 0)
        template_set(values, "free_mib", "%" PRId64, setting->free_mib);
    if (status == STATUS_EXCESSIVE && setting->max_time_us > 0)
        template_set(values, "max_time", "%.17g", setting->max_time_us);
    if (status == STATUS_EXCESSIVE && setting->max_workspace >= 0)
        template_set(values, "max_workspace", "%" PRId64, setting->max_workspace);
}

/* The oracle's own conversions, without the header's #include lines. */
static void set_codec(struct template_values *values)
{
    const char *source = embedded_find("src/oracle/codec.h");
    for (const char *include; (include = strstr(source, "\n#include "));)
        source = strchr(include + 1, '\n');
    template_set(values, "codec", "%s", source + strspn(source, "\n"));
}

void repro_write_c(const struct observation *failure, const struct repro_setting *setting,
                   struct text *text)
{
    struct template_values values = {0};
    struct conv_case conv = widen(&failure->conv);
    struct plan_parts plan = plan_parse(failure->trial.plan.name);
    set_common(&values, failure, setting);
    set_shapes(&values, &conv, RANK_MAX);
    set_types(&values, &conv);
    if (plan.kind == PLAN_LEGACY)
        set_legacy_plan(&values, &conv, &plan);
    else
        set_backend_plan(&values, conv.op, &plan);
    bool mode_b = strcmp(failure->trial.plan.name, PLAN_HEURISTICS_B) == 0;
    template_set(&values, "heuristic_mode", "%s", mode_b ? "B" : "A");
    set_sampling(&values, failure);
    set_limits(&values, failure, setting);
    set_codec(&values);
    /* The program, in order. Each part may use those before it. */
    const char *const parts[] = {"repro/problem.c",
                                 "repro/runtime.c",
                                 plan.kind == PLAN_LEGACY ? "repro/legacy.c" : "repro/backend.c",
                                 "repro/inputs.c",
                                 "repro/reference.c",
                                 "repro/checks.c",
                                 "repro/main.c"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        text_append(text, i ? "\n" : "");
        template_fill(&values, parts[i], text);
    }
    template_values_free(&values);
}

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
    if (plan_kind_of(plan->name) == PLAN_LEGACY)
        return "does not use the legacy algorithms";
    const char *obstacle = framework_obstacle(FRAMEWORK_PYTORCH, conv, 0);
    if (obstacle)
        return obstacle;
    if (conv->align < PYTORCH_ALIGNMENT)
        return "always aligns its output better than this";
    if (case_graph(conv) != GRAPH_PLAIN)
        return "is driven here only for a plain convolution";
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

void repro_write_python(const struct observation *failure, const struct repro_setting *setting,
                        struct text *text)
{
    struct template_values values = {0};
    struct conv_case conv = widen(&failure->conv);
    set_common(&values, failure, setting);
    set_shapes(&values, &conv, conv.rank);
    set_python_plan(&values, failure);
    template_set(&values, "dtype", "%s", dtype_traits(conv.dtype)->torch_name);
    template_set(&values, "format", "%s",
                 conv.layout == LAYOUT_NCHW ? "contiguous_format"
                 : conv.rank == 3           ? "channels_last_3d"
                                            : "channels_last");
    template_set(&values, "output", "%c", lower_letters[case_output(&conv)]);
    template_flag(&values, "overrun", failure->trial.status == STATUS_OVERRUN);
    template_fill(&values, "repro.py", text);
    template_values_free(&values);
}
