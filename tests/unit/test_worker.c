/* The trial procedure, on the host's library with a flaw of each test's choosing. */
#include "unit.h"

#include "../support/harness.h"

#define SMALL "op=fwd n=3 c=8 k=4 in=6x6 filter=3 pad=1"

/* What is the matter with the plan `direct`. */
enum flaw {
    FLAW_NONE,
    FLAW_TRANSFORM,    /* small errors everywhere */
    FLAW_ERRS_ONCE,    /* the same, but only at batch 3 */
    FLAW_DROPS_TERM,   /* whole errors everywhere */
    FLAW_STRAYS,       /* writes to an input, and to the reference */
    FLAW_LEAVES_ERROR, /* fails, and makes the next call of `gemm` fail */
    FLAW_REFUSES_LATE, /* at execution */
    FLAW_HUGE_WORKSPACE,
    FLAW_LARGE_WORKSPACE,
};

static struct scene {
    struct harness harness;
    struct target real;
    struct library_table library;
    const struct library_table *real_library;
    void *first_planner; /* any other is a spare lane's */
    enum flaw flaw;
    bool error_pending;
    int executions, benign_executions, benign_under_shortage;
    int executions_excluding_others, builds_in_turn;
    struct scene *previous; /* lanes are never closed, so all stay reachable */
} * scene;

static bool is_direct(const struct candidate *candidate)
{
    return strcmp(candidate->plan.name, "direct") == 0;
}

/* With one lane, a shared turn is always an early one. */
static bool is_held_alone(const struct gate *gate)
{
    return gate->holders == 1 && gate->early_holders == 0;
}

static bool execute_flawed(void *planner, const struct candidate *candidate,
                           const struct problem *problem, void *workspace, struct outcome *outcome)
{
    enum flaw flaw = is_direct(candidate) ? scene->flaw : FLAW_NONE;
    bool benign = planner != scene->first_planner;
    const struct worker_state *worker = &scene->harness.worker;
    scene->executions++;
    scene->executions_excluding_others +=
        is_held_alone(&worker->gate) && is_held_alone(&worker->loading);
    scene->benign_executions += benign;
    scene->benign_under_shortage += benign && scene->harness.worker.withheld.count;
    bool fails = scene->error_pending || flaw == FLAW_LEAVES_ERROR;
    scene->error_pending = flaw == FLAW_LEAVES_ERROR;
    if (fails || flaw == FLAW_REFUSES_LATE) {
        *outcome = (struct outcome){.status = fails ? STATUS_ERROR : STATUS_UNSUPPORTED};
        return false;
    }
    float *x = (float *)problem->buffers[op_image_operand(problem->geometry.op)].data, kept = x[0];
    x[0] = flaw == FLAW_DROPS_TERM ? 0 : kept;
    scene->real_library->execute(planner, candidate, problem, workspace, outcome);
    x[0] = kept;
    if (flaw == FLAW_TRANSFORM || (flaw == FLAW_ERRS_ONCE && !benign)) {
        for (int64_t i = 0; i < problem->output_count; i++)
            ((float *)problem->buffers[TENSOR_Y].data)[i] += 2e-5F;
    }
    if (flaw == FLAW_STRAYS) {
        x[1] += 1;
        ((float *)problem->reference)[0] += 1;
    }
    return true;
}

static bool build_flawed(void *planner, struct candidate *candidate, struct outcome *outcome)
{
    scene->builds_in_turn += scene->harness.worker.loading.holders;
    scene->real_library->build(planner, candidate, outcome);
    if (is_direct(candidate) && scene->flaw == FLAW_HUGE_WORKSPACE)
        candidate->workspace_bytes = INT64_MAX;
    if (is_direct(candidate) && scene->flaw == FLAW_LARGE_WORKSPACE)
        candidate->workspace_bytes = 2 * scene->harness.worker.lane_budget;
    return true;
}

static bool resolve_with_textures(void *planner, struct candidate *candidate,
                                  struct outcome *outcome)
{
    return strstr(candidate->plan.name, "_k3=") ||
           scene->real_library->resolve(planner, candidate, outcome);
}

