#include "workflow/sweep/job_source.h"

#include "base/clock.h"
#include "search/cost.h"
#include "workflow/sweep/promotion.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A job that takes the device alone makes every other lane finish and then stand still, so such
 * jobs are held back and run in bursts. Runtime jobs are not, since few of them have a plan. */
enum { BURST_JOBS = 32 };

/* Under a time budget none is held for longer than this, or than this share of the budget, so that
 * few are left when the time is up. */
static const double HELD_SECONDS_MAX = 3, HELD_SHARE_MAX = 0.05;

/* With --each-device, how far the fastest device may be ahead of the slowest. */
static const int backlog_limits[BUILD_COUNT] = {
    [BUILD_PRECOMPILED] = 3 * BURST_JOBS, [BUILD_RUNTIME] = 8};

/* Looking for a job gives way to the pool's other duties after this long. */
#define LOOK_SECONDS 0.05

/* What the search hands out as one job. It becomes several when it is timed or runs on each
 * device, and is over when the last of them is. */
struct piece {
    int64_t serial;
    int64_t ticket;
    bool searched; /* it has a job */
    bool counted;  /* it stands for a case */
    double device_seconds;
    struct runtime_terms runtime;
};

enum slot_state { SLOT_FREE, SLOT_WAITING, SLOT_RUNNING };

/* A job's tag is the index of its slot. */
struct slot {
    enum slot_state state;
    int device;   /* to which it was handed */
    bool lone;    /* it waits for a burst */
    double since; /* when it was chosen */
    struct piece piece;
    struct chosen_job chosen;
};

struct job_source {
    struct job_source_setup setup;
    const struct pool *pool;
    struct recorder *recorder;
    ARRAY(struct slot) slots;
    struct promotions promotions;
    int64_t pieces;
    int64_t taken[BUILD_COUNT]; /* in this invocation */
    bool ended[BUILD_COUNT];    /* when last asked */
    bool stopped;
    bool bursting[DEVICES_MAX]; /* by position in the pool */
    int64_t cases[BUILD_COUNT];
    struct job_cursor cursors[BUILD_COUNT]; /* these two are for a replay */
    uint64_t last_case[BUILD_COUNT];
};

struct job_source *job_source_open(const struct job_source_setup *setup, const struct pool *pool,
                                   struct recorder *recorder)
{
    struct job_source *source = memory_allocate(1, sizeof *source);
    *source = (struct job_source){.setup = *setup, .pool = pool, .recorder = recorder};
    for (enum build build = 0; build < BUILD_COUNT; build++)
        source->cursors[build].run = setup->replay.run;
    return source;
}

void job_source_close(struct job_source *source)
{
    if (!source)
        return;
    free(source->slots.items);
    free(source->promotions.waiting.items);
    free(source);
}

static bool is_wanted(const struct job_source *source, enum build build)
{
    const struct rule_list *plans = source->setup.plans;
    if (build == BUILD_RUNTIME && source->setup.precompiled_only)
        return false;
    return plans->rules.count == 0 ||
           rule_list_match(plans, &(struct subject){.build = &build}) != MATCH_NO;
}

static bool takes_device_alone(const struct job *job)
{
    return job->selection.build == BUILD_PRECOMPILED &&
           (job->timed || job_draws_textures(job) || cost_has_many_groups(&job->conv) ||
            (job->measured && cost_is_heavy(&job->conv)));
}

static void hold(struct job_source *source, const struct chosen_job *chosen,
                 const struct piece *piece)
{
    size_t index = 0;
    while (index < source->slots.count && source->slots.items[index].state != SLOT_FREE)
        index++;
    if (index == source->slots.count)
        ARRAY_PUSH(&source->slots, (struct slot){0});
    source->slots.items[index] = (struct slot){.state = SLOT_WAITING,
                                               .lone = takes_device_alone(&chosen->job),
                                               .since = clock_seconds(),
                                               .piece = *piece,
                                               .chosen = *chosen};
}

