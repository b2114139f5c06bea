/* report.md, which is written for cuDNN's maintainers. */
#include "report/bisect/blocking.h"

#include "base/terminal.h"
#include "report/print/template.h"
#include "spec/epilogue.h"
#include "spec/framework.h"

/* Where cuDNN accepts more than it documents. */
static const struct {
    const char *rule, *limit;
} documented_limits[] = {
    {"build=runtime layout=nchw", "runtime-compiled engines take channels-last tensors only"},
    {"packing=gapped", "a group's memory is assumed to be packed"},
    {"k3=0..", "knob 3 is deprecated"},
};

static void describe_documentation(const struct observation *failure, struct text *text)
{
    const struct subject subject = {.conv = &failure->conv, .plan = &failure->trial.plan};
    for (size_t i = 0; i < COUNT_OF(documented_limits); i++) {
        struct rule rule;
        if (rule_parse(documented_limits[i].rule, &rule, &(struct error){0}) &&
            rule_match(&rule, &subject) == MATCH_YES)
            text_printf(text, "%s%s",
                        text->length ? ", and "
                                     : "The smallest case is outside what cuDNN documents: ",
                        documented_limits[i].limit);
        rule_free(&rule);
    }
    if (text->length == 0)
        text_append(text,
                    "The smallest case is within what cuDNN documents, as far as convfuzz knows.");
    else if (failure->trial.status == STATUS_UNSUPPORTED || failure->trial.status == STATUS_NOPLAN)
        text_append(text, ".");
    else
        text_append(text, ". cuDNN does not refuse it, though.");
}

static void append_numbers(const int64_t *numbers, int count, struct text *text)
{
    for (int i = 0; i < count; i++)
        text_printf(text, "%lld%s", (long long)numbers[i], i + 1 < count ? ", " : " |");
}

static void describe_case(const struct bisection *bisection, const struct observation *failure,
                          struct text *text)
{
    struct operand_list operands = case_operands(&failure->conv);
    text_printf(text, "    %s\n\n", case_format(&failure->conv).text);
    text_append(text, "| Tensor | Sizes (N or K, C, spatial) | Strides, in elements | Type |\n"
                      "|---|---|---|---|\n");
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct shape *shape = &operands.by_role[role].shape;
        if (!shape->span)
            continue;
        text_printf(text, "| %s | ", operands.by_role[role].name);
        append_numbers(shape->size, shape->dims, text);
        text_append(text, " ");
        append_numbers(shape->stride, shape->dims, text);
        text_printf(text, " %s |\n", dtype_name(operands.by_role[role].dtype));
    }
    text_append(text, "\n");
    bisection_describe_failure(bisection, failure, text);
}

static void set_environment(struct template_values *values, const struct environment *environment)
{
    const char *const rows[][2] = {
        {"GPU", environment->gpu},
        {"cuDNN", environment->cudnn},
        {"Driver", environment->driver},
        {"CUDA (driver)", environment->cuda},
        {"cuBLASLt", environment->cublaslt},
        {"NVRTC", environment->nvrtc},
        {"NVIDIA_TF32_OVERRIDE", environment->tf32_override},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i][1][0])
            template_set(values, "environment", "| %s | %s |\n", rows[i][0], rows[i][1]);
    }
    if (environment->compute_capability)
        template_set(values, "environment", "| Compute capability | %d.%d |\n",
                     environment->compute_capability / 10, environment->compute_capability % 10);
}

static void set_heading(struct template_values *values, const struct bisection *bisection)
{
    const struct environment *environment = &bisection->setting.environment;
    struct text *title = template_value(values, "title");
    if (environment->target == TARGET_HOST)
        text_append(title, "The host target ");
    else
        text_printf(title, "cuDNN %s on %s ", environment->cudnn, environment->gpu);
    bisection_append_title(bisection, title);

    struct framework_uses uses = bisection->original.trial.plan.uses;
    struct text reaches = {0};
    framework_uses_join(&uses, &bisection->result.trial.plan.uses);
    if (bisection->has_realistic)
        framework_uses_join(&uses, &bisection->realistic.trial.plan.uses);
    if (framework_uses_describe(&uses, &reaches))
        template_set(values, "reaches", "%s", reaches.data);
    text_free(&reaches);
    describe_documentation(&bisection->result, template_value(values, "documented"));
}

static void set_advice(struct template_values *values, const struct bisection *bisection)
{
    struct text workarounds = {0}, blocking = {0};
    bisection_describe_workarounds(bisection, &workarounds);
    blocking_describe(bisection, &blocking);
    if (workarounds.length || blocking.length)
        template_set(values, "advice", "%s%s%s", text_string(&workarounds),
                     workarounds.length && blocking.length ? "\n" : "", text_string(&blocking));
    text_free(&workarounds);
    text_free(&blocking);
}

void bisection_write_report(const struct bisection *bisection, struct text *text)
{
    const struct conv_case *original = &bisection->original.conv, *result = &bisection->result.conv;
    const struct conv_case *realistic =
        bisection->has_realistic ? &bisection->realistic.conv : result;
    struct template_values values = {0};
    set_heading(&values, bisection);
    set_environment(&values, &bisection->setting.environment);
    set_advice(&values, bisection);
    bisection_describe_defect(bisection, template_value(&values, "defect"));
    bisection_describe_outcome(bisection, template_value(&values, "outcome"));
    describe_case(bisection, &bisection->result, template_value(&values, "smallest"));
    if (bisection_has_lesser_graphs(bisection))
        bisection_describe_lesser_graphs(bisection, template_value(&values, "lesser_graphs"));
    template_flag(&values, "fused", case_is_fused(result));
    template_flag(&values, "fenced", bisection->setting.fenced);
    template_flag(&values, "narrow", !dtype_is_wide_float(result->outtype));
    if (!case_equal(realistic, result))
        describe_case(bisection, &bisection->realistic, template_value(&values, "realistic"));
    if (!case_equal(original, result))
        template_set(&values, "original", "%s", case_format(original).text);
    template_set(&values, "version", "%s", CONVFUZZ_VERSION);
    terminal_append_safe(template_value(&values, "command"), bisection->command);
    template_flag(&values, "injected", bisection->injected);
    if (bisection->setting.free_mib > 0)
        template_set(&values, "free_mib", "%lld", (long long)bisection->setting.free_mib);
    if (bisection->has_framework)
        template_set(&values, "python", "%s", case_format(&bisection->framework.conv).text);
    template_fill(&values, "report.md", text);
    template_values_free(&values);
}
