/* Turns a command's arguments into a preset.
 *
 * An argument is words of the grammar, a file, `-` for standard input, or the name of a built-in
 * preset. A file holds spaces, a pasted report or an ONNX model; which, is detected. Words override
 * and complete the files and presets since the previous words, and with none before them are a
 * space of their own. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "import/import.h"
#include "search/preset.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct input_report {
    char *name; /* of the file, for messages */
    struct import_report report;
    size_t tier;            /* the preset's tier that it became */
    ARRAY(size_t) items;    /* for each line of that tier, the report's item */
    ARRAY(char *) left_out; /* why each other item was */
};

/* Release with inputs_free. To store the inputs with a run, use preset_format and preset_read. */
struct inputs {
    struct preset preset;
    ARRAY(struct input_report) reports;
    ARRAY(char *) left_out;   /* the lines of files of cases that are none, such as titles */
    ARRAY(char *) uncaptured; /* what `capture` wrote in such files that their cases lack */
};

enum inputs_mode {
    INPUTS_REQUIRED, /* no arguments is an error */
    INPUTS_OR_SMOKE, /* no arguments is the `smoke` preset */
};

/* `inputs` is overwritten, and after a failure holds nothing. */
bool inputs_load(struct inputs *inputs, size_t count, const char *const arguments[],
                 enum inputs_mode mode, struct error *error);
void inputs_free(struct inputs *inputs);

/* Prints what was assumed, dropped and left out in reading the files, a line each. */
void inputs_print_notes(const struct inputs *inputs, FILE *stream);

/* Lists what the reports and captured programs have, and the cases do not. The phrases live as
 * long as the inputs; release the list with free(untested.items). */
phrase_list inputs_untested(const struct inputs *inputs);

/* The pointers live as long as the inputs. */
struct input_case {
    struct conv_case conv;
    bool data_named;                    /* its words gave `data=` */
    const struct import_report *report; /* these two are NULL unless it came from a report */
    const struct import_item *item;
};

struct input_cases {
    ARRAY(struct input_case) cases; /* distinct, in order; release with free(cases.items) */
    int64_t invalid;                /* combinations dropped */
};

/* Every case of the inputs. Fails quickly if there is none or more than `limit`, or if a tier
 * is generated. `cases` is overwritten, and after a failure holds nothing. */
bool inputs_expand(const struct inputs *inputs, size_t limit, struct input_cases *cases,
                   struct error *error);
