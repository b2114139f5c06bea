#include "search/cover.h"

#include "base/hash.h"
#include "base/interner.h"
#include "base/text.h"
#include "search/shuffle.h"
#include "spec/epilogue.h"

enum {
    CANDIDATES_MAX = 16, /* values of one factor that are weighed for a row */
    PASSES = 2,
    FAILED_TRIES_SAMPLE = 5000000, /* some seconds' worth, from which the total is foreseen */
    FAILED_TRIES_MAX = 200000000,
};

struct builder {
    const struct factors *factors;
    struct tuples tuples;
    struct random random;
    struct row base;            /* any valid row */
    struct interner impossible; /* parts of tuples that were tried in vain */
    int64_t failed_tries;
};

static bool is_valid(const struct builder *builder, const struct row *row)
{
    return builder->factors->valid(row, builder->factors->context);
}

/* Changes the factors in `loose` until the row is valid. */
static bool make_valid(struct builder *builder, struct row *row, uint64_t loose, int64_t tries)
{
    const int64_t *size = builder->factors->size;
    int64_t settings = 1;
    for (uint64_t rest = loose; rest && settings <= tries; rest &= rest - 1)
        settings *= size[__builtin_ctzll(rest)];

    uint64_t seed = random_next(&builder->random);
    for (int64_t i = 0; i < MIN(settings, tries); i++) {
        int64_t setting = settings <= tries ? shuffle_at(seed, settings, i) : 0;
        for (uint64_t rest = loose; rest; rest &= rest - 1) {
            int factor = __builtin_ctzll(rest);
            row->value[factor] =
                (int32_t)(settings <= tries ? setting % size[factor]
                                            : random_below(&builder->random, size[factor]));
            setting /= size[factor];
        }
        if (is_valid(builder, row))
            return true;
        builder->failed_tries++;
    }
    return false;
}

/* Gives a valid row the tuple's values within one cluster, keeping it valid. */
static bool adopt(struct builder *builder, struct row *row, const struct row *tuple, uint64_t fixed,
                  uint64_t cluster)
{
    struct row part = {0}; /* values from 1, and 0 for a factor that it lacks */
    for (uint64_t rest = fixed & cluster; rest; rest &= rest - 1) {
        int factor = __builtin_ctzll(rest);
        row->value[factor] = tuple->value[factor];
        part.value[factor] = tuple->value[factor] + 1;
    }
    if (is_valid(builder, row))
        return true;
    size_t number = 0;
    uint64_t key = hash_bytes(&part, sizeof part);
    if (interner_find(&builder->impossible, &key, sizeof key, &number))
        return false;
    if (make_valid(builder, row, cluster & ~fixed, COVER_TRIES))
        return true;
    interner_add(&builder->impossible, &key, sizeof key, NULL);
    return false;
}

static bool complete(struct builder *builder, const struct row *tuple, uint64_t fixed,
                     struct row *row)
{
    *row = builder->base;
    uint64_t unconstrained = fixed;
    for (const uint64_t *cluster = builder->factors->clusters; *cluster; cluster++) {
        if (fixed & *cluster && !adopt(builder, row, tuple, fixed, *cluster))
            return false;
        unconstrained &= ~*cluster;
    }
    return adopt(builder, row, tuple, fixed, unconstrained);
}

static void improve_factor(struct builder *builder, struct row *row, int factor)
{
    int64_t size = builder->factors->size[factor];
    uint64_t seed = random_next(&builder->random);
    int32_t best = row->value[factor];
    int64_t best_gain = tuples_gain(&builder->tuples, row, factor);
    for (int64_t i = 0; i < MIN(size, CANDIDATES_MAX); i++) {
        row->value[factor] = (int32_t)shuffle_at(seed, size, i);
        int64_t gain = tuples_gain(&builder->tuples, row, factor);
        if (gain >= best_gain && is_valid(builder, row)) {
            best = row->value[factor];
            best_gain = gain;
        }
    }
    row->value[factor] = best;
}

static void improve(struct builder *builder, struct row *row, uint64_t fixed)
{
    const struct factors *factors = builder->factors;
    for (int pass = 0; pass < PASSES; pass++) {
        uint64_t seed = random_next(&builder->random);
        for (int i = 0; i < factors->count; i++) {
            int factor = (int)shuffle_at(seed, factors->count, i);
            if (factors->size[factor] > 1 && !(fixed >> factor & 1))
                improve_factor(builder, row, factor);
        }
    }
}

/* Tuples come in random order, so those that are `done` stand for the rest. */
static bool is_too_slow(const struct builder *builder, int64_t done)
{
    return builder->failed_tries > FAILED_TRIES_SAMPLE &&
           builder->failed_tries * builder->tuples.count > FAILED_TRIES_MAX * done;
}

