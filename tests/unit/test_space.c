/* Spaces: what people type, which cases it means, and how mistakes are reported. */
#include "unit.h"

#include "base/interner.h"
#include "base/text.h"
#include "spec/space.h"

#include <string.h>

#define SMALL "op=fwd c=4 k=4 in=8x8 "

static struct space parsed(const char *words)
{
    struct space space;
    struct error error;
    if (!space_parse(words, &space, &error))
        fail_msg("%s: %s", words, error.message);
    return space;
}

/* Checks the key's value in each valid case of the grid, in order. Frees the space. */
static void assert_values(struct space space, enum key key, const char *expected)
{
    struct text values = {0};
    for (int64_t i = 0; i < space_size(&space); i++) {
        struct conv_case conv;
        if (space_case_at(&space, i, &conv, NULL))
            text_printf(&values, "%s%s", values.length ? " " : "", key_format(&conv, key).text);
    }
    assert_string_equal(text_string(&values), expected);
    text_free(&values);
    space_free(&space);
}

static void assert_same_case(const char *typed, const char *plain)
{
    struct conv_case a;
    struct conv_case b;
    struct error error;
    if (!case_parse(typed, &a, &error) || !case_parse(plain, &b, &error))
        fail_msg("%s: %s", typed, error.message);
    assert_string_equal(case_format(&a).text, case_format(&b).text);
}

