#include "store/recorder.h"

#include "base/clock.h"
#include "base/hash.h"
#include "store/batch.h"
#include "store/device.h"
#include "store/run_lock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double COMMIT_INTERVAL_SECONDS = 0.5;

/* Once a run is under way, waiting for a long transaction costs less than ending the run. */
static const double RUNNING_PATIENCE_SECONDS = 3600;

struct recorder {
    struct store *store;
    struct run run; /* as it was when this invocation began, but for `cursor` and `spent_seconds` */
    struct batch batch;
    bool resumed;
    bool written;    /* this invocation has committed something */
    bool progressed; /* since the last commit */
    double committed_at;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

bool recorder_check_name(const char *name, struct error *error)
{
    enum { LONGEST = 200 }; /* which leaves room for a suffix */
    return strlen(or_empty(name)) <= LONGEST ||
           error_set(error, ERROR_INPUT, "a run's name may have at most %d bytes", LONGEST);
}

/* Version 4: random. */
static void make_uuid(struct text *uuid)
{
    unsigned char bytes[16];
    sqlite3_randomness(sizeof bytes, bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    for (size_t i = 0; i < sizeof bytes; i++)
        text_printf(uuid, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
}

static struct label hash_of_sweep(const struct run_setup *setup)
{
    const char *key = or_empty(setup->sweep_key);
    struct label hash;
    snprintf(hash.text, sizeof hash.text, "%016" PRIx64, hash_bytes(key, strlen(key)));
    return hash;
}

/* Whether the name is taken only by other shards of the same sweep. */
static bool is_sibling_name(struct store *store, const struct run_setup *setup)
{
    return setup->shard_count > 0 &&
           sql_integer(store,
                       "SELECT min(sweep_key = ? AND shard_count = ? AND shard != ?)"
                       " FROM _run JOIN _part ON run = id WHERE given_name = ?",
                       SQL_TEXT(hash_of_sweep(setup).text), SQL_INT(setup->shard_count),
                       SQL_INT(setup->shard_index), SQL_TEXT(setup->name));
}

static bool choose_name(struct store *store, const struct run_setup *setup, char name[RUN_NAME_MAX],
                        struct error *error)
{
    char stem[RUN_NAME_MAX];
    if (!*or_empty(setup->name)) {
        char moment[32];
        time_t now = time(NULL);
        strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
        snprintf(stem, sizeof stem, "%s-%s", setup->kind, moment);
    } else if (!sql_integer(store, "SELECT 1 FROM _run WHERE name = ?", SQL_TEXT(setup->name))) {
        string_copy(stem, sizeof stem, setup->name);
    } else if (is_sibling_name(store, setup)) {
        snprintf(stem, sizeof stem, "%s.%d", setup->name, setup->shard_index);
    } else {
        return error_set(error, ERROR_INPUT,
                         "%s has a run named '%s' already; choose another --name, or --resume it",
                         store->path, excerpt_of(setup->name).text);
    }
    rows_unused_run_name(store, stem, name);
    return true;
}

static void set_state(struct store *store, int64_t run, enum run_state state)
{
    const char *name = run_state_name(state);
    sql_run(store, "UPDATE _run SET state = ? WHERE id = ?", SQL_TEXT(name), SQL_INT(run));
    sql_run(store, "UPDATE _part SET state = ?, revision = revision + 1 WHERE run = ?",
            SQL_TEXT(name), SQL_INT(run));
}

/* A killed process could not say so itself. */
static void mark_killed_runs(struct store *store)
{
    int64_t run = 0;
    while ((run = sql_integer(store, "SELECT min(id) FROM _run WHERE state = ? AND id > ?",
                              SQL_TEXT(run_state_name(RUN_RUNNING)), SQL_INT(run)))) {
        if (!run_lock_is_held(store, run))
            sql_run(store, "UPDATE _run SET state = ? WHERE id = ?",
                    SQL_TEXT(run_state_name(RUN_INTERRUPTED)), SQL_INT(run));
    }
}

static int64_t add_run(struct store *store, const struct run_setup *setup, const char *name)
{
    struct text uuid = {0};
    make_uuid(&uuid);
    const char *state = run_state_name(RUN_RUNNING);
    sql_run(store,
            "INSERT INTO _run (uuid, name, given_name, kind, state, started, command, version,"
            " injected, seed, shard_count, sweep_key, keep, recipe, passes_packed,"
            " first_format) VALUES (?, ?, ?, ?, ?, " SQL_NOW ", ?, ?, ?, ?, ?, ?, ?, ?, 1, 2)",
            SQL_TEXT(uuid.data), SQL_TEXT(name), SQL_TEXT(or_empty(setup->name)),
            SQL_TEXT(setup->kind), SQL_TEXT(state), SQL_TEXT(or_empty(setup->command)),
            SQL_TEXT(CONVFUZZ_VERSION), SQL_INT(setup->injected), SQL_INT(setup->seed),
            SQL_INT(setup->shard_count), SQL_TEXT(hash_of_sweep(setup).text),
            SQL_TEXT(keep_name(setup->keep)), SQL_TEXT(or_empty(setup->saved_options)));
    int64_t run = sql_added_id(store);
    sql_run(store, "INSERT INTO _part (uuid, run, shard, state) VALUES (?, ?, ?, ?)",
            SQL_TEXT(uuid.data), SQL_INT(run), SQL_INT(setup->shard_index), SQL_TEXT(state));
    text_free(&uuid);
    return run;
}

static void recorder_free(struct recorder *recorder)
{
    run_lock_release(recorder->store, recorder->batch.run);
    batch_free(&recorder->batch);
    run_free(&recorder->run);
    free(recorder);
}

/* For a run that this process holds. */
static struct recorder *recorder_create(struct store *store, int64_t run, bool resumed,
                                        struct error *error)
{
    struct recorder *recorder = memory_allocate(1, sizeof *recorder);
    *recorder = (struct recorder){
        .store = store,
        .batch = {.rows.store = store,
                  .trial_rows.store = store,
                  .kernel_rows = {.store = store, .run = run},
                  .run = run},
        .resumed = resumed,
        .written = !resumed,
        .committed_at = clock_seconds(),
    };
    findings_cache_load(&recorder->batch.cache, store, run);
    bool ready = store_read_run(store, run, &recorder->run, error);
    if (ready && recorder->run.merged)
        ready = error_set(error, ERROR_INPUT,
                          "run %s was merged; resume it in the database that it came from, then "
                          "merge again",
                          recorder->run.name);
    if (!ready) {
        recorder_free(recorder);
        return NULL;
    }
    recorder->batch.keep = recorder->run.keep;
    recorder->batch.kernel_rows.seconds = recorder->run.spent_seconds;
    store->patience = RUNNING_PATIENCE_SECONDS;
    return recorder;
}

struct recorder *recorder_begin(struct store *store, const struct run_setup *setup,
                                struct error *error)
{
    if (!recorder_check_name(setup->name, error))
        return NULL;
    char name[RUN_NAME_MAX];
    sql_begin(store);
    if (!choose_name(store, setup, name, error)) {
        sql_commit(store, error);
        return NULL;
    }
    mark_killed_runs(store);
    int64_t run = add_run(store, setup, name);
    /* Before anyone can see the run, or they would take it for killed. */
    if (!run_lock_take(store, run, error))
        sql_fail_with(store, error);
    return sql_commit(store, error) ? recorder_create(store, run, false, error) : NULL;
}

struct recorder *recorder_resume(struct store *store, int64_t run, struct error *error)
{
    return run_lock_take(store, run, error) ? recorder_create(store, run, true, error) : NULL;
}

int64_t recorder_run(const struct recorder *recorder)
{
    return recorder->run.id;
}

const char *recorder_name(const struct recorder *recorder)
{
    return recorder->run.name;
}

void recorder_set_labels(struct recorder *recorder, struct label_source source)
{
    recorder->batch.rows.labels = source;
}

/* Opens a transaction with everything that is queued in it. The caller adds its own
 * statements, and ends with sql_commit. */
static void write_queue(struct recorder *recorder)
{
    struct store *store = recorder->store;
    const struct run *run = &recorder->run;
    sql_begin(store);
    batch_write(&recorder->batch);
    if (!recorder->written)
        set_state(store, run->id, RUN_RUNNING);
    sql_run(
        store,
        "UPDATE _part SET cursor = ?, spent_seconds = ?, revision = revision + 1 WHERE uuid = ?",
        SQL_TEXT(run->cursor), SQL_REAL(run->spent_seconds), SQL_TEXT(run->uuid));
    recorder->written = true;
    recorder->progressed = false;
    recorder->committed_at = clock_seconds();
}

static bool has_uncommitted(const struct recorder *recorder)
{
    return !batch_is_empty(&recorder->batch) || (recorder->written && recorder->progressed);
}

bool recorder_flush(struct recorder *recorder, struct error *error)
{
    if (!has_uncommitted(recorder))
        return sql_check(recorder->store, error);
    write_queue(recorder);
    return sql_commit(recorder->store, error);
}

bool recorder_tick(struct recorder *recorder, struct error *error)
{
    if (batch_is_full(&recorder->batch) ||
        clock_seconds() - recorder->committed_at >= COMMIT_INTERVAL_SECONDS)
        return recorder_flush(recorder, error);
    return sql_check(recorder->store, error);
}

bool recorder_end(struct recorder *recorder, enum run_state state, struct error *error)
{
    struct store *store = recorder->store;
    if (recorder->written || has_uncommitted(recorder) ||
        (state == RUN_DONE && recorder->run.state != RUN_DONE)) {
        write_queue(recorder);
        set_state(store, recorder->run.id, state);
        sql_run(store, "UPDATE _run SET ended = " SQL_NOW " WHERE id = ?",
                SQL_INT(recorder->run.id));
        sql_commit(store, error);
    }
    recorder_free(recorder);
    return sql_check(store, error);
}

void recorder_set_progress(struct recorder *recorder, const char *cursor, double spent_seconds)
{
    free(recorder->run.cursor);
    recorder->run.cursor = memory_copy_string(or_empty(cursor));
    recorder->run.spent_seconds = recorder->batch.kernel_rows.seconds = spent_seconds;
    recorder->progressed = true;
}

bool recorder_add_device(struct recorder *recorder, const struct environment *environment,
                         int *device, struct error *error)
{
    const struct run *run = &recorder->run;
    if (recorder->resumed && !device_check_resumable(run, environment, error))
        return false;
    write_queue(recorder);
    *device = device_add(recorder->store, run->id, run->uuid, environment);
    sql_run(recorder->store, "UPDATE _device SET retired = NULL WHERE run = ? AND device = ?",
            SQL_INT(run->id), SQL_INT(*device));
    return sql_commit(recorder->store, error);
}

bool recorder_update_device(struct recorder *recorder, int device, int64_t peak_bytes,
                            const char *retired, struct error *error)
{
    struct store *store = recorder->store;
    int64_t run = recorder->run.id;
    if (!retired &&
        sql_integer(store, "SELECT peak_bytes FROM _device WHERE run = ? AND device = ?",
                    SQL_INT(run), SQL_INT(device)) >= peak_bytes)
        return recorder_tick(recorder, error);
    write_queue(recorder);
    sql_run(store,
            "UPDATE _device SET peak_bytes = max(peak_bytes, ?), retired = ifnull(?, retired)"
            " WHERE run = ? AND device = ?",
            SQL_INT(peak_bytes), SQL_TEXT(retired), SQL_INT(run), SQL_INT(device));
    return sql_commit(store, error);
}

bool recorder_choose(struct recorder *recorder, const struct chosen_job *chosen,
                     enum job_state *state, struct error *error)
{
    *state = batch_choose(&recorder->batch, chosen);
    return recorder_tick(recorder, error);
}

bool recorder_drop_pending(struct recorder *recorder, struct error *error)
{
    write_queue(recorder);
    rows_drop_pending(recorder->store, recorder->run.id);
    return sql_commit(recorder->store, error);
}

static void list_touches(struct recorder *recorder, const struct conv_case *conv,
                         const struct job_result *result, touch_list *touched)
{
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        if (!status_failed(trial->status))
            continue;
        struct finding like = findings_cache_finding_of(conv, trial, 0, false);
        struct findings_cache *cache = &recorder->batch.cache;
        /* A new finding has no id until it is written. */
        struct error error;
        if (!findings_cache_find(cache, &like)->finding.id)
            recorder_flush(recorder, &error);
        struct cached_finding *entry = findings_cache_find(cache, &like);
        if (entry->finding.id)
            ARRAY_PUSH(touched, (struct finding_touch){i, entry->finding.id, entry->announced++});
    }
}

bool recorder_finish(struct recorder *recorder, const struct chosen_job *chosen, int device,
                     const struct job_result *result, const bool *expected, touch_list *touched,
                     struct error *error)
{
    batch_finish(&recorder->batch, chosen, device, result, expected);
    if (touched) {
        touched->count = 0;
        list_touches(recorder, &chosen->job.conv, result, touched);
    }
    return recorder_tick(recorder, error);
}

bool recorder_add_rerun(struct recorder *recorder, int64_t finding, const struct job *job,
                        int device, const struct trial *trial, struct error *error)
{
    write_queue(recorder);
    sql_run(recorder->store,
            "INSERT INTO _rerun (run, finding, device, case_text, plan, free_mib, status, failed,"
            " detail) VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
            SQL_INT(recorder->run.id), SQL_INT(finding), SQL_INT(device),
            SQL_TEXT(case_format(&job->conv).text), SQL_TEXT(trial->plan.name),
            SQL_INT(job->free_mib), SQL_TEXT(status_name(trial->status)),
            SQL_INT(status_failed(trial->status)), SQL_TEXT(trial->detail));
    return sql_commit(recorder->store, error);
}

bool recorder_confirm(struct recorder *recorder, int64_t finding, enum confirmation confirmation,
                      int device, const char *note, struct error *error)
{
    write_queue(recorder);
    findings_cache_confirm(&recorder->batch.cache, finding, confirmation, device, note);
    return sql_commit(recorder->store, error);
}

bool recorder_add_quarantine(struct recorder *recorder, const char *rule, struct error *error)
{
    write_queue(recorder);
    sql_run(recorder->store, "INSERT OR IGNORE INTO _quarantine (run, rule) VALUES (?, ?)",
            SQL_INT(recorder->run.id), SQL_TEXT(rule));
    return sql_commit(recorder->store, error);
}

bool recorder_lift_quarantine(struct recorder *recorder, const char *rule, struct error *error)
{
    write_queue(recorder);
    sql_run(recorder->store, "DELETE FROM _quarantine WHERE run = ? AND rule = ?",
            SQL_INT(recorder->run.id), SQL_TEXT(rule));
    return sql_commit(recorder->store, error);
}

bool recorder_has_pass(struct recorder *recorder, const struct conv_case *conv,
                       const char *plan_name, int device)
{
    return recorder_flush(recorder, &(struct error){0}) &&
           sql_integer(recorder->store,
                       "SELECT 1 FROM results WHERE run = ? AND case_hash = ? AND case_text = ?"
                       " AND plan = ? AND device = ? AND status = 'pass'",
                       SQL_INT(recorder->run.id), SQL_INT(case_hash(conv)),
                       SQL_TEXT(case_format(conv).text), SQL_TEXT(plan_name), SQL_INT(device));
}
