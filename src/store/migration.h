/* Brings a database to the newest format.
 *
 * Format N is what schema/001.sql to schema/N.sql make, and `PRAGMA user_version` holds N. */
#pragma once

#include "base/embedded.h"
#include "store/sql.h"

/* `PRAGMA application_id`, which marks a file as ours: "CvFz". */
enum { STORE_APPLICATION_ID = 0x4376467a };

/* Applies the migrations among `files` that the database lacks, all or none. A database of
 * a later format fails the store. */
void migration_apply(struct store *store, const struct embedded_file *files);
