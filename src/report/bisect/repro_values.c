#include "report/bisect/repro_values.h"

#include "spec/epilogue.h"
#include "spec/operand.h"

#include <inttypes.h>
#include <math.h>

struct conv_case repro_widen(const struct conv_case *conv)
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

void repro_append_list(struct text *text, const int64_t *numbers, int count, int width,
                       int64_t filler)
{
    for (int i = 0; i < width; i++)
        text_printf(text, "%s%" PRId64, i ? ", " : "", i < count ? numbers[i] : filler);
}

void repro_set_window(struct template_values *values, const struct conv_case *conv, int rank)
{
    repro_append_list(template_value(values, "pad_before"), conv->pad_before, conv->rank, rank, 0);
    repro_append_list(template_value(values, "pad_after"), conv->pad_after, conv->rank, rank, 0);
    repro_append_list(template_value(values, "stride"), conv->stride, conv->rank, rank, 1);
    repro_append_list(template_value(values, "dilation"), conv->dilation, conv->rank, rank, 1);
    template_set(values, "groups", "%" PRId64, conv->groups);
}

static void set_steps(struct template_values *values, const struct conv_case *conv)
{
    template_flag(values, graph_name(case_graph(conv)), true);
    for (enum key key = 0; key < KEY_COUNT; key++)
        template_flag(values, key_name(key),
                      key_is_of_epilogue(key) && key != KEY_SLOPE && !key_is_default(conv, key));
    template_flag(values, "inplace", conv->residual == RESIDUAL_INPLACE);
    template_set(values, "beta", "%.17g",
                 conv->residual == RESIDUAL_NONE ? conv->beta : conv->zscale);
}

bool repro_compares(const struct trial *trial)
{
    return trial->compared && isfinite(trial->error_bound);
}

void repro_set_common(struct template_values *values, const struct observation *failure,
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
    template_flag(values, "compared", repro_compares(&failure->trial));
    set_steps(values, &failure->conv);
}
