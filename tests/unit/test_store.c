#include "unit.h"

#include "base/hash.h"
#include "search/generate.h"
#include "search/label_index.h"
#include "spec/space.h"
#include "store/migration.h"
#include "store/recorder.h"
#include "store/run_lock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SMALL "op=fwd c=1 k=1 in=4 filter=1"
#define LARGE "op=fwd c=8 k=8 in=64 filter=1"

struct fixture {
    char folder[64];
    char path[96];
    struct store *store;
    struct recorder *recorder;
    int64_t run;
    touch_list touched;
    struct error error;
};

/* Declares a test that has a new database with a run begun in it, as `f`. */
#define STORE_TEST(name) \
    static void name##_body(struct fixture *f); \
    static void name(void **state) \
    { \
        name##_body(*state); \
    } \
    static void name##_body(struct fixture *f)

static struct environment environment_of(int index, const char *host, const char *cudnn)
{
    struct environment environment = {.device = index, .gpu = "H100", .driver = "580"};
    string_copy(environment.host, sizeof environment.host, host);
    string_copy(environment.cudnn, sizeof environment.cudnn, cudnn);
    return environment;
}

/* Its number, or -1 if it was refused. */
static int add_device(struct fixture *f, struct environment environment)
{
    int number;
    return recorder_add_device(f->recorder, &environment, &number, &f->error) ? number : -1;
}

