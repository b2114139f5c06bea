#include "workflow/sweep/loop.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "report/sweep/progress.h"
#include "store/guide_examples.h"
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
 * flight, then for the reruns that are still due, and then for triage. */
struct extra_time {
    double share, least, most;
};
static const struct extra_time finishing = {0.05, 3, 120};
static const struct extra_time confirming = {0.10, 15, 300};
static const struct extra_time triaging = {0.60, 20, 600};

struct loop {
    struct loop_setup setup;
    struct run_context *run_context;
    struct job_source *source;
    struct confirmer confirmer;
    struct run_triage *triage;
    touch_list touched;
    struct progress progress;
    struct progress_state state;
    struct effort effort;

    double origin;   /* when the run would have begun, had it been one invocation */
    double began;    /* when this invocation did */
    double deadline; /* 0: none */
    double batch_began, next_batch;
    double next_save;
    bool under_way;     /* however short its budget, a new run gets a job */
    bool closing;       /* the sweep is over, and only reruns are left */
    bool source_failed; /* `next` has no way to say so, and leaves it to `tick` */
    struct error source_error;
};

struct loop *loop_create(void)
{
    struct loop *loop = memory_allocate(1, sizeof *loop);
    loop->progress.stream = stderr;
    return loop;
}

void loop_free(struct loop *loop)
{
    job_source_close(loop->source);
    run_triage_close(loop->triage);
    confirm_free(&loop->confirmer);
    free(loop->touched.items);
    for (size_t i = 0; i < loop->effort.stalls.count; i++)
        free(loop->effort.stalls.items[i].steps);
    free(loop->effort.stalls.items);
    free(loop);
}

void loop_note(void *loop, const char *line)
{
    progress_erase(&((struct loop *)loop)->progress);
    terminal_note("%s", line);
}

static double allow(const struct extra_time *allowance, double budget)
{
    return MIN(allowance->most, MAX(allowance->least, allowance->share * budget));
}

static bool store_confirmations(struct loop *loop, struct error *error)
{
    struct confirm_result result;
    while (confirm_take_result(&loop->confirmer, &result))
        if (!recorder_confirm(loop->run_context->recorder, result.finding, result.confirmation,
                              run_context_device_number(loop->run_context, result.device),
                              result.note, error))
            return false;
    return true;
}

/* Returns how many it submitted. */
static int submit_reruns(struct loop *loop, int limit)
{
    bool costly_too = loop->closing || loop->state.elapsed > CONFIRM_COSTLY_AFTER_SECONDS;
    int count = 0;
    for (struct rerun rerun; count < limit && confirm_next(&loop->confirmer, costly_too, &rerun);
         count++)
        (rerun.may_share ? pool_submit_sharing : pool_submit)(loop->run_context->pool, &rerun.job,
                                                              rerun.device);
    return count;
}

static void pace_reruns(struct loop *loop, double now)
{
    if (loop->closing) {
        submit_reruns(loop, INT32_MAX);
        return;
    }
    if (confirm_is_busy(&loop->confirmer))
        return;
    if (loop->batch_began > 0) {
        double took = now - loop->batch_began;
        loop->next_batch = now + MAX(CONFIRM_PAUSE_SECONDS, took / CONFIRM_SHARE);
        loop->batch_began = 0;
    }
    bool ending = loop->deadline > 0 && now > loop->deadline - CONFIRM_PAUSE_SECONDS;
    if (now >= loop->next_batch && !ending && submit_reruns(loop, CONFIRM_BATCH) > 0)
        loop->batch_began = now;
}

static enum source_answer next_job(void *context, int device, enum build build, struct job *job)
{
    struct loop *loop = context;
    if (loop->closing)
        return SOURCE_DONE;
    double now = clock_seconds();
    enum source_answer answer = SOURCE_WAIT;
    if (loop->under_way && loop->deadline > 0 && now >= loop->deadline) {
        job_source_stop_choosing(loop->source);
        loop->state.activity = "finishing the last jobs";
    } else if (run_triage_next(loop->triage, now - loop->began, device, build, job, &answer)) {
        return answer;
    }
    if (!loop->source_failed)
        loop->source_failed =
            !job_source_next(loop->source, device, build, job, &answer, &loop->source_error);
    loop->under_way |= answer == SOURCE_JOB || answer == SOURCE_PINNED;
    return loop->source_failed ? SOURCE_WAIT : answer;
}

