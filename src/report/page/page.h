/* The report: one HTML page that needs nothing beside it. Pure.
 *
 * Every list on it has a budget of bytes and says how much it left out, so that the page stays
 * under 2 MB for any run. It reads in full without scripts and without colour. */
#pragma once

#include "report/diff/diff_verdict.h"
#include "report/page/survey.h"
#include "store/family_counts.h"
#include "store/run_failures.h"
#include "store/run_kernels.h"

struct page {
    const struct run *run;
    struct run_counts counts;
    struct run_failures failures;
    family_counts_list families;
    struct run_kernels kernels;
    struct survey survey;
    struct workload workload; /* borrowed */
    const struct diff *diff;  /* in which `run` is NEW; or NULL */
};

void page_write(const struct page *page, struct text *html);
