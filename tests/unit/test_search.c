#include "unit.h"

#include "base/embedded.h"
#include "base/interner.h"
#include "search/cost.h"
#include "search/search.h"
#include "search/seen.h"
#include "search/shuffle.h"
#include "spec/rule.h"
#include "spec/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fixture {
    struct preset preset;
    struct search *search;
};

static struct fixture open_search(const char *text, struct search_options options)
{
    struct fixture fixture = {0};
    struct error error = {0};
    if (preset_read(&fixture.preset, "test", text, strlen(text), "", &error))
        fixture.search = search_open(&fixture.preset, &options, &error);
    assert_string_equal(error.message, "");
    return fixture;
}

static void close_search(struct fixture *fixture)
{
    search_close(fixture->search);
    preset_free(&fixture->preset);
}

static bool next_job(struct search *search, enum build build, struct search_job *job)
{
    enum search_answer answer = SEARCH_LATER;
    while (answer == SEARCH_LATER)
        answer = search_next(search, build, job);
    return answer == SEARCH_JOB;
}

/* Appends up to `limit` cases, finishing each at its estimate. Returns how many. */
static int take(struct search *search, enum build build, int limit, struct text *cases)
{
    struct search_job job;
    int count = 0;
    for (; count < limit && next_job(search, build, &job); count++) {
        text_printf(cases, "%s\n", case_format(&job.conv).text);
        search_finish(search, job.ticket, &job.conv, cost_seconds(&job.conv, build));
    }
    return count;
}

static const char GRID[] = "n=1..5 c=1..6 k=6 groups=1..3 in=5x5 filter=1,3\n"
                           "n=1..9 c=6 k=6 in=5x5 filter=3,3x3\n";
enum { GRID_CASES = 3 * (5 * 11 * 2 + 4), GRID_INVALID = 3 * 5 * 7 * 2 };

TEST(shuffle_is_a_permutation)
{
    for (int64_t size = 1; size < 70; size++) {
        bool taken[70] = {0};
        for (int64_t i = 0; i < size; i++) {
            int64_t value = shuffle_at(7, size, i);
            assert_in_range(value, 0, size - 1);
            assert_false(taken[value]);
            taken[value] = true;
        }
    }
    assert_in_range(shuffle_at(1, INT64_MAX - 1, 0), 1U << 30, INT64_MAX - 2);
}

TEST(seen_stops_growing)
{
    struct seen seen = {0};
    for (uint64_t i = 0; i < SEEN_MAX + 10; i++)
        seen_add(&seen, hash_pair(0, i));
    assert_int_equal(seen.capacity * sizeof *seen.slots, 16 << 20);
    assert_false(seen_add(&seen, hash_pair(0, 5)));
    assert_true(seen_add(&seen, hash_pair(0, SEEN_MAX + 5)));
    free(seen.slots);
}

TEST(both_builds_get_the_same_cases_and_the_total_is_theirs)
{
    struct fixture fixture = open_search(GRID, (struct search_options){0});
    struct text first = {0}, second = {0};
    assert_int_equal(search_total(fixture.search), GRID_CASES);
    assert_int_equal(take(fixture.search, BUILD_PRECOMPILED, 9999, &first), GRID_CASES);
    assert_int_equal(take(fixture.search, BUILD_RUNTIME, 9999, &second), GRID_CASES);
    assert_string_equal(text_string(&first), text_string(&second));
    assert_int_equal(search_dropped(fixture.search).invalid, GRID_INVALID);
    text_free(&first);
    text_free(&second);
    close_search(&fixture);
}

TEST(shards_under_a_budget_split_a_finite_space)
{
    struct interner cases = {0};
    for (int shard = 0; shard < 4; shard++) {
        struct fixture fixture = open_search(
            GRID, (struct search_options){.budget_seconds = 9, .shard = shard, .shard_count = 4});
        assert_in_range(search_total(fixture.search), GRID_CASES / 4, GRID_CASES / 4 + 1);
        struct search_job job;
        while (next_job(fixture.search, BUILD_PRECOMPILED, &job)) {
            struct case_text text = case_format(&job.conv);
            bool added = false;
            interner_add(&cases, text.text, strlen(text.text), &added);
            assert_true(added);
        }
        close_search(&fixture);
    }
    assert_int_equal(cases.entries.count, GRID_CASES);
    interner_free(&cases);
}