static bool offer_textures(void *planner, const struct plan *family, struct knob_ranges *ranges)
{
    (void)planner, (void)family;
    *ranges = (struct knob_ranges){1, {{KNOB_USE_TEXTURES, 1, 1, 1}}};
    return true;
}

static bool open_flawed_lane(struct target *target, struct target_lane *lane, struct error *error)
{
    scene->real.open_lane(target, lane, error);
    if (!scene->first_planner)
        scene->first_planner = lane->planner;
    scene->real_library = lane->library;
    scene->library = *lane->library;
    scene->library.execute = execute_flawed;
    scene->library.build = build_flawed;
    scene->library.resolve = resolve_with_textures;
    scene->library.list_knobs = offer_textures;
    lane->library = &scene->library;
    return true;
}

/* `injection` may be NULL. */
static struct worker_state *begin(enum flaw flaw, const char *injection)
{
    struct scene *previous = scene;
    scene = memory_allocate(1, sizeof *scene);
    scene->previous = previous;
    scene->flaw = flaw;
    struct harness *harness = &scene->harness;
    struct worker_state *worker = &harness->worker;
    struct error error;
    harness_open(harness, "host", 1);
    scene->real = worker->target;
    worker->target.open_lane = open_flawed_lane;
    worker->lane_budget = 1 << 20;
    assert_true(!injection || worker_state_add_rule(worker, RULE_INJECT, injection, &error));
    harness->lanes[1] = harness->lanes[0];
    assert_true(lane_open(harness->lanes, worker, harness->board.lanes, BUILD_PRECOMPILED, &error));
    return worker;
}

/* The last job's trials, in the order in which they were sent. */
static void expect(const char *expected)
{
    struct text all = {0};
    for (size_t i = 0; i < scene->harness.trials.count; i++) {
        const struct trial *trial = &scene->harness.trials.items[i];
        text_printf(&all, "%s%s %s %s", i ? ", " : "", trial->plan.name,
                    reach_name(trial->plan.reach), status_name(trial->status));
    }
    assert_string_equal(text_string(&all), expected);
    text_free(&all);
}

static void run(const char *words, const char *expected)
{
    harness_run(&scene->harness, &(struct job){.conv = harness_case(words)});
    expect(expected);
}

static const char *first_detail(void)
{
    return scene->harness.trials.items[0].detail;
}

#define BOTH_PASS "direct default pass, gemm heuristic pass"
#define DIRECT_WRONG "direct default wrong, gemm heuristic pass"

TEST(an_unnoted_transform_is_recognised_once_and_passes)
{
    begin(FLAW_TRANSFORM, NULL);
    run(SMALL, BOTH_PASS);
    assert_true(scene->harness.trials.items[0].error_bound > 0);
    assert_true(scene->harness.trials.items[1].error_bound == 0);
    assert_int_equal(scene->benign_executions, 3);
    run(SMALL " dataseed=1", BOTH_PASS);
    assert_int_equal(scene->benign_executions, 3);

    scene->flaw = FLAW_DROPS_TERM;
    run(SMALL, DIRECT_WRONG);
}

TEST(other_errors_earn_no_wider_bound)
{
    begin(FLAW_DROPS_TERM, NULL);
    run(SMALL, DIRECT_WRONG);
    assert_true(scene->harness.trials.items[0].error_bound == 0);

    begin(FLAW_ERRS_ONCE, NULL);
    run(SMALL, DIRECT_WRONG);
    assert_int_equal(scene->benign_executions, 3);
}

TEST(benign_cases_suffer_neither_injections_nor_a_shortage)
{
    begin(FLAW_TRANSFORM, "error n=2")->setup.free_mib = 4;
    /* The suspect waits until the other plan has felt the whole shortage. */
    run(SMALL, "gemm heuristic pass, direct default pass");
    assert_int_equal(scene->benign_under_shortage, 0);
    assert_int_equal(scene->harness.worker.withheld.count, 0);
}

TEST(a_stray_write_does_not_convict_the_next_plan)
{
    begin(FLAW_STRAYS, NULL);
    run(SMALL, "direct default overrun, gemm heuristic pass");
    assert_non_null(strstr(first_detail(), "of the input x"));
}

