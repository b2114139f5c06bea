/* The worker's side of one helper: starting it, asking it for a plan, and seeing how it ended.
 *
 * A helper dies with the thread that started it, so a handle belongs to one thread, which must
 * last as long as the worker. */
#pragma once

#include "protocol/channel.h"
#include "protocol/helper_message.h"
#include "target/target.h"

enum helper_result {
    HELPER_COMPILED, /* `saved` is the plan */
    HELPER_REFUSED,  /* the outcome's detail says why; the worker itself may still build it */
    HELPER_LOST,     /* it died of this plan or was too slow; the outcome is the plan's verdict */
    HELPER_ABSENT,   /* none can be started; the outcome's detail says why */
};

/* Its owner frees `saved`. */
struct helper_answer {
    enum helper_result result;
    struct text saved;
    struct outcome outcome;
};

/* Start one as `{.setup = ..., .target = ...}`. */
struct helper_handle {
    const struct message_setup *setup;
    const struct target *target;
    pid_t pid; /* 0: it has no process now */
    struct channel channel;
};

/* Blocks until there is an answer. It starts a process if the handle has none. */
struct helper_answer helper_handle_ask(struct helper_handle *helper,
                                       const struct helper_request *request);
