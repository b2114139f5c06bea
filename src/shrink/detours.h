/* How a user might step round a failing case. */
#pragma once

#include "spec/case.h"

#include <stddef.h>

/* A change that lets a program compute the same thing another way. */
struct detour {
    const char *advice;
    struct conv_case conv;
    bool drops_steps; /* of the epilogue, so that the engines may be others */
};

enum { DETOURS_MAX = 12 };

struct detours {
    size_t count;
    struct detour items[DETOURS_MAX];
};

/* Valid and distinct, but untried; those that drop steps of the epilogue come last.
 * `safe_batch` is a batch size thought to pass, or 0. */
struct detours detours_list(const struct conv_case *conv, int64_t safe_batch);
