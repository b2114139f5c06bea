/* A workload's verdict, in the words that the terminal and the page share. Pure. */
#pragma once

#include "report/workload/workload.h"

/* The texts hold users' words, still to be escaped. */
struct workload_line {
    const char *tag; /* "by default"; "" continues the line before */
    struct text text;
};

struct workload_paragraph {
    enum layer_exposure worst; /* LAYER_EXPOSURE_COUNT if nothing failed */
    bool partial;              /* some plan that a framework takes was not judged */
    struct text subject;       /* a network's name, or "19 other networks" */
    struct text verdict;
    ARRAY(struct workload_line) lines;
};

typedef ARRAY(struct workload_paragraph) workload_paragraph_list;

/* A paragraph for each network, the worst first. Of many networks, those that no framework's plan
 * fails share one. At most `layers_shown` layers are named for each kind of failure. */
workload_paragraph_list workload_paragraphs_of(const struct workload *workload,
                                               size_t layers_shown);
void workload_paragraphs_free(workload_paragraph_list *paragraphs);

/* For a diff: a line for each network whose times compare, and one for all the others. */
struct workload_paragraph workload_times_of(const struct workload *workload);
void workload_paragraph_free(struct workload_paragraph *paragraph);

/* Appends "your workload: no layer", or the layers that the defect made fail. Appends nothing for a
 * run without networks. */
void workload_describe_defect(const struct workload *workload, const char *defect,
                              struct text *text);

/* Appends the whole verdict for a terminal, and a blank line; nothing for a run without networks.
 */
void workload_append_table(const struct workload *workload, bool all, struct text *text);
