#include "workflow/sitting.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "report/progress.h"
#include "workflow/confirm.h"

#include <stdlib.h>
#include <string.h>

/* A rerun needs a new worker and the device to itself, so during the sweep reruns go in batches
 * that take at most this share of the time. */
#define CONFIRM_SHARE 0.05
#define CONFIRM_PAUSE_SECONDS 15.0
#define CONFIRM_COSTLY_AFTER_SECONDS 600.0
enum { CONFIRM_BATCH = 16 };

#define SAVE_DEVICES_SECONDS 5.0

/* What a run may take past its budget, as a share of it within bounds in seconds: for the jobs in
 * flight, and then for the reruns that are still due. */
struct allowance {
    double share, least, most;
};
static const struct allowance finishing = {0.05, 3, 120};
static const struct allowance confirming = {0.10, 15, 300};

struct sitting {
    struct sitting_setup setup;
    struct rig *rig;
    struct feed *feed;
    struct confirmer confirmer;
    touch_list touched;
    struct progress progress;
    struct progress_state state;
    struct effort effort;

    double origin;   /* when the run would have begun, had it been one sitting */
    double deadline; /* 0: none */
    double batch_began, next_batch;
    double next_save;
    bool under_way;   /* however short its budget, a new run gets a job */
    bool closing;     /* the sweep is over, and only reruns are left */
    bool feed_failed; /* `next` has no way to say so, and leaves it to `tick` */
    struct error feed_error;
};

struct sitting *sitting_create(void)
{
    struct sitting *sitting = memory_allocate(1, sizeof *sitting);
    sitting->progress.stream = stderr;
    return sitting;
}

void sitting_free(struct sitting *sitting)
{
    feed_close(sitting->feed);
    confirm_free(&sitting->confirmer);
    free(sitting->touched.items);
    for (size_t i = 0; i < sitting->effort.stalls.count; i++)
        free(sitting->effort.stalls.items[i].steps);
    free(sitting->effort.stalls.items);
    free(sitting);
}

void sitting_note(void *sitting, const char *line)
{
    progress_erase(&((struct sitting *)sitting)->progress);
    terminal_note("%s", line);
}

static double allow(const struct allowance *allowance, double budget)
{
    return MIN(allowance->most, MAX(allowance->least, allowance->share * budget));
}

static bool store_verdicts(struct sitting *sitting, struct error *error)
{
    struct verdict verdict;
    while (confirm_take_verdict(&sitting->confirmer, &verdict))
        if (!recorder_confirm(sitting->rig->recorder, verdict.finding, verdict.confirmation,
                              rig_device_number(sitting->rig, verdict.device), verdict.note, error))
            return false;
    return true;
}

/* Returns how many it submitted. */
static int submit_reruns(struct sitting *sitting, int limit)
{
    bool costly_too = sitting->closing || sitting->state.elapsed > CONFIRM_COSTLY_AFTER_SECONDS;
    int count = 0;
    for (struct rerun rerun; count < limit && confirm_next(&sitting->confirmer, costly_too, &rerun);
         count++)
        (rerun.may_share ? pool_submit_sharing : pool_submit)(sitting->rig->pool, &rerun.job,
                                                              rerun.device);
    return count;
}

static void pace_reruns(struct sitting *sitting, double now)
{
    if (sitting->closing) {
        submit_reruns(sitting, INT32_MAX);
        return;
    }
    if (confirm_is_busy(&sitting->confirmer))
        return;
    if (sitting->batch_began > 0) {
        double took = now - sitting->batch_began;
        sitting->next_batch = now + MAX(CONFIRM_PAUSE_SECONDS, took / CONFIRM_SHARE);
        sitting->batch_began = 0;
    }
    bool ending = sitting->deadline > 0 && now > sitting->deadline - CONFIRM_PAUSE_SECONDS;
    if (now >= sitting->next_batch && !ending && submit_reruns(sitting, CONFIRM_BATCH) > 0)
        sitting->batch_began = now;
}

