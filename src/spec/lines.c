#include "spec/lines.h"

#include "base/text.h"
#include "spec/words.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK_BYTES = 4096 };

/* Cuts UTF-8 into lines, however it is divided into chunks. */
struct splitter {
    const char *name;
    line_handler handle;
    void *context;
    struct text line;
    size_t number;
    bool in_comment;
    bool after_return;
};

static bool locate(const struct splitter *splitter, struct error *error)
{
    return error_prefix(error, "%s:%zu: ", splitter->name, splitter->number);
}

static bool end_line(struct splitter *splitter, struct error *error)
{
    char *line = splitter->line.data;
    if (splitter->line.length) {
        words_tidy(line);
        if (*line && !splitter->handle(line, splitter->number, splitter->context, error))
            return locate(splitter, error);
    }
    text_clear(&splitter->line);
    splitter->number++;
    splitter->in_comment = false;
    return true;
}

static bool split(struct splitter *splitter, const char *bytes, size_t length, struct error *error)
{
    for (const char *at = bytes; at < bytes + length; at++) {
        bool ends_line = *at == '\r' || (*at == '\n' && !splitter->after_return);
        splitter->after_return = *at == '\r';
        splitter->in_comment |= *at == '#';
        if (!*at) {
            error_set(error, ERROR_INPUT, "this is not a text file: it has a NUL byte");
            return locate(splitter, error);
        }
        if (ends_line && !end_line(splitter, error))
            return false;
        if (*at == '\r' || *at == '\n' || splitter->in_comment)
            continue;
        if (splitter->line.length == LINE_BYTES_MAX) {
            error_set(error, ERROR_INPUT, "the line is past the limit of %s",
                      label_bytes(LINE_BYTES_MAX).text);
            return locate(splitter, error);
        }
        text_append_bytes(&splitter->line, at, 1);
    }
    return true;
}

/* Without a byte order mark, UTF-16 shows in the NUL half of its first character. */
static const char *detect_utf16(const char *bytes, size_t length)
{
    if (length < 2)
        return NULL;
    if (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    if (memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1]))
        return "UTF-16BE";
    return NULL;
}

/* `chunk` holds the first `length` bytes of the stream. */
static bool split_utf16(struct splitter *splitter, const char *encoding, FILE *stream,
                        char chunk[CHUNK_BYTES], size_t length, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return error_set(error, ERROR_INPUT, "%s: cannot convert %s here; save it as UTF-8",
                         splitter->name, encoding);
    bool ok = true;
    for (size_t added = length; ok && added; length += added) {
        char converted[2 * CHUNK_BYTES];
        char *from = chunk;
        char *to = converted;
        size_t room = sizeof converted;
        bool is_broken = iconv(converter, &from, &length, &to, &room) == (size_t)-1 &&
                         errno != EINVAL; /* which is half a character at the chunk's end */
        ok = split(splitter, converted, sizeof converted - room, error);
        memmove(chunk, from, length);
        added = fread(chunk + length, 1, CHUNK_BYTES - length, stream);
        if (ok && (is_broken || (length && !added))) {
            error_set(error, ERROR_INPUT, "the file starts as UTF-16, but this is not");
            ok = locate(splitter, error);
        }
    }
    iconv_close(converter);
    return ok;
}

static bool refuse_file(const char *name, struct error *error)
{
    return error_set(error, ERROR_INPUT, "cannot read %s: %s", name, strerror(errno));
}

static bool read_stream(const char *name, FILE *stream, line_handler handle, void *context,
                        struct error *error)
{
    struct splitter splitter = {.name = name, .handle = handle, .context = context, .number = 1};
    char chunk[CHUNK_BYTES];
    size_t length = fread(chunk, 1, sizeof chunk, stream);
    const char *encoding = detect_utf16(chunk, length);
    bool ok = true;
    if (encoding)
        ok = split_utf16(&splitter, encoding, stream, chunk, length, error);
    else
        while (length && (ok = split(&splitter, chunk, length, error)))
            length = fread(chunk, 1, sizeof chunk, stream);
    ok = ok && (!ferror(stream) || refuse_file(name, error)) && end_line(&splitter, error);
    text_free(&splitter.line);
    return ok;
}

static bool read_and_close(const char *name, FILE *stream, line_handler handle, void *context,
                           struct error *error)
{
    if (!stream)
        return refuse_file(name, error);
    bool ok = read_stream(name, stream, handle, context, error);
    fclose(stream);
    return ok;
}

bool lines_read_file(const char *path, line_handler handle, void *context, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return read_stream("standard input", stdin, handle, context, error);
    return read_and_close(path, fopen(path, "rbe"), handle, context, error);
}

bool lines_read_bytes(const char *name, const char *bytes, size_t length, line_handler handle,
                      void *context, struct error *error)
{
    return length == 0 ||
           read_and_close(name, fmemopen((void *)bytes, length, "rb"), handle, context, error);
}