bool cover_factors(const struct factors *factors, int strength, uint64_t seed,
                   struct cover_rows *rows, struct error *error)
{
    struct builder builder = {.factors = factors, .random = {.seed = hash_mix(seed)}};
    if (!tuples_create(&builder.tuples, factors->size, factors->count, strength))
        return error_set(error, ERROR_INPUT,
                         "more than %s combinations to cover; give fewer values, "
                         "as n=1..65536^2 does, or a lower --cover",
                         label_count(TUPLES_MAX).text);

    uint64_t all = (1ULL << factors->count) - 1;
    bool any = is_valid(&builder, &builder.base) ||
               make_valid(&builder, &builder.base, all, 50 * COVER_TRIES);
    bool too_slow = false;
    for (int64_t i = 0; any && !too_slow && i < builder.tuples.count; i++) {
        too_slow = is_too_slow(&builder, i);
        int64_t number = shuffle_at(seed, builder.tuples.count, i);
        if (builder.tuples.covered[number])
            continue;
        struct row tuple = {0}, row;
        uint64_t fixed = tuples_get(&builder.tuples, number, &tuple);
        if (!complete(&builder, &tuple, fixed, &row))
            continue;
        improve(&builder, &row, fixed);
        tuples_cover(&builder.tuples, &row);
        ARRAY_PUSH(&rows->rows, row);
    }
    interner_free(&builder.impossible);
    tuples_free(&builder.tuples);
    return !too_slow ||
           error_set(error, ERROR_INPUT,
                     "too many invalid combinations to cover; narrow the ranges, "
                     "so that more filters fit their input and more groups divide c and k");
}

/* A space's factors are its keys, with those of the epilogue last. A space that gives none of those
 * has no such factors, and so the same rows for a seed as in releases that lacked them. */
enum { EPILOGUE_KEYS = KEY_MIDTYPE - KEY_OUTTYPE + 1, PLAIN_KEYS = KEY_COUNT - EPILOGUE_KEYS };

static int factor_of(enum key key)
{
    if (key_is_of_epilogue(key))
        return PLAIN_KEYS + (int)key - KEY_OUTTYPE;
    return key > KEY_MIDTYPE ? (int)key - EPILOGUE_KEYS : (int)key;
}

static uint64_t factors_from(enum key first, enum key last)
{
    uint64_t factors = 0;
    for (enum key key = first; key <= last; key++)
        factors |= 1ULL << factor_of(key);
    return factors;
}

bool cover_space_case(const struct space *space, const struct row *row, struct conv_case *conv)
{
    int64_t choice[KEY_COUNT];
    for (enum key key = 0; key < KEY_COUNT; key++)
        choice[key] = row->value[factor_of(key)];
    return space_choose(space, choice, conv, NULL);
}

static bool space_row_is_valid(const struct row *row, const void *space)
{
    struct conv_case conv;
    return cover_space_case(space, row, &conv);
}

static bool may_be_forward_only(const struct space *space)
{
    bool may = false;
    for (enum key key = KEY_OUTTYPE; key <= KEY_MIDTYPE; key++)
        may |= space_gives(space, key);
    int64_t choice[KEY_COUNT] = {0};
    for (; !may && choice[KEY_DTYPE] < space_axis_size(space, KEY_DTYPE); choice[KEY_DTYPE]++) {
        struct conv_case conv;
        space_choose(space, choice, &conv, NULL); /* sets the dtype even of an invalid case */
        may = !dtype_is_wide_float(conv.dtype);
    }
    return may;
}

bool cover_space(const struct space *space, int strength, uint64_t seed, struct cover_rows *rows,
                 struct error *error)
{
    bool epilogue = may_be_forward_only(space);
    const uint64_t clusters[] = {
        factors_from(KEY_C, KEY_GROUPS),
        factors_from(KEY_IN, KEY_DILATION) | factors_from(KEY_XGAP, KEY_YGAP),
        factors_from(epilogue ? KEY_OP : KEY_DTYPE, KEY_DTYPE) |
            factors_from(KEY_ALIGN, KEY_COMPUTE) | factors_from(KEY_ALPHA, KEY_DATA),
        0,
    };
    struct factors factors = {.count = epilogue ? KEY_COUNT : PLAIN_KEYS,
                              .clusters = clusters,
                              .valid = space_row_is_valid,
                              .context = space};
    for (enum key key = 0; key < KEY_COUNT; key++)
        factors.size[factor_of(key)] = space_axis_size(space, key);
    return cover_factors(&factors, strength, seed, rows, error);
}