static void assert_resumes(const char *preset, struct search_options options)
{
    struct fixture whole = open_search(preset, options), resumed = open_search(preset, options);
    struct text saved = {0}, expected = {0}, actual = {0};
    struct error error;
    take(whole.search, BUILD_PRECOMPILED, 41, &expected);
    take(whole.search, BUILD_RUNTIME, 7, &expected);
    text_clear(&expected);
    search_save(whole.search, &saved);
    assert_true(search_restore(resumed.search, text_string(&saved), &error));
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        assert_true(take(whole.search, build, 300, &expected) > 40);
        take(resumed.search, build, 300, &actual);
    }
    assert_string_equal(text_string(&actual), text_string(&expected));
    text_free(&saved);
    text_free(&expected);
    text_free(&actual);
    close_search(&whole);
    close_search(&resumed);
}

TEST(a_restored_search_goes_on_where_it_was)
{
    assert_resumes(GRID, (struct search_options){0});
    assert_resumes(GRID, (struct search_options){.budget_seconds = 9, .shard_count = 3});
    assert_resumes("@tier r generate=random",
                   (struct search_options){.budget_seconds = 9, .shard = 1, .shard_count = 3});
    assert_resumes(embedded_find("corpus/smoke"), (struct search_options){.cases = 200, .seed = 3});
}

TEST(a_damaged_position_is_refused)
{
    const char *damaged[] = {"",
                             "1 2",
                             "x",
                             "-1 0 0 0 0 0 0 0 0 0 0 0",
                             "99999 0 0 0 0 0 0 0 0 0 0 0",
                             "0 0 0 0 0 0 0 0 0 0 0 0 0"};
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        struct fixture fixture = open_search(GRID, (struct search_options){0});
        struct error error;
        assert_false(search_restore(fixture.search, damaged[i], &error));
        close_search(&fixture);
    }
}

TEST(shares_follow_measured_time_not_estimates)
{
    struct fixture fixture =
        open_search("@tier slow share=1 generate=random\n@tier fast share=3 generate=random\n"
                    "@tier other generate=random build=runtime knobs=2",
                    (struct search_options){.budget_seconds = 9});
    double seconds[2] = {0};
    struct search_job job;
    for (int i = 0; i < 3000; i++) {
        assert_true(next_job(fixture.search, BUILD_PRECOMPILED, &job));
        assert_string_not_equal(job.tier, "other");
        bool fast = strcmp(job.tier, "fast") == 0;
        seconds[fast] += fast ? 0.01 : 0.2;
        search_finish(fixture.search, job.ticket, &job.conv, fast ? 0.01 : 0.2);
    }
    assert_in_range((int)(100 * seconds[1] / seconds[0]), 290, 310);
    close_search(&fixture);
}

TEST(a_tier_yields_while_its_large_job_runs)
{
    struct fixture fixture =
        open_search("@tier big share=1000000\nn=1..99 c=64 k=64 in=999x999 filter=1\n"
                    "@tier small share=1 generate=random",
                    (struct search_options){.budget_seconds = 9});
    struct search_job big, job;
    assert_true(next_job(fixture.search, BUILD_PRECOMPILED, &big));
    assert_string_equal(big.tier, "big");
    for (int i = 0; i < 50; i++) {
        assert_true(next_job(fixture.search, BUILD_PRECOMPILED, &job));
        assert_string_equal(job.tier, "small");
    }
    search_finish(fixture.search, big.ticket, &big.conv, 1);
    assert_true(next_job(fixture.search, BUILD_PRECOMPILED, &job));
    assert_string_equal(job.tier, "big");
    close_search(&fixture);
}

TEST(generated_cases_fit_the_memory)
{
    struct fixture fixture =
        open_search(embedded_find("corpus/large"), (struct search_options){.budget_seconds = 9});
    search_limit_memory(fixture.search, (int64_t)6 << 30);
    struct search_job job;
    for (int i = 0; i < 50; i++) {
        assert_true(next_job(fixture.search, BUILD_PRECOMPILED, &job));
        assert_true(cost_bytes(&job.conv) <= (int64_t)6 << 30);
    }
    close_search(&fixture);
}

/* A weight gradient over many channels is cheap, but the same shape made forward is not. */
TEST(making_a_case_forward_does_not_make_it_take_seconds)
{
    struct fixture fixture = open_search("@tier fused generate=boundaries fuse=yes\n",
                                         (struct search_options){.cases = 5000});
    struct search_job job;
    int count = 0;
    for (; next_job(fixture.search, BUILD_PRECOMPILED, &job); count++)
        assert_true(cost_seconds(&job.conv, BUILD_PRECOMPILED) <= 4 * 0.5);
    assert_int_equal(count, 5000);
    close_search(&fixture);
}

