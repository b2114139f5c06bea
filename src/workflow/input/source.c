#include "workflow/input/source.h"

#include "spec/thousands.h"
#include "workflow/input/case_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 20,
    CORPUS_BYTES_MAX = 64 << 20, /* a report may be of any size */
    NETWORK_LINES_MAX = 30000,
    PHRASE_BYTES_MAX = 400,
    LAYER_CASES_MAX = 256, /* its passes, batch sizes, dtypes and layouts */
};

/* A file as it is read: `head` holds its start, and `stream` the rest. */
struct source_file {
    const char *name;
    FILE *stream;
    struct text head;
};

static bool read_chunk(struct source_file *file, struct error *error)
{
    char *chunk = memory_allocate(CHUNK_BYTES, 1);
    size_t length = fread(chunk, 1, CHUNK_BYTES, file->stream);
    int cause = errno;
    text_append_bytes(&file->head, chunk, length);
    free(chunk);
    if (ferror(file->stream))
        return error_set(error, ERROR_INPUT, "cannot read %s: %s", file->name, strerror(cause));
    return true;
}

/* A model starts with its IR version, and then the key of another of its fields. */
bool source_starts_as_onnx(const char start[SOURCE_MAGIC_BYTES])
{
    return start[0] == 0x08 && start[1] > 0 && start[1] < 0x20 && start[2] &&
           strchr("\x12\x1a\x22\x28\x32\x3a\x42", start[2]);
}

