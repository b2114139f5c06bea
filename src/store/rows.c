#include "store/rows.h"

#include "base/hash.h"
#include "spec/key.h"
#include "spec/operand.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REMEMBERED_MAX = 50000,

    /* A library may put a case's own numbers into its refusals. Past this many distinct
     * messages only the status is kept, or they would outweigh the trials. */
    REFUSALS_WORDED_MAX = 1000,
};

void rows_free(struct rows *rows)
{
    interner_free(&rows->keys);
    free(rows->ids.items);
}

enum row_kind { ROW_PLAN, ROW_OUTCOME, ROW_SELECTION, ROW_TIER };

struct row_key {
    enum row_kind kind;
    int numbers[8];
    const char *texts[3]; /* no longer than DETAIL_MAX; NULL if unused */
};

/* Where the id for that key is remembered; it holds 0 at first. Valid until the next call. */
static int64_t *remembered(struct rows *rows, struct row_key key)
{
    char bytes[sizeof key + COUNT_OF(key.texts) * (DETAIL_MAX + 1)];
    size_t length = offsetof(struct row_key, numbers) + sizeof key.numbers;
    memcpy(bytes, &key, length);
    for (size_t i = 0; i < COUNT_OF(key.texts) && key.texts[i]; i++) {
        size_t size = strnlen(key.texts[i], DETAIL_MAX);
        memcpy(bytes + length, key.texts[i], size);
        length += size;
        bytes[length++] = '\0';
    }

    if (rows->ids.count >= REMEMBERED_MAX) {
        interner_free(&rows->keys);
        rows->ids.count = 0;
    }
    bool added;
    size_t number = interner_add(&rows->keys, bytes, length, &added);
    if (added)
        ARRAY_PUSH(&rows->ids, 0);
    return &rows->ids.items[number];
}

#define KEY_VALUE(conv, key) SQL_TEXT(key_format(conv, key).text)

static int64_t find_style(struct store *store, const struct conv_case *conv)
{
    struct conv_case unseeded = *conv;
    unseeded.dataseed = 0;
    struct case_text text = case_format(&unseeded);
    const char *tail = strstr(text.text, " layout=") + 1;
    const char *op = op_name(conv->op);
    const char *dtype = dtype_name(conv->dtype);
    int64_t id = sql_integer(
        store, "SELECT id FROM _style WHERE tail = ? AND op = ? AND dtype = ? AND rank = ?",
        SQL_TEXT(tail), SQL_TEXT(op), SQL_TEXT(dtype), SQL_INT(conv->rank));
    if (id)
        return id;
    sql_run(
        store,
        "INSERT INTO _style (op, dtype, rank, tail, layout, wlayout, ylayout, xgap, ygap,"
        " align, compute, mode, alpha, beta, data, graph, outtype, scale, residual, zscale,"
        " bias, activation, slope, outscale, amax, midtype)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        SQL_TEXT(op), SQL_TEXT(dtype), SQL_INT(conv->rank), SQL_TEXT(tail),
        KEY_VALUE(conv, KEY_LAYOUT), KEY_VALUE(conv, KEY_WLAYOUT), KEY_VALUE(conv, KEY_YLAYOUT),
        KEY_VALUE(conv, KEY_XGAP), KEY_VALUE(conv, KEY_YGAP), SQL_INT(conv->align),
        KEY_VALUE(conv, KEY_COMPUTE), KEY_VALUE(conv, KEY_MODE), SQL_REAL(conv->alpha),
        SQL_REAL(conv->beta), KEY_VALUE(conv, KEY_DATA), SQL_TEXT(graph_name(case_graph(conv))),
        KEY_VALUE(conv, KEY_OUTTYPE), KEY_VALUE(conv, KEY_SCALE), KEY_VALUE(conv, KEY_RESIDUAL),
        SQL_REAL(conv->zscale), SQL_INT(conv->bias), KEY_VALUE(conv, KEY_ACTIVATION),
        SQL_REAL(conv->slope), SQL_INT(conv->outscale), SQL_INT(conv->amax),
        KEY_VALUE(conv, KEY_MIDTYPE));
    return sql_added_id(store);
}

uint64_t rows_hash_case(const char *text)
{
    return hash_bytes(text, strlen(text));
}

int64_t rows_case_added(struct store *store, int64_t run)
{
    int64_t id = sql_added_id(store);
    sql_run(store, "UPDATE _run SET first_case = ?2 WHERE id = ?1 AND ifnull(first_case > ?2, 1)",
            SQL_INT(run), SQL_INT(id));
    return id;
}

