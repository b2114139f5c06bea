#include "report/summary.h"

#include "report/progress.h"
#include "report/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FINDINGS_SHOWN = 30, EXPECTED_SHOWN = 20, LINES_SHOWN = 8 };

bool summary_read(struct summary *summary, struct store *store, int64_t run, struct error *error)
{
    *summary = (struct summary){.rig_flags = "", .database_flag = ""};
    return store_read_run(store, run, &summary->run, error) &&
           store_read_counts(store, run, &summary->counts, error) &&
           store_read_findings(store, run, &summary->findings, error) &&
           store_read_omissions(store, run, &summary->omissions, error);
}

void summary_free(struct summary *summary)
{
    run_free(&summary->run);
    free(summary->findings.items);
    free(summary->omissions.items);
    *summary = (struct summary){0};
}

int64_t summary_judged(const struct summary *summary)
{
    int64_t judged = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        if (status_judged(status))
            judged += summary->counts.trials[status];
    return judged;
}

size_t summary_unexpected(const struct summary *summary)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->findings.count; i++)
        count += summary->findings.items[i].unexpected > 0;
    return count;
}

static void append_count(struct text *text, int64_t count, const char *noun)
{
    text_printf(text, "%s %s%s", label_count(count).text, noun, count == 1 ? "" : "s");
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
    append_count(text, summary->counts.cases, "case");
    text_append(text, ", ");
    append_count(text, trials, "trial");
    if (trials > 0) {
        text_append(text, ": ");
        progress_append_counts(text, summary->counts.trials, color);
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
    text_append(text, ".\n");
}

static void append_gap(struct text *text, int64_t count, const char *noun, const char *what)
{
    if (count == 0)
        return;
    text_append(text, "  ");
    append_count(text, count, noun);
    text_printf(text, " %s\n", what);
}

static void append_line(struct text *text, const char *before, const char *line)
{
    text_append(text, before);
    terminal_append_safe(text, line);
    text_append(text, "\n");
}

static void append_gaps(struct text *text, const struct summary *summary)
{
    const struct run *run = &summary->run;
    struct text gaps = {0};
    int64_t other_trials = 0;
    for (size_t i = 0; i < summary->omissions.count; i++) {
        const struct omission *omission = &summary->omissions.items[i];
        if (i >= LINES_SHOWN) {
            other_trials += omission->trials;
            continue;
        }
        text_append(&gaps, "  ");
        append_count(&gaps, omission->trials, "trial");
        text_printf(&gaps, " %s", status_name(omission->status));
        append_line(&gaps, *omission->reason ? ": " : "", omission->reason);
    }
    append_gap(&gaps, other_trials, "trial", "skipped or oom for other reasons");
    for (size_t i = 0; i < MIN(run->quarantine.count, LINES_SHOWN); i++)
        append_line(&gaps, "  quarantined: ", run->quarantine.items[i]);
    if (run->quarantine.count > LINES_SHOWN)
        append_gap(&gaps, (int64_t)(run->quarantine.count - LINES_SHOWN), "more rule",
                   "quarantined");
    append_gap(&gaps, summary->dropped.invalid, "combination", "dropped as invalid");
    append_gap(&gaps, summary->dropped.too_large, "case", "left out as too large for the target");
    append_gap(&gaps, summary->counts.pending_jobs, "job", "left for --resume");
    append_gap(&gaps, summary->effort.cut_short, "job", "unfinished when the time ran out");
    for (size_t i = 0; i < run->devices.count; i++) {
        if (!*run->devices.items[i].retired)
            continue;
        text_printf(&gaps, "  device %d", run->devices.items[i].number);
        append_line(&gaps, " was retired: ", run->devices.items[i].retired);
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

static void append_headline(struct text *text, const struct finding *finding)
{
    text_printf(text, "%" PRId64 ": %s", finding->id, status_name(finding->status));
    if (*finding->error_class) {
        text_append(text, " (");
        terminal_append_safe(text, finding->error_class);
        text_append(text, ")");
    }
    text_printf(text, " in %s %s%s, reach %s, ", op_name(finding->op), finding->family.name,
                finding->gapped ? " with gaps" : "", reach_name(finding->reach));
    append_count(text, finding->trials, "trial");
    if (finding->unexpected > 0 && finding->unexpected < finding->trials)
        text_printf(text, " (%s not expected)", label_count(finding->unexpected).text);
}

static void append_confirmation(struct text *text, const struct finding *finding)
{
    if (finding->confirmation == CONFIRMATION_ALONE)
        text_append(text, ", confirmed");
    else if (finding->confirmation == CONFIRMATION_ONE_GPU)
        text_printf(text, ", only on device %d: suspect its hardware", finding->only_device);
    else if (finding->confirmation == CONFIRMATION_COMPANY)
        text_append(text, ", unconfirmed: it failed only in company");
    else
        text_append(text, ", unconfirmed: it was not run again");
}

/* The device as a command on its node knows it. */
static int device_index(const struct run *run, int number)
{
    for (size_t i = 0; i < run->devices.count; i++)
        if (run->devices.items[i].number == number)
            return run->devices.items[i].environment.device;
    return 0;
}

static void append_reproducer(struct text *text, const struct summary *summary,
                              const struct finding *finding)
{
    const char *plan = finding->example_plan.name;
    if (finding->confirmation == CONFIRMATION_COMPANY) {
        /* One case alone would pass. */
        text_printf(text, "convfuzz sweep --like %s%s%s", summary->run.uuid, summary->database_flag,
                    summary->rig_flags);
        return;
    }
    text_printf(text, "convfuzz check %s", case_format(&finding->example).text);
    if (strcmp(plan, PLAN_HEURISTICS) != 0 && strcmp(plan, PLAN_COMPANY) != 0)
        text_printf(text, " --plans plan=%s", plan);
    int device = device_index(&summary->run, finding->example_device);
    if (device != 0 || finding->confirmation == CONFIRMATION_ONE_GPU)
        text_printf(text, " --devices %d", device);
    text_append(text, summary->rig_flags);
}

static void append_finding(struct text *text, const struct summary *summary,
                           const struct finding *finding, bool color)
{
    text_printf(text, "\n%sFinding ", color ? "\033[1m" : "");
    append_headline(text, finding);
    append_confirmation(text, finding);
    text_append(text, color ? "\033[0m\n" : "\n");
    if (*finding->example_detail)
        append_line(text, "  ", finding->example_detail);
    if (finding->confirmation == CONFIRMATION_COMPANY) {
        append_line(text, "  smallest case: ", case_format(&finding->example).text);
    }
    if (finding->confirmation == CONFIRMATION_COMPANY ||
        strcmp(finding->error_class, CLASS_COMPANY) == 0)
        text_printf(text, "  its company: convfuzz query finding %" PRId64 "%s\n", finding->id,
                    summary->database_flag);
    struct text command = {0};
    append_reproducer(&command, summary, finding);
    append_line(text, "  ", text_string(&command));
    text_free(&command);
}

static void append_findings(struct text *text, const struct summary *summary, bool color)
{
    const finding_list *findings = &summary->findings;
    size_t unexpected = summary_unexpected(summary);
    size_t expected = findings->count - unexpected;
    if (expected > 0)
        text_append(text, "\nExpected findings:\n");
    for (size_t i = 0; i < MIN(expected, EXPECTED_SHOWN); i++) {
        text_append(text, "  ");
        append_headline(text, &findings->items[unexpected + i]);
        text_append(text, "\n");
    }
    for (size_t i = 0; i < MIN(unexpected, FINDINGS_SHOWN); i++)
        append_finding(text, summary, &findings->items[i], color);

    if (unexpected > 0) {
        text_append(text, "\n");
        append_count(text, (int64_t)unexpected, expected > 0 ? "unexpected finding" : "finding");
        text_printf(text, "%s. To shrink %s: convfuzz bisect --finding %" PRId64 "%s%s\n",
                    unexpected > 1 ? ", worst reach first" : "", unexpected > 1 ? "one" : "it",
                    findings->items[0].id, summary->database_flag, summary->rig_flags);
    } else if (summary_judged(summary) > 0) {
        text_printf(text, "\nNo %sfindings%s.\n", expected > 0 ? "unexpected " : "",
                    summary->run.state == RUN_DONE ? "" : " so far");
    }
    if (unexpected > FINDINGS_SHOWN || expected > EXPECTED_SHOWN)
        text_printf(text, "Not all are shown. To list them: convfuzz query findings%s\n",
                    summary->database_flag);
}

void summary_print(const struct summary *summary, FILE *stream, bool color)
{
    struct text text = {0};
    append_totals(&text, summary, color);
    append_effort(&text, &summary->effort);
    append_gaps(&text, summary);
    append_findings(&text, summary, color);
    for (size_t i = 0; i < summary->effort.stalls.count; i++)
        append_stall(&text, &summary->effort.stalls.items[i]);
    fputs(text_string(&text), stream);
    text_free(&text);
}
