/* What a search learns from its results: which kernels are rare, and which plans are slow. */
#include "unit.h"

#include "search/cost.h"
#include "search/edges.h"
#include "search/generate.h"
#include "search/guide.h"
#include "search/mutate.h"
#include "search/slow_plans.h"
#include "spec/kernel_table.h"
#include "spec/space.h"
#include "target/host/host_kernels.h"

#include <stdlib.h>

static struct conv_case parse(const char *words)
{
    struct conv_case conv;
    struct error error;
    if (!case_parse(words, &conv, &error))
        fail_msg("%s", error.message);
    return conv;
}

static struct trial launch(const char *plan_name, const char *kernel, enum status status)
{
    struct plan plan = {.reach = REACH_EXPLICIT};
    string_copy(plan.name, sizeof plan.name, plan_name);
    struct trial trial = trial_make(&plan, status);
    if (kernel)
        kernel_set_add(&trial.kernels, kernel_id(kernel));
    return trial;
}

static struct job_result result_of(struct trial *trials, size_t count)
{
    return (struct job_result){.trials = {trials, count}};
}

static void tell(struct guide *guide, const struct conv_case *conv, struct trial trial)
{
    struct job_result result = result_of(&trial, 1);
    guide_hear(guide, conv, &result);
}

static void note_launch(void *set, const char *name)
{
    kernel_set_add(set, kernel_id(name));
}

/* The host target's kernels that so many cases reach, of which every other may be guided. */
static size_t kernels_reached(uint64_t seed, int cases, bool guided)
{
    struct guide *guide = guide_create();
    struct kernel_table reached = {0};
    struct random random = {.seed = seed};
    for (int done = 0; done < cases;) {
        struct conv_case conv;
        char near[PLAN_NAME_MAX];
        if (!(guided && done % 2 ? guide_next(guide, &random, &conv, near)
                                 : generate_random(&random, &conv)))
            continue;
        struct trial trial = launch("direct", NULL, STATUS_PASS);
        host_kernels_trace(
            &(struct kernel_listener){.context = &trial.kernels, .launched = note_launch}, &conv,
            &trial.plan);
        kernel_table_add(&reached, &trial);
        tell(guide, &conv, trial);
        done++;
    }
    size_t count = reached.counts.count;
    kernel_table_free(&reached);
    guide_free(guide);
    return count;
}

TEST(guidance_reaches_more_kernels_in_as_many_cases)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        size_t guided = kernels_reached(seed, 3000, true),
               blind = kernels_reached(seed, 3000, false);
        print_message("%zu kernels with guidance, %zu without\n", guided, blind);
        assert_true(guided > blind + blind / 20);
    }
}

static const char ORDINARY[] = "op=fwd dtype=f16 n=2 c=16 k=16 in=8x8 filter=3 pad=1 layout=nhwc";

TEST(mutants_of_any_example_are_valid_and_cheap_and_meet_every_edge)
{
    static const char *const examples[] = {
        ORDINARY,
        "op=dgrad dtype=f64 c=6 k=6 groups=3 in=3x4x5 filter=2 stride=2 xgap=1x0x0x0x0",
        "op=fwd dtype=i8 outtype=f32 c=16 k=16 in=9 filter=1 layout=nhwc",
        "op=fwd c=8 k=8 in=5x5 filter=3 residual=inplace zscale=0 bias=1 activation=leaky slope=2",
    };
    struct random random = {.seed = 1};
    uint64_t usual_edges = 0;
    struct conv_case conv;
    for (int i = 0; i < 2000; i++)
        usual_edges |= generate_random(&random, &conv) ? edges_of(&conv) : 0;

    for (size_t e = 0; e < COUNT_OF(examples); e++) {
        struct guide *guide = guide_create();
        struct conv_case example = parse(examples[e]);
        tell(guide, &example, launch("eng1_k2=3", "a", STATUS_PASS));
        uint64_t edges = 0;
        for (int i = 0; i < 1500; i++) {
            char near[PLAN_NAME_MAX];
            if (!guide_next(guide, &random, &conv, near) || !*near)
                continue;
            assert_string_equal(near, "eng1_k2=3");
            assert_true(case_validate(&conv, NULL));
            assert_false(cost_is_heavy(&conv));
            edges |= edges_of(&conv);
            tell(guide, &conv, launch(near, "a", STATUS_PASS));
        }
        assert_int_equal(usual_edges & ~edges, 0);
        guide_free(guide);
    }
}

