#include "worker/helper.h"

#include "protocol/channel.h"
#include "protocol/helper_message.h"
#include "target/target.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Lanes feed the device, so they come first; helpers take the cores that are left. */
enum { HELPER_NICENESS = 10 };

static bool compile(const struct target_compiler *compiler, const struct helper_request *request,
                    struct text *saved, struct error *error)
{
    const struct library_table *library = compiler->library;
    struct candidate candidate = {.plan = request->plan};
    struct outcome outcome;
    library->open_case(compiler->planner, &request->conv);
    bool compiled = library->resolve(compiler->planner, &candidate, &outcome) &&
                    library->build(compiler->planner, &candidate, &outcome) &&
                    compiler->save(compiler->planner, &candidate, saved, &outcome);
    library->close_case(compiler->planner);
    return compiled || error_set(error, ERROR_UNABLE, "%s",
                                 outcome.detail[0] ? outcome.detail : outcome.reason);
}

static void serve(const struct target_compiler *compiler)
{
    for (struct message message; channel_receive(HELPER_SOCKET, &message);) {
        struct text saved = {0};
        struct error error = {0};
        if (compile(compiler, message.payload, &saved, &error))
            channel_send(HELPER_SOCKET, MESSAGE_DONE, saved.data, saved.length);
        else
            channel_send(HELPER_SOCKET, MESSAGE_UNABLE, &error, sizeof error);
        text_free(&saved);
        free(message.payload);
    }
}

int helper_main(void)
{
    struct message message;
    if (!channel_receive(HELPER_SOCKET, &message)) {
        fputs("convfuzz: " HELPER_ARGUMENT " is for convfuzz's own use\n", stderr);
        return ERROR_INPUT;
    }
    const struct helper_setup *given = message.payload;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != given->worker)
        _exit(ERROR_UNABLE);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + HELPER_NICENESS);

    struct target_compiler compiler;
    struct error error = {0};
    bool ready = target_open_compiler(&compiler, &given->setup, given->profile, &error) &&
                 (compiler.cudnn_version == given->cudnn_version ||
                  error_set(&error, ERROR_UNABLE, "cuDNN has changed since the worker started"));
    if (!ready)
        channel_send(HELPER_SOCKET, MESSAGE_UNABLE, &error, sizeof error);
    else if (channel_send(HELPER_SOCKET, MESSAGE_READY, NULL, 0))
        serve(&compiler);
    _exit(0);
}