TEST(lists_and_ranges_give_their_values_in_order)
{
    static const struct {
        const char *words;
        enum key key;
        const char *values;
    } examples[] = {
        {"c=1 k=1 in=1", KEY_OP, "fwd dgrad wgrad"},
        {SMALL "n=1, 2 ,8", KEY_N, "1 2 8"},
        {SMALL "n=8..33/8,1 .. 3", KEY_N, "8 16 24 32 1 2 3"},
        {SMALL "n=3..81^3,1..7^2", KEY_N, "3 9 27 81 1 2 4"},
        {SMALL "n=010", KEY_N, "10"},
        {SMALL "groups=0..5", KEY_GROUPS, "1 2 4"},
        {SMALL "pad=0x3", KEY_PAD, "0x3"},
        {SMALL "pad=0..1", KEY_PAD, "0x0 1x1"},
        {SMALL "pad=0..1:0..1x2..3", KEY_PAD, "0x2 0x3 0:1x2 0:1x3 1:0x2 1:0x3 1x2 1x3"},
        {SMALL "pad=1:0", KEY_PAD, "1:0x1:0"},
        {SMALL "alpha=0.25..2^2,-1..1,3", KEY_ALPHA, "0.25 0.5 1 2 -1 0 1"},
        {SMALL "data=real beta=0..0.3/0.1", KEY_BETA, "0 0.1 0.2 0.3"},
        {SMALL "dtype=f16,f32,f64 align=2..4^2", KEY_DTYPE, "f16 f16 f32"},
        {SMALL "dtype=f16,f64", KEY_COMPUTE, "f32 f64"},
        {SMALL "layout=nchw,nhwc", KEY_YLAYOUT, "nchw nhwc"},
        {SMALL "dataseed=9223372036854775806..9223372036854775807", KEY_DATASEED,
         "9223372036854775806 9223372036854775807"},
        {"op=fwd c=1 k=1 in=7x7,1..2x3..4,5", KEY_IN, "7x7 1x3 1x4 2x3 2x4 5"},
        {"op=fwd c=1 k=1 in=4,4x4,4x4x4 filter=2,3x1", KEY_FILTER, "2 2x2 3x1 2x2x2"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_values(parsed(examples[i].words), examples[i].key, examples[i].values);
}

TEST(a_line_as_people_type_it_reads_like_a_clean_one)
{
    static const char *const typed[] = {
        "OP=WGRAD DType=F16 N=2 C=4 K=6 IN=8X9 Filter=3 Layout=NHWC",
        "\top = wgrad\tdtype =f16  n= 2 c=4 k=6 in=8 x 9 filter=3 layout=nhwc \r\n",
        "op=wgrad, dtype=f16, n=2,c=4; k=6, in=8x9, filter=3, layout=nhwc,",
        "\ufeffop=wgrad\u00a0dtype=f16 n=2\u200b c=4\xa0k=6 in=8\u00d79 filter=3 layout=nhwc # n=3",
        "op=backward-filter dtype=half batch=2 cin=4 cout=6 in=8x9 kernel=3 layout=channels_last",
    };
    for (size_t i = 0; i < COUNT_OF(typed); i++)
        assert_same_case(typed[i], "op=wgrad dtype=f16 n=2 c=4 k=6 in=8x9 filter=3 layout=nhwc");
}

TEST(strides_become_layout_and_gap)
{
    assert_same_case(SMALL "n=2 xstrides=256x1x32x4", SMALL "n=2 layout=nhwc");
    assert_same_case(SMALL "n=2 xstrides=512x128x16x1 ystrides=768x1x96x12",
                     SMALL "n=2 xgap=0x0x8x0 ylayout=nhwc ygap=0x0x0x8");
    assert_same_case(SMALL "xstrides=99999x1x32x4 wlayout=nchw", SMALL "layout=nhwc wlayout=nchw");
#define ONE_CHANNEL "op=fwd c=1 k=4 in=8x8 "
    assert_same_case(ONE_CHANNEL "xstrides=64x1x8x1", ONE_CHANNEL);
    assert_same_case(ONE_CHANNEL "xstrides=64x64x8x1 wlayout=nhwc", ONE_CHANNEL "layout=nhwc");
    assert_same_case(ONE_CHANNEL "xstrides=64x64x8x1 layout=nhwc", ONE_CHANNEL "layout=nhwc");
}

static struct space overridden(const char *line, const char *words)
{
    struct space space = parsed(line);
    struct space override = parsed(words);
    space_override(&space, &override);
    space_free(&override);
    return space;
}

TEST(words_override_and_complete_a_line)
{
    assert_values(overridden(SMALL "n=1..9", "n=3,4"), KEY_N, "3 4");
    assert_values(overridden("op=fwd c=4 k=4", "in=5"), KEY_IN, "5");
    assert_values(overridden(SMALL, "dtype=f64"), KEY_COMPUTE, "f64");
    assert_values(overridden(SMALL "layout=nchw", "layout=nhwc"), KEY_WLAYOUT, "nhwc");
    assert_values(overridden(SMALL "xstrides=512x128x16x1", "in=40x40"), KEY_XGAP, "0x0x8x0");
}

TEST(a_grid_holds_each_combination_once)
{
    struct space space = parsed("dtype=f16,f32 c=2..6/2 k=1 in=3..4x5,6 pad=0..1:0..1");
    assert_int_equal(space_axis_size(&space, KEY_IN), 3);
    assert_int_equal(space_size(&space), 3 * 2 * 3 * 3 * 4);
    struct interner seen = {0};
    struct conv_case conv;
    for (int64_t i = 0; i < space_size(&space); i++) {
        assert_true(space_case_at(&space, i, &conv, NULL));
        struct case_text form = case_format(&conv);
        assert_int_equal(interner_add(&seen, form.text, strlen(form.text), NULL), i);
    }
    bool drawn[3 * 2 * 3 * 3 * 4] = {0};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        assert_true(space_draw(&space, seed, &conv, NULL));
        struct case_text form = case_format(&conv);
        size_t number;
        assert_true(interner_find(&seen, form.text, strlen(form.text), &number));
        drawn[number] = true;
    }
    assert_null(memchr(drawn, false, sizeof drawn));
    interner_free(&seen);
    space_free(&space);
}

TEST(a_huge_grid_is_indexed_without_being_expanded)
{
    struct space space = parsed("n=1..1000000 c=1..1000000 k=1..1000000 in=1..1000000x1..1000000");
    struct error error;
    assert_int_equal(space_size(&space), SPACE_HUGE);
    assert_true(space_check(&space, &error));
    struct conv_case conv;
    assert_true(space_case_at(&space, 1000002000003, &conv, NULL));
    assert_true(conv.k == 2 && conv.in[0] == 3 && conv.in[1] == 4);
    space_free(&space);
}

TEST(a_mistake_is_named)
{
    static const char *const examples[][2] = {
        {"strid=2", "unknown key 'strid'; did you mean 'stride'?"},
        {"kernl=2", "did you mean 'filter'?"},
        {"dtype=fp61", "unknown dtype 'fp61'; did you mean 'f16'?"},
        {"dtype=complex", "f16, bf16, f32, f64, i8"},
        {"\x1b[2J=1", "'?[2J=1' is not of the form KEY=VALUE"},
        {"half", "did you mean 'dtype=f16'?"},
        {"plan=eng9", "plan= is for rules"},
        {"n=1 batch=2", "n= is given twice"},
        {"n= c=3", "n=: a value is missing"},
        {"n=1,,2", "a value is missing"},
        {"n=1 2", "'2' is not of the form"},
        {"n=1.5", "n=1.5: '1.5' is not a whole number"},
        {"n=0x10", "one decimal number"},
        {"pad=-1", "-1 is negative"},
        {"stride=1:2", "not a whole number"},
        {"in=8x", "a number is missing"},
        {"in=1x2x3x4", "at most 3 spatial"},
        {"n=37..", "needs both ends"},
        {"n=8..1", "the range is empty"},
        {"n=1..8/0", "step must be above 0"},
        {"n=1..8^1", "factor must be above 1"},
        {"pad=0..8^2", "must start above 0"},
        {"alpha=0...5", "two dots"},
        {"n=99999999999999999999", "too large"},
        {"n=1099511627777", "past the limit of 1,099,511,627,776"},
        {"in=1..9999999x1..9999999x1..9999999", "too many values"},
        {"alpha=nan", "not a finite"},
        {"alpha=1e999", "not a finite"},
        {"xgap=0 xstrides=1x1x1", "not both"},
        {"c=4", "missing k= (output channels), in="},
        {"c=30 k=4 groups=4 in=8", "c=30 is not a multiple of groups=4"},
        {SMALL "groups=3,5", "no valid case among 2 combinations; in the first, c=4 is not"},
        {SMALL "n=0", "n=0 must be at least 1"},
        {SMALL "filter=3x3x3", "filter= has 3 dimensions, but a 2-D in= needs 2"},
        {SMALL "filter=5 dilation=2", "there is no output"},
        {SMALL "filter=1099511627776 dilation=1099511627776", "there is no output"},
        {SMALL "n=1099511627776", "too large"},
        {SMALL "xgap=0x1099511627776x0x0", "too large"},
        {SMALL "align=24", "not a power of two"},
        {SMALL "align=2", "less than the 4 bytes"},
        {SMALL "compute=f16", "compute=f16 does not go with dtype=f32"},
        {SMALL "alpha=3", "power of two with data=exact"},
        {SMALL "beta=1e-30 data=real", "from 2^-24 to 2^24"},
        {SMALL "xstrides=256x64x1x8", "fits neither nchw nor nhwc"},
        {SMALL "xstrides=256x0x8x1", "fits neither nchw nor nhwc"},
        {SMALL "xstrides=256x1x32x4 layout=nchw", "describes nhwc, not layout=nchw"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct space space;
        struct error error = {0};
        bool ok = space_parse(examples[i][0], &space, &error) && space_check(&space, &error);
        space_free(&space);
        if (ok || error.kind != ERROR_INPUT || !strstr(error.message, examples[i][1]))
            fail_msg("%s: got \"%s\"", examples[i][0], error.message);
    }
}

TEST(one_case_means_one)
{
    struct conv_case conv;
    struct error error;
    assert_false(case_parse("c=1 k=1 in=1", &conv, &error));
    assert_non_null(strstr(error.message, "add op="));
    assert_false(case_parse(SMALL "n=1,2", &conv, &error));
    assert_non_null(strstr(error.message, "n= has 2 values"));
}

TEST(a_space_has_its_own_cases_and_no_others)
{
    static const char *const lines[] = {
        "c=4 k=4 in=8x8 filter=1..3",
        "c=4 k=4 in=8x8 filter=1..3x1,3",
        "op=fwd,wgrad c=4 k=4 in=8,8x8 filter=3 pad=0,1,0:1",
        "op=fwd c=2..16/2 k=4 in=6..10/2x8 filter=3 pad=1x0:1,1",
        "op=fwd c=4 k=4 in=8 filter=3 layout=nchw,nhwc dtype=f16,f32",
        SMALL "filter=3 layout=nhwc wlayout=nchw,nhwc alpha=1,0.5 data=exact,real",
        SMALL "filter=3 xstrides=256x1x32x4,256x64x8x1,512x128x8x1",
    };
    for (size_t a = 0; a < COUNT_OF(lines); a++) {
        struct space space = parsed(lines[a]);
        for (size_t b = 0; b < COUNT_OF(lines); b++) {
            struct space other = parsed(lines[b]);
            struct conv_case conv, point;
            for (int64_t i = 0; i < space_size(&other); i++) {
                assert_true(space_case_at(&other, i, &conv, NULL));
                bool listed = false;
                for (int64_t j = 0; j < space_size(&space); j++)
                    listed |= space_case_at(&space, j, &point, NULL) && case_equal(&point, &conv);
                if (space_has(&space, &conv) != listed)
                    fail_msg("%s, %s", lines[a], case_format(&conv).text);
            }
            space_free(&other);
        }
        space_free(&space);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_and_ranges_give_their_values_in_order),
        cmocka_unit_test(a_line_as_people_type_it_reads_like_a_clean_one),
        cmocka_unit_test(strides_become_layout_and_gap),
        cmocka_unit_test(words_override_and_complete_a_line),
        cmocka_unit_test(a_grid_holds_each_combination_once),
        cmocka_unit_test(a_huge_grid_is_indexed_without_being_expanded),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(one_case_means_one),
        cmocka_unit_test(a_space_has_its_own_cases_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
