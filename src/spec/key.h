/* The keys of the grammar: one table, and access to a case through it.
 *
 * A key's value is a few int64_t components. Code that goes through these functions
 * needs no change when a key is added. Everything here is pure. */
#pragma once

#include "spec/case.h"
#include "spec/vocabulary.h"

#include <stdbool.h>
#include <stdint.h>

/* In the order of the canonical form, which always prints those up to KEY_LAYOUT. */
enum key {
    KEY_OP,
    KEY_DTYPE,
    KEY_N,
    KEY_C,
    KEY_K,
    KEY_GROUPS,
    KEY_IN,
    KEY_FILTER,
    KEY_PAD,
    KEY_STRIDE,
    KEY_DILATION,
    KEY_LAYOUT,
    KEY_WLAYOUT,
    KEY_YLAYOUT,
    KEY_XGAP,
    KEY_YGAP,
    KEY_ALIGN,
    KEY_COMPUTE,
    KEY_MODE,
    KEY_ALPHA,
    KEY_BETA,
    KEY_OUTTYPE,
    KEY_SCALE,
    KEY_RESIDUAL,
    KEY_ZSCALE,
    KEY_BIAS,
    KEY_ACTIVATION,
    KEY_SLOPE,
    KEY_OUTSCALE,
    KEY_AMAX,
    KEY_MIDTYPE,
    KEY_DATA,
    KEY_DATASEED,
    KEY_COUNT,
};

/* What a component holds. */
enum value_type {
    VALUE_INTEGER,
    VALUE_NAME, /* a value of the key's vocabulary */
    VALUE_REAL, /* a double, through real_encode */
};

/* Which components there are. */
enum extent {
    EXTENT_SCALAR,  /* one */
    EXTENT_SPATIAL, /* one for each spatial dimension, outermost first */
    EXTENT_SIDES,   /* two for each: before and after the first, then the second, ... */
    EXTENT_TENSOR,  /* N, C, then the spatial ones */
};

enum { KEY_COMPONENTS_MAX = 2 * RANK_MAX };

struct key_traits {
    enum value_type type;
    enum extent extent;
    int64_t min, max;                    /* of a VALUE_INTEGER component */
    const struct vocabulary *vocabulary; /* of a VALUE_NAME */
    bool required;                       /* it has no default */
    const char *help;                    /* a few words */
};

extern const struct vocabulary key_vocabulary; /* "batch" finds KEY_N */

const char *key_name(enum key key);
const struct key_traits *key_traits(enum key key);
int key_components(enum key key, int rank);

/* The case need not be valid, but for its rank. Setting one key changes no other. */
int64_t key_get(const struct conv_case *conv, enum key key, int component);
void key_set(struct conv_case *conv, enum key key, int component, int64_t value);

/* For two cases of one rank. */
bool key_equal(const struct conv_case *a, const struct conv_case *b, enum key key);

/* The default may depend on an earlier key: `wlayout` on `layout`, `compute` on `dtype`.
 * As in case_default, it is 1 for a size that has none. */
bool key_is_derived(enum key key);
bool key_is_default(const struct conv_case *conv, enum key key);
void key_reset(struct conv_case *conv, enum key key);

/* Whether the canonical form has it. */
bool key_is_printed(const struct conv_case *conv, enum key key);

struct key_text {
    char text[128];
};

/* The value as the canonical form prints it: "3x3", "1:0x1", "nhwc", "0.5". */
struct key_text key_format(const struct conv_case *conv, enum key key);

/* One to one but for -0, which becomes 0, and in the same order as the doubles. */
int64_t real_encode(double real);
double real_decode(int64_t component);
