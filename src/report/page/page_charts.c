/* The sections that show a run as a whole: the map, the errors and the workspaces. */

#include "report/page/page_internal.h"

#include "spec/operation.h"

#include <math.h>

enum { MAP_BYTES_PER_OP = 80000, WORKSPACES_SHOWN = 10 };

/* A cell goes by its first failure, else by whether anything passed, was left out or refused. */
static void write_cell(const int64_t trials[STATUS_COUNT], struct text *html)
{
    struct text counts = {0};
    const char *failure = NULL;
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (trials[status] == 0)
            continue;
        text_printf(&counts, "%s%s %s", counts.length ? ", " : "", label_count(trials[status]).text,
                    status_name(status));
        if (!failure && status_failed(status))
            failure = status_name(status);
    }
    const char *title = text_string(&counts);
    if (failure)
        markup_printf(html, "<td class=\"failed\" title=\"%s\">%s</td>", title, failure);
    else if (trials[STATUS_PASS] > 0)
        markup_printf(html, "<td class=\"passed\" title=\"%s\">&check;</td>", title);
    else if (trials[STATUS_SKIPPED] + trials[STATUS_OOM] > 0)
        markup_printf(html, "<td class=\"skipped\" title=\"%s\">%s</td>", title,
                      status_name(trials[STATUS_OOM] > 0 ? STATUS_OOM : STATUS_SKIPPED));
    else if (trials[STATUS_UNSUPPORTED] > 0)
        markup_printf(html, "<td class=\"refused\" title=\"%s\">&ndash;</td>", title);
    else
        markup_printf(html, "<td></td>");
    text_free(&counts);
}

/* A bit for each dtype that gets a column: the wide floats, and others that the run has. */
static unsigned dtypes_shown(const struct page *page, enum operation operation)
{
    unsigned dtypes = (1U << WIDE_FLOAT_COUNT) - 1;
    for (size_t i = 0; i < page->families.count; i++) {
        const struct family_counts *counts = &page->families.items[i];
        if (operation_of(counts->op, counts->graph) != operation)
            continue;
        for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
            for (enum status status = 0; status < STATUS_COUNT; status++)
                dtypes |= (unsigned)(counts->trials[dtype][status] > 0) << dtype;
    }
    return dtypes;
}

static void write_op_map(const struct page *page, enum operation operation, struct text *html)
{
    unsigned dtypes = dtypes_shown(page, operation);
    size_t rows = 0, left_out = 0, end = html->length + MAP_BYTES_PER_OP;
    for (size_t i = 0; i < page->families.count; i++) {
        const struct family_counts *counts = &page->families.items[i];
        if (operation_of(counts->op, counts->graph) != operation)
            continue;
        if (rows++ == 0) {
            markup_printf(html, "<div class=\"card%s\"><table class=\"map\"><tr><th>%s</th>",
                          dtypes >> WIDE_FLOAT_COUNT ? " wide" : "", operation_name(operation));
            for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
                if (dtypes >> dtype & 1)
                    markup_printf(html, "<th scope=\"col\">%s</th>", dtype_name(dtype));
            markup_printf(html, "</tr>\n");
        }
        if (html->length >= end) {
            left_out++;
            continue;
        }
        markup_printf(html, "<tr><th scope=\"row\">%s</th>", counts->family.name);
        for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (dtypes >> dtype & 1)
                write_cell(counts->trials[dtype], html);
        markup_printf(html, "</tr>\n");
    }
    if (rows == 0)
        return;
    markup_printf(html, "</table>");
    if (left_out > 0)
        markup_printf(html, "<p class=\"more\">And %zu more.</p>", left_out);
    markup_printf(html, "</div>\n");
}

