/* The frame of the page: its verdict, its figures, the environment, and the list of sections. */

#include "report/page/page_internal.h"

#include "base/embedded.h"
#include "report/common/defect_words.h"
#include "report/common/facts.h"
#include "report/common/observation.h"

struct totals {
    int64_t judged, failed, left_out;
};

static struct totals add_up(const struct page *page)
{
    const int64_t *trials = page->counts.trials;
    struct totals totals = {.left_out = trials[STATUS_SKIPPED] + trials[STATUS_OOM]};
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        totals.judged += status_judged(status) ? trials[status] : 0;
        totals.failed += status_failed(status) ? trials[status] : 0;
    }
    return totals;
}

struct headline {
    enum tone tone;
    struct text title, sentence;
};

/* What most needs attention, of a run that has unexpected failures. */
static void name_failures(const struct run_failures *failures, struct text *title)
{
    int64_t defects[NOVELTY_COUNT] = {0}, findings = 0;
    for (size_t i = 0; i < failures->defects.count; i++)
        defects[failures->defects.items[i].novelty] += failures->defects.items[i].unexpected > 0;
    for (size_t i = 0; i < failures->unexplained.count; i++)
        findings += failures->unexplained.items[i].unexpected > 0;
    enum novelty worst = 0;
    while (worst < NOVELTY_KNOWN && defects[worst] == 0)
        worst++;
    if (defects[worst] > 0)
        text_printf(title, "%s %s defect%s", label_count(defects[worst]).text, novelty_name(worst),
                    PLURAL(defects[worst]));
    if (findings > 0)
        text_printf(title, "%s%s finding%s%s", title->length ? ", and " : "",
                    label_count(findings).text, PLURAL(findings),
                    failures->defects.count ? " not yet triaged" : "");
    if (title->length == 0)
        text_append(title, "Unexpected failures");
}

static struct headline headline_of_run(const struct page *page)
{
    const struct run_failures *failures = &page->failures;
    struct totals totals = add_up(page);
    struct headline headline = {.tone = TONE_IMPROVEMENT};
    bool whole = page->run->state == RUN_DONE && page->run->missing_shards.count == 0;
    if (totals.judged == 0) {
        headline.tone = TONE_UNKNOWN;
        text_append(&headline.title, "Nothing was judged");
    } else if (run_failures_any_unexpected(failures)) {
        headline.tone = TONE_REGRESSION;
        name_failures(failures, &headline.title);
    } else {
        headline.tone = whole ? TONE_IMPROVEMENT : TONE_UNKNOWN;
        text_printf(&headline.title, "%s%s",
                    totals.failed > 0 ? "Only expected failures" : "No failures",
                    whole ? "" : " in an incomplete run");
    }
    text_printf(&headline.sentence, "%s of %s checked trials failed",
                label_count(totals.failed).text, label_count(totals.judged).text);
    if (failures->defects.count > 0) {
        text_append(&headline.sentence, failures->unexplained.count ? "; so far " : ", from ");
        defect_words_count(&failures->defects, &headline.sentence);
    } else if (run_failures_any_unexpected(failures)) {
        text_printf(&headline.sentence, "; the worst reach is %s",
                    reach_name(failures->findings.items[0].reach));
    }
    return headline;
}

static struct headline headline_of_diff(const struct diff *diff)
{
    struct headline headline = {.tone = diff_tone(diff)};
    text_append(&headline.title, verdict_word(diff->verdict));
    text_append(&headline.sentence, text_string(&diff->summary));
    return headline;
}

/* The runs of the page: the only one, or OLD and NEW. */
struct cast {
    size_t count;
    struct facts facts[SIDE_COUNT];
    bool host;
};

/* "cuDNN 9.14.0 → 9.19.0", or its one value. */
static void write_chip(const struct cast *cast, enum fact fact, struct text *html)
{
    const struct facts *first = &cast->facts[0], *last = &cast->facts[cast->count - 1];
    if (last->of[fact].length == 0)
        return;
    markup_printf(html, "<li><span>%s</span> ", fact_title(fact));
    if (facts_differ(first, last, fact))
        markup_printf(html, "%s &rarr; ", text_string(&first->of[fact]));
    markup_printf(html, "%s</li>", text_string(&last->of[fact]));
}

static void write_header(const struct cast *cast, const struct headline *headline,
                         struct text *html)
{
    static const enum fact chips[] = {FACT_CUDNN, FACT_DRIVER, FACT_GPU};
    markup_printf(html,
                  "<header class=\"%s\"><p class=\"brand\">convfuzz</p><h1>%s</h1>"
                  "<p class=\"sentence\">%s</p>\n<ul class=\"chips\">",
                  page_tone(headline->tone), text_string(&headline->title),
                  text_string(&headline->sentence));
    write_chip(cast, FACT_NAME, html);
    for (size_t i = 0; i < COUNT_OF(chips) && !cast->host; i++)
        write_chip(cast, chips[i], html);
    if (cast->host)
        markup_printf(html, "<li><span>Target</span> host: no GPU or cuDNN was tested</li>");
    markup_printf(html, "</ul>\n");
    for (enum side side = 0; side < cast->count; side++)
        for (size_t i = 0; i < cast->facts[side].cautions.count; i++)
            markup_printf(html, "<p class=\"caution\">%s %s.</p>\n",
                          cast->count > 1 ? side_name(side) : "This run",
                          cast->facts[side].cautions.items[i]);
    markup_printf(html, "</header>\n");
}

