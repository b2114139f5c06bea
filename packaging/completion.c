#include "generate.h"

#include "base/text.h"
#include "cli/command.h"
#include "search/preset.h"
#include "spec/key.h"

#include <stdio.h>
#include <string.h>

/* One arm of the `case`. Empties `words`. */
static void print_arm(const char *name, const char *option, struct text *words)
{
    struct text quoted = {0};
    text_append_shell_word(&quoted, text_string(words));
    printf("    '%s%s') words=%s ;;\n", name, option, text_string(&quoted));
    text_free(&quoted);
    text_free(words);
}

static void append_names(struct text *words, const struct vocabulary *vocabulary)
{
    for (int i = 0; i < vocabulary->count; i++)
        text_printf(words, "%s ", vocabulary->names[i]);
}

static void append_values(struct text *words, const struct option_spec *spec)
{
    if (spec->type == OPTION_CHOICE) {
        for (const char *at = spec->value_name; *at; at++)
            text_printf(words, "%c", *at == '|' ? ' ' : *at);
    } else if (strcmp(spec->value_name, "KEY") == 0) {
        append_names(words, &key_vocabulary);
    } else if (strncmp(spec->value_name, "DIR", 3) == 0) {
        text_append(words, "DIR");
    } else if (strcmp(spec->value_name, "FILE") == 0) {
        text_append(words, "FILE");
    }
}

static void print_option(const struct command *command, const struct option_spec *spec,
                         const char *spelling, struct text *spellings)
{
    text_append(spellings, spelling);
    if (spec->type == OPTION_FLAG)
        return;
    struct text values = {0};
    append_values(&values, spec);
    print_arm(command->name, spelling, &values);
}

static void print_command(const struct command *command)
{
    struct text words = {0};
    text_append(&words, "--help");
    for (int i = 0; i < OPTION_GROUPS_MAX && command->groups[i].options; i++) {
        for (const struct option_spec *spec = command->groups[i].options; spec->name; spec++) {
            char spelling[64];
            snprintf(spelling, sizeof spelling, " --%s", spec->name);
            print_option(command, spec, spelling, &words);
            if (spec->letter)
                print_option(command, spec, (char[]){' ', '-', spec->letter, '\0'}, &words);
        }
    }
    print_arm(command->name, " options", &words);

    if (strstr(command->usage, "PRESET"))
        append_names(&words, &preset_vocabulary);
    for (enum key key = 0; strstr(command->usage, "WORDS") && key < KEY_COUNT; key++)
        text_printf(&words, "%s= ", key_name(key));
    print_arm(command->name, " arguments", &words);
}

void completion_print_tables(void)
{
    puts("_convfuzz_table() {\n    case $1 in");
    struct text words = {0};
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        print_command(command);
        text_printf(&words, "%s ", command->name);
    }
    print_arm("commands", "", &words);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (key_traits(key)->vocabulary) {
            append_names(&words, key_traits(key)->vocabulary);
            print_arm(key_name(key), "=", &words);
        }
    }
    puts("    *) return 1 ;;\n    esac\n}");
}
