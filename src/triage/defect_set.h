/* The defects that triage has so far, known and learned, and which of them explains a failure. */
#pragma once

#include "defect/defect.h"
#include "triage/fit.h"

/* As much of a trial as triage needs. */
struct triage_trial {
    struct conv_case conv;
    struct plan plan;
    enum status status;
    int device; /* as `device=` in a rule knows it */
    int cudnn_version;
    bool in_company;  /* a crash or hang that was not reproduced alone */
    bool fenced;      /* a fault at the fence */
    bool needs_fence; /* it came only in a fenced execution, as a fault or not */
};

/* As trial_crashed. */
bool triage_trial_crashed(const struct triage_trial *trial);

bool triage_trial_equal(const struct triage_trial *a, const struct triage_trial *b);

/* It points into the trial. */
struct subject triage_subject(const struct triage_trial *trial);

struct tracked_defect {
    struct defect defect;
    struct trigger trigger; /* the defect's, as conditions */
    sample_list samples;    /* from which that was learned; none for an entry */

    bool is_entry;                       /* of the catalogue or of an --expect file */
    const struct tracked_defect *widens; /* the entry of which it is a further part, or NULL */
    bool retired; /* merged into another or shown wrong, so it explains nothing any more */
    bool met;     /* some failure has been given to it */

    int64_t failures;   /* that it has been given */
    int64_t next_check; /* how many it must have for the next to be tested by removal */
};

/* All zeros is empty. The defects never move. */
struct defect_set {
    ARRAY(struct tracked_defect *) defects;
    int64_t revision; /* grows whenever the set may explain more */
    int retractions;
    int merges; /* each may have left failures outside a trigger that held them */
};

/* Takes the defect's memory. The set frees it once it has been added. */
struct tracked_defect *tracked_defect_create(struct defect defect);
void tracked_defect_free(struct tracked_defect *tracked);

/* Takes the trigger's memory. */
void tracked_defect_set_trigger(struct tracked_defect *tracked, struct trigger trigger);

/* Whether its trigger was learned or given, rather than left open. */
bool tracked_defect_has_trigger(const struct tracked_defect *tracked);

/* Whether it lists the trial's engine on the trial's version, whatever the case. */
bool tracked_defect_lists_engine(const struct tracked_defect *tracked,
                                 const struct triage_trial *trial);

/* Whether it could show on the trial's target: a defect of cuDNN is never the host target's. */
bool tracked_defect_suits_target(const struct tracked_defect *tracked,
                                 const struct triage_trial *trial);

void defect_set_add(struct defect_set *set, struct tracked_defect *tracked);
void defect_set_free(struct defect_set *set);

/* Gives the failure a defect with no trigger. `basis` says why it has none. */
void defect_set_add_unprobed(struct defect_set *set, const struct triage_trial *failure,
                             enum basis basis, bool intermittent);

/* The defect that best explains the failure, or NULL. Known ones come first, and those without a
 * trigger last. */
struct tracked_defect *defect_set_find(const struct defect_set *set,
                                       const struct triage_trial *failure);

/* Whether the case lies in a defect that ends a worker or must not be run: under that plan, or with
 * NULL under any. */
bool defect_set_endangers(const struct defect_set *set, const struct conv_case *conv,
                          const struct plan *plan, int cudnn_version);
