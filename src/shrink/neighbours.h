/* The cases next to a failing one: which keys matter, and how a user might step aside. */
#pragma once

#include "shrink/prober.h"
#include "spec/key.h"

/* A key that matters: changing it alone ends the failure. */
struct neighbour {
    enum key key;
    struct probe probe; /* the nearest that passes, or else the nearest that does not fail */
};

struct neighbours {
    size_t count;
    struct neighbour items[KEY_COUNT];
};

/* Changes each key of `failing` by a step, down before up. */
struct neighbours neighbours_find(struct prober *prober, const struct conv_case *failing);

/* A change that lets a program compute the same thing another way. */
struct detour {
    const char *advice;
    struct conv_case conv;
};

enum { DETOURS_MAX = 12 };

struct detours {
    size_t count;
    struct detour items[DETOURS_MAX];
};

/* Valid and distinct, but untried. `safe_batch` is a batch size thought to pass, or 0. */
struct detours detours_list(const struct conv_case *conv, int64_t safe_batch);
