#include "unit.h"

#include "../support/harness.h"
#include "../support/sample.h"
#include "oracle/data.h"
#include "oracle/walk.h"
#include "spec/epilogue.h"

static struct harness harness;

static struct problem problem_of(const char *words)
{
    struct conv_case conv = harness_case(words);
    struct problem problem;
    assert_null(problem_make(&problem, &conv, 0));
    return problem;
}

static double initial_value(const struct problem *problem, enum tensor tensor, int64_t offset)
{
    return number_decode(
        problem_input_dtype(problem),
        buffer_initial(&problem->buffers[tensor], problem_input_dtype(problem), offset));
}

/* The largest sum of one output's products of one sign, over some of the outputs. */
static double largest_one_sided_sum(const struct problem *problem)
{
    double largest = 0;
    for (int64_t i = 0; i < MIN(problem->output_count, 16); i++) {
        struct walk walk = walk_of(&problem->geometry, i * MAX(problem->output_count / 16, 1));
        double sums[2] = {0};
        for (int64_t term = 0; term < problem->terms; term++) {
            double product =
                walk_sum_slice(problem, problem_input_dtype(problem), &walk, term, problem->terms);
            assert_true(product == rint(product));
            sums[product < 0] += fabs(product);
        }
        largest = MAX(largest, MAX(sums[0], sums[1]));
    }
    return largest;
}

TEST(sums_of_one_sign_stay_representable)
{
    int thinned = 0;
    for (int number = 0; number < 60; number++) {
        struct conv_case conv = sample_case(number);
        case_set_dtype(&conv, number % 4 ? DTYPE_BF16 : DTYPE_F16);
        int64_t *summed = conv.op == OP_FWD ? &conv.c : conv.op == OP_DGRAD ? &conv.k : &conv.n;
        *summed *= 16 << number % 5;
        struct stage stage = harness_stage(&harness, &conv, 0);
        thinned += stage.problem.buffers[op_filter_operand(conv.op)].thin > 0;
        double most = largest_one_sided_sum(&stage.problem) + 2; /* with the old output */
        assert_true(most <= ldexp(1, dtype_traits(conv.dtype)->precision));
    }
    assert_true(thinned >= 10);
}

TEST(thinning_is_no_heavier_than_needed)
{
    assert_int_equal(problem_of("op=fwd dtype=bf16 c=250 k=1 in=1 filter=1").buffers[TENSOR_W].thin,
                     0);
    assert_int_equal(problem_of("op=fwd dtype=f16 c=3000 k=1 in=1 filter=1").buffers[TENSOR_W].thin,
                     0);
    assert_int_equal(problem_of("op=fwd c=30000000 k=1 in=1 filter=1").buffers[TENSOR_W].thin, 0);

    struct conv_case conv = harness_case("op=fwd dtype=bf16 c=20000 k=4 in=2 filter=1");
    struct stage stage = harness_stage(&harness, &conv, 0);
    assert_in_range(largest_one_sided_sum(&stage.problem), 128, 254);

    conv = harness_case("op=fwd dtype=f16 c=20000 k=4 in=2 filter=1");
    stage = harness_stage(&harness, &conv, 0);
    assert_in_range(largest_one_sided_sum(&stage.problem), 1600, 2046);
}

TEST(the_ends_and_powers_of_two_of_a_long_reduction_are_kept)
{
    static const char *const cases[] = {
        "op=wgrad dtype=bf16 n=10000 c=1 k=1 in=100x100 filter=1",
        "op=fwd dtype=f16 c=100000000 k=1 in=1 filter=1",
        "op=dgrad dtype=f32 c=1 k=100000000 in=1 filter=1",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = problem_of(cases[i]);
        enum tensor kernel = op_filter_operand(problem.geometry.op);
        assert_int_equal(problem.terms, 100000000);
        assert_true(problem.buffers[kernel].thin > 0);
        assert_int_equal(problem.buffers[op_image_operand(problem.geometry.op)].thin, 0);
        assert_true(initial_value(&problem, kernel, 0) != 0);
        assert_true(initial_value(&problem, kernel, problem.terms - 1) != 0);
        for (int64_t term = 1; term < problem.terms; term *= 2)
            assert_true(initial_value(&problem, kernel, term) != 0);
    }
}

TEST(every_output_channel_keeps_its_powers_of_two)
{
    struct problem problem =
        problem_of("op=wgrad dtype=bf16 n=10000 c=1 k=3 in=100x100 filter=1 layout=nhwc");
    for (int64_t term = 1; term < problem.terms; term *= 2)
        assert_true(initial_value(&problem, TENSOR_Y, 3 * term + 2) != 0);
}

