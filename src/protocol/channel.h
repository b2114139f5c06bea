/* Carries the messages of message.h over a stream socket.
 *
 * A worker uses the two blocking calls. The supervisor uses a `struct channel`, which never
 * blocks and trusts nothing that it reads. Nothing here raises SIGPIPE or takes a lock: threads
 * that share a socket must take turns. */
#pragma once

#include "protocol/message.h"

#include <stdbool.h>
#include <stddef.h>

struct message {
    enum message_type type;
    void *payload; /* aligned for any type */
    size_t size;
};

/* False when the other end is gone. */
bool channel_send(int fd, enum message_type type, const void *payload, size_t size);

/* False at the end of the stream. Otherwise the caller frees the payload. */
bool channel_receive(int fd, struct message *message);

struct channel_buffer {
    char *bytes;
    size_t start, end, capacity;
};

/* Start one as `{.fd = fd}`. */
struct channel {
    int fd;
    struct channel_buffer incoming, outgoing;
};

/* Queues a message, for channel_flush to write. */
void channel_post(struct channel *channel, enum message_type type, const void *payload,
                  size_t size);

/* Writes as much as the socket takes now. What a closed socket cannot take is dropped. */
void channel_flush(struct channel *channel);
bool channel_is_flushed(const struct channel *channel);

enum channel_event {
    CHANNEL_MESSAGE,
    CHANNEL_EMPTY,   /* no whole message has arrived yet */
    CHANNEL_CLOSED,  /* and every whole message has been taken */
    CHANNEL_GARBLED, /* what arrived is not a message */
};

/* The payload is the channel's, and is valid until the next call. */
enum channel_event channel_take(struct channel *channel, struct message *message);

/* Closes the socket too. */
void channel_close(struct channel *channel);
