/* Undoes what happens to text between a terminal and a bug report.
 *
 * Bytes go in, in pieces of any size; plain ASCII lines come out, without colours, escapes,
 * HTML or the prefixes of loggers and quoters. A line's `#` marks stay, since only
 * the reader of Python can tell a quotation from a comment. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum encoding { ENCODING_UNDECIDED, ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG };

/* All zeros is ready. The members are private. */
struct cleaner {
    enum encoding encoding;
    unsigned char head[64]; /* the first bytes, held until they show the encoding */
    size_t head_length;
    uint32_t partial; /* of a character that is not yet whole */
    int awaited;      /* how many more bytes it needs */
    bool after_return;
    bool mid_line;     /* the start of this long line has already gone out */
    struct text line;  /* decoded, not yet cleaned */
    struct text plain; /* the same without escapes */
    char custom_prefix[128];
};

void cleaner_feed(struct cleaner *cleaner, const unsigned char *bytes, size_t length,
                  struct text *output);

/* Writes what was held back, and releases the cleaner. */
void cleaner_finish(struct cleaner *cleaner, struct text *output);
