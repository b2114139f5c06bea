/* The few lines with which a sweep ends: what ran, what did not, and what was found. */
#pragma once

#include "search/search.h"
#include "store/finding.h"
#include "store/run.h"

#include <stdio.h>

struct summary {
    /* From summary_read. */
    struct run run;
    struct run_counts counts;
    finding_list findings;
    omission_list omissions;

    /* The caller's. */
    struct search_dropped dropped;
    int64_t cut_short;         /* jobs that the end of the budget caught running */
    const char *rig_flags;     /* what a command needs to meet the same failures */
    const char *database_flag; /* " --db FILE", or empty */
};

/* Call summary_free whatever the answer. */
bool summary_read(struct summary *summary, struct store *store, int64_t run, struct error *error);
void summary_free(struct summary *summary);

int64_t summary_judged(const struct summary *summary);    /* trials */
size_t summary_unexpected(const struct summary *summary); /* findings */

void summary_print(const struct summary *summary, FILE *stream, bool color);
