#include "store/copy.h"

#include "store/defect_rows.h"
#include "store/device.h"
#include "store/findings_cache.h"
#include "store/guide_examples.h"
#include "store/pruned_passes.h"
#include "store/row_copier.h"
#include "store/rows.h"
#include "store/run_lock.h"

#include <stdlib.h>

enum { ROWS_PER_COMMIT = 50000 };

static const struct copy_rule case_rule = {"_case", "id", .verb = "INSERT"};

static const struct copy_rule rules_by_case[] = {
    {"_job", "case_id", "INSERT",
     .on_conflict = "ON CONFLICT (case_id, selection, pin) DO UPDATE"
                    " SET device = excluded.device, judged = excluded.judged"
                    " WHERE excluded.judged > ifnull(judged, -1)"},
    {"_case_label", "case_id", .verb = "INSERT OR IGNORE"},
    {"_trial", "case_id", "REPLACE", .changed_devices_only = true},
    {"_failure_kernel", "case_id", "REPLACE", .changed_devices_only = true},
};

static const struct copy_rule rules_of_triage[] = {
    {"_assignment", "case_id", .verb = "REPLACE"},
    {"_outside", "case_id", .verb = "REPLACE"},
};

static const struct copy_rule rules_by_run[] = {
    {"_count", "run", "REPLACE", .changed_devices_only = true},
    {"_kernel", "run", "REPLACE", .changed_devices_only = true},
    {"_omission", "run", "REPLACE", .changed_devices_only = true},
    {"_rerun", "run", "INSERT", .changed_devices_only = true},
    {"_listing", "run", "INSERT", .on_conflict = ROWS_KEEP_LONGEST_LISTING},
    {"_quarantine", "run", .verb = "INSERT OR IGNORE"},
};

struct copy {
    struct store *from, *to;
    struct run run; /* the source's */
    int64_t into;
    struct row_copier rows;
    bool has_defects; /* they were copied, so their failures are to be assigned */
};

static bool part_has_changed(struct copy *copy, const char *uuid, int64_t revision)
{
    return !sql_integer(copy->to, "SELECT 1 FROM _part WHERE uuid = ? AND revision >= ?",
                        SQL_TEXT(uuid), SQL_INT(revision));
}

static sqlite3_stmt *query_parts(struct copy *copy)
{
    return sql_query(copy->from,
                     "SELECT uuid, revision, shard, iif(state = ?, ?, state), spent_seconds"
                     " FROM _part WHERE run = ?",
                     SQL_TEXT(run_state_name(RUN_RUNNING)),
                     SQL_TEXT(run_state_name(RUN_INTERRUPTED)), SQL_INT(copy->run.id));
}

static bool run_has_changed(struct copy *copy)
{
    bool changed = false;
    for (sqlite3_stmt *row = query_parts(copy); sql_row(copy->from, row);)
        changed |= part_has_changed(copy, sql_text(row, 0), sqlite3_column_int64(row, 1));
    return changed;
}

/* Until finish_run, the run and its new parts stand as incomplete. */
static void start_run(struct copy *copy)
{
    const char *incomplete = run_state_name(RUN_INCOMPLETE);
    sqlite3_stmt *row = sql_query(
        copy->from,
        "SELECT iif(shard_count AND given_name != '', given_name, name), uuid, given_name, kind,"
        " started, command, version, injected, seed, shard_count, sweep_key, keep, recipe"
        " FROM _run WHERE id = ?",
        SQL_INT(copy->run.id));
    while (!copy->into && sql_row(copy->from, row)) {
        char name[RUN_NAME_MAX];
        rows_unused_run_name(copy->to, sql_text(row, 0), name);
        sql_run(copy->to,
                "INSERT INTO _run (name, state, uuid, given_name, kind, started, command,"
                " version, injected, seed, shard_count, sweep_key, keep, recipe, passes_packed,"
                " first_format) VALUES (?, '', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, 2)",
                SQL_TEXT(name), SQL_COLUMN(row, 1), SQL_COLUMN(row, 2), SQL_COLUMN(row, 3),
                SQL_COLUMN(row, 4), SQL_COLUMN(row, 5), SQL_COLUMN(row, 6), SQL_COLUMN(row, 7),
                SQL_COLUMN(row, 8), SQL_COLUMN(row, 9), SQL_COLUMN(row, 10), SQL_COLUMN(row, 11),
                SQL_COLUMN(row, 12));
        copy->into = sql_added_id(copy->to);
    }
    sqlite3_reset(row);
    row_copier_map(&copy->rows, "_run", copy->run.id, copy->into);
    sql_run(copy->to,
            "UPDATE _run SET merged = 1, state = ?, started = min(started, ?),"
            " keep = iif(?3, ?4, keep), passes_packed = (passes_packed OR keep != ?4) AND NOT ?5,"
            " first_format = iif(?6, 1, first_format) WHERE id = ?7",
            SQL_TEXT(incomplete), SQL_TEXT(copy->run.started),
            SQL_INT(copy->run.keep == KEEP_SUMMARY), SQL_TEXT(keep_name(KEEP_SUMMARY)),
            SQL_INT(copy->run.passes_lost), SQL_INT(copy->run.times_launches), SQL_INT(copy->into));
    for (row = query_parts(copy); sql_row(copy->from, row);)
        sql_run(copy->to,
                "INSERT OR IGNORE INTO _part (uuid, run, shard, state, revision)"
                " VALUES (?, ?, ?, ?, -1)",
                SQL_TEXT(sql_text(row, 0)), SQL_INT(copy->into),
                SQL_INT(sqlite3_column_int(row, 2)), SQL_TEXT(incomplete));
}

