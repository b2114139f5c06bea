#include "workflow/triage/run_triage.h"

#include "base/interrupt.h"
#include "defect/catalogue.h"
#include "workflow/triage/stored_triage.h"

#include <stdlib.h>
#include <string.h>

/* The probe_cost of a case that takes about a millisecond. */
static const double cheap_costs[TARGET_COUNT] = {[TARGET_CUDNN] = 1e7, [TARGET_HOST] = 4e4};

#define SWEEP_SHARE 0.25
#define HOLD_SECONDS 10.0 /* at the start of a sweep, while there is little to learn from */

struct run_triage {
    struct run_context *run_context;
    struct stored_triage stored;
    defect_list known;
    bool relearn;

    size_t devices;              /* that are not retired */
    double seconds[BUILD_COUNT]; /* that probes have had of them */
    int64_t probes, saved_revision;
    void (*show)(void *context);
    void *show_context;
};

double run_triage_cheap_cost(enum target_kind target)
{
    return cheap_costs[target];
}

static void set_devices(struct run_triage *triage)
{
    const struct pool *pool = triage->run_context->pool;
    int devices[DEVICES_MAX];
    size_t count = 0;
    for (size_t i = 0; i < pool_device_count(pool); i++)
        if (!pool_device(pool, i)->retired)
            devices[count++] = pool_device(pool, i)->device;
    if (count == triage->devices)
        return;
    triage->devices = count;
    triage_set_devices(triage->stored.triage, devices, count);
    triage_resend(triage->stored.triage); /* a retired device has dropped its probes */
}

static bool has_name(const defect_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].name && strcmp(list->items[i].name, name) == 0)
            return true;
    return false;
}

/* Probes must keep out of an unsafe entry even when all else is learned afresh. */
static void add_known(struct run_triage *triage, const struct defect *entry)
{
    if (!triage->relearn || entry->unsafe)
        ARRAY_PUSH(&triage->known, defect_copy(entry));
}

/* The catalogue names what it knows even when --expect does not ask it to excuse anything. */
static void list_known(struct run_triage *triage)
{
    const defect_list *expected = &triage->run_context->expected;
    defect_list catalogue = {0};
    catalogue_add_builtin(&catalogue, false);
    for (size_t i = 0; i < expected->count; i++)
        add_known(triage, &expected->items[i]);
    for (size_t i = 0; i < catalogue.count; i++)
        if (!has_name(expected, catalogue.items[i].name))
            add_known(triage, &catalogue.items[i]);
    defect_list_free(&catalogue);
}

struct run_triage *run_triage_open(struct run_context *run_context, int64_t run,
                                   const struct triage_options *options)
{
    const struct pool_options *pool = &run_context->options.pool;
    struct run_triage *triage = memory_allocate(1, sizeof *triage);
    *triage = (struct run_triage){run_context, .relearn = options->relearn};
    list_known(triage);
    const struct triage_setup setup = {
        &triage->known, run_triage_cheap_cost(pool->target), !options->off,
        .max_crashes = pool->stop_on_hang ? 0 : options->max_crashes};
    pool_limit_probe_crashes(run_context->pool, triage_crash_limit(&setup));
    triage->stored = (struct stored_triage){triage_create(&setup), run_context->store, run,
                                            &run_context->expected};
    triage->saved_revision = triage_defects(triage->stored.triage)->revision;
    set_devices(triage);
    return triage;
}

void run_triage_close(struct run_triage *triage)
{
    if (!triage)
        return;
    triage_free(triage->stored.triage);
    defect_list_free(&triage->known);
    free(triage);
}

static bool flush(const struct run_triage *triage, struct error *error)
{
    struct recorder *recorder = triage->run_context->recorder;
    return !recorder || recorder_flush(recorder, error);
}

bool run_triage_load(struct run_triage *triage, struct error *error)
{
    return (triage->relearn || stored_triage_restore(&triage->stored, &triage->known, error)) &&
           stored_triage_offer(&triage->stored, false, error);
}

/* One that a probe met while it studied something else, which is a defect too. Those that study a
 * crash run alone. */
static bool is_stray_crash(const struct job *probe, const struct trial *trial)
{
    return !probe->alone && trial_crashed(trial) && strcmp(trial->error_class, CLASS_COMPANY) != 0;
}

void run_triage_hear(struct run_triage *triage, const struct job *job,
                     const struct job_result *result)
{
    if (job->probe) {
        triage->probes++;
        triage->seconds[job->selection.build] += result->device_seconds;
        triage_finish(triage->stored.triage, job->tag, result);
    } else if (result->trials.count > 0) {
        triage_add_case(triage->stored.triage, &job->conv);
    }
    struct triage_trial trial = {
        job->conv, .device = result->device,
        .cudnn_version =
            run_context_environment(triage->run_context, result->device)->cudnn_version};
    for (size_t i = 0; i < result->trials.count; i++) {
        const struct trial *own = &result->trials.items[i];
        if (job->probe ? !is_stray_crash(job, own) : !status_judged(own->status))
            continue;
        trial.plan = own->plan;
        trial.status = own->status;
        trial.in_company = strcmp(own->error_class, CLASS_COMPANY) == 0;
        trial.fenced = trial_is_fence_fault(own);
        trial.needs_fence = detail_needs_fence(own->detail);
        stored_triage_add(&triage->stored, &trial, false);
    }
}

