/* What `bisect` found, and how it is told: on the terminal, in report.md and as JSON. */
#pragma once

#include "defect/defect.h"
#include "report/bisect/errata_tag.h"
#include "report/bisect/repro.h"
#include "shrink/boundary.h"
#include "shrink/detours.h"
#include "spec/key.h"
#include "store/finding.h"

#include <stdio.h>

enum bisect_goal { GOAL_SMALLEST, GOAL_BATCH, GOAL_SPATIAL, GOAL_GROWTH, GOAL_VERSION };

/* The plans that a framework would choose from on one case, timed. Times of 0: none such. */
struct plan_race {
    struct conv_case conv;
    int others;           /* how many pass, of those that errata.json leaves */
    struct trial fastest; /* of the ones that `others` counts */
    struct trial failing; /* one that errata.json leaves and that fails; else it has no plan */
    double blocked_us;    /* the fastest passing plan that errata.json blocks */
};

/* The smallest case without a part of its epilogue, under every plan. */
struct lesser_graph {
    enum key step; /* KEY_COUNT: all of them, which leaves the bare convolution */
    struct conv_case conv;
    enum answer answer;
    struct observation failure; /* with ANSWER_FAILS */
};

/* An engine as an errata file names it. */
struct tagged_engine {
    enum op op;
    struct errata_tag tag;
    struct family family;
};

typedef ARRAY(struct tagged_engine) tagged_engine_list;

/* One cuDNN version's trials, in the order of observation_compare. */
struct version {
    const char *folder;
    struct environment environment;
    observation_list seen;
};

struct bisection {
    enum bisect_goal goal;
    const char *command;
    bool injected;
    struct repro_setting setting;

    struct observation original, result;
    struct observation
        framework; /* the smallest failure that PyTorch reaches, if `has_framework` */
    bool has_framework;
    struct observation realistic; /* a failure of ordinary size, if `has_realistic` */
    bool has_realistic;
    bool sometimes; /* the trials of `original` and `result` then give the rates */
    enum confirmation confirmation;

    size_t probes;
    double seconds;
    const char *stopped;      /* NULL, or why the search ended early */
    struct boundary boundary; /* but for GOAL_SMALLEST and GOAL_VERSION */
    enum key grown;
    struct text versions; /* for GOAL_VERSION, what versions_describe said */

    struct defect defect;   /* its trigger, and the engines that were seen to have it */
    struct defect recorded; /* only sites: further engines, from `known` or a stored defect */
    struct defect known;    /* its entry in the catalogue or in --expect; else it has no name */
    const char *no_trigger; /* NULL, or why none was learned though one was sought */
    size_t trigger_probes;

    /* A site does not say in which chain of steps its index holds. These were seen to fail. */
    tagged_engine_list fused_engines;
    bool plans_limited; /* by --plans, so other engines may have the defect */

    ARRAY(struct lesser_graph)
    lesser_graphs; /* for a fused case; the first is the bare convolution */

    struct detours workarounds; /* on the original case, and seen to work */
    const char *advice_stopped; /* NULL, or why the workarounds and engines may be incomplete */
    struct interner others;     /* other failures met on the way, as "eng4 nan" */

    /* What blocking costs in each op: on the original case, and on one where the engines pass. */
    struct plan_race races[2 * OP_COUNT];
    size_t race_count;

    struct interner files; /* the paths that were written */
};

/* Adds an engine to `recorded`, unless it has been seen. */
void bisection_record_engine(struct bisection *bisection, const struct site *site);

/* Adds the trial's engine to `fused_engines`, if it is fused and failed as the original did. */
void bisection_note_engine(struct bisection *bisection, const struct observation *observation);

bool tagged_engines_hold(const tagged_engine_list *list, const struct observation *observation);

bool bisection_has_trigger(const struct bisection *bisection);

/* Whether any of `lesser_graphs` was judged. The text leaves the others out. */
bool bisection_has_lesser_graphs(const struct bisection *bisection);

/* "gives wrong values in wgrad when the padding is asymmetric" */
void bisection_append_title(const struct bisection *bisection, struct text *text);

/* Each appends paragraphs and lists that read well as plain text and as Markdown. The first gives
 * them all. `failure` is the bisection's `result` or `realistic`. */
void bisection_describe(const struct bisection *bisection, struct text *text);
void bisection_describe_failure(const struct bisection *bisection,
                                const struct observation *failure, struct text *text);
void bisection_describe_outcome(const struct bisection *bisection, struct text *text);
void bisection_describe_defect(const struct bisection *bisection, struct text *text);
void bisection_describe_lesser_graphs(const struct bisection *bisection, struct text *text);
void bisection_describe_workarounds(const struct bisection *bisection, struct text *text);

void bisection_free(struct bisection *bisection);

/* markdown.c */
void bisection_write_report(const struct bisection *bisection, struct text *text);

/* bisection_json.c. `summary` is what would have been printed instead. */
void bisection_print_json(const struct bisection *bisection, bool found, const char *summary,
                          FILE *stream);

/* Puts the versions in order, chooses the failure that best tells them apart, and says where it
 * begins and ends. `status` is the one to follow, or STATUS_PASS for any failure. Returns the
 * failure, with the first version that has it, or NULL if none has one. */
const struct observation *versions_describe(struct version *versions, size_t count,
                                            enum status status, const struct version **first,
                                            struct text *text);
