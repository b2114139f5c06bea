#include "base/text.h"
#include "pool/blame.h"
#include "pool/quarantine.h"
#include "spec/space.h"
#include "unit.h"

static struct suspect suspect_in(int64_t job_id, enum phase phase, double waited)
{
    bool has_plan = phase == PHASE_BUILD || phase == PHASE_EXECUTE;
    struct suspect suspect = {.job_id = job_id, .phase = phase, .waited = waited};
    string_copy(suspect.plan.name, sizeof suspect.plan.name, has_plan ? "eng7_k2=1" : "");
    return suspect;
}

/* Jobs 1 to 4, of which 3 is the likeliest, then 4, 2 and 1. */
static struct blame inquiry_into(enum fault_kind kind, bool explained)
{
    struct fault fault = {
        .kind = kind,
        .explained = explained,
        .suspects = {suspect_in(1, PHASE_IDLE, 9), suspect_in(2, PHASE_BUILD, 9),
                     suspect_in(3, PHASE_EXECUTE, 2), suspect_in(4, PHASE_EXECUTE, 1)},
        .suspect_count = 4,
    };
    struct blame blame = {0};
    assert_int_equal(blame_fault(&blame, &fault).kind, BLAME_RERUN);
    return blame;
}

static struct decision fault_of_one(struct blame *blame, enum fault_kind kind,
                                    enum isolation isolation, enum phase phase)
{
    struct fault fault = {kind, isolation, .suspects = {suspect_in(4, phase, 0)},
                          .suspect_count = 1};
    return blame_fault(blame, &fault);
}

static struct decision clear_everyone(struct blame *blame, bool quarantined)
{
    struct decision decision = {0};
    while (blame->open)
        decision = blame_job_finished(blame, quarantined);
    return decision;
}

TEST(suspects_are_tried_likeliest_first_and_company_is_the_last_resort)
{
    struct blame blame = inquiry_into(FAULT_CRASH, false);
    const int64_t order[] = {3, 4, 2, 1};
    struct decision decision;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        assert_true(blame.open);
        assert_int_equal(blame_next_job(&blame), order[i]);
        decision = blame_job_finished(&blame, false);
    }
    assert_false(blame.open);
    assert_int_equal(decision.kind, BLAME_COMPANY);
    assert_int_equal(decision.suspect.job_id, 3);
}

TEST(a_hang_accuses_the_oldest_execution_and_not_those_stuck_behind_it)
{
    struct fault fault = {
        .kind = FAULT_HANG,
        .suspects = {suspect_in(1, PHASE_EXECUTE, 31), suspect_in(2, PHASE_BUILD, 90),
                     suspect_in(3, PHASE_EXECUTE, 32), suspect_in(4, PHASE_EXECUTE, 32)},
        .suspect_count = 4};
    fault.suspects[0].overdue = fault.suspects[0].calling = true;
    fault.suspects[2].since = 0.001;
    struct blame blame = {0};
    assert_int_equal(blame_fault(&blame, &fault).suspect.job_id, 4);
    fault.suspects[1].overdue = true;
    assert_int_equal(blame_fault(&blame, &fault).suspect.job_id, 2);
}

TEST(only_a_fault_alone_blames_a_plan)
{
    struct blame blame = inquiry_into(FAULT_CRASH, false);
    assert_int_equal(blame_job_finished(&blame, false).kind, BLAME_RERUN);
    struct decision decision = fault_of_one(&blame, FAULT_CRASH, ISOLATION_FRESH, PHASE_EXECUTE);
    assert_int_equal(decision.kind, BLAME_PLAN);
    assert_int_equal(decision.suspect.job_id, 4);
    assert_false(blame.open);
}

