/* The defects on one screen: each has a line, and the first new ones have a paragraph. */

#include "report/sweep/summary_parts.h"

#include "base/terminal.h"
#include "report/common/kernel_words.h"
#include "report/common/observation.h"
#include "report/workload/workload_words.h"

#include <inttypes.h>
#include <string.h>

enum {
    SCREEN_LINES = 36,   /* what paragraphs may bring the list to */
    PARAGRAPH_LINES = 5, /* with the blank one, and without kernels or notes */
    PARAGRAPHS_AT_LEAST = 3,
    LINES_AT_MOST = 24, /* of the defects that have no paragraph */
    FIRST_COLUMN = 44,  /* of a paragraph, after its labels */
    NAME_COLUMN_MAX = 28,
};

/* Appends `first`, and then spaces up to a paragraph's second column. */
static void append_first_column(struct text *text, const char *label, const char *first)
{
    text_printf(text, "  %-8s ", label);
    size_t start = text->length;
    terminal_append_safe(text, first);
    text_printf(text, "%*s", MAX(FIRST_COLUMN - (int)(text->length - start), 3), "");
}

static void append_paragraph(struct text *text, const struct summary *summary,
                             const struct run_defect *found, const struct defect_words *words,
                             bool color)
{
    text_append(text, color ? "\n\033[1m" : "\n");
    terminal_append_safe(text, words->name);
    text_append(text, ": ");
    terminal_append_safe(text, words->title);
    text_append(text, color ? "\033[0m\n" : "\n");

    struct text line = {0};
    append_first_column(text, "when", words->when);
    text_printf(&line, "%s%s%s   %s", text_string(&words->share),
                words->extent.length ? ", in " : "", text_string(&words->extent),
                text_string(&words->standing));
    summary_append_line(text, "", line.data);

    append_first_column(text, "reaches", text_string(&words->reaches));
    text_clear(&line);
    workload_describe_defect(&summary->workload, words->name, &line);
    if (line.length > 0) {
        summary_append_line(text, "", line.data);
        append_first_column(text, "", "");
        text_clear(&line);
    }
    summary_append_stored_command(&line, summary, "query defect", found->id);
    summary_append_line(text, "more: ", line.data);

    text_append(text, "  smallest ");
    case_describe(words->smallest, text);
    text_append(text, "\n");
    text_clear(&line);
    kernel_describe_defect(&summary->kernels, found->id, &line);
    if (line.length > 0)
        summary_append_line(text, "  kernels  ", line.data);
    for (size_t i = 0; i < words->notes.count; i++) {
        text_printf(text, "  note     %s", text_string(&words->notes.items[i].tag));
        summary_append_line(text, ": ", text_string(&words->notes.items[i].detail));
    }
    if (found->evidence.company_finding) {
        text_clear(&line);
        summary_append_stored_command(&line, summary, "query finding",
                                      found->evidence.company_finding);
        summary_append_line(text, "  company  ", line.data);
    }
    text_free(&line);
}

/* A line that wrapped would cost the screen another. */
static void cut_to_width(struct text *line, int width)
{
    static const char dots[] = "...";
    if (width <= (int)strlen(dots) || line->length <= (size_t)width)
        return;
    line->length = (size_t)width - strlen(dots);
    while ((line->data[line->length] & 0xc0) == 0x80) /* inside a UTF-8 character */
        line->length--;
    text_append(line, dots);
}

struct column_widths {
    int id, name, trials;
};

static struct column_widths measure(const struct run_defect *defects, size_t count)
{
    struct column_widths widths = {0};
    for (const struct run_defect *found = defects; found < defects + count; found++) {
        widths.id = MAX(widths.id, snprintf(NULL, 0, "%" PRId64, found->id));
        widths.name = MAX(widths.name, (int)MIN(strlen(found->defect.name), NAME_COLUMN_MAX));
        widths.trials = MAX(widths.trials, (int)strlen(label_count(found->trials).text));
    }
    return widths;
}

static void append_one_line(struct text *text, const struct workload *workload,
                            const struct run_defect *found, const struct defect_words *words,
                            struct column_widths widths, int width)
{
    struct text raw = {0}, line = {0};
    text_printf(&raw, "  %*" PRId64 "  %-*s  %-9s  %*s trial%-1s  ", widths.id, found->id,
                widths.name, words->name, reach_name(found->example_plan.reach), widths.trials,
                label_count(found->trials).text, PLURAL(found->trials));
    for (size_t i = 0; i < words->notes.count; i++)
        text_printf(&raw, "[%s] ", text_string(&words->notes.items[i].tag));
    if (workload->is_users) {
        text_append(&raw, "[");
        workload_describe_defect(workload, words->name, &raw);
        text_append(&raw, "] ");
    }
    text_append(&raw, words->title);
    if (defect_is_news(found) && words->rule_text.length)
        text_printf(&raw, "; when %s", words->when);
    terminal_append_safe(&line, raw.data);
    cut_to_width(&line, width);
    text_printf(text, "%s\n", line.data);
    text_free(&raw);
    text_free(&line);
}

