/* What the page*.c files share. Each function appends to the page. */
#pragma once

#include "report/page/page.h"
#include "report/print/markup.h"

/* A class of page.css, which gives the tone a colour and a sign. */
const char *page_tone(enum tone tone);

void page_reach(struct text *html, enum reach reach);

/* A labelled line in an open entry; nothing if `value` is NULL or empty. */
void page_field(struct text *html, const char *label, const char *value);

/* The smallest case, and unless NULL a command with a button that copies it. */
void page_example(struct text *html, const struct conv_case *conv, const char *command);

/* A line of a defect's entry; nothing if it has no kernels. */
void page_defect_kernels(const struct page *page, int64_t defect, struct text *html);

/* The contents of the sections. */
void page_workload(const struct page *page, struct text *html);
void page_diff(const struct page *page, struct text *html);
void page_defects(const struct page *page, struct text *html);
void page_findings(const struct page *page, struct text *html);
void page_map(const struct page *page, struct text *html);
void page_kernels(const struct page *page, struct text *html); /* needs at least one */
void page_errors(const struct page *page, struct text *html);
void page_workspaces(const struct page *page, struct text *html);
