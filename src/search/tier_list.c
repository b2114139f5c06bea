#include "search/tier_list.h"

#include <string.h>
#include <strings.h>

/* Steps through a list of names with commas between. Returns the length of the next, or 0. */
static size_t next_name(const char **list)
{
    *list += strspn(*list, ", ");
    return strcspn(*list, ", ");
}

static bool is_named(const struct tier *tier, const char *name, size_t length)
{
    return strlen(tier->name) == length && strncasecmp(tier->name, name, length) == 0;
}

bool tier_list_has(const struct tier *tier, const char *list)
{
    for (size_t length; (length = next_name(&list)); list += length)
        if (is_named(tier, list, length))
            return true;
    return false;
}

bool tier_list_check(const struct preset *preset, const char *list, struct error *error)
{
    for (size_t length; list && (length = next_name(&list)); list += length) {
        bool known = false;
        struct text names = {0}, name = {0};
        for (size_t t = 0; t < preset->tiers.count; t++) {
            known |= is_named(&preset->tiers.items[t], list, length);
            text_printf(&names, "%s%s", t ? ", " : "", preset->tiers.items[t].name);
        }
        text_append_bytes(&name, list, length);
        if (!known)
            error_set(error, ERROR_INPUT, "no tier is named '%s'; the tiers are %s",
                      excerpt_of(text_string(&name)).text, text_string(&names));
        text_free(&names);
        text_free(&name);
        if (!known)
            return false;
    }
    return true;
}
