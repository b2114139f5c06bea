/* A worker as the operating system sees it: its process, socket, board and output.
 *
 * The process dies with the supervisor, however that ends. It is in a process group of its own
 * and ignores the signals that ask a job to stop, so that Ctrl-C is never taken for a crash.
 * Nothing here blocks. */
#pragma once

#include "base/error.h"
#include "protocol/board.h"
#include "protocol/channel.h"

#include <sys/types.h>

enum { OUTPUT_TAIL_MAX = 240 };

struct process {
    pid_t pid; /* 0 once it has been reaped */
    struct channel channel;
    struct board *board;
    int output;                 /* its standard output and error; -1 after their end */
    char tail[OUTPUT_TAIL_MAX]; /* the last of those, as one line */
    int wait_status;            /* once it has been reaped */
};

/* `loader_path`, unless empty, becomes its LD_LIBRARY_PATH. */
bool process_start(struct process *process, const char *loader_path, struct error *error);

/* Reads what it has printed, and echoes that if CONVFUZZ_WORKER_OUTPUT is set. */
void process_read_output(struct process *process);

/* Rises while the process maps or touches new memory, as it does when it loads a library. */
int64_t process_page_faults(const struct process *process);

/* Asks it to end, by closing our half of the socket. */
void process_hang_up(struct process *process);
void process_kill(struct process *process);

/* Whether it has ended. Its board and its last messages can still be read. */
bool process_reap(struct process *process);

/* One that has not been reaped is killed, and left to the system. */
void process_free(struct process *process);
