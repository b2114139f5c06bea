#include "store/run.h"

#include "spec/thousands.h"
#include "store/sql.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const run_state_names[RUN_STATE_COUNT] = {
    [RUN_RUNNING] = "running",         [RUN_DONE] = "done",
    [RUN_INTERRUPTED] = "interrupted", [RUN_FAILED] = "failed",
    [RUN_INCOMPLETE] = "incomplete",
};
static const char *const keep_names[KEEP_COUNT] = {[KEEP_ALL] = "all", [KEEP_SUMMARY] = "summary"};

const struct vocabulary run_state_vocabulary = {"state", run_state_names, RUN_STATE_COUNT, NULL};
const struct vocabulary keep_vocabulary = {"keep mode", keep_names, KEEP_COUNT, NULL};

const char *run_state_name(enum run_state state)
{
    return run_state_names[state];
}

const char *keep_name(enum keep keep)
{
    return keep_names[keep];
}

static bool no_such_run(struct store *store, const char *name, struct error *error)
{
    char best[RUN_NAME_MAX] = "";
    struct nearest nearest = {.word = name};
    sqlite3_stmt *row = sql_query(store, "SELECT name FROM _run");
    while (sql_row(store, row)) {
        nearest_offer(&nearest, sql_text(row, 0));
        if (nearest.best != best) {
            string_copy(best, sizeof best, nearest.best);
            nearest.best = best;
        }
    }
    if (nearest_is_close(&nearest))
        return error_set(error, ERROR_INPUT, "%s has no run '%s'; did you mean '%s'?", store->path,
                         excerpt_of(name).text, best);
    return error_set(error, ERROR_INPUT, "%s has no run '%s'; `convfuzz query runs` lists them",
                     store->path, excerpt_of(name).text);
}

bool store_find_run(struct store *store, const char *name, int64_t *id, struct error *error)
{
    *id = sql_integer(store,
                      "SELECT id FROM _run WHERE ?1 IS NULL OR ?1 IN (name, id || '', uuid)"
                      " ORDER BY name = ?1 DESC, id DESC",
                      SQL_TEXT(name));
    if (!sql_check(store, error))
        return false;
    if (*id)
        return true;
    return name ? no_such_run(store, name, error)
                : error_set(error, ERROR_INPUT, "%s has no runs", store->path);
}

static struct store *open_named_run(const char *path, const char *name, struct run *run,
                                    struct error *error)
{
    int64_t id;
    struct store *store = store_open(path, STORE_READ, error);
    if (store && store_find_run(store, name, &id, error) && store_read_run(store, id, run, error))
        return store;
    store_close(store);
    return NULL;
}

/* Paths and names may both hold colons, so the file is the first prefix that exists. */
struct store *store_open_run(const char *reference, const char *default_path, struct run *run,
                             struct error *error)
{
    if (!reference)
        return open_named_run(default_path, NULL, run, error);
    char *path = memory_copy_string(reference);
    char *colon = strchr(path, ':');
    for (; colon; colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        if (access(path, F_OK) == 0)
            break;
        *colon = ':';
    }
    struct store *store = colon ? open_named_run(path, colon + 1, run, error)
                                : open_named_run(default_path, reference, run, error);
    if (!store && !colon && strchr(path, ':')) {
        *strrchr(path, ':') = '\0';
        error_prefix(error, "there is no file %s, and ", path);
    } else if (!store && !colon && access(path, F_OK) == 0) {
        error_set(error, ERROR_INPUT, "%s is a file; name a run in it as %s:NAME", path, path);
    }
    free(path);
    return store;
}

static struct run_device read_device(struct store *store, sqlite3_stmt *row)
{
    struct run_device device = {
        .number = sqlite3_column_int(row, 0),
        .peak_bytes = sqlite3_column_int64(row, 1),
        .environment.target = sql_enum(store, row, 2, &target_vocabulary),
        .environment.device = sqlite3_column_int(row, 3),
        .environment.compute_capability = sqlite3_column_int(row, 4),
        .environment.total_bytes = sqlite3_column_int64(row, 5),
        .environment.free_bytes = sqlite3_column_int64(row, 6),
        .environment.shared = sqlite3_column_int(row, 7),
        .environment.cudnn_version = sqlite3_column_int(row, 8),
    };
    SQL_COPY(device.environment.host, row, 9);
    SQL_COPY(device.environment.uuid, row, 10);
    SQL_COPY(device.environment.gpu, row, 11);
    SQL_COPY(device.environment.driver, row, 12);
    SQL_COPY(device.environment.cuda, row, 13);
    SQL_COPY(device.environment.cudnn, row, 14);
    SQL_COPY(device.environment.cublaslt, row, 15);
    SQL_COPY(device.environment.nvrtc, row, 16);
    SQL_COPY(device.environment.tf32_override, row, 17);
    SQL_COPY(device.environment.library_path, row, 18);
    SQL_COPY(device.retired, row, 19);
    return device;
}

