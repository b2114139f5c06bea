#include "triage/investigation.h"

#include "shrink/shrink.h"
#include "shrink/trade.h"
#include "triage/knobs.h"
#include "triage/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The most that one investigation may cost. Shrinking gets two thirds of it, since the trigger
 * says more than the last few elements of a witness do. */
enum {
    SECONDS_MAX = 24,
    PROBES_MAX = 6000,
    COMPILED_PROBES_MAX = 36,
    COMPILING_SECONDS_MAX = 9, /* a job is charged its seconds divided among the lanes */
    CRASHES_MAX = 15,          /* when it is a crash that is studied */
    STRAY_CRASHES_MAX = 3,     /* when it is not */
};

enum {
    FIRST_REPEATS = 8,
    RATE_REPEATS = 64,
    REPEATS_MAX = 256,
    SHRINK_WIDTH = 4,
    OTHER_ENGINE_CASES = 3,
};

struct investigation *investigation_begin(struct triage_context *context, struct probe_log *log,
                                          const struct triage_trial *failure, bool engine_only,
                                          sample_list stored)
{
    struct investigation *investigation = memory_allocate(1, sizeof *investigation);
    size_t donors = context->donors.count;
    bool compiles = failure->plan.build == BUILD_RUNTIME;
    *investigation = (struct investigation){
        .failure = *failure,
        .context = context,
        .engine_only = engine_only,
        .tester = tester_make(log, &context->set, failure, context->cheap_cost),
        .limit = {compiles ? COMPILING_SECONDS_MAX : SECONDS_MAX,
                  compiles ? COMPILED_PROBES_MAX : PROBES_MAX,
                  triage_trial_crashed(failure) ? CRASHES_MAX : STRAY_CRASHES_MAX},
        .learning = {.witness = failure->conv, .stored = stored},

        /* A step that is run again must ask for the same probes, so its donors may not change. */
        .donors = memory_allocate(donors + 1, sizeof *investigation->donors),
    };
    for (size_t i = 0; i < donors; i++)
        investigation->donors[i] = context->donors.items[i];
    investigation->learning.sampler =
        (struct sampler){investigation->donors, donors, context->cheap_cost, .random = {0}};
    if (failure->fenced)
        trigger_add(&investigation->plan_conditions, RULE_FENCED);
    const struct probe_effort *limit = &investigation->limit;
    log->limit = (struct probe_effort){limit->seconds * 2 / 3, limit->judged * 2 / 3,
                                       limit->crashes * 2 / 3};
    return investigation;
}

void investigation_free(struct investigation *investigation)
{
    if (!investigation)
        return;
    free(investigation->elsewhere.items);
    free(investigation->learning.stored.items);
    free(investigation->learning.samples.items);
    free(investigation->donors);
    trigger_free(&investigation->learning.trigger);
    trigger_free(&investigation->plan_conditions);
    tracked_defect_free(investigation->learned);
    free(investigation);
}

/* Each step returns the one to take next, which is itself while it waits for probes. */

static enum investigation_step try_known_triggers(struct investigation *investigation)
{
    const struct tester *tester = &investigation->tester;
    bool merged =
        merge_engine(&investigation->context->set, tester, investigation->learning.sampler);
    if (!tester_is_ready(tester))
        return INVESTIGATE_ENGINE;
    return merged || investigation->engine_only ? INVESTIGATE_DONE : INVESTIGATE_REPRODUCE;
}

/* For an engine that may not be run: a learned trigger that parts its stored failures from its
 * stored passes without a slip is taken to be theirs. */
static bool merge_by_stored_trials(struct investigation *investigation)
{
    const struct triage_trial *failure = &investigation->failure;
    const sample_list *stored = &investigation->learning.stored;
    struct defect_set *set = &investigation->context->set;
    size_t failures = samples_count_inside(stored, &(struct trigger){0}, true);
    for (size_t i = 0; i < set->defects.count; i++) {
        struct tracked_defect *tracked = set->defects.items[i];
        struct subject subject = triage_subject(failure);
        if (tracked->is_entry || tracked->retired || tracked->defect.basis != BASIS_EXACT ||
            !(tracked->defect.statuses & STATUS_BIT(failure->status)) ||
            rule_match(&tracked->defect.trigger, &subject) != MATCH_YES ||
            samples_count_inside(stored, &tracked->trigger, true) < failures ||
            samples_count_inside(stored, &tracked->trigger, false) > 0)
            continue;
        defect_add_site(&tracked->defect, &failure->conv, failure->plan.name);
        set->revision++;
        return true;
    }
    return false;
}

static enum investigation_step give_up(struct investigation *investigation, enum basis basis)
{
    if (basis == BASIS_STORED && !investigation->intermittent &&
        merge_by_stored_trials(investigation))
        return INVESTIGATE_DONE;
    defect_set_add_unprobed(&investigation->context->set, &investigation->failure, basis,
                            investigation->intermittent);
    return INVESTIGATE_DONE;
}

/* Enough for a failing case to pass them all once in 100,000 probes, even if the true rate is well
 * under the measured one. Without that, shrinking would follow the noise. */
