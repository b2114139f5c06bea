/* Words for how a process ended, from its wait status. */
#pragma once

#include <stddef.h>

/* "exit", a name such as "SIGSEGV", or "signal". */
const char *death_class(int wait_status);

/* "the process died of SIGSEGV (Segmentation fault)" */
void death_describe(int wait_status, char *text, size_t size);
