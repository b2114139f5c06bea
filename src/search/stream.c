#include "search/stream.h"

#include "search/cost.h"
#include "search/draw.h"
#include "search/fuse.h"
#include "search/shuffle.h"
#include "search/traits.h"
#include "spec/epilogue.h"
#include "spec/saturate.h"

#include <stdlib.h>
#include <string.h>

enum {
    MISSES_MAX = 4096, /* a generator ends there: the tier's words leave it nothing new */
    ROWS_MAX = TUPLES_MAX,
    REDRAWS = 16,
    STALL_POINTS = 5000000, /* a few seconds of looking */
    POINTS_A_PARSE = 10,    /* parsing a line takes as long as trying this many points */
};

/* `error` says what the tier has too much of. */
static bool cannot_cover(const struct tier *tier, int strength, struct error *error)
{
    return error_prefix(error, "--cover %d: %s has ", strength, tier->name);
}

static bool measure_lines(struct source *source, int strength, struct error *error)
{
    const struct tier *tier = source->tier;
    source->lines = memory_allocate(tier->lines.count, sizeof *source->lines);
    for (size_t i = 0; i < tier->lines.count; i++) {
        struct space space;
        tier_line(tier, i, &space);
        size_t first = source->covering.rows.count;
        bool ok = !source->covered || cover_space(&space, strength, hash_pair(source->seed, i),
                                                  &source->covering, error);
        int64_t rows = (int64_t)(source->covering.rows.count - first);
        source->lines[i] = (struct line_points){source->covered ? rows : space_size(&space), first};
        space_free(&space);
        source->points = saturate_add(source->points, source->lines[i].size);
        if (ok && source->covering.rows.count > ROWS_MAX)
            ok = error_set(error, ERROR_INPUT,
                           "a covering of more than %s cases; give fewer values or a lower --cover",
                           label_count(ROWS_MAX).text);
        if (!ok)
            return cannot_cover(tier, strength, error);
    }
    return true;
}

bool source_open(struct source *source, const struct tier *tier,
                 const struct search_options *options, struct error *error)
{
    *source = (struct source){
        .tier = tier,
        .seed = hash_mix(options->seed),
        .shuffled = options->budget_seconds > 0 || options->cases > 0,
        .covered = options->cover > 0,
        .for_host = options->target == TARGET_HOST,
    };
    if (tier->generator == GENERATOR_LINES)
        return measure_lines(source, options->cover, error);

    /* Its cases follow from results, which a count of cases must not depend on. */
    if (tier->generator == GENERATOR_GUIDED && options->budget_seconds > 0 && !options->cases)
        source->guide = options->guide;

    /* Two tiers of one generator should not draw the same cases. */
    source->seed = hash_pair(source->seed, hash_bytes(tier->name, strlen(tier->name)));
    tier_words(tier, &source->words);
    int strength = source->covered ? options->cover : TRAIT_STRENGTH;
    return tier->generator != GENERATOR_COVERING ||
           cover_factors(&trait_factors, strength, source->seed, &source->covering, error) ||
           cannot_cover(tier, strength, error);
}

void source_close(struct source *source)
{
    space_free(&source->words);
    free(source->lines);
    free(source->covering.rows.items);
}

bool source_is_endless(const struct source *source)
{
    enum generator generator = source->tier->generator;
    return generator == GENERATOR_RANDOM || generator == GENERATOR_BOUNDARIES ||
           generator == GENERATOR_LARGE || generator == GENERATOR_POWERS || source->guide;
}

void stream_open(struct stream *stream, const struct source *source)
{
    *stream = (struct stream){.source = source, .parsed_line = SIZE_MAX};
    for (size_t line = 0; line < source->tier->lines.count; line++)
        if (source->lines[line].size > 0)
            ARRAY_PUSH(&stream->live, line);
}

void stream_close(struct stream *stream)
{
    free(stream->seen.slots);
    free(stream->waiting.cases.items);
    free(stream->live.items);
    space_free(&stream->space);
}

bool stream_ended(const struct stream *stream)
{
    const struct tier *tier = stream->source->tier;
    /* The host target compiles nothing, so such a case would be counted and never judged. */
    if (stream->source->for_host && source_is_endless(stream->source) &&
        !tier->builds[BUILD_PRECOMPILED])
        return true;
    switch (tier->generator) {
    case GENERATOR_LINES:
        return stream->turn == stream->live.count;
    case GENERATOR_COVERING:
        return (size_t)stream->steps >= stream->source->covering.rows.count;
    case GENERATOR_NEIGHBOURS:
        return (size_t)stream->steps >= stream->waiting.cases.count;
    case GENERATOR_GUIDED:
        return !stream->source->guide || stream->misses >= MISSES_MAX;
    case GENERATOR_LARGE:
        return stream->source->for_host || stream->misses >= MISSES_MAX;
    default:
        return stream->misses >= MISSES_MAX;
    }
}

