/* Trials are read from the bare table and decoded here, with the small tables that they refer to
 * held in memory: through the views a diff would take several times as long. */

#include "store/case_reader.h"

#include "store/decoded_rows.h"
#include "store/pruned_passes.h"
#include "store/sql.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct finished_job {
    struct recorded_job job;
    int device;
    int64_t judged; /* how many of its trials */
};

struct case_reader {
    struct store *store;
    const struct run *run;
    sqlite3_stmt *cases; /* the walk of case_reader_next, once begun */
    bool ended;
    bool reads_packed;

    struct decoded_rows shared;
    struct interner texts; /* which trials point to */

    /* The current case. */
    ARRAY(struct finished_job) finished;
    ARRAY(struct recorded_job) jobs;
    ARRAY(struct recorded_trial) trials;
    ARRAY(struct case_part) parts;
    struct text defect;
};

struct case_reader *case_reader_open(struct store *store, const struct run *run,
                                     enum pruned_reading reading)
{
    struct case_reader *reader = memory_allocate(1, sizeof *reader);
    reader->store = store;
    reader->run = run;
    reader->reads_packed = run->keep == KEEP_SUMMARY && reading == READ_PACKED_PASSES_TOO;
    sql_script(store, "BEGIN");
    reader->shared = decoded_rows_read(store);
    return reader;
}

