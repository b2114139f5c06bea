/* A growable string, and the ways in which values are written for people. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGITS "0123456789" /* for strspn */

/* All zeros is the empty string. */
struct text {
    char *data;
    size_t length;
    size_t capacity;
};

void text_append(struct text *text, const char *string);
void text_append_bytes(struct text *text, const char *bytes, size_t length);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Appends `word` so that a POSIX shell reads it back as one word, quoted only if need be. */
void text_append_shell_word(struct text *text, const char *word);

/* Never NULL; valid until the text next changes. */
const char *text_string(const struct text *text);
void text_clear(struct text *text);
void text_free(struct text *text);

/* Copies as much as fits, always terminated. Returns whether all of it did. */
bool string_copy(char *buffer, size_t size, const char *string);

/* The ending of a regular noun: printf("%d case%s", n, PLURAL(n)). */
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* Returned by value, for use as a printf argument: `label_count(n).text`. */
struct label {
    char text[32];
};

struct label label_count(int64_t count);     /* 1,234,567 */
struct label label_bytes(int64_t bytes);     /* 512 B, 1.5 MiB */
struct label label_duration(double seconds); /* 12 us, 3.4 s, 5m07s, 8h00m */
