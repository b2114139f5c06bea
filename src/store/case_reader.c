/* Trials are read from the bare table and decoded here, with the small tables that they refer to
 * held in memory: through the views a diff would take several times as long. */

#include "store/case_reader.h"

#include "store/sql.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct outcome {
    enum status status;
    enum reach reach;
    enum build build;
    char *reason;
};

struct stored_selection {
    enum build build;
    struct rule plans;
    int knobs;
};

struct finished_job {
    struct recorded_job job;
    int device;
    bool judged;
};

struct case_reader {
    struct store *store;
    const struct run *run;
    sqlite3_stmt *cases; /* the walk of case_reader_next, once begun */
    bool ended;

    /* By id. */
    ARRAY(struct plan) plans;
    ARRAY(struct outcome) outcomes;
    ARRAY(struct stored_selection) selections;

    /* The current case. */
    ARRAY(struct finished_job) finished;
    ARRAY(struct recorded_job) jobs;
    ARRAY(struct recorded_trial) trials;
    ARRAY(struct case_part) parts;
};

/* Pads with zeros, so that the next item pushed has the row's id as its index. */
#define PAD_TO_ID(array, row, zeros) \
    while ((int64_t)(array)->count < sqlite3_column_int64(row, 0)) \
    ARRAY_PUSH(array, zeros)

static void load_plans(struct case_reader *reader)
{
    sqlite3_stmt *row = sql_query(reader->store, "SELECT id, name FROM _plan ORDER BY id");
    while (sql_row(reader->store, row)) {
        struct plan plan = {0};
        PAD_TO_ID(&reader->plans, row, plan);
        string_copy(plan.name, sizeof plan.name, sql_text(row, 1));
        ARRAY_PUSH(&reader->plans, plan);
    }
}

static void load_outcomes(struct case_reader *reader)
{
    struct store *store = reader->store;
    sqlite3_stmt *row =
        sql_query(store, "SELECT id, status, reach, build, reason FROM _outcome ORDER BY id");
    while (sql_row(store, row)) {
        struct outcome outcome = {0};
        PAD_TO_ID(&reader->outcomes, row, outcome);
        outcome.status = sql_enum(store, row, 1, &status_vocabulary);
        outcome.reach = sql_enum(store, row, 2, &reach_vocabulary);
        outcome.build = sql_enum(store, row, 3, &build_vocabulary);
        if (*sql_text(row, 4))
            outcome.reason = memory_copy_string(sql_text(row, 4));
        ARRAY_PUSH(&reader->outcomes, outcome);
    }
}

/* A job that names its one plan selects as the rule `plan=NAME` does. */
static void load_selections(struct case_reader *reader)
{
    struct store *store = reader->store;
    sqlite3_stmt *row = sql_query(store, "SELECT id, build, iif(plan = '', rule, 'plan=' || plan),"
                                         " knobs FROM _selection ORDER BY id");
    while (sql_row(store, row)) {
        struct stored_selection selection = {0};
        struct error error;
        PAD_TO_ID(&reader->selections, row, selection);
        selection.build = sql_enum(store, row, 1, &build_vocabulary);
        selection.knobs = sqlite3_column_int(row, 3);
        if (!rule_parse(sql_text(row, 2), &selection.plans, &error))
            sql_fail_with(store, &error);
        ARRAY_PUSH(&reader->selections, selection);
    }
}

struct case_reader *case_reader_open(struct store *store, const struct run *run)
{
    struct case_reader *reader = memory_allocate(1, sizeof *reader);
    reader->store = store;
    reader->run = run;
    sql_script(store, "BEGIN");
    load_plans(reader);
    load_outcomes(reader);
    load_selections(reader);
    return reader;
}

bool case_reader_close(struct case_reader *reader, struct error *error)
{
    struct store *store = reader->store;
    sqlite3_reset(reader->cases);
    sql_script(store, "COMMIT");
    for (size_t i = 0; i < reader->outcomes.count; i++)
        free(reader->outcomes.items[i].reason);
    for (size_t i = 0; i < reader->selections.count; i++)
        rule_free(&reader->selections.items[i].plans);
    free(reader->plans.items);
    free(reader->outcomes.items);
    free(reader->selections.items);
    free(reader->finished.items);
    free(reader->jobs.items);
    free(reader->trials.items);
    free(reader->parts.items);
    free(reader);
    return sql_check(store, error);
}

