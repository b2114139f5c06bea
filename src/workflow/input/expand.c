/* The inputs as a list of cases, for the commands that run every one. */
#include "workflow/inputs.h"

#include "base/interner.h"

#include <stdlib.h>

enum { POINTS_MAX = 1000000 }; /* that inputs_expand looks at beyond its limit */

struct expansion {
    struct input_cases *found;
    size_t limit;
    int64_t points_left;
    struct interner hashes;
};

static bool refuse_sparse(const struct space *space, int64_t point, struct error *error)
{
    struct conv_case conv;
    if (space_case_at(space, point, &conv, error))
        error_set(error, ERROR_INPUT, "it repeats an earlier case");
    return error_prefix(
        error, "too few combinations give a case: %s gave none, so narrow the ranges; for one, ",
        label_count(POINTS_MAX).text);
}

static bool expand_line(struct expansion *expansion, const struct space *space,
                        struct input_case entry, struct error *error)
{
    entry.data_named = space_gives(space, KEY_DATA);
    for (int64_t i = 0, size = space_size(space); i < size; i++) {
        bool valid = space_case_at(space, i, &entry.conv, NULL), added = false;
        uint64_t hash = valid ? case_hash(&entry.conv) : 0;
        if (valid)
            interner_add(&expansion->hashes, &hash, sizeof hash, &added);
        expansion->found->invalid += !valid;
        if (!added && !expansion->points_left--)
            return refuse_sparse(space, i, error);
        if (added && expansion->found->cases.count == expansion->limit)
            return error_set(error, ERROR_INPUT,
                             "more than %s case%s given; narrow them with "
                             "words, or use `sweep`",
                             label_count((int64_t)expansion->limit).text,
                             expansion->limit == 1 ? " is" : "s are");
        if (added)
            ARRAY_PUSH(&expansion->found->cases, entry);
    }
    return true;
}

static bool expand_tier(struct expansion *expansion, const struct inputs *inputs, size_t index,
                        struct error *error)
{
    const struct tier *tier = &inputs->preset.tiers.items[index];
    if (tier->generator != GENERATOR_LINES || tier->fuse)
        return error_set(error, ERROR_INPUT,
                         "tier %s is generated, not a list of cases; "
                         "use `sweep`",
                         tier->name);
    const struct input_report *source = NULL;
    for (size_t r = 0; r < inputs->reports.count; r++)
        if (inputs->reports.items[r].tier == index)
            source = &inputs->reports.items[r];

    bool ok = true;
    for (size_t line = 0; ok && line < tier->lines.count; line++) {
        struct input_case entry = {0};
        if (source) {
            entry.report = &source->report;
            entry.item = &source->report.items.items[source->items.items[line]];
        }
        struct space space;
        tier_line(tier, line, &space);
        ok = expand_line(expansion, &space, entry, error);
        space_free(&space);
    }
    return ok;
}

bool inputs_expand(const struct inputs *inputs, size_t limit, struct input_cases *cases,
                   struct error *error)
{
    *cases = (struct input_cases){0};
    struct expansion expansion = {.found = cases, .limit = limit, .points_left = POINTS_MAX};
    bool ok = true;
    for (size_t t = 0; ok && t < inputs->preset.tiers.count; t++)
        ok = expand_tier(&expansion, inputs, t, error);
    interner_free(&expansion.hashes);
    if (!ok) {
        free(cases->cases.items);
        *cases = (struct input_cases){0};
    }
    return ok;
}
