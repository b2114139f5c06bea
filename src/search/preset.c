#include "search/preset.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "base/terminal.h"
#include "defect/catalogue.h"
#include "spec/lines.h"
#include "spec/quantity.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VOCABULARY(noun, names) \
    { \
        noun, names, (int)COUNT_OF(names), NULL \
    }

enum { SHARE_DEFAULT = 10, SHARE_MAX = 1000000, KNOBS_MAX = 1000 };

static const char *const preset_names[] = {"smoke", "nightly",     "models",
                                           "large", "regressions", "fused"};
const struct vocabulary preset_vocabulary = VOCABULARY("preset", preset_names);

enum directive { DIRECTIVE_BUDGET, DIRECTIVE_TIER, DIRECTIVE_WORDS, DIRECTIVE_NETWORK };
static const char *const directive_names[] = {"@budget", "@tier", "@words", "@network"};
static const struct vocabulary directives = VOCABULARY("directive", directive_names);

enum setting {
    SETTING_SHARE,
    SETTING_GENERATE,
    SETTING_FROM,
    SETTING_BUILD,
    SETTING_KNOBS,
    SETTING_TIMED,
    SETTING_FIT,
    SETTING_REAL,
    SETTING_SKIP_SLOW,
    SETTING_FUSE,
    SETTING_FENCED,
};
static const char *const setting_names[] = {"share",     "generate", "from",  "build",
                                            "knobs",     "timed",    "fit",   "real",
                                            "skip_slow", "fuse",     "fenced"};
static const struct vocabulary settings = VOCABULARY("tier setting", setting_names);

static const char *const generator_names[GENERATOR_COUNT] = {
    "lines", "covering", "random", "boundaries", "large", "neighbours", "powers", "guided",
};
static const struct vocabulary generators = VOCABULARY("generator", generator_names);

static const char *const answer_names[] = {"no", "yes"};
static const struct vocabulary answers = VOCABULARY("answer", answer_names);

static void append_regressions(struct text *text)
{
    defect_list defects = {0};
    catalogue_add_builtin(&defects, false);
    text_append(text, "@tier regressions fit=yes\n");
    for (size_t i = 0; i < defects.count; i++)
        defect_append_swept_cases(&defects.items[i], text);
    defect_list_free(&defects);
}

bool preset_read_builtin(struct preset *preset, const char *name, const char *words,
                         struct error *error)
{
    int index = 0;
    if (!vocabulary_parse(&preset_vocabulary, name, &index, error))
        return false;
    char path[64];
    snprintf(path, sizeof path, "corpus/%s", preset_names[index]);
    struct text text = {0};
    if (strcmp(preset_names[index], "regressions") == 0)
        append_regressions(&text);
    else
        text_append(&text, embedded_find(path));
    bool ok = preset_read(preset, name, text.data, text.length, words, error);
    text_free(&text);
    return ok;
}

/* For text that is known to parse. */
static void override_with(struct space *space, const char *words)
{
    struct space over;
    struct error unused;
    if (space_parse(words, &over, &unused))
        space_override(space, &over);
    space_free(&over);
}

static void apply_words(const struct tier *tier, struct space *space)
{
    for (size_t i = 0; i < tier->words.count; i++)
        override_with(space, tier->words.items[i]);
}

void tier_words(const struct tier *tier, struct space *space)
{
    *space = (struct space){0};
    apply_words(tier, space);
}

void tier_line(const struct tier *tier, size_t line, struct space *space)
{
    struct error unused;
    space_parse(tier->lines.items[line], space, &unused);
    apply_words(tier, space);
}

const char *tier_label(const struct tier *tier, size_t line)
{
    const char *comment = strchrnul(tier->lines.items[line], '#');
    return comment + strspn(comment, "# ");
}

bool tier_adds_real_data(const struct tier *tier)
{
    if (!tier->real)
        return false;
    struct space words;
    tier_words(tier, &words);
    bool chosen = space_gives(&words, KEY_DATA);
    space_free(&words);
    return !chosen;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || strchr("._-", character);
}