static int set_up(void **state)
{
    struct fixture *f = *state = memory_allocate(1, sizeof *f);
    string_copy(f->folder, sizeof f->folder, "/tmp/convfuzz-store-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    snprintf(f->path, sizeof f->path, "%s/a:b?.db", f->folder);
    f->store = store_open(f->path, STORE_CREATE, &f->error);
    assert_non_null(f->store);
    struct run_setup setup = {"sweep", "first", .seed = UINT64_MAX, .saved_options = "a\nrecipe"};
    f->recorder = recorder_begin(f->store, &setup, &f->error);
    assert_non_null(f->recorder);
    f->run = recorder_run(f->recorder);
    return add_device(f, environment_of(0, "a", "9.19.0"));
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    if (f->recorder)
        recorder_end(f->recorder, RUN_DONE, &f->error);
    store_close(f->store);
    unlink(f->path);
    int leftovers = rmdir(f->folder);
    free(f->touched.items);
    free(f);
    return leftovers;
}

static void resume(struct fixture *f)
{
    assert_true(recorder_end(f->recorder, RUN_INTERRUPTED, &f->error));
    f->recorder = recorder_resume(f->store, f->run, &f->error);
    assert_non_null(f->recorder);
}

static struct chosen_job job_of(const char *words)
{
    struct chosen_job chosen = {.pin = PIN_NONE};
    struct error error;
    assert_true(case_parse(words, &chosen.job.conv, &error));
    return chosen;
}

static struct trial trial_of(const char *name, enum reach reach, enum status status)
{
    struct plan plan = {.reach = reach};
    string_copy(plan.name, sizeof plan.name, name);
    return trial_make(&plan, status);
}

static void finish_as(struct fixture *f, struct chosen_job chosen, struct trial trial,
                      bool expected)
{
    struct job_result result = {.trials = {&trial, 1, 1}};
    assert_true(
        recorder_finish(f->recorder, &chosen, 0, &result, &expected, &f->touched, &f->error));
}

static void finish(struct fixture *f, const char *words, struct trial trial)
{
    finish_as(f, job_of(words), trial, false);
}

static enum job_state choose(struct fixture *f, struct chosen_job chosen)
{
    enum job_state state;
    assert_true(recorder_choose(f->recorder, &chosen, &state, &f->error));
    return state;
}

/* Compares the rows, written as "a|b;c|d;". */
static void expect_rows(struct fixture *f, const char *sql, const char *expected)
{
    assert_true(recorder_flush(f->recorder, &f->error));
    struct text text = {0};
    for (sqlite3_stmt *row = sql_query(f->store, sql); sql_row(f->store, row);) {
        for (int i = 0; i < sqlite3_column_count(row); i++)
            text_printf(&text, "%s%c", sql_text(row, i),
                        i + 1 < sqlite3_column_count(row) ? '|' : ';');
    }
    assert_true(sql_check(f->store, &f->error));
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

STORE_TEST(every_key_of_a_case_comes_back)
{
    struct space space;
    assert_true(space_parse(
        "dtype=f16,bf16,f32,f64 n=1..9 c=4,8 k=4,8 groups=1,2 in=9,9x8,9x8x7 filter=1,2 pad=0,1:2 "
        "stride=1,2 dilation=1,2 layout=nchw,nhwc wlayout=nchw,nhwc ylayout=nchw,nhwc xgap=0,3 "
        "ygap=0,1 align=16,256 compute=f16,f32,f64 mode=xcorr,conv alpha=1,-0.5,0.1 beta=0,2 "
        "data=exact,real dataseed=0,77",
        &space, &f->error));
    enum { CASES = 300 };
    struct conv_case *cases = memory_allocate(CASES, sizeof *cases);
    size_t count = 0;
    for (uint64_t seed = 0; count < CASES; seed++) {
        struct chosen_job chosen = {.pin = PIN_NONE};
        if (space_draw(&space, seed, &chosen.job.conv, NULL) && choose(f, chosen) == JOB_NEW)
            cases[count++] = chosen.job.conv;
    }
    space_free(&space);
    assert_true(recorder_flush(f->recorder, &f->error));

    sqlite3_stmt *row = sql_query(f->store, "SELECT case_text, * FROM _cases ORDER BY id");
    for (count = 0; sql_row(f->store, row); count++) {
        assert_string_equal(sql_text(row, 0), case_format(&cases[count]).text);
        int keys = 0;
        for (int i = 0; i < sqlite3_column_count(row); i++) {
            int key = vocabulary_find(&key_vocabulary, sqlite3_column_name(row, i));
            keys += key >= 0;
            if (key < 0)
                continue;
            struct key_text value = key_format(&cases[count], (enum key)key);
            if (sqlite3_column_type(row, i) == SQLITE_FLOAT)
                assert_true(sqlite3_column_double(row, i) == strtod(value.text, NULL));
            else
                assert_string_equal(sql_text(row, i), value.text);
        }
        assert_int_equal(keys, KEY_COUNT);
    }
    assert_int_equal(count, CASES);
    free(cases);
}

STORE_TEST(measurements_keep_three_digits_at_any_size)
{
    struct random random = {.seed = 5};
    double values[400] = {0, 1, 999.5, 0.001, 1e-21, 9.9e-22, 5e-324, 1e308, 99.96};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (i > 8)
            values[i] = pow(10, 70 * random_fraction(&random) - 35);
        struct chosen_job chosen = job_of(SMALL);
        chosen.job.conv.n = (int64_t)i + 1;
        struct trial trial = trial_of("eng1", REACH_DEFAULT, STATUS_PASS);
        trial.compared = true;
        trial.max_abs_err = trial.max_rel_err = trial.error_bound = trial.spread_us = values[i];
        trial.time_us = 1;
        finish_as(f, chosen, trial, false);
    }
    expect_rows(f, "SELECT count(max_abs_err), total(time_us) FROM results", "400|400.0;");
    sqlite3_stmt *row = sql_query(
        f->store, "SELECT max_abs_err, max_rel_err, error_bound, spread_us, n FROM results");
    while (sql_row(f->store, row)) {
        double value = values[sqlite3_column_int(row, 4) - 1];
        for (int i = 0; i < 4; i++)
            assert_true(fabs(sqlite3_column_double(row, i) - value) <= 0.005 * value);
    }
}

STORE_TEST(a_failure_is_kept_as_measured_and_the_unmeasured_is_null)
{
    struct trial trial = trial_of("eng1_k2=3", REACH_FALLBACK, STATUS_WRONG);
    trial.compared = true;
    trial.max_abs_err = 12345;
    trial.max_rel_err = INFINITY;
    trial.workspace_bytes = 22000000000;
    trial.extra_bytes = 7;
    string_copy(trial.detail, sizeof trial.detail, "it's \"wrong\"");
    finish(f, SMALL, trial);
    trial = trial_of("algo2", REACH_EXPLICIT, STATUS_UNSUPPORTED);
    trial.error_code = 3000;
    finish(f, SMALL, trial);
    expect_rows(f,
                "SELECT family, reach, failed, error_code, max_abs_err, max_rel_err, time_us,"
                " workspace_bytes, extra_bytes, detail FROM results ORDER BY plan",
                "algo2|explicit|0|3000||||0||;"
                "eng1|fallback|1||12345.0|Inf||22000000000|7|it's \"wrong\";");
}

STORE_TEST(a_job_is_new_once_whether_queued_or_committed)
{
    struct chosen_job jobs[7];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = job_of(SMALL);
    jobs[1].pin = 0;
    jobs[2].job.timed = true;
    jobs[3].job.selection.build = BUILD_RUNTIME;
    jobs[4].job.selection.knobs = 2;
    string_copy(jobs[5].job.selection.rule, SELECTION_RULE_MAX, "reach=default");
    string_copy(jobs[6].job.plan, PLAN_NAME_MAX, "eng1");
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_int_equal(choose(f, jobs[i]), JOB_NEW);
        assert_int_equal(choose(f, jobs[i]), JOB_PENDING);
        resume(f);
        assert_int_equal(choose(f, jobs[i]), JOB_PENDING);
        finish_as(f, jobs[i], trial_of("eng1", REACH_DEFAULT, STATUS_PASS), false);
        assert_int_equal(choose(f, jobs[i]), JOB_DONE);
        resume(f);
        assert_int_equal(choose(f, jobs[i]), JOB_DONE);
    }
    expect_rows(f, "SELECT count(*), (SELECT sum(trials) FROM counts) FROM results", "1|1;");
}

