/* Decides which case comes next.
 *
 * A case is a job for each build that its tier names. The two builds run at very different
 * speeds, so each has its own cursor. Tiers are interleaved, the one furthest behind its share
 * going next, and a case that was already handed out is passed over (as far as memory lasts:
 * past a million cases there may be repeats).
 *
 * With a budget and no count, shares follow the costs that search_finish reports. Otherwise they
 * follow estimates, so that the cases depend on the preset and the options alone. Within one tier
 * they always do. Pure; one thread a search. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "search/guide.h"
#include "search/preset.h"
#include "spec/environment.h"
#include "spec/job.h"

#include <stdbool.h>
#include <stdint.h>

enum { COVER_MAX = 6 };

/* Zeros are the usual values. With no limit, spaces are walked whole and in order; with one,
 * they are sampled. */
struct search_options {
    double budget_seconds; /* --for. The caller keeps the time */
    int64_t cases;         /* --cases, over all shards */
    uint64_t seed;
    int cover; /* --cover */
    int shard; /* --shard, as `shard`/`shard_count` */
    int shard_count;
    const char *tiers;       /* --tiers: only these, with commas between; NULL for all */
    const char *without;     /* --without: not these */
    enum target_kind target; /* on the host, presets keep to what a CPU does quickly */

    /* What a guided tier draws from; it must outlive the search. Without one, or off the clock,
     * such a tier has no cases. */
    struct guide *guide;
};

struct search_job {
    struct conv_case conv;
    struct selection selection;
    bool timed;       /* the case's default plan is to be timed */
    bool fenced;      /* as in struct job */
    bool both_builds; /* its tier gives the case a job of each build */
    bool real;        /* the plans that frameworks pick are to run on real data too */
    bool skip_slow;   /* it is to be measured, and may leave out very slow plans */
    const char *tier; /* its name, which lives as long as the preset */
    int64_t ticket;   /* for search_finish; small enough for any `tag` */
};

enum search_answer {
    SEARCH_JOB,
    SEARCH_LATER, /* some milliseconds of looking found nothing valid; ask again at once */
    SEARCH_END,   /* none is left, unless search_note_finding brings more */
};

struct search;

/* `preset` must outlive the search. Returns NULL, with an input error, if there is no valid case,
 * an unknown tier is named, or a covering is too large. */
struct search *search_open(const struct preset *preset, const struct search_options *options,
                           struct error *error);
void search_close(struct search *search);

/* The device memory that a job may need. Under a budget, presets then leave out what would not
 * fit. Give the least that is free on any device. */
void search_limit_memory(struct search *search, int64_t bytes);

enum search_answer search_next(struct search *search, enum build build, struct search_job *job);

/* Instead of search_next, for a caller that runs nothing: each case once, whatever its builds.
 * Under a budget it ends when one device's estimated time is spent. */
enum search_answer search_next_case(struct search *search, struct conv_case *conv);

/* Call after SEARCH_END. Fails, with an input error, if the search gave up on a space in which
 * seconds of looking found no new case. */
bool search_check_end(struct search *search, struct error *error);

/* Call once for each job handed out, with job_result's `device_seconds`, or 0 if it was dropped. */
void search_finish(struct search *search, int64_t ticket, const struct conv_case *conv,
                   double device_seconds);

/* Call with the first failure of each new finding, so that its neighbours are tried. */
void search_note_finding(struct search *search, const struct conv_case *conv,
                         const struct trial *trial);

/* Under a budget, ends the fenced tiers, which leave their shares to the others. */
void search_end_fenced(struct search *search);

/* The time limit that applies: the option's, or with no limit given the preset's. 0: none. */
double search_budget(const struct search *search);

/* Whether a tier draws from the options' guide. */
bool search_is_guided(const struct search *search);

/* This shard's cases, or -1 if they are endless or too many to count quickly. */
int64_t search_total(const struct search *search);

/* What has been dropped so far, over all shards. */
struct search_dropped {
    int64_t invalid;
    int64_t too_large; /* lines of a preset only */
};

struct search_dropped search_dropped(const struct search *search);

/* Appends one line that says how far the search has come. A search just opened with the same
 * preset and options continues from there after search_restore; neighbours in waiting are lost. */
void search_save(const struct search *search, struct text *text);
bool search_restore(struct search *search, const char *text, struct error *error);
