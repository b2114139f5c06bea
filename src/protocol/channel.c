#include "protocol/channel.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A frame is a header, the payload, and padding that keeps the next frame aligned, so that
 * payloads can be used where they lie in a buffer. */
struct header {
    uint32_t magic;
    uint32_t type;
    uint64_t size;
};

enum {
    FRAME_MAGIC = 0x7a667663,
    FRAME_ALIGNMENT = sizeof(struct header),
    PAYLOAD_MAX = 64 * 1024 * 1024,
    READ_BYTES = 128 * 1024,
};

static size_t padded(size_t size)
{
    return (size_t)round_up((int64_t)size, FRAME_ALIGNMENT);
}

static bool header_is_valid(const struct header *header)
{
    return header->magic == FRAME_MAGIC && header->type <= MESSAGE_FAULT &&
           header->size <= PAYLOAD_MAX;
}

/* Returns room for `size` more bytes at the buffer's end. */
static char *buffer_reserve(struct channel_buffer *buffer, size_t size)
{
    if (buffer->start > 0) {
        memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end - buffer->start);
        buffer->end -= buffer->start;
        buffer->start = 0;
    }
    buffer->bytes = memory_reserve(buffer->bytes, &buffer->capacity, buffer->end + size, 1);
    return buffer->bytes + buffer->end;
}

void channel_post(struct channel *channel, enum message_type type, const void *payload, size_t size)
{
    struct header header = {.magic = FRAME_MAGIC, .type = type, .size = size};
    char *frame = buffer_reserve(&channel->outgoing, sizeof header + padded(size));
    memcpy(frame, &header, sizeof header);
    if (size > 0)
        memcpy(frame + sizeof header, payload, size);
    memset(frame + sizeof header + size, 0, padded(size) - size);
    channel->outgoing.end += sizeof header + padded(size);
}

/* Returns whether all of it was written; errno says why not. */
static bool write_outgoing(struct channel *channel, int flags)
{
    struct channel_buffer *buffer = &channel->outgoing;
    while (buffer->start < buffer->end) {
        ssize_t written = send(channel->fd, buffer->bytes + buffer->start,
                               buffer->end - buffer->start, flags | MSG_NOSIGNAL);
        if (written >= 0)
            buffer->start += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void channel_flush(struct channel *channel)
{
    if (!write_outgoing(channel, MSG_DONTWAIT) && errno != EAGAIN)
        channel->outgoing.start = channel->outgoing.end;
}

bool channel_is_flushed(const struct channel *channel)
{
    return channel->outgoing.start == channel->outgoing.end;
}

bool channel_send(int fd, enum message_type type, const void *payload, size_t size)
{
    struct channel channel = {.fd = fd};
    channel_post(&channel, type, payload, size);
    bool sent = write_outgoing(&channel, 0);
    free(channel.outgoing.bytes);
    return sent;
}

static bool read_exactly(int fd, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(fd, (char *)bytes + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool channel_receive(int fd, struct message *message)
{
    struct header header;
    if (!read_exactly(fd, &header, sizeof header) || !header_is_valid(&header))
        return false;
    void *payload = memory_allocate(padded(header.size) + 1, 1);
    if (!read_exactly(fd, payload, padded(header.size))) {
        free(payload);
        return false;
    }
    *message = (struct message){(enum message_type)header.type, payload, header.size};
    return true;
}

static enum channel_event take_buffered(struct channel_buffer *buffer, struct message *message)
{
    struct header header;
    size_t available = buffer->end - buffer->start;
    if (available < sizeof header)
        return CHANNEL_EMPTY;
    char *frame = buffer->bytes + buffer->start;
    memcpy(&header, frame, sizeof header);
    if (!header_is_valid(&header))
        return CHANNEL_GARBLED;
    if (available < sizeof header + padded(header.size))
        return CHANNEL_EMPTY;
    *message = (struct message){(enum message_type)header.type, frame + sizeof header, header.size};
    buffer->start += sizeof header + padded(header.size);
    return CHANNEL_MESSAGE;
}

enum channel_event channel_take(struct channel *channel, struct message *message)
{
    for (;;) {
        enum channel_event event = take_buffered(&channel->incoming, message);
        if (event != CHANNEL_EMPTY)
            return event;
        char *room = buffer_reserve(&channel->incoming, READ_BYTES);
        ssize_t got = recv(channel->fd, room, READ_BYTES, MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return CHANNEL_EMPTY;
        if (got <= 0)
            return CHANNEL_CLOSED;
        channel->incoming.end += (size_t)got;
    }
}

void channel_close(struct channel *channel)
{
    if (channel->fd >= 0)
        close(channel->fd);
    free(channel->incoming.bytes);
    free(channel->outgoing.bytes);
    *channel = (struct channel){.fd = -1};
}
