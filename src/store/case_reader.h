/* Reads a run one case at a time, in memory that does not grow with the run.
 *
 * A reader sees the database as it was when opened, also while a sweep writes. It has its store
 * to itself until it is closed. After a failure it yields nothing, and closing tells why. */
#pragma once

#include "store/case_record.h"
#include "store/run.h"

struct case_reader;

/* `run` must outlive the reader. */
struct case_reader *case_reader_open(struct store *store, const struct run *run);
bool case_reader_close(struct case_reader *reader, struct error *error);

/* Yields the run's cases in the order in which they were chosen. False after the last. */
bool case_reader_next(struct case_reader *reader, struct conv_case *conv);

/* Whether the run chose that case. */
bool case_reader_has(struct case_reader *reader, const struct conv_case *conv);

/* Any case may be asked for. The record lasts until the next call of this function. */
struct case_record case_reader_read(struct case_reader *reader, const struct conv_case *conv);
