/* The diff for a terminal. Cases and commands are never wrapped, so that they can be copied. */

#include "report/diff/diff_output.h"

#include "base/terminal.h"
#include "report/common/facts.h"
#include "report/common/kernel_words.h"
#include "report/common/observation.h"
#include "report/diff/defect_change_words.h"
#include "report/workload/workload_words.h"

#include <string.h>

enum { KERNELS_SHOWN = 3 };
enum { GROUPS_SHOWN = 10, DEFECTS_SHOWN = 20, PARAGRAPHS_SHOWN = 5, SHORT_COMMAND = 60 };

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define PLAIN "\033[0m"

static const char *const tone_colors[TONE_COUNT] = {
    [TONE_REGRESSION] = "\033[1;31m",
    [TONE_UNKNOWN] = "\033[1;33m",
    [TONE_IMPROVEMENT] = "\033[1;32m",
    [TONE_NEUTRAL] = BOLD,
};

struct diff_printer {
    FILE *stream;
    const struct diff_style *style;
};

/* Everything goes through here, so that nothing stored can act on the terminal. */
__attribute__((format(printf, 3, 4))) static void print(const struct diff_printer *printer,
                                                        const char *color, const char *format, ...)
{
    struct text raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    terminal_append_safe(&safe, text_string(&raw));
    bool colored = color && printer->style->color;
    fprintf(printer->stream, "%s%s%s", colored ? color : "", text_string(&safe),
            colored ? PLAIN : "");
    text_free(&raw);
    text_free(&safe);
}

static void end_line(const struct diff_printer *printer)
{
    fputc('\n', printer->stream);
}

static const char *or_none(const struct text *text)
{
    return text->length > 0 ? text->data : "none";
}

static void print_environments(const struct diff_printer *printer, const struct facts facts[],
                               bool host)
{
    const struct facts *old = &facts[SIDE_OLD], *new = &facts[SIDE_NEW];
    bool any = false;
    for (enum fact fact = FACT_CUDNN; fact < FACT_COUNT; fact++) {
        if (!facts_differ(old, new, fact))
            continue;
        print(printer, NULL, "  %-14s %s -> %s", fact_title(fact), or_none(&old->of[fact]),
              or_none(&new->of[fact]));
        end_line(printer);
        any = true;
    }
    if (host) {
        print(printer, NULL, "  %-14s host: no GPU or cuDNN was tested", fact_title(FACT_TARGET));
        end_line(printer);
    } else if (!any) {
        print(printer, NULL, "  %-14s the same: cuDNN %s, driver %s, %s", "Environment",
              or_none(&new->of[FACT_CUDNN]), or_none(&new->of[FACT_DRIVER]),
              or_none(&new->of[FACT_GPU]));
        end_line(printer);
    }
}

static void print_runs(const struct diff_printer *printer, const struct diff *diff)
{
    struct facts facts[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        facts[side] = facts_of_run(diff->runs[side]);
        print(printer, NULL, "  %-14s %s ", side_name(side), diff->runs[side]->name);
        print(printer, DIM, "(%s, %s)", diff->runs[side]->started,
              text_string(&facts[side].of[FACT_STATE]));
        end_line(printer);
    }
    print_environments(printer, facts,
                       run_environment(diff->runs[SIDE_NEW])->target == TARGET_HOST);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < facts[side].cautions.count; i++) {
            print(printer, NULL, "  %-14s %s %s", "Note", side_name(side),
                  facts[side].cautions.items[i]);
            end_line(printer);
        }
        facts_free(&facts[side]);
    }
}

static void print_line(const struct diff_printer *printer, const char *color, const char *label,
                       const char *text)
{
    print(printer, color, "      %-8s %s", label, text);
    end_line(printer);
}

static void print_defect(const struct diff_printer *printer, const struct diff *diff,
                         const struct defect_change *change, bool in_full)
{
    struct defect_change_words words = defect_change_words_of(diff, change);
    print(printer, BOLD, "  %s", words.defect.name);
    print(printer, NULL, ": %s", words.defect.title);
    if (words.standing.length > 0)
        print(printer, NULL, " (%s)", words.standing.data);
    end_line(printer);
    if (in_full) {
        for (size_t i = 0; i < words.lines.count; i++)
            print_line(printer, NULL, words.lines.items[i].label, words.lines.items[i].text.data);
        struct text smallest = {0};
        case_describe(&defect_change_first_effect(change)->sample.example, &smallest);
        print_line(printer, NULL, "smallest", smallest.data);
        print_line(printer, DIM, "more", words.command.data);
        text_free(&smallest);
    } else {
        print(printer, NULL, "      when %s; %s", words.defect.when, words.brief.data);
        bool fits = words.command.length <= SHORT_COMMAND;
        if (!fits)
            end_line(printer);
        print(printer, DIM, "%smore: %s", fits ? "; " : "      ", words.command.data);
        end_line(printer);
    }
    defect_change_words_free(&words);
}

static void print_remainder(const struct diff_printer *printer, size_t count)
{
    if (count == 0)
        return;
    print(printer, NULL, "  and %zu more, which --all shows", count);
    end_line(printer);
}

