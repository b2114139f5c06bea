#include "unit.h"

#include "search/fuse.h"
#include "spec/space.h"
#include "triage/candidate.h"
#include "triage/title.h"

#include <stdlib.h>

static struct conv_case parse_case(const char *words)
{
    struct conv_case conv;
    struct error error;
    struct text all = {0};
    text_printf(&all, "op=wgrad %s", words);
    if (!case_parse(all.data, &conv, &error))
        fail_msg("%s: %s", words, error.message);
    text_free(&all);
    return conv;
}

static void assert_same_case(const struct conv_case *conv, const char *words)
{
    const struct conv_case expected = parse_case(words);
    assert_string_equal(case_format(conv).text, case_format(&expected).text);
}

/* Every third is fused or 8-bit. */
static void draw_cases(struct conv_case cases[ORDINARY_CASES])
{
    struct random random = {0};
    draw_ordinary_cases(cases);
    for (int i = 0; i < ORDINARY_CASES; i += 3) {
        struct conv_case conv = cases[i];
        fuse_draw_dtype(&random, BUILD_RUNTIME, &conv);
        if (fuse_generated(&random, BUILD_RUNTIME, &cases[i], &conv))
            cases[i] = conv;
    }
}

/* A residue is written from the least failure inside it, so it may leave out passes below that. */
static void assert_word_means_condition(const struct candidate_condition *condition,
                                        const sample_list *samples)
{
    struct sample_set failures = {0};
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].kind == SAMPLE_FAILS && sample_set_has(&condition->meets, i))
            sample_set_add(&failures, i);
    struct trigger trigger =
        conditions_to_trigger(&condition, 1, &samples->items[0].conv, samples, &failures);
    assert_int_equal(trigger.conditions.count, 1);
    for (size_t i = 0; i < samples->count; i++) {
        bool fitted = sample_set_has(&condition->meets, i);
        bool matched = trigger_holds(&trigger, &samples->items[i].conv);
        bool may_leave_out = condition->step > 1 && samples->items[i].kind != SAMPLE_FAILS;
        if (matched ? !fitted : fitted && !may_leave_out)
            fail_msg("%s %s %s", trigger.conditions.items[0].text, matched ? "matches" : "misses",
                     case_format(&samples->items[i].conv).text);
    }
    trigger_free(&trigger);
}

TEST(a_condition_means_the_same_to_a_rule_as_to_the_fit)
{
    struct conv_case cases[ORDINARY_CASES];
    draw_cases(cases);
    struct random random = {0};
    for (int witness = 0; witness < ORDINARY_CASES; witness += 4) {
        sample_list samples = {0};
        for (int i = 0; i < ORDINARY_CASES; i++)
            ARRAY_PUSH(
                &samples,
                (struct sample){cases[(witness + i) % ORDINARY_CASES],
                                i == 0 || random_below(&random, 2) ? SAMPLE_FAILS : SAMPLE_PASSES});
        condition_list list = conditions_list(&cases[witness], &samples, false);
        assert_true(list.count > 0);
        for (size_t i = 0; i < list.count; i++)
            assert_word_means_condition(&list.items[i], &samples);
        free(list.items);
        free(samples.items);
    }
}

TEST(setting_a_feature_gives_other_valid_cases)
{
    static const int64_t values[] = {-1, 0, 1, 2, 3, 17, CASE_SIZE_MAX, INT64_MAX};
    struct conv_case cases[ORDINARY_CASES];
    draw_cases(cases);
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        size_t made = 0;
        for (size_t i = 0; i < ORDINARY_CASES * COUNT_OF(values); i++) {
            const struct conv_case *conv = &cases[i % ORDINARY_CASES];
            struct variants variants = feature_set(feature, conv, values[i / ORDINARY_CASES]);
            for (size_t v = 0; v < variants.count; v++, made++) {
                assert_true(case_validate(&variants.items[v], NULL));
                assert_false(case_equal(&variants.items[v], conv));
                assert_int_equal(case_operation(&variants.items[v]), case_operation(conv));
            }
        }
        assert_true(made > 0);
    }
}

TEST(groups_are_set_by_keeping_their_widths_or_the_totals)
{
    const struct conv_case conv = parse_case("c=3 k=8 in=4");
    struct variants variants = feature_set(FEATURE_GROUPS, &conv, 2);
    assert_int_equal(variants.count, 2);
    assert_same_case(&variants.items[0], "groups=2 c=6 k=16 in=4");
    assert_same_case(&variants.items[1], "groups=2 c=4 k=8 in=4");
}