/* cuDNN has many kernels twice, with and without each of these. */
TEST(a_change_of_kind_often_flips_the_switches_that_kernels_have_twins_for)
{
    enum { DRAWS = 5000 };
    struct random random = {0};
    int flipped = 0, added = 0, dilated = 0;
    for (int i = 0; i < DRAWS; i++) {
        struct conv_case conv = parse(ORDINARY);
        if (!mutate_kind(&random, &conv))
            continue;
        flipped += conv.mode == MODE_CONV;
        added += conv.beta != 0;
        dilated += conv.dilation[0] > 1;
    }
    assert_in_range(flipped, DRAWS / 20, DRAWS / 3);
    assert_in_range(added, DRAWS / 20, DRAWS / 3);
    assert_in_range(dilated, DRAWS / 20, DRAWS / 3);
}

TEST(the_rare_kernel_is_mutated_and_only_a_cheap_pass_is_an_example)
{
    struct guide *guide = guide_create();
    struct conv_case conv = parse(ORDINARY), costly = parse("op=fwd c=512 k=512 in=99x99 filter=3");
    for (int i = 0; i < 10000; i++)
        tell(guide, &conv, launch("eng1", "common", STATUS_PASS));
    tell(guide, &conv, launch("eng2", "rare", STATUS_PASS));
    tell(guide, &costly, launch("eng3", "costly", STATUS_PASS));
    for (enum status status = STATUS_UNSUPPORTED; status < STATUS_COUNT; status++)
        tell(guide, &conv, launch("eng4", "failing", status));
    assert_string_equal(guide_take_changed(guide)->plan, "eng2");
    assert_string_equal(guide_take_changed(guide)->plan, "eng1");
    assert_null(guide_take_changed(guide));

    struct random random = {0};
    int rare = 0;
    for (int i = 0; i < 50; i++) {
        char near[PLAN_NAME_MAX];
        rare += guide_next(guide, &random, &conv, near) && strcmp(near, "eng2") == 0;
    }
    assert_true(rare > 40);
    guide_free(guide);
}

TEST(an_example_of_an_earlier_run_is_tried_as_it_is)
{
    struct guide *guide = guide_create();
    struct guide_example example = {1, parse(ORDINARY), "eng7_k2=1"};
    guide_add(guide, &example);
    assert_null(guide_take_changed(guide));
    struct random random = {0};
    struct conv_case conv;
    char near[PLAN_NAME_MAX] = "";
    while (!*near)
        guide_next(guide, &random, &conv, near);
    conv.dataseed = 0;
    assert_true(case_equal(&conv, &example.conv));
    assert_string_equal(near, example.plan);
    guide_free(guide);
}

static const char HEAVY[] = "op=fwd dtype=f16 n=4000 c=32 k=32 in=8x8 filter=3";

/* Eight families take 0.1 ms, and `odd` takes 20 ms. */
static void teach(struct slow_plans *slow, int jobs, struct trial odd)
{
    struct conv_case conv = parse(HEAVY);
    struct trial trials[9] = {odd};
    trials[0].alone_seconds = 20e-3;
    for (size_t i = 1; i < COUNT_OF(trials); i++) {
        char name[] = {'e', 'n', 'g', (char)('0' + i), '\0'};
        trials[i] = launch(name, name, STATUS_PASS);
        trials[i].alone_seconds = 0.1e-3;
    }
    struct job_result result = result_of(trials, COUNT_OF(trials));
    for (int i = 0; i < jobs; i++)
        slow_plans_hear(slow, &conv, &result);
}

/* Of 80 cases that differ in their data alone. */
static int times_left_out(const struct slow_plans *slow, const char *words, struct plan plan)
{
    struct conv_case conv = parse(words);
    int count = 0;
    for (conv.dataseed = 0; conv.dataseed < 80; conv.dataseed++) {
        struct slow_list list = {0};
        slow_plans_list(slow, &conv, &list);
        count += slow_list_leaves_out(&list, &plan);
    }
    return count;
}

