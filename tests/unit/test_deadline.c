#include "pool/deadline.h"
#include "pool/watch.h"
#include "spec/space.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

#define SMALL "op=fwd c=4 k=4 in=8x8 filter=3"
#define LARGE "op=fwd dtype=bf16 c=16 k=16 in=124x1282x722 filter=1x3x3"

static struct conv_case case_of(const char *words)
{
    struct conv_case conv;
    struct error error;
    assert_true(case_parse(words, &conv, &error));
    return conv;
}

static double deadline_alone(const char *words, enum phase phase, int executions, double timeout)
{
    struct conv_case conv = case_of(words);
    struct lane_step step = {phase, BUILD_RUNTIME, executions, &conv};
    struct device_load company = {1, deadline_work_seconds(TARGET_CUDNN, &step)};
    return deadline_seconds(TARGET_CUDNN, &step, &company, timeout);
}

TEST(a_small_case_is_allowed_its_loading_and_little_more)
{
    double seconds = deadline_alone(SMALL, PHASE_EXECUTE, 64, 0);
    assert_true(seconds >= DEADLINE_LOADING_SECONDS && seconds < DEADLINE_LOADING_SECONDS + 1);
    assert_true(isinf(deadline_alone(SMALL, PHASE_IDLE, 1, 1)));
}

TEST(naive_engines_meet_the_deadline)
{
    struct conv_case large = case_of(LARGE);
    assert_true(deadline_alone(LARGE, PHASE_EXECUTE, 10, 0) > 10 * case_work(&large) / 1e10);

    /* One thread walks 10^9 terms; and backward data visits 64 times the forward work. */
    assert_true(deadline_alone("op=wgrad c=1 k=1 in=1000000000 filter=1", PHASE_EXECUTE, 1, 0) >
                1e9 * 300e-9);
    assert_true(deadline_alone("op=dgrad c=512 k=512 in=512x512 filter=8 stride=8", PHASE_EXECUTE,
                               1, 0) > 512.0 * 512 * 512 * 512 * 64 / 1e10);
}

TEST(groups_may_be_launched_one_by_one)
{
    assert_true(deadline_alone("op=fwd c=100000 k=100000 groups=100000 in=1 filter=1",
                               PHASE_EXECUTE, 2, 0) > 2 * 100000 * 1e-3);

    /* One thread walks the 10^7 terms of each group, on 8 streams. */
    assert_true(deadline_alone("op=wgrad c=256 k=256 groups=256 in=10000000 filter=1",
                               PHASE_EXECUTE, 1, 0) > 32 * 1e7 * 300e-9);
}

TEST(a_timeout_replaces_the_deadline_for_executing_only)
{
    assert_true(deadline_alone(LARGE, PHASE_EXECUTE, 10, 0.5) == 0.5);
    const enum phase others[] = {PHASE_LOAD, PHASE_PREPARE, PHASE_BUILD};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_true(deadline_alone(SMALL, others[i], 1, 0.5) >= 60);
        assert_true(deadline_alone(SMALL, others[i], 1, 9000) == 9000);
    }
}

/* Job 1 is small and job 2 large; lane i runs job i + 1. */
struct scene {
    struct watch watch;
    struct board board;
    pending_list jobs;
};

static struct scene *scene_with(double timeout)
{
    struct scene *scene = memory_allocate(1, sizeof *scene);
    scene->watch = (struct watch){.target = TARGET_CUDNN, .timeout = timeout};
    ARRAY_PUSH(&scene->jobs, pending_job_create(1, &(struct job){.conv = case_of(SMALL)}, false));
    ARRAY_PUSH(&scene->jobs, pending_job_create(2, &(struct job){.conv = case_of(LARGE)}, false));
    return scene;
}

static void scene_free(struct scene *scene)
{
    pending_list_free(&scene->jobs);
    free(scene);
}

static bool pass(struct scene *scene, double seconds)
{
    return watch_advance(&scene->watch, &scene->board, &scene->jobs, seconds);
}

static void begin_step(struct scene *scene, int lane, enum phase phase)
{
    struct lane_slot *slot = &scene->board.lanes[lane];
    slot->job_id = lane + 1;
    slot->phase = (int)phase;
    slot->since = slot->since + 1;
    slot->executions = slot->window_count = 1;
    slot->window[0] = (struct plan){.name = "eng3"};
    pass(scene, 0);
}

TEST(each_step_starts_the_clock_again)
{
    struct scene *scene = scene_with(0);
    for (int i = 0; i < 5; i++) {
        begin_step(scene, 0, PHASE_EXECUTE);

        assert_false(pass(scene, 20));
        assert_true(watch_longest_execution(&scene->watch) == 20);
    }
    assert_true(pass(scene, 20));
    assert_true(watch_waited(&scene->watch) == 40);
    scene_free(scene);
}

