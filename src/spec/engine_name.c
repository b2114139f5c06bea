#include "spec/engine_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void engine_choice_set(struct engine_choice *choice, int type, int64_t value)
{
    if (choice->knob_count == KNOBS_MAX)
        return; /* more than a name can hold, so formatting fails */
    int at = choice->knob_count++;
    for (; at > 0 && choice->knobs[at - 1].type > type; at--)
        choice->knobs[at] = choice->knobs[at - 1];
    choice->knobs[at] = (struct knob){type, value};
}

bool engine_name_format(const struct engine_choice *choice, struct plan *plan)
{
    size_t size = sizeof plan->name;
    size_t length = (size_t)snprintf(plan->name, size, "eng%" PRId64, choice->index);
    for (int i = 0; i < choice->knob_count && length < size; i++)
        length += (size_t)snprintf(plan->name + length, size - length, "_k%d=%" PRId64,
                                   choice->knobs[i].type, choice->knobs[i].value);
    return length < size;
}

bool engine_name_parse(const struct plan *plan, struct engine_choice *choice)
{
    if (strncmp(plan->name, "eng", 3) != 0)
        return false;
    char *at;
    *choice = (struct engine_choice){.index = strtoll(plan->name + 3, &at, 10)};
    while (strncmp(at, "_k", 2) == 0) {
        int type = (int)strtol(at + 2, &at, 10);
        if (*at != '=')
            return false;
        engine_choice_set(choice, type, strtoll(at + 1, &at, 10));
    }
    struct plan again;
    return choice->index >= 0 && engine_name_format(choice, &again) &&
           strcmp(again.name, plan->name) == 0;
}

bool engine_name_uses_textures(const struct plan *plan)
{
    struct engine_choice choice;
    if (!strchr(plan->name, '=') || !engine_name_parse(plan, &choice))
        return false;
    for (int i = 0; i < choice.knob_count; i++)
        if (choice.knobs[i].type == KNOB_USE_TEXTURES)
            return choice.knobs[i].value != 0;
    return false;
}