TEST(the_ends_that_are_kept_are_those_that_miss_the_padding)
{
    static const char *const cases[] = {
        "op=wgrad dtype=bf16 n=10000 c=1 k=1 in=100x100 filter=1 pad=3:5x7:2",
        "op=wgrad dtype=bf16 n=100000000 c=1 k=1 in=1 filter=2 dilation=7 stride=2 pad=14:9",
        "op=fwd dtype=bf16 c=20000000 k=1 in=5 filter=11 pad=5:1",
        "op=fwd dtype=bf16 c=20000000 k=1 in=5 filter=11 pad=5:1 mode=conv",
        "op=dgrad dtype=bf16 c=1 k=100000000 in=1 filter=11 pad=7:3 mode=conv",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = problem_of(cases[i]);
        struct walk walk = walk_of(&problem.geometry, 0);
        int64_t first = walk.channels.filter;
        int64_t length = (walk.channels.count - 1) * walk.channels.filter_step;
        for (int d = 0; d < RANK_MAX; d++) {
            assert_true(walk.spatial[d].count > 0);
            first += walk.spatial[d].filter;
            length += (walk.spatial[d].count - 1) * walk.spatial[d].filter_step;
        }
        enum tensor kernel = op_filter_operand(problem.geometry.op);
        assert_true(initial_value(&problem, kernel, first) != 0);
        assert_true(initial_value(&problem, kernel, first + length) != 0);
    }
}

TEST(absurd_cases_neither_overflow_nor_stall)
{
    assert_int_equal(
        problem_of("op=dgrad c=1 k=1 in=4 filter=1 stride=4294967297 dilation=4294967296").terms,
        1);
    struct problem padded =
        problem_of("op=wgrad dtype=bf16 n=1 c=1 k=1 in=1000 filter=1 pad=500000000000");
    assert_true(initial_value(&padded, TENSOR_Y, 500000000000) != 0);
    assert_true(initial_value(&padded, TENSOR_Y, 500000000999) != 0);
}

TEST(scales_that_leave_the_range_are_refused)
{
    static const char *const cases[] = {
        "op=fwd dtype=f16 c=8 k=1 in=4 filter=1 alpha=65536",
        "op=fwd dtype=f16 c=8 k=1 in=4 filter=1 alpha=1024 beta=0.0009765625",
        "op=fwd dtype=f16 c=8 k=1 in=4 filter=1 alpha=30000 data=real",
        "op=fwd dtype=f16 c=8 k=1 in=4 filter=1 alpha=0.000001 data=real",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct conv_case conv = harness_case(cases[i]);
        struct problem problem;
        assert_non_null(problem_make(&problem, &conv, 0));
    }
}

TEST(zeros_are_degenerate_only_when_needless)
{
    struct problem problem = problem_of("op=fwd c=4 k=4 in=40 filter=1");
    assert_true(data_is_degenerate(&problem, &(struct sums){.nonzero = 9}));
    assert_false(data_is_degenerate(&problem, &(struct sums){.nonzero = 10}));

    problem = problem_of("op=fwd c=4 k=4 in=1 filter=1 pad=1 stride=2");
    assert_false(data_is_degenerate(&problem, &(struct sums){0}));

    struct conv_case conv = harness_case("op=fwd c=4 k=1 in=1 filter=1");
    for (int64_t pad = 1; pad < 5000; pad += 7) {
        conv.pad_before[0] = conv.pad_after[0] = pad;
        assert_null(problem_make(&problem, &conv, 0));
        assert_false(data_is_degenerate(&problem, &(struct sums){.nonzero = 1}));
    }
}

TEST(pointers_have_exactly_the_alignment_asked_for)
{
    for (int number = 0; number < 200; number++) {
        struct conv_case conv = sample_case(number);
        struct problem problem;
        problem_make(&problem, &conv, 0);
        int64_t size = problem_bytes(&problem, conv.align), bytes = dtype_bytes(conv.dtype);
        char *memory = memory_allocate(1, (size_t)size);
        problem_place(&problem, conv.align, memory);
        char *end = memory + problem.buffers[problem.output].span * bytes;
        const enum tensor order[] = {op_filter_operand(conv.op), op_image_operand(conv.op),
                                     problem.output};
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            const struct buffer *buffer = &problem.buffers[order[i]];
            assert_int_equal((uintptr_t)buffer->data % (uintptr_t)(2 * conv.align), conv.align);
            assert_true(buffer->data - buffer->guard * bytes >= end);
            end = buffer->data + (buffer->span + buffer->guard) * bytes;
        }
        assert_true(end <= memory + size);
        free(memory);
    }
}

int main(void)
{
    harness_open(&harness, "host", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_of_one_sign_stay_representable),
        cmocka_unit_test(thinning_is_no_heavier_than_needed),
        cmocka_unit_test(the_ends_and_powers_of_two_of_a_long_reduction_are_kept),
        cmocka_unit_test(every_output_channel_keeps_its_powers_of_two),
        cmocka_unit_test(the_ends_that_are_kept_are_those_that_miss_the_padding),
        cmocka_unit_test(absurd_cases_neither_overflow_nor_stall),
        cmocka_unit_test(scales_that_leave_the_range_are_refused),
        cmocka_unit_test(zeros_are_degenerate_only_when_needless),
        cmocka_unit_test(pointers_have_exactly_the_alignment_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
