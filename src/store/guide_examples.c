#include "store/guide_examples.h"

#include "store/sql.h"

bool store_load_examples(struct store *store, const struct environment *environment,
                         struct guide *guide, struct error *error)
{
    sqlite3_stmt *row =
        sql_query(store,
                  "SELECT kernel, case_text, plan FROM _guide_example"
                  " WHERE (cudnn_version, compute_capability) = (?, ?) ORDER BY kernel",
                  SQL_INT(environment->cudnn_version), SQL_INT(environment->compute_capability));
    while (sql_row(store, row)) {
        struct guide_example example = {.kernel = (uint64_t)sqlite3_column_int64(row, 0),
                                        .conv = sql_case(store, row, 1)};
        SQL_COPY(example.plan, row, 2);
        if (!store->failed)
            guide_add(guide, &example);
    }
    return sql_check(store, error);
}

bool store_save_examples(struct store *store, const struct environment *environment,
                         struct guide *guide, struct error *error)
{
    const struct guide_example *example = guide_take_changed(guide);
    if (!example)
        return true;
    sql_begin(store);
    for (; example; example = guide_take_changed(guide))
        sql_run(store, "REPLACE INTO _guide_example VALUES (?, ?, ?, ?, ?)",
                SQL_INT(environment->cudnn_version), SQL_INT(environment->compute_capability),
                SQL_INT(example->kernel), SQL_TEXT(case_format(&example->conv).text),
                SQL_TEXT(example->plan));
    return sql_commit(store, error);
}

void store_copy_examples(struct store *from, struct store *to)
{
    sqlite3_stmt *row = sql_query(from, "SELECT * FROM _guide_example");
    while (sql_row(from, row))
        sql_run(to, "INSERT OR IGNORE INTO _guide_example VALUES (?, ?, ?, ?, ?)",
                SQL_COLUMN(row, 0), SQL_COLUMN(row, 1), SQL_COLUMN(row, 2), SQL_COLUMN(row, 3),
                SQL_COLUMN(row, 4));
}
