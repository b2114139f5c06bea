#include "store/query.h"

#include "base/embedded.h"
#include "base/interrupt.h"
#include "store/query_functions.h"
#include "store/run.h"
#include "store/sql.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TOP_ROWS = 20, ASKED_CASES_MAX = 10000, STEPS_BETWEEN_SIGNAL_CHECKS = 100000 };

struct query {
    struct store *store;
    sqlite3_stmt *statement;
    int64_t rows_left;
    bool filters_pruned_run;
    struct text hexadecimal;
};

bool named_query_at(size_t position, struct named_query *named)
{
    static const char folder[] = "schema/queries/";
    const struct embedded_file *file = embedded_files;
    while (file->path && (strncmp(file->path, folder, strlen(folder)) != 0 || position-- > 0))
        file++;
    if (!file->path)
        return false;

    const char *name = file->path + strlen(folder);
    const char *summary = file->text + strlen("-- ");
    *named = (struct named_query){.sql = file->text, .argument = QUERY_TAKES_RUN};
    snprintf(named->name, sizeof named->name, "%.*s", (int)strcspn(name, "."), name);
    snprintf(named->summary, sizeof named->summary, "%.*s", (int)strcspn(summary, "\n"), summary);
    if (strstr(file->text, ":finding"))
        named->argument = QUERY_TAKES_FINDING;
    else if (strstr(file->text, ":defect"))
        named->argument = QUERY_TAKES_DEFECT;
    else if (strstr(file->text, "_asked"))
        named->argument = QUERY_TAKES_CASES;
    return true;
}

int64_t query_find_defect(struct store *store, const char *word)
{
    return sql_integer(store,
                       "SELECT id FROM defects WHERE ?1 IN (name, id || '', '#' || id)"
                       " ORDER BY name = ?1 DESC, run DESC",
                       SQL_TEXT(word));
}

const char *query_defect_history(void)
{
    return embedded_find("schema/defect_history.sql");
}

/* The temporary tables that named queries join. */
static void add_helper_tables(struct store *store, const struct space *cases)
{
    sql_script(store, "CREATE TEMP TABLE _op_and_dtype (op TEXT, dtype TEXT, wide INTEGER);"
                      "CREATE TEMP TABLE _asked (hash INTEGER, case_text TEXT UNIQUE)");
    for (enum op op = 0; op < OP_COUNT; op++) {
        for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
            sql_run(store, "INSERT INTO _op_and_dtype (op, dtype, wide) VALUES (?, ?, ?)",
                    SQL_TEXT(op_name(op)), SQL_TEXT(dtype_name(dtype)),
                    SQL_INT(dtype_is_wide_float(dtype)));
    }
    int64_t size = cases ? space_size(cases) : 0;
    for (int64_t i = 0; i < size; i++) {
        struct conv_case conv;
        if (space_case_at(cases, i, &conv, NULL))
            sql_run(store, "INSERT OR IGNORE INTO _asked (hash, case_text) VALUES (?, ?)",
                    SQL_INT(case_hash(&conv)), SQL_TEXT(case_format(&conv).text));
    }
}

/* Gives each view a temporary copy named VIEW_unfiltered, from which schema/where.sql makes the
 * narrowed one. The view itself is temporary if the file has an older format. */
static void narrow_views(struct store *store)
{
    struct text script = {0};
    sqlite3_stmt *row = sql_query(
        store, "SELECT name, substr(sql, length('CREATE VIEW ' || name) + 1), max(temporary)"
               " FROM (SELECT *, 0 AS temporary FROM sqlite_schema"
               "       UNION ALL SELECT *, 1 FROM sqlite_temp_schema)"
               " WHERE type = 'view' AND instr(sql, 'CREATE VIEW ' || name || ' AS') = 1"
               " GROUP BY name");
    while (sql_row(store, row))
        text_printf(&script, "CREATE TEMP VIEW %s_unfiltered%s;", sql_text(row, 0),
                    sql_text(row, 1));
    sql_script(store, text_string(&script));
    sql_script(store, embedded_find("schema/where.sql"));
    text_free(&script);
}

static bool pragma_only_reads(const char *name, const char *value)
{
    static const struct {
        const char *name;
        bool takes_value;
    } pragmas[] = {
        {"table_info", true},      {"table_xinfo", true},       {"table_list", true},
        {"index_list", true},      {"index_info", true},        {"integrity_check", true},
        {"quick_check", true},     {"foreign_key_check", true}, {"user_version", false},
        {"application_id", false}, {"page_count", false},       {"page_size", false},
        {"freelist_count", false},
    };
    for (size_t i = 0; i < COUNT_OF(pragmas); i++) {
        if (strcasecmp(name, pragmas[i].name) == 0)
            return !value || pragmas[i].takes_value;
    }
    return false;
}