bool case_reader_next(struct case_reader *reader, struct case_entry *entry)
{
    /* The plus keeps SQLite off the index by hash: in the order of ids the file is read from
     * front to back, and nothing is sorted. */
    if (!reader->cases)
        reader->cases = sql_query(reader->store,
                                  "SELECT case_text, id, hash FROM _cases"
                                  " WHERE +run = ?1 AND id BETWEEN"
                                  " (SELECT first_case FROM _run WHERE id = ?1) AND"
                                  " (SELECT max(+id) FROM _case WHERE run = ?1) ORDER BY id",
                                  SQL_INT(reader->run->id));
    reader->ended = reader->ended || !sql_row(reader->store, reader->cases);
    if (!reader->ended)
        *entry =
            (struct case_entry){reader, sqlite3_column_int64(reader->cases, 1),
                                sqlite3_column_int64(reader->cases, 2), sql_text(reader->cases, 0)};
    return !reader->ended;
}

struct conv_case case_reader_case(struct case_reader *reader)
{
    return sql_case(reader->store, reader->cases, 0);
}

/* 0 if the run lacks it. */
static int64_t find_case(struct case_reader *reader, const struct case_entry *entry)
{
    if (entry->reader == reader)
        return entry->id;
    return sql_integer(reader->store,
                       "SELECT id FROM _cases WHERE run = ? AND hash = ? AND case_text = ?",
                       SQL_INT(reader->run->id), SQL_INT(entry->hash), SQL_TEXT(entry->text));
}

bool case_reader_has(struct case_reader *reader, const struct case_entry *entry)
{
    return find_case(reader, entry) != 0;
}

/* The id in that column, for a table of `count` rows. */
static bool read_id(struct case_reader *reader, sqlite3_stmt *row, int column, size_t count,
                    size_t *id)
{
    *id = (size_t)sqlite3_column_int64(row, column);
    if (*id < count)
        return true;
    struct error error;
    error_set(&error, ERROR_UNABLE, "%s is damaged: a row refers to one that is missing",
              store_path(reader->store));
    sql_fail_with(reader->store, &error);
    return false;
}

static void read_jobs(struct case_reader *reader, int64_t case_id, bool *pinned, bool *pending)
{
    size_t id;
    sqlite3_stmt *row = sql_query(
        reader->store, "SELECT selection, pin, device, judged > 0 FROM _job WHERE case_id = ?",
        SQL_INT(case_id));
    while (sql_row(reader->store, row) && read_id(reader, row, 0, reader->selections.count, &id)) {
        if (sqlite3_column_type(row, 2) == SQLITE_NULL) {
            *pending = true;
            continue;
        }
        const struct stored_selection *selection = &reader->selections.items[id];
        struct finished_job finished = {
            .job.build = selection->build,
            .job.plans = selection->plans.text ? &selection->plans : NULL,
            .job.knobs = selection->knobs,
            .device = sqlite3_column_int(row, 2),
            .judged = sqlite3_column_int(row, 3),
        };
        *pinned = *pinned || sqlite3_column_int(row, 1) != 0;
        ARRAY_PUSH(&reader->finished, finished);
    }
}

/* Undoes rows_quantise. NULL reads as 0. */
static double read_measure(sqlite3_value *value)
{
    static const double scales[] = {1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17,
                                    1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,
                                    1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1};
    int type = sqlite3_value_type(value);
    if (type != SQLITE_INTEGER)
        return type == SQLITE_NULL ? 0 : sqlite3_value_double(value);
    unsigned code = (unsigned)sqlite3_value_int(value);
    unsigned step = code / 1000;
    return code % 1000 * (step < COUNT_OF(scales) ? scales[step] : pow(10, step - 24));
}

static int how_telling(const struct recorded_trial *trial)
{
    if (status_failed(trial->status))
        return 3;
    return trial->status != STATUS_PASS ? 0 : trial->time_us > 0 ? 2 : 1;
}

/* Two jobs of one case may run a plan on two devices, as when it is timed afterwards. Unless the
 * devices are to be told apart, the more telling trial stands for both. */
static void add_trial(struct case_reader *reader, const struct recorded_trial *trial, bool pinned)
{
    size_t count = reader->trials.count;
    struct recorded_trial *last = count > 0 ? &reader->trials.items[count - 1] : NULL;
    if (pinned || !last || strcmp(last->plan.name, trial->plan.name) != 0)
        ARRAY_PUSH(&reader->trials, *trial);
    else if (how_telling(trial) > how_telling(last))
        *last = *trial;
}

