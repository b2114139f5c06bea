/* The question that every search here asks: does this case still fail?
 *
 * A prober wraps the callback that answers it, so that each distinct case is probed at
 * most once, and several go out together where that saves time. */
#pragma once

#include "base/interner.h"
#include "spec/case.h"

enum answer {
    ANSWER_UNKNOWN, /* not judged: invalid, out of memory, skipped, or never probed */
    ANSWER_FAILS,   /* in the same way as the original */
    ANSWER_PASSES,
    ANSWER_REFUSED, /* the plans in question do not take the case */
    ANSWER_OTHER,   /* fails, in another way */
};

enum { PROBE_BATCH_MAX = 64 };

struct probe {
    struct conv_case conv; /* always valid when the callback sees it */
    enum answer answer;
};

/* Answers `count` probes, and adds what they cost to `seconds`. Returns false to end the
 * search; the answers that it did give still count. */
typedef bool (*probe_function)(struct probe *probes, size_t count, double *seconds, void *context);

/* Set the first four fields and zero the rest. */
struct prober {
    probe_function function;
    void *context;
    size_t width;      /* how many probes take about as long as one: the guesses of one round */
    size_t scan_width; /* how many go out together when all are needed; both 1..PROBE_BATCH_MAX */

    bool stopped; /* the callback ended the search */
    double seconds;
    struct interner cases; /* every case probed, by its canonical form */
    ARRAY(enum answer) answers;
};

/* Fills in each answer, asking the callback only about valid cases that are new. */
void prober_ask(struct prober *prober, struct probe *probes, size_t count);

/* Asks in order, `width` new cases at a time, until one fails. Returns its index, or
 * `count` if none does. */
size_t prober_find_failure(struct prober *prober, struct probe *probes, size_t count, size_t width);

/* Records what is already known of a case, so that it is never probed. */
void prober_assume(struct prober *prober, const struct conv_case *conv, enum answer answer);

void prober_free(struct prober *prober);