/* Refuses what sqlite3_stmt_readonly lets through, or what acts while it is being prepared. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    (void)context;
    (void)database;
    (void)view;
    bool refused = action == SQLITE_PRAGMA
                       ? !pragma_only_reads(first, second)
                       : action == SQLITE_ATTACH || action == SQLITE_DETACH ||
                             action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT;
    return refused ? SQLITE_DENY : SQLITE_OK;
}

static int stop_on_signal(void *context)
{
    (void)context;
    return interrupt_signal();
}

static void refuse(struct store *store, const char *reason, const char *advice)
{
    struct error error;
    error_set(&error, ERROR_INPUT, "%s%s", reason, advice);
    sql_fail_with(store, &error);
}

static const char READ_ONLY[] = "query only reads; this SQL would change something";

/* Tells the user's mistakes from the database's troubles. */
static void fail(struct store *store)
{
    const char *message = sqlite3_errmsg(store->db);
    int code = sqlite3_errcode(store->db);
    if (code == SQLITE_AUTH || strstr(message, "cannot modify"))
        refuse(store, READ_ONLY, "");
    else if (strcasestr(message, "near \"in\""))
        refuse(store, message, "; the column `in` needs quotes: \"in\"");
    else if (strstr(message, "no such table"))
        refuse(store, message, "; `convfuzz query` lists the views");
    else if (code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH)
        refuse(store, "in the SQL: ", message);
    else
        sql_fail(store);
}

static sqlite3_stmt *prepare_reader(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_stmt *second = NULL;
    const char *rest;
    sql_script(store, "PRAGMA query_only = ON");
    if (store->failed)
        return NULL;
    sqlite3_set_authorizer(store->db, authorize, NULL);
    sqlite3_progress_handler(store->db, STEPS_BETWEEN_SIGNAL_CHECKS, stop_on_signal, NULL);
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, &rest) != SQLITE_OK)
        fail(store);
    else if (!statement)
        refuse(store, "the SQL is empty", "");
    else if (!sqlite3_stmt_readonly(statement) || sqlite3_column_count(statement) == 0)
        refuse(store, READ_ONLY, "");
    else if (sqlite3_prepare_v2(store->db, rest, -1, &second, NULL) != SQLITE_OK || second)
        refuse(store, "query takes one SQL statement at a time", "");
    sqlite3_finalize(second);
    return statement;
}

static void bind_request(struct query *query, const struct query_request *request)
{
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {
        {":first_run", request->run},
        {":last_run", request->run ? request->run : INT64_MAX},
        {":finding", request->finding},
        {":defect", request->defect},
        {":top", request->limit ? request->limit : TOP_ROWS},
    };
    /* Binding a name that the statement lacks does nothing. */
    sqlite3_stmt *statement = query->statement;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, numbers[i].name),
                           numbers[i].value);

    struct text option = {0};
    if (strcmp(query->store->path, STORE_DEFAULT_PATH) != 0) {
        text_append(&option, "--db ");
        text_append_shell_word(&option, query->store->path);
        text_append(&option, " ");
    }
    sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, ":database_option"),
                      text_string(&option), -1, SQLITE_TRANSIENT);
    text_free(&option);
}

struct query *query_begin(struct store *store, const struct query_request *request,
                          struct error *error)
{
    if (request->cases && space_size(request->cases) > ASKED_CASES_MAX) {
        error_set(error, ERROR_INPUT, "that is more than %d cases; use SQL with --where",
                  ASKED_CASES_MAX);
        return NULL;
    }
    struct query *query = memory_allocate(1, sizeof *query);
    query->store = store;
    query->rows_left = request->limit ? request->limit : INT64_MAX;
    query_functions_register(store, request->where);
    add_helper_tables(store, request->cases);
    if (request->where) {
        narrow_views(store);
        query->filters_pruned_run =
            sql_integer(store, "SELECT 1 FROM _run WHERE keep = ? AND ? IN (0, id)",
                        SQL_TEXT(keep_name(KEEP_SUMMARY)), SQL_INT(request->run));
    }
    query->statement = prepare_reader(store, request->sql);
    if (store->failed) {
        query_end(query, error);
        return NULL;
    }
    bind_request(query, request);
    return query;
}

size_t query_column_count(const struct query *query)
{
    return (size_t)sqlite3_column_count(query->statement);
}

const char *query_column_name(const struct query *query, size_t column)
{
    return sqlite3_column_name(query->statement, (int)column);
}

bool query_next(struct query *query)
{
    if (query->rows_left == 0 || interrupt_signal())
        return false;
    int result = sqlite3_step(query->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE && result != SQLITE_INTERRUPT)
        fail(query->store);
    query->rows_left = result == SQLITE_ROW ? query->rows_left - 1 : 0;
    return result == SQLITE_ROW;
}

struct query_cell query_cell(struct query *query, size_t column)
{
    sqlite3_stmt *row = query->statement;
    int index = (int)column;
    switch (sqlite3_column_type(row, index)) {
    case SQLITE_INTEGER:
        return (struct query_cell){QUERY_INTEGER, .integer = sqlite3_column_int64(row, index)};
    case SQLITE_FLOAT:
        return (struct query_cell){QUERY_REAL, .real = sqlite3_column_double(row, index)};
    case SQLITE_TEXT:
        return (struct query_cell){QUERY_TEXT, .text = sql_text(row, index)};
    case SQLITE_BLOB: {
        const unsigned char *bytes = sqlite3_column_blob(row, index);
        text_clear(&query->hexadecimal);
        for (int i = 0; i < sqlite3_column_bytes(row, index); i++)
            text_printf(&query->hexadecimal, "%02x", bytes[i]);
        return (struct query_cell){QUERY_TEXT, .text = text_string(&query->hexadecimal)};
    }
    default:
        return (struct query_cell){.type = QUERY_NULL};
    }
}

bool query_filters_pruned_run(const struct query *query)
{
    return query->filters_pruned_run;
}

bool query_end(struct query *query, struct error *error)
{
    struct store *store = query->store;
    sqlite3_finalize(query->statement);
    text_free(&query->hexadecimal);
    free(query);
    return sql_check(store, error);
}
