/* A space: a set of cases, written as words that give each key one or more values.
 *
 * It is a grid with one axis for each key, and is indexed, never expanded: its memory is
 * that of its text. Some points of the grid may be invalid, and several may be one case
 * (`n=1..4,2..8`, `filter=3,3x3`). A space may be partial, to be completed or to override
 * another. Functions that take a const space are pure. */
#pragma once

#include "base/error.h"
#include "spec/case.h"
#include "spec/key.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The size of a grid too large to count, which can still be sampled. */
#define SPACE_HUGE INT64_MAX

/* Private. */
struct axis {
    struct term *terms;
    size_t count; /* of terms; 0: the key was left out */
    int64_t size; /* in values */
    bool strides; /* a gap that was given as xstrides or ystrides */
};

/* All zeros gives no key. Release with space_free. */
struct space {
    struct axis axes[KEY_COUNT];
};

/* Parses one line of words, which may be empty or partial; a key may appear once.
 * `space` is overwritten, and after a failure holds nothing. */
bool space_parse(const char *words, struct space *space, struct error *error);

/* The space of that one case, with the keys of its canonical form. */
struct space space_from_case(const struct conv_case *conv);
void space_free(struct space *space);

/* Every key that `words` gives replaces that of `space`, or completes it. */
void space_override(struct space *space, const struct space *words);

bool space_gives(const struct space *space, enum key key);
bool space_is_empty(const struct space *space); /* gives no key */

/* Fails, naming them, if required keys are missing. The rest take complete spaces. */
bool space_check_complete(const struct space *space, struct error *error);

/* Also fails, with a reason, if no case is valid. Quick: a large grid is only sampled, so
 * one in which fewer than about 1 point in 100,000 is valid may be refused as well. */
bool space_check(const struct space *space, struct error *error);

/* How many values the key has: 1 if left out, but 3 for `op` unless only fwd
 * can do what another key asks. A value is whole, so `in=1..4x1..4` has 16. */
int64_t space_axis_size(const struct space *space, enum key key);

/* The points of the grid, valid or not, or SPACE_HUGE. */
int64_t space_size(const struct space *space);

/* The case with value number choice[key] on each axis. Returns false for an invalid
 * combination, with the reason in `error` unless that is NULL, which is faster. */
bool space_choose(const struct space *space, const int64_t choice[KEY_COUNT],
                  struct conv_case *conv, struct error *error);

/* space_choose for point `index` of the grid, on which later keys vary faster. */
bool space_case_at(const struct space *space, int64_t index, struct conv_case *conv,
                   struct error *error);

/* space_choose for a point drawn uniformly, which depends on the space and `seed` alone. */
bool space_draw(const struct space *space, uint64_t seed, struct conv_case *conv,
                struct error *error);

/* Whether some point of the grid is that case. It takes no longer for a larger grid. */
bool space_has(const struct space *space, const struct conv_case *conv);

/* Whether the space gives the key one value; if so, every case of it has that first component. */
bool space_fixes(const struct space *space, enum key key, int64_t *first_component);

/* Parses words that name exactly one valid case, so `op` must be given or implied. */
bool case_parse(const char *words, struct conv_case *conv, struct error *error);

/* Whether a command-line argument is words of the grammar, rather than a file or a preset:
 * it starts with `KEY=`, valid or not, or is a piece of one, as in `n = 1`. */
bool space_looks_like_words(const char *argument);
