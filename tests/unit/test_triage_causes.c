/* Triage against planted causes. The probes are answered from the causes, with no worker. */
#include "unit.h"

#include "spec/space.h"
#include "triage/triage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CASES = 400, CAUSES_MAX = 3 };

static const struct plan plan = {.name = "direct"};

struct planted_run {
    struct rule causes[CAUSES_MAX];
    size_t cause_count;
    int64_t largest_batch;
    struct triage *triage;
};

static struct triage_trial trial_of(const struct planted_run *run, const struct conv_case *conv)
{
    struct triage_trial trial = {*conv, plan, .status = STATUS_PASS};
    for (size_t i = 0; i < run->cause_count; i++)
        if (rule_match(&run->causes[i], &(struct subject){.conv = conv}) == MATCH_YES)
            trial.status = STATUS_WRONG;
    return trial;
}

static void offer_trials(const struct planted_run *run)
{
    struct random random = {0};
    for (int i = 0; i < CASES; i++) {
        struct conv_case conv = case_default(i % 2 ? OP_DGRAD : OP_FWD, DTYPE_F32, 1);
        conv.n = 1 + random_below(&random, run->largest_batch);
        conv.groups = i % 25 == 0 ? 3 : 1;
        conv.c = conv.groups * (1 + random_below(&random, 48));
        conv.k = conv.groups * (1 + random_below(&random, 48));
        conv.in[0] = 1 + random_below(&random, 4);
        struct triage_trial trial = trial_of(run, &conv);
        triage_add_case(run->triage, &conv);
        triage_add_trial(run->triage, &trial, false);
    }
}

static void answer_probes(const struct planted_run *run)
{
    struct job job;
    bool pinned;
    while (triage_next(run->triage, 0, BUILD_PRECOMPILED, &job, &pinned)) {
        struct trial trial = {.plan = plan, .status = trial_of(run, &job.conv).status};
        trial.executions = MAX(job.repeats, 1);
        trial.failures = trial.status == STATUS_PASS ? 0 : trial.executions;
        triage_finish(run->triage, job.tag,
                      &(struct job_result){.trials = {.items = &trial, .count = 1}});
    }
    assert_true(triage_is_idle(run->triage));
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* `causes` are rules with ";" between them. `expected` has each defect's trigger and ops, sorted.
 */
static void assert_learns(int64_t largest_batch, const char *causes, const char *expected)
{
    struct planted_run run = {.largest_batch = largest_batch};
    char *copy = memory_copy_string(causes);
    for (char *rest = copy; rest;)
        assert_true(
            rule_parse(strsep(&rest, ";"), &run.causes[run.cause_count++], &(struct error){0}));
    run.triage = triage_create(&(struct triage_setup){.cheap_cost = 4e4, .probing = true});
    do {
        offer_trials(&run);
        answer_probes(&run);
    } while (triage_take_wish(run.triage) != WISH_NOTHING);

    const struct defect_set *set = triage_defects(run.triage);
    ARRAY(char *) lines = {0};
    for (size_t i = 0; i < set->defects.count; i++) {
        const struct defect *defect = &set->defects.items[i]->defect;
        if (set->defects.items[i]->retired)
            continue;
        struct text line = {0};
        text_append(&line, defect->trigger.text ? defect->trigger.text : "anything");
        for (size_t s = 0; s < defect->sites.count; s++)
            text_printf(&line, " %s", op_name(defect->sites.items[s].op));
        ARRAY_PUSH(&lines, line.data);
    }
    if (lines.count > 0)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    struct text learned = {0};
    for (size_t i = 0; i < lines.count; i++) {
        text_printf(&learned, "%s%s", i > 0 ? "; " : "", lines.items[i]);
        free(lines.items[i]);
    }
    assert_string_equal(text_string(&learned), expected);

    text_free(&learned);
    free(lines.items);
    free(copy);
    triage_free(run.triage);
    for (size_t i = 0; i < run.cause_count; i++)
        rule_free(&run.causes[i]);
}

TEST(a_bound_far_from_the_witness_is_found)
{
    assert_learns(2000, "n=814..960", "n=814..960 fwd dgrad");
    assert_learns(2000, "n=300..1500", "n=300..1500 fwd dgrad");
}

TEST(a_bound_on_the_largest_tensor_is_exact)
{
    assert_learns(64, "elements=4000..", "elements=4000.. fwd dgrad");
}

TEST(a_residue_with_a_long_step_is_one_defect)
{
    assert_learns(64, "n=4../9 k=..9", "n=4../9 k=..9 fwd dgrad");
    assert_learns(200, "n=2../13 c=..12", "n=2../13 c=..12 fwd dgrad");
}

TEST(a_size_that_is_no_multiple_of_a_vector_is_one_defect)
{
    assert_learns(16, "k=1../2;k=2../4", "k=1../4,2../4,3../4 fwd dgrad");
    assert_learns(16, "group_c=1../2 n=..9;group_c=2../4,4../8 n=..9",
                  "n=..9 group_c=1../8,2../8,3../8,4../8,5../8,6../8,7../8 fwd dgrad");
}

TEST(a_total_is_told_from_the_width_of_a_group)
{
    assert_learns(16, "k=8../8", "k=8../8 fwd dgrad");
    assert_learns(16, "group_k=8../8", "group_k=8../8 fwd dgrad");
}

TEST(two_causes_on_one_key_do_not_pass_for_a_residue)
{
    assert_learns(16, "n=1;n=14..", "n=1 fwd dgrad; n=14.. fwd dgrad");
    assert_learns(64, "c=3;c=12..", "c=12.. fwd dgrad; c=3 fwd dgrad");
}

TEST(a_wider_cause_in_another_engine_stays_apart)
{
    assert_learns(64, "n=20..30 op=fwd;n=20.. op=dgrad", "n=20.. dgrad; n=20..30 fwd");
    assert_learns(64, "n=20..30 op=dgrad;n=20.. op=fwd", "n=20.. fwd; n=20..30 dgrad");
    assert_learns(64, "c=4../8 op=fwd;c=4../4 op=dgrad", "c=4../4 dgrad; c=4../8 fwd");
    assert_learns(64, "c=4../8 op=dgrad;c=4../4 op=fwd", "c=4../4 fwd; c=4../8 dgrad");
}

TEST(a_trigger_is_not_left_bent_by_a_cause_that_is_learned_later)
{
    assert_learns(64, "c=..9;n=..7", "c=..9 fwd dgrad; n=..7 fwd dgrad");
    assert_learns(16, "group_c=2;groups=2.. op=fwd", "group_c=2 fwd dgrad; groups=2.. fwd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bound_far_from_the_witness_is_found),
        cmocka_unit_test(a_bound_on_the_largest_tensor_is_exact),
        cmocka_unit_test(a_residue_with_a_long_step_is_one_defect),
        cmocka_unit_test(a_size_that_is_no_multiple_of_a_vector_is_one_defect),
        cmocka_unit_test(a_total_is_told_from_the_width_of_a_group),
        cmocka_unit_test(two_causes_on_one_key_do_not_pass_for_a_residue),
        cmocka_unit_test(a_wider_cause_in_another_engine_stays_apart),
        cmocka_unit_test(a_trigger_is_not_left_bent_by_a_cause_that_is_learned_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
