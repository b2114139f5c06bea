/* The data files that are compiled into the binary, so that it needs nothing beside it. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path; /* from the project's root, such as "corpus/hazards" */
    const char *text;
};

/* Sorted by path, and ended by an entry whose path is NULL. */
extern const struct embedded_file embedded_files[];

/* The text of that file, or NULL. */
const char *embedded_find(const char *path);
