#include "workflow/check_memory.h"

#include <stdlib.h>

static const int64_t ladder_mib[] = {32, 4, 1};

struct trier {
    memory_runner run;
    void *context;
};

/* An `oom` without the library's code is our own shortage, and says nothing of the library. */
static bool is_shortage(const struct trial *trial)
{
    return trial->status == STATUS_ERROR || trial->status == STATUS_CRASH ||
           trial->status == STATUS_NOPLAN || (trial->status == STATUS_OOM && trial->error_code);
}

/* Every precompiled plan runs, as under an autotuner: each loads kernels of its own. The failure
 * given is the one of worst reach. */
static enum control try_case(struct trier trier, const struct conv_case *conv, int64_t free_mib,
                             struct sighting *failure)
{
    sighting_list seen = {0};
    trier.run(trier.context, &(struct job){.conv = *conv, .repeats = 1, .free_mib = free_mib},
              &seen);
    enum control outcome = CONTROL_UNJUDGED;
    for (size_t i = 0; i < seen.count; i++) {
        const struct trial *trial = &seen.items[i].trial;
        if (is_shortage(trial)) {
            if (outcome != CONTROL_FAILS || trial->plan.reach < failure->trial.plan.reach)
                *failure = seen.items[i];
            outcome = CONTROL_FAILS;
        } else if (status_judged(trial->status) && outcome == CONTROL_UNJUDGED) {
            outcome = CONTROL_PASSES;
        }
    }
    free(seen.items);
    return outcome;
}

static struct conv_case trivial_case(const struct conv_case *like)
{
    struct conv_case conv = case_default(like->op, like->dtype, 2);
    conv.c = conv.k = conv.in[0] = conv.in[1] = 8;
    conv.filter[0] = conv.filter[1] = 3;
    conv.layout = conv.wlayout = conv.ylayout = like->layout;
    return conv;
}

static void try_with(struct trier trier, const struct conv_case *conv, int64_t free_mib,
                     struct memory_diagnosis *diagnosis)
{
    if (diagnosis->finding == MEMORY_FAILS)
        return;
    enum control outcome = try_case(trier, conv, free_mib, &diagnosis->failure);
    if (outcome == CONTROL_PASSES) {
        diagnosis->finding = MEMORY_PASSES;
        diagnosis->passing_mib = free_mib;
    } else if (outcome == CONTROL_FAILS) {
        diagnosis->finding = MEMORY_FAILS;
        diagnosis->failing_mib = free_mib;
        if (diagnosis->passing_mib == free_mib) /* what passed was another case */
            diagnosis->passing_mib = 0;
        struct conv_case trivial = trivial_case(conv);
        diagnosis->control = try_case(trier, &trivial, free_mib, &(struct sighting){0});
    }
}

struct memory_diagnosis check_memory(const struct conv_case *cases, size_t count, memory_runner run,
                                     void *context)
{
    struct trier trier = {run, context};
    struct memory_diagnosis diagnosis = {.finding = MEMORY_UNJUDGED};
    for (size_t i = 0; i < COUNT_OF(ladder_mib); i++)
        try_with(trier, &cases[0], ladder_mib[i], &diagnosis);
    int64_t least = diagnosis.passing_mib ? diagnosis.passing_mib : ladder_mib[1];
    for (size_t i = 1; i < MIN(count, MEMORY_CASES_MAX); i++)
        try_with(trier, &cases[i], least, &diagnosis);
    return diagnosis;
}