static enum source_answer next_job(void *context, int device, enum build build, struct job *job)
{
    struct sitting *sitting = context;
    if (sitting->closing)
        return SOURCE_DONE;
    if (sitting->under_way && sitting->deadline > 0 && clock_seconds() >= sitting->deadline) {
        feed_stop_choosing(sitting->feed);
        sitting->state.activity = "finishing the last jobs";
    }
    enum source_answer answer = SOURCE_WAIT;
    if (!sitting->feed_failed)
        sitting->feed_failed =
            !feed_next(sitting->feed, device, build, job, &answer, &sitting->feed_error);
    sitting->under_way |= answer == SOURCE_JOB || answer == SOURCE_PINNED;
    return sitting->feed_failed ? SOURCE_WAIT : answer;
}

static void describe_company(const struct sitting *sitting, const struct job *job, int device,
                             const struct trial *trial, struct text *company)
{
    if (strcmp(trial->error_class, CLASS_COMPANY) != 0) {
        if (!job->timed)
            feed_describe_company(sitting->feed, job->tag, company);
        return;
    }
    const char *before = "in flight, likeliest first: ";
    const char *line = text_string(&rig_device(sitting->rig, device)->company);
    for (; *line; line = strchr(line, '\n') + 1, before = "; ")
        text_printf(company, "%s%.*s", before, (int)strcspn(line, "\n"), line);
}

static void hear_failure(struct sitting *sitting, const struct job *job, int device,
                         const struct trial *trial, const struct finding_touch *touch)
{
    struct sighting sighting = {touch->finding, &job->conv, trial, device,
                                rig_expects(sitting->rig, &job->conv, trial, device)};
    if (touch->earlier == 0) {
        sitting->state.finding_count++;
        progress_add_finding(&sitting->progress, touch->finding, &job->conv, trial,
                             sighting.expected);
        /* The extent of a known failure is known. */
        if (sitting->setup.feed.search && !sighting.expected)
            search_note_finding(sitting->setup.feed.search, &job->conv, trial);
    }
    if (confirm_wants(&sitting->confirmer, &sighting)) {
        struct text company = {0};
        describe_company(sitting, job, device, trial, &company);
        confirm_add(&sitting->confirmer, &sighting, text_string(&company));
        text_free(&company);
    }
}

static void count_trials(struct progress_state *state, const struct job_result *result)
{
    int64_t judged = 0;
    for (size_t i = 0; i < result->trials.count; i++) {
        state->counts[result->trials.items[i].status]++;
        judged += status_judged(result->trials.items[i].status);
    }
    for (size_t i = 0; i < state->device_count; i++)
        if (state->devices[i].device == result->device)
            state->devices[i].judged += judged;
}

static bool hear_rerun(struct sitting *sitting, const struct job *job,
                       const struct job_result *result, struct error *error)
{
    int64_t finding;
    const struct trial *trial = confirm_finish(&sitting->confirmer, job->tag, result, &finding);
    pace_reruns(sitting, clock_seconds());
    return !trial ||
           recorder_add_rerun(sitting->rig->recorder, finding, job,
                              rig_device_number(sitting->rig, result->device), trial, error);
}

static bool hear_result(void *context, const struct job *job, const struct job_result *result,
                        struct error *error)
{
    struct sitting *sitting = context;
    if (job->tag < 0)
        return hear_rerun(sitting, job, result, error) && store_verdicts(sitting, error);

    if (!rig_record(sitting->rig, feed_chosen(sitting->feed, job->tag), result, &sitting->touched,
                    error))
        return false;
    count_trials(&sitting->state, result);
    for (size_t i = 0; i < sitting->touched.count; i++) {
        const struct finding_touch *touch = &sitting->touched.items[i];
        hear_failure(sitting, job, result->device, &result->trials.items[touch->trial], touch);
    }
    feed_finish(sitting->feed, job->tag, result->device_seconds);
    return store_verdicts(sitting, error);
}

