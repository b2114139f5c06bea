#include "store/run_kernels.h"

#include "store/sql.h"

#include <stdlib.h>
#include <string.h>

static const char *own_name(struct run_kernels *kernels, const char *name)
{
    return interner_key(&kernels->names, interner_add(&kernels->names, name, strlen(name), NULL));
}

bool store_read_kernels(struct store *store, int64_t run, struct run_kernels *kernels,
                        struct error *error)
{
    *kernels = (struct run_kernels){0};
    sqlite3_stmt *row = sql_query(
        store, "SELECT name, trials, failed, seconds FROM kernels WHERE run = ? ORDER BY 4, 1",
        SQL_INT(run));
    while (sql_row(store, row))
        ARRAY_PUSH(&kernels->reached,
                   (struct run_kernel){own_name(kernels, sql_text(row, 0)),
                                       sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                                       sqlite3_column_double(row, 3)});
    row = sql_query(store,
                    "SELECT defect, name, trials, share FROM defect_kernels WHERE run = ?"
                    " ORDER BY defect, trials * share DESC, name",
                    SQL_INT(run));
    while (sql_row(store, row))
        ARRAY_PUSH(&kernels->of_defects, (struct defect_kernel){sqlite3_column_int64(row, 0),
                                                                own_name(kernels, sql_text(row, 1)),
                                                                sqlite3_column_int64(row, 2),
                                                                sqlite3_column_double(row, 3)});
    row = sql_query(store, "SELECT max(spent_seconds) FROM _part WHERE run = ?", SQL_INT(run));
    while (sql_row(store, row))
        kernels->seconds = sqlite3_column_double(row, 0);
    return sql_check(store, error);
}

void run_kernels_free(struct run_kernels *kernels)
{
    interner_free(&kernels->names);
    free(kernels->reached.items);
    free(kernels->of_defects.items);
    *kernels = (struct run_kernels){0};
}

bool run_kernels_has(const struct run_kernels *kernels, const char *name)
{
    return interner_find(&kernels->names, name, strlen(name), &(size_t){0});
}

const struct defect_kernel *run_kernels_of_defect(const struct run_kernels *kernels, int64_t defect,
                                                  size_t *count)
{
    const struct defect_kernel *first = NULL;
    *count = 0;
    for (size_t i = 0; i < kernels->of_defects.count; i++)
        if (kernels->of_defects.items[i].defect == defect && (*count)++ == 0)
            first = &kernels->of_defects.items[i];
    return first;
}
