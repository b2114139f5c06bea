/* The edges of a case: the ways in which it may be awkward for a kernel, such as a remainder of a
 * tile, padding, odd groups or poor alignment. Pure. */
#pragma once

#include "spec/case.h"

/* A bit for each edge that the valid case has. The bits are not stored, and may change. */
uint64_t edges_of(const struct conv_case *conv);
