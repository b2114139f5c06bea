/* The findings, beneath the defects. */

#include "report/page/page_internal.h"

#include "report/common/commands.h"
#include "spec/operation.h"

enum { LISTED_BYTES = 500000, FINDINGS_OPEN = 2 };

static void write_summary(const struct finding *finding, struct text *html)
{
    static const char *const confirmations[CONFIRMATION_COUNT] = {
        [CONFIRMATION_UNTRIED] = "not confirmed",
        [CONFIRMATION_COMPANY] = "passed when run alone",
        [CONFIRMATION_ONE_GPU] = "only on device ",
        [CONFIRMATION_ALONE] = "confirmed",
    };
    markup_printf(html, "<summary>");
    page_reach(html, finding->reach);
    markup_printf(html, "<span class=\"what\"><b>%s %s %s%s</b> ",
                  operation_name(operation_of(finding->op, finding->graph)), finding->family.name,
                  status_name(finding->status), finding->gapped ? " (gapped)" : "");
    if (finding->unexpected == 0)
        markup_printf(html, "<span class=\"tag\">expected</span> ");
    markup_printf(html, "<span class=\"soft\">%s%s%s", finding->error_class,
                  *finding->error_class ? ", " : "", confirmations[finding->confirmation]);
    if (finding->confirmation == CONFIRMATION_ONE_GPU)
        markup_printf(html, "%d", finding->only_device);
    markup_printf(html, "</span></span><span class=\"count\">%s trial%s</span></summary>",
                  label_count(finding->trials).text, PLURAL(finding->trials));
}

static void write_finding(const struct page *page, size_t position, struct text *html)
{
    const struct finding *finding = &page->failures.findings.items[position];
    struct text command = {0};
    commands_append_bisect(&command, page->run, &finding->example, &finding->example_plan,
                           finding->status);
    commands_append_fence(&command, finding_needs_fence(finding));
    markup_printf(html, "<details%s>",
                  position < FINDINGS_OPEN && page->failures.defects.count == 0 ? " open" : "");
    write_summary(finding, html);
    markup_printf(html,
                  "<div class=\"body\"><p class=\"case\"><span>Finding %zu</span>"
                  " <span class=\"text\"><code>%s</code>%s%s</span></p>",
                  (size_t)finding->id, finding->example_plan.name,
                  *finding->example_detail ? ": " : "", finding->example_detail);
    page_field(html, "Note", finding->note);
    page_example(html, &finding->example, text_string(&command));
    markup_printf(html, "</div></details>\n");
    text_free(&command);
}

void page_findings(const struct page *page, struct text *html)
{
    size_t count = page->failures.findings.count, shown = 0, start = html->length;
    markup_printf(html, "<p class=\"soft\">The failures of one op, family and status, worst reach"
                        " first. One defect often makes many.</p>\n<div class=\"card\">\n");
    /* Defects say it better, so these fold away where they tell nothing more. */
    bool folded = page->failures.unexplained.count == 0;
    if (folded)
        markup_printf(html,
                      "<details class=\"fold\"><summary><b>%s finding%s</b>"
                      "<span class=\"count\">all explained by the defects above</span></summary>\n",
                      label_count((int64_t)count).text, PLURAL(count));
    for (; shown < count && html->length < start + LISTED_BYTES; shown++)
        write_finding(page, shown, html);
    if (shown < count)
        markup_printf(html,
                      "<p class=\"more\">And %s more, which <code>convfuzz query findings</code>"
                      " lists.</p>",
                      label_count((int64_t)(count - shown)).text);
    if (folded)
        markup_printf(html, "</details>");
    markup_printf(html, "</div>\n");
}