static int count_jobs(struct fixture *f, struct job_cursor cursor, struct chosen_job *last)
{
    int count = -1;
    for (; !cursor.ended; count++)
        assert_true(store_next_job(f->store, &cursor, last, &f->error));
    return count;
}

STORE_TEST(jobs_are_replayed_and_pending_ones_dropped_for_one_run_only)
{
    finish(f, SMALL, trial_of("eng1", REACH_DEFAULT, STATUS_PASS));
    struct chosen_job odd = job_of(SMALL);
    odd.job.selection = (struct selection){BUILD_RUNTIME, "family=eng70", 3, "eng70_k2=1"};
    odd.job.timed = true;
    odd.pin = 5;
    string_copy(odd.tier, sizeof odd.tier, "knobs");
    choose(f, odd);
    choose(f, job_of(LARGE));
    assert_true(recorder_flush(f->recorder, &f->error));

    struct recorder *other =
        recorder_begin(f->store, &(struct run_setup){.kind = "sweep"}, &f->error);
    enum job_state state;
    assert_true(recorder_choose(other, &odd, &state, &f->error));
    assert_int_equal(state, JOB_NEW);
    int64_t other_run = recorder_run(other);
    assert_true(recorder_end(other, RUN_INTERRUPTED, &f->error));

    struct chosen_job last;
    assert_int_equal(count_jobs(f, (struct job_cursor){.run = f->run}, &last), 3);
    assert_int_equal(last.job.conv.c, 8);
    assert_int_equal(count_jobs(f, (struct job_cursor){.run = f->run, .pending_only = true}, &last),
                     2);
    struct job_cursor runtime = {.run = f->run, .build = &odd.job.selection.build};
    assert_int_equal(count_jobs(f, runtime, &last), 1);
    assert_memory_equal(&last.job.selection, &odd.job.selection, sizeof odd.job.selection);
    assert_true(last.job.timed && last.pin == 5 && strcmp(last.tier, "knobs") == 0);

    assert_true(recorder_drop_pending(f->recorder, &f->error));
    struct run_counts counts;
    assert_true(store_read_counts(f->store, f->run, &counts, &f->error));
    assert_true(counts.cases == 1 && counts.pending_jobs == 0 && counts.trials[STATUS_PASS] == 1);
    assert_true(store_read_counts(f->store, other_run, &counts, &f->error));
    assert_true(counts.cases == 1 && counts.pending_jobs == 1);
}

