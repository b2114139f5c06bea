#include "spec/space.h"

#include "spec/epilogue.h"
#include "spec/term.h"

/* A gap that is given as strides can be compared only once a whole case is built from it. */
static bool lists_values(const struct space *space, enum key key)
{
    return space_gives(space, key) && !space->axes[key].strides;
}

static bool axis_has(const struct axis *axis, const struct conv_case *conv, enum key key)
{
    const struct key_traits *traits = key_traits(key);
    int count = key_components(key, conv->rank), sides = term_sides(traits), dims = count / sides;
    int64_t components[KEY_COMPONENTS_MAX];
    for (int i = 0; i < count; i++)
        components[i] = key_get(conv, key, i);
    for (size_t t = 0; t < axis->count; t++) {
        const struct term *term = &axis->terms[t];
        /* One value stands for the same in every dimension, but `in` sets the rank. */
        bool spread = term->dims == 1 && key != KEY_IN;
        bool has = spread || term->dims == dims;
        for (int i = sides; has && spread && i < count; i++)
            has = components[i] == components[i - sides];
        for (int d = 0; has && d < term->dims; d++)
            has = term_contains(term, traits, d, &components[d * sides]);
        if (has)
            return true;
    }
    return false;
}

bool space_has(const struct space *space, const struct conv_case *conv)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (lists_values(space, key) && !key_is_idle(conv, key) &&
            !axis_has(&space->axes[key], conv, key))
            return false;

    /* Narrowed to the case's own values, the grid has a point for each op and set of strides. */
    struct space own = space_from_case(conv), narrowed = *space;
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (lists_values(space, key))
            narrowed.axes[key] = own.axes[key];
    bool has = false;
    struct conv_case point;
    for (int64_t i = 0, size = space_size(&narrowed); !has && i < size; i++)
        has = space_case_at(&narrowed, i, &point, NULL) && case_equal(&point, conv);
    space_free(&own);
    return has;
}
