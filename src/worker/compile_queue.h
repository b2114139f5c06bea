/* The plans that a worker's helpers are to compile, and those that they compiled lately.
 *
 * Requests are served in order, each helper by a thread of its own; both start on first need. An
 * answer is kept for a while, since several jobs of one case often want the same plan. Safe to use
 * from any thread. */
#pragma once

#include "worker/helper_handle.h"

struct compile_queue;

/* Both must last as long as the process, as the queue does. */
struct compile_queue *compile_queue_open(const struct message_setup *setup,
                                         const struct target *target);

/* Queues the request, unless it is known already. */
void compile_queue_add(struct compile_queue *queue, const struct helper_request *request);

/* The same, and then waits for a copy of its answer. False if a second passes without one. */
bool compile_queue_await(struct compile_queue *queue, const struct helper_request *request,
                         struct helper_answer *answer);
