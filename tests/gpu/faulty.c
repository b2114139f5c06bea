/* convfuzz, but for one plan that launches a kernel on an address that is not mapped.
 *
 * It is linked with --wrap=target_open. The plan is the default one of any case with
 * dataseed=666, and each fault is noted in the file "faults" of the working folder. */
#include "base/clock.h"
#include "target/target.h"

#include <stdio.h>

enum { CURSED_DATASEED = 666 };

bool __real_target_open(struct target *target, const struct message_setup *setup,
                        struct error *error);

static struct target real_target;
static _Thread_local struct target_lane real;
static _Thread_local struct library_table library;
static _Thread_local bool cursed;

static void open_case(void *planner, const struct conv_case *conv)
{
    cursed = conv->dataseed == CURSED_DATASEED;
    real.library->open_case(planner, conv);
}

static bool execute(void *planner, const struct candidate *candidate, const struct problem *problem,
                    void *workspace, struct outcome *outcome)
{
    if (cursed && candidate->plan.reach == REACH_DEFAULT) {
        FILE *log = fopen("faults", "a");
        fprintf(log, "%.3f\n", clock_seconds());
        fclose(log);
        real.device->enqueue_scan(real.queue, problem,
                                  &(struct scan){.workspace = (char *)(1 << 20)}, 0);
    }
    return real.library->execute(planner, candidate, problem, workspace, outcome);
}

static bool open_lane(struct target *target, struct target_lane *lane, struct error *error)
{
    if (!real_target.open_lane(target, &real, error))
        return false;
    library = *real.library;
    library.open_case = open_case;
    library.execute = execute;
    *lane = real;
    lane->library = &library;
    return true;
}

bool __wrap_target_open(struct target *target, const struct message_setup *setup,
                        struct error *error)
{
    bool opened = __real_target_open(target, setup, error);
    real_target = *target;
    target->open_lane = open_lane;
    return opened;
}
