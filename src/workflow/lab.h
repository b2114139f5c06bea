/* The lab: a rig on which `check` and `bisect` run one batch of jobs after another.
 *
 * Once a batch is cut short the lab is stopped, and runs nothing more, so callers may carry on
 * with what they have and look at the reason only at the end. */
#pragma once

#include "report/sighting.h"
#include "workflow/inputs.h"
#include "workflow/rig.h"

enum {
    LAB_CASES_MAX = 1000,
    LAB_REPEATS = 2, /* the fewest executions that show `unstable` */
};

struct lab {
    struct rig rig;
    enum pool_outcome stop; /* POOL_DONE while it runs */
    struct error error;     /* with POOL_FAILED */
    int hangs;

    /* The one plan or engine that --plans names, if it does. A plan is then built by name, so
     * that it has a row even where it does not apply. */
    char named[PLAN_NAME_MAX];
    bool named_exactly;
};

/* Begins a run of that kind, on the first device unless the options name some. */
bool lab_open(struct lab *lab, const struct rig_options *options, const char *kind,
              struct error *error);

/* Call it whatever happened. Returns the exit status: `status`, unless the lab failed. */
int lab_close(struct lab *lab, int status, struct error *error);

enum lab_storage {
    LAB_RESULTS,
    LAB_RERUNS, /* kept out of the views: a failure that we provoked is not a finding */
};

/* Runs the jobs side by side, stores their trials and appends them to `seen`. */
void lab_run(struct lab *lab, const struct job *jobs, size_t count, int device,
             enum lab_storage storage, sighting_list *seen);

/* Whether the case is so small that executing its plans a few more times costs nothing. */
bool lab_is_quick(const struct lab *lab, const struct conv_case *conv);

/* Warns if the host target will need minutes, as it does for most real layers. */
void lab_warn_if_slow(const struct lab *lab, const struct input_cases *cases);

/* Which part of every plan on every case to run. */
struct survey {
    const struct input_cases *cases;
    enum data data; /* DATA_COUNT for both; a case that names its kind gets no other */
    enum build build;
    const char *rule; /* may be NULL */
    int repeats;      /* for quick cases; the others get LAB_REPEATS */
    bool timed;       /* for quick cases */
    bool thorough;    /* treat every case as quick */
};

/* On each device. */
void lab_survey(struct lab *lab, struct survey survey, sighting_list *seen);

/* Every build and kind of data, leaving `seen` in the order of sighting_compare. A hang ends it,
 * unless the pool has a quarantine to keep that from happening again. */
void lab_survey_all(struct lab *lab, struct survey survey, sighting_list *seen);

/* A job of that trial's plan alone. */
struct job lab_job_of(const struct sighting *sighting);

/* Runs a failure again, alone in a fresh worker, and stores what that showed with its finding.
 * A crash or a hang is not repeated: the pool has done so. */
enum confirmation lab_confirm(struct lab *lab, const struct sighting *failure, int repeats);
