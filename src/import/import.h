/* Finds the convolutions in a bug report or a log.
 *
 * The text is pushed through in pieces of any size and never held whole. Every format is looked
 * for at once, since one paste may hold several. A shape is never guessed: a convolution whose
 * shapes disagree is rejected, and one that lacks a value says which keys the user must add.
 * Pure: no files, no processes. One thread an importer. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/case.h"
#include "spec/plan.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef ARRAY(const char *) phrase_list;

/* One pass of one convolution. */
struct import_item {
    /* In the grammar: the canonical form, or else the keys that are known. Parse it as a line of
     * a corpus, with the user's words over it, once import_item_check has accepted those. */
    char *words;
    char *missing; /* NULL, or the keys that the text does not give, such as "n in" */
    char *why;     /* with `missing`: why not, such as "`size` is not a literal" */

    /* The names of the layers or operations that have this case, where the source gives any. */
    ARRAY(char *) labels;

    const char *format;       /* "PyTorch dump", "cuDNN log", ... */
    int64_t line;             /* where it was first seen, from 1; 0 in a model */
    char plan[PLAN_NAME_MAX]; /* the reported plan or family (algo5, eng22_k2=2), or empty */

    /* From cuDNN's log only. */
    int64_t executions;
    int64_t last_execution; /* counts all the log's executions, from 1; 0 when there was none */
    bool never_ran;         /* planned, but never executed */
    bool failed;            /* its execution returned an error */
};

/* What a text says. All zeros is empty. The strings are free of control characters, and are empty
 * where the text is silent. */
struct import_report {
    ARRAY(struct import_item) items; /* distinct; those of one format in the order seen */

    /* Whether the text has the marks of some report, usable or not. A corpus file has none,
     * unless it quotes a report in its comments. */
    bool recognised;

    char status[64];      /* CUDNN_STATUS_INTERNAL_ERROR */
    bool no_engine;       /* the framework found no engine or algorithm to run */
    char failed_call[64]; /* the last function that cuDNN's log shows failing */
    bool failed_call_is_convolution;
    char engines[160]; /* those that it names, as plans: "eng34_k2=1 and eng7" */
    char gpu[128];
    char cudnn[16];     /* 9.8.0 */
    char cuda[16];      /* 12.4 */
    char driver[32];    /* 550.54.15 */
    char framework[48]; /* PyTorch 2.4.0 */

    /* Distinct phrases, each fit to follow "assumed ", "dropped " and "left out ". */
    ARRAY(char *) assumed;  /* "op=fwd,dgrad,wgrad: the report names no pass" */
    ARRAY(char *) dropped;  /* "the fused GELU_FWD, which no case has" */
    ARRAY(char *) rejected; /* "line 12: the output is 2x8x5x5, but should be 2x8x6x6" */
};

/* In a file of cases, a comment that starts so carries one of the phrases of `dropped` or of
 * `rejected` on to `check`. */
#define IMPORT_UNTESTED_MARK "# Not in these cases: "

struct importer;

struct importer *importer_create(void);

/* `bytes` are the file's own: UTF-8, or UTF-16 with or without a BOM. */
void importer_feed(struct importer *importer, const void *bytes, size_t length);

/* Ends the text and frees the importer. Always fills `report`, for import_report_free. Fails,
 * saying what is missing and pointing to `capture`, when the report has no item. */
bool importer_finish(struct importer *importer, struct import_report *report, struct error *error);

/* Fails, naming the keys to add, unless the user's `words` supply all that the item is missing. */
bool import_item_check(const struct import_item *item, const char *words, struct error *error);

/* Appends what the report says of the error, the engines, the GPU and the versions, if anything. */
void import_report_describe(const struct import_report *report, struct text *text);

/* Appends its labels, if it has any, as the comment of a line. */
void import_item_append_labels(const struct import_item *item, struct text *line);

/* Its words, with its labels as their comment: a line of a file of cases. Release with free(). */
char *import_item_line(const struct import_item *item);

void import_item_free(struct import_item *item);
void import_report_free(struct import_report *report);
