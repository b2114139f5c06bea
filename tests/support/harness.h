/* Runs the worker's trial procedure inside a test program, with no supervisor. */
#pragma once

#include "base/text.h"
#include "spec/space.h"
#include "worker/stage.h"
#include "worker/task.h"

#include <stdio.h>
#include <stdlib.h>

struct harness {
    struct worker_state worker;
    struct board board;
    struct lane lanes[LANES_MAX];
    ARRAY(struct trial) trials; /* of the last job */
};

static inline void harness_require(bool held, const char *message)
{
    if (!held) {
        fprintf(stderr, "%s\n", message);
        exit(3);
    }
}

static inline void harness_keep(void *context, int64_t id, const struct trial *trials, size_t count)
{
    (void)id;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&((struct harness *)context)->trials, trials[i]);
}

static inline void harness_fault(void *context, const struct message_fault *fault)
{
    (void)context;
    harness_require(false, fault->detail);
}

static inline void harness_kernel(void *context, uint64_t id, const char *name)
{
    (void)context, (void)id, (void)name;
}

static inline void harness_unable(void *context, const struct error *error)
{
    (void)context;
    harness_require(false, error->message);
}

/* `where` is "host", or the folder of a cuDNN. Opens the first lane. */
static inline void harness_open(struct harness *harness, const char *where, int lanes)
{
    struct message_setup setup = {.target = strcmp(where, "host") == 0 ? TARGET_HOST : TARGET_CUDNN,
                                  .lanes = {lanes, 1},
                                  .max_workspace = -1};
    string_copy(setup.cudnn_folder, sizeof setup.cudnn_folder, where);
    struct error error;
    worker_state_init(&harness->worker, (struct sink){harness, harness_keep, harness_kernel,
                                                      harness_fault, harness_unable, NULL});
    harness_require(worker_state_open(&harness->worker, &setup, &error) &&
                        lane_open(harness->lanes, &harness->worker, harness->board.lanes,
                                  BUILD_PRECOMPILED, &error),
                    error.message);
}

static inline struct conv_case harness_case(const char *words)
{
    struct conv_case conv;
    struct error error;
    harness_require(case_parse(words, &conv, &error), error.message);
    return conv;
}

static inline struct message_done harness_run(struct harness *harness, const struct job *job)
{
    harness->trials.count = 0;
    return task_run(harness->lanes, &(struct message_job){.id = 1, .job = *job});
}

/* The case filled in on the first lane, with its reference. It replaces the last stage. */
static inline struct stage harness_stage(struct harness *harness, const struct conv_case *conv,
                                         int64_t workspace_bytes)
{
    struct stage stage;
    struct outcome outcome;
    harness_require(stage_open(&stage, harness->lanes, conv, workspace_bytes, &outcome),
                    outcome.detail);
    return stage;
}