TEST(a_removal_is_the_nearest_case_that_breaks_only_its_condition)
{
    static const char *const removals[][3] = {
        {"n=39..", "n=60 c=2 k=2 in=4", "n=38 c=2 k=2 in=4"},
        {"n=..8", "n=2 c=2 k=2 in=4", "n=9 c=2 k=2 in=4"},
        {"groups=3../2 group_c=4", "groups=5 c=20 k=5 in=4", "groups=4 c=16 k=4 in=4"},
        {"stride.any=2..", "c=2 k=2 in=9x9 stride=2x3", "c=2 k=2 in=9x9 stride=1"},
        {"symmetry=asymmetric", "c=2 k=2 in=4 pad=0:1", "c=2 k=2 in=4 pad=1"},
        {"n=1..", "n=5 c=2 k=2 in=4", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        struct trigger trigger = trigger_parse(removals[i][0]);
        struct conv_case conv = parse_case(removals[i][1]), removed;
        assert_int_equal(trigger_remove(&trigger, 0, &conv, &removed), removals[i][2] != NULL);
        if (removals[i][2])
            assert_same_case(&removed, removals[i][2]);
        trigger_free(&trigger);
    }
}

TEST(a_title_says_each_kind_of_condition_in_words)
{
    static const char *const titles[][2] = {
        {"", ", on every case that was tried"},
        {"n=39..", " when the batch is 39 or more"},
        {"n=..8 dtype=f16,bf16", " when the batch is at most 8 and the dtype is f16 or bf16"},
        {"groups=3../2", " when the number of groups is an odd number of 3 or more"},
        {"n=5..37/8", " when the batch is 5 to 37, in steps of 8"},
        {"k=1../4,2../4,3../4", " when the number of output channels is not a multiple of 4"},
        {"stride.any=2.. pad=0", " when some stride is 2 or more and every padding is 0"},
        {"beta=..-0.00000005,0.00000005..", " when beta is not 0"},
        {"alpha=..0.99999,1", " when alpha is at most 1"},
        {"slope=1.00001.. bias=0", " when the slope is over 1 and a bias is not added"},
        {"zscale=..-0.00000005,0", " when zscale is negative or 0"},
        {"k2=5 device=1", " when knob 2 is 5 and the device is 1"},
    };
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        struct defect defect = {.statuses = STATUS_BIT(STATUS_WRONG),
                                .basis = BASIS_EXACT,
                                .witness = parse_case("c=2 k=2 in=4")};
        assert_true(rule_parse(titles[i][0], &defect.trigger, &(struct error){0}));
        defect_add_site(&defect, &defect.witness, "direct");
        struct text title = {0}, expected = {0};
        title_append(&defect, &title);
        text_printf(&expected, "gives wrong values in wgrad%s", titles[i][1]);
        assert_string_equal(title.data, expected.data);
        text_free(&title);
        text_free(&expected);
        defect_free(&defect);
    }
}

TEST(a_title_names_a_fused_engine_and_a_class)
{
    struct defect defect = {.statuses = STATUS_BIT(STATUS_WRONG), .basis = BASIS_EXACT};
    const struct conv_case plain = parse_case("c=2 k=2 in=4");
    const struct conv_case fused = case_as_operation(&plain, OPERATION_FUSED);
    assert_true(rule_parse("outtype=i8", &defect.trigger, &(struct error){0}));
    defect_add_site(&defect, &fused, "eng3");
    struct text title = {0};
    title_append_for_class(&defect, "tie", &title);
    assert_string_equal(title.data,
                        "rounds ties the wrong way in fwd fused when the type of y is i8");
    text_free(&title);
    defect_free(&defect);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_title_names_a_fused_engine_and_a_class),
        cmocka_unit_test(a_condition_means_the_same_to_a_rule_as_to_the_fit),
        cmocka_unit_test(setting_a_feature_gives_other_valid_cases),
        cmocka_unit_test(groups_are_set_by_keeping_their_widths_or_the_totals),
        cmocka_unit_test(a_removal_is_the_nearest_case_that_breaks_only_its_condition),
        cmocka_unit_test(a_title_says_each_kind_of_condition_in_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
