/* A task: a job while a lane works on it. */
#pragma once

#include "worker/lane.h"

struct task {
    struct lane *lane;
    const struct message_job *order;
    const struct job *job; /* within `order` */

    ARRAY(struct candidate) built; /* what is to be executed, best ranked first */
    ARRAY(struct trial) verdicts;  /* not yet sent */
    ARRAY(struct plan) doubted; /* they failed as a helper built them, so the worker builds them */
    int engines_listed;
    double reference_seconds;
};

/* Runs every trial of the job, sends them to the worker's sink, and returns the totals. */
struct message_done task_run(struct lane *lane, const struct message_job *order);

/* The halves of task_run. Planning fills `built`, and has a verdict for what will not run. */
void task_plan(struct task *task);
void task_execute(struct task *task);

bool task_is_timed(const struct task *task);
bool task_doubts(const struct task *task, const struct plan *plan);

/* Forgets what was planned and not yet sent, so that the job can be planned again. */
void task_restart(struct task *task);

/* A trial that ended with that outcome, before anything was compared. */
struct trial task_trial(const struct candidate *candidate, const struct outcome *outcome);

/* Sends the verdicts. The device must just have been seen to be sound. */
void task_send(struct task *task);
