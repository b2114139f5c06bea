/* A plan or a family, as a rule names it. Private to this folder. */
#pragma once

#include "base/error.h"
#include "spec/plan.h"
#include "spec/vocabulary.h"

#include <stdbool.h>
#include <stddef.h>

enum pattern_kind {
    PATTERN_PLAN,
    PATTERN_FAMILY,
    PATTERN_EITHER, /* a family, unless it has a suffix */
};

struct plan_pattern {
    char name[PLAN_NAME_MAX]; /* in lower case, with its knobs in order */
    size_t length;
    bool is_family;
};

/* Whether the word is of a family that some target could have. If not, `nearest` is offered
 * some that are. */
bool plan_pattern_recognise(const char *word, struct nearest *nearest);

bool plan_pattern_parse(const char *word, enum pattern_kind kind, struct plan_pattern *pattern,
                        struct error *error);
bool plan_pattern_matches(const struct plan_pattern *pattern, const char *plan_name);
