/* Watches a worker's board for missed deadlines, and reads the suspects from it afterwards.
 *
 * Time counts only while the supervisor is watching. When it was suspended or stuck in a commit,
 * the worker may have been waiting for it. */
#pragma once

#include "pool/blame.h"
#include "pool/pending_job.h"
#include "spec/environment.h"

struct lane_watch {
    double since; /* with the job and the phase, which step this is */
    int64_t job_id;
    enum phase phase;
    double waited;
    double allowed;   /* the longest of its deadlines, as other lanes came and went */
    bool compiling;   /* the worker itself is building a runtime-compiled plan */
    double plausible; /* the longest that its work could take without hanging */
};

/* Start one as `{.target = ..., .timeout = ...}`. */
struct watch {
    enum target_kind target;
    double timeout;
    struct lane_watch lanes[LANES_MAX];
    double since_message;
    double silence; /* the part of that with jobs to do and no lane busy */
    int64_t page_faults;
    double since_page_fault;
};

/* Accounts for `elapsed` more seconds, and returns whether the worker has hung. */
bool watch_advance(struct watch *watch, const struct board *board, const pending_list *jobs,
                   double elapsed);

/* The worker has said something. */
void watch_hear(struct watch *watch);

/* For a worker that has hung by the user's timeout, which has no allowance for loading: whether
 * to wait on, because its count of page faults shows that it may be loading a library,
 * or waiting for a compilation. */
bool watch_may_be_loading(struct watch *watch, int64_t page_faults, double elapsed);

/* Sets the fault's suspects and `explained` from the board of a worker that has ended or stalled.
 */
void watch_read_suspects(const struct watch *watch, const struct board *board,
                         const pending_list *jobs, struct fault *fault);

/* How long the oldest step on the device has been executing; 0 if there is none. */
double watch_longest_execution(const struct watch *watch);

/* How much of that has passed without a word from any lane. */
double watch_standstill(const struct watch *watch);

/* How long the lane that is furthest past its deadline has waited. */
double watch_waited(const struct watch *watch);
