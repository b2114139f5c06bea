#include "base/death.h"

#include "base/memory.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

const char *death_class(int wait_status)
{
    static const char *const names[] = {
        [SIGSEGV] = "SIGSEGV", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGILL] = "SIGILL",   [SIGKILL] = "SIGKILL", [SIGTRAP] = "SIGTRAP",
    };
    if (!WIFSIGNALED(wait_status))
        return "exit";
    int number = WTERMSIG(wait_status);
    return (size_t)number < COUNT_OF(names) && names[number] ? names[number] : "signal";
}

void death_describe(int wait_status, char *text, size_t size)
{
    if (WIFSIGNALED(wait_status))
        snprintf(text, size, "the process died of %s (%s)", death_class(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    else
        snprintf(text, size, "the process exited with status %d", WEXITSTATUS(wait_status));
}
