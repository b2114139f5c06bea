/* Triage: from the failures of a run to its defects. docs/triage.md has the method.
 *
 * It is told of trials, and is a source of probes. It never blocks, so it can run beside a sweep,
 * and its memory is bounded. Pure: the caller runs the probes and stores the result. */
#pragma once

#include "spec/job.h"
#include "triage/defect_set.h"

struct triage_setup {
    const defect_list *known; /* entries of catalogues; plain rules among them are passed over */
    double cheap_cost;        /* the probe_cost of a case that takes about a millisecond */
    bool probing;             /* without it, failures are only matched against what is known */
    int max_crashes;          /* that all probes together may provoke; 0: no crash is studied */
    unsigned ops; /* operations, as bits, to try a witness under beside the trials' own */
};

struct triage;

/* How many crashes of probes end all probing. A few are borne even when none may be studied. */
int triage_crash_limit(const struct triage_setup *setup);

struct triage *triage_create(const struct triage_setup *setup);
void triage_free(struct triage *triage); /* takes NULL */

/* A probe runs on its failure's device if that is among these, and else on any. */
void triage_set_devices(struct triage *triage, const int *devices, size_t count);

/* Takes up a defect that an earlier triage of the run learned. `widens` names an entry, or is NULL.
 */
void triage_restore(struct triage *triage, const struct defect *defect, const char *widens);

/* While it is held, only crashes are studied. Other triggers come out better once more of the run
 * is known, but a crash keeps its engine in quarantine until it has one. */
void triage_hold(struct triage *triage, bool held);

/* Offers a case as a source of values for probes. */
void triage_add_case(struct triage *triage, const struct conv_case *conv);

/* A pass or a failure. `excused` says that a plain rule of --expect matches it. */
void triage_add_trial(struct triage *triage, const struct triage_trial *trial, bool excused);

/* The next probe for a lane of that build on that device, and whether it must run there. Its tag
 * is not negative. False if there is none now. */
bool triage_next(struct triage *triage, int device, enum build build, struct job *job,
                 bool *pinned);
void triage_finish(struct triage *triage, int64_t tag, const struct job_result *result);

/* The probes in flight will never be heard of, so triage_next offers them again. */
void triage_resend(struct triage *triage);

/* Whether nothing is left to probe. */
bool triage_is_idle(struct triage *triage);

/* What it would gain from being given again, once it is idle or only waits for costly probes.
 * Asking clears it. */
enum triage_wish {
    WISH_NOTHING,
    WISH_FAILURES, /* some were dropped for lack of room, and there is room now */
    WISH_TRIALS,   /* a trigger was learned after the last pass came, and may be contradicted */
};

enum triage_wish triage_take_wish(struct triage *triage);

/* Ends all probing. The failures of unfinished investigations stay unexplained. */
void triage_conclude(struct triage *triage);

/* Valid as long as the triage. */
const struct defect_set *triage_defects(const struct triage *triage);

/* As defect_set_find, unless removal showed that the failure has another cause: then that cause's
 * defect, or NULL while it has none. */
const struct tracked_defect *triage_explain(const struct triage *triage,
                                            const struct triage_trial *failure);
