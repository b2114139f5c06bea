#include "workflow/sweep/promotion.h"

#include <string.h>

/* The search has every fourth turn, or its runtime tiers might never run. */
enum { IN_A_ROW_MAX = 3 };

/* A case with no plan at all has a row for the heuristics, which counts as its default. */
static bool lacks_its_default(const struct job *job, const struct job_result *result)
{
    const char *rule = job->selection.rule;
    if (job->selection.build != BUILD_PRECOMPILED || job->plan[0] ||
        (*rule && strcmp(rule, "reach=default") != 0))
        return false;
    for (size_t i = 0; i < result->trials.count; i++)
        if (result->trials.items[i].plan.reach == REACH_DEFAULT)
            return false;
    return true;
}

void promotions_hear(struct promotions *promotions, const struct chosen_job *finished,
                     const struct job_result *result, struct runtime_terms terms)
{
    if (!terms.wanted || promotions->waiting.count == PROMOTIONS_MAX ||
        !lacks_its_default(&finished->job, result))
        return;
    struct promotion promotion = {*finished, terms};
    promotion.chosen.job.timed = false;
    promotion.chosen.job.selection.build = BUILD_RUNTIME;
    promotion.chosen.job.selection.rule[0] = '\0';
    promotion.chosen.job.selection.knobs = terms.knobs;
    ARRAY_PUSH(&promotions->waiting, promotion);
}

bool promotions_take(struct promotions *promotions, bool search_waits, struct promotion *promotion)
{
    if (promotions->waiting.count == 0 ||
        (search_waits && promotions->taken_in_a_row >= IN_A_ROW_MAX)) {
        promotions->taken_in_a_row = 0;
        return false;
    }
    promotions->taken_in_a_row++;
    *promotion = promotions->waiting.items[0];
    memmove(promotions->waiting.items, promotions->waiting.items + 1,
            --promotions->waiting.count * sizeof *promotion);
    return true;
}
