/* How far from the reference a right result may be. docs/judging.md derives the terms. */
#pragma once

#include "oracle/problem.h"
#include "oracle/tally.h"

enum algorithm {
    ALGORITHM_DIRECT, /* sums the products themselves, in some order */
    ALGORITHM_FFT,
    ALGORITHM_WINOGRAD,
};

/* What a plan says, or has shown, about its arithmetic. */
struct numerics {
    enum algorithm algorithm;
    bool algorithm_known;   /* if false, `direct` only means that the library did not say */
    bool tensor_core;       /* truncates as it sums, and on f32 means TF32 */
    bool down_convert;      /* takes f32 tensors through f16 */
    bool reduced_reduction; /* keeps partial sums in the dtype */
    bool nondeterministic;  /* sums with atomics, which round to the dtype */
};

/* Absolute errors. */
struct bound {
    double tolerance;  /* the largest error that passes */
    double allowed;    /* at least `tolerance`; an error between the two is not judged */
    double rounding;   /* the largest error that is `imprecise` rather than `wrong` */
    double scale;      /* what relative errors are over: the largest reference magnitude */
    double amax;       /* what amax should be */
    bool may_overflow; /* the results do not fit the type that the plan says it works in */
};

struct bound bound_make(const struct problem *problem, enum dtype compute,
                        const struct sums *reference, const struct numerics *numerics);
