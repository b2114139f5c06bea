#include "store/batch.h"

#include <stdlib.h>
#include <string.h>

/* A full batch takes some 30 MB, and holds the write lock for about 0.1 s. */
enum { BATCH_TRIALS = 32768, BATCH_JOBS = 4096 };

struct queued_job {
    struct chosen_job chosen;
    bool done; /* device, judged and engines_listed are set once it is done */
    int device;
    int judged;
    int engines_listed;
    int64_t case_id; /* while writing */
};

struct queued_trial {
    size_t job;
    int device;
    bool expected;
    int64_t plan_id;    /* while writing */
    bool replaces_pass; /* also while writing */
    struct trial trial;
};

/* What a batch adds to one row of the counts. */
struct count_change {
    int64_t trials;
    struct count_key {
        int device;
        enum op op;
        enum graph graph;
        enum dtype dtype;
        enum status status;
        struct family family;
    } key;
};

static struct text job_key(const struct chosen_job *chosen, const char *case_text)
{
    const struct job *job = &chosen->job;
    const int numbers[] = {(int)job->selection.build, job->selection.knobs, job->timed, job->fenced,
                           chosen->pin};
    const char *const texts[] = {case_text, job->plan, job->selection.rule, job->selection.near};
    struct text key = {0};
    text_append_bytes(&key, (const char *)numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_append_bytes(&key, texts[i], strlen(texts[i]) + 1);
    return key;
}

static size_t queue_job(struct batch *batch, const struct chosen_job *chosen,
                        const struct text *key)
{
    bool added;
    size_t number = interner_add(&batch->job_keys, key->data, key->length, &added);
    if (added)
        ARRAY_PUSH(&batch->jobs, (struct queued_job){.chosen = *chosen});
    return number;
}

static enum job_state stored_state(struct batch *batch, const struct chosen_job *chosen,
                                   const char *case_text)
{
    const struct job *job = &chosen->job;
    return (enum job_state)sql_integer(
        batch->rows.store,
        "SELECT iif(device IS NULL, ?, ?) FROM _cases c CROSS JOIN _job ON case_id = c.id"
        " CROSS JOIN _selection s ON s.id = selection"
        " WHERE (run, hash, case_text, pin, build, rule, knobs, plan, timed, fenced, near)"
        " = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        SQL_INT(JOB_PENDING), SQL_INT(JOB_DONE), SQL_INT(batch->run),
        SQL_INT(rows_hash_case(case_text)), SQL_TEXT(case_text), SQL_INT(chosen->pin + 1),
        SQL_TEXT(build_name(job->selection.build)), SQL_TEXT(job->selection.rule),
        SQL_INT(job->selection.knobs), SQL_TEXT(job->plan), SQL_INT(job->timed),
        SQL_INT(job->fenced), SQL_TEXT(job->selection.near));
}

enum job_state batch_choose(struct batch *batch, const struct chosen_job *chosen)
{
    struct case_text text = case_format(&chosen->job.conv);
    struct text key = job_key(chosen, text.text);
    size_t number;
    enum job_state state;
    if (interner_find(&batch->job_keys, key.data, key.length, &number))
        state = batch->jobs.items[number].done ? JOB_DONE : JOB_PENDING;
    else
        state = stored_state(batch, chosen, text.text);
    if (state == JOB_NEW)
        queue_job(batch, chosen, &key);
    text_free(&key);
    return state;
}

void batch_finish(struct batch *batch, const struct chosen_job *chosen, int device,
                  const struct job_result *result, const bool *expected)
{
    struct text key = job_key(chosen, case_format(&chosen->job.conv).text);
    size_t number = queue_job(batch, chosen, &key);
    text_free(&key);

    kernel_rows_learn(&batch->kernel_rows, result);
    int judged = 0;
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        judged += status_judged(trial->status);
        ARRAY_PUSH(&batch->trials,
                   (struct queued_trial){number, device, expected && expected[i], .trial = *trial});
    }
    struct queued_job *job = &batch->jobs.items[number];
    job->done = true;
    job->device = device;
    job->judged = MAX(job->judged, judged);
    job->engines_listed = MAX(job->engines_listed, result->engines_listed);
}

bool batch_is_empty(const struct batch *batch)
{
    return batch->jobs.count == 0;
}

bool batch_is_full(const struct batch *batch)
{
    return batch->trials.count >= BATCH_TRIALS || batch->jobs.count >= BATCH_JOBS;
}

