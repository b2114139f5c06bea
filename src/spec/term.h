/* The value of a word: terms, such as `1..64x8`, with commas between. Private to this folder. */
#pragma once

#include "base/error.h"
#include "spec/key.h"
#include "spec/space.h"

#include <stdbool.h>
#include <stdint.h>

/* Of components, so reals are encoded. One value has low == high. */
struct range {
    int64_t low, high;
    int64_t step; /* 0 if none was written */
    bool factor;  /* the step multiplies */
};

/* One range for each dimension that was written, or two for `before:after`. */
struct term {
    int64_t first;  /* its first value's number on the axis */
    int dims;       /* 1 stands for every dimension */
    unsigned sided; /* the dimensions that have two ranges, as bits */
    struct range ranges[KEY_COMPONENTS_MAX];
};

enum term_use {
    TERMS_TO_LIST,  /* for a space: ranges are closed and within the key's limit */
    TERMS_TO_MATCH, /* for a rule */
};

/* Fills an empty axis, to be released with free(axis->terms) whatever the outcome.
 * `value` is cut up. A message does not name the word. */
bool axis_parse(char *value, const struct key_traits *traits, enum term_use use, struct axis *axis,
                struct error *error);

/* The term of one value, given as all its components. */
struct term term_from_components(const struct key_traits *traits, const int64_t components[],
                                 int count);

/* Writes the components of value number `index`, and returns how many dimensions it has. */
int axis_value(const struct axis *axis, const struct key_traits *traits, int64_t index,
               int64_t components[KEY_COMPONENTS_MAX]);

/* Whether the components of one dimension (two for EXTENT_SIDES) lie in the term's ranges. */
bool term_contains(const struct term *term, const struct key_traits *traits, int dimension,
                   const int64_t components[]);

/* How many components a dimension has. */
static inline int term_sides(const struct key_traits *traits)
{
    return traits->extent == EXTENT_SIDES ? 2 : 1;
}
