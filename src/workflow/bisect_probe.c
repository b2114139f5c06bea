/* Answers the minimiser's questions by running jobs. */
#include "workflow/bisect_hunt.h"

#include "base/clock.h"
#include "base/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOTE_SECONDS = 5 };

const char *hunt_obstacle(const struct hunt *hunt)
{
    const struct bisect_options *options = hunt->options;
    if (hunt->lab.stop == POOL_INTERRUPTED)
        return "it was interrupted";
    if (hunt->lab.stop == POOL_HUNG)
        return "a plan hung, and --stop-on-hang was given";
    if (hunt->lab.stop != POOL_DONE)
        return "nothing more could be run";
    if (hunt->lab.hangs >= options->max_hangs)
        return "the hangs that --max-hangs allows are spent";
    if (hunt->crashes >= options->max_crashes)
        return "the crashes that --max-crashes allows are spent";
    bool has_result = hunt->failures.count > 0 || hunt->prober.seconds > 0;
    if (has_result && options->seconds > 0 && clock_seconds() - hunt->started > options->seconds)
        return "the time that --for allows is spent";
    return NULL;
}

const struct sighting *hunt_failure_of(const struct hunt *hunt, const struct conv_case *conv)
{
    size_t i = hunt->failures.count - 1;
    for (; i > 0; i--) {
        struct conv_case same = hunt->failures.items[i].conv;
        same.op = conv->op; /* a growing case is probed under several of these two */
        same.data = conv->data;
        if (case_equal(&same, conv))
            break;
    }
    return &hunt->failures.items[i];
}

static void note_progress(struct hunt *hunt, const struct conv_case *next)
{
    if (clock_seconds() < hunt->noted + NOTE_SECONDS)
        return;
    hunt->noted = clock_seconds();
    bool shrinking = hunt->options->goal != GOAL_GROWTH;
    const struct conv_case *shown = shrinking ? &hunt->bisection.original.conv : next;
    for (size_t i = 0; shrinking && i < hunt->failures.count; i++) {
        if (case_compare_size(&hunt->failures.items[i].conv, shown) < 0)
            shown = &hunt->failures.items[i].conv;
    }
    terminal_note("probe %zu, %s: %s", hunt->prober.answers.count,
                  shrinking ? "best so far" : "trying", case_format(shown).text);
}

static void note_other(struct hunt *hunt, const struct trial *trial)
{
    char name[PLAN_NAME_MAX + 16];
    snprintf(name, sizeof name, "%s %s", plan_family(trial->plan.name).name,
             status_name(trial->status));
    interner_add(&hunt->bisection.others, name, strlen(name), NULL);
}

/* What the trials of one case say. */
struct evidence {
    const struct sighting *failure; /* the worst of the kind that is sought */
    bool passes, fails_otherwise, unjudged;
    bool has_original_plan;
};

static bool is_the_bug(const struct hunt *hunt, const struct sighting *sighting)
{
    const struct trial *bug = &hunt->bisection.original.trial, *trial = &sighting->trial;
    if (hunt->options->goal == GOAL_GROWTH)
        return status_failed(trial->status) && !sighting->expected && hunt_wants(hunt, trial);
    /* A plan has many reasons to refuse, and smaller cases bring out others. */
    return trial->status == bug->status && sighting_is_of_family(sighting, bug->plan.name) &&
           (bug->status != STATUS_UNSUPPORTED || trial->error_code == bug->error_code);
}

static struct evidence weigh(struct hunt *hunt, const struct conv_case *conv,
                             const sighting_list *seen)
{
    struct evidence evidence = {0};
    for (size_t i = 0; i < seen->count; i++) {
        const struct sighting *sighting = &seen->items[i];
        const struct trial *trial = &sighting->trial;
        if (!case_equal(&sighting->conv, conv))
            continue;
        if (is_the_bug(hunt, sighting)) {
            if (!evidence.failure || sighting_compare(sighting, evidence.failure) < 0)
                evidence.failure = sighting;
        } else if (status_failed(trial->status)) {
            evidence.fails_otherwise = true;
            note_other(hunt, trial);
        }
        evidence.passes |= trial->status == STATUS_PASS;
        evidence.unjudged |= trial->status == STATUS_OOM || trial->status == STATUS_SKIPPED;
        evidence.has_original_plan |=
            strcmp(trial->plan.name, hunt->bisection.original.trial.plan.name) == 0;
    }
    return evidence;
}