TEST(the_blame_for_one_job_depends_on_its_isolation_and_phase)
{
    static const struct {
        enum fault_kind kind;
        enum isolation isolation;
        enum phase phase;
        enum decision_kind decision;
    } rows[] = {
        {FAULT_CRASH, ISOLATION_NONE, PHASE_EXECUTE, BLAME_RERUN},
        {FAULT_HANG, ISOLATION_NONE, PHASE_EXECUTE, BLAME_RERUN},
        {FAULT_CRASH, ISOLATION_ALONE, PHASE_EXECUTE, BLAME_RERUN},
        {FAULT_HANG, ISOLATION_ALONE, PHASE_EXECUTE, BLAME_PLAN},
        {FAULT_CRASH, ISOLATION_FRESH, PHASE_BUILD, BLAME_PLAN},
        {FAULT_CRASH, ISOLATION_FRESH, PHASE_PREPARE, BLAME_JOB},
        {FAULT_HANG, ISOLATION_FRESH, PHASE_IDLE, BLAME_JOB},
        {FAULT_GARBLED, ISOLATION_FRESH, PHASE_EXECUTE, BLAME_JOB},
        {FAULT_CRASH, ISOLATION_FRESH, PHASE_LOAD, BLAME_DEVICE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct blame blame = {0};
        assert_int_equal(fault_of_one(&blame, rows[i].kind, rows[i].isolation, rows[i].phase).kind,
                         rows[i].decision);
        assert_int_equal(blame.open, rows[i].decision == BLAME_RERUN);
    }
}

TEST(a_worker_lost_without_a_job_leaves_the_inquiry_where_it_was)
{
    struct blame blame = inquiry_into(FAULT_CRASH, false);
    blame_job_finished(&blame, false);
    assert_int_equal(blame_fault(&blame, &(struct fault){0}).kind, BLAME_DEVICE);
    assert_true(blame.open);
    assert_int_equal(blame_next_job(&blame), 4);
}

TEST(an_explained_fault_that_does_not_recur_blames_nothing)
{
    struct blame blame = inquiry_into(FAULT_KILLED, false);
    assert_int_equal(clear_everyone(&blame, false).kind, BLAME_NOTHING);
    blame = inquiry_into(FAULT_HANG, true);
    assert_int_equal(clear_everyone(&blame, false).kind, BLAME_NOTHING);
    blame = inquiry_into(FAULT_HANG, false);
    assert_int_equal(clear_everyone(&blame, true).kind, BLAME_NOTHING);
    blame = inquiry_into(FAULT_HANG, false);
    assert_int_equal(clear_everyone(&blame, false).kind, BLAME_COMPANY);
}

TEST(giving_up_keeps_a_hang_on_a_suspect_that_was_not_cleared)
{
    struct blame blame = inquiry_into(FAULT_HANG, false);
    blame_job_finished(&blame, false);
    struct decision decision = blame_give_up(&blame);
    assert_int_equal(decision.kind, BLAME_COMPANY);
    assert_int_equal(decision.suspect.job_id, 4);
    blame = inquiry_into(FAULT_CRASH, false);
    assert_int_equal(blame_give_up(&blame).kind, BLAME_NOTHING);
}

TEST(an_untried_hang_names_no_plan_that_may_only_have_been_stalled)
{
    for (int rival_waited = 1; rival_waited <= 30; rival_waited += 29) {
        struct fault fault = {.kind = FAULT_HANG,
                              .suspects = {suspect_in(1, PHASE_EXECUTE, 30),
                                           suspect_in(2, PHASE_EXECUTE, rival_waited)},
                              .suspect_count = 2};
        fault.suspects[0].overdue = fault.suspects[0].calling = fault.suspects[0].plan_known = true;
        struct blame blame = {0};
        blame_fault(&blame, &fault);
        assert_int_equal(blame_give_up(&blame).suspect.plan_known, rival_waited == 1);
    }
}

TEST(a_hang_quarantines_its_family_and_case_but_spares_the_heuristics)
{
    struct conv_case conv = case_default(OP_DGRAD, DTYPE_F16, 2);
    struct trial trial = trial_make(&(struct plan){.name = PLAN_HEURISTICS}, STATUS_HANG);
    struct quarantine quarantine = {0};
    quarantine_count_fault(&quarantine, &conv, &trial, -1);
    assert_int_equal(quarantine.changes.count, 1);
    assert_string_equal(quarantine.changes.items[0].rule, case_format(&conv).text);

    trial = trial_make(&(struct plan){.name = "eng73_k2=1"}, STATUS_HANG);
    quarantine_count_fault(&quarantine, &conv, &trial, -1);
    assert_int_equal(quarantine.changes.count, 2);
    assert_string_equal(quarantine.changes.items[1].rule, "op=dgrad family=eng73");
    quarantine_free(&quarantine);
}

static const char *record_fault(struct quarantine *quarantine, const char *words)
{
    struct conv_case conv;
    struct error error;
    assert_true(case_parse(words, &conv, &error));
    struct trial trial = trial_make(&(struct plan){.name = "eng7_k2=1"}, STATUS_CRASH);
    quarantine_count_fault(quarantine, &conv, &trial, -1);
    size_t count = quarantine->changes.count;
    return count > 0 ? quarantine->changes.items[count - 1].rule : "";
}

#define FORWARD "op=fwd c=2 k=2 filter=1 "

TEST(a_quarantine_covers_what_the_crashes_share_and_widens_with_each_that_escapes)
{
    const char *odd = FORWARD "in=4x4 dtype=f16 layout=nhwc groups=2 stride=1x2 dilation=2x1 "
                              "xgap=0x0x1x0 ygap=1x0x0x0 align=2 mode=conv";
    struct quarantine quarantine = {0};
    for (int i = 1; i < QUARANTINE_CRASHES; i++)
        assert_string_equal(record_fault(&quarantine, odd), "");
    assert_string_equal(record_fault(&quarantine, odd),
                        "op=fwd family=eng7 dtype=f16 rank=2 layout=nhwc groups=2.. stride.any=2.. "
                        "dilation.any=2.. xgap.any=1.. ygap.any=1.. align=..8 mode=conv");
    struct rule rule;
    assert_true(rule_parse(record_fault(&quarantine, odd), &rule, &(struct error){0}));
    rule_free(&rule);
    assert_string_equal(record_fault(&quarantine, FORWARD "in=4 align=8"),
                        "op=fwd family=eng7 align=..8");
    assert_string_equal(record_fault(&quarantine, FORWARD "in=4 align=16"), "op=fwd family=eng7");
    assert_int_equal(quarantine.changes.count, 3);
    quarantine_free(&quarantine);
}

static void assert_rules(const struct quarantine *quarantine, bool hangs, const char *expected)
{
    struct text rules = {0};
    quarantine_append_rules(quarantine, hangs, &rules);
    assert_string_equal(text_string(&rules), expected);
    text_free(&rules);
}

TEST(a_hang_takes_its_family_from_one_device_and_a_second_from_all)
{
    struct conv_case conv = case_default(OP_FWD, DTYPE_F32, 1);
    struct trial trial = trial_make(&(struct plan){.name = "eng7_k2=1"}, STATUS_HANG);
    struct quarantine quarantine = {0};
    quarantine_count_fault(&quarantine, &conv, &trial, 3);
    assert_string_equal(quarantine.changes.items[0].rule, "op=fwd family=eng7 device=3");
    assert_int_equal(quarantine_hung_device(&quarantine, &conv, "eng7"), 3);
    assert_int_equal(quarantine_hung_device(&quarantine, &conv, "eng"), -1);
    quarantine_count_fault(&quarantine, &conv, &trial, 0);
    assert_string_equal(quarantine.changes.items[2].rule, "op=fwd family=eng7");
    assert_int_equal(quarantine_hung_device(&quarantine, &conv, "eng7"), -1);
    assert_false(quarantine_narrow(&quarantine, &conv, "eng7", "n=2"));
    quarantine_free(&quarantine);
}

TEST(narrowing_replaces_only_that_familys_rules_for_crashes)
{
    struct conv_case conv = case_default(OP_FWD, DTYPE_F32, 1);
    struct quarantine quarantine = {0};
    quarantine_add(&quarantine, "op=fwd family=eng7 dtype=f32 rank=1 device=2", QUARANTINE_CRASH);
    quarantine_add(&quarantine, "op=fwd family=eng7 rank=1 device=2", QUARANTINE_CRASH);
    quarantine_add(&quarantine, "op=fwd family=eng71", QUARANTINE_CRASH);
    quarantine_add(&quarantine, "op=fwd family=eng7 device=1", QUARANTINE_HANG);
    const char *refused[] = {"", "nonsense=1", "status=crash"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(quarantine_narrow(&quarantine, &conv, "eng7", refused[i]));
    assert_true(quarantine_narrow(&quarantine, &conv, "eng7_k2=1", "n=2.."));
    assert_rules(&quarantine, false, "op=fwd family=eng71\nop=fwd family=eng7 device=2 & n=2..\n");
    assert_rules(&quarantine, true, "op=fwd family=eng7 device=1\n");
    quarantine_free(&quarantine);
}

TEST(crashes_outside_a_trigger_quarantine_afresh_and_narrowing_ends)
{
    struct conv_case conv = case_default(OP_FWD, DTYPE_F32, 1);
    struct quarantine quarantine = {0};
    const char *triggers[QUARANTINE_TRIGGERS + 1] = {"n=2", "n=3", "n=4", "n=5"};
    for (size_t round = 0; round < COUNT_OF(triggers); round++) {
        for (int i = 0; i < QUARANTINE_CRASHES; i++) {
            assert_false(quarantine_narrow(&quarantine, &conv, "eng7", triggers[round]));
            record_fault(&quarantine, FORWARD "in=4");
        }
        assert_false(round > 0 && quarantine_narrow(&quarantine, &conv, "eng7", triggers[0]));
        assert_int_equal(quarantine_narrow(&quarantine, &conv, "eng7", triggers[round]),
                         round < QUARANTINE_TRIGGERS);
    }
    assert_rules(&quarantine, false,
                 "op=fwd family=eng7 & n=2\nop=fwd family=eng7 & n=3\nop=fwd family=eng7 & n=4\n"
                 "op=fwd family=eng7 dtype=f32 rank=1 layout=nchw\n");
    quarantine_free(&quarantine);
}

TEST(a_slow_compilation_is_no_hang_unless_the_device_is_late_too)
{
    struct fault fault = {
        .kind = FAULT_HANG,
        .suspects = {suspect_in(1, PHASE_BUILD, 301), suspect_in(2, PHASE_BUILD, 302),
                     suspect_in(3, PHASE_EXECUTE, 1)},
        .suspect_count = 3,
    };
    fault.suspects[0].overdue = fault.suspects[1].overdue = true;
    assert_null(blame_slow_compilation(&fault));
    fault.suspects[0].plan.build = fault.suspects[1].plan.build = BUILD_RUNTIME;
    assert_ptr_equal(blame_slow_compilation(&fault), &fault.suspects[1]);
    fault.suspects[2].overdue = true;
    assert_null(blame_slow_compilation(&fault));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suspects_are_tried_likeliest_first_and_company_is_the_last_resort),
        cmocka_unit_test(a_hang_accuses_the_oldest_execution_and_not_those_stuck_behind_it),
        cmocka_unit_test(only_a_fault_alone_blames_a_plan),
        cmocka_unit_test(a_slow_compilation_is_no_hang_unless_the_device_is_late_too),
        cmocka_unit_test(the_blame_for_one_job_depends_on_its_isolation_and_phase),
        cmocka_unit_test(a_worker_lost_without_a_job_leaves_the_inquiry_where_it_was),
        cmocka_unit_test(an_explained_fault_that_does_not_recur_blames_nothing),
        cmocka_unit_test(giving_up_keeps_a_hang_on_a_suspect_that_was_not_cleared),
        cmocka_unit_test(an_untried_hang_names_no_plan_that_may_only_have_been_stalled),
        cmocka_unit_test(
            a_quarantine_covers_what_the_crashes_share_and_widens_with_each_that_escapes),
        cmocka_unit_test(a_hang_quarantines_its_family_and_case_but_spares_the_heuristics),
        cmocka_unit_test(a_hang_takes_its_family_from_one_device_and_a_second_from_all),
        cmocka_unit_test(narrowing_replaces_only_that_familys_rules_for_crashes),
        cmocka_unit_test(crashes_outside_a_trigger_quarantine_afresh_and_narrowing_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