STORE_TEST(the_more_telling_of_two_verdicts_stays)
{
    static const char state[] =
        "SELECT status, reach, time_us, (SELECT group_concat(status ||"
        " trials) FROM counts), (SELECT count(*) FROM omissions) FROM results";
    finish(f, SMALL, trial_of("eng1", REACH_HEURISTIC, STATUS_OOM));
    expect_rows(f, state, "oom|heuristic||oom1|1;");
    struct trial pass = trial_of("eng1", REACH_EXPLICIT, STATUS_PASS);
    finish(f, SMALL, pass);
    finish(f, SMALL, trial_of("eng1", REACH_EXPLICIT, STATUS_SKIPPED));
    expect_rows(f, state, "pass|heuristic||pass1|0;");
    pass.time_us = 12.5;
    finish(f, SMALL, pass);
    expect_rows(f, state, "pass|heuristic|12.5|pass1|0;");
    finish(f, SMALL, trial_of("eng1", REACH_EXPLICIT, STATUS_NAN));
    finish(f, SMALL, trial_of("eng1", REACH_EXPLICIT, STATUS_NAN));
    finish(f, SMALL, trial_of("eng1", REACH_EXPLICIT, STATUS_WRONG));
    assert_int_equal(f->touched.count, 0);
    finish(f, SMALL, pass);
    expect_rows(f, state, "nan|heuristic||nan1|0;");
    expect_rows(f, "SELECT status, reach, trials FROM findings", "nan|heuristic|1;");
}

STORE_TEST(findings_group_failures_across_resumptions)
{
    finish_as(f, job_of(LARGE), trial_of("eng9_k1=1", REACH_HEURISTIC, STATUS_ERROR), true);
    assert_true(f->touched.count == 1 && f->touched.items[0].earlier == 0);
    int64_t id = f->touched.items[0].finding;
    expect_rows(f, "SELECT expected, confirmed FROM findings", "1|0;");

    resume(f);
    finish(f, SMALL, trial_of("eng9_k1=2", REACH_EXPLICIT, STATUS_ERROR));
    assert_true(f->touched.items[0].finding == id && f->touched.items[0].earlier == 1);

    struct trial other_class = trial_of("eng9", REACH_DEFAULT, STATUS_ERROR);
    string_copy(other_class.error_class, ERROR_CLASS_MAX, "5xxx");
    finish(f, SMALL, other_class);
    finish_as(f, job_of(SMALL " xgap=1"), trial_of("eng9", REACH_DEFAULT, STATUS_ERROR), true);
    finish(f, "op=wgrad c=1 k=1 in=4 filter=1", trial_of("eng9", REACH_FALLBACK, STATUS_ERROR));

    finding_list findings;
    assert_true(store_read_findings(f->store, f->run, &findings, &f->error));
    assert_int_equal(findings.count, 4);
    assert_string_equal(findings.items[0].error_class, "5xxx");
    const struct finding *first = &findings.items[1];
    assert_true(first->id == id && first->trials == 2 && first->unexpected == 1);
    assert_true(first->reach == REACH_HEURISTIC && first->example.c == 1);
    assert_string_equal(first->example_plan.name, "eng9_k1=2");
    assert_true(findings.items[2].op == OP_WGRAD && findings.items[3].gapped);
    free(findings.items);
}

STORE_TEST(the_example_is_an_unexpected_failure_if_there_is_one)
{
    struct trial trial = trial_of("eng9", REACH_DEFAULT, STATUS_WRONG);
    finish_as(f, job_of(SMALL " n=2"), trial, true);
    finish_as(f, job_of(LARGE), trial, false);
    resume(f);
    finish_as(f, job_of(SMALL), trial, true);
    expect_rows(f, "SELECT example LIKE '% c=8 %', expected, trials FROM findings", "1|0|3;");
}

STORE_TEST(a_plan_that_one_result_names_twice_has_one_row)
{
    struct trial trials[] = {trial_of("eng1", REACH_DEFAULT, STATUS_PASS),
                             trial_of("eng2", REACH_EXPLICIT, STATUS_PASS),
                             trial_of("eng1", REACH_DEFAULT, STATUS_CRASH)};
    struct chosen_job chosen = job_of(SMALL);
    struct job_result result = {.trials = {trials, 3, 3}};
    assert_true(recorder_finish(f->recorder, &chosen, 0, &result, NULL, NULL, &f->error));
    expect_rows(f, "SELECT plan, status FROM results ORDER BY 1", "eng1|crash;eng2|pass;");
    expect_rows(f, "SELECT family, status, trials FROM counts", "eng1|crash|1;eng2|pass|1;");
}

