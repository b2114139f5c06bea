/* Reading text that may not be UTF-8, a character at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct glyph {
    uint32_t code; /* when not valid, the byte */
    size_t length; /* in bytes; 1 when not valid */
    bool valid;
};

/* The first character of a string that is not empty. */
struct glyph glyph_read(const char *string);

/* False if it is not valid, or a terminal would act on it instead of showing it. */
bool glyph_is_printable(struct glyph glyph);

/* How many columns of a terminal it takes, in the thread's locale; 1 if that does not know. */
size_t glyph_width(struct glyph glyph);
