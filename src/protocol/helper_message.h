/* What a worker and one of its helpers say to each other.
 *
 * A helper is a process with no device context that compiles plans, one at a time. The worker
 * execs its own binary with the one argument HELPER_ARGUMENT, and a stream socket as HELPER_SOCKET.
 * The frames are those of channel.h, with payloads of their own:
 *
 *   worker: SETUP (struct helper_setup), then JOB (struct helper_request) whenever it is idle
 *   helper: READY (nothing) or UNABLE (struct error), then for each request DONE (the saved plan)
 *           or UNABLE (struct error: it has no such plan) */
#pragma once

#include "protocol/message.h"

#include <sys/types.h>

#define HELPER_ARGUMENT "--internal-helper"
enum { HELPER_SOCKET = WORKER_SOCKET };

/* Begins the detail of a crash that cost only a helper, and so was not reproduced by the pool. */
#define DETAIL_IN_HELPER "while compiling in a helper: "

/* The detail of a plan that is `skipped` because its compilation missed the deadline. */
#define REASON_SLOW_COMPILATION "compiling took too long"

/* The detail of a plan that is `oom` because its helper got SIGKILL. */
#define REASON_HELPER_KILLED "the system killed the helper"

struct helper_setup {
    pid_t worker;
    struct message_setup setup;
    int cudnn_version; /* the worker's: no other can load what the helper saves */
    char profile[];    /* the target's, with its NUL */
};

struct helper_request {
    struct conv_case conv;
    struct plan plan;
};
