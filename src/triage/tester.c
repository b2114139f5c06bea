#include "triage/tester.h"

#include "spec/epilogue.h"
#include "triage/vacuous.h"

#include <string.h>

/* Up to this many times the cheap cost, a few hundred probes still take only seconds. */
enum { AFFORDABLE_FACTOR = 300 };

struct tester tester_make(struct probe_log *log, const struct defect_set *set,
                          const struct triage_trial *failure, double cheap_cost)
{
    bool compiles = failure->plan.build == BUILD_RUNTIME, crashes = triage_trial_crashed(failure);
    return (struct tester){
        log,
        set,
        *failure,
        failure->conv,
        .scope = compiles || crashes ? PROBE_PLAN : PROBE_FAMILY,
        .repeats = failure->status == STATUS_UNSTABLE ? 4 : 1,
        .costly =
            compiles || crashes || probe_cost(&failure->conv) > AFFORDABLE_FACTOR * cheap_cost,
    };
}

bool tester_is_ready(const struct tester *tester)
{
    return tester->log->waiting == 0;
}

static struct probe_request request_of(const struct tester *tester, const struct conv_case *conv)
{
    const struct triage_trial *failure = &tester->failure;
    return (struct probe_request){case_as_operation_of(conv, &failure->conv),
                                  failure->plan,
                                  tester->scope,
                                  failure->device,
                                  tester->repeats,
                                  triage_trial_crashed(failure),
                                  failure->fenced || failure->needs_fence};
}

struct probe_reply tester_run(const struct tester *tester, const struct conv_case *conv)
{
    struct probe_request request = request_of(tester, conv);
    const struct plan *plan = tester->scope == PROBE_ALL_PLANS ? NULL : &request.plan;
    if (!case_validate(&request.conv, NULL) ||
        defect_set_endangers(tester->set, &request.conv, plan, tester->failure.cudnn_version))
        return (struct probe_reply){.unjudged = true};
    return probe_log_ask(tester->log, &request);
}

const struct probe_failure *reply_find(const struct probe_reply *reply, status_set statuses)
{
    const struct probe_failure *found = NULL;
    for (size_t i = 0; i < reply->failures.count; i++) {
        const struct probe_failure *failure = &reply->failures.items[i];
        if (statuses & STATUS_BIT(failure->status) &&
            (!found || failure->plan.reach < found->plan.reach))
            found = failure;
    }
    return found;
}

bool tester_is_blind(const struct tester *tester, const struct conv_case *conv)
{
    return pass_is_vacuous(conv, &tester->witness, STATUS_BIT(tester->failure.status));
}

/* A trial is named by the first status that applies, so an earlier one may hide ours, and a later
 * one of another kind shows that ours did not happen. */
static enum answer judge(const struct tester *tester, const struct conv_case *conv,
                         const struct probe_reply *reply)
{
    enum status status = tester->failure.status;
    if (reply_find(reply, STATUS_BIT(status)))
        return ANSWER_FAILS;
    if (reply_find(reply, status_kind(status) | (STATUS_BIT(status) - 1)))
        return ANSWER_OTHER;
    if (reply->unjudged)
        return ANSWER_UNKNOWN;
    if (!reply->passes && reply->failures.count == 0)
        return ANSWER_REFUSED;
    return tester_is_blind(tester, conv) ? ANSWER_UNKNOWN : ANSWER_PASSES;
}

static bool is_explained(const struct tester *tester, const struct conv_case *conv)
{
    struct triage_trial trial = tester->failure;
    trial.conv = request_of(tester, conv).conv;
    const struct tracked_defect *found = defect_set_find(tester->set, &trial);
    return found && tracked_defect_has_trigger(found);
}

enum answer tester_ask(const struct tester *tester, const struct conv_case *conv)
{
    if (!case_validate(conv, NULL) || is_explained(tester, conv))
        return ANSWER_UNKNOWN;
    struct probe_reply reply = tester_run(tester, conv);
    return judge(tester, conv, &reply);
}

bool tester_shows_absent(const struct tester *tester, const struct conv_case *conv)
{
    struct probe_reply reply = tester_run(tester, conv);
    status_set ours_or_earlier = 2 * STATUS_BIT(tester->failure.status) - 1;
    return (reply.passes || reply.failures.count > 0) && !reply_find(&reply, ours_or_earlier) &&
           !tester_is_blind(tester, conv);
}

bool tester_list_samples(const struct tester *tester, sample_list *samples)
{
    const struct triage_trial *failure = &tester->failure;
    bool disagree = false;
    for (size_t i = 0; i < tester->log->entries.count; i++) {
        const struct probe_entry *entry = &tester->log->entries.items[i];
        const struct probe_request *request = &entry->request;
        if (request->scope != tester->scope || request->device != failure->device ||
            request->repeats != tester->repeats ||
            case_operation(&request->conv) != case_operation(&failure->conv) ||
            strcmp(request->plan.name, failure->plan.name) != 0)
            continue;
        enum answer answer = judge(tester, &request->conv, &entry->reply);
        disagree |= answer == ANSWER_FAILS && entry->reply.passes;
        if (answer == ANSWER_PASSES)
            ARRAY_PUSH(samples, (struct sample){request->conv, SAMPLE_PASSES});
        else if (answer == ANSWER_FAILS && !is_explained(tester, &request->conv))
            ARRAY_PUSH(samples, (struct sample){request->conv, SAMPLE_FAILS});
    }
    return disagree;
}

struct conv_case case_with_settings_of(const struct conv_case *conv, const struct conv_case *like)
{
    static const enum feature settings[] = {FEATURE_DTYPE, FEATURE_LAYOUT, FEATURE_DATA};
    struct conv_case bare = case_without_epilogue(conv);
    if (!dtype_is_wide_float(like->dtype) || !dtype_is_wide_float(bare.dtype))
        case_set_dtype(&bare, like->dtype);
    bare.align = MAX(bare.align, dtype_bytes(bare.dtype));
    struct conv_case adapted = case_as_operation_of(&bare, like);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct variants variants =
            feature_set(settings[i], &adapted, feature_read(settings[i], like).low[0]);
        if (variants.count > 0)
            adapted = variants.items[0];
    }
    if (like->outtype != like->dtype)
        adapted.outtype = like->outtype;
    return adapted;
}