/* Hands the piece's cost on to another of its jobs, or else ends it. */
static void settle(struct job_source *source, const struct piece *piece, const struct job *job)
{
    for (size_t i = 0; i < source->slots.count; i++) {
        struct slot *other = &source->slots.items[i];
        if (other->state != SLOT_FREE && other->piece.serial == piece->serial) {
            other->piece.device_seconds += piece->device_seconds;
            return;
        }
    }
    source->cases[job->selection.build] += piece->counted;
    if (piece->searched)
        search_finish(source->setup.search, piece->ticket, &job->conv, piece->device_seconds);
}

static bool choose(struct job_source *source, const struct chosen_job *chosen,
                   const struct piece *piece, struct error *error)
{
    enum job_state state;
    if (!recorder_choose(source->recorder, chosen, &state, error))
        return false;
    if (state == JOB_NEW)
        hold(source, chosen, piece);
    return true;
}

static bool choose_for_devices(struct job_source *source, struct chosen_job chosen,
                               const struct piece *piece, struct error *error)
{
    chosen.pin = PIN_NONE;
    chosen.job.fenced |= source->setup.fenced;
    if (!source->setup.each_device)
        return choose(source, &chosen, piece, error);
    for (size_t i = 0; i < pool_device_count(source->pool); i++) {
        const struct pool_device *device = pool_device(source->pool, i);
        chosen.pin = device->device;
        if (!device->retired && !choose(source, &chosen, piece, error))
            return false;
    }
    return true;
}

/* --plans goes into the job's own rule, so that the stored jobs alone say which plans were tried:
 * `diff` must not call a failure fixed that was never run, and --like must run no more. */
static bool choose_for_plans(struct job_source *source, struct chosen_job chosen,
                             const struct piece *piece, struct error *error)
{
    const struct rule_list *plans = source->setup.plans;
    const struct selection *own = &chosen.job.selection;
    struct subject subject = {.conv = &chosen.job.conv, .build = &own->build};
    if (plans->rules.count == 0 || rule_list_match(plans, &subject) == MATCH_YES)
        return choose_for_devices(source, chosen, piece, error);

    for (size_t i = 0; i < plans->rules.count; i++) {
        const struct rule *rule = &plans->rules.items[i];
        if (rule_match(rule, &subject) == MATCH_NO)
            continue;
        struct chosen_job narrowed = chosen;
        if (strcmp(own->rule, rule->text) != 0 &&
            snprintf(narrowed.job.selection.rule, SELECTION_RULE_MAX, "%s%s%s", own->rule,
                     *own->rule ? " & " : "", rule->text) >= SELECTION_RULE_MAX)
            return error_set(error, ERROR_INPUT, "--plans is too long to combine with '%s'",
                             own->rule);
        if (!choose_for_devices(source, narrowed, piece, error))
            return false;
    }
    return true;
}

static struct chosen_job timed_part(struct chosen_job chosen)
{
    chosen.job.timed = true;
    string_copy(chosen.job.selection.rule, SELECTION_RULE_MAX, "reach=default");
    chosen.job.selection.knobs = 0;
    return chosen;
}

/* Only the default plan is worth having the device to itself, so it becomes a job apart. */
static bool choose_timed(struct job_source *source, struct chosen_job chosen,
                         const struct piece *piece, struct error *error)
{
    struct chosen_job timed = timed_part(chosen);
    string_copy(chosen.job.selection.rule, SELECTION_RULE_MAX, "reach=heuristic,fallback,explicit");
    return choose_for_plans(source, timed, piece, error) &&
           choose_for_plans(source, chosen, piece, error);
}

/* Small integers survive a loss of precision, which only real data show. Those take a costlier
 * reference, so they go to the plans that a framework picks by default or by autotuning; and of
 * those that take seconds to compile, to the default alone. */
