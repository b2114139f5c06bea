/* The few lines with which a sweep ends: what ran, what did not, and what was found. */
#pragma once

#include "report/workload/workload.h"
#include "search/search.h"
#include "store/run.h"
#include "store/run_failures.h"
#include "store/run_kernels.h"

#include <stdio.h>

/* A device that may have hung, had the run gone on until its deadline. */
struct stall {
    int device;
    char *steps; /* what its lanes were doing, a line each, the oldest execution first */
};

/* What only the process that ran the sweep knows: its own part of the run. */
struct effort {
    int64_t cases;
    int64_t judged;            /* trials */
    double sweeping_seconds;   /* from when the workers were ready until the last job was over */
    double confirming_seconds; /* after that; 0 if nothing was left to confirm */
    int64_t cut_short;         /* jobs that the end of the budget caught, and left out of the run */
    int64_t probes;            /* of triage */
    double triage_seconds;     /* that it took at the end */
    ARRAY(struct stall) stalls;
};

/* In the order of --format's choices. */
enum summary_format { SUMMARY_TABLE, SUMMARY_JSON, SUMMARY_JUNIT };
#define SUMMARY_FORMATS "table|json|junit"

struct summary {
    /* From summary_read. */
    struct run run;
    struct run_counts counts;
    struct run_failures failures;
    struct run_kernels kernels;
    omission_list omissions;
    struct workload workload;
    char *database;              /* its path */
    struct text reproduce_flags; /* what a command needs to meet the same failures */

    /* The caller's. */
    struct search_dropped dropped;
    struct effort effort;
};

/* Call summary_free whatever the answer. */
bool summary_read(struct summary *summary, struct store *store, int64_t run, struct error *error);
void summary_free(struct summary *summary);

void summary_print(const struct summary *summary, enum summary_format format, FILE *stream);

/* Prints a stored run's defects, and the findings that they leave, as a sweep ends with them.
 * JSON and JUnit are a sweep's whole document. `found`: whether any failure is unexpected. */
bool summary_print_defects(struct store *store, int64_t run, enum summary_format format,
                           FILE *stream, bool *found, struct error *error);
