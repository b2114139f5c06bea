#include "triage/backlog.h"

#include "triage/vacuous.h"

#include <stdlib.h>
#include <string.h>

enum {
    PASSES_KEPT = 96,
    FAILURES_KEPT = 24, /* of each status */

    /* Shrinking may end in another cause than the failure's own, which the next try then avoids. */
    TRIES_MAX = 6,
    ENGINE_TRIES_MAX = 24, /* of each status */
};

struct engine_backlog {
    ARRAY(struct conv_case) passes; /* a uniform sample */
    int64_t passes_seen;
    ARRAY(struct open_failure) failures;
    int64_t failures_seen[STATUS_COUNT]; /* unexplained when they came, whether kept or not */
    int tries[STATUS_COUNT];
};

void backlog_free(struct triage_backlog *backlog)
{
    for (size_t i = 0; i < backlog->engines.count; i++) {
        free(backlog->engines.items[i].passes.items);
        free(backlog->engines.items[i].failures.items);
    }
    free(backlog->engines.items);
    interner_free(&backlog->keys);
}

static struct engine_backlog *engine_of(struct triage_backlog *backlog,
                                        const struct triage_trial *trial)
{
    char key[2 + PLAN_NAME_MAX] = {(char)trial->conv.op, (char)case_graph(&trial->conv)};
    string_copy(key + 2, PLAN_NAME_MAX, plan_family(trial->plan.name).name);
    bool added;
    size_t number = interner_add(&backlog->keys, key, 2 + strlen(key + 2), &added);
    if (added)
        ARRAY_PUSH(&backlog->engines, (struct engine_backlog){0});
    return &backlog->engines.items[number];
}

void backlog_add_pass(struct triage_backlog *backlog, const struct triage_trial *pass, bool surely)
{
    struct engine_backlog *engine = engine_of(backlog, pass);
    int64_t place = random_below(&backlog->random, ++engine->passes_seen);
    if (engine->passes.count < PASSES_KEPT)
        ARRAY_PUSH(&engine->passes, pass->conv);
    else if (place < PASSES_KEPT || surely)
        engine->passes.items[place % PASSES_KEPT] = pass->conv;
}

/* How much an investigation of the engine is likely to explain, in powers of 4. Each one that it
 * has had counts against it, so that a cause which comes out in pieces holds up no other. */
static int promise_of(const struct engine_backlog *engine, enum status status)
{
    int64_t seen = 0;
    int promise = 0;
    for (enum status alike = 0; alike < STATUS_COUNT; alike++) {
        if (status_kind(status) & STATUS_BIT(alike)) {
            seen += engine->failures_seen[alike];
            promise -= engine->tries[alike];
        }
    }
    for (; seen >= 4; seen /= 4)
        promise++;
    return promise;
}

/* Crashes come first, since probes keep out of their triggers. A further engine is quick to settle,
 * and may spare an investigation. A plain case makes a simpler witness than a fused one. Of one
 * kind the last status comes first: it hides no other. `lead` is by how much `a` has more promise.
 */