static bool choose_real(struct job_source *source, struct chosen_job chosen,
                        const struct piece *piece, struct error *error)
{
    struct selection *selection = &chosen.job.selection;
    chosen.job.conv.data = DATA_REAL;
    selection->knobs = 0;
    string_copy(selection->rule, SELECTION_RULE_MAX,
                selection->build == BUILD_RUNTIME ? "reach=default" : "reach=default,heuristic");
    return choose_for_plans(source, chosen, piece, error);
}

static bool take_searched(struct job_source *source, enum build build, bool *ended,
                          struct error *error)
{
    if (pool_refuses_fenced(source->pool)) {
        /* Under --fence, all that is left of the budget would be spent on skipping. */
        *ended = source->setup.fenced && search_budget(source->setup.search) > 0;
        if (*ended)
            return true;
        search_end_fenced(source->setup.search);
    }
    struct search_job found;
    enum search_answer answer = search_next(source->setup.search, build, &found);
    *ended = answer == SEARCH_END;
    if (answer != SEARCH_JOB)
        return !*ended || search_check_end(source->setup.search, error);

    source->taken[build]++;
    struct piece piece = {++source->pieces, found.ticket, .searched = true, .counted = true};
    struct chosen_job chosen = {.job = {.conv = found.conv, .selection = found.selection}};
    string_copy(chosen.tier, sizeof chosen.tier, found.tier);
    chosen.job.fenced = found.fenced;
    chosen.job.measured = found.skip_slow;
    if (found.skip_slow)
        slow_plans_list(source->setup.slow_plans, &found.conv, &chosen.job.slow);
    bool timed = (found.timed || source->setup.timed) && !*found.selection.rule;
    bool budgeted = search_budget(source->setup.search) > 0;
    piece.runtime = (struct runtime_terms){found.both_builds && budgeted, timed, found.real,
                                           found.selection.knobs};
    bool ok = (timed ? choose_timed : choose_for_plans)(source, chosen, &piece, error) &&
              (!found.real || choose_real(source, chosen, &piece, error));
    settle(source, &piece, &chosen.job);
    return ok;
}

/* It chooses some of the jobs that take_searched would, which passes them over if it comes to
 * them. */
static bool take_promoted(struct job_source *source, const struct promotion *promotion,
                          struct error *error)
{
    struct piece piece = {.serial = ++source->pieces};
    const struct chosen_job *chosen = &promotion->chosen;
    return choose_for_plans(source, promotion->terms.timed ? timed_part(*chosen) : *chosen, &piece,
                            error) &&
           (!promotion->terms.real || choose_real(source, *chosen, &piece, error));
}

static bool take_replayed(struct job_source *source, enum build build, bool *ended,
                          struct error *error)
{
    const struct replay *replay = &source->setup.replay;
    struct job_cursor *cursor = &source->cursors[build];
    struct chosen_job chosen;
    cursor->build = &build;
    bool read = cursor->ended || store_next_job(replay->store, cursor, &chosen, error);
    cursor->build = NULL;
    if (!read)
        return false;
    *ended = cursor->ended;
    if (*ended)
        return true;
    uint64_t hash = case_hash(&chosen.job.conv);
    if (replay->shard_count > 0 &&
        hash % (uint64_t)replay->shard_count != (uint64_t)replay->shard_index)
        return true;

    source->taken[build]++;
    struct piece piece = {++source->pieces, .counted = hash != source->last_case[build]};
    source->last_case[build] = hash;
    bool ok = choose_for_plans(source, chosen, &piece, error);
    settle(source, &piece, &chosen.job);
    return ok;
}

/* The jobs that wait for one device and build. */
struct backlog {
    struct slot *shared, *lone; /* the oldest of each, or NULL */
    int shared_count, lone_count;
    bool urgent; /* a lone one is large, and so holds up its tier, which may have all the others */
};

