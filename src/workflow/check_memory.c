#include "workflow/check_memory.h"

#include <stdlib.h>

static const int64_t ladder_mib[] = {64, 16, 4, 1};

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

static enum control try_job(struct trier trier, const struct job *job, struct sighting *failure)
{
    sighting_list seen = {0};
    trier.run(trier.context, job, &seen);
    enum control outcome = CONTROL_UNJUDGED;
    for (size_t i = 0; i < seen.count && outcome != CONTROL_FAILS; i++) {
        if (is_shortage(&seen.items[i].trial)) {
            *failure = seen.items[i];
            outcome = CONTROL_FAILS;
        } else if (status_judged(seen.items[i].trial.status)) {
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

static void try_with(struct trier trier, const struct conv_case *conv, const char *rule,
                     int64_t free_mib, struct memory_diagnosis *diagnosis)
{
    if (diagnosis->finding == MEMORY_FAILS)
        return;
    struct job job = {.conv = *conv, .free_mib = free_mib};
    string_copy(job.selection.rule, sizeof job.selection.rule, rule);
    enum control outcome = try_job(trier, &job, &diagnosis->failure);
    if (outcome == CONTROL_PASSES) {
        diagnosis->finding = MEMORY_PASSES;
        diagnosis->passing_mib = free_mib;
    } else if (outcome == CONTROL_FAILS) {
        diagnosis->finding = MEMORY_FAILS;
        diagnosis->failing_mib = free_mib;
        if (!rule[0]) /* what passed before was other plans */
            diagnosis->passing_mib = 0;
        job.conv = trivial_case(conv);
        diagnosis->control = try_job(trier, &job, &(struct sighting){0});
    }
}

struct memory_diagnosis check_memory(const struct conv_case *cases, size_t count, memory_runner run,
                                     void *context)
{
    struct trier trier = {run, context};
    struct memory_diagnosis diagnosis = {.finding = MEMORY_UNJUDGED};
    for (size_t i = 0; i < COUNT_OF(ladder_mib); i++)
        try_with(trier, &cases[0], "reach=default", ladder_mib[i], &diagnosis);
    int64_t least = diagnosis.passing_mib ? diagnosis.passing_mib : ladder_mib[2];
    for (size_t i = 0; i < MIN(count, MEMORY_CASES_MAX); i++)
        try_with(trier, &cases[i], "", least, &diagnosis);
    return diagnosis;
}
