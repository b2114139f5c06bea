/* Asks whether other cases fail as one failure did: in its engine, on its device. Pure. */
#pragma once

#include "shrink/prober.h"
#include "triage/defect_set.h"
#include "triage/probe_log.h"

struct tester {
    struct probe_log *log;
    const struct defect_set *set;
    struct triage_trial failure;
    struct conv_case witness; /* the smallest case known to fail so; at first, the failure's */
    enum probe_scope scope;
    int repeats;

    /* A probe costs seconds: it compiles a kernel, ends a worker or is large. */
    bool costly;
};

/* `cheap_cost` is the probe_cost of a case that takes about a millisecond. */
struct tester tester_make(struct probe_log *log, const struct defect_set *set,
                          const struct triage_trial *failure, double cheap_cost);

/* Whether the answers so far are all in. Until then those that are not are ANSWER_UNKNOWN. */
bool tester_is_ready(const struct tester *tester);

/* Runs the case, as one of the failure's operation, unless it is known to be dangerous. */
struct probe_reply tester_run(const struct tester *tester, const struct conv_case *conv);

/* The failure of those statuses with the worst reach, or NULL. */
const struct probe_failure *reply_find(const struct probe_reply *reply, status_set statuses);

/* A case that another defect explains would fail whatever this one does, so it is not run, and is
 * ANSWER_UNKNOWN. That also keeps shrinking from sliding into a cause that is known. A vacuous
 * pass is ANSWER_UNKNOWN too. */
enum answer tester_ask(const struct tester *tester, const struct conv_case *conv);

/* Runs the case even if another defect explains it, and says whether that showed the failure to be
 * gone: it passed, or failed only in ways that hide no failure of ours. */
bool tester_shows_absent(const struct tester *tester, const struct conv_case *conv);

/* Whether a pass of the case would say nothing of the failure. */
bool tester_is_blind(const struct tester *tester, const struct conv_case *conv);

/* Appends every case that failed or passed. Returns whether the family's plans disagreed on any. */
bool tester_list_samples(const struct tester *tester, sample_list *samples);

/* `conv` with the op, epilogue, types, layout and data of `like`, as far as that is valid. */
struct conv_case case_with_settings_of(const struct conv_case *conv, const struct conv_case *like);
