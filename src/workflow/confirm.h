/* Decides which failures to run again, and what their reruns show.
 *
 * A finding's first few failures are tried alone in a fresh worker until one fails again, and
 * that one then on a second GPU of the same model. A hang is never run again, so it is one GPU's
 * only if another happens to have passed the same trial. The number of
 * reruns is bounded for each finding. Pure: the caller runs the jobs and stores the results. */
#pragma once

#include "pool/pool.h"
#include "store/finding.h"

/* A failing trial of a finding. The pointers are read only during the call that takes them. */
struct confirm_failure {
    int64_t finding;
    const struct conv_case *conv;
    const struct trial *trial;
    int device;
    bool expected;
    const struct pool_device
        *passed_on; /* for a hang: a GPU of its model that passed it, or NULL */
};

struct confirm_result {
    int64_t finding;
    enum confirmation confirmation;
    int device; /* where it failed */
    const char *note;
};

/* Private, and empty when all zeros. */
struct confirmer {
    ARRAY(struct finding_state) findings;
    ARRAY(struct confirm_device) devices;
    ARRAY(struct confirm_result) results;
    char *note_taken;
};

void confirm_free(struct confirmer *confirmer);

void confirm_add_device(struct confirmer *confirmer, int device, const char *model);

/* Its reruns, also those in flight, go to another device or are given up. */
void confirm_retire_device(struct confirmer *confirmer, int device);

/* Whether confirm_add has any use for it. Most failures are one more of the same. */
bool confirm_wants(const struct confirmer *confirmer, const struct confirm_failure *failure);

/* `company` describes what ran beside it, and may be empty. */
void confirm_add(struct confirmer *confirmer, const struct confirm_failure *failure,
                 const char *company);

/* Takes up a finding of an earlier invocation. Its devices are numbered as in the pool. */
void confirm_restore(struct confirmer *confirmer, const struct finding *finding);

struct rerun {
    struct job job; /* fresh, with a negative tag */
    int device;
    bool may_share; /* as in pool_submit_sharing */
};

/* The most urgent rerun that is not yet in flight. Costly ones, which can take as long as dozens
 * of others, come last, and only with `costly_too`. */
bool confirm_next(struct confirmer *confirmer, bool costly_too, struct rerun *rerun);

/* Hears the result of a rerun. Returns the trial that it was about, or NULL if the plan did not
 * appear, and gives its finding. */
const struct trial *confirm_finish(struct confirmer *confirmer, int64_t tag,
                                   const struct job_result *result, int64_t *finding);

bool confirm_is_busy(const struct confirmer *confirmer); /* a rerun is in flight */

/* The reruns in flight will never be heard of, so confirm_next offers them again. */
void confirm_abandon(struct confirmer *confirmer);

/* Time is up: what failed alone is confirmed without its second GPU. */
void confirm_conclude(struct confirmer *confirmer);

/* Yields each result once, in no particular order. Its note lasts until the next call. */
bool confirm_take_result(struct confirmer *confirmer, struct confirm_result *result);
