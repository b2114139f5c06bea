#include "report/sweep/summary.h"

#include "base/terminal.h"
#include "report/common/commands.h"
#include "report/sweep/progress.h"
#include "report/sweep/summary_parts.h"
#include "report/workload/workload_read.h"
#include "report/workload/workload_words.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OMISSIONS_SHOWN = 5, QUARANTINE_SHOWN = 10 };

bool summary_read(struct summary *summary, struct store *store, int64_t run, struct error *error)
{
    *summary = (struct summary){.database = memory_copy_string(store_path(store))};
    if (!store_read_run(store, run, &summary->run, error))
        return false;
    commands_append_run_options(&summary->reproduce_flags, &summary->run);
    return store_read_counts(store, run, &summary->counts, error) &&
           store_read_failures(store, run, &summary->failures, error) &&
           store_read_kernels(store, run, &summary->kernels, error) &&
           store_read_omissions(store, run, &summary->omissions, error) &&
           workload_read(&summary->workload, (struct workload_run){store, &summary->run}, NULL,
                         error);
}

void summary_free(struct summary *summary)
{
    run_free(&summary->run);
    run_failures_free(&summary->failures);
    run_kernels_free(&summary->kernels);
    free(summary->omissions.items);
    workload_free(&summary->workload);
    free(summary->database);
    text_free(&summary->reproduce_flags);
    *summary = (struct summary){0};
}

static void append_environment(struct text *text, const struct run *run)
{
    if (run->devices.count == 0)
        return;
    const struct environment *first = &run->devices.items[0].environment;
    if (first->target == TARGET_HOST) {
        text_append(text, "Target: host, a stand-in on the CPU. No GPU or cuDNN was tested.\n");
        return;
    }
    bool alike = true;
    for (size_t i = 1; i < run->devices.count; i++)
        alike = alike && strcmp(run->devices.items[i].environment.gpu, first->gpu) == 0;
    text_printf(text, "Target: cuDNN %s, driver %s, %zu x ", first->cudnn, first->driver,
                run->devices.count);
    terminal_append_safe(text, alike ? first->gpu : "GPUs of several models");
    text_append(text, ".\n");
}

static void append_totals(struct text *text, const struct summary *summary, bool color)
{
    const struct run *run = &summary->run;
    text_append(text, "Run ");
    terminal_append_safe(text, run->name);
    text_printf(text, " (id %" PRId64, run->id);
    if (run->shard_count > 0)
        text_printf(text, ", shard %d/%d", run->shard_index, run->shard_count);
    /* It is still marked as running if its end could not be written. */
    text_printf(text, "): %s after %s.\n",
                run->state == RUN_RUNNING ? "stopped" : run_state_name(run->state),
                label_duration(run->spent_seconds).text);
    append_environment(text, run);
    if (run->injected)
        text_append(text, "Failures were injected on purpose, with --inject.\n");

    int64_t trials = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        trials += summary->counts.trials[status];
    summary_append_count(text, summary->counts.cases, "case");
    text_append(text, ", ");
    summary_append_count(text, trials, "trial");
    if (trials > 0) {
        text_append(text, ": ");
        progress_append_counts(text, summary->counts.trials, color);
    }
    if (summary->kernels.reached.count > 0) {
        text_append(text, ". Reached ");
        summary_append_count(text, (int64_t)summary->kernels.reached.count, "kernel");
    }
    text_append(text, ".\n");
}

static void append_rate(struct text *text, int64_t count, double seconds)
{
    double rate = (double)count / seconds;
    if (rate < 10)
        text_printf(text, "%.2g", rate);
    else
        text_append(text, label_count(llround(rate)).text);
}

static void append_effort(struct text *text, const struct effort *effort)
{
    if (effort->judged == 0)
        return;
    text_append(text, "Checked ");
    append_rate(text, effort->judged, effort->sweeping_seconds);
    text_append(text, " trials/s and ");
    append_rate(text, effort->cases, effort->sweeping_seconds);
    text_printf(text, " cases/s for %s", label_duration(effort->sweeping_seconds).text);
    if (effort->confirming_seconds > 0)
        text_printf(text, ", then confirmed findings for %s",
                    label_duration(effort->confirming_seconds).text);
    if (effort->probes > 0) {
        text_append(text, ". Triage took ");
        summary_append_count(text, effort->probes, "probe");
        text_printf(text, ", and %s at the end", label_duration(effort->triage_seconds).text);
    }
    text_append(text, ".\n");
}

static void append_gap(struct text *text, int64_t count, const char *noun, const char *what)
{
    if (count == 0)
        return;
    text_append(text, "  ");
    summary_append_count(text, count, noun);
    text_printf(text, " %s\n", what);
}

static bool has_word(const char *words, const char *word, size_t length)
{
    for (const char *at = words; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == length && strncmp(at, word, length) == 0)
            return true;
    return false;
}

