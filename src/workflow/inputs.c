#include "workflow/inputs.h"

#include "base/terminal.h"
#include "workflow/input/model.h"
#include "workflow/input/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NOTES_MAX = 8 }; /* of one kind for one report */
enum { UNTESTED_MAX = 300 };

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool cannot_open(const char *path, int cause, struct error *error)
{
    if (cause != ENOENT || strpbrk(path, "/."))
        return error_set(error, ERROR_INPUT, "cannot read %s: %s", path, strerror(cause));
    int unused = 0;
    vocabulary_parse(&preset_vocabulary, path, &unused, error);
    return error_prefix(error, "no such file, and ");
}

/* A file hides a preset of its name, but a folder, such as a project's models/, does not. */
static bool add_source(struct inputs *inputs, const char *argument, const char *words,
                       struct error *error)
{
    if (!is_file(argument) && vocabulary_find(&preset_vocabulary, argument) >= 0)
        return preset_read_builtin(&inputs->preset, argument, words, error);

    if (strcmp(argument, "-") == 0)
        return source_read_stream(inputs, "stdin", stdin, words, error);
    if (model_is_at(argument))
        return model_read(inputs, argument, words, error);
    FILE *stream = fopen(argument, "rbe");
    if (!stream)
        return cannot_open(argument, errno, error);
    bool ok = source_read_stream(inputs, argument, stream, words, error);
    fclose(stream);
    return ok;
}

static bool add_space(struct inputs *inputs, const char *words, const struct space *space,
                      struct error *error)
{
    if (!space_check(space, error)) {
        if (space_gives(space, KEY_IN) || space_gives(space, KEY_C) || space_gives(space, KEY_K))
            return false;
        struct error missing = *error;
        return error_set(error, ERROR_INPUT,
                         "%s; to narrow a file or preset, name it first, "
                         "as in `smoke %s`",
                         missing.message, excerpt_of(words).text);
    }
    struct tier *tier = preset_add_tier(&inputs->preset, "words", "", error);
    if (tier)
        ARRAY_PUSH(&tier->lines, memory_copy_string(words));
    return tier != NULL;
}

/* The shell splits `n = 1` and `n=1, 2` into pieces that do not look like words by themselves. */
static bool is_words(size_t count, const char *const arguments[], size_t index)
{
    const char *argument = arguments[index], *before = index ? arguments[index - 1] : "";
    bool after_joint = *before && strchr("=,", before[strlen(before) - 1]) && !is_file(before);
    bool before_joint = index + 1 < count && arguments[index + 1][0] == '=';
    return after_joint || before_joint || (space_looks_like_words(argument) && !is_file(argument));
}

/* Joins the words from `*index` on into one line, and moves past them. */
static void gather_words(size_t count, const char *const arguments[], size_t *index,
                         struct text *words)
{
    for (; *index < count && is_words(count, arguments, *index); ++*index)
        text_printf(words, "%s%s", words->length ? " " : "", arguments[*index]);
    for (size_t i = 0; i < words->length; i++)
        if (words->data[i] == '\n' || words->data[i] == '\r')
            words->data[i] = ' ';
}

/* Adds the files and presets from `*index` on, with the words after them. */
static bool add_group(struct inputs *inputs, size_t count, const char *const arguments[],
                      size_t *index, struct error *error)
{
    size_t first = *index;
    while (*index < count && !is_words(count, arguments, *index))
        ++*index;
    size_t end = *index;
    struct text words = {0};
    gather_words(count, arguments, index, &words);

    struct space space = {0};
    /* A model takes the names of its dynamic sizes as keys too, so it checks the words itself. */
    bool only_models = first < end;
    for (size_t i = first; i < end; i++)
        only_models &= model_is_at(arguments[i]);
    bool ok = only_models || space_parse(text_string(&words), &space, error);
    if (ok && first == end)
        ok = add_space(inputs, text_string(&words), &space, error);
    for (size_t i = first; ok && i < end; i++)
        ok = add_source(inputs, arguments[i], text_string(&words), error);
    space_free(&space);
    text_free(&words);
    return ok;
}

bool inputs_load(struct inputs *inputs, size_t count, const char *const arguments[],
                 enum inputs_mode mode, struct error *error)
{
    *inputs = (struct inputs){0};
    bool ok = true;
    if (!count && mode == INPUTS_REQUIRED)
        return error_set(error, ERROR_INPUT,
                         "give a case in words, a file, or - for standard input");
    if (!count)
        ok = preset_read_builtin(&inputs->preset, "smoke", "", error);
    for (size_t index = 0; ok && index < count;)
        ok = add_group(inputs, count, arguments, &index, error);
    if (!ok)
        inputs_free(inputs);
    return ok;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t r = 0; r < inputs->reports.count; r++) {
        struct input_report *source = &inputs->reports.items[r];
        for (size_t i = 0; i < source->left_out.count; i++)
            free(source->left_out.items[i]);
        free(source->left_out.items);
        free(source->items.items);
        free(source->name);
        import_report_free(&source->report);
    }
    free(inputs->reports.items);
    for (size_t i = 0; i < inputs->left_out.count; i++)
        free(inputs->left_out.items[i]);
    free(inputs->left_out.items);
    for (size_t i = 0; i < inputs->uncaptured.count; i++)
        free(inputs->uncaptured.items[i]);
    free(inputs->uncaptured.items);
    preset_free(&inputs->preset);
    *inputs = (struct inputs){0};
}

static void list_phrases(phrase_list *list, char *const phrases[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool listed = false;
        for (size_t j = 0; j < list->count && !listed; j++)
            listed = strcmp(list->items[j], phrases[i]) == 0;
        if (!listed && list->count < UNTESTED_MAX)
            ARRAY_PUSH(list, phrases[i]);
    }
}

phrase_list inputs_untested(const struct inputs *inputs)
{
    phrase_list list = {0};
    list_phrases(&list, inputs->uncaptured.items, inputs->uncaptured.count);
    for (size_t r = 0; r < inputs->reports.count; r++) {
        const struct input_report *source = &inputs->reports.items[r];
        list_phrases(&list, source->report.dropped.items, source->report.dropped.count);
        list_phrases(&list, source->report.rejected.items, source->report.rejected.count);
        list_phrases(&list, source->left_out.items, source->left_out.count);
    }
    return list;
}

static void print_notes(FILE *stream, const char *verb, char *const phrases[], size_t count)
{
    for (size_t i = 0; i < MIN(count, NOTES_MAX); i++) {
        struct text safe = {0};
        terminal_append_safe(&safe, phrases[i]);
        fprintf(stream, "convfuzz: %s %s\n", verb, text_string(&safe));
        text_free(&safe);
    }
    if (count > NOTES_MAX)
        fprintf(stream, "convfuzz: %s %zu more\n", verb, count - NOTES_MAX);
}

void inputs_print_notes(const struct inputs *inputs, FILE *stream)
{
    print_notes(stream, "left out", inputs->left_out.items, inputs->left_out.count);
    for (size_t r = 0; r < inputs->reports.count; r++) {
        const struct input_report *source = &inputs->reports.items[r];
        const struct import_report *report = &source->report;
        print_notes(stream, "assumed", report->assumed.items, report->assumed.count);
        print_notes(stream, "dropped", report->dropped.items, report->dropped.count);
        print_notes(stream, "left out", report->rejected.items, report->rejected.count);
        print_notes(stream, "left out", source->left_out.items, source->left_out.count);
    }
}
