#include "search/coverage.h"

#include "search/traits.h"
#include "spec/epilogue.h"

#include <stdlib.h>

struct coverage {
    struct tuples tuples;
    int64_t total;
};

static void tuples_create_for_traits(struct tuples *tuples)
{
    tuples_create(tuples, trait_factors.size, trait_factors.count, TRAIT_STRENGTH);
}

/* The valid triples are those of any covering. */
static int64_t count_valid(void)
{
    struct cover_rows covering = {0};
    struct tuples tuples;
    cover_factors(&trait_factors, TRAIT_STRENGTH, 0, &covering, &(struct error){0});
    tuples_create_for_traits(&tuples);
    for (size_t i = 0; i < covering.rows.count; i++)
        tuples_cover(&tuples, &covering.rows.items[i]);
    int64_t count = tuples.covered_count;
    tuples_free(&tuples);
    free(covering.rows.items);
    return count;
}

struct coverage *coverage_create(void)
{
    struct coverage *coverage = memory_allocate(1, sizeof *coverage);
    tuples_create_for_traits(&coverage->tuples);
    coverage->total = count_valid();
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (coverage)
        tuples_free(&coverage->tuples);
    free(coverage);
}

void coverage_add(struct coverage *coverage, const struct conv_case *conv)
{
    if (coverage->tuples.covered_count == coverage->total || case_is_forward_only(conv))
        return;
    struct row row = traits_of(conv);
    tuples_cover(&coverage->tuples, &row);
}

int64_t coverage_seen(const struct coverage *coverage)
{
    return coverage->tuples.covered_count;
}

int64_t coverage_total(const struct coverage *coverage)
{
    return coverage->total;
}