static const struct plan SLOW = {.name = "eng0_k2=1", .reach = REACH_EXPLICIT};

TEST(a_slow_family_is_left_out_of_most_cases_like_those_that_it_was_slow_on)
{
    struct slow_plans *slow = slow_plans_create();
    teach(slow, 30, launch("eng0", "naive", STATUS_PASS));
    assert_in_range(times_left_out(slow, HEAVY, SLOW), 60, 79);
    assert_int_equal(times_left_out(slow, HEAVY, (struct plan){"eng1", .reach = REACH_EXPLICIT}),
                     0);
    static const char *const unlike[] = {
        "op=fwd dtype=f16 n=40 c=32 k=32 in=3x3 filter=3",
        "op=fwd dtype=f16 n=1 c=32 k=32 in=400x400 filter=3",
        "op=fwd dtype=f32 n=4000 c=32 k=32 in=8x8 filter=3",
        "op=dgrad dtype=f16 n=4000 c=32 k=32 in=8x8 filter=3",
        "op=fwd dtype=f16 n=4000 c=32 k=32 in=8x8 filter=3 bias=1",
    };
    for (size_t i = 0; i < COUNT_OF(unlike); i++)
        assert_int_equal(times_left_out(slow, unlike[i], SLOW), 0);

    assert_int_equal(times_left_out(slow, HEAVY, (struct plan){"eng0", .reach = REACH_DEFAULT}), 0);
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        for (int use = USE_AUTOTUNE; use < USE_COUNT; use++) {
            struct plan picked = SLOW;
            picked.uses.by[framework] = (uint8_t)use;
            assert_int_equal(times_left_out(slow, HEAVY, picked), 0);
        }
    }
    slow_plans_free(slow);
}

TEST(a_slow_family_runs_while_it_has_something_new_to_show)
{
    const struct trial news[] = {
        launch("eng0", "another", STATUS_PASS),
        launch("eng0", "naive", STATUS_WRONG),
        launch("eng0", NULL, STATUS_PASS),
    };
    struct slow_plans *slow = slow_plans_create();
    teach(slow, 10, launch("eng0", "naive", STATUS_PASS));
    assert_int_equal(times_left_out(slow, HEAVY, SLOW), 0);
    for (size_t i = 0; i < COUNT_OF(news); i++) {
        teach(slow, 20, launch("eng0", "naive", STATUS_PASS));
        assert_true(times_left_out(slow, HEAVY, SLOW) > 0);
        teach(slow, 1, news[i]);
        assert_int_equal(times_left_out(slow, HEAVY, SLOW), 0);
    }
    slow_plans_free(slow);
}

TEST(a_sum_of_many_slices_does_not_make_its_family_slow)
{
    struct slow_plans *slow = slow_plans_create();
    teach(slow, 30, launch("eng0_k17=2000", "split", STATUS_PASS));
    assert_true(
        times_left_out(slow, HEAVY, (struct plan){"eng0_k17=900", .reach = REACH_EXPLICIT}));
    assert_int_equal(times_left_out(slow, HEAVY, SLOW), 0);
    slow_plans_free(slow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guidance_reaches_more_kernels_in_as_many_cases),
        cmocka_unit_test(mutants_of_any_example_are_valid_and_cheap_and_meet_every_edge),
        cmocka_unit_test(a_change_of_kind_often_flips_the_switches_that_kernels_have_twins_for),
        cmocka_unit_test(the_rare_kernel_is_mutated_and_only_a_cheap_pass_is_an_example),
        cmocka_unit_test(an_example_of_an_earlier_run_is_tried_as_it_is),
        cmocka_unit_test(a_slow_family_is_left_out_of_most_cases_like_those_that_it_was_slow_on),
        cmocka_unit_test(a_slow_family_runs_while_it_has_something_new_to_show),
        cmocka_unit_test(a_sum_of_many_slices_does_not_make_its_family_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
