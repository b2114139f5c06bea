#include "triage/triage.h"

#include "triage/removal.h"
#include "triage/retract.h"
#include "triage/task.h"

#include <stdlib.h>
#include <string.h>

enum {
    TASKS_MAX = 24,
    DONORS_KEPT = 192,
    CHECKS_QUEUED_MAX = 256,
    STRAY_CRASHES_MAX = 3, /* for all probes together, when no crash may be studied */
};

struct triage {
    struct triage_setup setup;
    struct triage_context context;
    struct triage_backlog backlog;
    task_list tasks;
    triage_trial_list checks; /* waiting for a task */
    refutation_list refutations;

    int64_t cases_seen, last_id;
    int64_t pruned_revision, offered_revision; /* of the set, when each was last done */
    int crashes;
    bool may_advance;        /* something has happened since the tasks last ran */
    bool unchecked_triggers; /* one was learned since the run's passes were last given */
    bool held, stopped;
};

int triage_crash_limit(const struct triage_setup *setup)
{
    return MAX(setup->max_crashes, STRAY_CRASHES_MAX);
}

struct triage *triage_create(const struct triage_setup *setup)
{
    struct triage *triage = memory_allocate(1, sizeof *triage);
    triage->setup = *setup;
    triage->context.cheap_cost = setup->cheap_cost;
    triage->context.ops = setup->ops;
    triage->stopped = !setup->probing;
    for (size_t i = 0; setup->known && i < setup->known->count; i++) {
        if (setup->known->items[i].basis == BASIS_RULE)
            continue;
        struct tracked_defect *entry = tracked_defect_create(defect_copy(&setup->known->items[i]));
        entry->is_entry = true;
        defect_set_add(&triage->context.set, entry);
    }
    return triage;
}

void triage_free(struct triage *triage)
{
    if (!triage)
        return;
    while (triage->tasks.count > 0)
        task_list_remove(&triage->tasks, 0);
    free(triage->tasks.items);
    free(triage->checks.items);
    free(triage->refutations.items);
    free(triage->context.donors.items);
    free(triage->context.devices.items);
    defect_set_free(&triage->context.set);
    backlog_free(&triage->backlog);
    free(triage);
}

void triage_set_devices(struct triage *triage, const int *devices, size_t count)
{
    triage->context.devices.count = 0;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&triage->context.devices, devices[i]);
}

void triage_restore(struct triage *triage, const struct defect *defect, const char *widens)
{
    struct defect_set *set = &triage->context.set;
    struct tracked_defect *tracked = tracked_defect_create(defect_copy(defect));
    for (size_t i = 0; widens && i < set->defects.count && !tracked->widens; i++)
        if (set->defects.items[i]->is_entry &&
            strcmp(set->defects.items[i]->defect.name, widens) == 0)
            tracked->widens = set->defects.items[i];
    defect_set_add(set, tracked);
}

void triage_hold(struct triage *triage, bool held)
{
    triage->may_advance |= held != triage->held;
    triage->held = held;
}

void triage_add_case(struct triage *triage, const struct conv_case *conv)
{
    struct triage_context *context = &triage->context;
    int64_t place = random_below(&triage->backlog.random, ++triage->cases_seen);
    context->ops |= 1U << conv->op | 1U << case_operation(conv);
    if (context->donors.count < DONORS_KEPT)
        ARRAY_PUSH(&context->donors, *conv);
    else if (place < DONORS_KEPT)
        context->donors.items[place] = *conv;
}

static bool is_costly(const struct triage *triage, const struct triage_trial *failure)
{
    return tester_make(NULL, NULL, failure, triage->context.cheap_cost).costly;
}

/* A defect's first failures are all tested, and ever fewer after them, so that the tests are spread
 * over a run of any length. */
static bool is_due_for_check(struct tracked_defect *tracked, bool costly)
{
    enum { ALWAYS_CHECKED = 12 };
    if (++tracked->failures < tracked->next_check)
        return false;
    tracked->next_check = costly                               ? 16 * tracked->failures
                          : tracked->failures < ALWAYS_CHECKED ? 0
                                                               : tracked->failures * 5 / 4;
    return true;
}

static void consider_check(const struct open_failure *failure, void *context)
{
    struct triage *triage = context;
    const struct triage_trial *trial = &failure->trial;
    struct tracked_defect *tracked = defect_set_find(&triage->context.set, trial);
    bool costly = is_costly(triage, trial);
    tracked->met = true;
    if (failure->engine_only || !is_due_for_check(tracked, costly) || failure->excused)
        return;
    /* Compiling again is affordable now and then; a crash or a very large case is not. */
    struct triage_trial shipped = *trial;
    shipped.plan.build = BUILD_PRECOMPILED;
    if (tracked_defect_has_trigger(tracked) && !tracked->defect.unsafe &&
        trial->status != STATUS_HANG && !is_costly(triage, &shipped) &&
        triage->checks.count < CHECKS_QUEUED_MAX)
        ARRAY_PUSH(&triage->checks, *trial);
}

