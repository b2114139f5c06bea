/* Turns a tally into a status. Nothing else does. */
#pragma once

#include "oracle/bound.h"
#include "spec/trial.h"

/* The classes of failures that lie wholly in the conversion to a narrow type, or in amax. */
#define CLASS_TIE "tie"
#define CLASS_CLAMP "clamp"
#define CLASS_AMAX "amax"

/* Everything that is known about one checked execution. */
struct checked_execution {
    const struct conv_case *conv;
    const struct problem *problem;
    const struct tally *tally;
    struct bound bound;
    double worst_expected; /* the reference at tally_worst_offset, if any output is bad */
};

/* Sets the trial's status, class, errors, box and detail. */
void verdict_judge(const struct checked_execution *checked, struct trial *trial);

bool verdict_is_overrun(const struct tally *tally);

/* What kind of algorithm a plan is, from its tally on a small problem with exact data,
 * scanned with no tolerance. A transform leaves small errors that are fractions; lost
 * or misplaced terms leave whole ones, and do not earn a plan a wider bound. */
enum algorithm verdict_recognise(const struct problem *problem, enum dtype compute,
                                 const struct sums *reference, const struct numerics *declared,
                                 const struct tally *tally);
