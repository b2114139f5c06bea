/* Feeds a sweep's jobs to the pool.
 *
 * They come from a search or from an earlier run. Each is stored as pending before it is handed
 * out, and one that the run already has is passed over, so that a resumed run misses and doubles
 * nothing. Only the jobs in flight and a short backlog are held in memory. */
#pragma once

#include "pool/pool.h"
#include "search/search.h"
#include "search/slow_plans.h"
#include "spec/rule.h"
#include "store/recorder.h"

/* The longest rule of --plans. It must fit in a job beside the job's own. */
enum { PLANS_RULE_MAX = SELECTION_RULE_MAX - 64 };

/* The jobs of an earlier run, or of one shard's part of it. */
struct replay {
    struct store *store;
    int64_t run;
    int64_t landmark; /* the place of its first job, which another database numbers otherwise */
    int shard_index;
    int shard_count; /* 0: all of it */
};

/* All of it must outlive the source. */
struct job_source_setup {
    struct search *search;         /* NULL for a replay */
    struct slow_plans *slow_plans; /* for the jobs of a search */
    struct replay replay;
    const struct rule_list *plans; /* narrows every job, unless it is empty */
    bool precompiled_only;
    bool each_device;
    bool timed;  /* time every case's default plan, whether or not its tier asks */
    bool fenced; /* fence every job, whether or not its tier asks */
};

struct job_source;

struct job_source *job_source_open(const struct job_source_setup *setup, const struct pool *pool,
                                   struct recorder *recorder);
void job_source_close(struct job_source *source);

/* Appends the source's place, for recorder_set_progress. */
void job_source_save(const struct job_source *source, struct text *text);

/* Goes on from a run's saved place, or else goes over its cases again for any that it lacks. The
 * jobs that it left pending come first. */
bool job_source_restore(struct job_source *source, struct store *store, const struct run *run,
                        bool from_start, struct error *error);

/* As `next` of struct pool_source. The job's tag is not negative. */
bool job_source_next(struct job_source *source, int device, enum build build, struct job *job,
                     enum source_answer *answer, struct error *error);

/* From now on only the jobs that were already chosen are handed out. */
void job_source_stop_choosing(struct job_source *source);

/* Of a job in flight. Valid until the source next changes. */
const struct chosen_job *job_source_chosen(const struct job_source *source, int64_t tag);

/* Appends the other cases that are in flight on that job's device. */
void job_source_describe_company(const struct job_source *source, int64_t tag, struct text *text);

void job_source_finish(struct job_source *source, int64_t tag, const struct job_result *result);

/* Lets go of the jobs that only this device could run. They stay pending in the store. */
void job_source_retire(struct job_source *source, int device);

/* How many chosen jobs have not finished. */
int64_t job_source_unfinished(const struct job_source *source);

/* How many cases are through with that build, or -1 if no plan of it is to run. */
int64_t job_source_cases(const struct job_source *source, enum build build);