/* Fails, naming the kind, on files that people bring and that are not text. */
static bool check_kind(const struct source_file *file, struct error *error)
{
    static const char weights[] = "; export the model to ONNX, or run it under `convfuzz capture`";
    static const struct {
        const char *magic, *kind, *advice;
    } kinds[] = {
        {"PK\x03\x04", "a zip archive, as the models of PyTorch and Keras are", weights},
        {"\x89HDF", "HDF5, as older Keras models are", weights},
        {"\x80\x02", "a pickle, as older PyTorch models are", weights},
        {"\x1f\x8b", "compressed", "; pipe it in, as in `zcat FILE | convfuzz import -`"},
        {"\x89PNG", "a picture", "; paste the text instead"},
        {"\xff\xd8\xff", "a picture", "; paste the text instead"},
    };
    const char *start = text_string(&file->head);
    if (file->head.length >= SOURCE_MAGIC_BYTES && source_starts_as_onnx(start))
        return error_set(error, ERROR_INPUT,
                         "%s is an ONNX model, which cannot be piped in; name its file",
                         file->name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(start, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            return error_set(error, ERROR_INPUT, "%s is %s%s", file->name, kinds[i].kind,
                             kinds[i].advice);
    return true;
}

static bool import_file(struct source_file *file, struct import_report *report, struct error *error)
{
    struct importer *importer = importer_create();
    bool ok = true;
    while (ok && file->head.length) {
        importer_feed(importer, file->head.data, file->head.length);
        text_clear(&file->head);
        ok = feof(file->stream) || read_chunk(file, error);
    }
    struct error reason;
    if (!importer_finish(importer, report, &reason) && ok)
        return error_set(error, ERROR_INPUT, "%s: %s", file->name, reason.message);
    return ok;
}

static bool add_item(struct tier *tier, const struct import_item *item, const char *words,
                     struct error *error)
{
    if (!item->missing && !*words) { /* the importer has checked it as it is */
        ARRAY_PUSH(&tier->lines, import_item_line(item));
        return true;
    }
    struct space space;
    if (!import_item_check(item, words, error) || !space_parse(item->words, &space, error))
        return false;
    struct space over;
    tier_words(tier, &over);
    space_override(&space, &over);
    bool ok = space_check(&space, error);
    if (ok)
        ARRAY_PUSH(&tier->lines, import_item_line(item));
    space_free(&space);
    space_free(&over);
    return ok;
}

static void leave_out(struct input_report *source, const char *reason)
{
    size_t count = source->left_out.count; /* the passes of one convolution fail alike */
    if (!count || strcmp(source->left_out.items[count - 1], reason) != 0)
        ARRAY_PUSH(&source->left_out, memory_copy_string(reason));
}

bool source_add_report(struct inputs *inputs, const char *name, const struct import_report *report,
                       const char *words, struct error *error)
{
    ARRAY_PUSH(&inputs->reports, (struct input_report){.name = memory_copy_string(name),
                                                       .report = *report,
                                                       .tier = inputs->preset.tiers.count});
    struct input_report *source = &inputs->reports.items[inputs->reports.count - 1];
    struct tier *tier = preset_add_tier(&inputs->preset, name, words, error);
    if (!tier)
        return false;
    tier->real = tier->timed = true;
    preset_name_network(&inputs->preset, tier, name);
    for (size_t i = 0; i < report->items.count; i++) {
        struct error reason;
        if (add_item(tier, &report->items.items[i], words, &reason))
            ARRAY_PUSH(&source->items, i);
        else
            leave_out(source, reason.message);
    }
    if (tier->lines.count || !source->left_out.count)
        return true;
    struct text facts = {0};
    import_report_describe(report, &facts);
    error_set(error, ERROR_INPUT, "%s: %s%s%s", name, source->left_out.items[0],
              facts.length ? ". It reports " : "", text_string(&facts));
    text_free(&facts);
    return false;
}

/* Whether it lists convolutions one by one, as a network has them, rather than spaces to search. */
static bool lists_layers(const struct tier *tier)
{
    bool lists = tier->lines.count > 0 && tier->lines.count <= NETWORK_LINES_MAX;
    for (size_t i = 0; lists && i < tier->lines.count; i++) {
        struct space space;
        int64_t unused;
        tier_line(tier, i, &space);
        lists = space_size(&space) <= LAYER_CASES_MAX && space_fixes(&space, KEY_C, &unused) &&
                space_fixes(&space, KEY_K, &unused) && space_fixes(&space, KEY_IN, &unused) &&
                space_fixes(&space, KEY_FILTER, &unused);
        space_free(&space);
    }
    return lists;
}

static void name_networks(struct preset *preset, size_t first_tier, const char *path)
{
    for (size_t i = first_tier; i < preset->tiers.count; i++) {
        struct tier *tier = &preset->tiers.items[i];
        if (!tier->network && lists_layers(tier))
            preset_name_network(preset, tier, path);
    }
}

static void read_uncaptured(struct inputs *inputs, const char *text)
{
    while ((text = strstr(text, IMPORT_UNTESTED_MARK))) {
        struct text phrase = {0};
        text += strlen(IMPORT_UNTESTED_MARK);
        text_append_bytes(&phrase, text, MIN(strcspn(text, "\r\n"), PHRASE_BYTES_MAX));
        ARRAY_PUSH(&inputs->uncaptured, phrase.data);
        text += phrase.length;
    }
}

/* With `mode` CASE_FILE_IN_REPORT, a file may have no case. */
static bool add_cases(struct inputs *inputs, const char *name, const struct text *bytes,
                      enum case_file_mode mode, const char *words, struct error *error)
{
    struct case_file cases;
    bool alone = mode == CASE_FILE_ALONE;
    bool ok = case_file_read(&cases, name, bytes, mode, error) || !alone;
    const char *lines = text_string(&cases.lines);
    size_t first_tier = inputs->preset.tiers.count;
    struct preset trial = {0}; /* since preset_read leaves what it read before a mistake */
    if (ok && (alone || *lines))
        ok = preset_read(&trial, name, lines, cases.lines.length, words, error) &&
             preset_read(&inputs->preset, name, lines, cases.lines.length, words, error);
    preset_free(&trial);
    name_networks(&inputs->preset, first_tier, name);
    if (ok)
        thousands_note_lines(name, lines);
    for (size_t i = 0; ok && i < cases.left_out.count; i++)
        ARRAY_PUSH(&inputs->left_out, memory_copy_string(cases.left_out.items[i]));
    if (ok)
        read_uncaptured(inputs, text_string(bytes));
    case_file_free(&cases);
    return ok;
}

static bool read_rest(struct source_file *file, struct error *error)
{
    while (!feof(file->stream)) {
        if (!read_chunk(file, error))
            return false;
        if (file->head.length > CORPUS_BYTES_MAX)
            return error_set(error, ERROR_INPUT,
                             "%s is past the limit of %s for a file of cases; "
                             "write them as spaces, or split it",
                             file->name, label_bytes(CORPUS_BYTES_MAX).text);
    }
    return true;
}

/* The head, less a line that the next chunk would finish. */
static struct text copy_whole_lines(const struct source_file *file)
{
    const char *head = text_string(&file->head);
    const char *end = feof(file->stream) ? NULL : memrchr(head, '\n', file->head.length);
    struct text copy = {0};
    text_append_bytes(&copy, head, end ? (size_t)(end - head) + 1 : file->head.length);
    return copy;
}

/* A script may start as a file of cases does, with `n = 4`, and a report may quote a case. So a
 * file is taken for a report unless it reads as cases, and its mistake as a file of cases is
 * told only if it has no convolution as a report. */
static bool read_file(struct inputs *inputs, struct source_file *file, const char *words,
                      struct error *error)
{
    if (!read_chunk(file, error) || !check_kind(file, error))
        return false;
    struct text start = copy_whole_lines(file);
    struct case_file seen;
    struct error as_cases = {0};
    case_file_read(&seen, file->name, &start, CASE_FILE_ALONE, &as_cases);
    bool has_case = seen.has_case, only_words = seen.lines.length && !seen.has_other;
    bool may_be_cases = has_case || only_words || seen.opens_with_words;
    case_file_free(&seen);
    text_free(&start);
    if (only_words && !read_rest(file, error))
        return false;
    if (may_be_cases &&
        add_cases(inputs, file->name, &file->head, CASE_FILE_ALONE, words, &as_cases))
        return true;

    struct text whole = has_case ? copy_whole_lines(file) : (struct text){0};
    struct import_report report = {0};
    bool ok = import_file(file, &report, error);
    if (ok) {
        ok = source_add_report(inputs, file->name, &report, words, error) &&
             add_cases(inputs, file->name, &whole, CASE_FILE_IN_REPORT, words, error);
    } else {
        if (as_cases.message[0] && (has_case || (may_be_cases && !report.recognised)))
            *error = as_cases;
        import_report_free(&report);
    }
    text_free(&whole);
    return ok;
}

bool source_read_stream(struct inputs *inputs, const char *name, FILE *stream, const char *words,
                        struct error *error)
{
    struct source_file file = {.name = name, .stream = stream};
    bool ok = read_file(inputs, &file, words, error);
    text_free(&file.head);
    return ok;
}
