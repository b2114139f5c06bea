/* `--inject 'KIND RULE'`: damage to do, on purpose, to the trials that match a rule. */
#pragma once

#include "base/error.h"
#include "spec/rule.h"

enum injection_kind {
    INJECT_WRONG,
    INJECT_FLAKY, /* wrong, in about one execution of four */
    INJECT_NAN,
    INJECT_UNWRITTEN,
    INJECT_OVERRUN,
    INJECT_OVERREAD, /* changes nothing, and faults only at the fence */
    INJECT_IMPRECISE,
    INJECT_COARSE, /* as imprecise as TF32, and says so: the error grows but the trial passes */
    INJECT_TIE,    /* rounds the ties of an 8-bit or integer output the other way */
    INJECT_CLAMP,  /* gives such an output the wrong sign where it saturates */
    INJECT_AMAX,   /* halves amax */
    INJECT_UNSTABLE,
    INJECT_ERROR,
    INJECT_UNSUPPORTED,
    INJECT_SLOW,
    INJECT_WORKSPACE,
    INJECT_CRASH,
    INJECT_HANG,
    INJECT_COUNT,
};

struct injection {
    enum injection_kind kind;
    struct rule rule; /* release with rule_free */
};

/* After a failure `injection` holds nothing. */
bool injection_parse(const char *text, struct injection *injection, struct error *error);