static void write_figures(const struct page *page, struct text *html)
{
    struct totals totals = add_up(page);
    const struct {
        const char *name;
        struct label value;
    } figures[] = {
        {"cases", label_count(page->counts.cases)},
        {"trials checked", label_count(totals.judged)},
        {"failed", label_count(totals.failed)},
        {"refused", label_count(page->counts.trials[STATUS_UNSUPPORTED])},
        {"skipped or oom", label_count(totals.left_out)},
        {"spent", label_duration(page->run->spent_seconds)},
    };
    markup_printf(html, "<ul class=\"figures\">");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        markup_printf(html, "<li><b>%s</b> %s</li>", figures[i].value.text, figures[i].name);
    markup_printf(html, "</ul>\n");
}

static void write_defects(const struct page *page, struct text *html)
{
    write_figures(page, html);
    page_defects(page, html);
}

static struct cast cast_of(const struct page *page)
{
    bool host = run_environment(page->run)->target == TARGET_HOST;
    if (!page->diff)
        return (struct cast){1, {facts_of_run(page->run)}, host};
    return (struct cast){
        2, {facts_of_run(page->diff->runs[SIDE_OLD]), facts_of_run(page->run)}, host};
}

static void cast_free(struct cast *cast)
{
    for (size_t i = 0; i < cast->count; i++)
        facts_free(&cast->facts[i]);
}

static void write_environment(const struct page *page, struct text *html)
{
    struct cast cast = cast_of(page);
    const struct facts *first = &cast.facts[0], *last = &cast.facts[cast.count - 1];
    markup_printf(html, "<div class=\"card\"><table class=\"facts\">");
    if (page->diff)
        markup_printf(html,
                      "<tr><td></td><th scope=\"col\">OLD</th><th scope=\"col\">NEW</th></tr>");
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        if (first->of[fact].length == 0 && last->of[fact].length == 0)
            continue;
        bool changed = fact >= FACT_CUDNN && facts_differ(first, last, fact);
        markup_printf(html, "<tr class=\"%s\"><th scope=\"row\">%s</th>", changed ? "changed" : "",
                      fact_title(fact));
        for (size_t i = 0; i < cast.count; i++)
            markup_printf(html, "<td>%s</td>", text_string(&cast.facts[i].of[fact]));
        markup_printf(html, "</tr>\n");
    }
    markup_printf(html, "</table></div>\n");
    cast_free(&cast);
}

static const struct section {
    const char *id;
    const char *title;
    void (*write)(const struct page *page, struct text *html);
    bool of_one_run; /* beside a diff it is about NEW */
} sections[] = {
    {"networks", "Networks", page_workload, true},
    {"changes", "Changes", page_diff, false},
    {"defects", "Defects", write_defects, true},
    {"findings", "Findings", page_findings, true},
    {"map", "Engine map", page_map, true},
    {"kernels", "Kernels", page_kernels, true},
    {"errors", "Error against its bound", page_errors, true},
    {"workspaces", "Largest workspaces", page_workspaces, true},
    {"environment", "Environment", write_environment, false},
};

static bool has_section(const struct page *page, const struct section *section)
{
    if (section->write == page_workload)
        return page->workload.networks.count > 0;
    if (section->write == page_kernels)
        return page->kernels.reached.count > 0;
    if (section->write == page_diff)
        return page->diff != NULL;
    return section->write != page_findings || page->failures.findings.count > 0;
}

static void write_sections(const struct page *page, struct text *html)
{
    markup_printf(html, "<nav>");
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (has_section(page, &sections[i]))
            markup_printf(html, "<a href=\"#%s\">%s</a>", sections[i].id, sections[i].title);
    markup_printf(html, "</nav>\n<main>\n");
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!has_section(page, &sections[i]))
            continue;
        markup_printf(html, "<section id=\"%s\"><h2>%s", sections[i].id, sections[i].title);
        if (page->diff && sections[i].of_one_run)
            markup_printf(html, " <small>in NEW</small>");
        markup_printf(html, "</h2>\n");
        sections[i].write(page, html);
        markup_printf(html, "</section>\n");
    }
    markup_printf(html, "</main>\n");
}

void page_write(const struct page *page, struct text *html)
{
    struct cast cast = cast_of(page);
    struct headline headline = page->diff ? headline_of_diff(page->diff) : headline_of_run(page);
    markup_printf(html,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';"
                  " style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<title>%s: %s - convfuzz</title>\n",
                  page->run->name, text_string(&headline.title));
    text_printf(html, "<style>\n%s</style>\n</head>\n<body>\n",
                embedded_find("src/report/page/page.css"));
    write_header(&cast, &headline, html);
    write_sections(page, html);
    text_printf(html, "<script>\n%s</script>\n</body>\n</html>\n",
                embedded_find("src/report/page/page.js"));
    text_free(&headline.title);
    text_free(&headline.sentence);
    cast_free(&cast);
}
