#include "store/migration.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *find_migration(const struct embedded_file *files, int64_t format)
{
    char path[48];
    snprintf(path, sizeof path, "schema/%03" PRId64 ".sql", format);
    for (; files->path; files++) {
        if (strcmp(files->path, path) == 0)
            return files->text;
    }
    return NULL;
}

static int64_t read_format(struct store *store, int64_t newest)
{
    int64_t format = sql_integer(store, "PRAGMA user_version");
    if (format >= 0 && format <= newest)
        return format;
    struct error error;
    error_set(&error, ERROR_INPUT,
              "%s has format %" PRId64 ", newer than the format %" PRId64
              " that convfuzz " CONVFUZZ_VERSION " knows; use a newer convfuzz",
              store->path, format, newest);
    sql_fail_with(store, &error);
    return newest;
}

void migration_apply(struct store *store, const struct embedded_file *files)
{
    int64_t newest = 0;
    while (find_migration(files, newest + 1))
        newest++;
    if (read_format(store, newest) == newest)
        return;

    /* Read again under the lock: another process may have done it meanwhile. */
    sql_begin(store);
    for (int64_t format = read_format(store, newest); format < newest; format++)
        sql_script(store, find_migration(files, format + 1));
    char marks[96];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %" PRId64,
             STORE_APPLICATION_ID, newest);
    sql_script(store, marks);
    struct error error;
    sql_commit(store, &error);
}
