#include "import/clean.h"

#include "base/memory.h"
#include "import/prefix.h"

#include <string.h>

enum { LINE_PIECE_MAX = 64 * 1024, ESCAPE = 0x1b };

static const char *const markup[][2] = {
    {"&gt;", ">"},   {"&lt;", "<"},    {"&amp;", "&"},   {"&quot;", "\""}, {"&#34;", "\""},
    {"&#39;", "'"},  {"&#x27;", "'"},  {"&apos;", "'"},  {"&nbsp;", " "},  {"&#160;", " "},
    {"<br>", "\n"},  {"<br/>", "\n"},  {"<br />", "\n"}, {"<pre>", "`"},   {"</pre>", "`"},
    {"<code>", "`"}, {"</code>", "`"},
};

/* What editors and web pages put for ASCII; 0 where they put it for nothing. */
static const struct {
    uint32_t first, last;
    char character;
} lookalikes[] = {
    {0x85, 0x85, '\n'},     {0x91, 0x92, '\''},    {0x93, 0x94, '"'},      {0xa0, 0xa0, ' '},
    {0xad, 0xad, 0},        {0xc2, 0xc2, 0},       {0xfe, 0xff, 0},        {0x2000, 0x200a, ' '},
    {0x200b, 0x200f, 0},    {0x2010, 0x2015, '-'}, {0x2018, 0x2019, '\''}, {0x201c, 0x201e, '"'},
    {0x2028, 0x2029, '\n'}, {0x202f, 0x202f, ' '}, {0x2060, 0x2060, 0},    {0x2212, 0x2212, '-'},
    {0x2502, 0x2502, '|'},  {0x3000, 0x3000, ' '}, {0xfeff, 0xfeff, 0},
};

/* A log that was itself printed as a string has its line breaks as `\n`. A script that merely
 * prints one has few of them. */
static bool has_escaped_lines(const char *line)
{
    int count = 0;
    for (const char *at = line; count < 3 && (at = strstr(at, "\\n")); at += 2)
        count++;
    return count == 3;
}

/* Each of these three reads one escape at `at`, appends anything it stands for and returns its end.
 */
static const char *undo_backslash(const char *at, bool escaped_lines, struct text *plain)
{
    const char *next = at + strspn(at, "\\");
    if (*next && strchr("\"'_[]$*>#", *next))
        return next;
    if (escaped_lines && *next && strchr("nrt", *next)) {
        text_append(plain, *next == 'n' ? "\n" : " ");
        return next + 1;
    }
    text_append_bytes(plain, at, (size_t)(next - at));
    return next;
}

static const char *undo_markup(const char *at, struct text *plain)
{
    for (size_t i = 0; i < COUNT_OF(markup); i++) {
        size_t length = strlen(markup[i][0]);
        if (strncmp(at, markup[i][0], length) == 0) {
            text_append(plain, markup[i][1]);
            return at + length;
        }
    }
    text_append_bytes(plain, at, 1);
    return at + 1;
}

static const char *undo_color(const char *at)
{
    if (*++at != '[')
        return at;
    at += 1 + strspn(at + 1, "0123456789;?");
    return *at ? at + 1 : at;
}

static void undo_escapes(const char *line, struct text *plain)
{
    bool escaped_lines = has_escaped_lines(line);
    for (const char *at = line;;) {
        size_t length = strcspn(at, "\\&<\x1b");
        text_append_bytes(plain, at, length);
        at += length;
        if (!*at)
            return;
        at = *at == '\\'     ? undo_backslash(at, escaped_lines, plain)
             : *at != ESCAPE ? undo_markup(at, plain)
                             : undo_color(at);
    }
}

static void flush_line(struct cleaner *cleaner, bool whole, struct text *output)
{
    text_clear(&cleaner->plain);
    undo_escapes(text_string(&cleaner->line), &cleaner->plain);
    text_clear(&cleaner->line);
    for (char *line = cleaner->plain.data, *rest = line; rest; line = rest) {
        rest = strchr(line, '\n');
        if (rest)
            *rest++ = '\0';
        if (cleaner->mid_line)
            text_append(output, line);
        else
            prefix_strip(line, cleaner->custom_prefix, sizeof cleaner->custom_prefix, output);
        cleaner->mid_line = !rest && !whole;
        if (!cleaner->mid_line)
            text_append_bytes(output, "\n", 1);
    }
}

static char to_ascii(uint32_t code)
{
    if (code == '\r' || code == '\n')
        return '\n';
    if (code < ' ' || code == 0x7f)
        return (char)(code == '\t' || code == ESCAPE ? code : 0);
    if (code < 0x7f)
        return (char)code;
    if (code > 0xff00 && code < 0xff5f) /* the full-width forms of East Asian keyboards */
        return (char)(code - 0xff00 + ' ');
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (code >= lookalikes[i].first && code <= lookalikes[i].last)
            return lookalikes[i].character;
    return '?';
}