static struct backlog backlog_of(const struct job_source *source, int device, enum build build)
{
    struct backlog backlog = {0};
    for (size_t i = 0; i < source->slots.count; i++) {
        struct slot *slot = &source->slots.items[i];
        if (slot->state != SLOT_WAITING || slot->chosen.job.selection.build != build ||
            (slot->chosen.pin != PIN_NONE && slot->chosen.pin != device))
            continue;
        struct slot **oldest = slot->lone ? &backlog.lone : &backlog.shared;
        if (!*oldest || slot->piece.serial < (*oldest)->piece.serial)
            *oldest = slot;
        ++*(slot->lone ? &backlog.lone_count : &backlog.shared_count);
        backlog.urgent |= slot->lone && cost_is_large(&slot->chosen.job.conv);
    }
    return backlog;
}

static bool a_device_lags(const struct job_source *source, enum build build)
{
    for (size_t i = 0; source->setup.each_device && i < pool_device_count(source->pool); i++) {
        struct backlog backlog = backlog_of(source, pool_device(source->pool, i)->device, build);
        if (backlog.shared_count + backlog.lone_count >= backlog_limits[build])
            return true;
    }
    return false;
}

/* A runtime job with no plan to compile is over at once. Left to run ahead, such jobs would fill
 * a run with cases that nothing was tried on. */
static bool runs_ahead(const struct job_source *source, enum build build)
{
    return build == BUILD_RUNTIME && !source->ended[BUILD_PRECOMPILED] &&
           source->taken[BUILD_RUNTIME] >= source->taken[BUILD_PRECOMPILED];
}

static bool is_overdue(const struct job_source *source, const struct slot *slot)
{
    double budget = source->setup.search ? search_budget(source->setup.search) : 0;
    return budget > 0 &&
           clock_seconds() - slot->since > MIN(HELD_SECONDS_MAX, HELD_SHARE_MAX * budget);
}

static struct slot *pick(struct job_source *source, int device, enum build build, bool ended)
{
    struct backlog backlog = backlog_of(source, device, build);
    if (!backlog.lone)
        return backlog.shared;
    size_t position = 0;
    while (pool_device(source->pool, position)->device != device)
        position++;
    bool *bursting = &source->bursting[position];
    bool due =
        backlog.lone_count >= BURST_JOBS || backlog.urgent || is_overdue(source, backlog.lone);
    if (!*bursting && !due && (backlog.shared || !ended))
        return backlog.shared;
    *bursting = backlog.lone_count > 1;
    return backlog.lone;
}

bool job_source_next(struct job_source *source, int device, enum build build, struct job *job,
                     enum source_answer *answer, struct error *error)
{
    bool *ended = &source->ended[build];
    *ended = source->stopped || !is_wanted(source, build);
    double give_up = clock_seconds() + LOOK_SECONDS;
    struct slot *slot;
    while (!(slot = pick(source, device, build, *ended))) {
        *answer = *ended ? SOURCE_DONE : SOURCE_WAIT;
        if (*ended || a_device_lags(source, build) || clock_seconds() > give_up)
            return true;
        struct promotion promotion;
        bool ahead = runs_ahead(source, build);
        if (build == BUILD_RUNTIME && promotions_take(&source->promotions, !ahead, &promotion)) {
            if (!take_promoted(source, &promotion, error))
                return false;
            continue;
        }
        if (ahead)
            return true;
        if (!(source->setup.search ? take_searched : take_replayed)(source, build, ended, error))
            return false;
    }
    slot->state = SLOT_RUNNING;
    slot->device = device;
    *job = slot->chosen.job;
    job->tag = slot - source->slots.items;
    *answer = slot->chosen.pin == PIN_NONE ? SOURCE_JOB : SOURCE_PINNED;
    return true;
}

void job_source_stop_choosing(struct job_source *source)
{
    source->stopped = true;
}

const struct chosen_job *job_source_chosen(const struct job_source *source, int64_t tag)
{
    return &source->slots.items[tag].chosen;
}