TEST(a_data_gradient_is_costly_when_its_filter_fills_its_input)
{
    struct conv_case conv;
    struct error error;
    assert_true(case_parse("op=fwd n=2 c=3 k=1 in=256x257 filter=256x256", &conv, &error));
    assert_true(cost_seconds(&conv, BUILD_PRECOMPILED) < 0.1);
    conv.op = OP_DGRAD;
    assert_true(cost_seconds(&conv, BUILD_PRECOMPILED) > 2.0 * 3 * 256 * 257 * 256 * 256 * 1e-10);
}

TEST(a_finding_earns_a_bounded_look_but_a_fault_none)
{
    struct fixture fixture = open_search("op=fwd c=8 k=8 in=9x9 filter=3\n"
                                         "@tier around generate=neighbours",
                                         (struct search_options){.budget_seconds = 9});
    struct search_job job;
    struct text cases = {0};
    assert_true(next_job(fixture.search, BUILD_RUNTIME, &job));
    struct trial trial = {.plan.build = BUILD_RUNTIME, .status = STATUS_HANG};
    search_note_finding(fixture.search, &job.conv, &trial);
    trial.status = STATUS_CRASH;
    search_note_finding(fixture.search, &job.conv, &trial);
    assert_int_equal(take(fixture.search, BUILD_RUNTIME, 999, &cases), 0);

    trial.status = STATUS_WRONG;
    search_note_finding(fixture.search, &job.conv, &trial);
    assert_in_range(take(fixture.search, BUILD_RUNTIME, 999, &cases), 30, 64);
    assert_non_null(strstr(text_string(&cases), "op=fwd dtype=f32 n=1 c=9 k=8 groups=1 in=9x9 "));
    assert_int_equal(take(fixture.search, BUILD_PRECOMPILED, 999, &cases), 1);
    text_free(&cases);
    close_search(&fixture);
}

TEST(jobs_of_models_are_timed_in_both_builds)
{
    struct fixture fixture =
        open_search(embedded_find("corpus/models"), (struct search_options){0});
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        struct search_job job;
        assert_true(next_job(fixture.search, build, &job));
        assert_true(job.timed && job.both_builds);
        assert_int_equal(job.selection.build, build);
    }
    close_search(&fixture);
}

TEST(a_stored_preset_gives_the_same_jobs)
{
    for (int i = 0; i < preset_vocabulary.count; i++) {
        struct search_options options = {.cases = 60};
        struct fixture given = {0};
        struct text stored = {0};
        struct error error;
        assert_true(preset_read_builtin(&given.preset, preset_vocabulary.names[i],
                                        "dtype=f16 groups=2", &error));
        given.search = search_open(&given.preset, &options, &error);
        preset_format(&given.preset, &stored);
        struct fixture reread = open_search(text_string(&stored), options);
        assert_true(reread.preset.budget_seconds == given.preset.budget_seconds);

        struct search_job expected, actual;
        while (next_job(given.search, BUILD_PRECOMPILED, &expected)) {
            assert_true(next_job(reread.search, BUILD_PRECOMPILED, &actual));
            assert_true(case_equal(&actual.conv, &expected.conv));
            assert_int_equal(actual.conv.dtype, DTYPE_F16);
            assert_int_equal(actual.selection.knobs, expected.selection.knobs);
            assert_int_equal(actual.timed, expected.timed);
        }
        assert_false(next_job(reread.search, BUILD_PRECOMPILED, &actual));
        text_free(&stored);
        close_search(&given);
        close_search(&reread);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffle_is_a_permutation),
        cmocka_unit_test(seen_stops_growing),
        cmocka_unit_test(both_builds_get_the_same_cases_and_the_total_is_theirs),
        cmocka_unit_test(shards_under_a_budget_split_a_finite_space),
        cmocka_unit_test(a_restored_search_goes_on_where_it_was),
        cmocka_unit_test(a_damaged_position_is_refused),
        cmocka_unit_test(shares_follow_measured_time_not_estimates),
        cmocka_unit_test(a_tier_yields_while_its_large_job_runs),
        cmocka_unit_test(generated_cases_fit_the_memory),
        cmocka_unit_test(making_a_case_forward_does_not_make_it_take_seconds),
        cmocka_unit_test(a_data_gradient_is_costly_when_its_filter_fills_its_input),
        cmocka_unit_test(a_finding_earns_a_bounded_look_but_a_fault_none),
        cmocka_unit_test(jobs_of_models_are_timed_in_both_builds),
        cmocka_unit_test(a_stored_preset_gives_the_same_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
