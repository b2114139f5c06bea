/* The defect behind the failure: its trigger and engines, learned by triage, and what is on record
 * of it. */
#include "workflow/bisect/bisect_state.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "defect/catalogue.h"
#include "search/generate.h"
#include "spec/epilogue.h"
#include "triage/tester.h"
#include "triage/triage.h"
#include "workflow/triage/run_triage.h"

#include <stdlib.h>

enum { DONORS = 96, DONOR_DRAWS = 2000, SETTINGS_SECONDS = 5 };

/* A refusal is no failure to triage, so it is told of one under this status. */
#define STATUS_OF_REFUSAL STATUS_ERROR

struct trigger_search {
    struct bisect_state *state;
    struct triage *triage;
    struct triage_trial failure; /* the smallest */
    bool refusal;
};

static struct triage_trial trial_of(const struct bisect_state *state,
                                    const struct observation *observation)
{
    return (struct triage_trial){observation->conv,
                                 observation->trial.plan,
                                 observation->trial.status,
                                 observation->device,
                                 .cudnn_version =
                                     state->bisection.setting.environment.cudnn_version,
                                 .fenced = trial_is_fence_fault(&observation->trial)};
}

static bool explains(const struct defect *entry, const struct bisect_state *state,
                     const struct observation *failure)
{
    struct triage_trial trial = trial_of(state, failure);
    struct subject subject = triage_subject(&trial);
    return entry->basis != BASIS_RULE && defect_explains(entry, &subject);
}

/* Those of --expect, then the built-in ones. */
static defect_list list_entries(const struct bisect_state *state)
{
    const defect_list *expected = &state->runner.run_context.expected;
    defect_list entries = {0};
    for (size_t i = 0; i < expected->count; i++)
        ARRAY_PUSH(&entries, defect_copy(&expected->items[i]));
    catalogue_add_builtin(&entries, false);
    return entries;
}

static void add_recorded_sites(struct bisection *bisection, const struct defect *record)
{
    const struct subject version = {.cudnn_version = &bisection->setting.environment.cudnn_version};
    for (size_t i = 0; i < record->sites.count; i++) {
        const struct site *site = &record->sites.items[i];
        if (rule_match(&site->rule, &version) != MATCH_NO)
            bisection_record_engine(bisection, site);
    }
}

void bisect_recognise(struct bisect_state *state)
{
    struct bisection *bisection = &state->bisection;
    const struct observation *result = &bisection->result;
    if (!bisection->defect.statuses)
        bisection->defect.basis = BASIS_STORED;
    if (trial_is_fence_fault(&result->trial) && !bisection->defect.trigger.text)
        rule_parse(RULE_FENCED, &bisection->defect.trigger, NULL);
    bisection->defect.statuses |= STATUS_BIT(result->trial.status);
    defect_add_site(&bisection->defect, &result->conv, result->trial.plan.name);
    bisection_note_engine(bisection, &bisection->original);
    bisection_note_engine(bisection, result);
    for (size_t i = 0; i < state->surveyed.count; i++)
        bisection_note_engine(bisection, &state->surveyed.items[i]);

    defect_list entries = list_entries(state);
    const struct observation *const failures[] = {result, &bisection->original};
    for (size_t f = 0; f < COUNT_OF(failures); f++)
        for (size_t i = 0; i < entries.count && !bisection->known.name; i++)
            if (explains(&entries.items[i], state, failures[f]))
                bisection->known = defect_copy(&entries.items[i]);
    defect_list_free(&entries);
    add_recorded_sites(bisection, &bisection->known);

    const struct run_defect *stored = state->options->defect;
    if (stored && state->options->defect_version == bisection->setting.environment.cudnn_version &&
        explains(&stored->defect, state, result))
        add_recorded_sites(bisection, &stored->defect);
}

/* Triage would learn nothing of a failure that an entry explains, so it gets only the entries that
 * its probes must keep out of. False if the failure is one that must not be run unasked. */
static bool list_dangers(const struct bisect_state *state, defect_list *dangers)
{
    defect_list entries = list_entries(state);
    bool safe = !(state->options->defect && state->options->defect->defect.unsafe);
    for (size_t i = 0; i < entries.count; i++) {
        const struct defect *entry = &entries.items[i];
        if (explains(entry, state, &state->bisection.result) ||
            explains(entry, state, &state->bisection.original))
            safe &= !entry->unsafe;
        else if (entry->unsafe || entry->statuses & STATUS_BIT(STATUS_HANG) ||
                 defect_crashes(entry))
            ARRAY_PUSH(dangers, defect_copy(entry));
    }
    defect_list_free(&entries);
    return safe;
}

static const char *find_objection(const struct bisect_state *state)
{
    const struct pool_options *pool = &state->options->run.pool;
    const struct trial *trial = &state->bisection.result.trial;
    if (trial->status == STATUS_HANG)
        return "each case inside it would hang the GPU";
    if (trial_crashed(trial) && pool->stop_on_hang)
        return "--stop-on-hang rules out provoking more crashes";
    if (pool->free_mib > 0)
        return "under --free-mem each case takes a fresh worker";
    return bisect_obstacle(state);
}

