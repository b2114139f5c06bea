#include "defect/run_defect.h"

#include <stdlib.h>
#include <string.h>

static const char *const novelty_names[NOVELTY_COUNT] = {"new", "wider", "known"};
const struct vocabulary novelty_vocabulary = {"novelty", novelty_names, NOVELTY_COUNT, NULL};

const char *novelty_name(enum novelty novelty)
{
    return novelty_names[novelty];
}

void run_defect_list_free(run_defect_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        defect_free(&list->items[i].defect);
    free(list->items);
    *list = (run_defect_list){0};
}

void run_defect_append_rule(const struct run_defect *found, struct text *text)
{
    const struct defect *defect = &found->defect;
    const char *trigger = defect->trigger.text ? defect->trigger.text : "";
    unsigned ops = 0;
    for (size_t i = 0; i < defect->sites.count; i++)
        ops |= 1U << defect->sites.items[i].op;
    struct text whole = {0};
    for (enum op op = 0; op < OP_COUNT && ops != (1U << OP_COUNT) - 1; op++)
        if (ops & 1U << op)
            text_printf(&whole, "%s%s", whole.length ? "," : "op=", op_name(op));
    /* As an expectation, a rule that does not name the graph is for plain cases. */
    unsigned operations = defect_operations(defect), fused = 1U << OPERATION_FUSED;
    if (operations & fused)
        text_printf(&whole, "%sgraph=%s", whole.length ? " " : "",
                    operations == fused ? "fused" : "plain,fused");
    text_printf(&whole, "%s%s", whole.length && *trigger ? " " : "", trigger);

    /* It does not parse if the trigger names ops itself. */
    struct rule rule;
    bool valid = rule_parse(text_string(&whole), &rule, &(struct error){0});
    text_append(text, valid ? text_string(&whole) : trigger);
    rule_free(&rule);
    text_free(&whole);
}

static int worst_status(const struct run_defect *found)
{
    return found->defect.statuses ? (int)status_set_worst(found->defect.statuses) : STATUS_COUNT;
}

int run_defect_compare(const void *left, const void *right)
{
    const struct run_defect *a = left, *b = right;
    const int64_t differences[] = {
        (a->unexpected == 0) - (b->unexpected == 0),
        (int)a->novelty - (int)b->novelty,
        (int)a->example_plan.reach - (int)b->example_plan.reach,
        worst_status(a) - worst_status(b),
        b->trials - a->trials,
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return strcmp(a->defect.name, b->defect.name);
}
