#include "workflow/bisect.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "shrink/shrink.h"
#include "shrink/trade.h"
#include "workflow/bisect_hunt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHRUNK = 0, NOT_REPRODUCED = 1 };

/* Seconds for a scan that proves a minimum, and for one that can only sample. */
static const struct scan_budget usual_budget = {.proof = 60, .sample = 6};

static struct scan_budget scan_budget(const struct hunt *hunt)
{
    double seconds = hunt->options->seconds;
    return seconds > 0 ? (struct scan_budget){seconds, seconds / 4} : usual_budget;
}

static int fail_to_reproduce(const struct hunt *hunt, bool judged, struct error *error)
{
    const struct bisect_options *options = hunt->options;
    if (hunt->lab.stop == POOL_INTERRUPTED)
        return NOT_REPRODUCED;
    if (!judged) {
        error_set(error, ERROR_UNABLE, "nothing was judged; `convfuzz check` on the case says why");
        return ERROR_UNABLE;
    }
    terminal_note(
        "it did not reproduce: no plan %s%s; %s", options->status == STATUS_PASS ? "fails" : "is ",
        options->status == STATUS_PASS ? "" : status_name(options->status),
        options->finding ? "give the --target, --cudnn and limits of the finding's run"
                         : "`convfuzz check` says more, and --grow looks at larger cases");
    return NOT_REPRODUCED;
}

static void end_search(struct hunt *hunt, const struct conv_case *result)
{
    struct bisection *bisection = &hunt->bisection;
    bisection->result = *hunt_failure_of(hunt, result);
    bisection->probes = hunt->prober.answers.count;
    bisection->seconds = clock_seconds() - hunt->started;
    bisection->stopped = hunt->prober.stopped ? hunt_obstacle(hunt) : NULL;
}

static void offer_to_framework(struct bisection *bisection, const struct sighting *failure)
{
    if (repro_python_obstacle(failure) ||
        (bisection->has_framework && sighting_compare(failure, &bisection->framework) >= 0))
        return;
    bisection->framework = *failure;
    bisection->has_framework = true;
}

/* The descent drops an odd alignment or a gap late, often after the plan has lost its reach. */
static void offer_plain_original(struct hunt *hunt)
{
    struct sighting plain = hunt->bisection.original;
    for (enum key key = KEY_LAYOUT + 1; key < KEY_DATA; key++)
        key_reset(&plain.conv, key);
    struct probe probe = {.conv = plain.conv};
    if (!repro_python_obstacle(&plain) && prober_find_failure(&hunt->prober, &probe, 1, 1) == 0)
        offer_to_framework(&hunt->bisection, hunt_failure_of(hunt, &probe.conv));
}

/* Shrinking often ends where a framework no longer picks the plan, so repro.py needs a smallest
 * case of its own. `searched` is how many of the failures the first search met. */
static void shrink_for_framework(struct hunt *hunt, size_t searched)
{
    struct bisection *bisection = &hunt->bisection;
    const struct sighting *best = &bisection->framework;
    for (size_t i = 0; i < searched; i++)
        offer_to_framework(bisection, &hunt->failures.items[i]);
    if (!bisection->has_framework || best->trial.plan.reach > bisection->original.trial.plan.reach)
        offer_plain_original(hunt);
    if (!bisection->has_framework || bisection->goal != GOAL_SMALLEST ||
        best->trial.plan.reach >= bisection->result.trial.plan.reach ||
        best->trial.plan.build == BUILD_RUNTIME || best->trial.status < STATUS_ERROR)
        return; /* there is nothing to gain, or probes are dear */
    hunt_follow_bug(hunt, best->trial.plan.reach);
    struct conv_case smallest = shrink_case(&hunt->prober, &best->conv, SHRINK_EVERYTHING);
    if (!case_equal(&smallest, &best->conv))
        offer_to_framework(bisection, hunt_failure_of(hunt, &smallest));
}

static void advise(struct hunt *hunt)
{
    struct bisection *bisection = &hunt->bisection;
    const struct trial *bug = &bisection->original.trial;
    size_t searched = hunt->failures.count;
    if (bisection->goal == GOAL_SMALLEST || hunt->options->folder)
        hunt_find_workarounds(hunt);
    /* Most neighbours of a hang hang too, and the user did not ask for those. */
    if (bisection->goal == GOAL_SMALLEST && bug->status != STATUS_HANG)
        bisection->neighbours = neighbours_find(&hunt->prober, &bisection->result.conv);
    if (hunt->prober.stopped && !bisection->stopped)
        bisection->advice_stopped = hunt_obstacle(hunt);
    if (hunt->options->folder && repro_engine_index(bug->plan.name) >= 0)
        hunt_cost_blocking(hunt);
    if (hunt->options->folder)
        shrink_for_framework(hunt, searched);
}