static bool may_study_crash(const struct triage *triage)
{
    return triage->crashes < triage->setup.max_crashes * 3 / 4;
}

static bool must_not_rerun(const struct triage *triage, const struct triage_trial *failure)
{
    return failure->status == STATUS_HANG || failure->in_company ||
           (triage_trial_crashed(failure) && !may_study_crash(triage));
}

static void add_failure(struct triage *triage, const struct open_failure *failure)
{
    const struct triage_trial *trial = &failure->trial;
    struct tracked_defect *found = defect_set_find(&triage->context.set, trial);
    if (found)
        found->met = true;
    if (!triage->setup.probing)
        return;
    if (must_not_rerun(triage, trial)) {
        bool was_rerun = trial->in_company && trial->status == STATUS_CRASH; /* by the pool */
        if (!found && !failure->engine_only)
            defect_set_add_unprobed(&triage->context.set, trial,
                                    was_rerun ? BASIS_UNREPRODUCED : BASIS_STORED, false);
    } else if (!found ||
               (found->defect.basis == BASIS_UNREPRODUCED && is_due_for_check(found, true))) {
        backlog_add_failure(&triage->backlog, failure);
    } else if (found->defect.basis != BASIS_UNREPRODUCED) {
        consider_check(failure, triage);
    }
    triage->may_advance = true;
}

void triage_add_trial(struct triage *triage, const struct triage_trial *trial, bool excused)
{
    if (trial->status != STATUS_PASS) {
        add_failure(triage, &(struct open_failure){*trial, .excused = excused});
    } else if (!triage->stopped) {
        bool retracted = retract_contradicted(&triage->context.set, trial);
        triage->backlog.overflowed |= retracted;
        backlog_add_pass(&triage->backlog, trial, retracted);
    }
}

/* Returns whether it is done. */
static bool check_by_removal(struct triage *triage, struct triage_task *task)
{
    triage_trial_list failing = {0};
    bool done =
        removal_check(&triage->context, &task->log, &task->failure, &triage->refutations, &failing);
    for (size_t i = 0; done && i < failing.count; i++)
        add_failure(triage, &(struct open_failure){.trial = failing.items[i]});
    free(failing.items);
    return done;
}

static bool may_start(const struct open_failure *failure, void *context)
{
    const struct triage *triage = context;
    return (!triage->held || triage_trial_crashed(&failure->trial)) &&
           task_list_admits(&triage->tasks, failure, is_costly(triage, &failure->trial));
}

static bool may_probe(const struct open_failure *failure, void *context)
{
    const struct triage *triage = context;
    const struct triage_trial *trial = &failure->trial;
    return may_start(failure, context) && !defect_set_endangers(&triage->context.set, &trial->conv,
                                                                &trial->plan, trial->cudnn_version);
}

static struct triage_task *add_task(struct triage *triage, const struct triage_trial *failure)
{
    struct triage_task *task = memory_allocate(1, sizeof *task);
    task->id = ++triage->last_id;
    task->failure = *failure;
    task->costly = is_costly(triage, failure);
    task->log.limit = (struct probe_effort){.seconds = 10, .judged = 64, .crashes = 1};
    ARRAY_PUSH(&triage->tasks, task);
    return task;
}

static bool start_task(struct triage *triage)
{
    if (triage->stopped || triage->tasks.count >= TASKS_MAX)
        return false;
    const struct open_failure *open = backlog_choose(&triage->backlog, may_probe, triage);
    if (!open && triage->tasks.count == 0) /* the rest can only join what has been learned */
        open = backlog_choose(&triage->backlog, may_start, triage);
    if (open && must_not_rerun(triage, &open->trial)) {
        defect_set_add_unprobed(&triage->context.set, &open->trial, BASIS_STORED, false);
    } else if (open) {
        struct triage_task *task = add_task(triage, &open->trial);
        task->investigation =
            investigation_begin(&triage->context, &task->log, &task->failure, open->engine_only,
                                backlog_samples(&triage->backlog, &task->failure));
    } else if (triage->checks.count > 0 && !triage->held && triage->tasks.count < TASKS_MAX / 2) {
        add_task(triage, &triage->checks.items[--triage->checks.count]);
    } else {
        return false;
    }
    return true;
}

