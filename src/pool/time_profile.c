#include "pool/time_profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINES_A_TABLE = 12 };

static void charge(struct time_table *table, const char *name, double seconds)
{
    bool added;
    size_t number = interner_add(&table->names, name, strlen(name), &added);
    if (added)
        ARRAY_PUSH(&table->seconds, 0);
    table->seconds.items[number] += seconds;
}

static const char *step_name(const struct lane_slot *slot, const struct job *job)
{
    if (slot->phase != PHASE_EXECUTE)
        return "allocating, inputs and the reference";
    if (job->timed)
        return "checking and timing a timed plan";
    return slot->calling ? "in the library's call: loading and launching kernels"
                         : "waiting for a plan and its scan";
}

static void charge_lane(struct time_profile *profile, const struct lane_slot *slot,
                        const struct job *job, double seconds)
{
    charge(&profile->steps, step_name(slot, job), seconds);
    charge(&profile->cases, case_format(&job->conv).text, seconds);
    struct plan plan = slot->window[0];
    if (slot->phase != PHASE_EXECUTE || !plan_is_sound(&plan))
        return;
    char name[2 * PLAN_NAME_MAX];
    snprintf(name, sizeof name, "%s %s, %s", op_name(job->conv.op), plan_family(plan.name).name,
             reach_name(plan.reach));
    charge(&profile->families, name, seconds);
}

void time_profile_sample(struct time_profile *profile, const struct board *board,
                         const pending_list *jobs, double elapsed)
{
    const struct job *on_device[LANES_MAX] = {0};
    int count = 0;
    bool planning = false;
    for (int i = 0; i < LANES_MAX; i++) {
        int phase = board->lanes[i].phase;
        const struct pending_job *pending = pending_list_find(jobs, board->lanes[i].job_id);
        planning |= phase == PHASE_BUILD;
        if (pending && (phase == PHASE_PREPARE || phase == PHASE_EXECUTE)) {
            on_device[i] = &pending->job;
            count++;
        }
    }
    profile->seconds += elapsed;
    charge(&profile->company,
           count > 1    ? "several lanes on the device"
           : count == 1 ? "one lane on the device"
           : planning   ? "none on the device: planning"
                        : "none on the device: starting, or waiting for helpers",
           elapsed);
    for (int i = 0; i < LANES_MAX; i++)
        if (on_device[i])
            charge_lane(profile, &board->lanes[i], on_device[i], elapsed / count);
}

static int compare_by_seconds(const void *left, const void *right, void *seconds)
{
    double a = ((const double *)seconds)[*(const size_t *)left];
    double b = ((const double *)seconds)[*(const size_t *)right];
    return (a < b) - (a > b);
}

static void format_table(const struct time_table *table, const char *title, double whole,
                         struct text *text)
{
    size_t count = table->seconds.count;
    if (count == 0)
        return;
    size_t *order = memory_allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_by_seconds, table->seconds.items);
    text_printf(text, "  by %s:\n", title);
    for (size_t i = 0; i < MIN(count, (size_t)LINES_A_TABLE); i++)
        text_printf(text, "  %5.1f%%  %s\n", 100 * table->seconds.items[order[i]] / whole,
                    interner_key(&table->names, order[i]));
    free(order);
}

void time_profile_format(const struct time_profile *profile, struct text *text)
{
    format_table(&profile->company, "lanes", profile->seconds, text);
    format_table(&profile->steps, "step", profile->seconds, text);
    format_table(&profile->families, "family", profile->seconds, text);
    format_table(&profile->cases, "case", profile->seconds, text);
}

void time_profile_free(struct time_profile *profile)
{
    struct time_table *tables[] = {&profile->company, &profile->steps, &profile->families,
                                   &profile->cases};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        interner_free(&tables[i]->names);
        free(tables[i]->seconds.items);
    }
    *profile = (struct time_profile){0};
}