TEST(a_stale_error_does_not_convict_the_next_plan)
{
    begin(FLAW_LEAVES_ERROR, NULL);
    run(SMALL, "direct default error, gemm heuristic pass");
}

TEST(hazards_are_skipped_on_the_versions_that_have_them)
{
    static const char hazard[] = "op=dgrad c=2 k=2 in=9x9 filter=2 stride=3 dilation=3";
    struct environment *environment = &begin(FLAW_NONE, NULL)->target.environment;
    environment->cudnn_version = 91400;
    run(hazard, "direct default skipped, gemm heuristic skipped");
    assert_non_null(strstr(first_detail(), "hazard"));
    assert_int_equal(scene->executions, 0);
    run(SMALL, BOTH_PASS);
    environment->cudnn_version = 91900;
    run(hazard, BOTH_PASS);
}

TEST(skips_and_quarantines_leave_a_row_and_other_plans_none)
{
    struct error error;
    struct worker_state *worker = begin(FLAW_NONE, NULL);
    worker_state_add_rule(worker, RULE_SKIP, "direct", &error);
    run(SMALL, "direct default skipped, gemm heuristic pass");
    worker_state_add_rule(worker, RULE_QUARANTINE, "op=fwd gemm", &error);
    run(SMALL, "direct default skipped, gemm heuristic skipped");
    worker_state_add_rule(worker, RULE_PLANS, "gemm", &error);
    run(SMALL, "gemm heuristic skipped");
    assert_string_equal(first_detail(), "quarantined");

    worker_state_add_rule(worker, RULE_QUARANTINE, "", &error);
    worker_state_add_rule(worker, RULE_CRASH_QUARANTINE, "n=99\nop=fwd gemm\n", &error);
    run(SMALL, "gemm heuristic skipped");
    harness_run(&scene->harness, &(struct job){.conv = harness_case(SMALL), .probe = true});
    expect("gemm heuristic pass");
}

TEST(the_runtime_job_repeats_no_precompiled_plan)
{
    struct error error;
    struct worker_state *worker = begin(FLAW_NONE, NULL);
    const struct job job = {.conv = harness_case(SMALL), .selection.build = BUILD_RUNTIME};
    harness_run(&scene->harness, &job);
    expect("");
    worker_state_add_rule(worker, RULE_QUARANTINE, "plan=heuristics", &error);
    harness_run(&scene->harness, &job);
    expect("");
}

TEST(the_default_moves_on_when_a_plan_refuses)
{
    begin(FLAW_NONE, "unsupported direct");
    run(SMALL, "direct heuristic unsupported, gemm default pass");
    begin(FLAW_REFUSES_LATE, NULL);
    run(SMALL, "direct heuristic unsupported, gemm default pass");
}

TEST(only_a_case_that_a_framework_could_pass_is_owed_a_plan)
{
#define BOTH_REFUSE "direct heuristic unsupported, gemm heuristic unsupported, "
    begin(FLAW_NONE, "unsupported");
    run(SMALL, BOTH_REFUSE "heuristics default noplan");
    run(SMALL " xgap=0x0x1x0", BOTH_REFUSE "heuristics default unsupported");
    run(SMALL " wlayout=nhwc", BOTH_REFUSE "heuristics default unsupported");
}

TEST(a_workspace_that_does_not_fit_costs_only_its_own_trial)
{
    begin(FLAW_HUGE_WORKSPACE, NULL);
    run(SMALL, "gemm heuristic pass, direct default oom");
    scene->flaw = FLAW_NONE;
    run(SMALL, BOTH_PASS);
}

TEST(a_large_workspace_runs_last_and_alone)
{
    struct worker_state *worker = begin(FLAW_LARGE_WORKSPACE, NULL);
    run(SMALL, "gemm heuristic pass, direct default pass");
    assert_int_equal(scene->harness.trials.items[0].extra_bytes, -1);
    assert_int_equal(scene->harness.trials.items[1].extra_bytes, 0);
    assert_int_equal(worker->gate.holders, 0);
}