static bool ends_worker(enum status status)
{
    return status == STATUS_HANG || status == STATUS_CRASH;
}

/* A job of the bug's family, or of its very plan. */
static struct job bug_job(const struct hunt *hunt, const struct conv_case *conv, bool by_name)
{
    const struct sighting *bug = &hunt->bisection.original;
    struct job job = {.selection.build = bug->trial.plan.build};
    if (by_name)
        job = lab_job_of(bug);
    else
        snprintf(job.selection.rule, sizeof job.selection.rule, "family=%s",
                 plan_family(bug->trial.plan.name).name);
    job.conv = *conv;
    job.repeats = hunt->bisection.setting.executions;
    job.alone = ends_worker(bug->trial.status);
    return job;
}

/* The library's knobs change with the shape, and the bug may need those that it had. Trying them
 * too is cheap unless they must be compiled. */
static bool wants_second_try(const struct hunt *hunt, struct evidence evidence)
{
    const struct plan *plan = &hunt->bisection.original.trial.plan;
    return !evidence.failure && !evidence.has_original_plan &&
           (hunt->unlisted || (strstr(plan->name, "_k") && plan->build == BUILD_PRECOMPILED));
}

/* Every knob setting of a family may end the worker, so there the original plan goes first, and
 * the rest run only if it does not fail. */
static void run_probes(struct hunt *hunt, const struct probe *probes, size_t count,
                       sighting_list *seen)
{
    const struct sighting *bug = &hunt->bisection.original;
    bool only_by_name = hunt->lab.named_exactly || bug->trial.status == STATUS_UNSUPPORTED;
    bool name_first = ends_worker(bug->trial.status) && strstr(bug->trial.plan.name, "_");
    struct job *jobs = memory_allocate(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i] = bug_job(hunt, &probes[i].conv, only_by_name || name_first);
    lab_run(&hunt->lab, jobs, count, bug->device, LAB_RESULTS, seen);
    size_t again = 0;
    for (size_t i = 0; i < count && !only_by_name; i++) {
        struct evidence evidence = weigh(hunt, &probes[i].conv, seen);
        if (name_first ? !evidence.failure && !evidence.fails_otherwise
                       : wants_second_try(hunt, evidence))
            jobs[again++] = bug_job(hunt, &probes[i].conv, !name_first);
    }
    lab_run(&hunt->lab, jobs, again, bug->device, LAB_RESULTS, seen);
    for (size_t i = 0; i < seen->count; i++)
        hunt->crashes += seen->items[i].trial.status == STATUS_CRASH;
    free(jobs);
}

static bool probe_bug(struct probe *probes, size_t count, double *seconds, void *context)
{
    struct hunt *hunt = context;
    if (hunt_obstacle(hunt))
        return false;
    note_progress(hunt, &probes[0].conv);
    double started = clock_seconds();
    sighting_list seen = {0};
    run_probes(hunt, probes, count, &seen);
    for (size_t i = 0; i < count; i++) {
        struct evidence evidence = weigh(hunt, &probes[i].conv, &seen);
        if (evidence.failure)
            ARRAY_PUSH(&hunt->failures, *evidence.failure);
        if (evidence.failure && evidence.failure->trial.plan.reach > hunt->reach)
            evidence.failure = NULL;
        probes[i].answer = evidence.failure                                   ? ANSWER_FAILS
                           : evidence.unjudged || hunt->lab.stop != POOL_DONE ? ANSWER_UNKNOWN
                           : evidence.fails_otherwise                         ? ANSWER_OTHER
                           : evidence.passes                                  ? ANSWER_PASSES
                                                                              : ANSWER_REFUSED;
    }
    free(seen.items);
    *seconds += clock_seconds() - started;
    return hunt->lab.stop == POOL_DONE;
}

static bool runs_one_at_a_time(const struct hunt *hunt)
{
    const struct pool_options *pool = &hunt->options->rig.pool;
    return pool->free_mib > 0 || pool->max_time_us > 0 ||
           ends_worker(hunt->bisection.original.trial.status);
}