static void advance_lines(struct stream *stream)
{
    const struct source *source = stream->source;
    if (!source->shuffled) {
        if (++stream->round == source->lines[stream->live.items[stream->turn]].size) {
            stream->round = 0;
            stream->turn++;
        }
    } else if (++stream->turn == stream->live.count) {
        stream->round++;
        size_t kept = 0;
        for (size_t i = 0; i < stream->live.count; i++)
            if (source->lines[stream->live.items[i]].size > stream->round)
                stream->live.items[kept++] = stream->live.items[i];
        stream->live.count = kept;
        stream->turn = 0;
    }
}

static bool line_case(struct stream *stream, struct conv_case *conv, struct error *reason)
{
    const struct source *source = stream->source;
    int64_t turn = (int64_t)stream->turn, point = stream->round;
    if (source->shuffled)
        turn = shuffle_at(hash_pair(~source->seed, (uint64_t)point), (int64_t)stream->live.count,
                          turn);
    size_t line = stream->live.items[turn];
    if (line != stream->parsed_line) {
        space_free(&stream->space);
        tier_line(source->tier, line, &stream->space);
        stream->parsed_line = line;
        stream->parses++;
    }

    const struct line_points *measured = &source->lines[line];
    uint64_t seed = hash_pair(source->seed, line);
    if (source->covered) /* the first rows cover most, so they keep their order */
        return cover_space_case(&stream->space,
                                &source->covering.rows.items[measured->first_row + (size_t)point],
                                conv);
    if (source->shuffled && measured->size == SPACE_HUGE)
        return space_draw(&stream->space, hash_pair(seed, (uint64_t)point), conv, reason);
    if (source->shuffled)
        point = shuffle_at(seed, measured->size, point);
    return space_case_at(&stream->space, point, conv, reason);
}

static enum build build_to_fuse_for(const struct tier *tier, struct random *random)
{
    bool runtime = !tier->builds[BUILD_PRECOMPILED] ||
                   (tier->builds[BUILD_RUNTIME] && draw_chance(random, 30));
    return runtime ? BUILD_RUNTIME : BUILD_PRECOMPILED;
}

/* Every key that the line or the words give keeps its value. */
static bool fuse_line_case(const struct stream *stream, struct conv_case *conv)
{
    const struct conv_case given = *conv;
    struct random random = {.seed = hash_pair(stream->source->seed, case_hash(conv))};
    enum build build = build_to_fuse_for(stream->source->tier, &random);
    if (conv->op != OP_FWD || !fuse_layer(&random, build, conv))
        return false;
    for (enum key key = KEY_ALPHA; key <= KEY_MIDTYPE; key++)
        if (space_gives(&stream->space, key))
            key_set(conv, key, 0, key_get(&given, key, 0));
    case_reset_idle_keys(conv);
    return case_validate(conv, NULL);
}

static enum stream_answer step_lines(struct stream *stream, struct conv_case *conv,
                                     struct error *reason)
{
    const struct source *source = stream->source;
    bool valid = line_case(stream, conv, reason);
    advance_lines(stream);
    if (!valid)
        return STEP_INVALID;
    if (source->tier->fuse && !fuse_line_case(stream, conv))
        return STEP_NOTHING;
    return source->for_host && source->tier->fit && !cost_suits_host(conv) ? STEP_TOO_LARGE
                                                                           : STEP_CASE;
}

static bool generate(struct stream *stream, struct random *random, struct conv_case *conv)
{
    const struct source *source = stream->source;
    switch (source->tier->generator) {
    case GENERATOR_COVERING:
        *conv = traits_draw_case(&source->covering.rows.items[stream->steps], random);
        return true;
    case GENERATOR_NEIGHBOURS:
        *conv = stream->waiting.cases.items[stream->steps];
        return true;
    case GENERATOR_BOUNDARIES:
        return generate_boundary(random, conv);
    case GENERATOR_LARGE:
        return generate_large(random, conv);
    case GENERATOR_GUIDED:
        return guide_next(source->guide, random, conv, stream->near);
    case GENERATOR_POWERS:
        return generate_powers(random, conv);
    default:
        return generate_random(random, conv);
    }
}

