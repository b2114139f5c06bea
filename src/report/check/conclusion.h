/* What `check` found, as tables and in plain words. */
#pragma once

#include "import/import.h"
#include "report/check/slow_default.h"
#include "report/common/observation.h"
#include "report/workload/workload.h"
#include "store/finding.h"

#include <stdio.h>

enum memory_finding {
    MEMORY_UNTRIED,
    MEMORY_SHARED,   /* not tried, since another process uses the GPU */
    MEMORY_UNJUDGED, /* no plan could be tried with little memory */
    MEMORY_PASSES,
    MEMORY_FAILS,
    MEMORY_CONTROL_FAILS, /* the case passes, but a trivial convolution gives an error */
};

enum control { CONTROL_UNJUDGED, CONTROL_PASSES, CONTROL_FAILS };

struct memory_symptom {
    bool seen;
    struct observation worst; /* by reach */
};

/* What happened with little device memory free. */
struct memory_diagnosis {
    enum memory_finding finding;
    int64_t passing_mib; /* the least with which it passed; 0: only tried with less */

    /* With either kind of failure. */
    int64_t failing_mib;
    struct memory_symptom error;
    struct memory_symptom silent; /* a failure that the library did not report */
    enum control control;         /* a trivial convolution, with as little free */
};

struct conclusion {
    struct environment environment;
    const struct import_report *report; /* NULL unless the cases came from one */
    const char *reported_plan;          /* NULL, or the plan or family that it names */
    phrase_list untested;               /* what was reported, and is in no case */
    const observation_list *seen;       /* in the order of observation_compare */
    enum confirmation confirmation;     /* of the first, if it is a failure */
    struct memory_diagnosis memory;
    slow_default_list slow_defaults;
    struct workload workload;
    bool injected;
    bool several_devices;
    bool complete;     /* every trial ran */
    const char *flags; /* for the commands that it suggests, each after a space */
};

/* Prints one case, and a row for each plan that `seen` has of it under either kind of data.
 * Unless `all`, those that pass or do not apply are only counted, but for the default plan. */
void plan_table_print(const struct conv_case *conv, bool data_named, const observation_list *seen,
                      bool all, FILE *stream);

/* Whether the report names an error, and no plan that its program may have run gave one. */
bool conclusion_lacks_reported_error(const struct conclusion *conclusion);

void conclusion_describe(const struct conclusion *conclusion, struct text *text);