static void read_lists(struct store *store, struct run *run)
{
    sqlite3_stmt *row = sql_query(
        store,
        "SELECT device, peak_bytes, target, device_index, compute_capability, total_bytes,"
        " free_bytes, shared, cudnn_version, host, uuid, gpu, driver, cuda, cudnn, cublaslt,"
        " nvrtc, tf32_override, library_path, retired FROM _device WHERE run = ? ORDER BY device",
        SQL_INT(run->id));
    while (sql_row(store, row))
        ARRAY_PUSH(&run->devices, read_device(store, row));

    row = sql_query(store, "SELECT rule FROM _quarantine WHERE run = ? ORDER BY rowid",
                    SQL_INT(run->id));
    while (sql_row(store, row))
        ARRAY_PUSH(&run->quarantine, memory_copy_string(sql_text(row, 0)));

    row = sql_query(store, "SELECT shard FROM _part WHERE run = ? UNION SELECT ? ORDER BY 1",
                    SQL_INT(run->id), SQL_INT(run->shard_count));
    for (int shard = 0; sql_row(store, row); shard++) {
        for (; shard < MIN(sqlite3_column_int(row, 0), run->shard_count); shard++)
            ARRAY_PUSH(&run->missing_shards, shard);
    }
}

bool store_read_run(struct store *store, int64_t id, struct run *run, struct error *error)
{
    *run = (struct run){.id = id};
    sqlite3_stmt *row = sql_query(
        store,
        "SELECT r.uuid, name, kind, r.state, started, version, command, injected, seed, keep,"
        " min(shard), shard_count, merged, recipe, cursor, total(spent_seconds), passes_packed,"
        " first_format FROM _run r JOIN _part ON run = id WHERE id = ? GROUP BY id",
        SQL_INT(id));
    if (!sql_row(store, row))
        return sql_check(store, error) &&
               error_set(error, ERROR_INPUT, "%s has no run %" PRId64, store->path, id);
    SQL_COPY(run->uuid, row, 0);
    SQL_COPY(run->name, row, 1);
    SQL_COPY(run->kind, row, 2);
    run->state = sql_enum(store, row, 3, &run_state_vocabulary);
    SQL_COPY(run->started, row, 4);
    SQL_COPY(run->version, row, 5);
    run->command = memory_copy_string(sql_text(row, 6));
    run->injected = sqlite3_column_int(row, 7);
    run->seed = (uint64_t)sqlite3_column_int64(row, 8);
    run->keep = sql_enum(store, row, 9, &keep_vocabulary);
    run->shard_index = sqlite3_column_int(row, 10);
    run->shard_count = sqlite3_column_int(row, 11);
    run->merged = sqlite3_column_int(row, 12);
    run->saved_options = memory_copy_string(sql_text(row, 13));
    run->cursor = memory_copy_string(sql_text(row, 14));
    run->spent_seconds = sqlite3_column_double(row, 15);
    run->passes_lost = run->keep == KEEP_SUMMARY && !sqlite3_column_int(row, 16);
    run->times_launches = sqlite3_column_int(row, 17) == 1;
    run->lists_mode_b = !run->times_launches;
    read_lists(store, run);
    sqlite3_reset(row);
    if (store->failed)
        run_free(run);
    return sql_check(store, error);
}

void run_free(struct run *run)
{
    for (size_t i = 0; i < run->quarantine.count; i++)
        free(run->quarantine.items[i]);
    free((void *)run->quarantine.items);
    free(run->devices.items);
    free(run->missing_shards.items);
    free(run->command);
    free(run->saved_options);
    free(run->cursor);
    *run = (struct run){0};
}

void run_describe_missing(const struct run *run, struct text *text)
{
    const int *shards = run->missing_shards.items;
    text_printf(text, "shard%s ", PLURAL(run->missing_shards.count));
    for (size_t first = 0, last; first < run->missing_shards.count; first = last + 1) {
        last = first;
        while (last + 1 < run->missing_shards.count && shards[last + 1] == shards[last] + 1)
            last++;
        if (last == first + 1)
            last = first;
        text_printf(text, "%s%d", first ? ", " : "", shards[first]);
        if (last > first)
            text_printf(text, "..%d", shards[last]);
    }
    text_printf(text, " of %d", run->shard_count);
}

int64_t run_counts_judged(const struct run_counts *counts)
{
    int64_t judged = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        if (status_judged(status))
            judged += counts->trials[status];
    return judged;
}