static void take_character(struct cleaner *cleaner, uint32_t code, struct text *output)
{
    char character = to_ascii(code);
    if (!character)
        return;
    bool second_half = code == '\n' && cleaner->after_return;
    cleaner->after_return = code == '\r';
    if (character != '\n')
        text_append_bytes(&cleaner->line, &character, 1);
    else if (!second_half)
        flush_line(cleaner, true, output);
}

/* A byte that cannot be UTF-8 is taken as Windows-1252, whose quotes and spaces then work too. */
static void take_utf8(struct cleaner *cleaner, unsigned char byte, struct text *output)
{
    if (cleaner->awaited && (byte & 0xc0) == 0x80) {
        cleaner->partial = cleaner->partial << 6 | (byte & 0x3fU);
        if (--cleaner->awaited == 0)
            take_character(cleaner, cleaner->partial, output);
        return;
    }
    cleaner->awaited = byte < 0xc2 || byte > 0xf4 ? 0 : byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
    if (cleaner->awaited)
        cleaner->partial = byte & (0x3fU >> cleaner->awaited);
    else
        take_character(cleaner, byte, output);
}

static void take_utf16(struct cleaner *cleaner, uint32_t byte, struct text *output)
{
    cleaner->awaited = !cleaner->awaited;
    if (cleaner->awaited)
        cleaner->partial = byte;
    else if (cleaner->encoding == ENCODING_UTF16_LITTLE)
        take_character(cleaner, byte << 8 | cleaner->partial, output);
    else
        take_character(cleaner, cleaner->partial << 8 | byte, output);
}

static void decode(struct cleaner *cleaner, const unsigned char *bytes, size_t length,
                   struct text *output)
{
    for (size_t at = 0; at < length;) {
        size_t run = 0;
        if (cleaner->encoding == ENCODING_UTF8 && !cleaner->awaited) {
            size_t most = MIN(length - at, LINE_PIECE_MAX - cleaner->line.length);
            while (run < most && bytes[at + run] >= ' ' && bytes[at + run] < 0x7f)
                run++;
        }
        if (run) {
            text_append_bytes(&cleaner->line, (const char *)bytes + at, run);
            cleaner->after_return = false;
            at += run;
        } else if (cleaner->encoding == ENCODING_UTF8) {
            take_utf8(cleaner, bytes[at++], output);
        } else {
            take_utf16(cleaner, bytes[at++], output);
        }
        if (cleaner->line.length >= LINE_PIECE_MAX)
            flush_line(cleaner, false, output);
    }
}

/* With no byte order mark, UTF-16 shows as zeros in every other byte. */
static enum encoding detect_encoding(const unsigned char *head, size_t length)
{
    if (length >= 2 && head[0] == 0xff && head[1] == 0xfe)
        return ENCODING_UTF16_LITTLE;
    if (length >= 2 && head[0] == 0xfe && head[1] == 0xff)
        return ENCODING_UTF16_BIG;
    size_t zeros[2] = {0};
    for (size_t i = 0; i < length; i++)
        zeros[i % 2] += head[i] == 0;
    if (zeros[1] > zeros[0] + length / 8)
        return ENCODING_UTF16_LITTLE;
    return zeros[0] > zeros[1] + length / 8 ? ENCODING_UTF16_BIG : ENCODING_UTF8;
}

static void decode_head(struct cleaner *cleaner, struct text *output)
{
    cleaner->encoding = detect_encoding(cleaner->head, cleaner->head_length);
    decode(cleaner, cleaner->head, cleaner->head_length, output);
}

void cleaner_feed(struct cleaner *cleaner, const unsigned char *bytes, size_t length,
                  struct text *output)
{
    if (cleaner->encoding == ENCODING_UNDECIDED) {
        size_t taken = MIN(length, sizeof cleaner->head - cleaner->head_length);
        memcpy(cleaner->head + cleaner->head_length, bytes, taken);
        cleaner->head_length += taken;
        if (cleaner->head_length < sizeof cleaner->head)
            return;
        decode_head(cleaner, output);
        bytes += taken;
        length -= taken;
    }
    decode(cleaner, bytes, length, output);
}

void cleaner_finish(struct cleaner *cleaner, struct text *output)
{
    if (cleaner->encoding == ENCODING_UNDECIDED)
        decode_head(cleaner, output);
    flush_line(cleaner, false, output);
    text_free(&cleaner->line);
    text_free(&cleaner->plain);
}
