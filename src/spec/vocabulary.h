/* The names of an enum's values, as people type them, and the nearest valid word to a typo. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct alias {
    const char *name;
    int value;
};

struct vocabulary {
    const char *noun;         /* for messages: "dtype" */
    const char *const *names; /* by value */
    int count;
    const struct alias *aliases; /* NULL, or ended by a NULL name */
};

/* Takes a name or an alias in any letter case. Returns its value, or -1. */
int vocabulary_find(const struct vocabulary *vocabulary, const char *word);

/* The same, with a message that names the nearest valid word. */
bool vocabulary_parse(const struct vocabulary *vocabulary, const char *word, int *value,
                      struct error *error);

/* Start one as `{.word = typed}` and offer it every valid word. */
struct nearest {
    const char *word;
    const char *best; /* NULL until something is offered */
    int distance;     /* in typing slips, ignoring letter case */
};

void nearest_offer(struct nearest *nearest, const char *candidate);

/* Offers the names; an alias that is nearer stands for its name. */
void nearest_offer_vocabulary(struct nearest *nearest, const struct vocabulary *vocabulary);

/* Whether `best` is near enough to be what was meant. */
bool nearest_is_close(const struct nearest *nearest);

/* A user's word made fit for a one-line message: shortened, with no control characters. */
struct excerpt {
    char text[80];
};

struct excerpt excerpt_of(const char *word);
