#include "store/finding.h"

#include "store/sql.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const confirmation_names[CONFIRMATION_COUNT] = {
    [CONFIRMATION_UNTRIED] = "untried",
    [CONFIRMATION_COMPANY] = "company",
    [CONFIRMATION_ONE_GPU] = "one_gpu",
    [CONFIRMATION_ALONE] = "alone",
};

const struct vocabulary confirmation_vocabulary = {"confirmation", confirmation_names,
                                                   CONFIRMATION_COUNT, NULL};

const char *confirmation_name(enum confirmation confirmation)
{
    return confirmation_names[confirmation];
}

bool finding_needs_fence(const struct finding *finding)
{
    return detail_needs_fence(finding->example_detail);
}

bool finding_needs_company(const struct finding *finding)
{
    return finding->confirmation == CONFIRMATION_COMPANY ||
           strcmp(finding->error_class, CLASS_COMPANY) == 0;
}

#define SELECT_FINDINGS \
    "SELECT id, run, op, family, status, error_class, gapped, reach, trials, unexpected," \
    " example, example_plan, example_reach, example_build, example_device, example_detail," \
    " confirmation, ifnull(only_device, -1), note, graph, pytorch, xla, ort FROM _finding"

static struct finding read_finding(struct store *store, sqlite3_stmt *row)
{
    struct finding finding = {
        .id = sqlite3_column_int64(row, 0),
        .run = sqlite3_column_int64(row, 1),
        .op = sql_enum(store, row, 2, &op_vocabulary),
        .graph = sql_enum(store, row, 19, &graph_vocabulary),
        .status = sql_enum(store, row, 4, &status_vocabulary),
        .gapped = sqlite3_column_int(row, 6),
        .reach = sql_enum(store, row, 7, &reach_vocabulary),
        .uses = sql_uses(store, row, 20),
        .trials = sqlite3_column_int64(row, 8),
        .unexpected = sqlite3_column_int64(row, 9),
        .example = sql_case(store, row, 10),
        .example_plan = sql_plan(store, row, 11),
        .example_device = sqlite3_column_int(row, 14),
        .confirmation = sql_enum(store, row, 16, &confirmation_vocabulary),
        .only_device = sqlite3_column_int(row, 17),
    };
    SQL_COPY(finding.family.name, row, 3);
    SQL_COPY(finding.error_class, row, 5);
    SQL_COPY(finding.example_detail, row, 15);
    SQL_COPY(finding.note, row, 18);
    return finding;
}

bool store_read_findings(struct store *store, int64_t run, finding_list *findings,
                         struct error *error)
{
    *findings = (finding_list){0};
    sqlite3_stmt *row = sql_query(store,
                                  SELECT_FINDINGS " JOIN _reach ON name = reach WHERE run = ?"
                                                  " ORDER BY unexpected = 0, position,"
                                                  " trials DESC, id",
                                  SQL_INT(run));
    while (sql_row(store, row))
        ARRAY_PUSH(findings, read_finding(store, row));
    if (sql_check(store, error))
        return true;
    free(findings->items);
    *findings = (finding_list){0};
    return false;
}

bool store_read_finding(struct store *store, int64_t id, struct finding *finding,
                        struct error *error)
{
    sqlite3_stmt *row = sql_query(store, SELECT_FINDINGS " WHERE id = ?", SQL_INT(id));
    if (sql_row(store, row)) {
        *finding = read_finding(store, row);
        sqlite3_reset(row);
        return sql_check(store, error);
    }
    if (sql_check(store, error))
        error_set(error, ERROR_INPUT,
                  "%s has no finding %" PRId64 "; `convfuzz query findings` lists them",
                  store->path, id);
    return false;
}
