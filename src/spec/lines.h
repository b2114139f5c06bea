/* Reads files of the grammar as people save them.
 *
 * UTF-8 or UTF-16, with or without a byte order mark; LF, CRLF or CR; `#` comments. A line
 * arrives as UTF-8 with its comment and outer spaces removed and its odd spaces made plain,
 * and blank lines do not arrive. The input is streamed. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

enum { LINE_BYTES_MAX = 65536 }; /* not counting the comment */

/* `number` counts from 1. Returning false ends the reading, and the message gains
 * "name:number: ". */
typedef bool (*line_handler)(const char *line, size_t number, void *context, struct error *error);

/* "-" is standard input. */
bool lines_read_file(const char *path, line_handler handle, void *context, struct error *error);
bool lines_read_bytes(const char *name, const char *bytes, size_t length, line_handler handle,
                      void *context, struct error *error);
