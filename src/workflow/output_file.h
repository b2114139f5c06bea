/* Writes a file that the user named, whole or not at all.
 *
 * An old file survives a failed write, a link is followed, and what is not a plain file, such as
 * /dev/stdout, is written in place. "-" is standard output. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdbool.h>

/* For refusing a bad path before long work. Leaves nothing behind. */
bool output_file_check(const char *path, struct error *error);

bool output_file_write(const char *path, const struct text *contents, struct error *error);