static void observe(struct sitting *sitting, double now)
{
    struct progress_state *state = &sitting->state;
    state->elapsed = now - sitting->origin;
    state->device_count = pool_device_count(sitting->rig->pool);
    for (size_t i = 0; i < state->device_count; i++) {
        const struct pool_device *device = pool_device(sitting->rig->pool, i);
        if (device->retired && !state->devices[i].retired) {
            feed_retire(sitting->feed, device->device);
            confirm_retire_device(&sitting->confirmer, device->device);
        }
        state->devices[i].device = device->device;
        state->devices[i].retired = device->retired;
        state->devices[i].faults = device->faults;
        state->devices[i].oldest_seconds = device->oldest_seconds;
        state->devices[i].still_seconds = device->still_seconds;
    }
    for (enum build build = 0; build < BUILD_COUNT; build++)
        state->cases[build] = feed_cases(sitting->feed, build);
    if (sitting->rig->options.pool.target == TARGET_HOST) /* whose runtime jobs are all empty */
        state->cases[BUILD_RUNTIME] = -1;
}

static void save_place(struct sitting *sitting)
{
    struct text place = {0};
    feed_save(sitting->feed, &place);
    recorder_set_progress(sitting->rig->recorder, text_string(&place),
                          clock_seconds() - sitting->origin);
    text_free(&place);
}

static bool tick(void *context, struct error *error)
{
    struct sitting *sitting = context;
    if (sitting->feed_failed) {
        *error = sitting->feed_error;
        return false;
    }
    double now = clock_seconds();
    observe(sitting, now);
    pace_reruns(sitting, now);
    progress_update(&sitting->progress, &sitting->state, now);
    save_place(sitting);
    if (now >= sitting->next_save) {
        sitting->next_save = now + SAVE_DEVICES_SECONDS;
        if (!rig_save(sitting->rig, error))
            return false;
    }
    return store_verdicts(sitting, error) && recorder_tick(sitting->rig->recorder, error);
}

/* The device of the pool that has this number in the run, or else `otherwise`. */
static int find_device(const struct rig *rig, int number, int otherwise)
{
    for (size_t i = 0; i < pool_device_count(rig->pool); i++)
        if (pool_device(rig->pool, i)->started && rig->numbers[i] == number)
            return pool_device(rig->pool, i)->device;
    return otherwise;
}

static bool restore(struct sitting *sitting, const struct run *run, struct error *error)
{
    struct rig *rig = sitting->rig;
    struct run_counts counts = {0};
    finding_list findings = {0};
    /* The end of its first budget dropped some jobs, which a finite run must not be left without.
     */
    bool extended = run->state == RUN_DONE && sitting->setup.total_cases >= 0 &&
                    sitting->setup.budget_seconds > run->spent_seconds;
    bool ok = feed_restore(sitting->feed, rig->store, run, extended, error) &&
              store_read_counts(rig->store, run->id, &counts, error) &&
              store_read_findings(rig->store, run->id, &findings, error);
    for (enum status status = 0; ok && status < STATUS_COUNT; status++)
        sitting->state.counts[status] = counts.trials[status];
    sitting->state.finding_count = (int64_t)findings.count;
    sitting->under_way = counts.cases > 0;
    sitting->origin -= run->spent_seconds;

    int any_device = rig_environment(rig, DEVICE_ANY)->device;
    for (size_t i = 0; ok && i < findings.count; i++) {
        struct finding *finding = &findings.items[i];
        finding->example_device = find_device(rig, finding->example_device, any_device);
        finding->only_device = find_device(rig, finding->only_device, DEVICE_ANY);
        confirm_restore(&sitting->confirmer, finding);
    }
    free(findings.items);
    return ok;
}

