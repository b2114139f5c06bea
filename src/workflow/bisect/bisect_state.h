/* What the parts of `bisect` share. */
#pragma once

#include "triage/defect_set.h"
#include "workflow/bisect/bisect.h"
#include "workflow/runner.h"

struct bisect_state {
    const struct bisect_options *options;
    const struct input_cases *cases;
    struct runner runner;
    struct prober prober;
    struct bisection bisection; /* its `original` is the bug: that op, family and status */
    struct text output;         /* what the format `table` prints */
    observation_list surveyed;  /* the trials of the given cases */
    observation_list failures;  /* one for each probe that failed */
    enum reach reach;           /* past which a failure does not count */
    int crashes;                /* that its probes provoked */
    double started, noted;      /* when it began, and when it last told its progress */

    /* The family does not show the bug under the knobs that the library lists, so each probe
     * also builds the original plan by name. */
    bool unlisted;
};

/* choose.c */

/* Runs the cases and sets the bug, and how often a probe must run. False if none fails;
 * `judged` then says whether anything was. */
bool bisect_choose(struct bisect_state *state, bool *judged);

/* Runs one observation's plan several times, and replaces its trial if any of them fails. */
void bisect_measure_rate(struct bisect_state *state, struct observation *observation, int repeats);

/* probe.c */

/* Whether the trial has the status that the user asked for, or else fails. */
bool bisect_wants(const struct bisect_state *state, const struct trial *trial);

/* Whether damage is of the bug's class. A tie, a clamp, amax and a fault at the fence each have one
 * of their own, and a small case easily meets one in place of another. */
bool bisect_has_class(const struct bisect_state *state, const struct trial *trial);

/* Each sets up a new prober: for the bug, in plans of that reach or worse; or for any failure or
 * refusal of the cases' ops. */
void bisect_follow_bug(struct bisect_state *state, enum reach reach);
void bisect_follow_growth(struct bisect_state *state);

/* The failure of a case whose probe failed. */
const struct observation *bisect_failure_of(const struct bisect_state *state,
                                            const struct conv_case *conv);

/* NULL while more may run; otherwise why not. */
const char *bisect_obstacle(const struct bisect_state *state);

/* True every few seconds, when progress should be told. */
bool bisect_note_is_due(struct bisect_state *state);

/* other_graphs.c */

/* Runs every plan of that build on a case whose graph is not the bug's, so that the name of the
 * bug's plan means nothing. With ANSWER_FAILS it sets `failure`, the worst of the bug's kind. */
enum answer bisect_probe_other_graph(struct bisect_state *state, const struct conv_case *conv,
                                     enum build build, struct observation *failure);

/* Sets the bisection's `lesser_graphs`, if the bug is in a fused case. */
void bisect_omit_steps(struct bisect_state *state);

/* trigger.c */

/* Sets the bisection's `defect`, or `no_trigger`. The prober must follow the bug at any reach. */
void bisect_learn_trigger(struct bisect_state *state);

/* Completes `defect`, whether or not a trigger was sought, and sets `known` and `recorded`. */
void bisect_recognise(struct bisect_state *state);

/* realistic.c */

/* Makes the original case the realistic one, if it looks like a layer. */
void bisect_accept_original(struct bisect_state *state);

/* Failing that, and for report.md, grows the smallest case inside the trigger. */
void bisect_find_realistic(struct bisect_state *state, const struct trigger *trigger,
                           const struct defect_set *dangers);

/* workarounds.c */

void bisect_find_workarounds(struct bisect_state *state);
void bisect_cost_blocking(struct bisect_state *state);

/* reproducers.c */

/* Fails unless the reproducers can go into the folder without replacing anyone else's files. */
bool reproducers_check_folder(const char *folder, struct error *error);

/* Also appends a line for each, written or not, to `text`, and lists them in `files`. */
bool reproducers_write(struct bisection *bisection, const char *folder, struct text *text,
                       struct error *error);
