/* Reading a run: what it was, where it ran, what it counted and which jobs it chose.
 *
 * Readers see what has been committed. Call recorder_flush first to read a run of your own. */
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "search/preset.h"
#include "spec/environment.h"
#include "spec/job.h"
#include "store/store.h"

enum { RUN_NAME_MAX = 256, PIN_NONE = -1 };

enum run_state {
    RUN_RUNNING, /* or killed, and nothing has been written to the database since */
    RUN_DONE,
    RUN_INTERRUPTED,
    RUN_FAILED,     /* it could not do its job */
    RUN_INCOMPLETE, /* merged, with a shard missing or unfinished */
    RUN_STATE_COUNT,
};

enum keep { KEEP_ALL, KEEP_SUMMARY, KEEP_COUNT };

extern const struct vocabulary run_state_vocabulary, keep_vocabulary;

const char *run_state_name(enum run_state state);
const char *keep_name(enum keep keep);

struct run_device {
    int number;                     /* `device` in the views */
    struct environment environment; /* without `visible_devices` */
    int64_t peak_bytes;
    char retired[256]; /* why; empty if it was not */
};

/* Owns its strings and arrays. */
struct run {
    int64_t id;
    char uuid[40];
    char name[RUN_NAME_MAX];
    char kind[16];
    enum run_state state;
    char started[24]; /* UTC, as 2026-01-31T22:00:00Z */
    char version[32]; /* convfuzz's */
    char *command;
    bool injected;
    uint64_t seed;
    enum keep keep;
    bool passes_lost;    /* it was pruned in format 1, which kept nothing of the passes dropped */
    bool times_launches; /* it is of format 1, whose times include launching and waiting */
    bool lists_mode_b;   /* it is not of format 1, which also lacks the uses by frameworks */
    int shard_index;     /* of a merged run, the lowest */
    int shard_count;     /* 0: not sharded */
    bool merged;
    ARRAY(int) missing_shards; /* of 0 to shard_count - 1; a lone shard lacks all the others */
    char *saved_options;
    char *cursor;
    double spent_seconds; /* summed over shards */
    ARRAY(struct run_device) devices;
    ARRAY(char *) quarantine; /* rules, oldest first */
};

/* Finds a run by its name, else its id, else its uuid. NULL names the latest run. */
bool store_find_run(struct store *store, const char *name, int64_t *id, struct error *error);

/* Opens for reading the run that NAME, ID or FILE:NAME names; the first two are looked up in
 * `default_path`, whose latest run NULL names. The caller closes the store and frees the run.
 * NULL on failure. */
struct store *store_open_run(const char *reference, const char *default_path, struct run *run,
                             struct error *error);

/* On failure there is nothing to free. */
bool store_read_run(struct store *store, int64_t id, struct run *run, struct error *error);
void run_free(struct run *run);

/* Appends the missing shards as "shards 1, 4..7 of 8". */
void run_describe_missing(const struct run *run, struct text *text);

struct run_counts {
    int64_t trials[STATUS_COUNT]; /* whole, also after pruning */
    int64_t cases;                /* chosen */
    int64_t pending_jobs;
};

int64_t run_counts_judged(const struct run_counts *counts); /* trials */

bool store_read_counts(struct store *store, int64_t run, struct run_counts *counts,
                       struct error *error);

/* Trials that were `skipped` or `oom` for one reason. */
struct omission {
    enum status status;
    char reason[DETAIL_MAX];
    int64_t trials;
};

/* free(list.items) releases it. */
typedef ARRAY(struct omission) omission_list;

/* Most trials first. */
bool store_read_omissions(struct store *store, int64_t run, omission_list *omissions,
                          struct error *error);

/* A piece of a run's work. Of the job only `conv`, `selection`, `plan`, `timed` and `fenced` are
 * stored; with `pin` they are its identity. */
struct chosen_job {
    struct job job;
    int pin; /* the device index that it must run on, or PIN_NONE */
    char tier[TIER_NAME_MAX];
};

/* A place among a run's jobs, which come in the order in which their cases were chosen.
 * Start one as `{.run = id}`. It holds no lock and needs no freeing. */
struct job_cursor {
    int64_t run;
    bool pending_only;       /* drain it before choosing more, or it will yield those too */
    const enum build *build; /* only jobs of this build; NULL for all */
    bool ended;              /* set in place of yielding a job */
    int64_t position[3];
};

/* The job lists as slow the plans that the run left out of its case for that reason. */
bool store_next_job(struct store *store, struct job_cursor *cursor, struct chosen_job *chosen,
                    struct error *error);
