/* The devices of a run, as the recorder and merge write them. */
#pragma once

#include "store/run.h"
#include "store/sql.h"

/* Finds or adds the device among those of that part of the run, and gives its number.
 * Needs a write transaction. */
int device_add(struct store *store, int64_t run, const char *part,
               const struct environment *environment);

/* Whether the run has no device yet, or one of the same software and model. */
bool device_check_resumable(const struct run *run, const struct environment *environment,
                            struct error *error);

/* The first of target, cuDNN and driver in which two environments differ. */
struct software_difference {
    const char *what; /* NULL if in none */
    const char *first, *second;
};

struct software_difference device_compare_software(const struct environment *first,
                                                   const struct environment *second);
