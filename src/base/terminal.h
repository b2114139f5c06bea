/* What a stream's terminal can do, and lines for the user on standard error. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stdio.h>

/* A terminal that can move its cursor. */
bool terminal_is_live(FILE *stream);

/* A live terminal, and NO_COLOR is unset or empty. */
bool terminal_has_color(FILE *stream);

/* In columns; 0 when the stream is not a terminal. */
int terminal_width(FILE *stream);

/* Prints "convfuzz: ", the message with its control characters made harmless, and a newline. */
void terminal_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Appends `string` with control characters, direction overrides and bytes that are not UTF-8
 * spelled out (\n, \x1b), so that it cannot act on a terminal. */
void terminal_append_safe(struct text *text, const char *string);