STORE_TEST(the_strongest_confirmation_stays_and_reruns_are_private)
{
    static const char state[] = "SELECT confirmed, confirmation, only_device, note FROM findings";
    struct trial trial = trial_of("eng9", REACH_DEFAULT, STATUS_WRONG);
    finish(f, LARGE, trial);
    finish(f, SMALL, trial);
    int64_t id = f->touched.items[0].finding;
    assert_true(recorder_confirm(f->recorder, id, CONFIRMATION_COMPANY, 0, "with eng1", &f->error));
    expect_rows(f, state, "0|company||with eng1;");
    assert_true(recorder_confirm(f->recorder, id, CONFIRMATION_ONE_GPU, 3, NULL, &f->error));
    assert_true(recorder_confirm(f->recorder, id, CONFIRMATION_COMPANY, 0, "later", &f->error));
    expect_rows(f, state, "1|one_gpu|3|;");
    assert_true(recorder_confirm(f->recorder, id, CONFIRMATION_ONE_GPU, 2, NULL, &f->error));
    expect_rows(f, "SELECT confirmation, only_device FROM findings", "alone|;");

    struct chosen_job large = job_of(LARGE);
    assert_true(recorder_add_rerun(f->recorder, id, &large.job, 0, &trial, &f->error));
    trial.status = STATUS_PASS;
    assert_true(recorder_add_rerun(f->recorder, id, &large.job, 1, &trial, &f->error));
    expect_rows(f, "SELECT count(*), (SELECT sum(trials) FROM counts) FROM results", "2|2;");
    expect_rows(f, "SELECT count(*), sum(failed) FROM _rerun", "2|1;");
}

STORE_TEST(a_run_resumes_with_what_it_saved_and_only_once)
{
    assert_int_equal(add_device(f, environment_of(3, "a", "9.19.0")), 3);
    assert_true(recorder_update_device(f->recorder, 3, 900, "fell off the bus", &f->error));
    assert_true(recorder_update_device(f->recorder, 3, 100, NULL, &f->error));
    assert_true(recorder_add_quarantine(f->recorder, "op=fwd family=eng3", &f->error));
    recorder_set_progress(f->recorder, "17", 2.5);
    assert_null(recorder_resume(f->store, f->run, &f->error));
    assert_non_null(strstr(f->error.message, "still running"));
    resume(f);

    struct run run;
    assert_true(store_read_run(f->store, f->run, &run, &f->error));
    assert_true(run.seed == UINT64_MAX && run.spent_seconds == 2.5 && run.state == RUN_INTERRUPTED);
    assert_string_equal(run.saved_options, "a\nrecipe");
    assert_string_equal(run.cursor, "17");
    assert_string_equal(run.quarantine.items[0], "op=fwd family=eng3");
    assert_int_equal(run.devices.items[1].peak_bytes, 900);
    assert_string_equal(run.devices.items[1].retired, "fell off the bus");
    run_free(&run);

    assert_int_equal(add_device(f, environment_of(0, "a", "9.14.0")), -1);
    assert_non_null(strstr(f->error.message, "cuDNN 9.19.0, and this is 9.14.0"));
    struct environment other_model = environment_of(0, "a", "9.19.0");
    other_model.gpu[1] = '2';
    assert_int_equal(add_device(f, other_model), -1);
    expect_rows(f, "SELECT state, seed FROM runs", "interrupted|18446744073709551615;");
    assert_int_equal(add_device(f, environment_of(3, "a", "9.19.0")), 3);
    assert_int_equal(add_device(f, environment_of(0, "b", "9.19.0")), 4);
    expect_rows(f, "SELECT state, count(retired) FROM runs JOIN devices USING (run)", "running|0;");
}

STORE_TEST(runs_are_found_by_name_before_id)
{
    assert_null(recorder_begin(f->store, &(struct run_setup){"sweep", .name = "first"}, &f->error));
    assert_int_equal(f->error.kind, ERROR_INPUT);
    static const char *const names[] = {"1", "x:y", NULL, NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct run_setup setup = {"check", .name = names[i]};
        assert_true(recorder_end(recorder_begin(f->store, &setup, &f->error), RUN_DONE, &f->error));
    }
    int64_t id;
    assert_true(store_find_run(f->store, "1", &id, &f->error) && id == 2);
    assert_true(store_find_run(f->store, "4", &id, &f->error) && id == 4);
    assert_true(store_find_run(f->store, NULL, &id, &f->error) && id == 5);
    assert_false(store_find_run(f->store, "frist", &id, &f->error));
    assert_non_null(strstr(f->error.message, "did you mean 'first'"));

    char reference[128];
    snprintf(reference, sizeof reference, "%s:x:y", f->path);
    struct run run;
    struct store *store = store_open_run(reference, "absent.db", &run, &f->error);
    assert_non_null(store);
    assert_int_equal(run.id, 3);
    run_free(&run);
    store_close(store);
}

