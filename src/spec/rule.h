/* A rule: a pattern that matches trials.
 *
 * It takes the keys of a space, with open ranges (`n=37..`, `n=3../4`) and `KEY.any=`, and
 * also the fields of field.c: what follows from a case, such as its rank, and the trial's
 * plan, knobs, status, device and cudnn. A bare plan, family or named value (`eng9`,
 * `algo1_tensor`, `default`) stands for its key. A key may appear once, but a lone `&`
 * joins two rules, both of which must match.
 * Matching allocates nothing, and any number of threads may match one rule. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "spec/case.h"
#include "spec/plan.h"
#include "spec/trial.h"

#include <stdbool.h>

/* What is known of a trial. A NULL member is not known yet, so leave it out:
 *     &(struct subject){.conv = conv, .build = &build, .cudnn_version = &version} */
struct subject {
    const struct conv_case *conv;
    const struct plan *plan;
    const enum build *build; /* for when this is known and the plan is not */
    const enum status *status;
    const int *device;
    const int *cudnn_version; /* 91900; 0, the host target's, matches no `cudnn=` */

    /* Before it runs, whether it is to be; afterwards, whether it faulted there. */
    const bool *fenced;
};

/* The condition that only faults at the fence meet. */
#define RULE_FENCED "fenced=yes"

/* In rising order. MATCH_MAYBE: it depends on what is not known yet. */
enum match { MATCH_NO, MATCH_MAYBE, MATCH_YES };

/* All zeros matches everything. Release with rule_free. */
struct rule {
    ARRAY(struct condition) conditions; /* private; all must hold */
    char *text;                         /* the words, tidied; NULL if there are none */
};

/* No words match everything. `rule` is overwritten, and after a failure holds nothing. */
bool rule_parse(const char *words, struct rule *rule, struct error *error);
void rule_free(struct rule *rule);

enum match rule_match(const struct rule *rule, const struct subject *subject);

/* The plans that the rule names exactly, rather than by family; NULL past the last. */
const char *rule_plan_name(const struct rule *rule, size_t position);

/* The one plan or family that the rule names; NULL if it names none, or several. */
const char *rule_sole_plan(const struct rule *rule);

/* The members of a subject. */
enum subject_part {
    SUBJECT_CASE,
    SUBJECT_PLAN, /* its name, reach, build or use by a framework */
    SUBJECT_STATUS,
    SUBJECT_DEVICE,
    SUBJECT_CUDNN,
    SUBJECT_FENCED,
};

/* For refusing a rule that asks what cannot be known, such as `status=` in --skip. */
bool rule_reads(const struct rule *rule, enum subject_part part);

/* Whether it has `graph` or a key of the epilogue. An expectation or a quarantine that has neither
 * is for plain cases only, since an engine's number means another engine in another graph. */
bool rule_names_graph(const struct rule *rule);

/* Matches what any of its rules matches. All zeros is empty, and matches nothing. */
struct rule_list {
    ARRAY(struct rule) rules;
};

/* Each appends: one rule; those of a text such as an embedded file, one a line, which `name` names
 * in messages. */
bool rule_list_add(struct rule_list *list, const char *words, struct error *error);
bool rule_list_add_text(struct rule_list *list, const char *name, const char *text,
                        struct error *error);
void rule_list_free(struct rule_list *list);

enum match rule_list_match(const struct rule_list *list, const struct subject *subject);

/* The first rule that answers MATCH_YES, or NULL. */
const struct rule *rule_list_find(const struct rule_list *list, const struct subject *subject);