static bool prepare(struct sitting *sitting, const struct sitting_setup *setup, struct error *error)
{
    double now = clock_seconds();
    struct rig *rig = setup->rig;
    sitting->setup = *setup;
    sitting->rig = rig;
    sitting->feed = feed_open(&setup->feed, rig->pool, rig->recorder);
    sitting->state.budget = setup->budget_seconds;
    sitting->state.total_cases = setup->total_cases;
    sitting->origin = now;
    sitting->next_batch = now + CONFIRM_PAUSE_SECONDS;
    for (size_t i = 0; i < pool_device_count(rig->pool); i++) {
        const struct pool_device *device = pool_device(rig->pool, i);
        confirm_add_device(&sitting->confirmer, device->device, device->environment.gpu);
    }
    if (setup->resumed && !restore(sitting, setup->resumed, error))
        return false;
    if (setup->budget_seconds > 0)
        sitting->deadline = MAX(now, sitting->origin + setup->budget_seconds);
    observe(sitting, now);
    progress_open(&sitting->progress, stderr, terminal_is_live(stderr), &sitting->state, now);
    return true;
}

static enum pool_outcome run_pool(struct sitting *sitting, const struct job_source *source,
                                  double until, struct error *error)
{
    struct pool *pool = sitting->rig->pool;
    enum pool_outcome outcome = pool_run(pool, source, until, error);
    observe(sitting, clock_seconds());
    for (size_t i = 0; i < pool_device_count(pool); i++) {
        const struct pool_device *device = pool_device(pool, i);
        if (device->stall.length > 0)
            ARRAY_PUSH(&sitting->effort.stalls,
                       (struct stall){device->device, memory_copy_string(device->stall.data)});
    }
    return outcome;
}

static enum pool_outcome run_jobs(struct sitting *sitting, const struct job_source *source,
                                  struct error *error)
{
    struct effort *effort = &sitting->effort;
    struct progress_state before = sitting->state;
    double began = clock_seconds();
    double until = sitting->deadline > 0
                       ? sitting->deadline + allow(&finishing, sitting->setup.budget_seconds)
                       : 0;
    enum pool_outcome outcome = run_pool(sitting, source, until, error);
    effort->sweeping_seconds = clock_seconds() - began;
    for (enum build build = 0; build < BUILD_COUNT; build++)
        effort->cases = MAX(effort->cases, sitting->state.cases[build] - before.cases[build]);
    for (size_t i = 0; i < sitting->state.device_count; i++)
        effort->judged += sitting->state.devices[i].judged;
    if (outcome != POOL_TIME_UP)
        return outcome;

    /* Which jobs the end catches is chance. They must not look like work that is missing. */
    effort->cut_short = feed_unfinished(sitting->feed);
    return recorder_drop_pending(sitting->rig->recorder, error) ? POOL_DONE : POOL_FAILED;
}

static enum pool_outcome run_last_reruns(struct sitting *sitting, const struct job_source *source,
                                         struct error *error)
{
    double budget = sitting->setup.budget_seconds;
    double began = clock_seconds();
    double until = began + (budget > 0 ? allow(&confirming, budget) : confirming.most);
    sitting->closing = true;
    sitting->state.activity = "confirming findings";
    confirm_abandon(&sitting->confirmer);
    enum pool_outcome outcome = POOL_DONE;
    while (outcome == POOL_DONE && submit_reruns(sitting, INT32_MAX) > 0) {
        outcome = run_pool(sitting, source, until, error);
        sitting->effort.confirming_seconds = clock_seconds() - began;
    }
    if (outcome == POOL_FAILED || outcome == POOL_INTERRUPTED)
        return outcome;
    confirm_conclude(&sitting->confirmer);
    if (!store_verdicts(sitting, error))
        return POOL_FAILED;
    return outcome == POOL_HUNG ? POOL_HUNG : POOL_DONE;
}

enum pool_outcome sitting_run(struct sitting *sitting, const struct sitting_setup *setup,
                              struct effort *effort, struct error *error)
{
    if (!prepare(sitting, setup, error))
        return POOL_FAILED;
    struct job_source source = {sitting, next_job, hear_result, tick};
    enum pool_outcome outcome = run_jobs(sitting, &source, error);
    if (outcome == POOL_DONE)
        outcome = run_last_reruns(sitting, &source, error);
    save_place(sitting);
    progress_erase(&sitting->progress);
    *effort = sitting->effort;
    return outcome;
}
