/* A trigger taken apart into its conditions, and the cases that test each of them. Pure. */
#pragma once

#include "base/hash.h"
#include "base/text.h"
#include "spec/rule.h"
#include "triage/feature.h"

/* All zeros matches every case. Release with trigger_free. */
struct trigger {
    ARRAY(struct rule) conditions; /* one word each */
};

/* The words must be those of a rule's `text`, which may be NULL. */
struct trigger trigger_parse(const char *words);
void trigger_free(struct trigger *trigger);

/* Does nothing if the trigger has that word. */
void trigger_add(struct trigger *trigger, const char *word);
bool trigger_has(const struct trigger *trigger, const char *word);
bool trigger_equal(const struct trigger *a, const struct trigger *b);
struct rule trigger_to_rule(const struct trigger *trigger);

/* A condition on the plan or the device holds for every case. */
bool trigger_holds(const struct trigger *trigger, const struct conv_case *conv);

bool trigger_breaks_only(const struct trigger *trigger, size_t condition,
                         const struct conv_case *conv);

enum { ORDINARY_CASES = 96 };

/* Generated rather than taken from the run, so that what is rare is the same in every run. */
void draw_ordinary_cases(struct conv_case cases[ORDINARY_CASES]);

/* Whether sharing the condition is evidence of a shared cause: it is no setting such as the dtype,
 * and most cases do not meet it. */
bool condition_is_distinctive(const struct rule *condition);

/* As that, but a setting counts too if hardly any case has it, such as an output of integers. */
bool condition_is_rare(const struct rule *condition);

/* A rule has no "not", so "not a multiple of 4" is written as its residues: `1../4,2../4,3../4`.
 * The step is a power of two between these. */
enum { NO_MULTIPLE_LEAST = 4, NO_MULTIPLE_MOST = 16 };

void no_multiple_append(int64_t step, struct text *values);

/* The step of a word that has such values, or 0. */
int64_t no_multiple_step(const char *word);

/* The nearest valid case that breaks that condition and meets the others. False if there is none.
 */
bool trigger_remove(const struct trigger *trigger, size_t condition, const struct conv_case *conv,
                    struct conv_case *removed);

enum { NEAR_VALUES_MAX = 32 };

/* Up to `most` such cases, nearest first, of which there is one past each end of a range. Returns
 * how many. */
size_t trigger_list_removals(const struct trigger *trigger, size_t condition,
                             const struct conv_case *conv, struct conv_case removals[],
                             size_t most);

/* Makes varied cases out of values that the run used. */
struct sampler {
    const struct conv_case *donors;
    size_t donor_count;
    double cost_limit; /* of probe_cost */
    struct random random;
};

/* Roughly the work of one execution and its check, in multiply-adds. */
double probe_cost(const struct conv_case *conv);

/* Whether the run gives any reason to vary the feature. */
bool sampler_varies(const struct sampler *sampler, enum feature feature);

/* Changes about half of the features of `base`, but never whether it meets each condition. */
struct conv_case sampler_vary(struct sampler *sampler, const struct trigger *trigger,
                              const struct conv_case *base);