static void add_donors(const struct trigger_search *search, double cheap_cost)
{
    struct random random = {0};
    triage_add_case(search->triage, &search->state->bisection.original.conv);
    for (int draws = 0, added = 0; draws < DONOR_DRAWS && added < DONORS; draws++) {
        struct conv_case conv;
        if (!generate_random(&random, &conv) || probe_cost(&conv) > 16 * cheap_cost)
            continue;
        conv.op = search->failure.conv.op;
        triage_add_case(search->triage, &conv);
        added++;
    }
}

static void translate_refusals(const struct trial *refusal, struct job_result *result)
{
    for (size_t i = 0; i < result->trials.count; i++) {
        struct trial *trial = &result->trials.items[i];
        if (trial->status == STATUS_UNSUPPORTED && trial->error_code == refusal->error_code)
            trial->status = STATUS_OF_REFUSAL;
        else if (trial->status == STATUS_OF_REFUSAL)
            trial->status = STATUS_SKIPPED;
    }
}

/* So few that they keep to the limits even if each of them crashes or hangs. */
static size_t batch_size(const struct bisect_state *state, enum build build)
{
    const struct bisect_options *options = state->options;
    int left = MIN(options->max_hangs - state->runner.hangs, options->max_crashes - state->crashes);
    int lanes = pool_lanes(state->runner.run_context.pool, build);
    bool crashes = trial_crashed(&state->bisection.result.trial);
    return crashes ? 1 : (size_t)MIN(MIN(left, lanes), PROBE_BATCH_MAX);
}

