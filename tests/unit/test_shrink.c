/* The minimiser against seeded rules, which stand for bugs: thresholds, windows and residues
 * on one to three keys. */
#include "unit.h"

#include "base/hash.h"
#include "shrink/boundary.h"
#include "shrink/shrink.h"
#include "shrink/trade.h"
#include "spec/rule.h"
#include "spec/space.h"

#include <stdio.h>
#include <stdlib.h>

enum { RULES = 200 };

static const struct scan_budget ample = {.proof = 1e9, .sample = 1e9};

struct bug {
    struct rule rule;
    struct rule blind_spot;                      /* what cannot be judged, if it has words */
    bool (*takes)(const struct conv_case *conv); /* NULL: the plan refuses nothing */
    size_t probes;
    size_t stop_after; /* 0: never */
    struct prober prober;
};

static bool matches(const struct rule *rule, const struct conv_case *conv)
{
    return case_validate(conv, NULL) &&
           rule_match(rule, &(struct subject){.conv = conv}) == MATCH_YES;
}

static bool probe_bug(struct probe *probes, size_t count, double *seconds, void *context)
{
    struct bug *bug = context;
    for (size_t i = 0; i < count; i++) {
        assert_true(case_validate(&probes[i].conv, NULL));
        probes[i].answer = matches(&bug->rule, &probes[i].conv) ? ANSWER_FAILS : ANSWER_PASSES;
        if (bug->takes && !bug->takes(&probes[i].conv))
            probes[i].answer = ANSWER_REFUSED;
        if (bug->blind_spot.text && matches(&bug->blind_spot, &probes[i].conv))
            probes[i].answer = ANSWER_UNKNOWN;
    }
    *seconds += (double)count;
    bug->probes += count;
    return !bug->stop_after || bug->probes < bug->stop_after;
}

static void bug_start(struct bug *bug, const char *rule, size_t width)
{
    struct error error;
    *bug = (struct bug){.prober = {probe_bug, bug, width, width}};
    if (!rule_parse(rule, &bug->rule, &error))
        fail_msg("%s", error.message);
}

static void bug_end(struct bug *bug)
{
    assert_int_equal(bug->probes, bug->prober.answers.count); /* none was asked twice */
    rule_free(&bug->rule);
    rule_free(&bug->blind_spot);
    prober_free(&bug->prober);
}

static struct conv_case parse(const char *words)
{
    struct conv_case conv;
    struct error error;
    if (!case_parse(words, &conv, &error))
        fail_msg("%s", error.message);
    return conv;
}

static struct conv_case draw_case(struct random *random)
{
    static const char *const spatial[] = {"8..200", "8..60x8..60", "5..20x5..20x5..20"};
    char words[256];
    snprintf(words, sizeof words,
             "dtype=f16,f32 n=2..300 c=12..240/12 k=12..240/12 groups=1,2,3,4 in=%s filter=1..5 "
             "pad=0..3 stride=1..3 dilation=1,2 layout=nchw,nhwc align=16,256 alpha=1,2 beta=0,1",
             spatial[random_below(random, 3)]);
    struct space space;
    struct conv_case conv;
    assert_true(space_parse(words, &space, &(struct error){0}));
    while (!space_draw(&space, random_next(random), &conv, NULL))
        continue;
    space_free(&space);
    return conv;
}

/* Appends a threshold, a window or a residue that the key's first component satisfies. */
static void draw_condition(struct random *random, const struct conv_case *conv, enum key key,
                           FILE *rule)
{
    long value = key_get(conv, key, 0), least = key_traits(key)->min;
    long low = least + random_below(random, value - least + 1);
    long period = 2 + random_below(random, 7);
    fprintf(rule, " %s%s=", key_name(key), key_traits(key)->extent == EXTENT_SCALAR ? "" : ".any");
    switch (random_below(random, 3)) {
    case 0:
        fprintf(rule, "%ld..", low);
        break;
    case 1:
        fprintf(rule, "%ld..%ld", low, value + random_below(random, 4));
        break;
    default:
        fprintf(rule, "%ld../%ld", low + (value - low) % period, period);
    }
}

static void draw_bug(uint64_t seed, size_t width, struct bug *bug, struct conv_case *start)
{
    struct random random = {.seed = hash_pair(5, seed)};
    *start = draw_case(&random);
    char words[256];
    FILE *rule = fmemopen(words, sizeof words, "w");
    int64_t first = random_below(&random, 9), skip = 1 + random_below(&random, 2);
    for (int64_t i = 0; i <= (int64_t)(seed % 3); i++)
        draw_condition(&random, start, (enum key)(KEY_N + (first + i * skip) % 9), rule);
    fclose(rule);
    bug_start(bug, words, width);
    assert_true(matches(&bug->rule, start));
}

