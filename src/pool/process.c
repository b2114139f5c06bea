#include "pool/process.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOADER_VARIABLE "LD_LIBRARY_PATH="

enum { DESCRIPTOR_COUNT = WORKER_BOARD + 1, EXIT_NO_EXEC = 127, SOCKET_BYTES = 4 * 1024 * 1024 };

/* Runs between fork and exec, so it makes system calls only. The worker's descriptor i is to be
 * `descriptors[i]`. */
static _Noreturn void become_worker(int descriptors[DESCRIPTOR_COUNT], pid_t supervisor,
                                    char **environment)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor)
        _exit(EXIT_NO_EXEC);
    setpgid(0, 0);

    /* Slurm and systemd signal every process of a job, whatever its group. */
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* a night of crashes would fill the disk */

    /* All move out of the way first, since one may have the number that another is to get. */
    for (int i = 0; i < DESCRIPTOR_COUNT; i++)
        descriptors[i] = fcntl(descriptors[i], F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT);
    for (int i = 0; i < DESCRIPTOR_COUNT; i++)
        if (descriptors[i] < 0 || dup2(descriptors[i], i) < 0)
            _exit(EXIT_NO_EXEC);

    /* This link leads to our own binary even after an upgrade has replaced the file. */
    execve("/proc/self/exe", (char *[]){"convfuzz", WORKER_ARGUMENT, NULL}, environment);
    _exit(EXIT_NO_EXEC);
}

static pid_t fork_worker(int descriptors[DESCRIPTOR_COUNT], const char *loader_path)
{
    struct text setting = {0};
    ARRAY(char *) environment = {0};
    if (*loader_path) {
        text_printf(&setting, LOADER_VARIABLE "%s", loader_path);
        ARRAY_PUSH(&environment, setting.data);
    }
    for (char **entry = environ; *entry; entry++)
        if (!*loader_path || strncmp(*entry, LOADER_VARIABLE, strlen(LOADER_VARIABLE)) != 0)
            ARRAY_PUSH(&environment, *entry);
    ARRAY_PUSH(&environment, NULL);

    pid_t supervisor = getpid();
    pid_t pid = fork();
    if (pid == 0)
        become_worker(descriptors, supervisor, environment.items);
    free(environment.items);
    text_free(&setting);
    return pid;
}

static struct board *map_board(int fd)
{
    if (fd < 0 || ftruncate(fd, sizeof(struct board)) != 0)
        return NULL;
    void *board = mmap(NULL, sizeof(struct board), PROT_READ, MAP_SHARED, fd, 0);
    return board == MAP_FAILED ? NULL : board;
}

bool process_start(struct process *process, const char *loader_path, struct error *error)
{
    int sockets[2] = {-1, -1};
    int output[2] = {-1, -1};
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int board = memfd_create("convfuzz-board", MFD_CLOEXEC);
    *process = (struct process){.board = map_board(board)};
    if (input >= 0 && process->board && pipe2(output, O_CLOEXEC) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0) {
        /* Room for the results that arrive while the supervisor commits. */
        setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
        fcntl(output[0], F_SETFL, O_NONBLOCK);
        int descriptors[DESCRIPTOR_COUNT] = {
            input, output[1], output[1], [WORKER_SOCKET] = sockets[1], [WORKER_BOARD] = board};
        pid_t pid = fork_worker(descriptors, loader_path);
        process->pid = MAX(pid, 0);
    }
    int reason = errno;
    process->channel.fd = sockets[0];
    process->output = output[0];
    const int theirs[] = {input, board, output[1], sockets[1]};
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        if (theirs[i] >= 0)
            close(theirs[i]);
    if (process->pid > 0)
        return true;
    process_free(process);
    return error_set(error, ERROR_UNABLE, "cannot start a worker: %s", strerror(reason));
}

static void extend_tail(char tail[OUTPUT_TAIL_MAX], const char *bytes, size_t count)
{
    size_t length = strlen(tail);
    for (size_t i = 0; i < count; i++) {
        bool blank = bytes[i] <= ' ' || bytes[i] > '~';
        if (blank && (length == 0 || tail[length - 1] == ' '))
            continue;
        if (length == OUTPUT_TAIL_MAX - 1)
            memmove(tail, tail + 1, --length);
        tail[length++] = (char)(blank ? ' ' : bytes[i]);
    }
    tail[length] = '\0';
}

void process_read_output(struct process *process)
{
    char bytes[64 * 1024]; /* a whole pipe, so that one read leaves nothing of a dead worker's */
    if (process->output < 0)
        return;
    ssize_t count = read(process->output, bytes, sizeof bytes);
    if (count > 0) {
        if (getenv("CONVFUZZ_WORKER_OUTPUT"))
            fwrite(bytes, 1, (size_t)count, stderr);
        extend_tail(process->tail, bytes, (size_t)count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        close(process->output);
        process->output = -1;
    }
}

int64_t process_page_faults(const struct process *process)
{
    /* Counted in blanks after the name, which ends with the last parenthesis. */
    enum { MINOR_FAULTS_FIELD = 8, MAJOR_FAULTS_FIELD = 10 };
    char line[1024];
    snprintf(line, sizeof line, "/proc/%d/stat", (int)process->pid);
    FILE *file = fopen(line, "re");
    if (!file)
        return 0;
    const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    int64_t faults = 0;
    for (int i = 1; field && i <= MAJOR_FAULTS_FIELD; i++) {
        field = strchr(field + 1, ' ');
        if (field && (i == MINOR_FAULTS_FIELD || i == MAJOR_FAULTS_FIELD))
            faults += strtoll(field, NULL, 10);
    }
    return faults;
}

void process_hang_up(struct process *process)
{
    shutdown(process->channel.fd, SHUT_WR);
}

void process_kill(struct process *process)
{
    if (process->pid > 0)
        kill(process->pid, SIGKILL);
}

bool process_reap(struct process *process)
{
    if (process->pid > 0 && waitpid(process->pid, &process->wait_status, WNOHANG) != 0) {
        process->pid = 0;
        process_read_output(process);
    }
    return process->pid == 0;
}

void process_free(struct process *process)
{
    process_kill(process);
    channel_close(&process->channel);
    if (process->output >= 0)
        close(process->output);
    if (process->board)
        munmap(process->board, sizeof *process->board);
    *process = (struct process){.channel.fd = -1, .output = -1};
}
