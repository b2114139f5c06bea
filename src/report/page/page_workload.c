#include "report/page/page_internal.h"

#include "report/workload/workload_words.h"

enum { LAYERS_SHOWN = 20, SECTION_BYTES = 150000 };

static enum tone tone_of(const struct workload_paragraph *paragraph)
{
    if (paragraph->worst == LAYER_BY_DEFAULT)
        return TONE_REGRESSION;
    return paragraph->worst == LAYER_AUTOTUNING || paragraph->partial ? TONE_UNKNOWN : TONE_NEUTRAL;
}

static void write_row(const char *heading, const struct text *words, struct text *html)
{
    markup_printf(html, "<tr><th scope=\"row\">%s</th><td>%s</td></tr>\n", heading,
                  text_string(words));
}

static void write_paragraph(const struct workload_paragraph *paragraph, size_t position,
                            struct text *html)
{
    markup_printf(
        html, "<div class=\"card %s\" id=\"network-%zu\"><h3>%s: %s</h3><table class=\"facts\">",
        page_tone(tone_of(paragraph)), position, text_string(&paragraph->subject),
        text_string(&paragraph->verdict));
    for (size_t i = 0; i < paragraph->lines.count; i++)
        write_row(paragraph->lines.items[i].tag, &paragraph->lines.items[i].text, html);
    markup_printf(html, "</table></div>\n");
}

static void write_rest(size_t shown, size_t count, struct text *html)
{
    if (shown < count)
        markup_printf(html,
                      "<p class=\"more\">And %s more, which <code>--format json</code> lists.</p>",
                      label_count((int64_t)(count - shown)).text);
}

static void write_times(const struct workload *workload, struct text *html)
{
    struct workload_paragraph times = workload_times_of(workload);
    markup_printf(html,
                  "<div class=\"card neutral\" id=\"network-times\"><h3>%s</h3>"
                  "<table class=\"facts\">",
                  text_string(&times.subject));
    size_t shown = 0, end = html->length + SECTION_BYTES;
    for (; shown < times.lines.count && html->length < end; shown++)
        write_row(times.lines.items[shown].tag, &times.lines.items[shown].text, html);
    markup_printf(html, "</table></div>\n");
    write_rest(shown, times.lines.count, html);
    workload_paragraph_free(&times);
}

void page_workload(const struct page *page, struct text *html)
{
    workload_paragraph_list paragraphs = workload_paragraphs_of(&page->workload, LAYERS_SHOWN);
    size_t shown = 0, end = html->length + SECTION_BYTES;
    for (; shown < paragraphs.count && html->length < end; shown++)
        write_paragraph(&paragraphs.items[shown], shown, html);
    write_rest(shown, paragraphs.count, html);
    workload_paragraphs_free(&paragraphs);
    if (page->workload.has_earlier)
        write_times(&page->workload, html);
}