static void copy_device(struct copy *copy, const struct run_device *device)
{
    sqlite3_stmt *row = sql_query(copy->from,
                                  "SELECT part, revision, peak_bytes, retired FROM _device d"
                                  " JOIN _part p ON p.uuid = part WHERE d.run = ? AND device = ?",
                                  SQL_INT(copy->run.id), SQL_INT(device->number));
    while (sql_row(copy->from, row)) {
        int number = device_add(copy->to, copy->into, sql_text(row, 0), &device->environment);
        row_copier_map(&copy->rows, "_device", device->number, number);
        if (!part_has_changed(copy, sql_text(row, 0), sqlite3_column_int64(row, 1)))
            continue;
        interner_add(&copy->rows.changed_devices, &device->number, sizeof device->number, NULL);
        sql_run(copy->to,
                "UPDATE _device SET peak_bytes = ?3, retired = ?4 WHERE run = ?1 AND device = ?2",
                SQL_INT(copy->into), SQL_INT(number), SQL_COLUMN(row, 2), SQL_COLUMN(row, 3));
        sql_run(copy->to, "DELETE FROM _rerun WHERE run = ? AND device = ?", SQL_INT(copy->into),
                SQL_INT(number));
    }
}

static int translate_device(struct copy *copy, int device)
{
    return (int)row_copier_mapped(&copy->rows, "_device", device);
}

/* The destination may have some trials of a finding already, so finish_run counts them afresh. */
static void copy_findings(struct copy *copy)
{
    struct findings_cache cache;
    findings_cache_load(&cache, copy->to, copy->into);
    finding_list findings;
    struct error error;
    store_read_findings(copy->from, copy->run.id, &findings, &error); /* a failure sticks */
    for (size_t i = 0; i < findings.count; i++) {
        struct finding *finding = &findings.items[i];
        finding->example_device = translate_device(copy, finding->example_device);
        int64_t id = findings_cache_add(&cache, finding);
        findings_cache_write(&cache);
        findings_cache_confirm(&cache, id, finding->confirmation,
                               translate_device(copy, finding->only_device), finding->note);
        row_copier_map(&copy->rows, "_finding", finding->id, id);
    }
    free(findings.items);
    findings_cache_free(&cache);
}

static bool source_has_every_part(struct copy *copy)
{
    static const char count_parts[] = "SELECT count(*) FROM _part WHERE run = ?";
    return sql_integer(copy->from, count_parts, SQL_INT(copy->run.id)) ==
           sql_integer(copy->to, count_parts, SQL_INT(copy->into));
}

/* What triage made of some shards does not hold for their union, which is triaged afresh. */
static void copy_defects(struct copy *copy)
{
    run_defect_list defects = {0};
    if (source_has_every_part(copy))
        store_read_defects(copy->from, copy->run.id, &defects, &(struct error){0}); /* it sticks */
    ARRAY(int64_t) from_ids = {0};
    for (size_t i = 0; i < defects.count; i++)
        ARRAY_PUSH(&from_ids, defects.items[i].id);
    defect_rows_write(copy->to, copy->into, &defects);
    for (size_t i = 0; i < from_ids.count; i++) {
        row_copier_map(&copy->rows, "_defect", from_ids.items[i], defects.items[i].id);
        sql_run(copy->to, "DELETE FROM _assignment WHERE defect = ?", SQL_INT(defects.items[i].id));
    }
    copy->has_defects = defects.count > 0;
    free(from_ids.items);
    run_defect_list_free(&defects);
}

/* The ids in a blob are out of the row copier's sight. */
static void copy_pruned_passes(struct copy *copy, int64_t from_case, int64_t to_case)
{
    struct text blob = {0};
    sqlite3_stmt *row = sql_query(
        copy->from, "SELECT device, passes FROM _pruned WHERE case_id = ?", SQL_INT(from_case));
    while (sql_row(copy->from, row)) {
        struct pruned_cursor cursor = pruned_cursor_of(row, 1);
        for (struct pruned_pass pass; pruned_next(&cursor, &pass);) {
            pass.plan = row_copier_shared(&copy->rows, "_plan", pass.plan);
            pass.outcome = row_copier_shared(&copy->rows, "_outcome", pass.outcome);
            pruned_append(&blob, &pass);
        }
        int device = translate_device(copy, sqlite3_column_int(row, 0));
        sql_run(copy->to, "DELETE FROM _pruned WHERE case_id = ? AND device = ?", SQL_INT(to_case),
                SQL_INT(device));
        pruned_write(copy->to, to_case, device, &blob);
    }
    text_free(&blob);
}

