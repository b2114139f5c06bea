/* Errors travel up as values that carry a message for the user.
 *
 * A function that can fail returns false and fills a caller's `struct error`.
 * The message is one line that says what happened and, where it can, what to do;
 * it has no "convfuzz:" prefix and no final newline. */
#pragma once

#include <stdbool.h>

/* The values are the exit statuses. */
enum error_kind {
    ERROR_INPUT = 2,  /* bad usage or input */
    ERROR_UNABLE = 3, /* the job could not be done: no GPU, disk full, ... */
};

struct error {
    enum error_kind kind;
    char message[1024];
};

/* Both return false, so that `return error_set(...)` ends a failing function. */
bool error_set(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts context, such as "layers.txt:12: ", before the message. */
bool error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