static void describe_company(const struct loop *loop, const struct job *job, int device,
                             const struct trial *trial, struct text *company)
{
    if (strcmp(trial->error_class, CLASS_COMPANY) != 0) {
        if (!job->timed)
            job_source_describe_company(loop->source, job->tag, company);
        return;
    }
    const char *before = "in flight, likeliest first: ";
    const char *line = text_string(&run_context_device(loop->run_context, device)->company);
    for (; *line; line = strchr(line, '\n') + 1, before = "; ")
        text_printf(company, "%s%.*s", before, (int)strcspn(line, "\n"), line);
}

static void hear_failure(struct loop *loop, const struct job *job, int device,
                         const struct trial *trial, const struct finding_touch *touch)
{
    struct confirm_failure failure =
        run_context_failure(loop->run_context, touch->finding, &job->conv, trial, device);
    if (touch->earlier == 0) {
        loop->state.finding_count++;
        progress_add_finding(&loop->progress, touch->finding, &job->conv, trial, failure.expected);
        /* The extent of a known failure is known. */
        if (loop->setup.source.search && !failure.expected)
            search_note_finding(loop->setup.source.search, &job->conv, trial);
    }
    if (confirm_wants(&loop->confirmer, &failure)) {
        struct text company = {0};
        describe_company(loop, job, device, trial, &company);
        confirm_add(&loop->confirmer, &failure, text_string(&company));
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

static bool hear_rerun(struct loop *loop, const struct job *job, const struct job_result *result,
                       struct error *error)
{
    int64_t finding;
    const struct trial *trial = confirm_finish(&loop->confirmer, job->tag, result, &finding);
    pace_reruns(loop, clock_seconds());
    return !trial ||
           recorder_add_rerun(loop->run_context->recorder, finding, job,
                              run_context_device_number(loop->run_context, result->device), trial,
                              error);
}

static bool hear_result(void *context, const struct job *job, const struct job_result *result,
                        struct error *error)
{
    struct loop *loop = context;
    if (job->tag < 0)
        return hear_rerun(loop, job, result, error) && store_confirmations(loop, error);

    run_triage_hear(loop->triage, job, result);
    if (job->probe)
        return true;
    if (!run_context_record(loop->run_context, job_source_chosen(loop->source, job->tag), result,
                            &loop->touched, error))
        return false;
    count_trials(&loop->state, result);
    if (loop->setup.guide)
        guide_hear(loop->setup.guide, &job->conv, result);
    if (loop->setup.source.slow_plans)
        slow_plans_hear(loop->setup.source.slow_plans, &job->conv, result);
    for (size_t i = 0; i < loop->touched.count; i++) {
        const struct finding_touch *touch = &loop->touched.items[i];
        hear_failure(loop, job, result->device, &result->trials.items[touch->trial], touch);
    }
    job_source_finish(loop->source, job->tag, result);
    return store_confirmations(loop, error);
}

static void observe(struct loop *loop, double now)
{
    struct progress_state *state = &loop->state;
    state->elapsed = now - loop->origin;
    state->device_count = pool_device_count(loop->run_context->pool);
    for (size_t i = 0; i < state->device_count; i++) {
        const struct pool_device *device = pool_device(loop->run_context->pool, i);
        if (device->retired && !state->devices[i].retired) {
            job_source_retire(loop->source, device->device);
            confirm_retire_device(&loop->confirmer, device->device);
        }
        state->devices[i].device = device->device;
        state->devices[i].retired = device->retired;
        state->devices[i].faults = device->faults;
        state->devices[i].oldest_seconds = device->oldest_seconds;
        state->devices[i].still_seconds = device->still_seconds;
    }
    for (enum build build = 0; build < BUILD_COUNT; build++)
        state->cases[build] = job_source_cases(loop->source, build);
    if (run_context_environment(loop->run_context, DEVICE_ANY)->precompiled_only)
        state->cases[BUILD_RUNTIME] = -1;
}

static void save_place(struct loop *loop)
{
    struct text place = {0};
    job_source_save(loop->source, &place);
    recorder_set_progress(loop->run_context->recorder, text_string(&place),
                          clock_seconds() - loop->origin);
    text_free(&place);
}

static bool save_examples(const struct loop *loop, struct error *error)
{
    return !loop->setup.guide ||
           store_save_examples(loop->run_context->store,
                               run_context_environment(loop->run_context, DEVICE_ANY),
                               loop->setup.guide, error);
}

static bool tick(void *context, struct error *error)
{
    struct loop *loop = context;
    if (loop->source_failed) {
        *error = loop->source_error;
        return false;
    }
    double now = clock_seconds();
    observe(loop, now);
    pace_reruns(loop, now);
    progress_update(&loop->progress, &loop->state, now);
    save_place(loop);
    if (now >= loop->next_save) {
        loop->next_save = now + SAVE_DEVICES_SECONDS;
        if (!run_context_save(loop->run_context, error) || !save_examples(loop, error))
            return false;
    }
    return store_confirmations(loop, error) && run_triage_tick(loop->triage, error) &&
           recorder_tick(loop->run_context->recorder, error);
}

/* The device of the pool that has this number in the run, or else `otherwise`. */
static int find_device(const struct run_context *run_context, int number, int otherwise)
{
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++)
        if (pool_device(run_context->pool, i)->started && run_context->numbers[i] == number)
            return pool_device(run_context->pool, i)->device;
    return otherwise;
}

static bool restore(struct loop *loop, const struct run *run, struct error *error)
{
    struct run_context *run_context = loop->run_context;
    struct run_counts counts = {0};
    finding_list findings = {0};
    /* The end of its first budget dropped some jobs, which a finite run must not be left without.
     */
    bool extended = run->state == RUN_DONE && loop->setup.total_cases >= 0 &&
                    loop->setup.budget_seconds > run->spent_seconds;
    bool ok = job_source_restore(loop->source, run_context->store, run, extended, error) &&
              store_read_counts(run_context->store, run->id, &counts, error) &&
              store_read_findings(run_context->store, run->id, &findings, error);
    for (enum status status = 0; ok && status < STATUS_COUNT; status++)
        loop->state.counts[status] = counts.trials[status];
    loop->state.finding_count = (int64_t)findings.count;
    loop->under_way = counts.cases > 0;
    loop->origin -= run->spent_seconds;

    int any_device = run_context_environment(run_context, DEVICE_ANY)->device;
    for (size_t i = 0; ok && i < findings.count; i++) {
        struct finding *finding = &findings.items[i];
        finding->example_device = find_device(run_context, finding->example_device, any_device);
        finding->only_device = find_device(run_context, finding->only_device, DEVICE_ANY);
        confirm_restore(&loop->confirmer, finding);
    }
    ok = ok && (findings.count == 0 || run_triage_load(loop->triage, error));
    free(findings.items);
    return ok;
}

static bool prepare(struct loop *loop, const struct loop_setup *setup, struct error *error)
{
    double now = clock_seconds();
    struct run_context *run_context = setup->run_context;
    loop->setup = *setup;
    loop->run_context = run_context;
    loop->source = job_source_open(&setup->source, run_context->pool, run_context->recorder);
    loop->state.budget = setup->budget_seconds;
    loop->state.total_cases = setup->total_cases;
    loop->origin = loop->began = now;
    loop->next_batch = now + CONFIRM_PAUSE_SECONDS;
    for (size_t i = 0; i < pool_device_count(run_context->pool); i++) {
        const struct pool_device *device = pool_device(run_context->pool, i);
        confirm_add_device(&loop->confirmer, device->device, device->environment.gpu);
    }
    loop->triage =
        run_triage_open(run_context, recorder_run(run_context->recorder), &setup->triage);
    if (setup->resumed && !restore(loop, setup->resumed, error))
        return false;
    if (setup->budget_seconds > 0)
        loop->deadline = MAX(now, loop->origin + setup->budget_seconds);
    observe(loop, now);
    progress_open(&loop->progress, stderr, terminal_is_live(stderr), &loop->state, now);
    return true;
}

static enum pool_outcome run_pool(struct loop *loop, const struct pool_source *source, double until,
                                  struct error *error)
{
    struct pool *pool = loop->run_context->pool;
    enum pool_outcome outcome = pool_run(pool, source, until, error);
    observe(loop, clock_seconds());
    for (size_t i = 0; i < pool_device_count(pool); i++) {
        const struct pool_device *device = pool_device(pool, i);
        if (device->stall.length > 0)
            ARRAY_PUSH(&loop->effort.stalls,
                       (struct stall){device->device, memory_copy_string(device->stall.data)});
    }
    return outcome;
}

static enum pool_outcome run_jobs(struct loop *loop, const struct pool_source *source,
                                  struct error *error)
{
    struct effort *effort = &loop->effort;
    struct progress_state before = loop->state;
    double began = clock_seconds();
    double until =
        loop->deadline > 0 ? loop->deadline + allow(&finishing, loop->setup.budget_seconds) : 0;
    enum pool_outcome outcome = run_pool(loop, source, until, error);
    effort->sweeping_seconds = clock_seconds() - began;
    for (enum build build = 0; build < BUILD_COUNT; build++)
        effort->cases = MAX(effort->cases, loop->state.cases[build] - before.cases[build]);
    for (size_t i = 0; i < loop->state.device_count; i++)
        effort->judged += loop->state.devices[i].judged;
    if (outcome != POOL_TIME_UP)
        return outcome;

    /* Which jobs the end catches is chance. They must not look like work that is missing. */
    effort->cut_short = job_source_unfinished(loop->source);
    return recorder_drop_pending(loop->run_context->recorder, error) ? POOL_DONE : POOL_FAILED;
}

static enum pool_outcome run_last_reruns(struct loop *loop, const struct pool_source *source,
                                         struct error *error)
{
    double budget = loop->setup.budget_seconds;
    double began = clock_seconds();
    double until = began + (budget > 0 ? allow(&confirming, budget) : confirming.most);
    loop->closing = true;
    loop->state.activity = "confirming findings";
    confirm_abandon(&loop->confirmer);
    enum pool_outcome outcome = POOL_DONE;
    while (outcome == POOL_DONE && submit_reruns(loop, INT32_MAX) > 0) {
        outcome = run_pool(loop, source, until, error);
        loop->effort.confirming_seconds = clock_seconds() - began;
    }
    if (outcome == POOL_FAILED || outcome == POOL_INTERRUPTED)
        return outcome;
    confirm_conclude(&loop->confirmer);
    if (!store_confirmations(loop, error))
        return POOL_FAILED;
    return outcome == POOL_HUNG ? POOL_HUNG : POOL_DONE;
}

static void show_triage(void *context)
{
    struct loop *loop = context;
    observe(loop, clock_seconds());
    progress_update(&loop->progress, &loop->state, clock_seconds());
}

/* A run that stopped early runs no more probes, but keeps what triage has learned. */
static enum pool_outcome finish_triage(struct loop *loop, enum pool_outcome outcome,
                                       struct error *error)
{
    double budget = loop->setup.budget_seconds;
    double began = clock_seconds();
    loop->state.activity = "sorting failures into defects";
    if (outcome == POOL_DONE)
        outcome = run_triage_probe(loop->triage,
                                   began + (budget > 0 ? allow(&triaging, budget) : triaging.most),
                                   show_triage, loop, error);
    struct error later;
    bool stored = run_triage_finish(loop->triage, NULL, outcome == POOL_FAILED ? &later : error);
    loop->effort.probes = run_triage_progress(loop->triage).probes;
    loop->effort.triage_seconds = clock_seconds() - began;
    return stored ? outcome : POOL_FAILED;
}

enum pool_outcome loop_run(struct loop *loop, const struct loop_setup *setup, struct effort *effort,
                           struct error *error)
{
    if (!prepare(loop, setup, error))
        return POOL_FAILED;
    struct pool_source source = {loop, next_job, hear_result, tick};
    enum pool_outcome outcome = run_jobs(loop, &source, error);
    if (outcome == POOL_DONE)
        outcome = run_last_reruns(loop, &source, error);
    save_place(loop);
    if (outcome != POOL_FAILED && !save_examples(loop, error))
        outcome = POOL_FAILED;
    outcome = finish_triage(loop, outcome, error);
    progress_erase(&loop->progress);
    *effort = loop->effort;
    return outcome;
}
