/* Reading findings: the failing trials of a run that share op, graph, family, status, class
 * of error, and packed or gapped. */
#pragma once

#include "base/memory.h"
#include "spec/operand.h"
#include "spec/trial.h"
#include "store/store.h"

/* What running its failures again showed, weakest first. The last two count as confirmed. */
enum confirmation {
    CONFIRMATION_UNTRIED,
    CONFIRMATION_COMPANY, /* it passed alone */
    CONFIRMATION_ONE_GPU, /* it failed alone, but passed on another GPU */
    CONFIRMATION_ALONE,   /* it failed alone in a fresh worker */
    CONFIRMATION_COUNT,
};

extern const struct vocabulary confirmation_vocabulary;

const char *confirmation_name(enum confirmation confirmation);

/* Plain data. */
struct finding {
    int64_t id;
    int64_t run;
    enum op op;
    enum graph graph;
    struct family family;
    enum status status;
    char error_class[ERROR_CLASS_MAX];
    bool gapped;

    enum reach reach;           /* the worst among its trials */
    struct framework_uses uses; /* each framework's strongest among its trials */
    int64_t trials;
    int64_t unexpected; /* trials that no expectation covers; 0 makes the finding expected */

    /* Its smallest case, among the unexpected ones if there are any, and that trial. */
    struct conv_case example;
    struct plan example_plan;
    int example_device;
    char example_detail[DETAIL_MAX];

    enum confirmation confirmation;
    int only_device; /* with CONFIRMATION_ONE_GPU, else -1 */
    char note[1024]; /* such as the cases that ran beside it when it failed */
};

/* Whether it was seen only beside other cases, which its note then names. */
bool finding_needs_company(const struct finding *finding);

/* Whether its example failed only when it was fenced, by a fault or otherwise. */
bool finding_needs_fence(const struct finding *finding);

/* free(list.items) releases it. */
typedef ARRAY(struct finding) finding_list;

/* Unexpected ones first, then by worst reach, then by most trials. */
bool store_read_findings(struct store *store, int64_t run, finding_list *findings,
                         struct error *error);

/* An id that does not exist is ERROR_INPUT. */
bool store_read_finding(struct store *store, int64_t id, struct finding *finding,
                        struct error *error);
