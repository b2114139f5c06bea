/* What may stand before an `=`: a key, or one of a few more. Private to this folder. */
#pragma once

#include "base/error.h"
#include "spec/key.h"

#include <stdbool.h>

/* These continue `enum key`, so a field is an int. From FIELD_RANK on, only rules have them. */
enum {
    FIELD_XSTRIDES = KEY_COUNT,
    FIELD_YSTRIDES,
    FIELD_RANK,
    FIELD_GROUP_C,
    FIELD_GROUP_K,
    FIELD_ELEMENTS,
    FIELD_REDUCTION,
    FIELD_SYMMETRY,
    FIELD_PACKING,
    FIELD_GRAPH,
    FIELD_PLAN,
    FIELD_FAMILY,
    FIELD_BUILD,
    FIELD_REACH,
    FIELD_STATUS,
    FIELD_FENCED,
    FIELD_DEVICE,
    FIELD_CUDNN,
    FIELD_PYTORCH, /* one for each of `enum framework`, in its order */
    FIELD_XLA,
    FIELD_ORT,
    FIELD_KNOB, /* stands for k0, k1, ..., and so has no name to be found by */
    FIELD_COUNT,
};

const char *field_name(int field);
const struct key_traits *field_traits(int field);

/* Finds a field below `limit`, or says which was probably meant. */
bool field_parse(const char *name, int limit, int *field, struct error *error);
