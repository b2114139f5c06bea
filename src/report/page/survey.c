#include "report/page/survey.h"

#include "spec/operation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    double share; /* the largest in the bin */
} error_bins[ERROR_BINS] = {
    {"exact", 0}, {"1%", 0.01}, {"10%", 0.1},       {"25%", 0.25},
    {"50%", 0.5}, {"100%", 1},  {"over", INFINITY},
};

const char *error_bin_name(int bin)
{
    return error_bins[bin].name;
}

static double share_of_bound(const struct recorded_trial *trial)
{
    /* The stored error is that of the finite outputs, and may well be 0 beside a NaN. */
    if (trial->status >= STATUS_UNWRITTEN && trial->status <= STATUS_IMPRECISE)
        return INFINITY;
    if (trial->error == 0)
        return 0;
    double share = trial->bound > 0 ? trial->error / trial->bound : INFINITY;
    return trial->status == STATUS_PASS ? fmin(share, 1) : share; /* both are stored rounded */
}

static void add_error(struct error_spread *errors, const struct conv_case *conv,
                      const struct recorded_trial *trial)
{
    double share = share_of_bound(trial);
    int bin = 0;
    while (bin < ERROR_BINS - 1 && !(share <= error_bins[bin].share))
        bin++;
    errors->trials[bin]++;
    if (trial->status == STATUS_PASS && share > errors->closest_share) {
        errors->closest_share = share;
        errors->closest = (struct specimen){*conv, *trial};
    }
}

static void add_workspace(struct survey *survey, const struct conv_case *conv,
                          const struct recorded_trial *trial)
{
    char key[1 + PLAN_NAME_MAX] = {(char)case_operation(conv)};
    size_t length = strcspn(trial->plan.name, "_");
    memcpy(key + 1, trial->plan.name, length);
    bool added;
    size_t number = interner_add(&survey->families, key, 1 + length, &added);
    if (added)
        ARRAY_PUSH(&survey->workspaces, (struct specimen){0});
    struct specimen *largest = &survey->workspaces.items[number];
    if (trial->workspace_bytes > largest->trial.workspace_bytes)
        *largest = (struct specimen){*conv, *trial};
}

void survey_add_case(struct survey *survey, const struct conv_case *conv,
                     const struct case_record *record)
{
    for (size_t i = 0; i < record->part_count; i++) {
        for (size_t j = 0; j < record->parts[i].trial_count; j++) {
            const struct recorded_trial *trial = &record->parts[i].trials[j];
            if (!status_judged(trial->status))
                continue;
            if (trial->compared)
                add_error(&survey->errors[conv->dtype], conv, trial);
            if (trial->workspace_bytes > 0)
                add_workspace(survey, conv, trial);
        }
    }
}

static int order_workspaces(const void *first, const void *second)
{
    const struct specimen *a = first, *b = second;
    if (a->trial.workspace_bytes != b->trial.workspace_bytes)
        return a->trial.workspace_bytes > b->trial.workspace_bytes ? -1 : 1;
    return (int)a->trial.plan.reach - (int)b->trial.plan.reach;
}

void survey_finish(struct survey *survey)
{
    if (survey->workspaces.count > 0)
        qsort(survey->workspaces.items, survey->workspaces.count, sizeof(struct specimen),
              order_workspaces);
}

void survey_free(struct survey *survey)
{
    interner_free(&survey->families);
    free(survey->workspaces.items);
}
