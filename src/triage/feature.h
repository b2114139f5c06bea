/* Features: the properties of a case that a trigger can speak of, and the ways to change each.
 *
 * Every feature is a key of rules. A choice takes one of a few named values; any other feature is
 * a number, or a number for each dimension. Pure. */
#pragma once

#include "spec/key.h"

#include <stddef.h>

/* Where two describe the failures equally well, the earlier is the one that a trigger names. */
enum feature {
    FEATURE_RANK,
    FEATURE_DTYPE,
    FEATURE_LAYOUT,
    FEATURE_DATA,
    FEATURE_SYMMETRY,
    FEATURE_N,
    FEATURE_GROUPS,
    FEATURE_C,
    FEATURE_K,
    FEATURE_GROUP_C,
    FEATURE_GROUP_K,
    FEATURE_FILTER,
    FEATURE_STRIDE,
    FEATURE_DILATION,
    FEATURE_PAD,
    FEATURE_IN,
    FEATURE_PACKING,
    FEATURE_XGAP,
    FEATURE_YGAP,
    FEATURE_WLAYOUT,
    FEATURE_YLAYOUT,
    FEATURE_ALIGN,
    FEATURE_COMPUTE,
    FEATURE_MODE,
    FEATURE_ALPHA,
    FEATURE_BETA,
    FEATURE_OUTTYPE,
    FEATURE_ACTIVATION,
    FEATURE_SLOPE,
    FEATURE_BIAS,
    FEATURE_RESIDUAL,
    FEATURE_ZSCALE,
    FEATURE_SCALE,
    FEATURE_OUTSCALE,
    FEATURE_AMAX,
    FEATURE_MIDTYPE,
    FEATURE_ELEMENTS,
    FEATURE_COUNT,
};

enum {
    FEATURE_IS_DIMENSIONAL = 1 << 0,

    /* A size, which is worth trying at many values, since kernels split it into tiles. */
    FEATURE_IS_SIZE = 1 << 1,

    /* Engines are specialised by it, so one cause can need a different value in each engine. */
    FEATURE_IS_SETTING = 1 << 2,

    /* Most programs leave it alone, so it is varied only if the run varied it. */
    FEATURE_IS_OPTIONAL = 1 << 3,

    /* Changing other features changes it, so a random variation has no need to. */
    FEATURE_IS_DERIVED = 1 << 4,
};

struct feature_traits {
    const char *key;
    const char *noun; /* "the batch"; with no article where there is one for each dimension */
    unsigned flags;
    int64_t least;                    /* of a number */
    const struct vocabulary *choices; /* NULL for a number; else the values as a rule has them */
    const char *const *phrases;       /* NULL, or the choices as a title has them */
};

const struct feature_traits *feature_traits(enum feature feature);

/* The feature that a word of a rule, such as `stride.any=2..`, is about. False if there is none. */
bool feature_of_word(const char *word, enum feature *feature);

/* False for a feature of the epilogue and a case that has none to vary. */
bool feature_applies(enum feature feature, const struct conv_case *conv);

/* Whether the case has what the grammar would give it unasked. */
bool feature_is_default(enum feature feature, const struct conv_case *conv);

/* How many of a feature's choices, from the first, the case may be given. A plain case of wide
 * floats is never made 8-bit, so that a run without such cases sends cuDNN none. */
int feature_count_choices(enum feature feature, const struct conv_case *conv);

/* A value for each dimension, or just one. `low` and `high` differ only for unequal padding. */
struct feature_value {
    int count;
    int64_t low[DIMS_MAX], high[DIMS_MAX];
};

struct feature_value feature_read(enum feature feature, const struct conv_case *conv);

enum { VARIANTS_MAX = DIMS_MAX + 3 };

struct variants {
    size_t count;
    struct conv_case items[VARIANTS_MAX];
};

/* The valid cases that give the feature that value and change little else, least change first:
 * in one dimension, then in several. A number that follows from others, such as `elements`, may
 * come out only near the value. `conv` itself is never among them, nor is a case of another graph,
 * in which a plan's name would mean another engine. */
struct variants feature_set(enum feature feature, const struct conv_case *conv, int64_t value);