TEST(a_lane_may_wait_for_its_company_also_after_that_has_left)
{
    struct scene *scene = scene_with(0);
    begin_step(scene, 0, PHASE_EXECUTE);
    begin_step(scene, 1, PHASE_EXECUTE);
    assert_false(pass(scene, 60));
    begin_step(scene, 1, PHASE_IDLE);
    assert_false(pass(scene, 1));
    assert_true(pass(scene, 600));
    scene_free(scene);
}

TEST(a_worker_that_never_takes_up_its_jobs_has_hung)
{
    struct scene *scene = scene_with(0);
    assert_false(pass(scene, DEADLINE_START_SECONDS - 1));
    assert_true(pass(scene, 2));
    scene_free(scene);
}

TEST(a_timeout_waits_for_loading_but_not_for_ever)
{
    struct scene *scene = scene_with(1);
    begin_step(scene, 0, PHASE_EXECUTE);
    assert_true(pass(scene, 2));
    assert_true(watch_may_be_loading(&scene->watch, 100, 2));
    assert_true(watch_may_be_loading(&scene->watch, 200, 2));
    assert_false(watch_may_be_loading(&scene->watch, 200, 2));
    assert_true(pass(scene, DEADLINE_LOADING_SECONDS));
    assert_false(watch_may_be_loading(&scene->watch, 300, 2));
    scene_free(scene);
}

TEST(a_timeout_binds_neither_a_compilation_nor_a_lane_that_it_holds_up)
{
    struct scene *scene = scene_with(15);
    begin_step(scene, 0, PHASE_BUILD);
    scene->board.lanes[0].window[0].build = BUILD_RUNTIME;
    assert_false(pass(scene, 130));
    begin_step(scene, 1, PHASE_EXECUTE);
    assert_true(pass(scene, 100));
    assert_true(watch_may_be_loading(&scene->watch, 100, 2));
    assert_false(watch_may_be_loading(&scene->watch, 100, 2));
    scene_free(scene);
}

TEST(a_lane_that_waits_for_a_helper_has_no_deadline_while_it_shows_life)
{
    struct scene *scene = scene_with(15);
    for (int i = 0; i < 5; i++) {
        begin_step(scene, 0, PHASE_IDLE);
        assert_false(pass(scene, DEADLINE_START_SECONDS - 1));
    }
    assert_true(pass(scene, 2));
    scene_free(scene);
}

TEST(a_timeout_that_the_work_could_miss_is_an_explanation)
{
    for (int lane = 0; lane < 2; lane++) {
        struct scene *scene = scene_with(1);
        begin_step(scene, lane, PHASE_EXECUTE);
        assert_true(pass(scene, 2));
        struct fault fault = {.kind = FAULT_HANG};
        watch_read_suspects(&scene->watch, &scene->board, &scene->jobs, &fault);
        assert_int_equal(fault.explained, lane == 1);
        assert_int_equal(fault.suspect_count, 1);
        assert_true(fault.suspects[0].overdue && fault.suspects[0].plan_known);
        scene_free(scene);
    }
}

TEST(a_corrupt_board_names_no_plan_and_no_job_twice)
{
    struct scene *scene = scene_with(0);
    for (size_t i = 0; i < sizeof scene->board; i++)
        ((unsigned char *)&scene->board)[i] = 0xee;
    for (int lane = 0; lane < 3; lane++) {
        scene->board.lanes[lane].job_id = 2;
        scene->board.lanes[lane].phase = PHASE_BUILD;
    }
    assert_false(pass(scene, 1));
    struct fault fault = {0};
    watch_read_suspects(&scene->watch, &scene->board, &scene->jobs, &fault);
    assert_int_equal(fault.suspect_count, 1);
    assert_string_equal(fault.suspects[0].plan.name, "");
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_case_is_allowed_its_loading_and_little_more),
        cmocka_unit_test(naive_engines_meet_the_deadline),
        cmocka_unit_test(groups_may_be_launched_one_by_one),
        cmocka_unit_test(a_timeout_replaces_the_deadline_for_executing_only),
        cmocka_unit_test(each_step_starts_the_clock_again),
        cmocka_unit_test(a_lane_may_wait_for_its_company_also_after_that_has_left),
        cmocka_unit_test(a_worker_that_never_takes_up_its_jobs_has_hung),
        cmocka_unit_test(a_timeout_waits_for_loading_but_not_for_ever),
        cmocka_unit_test(a_timeout_binds_neither_a_compilation_nor_a_lane_that_it_holds_up),
        cmocka_unit_test(a_lane_that_waits_for_a_helper_has_no_deadline_while_it_shows_life),
        cmocka_unit_test(a_timeout_that_the_work_could_miss_is_an_explanation),
        cmocka_unit_test(a_corrupt_board_names_no_plan_and_no_job_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