struct tier *preset_add_tier(struct preset *preset, const char *name, const char *words,
                             struct error *error)
{
    if (preset->tiers.count == TIERS_MAX) {
        error_set(error, ERROR_INPUT, "more than %d files and tiers; join some of them", TIERS_MAX);
        return NULL;
    }
    struct tier tier = {.share = SHARE_DEFAULT, .builds = {true, true}};
    const char *slash = strrchr(name, '/');
    string_copy(tier.name, sizeof tier.name, slash && slash[1] ? slash + 1 : name);
    for (char *character = tier.name; *character; character++)
        if (!is_name_character(*character))
            *character = '-';
    if (*words)
        ARRAY_PUSH(&tier.words, memory_copy_string(words));
    ARRAY_PUSH(&preset->tiers, tier);
    return &preset->tiers.items[preset->tiers.count - 1];
}

static void set_network(struct tier *tier, const char *name)
{
    free(tier->network);
    tier->network = name ? memory_copy_string(name) : NULL;
}

void preset_name_network(struct preset *preset, struct tier *tier, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (const struct tier *other = preset->tiers.items; other < tier; other++)
        if (other->network && strcmp(other->network, name) == 0)
            name = path;
    struct text safe = {0};
    terminal_append_safe(&safe, name);
    for (size_t i = 0; i < safe.length; i++)
        if (strchr("#\n", safe.data[i])) /* either would end the name in preset_format's text */
            safe.data[i] = '-';
    set_network(tier, text_string(&safe));
    text_free(&safe);
}

void preset_free(struct preset *preset)
{
    for (size_t t = 0; t < preset->tiers.count; t++) {
        struct tier *tier = &preset->tiers.items[t];
        for (size_t i = 0; i < tier->lines.count; i++)
            free(tier->lines.items[i]);
        for (size_t i = 0; i < tier->words.count; i++)
            free(tier->words.items[i]);
        free(tier->lines.items);
        free(tier->words.items);
        free(tier->network);
    }
    free(preset->tiers.items);
    *preset = (struct preset){0};
}

struct reader {
    struct preset *preset;
    const char *name;
    const char *words; /* the caller's */
    struct tier *tier; /* the one being read; NULL before the first */
    size_t borrowed;   /* how many of its lines came through from= */
    bool has_case;
    struct error reason; /* why the first line that `words` spoiled has none */
};

/* The caller's words stay last, since they override the file's. */
static void add_words(struct reader *reader, const char *words)
{
    struct tier *tier = reader->tier;
    ARRAY_PUSH(&tier->words, memory_copy_string(words));
    if (*reader->words) {
        char **last = &tier->words.items[tier->words.count - 1];
        char *callers = last[-1];
        last[-1] = *last;
        *last = callers;
    }
}

static bool need_tier(struct reader *reader, struct error *error)
{
    if (!reader->tier)
        reader->tier = preset_add_tier(reader->preset, reader->name, reader->words, error);
    return reader->tier != NULL;
}

/* Far quicker than space_check where the answer is no, as it may be for every line of a file. */
static bool sample_has_case(const struct space *space)
{
    enum { DRAWS = 1024 };
    struct conv_case conv;
    int64_t size = space_size(space);
    for (int64_t i = 0; i < MIN(size, DRAWS); i++)
        if (size <= DRAWS ? space_case_at(space, i, &conv, NULL)
                          : space_draw(space, hash_pair(0, (uint64_t)i), &conv, NULL))
            return true;
    return false;
}

static bool read_space(struct reader *reader, const char *line, struct error *error)
{
    if (!need_tier(reader, error))
        return false;
    if (reader->tier->generator != GENERATOR_LINES)
        return error_set(error, ERROR_INPUT,
                         "tier %s is generated, so it takes no cases; "
                         "start another with @tier",
                         reader->tier->name);
    struct space space;
    if (!space_parse(line, &space, error))
        return false;
    struct error unused;
    bool sound_alone = space_check(&space, &unused);
    apply_words(reader->tier, &space);
    bool ok = sound_alone || space_check(&space, error);
    if (ok && !reader->has_case)
        reader->has_case =
            !sound_alone || (reader->reason.message[0] ? sample_has_case(&space)
                                                       : space_check(&space, &reader->reason));
    space_free(&space);
    if (ok)
        ARRAY_PUSH(&reader->tier->lines, memory_copy_string(line));
    return ok;
}