void job_source_describe_company(const struct job_source *source, int64_t tag, struct text *text)
{
    const struct slot *own = &source->slots.items[tag];
    const char *separator = "";
    for (size_t i = 0; i < source->slots.count; i++) {
        const struct slot *slot = &source->slots.items[i];
        if (slot == own || slot->state != SLOT_RUNNING || slot->device != own->device)
            continue;
        text_printf(text, "%s%s", separator, case_format(&slot->chosen.job.conv).text);
        separator = "; ";
    }
}

void job_source_finish(struct job_source *source, int64_t tag, const struct job_result *result)
{
    struct slot *slot = &source->slots.items[tag];
    slot->state = SLOT_FREE;
    if (result) {
        slot->piece.device_seconds += result->device_seconds;
        promotions_hear(&source->promotions, &slot->chosen, result, slot->piece.runtime);
    }
    settle(source, &slot->piece, &slot->chosen.job);
}

void job_source_retire(struct job_source *source, int device)
{
    for (size_t i = 0; i < source->slots.count; i++)
        if (source->slots.items[i].state != SLOT_FREE &&
            source->slots.items[i].chosen.pin == device)
            job_source_finish(source, (int64_t)i, NULL);
}

int64_t job_source_unfinished(const struct job_source *source)
{
    int64_t count = 0;
    for (size_t i = 0; i < source->slots.count; i++)
        count += source->slots.items[i].state != SLOT_FREE;
    return count;
}

int64_t job_source_cases(const struct job_source *source, enum build build)
{
    return is_wanted(source, build) ? source->cases[build] : -1;
}

/* The landmark, for each build its count of cases and its place in a replay, then the search's own
 * line. */
void job_source_save(const struct job_source *source, struct text *text)
{
    text_printf(text, "%" PRId64 " ", source->setup.replay.landmark);
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        const struct job_cursor *cursor = &source->cursors[build];
        text_printf(text, "%" PRId64 " ", source->cases[build]);
        for (size_t i = 0; i < COUNT_OF(cursor->position); i++)
            text_printf(text, "%" PRId64 " ", cursor->position[i]);
    }
    if (source->setup.search)
        search_save(source->setup.search, text);
}

static int64_t read_number(const char **text)
{
    char *end;
    int64_t number = strtoll(*text, &end, 10);
    *text = end + (*end == ' ');
    return number;
}

static bool restore_place(struct job_source *source, const char *text, struct error *error)
{
    /* Starting over is only slower, since what the run has is passed over. */
    if (read_number(&text) != source->setup.replay.landmark)
        return true;
    for (enum build build = 0; build < BUILD_COUNT; build++) {
        struct job_cursor *cursor = &source->cursors[build];
        source->cases[build] = read_number(&text);
        for (size_t i = 0; i < COUNT_OF(cursor->position); i++)
            cursor->position[i] = read_number(&text);
    }
    return !source->setup.search || search_restore(source->setup.search, text, error);
}

bool job_source_restore(struct job_source *source, struct store *store, const struct run *run,
                        bool from_start, struct error *error)
{
    /* A device that was retired or absent has missed cases, so --each-device goes over them all. */
    from_start |= source->setup.each_device || !run->cursor || !*run->cursor;
    if (!from_start && !restore_place(source, run->cursor, error))
        return false;

    /* They were all in memory once, so they are few. */
    struct job_cursor pending = {.run = run->id, .pending_only = true};
    uint64_t last_case[BUILD_COUNT] = {0};
    struct chosen_job chosen;
    while (store_next_job(store, &pending, &chosen, error)) {
        if (pending.ended)
            return true;
        uint64_t hash = case_hash(&chosen.job.conv);
        uint64_t *last = &last_case[chosen.job.selection.build];
        hold(source, &chosen,
             &(struct piece){++source->pieces, .counted = !from_start && hash != *last});
        *last = hash;
    }
    return false;
}
