#include "report/compare/finding_traits.h"

#include "report/common/facts.h"

#include <stdlib.h>
#include <string.h>

static int order_by_id(const void *first, const void *second)
{
    const struct finding *a = first, *b = second;
    return (a->id > b->id) - (a->id < b->id);
}

void findings_sort_by_id(finding_list *findings)
{
    if (findings->count > 0)
        qsort(findings->items, findings->count, sizeof *findings->items, order_by_id);
}

static const struct finding *finding_of(const struct run_traits *run,
                                        const struct recorded_trial *trial)
{
    if (run->findings->count == 0)
        return NULL;
    return bsearch(&(struct finding){.id = trial->finding}, run->findings->items,
                   run->findings->count, sizeof(struct finding), order_by_id);
}

/* It passed when run again, or in some of the executions of a rerun, which its note then counts.
 * `unstable` is a difference between executions, so its count says nothing of chance. */
static bool is_intermittent(const struct finding *finding)
{
    if (finding->confirmation == CONFIRMATION_COMPANY)
        return true;
    return finding->confirmation == CONFIRMATION_ALONE && finding->status != STATUS_UNSTABLE &&
           strstr(finding->note, " executions") != NULL;
}

bool finding_is_intermittent_in_both(const struct comparer *comparer, enum side side,
                                     const struct recorded_trial *trial, enum reach reach)
{
    const struct finding *own = finding_of(&comparer->runs[side], trial);
    if (!own || !is_intermittent(own))
        return false;
    const finding_list *others = comparer->runs[!side].findings;
    for (size_t i = 0; i < others->count; i++) {
        const struct finding *other = &others->items[i];
        if (other->op == own->op && other->graph == own->graph && other->gapped == own->gapped &&
            status_symptom(other->status) == status_symptom(own->status) &&
            strcmp(other->family.name, own->family.name) == 0 && is_intermittent(other) &&
            (side == SIDE_OLD || other->reach <= reach))
            return true;
    }
    return false;
}

static const struct environment *gpu_of(const struct run *run, int number)
{
    for (size_t i = 0; i < run->devices.count; i++)
        if (run->devices.items[i].number == number)
            return &run->devices.items[i].environment;
    return run_environment(run);
}

bool finding_blames_another_gpu(const struct comparer *comparer, const struct recorded_trial *old,
                                const struct recorded_trial *new)
{
    const struct run_traits *runs = comparer->runs;
    const struct finding *finding = finding_of(&runs[SIDE_OLD], old);
    return finding && finding->confirmation == CONFIRMATION_ONE_GPU &&
           finding->only_device == old->device &&
           strcmp(gpu_of(runs[SIDE_OLD].run, old->device)->uuid,
                  gpu_of(runs[SIDE_NEW].run, new->device)->uuid) != 0;
}
