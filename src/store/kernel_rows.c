#include "store/kernel_rows.h"

#include <stdlib.h>

struct met_kernel {
    char *name;
    int64_t row;          /* in _kernel_name; 0 until it is written */
    double seconds;       /* when this process first heard of it */
    int64_t example_hash; /* these two are of its first trial; 0 until it has one */
    int64_t example_plan;
};

/* What a batch adds to one row of _kernel. */
struct kernel_increment {
    size_t kernel; /* its place in `met` */
    int device;
    int64_t trials, failed;
};

void kernel_rows_learn(struct kernel_rows *rows, const struct job_result *result)
{
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *trial = &result->trials.items[i];
        for (int k = 0; status_judged(trial->status) && k < trial->kernels.count; k++) {
            uint64_t id = trial->kernels.ids[k];
            if (interner_find(&rows->ids, &id, sizeof id, &(size_t){0}))
                continue;
            const char *name = kernel_names_find(result->kernel_names, id);
            if (!name) /* a worker that crashed may have left anything on its board */
                continue;
            interner_add(&rows->ids, &id, sizeof id, NULL);
            ARRAY_PUSH(&rows->met, (struct met_kernel){.name = memory_copy_string(name),
                                                       .seconds = rows->seconds});
        }
    }
}

static int64_t name_row(struct store *store, const char *name)
{
    sql_run(store, "INSERT OR IGNORE INTO _kernel_name (name) VALUES (?)", SQL_TEXT(name));
    return sql_integer(store, "SELECT id FROM _kernel_name WHERE name = ?", SQL_TEXT(name));
}

static struct kernel_increment *increment_of(struct kernel_rows *rows, size_t kernel, int device)
{
    const int64_t key[] = {(int64_t)kernel, device};
    bool added;
    size_t number = interner_add(&rows->increment_keys, key, sizeof key, &added);
    if (added)
        ARRAY_PUSH(&rows->increments,
                   (struct kernel_increment){.kernel = kernel, .device = device});
    return &rows->increments.items[number];
}

void kernel_rows_add(struct kernel_rows *rows, struct trial_place place,
                     const struct conv_case *conv, const struct trial *trial, bool counted)
{
    for (int k = 0; status_judged(trial->status) && k < trial->kernels.count; k++) {
        size_t number;
        if (!interner_find(&rows->ids, &trial->kernels.ids[k], sizeof(uint64_t), &number))
            continue;
        struct met_kernel *kernel = &rows->met.items[number];
        if (!kernel->row) {
            kernel->row = name_row(rows->store, kernel->name);
            kernel->example_hash = (int64_t)case_hash(conv);
            kernel->example_plan = place.plan;
        }
        struct kernel_increment *increment = increment_of(rows, number, place.device);
        increment->trials += !counted;
        if (!status_failed(trial->status))
            continue;
        increment->failed++;
        sql_run(rows->store,
                "INSERT OR IGNORE INTO _failure_kernel (case_id, plan, device, kernel)"
                " VALUES (?, ?, ?, ?)",
                SQL_INT(place.case_id), SQL_INT(place.plan), SQL_INT(place.device),
                SQL_INT(kernel->row));
    }
}

void kernel_rows_write(struct kernel_rows *rows)
{
    for (size_t i = 0; i < rows->increments.count; i++) {
        const struct kernel_increment *increment = &rows->increments.items[i];
        const struct met_kernel *kernel = &rows->met.items[increment->kernel];
        sql_run(rows->store,
                "INSERT INTO _kernel (run, device, kernel, trials, failed, seconds, example_hash,"
                " example_plan) VALUES (?1, ?2, ?3, max(?4, ?5, 1), ?5, ?6, ?7, ?8)"
                " ON CONFLICT (run, kernel, device)"
                " DO UPDATE SET trials = max(trials + ?4, failed + ?5), failed = failed + ?5",
                SQL_INT(rows->run), SQL_INT(increment->device), SQL_INT(kernel->row),
                SQL_INT(increment->trials), SQL_INT(increment->failed), SQL_REAL(kernel->seconds),
                SQL_INT(kernel->example_hash), SQL_INT(kernel->example_plan));
    }
    interner_free(&rows->increment_keys);
    rows->increments.count = 0;
}

void kernel_rows_free(struct kernel_rows *rows)
{
    for (size_t i = 0; i < rows->met.count; i++)
        free(rows->met.items[i].name);
    free(rows->met.items);
    free(rows->increments.items);
    interner_free(&rows->ids);
    interner_free(&rows->increment_keys);
}