static bool next_probe(struct run_triage *triage, int device, enum build build, struct job *job,
                       enum source_answer *answer)
{
    bool pinned;
    if (!triage_next(triage->stored.triage, device, build, job, &pinned))
        return false;
    *answer = pinned ? SOURCE_PINNED : SOURCE_JOB;
    return true;
}

bool run_triage_next(struct run_triage *triage, double elapsed, int device, enum build build,
                     struct job *job, enum source_answer *answer)
{
    triage_hold(triage->stored.triage, elapsed < HOLD_SECONDS);
    return triage->seconds[build] < SWEEP_SHARE * elapsed * (double)triage->devices &&
           next_probe(triage, device, build, job, answer);
}

static void narrow_quarantines(struct pool *pool, const struct tracked_defect *tracked)
{
    const struct defect *defect = &tracked->defect;
    for (size_t i = 0; i < defect->sites.count; i++) {
        const struct site *site = &defect->sites.items[i];
        struct conv_case conv = defect->witness;
        struct text rule = {0};
        conv.op = site->op;
        text_append(&rule, defect->trigger.text);
        if (site->rule.text)
            text_printf(&rule, " & %s", site->rule.text);
        pool_narrow_quarantine(pool, &conv, site->family.name, rule.data);
        text_free(&rule);
    }
}

bool run_triage_tick(struct run_triage *triage, struct error *error)
{
    const struct defect_set *set = triage_defects(triage->stored.triage);
    set_devices(triage);
    for (size_t i = 0; i < set->defects.count && triage->run_context->recorder; i++) {
        const struct tracked_defect *tracked = set->defects.items[i];
        if (tracked->met && !tracked->retired && tracked->defect.trigger.text &&
            tracked->defect.statuses & STATUS_BIT(STATUS_CRASH))
            narrow_quarantines(triage->run_context->pool, tracked);
    }
    if (set->revision == triage->saved_revision)
        return true;
    triage->saved_revision = set->revision;
    return stored_triage_save(&triage->stored, error);
}

static enum source_answer source_next(void *triage, int device, enum build build, struct job *job)
{
    enum source_answer answer = SOURCE_DONE;
    next_probe(triage, device, build, job, &answer);
    return answer;
}

static bool source_finished(void *triage, const struct job *job, const struct job_result *result,
                            struct error *error)
{
    (void)error;
    run_triage_hear(triage, job, result);
    return true;
}

static bool grant_wish(struct run_triage *triage, enum triage_wish wish, struct error *error)
{
    return wish == WISH_NOTHING ||
           stored_triage_offer(&triage->stored, wish == WISH_FAILURES, error);
}

static bool source_tick(void *context, struct error *error)
{
    struct run_triage *triage = context;
    if (triage->show)
        triage->show(triage->show_context);
    return grant_wish(triage, triage_take_wish(triage->stored.triage), error) &&
           run_triage_tick(triage, error);
}

enum pool_outcome run_triage_probe(struct run_triage *triage, double until,
                                   void (*show)(void *context), void *context, struct error *error)
{
    const struct pool_source source = {triage, source_next, source_finished, source_tick};
    struct triage *logic = triage->stored.triage;
    triage->show = show;
    triage->show_context = context;
    triage_hold(logic, false);
    if (!flush(triage, error))
        return POOL_FAILED;
    enum pool_outcome outcome = POOL_DONE;
    while (outcome == POOL_DONE && !interrupt_signal()) {
        triage_resend(logic);
        if (triage_is_idle(logic)) {
            enum triage_wish wish = triage_take_wish(logic);
            if (wish == WISH_NOTHING)
                break;
            if (!grant_wish(triage, wish, error))
                return POOL_FAILED;
            continue;
        }
        int64_t probes = triage->probes;
        outcome = pool_run(triage->run_context->pool, &source, until, error);
        if (triage->probes == probes) /* no lane is left to take them */
            break;
    }
    return interrupt_signal() ? POOL_INTERRUPTED : outcome == POOL_TIME_UP ? POOL_DONE : outcome;
}

struct triage_progress run_triage_progress(const struct run_triage *triage)
{
    const struct defect_set *set = triage_defects(triage->stored.triage);
    struct triage_progress progress = {triage->probes, 0};
    for (size_t i = 0; i < set->defects.count; i++) {
        const struct tracked_defect *tracked = set->defects.items[i];
        progress.defects += (tracked->met || !tracked->is_entry) && !tracked->retired;
    }
    return progress;
}

bool run_triage_finish(struct run_triage *triage, defect_list *entries, struct error *error)
{
    triage_conclude(triage->stored.triage);
    if (!run_triage_tick(triage, error) || !flush(triage, error))
        return false;
    if (interrupt_signal() || (run_triage_progress(triage).defects == 0 && !triage->relearn))
        return true;
    int version = run_context_environment(triage->run_context, DEVICE_ANY)->cudnn_version;
    return stored_triage_assign(&triage->stored, version, entries, error);
}
