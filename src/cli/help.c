#include "cli/help.h"

#include "base/text.h"

#include <string.h>

enum { HELP_WIDTH = 80, OPTION_COLUMN = 26, COMMAND_COLUMN = 11 };

/* Goes on from `column`, starts further lines at `indent`, and ends the last. */
static void print_wrapped(FILE *stream, const char *text, int column, int indent)
{
    bool line_is_empty = true;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (!line_is_empty && length > 0 && column + 1 + length > HELP_WIDTH) {
            column = fprintf(stream, "\n%*s", indent, "") - 1;
            line_is_empty = true;
        }
        column += fprintf(stream, "%s%.*s", line_is_empty ? "" : " ", length, text);
        line_is_empty = false;
        text += length;
        if (*text == '\n') {
            column = fprintf(stream, "\n%*s", indent, "") - 1;
            line_is_empty = true;
        }
        text += *text != '\0';
    }
    fputc('\n', stream);
}

/* A term, and its explanation in a column to the right of it. */
static void print_entry(FILE *stream, const char *term, const char *explanation, int column)
{
    int used = fprintf(stream, "  %s", term);
    if (used + 2 > column) {
        fputc('\n', stream);
        used = 0;
    }
    fprintf(stream, "%*s", column - used, "");
    print_wrapped(stream, explanation, column, column);
}

static void print_option(FILE *stream, const struct option_spec *spec)
{
    struct text term = {0};
    if (spec->letter)
        text_printf(&term, "-%c, ", spec->letter);
    text_printf(&term, "--%s", spec->name);
    if (spec->type != OPTION_FLAG)
        text_printf(&term, " %s", spec->value_name);

    struct text explanation = {0};
    text_append(&explanation, spec->help);
    if (spec->fallback)
        text_printf(&explanation, " (default %s)", spec->fallback);
    if (spec->type == OPTION_STRINGS)
        text_append(&explanation, " (may be repeated)");
    print_entry(stream, text_string(&term), text_string(&explanation), OPTION_COLUMN);
    text_free(&term);
    text_free(&explanation);
}

static void print_examples(FILE *stream, const char *lines)
{
    fprintf(stream, "\nExample%s:\n", strchr(lines, '\n') ? "s" : "");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        fprintf(stream, "%s%.*s\n", length > 0 ? "  " : "", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

void help_print_command(FILE *stream, const struct command *command)
{
    fprintf(stream, "Usage: convfuzz %s %s\n\n", command->name, command->usage);
    print_wrapped(stream, command->description, 0, 0);
    const char *last_title = "";
    for (int i = 0; i < OPTION_GROUPS_MAX && command->groups[i].options; i++) {
        const struct option_group *group = &command->groups[i];
        const char *title = group->title ? group->title : "Options";
        if (strcmp(title, last_title) != 0)
            fprintf(stream, "\n%s:\n", title);
        last_title = title;
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            print_option(stream, spec);
    }
    print_examples(stream, command->example);
}

void help_print_overview(FILE *stream)
{
    fputs("Usage: convfuzz COMMAND [ARGUMENT]...\n\n", stream);
    print_wrapped(stream,
                  "Runs convolutions through every algorithm and engine of cuDNN, checks each "
                  "result against a reference, stores what happened in SQLite, and shrinks what "
                  "fails.",
                  0, 0);
    fputs("\nCommands:\n", stream);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        print_entry(stream, command->name, command->summary, COMMAND_COLUMN);
    print_examples(stream, "convfuzz sweep                  # a minute on every GPU\n"
                           "convfuzz sweep --target host    # try it without one\n"
                           "convfuzz check error.txt        # is this error cuDNN's fault?");
    fputc('\n', stream);
    print_wrapped(stream,
                  "Exit status: 0 nothing unexpected failed, 1 something did, 2 bad usage or "
                  "input, 3 the job could not be done.\n\n"
                  "'convfuzz COMMAND --help' describes a command; --version prints the version.",
                  0, 0);
}
