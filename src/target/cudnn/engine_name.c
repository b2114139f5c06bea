#include "target/cudnn/engine_name.h"

#include "base/text.h"

#include <inttypes.h>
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
    struct text name = {0};
    text_printf(&name, "eng%" PRId64, choice->index);
    for (int i = 0; i < choice->knob_count; i++)
        text_printf(&name, "_k%d=%" PRId64, choice->knobs[i].type, choice->knobs[i].value);
    bool fits = string_copy(plan->name, sizeof plan->name, text_string(&name));
    text_free(&name);
    return fits;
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
