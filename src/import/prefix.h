/* What loggers, launchers, prompts and mail put before each line. */
#pragma once

#include "base/text.h"

#include <stddef.h>

/* Appends `line` without its prefixes, keeping its own indentation and any `#` among them.
 *
 * `custom` starts empty and belongs to one text. It remembers a prefix of no known kind,
 * learnt from a line whose true start is certain. */
void prefix_strip(const char *line, char *custom, size_t custom_size, struct text *output);