static const char *heading_of(const struct run_defect *found)
{
    if (found->unexpected == 0)
        return "Expected:";
    return defect_is_news(found) ? "Also new:"
                                 : "Known (--expect known excuses those of the catalogue):";
}

static void append_lines(struct text *text, const struct summary *summary, size_t first, int width)
{
    const run_defect_list *defects = &summary->failures.defects;
    size_t shown = MIN(defects->count - first, LINES_AT_MOST);
    struct column_widths widths = measure(defects->items + first, shown);
    const char *heading = NULL;
    for (size_t i = first; i < first + shown; i++) {
        const struct run_defect *found = &defects->items[i];
        if (heading != heading_of(found))
            text_printf(text, "%s%s\n", heading ? "" : "\n", heading_of(found));
        heading = heading_of(found);
        struct defect_words words = defect_words_of(found, &summary->run);
        append_one_line(text, &summary->workload, found, &words, widths, width);
        defect_words_free(&words);
    }
    if (first + shown == defects->count)
        return;
    text_printf(text, "  and %zu more: ", defects->count - first - shown);
    summary_append_stored_command(text, summary, "query defects", summary->run.id);
    text_append(text, "\n");
}

/* Returns how many defects it gave a paragraph. */
static size_t append_paragraphs(struct text *text, const struct summary *summary, bool color)
{
    const run_defect_list *defects = &summary->failures.defects;
    size_t count = 0, lines = 0;
    for (; count < defects->count && defect_is_news(&defects->items[count]); count++) {
        struct defect_words words = defect_words_of(&defects->items[count], &summary->run);
        lines += PARAGRAPH_LINES + words.notes.count + (summary->kernels.of_defects.count > 0) +
                 (defects->items[count].evidence.company_finding != 0);
        size_t others = MIN(defects->count - count - 1, LINES_AT_MOST);
        bool fits = count < PARAGRAPHS_AT_LEAST || lines + others <= SCREEN_LINES;
        if (fits)
            append_paragraph(text, summary, &defects->items[count], &words, color);
        defect_words_free(&words);
        if (!fits)
            break;
    }
    return count;
}

/* Those of the worst defect that can be run again, as a pattern for the others. */
static void append_commands(struct text *text, const struct summary *summary)
{
    const run_defect_list *defects = &summary->failures.defects;
    const struct run_defect *found = defects->items, *end = found + defects->count;
    while (found < end && !defect_may_run_again(found))
        found++;
    struct text line = {0};
    if (!defect_is_news(defects->items)) {
        summary_append_stored_command(&line, summary, "query defect", defects->items[0].id);
        summary_append_line(text, "For more on one: ", line.data);
        text_clear(&line);
    }
    if (found < end && found->unexpected > 0) {
        text_printf(&line, "To reproduce %s: ", found->defect.name);
        summary_append_defect_command(&line, summary, found);
        summary_append_line(text, "", line.data);
        text_clear(&line);
        summary_append_stored_command(&line, summary, "bisect --defect", found->id);
        text_append(&line, text_string(&summary->reproduce_flags));
        if (defect_shows_alone(found))
            summary_append_line(text, "To write it up: ", line.data);
    }
    text_free(&line);
}

static void append_stray_crashes(struct text *text, const struct summary *summary)
{
    const run_defect_list *crashes = &summary->failures.stray_crashes;
    for (size_t i = 0; i < crashes->count; i++) {
        struct text command = {0};
        summary_append_defect_command(&command, summary, &crashes->items[i]);
        summary_append_line(text,
                            "Triage also met a crash, outside the run's cases: ", command.data);
        text_free(&command);
    }
}

void summary_append_defects(struct text *text, const struct summary *summary, struct screen screen)
{
    const run_defect_list *defects = &summary->failures.defects;
    if (defects->count == 0)
        return;
    append_lines(text, summary, append_paragraphs(text, summary, screen.color), screen.width);
    text_append(text, "\n");
    defect_words_count(defects, text);
    text_append(text, ".\n");
    append_commands(text, summary);
    append_stray_crashes(text, summary);
}
