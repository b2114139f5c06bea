#include "worker/knob_draw.h"

#include "search/draw.h"

#include <string.h>

static int64_t value_count(const struct knob_range *range)
{
    return (range->most - range->least) / range->step + 1;
}

static void remove_knob(struct engine_choice *choice, int position)
{
    choice->knob_count--;
    memmove(&choice->knobs[position], &choice->knobs[position + 1],
            (size_t)(choice->knob_count - position) * sizeof *choice->knobs);
}

/* A setting is built from its name, so one that is too long for a name sets fewer knobs. */
static void name_setting(struct engine_choice *choice, struct random *random, struct plan *plan)
{
    while (!engine_name_format(choice, plan))
        remove_knob(choice, (int)random_below(random, choice->knob_count));
}

void knob_draw_any(const struct knob_ranges *ranges, struct random *random, struct plan *plan)
{
    struct engine_choice choice = {0};
    engine_name_parse(plan, &choice);
    for (int i = 0; i < ranges->count; i++) {
        const struct knob_range *range = &ranges->items[i];
        /* Few combinations are accepted, so half of the knobs keep the engine's own value. */
        if (ranges->count == 1 || random_below(random, 2))
            engine_choice_set(&choice, range->type,
                              range->least +
                                  range->step * random_below(random, value_count(range)));
    }
    name_setting(&choice, random, plan);
}

/* A knob of many values is a count, such as of the slices of a sum. Few of its values matter. */
static int64_t useful_values(const struct knob_range *range)
{
    return value_count(range) > KNOB_CHOICES_MAX ? 4 : value_count(range);
}

/* The more kernels a knob chooses among, the likelier it is. */
static const struct knob_range *draw_range(const struct knob_ranges *ranges, struct random *random)
{
    int64_t total = 0;
    for (int i = 0; i < ranges->count; i++)
        total += useful_values(&ranges->items[i]);
    const struct knob_range *range = ranges->items;
    for (int64_t rest = random_below(random, total); rest >= useful_values(range); range++)
        rest -= useful_values(range);
    return range;
}

static int64_t draw_value(const struct knob_range *range, struct random *random)
{
    int64_t count = value_count(range);
    int64_t position = count > KNOB_CHOICES_MAX ? draw_logarithmic(random, 1, 16) - 1
                                                : random_below(random, count);
    return range->least + range->step * position;
}

void knob_draw_near(const struct knob_ranges *ranges, struct random *random, struct plan *plan)
{
    struct engine_choice choice = {0};
    engine_name_parse(plan, &choice);
    /* The engine gives a knob that is not set a value that suits the others. */
    int dropped_percent = (int)DRAW(random, 0, 50);
    for (int i = choice.knob_count - 1; i >= 0; i--)
        if (draw_chance(random, dropped_percent))
            remove_knob(&choice, i);
    for (int64_t changes = DRAW(random, 1, 1, 2); changes > 0; changes--) {
        const struct knob_range *range = draw_range(ranges, random);
        for (int i = choice.knob_count - 1; i >= 0; i--)
            if (choice.knobs[i].type == range->type)
                remove_knob(&choice, i);
        engine_choice_set(&choice, range->type, draw_value(range, random));
    }
    name_setting(&choice, random, plan);
}
