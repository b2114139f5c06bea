#include "base/glyph.h"

#include <wchar.h>

struct glyph glyph_read(const char *string)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    struct glyph byte = {.code = bytes[0], .length = 1, .valid = bytes[0] < 0x80};
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return byte;

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return byte;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < least[length] || code > 0x10ffff || surrogate)
        return byte;
    return (struct glyph){code, length, true};
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || /* line separators and direction overrides */
           (code >= 0x2066 && code <= 0x2069);   /* direction isolates */
}

bool glyph_is_printable(struct glyph glyph)
{
    return glyph.valid && !is_control(glyph.code);
}

size_t glyph_width(struct glyph glyph)
{
    int width = glyph.code < 0x80 ? 1 : wcwidth((wchar_t)glyph.code);
    return width < 0 ? 1 : (size_t)width;
}
