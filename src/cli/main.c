#include "base/interrupt.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/help.h"
#include "protocol/helper_message.h"
#include "spec/thousands.h"
#include "spec/vocabulary.h"
#include "worker/helper.h"
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SIGNAL_BASE = 128 };

static void prepare_process(void)
{
    /* Were a standard stream closed, the database could get its number, and our output with it. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    signal(SIGPIPE, SIG_DFL); /* whatever was inherited, a closed pipe ends us quietly */
    signal(SIGCHLD, SIG_DFL); /* and children leave their exit status */
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is a write error like any other */
}

static bool check_words(const struct command *command, const struct arguments *arguments,
                        struct error *error)
{
    int count = (int)arguments->words.count;
    if (count < command->min_words)
        return error_set(error, ERROR_INPUT, "an argument is missing; usage: convfuzz %s %s",
                         command->name, command->usage);
    if (command->max_words != WORDS_ANY && count > command->max_words)
        return error_set(error, ERROR_INPUT, "unexpected argument '%s'; usage: convfuzz %s %s",
                         excerpt_of(arguments->words.items[command->max_words]).text, command->name,
                         command->usage);
    return true;
}

/* Any argument may hold words of the grammar, but for the program that follows `--`. */
static void note_thousands(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        const char *value = argv[i][0] == '-' ? strchrnul(argv[i], '=') : argv[i];
        thousands_note(NULL, 0, value + (*value == '='));
    }
}

/* `argv[0]` is the command's name. */
static int run_command(int argc, char **argv, struct error *error)
{
    const struct command *command = command_find(argv[0], error);
    if (!command)
        return ERROR_INPUT;
    struct arguments arguments;
    struct error mistake;
    int status = EXIT_CLEAN;
    if (!arguments_parse(command->groups, argc, argv, &arguments, &mistake) ||
        (!arguments.help && !check_words(command, &arguments, &mistake))) {
        *error = mistake;
        status = ERROR_INPUT;
    } else if (arguments.help) {
        help_print_command(stdout, command);
    } else {
        note_thousands(argc, argv);
        status = command->run(&arguments, error);
    }
    arguments_free(&arguments);
    return status;
}

static int dispatch(int argc, char **argv, struct error *error)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return ERROR_INPUT;
    }
    const char *first = argv[1];
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts("convfuzz " CONVFUZZ_VERSION);
        return EXIT_CLEAN;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        if (argc > 2 && argv[2][0] != '-')
            return run_command(2, (char *[]){argv[2], "--help", NULL}, error);
        help_print_overview(stdout);
        return EXIT_CLEAN;
    }
    if (first[0] == '-') {
        error_set(error, ERROR_INPUT, "a command must come before %s; see 'convfuzz --help'",
                  excerpt_of(first).text);
        return ERROR_INPUT;
    }
    return run_command(argc - 1, argv + 1, error);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], WORKER_ARGUMENT) == 0)
        return worker_main();
    if (argc == 2 && strcmp(argv[1], HELPER_ARGUMENT) == 0)
        return helper_main();

    prepare_process();
    struct error error = {0};
    int status = dispatch(argc, argv, &error);

    int flush_error = fflush(stdout) == 0 ? 0 : errno;
    if (ferror(stdout) && !error.message[0] && interrupt_signal() != SIGPIPE) {
        error_set(&error, ERROR_UNABLE, "cannot write standard output%s%s", flush_error ? ": " : "",
                  flush_error ? strerror(flush_error) : "");
        status = ERROR_UNABLE;
    }
    if (error.message[0])
        terminal_note("%s", error.message);
    return interrupt_signal() ? EXIT_SIGNAL_BASE + interrupt_signal() : status;
}