static bool borrow_lines(struct reader *reader, const char *name, struct error *error)
{
    struct preset other = {0};
    bool ok = preset_read_builtin(&other, name, "", error);
    if (ok && (other.tiers.count != 1 || other.tiers.items[0].generator != GENERATOR_LINES))
        ok = error_set(error, ERROR_INPUT, "preset %s is not a list of cases", name);
    if (ok) {
        const struct tier *from = &other.tiers.items[0];
        set_network(reader->tier, from->network);
        for (size_t i = 0; i < from->words.count; i++)
            add_words(reader, from->words.items[i]);
        for (size_t i = 0; ok && i < from->lines.count; i++)
            ok = read_space(reader, from->lines.items[i], error);
        reader->borrowed = reader->tier->lines.count;
    }
    preset_free(&other);
    return ok;
}

static bool read_count(const char *text, int min, int max, int *value, struct error *error)
{
    int64_t count = 0;
    bool ok = quantity_parse_count(text, min, max, &count, error);
    *value = (int)count;
    return ok;
}

static bool read_answer(const char *text, bool *answer, struct error *error)
{
    int value = 0;
    bool ok = vocabulary_parse(&answers, text, &value, error);
    *answer = value;
    return ok;
}

static bool read_setting(struct reader *reader, const char *name, const char *text,
                         struct error *error)
{
    struct tier *tier = reader->tier;
    int setting = 0, value = 0;
    if (!vocabulary_parse(&settings, name, &setting, error))
        return false;
    if (!text)
        return error_set(error, ERROR_INPUT, "%s needs a value", setting_names[setting]);
    switch ((enum setting)setting) {
    case SETTING_SHARE:
        return read_count(text, 1, SHARE_MAX, &tier->share, error);
    case SETTING_KNOBS:
        return read_count(text, 0, KNOBS_MAX, &tier->knobs, error);
    case SETTING_TIMED:
        return read_answer(text, &tier->timed, error);
    case SETTING_REAL:
        return read_answer(text, &tier->real, error);
    case SETTING_SKIP_SLOW:
        return read_answer(text, &tier->skip_slow, error);
    case SETTING_FUSE:
        return read_answer(text, &tier->fuse, error);
    case SETTING_FENCED:
        return read_answer(text, &tier->fenced, error);
    case SETTING_FIT:
        return read_answer(text, &tier->fit, error);
    case SETTING_FROM:
        return vocabulary_parse(&preset_vocabulary, text, &value, error) &&
               borrow_lines(reader, preset_names[value], error);
    case SETTING_GENERATE:
        if (tier->lines.count)
            return error_set(error, ERROR_INPUT, "a tier takes generate= or from=, not both");
        if (!vocabulary_parse(&generators, text, &value, error))
            return false;
        tier->generator = (enum generator)value;
        reader->has_case |= value != GENERATOR_LINES;
        return true;
    case SETTING_BUILD:
        if (!vocabulary_parse(&build_vocabulary, text, &value, error))
            return false;
        for (int build = 0; build < BUILD_COUNT; build++)
            tier->builds[build] = build == value;
        return true;
    }
    return true;
}

static bool read_tier(struct reader *reader, char *text, struct error *error)
{
    char *rest = NULL;
    const char *name = strtok_r(text, " \t", &rest);
    if (!name || strchr(name, '='))
        return error_set(error, ERROR_INPUT, "@tier needs a name, as in `@tier layers share=2`");
    reader->tier = preset_add_tier(reader->preset, name, reader->words, error);
    reader->borrowed = 0;
    if (!reader->tier)
        return false;
    while ((name = strtok_r(NULL, " \t=", &rest)))
        if (!read_setting(reader, name, strtok_r(NULL, " \t=", &rest), error))
            return false;
    return true;
}

static bool read_words(struct reader *reader, const char *words, struct error *error)
{
    struct space space;
    if (!need_tier(reader, error) || !space_parse(words, &space, error))
        return false;
    space_free(&space);
    if (reader->tier->lines.count > reader->borrowed)
        return error_set(error, ERROR_INPUT, "@words must come before the cases of its tier");
    add_words(reader, words);
    return true;
}

