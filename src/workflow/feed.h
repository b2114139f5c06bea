/* Feeds a sweep's jobs to the pool.
 *
 * They come from a search or from an earlier run. Each is stored as pending before it is handed
 * out, and one that the run already has is passed over, so that a resumed run misses and doubles
 * nothing. Only the jobs in flight and a short backlog are held in memory. */
#pragma once

#include "pool/pool.h"
#include "search/search.h"
#include "spec/rule.h"
#include "store/recorder.h"

/* The longest rule of --plans. It must fit in a job beside the job's own. */
enum { FEED_RULE_MAX = SELECTION_RULE_MAX - 64 };

/* The jobs of an earlier run, or of one shard's part of it. */
struct replay {
    struct store *store;
    int64_t run;
    int64_t landmark; /* the place of its first job, which another database numbers otherwise */
    int shard_index;
    int shard_count; /* 0: all of it */
};

/* All of it must outlive the feed. */
struct feed_setup {
    struct search *search; /* NULL for a replay */
    struct replay replay;
    const struct rule_list *plans; /* narrows every job, unless it is empty */
    bool precompiled_only;
    bool each_device;
    bool timed; /* time every case's default plan, whether or not its tier asks */
};

struct feed;

struct feed *feed_open(const struct feed_setup *setup, const struct pool *pool,
                       struct recorder *recorder);
void feed_close(struct feed *feed);

/* Appends the feed's place, for recorder_set_progress. */
void feed_save(const struct feed *feed, struct text *text);

/* Goes on from a run's saved place, or else goes over its cases again for any that it lacks. The
 * jobs that it left pending come first. */
bool feed_restore(struct feed *feed, struct store *store, const struct run *run, bool from_start,
                  struct error *error);

/* As `next` of struct job_source. The job's tag is not negative. */
bool feed_next(struct feed *feed, int device, enum build build, struct job *job,
               enum source_answer *answer, struct error *error);

/* From now on only the jobs that were already chosen are handed out. */
void feed_stop_choosing(struct feed *feed);

/* Of a job in flight. Valid until the feed next changes. */
const struct chosen_job *feed_chosen(const struct feed *feed, int64_t tag);

/* Appends the other cases that are in flight on that job's device. */
void feed_describe_company(const struct feed *feed, int64_t tag, struct text *text);

void feed_finish(struct feed *feed, int64_t tag, double device_seconds);

/* Lets go of the jobs that only this device could run. They stay pending in the store. */
void feed_retire(struct feed *feed, int device);

/* How many chosen jobs have not finished. */
int64_t feed_unfinished(const struct feed *feed);

/* How many cases are through with that build, or -1 if no plan of it is to run. */
int64_t feed_cases(const struct feed *feed, enum build build);
