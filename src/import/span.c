#include "import/span.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

struct span span_of(const struct text *text)
{
    return (struct span){text_string(text), text_string(text) + text->length};
}

struct span name_span(const char *name)
{
    return (struct span){name, name + strlen(name)};
}

size_t span_length(struct span span)
{
    return span.at ? (size_t)(span.end - span.at) : 0;
}

bool span_equals(struct span span, const char *string)
{
    size_t length = span_length(span);
    return span.at && strncmp(span.at, string, length) == 0 && string[length] == '\0';
}

bool span_same(struct span a, struct span b)
{
    size_t length = span_length(a);
    return length == span_length(b) && (length == 0 || memcmp(a.at, b.at, length) == 0);
}

bool name_among(struct span name, const char *words)
{
    size_t length = span_length(name);
    for (const char *word = words; length && *word;) {
        size_t word_length = strcspn(word, " ");
        if (word_length == length && memcmp(word, name.at, length) == 0)
            return true;
        word += word_length + (word[word_length] == ' ');
    }
    return false;
}

bool span_copy(struct span span, char *buffer, size_t size)
{
    size_t length = MIN(span_length(span), size - 1);
    if (span.at)
        memcpy(buffer, span.at, length);
    buffer[length] = '\0';
    return length == span_length(span);
}

static bool is_filler(char character)
{
    return (unsigned char)character <= ' ' || character == '#';
}

/* The end of `key` if it is at `at`, or NULL. */
static const char *match(const char *at, const char *end, const char *key)
{
    for (; *key; key++) {
        if (*key != ' ' && (at == end || *at++ != *key))
            return NULL;
        while (*key == ' ' && at < end && is_filler(*at))
            at++;
    }
    return at;
}

/* Looks for a character of the key's first word that is likely to be rare. For keys and spans as
 * short as ours, that is several times faster than memmem, which first builds a table. */
struct span span_find(struct span span, const char *key)
{
    size_t rare = 0;
    for (size_t i = 1; key[i] && key[i] != ' '; i++)
        if (key[rare] < 'A' || key[rare] > 'Z')
            rare = i;
    for (; span_length(span) > rare; span.at++) {
        const char *found = memchr(span.at + rare, key[rare], span_length(span) - rare);
        if (!found)
            break;
        span.at = found - rare;
        const char *end = match(span.at, span.end, key);
        if (end)
            return (struct span){span.at, end};
    }
    return (struct span){0};
}

struct span span_after(struct span span, const char *key)
{
    struct span found = span_find(span, key);
    return found.at ? (struct span){found.end, span.end} : found;
}

struct span span_before(struct span span, const char *key)
{
    struct span found = span_find(span, key);
    return found.at ? (struct span){span.at, found.at} : span;
}

bool span_has(struct span span, const char *key)
{
    return span_find(span, key).at != NULL;
}

struct span span_limit(struct span span, size_t length)
{
    return span_length(span) > length ? (struct span){span.at, span.at + length} : span;
}

void span_squeeze(struct span span, struct text *output)
{
    size_t start = output->length;
    text_append_bytes(output, span.at ? span.at : "", span_length(span));
    char *kept = output->data + start;
    for (const char *at = kept, *end = kept + span_length(span); at < end; at++) {
        char character = *at;
        *kept = character;
        kept += !is_filler(character);
    }
    *kept = '\0';
    output->length = (size_t)(kept - output->data);
}

static struct span skip_filler(struct span span)
{
    while (span.at != span.end && is_filler(*span.at))
        span.at++;
    return span;
}

bool span_take(struct span *span, const char *string)
{
    struct span rest = skip_filler(*span);
    const char *end = rest.at ? match(rest.at, rest.end, string) : NULL;
    if (end)
        span->at = end;
    return end != NULL;
}

bool span_take_integer(struct span *span, int64_t *value)
{
    struct span rest = skip_filler(*span);
    bool negative = span_take(&rest, "-");
    const char *start = rest.at;
    int64_t magnitude = 0;
    for (; rest.at != rest.end && isdigit((unsigned char)*rest.at); rest.at++) {
        if (rest.at - start == 18)
            return false;
        magnitude = magnitude * 10 + (*rest.at - '0');
    }
    if (rest.at == start)
        return false;
    *value = negative ? -magnitude : magnitude;
    *span = rest;
    return true;
}

int64_t span_integer_after(struct span span, const char *key, int64_t absent)
{
    struct span rest = span_after(span, key);
    span_take_integer(&rest, &absent);
    return absent;
}

bool span_take_hexadecimal(struct span *span, uint64_t *value, int *digits)
{
    struct span rest = *span;
    span_take(&rest, "0x");
    struct span word = span_take_word(&rest, "");
    if (span_length(word) == 0 || span_length(word) > 16)
        return false;
    *value = 0;
    for (const char *at = word.at; at < word.end; at++) {
        int digit = tolower((unsigned char)*at);
        if (!isxdigit(digit))
            return false;
        *value = *value << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *digits = (int)span_length(word);
    *span = rest;
    return true;
}

struct span span_take_word(struct span *span, const char *also)
{
    struct span word = skip_filler(*span);
    const char *at = word.at;
    while (at != word.end && (isalnum((unsigned char)*at) || *at == '_' || strchr(also, *at)))
        at++;
    if (at != word.at)
        span->at = at;
    return (struct span){word.at, at};
}

bool span_take_numbers(struct span *span, const char *open, const char *separator,
                       const char *close, struct numbers *numbers)
{
    struct span rest = *span;
    struct numbers read = {0};
    if (!span_take(&rest, open))
        return false;
    do {
        if (read.count == DIMS_MAX || !span_take_integer(&rest, &read.value[read.count++]))
            return false;
    } while (span_take(&rest, separator));
    if (!span_take(&rest, close))
        return false;
    *numbers = read;
    *span = rest;
    return true;
}
