/* A plan: one way to compute a case. */
#pragma once

#include "spec/vocabulary.h"

enum { PLAN_NAME_MAX = 96 };

/* Stands for the library's choice of plans itself, in a trial that is `noplan` or that
 * failed before any plan was named. */
#define PLAN_HEURISTICS "heuristics"

/* How a program comes to use a plan, worst first. */
enum reach { REACH_DEFAULT, REACH_HEURISTIC, REACH_FALLBACK, REACH_EXPLICIT, REACH_COUNT };
enum build { BUILD_PRECOMPILED, BUILD_RUNTIME, BUILD_COUNT };

struct plan {
    /* A legacy algorithm with its math type (algo1, algo1_tensor, algo1_convert, algo1_fma),
     * an engine with its knobs in numeric order (eng9_k2=5_k13=1), or a host plan. */
    char name[PLAN_NAME_MAX];
    enum reach reach;
    enum build build;
};

struct family {
    char name[PLAN_NAME_MAX];
};

/* The name up to its first underscore. */
struct family plan_family(const char *plan_name);

extern const struct vocabulary reach_vocabulary, build_vocabulary;

const char *reach_name(enum reach reach);
const char *build_name(enum build build);
