#include "store/decoded_rows.h"

#include "spec/job.h"
#include "spec/thousands.h"

#include <stdlib.h>
#include <string.h>

/* Pads with zeros, so that the next item pushed has the row's id as its index. */
#define PAD_TO_ID(array, row, zeros) \
    while ((int64_t)(array)->count < sqlite3_column_int64(row, 0)) \
    ARRAY_PUSH(array, zeros)

static void load_plans(struct store *store, struct decoded_rows *rows)
{
    sqlite3_stmt *row = sql_query(store, "SELECT id, name FROM _plan ORDER BY id");
    while (sql_row(store, row)) {
        struct plan plan = {0};
        PAD_TO_ID(&rows->plans, row, plan);
        string_copy(plan.name, sizeof plan.name, sql_text(row, 1));
        ARRAY_PUSH(&rows->plans, plan);
    }
}

static void load_outcomes(struct store *store, struct decoded_rows *rows)
{
    sqlite3_stmt *row = sql_query(store, "SELECT id, status, reach, build, reason, pytorch, xla, "
                                         "ort, lists FROM _outcome ORDER BY id");
    while (sql_row(store, row)) {
        struct stored_outcome outcome = {0};
        PAD_TO_ID(&rows->outcomes, row, outcome);
        outcome.status = sql_enum(store, row, 1, &status_vocabulary);
        outcome.reach = sql_enum(store, row, 2, &reach_vocabulary);
        outcome.build = sql_enum(store, row, 3, &build_vocabulary);
        outcome.uses = sql_uses(store, row, 5);
        outcome.lists = (uint8_t)sqlite3_column_int(row, 8);
        if (*sql_text(row, 4))
            outcome.reason = memory_copy_string(sql_text(row, 4));
        ARRAY_PUSH(&rows->outcomes, outcome);
    }
}

/* A job that names its one plan selects as the rule `plan=NAME` does. */
static void load_selections(struct store *store, struct decoded_rows *rows)
{
    sqlite3_stmt *row = sql_query(store, "SELECT id, build, iif(plan = '', rule, 'plan=' || plan),"
                                         " knobs, near, fenced FROM _selection ORDER BY id");
    while (sql_row(store, row)) {
        struct stored_selection selection = {0};
        struct error error;
        PAD_TO_ID(&rows->selections, row, selection);
        selection.build = sql_enum(store, row, 1, &build_vocabulary);
        selection.knobs = sqlite3_column_int(row, 3);
        const char *near = sql_text(row, 4);
        selection.near = *near ? hash_bytes(near, strlen(near)) : 0;
        selection.fenced = sqlite3_column_int(row, 5);
        char rule[SELECTION_RULE_MAX];
        SQL_COPY(rule, row, 2);
        thousands_keep_as_lists(rule);
        if (!rule_parse(rule, &selection.plans, &error))
            sql_fail_with(store, &error);
        ARRAY_PUSH(&rows->selections, selection);
    }
}

struct decoded_rows decoded_rows_read(struct store *store)
{
    struct decoded_rows rows = {0};
    load_plans(store, &rows);
    load_outcomes(store, &rows);
    load_selections(store, &rows);
    return rows;
}

void decoded_rows_free(struct decoded_rows *rows)
{
    for (size_t i = 0; i < rows->outcomes.count; i++)
        free(rows->outcomes.items[i].reason);
    for (size_t i = 0; i < rows->selections.count; i++)
        rule_free(&rows->selections.items[i].plans);
    free(rows->plans.items);
    free(rows->outcomes.items);
    free(rows->selections.items);
}