static int shrink(struct hunt *hunt, struct error *error)
{
    struct bisection *bisection = &hunt->bisection;
    const struct sighting *bug = &bisection->original;
    bool judged = false;
    if (!hunt_choose(hunt, &judged))
        return fail_to_reproduce(hunt, judged, error);
    terminal_note("following `%s` from %s (%s) on %s", status_name(bug->trial.status),
                  bug->trial.plan.name, reach_name(bug->trial.plan.reach),
                  case_format(&bug->conv).text);
    ARRAY_PUSH(&hunt->failures, *bug);
    hunt_follow_bug(hunt, REACH_EXPLICIT);
    prober_assume(&hunt->prober, &bug->conv, ANSWER_FAILS);

    struct conv_case result = bug->conv;
    if (bisection->goal == GOAL_SMALLEST) {
        if (bug->trial.status == STATUS_HANG || bug->trial.status == STATUS_CRASH)
            result = shrink_leap(&hunt->prober, &result);
        result = shrink_case(&hunt->prober, &result, SHRINK_EVERYTHING);
        result = trade_past_walls(&hunt->prober, &result);
    } else {
        enum shrink_scope scope = bisection->goal == GOAL_BATCH ? SHRINK_BATCH : SHRINK_SPATIAL;
        bisection->boundary = boundary_shrink(&hunt->prober, &result, scope, scan_budget(hunt));
        result = bisection->boundary.failing;
    }
    end_search(hunt, &result);
    advise(hunt);
    if (bisection->sometimes)
        hunt_measure_rate(hunt, &bisection->result, 2 * bisection->setting.executions);
    bisection->confirmation =
        lab_confirm(&hunt->lab, &bisection->result, bisection->setting.executions);
    return SHRUNK;
}

static int grow(struct hunt *hunt, struct error *error)
{
    struct bisection *bisection = &hunt->bisection;
    struct probe start = {.conv = hunt->cases->cases.items[0].conv};
    enum key key = bisection->grown;
    hunt_follow_growth(hunt);
    prober_ask(&hunt->prober, &start, 1);
    if (start.answer == ANSWER_UNKNOWN)
        return fail_to_reproduce(hunt, false, error);
    if (start.answer == ANSWER_FAILS) {
        terminal_note("--grow needs a case that passes, and this one is already `%s` under %s; "
                      "bisect it without --grow",
                      status_name(hunt->failures.items[0].trial.status),
                      hunt->failures.items[0].trial.plan.name);
        return NOT_REPRODUCED;
    }
    const struct boundary *boundary = &bisection->boundary;
    bisection->boundary = boundary_grow(&hunt->prober, &start.conv, key, scan_budget(hunt));
    if (!boundary->found) {
        printf("%s up to %s=%s. It went no further since %s.\n%s\n",
               boundary->proven ? "Nothing fails" : "No size that was tried fails", key_name(key),
               key_format(&boundary->safe, key).text,
               hunt->prober.stopped ? hunt_obstacle(hunt)
                                    : "a larger case is invalid, too slow or too large",
               case_format(&boundary->safe).text);
        return NOT_REPRODUCED;
    }
    end_search(hunt, &boundary->failing);
    bisection->original = bisection->result;
    if (status_failed(bisection->result.trial.status))
        bisection->confirmation = lab_confirm(&hunt->lab, &bisection->result, 1);
    return SHRUNK;
}

/* The host target loads no library, but goes through the same steps. */
static const char *version_folder(const struct bisect_options *options, size_t position)
{
    return options->rig.pool.target == TARGET_HOST ? NULL : options->versions.items[position];
}

/* Every version runs, since a bug can come and go. */
static int compare_versions(struct hunt *hunt, struct error *error)
{
    struct bisection *bisection = &hunt->bisection;
    const struct rig_words *folders = &hunt->options->versions;
    struct version *versions = memory_allocate(folders->count, sizeof *versions);
    size_t count = 0;
    bool judged = false;
    for (; count < folders->count && !hunt_obstacle(hunt); count++) {
        struct version *version = &versions[count];
        version->folder = folders->items[count];
        if (count > 0 && !rig_switch_cudnn(&hunt->lab.rig, version_folder(hunt->options, count),
                                           &hunt->lab.error)) {
            hunt->lab.stop = POOL_FAILED;
            break;
        }
        version->environment = *rig_environment(&hunt->lab.rig, DEVICE_ANY);
        lab_survey_all(&hunt->lab, (struct survey){.cases = hunt->cases, .repeats = LAB_REPEATS},
                       &version->seen);
        if (hunt->lab.stop == POOL_INTERRUPTED) /* what did not run might have failed */
            version->seen.count = 0;
        judged |= version->seen.count > 0 && status_judged(version->seen.items[0].trial.status);
    }
    const struct version *first = NULL;
    const struct sighting *bug =
        versions_describe(versions, count, hunt->options->status, &first, &bisection->versions);
    if (count < folders->count)
        text_printf(&bisection->versions, "Not every version was tried: %s.\n",
                    hunt_obstacle(hunt));
    if (bug) {
        bisection->original = bisection->result = *bug;
        bisection->setting.environment = first->environment;
    } else {
        fputs(text_string(&bisection->versions), stdout);
    }
    for (size_t i = 0; i < folders->count; i++)
        free(versions[i].seen.items);
    free(versions);
    return bug ? SHRUNK : fail_to_reproduce(hunt, judged, error);
}