static void copy_cases(struct copy *copy)
{
    sqlite3_stmt *row = sql_query(
        copy->from,
        "SELECT id, hash, case_text FROM _cases"
        " WHERE id >= (SELECT first_case FROM _run WHERE id = ?1) AND +run = ?1 ORDER BY id",
        SQL_INT(copy->run.id));
    while (!copy->to->failed && sql_row(copy->from, row)) {
        int64_t from_id = sqlite3_column_int64(row, 0);
        int64_t id = rows_find_case(copy->to, copy->into, (uint64_t)sqlite3_column_int64(row, 1),
                                    sql_text(row, 2));
        if (!id) {
            row_copier_copy(&copy->rows, &case_rule, from_id, SQL_NULL);
            id = rows_case_added(copy->to, copy->into);
        }
        for (size_t i = 0; i < COUNT_OF(rules_by_case); i++)
            row_copier_copy(&copy->rows, &rules_by_case[i], from_id, SQL_INT(id));
        for (size_t i = 0; copy->has_defects && i < COUNT_OF(rules_of_triage); i++)
            row_copier_copy(&copy->rows, &rules_of_triage[i], from_id, SQL_INT(id));
        if (copy->run.keep == KEEP_SUMMARY)
            copy_pruned_passes(copy, from_id, id);
        if (copy->rows.written >= ROWS_PER_COMMIT) {
            sql_yield(copy->to);
            copy->rows.written = 0;
        }
    }
    sqlite3_reset(row);
}

static void finish_run(struct copy *copy)
{
    struct sql_value into = SQL_INT(copy->into);
    struct sql_value done = SQL_TEXT(run_state_name(RUN_DONE));
    sql_run(copy->to,
            "UPDATE _finding SET (trials, unexpected) = (SELECT count(*), total(NOT expected)"
            " FROM _trial JOIN _outcome o ON o.id = outcome WHERE finding = _finding.id)"
            " WHERE run = ?",
            into);
    sqlite3_stmt *row = query_parts(copy);
    while (sql_row(copy->from, row))
        sql_run(copy->to,
                "UPDATE _part SET (revision, shard, state, spent_seconds) = (?2, ?3, ?4, ?5)"
                " WHERE uuid = ?1 AND revision < ?2",
                SQL_COLUMN(row, 0), SQL_COLUMN(row, 1), SQL_COLUMN(row, 2), SQL_COLUMN(row, 3),
                SQL_COLUMN(row, 4));
    row = sql_query(copy->from, "SELECT ended FROM _run WHERE id = ?", SQL_INT(copy->run.id));
    while (sql_row(copy->from, row))
        sql_run(copy->to,
                "UPDATE _run SET ended = coalesce(max(ended, ?3), ended, ?3), state = ("
                " SELECT CASE WHEN shard_count = 0 THEN min(p.state)"
                "  WHEN sum(p.state = ?2) = shard_count THEN ?2 ELSE _run.state END"
                " FROM _part p WHERE run = ?1) WHERE id = ?1",
                into, done, SQL_COLUMN(row, 0));
    /* What an earlier merge saw pending, a shard may since have dropped. */
    if (sql_integer(copy->to, "SELECT state = ? FROM _run WHERE id = ?", done, into))
        rows_drop_pending(copy->to, copy->into);
}

static bool copy_changes(struct copy *copy, struct error *error)
{
    sql_begin(copy->to);
    start_run(copy);
    bool held = run_lock_take(copy->to, copy->into, error);
    if (!held)
        sql_fail_with(copy->to, error);
    for (size_t i = 0; i < copy->run.devices.count; i++)
        copy_device(copy, &copy->run.devices.items[i]);
    copy_findings(copy);
    copy_defects(copy);
    copy_cases(copy);
    /* The source may have lifted a rule since the last merge. A rule that only one of several
     * shards lacks stays, since another shard may have it. */
    if (source_has_every_part(copy))
        sql_run(copy->to, "DELETE FROM _quarantine WHERE run = ?", SQL_INT(copy->into));
    for (size_t i = 0; i < COUNT_OF(rules_by_run); i++)
        row_copier_copy(&copy->rows, &rules_by_run[i], copy->run.id, SQL_INT(copy->into));
    store_copy_examples(copy->from, copy->to);
    finish_run(copy);
    if (copy->from->failed)
        sql_fail_with(copy->to, &copy->from->error);
    bool committed = sql_commit(copy->to, error);
    if (held)
        run_lock_release(copy->to, copy->into);
    return committed;
}

bool copy_run(struct store *source, int64_t run, struct store *destination, int64_t *into,
              bool *changed, struct error *error)
{
    struct copy copy = {.from = source,
                        .to = destination,
                        .into = *into,
                        .rows = {.from = source, .to = destination}};
    sql_run(source, "BEGIN");
    bool copied = store_read_run(source, run, &copy.run, error);
    *changed = copied && run_has_changed(&copy);
    if (*changed)
        copied = copy_changes(&copy, error);
    *into = copy.into;
    run_free(&copy.run);
    row_copier_free(&copy.rows);
    return sql_commit(source, error) && copied;
}
