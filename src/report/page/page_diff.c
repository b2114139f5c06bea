#include "report/page/page_internal.h"

#include "report/common/facts.h"
#include "report/diff/defect_change_words.h"
#include "report/diff/diff_output.h"

enum { KIND_BYTES = 30000, GROUPS_OPEN = 3, FATE_BYTES = 60000, DEFECTS_OPEN = 6 };

static void write_defect(const struct diff *diff, const struct defect_change *change, bool open,
                         struct text *html)
{
    const struct affected_cases *first = defect_change_first_effect(change);
    struct defect_change_words words = defect_change_words_of(diff, change);
    markup_printf(html, "<details class=\"defect\"%s><summary>", open ? " open" : "");
    page_reach(html, first->sample.reach);
    markup_printf(html, "<span class=\"what\"><b>%s</b> <span class=\"text\">%s</span>",
                  words.defect.name, words.defect.title);
    if (words.standing.length > 0)
        markup_printf(html, " <span class=\"flag\">%s</span>", words.standing.data);
    markup_printf(html, "</span><span class=\"count\">%s</span></summary><div class=\"body\">",
                  label_cases(first->cases).text);
    for (size_t i = 0; i < words.lines.count; i++) {
        const struct labelled_line *line = &words.lines.items[i];
        markup_printf(html, "<p class=\"case\"><span class=\"label\">%s</span> ", line->label);
        if (i == 0)
            markup_printf(html, "<span><code class=\"rule\">%s</code></span></p>", line->text.data);
        else
            markup_printf(html, "<span class=\"text\">%s</span></p>", line->text.data);
    }
    page_field(html, "Workaround", defect_change_cause(change)->found.defect.workaround);
    page_example(html, &first->sample.example, text_string(&words.command));
    markup_printf(html, "</div></details>\n");
    defect_change_words_free(&words);
}

static void write_rest(size_t count, struct text *html)
{
    if (count > 0)
        markup_printf(
            html,
            "<p class=\"more\">And %s more, which <code>convfuzz diff --all</code> lists.</p>",
            label_count((int64_t)count).text);
    markup_printf(html, "</div>\n");
}

static void write_fate(const struct diff *diff, enum fate fate, struct text *html)
{
    size_t count, shown = 0;
    const struct defect_change *changes = defect_changes_with_fate(&diff->defects, fate, &count);
    if (count == 0)
        return;
    markup_printf(html,
                  "<div class=\"card %s\" id=\"defects-%s\"><h3>%s"
                  " <span class=\"count\">%zu defect%s</span></h3>\n",
                  page_tone(fate_tone(diff, fate)), fate_traits(fate)->name,
                  fate_traits(fate)->title, count, PLURAL(count));
    for (size_t end = html->length + FATE_BYTES; shown < count && html->length < end; shown++)
        write_defect(diff, &changes[shown], shown < DEFECTS_OPEN && changes[shown].regression,
                     html);
    write_rest(count - shown, html);
}

static void write_group(const struct diff *diff, const struct diff_group *group, bool open,
                        struct text *html)
{
    struct group_words words = group_words_of(diff, group);
    markup_printf(html, "<details%s><summary>", open ? " open" : "");
    if (group_has_plan(group))
        page_reach(html, group->key.reach);
    markup_printf(html, "<span class=\"what\"><b>%s</b> ", text_string(&words.subject));
    if (group->key.expected)
        markup_printf(html, "<span class=\"tag\">expected</span> ");
    markup_printf(html, "<span class=\"soft\">%s</span></span><span class=\"count\">%s</span>",
                  text_string(&words.detail), label_cases(group->tally.cases).text);
    markup_printf(html, "</summary><div class=\"body\">");
    page_field(html, "Reaches", words.reaches.data);
    page_example(html, &group->example, text_string(&words.command));
    markup_printf(html, "</div></details>\n");
    group_words_free(&words);
}

static void write_kind(const struct diff *diff, enum change_kind kind, struct text *html)
{
    const struct change_traits *traits = change_traits(kind);
    size_t count, shown = 0;
    const struct diff_group *groups = group_list_of_kind(&diff->rest, kind, &count);
    if (count == 0)
        return;
    markup_printf(html,
                  "<div class=\"card %s\" id=\"%s\"><h3>%s <span class=\"count\">%s</span></h3>\n",
                  page_tone(group_list_tone(&diff->rest, kind)), traits->name, traits->title,
                  label_cases(diff->rest.kinds[kind].cases).text);
    for (size_t end = html->length + KIND_BYTES; shown < count && html->length < end; shown++) {
        write_group(diff, &groups[shown],
                    shown < GROUPS_OPEN && group_is_regression(&groups[shown]), html);
    }
    write_rest(count - shown, html);
}

static void write_figures(const struct diff *diff, struct text *html)
{
    markup_printf(html, "<ul class=\"figures\">");
    for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
        size_t count;
        if (defect_changes_with_fate(&diff->defects, fate, &count))
            markup_printf(
                html, "<li class=\"%s\"><a href=\"#defects-%s\"><b>%zu</b> defect%s %s</a></li>",
                page_tone(fate_tone(diff, fate)), fate_traits(fate)->name, count, PLURAL(count),
                fate_traits(fate)->words);
    }
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        const struct change_traits *traits = change_traits(kind);
        int64_t cases = diff->rest.kinds[kind].cases;
        if (cases > 0)
            markup_printf(html, "<li class=\"%s\"><a href=\"#%s\"><b>%s</b> case%s: %s</a></li>",
                          page_tone(group_list_tone(&diff->rest, kind)), traits->name,
                          label_count(cases).text, PLURAL(cases), traits->title);
    }
    markup_printf(html, "</ul>\n");
}

static void write_triage(const struct diff *diff, enum side side, struct text *html)
{
    struct text command = {0};
    diff_append_triage_command(diff, side, &command);
    markup_printf(html,
                  "<p class=\"card empty\">%s has failures with no defect yet. To sort them out:"
                  " <code>%s</code></p>\n",
                  side_name(side), command.data);
    text_free(&command);
}

void page_diff(const struct page *page, struct text *html)
{
    const struct diff *diff = page->diff;
    if (diff->groups.count == 0)
        markup_printf(html, "<p class=\"card empty\">Nothing differs in the %s compared.</p>\n",
                      label_cases(diff->compared).text);
    write_figures(diff, html);
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        write_fate(diff, fate, html);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (diff->lacks_defects[side])
            write_triage(diff, side, html);
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        write_kind(diff, kind, html);

    struct text gate = {0};
    diff_describe_gate(diff, &gate);
    markup_printf(html, "<p class=\"soft\">%s</p>\n", text_string(&gate));
    text_free(&gate);
}
