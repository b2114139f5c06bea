#include "workflow/stored_runs.h"

#include "report/common/facts.h"
#include "report/workload/workload_read.h"
#include "store/case_reader.h"
#include "workflow/output_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool stored_runs_open(struct stored_runs *stored, const char *const *references, size_t count,
                      const char *default_path, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        stored->stores[i] = store_open_run(references[i], default_path, &stored->runs[i], error);
        if (!stored->stores[i])
            return false;
        stored->run_count++;
    }
    const struct run *old = &stored->runs[SIDE_OLD], *new = &stored->runs[SIDE_NEW];
    if (old->devices.count > 0 && new->devices.count > 0 &&
        run_environment(old)->target != run_environment(new)->target)
        return error_set(error, ERROR_INPUT,
                         "'%s' ran on the %s target and '%s' on the %s target, so they cannot be "
                         "compared",
                         old->name, target_name(run_environment(old)->target), new->name,
                         target_name(run_environment(new)->target));
    return true;
}

void stored_runs_close(struct stored_runs *stored)
{
    diff_free(&stored->diff);
    rule_free(&stored->options.where);
    defect_list_free(&stored->options.expect);
    for (size_t i = 0; i < stored->run_count; i++) {
        run_free(&stored->runs[i]);
        run_failures_free(&stored->sources[i].failures);
        run_kernels_free(&stored->sources[i].kernels);
        store_close(stored->stores[i]);
    }
}

/* Returns how many of them NEW was seen to have too. */
static int64_t add_cases_of_old(struct diff *diff, struct case_reader *old, struct case_reader *new)
{
    int64_t shared = 0;
    for (struct case_entry entry; case_reader_next(old, &entry);) {
        struct conv_case conv = case_reader_case(old);
        if (!diff_wants_case(diff, &conv))
            continue;
        struct case_record records[] = {case_reader_read(old, &entry),
                                        case_reader_read(new, &entry)};
        diff_add_case(diff, &conv, records);
        shared += records[SIDE_NEW].part_count > 0;
    }
    return shared;
}

static void add_cases_only_in_new(struct diff *diff, struct case_reader *old,
                                  struct case_reader *new)
{
    for (struct case_entry entry; case_reader_next(new, &entry);) {
        if (case_reader_has(old, &entry))
            continue;
        struct conv_case conv = case_reader_case(new);
        if (diff_wants_case(diff, &conv))
            diff_add_case(diff, &conv, (struct case_record[]){{0}, case_reader_read(new, &entry)});
    }
}

static bool read_workload(struct stored_runs *stored, struct workload *workload,
                          struct error *error)
{
    size_t last = stored->run_count - 1;
    const struct workload_baseline baseline = {
        .earlier = {stored->stores[SIDE_OLD], &stored->runs[SIDE_OLD]},
        .where = &stored->options.where,
        .time_factor = stored->options.thresholds.time_factor,
        .time_floor_us = stored->options.thresholds.time_floor_us,
    };
    return workload_read(workload, (struct workload_run){stored->stores[last], &stored->runs[last]},
                         last > 0 ? &baseline : NULL, error);
}

bool stored_runs_diff(struct stored_runs *stored, struct error *error)
{
    struct diff *diff = &stored->diff;
    struct case_reader *readers[SIDE_COUNT];
    bool read = true;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct store *store = stored->stores[side];
        readers[side] = case_reader_open(store, &stored->runs[side], READ_PACKED_PASSES_TOO);
        struct diff_source *source = &stored->sources[side];
        source->database = store_path(store);
        read = read && store_read_causes(store, stored->runs[side].id, &source->failures, error) &&
               store_read_kernels(store, stored->runs[side].id, &source->kernels, error);
    }
    struct case_reader *old = readers[SIDE_OLD], *new = readers[SIDE_NEW];
    struct run_counts counts;
    diff_begin(diff, stored->runs, stored->sources, &stored->options);
    read = read &&
           store_read_counts(stored->stores[SIDE_NEW], stored->runs[SIDE_NEW].id, &counts, error);
    if (read && add_cases_of_old(diff, old, new) < counts.cases)
        add_cases_only_in_new(diff, old, new);
    diff_finish(diff);
    diff->kernels =
        kernel_change_of(&stored->sources[SIDE_OLD].kernels, &stored->sources[SIDE_NEW].kernels);
    read = case_reader_close(old, error) && read;
    return case_reader_close(new, error) && read && read_workload(stored, &diff->workload, error);
}

static bool read_page(struct store *store, struct page *page, struct error *error)
{
    /* The reader is opened first, so that all is read from one state of a growing run. */
    struct case_reader *reader = case_reader_open(store, page->run, READ_ROWS);
    bool read = store_read_counts(store, page->run->id, &page->counts, error) &&
                store_read_failures(store, page->run->id, &page->failures, error) &&
                store_read_kernels(store, page->run->id, &page->kernels, error) &&
                store_read_family_counts(store, page->run->id, &page->families, error);
    for (struct case_entry entry; read && case_reader_next(reader, &entry);) {
        struct conv_case conv = case_reader_case(reader);
        struct case_record record = case_reader_read(reader, &entry);
        survey_add_case(&page->survey, &conv, &record);
    }
    survey_finish(&page->survey);
    return case_reader_close(reader, error) && read;
}

/* `-o` beside `--db` is one slip from ruining a night's work. */
static bool is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool whole = fread(start, sizeof start, 1, file) == 1;
    fclose(file);
    return whole && memcmp(start, magic, sizeof magic) == 0;
}

bool stored_runs_check_output(const char *path, struct error *error)
{
    if (is_database(path))
        return error_set(error, ERROR_INPUT, "%s is a database; give -o another file", path);
    return output_file_check(path, error);
}

bool stored_runs_report(struct stored_runs *stored, const char *path, struct error *error)
{
    size_t last = stored->run_count - 1;
    struct page page = {.run = &stored->runs[last], .diff = last > 0 ? &stored->diff : NULL};
    struct text html = {0};
    bool read = (page.diff ? stored_runs_diff(stored, error)
                           : read_workload(stored, &stored->diff.workload, error)) &&
                read_page(stored->stores[last], &page, error);
    page.workload = stored->diff.workload;
    if (read)
        page_write(&page, &html);
    bool written = read && output_file_write(path, &html, error);
    text_free(&html);
    survey_free(&page.survey);
    run_failures_free(&page.failures);
    run_kernels_free(&page.kernels);
    free(page.families.items);
    return written;
}
