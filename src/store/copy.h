/* Copies a run from one database into a run of another, for merge. */
#pragma once

#include "store/sql.h"

/* Adds to `*into` the parts of `run` that it lacks or has an earlier revision of; if `*into` is
 * 0, to a new run, whose id it then holds. The source is read as of one moment. */
bool copy_run(struct store *source, int64_t run, struct store *destination, int64_t *into,
              bool *changed, struct error *error);
