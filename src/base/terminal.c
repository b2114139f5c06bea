#include "base/terminal.h"

#include "base/glyph.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool terminal_is_live(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

bool terminal_has_color(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    return terminal_is_live(stream) && !(no_color && *no_color);
}

int terminal_width(FILE *stream)
{
    enum { USUAL_WIDTH = 80 };
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
}

void terminal_note(const char *format, ...)
{
    struct text line = {0};
    text_append(&line, "convfuzz: ");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&line, format, arguments);
    va_end(arguments);

    for (char *at = line.data; *at;) {
        struct glyph glyph = glyph_read(at);
        if (!glyph_is_printable(glyph))
            memset(at, *at == '\t' || *at == '\n' ? ' ' : '?', glyph.length);
        at += glyph.length;
    }
    fprintf(stderr, "%s\n", line.data);
    text_free(&line);
}

void terminal_append_safe(struct text *text, const char *string)
{
    while (*string) {
        struct glyph glyph = glyph_read(string);
        if (glyph_is_printable(glyph))
            text_append_bytes(text, string, glyph.length);
        else if (*string == '\n' || *string == '\t')
            text_append(text, *string == '\n' ? "\\n" : "\\t");
        else
            text_printf(text, glyph.length == 1 ? "\\x%02" PRIx32 : "\\u%04" PRIx32, glyph.code);
        string += glyph.length;
    }
}
