#include "workflow/confirm.h"

#include "base/text.h"
#include "protocol/helper_message.h"
#include "search/cost.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A finding's first failures, and room for one more from a device that has had none. */
enum { FIRST_FAILURES = 3, CANDIDATES_MAX = FIRST_FAILURES + 1 };

/* Executions in a rerun. Blaming one GPU is a strong claim, so a failure that comes only
 * sometimes is given more chances to show on the other. */
enum { REPEATS_OWN_DEVICE = 4, REPEATS_SECOND_DEVICE = 16, REPEATS_COSTLY = 2 };

/* A case is costly if all its plans together take longer than this. */
#define COSTLY_SECONDS 1.0

struct confirm_device {
    int device;
    char model[sizeof(struct environment){0}.gpu];
    bool retired;
};

struct rerun_candidate {
    struct conv_case conv;
    struct plan plan;
    enum status status;
    int device;
    char *company;
    bool fenced, crashed;
};

enum confirm_stage {
    STAGE_OWN_DEVICE,    /* candidates[current], if there is one, is to run on its own device */
    STAGE_SECOND_DEVICE, /* it failed there alone, and is to run on a second */
    STAGE_CLOSED,
};

struct finding_state {
    int64_t finding;
    bool expected;
    struct rerun_candidate candidates[CANDIDATES_MAX];
    int count, current;
    enum confirm_stage stage;
    int running_on;     /* the device of its rerun in flight, or DEVICE_ANY */
    int only_device;    /* the one GPU that is blamed so far, or DEVICE_ANY */
    uint64_t unhelpful; /* by position, the second devices that could not judge its rerun */
    char evidence[128]; /* what happened on its own device */
};

void confirm_free(struct confirmer *confirmer)
{
    for (size_t i = 0; i < confirmer->findings.count; i++)
        for (int s = 0; s < confirmer->findings.items[i].count; s++)
            free(confirmer->findings.items[i].candidates[s].company);
    for (struct confirm_result result; confirm_take_result(confirmer, &result);)
        continue;
    free(confirmer->findings.items);
    free(confirmer->devices.items);
    free(confirmer->results.items);
    *confirmer = (struct confirmer){0};
}

void confirm_add_device(struct confirmer *confirmer, int device, const char *model)
{
    struct confirm_device entry = {.device = device};
    string_copy(entry.model, sizeof entry.model, model);
    ARRAY_PUSH(&confirmer->devices, entry);
}

static struct confirm_device *find_device(const struct confirmer *confirmer, int device)
{
    for (size_t i = 0; i < confirmer->devices.count; i++)
        if (confirmer->devices.items[i].device == device)
            return &confirmer->devices.items[i];
    return NULL;
}

/* Where the current candidate gets its second try, or DEVICE_ANY. Another model runs other kernels,
 * so a pass there would say nothing about the GPU on which it failed. */
static int find_second_device(const struct confirmer *confirmer, const struct finding_state *state)
{
    const struct confirm_device *own =
        find_device(confirmer, state->candidates[state->current].device);
    size_t count = confirmer->devices.count;
    for (size_t step = 1; own && step < count; step++) {
        size_t position = ((size_t)(own - confirmer->devices.items) + step) % count;
        const struct confirm_device *other = &confirmer->devices.items[position];
        if (!other->retired && !(state->unhelpful >> position & 1) &&
            strcmp(other->model, own->model) == 0)
            return other->device;
    }
    return DEVICE_ANY;
}

void confirm_retire_device(struct confirmer *confirmer, int device)
{
    struct confirm_device *entry = find_device(confirmer, device);
    if (entry)
        entry->retired = true;
    for (size_t i = 0; i < confirmer->findings.count; i++)
        if (confirmer->findings.items[i].running_on == device)
            confirmer->findings.items[i].running_on = DEVICE_ANY;
}

static struct finding_state *find_state(const struct confirmer *confirmer, int64_t finding)
{
    for (size_t i = 0; i < confirmer->findings.count; i++)
        if (confirmer->findings.items[i].finding == finding)
            return &confirmer->findings.items[i];
    return NULL;
}

static struct finding_state *open_state(struct confirmer *confirmer, int64_t finding)
{
    struct finding_state *state = find_state(confirmer, finding);
    if (state)
        return state;
    ARRAY_PUSH(&confirmer->findings, (struct finding_state){.finding = finding,
                                                            .expected = true,
                                                            .running_on = DEVICE_ANY,
                                                            .only_device = DEVICE_ANY});
    return &confirmer->findings.items[confirmer->findings.count - 1];
}