static void assert_passes(const struct bug *bug, const struct conv_case *conv)
{
    if (matches(&bug->rule, conv))
        fail_msg("%s: a step down still fails: %s", bug->rule.text, case_format(conv).text);
}

/* Written without the shrinker's own moves. */
static void assert_no_step_fails(const struct bug *bug, const struct conv_case *result)
{
    for (enum key key = KEY_N; key <= KEY_DILATION; key++) {
        int sides = key == KEY_PAD ? 2 : 1;
        for (int i = 0; i < key_components(key, result->rank); i += sides) {
            struct conv_case step = *result;
            for (int64_t value = key_get(result, key, i) - 1; value >= 0; value--) {
                for (int side = 0; side < sides; side++)
                    key_set(&step, key, i + side, value);
                if (case_validate(&step, NULL))
                    break;
            }
            if (!case_equal(result, &step) || key_get(result, key, i) > 0)
                assert_passes(bug, &step);
        }
    }
    for (enum key key = KEY_WLAYOUT; key < KEY_COUNT; key++)
        assert_true(key_is_default(result, key));
}

static int compare_counts(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

TEST(seeded_bugs_shrink_to_local_minima_in_few_probes)
{
    size_t probes[RULES];
    for (size_t seed = 0; seed < RULES; seed++) {
        for (size_t width = 5; width > 0; width = width == 5) {
            struct bug bug;
            struct conv_case start;
            draw_bug(seed, width, &bug, &start);
            struct conv_case result = shrink_case(&bug.prober, &start, SHRINK_EVERYTHING);
            assert_true(matches(&bug.rule, &result));
            assert_no_step_fails(&bug, &result);
            probes[seed] = bug.probes;
            bug_end(&bug);
        }
    }
    qsort(probes, RULES, sizeof probes[0], compare_counts);
    print_message("probes: median %zu, most %zu\n", probes[RULES / 2], probes[RULES - 1]);
    assert_in_range(probes[RULES / 2], 1, 149);
}

static int64_t volume(const struct conv_case *conv)
{
    return case_shape(conv, TENSOR_X).elements / conv->n / conv->c;
}

static int64_t least_failing_volume(const struct bug *bug, const struct conv_case *start)
{
    int64_t least = volume(start);
    for (int64_t index = 0; index < volume(start); index++) {
        struct conv_case conv = *start;
        int64_t rest = index, product = 1;
        for (int d = 0; d < start->rank; rest /= start->in[d++])
            product *= conv.in[d] = rest % start->in[d] + 1;
        if (product < least && matches(&bug->rule, &conv))
            least = product;
    }
    return least;
}

TEST(one_key_alone_matches_brute_force)
{
    for (size_t seed = 0; seed < RULES; seed++) {
        struct bug bug;
        struct conv_case start;
        draw_bug(seed, 1 + seed % 4, &bug, &start);
        struct conv_case least = start;
        for (least.n = 1; !matches(&bug.rule, &least);)
            least.n++;
        struct boundary batch = boundary_shrink(&bug.prober, &start, SHRINK_BATCH, ample);
        assert_true(batch.proven && case_equal(&batch.failing, &least));

        struct boundary spatial = boundary_shrink(&bug.prober, &start, SHRINK_SPATIAL, ample);
        assert_true(spatial.proven && matches(&bug.rule, &spatial.failing));
        assert_int_equal(volume(&spatial.failing), least_failing_volume(&bug, &start));
        for (enum key key = 0; key < KEY_COUNT; key++)
            assert_true(key == KEY_IN || key_equal(&start, &spatial.failing, key));
        bug_end(&bug);
    }
}

static void assert_shrinks(const char *rule, const char *start, const char *expected)
{
    struct bug bug;
    bug_start(&bug, rule, 1);
    struct conv_case conv = parse(start), wanted = parse(expected);
    conv = shrink_case(&bug.prober, &conv, SHRINK_EVERYTHING);
    assert_string_equal(case_format(&conv).text, case_format(&wanted).text);
    bug_end(&bug);
}

TEST(what_does_not_matter_is_dropped)
{
    const char *start =
        "op=wgrad dtype=f16 n=3 c=12 k=24 groups=3 in=16x65x28 filter=4x5x3 "
        "pad=1:2x3x0 stride=4x1x3 dilation=1x2x1 layout=nhwc wlayout=nchw align=4 "
        "xgap=0x0x0x8x0 ygap=5x0x0x0x0 alpha=2 beta=1 mode=conv compute=f16 dataseed=3";
    assert_shrinks("op=wgrad", start, "op=wgrad dtype=f16 c=1 k=1 in=1 filter=1 layout=nhwc");
    assert_shrinks(
        "groups=3 c=12 align=..16 beta=1", start,
        "op=wgrad dtype=f16 c=12 k=3 groups=3 in=1 filter=1 layout=nhwc align=16 beta=1");
    assert_shrinks("xgap.any=3.. rank=2..", start,
                   "op=wgrad dtype=f16 c=1 k=1 in=1x1 filter=1 layout=nhwc xgap=0x0x3x0");
}

TEST(an_epilogue_loses_the_steps_that_do_not_matter_but_never_its_last)
{
    const char *start = "dtype=e4m3 n=3 c=16 k=16 in=4x4 filter=3 outtype=f16 scale=channel "
                        "residual=inplace zscale=2 bias=1 activation=leaky slope=4 outscale=1 "
                        "amax=1 midtype=f16";
#define LEAST "dtype=e4m3 c=1 k=1 in=1 filter=1 "
    assert_shrinks("bias=1", start, LEAST "bias=1");
    assert_shrinks("activation=leaky zscale=2", start,
                   LEAST "residual=separate zscale=2 activation=leaky");
    assert_shrinks("scale=scalar,channel activation=relu,leaky outtype=f16", start,
                   LEAST "outtype=f16 scale=scalar activation=relu");
    assert_shrinks("slope=4 midtype=f16", start, LEAST "activation=leaky slope=4 midtype=f16");
    assert_shrinks("op=fwd", start, LEAST "amax=1");
    assert_shrinks("op=fwd", "dtype=i8 outtype=f32 c=4 k=4 in=3", "dtype=i8 c=1 k=1 in=1");
}

TEST(a_residue_is_followed_down)
{
    assert_shrinks("n=27../8", "op=fwd n=995 c=1 k=1 in=1 filter=1",
                   "op=fwd n=27 c=1 k=1 in=1 filter=1");
}

static bool has_many_outputs(const struct conv_case *conv)
{
    return case_shape(conv, TENSOR_Y).elements / conv->k > 50;
}

static bool pads_within_filter(const struct conv_case *conv)
{
    for (int d = 0; d < conv->rank; d++) {
        if (conv->pad_before[d] >= conv->filter[d])
            return false;
    }
    return has_many_outputs(conv);
}

static int64_t elements_past_refusals(bool (*takes)(const struct conv_case *), const char *rule,
                                      const char *start)
{
    struct bug bug;
    bug_start(&bug, rule, 1);
    bug.takes = takes;
    struct conv_case conv = parse(start);
    conv = shrink_case(&bug.prober, &conv, SHRINK_EVERYTHING);
    size_t probes = bug.probes;
    conv = trade_past_refusals(&bug.prober, &conv);
    assert_true(matches(&bug.rule, &conv) && (takes ? takes(&conv) : bug.probes == probes));
    assert_memory_equal(conv.pad_before, conv.pad_after, (size_t)conv.rank * sizeof(int64_t));
    bug_end(&bug);
    return case_shape(&conv, TENSOR_X).elements;
}

TEST(a_plan_that_needs_many_outputs_gets_them_elsewhere)
{
    const char *wide = "op=wgrad n=3 c=8 k=8 in=20x31 filter=3 stride=2 dilation=2";
    const char *deep = "op=wgrad n=90 c=8 k=8 in=1 filter=1";
    assert_int_equal(elements_past_refusals(has_many_outputs, "c=5..", wide), 5);
    assert_int_equal(elements_past_refusals(pads_within_filter, "c=5..", wide), 5);
    assert_int_equal(elements_past_refusals(has_many_outputs, "c=5..", deep), 5);
    assert_int_equal(elements_past_refusals(has_many_outputs, "pad=0", wide), 51);
    assert_int_equal(elements_past_refusals(NULL, "in.any=17..", wide), 17);
}

TEST(a_leap_keeps_the_two_keys_that_matter)
{
    struct bug bug;
    bug_start(&bug, "stride.any=2.. dilation.any=2..", 1);
    struct conv_case conv =
        parse("op=dgrad n=3 c=32 k=40 in=31x16 filter=3 pad=3 stride=3 dilation=3");
    conv = shrink_leap(&bug.prober, &conv);
    assert_string_equal(case_format(&conv).text,
                        "op=dgrad dtype=f32 n=1 c=1 k=1 groups=1 in=1x1 "
                        "filter=1x1 pad=0x0 stride=3x3 dilation=3x3 layout=nchw");
    bug_end(&bug);
}

TEST(a_stopped_search_gives_its_best_so_far)
{
    struct conv_case start = parse("op=fwd n=900 c=64 k=64 in=50x50 filter=3"), last = start;
    for (size_t limit = 1; limit < 40; limit++) {
        struct bug bug;
        bug_start(&bug, "n=300.. c=17..", 1);
        bug.stop_after = limit;
        struct conv_case result = shrink_case(&bug.prober, &start, SHRINK_EVERYTHING);
        assert_true(matches(&bug.rule, &result) && bug.probes <= limit);
        assert_true(case_compare_size(&result, &last) <= 0);
        last = result;
        bug_end(&bug);
    }
    assert_int_equal(last.n, 300);
}

TEST(a_scan_that_costs_too_much_gives_an_exact_but_local_boundary)
{
    struct bug bug;
    bug_start(&bug, "n=78643..", 5);
    struct conv_case start = parse("op=fwd n=100000 c=5 k=1 in=5x1 filter=1");
    struct boundary boundary =
        boundary_shrink(&bug.prober, &start, SHRINK_BATCH, (struct scan_budget){300, 30});
    assert_int_equal(boundary.failing.n, 78643);
    assert_false(boundary.proven);
    assert_int_equal(boundary.clear, 15);
    assert_in_range(bug.probes, 1, 70);
    bug_end(&bug);
}

TEST(a_size_that_was_not_judged_leaves_the_minimum_unproven)
{
    struct bug bug;
    bug_start(&bug, "n=40..", 1);
    assert_true(rule_parse("n=7", &bug.blind_spot, &(struct error){0}));
    struct conv_case start = parse("op=fwd n=100 c=1 k=1 in=1 filter=1");
    struct boundary boundary = boundary_shrink(&bug.prober, &start, SHRINK_BATCH, ample);
    assert_int_equal(boundary.failing.n, 40);
    assert_false(boundary.proven);
    bug_end(&bug);
}

static struct boundary grow(const char *rule, const char *blind_spot, enum key key)
{
    struct bug bug;
    bug_start(&bug, rule, 3);
    assert_true(rule_parse(blind_spot, &bug.blind_spot, &(struct error){0}));
    struct conv_case start = parse("op=fwd n=2 c=6 k=6 groups=2 in=9x12 filter=3");
    struct boundary boundary = boundary_grow(&bug.prober, &start, key, ample);
    bug_end(&bug);
    return boundary;
}

TEST(growth_finds_the_first_failure)
{
    struct boundary boundary = grow("n=191,500..", "", KEY_N);
    assert_true(boundary.found && boundary.proven);
    assert_int_equal(boundary.failing.n, 191);
    assert_int_equal(boundary.safe.n, 190);
    assert_int_equal(grow("c=101..", "", KEY_C).failing.c, 102);
    assert_int_equal(grow("k=30..", "", KEY_GROUPS).failing.groups, 10);
    assert_int_equal(grow("in.any=100..", "", KEY_IN).failing.in[0], 97);
    assert_int_equal(grow("n=700..", "n=720..", KEY_N).failing.n, 700);
    assert_int_equal(grow("n=37", "n=720..", KEY_N).failing.n, 37);
}

TEST(growth_ends_where_nothing_can_be_judged)
{
    struct boundary boundary = grow("n=5000..", "n=720..", KEY_N);
    assert_false(boundary.found);
    assert_int_equal(boundary.safe.n, 719);
    assert_int_equal(grow("n=5000..", "", KEY_FILTER).safe.filter[0], 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_bugs_shrink_to_local_minima_in_few_probes),
        cmocka_unit_test(one_key_alone_matches_brute_force),
        cmocka_unit_test(what_does_not_matter_is_dropped),
        cmocka_unit_test(an_epilogue_loses_the_steps_that_do_not_matter_but_never_its_last),
        cmocka_unit_test(a_residue_is_followed_down),
        cmocka_unit_test(a_plan_that_needs_many_outputs_gets_them_elsewhere),
        cmocka_unit_test(a_leap_keeps_the_two_keys_that_matter),
        cmocka_unit_test(a_stopped_search_gives_its_best_so_far),
        cmocka_unit_test(a_scan_that_costs_too_much_gives_an_exact_but_local_boundary),
        cmocka_unit_test(a_size_that_was_not_judged_leaves_the_minimum_unproven),
        cmocka_unit_test(growth_finds_the_first_failure),
        cmocka_unit_test(growth_ends_where_nothing_can_be_judged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
