/* What the parts of `bisect` share. */
#pragma once

#include "workflow/bisect.h"
#include "workflow/lab.h"

struct hunt {
    const struct bisect_options *options;
    const struct input_cases *cases;
    struct lab lab;
    struct prober prober;
    struct bisection bisection; /* its `original` is the bug: that op, family and status */
    sighting_list failures;     /* one for each probe that failed */
    enum reach reach;           /* past which a failure does not count */
    int crashes;                /* that its probes provoked */
    double started, noted;      /* when it began, and when it last told its progress */

    /* The family does not show the bug under the knobs that the library lists, so each probe
     * also builds the original plan by name. */
    bool unlisted;
};

/* bisect_choose.c */

/* Runs the cases and sets the bug, and how often a probe must run. False if none fails;
 * `judged` then says whether anything was. */
bool hunt_choose(struct hunt *hunt, bool *judged);

/* Whether the trial has the status that the user asked for, or else fails. */
bool hunt_wants(const struct hunt *hunt, const struct trial *trial);

/* Runs one sighting's plan several times, and replaces its trial if any of them fails. */
void hunt_measure_rate(struct hunt *hunt, struct sighting *sighting, int repeats);

/* bisect_probe.c */

/* Each sets up a new prober: for the bug, in plans of that reach or worse; or for any failure or
 * refusal of the cases' ops. */
void hunt_follow_bug(struct hunt *hunt, enum reach reach);
void hunt_follow_growth(struct hunt *hunt);

/* The failure of a case whose probe failed. */
const struct sighting *hunt_failure_of(const struct hunt *hunt, const struct conv_case *conv);

/* NULL while more may run; otherwise why not. */
const char *hunt_obstacle(const struct hunt *hunt);

/* bisect_advice.c */

void hunt_find_workarounds(struct hunt *hunt);
void hunt_cost_blocking(struct hunt *hunt);

/* bisect_files.c */

/* Fails unless the reproducers can go into the folder without replacing anyone else's files. */
bool reproducers_check_folder(const char *folder, struct error *error);

/* Also appends a line for each, written or not, to `text`. */
bool reproducers_write(const struct bisection *bisection, const char *folder, struct text *text,
                       struct error *error);
