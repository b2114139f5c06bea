/* A stretch of cleaned text, and the ways in which the formats pick values out of one.
 *
 * Formats look for keys rather than read lines, so indentation, line breaks and whatever
 * stands between two fields do not matter. A span lies within a terminated string. */
#pragma once

#include "base/text.h"
#include "spec/case.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A search that fails gives the span of all zeros, in which every later one fails too. */
struct span {
    const char *at;
    const char *end;
};

/* Sizes, strides or paddings. All zeros: not given. */
struct numbers {
    int count;
    int64_t value[DIMS_MAX];
};

struct span span_of(const struct text *text);
struct span name_span(const char *name);
size_t span_length(struct span span);
bool span_equals(struct span span, const char *string);
bool span_same(struct span a, struct span b);
bool span_copy(struct span span, char *buffer, size_t size); /* returns whether it fitted */

/* Whether the name is one of `words`, which are parted by spaces. */
bool name_among(struct span name, const char *words);

/* The first `key`, what follows it, or what precedes it; without the key, span_before gives it
 * all. A space within a key matches any spaces and line breaks. */
struct span span_find(struct span span, const char *key);
struct span span_after(struct span span, const char *key);
struct span span_before(struct span span, const char *key);
bool span_has(struct span span, const char *key);

/* The integer that follows `key`, or `absent`. */
int64_t span_integer_after(struct span span, const char *key, int64_t absent);

/* At most the first `length` characters. */
struct span span_limit(struct span span, size_t length);

/* Appends it without spaces, line breaks or quoting `#`, which mends lines that were wrapped. */
void span_squeeze(struct span span, struct text *output);

/* The rest skip spaces, then move past what they read. One that fails does not move. */
bool span_take(struct span *span, const char *string);
bool span_take_integer(struct span *span, int64_t *value); /* decimal, perhaps negative */
bool span_take_hexadecimal(struct span *span, uint64_t *value, int *digits);

/* Letters, digits, underscores and any of `also`. Empty if there are none. */
struct span span_take_word(struct span *span, const char *also);

/* Integers between `open` and `close`, parted by `separator`. Fails on a list that is cut
 * short or has more than DIMS_MAX. */
bool span_take_numbers(struct span *span, const char *open, const char *separator,
                       const char *close, struct numbers *numbers);
