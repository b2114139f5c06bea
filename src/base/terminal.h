/* What a stream's terminal can do, and lines for the user on standard error. */
#pragma once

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
