#include "unit.h"

#include "base/memory.h"
#include "spec/framework.h"
#include "spec/rule.h"
#include "spec/space.h"

#include <string.h>

/* The first letters of the frameworks that send the case. */
static void assert_sent(const char *words, int compute_capability, const char *wanted)
{
    struct conv_case conv;
    struct error error;
    assert_true(case_parse(words, &conv, &error));
    char senders[FRAMEWORK_COUNT + 1] = "";
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        if (framework_sends(framework, &conv, compute_capability))
            senders[strlen(senders)] = framework_name(framework)[0];
    }
    if (strcmp(senders, wanted) != 0)
        fail_msg("%s: sent by '%s', not '%s'", words, senders, wanted);
}

#define LAYER "n=2 c=8 k=16 in=9x9 filter=3 "

TEST(each_framework_sends_what_it_can_express)
{
    static const char *const cases[][2] = {
        {LAYER "op=fwd", "pxo"},
        {LAYER "op=dgrad layout=nhwc data=real", "pxo"},
        {LAYER "op=wgrad", "px"},
        {LAYER "op=fwd pad=0:1", "o"},
        {LAYER "op=fwd align=16", "po"},
        {LAYER "op=fwd align=8", "p"},
        {LAYER "op=fwd xgap=1x0x0x0", ""},
        {LAYER "op=fwd wlayout=nhwc", ""},
        {LAYER "op=fwd dtype=f64 layout=nhwc", ""},
        {LAYER "op=fwd dtype=f16 compute=f16", ""},
        {LAYER "op=fwd mode=conv", ""},
        {LAYER "op=fwd beta=1", ""},
        {"op=fwd c=8 k=8 in=9 filter=3 layout=nhwc", "xo"},
        {LAYER "op=dgrad groups=2", "po"},
        {LAYER "op=wgrad groups=2", "px"},
        {LAYER "op=wgrad dilation=2", "p"},
        {"op=dgrad c=8 k=8 in=9x9 filter=1", "po"},
        {"op=dgrad c=8 k=8 in=9x9 filter=1 stride=2", "pxo"},
        {"op=wgrad c=8 k=8 in=5x5 filter=3", "p"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_sent(cases[i][0], 0, cases[i][1]);
}

#define RELU "residual=inplace zscale=0 bias=1 activation=relu "
#define WIDE "n=2 c=16 k=32 in=9x9 filter=3 layout=nhwc "

TEST(a_graph_is_sent_only_in_the_form_that_a_framework_builds)
{
    static const char *const cases[][2] = {
        {WIDE RELU "dtype=f16", "px"},
        {WIDE RELU "dtype=f16 alpha=2", "x"},
        {WIDE RELU "groups=16", "p"},
        {"c=3 k=31 in=9x9 filter=3 layout=nhwc dtype=f16 " RELU, "px"},
        {WIDE "residual=separate bias=1 activation=relu", "pxo"},
        {WIDE "residual=separate bias=1 activation=relu dtype=f16 midtype=f16", "o"},
        {WIDE "residual=separate zscale=2 bias=1", "x"},
        {WIDE "bias=1", "xo"},
        {WIDE "bias=1 activation=relu", "o"},
        {LAYER "bias=1 activation=relu", ""},
        {LAYER "residual=inplace bias=1 activation=relu", "o"},
        {WIDE "activation=relu", ""},
        {WIDE "bias=1 activation=leaky dtype=f16", "x"},
        {WIDE "bias=1 activation=leaky dtype=bf16", ""},
        {WIDE "bias=1 activation=tanh dtype=f16", ""},
        {WIDE "dtype=f16 outtype=f32", ""},
        {WIDE "dtype=i8", "x"},
        {WIDE "dtype=i8 outtype=i32", ""},
        {WIDE RELU "dtype=i8 outtype=f32", "x"},
        {WIDE "dtype=i8 bias=1 activation=relu outscale=1", "p"},
        {WIDE "dtype=i8 outscale=1 groups=2", ""},
        {LAYER "dtype=i8", ""},
        {WIDE "dtype=e4m3 scale=scalar activation=relu amax=1 outscale=1", "x"},
        {WIDE "dtype=e4m3 outtype=f32 scale=scalar amax=1", ""},
        {WIDE "dtype=e4m3 scale=channel", ""},
        {LAYER "dtype=e4m3 layout=nhwc", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_sent(cases[i][0], 90, cases[i][1]);
    assert_sent(WIDE "dtype=e4m3", 80, "");
}

#define DEPTHWISE "op=fwd c=32 k=64 groups=32 "

TEST(pytorch_keeps_most_channels_first_depthwise_layers)
{
    static const char *const cases[][2] = {
        {DEPTHWISE "in=9x9 filter=3", "xo"},
        {DEPTHWISE "in=9x9 filter=3 layout=nhwc", "pxo"},
        {DEPTHWISE "in=9x9 filter=3 dtype=bf16", "xo"},
        {DEPTHWISE "in=9x9 filter=3 dtype=f16", "pxo"},
        {DEPTHWISE "in=9x9 filter=7 dtype=f16", "xo"},
        {DEPTHWISE "in=9x6 filter=3 dtype=f16", "xo"},
        {DEPTHWISE "in=9x9 filter=3 dtype=f16 stride=2", "pxo"},
        {DEPTHWISE "in=9x9 filter=3 dtype=f16 stride=2 n=2", "xo"},
        {DEPTHWISE "in=9x9 filter=3 dtype=f16 dilation=2", "xo"},
        {DEPTHWISE "in=99 filter=31 dtype=f16", "pxo"},
        {DEPTHWISE "in=9x9x9 filter=3 dtype=f16", "xo"},
        {DEPTHWISE "in=8192x8192 filter=3", "pxo"},
        {"op=fwd c=16 k=16 groups=16 in=9x9 filter=3 dtype=f16", "xo"},
        {"op=fwd c=1 k=4 in=9x9 filter=3", "pxo"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_sent(cases[i][0], 0, cases[i][1]);
}

TEST(xla_arranges_a_layer_for_the_gpu)
{
    assert_sent(LAYER "op=fwd", 90, "po");
    assert_sent(LAYER "op=fwd", 80, "pxo");
    assert_sent(LAYER "op=fwd layout=nhwc", 90, "pxo");
    assert_sent(LAYER "op=fwd dtype=bf16", 80, "po");
    assert_sent(LAYER "op=fwd dtype=f64", 90, "pxo");
    assert_sent("op=fwd c=8 k=8 in=9x9x9 filter=3", 90, "pxo");
    assert_sent("op=fwd c=8 k=8 in=9x9x9 filter=3 layout=nhwc", 90, "po");
    assert_sent("op=fwd dtype=f16 c=30 k=16 in=9x9 filter=3 layout=nhwc", 90, "po");
    assert_sent("op=fwd dtype=f16 c=3 k=64 in=9x9 filter=3 layout=nhwc", 90, "po");
    assert_sent("op=fwd dtype=f16 c=4 k=64 in=9x9 filter=3 layout=nhwc", 90, "pxo");
}

TEST(xla_rewrites_some_layers_into_others)
{
    static const char *const cases[][2] = {
        {"op=fwd c=13 k=13 groups=13 in=3x2 filter=3x1", "o"},
        {"op=fwd c=13 k=13 groups=13 in=4x2 filter=3x1", "xo"},
        {"op=wgrad c=8 k=1 in=9x9 filter=1", "p"},
        {"op=wgrad n=2 c=8 k=1 in=9x9 filter=1", "px"},
        {"op=dgrad c=64 k=16 in=4x2 filter=4x2 pad=1 stride=1x3", "po"},
        {"op=fwd c=8 k=8 in=2x2 filter=3 pad=2", "po"},
        {"op=fwd c=8 k=8 in=2x2x2 filter=3 pad=2", "pxo"},
        {"op=fwd c=8 k=8 in=1x1 filter=3 pad=2", "pxo"},
        {"op=wgrad c=40 k=128 in=7x5x5 filter=7x5x4 pad=0x0x1 stride=4x3x2", "p"},
        {"op=wgrad c=8 k=8 groups=2 in=5x5 filter=3 stride=2", "px"},
        {"op=fwd c=8 k=8 in=4x4 filter=3", "po"},
        {"op=fwd c=8 k=8 in=4x5 filter=3", "pxo"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_sent(cases[i][0], 0, cases[i][1]);
}

TEST(pytorch_infers_channels_last_from_strides)
{
    assert_sent("op=wgrad c=8 k=8 groups=2 in=1 filter=1 layout=nhwc", 90, "p");
    assert_sent("op=wgrad c=8 k=8 groups=2 in=2 filter=1 layout=nhwc", 90, "");
    assert_sent("op=fwd c=8 k=1 in=1x3 filter=1x3 layout=nhwc align=8", 90, "");
    assert_sent("op=fwd c=8 k=2 in=1x3 filter=1x3 layout=nhwc align=8", 90, "p");
    assert_sent("op=dgrad c=8 k=1 in=1x3 filter=1x3 layout=nhwc align=8", 90, "p");
    assert_sent("op=fwd c=1 k=1 in=1x1 filter=1 layout=nhwc align=8", 90, "p");
}

TEST(uses_are_told_by_what_a_program_must_switch_on)
{
    struct text text = {0};
    assert_false(framework_uses_describe(&(struct framework_uses){0}, &text));
    struct framework_uses uses = {{USE_AUTOTUNE, USE_AUTOTUNE, USE_DEFAULT}};
    assert_true(framework_uses_describe(&uses, &text));
    assert_string_equal(text.data, "XLA and ONNX Runtime by default; PyTorch when autotuning");
    text_clear(&text);
    framework_uses_join(&uses, &(struct framework_uses){{USE_DEFAULT}});
    framework_uses_describe(&uses, &text);
    assert_string_equal(text.data, "PyTorch, XLA and ONNX Runtime by default");
    text_free(&text);
}

static enum match match(const char *words, const struct plan *plan)
{
    struct rule rule;
    struct error error;
    assert_true(rule_parse(words, &rule, &error));
    enum match result = rule_match(&rule, &(struct subject){.plan = plan});
    rule_free(&rule);
    return result;
}

TEST(each_framework_is_a_key_of_rules_and_a_bare_default_is_the_reach)
{
    struct plan plan = {
        .name = "eng1", .reach = REACH_HEURISTIC, .uses = {{USE_DEFAULT, USE_AUTOTUNE}}};
    assert_int_equal(match("pytorch=default,autotune", &plan), MATCH_YES);
    assert_int_equal(match("xla=autotune ort=none", &plan), MATCH_YES);
    assert_int_equal(match("xla=default", &plan), MATCH_NO);
    assert_int_equal(match("default", &plan), MATCH_NO);
    assert_int_equal(match("ort=default", NULL), MATCH_MAYBE);
    struct rule rule;
    struct error error;
    assert_false(rule_parse("autotune", &rule, &error));
    assert_non_null(strstr(error.message, "pytorch=default,autotune"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_framework_sends_what_it_can_express),
        cmocka_unit_test(pytorch_keeps_most_channels_first_depthwise_layers),
        cmocka_unit_test(a_graph_is_sent_only_in_the_form_that_a_framework_builds),
        cmocka_unit_test(xla_arranges_a_layer_for_the_gpu),
        cmocka_unit_test(xla_rewrites_some_layers_into_others),
        cmocka_unit_test(pytorch_infers_channels_last_from_strides),
        cmocka_unit_test(uses_are_told_by_what_a_program_must_switch_on),
        cmocka_unit_test(each_framework_is_a_key_of_rules_and_a_bare_default_is_the_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
