#include "pool/locate.h"

#include "base/memory.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CUDNN_LIBRARY "libcudnn.so.9"

/* Where libraries lie under a root, as glob patterns. A wheel comes first, since a Python
 * program loads it in preference to its environment's own. */
static const char *const layouts[] = {
    "",
    "/lib*/python3*/*-packages/nvidia/*/lib",
    "/lib",
    "/lib64",
    "/lib/*-linux-gnu",
    "/cudnn/lib",
    "/nvidia/*/lib",
    "/targets/*/lib",
    "/extras/CUPTI/lib64",
    "/lib*/python3*/*-packages/torch/lib",
};

typedef ARRAY(char *) root_list;

/* Finds the first folder that has a file matching `library`, by `layout` under `root`. */
static bool find_in_layout(const char *root, const char *layout, const char *library,
                           struct cudnn_folder *folder)
{
    struct text pattern = {0};
    for (const char *c = root; *c; c++)
        text_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    text_printf(&pattern, "%s/%s", layout, library);

    glob_t matches;
    bool found = false;
    if (glob(text_string(&pattern), 0, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc && !found; i++) {
            char *path = matches.gl_pathv[i];
            if (access(path, R_OK) != 0)
                continue;
            *strrchr(path, '/') = '\0';
            char *absolute = realpath(path, NULL);
            found = absolute && string_copy(folder->path, sizeof folder->path, absolute);
            free(absolute);
        }
        globfree(&matches);
    }
    text_free(&pattern);
    return found;
}

static bool find_under(const char *root, const char *library, struct cudnn_folder *folder)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (find_in_layout(root, layouts[i], library, folder))
            return true;
    return false;
}

/* Adds each folder in a variable's value, with `suffix` after it, if that holds `marker`. */
static void add_roots(root_list *roots, const char *variable, const char *marker,
                      const char *suffix)
{
    const char *list = getenv(variable);
    while (list && *list) {
        int length = (int)strcspn(list, ":");
        struct text path = {0};
        text_printf(&path, "%.*s%s", length, list, marker);
        if (length > 0 && access(path.data, F_OK) == 0) {
            text_clear(&path);
            text_printf(&path, "%.*s%s", length, list, suffix);
            ARRAY_PUSH(roots, memory_copy_string(path.data));
        }
        text_free(&path);
        list += length + (list[length] == ':');
    }
}

static bool find_anywhere(const char *library, struct cudnn_folder *folder)
{
    static const char *const system_roots[] = {"/usr/local", "/usr", "/usr/local/cuda",
                                               "/opt/cuda"};
    root_list roots = {0};
    add_roots(&roots, "VIRTUAL_ENV", "", "");
    add_roots(&roots, "CONDA_PREFIX", "", "");
    add_roots(&roots, "LD_LIBRARY_PATH", "", "");
    add_roots(&roots, "PYTHONPATH", "", "");
    add_roots(&roots, "PATH", "/python3", "/..");
    add_roots(&roots, "HOME", "", "/.local");
    add_roots(&roots, "CUDA_HOME", "", "");
    add_roots(&roots, "CUDA_PATH", "", "");
    for (size_t i = 0; i < COUNT_OF(system_roots); i++)
        ARRAY_PUSH(&roots, memory_copy_string(system_roots[i]));

    bool found = false;
    for (size_t i = 0; i < roots.count; i++) {
        found = found || find_under(roots.items[i], library, folder);
        free(roots.items[i]);
    }
    free(roots.items);
    return found;
}

static bool locate_requested(const char *requested, struct cudnn_folder *folder,
                             struct error *error)
{
    if (access(requested, F_OK) != 0)
        return error_set(error, ERROR_INPUT, "--cudnn %s: %s", requested, strerror(errno));
    if (!find_under(requested, CUDNN_LIBRARY, folder)) {
        bool other = find_under(requested, "libcudnn.so.*", folder);
        return error_set(error, ERROR_UNABLE,
                         "--cudnn %s: %s; name a folder that holds %s, or run "
                         "scripts/fetch-cudnn",
                         requested, other ? "that cuDNN is not version 9" : "no cuDNN there",
                         CUDNN_LIBRARY);
    }
    if (strpbrk(folder->path, ":;"))
        return error_set(error, ERROR_INPUT,
                         "--cudnn %s: the loader cannot search a path with ':' or ';' in it",
                         requested);
    return true;
}

bool cudnn_locate(const char *requested, struct cudnn_folder *folder, struct error *error)
{
    if (requested)
        return locate_requested(requested, folder, error);
    if (!find_anywhere(CUDNN_LIBRARY, folder))
        folder->path[0] = '\0';
    return true;
}

static void append_folder(struct text *path, const char *folder)
{
    if (folder && *folder)
        text_printf(path, "%s%s", path->length > 0 ? ":" : "", folder);
}

void cudnn_append_loader_path(const char *folder, struct text *path)
{
    static const char *const helpers[] = {"libcublasLt.so.*", "libnvrtc.so.*", "libcupti.so.*"};
    bool is_wheel = strstr(folder, "/nvidia/") != NULL;
    struct text last = {0};
    append_folder(path, folder);
    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        struct cudnn_folder found;
        if (is_wheel && find_in_layout(folder, "/../../*/lib", helpers[i], &found))
            append_folder(path, found.path);
        else if (find_anywhere(helpers[i], &found))
            append_folder(&last, found.path);
    }
    append_folder(path, getenv("LD_LIBRARY_PATH"));
    append_folder(path, text_string(&last));
    text_free(&last);
}
