/* The diff of two runs: their changes, gathered into groups and by defect, and the verdict. Pure.
 *
 * Feed it every case of either run once. Its memory grows with the groups and the intermittent
 * failures, not with the cases. */
#pragma once

#include "base/text.h"
#include "defect/expectation.h"
#include "report/compare/compare.h"
#include "report/diff/defect_change.h"
#include "report/diff/kernel_change.h"
#include "report/workload/workload.h"
#include "store/run.h"
#include "store/run_failures.h"

struct diff_options {
    struct thresholds thresholds;
    double min_compared_percent;
    struct rule where;  /* only these cases and trials count */
    defect_list expect; /* regressions that are shown, but do not decide */
};

/* What the diff needs of a run, besides its cases. */
struct diff_source {
    struct run_failures failures; /* diff_begin reorders its findings */
    struct run_kernels kernels;
    const char *database; /* its path, for commands */
};

/* The values are the exit statuses. */
enum diff_verdict { VERDICT_NO_REGRESSION = 0, VERDICT_REGRESSED = 1, VERDICT_INCONCLUSIVE = 3 };

/* A case that showed an intermittent failure. Whether it got worse is known only at the end. */
struct intermittent_case {
    int64_t serial;
    size_t group;
    size_t group_in_rest; /* SIZE_MAX if a defect accounts for it */
    bool only_in_new;
    bool regressed, expected; /* it is in that tally of the diff for another change */
};

struct diff {
    const struct run *runs[SIDE_COUNT];
    const char *databases[SIDE_COUNT];
    const struct diff_options *options;

    /* Cases within `where`. The first is what --min-compared is a share of. */
    int64_t old_cases;          /* OLD judged them, or was to; less the three counts apart */
    int64_t compared;           /* of old_cases */
    int64_t partly_skipped;     /* of `compared`, those without plans that OLD skipped */
    int64_t partly_quarantined; /* of `compared`, those without plans that OLD quarantined */
    int64_t on_real_data;       /* compared, in whole or part, on the data that shows precision */
    int64_t skipped;            /* apart: OLD left out all of it, by --skip or a hazard */
    int64_t without_default;    /* apart: compared but for a default plan that neither run ran */
    int64_t only_new;           /* apart: OLD lacks it */

    struct diff_tally regressed;
    struct diff_tally expected;            /* regressed, but excused */
    struct diff_tally unexplained;         /* failing where OLD did not look, and not excused */
    struct diff_tally in_mode_b;           /* failing, and not excused, with GAP_MODE_B */
    struct expectation_tally expectations; /* which of `expect` a change has matched */

    /* After diff_finish. */
    struct group_list groups; /* of every change */
    defect_change_list defects;
    struct group_list rest;         /* of the changes that no defect accounts for */
    bool lacks_defects[SIDE_COUNT]; /* triage of that run would name more of its failures */
    enum diff_verdict verdict;
    struct text summary; /* the sentence that follows the verdict's word */

    struct kernel_change kernels; /* between the whole runs, whatever `where` says */
    struct workload workload; /* the caller fills it, and diff_free frees it; it decides nothing */

    /* Private. */
    struct comparer comparer;
    struct cause_list causes;
    struct cause_links links;
    const struct conv_case *conv;
    int64_t serial;
    struct case_marks {
        bool changed, worse, support_lost;
        bool gaps[GAP_COUNT];
    } marks; /* of the current case */
    ARRAY(struct intermittent_case) intermittent;
};

/* The runs, their sources and the options must outlive the diff, which must not be moved. */
void diff_begin(struct diff *diff, const struct run runs[SIDE_COUNT],
                struct diff_source sources[SIDE_COUNT], const struct diff_options *options);

/* False for a case that `where` rules out, whose records then need not be read. */
bool diff_wants_case(const struct diff *diff, const struct conv_case *conv);
void diff_add_case(struct diff *diff, const struct conv_case *conv,
                   const struct case_record records[SIDE_COUNT]);

void diff_finish(struct diff *diff);
void diff_free(struct diff *diff);
