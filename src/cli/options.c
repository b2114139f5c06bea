#include "cli/options.h"

#include "base/text.h"
#include "spec/quantity.h"
#include "spec/vocabulary.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What getopt_long returns: for a word, and for the long form of the first option. */
enum { CODE_WORD = 1, CODE_FIRST_OPTION = 256 };

static bool parse_choice(const char *choices, const char *text, int64_t *position,
                         struct error *error)
{
    *position = 0;
    for (const char *choice = choices; *choice; ++*position) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(choice, text, length) == 0)
            return true;
        choice += length + (choice[length] == '|');
    }
    return error_set(error, ERROR_INPUT, "'%s' is not one of %s", excerpt_of(text).text, choices);
}

static bool parse_number(const char *text, double *number, struct error *error)
{
    char *end;
    *number = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || strpbrk(text, "xX") || !isfinite(*number))
        return error_set(error, ERROR_INPUT, "'%s' is not a number", excerpt_of(text).text);
    return true;
}

static bool check_limits(const struct option_spec *spec, const char *text, double number,
                         struct error *error)
{
    bool low = number < spec->min;
    if (!low && (spec->max == 0 || number <= spec->max))
        return true;
    return error_set(error, ERROR_INPUT, "'%s' is too %s; the %s is %.15g%s", excerpt_of(text).text,
                     low ? "small" : "large", low ? "least" : "most", low ? spec->min : spec->max,
                     spec->type == OPTION_DURATION ? "s" : "");
}

static bool parse_value(struct option_value *value, const char *text, struct error *error)
{
    const struct option_spec *spec = value->spec;
    switch (spec->type) {
    case OPTION_CHOICE:
        return parse_choice(spec->value_name, text, &value->integer, error);
    case OPTION_INTEGER:
        return quantity_parse_count(text, (int64_t)spec->min,
                                    spec->max > 0 && spec->max < 0x1p63 ? (int64_t)spec->max
                                                                        : INT64_MAX,
                                    &value->integer, error);
    case OPTION_NUMBER:
        return parse_number(text, &value->number, error) &&
               check_limits(spec, text, value->number, error);
    case OPTION_DURATION:
        return quantity_parse_duration(text, &value->number, error) &&
               check_limits(spec, text, value->number, error);
    case OPTION_BYTES:
        return quantity_parse_bytes(text, 1, &value->integer, error) &&
               check_limits(spec, text, (double)value->integer, error);
    default:
        return true;
    }
}

static bool refuse_missing(const struct option_spec *spec, struct error *error)
{
    return error_set(error, ERROR_INPUT, "--%s needs a value: %s", spec->name, spec->value_name);
}

static bool set_value(struct option_value *value, const char *text, struct error *error)
{
    if (value->spec->type == OPTION_FLAG)
        return true;
    if (!*text)
        return refuse_missing(value->spec, error);
    if (value->spec->type != OPTION_STRINGS)
        value->texts.count = 0;
    ARRAY_PUSH(&value->texts, text);
    return parse_value(value, text, error) || error_prefix(error, "--%s: ", value->spec->name);
}

/* The option that getopt_long means by that code, or NULL. */
static struct option_value *value_of_code(const struct arguments *arguments, int code)
{
    for (size_t i = 0; code != 0 && i < arguments->values.count; i++) {
        struct option_value *value = &arguments->values.items[i];
        if (code == value->spec->letter || code == CODE_FIRST_OPTION + (int)i)
            return value;
    }
    return NULL;
}

static bool refuse_unknown(const struct arguments *arguments, const char *command, const char *word,
                           struct error *error)
{
    struct excerpt typed = excerpt_of(word);
    typed.text[strcspn(typed.text, "=")] = '\0';
    struct nearest nearest = {.word = typed.text + strspn(typed.text, "-")};
    const char *completion = NULL;
    nearest_offer(&nearest, "help");
    for (size_t i = 0; i < arguments->values.count; i++) {
        const char *name = arguments->values.items[i].spec->name;
        nearest_offer(&nearest, name);
        if (!completion && strlen(nearest.word) > 2 && strstr(name, nearest.word))
            completion = name;
    }
    const char *meant = nearest_is_close(&nearest) ? nearest.best : NULL;
    if (completion && nearest.distance > 1)
        meant = completion;
    if (meant)
        return error_set(error, ERROR_INPUT, "%s has no option %s; did you mean --%s?", command,
                         typed.text, meant);
    return error_set(error, ERROR_INPUT, "%s has no option %s; see 'convfuzz %s --help'", command,
                     typed.text, command);
}

/* getopt_long takes any unique prefix of a name. Scripts that relied on one would break when an
 * option is added, so they are refused. */