static int repeats_for(const struct probe_failure *failure)
{
    double rate = 0.6 * failure->failures / failure->executions;
    return (int)ceil(log(1e-5) / log(1 - rate));
}

static enum investigation_step reproduce(struct investigation *investigation)
{
    struct tester *tester = &investigation->tester, exact = *tester;
    enum status status = tester->failure.status;
    if (triage_trial_crashed(&tester->failure)) /* the pool has reproduced it already */
        return INVESTIGATE_KNOBS;
    bool large = tester->costly && tester->failure.plan.build != BUILD_RUNTIME;
    exact.scope = PROBE_PLAN;
    exact.repeats = large ? 2 : FIRST_REPEATS;
    struct probe_reply reply = tester_run(&exact, &tester->failure.conv);
    const struct probe_failure *seen = reply_find(&reply, status_kind(status));
    bool steady = seen && (seen->failures >= seen->executions || status >= STATUS_UNSTABLE);
    if (!steady && !large && tester_is_ready(tester)) {
        exact.repeats = RATE_REPEATS;
        reply = tester_run(&exact, &tester->failure.conv);
        seen = reply_find(&reply, status_kind(status));
    }
    if (!tester_is_ready(tester))
        return INVESTIGATE_REPRODUCE;
    if (!seen && probe_log_is_spent(tester->log))
        return INVESTIGATE_DONE;
    if (!seen)
        return give_up(investigation, reply.unjudged ? BASIS_STORED : BASIS_UNREPRODUCED);
    tester->failure.status = seen->status;
    investigation->intermittent = !steady;
    if (!steady)
        tester->repeats = repeats_for(seen);
    return tester->repeats > REPEATS_MAX || (large && !steady)
               ? give_up(investigation, BASIS_STORED)
               : INVESTIGATE_KNOBS;
}

static enum investigation_step find_knobs(struct investigation *investigation)
{
    return knobs_step(&investigation->tester, &investigation->plan_conditions) ? INVESTIGATE_SHRINK
                                                                               : INVESTIGATE_KNOBS;
}

static bool ask_tester(struct probe *probes, size_t count, double *seconds, void *tester)
{
    *seconds = 0;
    for (size_t i = 0; i < count; i++)
        probes[i].answer = tester_ask(tester, &probes[i].conv);
    return tester_is_ready(tester);
}

/* Takes the grammar's default for a setting, if the failure does not need the other. Not for the
 * layout: in a small case the two can be the same in memory. */
static void simplify(struct prober *prober, enum feature feature, int64_t value,
                     struct conv_case *conv)
{
    struct variants variants = feature_set(feature, conv, value);
    struct probe probe = {.conv = variants.count > 0 ? variants.items[0] : *conv};
    if (variants.count > 0 && prober_find_failure(prober, &probe, 1, 1) == 0)
        *conv = probe.conv;
}

static enum investigation_step shrink(struct investigation *investigation)
{
    struct tester *tester = &investigation->tester;
    size_t width = tester->costly ? 1 : SHRINK_WIDTH;
    struct prober prober = {ask_tester, tester, .width = width, .scan_width = width};
    struct conv_case conv = tester->failure.conv, before;
    prober_assume(&prober, &conv, ANSWER_FAILS);
    if (triage_trial_crashed(&tester->failure))
        conv = shrink_leap(&prober, &conv);
    do {
        conv = before = shrink_case(&prober, &conv, SHRINK_EVERYTHING);
        simplify(&prober, FEATURE_DATA, DATA_EXACT, &conv);
        if (!tester->costly)
            simplify(&prober, FEATURE_DTYPE, DTYPE_F32, &conv);
    } while (!case_equal(&conv, &before));
    if (!tester->costly && !prober.stopped)
        conv = trade_past_refusals(&prober, &conv);
    prober_free(&prober);
    if (!tester_is_ready(tester))
        return INVESTIGATE_SHRINK;

    struct learning *learning = &investigation->learning;
    struct triage_trial smallest = tester->failure;
    learning->witness = tester->witness = smallest.conv = conv;
    learning->sampler.cost_limit = MAX(learning->sampler.cost_limit, 4 * probe_cost(&conv));
    tester->costly = tester_make(NULL, NULL, &smallest, investigation->context->cheap_cost).costly;
    if (tester->log->limit.seconds > 0) /* or else the log was closed */
        tester->log->limit = investigation->limit;
    return INVESTIGATE_DEVICES;
}

static enum investigation_step compare_devices(struct investigation *investigation)
{
    const struct triage_context *context = investigation->context;
    struct tester other = investigation->tester;
    struct text word = {0};
    bool some_pass = false;
    text_printf(&word, "device=%d", other.failure.device);
    for (size_t i = 0; i < context->devices.count && context->devices.count > 1; i++) {
        other.failure.device = context->devices.items[i];
        if (other.failure.device == investigation->failure.device)
            continue;
        enum answer answer = tester_ask(&other, &investigation->learning.witness);
        some_pass |= answer == ANSWER_PASSES;
        if (answer == ANSWER_FAILS)
            text_printf(&word, ",%d", other.failure.device);
        if (other.costly && !some_pass)
            break;
    }
    bool ready = tester_is_ready(&other);
    if (ready && some_pass)
        trigger_add(&investigation->plan_conditions, word.data);
    text_free(&word);
    return ready ? INVESTIGATE_LEARN : INVESTIGATE_DEVICES;
}

