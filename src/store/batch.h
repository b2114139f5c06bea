/* The jobs and trials that a recorder has queued, and how they become rows. */
#pragma once

#include "store/findings_cache.h"
#include "store/kernel_rows.h"
#include "store/recorder.h"
#include "store/rows.h"
#include "store/trial_rows.h"

/* Start one with its first six members, and the rest zero. */
struct batch {
    struct rows rows;
    struct trial_rows trial_rows;
    struct kernel_rows kernel_rows;
    struct findings_cache cache;
    int64_t run;
    enum keep keep;

    int engines_listed[OP_COUNT][GRAPH_COUNT][DTYPE_COUNT]; /* as stored so far */
    struct interner job_keys;
    ARRAY(struct queued_job) jobs; /* by key */
    ARRAY(struct queued_trial) trials;
    struct interner count_keys;
    struct text pruned;                /* the packed passes of one result; only while writing */
    ARRAY(struct count_change) counts; /* by key; only while writing */
};

/* Queues the job as pending, unless the batch or the run has it. */
enum job_state batch_choose(struct batch *batch, const struct chosen_job *chosen);

void batch_finish(struct batch *batch, const struct chosen_job *chosen, int device,
                  const struct job_result *result, const bool *expected);

bool batch_is_empty(const struct batch *batch);
bool batch_is_full(const struct batch *batch);

/* Writes everything inside the caller's transaction, and leaves the batch empty. */
void batch_write(struct batch *batch);
void batch_free(struct batch *batch);