static void write_listing(struct batch *batch, const struct conv_case *conv, int engines)
{
    enum graph graph = case_graph(conv);
    int *stored = &batch->engines_listed[conv->op][graph][conv->dtype];
    if (engines <= *stored)
        return;
    *stored = engines;
    sql_run(batch->rows.store,
            "INSERT INTO _listing (run, op, graph, dtype, engines)"
            " VALUES (?, ?, ?, ?, ?) " ROWS_KEEP_LONGEST_LISTING,
            SQL_INT(batch->run), SQL_TEXT(op_name(conv->op)), SQL_TEXT(graph_name(graph)),
            SQL_TEXT(dtype_name(conv->dtype)), SQL_INT(engines));
}

static void write_job(struct batch *batch, size_t number)
{
    struct queued_job *queued = &batch->jobs.items[number];
    struct store *store = batch->rows.store;
    const struct job *job = &queued->chosen.job;
    /* The jobs of one case are usually chosen together. */
    bool same_case = number > 0 && case_equal(&job->conv, &queued[-1].chosen.job.conv);
    queued->case_id =
        same_case ? queued[-1].case_id : rows_case(&batch->rows, batch->run, &job->conv);
    sql_run(store,
            "INSERT INTO _job (case_id, selection, pin, tier, device, judged)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (case_id, selection, pin) DO UPDATE"
            " SET device = excluded.device, judged = max(ifnull(judged, 0), excluded.judged)",
            SQL_INT(queued->case_id), SQL_INT(rows_selection(&batch->rows, job)),
            SQL_INT(queued->chosen.pin + 1), SQL_INT(rows_tier(&batch->rows, queued->chosen.tier)),
            queued->done ? SQL_INT(queued->device) : SQL_NULL,
            queued->done ? SQL_INT(queued->judged) : SQL_NULL);
    write_listing(batch, &job->conv, queued->engines_listed);
}

/* Adds `change` to the counts of trials like this one, but of that status and detail. */
static void count(struct batch *batch, const struct queued_trial *queued, enum status status,
                  const char *detail, int change)
{
    const struct conv_case *conv = &batch->jobs.items[queued->job].chosen.job.conv;
    struct count_key key = {queued->device, conv->op, case_graph(conv),
                            conv->dtype,    status,   plan_family(queued->trial.plan.name)};
    bool added;
    size_t number =
        interner_add(&batch->count_keys, &key,
                     offsetof(struct count_key, family) + strlen(key.family.name), &added);
    if (added)
        ARRAY_PUSH(&batch->counts, (struct count_change){.key = key});
    batch->counts.items[number].trials += change;

    if (status == STATUS_SKIPPED || status == STATUS_OOM)
        sql_run(batch->rows.store,
                "INSERT INTO _omission (run, device, status, reason, trials) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (run, device, status, reason)"
                " DO UPDATE SET trials = trials + excluded.trials",
                SQL_INT(batch->run), SQL_INT(queued->device), SQL_TEXT(status_name(status)),
                SQL_TEXT(detail), SQL_INT(change));
}

static void write_count(struct batch *batch, const struct count_change *change)
{
    const struct count_key *key = &change->key;
    sql_run(batch->rows.store,
            "INSERT INTO _count (run, device, op, graph, dtype, family, status, failed, trials)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (run, device, op, graph, dtype, family, status)"
            " DO UPDATE SET trials = trials + excluded.trials",
            SQL_INT(batch->run), SQL_INT(key->device), SQL_TEXT(op_name(key->op)),
            SQL_TEXT(graph_name(key->graph)), SQL_TEXT(dtype_name(key->dtype)),
            SQL_TEXT(key->family.name), SQL_TEXT(status_name(key->status)),
            SQL_INT(status_failed(key->status)), SQL_INT(change->trials));
}

/* How much a verdict tells. */
static int weight(enum status status, bool timed)
{
    if (status_failed(status))
        return 3;
    return status == STATUS_PASS ? 1 + timed : 0;
}

/* Deletes and uncounts the row that is in this trial's place, if it tells less. False if it
 * stays. A failure always does, so findings only grow. */
