#include "workflow/review.h"

#include "report/facts.h"
#include "store/case_reader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool review_open(struct review *review, const char *const *references, size_t count,
                 const char *default_path, struct error *error)
{
    *review = (struct review){0};
    for (size_t i = 0; i < count; i++) {
        review->stores[i] = store_open_run(references[i], default_path, &review->runs[i], error);
        if (!review->stores[i])
            return false;
        review->run_count++;
    }
    const struct run *old = &review->runs[SIDE_OLD], *new = &review->runs[SIDE_NEW];
    if (old->devices.count > 0 && new->devices.count > 0 &&
        run_environment(old)->target != run_environment(new)->target)
        return error_set(error, ERROR_INPUT,
                         "'%s' ran on the %s target and '%s' on the %s target, so they cannot be "
                         "compared",
                         old->name, target_name(run_environment(old)->target), new->name,
                         target_name(run_environment(new)->target));
    return true;
}

void review_close(struct review *review)
{
    diff_free(&review->diff);
    for (size_t i = 0; i < review->run_count; i++) {
        run_free(&review->runs[i]);
        store_close(review->stores[i]);
    }
}

bool review_diff(struct review *review, const struct diff_options *options, struct error *error)
{
    struct diff *diff = &review->diff;
    struct case_reader *old = case_reader_open(review->stores[SIDE_OLD], &review->runs[SIDE_OLD]);
    struct case_reader *new = case_reader_open(review->stores[SIDE_NEW], &review->runs[SIDE_NEW]);
    diff_begin(diff, &review->runs[SIDE_OLD], &review->runs[SIDE_NEW], options);

    struct conv_case conv;
    while (case_reader_next(old, &conv))
        if (diff_wants_case(diff, &conv))
            diff_add_case(
                diff, &conv,
                (struct case_record[]){case_reader_read(old, &conv), case_reader_read(new, &conv)});
    while (case_reader_next(new, &conv))
        if (diff_wants_case(diff, &conv) && !case_reader_has(old, &conv))
            diff_add_case(diff, &conv, (struct case_record[]){{0}, case_reader_read(new, &conv)});

    diff_finish(diff);
    bool old_read = case_reader_close(old, error);
    return case_reader_close(new, error) && old_read;
}

static bool read_page(struct store *store, struct page *page, struct error *error)
{
    /* The reader is opened first, so that all is read from one state of a growing run. */
    struct case_reader *reader = case_reader_open(store, page->run);
    bool read = store_read_counts(store, page->run->id, &page->counts, error) &&
                store_read_findings(store, page->run->id, &page->findings, error) &&
                store_read_family_counts(store, page->run->id, &page->families, error);
    struct conv_case conv;
    while (read && case_reader_next(reader, &conv)) {
        struct case_record record = case_reader_read(reader, &conv);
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

static bool write_file(const char *path, const struct text *html, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        fputs(text_string(html), stdout);
        return true;
    }
    FILE *file = fopen(path, "we");
    if (!file)
        return error_set(error, ERROR_INPUT, "cannot write %s: %s", path, strerror(errno));
    bool written = fputs(text_string(html), file) >= 0;
    if (fclose(file) != 0 || !written)
        return error_set(error, ERROR_UNABLE, "cannot write %s: %s", path, strerror(errno));
    return true;
}

bool review_check_output(const char *path, struct error *error)
{
    if (is_database(path))
        return error_set(error, ERROR_INPUT, "%s is a database; give -o another file", path);
    return true;
}

bool review_report(struct review *review, const struct diff_options *options, const char *path,
                   struct error *error)
{
    size_t last = review->run_count - 1;
    struct page page = {.run = &review->runs[last], .diff = last > 0 ? &review->diff : NULL};
    struct text html = {0};
    bool read = (!page.diff || review_diff(review, options, error)) &&
                read_page(review->stores[last], &page, error);
    if (read)
        page_write(&page, &html);
    bool written = read && write_file(path, &html, error);
    text_free(&html);
    survey_free(&page.survey);
    free(page.findings.items);
    free(page.families.items);
    return written;
}