__attribute__((format(printf, 5, 6))) static void add_result(struct confirmer *confirmer,
                                                             struct finding_state *state,
                                                             enum confirmation confirmation,
                                                             int device, const char *format, ...)
{
    struct text note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&note, format, arguments);
    va_end(arguments);
    ARRAY_PUSH(&confirmer->results,
               (struct confirm_result){state->finding, confirmation, device,
                                       memory_copy_string(text_string(&note))});
    text_free(&note);
    if (confirmation == CONFIRMATION_ALONE)
        state->stage = STAGE_CLOSED;
}

static void confirm_alone(struct confirmer *confirmer, struct finding_state *state,
                          const char *more)
{
    add_result(confirmer, state, CONFIRMATION_ALONE, state->candidates[state->current].device,
               "%s%s", state->evidence, more);
}

static bool is_costly(const struct conv_case *conv)
{
    return cost_is_large(conv) || cost_seconds(conv, BUILD_PRECOMPILED) > COSTLY_SECONDS;
}

/* Whether the failure should take the place of the one that is waiting to be run. */
static bool replaces_costly_candidate(const struct finding_state *state,
                                      const struct confirm_failure *failure)
{
    return state->stage == STAGE_OWN_DEVICE && state->running_on == DEVICE_ANY &&
           state->current < state->count && failure->device != state->only_device &&
           is_costly(&state->candidates[state->current].conv) && !is_costly(failure->conv);
}

bool confirm_wants(const struct confirmer *confirmer, const struct confirm_failure *failure)
{
    const struct finding_state *state = find_state(confirmer, failure->finding);
    if (!state || replaces_costly_candidate(state, failure))
        return true;
    if (state->stage == STAGE_CLOSED || state->count == CANDIDATES_MAX ||
        failure->device == state->only_device)
        return false;
    for (int i = 0; state->count >= FIRST_FAILURES && i < state->count; i++)
        if (state->candidates[i].device == failure->device)
            return false;
    return true;
}

static void hear_hang(struct confirmer *confirmer, struct finding_state *state,
                      const struct confirm_failure *failure)
{
    int device = failure->device;
    if (strstr(failure->trial->detail, DETAIL_NOT_TRIED_ALONE)) {
        add_result(confirmer, state, CONFIRMATION_ALONE, device, "on device %d: %s", device,
                   failure->trial->detail);
    } else if (state->only_device != DEVICE_ANY) {
        add_result(confirmer, state, CONFIRMATION_ALONE, device,
                   "hung alone on device %d, and on device %d too", state->only_device, device);
    } else if (failure->passed_on) {
        state->only_device = device;
        add_result(confirmer, state, CONFIRMATION_ONE_GPU, device,
                   "hung alone on device %d, but passed on device %d", device,
                   failure->passed_on->device);
    } else {
        add_result(confirmer, state, CONFIRMATION_ALONE, device, "hung alone on device %d%s",
                   device,
                   confirmer->devices.count > 1 ? "; it was not run again on another GPU" : "");
    }
}

void confirm_add(struct confirmer *confirmer, const struct confirm_failure *failure,
                 const char *company)
{
    if (!confirm_wants(confirmer, failure))
        return;
    const struct trial *trial = failure->trial;
    struct finding_state *state = open_state(confirmer, failure->finding);
    state->expected = state->expected && failure->expected;

    /* The pool has already tried these alone, or was told not to. */
    if (strcmp(trial->error_class, CLASS_COMPANY) == 0) {
        bool tried = trial->executions > trial->failures;
        add_result(confirmer, state, tried ? CONFIRMATION_COMPANY : CONFIRMATION_UNTRIED,
                   failure->device, "%s", *company ? company : trial->detail);
        state->stage = STAGE_CLOSED;
    } else if (trial->status == STATUS_HANG) {
        hear_hang(confirmer, state, failure);
    } else {
        int place = replaces_costly_candidate(state, failure) ? state->current : state->count++;
        free(state->candidates[place].company);
        state->candidates[place] = (struct rerun_candidate){*failure->conv,
                                                            trial->plan,
                                                            trial->status,
                                                            failure->device,
                                                            memory_copy_string(company),
                                                            detail_needs_fence(trial->detail),
                                                            trial_crashed(trial)};
        bool reproduced = trial_crashed(trial) && !strstr(trial->detail, DETAIL_IN_HELPER);
        if (reproduced && state->count == 1 && state->only_device == DEVICE_ANY) {
            state->stage = STAGE_SECOND_DEVICE;
            snprintf(state->evidence, sizeof state->evidence, "%s alone on device %d",
                     trial_is_fence_fault(trial) ? "faulted " CLASS_FENCE : "crashed",
                     failure->device);
            if (find_second_device(confirmer, state) == DEVICE_ANY)
                confirm_alone(confirmer, state, "");
        }
    }
}