static bool is_abbreviated(const char *word, const struct option_spec *spec)
{
    return strncmp(word, "--", 2) == 0 && strcspn(word + 2, "=") != strlen(spec->name);
}

/* Acts on one answer of getopt_long, which it gave for `word`. */
static bool take_code(struct arguments *arguments, int code, const char *command, const char *word,
                      struct error *error)
{
    if (code == CODE_WORD) {
        ARRAY_PUSH(&arguments->words, word);
        return true;
    }
    struct option_value *value =
        value_of_code(arguments, code == '?' || code == ':' ? optopt : code);
    if (!value || is_abbreviated(word, value->spec))
        return refuse_unknown(arguments, command, word, error);
    if (code == '?')
        return error_set(error, ERROR_INPUT, "--%s takes no value", value->spec->name);

    /* `--name --db x` has lost a value; `--name=--db` says what it means. */
    bool swallows_option =
        optarg && strncmp(optarg, "--", 2) == 0 && !strchr(word, '=') && !strchr(optarg, ' ');
    if (code == ':' || swallows_option)
        return refuse_missing(value->spec, error);
    value->given = true;
    return set_value(value, optarg ? optarg : "", error);
}

static bool read_argv(struct arguments *arguments, int argc, char **argv, struct error *error)
{
    struct option *table = memory_allocate(arguments->values.count + 2, sizeof *table);
    struct text letters = {0};
    text_append(&letters, "-:h"); /* words in their order, and no messages of getopt's own */
    for (size_t i = 0; i < arguments->values.count; i++) {
        const struct option_spec *spec = arguments->values.items[i].spec;
        bool flag = spec->type == OPTION_FLAG;
        table[i] = (struct option){spec->name, flag ? no_argument : required_argument, NULL,
                                   CODE_FIRST_OPTION + (int)i};
        if (spec->letter)
            text_printf(&letters, "%c%s", spec->letter, flag ? "" : ":");
    }
    table[arguments->values.count] = (struct option){"help", no_argument, NULL, 'h'};

    /* Reading goes on after a mistake, since --help further on still deserves an answer. */
    bool valid = true;
    optind = 0; /* makes getopt start afresh */
    for (int next = 1, code; (code = getopt_long(argc, argv, letters.data, table, NULL)) != -1;) {
        if (code == 'h')
            arguments->help = true;
        else if (valid)
            valid = take_code(arguments, code, argv[0], argv[next], error);
        next = optind;
    }
    for (int i = optind; i < argc; i++)
        ARRAY_PUSH(&arguments->words, argv[i]);
    text_free(&letters);
    free(table);
    return valid || arguments->help;
}

bool arguments_parse(const struct option_group groups[OPTION_GROUPS_MAX], int argc, char **argv,
                     struct arguments *arguments, struct error *error)
{
    struct text line = {0};
    text_append(&line, "convfuzz");
    for (int i = 0; i < argc; i++) {
        text_append(&line, " ");
        text_append_shell_word(&line, argv[i]);
    }
    *arguments = (struct arguments){.command_line = line.data};

    for (int i = 0; i < OPTION_GROUPS_MAX && groups[i].options; i++)
        for (const struct option_spec *spec = groups[i].options; spec->name; spec++)
            ARRAY_PUSH(&arguments->values, (struct option_value){.spec = spec});
    if (!read_argv(arguments, argc, argv, error))
        return false;

    for (size_t i = 0; i < arguments->values.count; i++) {
        struct option_value *value = &arguments->values.items[i];
        if (!value->given && value->spec->fallback &&
            !set_value(value, value->spec->fallback, error))
            return false;
    }
    return true;
}

void arguments_free(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->values.count; i++)
        free(arguments->values.items[i].texts.items);
    free(arguments->values.items);
    free(arguments->words.items);
    free(arguments->command_line);
    *arguments = (struct arguments){0};
}

static struct option_value value_named(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->values.count; i++)
        if (strcmp(arguments->values.items[i].spec->name, name) == 0)
            return arguments->values.items[i];
    return (struct option_value){0};
}

bool option_given(const struct arguments *arguments, const char *name)
{
    return value_named(arguments, name).given;
}

const char *option_string(const struct arguments *arguments, const char *name)
{
    struct option_value value = value_named(arguments, name);
    return value.texts.count > 0 ? value.texts.items[value.texts.count - 1] : NULL;
}

const char *const *option_strings(const struct arguments *arguments, const char *name,
                                  size_t *count)
{
    struct option_value value = value_named(arguments, name);
    *count = value.texts.count;
    return value.texts.items;
}

int64_t option_integer(const struct arguments *arguments, const char *name)
{
    return value_named(arguments, name).integer;
}

double option_number(const struct arguments *arguments, const char *name)
{
    return value_named(arguments, name).number;
}