bool case_reader_close(struct case_reader *reader, struct error *error)
{
    struct store *store = reader->store;
    sqlite3_reset(reader->cases);
    sql_script(store, "COMMIT");
    decoded_rows_free(&reader->shared);
    interner_free(&reader->texts);
    free(reader->finished.items);
    free(reader->jobs.items);
    free(reader->trials.items);
    free(reader->parts.items);
    text_free(&reader->defect);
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

/* Whether the id is one of a table of `count` rows. If not, the store fails. */
static bool check_id(struct case_reader *reader, int64_t id, size_t count)
{
    if ((size_t)id < count)
        return true;
    struct error error;
    error_set(&error, ERROR_UNABLE, "%s is damaged: a row refers to one that is missing",
              store_path(reader->store));
    sql_fail_with(reader->store, &error);
    return false;
}

static void read_jobs(struct case_reader *reader, int64_t case_id, bool *pinned, bool *pending)
{
    sqlite3_stmt *row = sql_query(
        reader->store, "SELECT selection, pin, device, judged FROM _job WHERE case_id = ?",
        SQL_INT(case_id));
    while (sql_row(reader->store, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        if (!check_id(reader, id, reader->shared.selections.count))
            return;
        if (sqlite3_column_type(row, 2) == SQLITE_NULL) {
            *pending = true;
            continue;
        }
        const struct stored_selection *selection = &reader->shared.selections.items[id];
        struct finished_job finished = {
            .job.build = selection->build,
            .job.plans = selection->plans.text ? &selection->plans : NULL,
            .job.knobs = selection->knobs,
            .job.near = selection->near,
            .job.fenced = selection->fenced,
            .device = sqlite3_column_int(row, 2),
            .judged = sqlite3_column_int64(row, 3),
        };
        *pinned = *pinned || sqlite3_column_int(row, 1) != 0;
        ARRAY_PUSH(&reader->finished, finished);
    }
}

/* Of a measure in three digits, as schema/001.sql describes. */
static double decode_measure(uint64_t code)
{
    static const double scales[] = {1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17,
                                    1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,
                                    1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1};
    uint64_t step = code / 1000;
    return (double)(code % 1000) *
           (step < COUNT_OF(scales) ? scales[step] : pow(10, (double)step - 24));
}

/* NULL reads as 0. */
static double read_measure(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER)
        return decode_measure((uint64_t)sqlite3_value_int64(value));
    return type == SQLITE_NULL ? 0 : sqlite3_value_double(value);
}

/* Appends a trial with nothing measured. NULL if the ids are of no rows. */
static struct recorded_trial *add_trial(struct case_reader *reader, int64_t plan,
                                        int64_t outcome_id, int device)
{
    if (!check_id(reader, plan, reader->shared.plans.count) ||
        !check_id(reader, outcome_id, reader->shared.outcomes.count))
        return NULL;
    const struct stored_outcome *outcome = &reader->shared.outcomes.items[outcome_id];
    ARRAY_PUSH(&reader->trials, (struct recorded_trial){.plan = reader->shared.plans.items[plan],
                                                        .status = outcome->status,
                                                        .reason = outcome->reason,
                                                        .device = device});
    struct recorded_trial *trial = &reader->trials.items[reader->trials.count - 1];
    trial->plan.reach = outcome->reach;
    trial->plan.build = outcome->build;
    trial->plan.uses = outcome->uses;
    trial->plan.lists = outcome->lists;
    return trial;
}

/* NULL for "". */
static const char *keep_text(struct case_reader *reader, const char *text)
{
    struct interner *texts = &reader->texts;
    return *text ? interner_key(texts, interner_add(texts, text, strlen(text), NULL)) : NULL;
}

static void read_triage(struct case_reader *reader, int64_t case_id, int64_t plan,
                        struct recorded_trial *failure)
{
    sqlite3_stmt *row = sql_query(
        reader->store,
        "SELECT defect, '', '' FROM _assignment WHERE (case_id, plan, device) = (?1, ?2, ?3)"
        " UNION ALL SELECT 0, entry, refuted FROM _outside"
        " WHERE (case_id, plan, device) = (?1, ?2, ?3)",
        SQL_INT(case_id), SQL_INT(plan), SQL_INT(failure->device));
    while (sql_row(reader->store, row)) {
        failure->defect = MAX(failure->defect, sqlite3_column_int64(row, 0));
        if (!*sql_text(row, 1))
            continue;
        failure->outside_entry = keep_text(reader, sql_text(row, 1));
        failure->refuted_trigger = keep_text(reader, sql_text(row, 2));
    }
}

static void read_trials(struct case_reader *reader, int64_t case_id)
{
    sqlite3_stmt *row = sql_query(reader->store,
                                  "SELECT plan, outcome, device, finding, workspace_bytes, rel_err,"
                                  " bound, time, spread, detail FROM _trial WHERE case_id = ?"
                                  " ORDER BY plan, device",
                                  SQL_INT(case_id));
    while (sql_row(reader->store, row)) {
        struct recorded_trial *trial =
            add_trial(reader, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                      sqlite3_column_int(row, 2));
        if (!trial || !status_judged(trial->status))
            continue;
        sqlite3_value *error = sqlite3_column_value(row, 5);
        trial->finding = trial->status == STATUS_PASS ? 0 : sqlite3_column_int64(row, 3);
        trial->workspace_bytes = sqlite3_column_int64(row, 4);
        trial->compared = sqlite3_value_type(error) != SQLITE_NULL;
        trial->error = read_measure(error);
        trial->bound = read_measure(sqlite3_column_value(row, 6));
        trial->time_us = read_measure(sqlite3_column_value(row, 7));
        trial->spread_us = trial->time_us > 0 ? read_measure(sqlite3_column_value(row, 8)) : 0;
        /* The errors leave out what is not finite, so only the detail counts every bad output. */
        trial->also_wrong = trial->status == STATUS_OVERRUN && strstr(sql_text(row, 9), " outputs");
        trial->needs_fence = trial->status != STATUS_PASS && detail_needs_fence(sql_text(row, 9));
        if (trial->status != STATUS_PASS)
            read_triage(reader, case_id, sqlite3_column_int64(row, 0), trial);
    }
}

static void read_packed_passes(struct case_reader *reader, int64_t case_id)
{
    sqlite3_stmt *row = sql_query(
        reader->store, "SELECT device, passes FROM _pruned WHERE case_id = ?", SQL_INT(case_id));
    while (sql_row(reader->store, row)) {
        int device = sqlite3_column_int(row, 0);
        struct pruned_cursor cursor = pruned_cursor_of(row, 1);
        struct recorded_trial *trial;
        for (struct pruned_pass pass;
             pruned_next(&cursor, &pass) &&
             (trial = add_trial(reader, pass.plan, pass.outcome, device));) {
            trial->workspace_bytes = pass.workspace_bytes;
            trial->compared = pass.rel_err > 0;
            trial->error = pass.rel_err > 0 ? decode_measure((uint64_t)pass.rel_err - 1) : 0;
            trial->bound = pass.bound > 0 ? decode_measure((uint64_t)pass.bound - 1) : 0;
        }
    }
}

static int how_telling(const struct recorded_trial *trial)
{
    if (trial->status == STATUS_PASS)
        return trial->time_us > 0 ? 3 : 2;
    return status_failed(trial->status) ? 4 : trial->status != STATUS_UNSUPPORTED;
}

/* Two jobs of one case may run one plan, on one device or two, as when it is timed afterwards.
 * Unless the devices are to be told apart, the more telling trial stands for both. Such trials must
 * lie together. */
static void merge_repeats(struct case_reader *reader, bool pinned)
{
    struct recorded_trial *trials = reader->trials.items;
    size_t count = MIN(reader->trials.count, (size_t)1);
    for (size_t i = 1; i < reader->trials.count; i++) {
        struct recorded_trial *last = &trials[count - 1];
        if ((pinned && last->device != trials[i].device) ||
            strcmp(last->plan.name, trials[i].plan.name) != 0) {
            if (count++ != i)
                last[1] = trials[i];
        } else if (how_telling(&trials[i]) > how_telling(last)) {
            *last = trials[i];
        }
    }
    reader->trials.count = count;
}

static int order_jobs(const void *a, const void *b)
{
    return ((const struct finished_job *)a)->device - ((const struct finished_job *)b)->device;
}

static int order_by_plan(const void *a, const void *b)
{
    const struct recorded_trial *first = a, *second = b;
    int order = strcmp(first->plan.name, second->plan.name);
    return order != 0 ? order : first->device - second->device;
}

static int order_by_device(const void *a, const void *b)
{
    const struct recorded_trial *first = a, *second = b;
    return first->device != second->device ? first->device - second->device : order_by_plan(a, b);
}

static struct case_part part_on(const struct run *run, int device, bool pinned)
{
    struct case_part part = {.pinned = pinned, .device = device, .number = device, .uuid = ""};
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
        int64_t unseen = 0; /* judged trials */
        for (; job < job_count && (!pinned || finished[job].device == device); job++) {
            part.job_count++;
            unseen += finished[job].judged;
        }
        part.judged = unseen > 0;
        part.trials = trial < trial_count ? &trials[trial] : NULL;
        for (; trial < trial_count && (!pinned || trials[trial].device <= device); trial++) {
            part.trial_count++;
            unseen -= status_judged(trials[trial].status);
        }
        part.passes_lost = reader->run->passes_lost && unseen > 0;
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
    read_trials(reader, case_id);
    if (reader->reads_packed)
        read_packed_passes(reader, case_id);
    if (pinned)
        qsort(reader->finished.items, reader->finished.count, sizeof(struct finished_job),
              order_jobs);
    if ((pinned || reader->reads_packed) && reader->trials.count > 0)
        qsort(reader->trials.items, reader->trials.count, sizeof(struct recorded_trial),
              pinned ? order_by_device : order_by_plan);
    merge_repeats(reader, pinned);
    make_parts(reader, pinned);
    return (struct case_record){reader->parts.items, reader->parts.count, pending};
}

const char *case_reader_defect(struct case_reader *reader, const struct case_entry *entry,
                               const struct recorded_trial *trial)
{
    int64_t case_id = find_case(reader, entry);
    sqlite3_stmt *row =
        sql_query(reader->store,
                  "SELECT name FROM _assignment CROSS JOIN _defect d ON d.id = defect"
                  " WHERE case_id = ? AND device = ?"
                  " AND plan = (SELECT id FROM _plan WHERE name = ?)",
                  SQL_INT(case_id), SQL_INT(trial->device), SQL_TEXT(trial->plan.name));
    text_clear(&reader->defect);
    while (sql_row(reader->store, row))
        text_append(&reader->defect, sql_text(row, 0));
    return reader->defect.length > 0 ? reader->defect.data : NULL;
}