STORE_TEST(refusals_keep_their_words_up_to_a_limit_and_skips_always)
{
    for (int i = 0; i < 2400; i++) {
        struct chosen_job chosen = job_of(SMALL);
        chosen.job.conv.n = i + 1;
        struct trial trial =
            trial_of("algo1", REACH_EXPLICIT, i % 2 ? STATUS_UNSUPPORTED : STATUS_SKIPPED);
        trial.error_code = 3000;
        snprintf(trial.detail, sizeof trial.detail, "reason %d", i);
        finish_as(f, chosen, trial, false);
    }
    expect_rows(f, "SELECT status, count(error_code), count(detail) FROM results GROUP BY 1",
                "skipped|1200|1200;unsupported|1200|1000;");
}

STORE_TEST(the_views_derive_the_reduction_as_the_oracle_does)
{
    bool (*const generators[])(struct random *, struct conv_case *) = {
        generate_random, generate_boundary, generate_large};
    struct random random = {.seed = 1};
    struct chosen_job chosen = {.pin = PIN_NONE};
    for (size_t i = 0; i < 900; i++) {
        if (generators[i % COUNT_OF(generators)](&random, &chosen.job.conv))
            finish_as(f, chosen, trial_of("eng1", REACH_DEFAULT, STATUS_PASS), false);
    }
    assert_true(recorder_flush(f->recorder, &f->error));
    int checked = 0;
    sqlite3_stmt *row =
        sql_query(f->store, "SELECT case_text, reduction, group_c, group_k FROM results");
    for (; sql_row(f->store, row); checked++) {
        struct conv_case conv = sql_case(f->store, row, 0);
        assert_int_equal(sqlite3_column_type(row, 1), SQLITE_INTEGER);
        assert_int_equal(sqlite3_column_int64(row, 1), case_reduction_length(&conv));
        assert_int_equal(sqlite3_column_int64(row, 2) * conv.groups, conv.c);
        assert_int_equal(sqlite3_column_int64(row, 3) * conv.groups, conv.k);
    }
    assert_true(checked > 500);
}

STORE_TEST(a_trial_has_the_tier_that_chose_its_build)
{
    static const char *const tiers[BUILD_COUNT] = {
        [BUILD_PRECOMPILED] = "random", [BUILD_RUNTIME] = "knobs-runtime"};
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        struct chosen_job chosen = job_of(SMALL);
        struct trial trial = trial_of(build_name(build), REACH_DEFAULT, STATUS_PASS);
        chosen.job.selection.build = trial.plan.build = build;
        string_copy(chosen.tier, sizeof chosen.tier, tiers[build]);
        finish_as(f, chosen, trial, false);
    }
    finish(f, LARGE, trial_of("probe", REACH_DEFAULT, STATUS_PASS));
    expect_rows(f, "SELECT plan, quote(tier) FROM results ORDER BY 1",
                "precompiled|'random';probe|NULL;runtime|'knobs-runtime';");
}

STORE_TEST(labels_are_read_by_name_and_go_with_a_dropped_case)
{
    static const char file[] = SMALL " n=1..3 # net\n" SMALL " n=2 # layer\n" LARGE "\n";
    struct preset preset = {0};
    assert_true(preset_read(&preset, "file", file, strlen(file), "", &f->error));
    struct label_index *index = label_index_create(&preset);
    recorder_set_labels(f->recorder, label_index_source(index));
    struct trial pass = trial_of("eng1", REACH_DEFAULT, STATUS_PASS);
    finish(f, SMALL " n=1", pass);
    finish(f, SMALL " n=2", pass);
    choose(f, job_of(SMALL " n=3"));
    assert_true(recorder_drop_pending(f->recorder, &f->error));
    finish(f, LARGE, pass); /* takes the id of the dropped case */
    expect_rows(f, "SELECT quote(label) FROM results", "'net';'net; layer';NULL;");
    label_index_free(index);
    preset_free(&preset);
}

