/* The cuDNN adapter against the real library, planning for an H100 from its device profile. */
#include "../unit/unit.h"

#include "base/interner.h"
#include "spec/engine_name.h"
#include "spec/space.h"
#include "target/cudnn/library.h"
#include "worker/knob_draw.h"

#include <stdio.h>
#include <stdlib.h>

static struct api api;
static struct scope profile_scope = {.api = &api};
static void *planner;

static int open_planner(void **state)
{
    (void)state;
    char json[4096] = "";
    FILE *file = fopen("tests/data/h100-profile.json", "r");
    assert_non_null(file);
    size_t length = fread(json, 1, sizeof json - 1, file);
    fclose(file);
    descriptor profile = descriptor_create(&profile_scope, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
    descriptor_set(&profile_scope, profile, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                   CUDNN_TYPE_CHAR, (int64_t)length + 1, json);
    descriptor_finalize(&profile_scope, profile);
    planner = cudnn_planner_open(&api, NULL, profile);
    return (int)profile_scope.status;
}

static void open_case(struct conv_case *conv, const char *words)
{
    struct error error;
    assert_true(case_parse(words, conv, &error));
    cudnn_library.open_case(planner, conv);
}

static bool builds(struct candidate *candidate)
{
    struct outcome outcome;
    bool built = cudnn_library.resolve(planner, candidate, &outcome) &&
                 cudnn_library.build(planner, candidate, &outcome);
    assert_true(built || outcome.status == STATUS_UNSUPPORTED);
    return built;
}

/* cuDNN checks the output's shape against the rest, so a plan shows that the graph is coherent. */
TEST(every_kind_of_case_gets_ranked_plans_that_can_be_built_again_by_name)
{
    static const char *const cases[] = {
        "op=fwd dtype=f16 n=2 c=16 k=32 in=14x14 filter=3 pad=1 layout=nhwc",
        "op=dgrad dtype=bf16 n=2 c=16 k=32 groups=2 in=15x14 filter=3x5 stride=2x1 dilation=1x2",
        "op=wgrad dtype=f32 n=2 c=8 k=8 in=6x7x8 filter=2x3x3 pad=0x1x1 layout=nhwc align=16",
        "op=fwd dtype=f64 c=3 k=5 in=301 filter=5 stride=2 mode=conv alpha=2 beta=-1",
        "op=fwd dtype=f16 c=8 k=8 in=9x9 filter=3 pad=0:1x1:0 layout=nhwc",
        "op=dgrad dtype=f32 c=8 k=8 in=9x9 filter=3 xgap=0x0x8x0 ygap=0x0x8x0",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct conv_case conv;
        struct candidate_list list = {0};
        struct outcome outcome;
        open_case(&conv, cases[i]);
        for (enum heuristic_list which = 0; which < LIST_COUNT; which++)
            assert_true(cudnn_library.list_ranked(planner, which, &list, &outcome));
        int built = 0;
        for (size_t j = 0; j < list.candidates.count; j++) {
            struct candidate *ranked = &list.candidates.items[j], named = {.plan = ranked->plan};
            if (!cudnn_library.build(planner, ranked, &outcome))
                continue;
            assert_true(builds(&named));
            assert_int_equal(named.workspace_bytes, ranked->workspace_bytes);
            assert_int_equal(named.numerics.tensor_core, ranked->numerics.tensor_core);
            built++;
        }
        assert_true(built > 0);
        cudnn_library.close_case(planner);
        free(list.candidates.items);
    }
}

TEST(the_scan_and_the_knobs_reach_plans_that_the_heuristics_do_not)
{
    struct conv_case conv;
    struct candidate_list ranked = {0}, all = {0};
    struct interner families = {0};
    struct outcome outcome;
    open_case(&conv, "op=fwd dtype=f16 n=2 c=64 k=64 in=14x14 filter=3 pad=1 layout=nhwc");
    assert_true(cudnn_library.list_ranked(planner, LIST_A, &ranked, &outcome));
    for (size_t i = 0; i < ranked.candidates.count; i++) {
        struct family family = plan_family(ranked.candidates.items[i].plan.name);
        interner_add(&families, family.name, strlen(family.name), NULL);
    }
    int engines = cudnn_library.list_all(planner, &all), unranked = 0, varied = 0, stepped = 0;
    assert_int_equal(all.candidates.count, engines + 8 * 2); /* 8 algorithms, 2 math types */
    struct random random = {0};
    for (int i = 0; i < engines; i++) {
        struct candidate *engine = &all.candidates.items[i];
        size_t number;
        unranked += builds(engine) && !interner_find(&families, engine->plan.name,
                                                     strlen(engine->plan.name), &number);
        struct knob_ranges ranges;
        if (!cudnn_library.list_knobs(planner, &engine->plan, &ranges))
            continue;
        for (int draw = 0; draw < 8; draw++) {
            struct candidate any = {.plan = engine->plan}, near = any;
            knob_draw_any(&ranges, &random, &any.plan);
            knob_draw_near(&ranges, &random, &near.plan);
            varied += strchr(any.plan.name, '=') && builds(&any);
            stepped += strchr(near.plan.name, '=') && builds(&near);
        }
    }
    assert_true(stepped > 0);
    assert_true(unranked > 0);
    assert_true(varied > 0);
    assert_false(builds(&(struct candidate){.plan = {"eng100000"}}));
    assert_false(builds(&(struct candidate){.plan = {"algo9"}}));
    cudnn_library.close_case(planner);
    interner_free(&families);
    free(ranked.candidates.items);
    free(all.candidates.items);
}

TEST(an_engine_has_one_name)
{
    struct engine_choice choice = {.index = 9};
    struct plan plan;
    engine_choice_set(&choice, 13, 1);
    engine_choice_set(&choice, 2, -1);
    assert_true(engine_name_format(&choice, &plan));
    assert_string_equal(plan.name, "eng9_k2=-1_k13=1");
    assert_true(engine_name_parse(&plan, &choice));
    static const struct plan others[] = {{.name = "eng"},
                                         {.name = "eng09"},
                                         {.name = "eng9_k2"},
                                         {.name = "eng9_k13=1_k2=5"},
                                         {.name = "eng9x"}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(engine_name_parse(&others[i], &choice));
}

int main(int count, char **words)
{
    enum { SKIPPED = 77 };
    struct error error;
    if (!api_load(&api, count > 1 ? words[1] : "", &error)) {
        printf("skipped: %s\n", error.message);
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_case_gets_ranked_plans_that_can_be_built_again_by_name),
        cmocka_unit_test(the_scan_and_the_knobs_reach_plans_that_the_heuristics_do_not),
        cmocka_unit_test(an_engine_has_one_name),
    };
    return cmocka_run_group_tests(tests, open_planner, NULL);
}