/* The dtype decides the graph and the channels, so the words choose it first. `random` is copied
 * so that they make the same choices again at the end. */
static bool fuse_under_words(const struct source *source, struct random *random,
                             struct conv_case *conv, struct error *reason)
{
    struct random for_words = {.seed = random_next(random)}, copy = for_words;
    enum build build = build_to_fuse_for(source->tier, random);
    const struct conv_case generated = *conv;
    fuse_draw_dtype(random, build, conv);
    struct conv_case worded = *conv;
    draw_with_words(&copy, &source->words, &worded, NULL);
    if (worded.dtype != conv->dtype)
        case_set_dtype(conv, worded.dtype);
    return fuse_generated(random, build, &generated, conv) &&
           draw_with_words(&for_words, &source->words, conv, reason);
}

static bool generate_under_words(struct stream *stream, struct random *random,
                                 struct conv_case *conv, struct error *reason)
{
    const struct source *source = stream->source;
    if (!generate(stream, random, conv))
        return false;
    return source->tier->fuse && !case_is_forward_only(conv)
               ? fuse_under_words(source, random, conv, reason)
               : draw_with_words(random, &source->words, conv, reason);
}

static enum stream_answer step_generator(struct stream *stream, struct conv_case *conv,
                                         struct error *reason)
{
    const struct source *source = stream->source;
    struct random random = {.seed = hash_pair(source->seed, (uint64_t)stream->steps)};

    /* A row of the covering has no other to stand in for it. */
    int draws = source->tier->generator == GENERATOR_COVERING ? REDRAWS : 1;
    for (int i = 0; i < draws; i++)
        if (generate_under_words(stream, &random, conv, reason) &&
            (source->for_host ? cost_suits_host(conv) : cost_is_tolerable(conv)))
            return STEP_CASE;
    return STEP_NOTHING;
}

enum stream_answer stream_step(struct stream *stream, struct conv_case *conv, uint64_t *hash,
                               struct error *reason)
{
    enum stream_answer step = stream->source->tier->generator == GENERATOR_LINES
                                  ? step_lines(stream, conv, reason)
                                  : step_generator(stream, conv, reason);
    if (step == STEP_CASE) {
        *hash = case_hash(conv);
        if (!seen_add(&stream->seen, *hash))
            step = STEP_NOTHING;
    }
    stream->steps++;
    stream->cases += step == STEP_CASE;
    stream->misses = step == STEP_CASE ? 0 : stream->misses + 1;
    if (step == STEP_CASE)
        stream->parses = 0;
    return step;
}

struct selection stream_selection(const struct stream *stream, enum build build)
{
    struct selection selection = {.build = build, .knobs = stream->source->tier->knobs};
    string_copy(selection.near, sizeof selection.near, stream->near);
    if (stream->source->guide && !*stream->near)
        selection.knobs = 0;
    return selection;
}

bool stream_stalled(const struct stream *stream)
{
    return stream->misses + stream->parses * POINTS_A_PARSE >= STALL_POINTS &&
           stream->source->points - stream->steps > 2 * stream->misses;
}

bool stream_check(struct stream *stream, struct error *error)
{
    if (!stream_stalled(stream))
        return true;
    struct conv_case conv;
    struct error reason = {.message = "it is too large for the host target"};
    if (line_case(stream, &conv, &reason) && seen_has(&stream->seen, case_hash(&conv)))
        error_set(&reason, ERROR_INPUT, "it repeats an earlier case");
    return error_set(error, ERROR_INPUT,
                     "too few combinations give a case: %s in a row gave none, so narrow the "
                     "ranges; for one, %s",
                     label_count(stream->misses).text, reason.message);
}

void stream_skip(struct stream *stream)
{
    stream->steps++;
}

void stream_seek(struct stream *stream, int64_t steps, int64_t cases)
{
    enum generator generator = stream->source->tier->generator;
    if (generator == GENERATOR_NEIGHBOURS)
        return;
    while (generator == GENERATOR_LINES && stream->steps < steps && !stream_ended(stream)) {
        /* Cases are made again only as long as that refills `seen`, on which shards agree. */
        struct conv_case conv;
        uint64_t hash = 0;
        if (stream->seen.count < SEEN_MAX) {
            stream_step(stream, &conv, &hash, NULL);
        } else {
            advance_lines(stream);
            stream->steps++;
        }
    }
    stream->steps = steps;
    stream->cases = cases;
}
