#include "search/search.h"

#include "search/cost.h"
#include "search/stream.h"
#include "search/tier_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEPS_A_CALL = 4096,
    STEPS_TO_LOOK_AHEAD = 100000,
    NEIGHBOURS_WAITING_MAX = 20000, /* in a whole run */
};

/* How far one build has come in one tier. */
struct tier_progress {
    struct stream stream;
    double seconds; /* measured for the finished jobs, estimated for the others */
    int large_jobs; /* not finished yet */
};

struct cursor {
    enum build build;
    struct tier_progress *tiers;
    int64_t steps;
    int64_t cases; /* chosen so far; with a count, over all shards */
    struct seen seen;
    struct search_dropped dropped;
};

struct search {
    struct search_options options; /* with the budget that applies, and without the strings */
    bool by_the_clock;             /* there is a budget and no count */
    bool endless;                  /* by the clock, and some tier never ends */
    bool fenced_ended;             /* see search_end_fenced */
    int64_t memory_bytes;
    ARRAY(struct source) sources;
    struct cursor cursors[BUILD_COUNT];
};

static void cursor_open(struct cursor *cursor, const struct search *search, enum build build)
{
    *cursor = (struct cursor){.build = build};
    cursor->tiers = memory_allocate(search->sources.count, sizeof *cursor->tiers);
    for (size_t t = 0; t < search->sources.count; t++)
        stream_open(&cursor->tiers[t].stream, &search->sources.items[t]);
}

static void cursor_close(struct cursor *cursor, const struct search *search)
{
    for (size_t t = 0; cursor->tiers && t < search->sources.count; t++)
        stream_close(&cursor->tiers[t].stream);
    free(cursor->tiers);
    free(cursor->seen.slots);
}

static const struct tier *tier_of(const struct tier_progress *progress)
{
    return progress->stream.source->tier;
}

/* Off the clock, both cursors walk every tier in the same way, so that they agree on the cases. */
static double estimate(const struct search *search, const struct cursor *cursor,
                       const struct conv_case *conv)
{
    return cost_seconds(conv, search->by_the_clock ? cursor->build : BUILD_PRECOMPILED);
}

/* A large job's estimate may be far out, so its tier yields to the others until it has finished. */
static bool goes_before(const struct tier_progress *a, const struct tier_progress *b)
{
    if ((a->large_jobs > 0) != (b->large_jobs > 0))
        return b->large_jobs > 0;
    return a->seconds / tier_of(a)->share < b->seconds / tier_of(b)->share;
}

/* NULL at the end. */
static struct tier_progress *choose_tier(const struct search *search, const struct cursor *cursor)
{
    if (search->options.cases && cursor->cases == search->options.cases)
        return NULL;
    struct tier_progress *best = NULL;
    for (size_t t = 0; t < search->sources.count; t++) {
        struct tier_progress *progress = &cursor->tiers[t];
        if (stream_ended(&progress->stream) ||
            (search->fenced_ended && tier_of(progress)->fenced) ||
            (search->by_the_clock && !tier_of(progress)->builds[cursor->build]))
            continue;
        if (!progress->stream.source->shuffled)
            return progress;
        if (!best || goes_before(progress, best))
            best = progress;
    }
    return best;
}

static bool is_ours(const struct search *search, int64_t ordinal)
{
    return ordinal % search->options.shard_count == search->options.shard;
}

static bool take_step(struct cursor *cursor, struct tier_progress *progress, struct conv_case *conv,
                      uint64_t *hash)
{
    enum stream_answer step = stream_step(&progress->stream, conv, hash, NULL);
    cursor->dropped.invalid += step == STEP_INVALID;
    cursor->dropped.too_large += step == STEP_TOO_LARGE;
    return step == STEP_CASE;
}

/* All shards walk one sequence, and deal it out in turn. */
static bool step_by_count(const struct search *search, struct cursor *cursor,
                          struct tier_progress *progress, struct conv_case *conv)
{
    uint64_t hash = 0;
    if (!take_step(cursor, progress, conv, &hash) ||
        (search->sources.count > 1 && !seen_add(&cursor->seen, hash)))
        return false;
    progress->seconds += estimate(search, cursor, conv);
    return is_ours(search, cursor->cases++);
}

/* Shards reach different points of each tier, so each tier is dealt out by itself. Neighbours
 * belong to the shard that made the finding. */
