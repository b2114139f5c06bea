/* The runner: a run context on which `check` and `bisect` run one batch of jobs after another.
 *
 * Once a batch is cut short the runner is stopped, and runs nothing more, so callers may carry on
 * with what they have and look at the reason only at the end. */
#pragma once

#include "report/common/observation.h"
#include "workflow/inputs.h"
#include "workflow/run_context.h"

enum {
    RUNNER_CASES_MAX = 1000,
    RUNNER_REPEATS = 2, /* the fewest executions that show `unstable` */
};

struct runner {
    struct run_context run_context;
    enum pool_outcome stop; /* POOL_DONE while it runs */
    struct error error;     /* with POOL_FAILED */
    int hangs;
    struct kernel_names kernel_names; /* its observations', which may outlast a pool */

    /* The one plan or engine that --plans names, if it does. A plan is then built by name, so
     * that it has a row even where it does not apply. */
    char named[PLAN_NAME_MAX];
    bool named_exactly;
};

/* Begins a run of that kind, on the first device unless the options name some. */
bool runner_open(struct runner *runner, const struct run_options *options, const char *kind,
                 struct error *error);

/* Call it whatever happened. Returns the exit status: `status`, unless the runner failed. */
int runner_close(struct runner *runner, int status, struct error *error);

enum runner_storage {
    RUNNER_RESULTS,
    RUNNER_RERUNS, /* kept out of the views: a failure that we provoked is not a finding */
};

/* Runs the jobs side by side, stores their trials and appends them to `seen`. */
void runner_run(struct runner *runner, const struct job *jobs, size_t count, int device,
                enum runner_storage storage, observation_list *seen);

/* Does the same, and fills in `results` as pool_run_jobs does. The caller frees their trials. */
void runner_run_for_results(struct runner *runner, const struct job *jobs, size_t count, int device,
                            enum runner_storage storage, observation_list *seen,
                            struct job_result *results);

/* Whether the case is so small that executing its plans a few more times costs nothing. */
bool runner_is_quick(const struct runner *runner, const struct conv_case *conv);

/* Warns if the host target will need minutes, as it does for most real layers. */
void runner_warn_if_slow(const struct runner *runner, const struct input_cases *cases);

/* Which part of every plan on every case to run. */
struct plan_survey {
    const struct input_cases *cases;
    enum data data; /* DATA_COUNT for both; a case that names its kind gets no other */
    enum build build;
    const char *rule; /* may be NULL */
    int repeats;      /* for quick cases; the others get RUNNER_REPEATS */
    bool timed;       /* for quick cases */
    bool thorough;    /* treat every case as quick */
};

/* On each device. */
void runner_survey(struct runner *runner, struct plan_survey survey, observation_list *seen);

/* Every build and kind of data, leaving `seen` in the order of observation_compare. A hang ends it,
 * unless the pool has a quarantine to keep that from happening again. */
void runner_survey_all(struct runner *runner, struct plan_survey survey, observation_list *seen);

/* A job of that trial's plan alone. */
struct job runner_job_of(const struct observation *observation);

/* Confirms a failure by the policy of confirm.h, with at least `repeats` executions in each rerun,
 * and stores what that showed with its finding. */
enum confirmation runner_confirm(struct runner *runner, const struct observation *failure,
                                 int repeats);