static void read_trials(struct case_reader *reader, int64_t case_id, bool pinned)
{
    size_t plan, outcome_id;
    sqlite3_stmt *row = sql_query(reader->store,
                                  "SELECT plan, outcome, device, finding, workspace_bytes, rel_err,"
                                  " bound, time, spread FROM _trial WHERE case_id = ?"
                                  " ORDER BY plan, device",
                                  SQL_INT(case_id));
    while (sql_row(reader->store, row) && read_id(reader, row, 0, reader->plans.count, &plan) &&
           read_id(reader, row, 1, reader->outcomes.count, &outcome_id)) {
        const struct outcome *outcome = &reader->outcomes.items[outcome_id];
        struct recorded_trial trial = {
            .plan = reader->plans.items[plan],
            .status = outcome->status,
            .reason = outcome->reason,
            .device = sqlite3_column_int(row, 2),
        };
        trial.plan.reach = outcome->reach;
        trial.plan.build = outcome->build;
        if (status_judged(trial.status)) {
            sqlite3_value *error = sqlite3_column_value(row, 5);
            trial.finding = trial.status == STATUS_PASS ? 0 : sqlite3_column_int64(row, 3);
            trial.workspace_bytes = sqlite3_column_int64(row, 4);
            trial.compared = sqlite3_value_type(error) != SQLITE_NULL;
            trial.error = read_measure(error);
            trial.bound = read_measure(sqlite3_column_value(row, 6));
            trial.time_us = read_measure(sqlite3_column_value(row, 7));
            trial.spread_us = trial.time_us > 0 ? read_measure(sqlite3_column_value(row, 8)) : 0;
        }
        add_trial(reader, &trial, pinned);
    }
}

static int order_jobs(const void *a, const void *b)
{
    return ((const struct finished_job *)a)->device - ((const struct finished_job *)b)->device;
}

static int order_trials(const void *a, const void *b)
{
    const struct recorded_trial *first = a, *second = b;
    return first->device != second->device ? first->device - second->device
                                           : strcmp(first->plan.name, second->plan.name);
}

static struct case_part part_on(const struct run *run, int device, bool pinned)
{
    struct case_part part = {.pinned = pinned, .device = device, .uuid = ""};
    for (size_t i = 0; i < run->devices.count; i++) {
        if (run->devices.items[i].number == device) {
            part.device = run->devices.items[i].environment.device;
            part.uuid = run->devices.items[i].environment.uuid;
        }
    }
    return part;
}

/* Makes a part of each stretch of jobs on one device, or of them all. */
static void make_parts(struct case_reader *reader, bool pinned)
{
    const struct finished_job *finished = reader->finished.items;
    size_t job_count = reader->finished.count;
    const struct recorded_trial *trials = reader->trials.items;
    size_t trial_count = reader->trials.count;
    for (size_t i = 0; i < job_count; i++)
        ARRAY_PUSH(&reader->jobs, finished[i].job);

    for (size_t job = 0, trial = 0; job < job_count;) {
        int device = finished[job].device;
        struct case_part part = part_on(reader->run, device, pinned);
        part.jobs = &reader->jobs.items[job];
        for (; job < job_count && (!pinned || finished[job].device == device); job++) {
            part.job_count++;
            part.judged = part.judged || finished[job].judged;
        }
        part.trials = trial < trial_count ? &trials[trial] : NULL;
        for (; trial < trial_count && (!pinned || trials[trial].device <= device); trial++)
            part.trial_count++;
        ARRAY_PUSH(&reader->parts, part);
    }
}

struct case_record case_reader_read(struct case_reader *reader, const struct case_entry *entry)
{
    reader->finished.count = reader->jobs.count = reader->trials.count = reader->parts.count = 0;
    int64_t case_id = find_case(reader, entry);
    if (case_id == 0)
        return (struct case_record){0};
    bool pinned = false, pending = false;
    read_jobs(reader, case_id, &pinned, &pending);
    read_trials(reader, case_id, pinned);
    if (pinned)
        qsort(reader->finished.items, reader->finished.count, sizeof(struct finished_job),
              order_jobs);
    if (pinned && reader->trials.count > 0)
        qsort(reader->trials.items, reader->trials.count, sizeof(struct recorded_trial),
              order_trials);
    make_parts(reader, pinned);
    return (struct case_record){reader->parts.items, reader->parts.count, pending};
}
