#include "unit.h"

#include "search/cost.h"
#include "search/coverage.h"
#include "search/draw.h"
#include "search/fuse.h"
#include "search/generate.h"
#include "search/traits.h"
#include "spec/epilogue.h"
#include "spec/framework.h"
#include "spec/rule.h"

#include <stdlib.h>

typedef bool (*generator)(struct random *random, struct conv_case *conv);

/* The caller frees the cases. */
static struct case_list sample(generator generate, size_t draws)
{
    struct case_list drawn = {0};
    for (uint64_t i = 0; i < draws; i++) {
        struct random random = {.seed = hash_pair(1, i)};
        struct conv_case conv;
        if (!generate(&random, &conv))
            continue;
        assert_true(case_validate(&conv, NULL));
        assert_true(cost_is_tolerable(&conv));
        ARRAY_PUSH(&drawn.cases, conv);
    }
    assert_true(drawn.cases.count > draws / 2);
    return drawn;
}

static void assert_reaches(const struct case_list *drawn, const char *const rules[], size_t count)
{
    for (size_t r = 0; r < count; r++) {
        struct rule rule;
        struct error error;
        assert_true(rule_parse(rules[r], &rule, &error));
        size_t i = 0;
        while (i < drawn->cases.count &&
               rule_match(&rule, &(struct subject){.conv = &drawn->cases.items[i]}) != MATCH_YES)
            i++;
        if (i == drawn->cases.count)
            fail_msg("no case matches %s", rules[r]);
        rule_free(&rule);
    }
}

TEST(a_covering_has_every_valid_triple_and_its_cases_their_traits)
{
    struct cover_rows covering = {0};
    struct coverage *coverage = coverage_create();
    struct random random = {.seed = 5};
    assert_true(cover_factors(&trait_factors, TRAIT_STRENGTH, 5, &covering, &(struct error){0}));
    assert_in_range(covering.rows.count, 5 * 5 * 5, 450);
    for (size_t i = 0; i < covering.rows.count; i++) {
        assert_true(coverage_seen(coverage) < coverage_total(coverage));
        struct conv_case conv = traits_draw_case(&covering.rows.items[i], &random);
        assert_true(case_validate(&conv, NULL));
        struct row traits = traits_of(&conv);
        assert_memory_equal(&traits, &covering.rows.items[i], sizeof traits);
        coverage_add(coverage, &conv);
        if (i == 0)
            assert_int_equal(coverage_seen(coverage), 13 * 12 * 11 / 6);
    }
    assert_int_equal(coverage_seen(coverage), coverage_total(coverage));
    free(covering.rows.items);
    coverage_free(coverage);
}

TEST(random_cases_reach_the_awkward_places)
{
    static const char *const rules[] = {
        "n=1 c=1",
        "c=63",
        "c=65",
        "k=127",
        "in.any=129",
        "groups=5 c=10",
        "groups=8 c=8",
        "filter=1 stride=2..",
        "filter=1 pad=1..",
        "data=real",
        "alpha=-1",
        "beta=0.5",
        "alpha=0.3",
        "mode=conv",
        "compute=f16",
        "align=2",
        "rank=1",
        "rank=3 dtype=f64",
        "xgap.any=1..",
        "ygap.any=1..",
        "layout=nchw wlayout=nhwc",
    };
    struct case_list drawn = sample(generate_random, 4000);
    assert_reaches(&drawn, rules, COUNT_OF(rules));
    int filled = 0;
    for (size_t i = 0; i < drawn.cases.count; i++) {
        const struct conv_case *conv = &drawn.cases.items[i];
        struct row traits = traits_of(conv);
        assert_true(trait_factors.valid(&traits, NULL));
        filled += conv->filter[0] > 3 && conv->in[0] == case_filter_extent(conv, 0);
    }
    assert_true(filled > 20);
    free(drawn.cases.items);
}

static bool generate_fused(struct random *random, struct conv_case *conv)
{
    enum build build = (enum build)random_below(random, BUILD_COUNT);
    if (!generate_random(random, conv))
        return false;
    const struct conv_case generated = *conv;
    fuse_draw_dtype(random, build, conv);
    return fuse_generated(random, build, &generated, conv);
}

TEST(fused_cases_reach_every_step_and_every_framework)
{
    static const char *const rules[] = {
        "residual=inplace zscale=0 activation=relu layout=nchw groups=3",
        "residual=separate zscale=1.7",
        "slope=2 data=exact",
        "slope=0.01 data=real",
        "activation=sigmoid",
        "activation=tanh",
        "scale=channel",
        "dtype=f16 midtype=f16",
        "dtype=f64 midtype=f64",
        "dtype=f16 outtype=f32 graph=plain",
        "dtype=i8 outtype=i32",
        "dtype=i8 c=4",
        "dtype=i8 layout=nchw",
        "dtype=e4m3 amax=1 outscale=1",
        "dtype=e5m2 outtype=bf16",
        "rank=3 ygap.any=1..",
    };
    struct case_list drawn = sample(generate_fused, 4000);
    assert_reaches(&drawn, rules, COUNT_OF(rules));
    size_t sent[FRAMEWORK_COUNT] = {0}, fp8 = 0, fp8_vectorised = 0;
    for (size_t i = 0; i < drawn.cases.count; i++) {
        const struct conv_case *conv = &drawn.cases.items[i];
        assert_true(case_is_forward_only(conv));
        for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
            sent[framework] += framework_sends(framework, conv, 90);
        fp8 += dtype_is_fp8(conv->dtype);
        fp8_vectorised += dtype_is_fp8(conv->dtype) && conv->layout == LAYOUT_NHWC &&
                          conv->c / conv->groups % 16 == 0 && conv->k / conv->groups % 16 == 0;
    }
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
        assert_true(sent[framework] > drawn.cases.count / 25);
    assert_true(fp8_vectorised > fp8 * 3 / 4);
    free(drawn.cases.items);
}