void hunt_follow_bug(struct hunt *hunt, enum reach reach)
{
    const struct sighting *bug = &hunt->bisection.original;
    size_t lanes = (size_t)pool_lanes(hunt->lab.rig.pool, bug->trial.plan.build);
    double spent = hunt->prober.seconds;
    prober_free(&hunt->prober);
    hunt->reach = reach;
    hunt->prober = (struct prober){probe_bug, hunt, .width = 1, .scan_width = 1, .seconds = spent};
    if (runs_one_at_a_time(hunt))
        return;
    /* Guessing ahead pays only when a probe is mostly compilation, which lanes do side by side. */
    if (bug->trial.plan.build == BUILD_RUNTIME)
        hunt->prober.width = hunt->prober.scan_width = lanes;
    else
        hunt->prober.scan_width = MIN(2 * lanes, PROBE_BATCH_MAX);
}

/* A refusal has no trial of its own when no engine applies, so one stands in for it. */
static struct sighting refusal_of(const struct conv_case *conv, const sighting_list *seen)
{
    struct sighting refusal = {.conv = *conv, .device = DEVICE_ANY};
    refusal.trial = trial_make(&(struct plan){.name = PLAN_HEURISTICS}, STATUS_UNSUPPORTED);
    for (size_t i = seen->count; i-- > 0;) {
        if (case_equal(&seen->items[i].conv, conv))
            refusal = seen->items[i];
    }
    return refusal;
}

/* The answer for one op, under each kind of data that ran. */
static enum answer answer_growth(struct hunt *hunt, const struct input_case *input,
                                 const sighting_list *seen)
{
    bool runs = false, unjudged = hunt->lab.stop != POOL_DONE;
    struct conv_case conv = input->conv;
    for (conv.data = 0; conv.data < DATA_COUNT; conv.data++) {
        struct evidence evidence = weigh(hunt, &conv, seen);
        if (evidence.failure) {
            ARRAY_PUSH(&hunt->failures, *evidence.failure);
            return ANSWER_FAILS;
        }
        runs |= evidence.passes || evidence.fails_otherwise;
        unjudged |= evidence.unjudged;
    }
    if (hunt->lab.stop != POOL_DONE || (unjudged && !runs))
        return ANSWER_UNKNOWN;
    if (runs)
        return ANSWER_PASSES;
    ARRAY_PUSH(&hunt->failures, refusal_of(&input->conv, seen));
    return ANSWER_FAILS;
}

static bool probe_growth(struct probe *probes, size_t count, double *seconds, void *context)
{
    struct hunt *hunt = context;
    if (hunt_obstacle(hunt))
        return false;
    note_progress(hunt, &probes[0].conv);
    double started = clock_seconds();
    size_t ops = hunt->cases->cases.count;
    struct input_cases cases = {0};
    for (size_t i = 0; i < count * ops; i++) {
        struct input_case input = hunt->cases->cases.items[i % ops];
        input.conv = probes[i / ops].conv;
        input.conv.op = hunt->cases->cases.items[i % ops].conv.op;
        ARRAY_PUSH(&cases.cases, input);
    }
    sighting_list seen = {0};
    lab_survey_all(&hunt->lab, (struct survey){.cases = &cases, .repeats = LAB_REPEATS}, &seen);
    for (size_t i = 0; i < count; i++) {
        probes[i].answer = ANSWER_PASSES;
        for (size_t op = 0; op < ops && probes[i].answer != ANSWER_FAILS; op++) {
            enum answer answer = answer_growth(hunt, &cases.cases.items[i * ops + op], &seen);
            probes[i].answer = answer == ANSWER_PASSES ? probes[i].answer : answer;
        }
    }
    free(seen.items);
    free(cases.cases.items);
    *seconds += clock_seconds() - started;
    if (hunt->lab.hangs > 0) /* a batch could spend many hangs at once */
        hunt->prober.scan_width = 1;
    return hunt->lab.stop == POOL_DONE;
}

void hunt_follow_growth(struct hunt *hunt)
{
    size_t lanes = (size_t)pool_lanes(hunt->lab.rig.pool, BUILD_RUNTIME);
    hunt->prober = (struct prober){probe_growth, hunt, .width = 1,
                                   .scan_width = runs_one_at_a_time(hunt) ? 1 : lanes};
}