static bool read_directive(struct reader *reader, char *line, struct error *error)
{
    char *rest = line + strcspn(line, " \t");
    if (*rest)
        *rest++ = '\0';
    rest += strspn(rest, " \t");
    int directive = 0;
    if (!vocabulary_parse(&directives, line, &directive, error))
        return false;
    if (directive == DIRECTIVE_TIER)
        return read_tier(reader, rest, error);
    if (directive == DIRECTIVE_WORDS)
        return read_words(reader, rest, error);
    if (directive == DIRECTIVE_NETWORK) {
        if (!need_tier(reader, error))
            return false;
        set_network(reader->tier, rest);
        return true;
    }
    double seconds = 0;
    bool ok = quantity_parse_duration(rest, &seconds, error);
    reader->preset->budget_seconds += seconds;
    return ok;
}

bool preset_is_directive(const char *line)
{
    char word[16];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(line, " \t"), line);
    return vocabulary_find(&directives, word) >= 0;
}

static bool read_line(const struct source_line *line, void *context, struct error *error)
{
    bool is_directive = line->text[0] == '@';
    struct text copy = {0};
    text_append(&copy, line->text);
    if (*line->comment && !is_directive)
        text_printf(&copy, " # %s", line->comment);
    bool ok = is_directive ? read_directive(context, copy.data, error)
                           : read_space(context, copy.data, error);
    text_free(&copy);
    return ok;
}

bool preset_read(struct preset *preset, const char *name, const char *bytes, size_t length,
                 const char *words, struct error *error)
{
    struct space space;
    if (!space_parse(words, &space, error))
        return false;
    space_free(&space);

    struct reader reader = {.preset = preset, .name = name, .words = words};
    if (!lines_read_bytes(name, bytes, length, read_line, &reader, error))
        return false;
    if (reader.has_case)
        return true;
    if (reader.reason.message[0])
        return error_set(error, ERROR_INPUT, "%s has no valid case with %s: %s", name,
                         *words ? excerpt_of(words).text : "its @words", reader.reason.message);
    return error_set(error, ERROR_INPUT, "%s holds no case", name);
}

static void format_tier(const struct tier *tier, bool labelled, struct text *text)
{
    text_printf(text, "@tier %s share=%d generate=%s knobs=%d timed=%s fit=%s", tier->name,
                tier->share, generator_names[tier->generator], tier->knobs,
                answer_names[tier->timed], answer_names[tier->fit]);
    if (tier->real)
        text_append(text, " real=yes");
    if (tier->fuse)
        text_append(text, " fuse=yes");
    if (tier->fenced)
        text_append(text, " fenced=yes");
    if (tier->skip_slow)
        text_append(text, " skip_slow=yes");
    if (tier->builds[BUILD_PRECOMPILED] != tier->builds[BUILD_RUNTIME])
        text_printf(text, " build=%s",
                    build_name(tier->builds[BUILD_RUNTIME] ? BUILD_RUNTIME : BUILD_PRECOMPILED));
    text_append(text, "\n");
    for (size_t i = 0; i < tier->words.count; i++)
        text_printf(text, "@words %s\n", tier->words.items[i]);
    if (labelled && tier->network)
        text_printf(text, "@network %s\n", tier->network);
    for (size_t i = 0; i < tier->lines.count; i++) {
        const char *line = tier->lines.items[i], *comment = labelled ? NULL : strstr(line, " #");
        text_append_bytes(text, line, comment ? (size_t)(comment - line) : strlen(line));
        text_append(text, "\n");
    }
}

static void format_preset(const struct preset *preset, bool labelled, struct text *text)
{
    if (preset->budget_seconds > 0)
        text_printf(text, "@budget %.6fs\n", preset->budget_seconds);
    for (size_t i = 0; i < preset->tiers.count; i++)
        format_tier(&preset->tiers.items[i], labelled, text);
}

void preset_format(const struct preset *preset, struct text *text)
{
    format_preset(preset, true, text);
}

void preset_format_unlabelled(const struct preset *preset, struct text *text)
{
    format_preset(preset, false, text);
}