/* No defect that decides the verdict is ever left out. */
static void print_fate(const struct diff_printer *printer, const struct diff *diff, enum fate fate)
{
    size_t count, shown = 0;
    const struct defect_change *changes = defect_changes_with_fate(&diff->defects, fate, &count);
    if (count == 0)
        return;
    end_line(printer);
    print(printer, tone_colors[fate_tone(diff, fate)], "%s: %zu defect%s", fate_traits(fate)->title,
          count, PLURAL(count));
    end_line(printer);
    bool all = printer->style->all;
    for (; shown < count && (all || shown < DEFECTS_SHOWN || changes[shown].regression); shown++)
        print_defect(printer, diff, &changes[shown],
                     all || (fate != FATE_UNCHANGED && shown < PARAGRAPHS_SHOWN));
    print_remainder(printer, count - shown);
}

static void print_defects(const struct diff_printer *printer, const struct diff *diff)
{
    if (diff->defects.count == 0)
        return;
    struct text counts = {0};
    defect_changes_count(diff, &counts);
    print(printer, BOLD, "Defects: %s", counts.data);
    end_line(printer);
    text_free(&counts);
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        print_fate(printer, diff, fate);
    end_line(printer);
    print(printer, BOLD, "Runs:"); /* or they would read as more of the last list */
    end_line(printer);
}

static void print_triage_commands(const struct diff_printer *printer, const struct diff *diff)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!diff->lacks_defects[side])
            continue;
        struct text command = {0};
        diff_append_triage_command(diff, side, &command);
        print(printer, NULL, "%s has failures with no defect yet. To sort them out: %s",
              side_name(side), command.data);
        end_line(printer);
        text_free(&command);
    }
}

static void print_group(const struct diff_printer *printer, const struct diff *diff,
                        const struct diff_group *group)
{
    struct group_words words = group_words_of(diff, group);
    print(printer, NULL, "  ");
    if (group_has_plan(group))
        print(printer, NULL, "%-10s ", reach_name(group->key.reach));
    print(printer, BOLD, "%s", text_string(&words.subject));
    print(printer, NULL, ", %s%s", label_cases(group->tally.cases).text,
          group->key.expected ? ", expected" : "");
    if (words.detail.length > 0)
        print(printer, NULL, " (%s)", text_string(&words.detail));
    if (words.reaches.length > 0)
        print(printer, NULL, "; %s", words.reaches.data);
    end_line(printer);
    print(printer, NULL, "      smallest: %s", case_format(&group->example).text);
    end_line(printer);
    print(printer, DIM, "      %s", text_string(&words.command));
    end_line(printer);
    group_words_free(&words);
}

static void print_kind(const struct diff_printer *printer, const struct diff *diff,
                       enum change_kind kind)
{
    const struct change_traits *traits = change_traits(kind);
    const struct group_list *list = printer->style->all ? &diff->groups : &diff->rest;
    size_t count;
    const struct diff_group *groups = group_list_of_kind(list, kind, &count);
    if (count == 0)
        return;
    end_line(printer);
    print(printer, tone_colors[group_list_tone(list, kind)], "%s: %s", traits->title,
          label_cases(list->kinds[kind].cases).text);
    end_line(printer);
    size_t shown = printer->style->all ? count : MIN(count, (size_t)GROUPS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        print_group(printer, diff, &groups[i]);
    print_remainder(printer, count - shown);
}

static void print_kernels_of(const struct diff_printer *printer, const struct kernel_change *change,
                             enum side side)
{
    bool all = printer->style->all;
    size_t count = change->only[side].count,
           shown = all ? count : MIN(count, (size_t)KERNELS_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const struct run_kernel *kernel = &change->only[side].items[i];
        struct text name = {0};
        kernel_append_short_name(kernel->name, &name);
        print(printer, NULL, "  %s  %s", kernel_change_verb(side),
              all ? kernel->name : text_string(&name));
        print(printer, DIM, " (%s of %s failed)", label_count(kernel->failed).text,
              label_count(kernel->trials).text);
        end_line(printer);
        text_free(&name);
    }
    print_remainder(printer, count - shown);
}

static void print_kernels(const struct diff_printer *printer, const struct kernel_change *change)
{
    int64_t came = (int64_t)change->only[SIDE_NEW].count,
            went = (int64_t)change->only[SIDE_OLD].count;
    if (came + went == 0)
        return;
    end_line(printer);
    print(printer, BOLD, "Kernels: %s -> %s: %s came, %s went",
          label_count((int64_t)change->reached[SIDE_OLD]).text,
          label_count((int64_t)change->reached[SIDE_NEW]).text, label_count(came).text,
          label_count(went).text);
    end_line(printer);
    print_kernels_of(printer, change, SIDE_NEW);
    print_kernels_of(printer, change, SIDE_OLD);
}

void diff_write_table(const struct diff *diff, const struct diff_style *style, FILE *stream)
{
    const struct diff_printer *printer = &(struct diff_printer){stream, style};
    print(printer, tone_colors[diff_tone(diff)], "%s", verdict_word(diff->verdict));
    print(printer, BOLD, ": %s", text_string(&diff->summary));
    end_line(printer);
    end_line(printer);
    struct text workload = {0};
    workload_append_table(&diff->workload, style->all, &workload);
    fputs(text_string(&workload), stream);
    text_free(&workload);
    print_defects(printer, diff);
    print_runs(printer, diff);
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        print_kind(printer, diff, kind);
    print_kernels(printer, &diff->kernels);

    struct text gate = {0};
    diff_describe_gate(diff, &gate);
    end_line(printer);
    print_triage_commands(printer, diff);
    print(printer, DIM, "%s", text_string(&gate));
    end_line(printer);
    text_free(&gate);
}
