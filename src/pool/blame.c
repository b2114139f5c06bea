#include "pool/blame.h"

#include <stdlib.h>

static bool is_in_a_plan(const struct suspect *suspect)
{
    return (suspect->phase == PHASE_BUILD || suspect->phase == PHASE_EXECUTE) &&
           suspect->plan.name[0];
}

/* Higher is likelier. A lane that was only waiting its turn is still a suspect, since damage can
 * show late. Runtime lanes mostly compile, so one that was executing just then is notable. */
static int crash_suspicion(const struct suspect *suspect)
{
    static const int of_phase[] = {
        [PHASE_IDLE] = 0,  [PHASE_LOAD] = 1,    [PHASE_PREPARE] = 2,
        [PHASE_BUILD] = 3, [PHASE_EXECUTE] = 4,
    };
    bool executing = suspect->phase == PHASE_EXECUTE;
    return of_phase[suspect->phase] + (executing && suspect->plan.build == BUILD_RUNTIME) +
           2 * (executing && suspect->calling);
}

/* A hung kernel stalls the lanes that come after it, often inside their calls, and the first of
 * them to miss a deadline is only the one with the least work. So age alone decides. */
static int hang_suspicion(const struct suspect *suspect)
{
    if (suspect->overdue || suspect->phase == PHASE_EXECUTE)
        return 2;
    return suspect->phase != PHASE_IDLE;
}

static int compare_suspects(const void *left, const void *right, void *kind)
{
    const struct suspect *a = left;
    const struct suspect *b = right;
    int (*suspicion)(const struct suspect *) =
        *(enum fault_kind *)kind == FAULT_HANG ? hang_suspicion : crash_suspicion;
    if (suspicion(a) != suspicion(b))
        return suspicion(b) - suspicion(a);
    if (a->waited != b->waited) /* the others queued up behind the oldest */
        return a->waited > b->waited ? -1 : 1;
    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    return (a->job_id > b->job_id) - (a->job_id < b->job_id);
}

void blame_rank(struct fault *fault)
{
    qsort_r(fault->suspects, fault->suspect_count, sizeof *fault->suspects, compare_suspects,
            &fault->kind);
}

const struct suspect *blame_slow_compilation(const struct fault *fault)
{
    const struct suspect *slowest = NULL;
    for (size_t i = 0; fault->kind == FAULT_HANG && i < fault->suspect_count; i++) {
        const struct suspect *suspect = &fault->suspects[i];
        if (!suspect->overdue)
            continue;
        /* Lanes that plan may only be queued behind the compilation. */
        if (suspect->phase != PHASE_BUILD)
            return NULL;
        if (suspect->plan.build == BUILD_RUNTIME && (!slowest || suspect->waited > slowest->waited))
            slowest = suspect;
    }
    return slowest;
}

static struct decision conclude(struct blame *blame, enum decision_kind kind,
                                const struct suspect *suspect)
{
    blame->open = false;
    return (struct decision){kind, *suspect};
}

/* A hang stalls the device, so one that had the device to itself is not asked for again. */
static bool is_conclusive(const struct fault *fault)
{
    return fault->isolation == ISOLATION_FRESH ||
           (fault->isolation == ISOLATION_ALONE && fault->kind == FAULT_HANG);
}

struct decision blame_fault(struct blame *blame, const struct fault *fault)
{
    if (fault->suspect_count == 0)
        return (struct decision){.kind = BLAME_DEVICE};
    if (is_conclusive(fault)) {
        const struct suspect *suspect = &fault->suspects[0];
        if (suspect->phase == PHASE_LOAD)
            return (struct decision){.kind = BLAME_DEVICE};
        bool in_plan = is_in_a_plan(suspect) && fault->kind != FAULT_GARBLED;
        return conclude(blame, in_plan ? BLAME_PLAN : BLAME_JOB, suspect);
    }
    *blame = (struct blame){.open = true, .fault = *fault};
    blame_rank(&blame->fault);
    return (struct decision){BLAME_RERUN, blame->fault.suspects[0]};
}

int64_t blame_next_job(const struct blame *blame)
{
    return blame->fault.suspects[blame->cleared].job_id;
}

struct decision blame_job_finished(struct blame *blame, bool quarantined)
{
    const struct fault *fault = &blame->fault;
    if (++blame->cleared < fault->suspect_count)
        return (struct decision){BLAME_RERUN, fault->suspects[blame->cleared]};
    bool explained = quarantined || fault->explained || fault->kind == FAULT_KILLED;
    return conclude(blame, explained ? BLAME_NOTHING : BLAME_COMPANY, &fault->suspects[0]);
}

/* Whether another lane has been stuck on the device about as long. One hung kernel stalls every
 * lane, so the suspect may only have been queued behind it. */
static bool another_lane_is_stuck(const struct blame *blame, const struct suspect *suspect)
{
    const struct suspect *end = blame->fault.suspects + blame->fault.suspect_count;
    for (const struct suspect *other = suspect + 1; other < end; other++)
        if (other->phase == PHASE_EXECUTE && !other->calling &&
            2 * other->waited >= suspect->waited)
            return true;
    return false;
}

struct decision blame_give_up(struct blame *blame)
{
    struct suspect *suspect = &blame->fault.suspects[blame->cleared];
    suspect->plan_known &= !another_lane_is_stuck(blame, suspect);
    return conclude(blame, blame->fault.kind == FAULT_HANG ? BLAME_COMPANY : BLAME_NOTHING,
                    suspect);
}
