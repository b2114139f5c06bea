/* A defect as one run met it: what is stored, and what every report of a run lists. Pure. */
#pragma once

#include "defect/defect.h"

/* In the order in which reports list them. */
enum novelty {
    NOVELTY_NEW,
    NOVELTY_WIDER, /* a known defect, with failures outside its trigger or of another kind */
    NOVELTY_KNOWN,
    NOVELTY_COUNT,
};

extern const struct vocabulary novelty_vocabulary;

const char *novelty_name(enum novelty novelty);

/* What a defect's stored failures show together. */
struct defect_evidence {
    struct framework_uses uses; /* the strongest */
    int64_t findings;           /* how many they lie in */
    bool fenced;                /* they are all faults at the fence */
    bool confirmed;             /* one of those findings failed alone */
    int64_t company_finding;    /* one whose note names the company that it failed in; or 0 */
    bool on_one_device;         /* what was confirmed failed only on `only_device` */
    int only_device;            /* its number in the run */
};

struct run_defect {
    int64_t id; /* in its database; 0 until it is stored */

    /* A known one has the name, title and notes of its entry. Its sites and statuses are those
     * that this run's trials and probes showed, and the sites have no rules. */
    struct defect defect;
    enum novelty novelty;
    char known_since[16]; /* the oldest cuDNN that its entry lists, as "9.14"; or empty */

    int64_t trials;     /* the stored failures that it explains */
    int64_t unexpected; /* how many of those --expect does not excuse */
    int64_t passes;     /* stored trials that pass in its engines, inside its trigger */

    /* Of the stored failures: the smallest among those with the worst reach. */
    struct conv_case example;
    struct plan example_plan;
    int example_device; /* as `device=` in a rule knows it */
    char detail[DETAIL_MAX];

    struct defect_evidence evidence; /* never stored: store_read_failures works it out */
};

/* Release with run_defect_list_free. */
typedef ARRAY(struct run_defect) run_defect_list;

void run_defect_list_free(run_defect_list *list);

/* Appends the trigger as a rule that stands alone: with `op=` if the sites lack an op, and with
 * `graph=` if one is fused. */
void run_defect_append_rule(const struct run_defect *found, struct text *text);

/* For qsort: unexpected first, then by novelty, worst reach, worst status and most trials. */
int run_defect_compare(const void *left, const void *right);