static bool is_more_urgent(const struct open_failure *a, const struct open_failure *b, int lead)
{
    const int differences[] = {
        triage_trial_crashed(&b->trial) - triage_trial_crashed(&a->trial),
        b->engine_only - a->engine_only,
        a->excused - b->excused,
        (int)a->trial.plan.reach - (int)b->trial.plan.reach,
        -lead,
        (int)case_graph(&a->trial.conv) - (int)case_graph(&b->trial.conv),
        (int)b->trial.status - (int)a->trial.status,
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0;
    return probe_cost(&a->trial.conv) < probe_cost(&b->trial.conv);
}

void backlog_add_failure(struct triage_backlog *backlog, const struct open_failure *failure)
{
    struct engine_backlog *engine = engine_of(backlog, &failure->trial);
    struct open_failure *least = NULL;
    size_t count = 0;
    if (engine->tries[failure->trial.status] >= ENGINE_TRIES_MAX)
        return;
    for (size_t i = 0; i < engine->failures.count; i++) {
        struct open_failure *other = &engine->failures.items[i];
        if (other->trial.status != failure->trial.status)
            continue;
        if (other->engine_only && failure->engine_only)
            return;
        if (triage_trial_equal(&other->trial, &failure->trial)) {
            other->engine_only &= failure->engine_only;
            return;
        }
        count++;
        if (!least || is_more_urgent(least, other, 0))
            least = other;
    }
    engine->failures_seen[failure->trial.status] += !failure->engine_only;
    backlog->overflowed |= count >= FAILURES_KEPT;
    if (count < FAILURES_KEPT)
        ARRAY_PUSH(&engine->failures, *failure);
    else if (least && is_more_urgent(failure, least, 0))
        *least = *failure;
}

void backlog_prune(struct triage_backlog *backlog, const struct defect_set *set,
                   void (*explained)(const struct open_failure *failure, void *context),
                   void *context)
{
    for (size_t e = 0; e < backlog->engines.count; e++) {
        struct engine_backlog *engine = &backlog->engines.items[e];
        for (size_t i = engine->failures.count; i-- > 0;) {
            struct open_failure *failure = &engine->failures.items[i];
            const struct tracked_defect *found = defect_set_find(set, &failure->trial);
            /* That one failure did not come back says little of the others beside it. */
            enum { UNREPRODUCED_TRIES = 3 };
            if (!found || (found->defect.basis == BASIS_UNREPRODUCED && failure->tries == 0 &&
                           engine->tries[failure->trial.status] < UNREPRODUCED_TRIES))
                continue;
            explained(failure, context);
            *failure = engine->failures.items[--engine->failures.count];
        }
    }
}

const struct open_failure *
backlog_choose(const struct triage_backlog *backlog,
               bool (*may_start)(const struct open_failure *failure, void *context), void *context)
{
    const struct open_failure *best = NULL;
    int best_promise = 0;
    for (size_t e = 0; e < backlog->engines.count; e++) {
        const struct engine_backlog *engine = &backlog->engines.items[e];
        for (size_t i = 0; i < engine->failures.count; i++) {
            const struct open_failure *failure = &engine->failures.items[i];
            int promise = promise_of(engine, failure->trial.status);
            if (failure->tries < TRIES_MAX &&
                engine->tries[failure->trial.status] < ENGINE_TRIES_MAX &&
                (!best || is_more_urgent(failure, best, promise - best_promise)) &&
                may_start(failure, context))
                best = failure, best_promise = promise;
        }
    }
    return best;
}

void backlog_count_try(struct triage_backlog *backlog, const struct triage_trial *failure)
{
    struct engine_backlog *engine = engine_of(backlog, failure);
    bool engine_only = false;
    for (size_t i = engine->failures.count; i-- > 0;) {
        struct open_failure *open = &engine->failures.items[i];
        if (!triage_trial_equal(&open->trial, failure))
            continue;
        open->tries++;
        engine_only = open->engine_only;
        if (engine_only)
            *open = engine->failures.items[--engine->failures.count];
    }
    engine->tries[failure->status] += !engine_only;
}

sample_list backlog_samples(struct triage_backlog *backlog, const struct triage_trial *failure)
{
    const struct engine_backlog *engine = engine_of(backlog, failure);
    sample_list samples = {0};
    for (size_t i = 0; i < engine->failures.count; i++)
        if (engine->failures.items[i].trial.status == failure->status)
            ARRAY_PUSH(&samples,
                       (struct sample){engine->failures.items[i].trial.conv, SAMPLE_FAILS});
    for (size_t i = 0; i < engine->passes.count; i++)
        if (!pass_is_vacuous(&engine->passes.items[i], &failure->conv, STATUS_BIT(failure->status)))
            ARRAY_PUSH(&samples, (struct sample){engine->passes.items[i], SAMPLE_STORED_PASS});
    return samples;
}