static bool step_by_clock(const struct search *search, struct cursor *cursor,
                          struct tier_progress *progress, struct conv_case *conv)
{
    struct stream *stream = &progress->stream;
    const struct tier *tier = tier_of(progress);
    bool endless = source_is_endless(stream->source);
    while (endless && !is_ours(search, stream->steps))
        stream_skip(stream);

    uint64_t hash = 0;
    if (!take_step(cursor, progress, conv, &hash) ||
        (!endless && tier->generator != GENERATOR_NEIGHBOURS &&
         !is_ours(search, stream->cases - 1)))
        return false;
    if ((tier->fit || tier->generator != GENERATOR_LINES) &&
        cost_bytes(conv) > search->memory_bytes) {
        cursor->dropped.too_large += tier->generator == GENERATOR_LINES;
        return false;
    }
    if (search->sources.count > 1 && !seen_add(&cursor->seen, hash))
        return false;
    progress->seconds += estimate(search, cursor, conv);
    cursor->cases++;
    return true;
}

/* With SEARCH_JOB, `tier` is where the case came from, whatever its builds. */
static enum search_answer cursor_step(const struct search *search, struct cursor *cursor,
                                      struct conv_case *conv, struct tier_progress **tier)
{
    *tier = choose_tier(search, cursor);
    if (!*tier || stream_stalled(&(*tier)->stream))
        return SEARCH_END;
    cursor->steps++;
    bool found = search->by_the_clock ? step_by_clock(search, cursor, *tier, conv)
                                      : step_by_count(search, cursor, *tier, conv);
    return found ? SEARCH_JOB : SEARCH_LATER;
}

static bool skips_slow(const struct search *search, const struct tier *tier, enum build build)
{
    return search->endless && tier->skip_slow && build == BUILD_PRECOMPILED;
}

enum search_answer search_next(struct search *search, enum build build, struct search_job *job)
{
    struct cursor *cursor = &search->cursors[build];
    for (int i = 0; i < STEPS_A_CALL; i++) {
        struct conv_case conv;
        struct tier_progress *progress = NULL;
        enum search_answer answer = cursor_step(search, cursor, &conv, &progress);
        if (answer == SEARCH_END)
            return answer;
        const struct tier *tier = tier_of(progress);
        if (answer == SEARCH_LATER || !tier->builds[build])
            continue;
        progress->large_jobs += search->by_the_clock && cost_is_large(&conv);
        *job = (struct search_job){
            .conv = conv,
            .selection = stream_selection(&progress->stream, build),
            .skip_slow = skips_slow(search, tier, build),
            .timed = tier->timed,
            .fenced = tier->fenced,
            .both_builds = tier->builds[BUILD_PRECOMPILED] && tier->builds[BUILD_RUNTIME],
            .real = conv.data == DATA_EXACT && tier_adds_real_data(tier),
            .tier = tier->name,
            .ticket = (progress - cursor->tiers) * BUILD_COUNT + build,
        };
        return SEARCH_JOB;
    }
    return SEARCH_LATER;
}

static bool has_time(const struct search *search, const struct cursor *cursor)
{
    double seconds = 0;
    for (size_t t = 0; t < search->sources.count; t++)
        seconds += cursor->tiers[t].seconds;
    return seconds < search->options.budget_seconds;
}

enum search_answer search_next_case(struct search *search, struct conv_case *conv)
{
    struct cursor *first = &search->cursors[BUILD_PRECOMPILED];
    struct cursor *second = &search->cursors[BUILD_RUNTIME];
    struct tier_progress *tier = NULL;
    if (!search->by_the_clock)
        return cursor_step(search, first, conv, &tier);
    if (has_time(search, first) && choose_tier(search, first))
        return cursor_step(search, first, conv, &tier);
    if (!has_time(search, second))
        return SEARCH_END;

    enum search_answer answer = cursor_step(search, second, conv, &tier);
    if (answer != SEARCH_JOB)
        return answer;
    uint64_t hash = case_hash(conv);
    bool listed =
        seen_has(search->sources.count > 1 ? &first->seen : &first->tiers->stream.seen, hash);
    return listed ? SEARCH_LATER : SEARCH_JOB;
}

void search_finish(struct search *search, int64_t ticket, const struct conv_case *conv,
                   double device_seconds)
{
    if (!search->by_the_clock)
        return;
    struct cursor *cursor = &search->cursors[ticket % BUILD_COUNT];
    struct tier_progress *progress = &cursor->tiers[ticket / BUILD_COUNT];
    /* A job that shares the device is measured as one lane of many, even if it kept the whole
     * device busy and the others waiting, so the estimate stands unless it was too low. */
    double charged = estimate(search, cursor, conv);
    bool alone = cost_is_large(conv) ||
                 (skips_slow(search, tier_of(progress), cursor->build) && cost_is_heavy(conv));
    progress->seconds += cursor->build == BUILD_RUNTIME || alone ? device_seconds - charged
                                                                 : MAX(device_seconds - charged, 0);
    progress->large_jobs -= cost_is_large(conv);
}

