#include "generate.h"

#include "cli/command.h"
#include "spec/key.h"

#include <stdio.h>
#include <string.h>

/* So that troff prints it as it is, and what is copied from the page works in a shell. */
static void print_escaped(const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['^'] = "\\(ha", ['~'] = "\\(ti", ['`'] = "\\(ga",
    };
    for (const char *at = text; *at; at++) {
        unsigned char letter = (unsigned char)*at;
        if (letter == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (letter < COUNT_OF(escapes) && escapes[letter])
            fputs(escapes[letter], stdout);
        else if (letter == '\n' && at > text && at[-1] == '\n')
            puts(".sp");
        else
            putchar(letter);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text);
    fputs(after, stdout);
}

void manual_print_title(void)
{
    puts(".TH CONVFUZZ 1 \"\" \"convfuzz " CONVFUZZ_VERSION "\" \"User Commands\"");
}

static void print_option(const struct option_spec *spec)
{
    puts(".TP");
    if (spec->letter)
        printf("\\fB\\-%c\\fR, ", spec->letter);
    print_between("\\fB\\-\\-", spec->name, "\\fR");
    if (spec->type != OPTION_FLAG)
        print_between(" \\fI", spec->value_name, "\\fR");
    print_between("\n", spec->help, "");
    if (spec->fallback)
        print_between(" (default ", spec->fallback, ")");
    puts(spec->type == OPTION_STRINGS ? " (may be repeated)" : "");
}

static const struct command *first_to_take(const struct option_spec *options)
{
    for (size_t i = 0;; i++)
        for (int group = 0; group < OPTION_GROUPS_MAX; group++)
            if (command_at(i)->groups[group].options == options)
                return command_at(i);
}

/* A group that several commands share is described once, under the first. */
static void print_group(const struct command *command, const struct option_spec *options)
{
    const struct command *first = first_to_take(options);
    if (first == command || !options[1].name) {
        for (const struct option_spec *spec = options; spec->name; spec++)
            print_option(spec);
        return;
    }
    puts(".TP");
    for (const struct option_spec *spec = options; spec->name; spec++)
        print_between("\\fB\\-\\-", spec->name, spec[1].name ? "\\fR, " : "\\fR\n");
    printf("as for \\fB%s\\fR\n", first->name);
}

void manual_print_commands(void)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        printf(".SS \"convfuzz %s ", command->name);
        print_between("", command->usage, "\"\n");
        print_between("", command->description, "\n");
        for (int group = 0; group < OPTION_GROUPS_MAX && command->groups[group].options; group++)
            print_group(command, command->groups[group].options);
        print_between(".PP\nFor example:\n.PP\n.RS 4\n.EX\n", command->example, "\n.EE\n.RE\n");
    }
}

void manual_print_keys(void)
{
    struct conv_case usual = case_default(OP_FWD, DTYPE_F32, 1);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const struct key_traits *traits = key_traits(key);
        printf(".TP\n\\fB%s=\\fR", key_name(key));
        for (int i = 0; traits->vocabulary && i < traits->vocabulary->count; i++)
            printf("%s%s", i ? "|" : "", traits->vocabulary->names[i]);
        print_between("\n", traits->help, "");
        if (traits->required)
            fputs(" (required)", stdout);
        else if (key != KEY_OP && !key_is_derived(key))
            print_between(" (default ", key_format(&usual, key).text, ")");
        putchar('\n');
    }
}