STORE_TEST(migrations_apply_in_order_and_all_or_none)
{
    struct embedded_file files[] = {
        {"schema/001.sql", "this one has been applied"},
        {"schema/002.sql", "this one has been applied"},
        {"schema/003.sql", "this one has been applied"},
        {"schema/004.sql", "CREATE TABLE later (a)"},
        {"schema/005.sql", "INSERT INTO later VALUES (3); not SQL"},
        {NULL, NULL},
    };
    run_lock_release(f->store, f->run); /* or it would be taken for an older writer's */
    struct store *store = store_open(f->path, STORE_UPDATE, &f->error);
    migration_apply(store, files);
    assert_false(sql_check(store, &f->error));
    assert_non_null(strstr(f->error.message, "syntax error"));
    store_close(store);
    expect_rows(f,
                "SELECT count(*), (SELECT * FROM pragma_user_version) FROM sqlite_schema"
                " WHERE name = 'later'",
                "0|3;");

    files[4].text = "INSERT INTO later VALUES (3)";
    migration_apply(f->store, files);
    migration_apply(f->store, files);
    expect_rows(f, "SELECT * FROM later, pragma_user_version", "3|5;");
    assert_null(store_open(f->path, STORE_READ, &f->error));
    assert_non_null(strstr(f->error.message, "has format 5"));
}

STORE_TEST(a_full_disk_loses_only_whole_jobs)
{
    finish(f, SMALL, trial_of("eng1", REACH_DEFAULT, STATUS_PASS));
    assert_true(recorder_flush(f->recorder, &f->error));
    sql_script(f->store, "PRAGMA max_page_count = 1"); /* which means as many as it has now */
    struct trial trial = trial_of("eng1", REACH_DEFAULT, STATUS_PASS);
    struct job_result result = {.trials = {&trial, 1, 1}};
    struct chosen_job chosen = job_of(LARGE);
    while (recorder_finish(f->recorder, &chosen, 0, &result, NULL, NULL, &f->error))
        assert_true(chosen.job.conv.n++ < 100000);
    assert_false(recorder_end(f->recorder, RUN_FAILED, &f->error));
    assert_int_equal(f->error.kind, ERROR_UNABLE);
    assert_non_null(strstr(f->error.message, "disk is full"));

    store_close(f->store);
    f->store = store_open(f->path, STORE_UPDATE, &f->error);
    f->recorder = recorder_resume(f->store, f->run, &f->error);
    assert_int_equal(choose(f, job_of(SMALL)), JOB_DONE);
    expect_rows(f,
                "SELECT count(*) = (SELECT sum(trials) FROM counts),"
                " count(*) = (SELECT count(device) FROM _job) FROM results",
                "1|1;");
}

#define WITH_STORE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORE(every_key_of_a_case_comes_back),
        WITH_STORE(measurements_keep_three_digits_at_any_size),
        WITH_STORE(a_failure_is_kept_as_measured_and_the_unmeasured_is_null),
        WITH_STORE(a_job_is_new_once_whether_queued_or_committed),
        WITH_STORE(jobs_are_replayed_and_pending_ones_dropped_for_one_run_only),
        WITH_STORE(the_more_telling_of_two_verdicts_stays),
        WITH_STORE(findings_group_failures_across_resumptions),
        WITH_STORE(the_example_is_an_unexpected_failure_if_there_is_one),
        WITH_STORE(a_plan_that_one_result_names_twice_has_one_row),
        WITH_STORE(the_strongest_confirmation_stays_and_reruns_are_private),
        WITH_STORE(a_run_resumes_with_what_it_saved_and_only_once),
        WITH_STORE(runs_are_found_by_name_before_id),
        WITH_STORE(refusals_keep_their_words_up_to_a_limit_and_skips_always),
        WITH_STORE(the_views_derive_the_reduction_as_the_oracle_does),
        WITH_STORE(a_trial_has_the_tier_that_chose_its_build),
        WITH_STORE(labels_are_read_by_name_and_go_with_a_dropped_case),
        WITH_STORE(migrations_apply_in_order_and_all_or_none),
        WITH_STORE(a_full_disk_loses_only_whole_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
