/* The worker: one process for one device. */
#pragma once

/* Serves the supervisor (protocol/message.h) until it hangs up. Returns the exit status. */
int worker_main(void);
