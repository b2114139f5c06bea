/* repro.c, which needs only cuDNN and the CUDA runtime. */
#include "report/bisect/repro_values.h"

#include "oracle/verdict.h"
#include "spec/plan_name.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The multiply-adds that repro.c's reference may spend on each of its two samples. */
#define REFERENCE_WORK 3e7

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

static void set_types(struct template_values *values, const struct conv_case *conv)
{
    bool wide = conv->dtype == DTYPE_F64;
    template_set(values, "dims", "%d", conv->rank + 2);
    template_set(values, "scalar", "%s", wide ? "double" : "float");
    template_set(values, "scalar_type", "%s", wide ? "DOUBLE" : "FLOAT");
    template_set(values, "alpha", "%.17g", conv->alpha);
    template_set(values, "conv_beta", "%.17g", conv->beta);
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
    template_set(values, "x_role", "%s", ops[op].roles[TENSOR_X]);
    template_set(values, "w_role", "%s", ops[op].roles[TENSOR_W]);
    template_set(values, "y_role", "%s", ops[op].roles[TENSOR_Y]);
    for (int i = 0; i < plan->engine.knob_count; i++)
        template_set(values, "knobs", "%schoose_knob(%d, %" PRId64 ")", i ? ", " : "",
                     plan->engine.knobs[i].type, plan->engine.knobs[i].value);
}

/* Where a dimension of the case lies among the program's, which give a 1-D case a height of 1. */
static int widened_dimension(const struct conv_case *conv, int dimension)
{
    return dimension + (conv->rank == 1 && dimension == 2);
}

/* Messages give an element's place as convfuzz does, in the case's own dimensions. */
static void set_indices(struct template_values *values, const struct conv_case *conv)
{
    for (int d = 0; d < conv->rank + 2; d++) {
        template_set(values, "index_format", "%s%%lld", d ? "," : "");
        template_set(values, "indices", "%s(long long)i[%d]", d ? ", " : "",
                     widened_dimension(conv, d));
    }
}

static void set_sampling(struct template_values *values, const struct observation *failure)
{
    struct shape shape = case_shape(&failure->conv, case_output(&failure->conv));
    const struct bad_box *bad = &failure->trial.bad;
    double length = (double)case_reduction_length(&failure->conv), box = 1;
    int64_t low[DIMS_MAX] = {0}, high[DIMS_MAX] = {0};
    for (int d = 0; d < shape.dims; d++) {
        int widened = widened_dimension(&failure->conv, d);
        low[widened] = bad->count ? bad->low[d] : 0;
        high[widened] = bad->count ? bad->high[d] : shape.size[d] - 1;
        box *= (double)(high[widened] - low[widened] + 1);
    }
    /* Only all the outputs tell what amax should be. */
    bool of_amax = strcmp(failure->trial.error_class, CLASS_AMAX) == 0;
    template_flag(values, "sampled",
                  !of_amax && (double)shape.elements * length > 2 * REFERENCE_WORK);
    repro_append_list(template_value(values, "bad_low"), low, DIMS_MAX, DIMS_MAX, 0);
    repro_append_list(template_value(values, "bad_high"), high, DIMS_MAX, DIMS_MAX, 0);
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
    template_set(values, "allowed_error", "%.17g", failure->trial.allowed_error);
    template_set(values, "on_refusal", "%s", refusal ? "FAILED" : "UNTRIED");
    template_set(values, "timeout", "%.0f", fmin(3600, 20 + case_work(&failure->conv) / 1e9));
    template_flag(values, "fenced", setting->fenced);
    if (setting->free_mib > 0)
        template_set(values, "free_mib", "%" PRId64, setting->free_mib);
    if (status == STATUS_EXCESSIVE && setting->max_time_us > 0)
        template_set(values, "max_time", "%.17g", setting->max_time_us);
    if (status == STATUS_EXCESSIVE && setting->max_workspace >= 0)
        template_set(values, "max_workspace", "%" PRId64, setting->max_workspace);
}

void repro_write_c(const struct observation *failure, const struct repro_setting *setting,
                   struct text *text)
{
    struct template_values values = {0};
    struct conv_case conv = repro_widen(&failure->conv);
    struct plan_parts plan = plan_parse(failure->trial.plan.name);
    repro_set_common(&values, failure, setting);
    repro_set_window(&values, &conv, RANK_MAX);
    repro_set_operands(&values, failure);
    repro_set_epilogue(&values, &conv);
    set_types(&values, &conv);
    if (plan.kind == PLAN_LEGACY)
        set_legacy_plan(&values, &conv, &plan);
    else
        set_backend_plan(&values, conv.op, &plan);
    bool mode_b = strcmp(failure->trial.plan.name, PLAN_HEURISTICS_B) == 0;
    template_set(&values, "heuristic_mode", "%s", mode_b ? "B" : "A");
    set_indices(&values, &failure->conv);
    set_sampling(&values, failure);
    set_limits(&values, failure, setting);

    /* The program, in order. Each part may use those before it. */
    bool legacy = plan.kind == PLAN_LEGACY, compared = repro_compares(&failure->trial);
    const struct {
        const char *file;
        bool wanted;
    } parts[] = {
        {"repro/problem.c", true},       {"repro/runtime.c", true},
        {"repro/legacy.c", legacy},      {"repro/graph.c", !legacy},
        {"repro/backend.c", !legacy},    {"repro/inputs.c", true},
        {"repro/reference.c", compared}, {"repro/values.c", compared},
        {"repro/checks.c", true},        {"repro/fence.c", setting->fenced},
        {"repro/main.c", true},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].wanted)
            continue;
        text_append(text, i ? "\n" : "");
        template_fill(&values, parts[i].file, text);
    }
    template_values_free(&values);
}
