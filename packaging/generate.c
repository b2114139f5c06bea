/* Writes the man page or the bash completion from the tables of commands and keys.
 *
 * Usage: generate TEMPLATE. The template goes to standard output, with each line that is
 * a marker, such as @COMMANDS@, replaced. */
#include "generate.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *line;
    void (*print)(void);
} markers[] = {
    {"@TITLE@\n", manual_print_title},
    {"@COMMANDS@\n", manual_print_commands},
    {"@KEYS@\n", manual_print_keys},
    {"@TABLES@\n", completion_print_tables},
};

static void expand(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        if (strcmp(line, markers[i].line) == 0) {
            markers[i].print();
            return;
        }
    }
    fputs(line, stdout);
}

int main(int argc, char **argv)
{
    FILE *template = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!template) {
        fputs("usage: generate TEMPLATE\n", stderr);
        return EXIT_FAILURE;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, template) > 0)
        expand(line);
    free(line);
    fclose(template);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