/* Runs jobs as reruns, and gives their results to triage if they are its own. */
static void run_jobs(const struct trigger_search *search, const struct job *jobs, size_t count,
                     bool from_triage, observation_list *seen)
{
    struct bisect_state *state = search->state;
    struct job_result results[PROBE_BATCH_MAX];
    size_t first = seen->count;
    runner_run_for_results(&state->runner, jobs, count, search->failure.device, RUNNER_RERUNS, seen,
                           results);
    for (size_t i = first; i < seen->count; i++) {
        state->crashes += trial_crashed(&seen->items[i].trial);
        bisection_note_engine(&state->bisection, &seen->items[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (search->refusal)
            translate_refusals(&state->bisection.result.trial, &results[i]);
        if (from_triage && results[i].device != DEVICE_ANY)
            triage_finish(search->triage, jobs[i].tag, &results[i]);
        free(results[i].trials.items);
    }
    state->bisection.trigger_probes += count;
    if (bisect_note_is_due(state))
        terminal_note("learning the trigger: %zu probes so far", state->bisection.trigger_probes);
}

static void run_probes(const struct trigger_search *search)
{
    struct bisect_state *state = search->state;
    struct job *jobs = memory_allocate(PROBE_BATCH_MAX, sizeof *jobs);
    observation_list seen = {0};
    for (size_t count = 1; count > 0 && !bisect_obstacle(state); seen.count = 0) {
        count = 0;
        for (enum build build = 0; build < BUILD_COUNT; build++)
            while (count < batch_size(state, build) &&
                   triage_next(search->triage, search->failure.device, build, &jobs[count],
                               &(bool){false}))
                count++;
        for (size_t i = 0; search->refusal && i < count; i++) { /* a list would leave it out */
            string_copy(jobs[i].plan, sizeof jobs[i].plan, search->failure.plan.name);
            jobs[i].selection.rule[0] = '\0';
        }
        run_jobs(search, jobs, count, true, &seen);
    }
    free(seen.items);
    free(jobs);
}

/* NULL until it has a trigger. */
static const struct tracked_defect *find_learned(const struct trigger_search *search)
{
    const struct tracked_defect *found = triage_explain(search->triage, &search->failure);
    return found && !found->is_entry && tracked_defect_has_trigger(found) ? found : NULL;
}

/* Lets triage judge whether the other engines that fail inside the trigger share the cause. */
static void offer_engines(const struct trigger_search *search, const observation_list *seen)
{
    for (size_t i = 0; i < seen->count && !search->refusal && !bisect_obstacle(search->state);
         i++) {
        const struct tracked_defect *learned = find_learned(search);
        struct triage_trial trial = trial_of(search->state, &seen->items[i]);
        if (learned && status_kind(search->failure.status) & STATUS_BIT(trial.status) &&
            trigger_holds(&learned->trigger, &trial.conv) &&
            !tracked_defect_lists_engine(learned, &trial)) {
            triage_add_trial(search->triage, &trial, false);
            run_probes(search);
        }
    }
}

static void try_all_plans(const struct trigger_search *search, const struct conv_case *conv)
{
    struct bisect_state *state = search->state;
    const struct tracked_defect *learned = find_learned(search);
    if (!learned || bisect_obstacle(state) || !case_validate(conv, NULL) ||
        !trigger_holds(&learned->trigger, conv) || !runner_is_quick(&state->runner, conv) ||
        defect_set_endangers(triage_defects(search->triage), conv, NULL,
                             search->failure.cudnn_version))
        return;
    struct job job = {.conv = *conv,
                      .selection.build = search->failure.plan.build,
                      .repeats = state->bisection.setting.executions,
                      .probe = true};
    observation_list seen = {0};
    run_jobs(search, &job, 1, false, &seen);
    offer_engines(search, &seen);
    free(seen.items);
}

/* Every op, dtype and layout, the case's own op first, for as long as that is cheap. Only a case
 * that is fused or 8-bit already is tried in 8 bits, and only in fwd. */
static void try_all_settings(const struct trigger_search *search, const struct conv_case *base)
{
    double until = clock_seconds() + SETTINGS_SECONDS;
    bool forward_only = case_is_forward_only(base);
    int ops = forward_only ? 1 : OP_COUNT, dtypes = forward_only ? DTYPE_COUNT : WIDE_FLOAT_COUNT;
    for (int i = 0; i < ops * dtypes * LAYOUT_COUNT && clock_seconds() < until; i++) {
        struct conv_case like = *base;
        like.layout = (enum layout)(i % LAYOUT_COUNT);
        case_set_dtype(&like, (enum dtype)(i / LAYOUT_COUNT % dtypes));
        like.op = (enum op)(((int)base->op + i / LAYOUT_COUNT / dtypes) % OP_COUNT);
        struct conv_case conv = case_with_settings_of(base, &like);
        try_all_plans(search, &conv);
    }
}

/* Engines are specialised by dtype and layout, and some take only cases of ordinary size. Where
 * each probe compiles or crashes, the engines that failed on the original case must do. */
static void find_engines(const struct trigger_search *search)
{
    const struct bisection *bisection = &search->state->bisection;
    offer_engines(search, &search->state->surveyed);
    if (search->refusal || triage_trial_crashed(&search->failure))
        return;
    if (search->state->options->finding) /* only its family was surveyed */
        try_all_plans(search, &bisection->original.conv);
    if (search->failure.plan.build == BUILD_RUNTIME)
        return;
    try_all_settings(search, &bisection->result.conv);
    if (bisection->has_realistic)
        try_all_settings(search, &bisection->realistic.conv);
}

static void keep_learned(const struct trigger_search *search, int hangs_before)
{
    struct bisect_state *state = search->state;
    struct bisection *bisection = &state->bisection;
    const char *obstacle =
        state->runner.hangs > hangs_before ? "a probe hung" : bisect_obstacle(state);
    triage_conclude(search->triage);
    const struct tracked_defect *learned = find_learned(search);
    if (!learned) {
        bisection->no_trigger =
            obstacle ? obstacle : "the failure comes too seldom, or its probes were not judged";
        return;
    }
    bisection->defect = defect_copy(&learned->defect);
    if (search->refusal)
        bisection->defect.statuses = STATUS_BIT(STATUS_UNSUPPORTED);
    if (obstacle && !bisection->advice_stopped)
        bisection->advice_stopped = obstacle;
}

static void search_trigger(struct bisect_state *state, const defect_list *dangers)
{
    struct bisection *bisection = &state->bisection;
    const struct pool_options *pool = &state->options->run.pool;
    struct trigger_search search = {state, .failure = trial_of(state, &bisection->result),
                                    .refusal =
                                        bisection->result.trial.status == STATUS_UNSUPPORTED};
    const struct triage_setup setup = {
        dangers, run_triage_cheap_cost(pool->target), .probing = true,
        .max_crashes = pool->stop_on_hang ? 0 : state->options->max_crashes - state->crashes,
        .ops = search.refusal ? 0 : (1U << OP_COUNT) - 1};
    int hangs = state->runner.hangs;
    if (search.refusal)
        search.failure.status = STATUS_OF_REFUSAL;
    search.triage = triage_create(&setup);
    triage_set_devices(search.triage, &search.failure.device, 1);
    add_donors(&search, setup.cheap_cost);

    /* At an equal reach triage starts from the smaller, and makes the trigger take in the other. */
    struct triage_trial original = search.failure;
    original.conv = bisection->original.conv;
    triage_add_trial(search.triage, &search.failure, false);
    triage_add_trial(search.triage, &original, false);
    run_probes(&search);

    if (find_learned(&search) && state->runner.hangs == hangs) {
        bisect_find_realistic(state, &find_learned(&search)->trigger,
                              triage_defects(search.triage));
        find_engines(&search);
    }
    keep_learned(&search, hangs);
    triage_free(search.triage);
}

void bisect_learn_trigger(struct bisect_state *state)
{
    struct bisection *bisection = &state->bisection;
    defect_list dangers = {0};
    bisection->no_trigger = list_dangers(state, &dangers)
                                ? find_objection(state)
                                : "its cases are known to be unsafe to run";
    if (!bisection->no_trigger)
        search_trigger(state, &dangers);
    defect_list_free(&dangers);
}