void confirm_restore(struct confirmer *confirmer, const struct finding *finding)
{
    struct finding_state *state = open_state(confirmer, finding->id);
    if (finding->confirmation == CONFIRMATION_ALONE)
        state->stage = STAGE_CLOSED;
    if (finding->confirmation == CONFIRMATION_ONE_GPU)
        state->only_device = finding->only_device;
    if (strcmp(finding->error_class, CLASS_COMPANY) == 0 && *finding->note)
        state->stage = STAGE_CLOSED;
    if (finding->confirmation != CONFIRMATION_UNTRIED)
        return;

    struct trial trial = trial_make(&finding->example_plan, finding->status);
    string_copy(trial.error_class, sizeof trial.error_class, finding->error_class);
    string_copy(trial.detail, sizeof trial.detail, finding->example_detail);
    struct confirm_failure failure = {finding->id, &finding->example, &trial,
                                      finding->example_device,
                                      .expected = finding->unexpected == 0};
    confirm_add(confirmer, &failure, "");
}

/* Moves past what cannot or need not be run. Returns where the next rerun goes, or DEVICE_ANY. */
static int advance(struct confirmer *confirmer, struct finding_state *state)
{
    if (state->stage == STAGE_SECOND_DEVICE) {
        int second = find_second_device(confirmer, state);
        if (second == DEVICE_ANY)
            confirm_alone(confirmer, state, "");
        return second;
    }
    for (; state->stage == STAGE_OWN_DEVICE && state->current < state->count; state->current++) {
        const struct confirm_device *own =
            find_device(confirmer, state->candidates[state->current].device);
        if (own && !own->retired && own->device != state->only_device)
            return own->device;
    }
    return DEVICE_ANY;
}

/* Lower goes first: what is cheap, then what sets the exit status, then first looks, then the worst
 * reach. */
static int urgency(const struct finding_state *state)
{
    const struct rerun_candidate *candidate = &state->candidates[state->current];
    int rank = is_costly(&candidate->conv) * 2 + state->expected;
    int looks = state->current + (state->stage == STAGE_SECOND_DEVICE);
    return (rank * (CANDIDATES_MAX + 1) + looks) * REACH_COUNT + (int)candidate->plan.reach;
}

bool confirm_next(struct confirmer *confirmer, bool costly_too, struct rerun *rerun)
{
    struct finding_state *best = NULL;
    for (size_t i = 0; i < confirmer->findings.count; i++) {
        struct finding_state *state = &confirmer->findings.items[i];
        int where = state->running_on == DEVICE_ANY ? advance(confirmer, state) : DEVICE_ANY;
        if (where != DEVICE_ANY && (!best || urgency(state) < urgency(best))) {
            best = state;
            rerun->device = where;
        }
    }
    if (!best || (!costly_too && is_costly(&best->candidates[best->current].conv)))
        return false;

    const struct rerun_candidate *candidate = &best->candidates[best->current];
    best->running_on = rerun->device;
    /* What a worker did before can cause or hide an error, since libraries load lazily. */
    rerun->may_share = !candidate->crashed && candidate->status != STATUS_ERROR &&
                       candidate->status != STATUS_NOPLAN;
    rerun->job = (struct job){
        .conv = candidate->conv,
        .selection = {.build = candidate->plan.build},
        .repeats = is_costly(&candidate->conv)          ? REPEATS_COSTLY
                   : best->stage == STAGE_SECOND_DEVICE ? REPEATS_SECOND_DEVICE
                                                        : REPEATS_OWN_DEVICE,
        .fresh = true,
        .fenced = candidate->fenced,
        .tag = -1 - (best - confirmer->findings.items),
    };
    /* The library's choice of plans is no plan that could be asked for by name. */
    if (!plan_is_heuristics(&candidate->plan))
        string_copy(rerun->job.plan, sizeof rerun->job.plan, candidate->plan.name);
    return true;
}

static void next_candidate(struct finding_state *state)
{
    state->stage = STAGE_OWN_DEVICE;
    state->current++;
}

/* `bisect` may be after a refusal, which is no failure. */
static bool recurred(const struct rerun_candidate *candidate, enum status status)
{
    return status_failed(status) || status == candidate->status;
}