bool store_read_counts(struct store *store, int64_t run, struct run_counts *counts,
                       struct error *error)
{
    *counts = (struct run_counts){
        .cases = sql_integer(store, "SELECT count(*) FROM _case WHERE run = ?", SQL_INT(run)),
        .pending_jobs = sql_integer(store,
                                    "SELECT count(*) FROM _job INDEXED BY _job_pending"
                                    " CROSS JOIN _case ON id = case_id"
                                    " WHERE device IS NULL AND run = ?",
                                    SQL_INT(run)),
    };
    sqlite3_stmt *row = sql_query(
        store, "SELECT status, sum(trials) FROM _count WHERE run = ? GROUP BY 1", SQL_INT(run));
    while (sql_row(store, row))
        counts->trials[sql_enum(store, row, 0, &status_vocabulary)] = sqlite3_column_int64(row, 1);
    return sql_check(store, error);
}

bool store_read_omissions(struct store *store, int64_t run, omission_list *omissions,
                          struct error *error)
{
    *omissions = (omission_list){0};
    sqlite3_stmt *row = sql_query(store,
                                  "SELECT status, reason, sum(trials) FROM omissions WHERE run = ?"
                                  " GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2",
                                  SQL_INT(run));
    while (sql_row(store, row)) {
        struct omission omission = {.status = sql_enum(store, row, 0, &status_vocabulary),
                                    .trials = sqlite3_column_int64(row, 2)};
        SQL_COPY(omission.reason, row, 1);
        ARRAY_PUSH(omissions, omission);
    }
    return sql_check(store, error);
}

/* Walks the jobs in key order from the cursor, so that each call is one seek. */
#define NEXT_JOB(index, condition) \
    "SELECT case_id, selection, pin, case_text, s.build, s.rule, s.knobs, s.plan, s.timed," \
    " t.name, s.near, s.fenced" \
    " FROM _job j " index " CROSS JOIN _cases c ON c.id = case_id" \
    " CROSS JOIN _selection s ON s.id = selection CROSS JOIN _tier t ON t.id = tier" \
    " WHERE (case_id, selection, pin) > (?1, ?2, ?3) AND c.run = ?4" \
    " AND ifnull(s.build = ?5, 1) " condition " ORDER BY case_id, selection, pin LIMIT 1"

static void read_slow_plans(struct store *store, int64_t case_id, struct slow_list *list)
{
    sqlite3_stmt *row = sql_query(store,
                                  "SELECT DISTINCT name FROM _trial CROSS JOIN _outcome o"
                                  " ON o.id = outcome CROSS JOIN _plan p ON p.id = plan"
                                  " WHERE case_id = ? AND reason = ?",
                                  SQL_INT(case_id), SQL_TEXT(REASON_SLOW));
    while (sql_row(store, row))
        slow_list_add_plan(list, sql_text(row, 0));
}

bool store_next_job(struct store *store, struct job_cursor *cursor, struct chosen_job *chosen,
                    struct error *error)
{
    int64_t *position = cursor->position;
    if (position[0] == 0)
        position[0] =
            sql_integer(store, "SELECT first_case FROM _run WHERE id = ?", SQL_INT(cursor->run));
    sqlite3_stmt *row = sql_query(
        store,
        cursor->pending_only ? NEXT_JOB("INDEXED BY _job_pending", "AND j.device IS NULL")
                             : NEXT_JOB("", ""),
        SQL_INT(position[0]), SQL_INT(position[1]), SQL_INT(position[2]), SQL_INT(cursor->run),
        SQL_TEXT(cursor->build ? build_name(*cursor->build) : NULL));
    cursor->ended = !sql_row(store, row);
    if (cursor->ended)
        return sql_check(store, error);

    for (int i = 0; i < 3; i++)
        position[i] = sqlite3_column_int64(row, i);
    *chosen = (struct chosen_job){
        .job.conv = sql_case(store, row, 3),
        .job.selection.build = sql_enum(store, row, 4, &build_vocabulary),
        .job.selection.knobs = sqlite3_column_int(row, 6),
        .job.timed = sqlite3_column_int(row, 8),
        .job.fenced = sqlite3_column_int(row, 11),
        .pin = (int)position[2] - 1,
    };
    SQL_COPY(chosen->job.selection.rule, row, 5);
    thousands_keep_as_lists(chosen->job.selection.rule);
    SQL_COPY(chosen->job.plan, row, 7);
    SQL_COPY(chosen->tier, row, 9);
    SQL_COPY(chosen->job.selection.near, row, 10);
    sqlite3_reset(row);
    read_slow_plans(store, position[0], &chosen->job.slow);
    return sql_check(store, error);
}
