#include "workflow/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The functions up to the public ones return 0 or an errno. */

static int write_and_close(int descriptor, const struct text *contents, bool durable)
{
    int cause = descriptor < 0 ? errno : 0;
    for (size_t done = 0; !cause && done < contents->length;) {
        ssize_t written = write(descriptor, contents->data + done, contents->length - done);
        cause = written < 0 && errno != EINTR ? errno : 0;
        done += written > 0 ? (size_t)written : 0;
    }
    if (!cause && durable && fsync(descriptor) != 0)
        cause = errno;
    if (descriptor >= 0 && close(descriptor) != 0 && !cause)
        cause = errno;
    return cause;
}

/* Writes beside the file, then takes its place. With no `contents` it only tries the first step. */
static int replace(const char *path, const struct stat *old, const struct text *contents)
{
    char *real = realpath(path, NULL);
    struct text beside = {0};
    text_printf(&beside, "%s.%d.part", real ? real : path, (int)getpid());
    int descriptor = open(beside.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 && old)
        fchmod(descriptor, old->st_mode & 0777);
    int cause = write_and_close(descriptor, contents ? contents : &(struct text){0}, contents);
    if (!cause && contents && rename(beside.data, real ? real : path) != 0)
        cause = errno;
    if (descriptor >= 0)
        unlink(beside.data);
    text_free(&beside);
    free(real);
    return cause;
}

static int save(const char *path, const struct text *contents)
{
    struct stat old;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return contents ? write_and_close(dup(STDOUT_FILENO), contents, false) : 0;
    if (stat(path, &old) != 0)
        return replace(path, NULL, contents);
    if (S_ISDIR(old.st_mode))
        return EISDIR;
    if (access(path, W_OK) != 0)
        return errno;
    if (S_ISREG(old.st_mode))
        return replace(path, &old, contents);
    return contents ? write_and_close(open(path, O_WRONLY | O_CLOEXEC), contents, false) : 0;
}

bool output_file_check(const char *path, struct error *error)
{
    int cause = save(path, NULL);
    return !cause || error_set(error, ERROR_INPUT, "cannot write %s: %s", path, strerror(cause));
}

bool output_file_write(const char *path, const struct text *contents, struct error *error)
{
    int cause = save(path, contents);
    return !cause || error_set(error, ERROR_UNABLE, "cannot write %s: %s", path, strerror(cause));
}
