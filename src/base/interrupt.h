/* The signal flag, for commands that have something to save before they stop. */
#pragma once

/* From now on SIGINT, SIGTERM, SIGPIPE and (unless it is ignored, as under nohup) SIGHUP only
 * set the flag. Until then they end the process as usual. */
void interrupt_catch(void);

/* The first signal caught, or 0. The process then exits with 128 + this. */
int interrupt_signal(void);
