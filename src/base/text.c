#include "base/text.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void text_append_bytes(struct text *text, const char *bytes, size_t length)
{
    text->data = memory_reserve(text->data, &text->capacity, text->length + length + 1, 1);
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_append(struct text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string));
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return;
    text->data = memory_reserve(text->data, &text->capacity, text->length + (size_t)length + 1, 1);
    vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_append_shell_word(struct text *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,:/@%";
    if (*word && word[strspn(word, plain)] == '\0') {
        text_append(text, word);
        return;
    }
    text_append(text, "'");
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            text_append(text, "'\\''");
        else
            text_append_bytes(text, at, 1);
    }
    text_append(text, "'");
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

void text_clear(struct text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

bool string_copy(char *buffer, size_t size, const char *string)
{
    size_t length = strnlen(string, size - 1);
    bool whole = string[length] == '\0';
    memmove(buffer, string, length);
    buffer[length] = '\0';
    return whole;
}

struct label label_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    int first = count < 0;
    struct label label = {0};
    char *out = label.text;
    for (int i = 0; i < length; i++) {
        if (i > first && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return label;
}

struct label label_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", unit > 0, value, units[unit]);
    return label;
}

struct label label_duration(double seconds)
{
    struct label label;
    int whole = (int)MIN(seconds, 1e9);
    if (seconds < 1e-3)
        snprintf(label.text, sizeof label.text, "%.0f us", seconds * 1e6);
    else if (seconds < 1)
        snprintf(label.text, sizeof label.text, "%.1f ms", seconds * 1e3);
    else if (seconds < 60)
        snprintf(label.text, sizeof label.text, "%.1f s", seconds);
    else if (seconds < 3600)
        snprintf(label.text, sizeof label.text, "%dm%02ds", whole / 60, whole % 60);
    else
        snprintf(label.text, sizeof label.text, "%dh%02dm", whole / 3600, whole / 60 % 60);
    return label;
}