static void hear_own_device(struct confirmer *confirmer, struct finding_state *state,
                            enum status status, const struct trial *trial)
{
    const struct rerun_candidate *candidate = &state->candidates[state->current];
    if (!recurred(candidate, status)) {
        if (status == STATUS_PASS)
            add_result(confirmer, state, CONFIRMATION_COMPANY, candidate->device,
                       "passed alone on device %d%s%s%s", candidate->device,
                       candidate->plan.build == BUILD_RUNTIME ? ", compiled with no helper" : "",
                       *candidate->company ? "; it had failed beside " : "", candidate->company);
        next_candidate(state);
        return;
    }
    struct text evidence = {0};
    text_printf(&evidence, "failed alone on device %d", candidate->device);
    if (trial && trial->failures > 0 && trial->failures < trial->executions)
        text_printf(&evidence, " in %d of %d executions", trial->failures, trial->executions);
    if (status != candidate->status)
        text_printf(&evidence, ", as %s", status_name(status));
    string_copy(state->evidence, sizeof state->evidence, text_string(&evidence));
    text_free(&evidence);

    state->stage = STAGE_SECOND_DEVICE;
    if (state->only_device != DEVICE_ANY)
        confirm_alone(confirmer, state, ", so it is not one GPU's");
    else if (status == STATUS_HANG || find_second_device(confirmer, state) == DEVICE_ANY)
        confirm_alone(confirmer, state, "");
}

static void hear_second_device(struct confirmer *confirmer, struct finding_state *state,
                               enum status status, int device)
{
    if (status == STATUS_PASS) {
        state->only_device = state->candidates[state->current].device;
        add_result(confirmer, state, CONFIRMATION_ONE_GPU, state->only_device,
                   "%s, but passed on device %d", state->evidence, device);
        next_candidate(state);
        return;
    }
    if (status != STATUS_HANG && !recurred(&state->candidates[state->current], status)) {
        state->unhelpful |= UINT64_C(1)
                            << (find_device(confirmer, device) - confirmer->devices.items);
        if (find_second_device(confirmer, state) == DEVICE_ANY)
            confirm_alone(confirmer, state, "");
        return;
    }
    char more[64];
    snprintf(more, sizeof more,
             status == STATUS_HANG ? ", and hung on device %d" : ", and on device %d too", device);
    confirm_alone(confirmer, state, more);
}

const struct trial *confirm_finish(struct confirmer *confirmer, int64_t tag,
                                   const struct job_result *result, int64_t *finding)
{
    struct finding_state *state = &confirmer->findings.items[-1 - tag];
    const char *plan = state->candidates[state->current].plan.name;
    const struct trial *trial = NULL;
    bool any_judged = false;
    for (size_t i = 0; i < result->trials.count; i++) {
        any_judged = any_judged || status_judged(result->trials.items[i].status);
        if (strcmp(result->trials.items[i].plan.name, plan) == 0)
            trial = &result->trials.items[i];
    }
    /* The library's choice of plans has a trial only when it fails. */
    bool chose_well = any_judged && plan_is_heuristics(&state->candidates[state->current].plan);
    enum status status = trial ? trial->status : chose_well ? STATUS_PASS : STATUS_SKIPPED;

    state->running_on = DEVICE_ANY;
    if (state->stage == STAGE_OWN_DEVICE)
        hear_own_device(confirmer, state, status, trial);
    else if (state->stage == STAGE_SECOND_DEVICE)
        hear_second_device(confirmer, state, status, result->device);
    *finding = state->finding;
    return trial;
}

bool confirm_is_busy(const struct confirmer *confirmer)
{
    for (size_t i = 0; i < confirmer->findings.count; i++)
        if (confirmer->findings.items[i].running_on != DEVICE_ANY)
            return true;
    return false;
}

void confirm_abandon(struct confirmer *confirmer)
{
    for (size_t i = 0; i < confirmer->findings.count; i++)
        confirmer->findings.items[i].running_on = DEVICE_ANY;
}

void confirm_conclude(struct confirmer *confirmer)
{
    for (size_t i = 0; i < confirmer->findings.count; i++)
        if (confirmer->findings.items[i].stage == STAGE_SECOND_DEVICE)
            confirm_alone(confirmer, &confirmer->findings.items[i], "");
}

bool confirm_take_result(struct confirmer *confirmer, struct confirm_result *result)
{
    free(confirmer->note_taken);
    confirmer->note_taken = NULL;
    if (confirmer->results.count == 0)
        return false;
    *result = confirmer->results.items[--confirmer->results.count];
    confirmer->note_taken = (char *)result->note;
    return true;
}