void search_end_fenced(struct search *search)
{
    search->fenced_ended = search->by_the_clock;
}

void search_note_finding(struct search *search, const struct conv_case *conv,
                         const struct trial *trial)
{
    /* What lies around a hang or a crash would take the device down again, for seconds each time,
     * and get the family quarantined for the rest of the run. */
    if (!search->by_the_clock || trial->status == STATUS_HANG || trial_crashed(trial))
        return;
    struct cursor *cursor = &search->cursors[trial->plan.build];
    for (size_t t = 0; t < search->sources.count; t++) {
        struct tier_progress *progress = &cursor->tiers[t];
        if (tier_of(progress)->generator == GENERATOR_NEIGHBOURS &&
            progress->stream.waiting.cases.count < NEIGHBOURS_WAITING_MAX)
            generate_neighbours(conv, &progress->stream.waiting);
    }
}

static bool open_sources(struct search *search, const struct preset *preset,
                         const struct search_options *options, struct error *error)
{
    if (!tier_list_check(preset, options->tiers, error) ||
        !tier_list_check(preset, options->without, error))
        return false;
    for (size_t t = 0; t < preset->tiers.count; t++) {
        const struct tier *tier = &preset->tiers.items[t];
        if ((options->tiers && !tier_list_has(tier, options->tiers)) ||
            (options->without && tier_list_has(tier, options->without)))
            continue;
        struct source source;
        bool ok = source_open(&source, tier, &search->options, error);
        ARRAY_PUSH(&search->sources, source);
        if (!ok)
            return false;
        search->endless |= search->by_the_clock && source_is_endless(&source);
        if (source_is_endless(&source) && !source.shuffled)
            return error_set(error, ERROR_INPUT, "tier %s never ends; give --for or --cases",
                             tier->name);
    }
    return true;
}

/* A generator that has not ended after STEPS_TO_LOOK_AHEAD steps is taken to have a case. */
static bool check_has_case(const struct search *search, struct error *error)
{
    struct error reason = {0};
    bool found = false;
    for (size_t t = 0; !found && t < search->sources.count; t++) {
        struct stream stream;
        struct conv_case conv;
        uint64_t hash = 0;
        stream_open(&stream, &search->sources.items[t]);
        bool generated = stream.source->tier->generator != GENERATOR_LINES;
        while (!found && !stream_ended(&stream) && !stream_stalled(&stream)) {
            struct error *wanted = stream.steps < STEPS_TO_LOOK_AHEAD ? &reason : NULL;
            found =
                (generated && !wanted) || stream_step(&stream, &conv, &hash, wanted) == STEP_CASE;
        }
        bool ok = stream_check(&stream, error);
        stream_close(&stream);
        if (!ok)
            return false;
    }
    if (found)
        return true;
    if (search->sources.count == 1 && search->sources.items->tier->generator == GENERATOR_GUIDED &&
        !search->sources.items->guide)
        return error_set(error, ERROR_INPUT,
                         "tier %s follows the results of a sweep, so it needs "
                         "sweep --for, and no --cases",
                         search->sources.items->tier->name);
    if (reason.message[0])
        return error_set(error, ERROR_INPUT, "no case is valid; for one, %s", reason.message);
    return error_set(error, ERROR_INPUT, "the chosen tiers have no case%s",
                     search->options.target == TARGET_HOST ? " small enough for the host target"
                                                           : "");
}

struct search *search_open(const struct preset *preset, const struct search_options *options,
                           struct error *error)
{
    struct search *search = memory_allocate(1, sizeof *search);
    search->options = *options;
    search->options.tiers = search->options.without = NULL;
    search->options.shard_count = MAX(options->shard_count, 1);
    if (options->budget_seconds <= 0 && !options->cases)
        search->options.budget_seconds = preset->budget_seconds;
    search->by_the_clock = search->options.budget_seconds > 0 && !options->cases;
    search->memory_bytes = INT64_MAX;

    if (!open_sources(search, preset, options, error) || !check_has_case(search, error)) {
        search_close(search);
        return NULL;
    }
    for (int build = 0; build < BUILD_COUNT; build++)
        cursor_open(&search->cursors[build], search, (enum build)build);
    return search;
}