TEST(many_groups_execute_while_no_other_lane_executes_or_builds)
{
    struct worker_state *worker = begin(FLAW_NONE, NULL);
    run("op=fwd c=64 k=64 groups=64 in=4x4 filter=3", BOTH_PASS);
    assert_int_equal(scene->builds_in_turn, 2);
    assert_int_equal(scene->executions_excluding_others, 0);
    run("op=fwd c=65 k=65 groups=65 in=4x4 filter=3", BOTH_PASS);
    assert_int_equal(scene->executions_excluding_others, 4);
    assert_int_equal(worker->gate.holders + worker->loading.holders, 0);
}

TEST(plans_with_textures_execute_last_while_no_other_lane_executes_or_builds)
{
    struct worker_state *worker = begin(FLAW_NONE, NULL);
    harness_run(&scene->harness,
                &(struct job){.conv = harness_case(SMALL),
                              .selection.rule = "plan=eng7_k3=1,eng7_k3=0,eng8_k2=1_k3=1"});
    expect("eng7_k3=0 explicit pass, eng7_k3=1 explicit pass, eng8_k2=1_k3=1 explicit pass");
    assert_int_equal(scene->executions, 6);
    assert_int_equal(scene->executions_excluding_others, 4);
    assert_int_equal(worker->gate.holders + worker->loading.holders, 0);
}

TEST(only_a_job_that_says_so_beforehand_draws_textures)
{
    begin(FLAW_NONE, NULL);
    struct job job = {.conv = harness_case(SMALL), .selection = {.knobs = 3, .near = "direct"}};
    int drawing = 0;
    for (job.conv.dataseed = 1; job.conv.dataseed <= 100; job.conv.dataseed++) {
        scene->executions_excluding_others = 0;
        harness_run(&scene->harness, &job);
        assert_int_equal(scene->executions_excluding_others > 0, job_draws_textures(&job));
        drawing += job_draws_textures(&job);
    }
    assert_in_range(drawing, 1, 20);
    assert_true(job_draws_textures(&(struct job){.selection = {.knobs = 1, .near = "eng1_k3=1"}}));
    assert_true(job_draws_textures(&(struct job){.selection.knobs = 1}));
    assert_false(job_draws_textures(&(struct job){0}));
}

TEST(a_case_that_cannot_fit_is_oom_at_once)
{
    begin(FLAW_NONE, NULL);
    run("op=dgrad c=1 k=1 in=100000000000 filter=100000000000 stride=100000000000",
        "direct default oom, gemm heuristic oom");
}

TEST(repeats_count_their_failures)
{
    begin(FLAW_NONE, "flaky direct");
    harness_run(&scene->harness, &(struct job){.conv = harness_case(SMALL), .repeats = 100});
    expect(DIRECT_WRONG);
    assert_int_equal(scene->harness.trials.items[0].executions, 100);
    assert_in_range(scene->harness.trials.items[0].failures, 10, 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unnoted_transform_is_recognised_once_and_passes),
        cmocka_unit_test(other_errors_earn_no_wider_bound),
        cmocka_unit_test(benign_cases_suffer_neither_injections_nor_a_shortage),
        cmocka_unit_test(a_stray_write_does_not_convict_the_next_plan),
        cmocka_unit_test(a_stale_error_does_not_convict_the_next_plan),
        cmocka_unit_test(hazards_are_skipped_on_the_versions_that_have_them),
        cmocka_unit_test(skips_and_quarantines_leave_a_row_and_other_plans_none),
        cmocka_unit_test(the_runtime_job_repeats_no_precompiled_plan),
        cmocka_unit_test(the_default_moves_on_when_a_plan_refuses),
        cmocka_unit_test(only_a_case_that_a_framework_could_pass_is_owed_a_plan),
        cmocka_unit_test(a_workspace_that_does_not_fit_costs_only_its_own_trial),
        cmocka_unit_test(a_large_workspace_runs_last_and_alone),
        cmocka_unit_test(many_groups_execute_while_no_other_lane_executes_or_builds),
        cmocka_unit_test(plans_with_textures_execute_last_while_no_other_lane_executes_or_builds),
        cmocka_unit_test(only_a_job_that_says_so_beforehand_draws_textures),
        cmocka_unit_test(a_case_that_cannot_fit_is_oom_at_once),
        cmocka_unit_test(repeats_count_their_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
