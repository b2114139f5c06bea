/* The defects: a card for each that is news, and a line that opens for each of the others. */

#include "report/page/page_internal.h"

#include "report/common/commands.h"
#include "report/common/defect_words.h"
#include "report/common/observation.h"
#include "report/workload/workload_words.h"

#include <math.h>

enum { DEFECT_BYTES = 400000, CARDS_OPEN = 6 };

static void write_summary(const struct run_defect *found, const struct defect_words *words,
                          struct text *html)
{
    markup_printf(html, "<summary>");
    page_reach(html, found->example_plan.reach);
    markup_printf(html, "<span class=\"what\"><b>%s</b> <span class=\"text\">%s</span>",
                  words->name, words->title);
    for (size_t i = 0; i < words->notes.count; i++)
        markup_printf(html, " <span class=\"flag\">%s</span>",
                      text_string(&words->notes.items[i].tag));
    markup_printf(html, "</span><span class=\"count\">%s trial%s</span></summary>",
                  label_count(found->trials).text, PLURAL(found->trials));
}

static void write_trigger(const struct defect_words *words, struct text *html)
{
    markup_printf(html, "<p class=\"case\"><span>When</span> <span><code class=\"rule\">%s</code> ",
                  words->when);
    if (!isnan(words->share_failing))
        markup_printf(html, "<i class=\"share\" style=\"--share:%.0f%%\"></i>",
                      100 * words->share_failing);
    markup_printf(html, "%s</span></p>", text_string(&words->share));
}

static void write_example(const struct run_defect *found, struct text *html)
{
    struct text conv = {0};
    case_describe(&found->example, &conv);
    markup_printf(
        html,
        "<p class=\"case\"><span>Example</span> <span class=\"text\"><code>%s</code> under"
        " <code>%s</code><br>%s</span></p>",
        conv.data, found->example_plan.name, found->detail);
    text_free(&conv);
}

static void write_body(const struct page *page, const struct run_defect *found,
                       const struct defect_words *words, struct text *html)
{
    markup_printf(html, "<div class=\"body\">");
    write_trigger(words, html);
    page_field(html, "Reaches", text_string(&words->reaches));
    struct text layers = {0};
    workload_describe_defect(&page->workload, words->name, &layers);
    page_field(html, "Layers", layers.data);
    text_free(&layers);
    page_field(html, "Engines", text_string(&words->engines));
    page_defect_kernels(page, found->id, html);
    write_example(found, html);
    for (size_t i = 0; i < words->notes.count; i++)
        markup_printf(html, "<p class=\"case\"><span>Note</span> <span><b>%s:</b> %s</span></p>",
                      text_string(&words->notes.items[i].tag),
                      text_string(&words->notes.items[i].detail));
    page_field(html, "Workaround", found->defect.workaround);
    page_field(html, "Source", found->defect.source);

    struct text command = {0};
    if (defect_may_run_again(found) && defect_shows_alone(found))
        commands_append_check_of_plan(&command, words->smallest, words->plan);
    if (command.length)
        commands_append_run_options(&command, page->run);
    commands_append_fence(&command, command.length && found->evidence.fenced);
    page_example(html, words->smallest, command.data);
    text_free(&command);
    markup_printf(html,
                  "<p class=\"soft\">Defect %zu: %s; in %s finding%s. For more:"
                  " <code>convfuzz query defect %zu</code></p></div>",
                  (size_t)found->id, text_string(&words->standing),
                  label_count(found->evidence.findings).text, PLURAL(found->evidence.findings),
                  (size_t)found->id);
}

static void write_defect(const struct page *page, size_t position, struct text *html)
{
    const struct run_defect *found = &page->failures.defects.items[position];
    struct defect_words words = defect_words_of(found, page->run);
    markup_printf(html, "<details class=\"defect\"%s>",
                  defect_is_news(found) && position < CARDS_OPEN ? " open" : "");
    write_summary(found, &words, html);
    write_body(page, found, &words, html);
    markup_printf(html, "</details>\n");
    defect_words_free(&words);
}

/* Defects of one group are neighbours in the order of run_defect_compare. */
static const struct defect_group {
    const char *id, *title;
    enum tone tone;
} groups[] = {
    [NOVELTY_NEW] = {"new-defects", "New", TONE_REGRESSION},
    [NOVELTY_WIDER] = {"wider-defects", "Wider than known", TONE_REGRESSION},
    [NOVELTY_KNOWN] = {"known-defects", "Known", TONE_NEUTRAL},
    [NOVELTY_COUNT] = {"expected-defects", "Expected", TONE_NEUTRAL},
};

static const struct defect_group *group_of(const struct run_defect *found)
{
    return &groups[found->unexpected > 0 ? found->novelty : NOVELTY_COUNT];
}

static void write_groups(const struct page *page, struct text *html)
{
    const run_defect_list *defects = &page->failures.defects;
    size_t limit = html->length + DEFECT_BYTES;
    for (size_t first = 0, end; first < defects->count; first = end) {
        const struct defect_group *group = group_of(&defects->items[first]);
        for (end = first; end < defects->count && group_of(&defects->items[end]) == group;)
            end++;
        markup_printf(html,
                      "<div class=\"card %s\" id=\"%s\"><h3>%s"
                      " <span class=\"count\">%zu defect%s</span></h3>\n",
                      page_tone(group->tone), group->id, group->title, end - first,
                      PLURAL(end - first));
        for (; first < end && html->length < limit; first++)
            write_defect(page, first, html);
        if (first < end)
            markup_printf(
                html,
                "<p class=\"more\">And %zu more, which <code>convfuzz query defects</code>"
                " lists.</p>",
                end - first);
        markup_printf(html, "</div>\n");
    }
}

void page_defects(const struct page *page, struct text *html)
{
    const struct run_failures *failures = &page->failures;
    write_groups(page, html);
    int64_t unexplained = 0;
    for (size_t i = 0; i < failures->unexplained.count; i++)
        unexplained += failures->unexplained.items[i].trials;
    if (failures->findings.count == 0)
        markup_printf(html, "<p class=\"card empty\">No trial failed.</p>\n");
    else if (unexplained > 0)
        markup_printf(html,
                      "<p class=\"card empty\">%s failure%s no defect yet, and %s only among the"
                      " findings below. To sort %s out: <code>convfuzz triage %zu</code></p>\n",
                      label_count(unexplained).text, unexplained == 1 ? " has" : "s have",
                      unexplained == 1 ? "is" : "are", unexplained == 1 ? "it" : "them",
                      (size_t)page->run->id);
}