static bool step_task(struct triage *triage, struct triage_task *task)
{
    if (task->log.waiting > 0)
        return false;
    if (!task->investigation)
        return check_by_removal(triage, task);
    int merges = triage->context.set.merges;
    bool done = investigation_step(task->investigation);
    triage->backlog.overflowed |= triage->context.set.merges > merges;
    if (!done)
        return false;
    backlog_count_try(&triage->backlog, &task->failure);
    const triage_trial_list *elsewhere = &task->investigation->elsewhere;
    for (size_t i = 0; i < elsewhere->count; i++)
        add_failure(triage, &(struct open_failure){elsewhere->items[i], .engine_only = true});
    triage->pruned_revision = -1;
    triage->unchecked_triggers |= task->investigation->learning.exact;
    if (!triage->stopped)
        triage->backlog.overflowed |= retract_distorted(&triage->context.set, &task->failure);
    return true;
}

static void advance(struct triage *triage)
{
    while (triage->may_advance) {
        triage->may_advance = false;
        for (size_t i = triage->tasks.count; i-- > 0;) {
            if (step_task(triage, triage->tasks.items[i]))
                task_list_remove(&triage->tasks, i);
        }
        if (triage->pruned_revision != triage->context.set.revision)
            backlog_prune(&triage->backlog, &triage->context.set, consider_check, triage);
        triage->pruned_revision = triage->context.set.revision;
        triage->may_advance |= start_task(triage);
    }
}

static bool has_device(const struct triage *triage, int device)
{
    for (size_t i = 0; i < triage->context.devices.count; i++)
        if (triage->context.devices.items[i] == device)
            return true;
    return false;
}

/* A tag is a task's id, and below it the number of the probe. */
enum { TAG_SHIFT = 24 };

bool triage_next(struct triage *triage, int device, enum build build, struct job *job, bool *pinned)
{
    advance(triage);
    for (size_t i = 0; i < triage->tasks.count; i++) {
        struct triage_task *task = triage->tasks.items[i];
        size_t entry;
        if (!probe_log_next(&task->log, build, &entry))
            continue;
        int wanted = task->log.entries.items[entry].request.device;
        *pinned = has_device(triage, wanted);
        if (*pinned && wanted != device)
            continue;
        *job = probe_log_send(&task->log, entry);
        job->tag = task->id << TAG_SHIFT | (int64_t)entry;
        return true;
    }
    return false;
}

/* A trigger that was never tested would be a guess, so its failure stays open for a later triage.
 * If probes `faulted`, a crash keeps what it has, since a later triage would get no further. */
static void stop(struct triage *triage, bool faulted)
{
    triage->stopped = triage->may_advance = true;
    for (size_t i = triage->tasks.count; i-- > 0;) {
        struct triage_task *task = triage->tasks.items[i];
        bool untested = task->investigation && task->investigation->step < INVESTIGATE_MERGE;
        if (untested && !(faulted && triage_trial_crashed(&task->failure)))
            task_list_remove(&triage->tasks, i);
        else
            probe_log_close(&task->log);
    }
}

void triage_finish(struct triage *triage, int64_t tag, const struct job_result *result)
{
    bool hung = false;
    for (size_t i = 0; i < result->trials.count; i++) {
        triage->crashes += trial_crashed(&result->trials.items[i]);
        hung |= result->trials.items[i].status == STATUS_HANG;
    }
    for (size_t i = 0; i < triage->tasks.count; i++) {
        struct probe_log *log = &triage->tasks.items[i]->log;
        if (triage->tasks.items[i]->id == tag >> TAG_SHIFT) {
            probe_log_answer(log, (size_t)tag & ((1U << TAG_SHIFT) - 1), result);
            triage->may_advance |= log->waiting == 0;
        }
    }
    if (hung || triage->crashes >= triage_crash_limit(&triage->setup))
        stop(triage, true);
}

void triage_resend(struct triage *triage)
{
    triage->may_advance = true;
    for (size_t i = 0; i < triage->tasks.count; i++)
        probe_log_resend(&triage->tasks.items[i]->log);
}

bool triage_is_idle(struct triage *triage)
{
    advance(triage);
    return triage->tasks.count == 0;
}

enum triage_wish triage_take_wish(struct triage *triage)
{
    int64_t revision = triage->context.set.revision;
    if (triage->stopped || task_list_has_cheap(&triage->tasks))
        return WISH_NOTHING;
    if (triage->backlog.overflowed && revision != triage->offered_revision) {
        triage->backlog.overflowed = false;
        triage->offered_revision = revision;
        return WISH_FAILURES;
    }
    if (!triage->unchecked_triggers || triage->tasks.count > 0)
        return WISH_NOTHING;
    triage->unchecked_triggers = false;
    return WISH_TRIALS;
}

void triage_conclude(struct triage *triage)
{
    stop(triage, false);
    triage_resend(triage);
    advance(triage);
}

const struct defect_set *triage_defects(const struct triage *triage)
{
    return &triage->context.set;
}

const struct tracked_defect *triage_explain(const struct triage *triage,
                                            const struct triage_trial *failure)
{
    return removal_explain(&triage->context.set, &triage->refutations, failure);
}