bool search_check_end(struct search *search, struct error *error)
{
    for (int build = 0; build < BUILD_COUNT; build++)
        for (size_t t = 0; t < search->sources.count; t++)
            if (!stream_check(&search->cursors[build].tiers[t].stream, error))
                return false;
    return true;
}

void search_close(struct search *search)
{
    if (!search)
        return;
    for (int build = 0; build < BUILD_COUNT; build++)
        cursor_close(&search->cursors[build], search);
    for (size_t t = 0; t < search->sources.count; t++)
        source_close(&search->sources.items[t]);
    free(search->sources.items);
    free(search);
}

void search_limit_memory(struct search *search, int64_t bytes)
{
    search->memory_bytes = bytes;
}

double search_budget(const struct search *search)
{
    return search->options.budget_seconds;
}

bool search_is_guided(const struct search *search)
{
    for (size_t t = 0; t < search->sources.count; t++)
        if (search->sources.items[t].guide)
            return true;
    return false;
}

int64_t search_total(const struct search *search)
{
    if (search->endless)
        return -1;
    struct cursor cursor;
    cursor_open(&cursor, search, BUILD_PRECOMPILED);
    int64_t total = 0;
    enum search_answer answer = SEARCH_LATER;
    while (answer != SEARCH_END && cursor.steps < STEPS_TO_LOOK_AHEAD) {
        struct conv_case conv;
        struct tier_progress *tier = NULL;
        answer = cursor_step(search, &cursor, &conv, &tier);
        total += answer == SEARCH_JOB;
    }
    cursor_close(&cursor, search);
    return answer == SEARCH_END ? total : -1;
}

struct search_dropped search_dropped(const struct search *search)
{
    const struct search_dropped *a = &search->cursors[BUILD_PRECOMPILED].dropped;
    const struct search_dropped *b = &search->cursors[BUILD_RUNTIME].dropped;
    return (struct search_dropped){MAX(a->invalid, b->invalid), MAX(a->too_large, b->too_large)};
}

/* For each build: its steps and what it dropped, then each tier's steps, cases and milliseconds. */
void search_save(const struct search *search, struct text *text)
{
    for (int build = 0; build < BUILD_COUNT; build++) {
        const struct cursor *cursor = &search->cursors[build];
        text_printf(text, "%" PRId64 " %" PRId64 " %" PRId64 " ", cursor->steps,
                    cursor->dropped.invalid, cursor->dropped.too_large);
        for (size_t t = 0; t < search->sources.count; t++) {
            const struct tier_progress *progress = &cursor->tiers[t];
            text_printf(text, "%" PRId64 " %" PRId64 " %.0f ", progress->stream.steps,
                        progress->stream.cases, MIN(MAX(progress->seconds, 1e-9), 1e12) * 1e3);
        }
    }
}

static bool read_numbers(const char **text, int64_t numbers[3])
{
    for (int i = 0; i < 3; i++) {
        char *end = NULL;
        numbers[i] = strtoll(*text, &end, 10);
        if (end == *text || numbers[i] < 0 || numbers[i] > INT64_MAX / 2)
            return false;
        *text = end;
    }
    return true;
}

static bool cursor_restore(const struct search *search, struct cursor *cursor, const char **text)
{
    int64_t whole[3], part[3];
    if (!read_numbers(text, whole))
        return false;
    for (size_t t = 0; t < search->sources.count; t++) {
        if (!read_numbers(text, part))
            return false;
        if (search->by_the_clock) {
            stream_seek(&cursor->tiers[t].stream, part[0], part[1]);
            cursor->tiers[t].seconds = (double)part[2] / 1e3;
        }
    }
    /* Off the clock the rest must be exactly what it would have been, so walk there again. */
    struct conv_case conv;
    struct tier_progress *tier = NULL;
    while (!search->by_the_clock && cursor->steps < whole[0])
        if (cursor_step(search, cursor, &conv, &tier) == SEARCH_END)
            return false;
    cursor->steps = whole[0];
    cursor->dropped = (struct search_dropped){whole[1], whole[2]};
    return true;
}

bool search_restore(struct search *search, const char *text, struct error *error)
{
    bool ok = true;
    for (int build = 0; ok && build < BUILD_COUNT; build++)
        ok = cursor_restore(search, &search->cursors[build], &text);
    if (!ok || text[strspn(text, " \n")])
        return error_set(error, ERROR_INPUT, "the run's saved position does not fit its inputs");
    return true;
}
