/* Kernels on the page: how many a run had reached at each moment, a defect's, and a diff's. */

#include "report/page/page_internal.h"

#include "report/common/kernel_words.h"

enum { CURVE_POINTS = 200, CURVE_HEIGHT = 100, DEFECT_KERNELS_SHOWN = 3, CHANGES_SHOWN = 20 };

/* The short name, with the whole one as its tooltip. */
static void write_name(const char *name, struct text *html)
{
    struct text shown = {0};
    kernel_append_short_name(name, &shown);
    markup_printf(html, "<code title=\"%s\">%s</code>", name, text_string(&shown));
    text_free(&shown);
}

static size_t reached_by(const struct run_kernels *kernels, double seconds)
{
    size_t count = 0;
    while (count < kernels->reached.count && kernels->reached.items[count].seconds <= seconds)
        count++;
    return count;
}

static void write_curve(const struct run_kernels *kernels, double seconds, struct text *html)
{
    struct label all = label_count((int64_t)kernels->reached.count);
    markup_printf(html,
                  "<figure class=\"card curve\"><span>%s</span>"
                  "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" role=\"img\""
                  " aria-label=\"Distinct kernels over time\"><polyline points=\"0,%d",
                  all.text, CURVE_POINTS, CURVE_HEIGHT, CURVE_HEIGHT);
    for (int point = 1; point <= CURVE_POINTS; point++) {
        size_t count = reached_by(kernels, seconds * ((double)point / CURVE_POINTS));
        markup_printf(html, " %d,%.1f", point,
                      CURVE_HEIGHT * (1 - (double)count / (double)kernels->reached.count));
    }
    markup_printf(html,
                  "\"/></svg><span>0</span><figcaption><span>%s</span></figcaption></figure>\n",
                  label_duration(seconds).text);
}

static void write_changes(const struct kernel_change *change, enum side side, struct text *html)
{
    size_t count = change->only[side].count;
    if (count == 0)
        return;
    markup_printf(html,
                  "<div class=\"card\"><h3>Only in %s <span class=\"count\">%s %s</span></h3>"
                  "<ul class=\"kernels\">",
                  side_name(side), label_count((int64_t)count).text, kernel_change_verb(side));
    for (size_t i = 0; i < MIN(count, (size_t)CHANGES_SHOWN); i++) {
        const struct run_kernel *kernel = &change->only[side].items[i];
        markup_printf(html, "<li>");
        write_name(kernel->name, html);
        markup_printf(html, "<span class=\"count\">%s of %s failed</span></li>\n",
                      label_count(kernel->failed).text, label_count(kernel->trials).text);
    }
    markup_printf(html, "</ul>");
    if (count > CHANGES_SHOWN)
        markup_printf(html,
                      "<p class=\"more\">And %zu more, which <code>convfuzz diff --all</code>"
                      " lists.</p>",
                      count - CHANGES_SHOWN);
    markup_printf(html, "</div>\n");
}

void page_kernels(const struct page *page, struct text *html)
{
    const struct run_kernels *kernels = &page->kernels;
    size_t count = kernels->reached.count;
    double last = kernels->reached.items[count - 1].seconds, seconds = MAX(kernels->seconds, last);
    markup_printf(html, "<p class=\"soft\">Checked trials launched %s distinct kernel%s.",
                  label_count((int64_t)count).text, PLURAL(count));
    if (last > 0)
        markup_printf(html,
                      " Of those, %s came in the second half of the run. While the curve rises,"
                      " a longer run reaches more.",
                      label_count((int64_t)(count - reached_by(kernels, seconds / 2))).text);
    markup_printf(html, "</p>\n");
    if (last > 0)
        write_curve(kernels, seconds, html);
    if (page->diff) {
        write_changes(&page->diff->kernels, SIDE_NEW, html);
        write_changes(&page->diff->kernels, SIDE_OLD, html);
    }
}

void page_defect_kernels(const struct page *page, int64_t defect, struct text *html)
{
    size_t count;
    const struct defect_kernel *kernels = run_kernels_of_defect(&page->kernels, defect, &count);
    if (count == 0)
        return;
    markup_printf(html, "<p class=\"case\"><span>Kernels</span> <span>");
    for (size_t i = 0; i < MIN(count, (size_t)DEFECT_KERNELS_SHOWN); i++) {
        write_name(kernels[i].name, html);
        markup_printf(
            html, " <span class=\"soft\">in %s failure%s, %.0f%% of its trials</span><br>",
            label_count(kernels[i].trials).text, PLURAL(kernels[i].trials), 100 * kernels[i].share);
    }
    if (count > DEFECT_KERNELS_SHOWN)
        markup_printf(html, "<span class=\"soft\">and %zu more</span>",
                      count - DEFECT_KERNELS_SHOWN);
    markup_printf(html, "</span></p>");
}
