/* The plans of one case in the library's heuristic lists, and who would run each.
 *
 * A plan's reach, and its use by each framework, depend on how many plans ahead of it build.
 * Building is slow, so the ranking says what is possible so far and which plan would tell more. It
 * asks the library nothing. */
#pragma once

#include "spec/framework.h"
#include "target/target.h"

enum build_state {
    STATE_UNTRIED,
    STATE_BUILT,
    STATE_REFUSED,
    STATE_PRESUMED, /* it must not be built, and counts as if it had been */
    STATE_LOST,     /* its helper died or was too slow; it counts as built */
};

struct ranked_plan {
    struct candidate candidate;
    bool down_converts; /* as it was listed */
    enum build_state state;
    struct outcome refusal; /* with STATE_REFUSED or STATE_LOST */
};

/* All zeros is empty. Release with ranking_free. */
struct ranking {
    ARRAY(struct ranked_plan) plans; /* each name once, in the order in which they were added */
    ARRAY(size_t) lists[LIST_COUNT]; /* indices of plans, best first */
    bool sends[FRAMEWORK_COUNT];     /* the framework sends the case, and its lists are known */
};

void ranking_add(struct ranking *ranking, enum heuristic_list list,
                 const struct candidate *candidate);
void ranking_free(struct ranking *ranking);

/* The frameworks, of those that send the case, that read the list; each as USE_DEFAULT. */
struct framework_uses ranking_readers(const struct ranking *ranking, enum heuristic_list list);

/* The frameworks, of those that send the case, all of whose plans were refused. */
struct framework_uses ranking_left_without_plan(const struct ranking *ranking);

/* Sets the plan's reach, uses and places as if every untried plan ahead of it built. Returns an
 * untried plan that could change its reach or a use, or NULL if they are certain. A
 * runtime-compiled plan is too slow to build for another's sake, and is taken to work. */
struct ranked_plan *ranking_mark(const struct ranking *ranking, struct ranked_plan *ranked);

/* Whether `test` holds for any reach and uses that the plan may yet turn out to have. */
bool ranking_may_satisfy(const struct ranking *ranking, const struct ranked_plan *ranked,
                         bool (*test)(const void *context, const struct plan *plan),
                         const void *context);

/* For a plan that did not build: it is nobody's choice. */
void ranking_unmark(struct plan *plan);

/* For a plan that built, and then ended with that status when it was executed. Those that go on to
 * their next plan in that event now have it among `later`, which was marked by the same ranking. */
void ranking_pass_over(struct candidate *failed, enum status status, struct candidate *later);
