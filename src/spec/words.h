/* Splits a line, as people type it, into words. Private to this folder. */
#pragma once

#include "base/memory.h"

struct word {
    char *key; /* NULL for a word with no `=` */
    char *value;
};

/* Release with words_free. */
struct words {
    ARRAY(struct word) list;
    char *buffer; /* which the words point into */
};

/* Spaces inside a word (`n = 1, 2`, `in=8 x 8`) and commas between words are dropped. */
struct words words_split(const char *line);
void words_free(struct words *words);

/* Cuts off the comment, colours and outer spaces, and puts ASCII for what editors and web pages
 * put in its place: no-break spaces, the multiplication and minus signs, and so on. */
void words_tidy(char *line);
