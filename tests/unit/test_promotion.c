/* Which runtime jobs go ahead of the search's. */
#include "unit.h"

#include "workflow/sweep/promotion.h"

#include <stdlib.h>

static const struct runtime_terms both_builds = {.wanted = true, .timed = true, .knobs = 2};

/* A job of a case with batch `n`, whose one trial had that reach. */
static void hear(struct promotions *promotions, int n, struct selection selection, enum reach reach,
                 struct runtime_terms terms)
{
    struct chosen_job finished = {.job = {.conv.n = n, .selection = selection, .timed = true}};
    struct trial trial = {.plan.reach = reach};
    promotions_hear(promotions, &finished, &(struct job_result){.trials = {&trial, 1, 1}}, terms);
}

TEST(only_a_precompiled_job_that_looked_for_its_default_in_vain_promotes)
{
    struct promotions promotions = {0};
    struct selection all = {0};
    hear(&promotions, 1, all, REACH_DEFAULT, both_builds);
    hear(&promotions, 2, all, REACH_HEURISTIC, (struct runtime_terms){0});
    hear(&promotions, 3, (struct selection){.build = BUILD_RUNTIME}, REACH_FALLBACK, both_builds);
    hear(&promotions, 4, (struct selection){.rule = "eng1"}, REACH_HEURISTIC, both_builds);
    hear(&promotions, 5, all, REACH_HEURISTIC, both_builds);
    hear(&promotions, 6, (struct selection){.rule = "reach=default"}, REACH_HEURISTIC, both_builds);

    struct promotion promotion;
    for (int n = 5; n <= 6; n++) {
        assert_true(promotions_take(&promotions, true, &promotion));
        const struct job *job = &promotion.chosen.job;
        assert_int_equal(job->conv.n, n);
        assert_int_equal(job->selection.build, BUILD_RUNTIME);
        assert_int_equal(job->selection.knobs, 2);
        assert_string_equal(job->selection.rule, "");
        assert_true(promotion.terms.timed && !job->timed);
    }
    assert_false(promotions_take(&promotions, true, &promotion));
    free(promotions.waiting.items);
}

TEST(a_flood_of_them_is_bounded_and_leaves_the_search_every_fourth_turn)
{
    struct promotions promotions = {0};
    struct promotion promotion;
    for (int n = 0; n < 2 * PROMOTIONS_MAX; n++)
        hear(&promotions, n, (struct selection){0}, REACH_HEURISTIC, both_builds);
    assert_int_equal(promotions.waiting.count, PROMOTIONS_MAX);
    for (int turn = 1; turn <= 8; turn++)
        assert_int_equal(promotions_take(&promotions, true, &promotion), turn % 4 != 0);
    for (int turn = 1; turn <= 8; turn++)
        assert_true(promotions_take(&promotions, false, &promotion));
    free(promotions.waiting.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_precompiled_job_that_looked_for_its_default_in_vain_promotes),
        cmocka_unit_test(a_flood_of_them_is_bounded_and_leaves_the_search_every_fourth_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
