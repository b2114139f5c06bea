#include "workflow/capture/capture.h"

#include "base/terminal.h"
#include "base/text.h"
#include "import/import.h"
#include "workflow/capture/log_pipe.h"
#include "workflow/output_file.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int watched_signals[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

static bool start_program(char *const command[], const char *log_path, const sigset_t *mask,
                          pid_t *program, struct error *error)
{
    setenv("CUDNN_LOGDEST_DBG", log_path, true);
    setenv("CUDNN_LOGLEVEL_DBG", "3", true);
    setenv("CUDNN_LOGINFO_DBG", "1", true); /* these two are how cuDNN 8 is asked */
    setenv("CUDNN_LOGERR_DBG", "1", true);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGXFSZ);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawnp(program, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    return cause == 0 ||
           error_set(error, ERROR_INPUT, "cannot run %s: %s", command[0], strerror(cause));
}

static int wait_for_program(struct log_pipe *log, pid_t program, int signals)
{
    int status = 0;
    while (waitpid(program, &status, WNOHANG) == 0) {
        struct signalfd_siginfo signal;
        log_pipe_read_until(log, signals);
        if (read(signals, &signal, sizeof signal) != sizeof signal || signal.ssi_signo == SIGCHLD)
            continue;
        /* The terminal sends its keys' signals to the program too. */
        if (signal.ssi_code != SI_KERNEL || signal.ssi_signo == SIGHUP)
            kill(program, (int)signal.ssi_signo);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The signals stay blocked afterwards, so that a second Ctrl-C does not lose the file. */
static bool run_program(char *const command[], struct log_pipe *log, int *status,
                        struct error *error)
{
    sigset_t watched, original;
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++)
        sigaddset(&watched, watched_signals[i]);
    sigprocmask(SIG_BLOCK, &watched, &original);
    int signals = signalfd(-1, &watched, SFD_CLOEXEC);
    if (signals < 0)
        return error_set(error, ERROR_UNABLE, "cannot watch for signals: %s", strerror(errno));
    pid_t program;
    bool started = start_program(command, log->path.data, &original, &program, error);
    if (started)
        *status = wait_for_program(log, program, signals);
    close(signals);
    return started;
}

/* After a failure, the likeliest culprits come first. */
enum suspicion { SUSPICION_FAILED, SUSPICION_NEVER_RAN, SUSPICION_RAN, SUSPICION_COUNT };

static enum suspicion suspicion_of(const struct import_item *item)
{
    return item->failed ? SUSPICION_FAILED : item->never_ran ? SUSPICION_NEVER_RAN : SUSPICION_RAN;
}

static int compare_suspicion(const void *left, const void *right)
{
    const struct import_item *a = left, *b = right;
    if (suspicion_of(a) != suspicion_of(b))
        return suspicion_of(a) < suspicion_of(b) ? -1 : 1;
    if (a->last_execution != b->last_execution)
        return a->last_execution > b->last_execution ? -1 : 1;
    return (a->line < b->line) - (a->line > b->line);
}

/* Returns how many cases it has. A record that the program's end cut off gives none. */
static size_t format_corpus(struct import_report *report, int status, struct text *corpus)
{
    static const char *const headings[SUSPICION_COUNT] = {
        [SUSPICION_FAILED] = "cuDNN returned an error for these.",
        [SUSPICION_NEVER_RAN] = "These were planned and never ran, the latest first.",
        [SUSPICION_RAN] = "These ran, the latest first. Kernels are asynchronous, so the culprit "
                          "need not be the last.",
    };
    text_printf(corpus, "# The convolutions of a program that exited with status %d%s%s%s%s.\n",
                status, *report->gpu ? ", on " : "", report->gpu,
                *report->cudnn ? ", with cuDNN " : "", report->cudnn);
    for (size_t i = 0; i < report->dropped.count; i++)
        text_printf(corpus, IMPORT_UNTESTED_MARK "%s\n", report->dropped.items[i]);
    for (size_t i = 0; i < report->rejected.count; i++)
        text_printf(corpus, IMPORT_UNTESTED_MARK "the log's %s\n", report->rejected.items[i]);
    text_append(corpus, "@tier captured timed=yes real=yes\n");
    if (status != 0 && report->items.count)
        qsort(report->items.items, report->items.count, sizeof *report->items.items,
              compare_suspicion);
    size_t count = 0;
    enum suspicion headed = SUSPICION_COUNT;
    for (size_t i = 0; i < report->items.count; i++) {
        const struct import_item *item = &report->items.items[i];
        if (item->missing)
            continue;
        if (status != 0 && suspicion_of(item) != headed)
            text_printf(corpus, "# %s\n", headings[headed = suspicion_of(item)]);
        text_printf(corpus, "%s\n", item->words);
        count++;
    }
    return count;
}

static void print_notes(const struct import_report *report, int status)
{
    for (size_t i = 0; i < report->dropped.count; i++)
        terminal_note("dropped %s", report->dropped.items[i]);
    for (size_t i = 0; i < report->rejected.count; i++)
        terminal_note("left out the log's %s", report->rejected.items[i]);
    if (status == 0)
        return;
    if (*report->failed_call)
        terminal_note("the last cuDNN call that failed, %s with %s, was %sa convolution",
                      report->failed_call, report->status,
                      report->failed_call_is_convolution ? "" : "not ");
    else if (report->recognised)
        terminal_note("the program failed, but no cuDNN call returned an error");
}

static bool save(struct import_report *report, bool written, int status, const char *path,
                 struct error *error)
{
    struct text corpus = {0};
    size_t count = format_corpus(report, status, &corpus);
    bool ok = count == 0 || output_file_write(path, &corpus, error);
    if (count == 0)
        terminal_note("%s was not written: %s", path,
                      written ? "the program ran no convolution through cuDNN"
                              : "cuDNN logged nothing, so the program never used it, or ran it "
                                "elsewhere (in a container, say) or changed CUDNN_LOGDEST_DBG");
    else if (ok)
        terminal_note("wrote %s case%s to %s%s", label_count((int64_t)count).text, PLURAL(count),
                      path, status ? ", the suspects first" : "");
    else /* the run may have taken hours */
        fputs(corpus.data, stderr);
    text_free(&corpus);
    return ok;
}

bool capture_run(char *const command[], const char *path, int *status, struct error *error)
{
    if (!output_file_check(path, error))
        return false;
    struct log_pipe log;
    struct importer *importer = importer_create();
    bool ok = log_pipe_open(&log, importer, error) && run_program(command, &log, status, error);
    log_pipe_close(&log);

    struct import_report report;
    struct error nothing_found;
    importer_finish(importer, &report, &nothing_found);
    if (ok) {
        print_notes(&report, *status);
        ok = save(&report, log.written, *status, path, error);
    }
    import_report_free(&report);
    return ok;
}
