/* A helper's process: see protocol/helper_message.h. */
#pragma once

/* Returns an exit status only if it was not started by a worker. */
int helper_main(void);