static bool make_room(struct batch *batch, struct queued_trial *queued)
{
    struct store *store = batch->rows.store;
    struct trial *trial = &queued->trial;
    const struct sql_value place[] = {
        SQL_INT(batch->jobs.items[queued->job].case_id),
        SQL_INT(queued->plan_id),
        SQL_INT(queued->device),
        {0},
    };
    sqlite3_stmt *row = sql_query_with(store,
                                       "SELECT status, time IS NOT NULL, reach, reason FROM _trial"
                                       " JOIN _outcome ON id = outcome"
                                       " WHERE (case_id, plan, device) = (?, ?, ?)",
                                       place);
    if (!sql_row(store, row))
        return true;
    enum status status = sql_enum(store, row, 0, &status_vocabulary);
    enum reach reach = sql_enum(store, row, 2, &reach_vocabulary);
    bool replaced =
        weight(trial->status, trial->time_us > 0) > weight(status, sqlite3_column_int(row, 1));
    if (replaced)
        count(batch, queued, status, sql_text(row, 3), -1);
    sqlite3_reset(row);
    if (replaced) {
        queued->replaces_pass = status == STATUS_PASS;
        /* A plan that is asked for by name may not know its reach. */
        trial->plan.reach = MIN(trial->plan.reach, reach);
        sql_run_with(store, "DELETE FROM _trial WHERE (case_id, plan, device) = (?, ?, ?)", place);
    }
    return replaced;
}

static bool has_rows(struct batch *batch, const struct queued_trial *queued)
{
    return sql_integer(batch->rows.store, "SELECT 1 FROM _trial WHERE case_id = ? AND device = ?",
                       SQL_INT(batch->jobs.items[queued->job].case_id), SQL_INT(queued->device));
}

static bool repeats_plan(const struct queued_trial *first, const struct queued_trial *queued)
{
    for (; first < queued; first++) {
        if (first->plan_id == queued->plan_id)
            return true;
    }
    return false;
}

static void write_trial(struct batch *batch, const struct queued_trial *queued)
{
    const struct trial *trial = &queued->trial;
    const struct queued_job *job = &batch->jobs.items[queued->job];
    struct trial_place place = {job->case_id, queued->plan_id, queued->device};
    int64_t finding = 0;
    count(batch, queued, trial->status, trial->detail, 1);
    kernel_rows_add(&batch->kernel_rows, place, &job->chosen.job.conv, trial,
                    queued->replaces_pass);
    if (status_failed(trial->status)) {
        struct finding part = findings_cache_finding_of(&job->chosen.job.conv, trial,
                                                        queued->device, queued->expected);
        finding = findings_cache_add(&batch->cache, &part);
    }
    if (batch->keep == KEEP_ALL || rows_in_summary(trial)) {
        trial_rows_add(&batch->trial_rows, place,
                       rows_outcome(&batch->rows, trial, queued->expected), finding, trial);
    } else if (trial->status == STATUS_PASS) {
        struct pruned_pass pass = trial_rows_pruned(
            queued->plan_id, rows_outcome(&batch->rows, trial, queued->expected), trial);
        pruned_append(&batch->pruned, &pass);
    }
}

/* Writes the trials from `first` on that share its job and device, and gives how many. */
static size_t write_result(struct batch *batch, struct queued_trial *first, size_t available)
{
    /* Nearly always there is no row to collide with, and one look spares one for each trial. */
    bool may_collide = has_rows(batch, first);
    struct queued_trial *queued = first;
    for (; available-- && queued->job == first->job && queued->device == first->device; queued++) {
        queued->plan_id = rows_plan(&batch->rows, queued->trial.plan.name);
        if (may_collide || repeats_plan(first, queued)) {
            trial_rows_write(&batch->trial_rows);
            if (!make_room(batch, queued))
                continue;
        }
        write_trial(batch, queued);
    }
    trial_rows_write(&batch->trial_rows);
    pruned_write(batch->rows.store, batch->jobs.items[first->job].case_id, first->device,
                 &batch->pruned);
    return (size_t)(queued - first);
}

static void clear(struct batch *batch)
{
    interner_free(&batch->job_keys);
    interner_free(&batch->count_keys);
    batch->jobs.count = batch->trials.count = batch->counts.count = 0;
}

void batch_write(struct batch *batch)
{
    for (size_t i = 0; i < batch->jobs.count; i++)
        write_job(batch, i);
    for (size_t i = 0; i < batch->trials.count;)
        i += write_result(batch, &batch->trials.items[i], batch->trials.count - i);
    for (size_t i = 0; i < batch->counts.count; i++)
        write_count(batch, &batch->counts.items[i]);
    kernel_rows_write(&batch->kernel_rows);
    findings_cache_write(&batch->cache);
    clear(batch);
}

void batch_free(struct batch *batch)
{
    clear(batch);
    free(batch->jobs.items);
    free(batch->trials.items);
    free(batch->counts.items);
    text_free(&batch->pruned);
    kernel_rows_free(&batch->kernel_rows);
    findings_cache_free(&batch->cache);
    rows_free(&batch->rows);
}
