/* An engine with its knobs, and its name: eng9_k2=5_k13=1. Pure. */
#pragma once

#include "spec/plan.h"

#include <stdbool.h>
#include <stdint.h>

enum { KNOBS_MAX = 64 }; /* cuDNN 9.19 has 44 types of knob */

enum { KNOB_USE_TEXTURES = 3 };

struct engine_choice {
    int64_t index;
    int knob_count;
    struct knob {
        int type;
        int64_t value;
    } knobs[KNOBS_MAX]; /* by type */
};

/* A knob of more values than this counts something, such as slices, and chooses no kernel. */
enum { KNOB_CHOICES_MAX = 512 };

/* The values that an engine offers for its knobs. It may accept few of their combinations. */
struct knob_ranges {
    int count;
    struct knob_range {
        int type;
        int64_t least, most, step;
    } items[KNOBS_MAX];
};

void engine_choice_set(struct engine_choice *choice, int type, int64_t value);

/* False if the name would be too long. */
bool engine_name_format(const struct engine_choice *choice, struct plan *plan);

/* False unless the name is one that engine_name_format writes. */
bool engine_name_parse(const struct plan *plan, struct engine_choice *choice);

/* Whether its knobs make the plan read its inputs through textures. */
bool engine_name_uses_textures(const struct plan *plan);
