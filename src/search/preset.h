/* A preset: the tiers among which a sweep divides its time.
 *
 * Whatever a command is given becomes one. Its text is a file of spaces, one a line, in which
 * lines that start with `@` divide and describe them (docs/search.md):
 *
 *     @budget 1m
 *     @tier random  share=3 generate=random
 *     @tier layers  share=1 timed=yes
 *     @words dtype=f16,bf16
 *     c=3 k=64 in=224x224 filter=7 pad=3 stride=2
 *
 * Everything here is pure. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/plan.h"
#include "spec/space.h"
#include "spec/vocabulary.h"

#include <stdbool.h>
#include <stddef.h>

enum { TIER_NAME_MAX = 32, TIERS_MAX = 1024 };

/* Where a tier's cases come from. */
enum generator {
    GENERATOR_LINES, /* the tier's own spaces */
    GENERATOR_COVERING,
    GENERATOR_RANDOM,
    GENERATOR_BOUNDARIES,
    GENERATOR_LARGE,
    GENERATOR_NEIGHBOURS,
    GENERATOR_POWERS,
    GENERATOR_GUIDED,
    GENERATOR_COUNT,
};

struct tier {
    char name[TIER_NAME_MAX];
    enum generator generator;
    int share;                /* of the time, against the other tiers' */
    bool builds[BUILD_COUNT]; /* which jobs each case has */
    int knobs;                /* as in struct selection */
    bool timed;               /* its default plans are to be timed */
    bool fenced;              /* as in struct job */
    bool real; /* the plans that frameworks pick also run each of its exact cases on real data */
    bool fuse; /* each forward case is given a drawn epilogue, and a generated one may be 8-bit */
    bool fit;  /* its lines' cases are left out where too large for the target */

    bool skip_slow; /* in an endless sweep, very slow plans may be left out: see search/pace.h */

    /* NULL, or the network whose layers its lines are; "" if their labels name their networks. */
    char *network;

    /* Kept as text, which is a tenth the size of a space. All of them parse. A line keeps its
     * comment, which is the label of its cases. */
    ARRAY(char *) lines;
    ARRAY(char *) words; /* each overrides every line or generated case, in this order */
};

/* All zeros is empty. Release with preset_free. */
struct preset {
    ARRAY(struct tier) tiers;
    double budget_seconds; /* when the user sets no limit; 0 for none */
};

/* Appends the tiers of a text, with `words` (which may be empty) over each. `name` is for
 * messages. A line with no valid case is an error, unless it is `words` that made it so. */
bool preset_read(struct preset *preset, const char *name, const char *bytes, size_t length,
                 const char *words, struct error *error);

/* Appends a tier of no lines, named after the file `name`, with `words` (which parse, and may be
 * empty) over it. The pointer is valid until the next is added. NULL past TIERS_MAX. */
struct tier *preset_add_tier(struct preset *preset, const char *name, const char *words,
                             struct error *error);

/* Makes a tier that was read from the file at `path` a network, named after the file. */
void preset_name_network(struct preset *preset, struct tier *tier, const char *path);

/* Whether a line of a file is one of the `@` lines. */
bool preset_is_directive(const char *line);

/* Appends text from which preset_read makes the same preset, needing no other file. */
void preset_format(const struct preset *preset, struct text *text);

/* Appends text that is equal for presets that differ only in their labels and networks. */
void preset_format_unlabelled(const struct preset *preset, struct text *text);
void preset_free(struct preset *preset);

/* The names of the built-in presets. They are files of corpus/, but for `regressions`, which is
 * the cases of the catalogue of defects. */
extern const struct vocabulary preset_vocabulary;

/* Appends one as preset_read does. Takes any letter case. */
bool preset_read_builtin(struct preset *preset, const char *name, const char *words,
                         struct error *error);

/* These overwrite `space`, for space_free: the tier's words, and one of its lines under them. */
void tier_words(const struct tier *tier, struct space *space);
void tier_line(const struct tier *tier, size_t line, struct space *space);

/* Whether it is `real`, and no words have chosen its data instead. */
bool tier_adds_real_data(const struct tier *tier);

/* The comment of one of its lines, or "". */
const char *tier_label(const struct tier *tier, size_t line);