TEST(boundary_cases_straddle_the_limits_without_stalling_the_lanes)
{
    static const char *const rules[] = {
        "n=65535",
        "n=65536",
        "n=65537",
        "c=65535",
        "c=65537",
        "k=65536",
        "in.any=65535",
        "in.any=65537",
        "n=500000..",
        "in.any=500000..",
        "data=real c=100000..",
    };
    struct case_list drawn = sample(generate_boundary, 4000);
    assert_reaches(&drawn, rules, COUNT_OF(rules));
    for (size_t i = 0; i < drawn.cases.count; i++)
        assert_false(cost_is_large(&drawn.cases.items[i]));
    free(drawn.cases.items);
}

enum { UNDER = 1, AT = 2, OVER = 4 };

/* On which side of the limit a value lies, or 0 if it is not within 1% of it. */
static int side_of(int64_t value, int64_t limit)
{
    return llabs(value - limit) < limit / 100 ? UNDER << ((value >= limit) + (value > limit)) : 0;
}

static const struct {
    enum key key;
    int exponent_max;
} sized[] = {{KEY_N, 16},        {KEY_C, 16},      {KEY_K, 16},   {KEY_GROUPS, 10},
             {KEY_IN, 16},       {KEY_FILTER, 12}, {KEY_PAD, 16}, {KEY_STRIDE, 16},
             {KEY_DILATION, 16}, {KEY_XGAP, 16},   {KEY_YGAP, 16}};

/* The largest component of a key, of one group for channels. A dilation needs two taps to count. */
static int64_t largest_of(const struct conv_case *conv, enum key key)
{
    int64_t largest = 0;
    for (int i = 0; i < key_components(key, conv->rank); i++)
        if (key != KEY_DILATION || conv->filter[i] > 1)
            largest = MAX(largest, key_get(conv, key, i));
    return key == KEY_C || key == KEY_K ? largest / conv->groups : largest;
}

TEST(every_key_meets_both_sides_of_each_power_of_two_alone_and_with_every_other)
{
    enum { KEYS = COUNT_OF(sized), EXPONENTS = 17, UNUSUAL = 6 };
    int sides[KEYS][EXPONENTS] = {0}, sides_together[KEYS][KEYS] = {0};
    struct case_list drawn = sample(generate_powers, 20000);
    for (size_t i = 0; i < drawn.cases.count; i++) {
        const struct conv_case *conv = &drawn.cases.items[i];
        assert_true(cost_seconds(conv, BUILD_PRECOMPILED) <= 0.03);
        int unusual[KEYS] = {0};
        for (int a = 0; a < KEYS; a++) {
            int64_t value = largest_of(conv, sized[a].key);
            for (int exponent = 1; exponent < EXPONENTS; exponent++) {
                int64_t offset = value - ((int64_t)1 << exponent);
                int side = offset >= -1 && offset <= 1 ? UNDER << (offset + 1) : 0;
                sides[a][exponent] |= side;
                unusual[a] |= exponent >= UNUSUAL ? side : 0;
            }
        }
        for (int a = 0; a < KEYS; a++)
            for (int b = 0; b < KEYS; b++)
                sides_together[a][b] |= unusual[b] ? unusual[a] : 0;
    }
    for (int a = 0; a < KEYS; a++) {
        for (int exponent = 1; exponent <= sized[a].exponent_max; exponent++)
            if (sides[a][exponent] != (UNDER | AT | OVER))
                fail_msg("%s misses a side of 2^%d", key_name(sized[a].key), exponent);
        for (int b = 0; b < KEYS; b++)
            if (sides_together[a][b] != (UNDER | AT | OVER))
                fail_msg("%s misses a side beside %s", key_name(sized[a].key),
                         key_name(sized[b].key));
    }
    free(drawn.cases.items);
}

TEST(large_cases_straddle_the_limits)
{
    struct case_list drawn = sample(generate_large, 4000);
    int near_31[7] = {0}, near_32[7] = {0};
    for (size_t i = 0; i < drawn.cases.count; i++) {
        const struct conv_case *conv = &drawn.cases.items[i];
        int64_t x = case_shape(conv, TENSOR_X).elements, y = case_shape(conv, TENSOR_Y).elements;
        int64_t w = case_shape(conv, TENSOR_W).elements, bytes = dtype_traits(conv->dtype)->bytes;
        int64_t values[] = {x, y, w, x * bytes, conv->n, conv->in[0], conv->c};
        for (size_t v = 0; v < COUNT_OF(values); v++) {
            near_31[v] |= side_of(values[v], (int64_t)1 << 31);
            near_32[v] |= side_of(values[v], (int64_t)1 << 32);
        }
    }
    for (size_t v = 0; v < COUNT_OF(near_31); v++) {
        assert_int_equal(near_31[v] | near_32[v], UNDER | AT | OVER);
        assert_true(near_31[v] && near_32[v]);
    }
    free(drawn.cases.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_covering_has_every_valid_triple_and_its_cases_their_traits),
        cmocka_unit_test(random_cases_reach_the_awkward_places),
        cmocka_unit_test(fused_cases_reach_every_step_and_every_framework),
        cmocka_unit_test(boundary_cases_straddle_the_limits_without_stalling_the_lanes),
        cmocka_unit_test(
            every_key_meets_both_sides_of_each_power_of_two_alone_and_with_every_other),
        cmocka_unit_test(large_cases_straddle_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