int64_t rows_find_case(struct store *store, int64_t run, uint64_t hash, const char *text)
{
    return sql_integer(store, "SELECT id FROM _cases WHERE run = ? AND hash = ? AND case_text = ?",
                       SQL_INT(run), SQL_INT(hash), SQL_TEXT(text));
}

struct labelled_case {
    struct store *store;
    int64_t id;
    bool has_label;
};

static void add_label(const char *network, const char *label, void *context)
{
    struct labelled_case *target = context;
    sql_run(target->store, "INSERT OR IGNORE INTO _label (name, network) VALUES (?, ?)",
            SQL_TEXT(label), SQL_TEXT(network));
    sql_run(target->store,
            "INSERT OR IGNORE INTO _case_label (case_id, label)"
            " SELECT ?, id FROM _label WHERE name = ? AND network = ?",
            SQL_INT(target->id), SQL_TEXT(label), SQL_TEXT(network));
    target->has_label = true;
}

static void add_labels(struct rows *rows, int64_t case_id, struct conv_case conv)
{
    struct labelled_case target = {rows->store, case_id, false};
    rows->labels.find(rows->labels.context, &conv, add_label, &target);
    /* A layer that is run again on another kind of data is still that layer. */
    if (!target.has_label && !key_is_default(&conv, KEY_DATA)) {
        key_reset(&conv, KEY_DATA);
        rows->labels.find(rows->labels.context, &conv, add_label, &target);
    }
}

int64_t rows_case(struct rows *rows, int64_t run, const struct conv_case *conv)
{
    struct store *store = rows->store;
    struct case_text text = case_format(conv);
    uint64_t hash = rows_hash_case(text.text);
    int64_t id = rows_find_case(store, run, hash, text.text);
    if (id)
        return id;
    int64_t style = find_style(store, conv);
    sql_run(store,
            "INSERT INTO _case (run, hash, style, n, c, k, \"groups\", \"in\", \"filter\", pad,"
            " stride, dilation, dataseed, tensor_bytes)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            SQL_INT(run), SQL_INT(hash), SQL_INT(style), SQL_INT(conv->n), SQL_INT(conv->c),
            SQL_INT(conv->k), SQL_INT(conv->groups), KEY_VALUE(conv, KEY_IN),
            KEY_VALUE(conv, KEY_FILTER), KEY_VALUE(conv, KEY_PAD), KEY_VALUE(conv, KEY_STRIDE),
            KEY_VALUE(conv, KEY_DILATION), SQL_INT(conv->dataseed),
            SQL_INT(case_tensor_bytes(conv)));
    id = rows_case_added(store, run);
    if (rows->labels.find)
        add_labels(rows, id, *conv);
    return id;
}

/* Fills `*id`, unless it is known, with what `find` gives, or else by running `add`. */
static int64_t find_or_add(struct rows *rows, int64_t *id, const char *find, const char *add,
                           const struct sql_value *values)
{
    if (!*id)
        *id = sql_integer_with(rows->store, find, values);
    if (!*id) {
        sql_run_with(rows->store, add, values);
        *id = sql_added_id(rows->store);
    }
    return *id;
}

