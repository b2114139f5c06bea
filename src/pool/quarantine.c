#include "pool/quarantine.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

size_t quarantine_count(const struct quarantine *quarantine)
{
    return quarantine->binds_fresh.count;
}

void quarantine_add(struct quarantine *quarantine, const char *rule, bool binds_fresh)
{
    bool added;
    size_t number = interner_add(&quarantine->rules, rule, strlen(rule), &added);
    if (added)
        ARRAY_PUSH(&quarantine->binds_fresh, false);
    quarantine->binds_fresh.items[number] |= binds_fresh;
}

static int count_offence(struct quarantine *quarantine, const struct text *offender)
{
    bool added;
    size_t number = interner_add(&quarantine->offenders, offender->data, offender->length, &added);
    if (added)
        ARRAY_PUSH(&quarantine->offences, 0);
    return ++quarantine->offences.items[number];
}

void quarantine_convict(struct quarantine *quarantine, const struct conv_case *conv,
                        const struct trial *trial)
{
    struct text rule = {0};
    text_printf(&rule, "op=%s family=%s", op_name(conv->op), plan_family(trial->plan.name).name);

    /* The heuristics serve every plan of the op, so one hang is not enough to give them up. */
    bool hung = trial->status == STATUS_HANG;
    bool at_once = hung && strcmp(trial->plan.name, PLAN_HEURISTICS) != 0;
    if (count_offence(quarantine, &rule) >= QUARANTINE_CRASHES || at_once)
        quarantine_add(quarantine, rule.data, hung);
    if (hung)
        quarantine_add(quarantine, case_format(conv).text, true);
    text_free(&rule);
}

void quarantine_free(struct quarantine *quarantine)
{
    interner_free(&quarantine->rules);
    interner_free(&quarantine->offenders);
    free(quarantine->binds_fresh.items);
    free(quarantine->offences.items);
    *quarantine = (struct quarantine){0};
}