/* The case comes last whatever else happens: scripts read that line. */
static int tell(const struct hunt *hunt, struct error *error)
{
    const struct bisection *bisection = &hunt->bisection;
    struct text text = {0};
    bool written = true;
    bisection_describe(bisection, &text);
    if (hunt->options->folder) {
        text_append(&text, "\n");
        written = reproducers_write(bisection, hunt->options->folder, &text, error);
        if (written && repro_engine_index(bisection->result.trial.plan.name) >= 0)
            bisection_describe_blocking(bisection, &text);
    }
    printf("%s\n%s\n", text_string(&text), case_format(&bisection->result.conv).text);
    text_free(&text);
    return written ? SHRUNK : (int)error->kind;
}

static int hunt_down(struct hunt *hunt, struct error *error)
{
    const struct bisect_options *options = hunt->options;
    const struct pool_options *pool = &options->rig.pool;
    hunt->bisection = (struct bisection){
        .goal = options->goal,
        .grown = options->grown,
        .command = options->rig.command,
        .injected = options->rig.injections.count > 0,
        .setting = {*rig_environment(&hunt->lab.rig, DEVICE_ANY), 1, pool->free_mib,
                    pool->max_time_us, pool->max_workspace},
    };
    lab_warn_if_slow(&hunt->lab, hunt->cases);
    int status = options->goal == GOAL_VERSION  ? compare_versions(hunt, error)
                 : options->goal == GOAL_GROWTH ? grow(hunt, error)
                                                : shrink(hunt, error);
    if (status == SHRUNK && options->goal != GOAL_VERSION && hunt->lab.stop != POOL_FAILED)
        hunt->bisection.setting.environment =
            *rig_environment(&hunt->lab.rig, hunt->bisection.result.device);
    if (status != SHRUNK)
        return status;
    offer_to_framework(&hunt->bisection, &hunt->bisection.result);
    return tell(hunt, error);
}

static bool check_one_shape(const struct input_cases *cases, struct error *error)
{
    for (size_t i = 1; i < cases->cases.count; i++) {
        struct conv_case conv = cases->cases.items[i].conv;
        conv.op = cases->cases.items[0].conv.op;
        if (!case_equal(&conv, &cases->cases.items[0].conv))
            return error_set(error, ERROR_INPUT,
                             "--grow starts from one convolution, but the input has several");
    }
    return true;
}

/* While a crash is followed, more of them are no news, and would bury the progress. */
static void pass_on_note(void *context, const char *line)
{
    const struct hunt *hunt = context;
    if (hunt->bisection.original.trial.status != STATUS_CRASH ||
        !strstr(line, status_name(STATUS_CRASH)))
        terminal_note("%s", line);
}

int bisect_run(const struct bisect_options *options, const struct input_cases *cases,
               struct error *error)
{
    if ((options->folder && !reproducers_check_folder(options->folder, error)) ||
        (options->goal == GOAL_GROWTH && !check_one_shape(cases, error)))
        return (int)error->kind;
    struct rig_options rig = options->rig;
    rig.pool.quarantine = false; /* the same fault is provoked again and again */
    if (options->goal == GOAL_VERSION)
        rig.cudnn = version_folder(options, 0);
    struct hunt *hunt = memory_allocate(1, sizeof *hunt);
    *hunt = (struct hunt){.options = options, .cases = cases, .started = clock_seconds()};
    hunt->noted = hunt->started;
    rig.pool.note = pass_on_note;
    rig.pool.note_context = hunt;
    int status =
        lab_open(&hunt->lab, &rig, "bisect", error) ? hunt_down(hunt, error) : (int)error->kind;
    status = lab_close(&hunt->lab, status, error);
    bisection_free(&hunt->bisection);
    prober_free(&hunt->prober);
    free(hunt->failures.items);
    free(hunt);
    return status;
}
