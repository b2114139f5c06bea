/* The cases of one tier, in an order that depends on the tier and the options alone.
 *
 * A source holds what is worked out once, such as a covering; any number of streams read it.
 * Pure. */
#pragma once

#include "base/error.h"
#include "search/cover.h"
#include "search/generate.h"
#include "search/search.h"
#include "search/seen.h"

#include <stdbool.h>
#include <stdint.h>

struct line_points {
    int64_t size;     /* its points, or the rows that cover it */
    size_t first_row; /* of those */
};

struct source {
    const struct tier *tier;
    uint64_t seed;
    bool shuffled; /* lines take turns, and each is sampled */
    bool covered;  /* lines are reduced to `covering` */
    bool for_host;
    struct guide *guide; /* NULL unless the tier is guided, and can be */
    struct space words;
    struct line_points *lines;
    int64_t points; /* of all lines, or SPACE_HUGE */
    struct cover_rows covering;
};

/* Call source_close whatever the answer. */
bool source_open(struct source *source, const struct tier *tier,
                 const struct search_options *options, struct error *error);
void source_close(struct source *source);
bool source_is_endless(const struct source *source);

struct stream {
    const struct source *source;
    int64_t steps;  /* taken so far */
    int64_t cases;  /* how many of those gave a case */
    int64_t misses; /* steps since the last that did */
    int64_t parses; /* of lines, since the last case */
    struct seen seen;
    struct case_list waiting; /* the cases of a neighbours tier, which the owner adds */

    char near[PLAN_NAME_MAX]; /* of a guided tier, for the selection of its last case */

    /* In a shuffled tier, each round takes one point from every line that has one left. */
    ARRAY(size_t) live;
    size_t turn;
    int64_t round;

    size_t parsed_line; /* which one `space` is, or SIZE_MAX */
    struct space space;
};

void stream_open(struct stream *stream, const struct source *source);
void stream_close(struct stream *stream);
bool stream_ended(const struct stream *stream);

/* Whether seconds of looking have found no new case, and far more points are left. */
bool stream_stalled(const struct stream *stream);

/* Fails with the cause if the stream has stalled. */
bool stream_check(struct stream *stream, struct error *error);

enum stream_answer { STEP_CASE, STEP_INVALID, STEP_TOO_LARGE, STEP_NOTHING };

/* One step of a stream that has not ended. With STEP_CASE, `hash` is the case's. `reason` may be
 * NULL, and otherwise is set when some words made the case invalid. */
enum stream_answer stream_step(struct stream *stream, struct conv_case *conv, uint64_t *hash,
                               struct error *reason);

/* Which plans the last case is to run. */
struct selection stream_selection(const struct stream *stream, enum build build);

/* Passes over one step of an endless stream, at no cost. */
void stream_skip(struct stream *stream);

/* Brings a new stream to where another had those counts. */
void stream_seek(struct stream *stream, int64_t steps, int64_t cases);
