/* One word of a rule. Private to this folder. */
#pragma once

#include "base/memory.h"
#include "spec/plan_pattern.h"
#include "spec/space.h"

#include <stdbool.h>

/* Holds if one of its values or patterns matches. */
struct condition {
    int field;
    int knob; /* which one, for FIELD_KNOB */
    bool any; /* one dimension is enough */
    struct axis values;
    ARRAY(struct plan_pattern) patterns; /* for `plan` and `family`, in place of values */
};