/* A rule is widened by adding another with fewer words. */
static bool was_widened(const struct run *run, size_t position)
{
    for (size_t i = position + 1; i < run->quarantine.count; i++) {
        const char *at = run->quarantine.items[i];
        while (*at && has_word(run->quarantine.items[position], at, strcspn(at, " "))) {
            at += strcspn(at, " ");
            at += *at == ' ';
        }
        if (!*at)
            return true;
    }
    return false;
}

static void append_quarantine(struct text *text, const struct run *run)
{
    int64_t count = 0;
    for (size_t i = 0; i < run->quarantine.count; i++)
        if (!was_widened(run, i) && ++count <= QUARANTINE_SHOWN)
            summary_append_line(text, "  quarantined: ", run->quarantine.items[i]);
    append_gap(text, MAX(count - QUARANTINE_SHOWN, 0), "more rule", "quarantined");
}

/* In percent. */
static double share_of_trials(const struct summary *summary, int64_t trials)
{
    int64_t total = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        total += summary->counts.trials[status];
    return 100 * (double)trials / (double)MAX(total, 1);
}

static void append_gaps(struct text *text, const struct summary *summary)
{
    const struct run *run = &summary->run;
    struct text gaps = {0};
    int64_t other_trials = 0;
    for (size_t i = 0; i < summary->omissions.count; i++) {
        const struct omission *omission = &summary->omissions.items[i];
        if (i >= OMISSIONS_SHOWN) {
            other_trials += omission->trials;
            continue;
        }
        text_append(&gaps, "  ");
        summary_append_count(&gaps, omission->trials, "trial");
        text_printf(&gaps, " %s", status_name(omission->status));
        if (strcmp(omission->reason, REASON_SLOW) == 0)
            text_printf(&gaps, " (%.1f%% of all)", share_of_trials(summary, omission->trials));
        summary_append_line(&gaps, *omission->reason ? ": " : "", omission->reason);
    }
    append_gap(&gaps, other_trials, "trial", "skipped or oom for other reasons");
    append_quarantine(&gaps, run);
    append_gap(&gaps, summary->dropped.invalid, "combination", "dropped as invalid");
    append_gap(&gaps, summary->dropped.too_large, "case", "left out as too large for the target");
    append_gap(&gaps, summary->counts.pending_jobs, "job", "left for --resume");
    append_gap(&gaps, summary->effort.cut_short, "job", "unfinished when the time ran out");
    for (size_t i = 0; i < run->devices.count; i++) {
        if (!*run->devices.items[i].retired)
            continue;
        text_printf(&gaps, "  device %d", run->devices.items[i].number);
        summary_append_line(&gaps, " was retired: ", run->devices.items[i].retired);
    }
    if (gaps.length > 0)
        text_printf(text, "\nNot judged:\n%s", text_string(&gaps));
    text_free(&gaps);
}

static void append_stall(struct text *text, const struct stall *stall)
{
    text_printf(text,
                "\nDevice %d may have hung. In flight at the end, the likeliest cause first:\n",
                stall->device);
    for (const char *line = stall->steps; *line; line = strchr(line, '\n') + 1)
        text_printf(text, "  %.*s\n", (int)strcspn(line, "\n"), line);
}

static void write_table(const struct summary *summary, bool with_totals, FILE *stream)
{
    struct screen screen = {terminal_has_color(stream), terminal_width(stream)};
    struct text text = {0};
    if (with_totals) {
        workload_append_table(&summary->workload, false, &text);
        append_totals(&text, summary, screen.color);
        append_effort(&text, &summary->effort);
        append_gaps(&text, summary);
    }
    summary_append_defects(&text, summary, screen);
    summary_append_findings(&text, summary, screen);
    for (size_t i = 0; i < summary->effort.stalls.count; i++)
        append_stall(&text, &summary->effort.stalls.items[i]);
    const char *table = text_string(&text);
    fputs(table + (*table == '\n'), stream);
    text_free(&text);
}

void summary_print(const struct summary *summary, enum summary_format format, FILE *stream)
{
    if (format == SUMMARY_JSON)
        summary_write_json(summary, stream);
    else if (format == SUMMARY_JUNIT)
        summary_write_junit(summary, stream);
    else
        write_table(summary, true, stream);
}

bool summary_print_defects(struct store *store, int64_t run, enum summary_format format,
                           FILE *stream, bool *found, struct error *error)
{
    struct summary summary;
    bool read = summary_read(&summary, store, run, error);
    if (read && format == SUMMARY_TABLE)
        write_table(&summary, false, stream);
    else if (read)
        summary_print(&summary, format, stream);
    *found = run_failures_any_unexpected(&summary.failures);
    summary_free(&summary);
    return read;
}
