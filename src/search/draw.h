/* The ways in which generators draw values. They use integers alone, so that a seed names the
 * same cases on every machine. Pure. */
#pragma once

#include "base/hash.h"
#include "base/memory.h"
#include "spec/space.h"

#include <stdbool.h>
#include <stdint.h>

/* One of the listed integers. Repeating one makes it likelier. */
#define DRAW(random, ...) \
    ((const int64_t[]){ \
        __VA_ARGS__})[random_below((random), (int64_t)COUNT_OF(((const int64_t[]){__VA_ARGS__})))]

bool draw_chance(struct random *random, int percent);

/* Both include `high`. In the second, every doubling is as likely as the next; `low` is above 0. */
int64_t draw_between(struct random *random, int64_t low, int64_t high);
int64_t draw_logarithmic(struct random *random, int64_t low, int64_t high);

/* A power of two from 2 to 2^`largest_exponent`, or one to either side of it. */
int64_t draw_near_power(struct random *random, int largest_exponent);

/* A case of ones with its op, dtype, rank and layout drawn, leaning to those with most kernels. */
struct conv_case draw_kind(struct random *random);

enum gap_kind {
    GAP_NONE,
    GAP_BATCH,    /* between batch entries only */
    GAP_ROWS,     /* padded rows or planes, or a slice of the channels */
    GAP_ELEMENTS, /* the innermost stride is not 1 */
    GAP_KIND_COUNT,
};

/* Gives x, y or both gaps of that kind; gap_kind_of is the inverse. */
void draw_gaps(struct random *random, enum gap_kind kind, struct conv_case *conv);
enum gap_kind gap_kind_of(const struct conv_case *conv);

/* An alignment under the 16 bytes that vector loads need. */
int64_t draw_poor_alignment(struct random *random, enum dtype dtype);

/* Replaces each key that `words` gives with one of its values. False if the case is then invalid,
 * with the cause in `reason` unless that is NULL. */
bool draw_with_words(struct random *random, const struct space *words, struct conv_case *conv,
                     struct error *reason);

/* The least input that the dilated filter fits, in one dimension. */
int64_t least_input(const struct conv_case *conv, int dimension);
