#include "spec/vocabulary.h"

#include "base/glyph.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMPARED_MAX = 40, /* longer than any valid word, so the rest cannot change which is nearest */
    LISTED_MAX = 6,    /* a vocabulary this small is listed whole in a message */
};

static char fold(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return (char)(letter - 'A' + 'a');
    return (char)(letter == '-' ? '_' : letter);
}

static bool same_word(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return !*a && !*b;
}

int vocabulary_find(const struct vocabulary *vocabulary, const char *word)
{
    for (int value = 0; value < vocabulary->count; value++)
        if (same_word(word, vocabulary->names[value]))
            return value;
    for (const struct alias *alias = vocabulary->aliases; alias && alias->name; alias++)
        if (same_word(word, alias->name))
            return alias->value;
    return -1;
}

bool vocabulary_parse(const struct vocabulary *vocabulary, const char *word, int *value,
                      struct error *error)
{
    int found = vocabulary_find(vocabulary, word);
    if (found >= 0) {
        *value = found;
        return true;
    }
    struct nearest nearest = {.word = word};
    nearest_offer_vocabulary(&nearest, vocabulary);
    struct text hint = {0};
    if (nearest_is_close(&nearest))
        text_printf(&hint, "; did you mean '%s'?", nearest.best);
    if (!nearest_is_close(&nearest) || vocabulary->count <= LISTED_MAX) {
        for (int i = 0; i < vocabulary->count; i++)
            text_printf(&hint, "%s%s", i ? ", " : " (valid: ", vocabulary->names[i]);
        text_append(&hint, ")");
    }
    error_set(error, ERROR_INPUT, "unknown %s '%s'%s", vocabulary->noun, excerpt_of(word).text,
              text_string(&hint));
    text_free(&hint);
    return false;
}

/* Insertions, deletions, substitutions, and swaps of two neighbours. */
static int edit_distance(const char *a, const char *b)
{
    int a_length = (int)strnlen(a, COMPARED_MAX);
    int b_length = (int)strnlen(b, COMPARED_MAX);
    int cost[COMPARED_MAX + 1][COMPARED_MAX + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int least = cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            least = MIN(least, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[a_length][b_length];
}

static void offer_as(struct nearest *nearest, const char *spelling, const char *name)
{
    int distance = edit_distance(nearest->word, spelling);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    offer_as(nearest, candidate, candidate);
}

void nearest_offer_vocabulary(struct nearest *nearest, const struct vocabulary *vocabulary)
{
    for (int value = 0; value < vocabulary->count; value++)
        nearest_offer(nearest, vocabulary->names[value]);
    for (const struct alias *alias = vocabulary->aliases; alias && alias->name; alias++)
        offer_as(nearest, alias->name, vocabulary->names[alias->value]);
}

bool nearest_is_close(const struct nearest *nearest)
{
    int length = (int)strnlen(nearest->word, COMPARED_MAX);
    return nearest->best && nearest->distance <= MIN(length / 2, 3);
}

struct excerpt excerpt_of(const char *word)
{
    struct excerpt excerpt = {0};
    size_t used = 0;
    while (*word && used < sizeof excerpt.text - sizeof "1234...") {
        struct glyph glyph = glyph_read(word);
        bool is_shown = glyph_is_printable(glyph);
        size_t length = is_shown ? glyph.length : 1;
        memcpy(excerpt.text + used, is_shown ? word : "?", length);
        used += length;
        word += glyph.length;
    }
    if (*word)
        memcpy(excerpt.text + used, "...", sizeof "...");
    return excerpt;
}
