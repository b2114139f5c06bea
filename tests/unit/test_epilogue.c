/* Fused and 8-bit cases: their data, and the verdicts on right and damaged results. */
#include "unit.h"

#include "../support/harness.h"
#include "../support/sample.h"
#include "oracle/activation.h"
#include "spec/epilogue.h"

#define SHAPE "n=2 c=16 k=8 in=6x6 filter=3 pad=1 layout=nhwc "

static struct harness harness;
static struct conv_case conv;
static struct stage stage;

static void open_stage(const char *words)
{
    conv = harness_case(words);
    stage = harness_stage(&harness, &conv, 0);
}

static double reference(int64_t offset)
{
    return number_read(stage.problem.reference_dtype, stage.problem.reference, offset);
}

static void write_value(int role, int64_t offset, double value)
{
    const struct buffer *buffer = &stage.problem.buffers[role];
    number_store(buffer->dtype, buffer->data, offset, number_encode(buffer->dtype, value));
}

static double unchanged(double value)
{
    return value;
}

/* What a plan would write that converts each result in that way. */
static void write_result(double (*convert)(double))
{
    for (int64_t offset = 0; offset < stage.problem.output_count; offset++)
        write_value(TENSOR_Y, offset, convert(reference(offset)));
    if (conv.amax)
        write_value(ROLE_AMAX, 0, magnitude_value(stage.reference.max_activated));
}

static struct trial judge(void)
{
    const struct target_lane *target = &harness.lanes->target;
    const struct candidate candidate = {0};
    const struct scan scan = {true, stage_bound(&stage, &candidate.numerics).tolerance,
                              stage.workspace, 0};
    struct tally tally;
    struct trial trial = {0};
    target->device->enqueue_scan(target->queue, &stage.problem, &scan, 0);
    lane_wait(harness.lanes, &tally, 1);
    stage_judge(&stage, &candidate, &tally, &trial);
    return trial;
}

static void assert_verdict(enum status status, const char *error_class)
{
    struct trial trial = judge();
    assert_string_equal(status_name(trial.status), status_name(status));
    assert_string_equal(trial.error_class, error_class);
}

static struct conv_case sample_fused_case(int number)
{
    struct random random = {.seed = hash_mix((uint64_t)number)};
    struct conv_case fused = sample_case(number);
    fused.op = OP_FWD;
    fused.beta = 0;
    fused.c *= 1 + 7 * random_below(&random, 2);
    case_set_dtype(&fused, (enum dtype)random_below(&random, DTYPE_I32));
    fused.align = MAX(fused.align, 8);
    if (random_below(&random, 2))
        fused.outtype = (enum dtype)random_below(&random, DTYPE_COUNT);
    if (random_below(&random, 4) == 0)
        fused.midtype = (enum dtype)random_below(&random, WIDE_FLOAT_COUNT);
    fused.scale = (enum scale)random_below(&random, SCALE_COUNT);
    fused.residual = (enum residual)random_below(&random, RESIDUAL_COUNT);
    fused.zscale = (const double[]){1, 0, -0.5, 2}[random_below(&random, 4)];
    fused.bias = random_below(&random, 2);
    fused.activation = (enum activation)random_below(&random, ACTIVATION_COUNT);
    fused.slope = random_below(&random, 2) ? 0.25 : 2;
    fused.outscale = random_below(&random, 2);
    fused.amax = random_below(&random, 2);
    fused.data = (enum data)random_below(&random, DATA_COUNT);
    case_reset_idle_keys(&fused);
    return fused;
}

TEST(the_host_target_passes_any_chain_and_exactly_where_it_can)
{
    int skipped = 0, could_be_exact = 0, exact = 0;
    for (int number = 0; number < 600; number++) {
        struct job job = {.conv = sample_fused_case(number), .plan = "direct", .repeats = 1};
        assert_true(case_validate(&job.conv, NULL));
        harness_run(&harness, &job);
        const struct trial *trial = harness.trials.items;
        if (status_failed(trial->status))
            fail_msg("%s: %s", case_format(&job.conv).text, trial->detail);
        skipped += trial->status != STATUS_PASS;
        if (job.conv.data == DATA_EXACT && !activation_is_curved(job.conv.activation)) {
            could_be_exact++;
            exact += trial->compared && trial->error_bound == 0;
        }
    }
    assert_in_range(skipped, 0, 12);
    assert_in_range(exact, could_be_exact * 9 / 10, could_be_exact);
}

TEST(a_scale_that_makes_up_for_alpha_does_not_overflow_a_narrow_step)
{
    const double alphas[] = {1e-6, 0.001, 1000.5, 100000.5};
    int passed = 0;
    for (int number = 0; number < 400; number++) {
        struct job job = {.conv = sample_fused_case(number), .plan = "direct", .repeats = 1};
        job.conv.alpha = alphas[number % 4];
        job.conv.scale = SCALE_CHANNEL;
        job.conv.midtype = DTYPE_F16;
        job.conv.data = DATA_REAL;
        harness_run(&harness, &job);
        if (status_failed(harness.trials.items->status))
            fail_msg("%s: %s", case_format(&job.conv).text, harness.trials.items->detail);
        passed += harness.trials.items->status == STATUS_PASS;
    }
    assert_in_range(passed, 150, 400);
}