static enum investigation_step learn(struct investigation *investigation)
{
    struct learning *learning = &investigation->learning;
    const struct tester *tester = &investigation->tester;
    const struct trigger *plan_conditions = &investigation->plan_conditions;
    if (plan_conditions->conditions.count >
        0) /* stored trials had other knobs or devices, or no fence */
        learning->stored.count = 0;
    if (!learn_step(learning, tester))
        return INVESTIGATE_LEARN;

    struct defect defect = {.statuses = STATUS_BIT(tester->failure.status),
                            .basis = learning->exact ? BASIS_EXACT : BASIS_NECESSARY,
                            .intermittent = investigation->intermittent,
                            .witness = learning->witness,
                            .plan = tester->failure.plan};
    if (!case_equal(&defect.witness, &tester->failure.conv)) {
        struct probe_reply reply = tester_run(tester, &defect.witness);
        const struct probe_failure *seen = reply_find(&reply, defect.statuses);
        defect.plan = seen ? seen->plan : defect.plan;
    }
    if (trigger_holds(&learning->trigger, &investigation->failure.conv))
        defect.statuses |= STATUS_BIT(investigation->failure.status);
    defect_add_site(&defect, &defect.witness, defect.plan.name);
    for (size_t i = 0; i < plan_conditions->conditions.count; i++)
        trigger_add(&learning->trigger, plan_conditions->conditions.items[i].text);

    investigation->learned = tracked_defect_create(defect);
    tracked_defect_set_trigger(investigation->learned, learning->trigger);
    learning->trigger = trigger_parse(investigation->learned->defect.trigger.text);
    investigation->learned->samples = learning->samples;
    learning->samples = (sample_list){0};
    return INVESTIGATE_MERGE;
}

static enum investigation_step merge(struct investigation *investigation)
{
    struct tester tester = investigation->tester;
    tester.failure.conv = investigation->learning.witness;
    if (!merge_learned(&investigation->context->set, &tester, investigation->learning.sampler,
                       investigation->learned))
        return INVESTIGATE_MERGE;
    investigation->learned = NULL;
    tester.log->limit.crashes = MIN(tester.log->limit.crashes, tester.log->spent.crashes + 1);
    return tester.costly ? INVESTIGATE_DONE : INVESTIGATE_OTHER_ENGINES;
}

/* Other engines take other dtypes and layouts, so some varied cases follow the witness. What is
 * wrong in one op may crash another, so they go a case at a time, and the first crash ends them. */
static enum investigation_step try_other_engines(struct investigation *investigation)
{
    const struct learning *learning = &investigation->learning;
    struct tester tester = investigation->tester;
    struct sampler sampler = learning->sampler;
    tester.scope = PROBE_ALL_PLANS;
    investigation->elsewhere.count = 0;
    for (int i = 0; i < OTHER_ENGINE_CASES * OPERATION_COUNT; i++) {
        enum operation operation = (enum operation)(i % OPERATION_COUNT);
        if (operation == 0 && !tester_is_ready(&tester))
            break;
        struct triage_trial trial = tester.failure;
        trial.conv = i < OPERATION_COUNT
                         ? learning->witness
                         : sampler_vary(&sampler, &learning->trigger, &learning->witness);
        trial.conv = tester.failure.conv = case_as_operation(&trial.conv, operation);
        if (!(investigation->context->ops >> operation & 1) ||
            !trigger_holds(&learning->trigger, &trial.conv))
            continue;
        struct probe_reply reply = tester_run(&tester, &trial.conv);
        for (size_t f = 0; f < reply.failures.count; f++) {
            trial.plan = reply.failures.items[f].plan;
            trial.status = reply.failures.items[f].status;
            trial.fenced = reply.failures.items[f].fenced;
            if (status_kind(trial.status) & STATUS_BIT(tester.failure.status))
                ARRAY_PUSH(&investigation->elsewhere, trial);
        }
    }
    return tester_is_ready(&tester) ? INVESTIGATE_DONE : INVESTIGATE_OTHER_ENGINES;
}

bool investigation_step(struct investigation *investigation)
{
    static enum investigation_step (*const steps[INVESTIGATE_DONE])(struct investigation *) = {
        try_known_triggers, reproduce, find_knobs, shrink,
        compare_devices,    learn,     merge,      try_other_engines};
    while (investigation->step != INVESTIGATE_DONE && tester_is_ready(&investigation->tester)) {
        const struct tracked_defect *found =
            defect_set_find(&investigation->context->set, &investigation->failure);
        bool overtaken =
            investigation->step < INVESTIGATE_MERGE && found && tracked_defect_has_trigger(found);
        investigation->step =
            overtaken ? INVESTIGATE_DONE : steps[investigation->step](investigation);
    }
    return investigation->step == INVESTIGATE_DONE && tester_is_ready(&investigation->tester);
}
