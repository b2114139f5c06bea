/* Traits: the few kinds into which each aspect of a case falls, such as its groups being one, even,
 * odd or depthwise. They are what kernels are chosen by, and the factors of the covering tier.
 * Every valid case has one value of each. Pure. */
#pragma once

#include "base/hash.h"
#include "search/cover.h"
#include "spec/case.h"

enum { TRAIT_STRENGTH = 3 };

extern const struct factors trait_factors;

struct row traits_of(const struct conv_case *conv);

/* A small case with the traits of a valid row. */
struct conv_case traits_draw_case(const struct row *row, struct random *random);
