#include "worker/helper_handle.h"

#include "base/clock.h"
#include "base/death.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The worker has just read the same libraries, so they are not cold. */
static const double START_SECONDS = 120;

/* CHANNEL_EMPTY means that the time is up. Only time that was watched counts, so that a suspended
 * run loses no plan. */
static enum channel_event await_message(struct helper_handle *helper, double seconds,
                                        struct message *message)
{
    enum { LOOK_MILLISECONDS = 200 };
    enum channel_event event;
    while ((event = channel_take(&helper->channel, message)) == CHANNEL_EMPTY && seconds > 0) {
        double start = clock_seconds();
        poll(&(struct pollfd){.fd = helper->channel.fd, .events = POLLIN}, 1, LOOK_MILLISECONDS);
        seconds -= MIN(clock_seconds() - start, 1);
    }
    return event;
}

/* Returns its wait status, which the kill does not change if it had already ended. */
static int end_process(struct helper_handle *helper)
{
    int status = 0;
    kill(helper->pid, SIGKILL);
    waitpid(helper->pid, &status, 0);
    channel_close(&helper->channel);
    helper->pid = 0;
    return status;
}

/* Ends a helper that gave no answer, and says what that means for its plan. */
static struct outcome lose(struct helper_handle *helper, enum channel_event event)
{
    int status = end_process(helper);
    if (event == CHANNEL_EMPTY)
        return (struct outcome){.status = STATUS_SKIPPED, .detail = REASON_SLOW_COMPILATION};
    if (event != CHANNEL_CLOSED)
        return (struct outcome){.status = STATUS_CRASH,
                                .error_class = "corrupt helper",
                                .detail = DETAIL_IN_HELPER "it sent nonsense"};
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return (struct outcome){.status = STATUS_OOM, .detail = REASON_HELPER_KILLED};
    struct outcome outcome = {.status = STATUS_CRASH, .detail = DETAIL_IN_HELPER};
    size_t used = strlen(outcome.detail);
    string_copy(outcome.error_class, sizeof outcome.error_class, death_class(status));
    death_describe(status, outcome.detail + used, sizeof outcome.detail - used);
    return outcome;
}

/* Returns 0, or an errno. */
static int spawn(struct helper_handle *helper)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return errno;
    /* The helper's socket takes the place of the supervisor's, which must close with the worker. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, sockets[1], HELPER_SOCKET);
    posix_spawn_file_actions_addclose(&actions, WORKER_BOARD);
    pid_t pid;
    int code = posix_spawn(&pid, "/proc/self/exe", &actions, NULL,
                           (char *[]){"convfuzz", HELPER_ARGUMENT, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(sockets[1]);
    helper->channel = (struct channel){.fd = sockets[0]};
    if (code == 0)
        helper->pid = pid;
    else
        channel_close(&helper->channel);
    return code;
}

static void send_setup(const struct helper_handle *helper)
{
    const struct text *profile = &helper->target->profile;
    size_t size = sizeof(struct helper_setup) + profile->length + 1;
    struct helper_setup *message = memory_allocate(1, size);
    message->worker = getpid();
    message->setup = *helper->setup;
    message->cudnn_version = helper->target->environment.cudnn_version;
    memcpy(message->profile, profile->data, profile->length);
    channel_send(helper->channel.fd, MESSAGE_SETUP, message, size);
    free(message);
}

/* False if the message is not a helper's refusal. */
static bool read_refusal(const struct message *message, struct outcome *outcome)
{
    const struct error *error = message->payload;
    if (message->type != MESSAGE_UNABLE || message->size != sizeof *error)
        return false;
    snprintf(outcome->detail, sizeof outcome->detail, "%.*s",
             (int)MIN(sizeof error->message, sizeof outcome->detail - 1), error->message);
    return true;
}

static bool start(struct helper_handle *helper, struct outcome *outcome)
{
    int code = spawn(helper);
    if (code != 0) {
        string_copy(outcome->detail, sizeof outcome->detail, strerror(code));
        return false;
    }
    send_setup(helper);
    struct message message;
    enum channel_event event = await_message(helper, START_SECONDS, &message);
    if (event == CHANNEL_MESSAGE && message.type == MESSAGE_READY)
        return true;
    bool explained = event == CHANNEL_MESSAGE && read_refusal(&message, outcome);
    int status = end_process(helper);
    if (event == CHANNEL_EMPTY)
        string_copy(outcome->detail, sizeof outcome->detail, "it never became ready");
    else if (!explained)
        death_describe(status, outcome->detail, sizeof outcome->detail);
    return false;
}

struct helper_answer helper_handle_ask(struct helper_handle *helper,
                                       const struct helper_request *request)
{
    struct helper_answer answer = {.result = HELPER_ABSENT};
    struct message message;
    /* One that died while it was idle is no fault of this plan's. */
    if (helper->pid && channel_take(&helper->channel, &message) != CHANNEL_EMPTY)
        end_process(helper);
    if (!helper->pid && !start(helper, &answer.outcome))
        return answer;

    channel_send(helper->channel.fd, MESSAGE_JOB, request, sizeof *request);
    enum channel_event event = await_message(helper, helper->setup->compile_seconds, &message);
    if (event == CHANNEL_MESSAGE && message.type == MESSAGE_DONE) {
        answer.result = HELPER_COMPILED;
        text_append_bytes(&answer.saved, message.payload, message.size);
    } else if (event == CHANNEL_MESSAGE && read_refusal(&message, &answer.outcome)) {
        answer.result = HELPER_REFUSED;
    } else {
        answer.result = HELPER_LOST;
        answer.outcome = lose(helper, event);
    }
    return answer;
}