/* The share of the outputs that change when x loses one channel of 64. */
static double share_that_shows(const char *words)
{
    char all[200];
    snprintf(all, sizeof all, "n=4 c=64 k=16 in=6x6 filter=3 pad=1 layout=nhwc %s", words);
    open_stage(all);
    const struct problem *problem = &stage.problem;
    double tolerance = stage_bound(&stage, &(struct numerics){0}).tolerance, right[4 * 16 * 36];
    for (size_t i = 0; i < COUNT_OF(right); i++)
        right[i] = reference((int64_t)i);
    for (int64_t offset = 63; offset < problem->buffers[TENSOR_X].span; offset += 64)
        write_value(TENSOR_X, offset, 0);
    const struct target_lane *target = &harness.lanes->target;
    struct tally tally;
    target->device->enqueue_reference(target->queue, problem, 0);
    lane_wait(harness.lanes, &tally, 1);
    double shown = 0;
    for (int64_t i = 0; i < problem->output_count; i++)
        shown += scan_error(conv.outtype, tolerance, number_round(conv.outtype, reference(i)),
                            right[i]) > tolerance;
    return shown / (double)problem->output_count;
}

TEST(most_outputs_lie_where_a_lost_term_shows)
{
    static const char *const cases[] = {
        "dtype=f16 bias=1 activation=relu",
        "dtype=bf16 activation=relu alpha=-1",
        "dtype=f16 bias=1 residual=separate activation=relu6",
        "dtype=f32 activation=tanh",
        "dtype=f32 scale=channel activation=sigmoid",
        "dtype=f16 bias=1 activation=elu",
        "dtype=i8",
        "dtype=i8 bias=1 activation=relu outscale=1",
        "dtype=i8 scale=channel data=real",
        "dtype=i8 outtype=f32 data=real",
        "dtype=e4m3",
        "dtype=e4m3 scale=scalar activation=relu outscale=1 amax=1",
        "dtype=e5m2 outtype=bf16 scale=scalar",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double share = share_that_shows(cases[i]);
        if (share < 0.4)
            fail_msg("%s: only %.2f", cases[i], share);
    }
}

TEST(a_tie_rounded_away_from_zero_is_a_class_of_its_own)
{
    open_stage(SHAPE "dtype=i8 scale=scalar");
    write_result(unchanged);
    assert_verdict(STATUS_PASS, "");
    write_result(round);
    assert_verdict(STATUS_WRONG, "tie");
    write_result(floor);
    write_value(TENSOR_Y, 0, reference(0) + 3);
    assert_verdict(STATUS_WRONG, "");
}

static double clamp_evenly(double value)
{
    return fmax(value, -127);
}

TEST(another_clamp_is_a_class_of_its_own)
{
    open_stage(SHAPE "dtype=i8 alpha=16");
    write_result(clamp_evenly);
    assert_verdict(STATUS_WRONG, "clamp");

    open_stage("n=16 c=16 k=16 in=6x6 filter=3 dtype=e4m3");
    write_result(unchanged);
    for (int64_t offset = 0; offset < stage.problem.output_count; offset++)
        if (fabs(reference(offset)) > 448)
            write_value(TENSOR_Y, offset, NAN);
    assert_verdict(STATUS_NAN, "clamp");
}

TEST(an_output_with_no_nan_of_its_own_is_seen_to_be_unwritten)
{
    static const char *const cases[] = {SHAPE "dtype=i8", SHAPE "dtype=i8 outtype=i32",
                                        SHAPE "dtype=e4m3",
                                        SHAPE "dtype=i8 residual=inplace zscale=0 activation=relu"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_stage(cases[i]);
        struct trial trial = judge();
        assert_int_equal(trial.status, STATUS_UNWRITTEN);
        assert_int_equal(trial.bad.count, stage.problem.output_count);
    }
}

TEST(amax_is_checked_as_an_output)
{
    open_stage(SHAPE "dtype=e4m3 amax=1 outscale=1");
    double stale = number_read(DTYPE_F32, stage.problem.buffers[ROLE_AMAX].data, 0);
    const struct {
        double value;
        enum status status;
    } rows[] = {{stale, STATUS_UNWRITTEN},
                {NAN, STATUS_NAN},
                {0, STATUS_WRONG},
                {magnitude_value(stage.reference.max_reference), STATUS_WRONG}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        write_result(unchanged);
        write_value(ROLE_AMAX, 0, rows[i].value);
        assert_verdict(rows[i].status, "amax");
    }
    write_result(unchanged);
    assert_verdict(STATUS_PASS, "");
}

TEST(every_operand_of_the_epilogue_is_guarded)
{
    open_stage(SHAPE "dtype=i8 scale=channel residual=separate bias=1 outscale=1 amax=1 align=1");
    for (int role = TENSOR_COUNT; role < ROLE_COUNT; role++) {
        const struct buffer *buffer = &stage.problem.buffers[role];
        assert_int_equal((uintptr_t)buffer->data % (uintptr_t)dtype_bytes(buffer->dtype), 0);
        const int64_t places[] = {-1, buffer->span * dtype_bytes(buffer->dtype), 0};
        for (size_t i = 0; i < COUNT_OF(places) - (role == ROLE_AMAX); i++) {
            write_result(unchanged);
            buffer->data[places[i]] ^= 1;
            struct trial trial = judge();
            assert_int_equal(trial.status, STATUS_OVERRUN);
            assert_non_null(strstr(trial.detail, case_operands(&conv).by_role[role].name));
        }
    }
}

int main(void)
{
    harness_open(&harness, "host", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_target_passes_any_chain_and_exactly_where_it_can),
        cmocka_unit_test(a_scale_that_makes_up_for_alpha_does_not_overflow_a_narrow_step),
        cmocka_unit_test(most_outputs_lie_where_a_lost_term_shows),
        cmocka_unit_test(a_tie_rounded_away_from_zero_is_a_class_of_its_own),
        cmocka_unit_test(another_clamp_is_a_class_of_its_own),
        cmocka_unit_test(an_output_with_no_nan_of_its_own_is_seen_to_be_unwritten),
        cmocka_unit_test(amax_is_checked_as_an_output),
        cmocka_unit_test(every_operand_of_the_epilogue_is_guarded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
