/* Options, described once in tables from which parsing, limits, defaults and help derive. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum option_type {
    OPTION_FLAG,    /* takes no value */
    OPTION_STRING,  /* not empty; the last one given counts */
    OPTION_STRINGS, /* may be repeated */
    OPTION_CHOICE,  /* one of the words of `value_name`, such as "table|csv|json" */
    OPTION_INTEGER,
    OPTION_NUMBER,   /* a trailing % is allowed, and ignored */
    OPTION_DURATION, /* 250ms, 90s, 1h30m; in seconds, which a bare number is too */
    OPTION_BYTES,    /* 4096, 64KiB, 1.5G; powers of 1024 */
};

/* A table of these ends with `{0}`. */
struct option_spec {
    const char *name; /* without the dashes */
    char letter;      /* its short form, or 0 */
    enum option_type type;
    const char *value_name; /* in help. FILE and DIR also steer completion */
    const char *fallback;   /* the default, as a user would type it; NULL: none */
    double min, max;        /* for the numeric types; a max of 0 is no limit */
    const char *help;       /* a phrase in lower case, with no full stop */
};

struct option_group {
    const char *title; /* its heading in help; NULL: "Options" */
    const struct option_spec *options;
};

enum { OPTION_GROUPS_MAX = 6 };

struct option_value {
    const struct option_spec *spec;
    bool given;
    ARRAY(const char *) texts; /* as typed, or the fallback */
    int64_t integer;
    double number;
};

/* A parsed command line. The strings are those of argv. */
struct arguments {
    ARRAY(const char *) words; /* what is not an option, in order */
    ARRAY(struct option_value) values;
    bool help;          /* -h or --help was given; the rest may then be incomplete */
    char *command_line; /* all of it, from "convfuzz" on, quoted for a shell */
};

/* `argv[0]` is the command's name, and `groups` ends at the first without options. Options may
 * stand anywhere before "--". Call arguments_free whatever the answer. */
bool arguments_parse(const struct option_group groups[OPTION_GROUPS_MAX], int argc, char **argv,
                     struct arguments *arguments, struct error *error);
void arguments_free(struct arguments *arguments);

/* An option that was not given has its fallback, or else NULL or 0. So has one that the command
 * does not take, which lets commands share code while they take different groups. */
bool option_given(const struct arguments *arguments, const char *name);
const char *option_string(const struct arguments *arguments, const char *name); /* of any type */
const char *const *option_strings(const struct arguments *arguments, const char *name,
                                  size_t *count);

/* Of an integer, bytes, or a choice, which gives the word's position from 0. */
int64_t option_integer(const struct arguments *arguments, const char *name);

/* Of a number or a duration. */
double option_number(const struct arguments *arguments, const char *name);
