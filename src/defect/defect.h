/* A defect: one cause of failures, with the conditions that bring it about and where it shows.
 *
 * The catalogue's entries and what triage learns are both of this type. Pure. */
#pragma once

#include "base/text.h"
#include "spec/operation.h"
#include "spec/rule.h"

/* One engine in which a defect shows. */
struct site {
    enum op op;
    enum graph graph;
    struct family family;
    struct rule rule; /* what else must hold in this engine, such as `cudnn=9.19`; often empty */
};

static inline enum operation site_operation(const struct site *site)
{
    return operation_of(site->op, site->graph);
}

/* How much is known of a trigger. */
enum basis {
    BASIS_EXACT,        /* every case that was tried inside it fails, and none just outside */
    BASIS_NECESSARY,    /* the failures need it, but some cases inside pass, or few were tried */
    BASIS_STORED,       /* none was learned, since the failure could not be run again */
    BASIS_UNREPRODUCED, /* none was learned, since the failure did not come back when probed */
    BASIS_RULE,         /* a plain rule of --expect, which has no sites and no witness */
    BASIS_COUNT,
};

/* A further case that shows a defect. */
struct example {
    struct conv_case conv;
    char plans[PLAN_NAME_MAX]; /* a rule for --plans, if it is not to be swept under every plan */
};

/* How frameworks use the failing plans, on the cases that they send and that the rule matches. */
struct framework_reach {
    struct framework_uses uses;
    struct rule rule;
};

/* A set of statuses, as bits. */
typedef unsigned status_set;
#define STATUS_BIT(status) (1U << (status))

/* The failures from which an autotuner suffers, whichever plan it keeps. */
#define HARMFUL_TO_TRY \
    (STATUS_BIT(STATUS_HANG) | STATUS_BIT(STATUS_CRASH) | STATUS_BIT(STATUS_OVERRUN))

/* Owns all that it points to. All zeros is empty, and a NULL string is absent. */
struct defect {
    char *name;          /* short, and the same from run to run */
    char *title;         /* one plain sentence, without a capital or a full stop */
    struct rule trigger; /* on the case, and now and then on a knob or the device */
    ARRAY(struct site) sites;
    status_set statuses;
    enum basis basis;
    bool intermittent; /* a case that has it fails in only some executions */

    struct conv_case witness; /* the smallest case that shows it */
    struct plan plan;         /* under which the witness fails */

    /* Of an entry of the catalogue or of an --expect file. */
    enum reach reach;   /* the worst that was seen */
    bool expected;      /* --expect named it, so it excuses the failures that it explains */
    bool unsafe;        /* its witness must never be run unasked */
    char *undocumented; /* how its cases lie outside what cuDNN documents, if they do */
    char *workaround;
    char *source;  /* a public report of it */
    char *unswept; /* why the preset `regressions` leaves out its cases, if it does */
    ARRAY(struct example) examples;
    ARRAY(struct framework_reach) frameworks;
    bool builtin; /* it is of the catalogue that ships with convfuzz */
};

/* Release with defect_list_free. */
typedef ARRAY(struct defect) defect_list;

extern const struct vocabulary basis_vocabulary;

const char *basis_name(enum basis basis);

/* The statuses that are one kind of failure with `status`. What a kernel leaves behind reads as
 * `wrong`, `nan` or `unwritten` by chance; every other status is a kind of its own. */
status_set status_kind(enum status status);

/* The first of a set that is not empty, which is the worst. */
enum status status_set_worst(status_set statuses);

/* False if none could be learned. An empty trigger otherwise means every case. */
bool defect_trigger_is_known(const struct defect *defect);

/* Whether its trigger sets some cases, plans or devices apart from the rest. */
bool defect_has_conditions(const struct defect *defect);

/* Whether it shows only as a fault at the fence. Its trigger says so, even where nothing else of it
 * is known. */
bool defect_needs_fence(const struct defect *defect);

/* Whether its failures cost a worker as a crash does. */
bool defect_crashes(const struct defect *defect);

struct defect defect_copy(const struct defect *defect);
void defect_free(struct defect *defect);
void defect_list_free(defect_list *list);

/* Takes over the site's rule. Sites are kept in order, and one that is there already is dropped. */
void defect_insert_site(struct defect *defect, struct site site);

/* Does nothing if the defect has that engine with no rule of its own. */
void defect_add_site(struct defect *defect, const struct conv_case *conv, const char *plan_name);

/* Adds the engines of `other`, without their rules. */
void defect_add_sites_of(struct defect *defect, const struct defect *other);

/* A bit for each operation in which it has a site. */
unsigned defect_operations(const struct defect *defect);

/* These two take a subject with its case, plan, status, device and version. The first asks whether
 * the trial ran in one of the defect's engines. The second also asks whether it lies in the
 * trigger and failed in a listed way. */
bool defect_has_site(const struct defect *defect, const struct subject *trial);
bool defect_explains(const struct defect *defect, const struct subject *trial);

/* The first defect that explains the failure, an expected one before any other; or NULL. */
const struct defect *defect_list_find(const defect_list *list, const struct subject *trial);

/* Appends the engines by operation: "dgrad eng22; wgrad eng9, algo1; fwd fused eng3". */
void defect_append_sites(const struct defect *defect, struct text *text);

/* Whether one of its sites names that version of cuDNN, such as 91900. */
bool defect_lists_version(const struct defect *defect, int version);

/* Appends the versions that the sites of any of the defects name, oldest first: "9.14, 9.19". */
void defects_append_versions(const struct defect *defects, size_t count, struct text *text);

/* Appends, one a line, those of its cases that a sweep may run under every plan. */
void defect_append_swept_cases(const struct defect *defect, struct text *text);
