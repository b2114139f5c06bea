/* A line: cases numbered by position, and the search for the lowest that fails. */
#pragma once

#include "shrink/prober.h"

struct line {
    struct conv_case (*at)(const void *context, int64_t position);
    const void *context;
};

/* Probes the positions in order, `width` at a time. Returns the index of the first that
 * fails, or `count`. */
size_t line_find_failure(struct prober *prober, struct line line, const int64_t *positions,
                         size_t count, size_t width);

/* Bisects among `failing`, `failing - stride`, ... down to `lowest`, and returns the lowest
 * failing position that it met. The one `stride` under that, unless it is under `lowest`, was
 * seen not to fail; nothing is promised of the others. */
int64_t line_bisect(struct prober *prober, struct line line, int64_t lowest, int64_t failing,
                    int64_t stride);