int64_t rows_selection(struct rows *rows, const struct job *job)
{
    const struct selection *selection = &job->selection;
    struct row_key key = {ROW_SELECTION,
                          {(int)selection->build, selection->knobs, job->timed, job->fenced},
                          {selection->rule, job->plan, selection->near}};
    const struct sql_value values[] = {
        SQL_TEXT(build_name(selection->build)),
        SQL_TEXT(selection->rule),
        SQL_INT(selection->knobs),
        SQL_TEXT(job->plan),
        SQL_INT(job->timed),
        SQL_INT(job->fenced),
        SQL_TEXT(selection->near),
        {0},
    };
    return find_or_add(
        rows, remembered(rows, key),
        "SELECT id FROM _selection WHERE (build, rule, knobs, plan, timed, fenced, near)"
        " = (?, ?, ?, ?, ?, ?, ?)",
        "INSERT INTO _selection (build, rule, knobs, plan, timed, fenced, near)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        values);
}

int64_t rows_tier(struct rows *rows, const char *name)
{
    return find_or_add(rows, remembered(rows, (struct row_key){ROW_TIER, .texts = {name}}),
                       "SELECT id FROM _tier WHERE name = ?", "INSERT INTO _tier (name) VALUES (?)",
                       (const struct sql_value[]){SQL_TEXT(name), {0}});
}

int64_t rows_plan(struct rows *rows, const char *name)
{
    int64_t *id = remembered(rows, (struct row_key){ROW_PLAN, .texts = {name}});
    if (*id)
        return *id;
    struct family family = plan_family(name);
    return find_or_add(rows, id, "SELECT id FROM _plan WHERE (name, family) = (?, ?)",
                       "INSERT INTO _plan (name, family) VALUES (?, ?)",
                       (const struct sql_value[]){SQL_TEXT(name), SQL_TEXT(family.name), {0}});
}

bool rows_in_summary(const struct trial *trial)
{
    const struct plan *plan = &trial->plan;
    return plan->reach == REACH_DEFAULT || memchr(plan->uses.by, USE_DEFAULT, FRAMEWORK_COUNT) ||
           (trial->status != STATUS_PASS && trial->status != STATUS_UNSUPPORTED);
}

#define OUTCOME_COLUMNS \
    "(status, reach, build, error_code, expected, reason, in_summary, cause, pytorch, xla, ort," \
    " note_bits, notes, lists)"
#define OUTCOME_VALUES "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"

/* 0 if there is none and `may_add` is false. */
static int64_t find_outcome(struct rows *rows, const struct trial *trial, bool expected,
                            const char *detail, const char *reason, bool may_add)
{
    const struct plan *plan = &trial->plan;
    struct row_key key = {ROW_OUTCOME,
                          {(int)trial->status, (int)plan->reach, (int)plan->build,
                           trial->error_code, expected, (int)plan->notes, plan->lists},
                          {detail, reason}};
    memcpy(&key.numbers[7], &plan->uses, sizeof plan->uses);
    int64_t *id = remembered(rows, key);
    if (*id)
        return *id;

    struct text notes = {0};
    plan_notes_format(plan->notes, &notes);
    const struct sql_value values[] = {
        SQL_TEXT(status_name(trial->status)),
        SQL_TEXT(reach_name(plan->reach)),
        SQL_TEXT(build_name(plan->build)),
        SQL_INT(trial->error_code),
        SQL_INT(expected),
        SQL_TEXT(detail),
        SQL_INT(rows_in_summary(trial)),
        SQL_TEXT(reason),
        SQL_USES(plan->uses),
        SQL_INT(plan->notes),
        SQL_TEXT(text_string(&notes)),
        SQL_INT(plan->lists),
        {0},
    };
    *id = sql_integer_with(
        rows->store, "SELECT id FROM _outcome WHERE " OUTCOME_COLUMNS " = " OUTCOME_VALUES, values);
    if (!*id && may_add) {
        sql_run_with(rows->store, "INSERT INTO _outcome " OUTCOME_COLUMNS " VALUES " OUTCOME_VALUES,
                     values);
        *id = sql_added_id(rows->store);
        rows->refusals_worded += trial->status == STATUS_UNSUPPORTED && (*detail || *reason);
    }
    text_free(&notes);
    return *id;
}

int64_t rows_outcome(struct rows *rows, const struct trial *trial, bool expected)
{
    if (status_failed(trial->status))
        return find_outcome(rows, trial, expected, "", "", true);
    bool may_add =
        trial->status != STATUS_UNSUPPORTED || rows->refusals_worded < REFUSALS_WORDED_MAX;
    int64_t id = find_outcome(rows, trial, false, trial->detail, trial->reason, may_add);
    if (id)
        return id;
    char status[REASON_MAX];
    snprintf(status, sizeof status, "%.*s", (int)strcspn(trial->reason, ":"), trial->reason);
    return find_outcome(rows, trial, false, "", status, true);
}

void rows_unused_run_name(struct store *store, const char *stem, char name[RUN_NAME_MAX])
{
    string_copy(name, RUN_NAME_MAX, stem);
    for (int suffix = 2; sql_integer(store, "SELECT 1 FROM _run WHERE name = ?", SQL_TEXT(name));
         suffix++)
        snprintf(name, RUN_NAME_MAX, "%.*s-%d", RUN_NAME_MAX - 16, stem, suffix);
}

void rows_drop_pending(struct store *store, int64_t run)
{
    sql_run(store,
            "DELETE FROM _case WHERE +run = ?"
            " AND id IN (SELECT case_id FROM _job INDEXED BY _job_pending WHERE device IS NULL)"
            " AND NOT EXISTS (SELECT 1 FROM _job WHERE case_id = id AND device IS NOT NULL)",
            SQL_INT(run));
    sql_run(
        store,
        "DELETE FROM _case_label"
        " WHERE case_id IN (SELECT case_id FROM _job INDEXED BY _job_pending WHERE device IS NULL)"
        " AND NOT EXISTS (SELECT 1 FROM _case WHERE id = case_id)");
    sql_run(store,
            "DELETE FROM _job INDEXED BY _job_pending WHERE device IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM _case WHERE id = case_id AND run != ?)",
            SQL_INT(run));
}