void page_map(const struct page *page, struct text *html)
{
    markup_printf(html, "<ul class=\"legend soft\">"
                        "<li><span class=\"failed\">wrong</span> some trials had this status</li>"
                        "<li><span class=\"passed\">&check;</span> all judged trials passed</li>"
                        "<li><span class=\"skipped\">skipped</span> none was judged</li>"
                        "<li><span class=\"refused\">&ndash;</span> all were refused</li>"
                        "<li>blank: never offered</li></ul>\n<div class=\"columns\">");
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
        write_op_map(page, operation, html);
    markup_printf(html, "</div>\n");
}

static void note_pruning(const struct page *page, struct text *html)
{
    if (page->run->keep == KEEP_SUMMARY)
        markup_printf(html, " The run is pruned, so only default plans and failures are here.");
    markup_printf(html, "</p>\n");
}

static void write_error_spread(const struct error_spread *errors, enum dtype dtype,
                               struct text *html)
{
    int64_t most = 0;
    for (int bin = 0; bin < ERROR_BINS; bin++)
        most = MAX(most, errors->trials[bin]);
    if (most == 0)
        return;
    markup_printf(html, "<div class=\"card\"><h3>%s</h3><table class=\"bars\">", dtype_name(dtype));
    for (int bin = 0; bin < ERROR_BINS; bin++) {
        bool over = bin == ERROR_BINS - 1;
        markup_printf(html,
                      "<tr class=\"%s\"><th scope=\"row\">%s%s</th>"
                      "<td><i style=\"width:%.0f%%\"></i></td><td>%s</td></tr>",
                      over ? "over" : "", bin > 0 && !over ? "≤ " : "", error_bin_name(bin),
                      100 * log1p((double)errors->trials[bin]) / log1p((double)most),
                      label_count(errors->trials[bin]).text);
    }
    markup_printf(html, "</table>");
    const struct specimen *closest = &errors->closest;
    if (errors->closest_share > 0)
        markup_printf(html,
                      "<p class=\"more\">Closest pass: <code>%s</code>, %.2g against %.2g, in"
                      " <code>%s</code></p>",
                      closest->trial.plan.name, closest->trial.error, closest->trial.bound,
                      case_format(&closest->conv).text);
    markup_printf(html, "</div>\n");
}

void page_errors(const struct page *page, struct text *html)
{
    markup_printf(html, "<p class=\"soft\">Trials by the share of their bound that their largest"
                        " error took. The bars are logarithmic.");
    note_pruning(page, html);
    markup_printf(html, "<div class=\"columns narrow\">");
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        write_error_spread(&page->survey.errors[dtype], dtype, html);
    markup_printf(html, "</div>\n");
}

void page_workspaces(const struct page *page, struct text *html)
{
    const struct specimen *specimens = page->survey.workspaces.items;
    size_t count = MIN(page->survey.workspaces.count, (size_t)WORKSPACES_SHOWN);
    markup_printf(html, "<p class=\"soft\">The largest that each family of each op ran with.");
    note_pruning(page, html);
    if (count == 0) {
        markup_printf(html, "<p class=\"card empty\">No plan used a workspace.</p>\n");
        return;
    }
    markup_printf(html, "<ol class=\"card workspaces\">");
    for (size_t i = 0; i < count; i++) {
        const struct recorded_trial *trial = &specimens[i].trial;
        markup_printf(
            html, "<li><span class=\"size\"><b>%s</b><i style=\"width:%.0f%%\"></i></span><span>",
            label_bytes(trial->workspace_bytes).text,
            100 * (double)trial->workspace_bytes / (double)specimens[0].trial.workspace_bytes);
        page_reach(html, trial->plan.reach);
        markup_printf(html,
                      " <b>%s</b> <span class=\"soft\">%s, for %s of tensors</span><br>"
                      "<code>%s</code></span></li>\n",
                      trial->plan.name, status_name(trial->status),
                      label_bytes(case_tensor_bytes(&specimens[i].conv)).text,
                      case_format(&specimens[i].conv).text);
    }
    markup_printf(html, "</ol>\n");
}
