#include "report/check/conclusion.h"

#include "base/terminal.h"

#include <inttypes.h>
#include <string.h>

static bool is_error(enum status status)
{
    return status == STATUS_ERROR || status == STATUS_CRASH || status == STATUS_NOPLAN;
}

static bool names_error(const struct import_report *report)
{
    return report && (report->status[0] || report->no_engine);
}

bool conclusion_lacks_reported_error(const struct conclusion *conclusion)
{
    bool lacks = names_error(conclusion->report);
    for (size_t i = 0; lacks && i < conclusion->seen->count; i++) {
        const struct observation *observation = &conclusion->seen->items[i];
        bool reached = observation->trial.plan.reach <= REACH_HEURISTIC ||
                       (conclusion->reported_plan &&
                        observation_is_of_family(observation, conclusion->reported_plan));
        lacks = !reached || !is_error(observation->trial.status);
    }
    return lacks;
}

static void describe_report(const struct conclusion *conclusion, struct text *text)
{
    const struct import_report *report = conclusion->report;
    const char *parts[][2] = {
        {"", report->status},
        {"", report->no_engine ? "no engine found" : ""},
        {"plan ", conclusion->reported_plan ? conclusion->reported_plan : ""},
        {"engines ", strstr(report->engines, " and ") ? report->engines : ""},
        {"", report->gpu},
        {"cuDNN ", report->cudnn},
        {"driver ", report->driver},
        {"CUDA ", report->cuda},
        {"", report->framework},
    };
    const char *separator = "";
    text_append(text, "Reported: ");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][1][0]) {
            text_printf(text, "%s%s%s", separator, parts[i][0], parts[i][1]);
            separator = ", ";
        }
    }
    if (!report->gpu[0] || !report->cudnn[0])
        text_printf(text, "%sit names no %s", *separator ? "; " : "",
                    report->gpu[0]     ? "cuDNN version"
                    : report->cudnn[0] ? "GPU"
                                       : "GPU or cuDNN version");
    text_append(text, "\n");
}

static void describe_untested(const phrase_list *untested, struct text *text)
{
    if (untested->count)
        text_append(text, "Not tested:\n");
    for (size_t i = 0; i < untested->count; i++) {
        text_append(text, "- ");
        terminal_append_safe(text, untested->items[i]);
        text_append(text, "\n");
    }
}

static void describe_confirmation(const struct conclusion *conclusion, struct text *text)
{
    const struct observation *worst = &conclusion->seen->items[0];
    enum status status = worst->trial.status;
    if (conclusion->confirmation == CONFIRMATION_UNTRIED)
        text_append(text, "It is unconfirmed: it was not tried alone.\n");
    else if (conclusion->confirmation == CONFIRMATION_COMPANY)
        text_append(text, "It passed alone in a fresh process, so it may come only sometimes, or "
                          "only after other work.\n");
    else if (conclusion->confirmation == CONFIRMATION_ONE_GPU)
        text_printf(text, "It fails alone on device %d, but passed on another of the same model.\n",
                    worst->device);
    else if (status == STATUS_HANG && conclusion->several_devices)
        text_printf(text,
                    "It hung on device %d, and was not run again to see whether the others hang.\n",
                    worst->device);
    else if (trial_is_fence_fault(&worst->trial))
        text_append(text, "It faulted with nothing else running, but only under --fence: a program "
                          "is hit when a buffer lies at the edge of its allocation.\n");
    else if (status == STATUS_HANG || status == STATUS_CRASH)
        text_printf(text, "It %s with nothing else running.\n",
                    status == STATUS_HANG ? "hung" : "crashed");
    else
        text_append(text, "It fails alone in a fresh process too.\n");
}

static void describe_failure(const struct conclusion *conclusion, size_t failures, size_t judged,
                             struct text *text)
{
    static const char *const meanings[REACH_COUNT] = {
        [REACH_DEFAULT] = "the plan that cuDNN ranks first",
        [REACH_HEURISTIC] = "one of the plans that cuDNN ranks",
        [REACH_FALLBACK] = "one of cuDNN's fallback plans",
        [REACH_EXPLICIT] = "run only by a program that asks for it by name",
    };
    const struct observation *worst = &conclusion->seen->items[0];
    bool certain = conclusion->confirmation == CONFIRMATION_ALONE &&
                   !(worst->trial.status == STATUS_HANG && conclusion->several_devices);
    if (conclusion->injected)
        text_append(text, "--inject was used, so this says nothing of cuDNN");
    else if (conclusion->confirmation == CONFIRMATION_ONE_GPU)
        text_printf(text, "device %d may be at fault", worst->device);
    else
        text_printf(text, "%s %s at fault",
                    conclusion->environment.target == TARGET_HOST ? "the host target" : "cuDNN",
                    certain ? "is" : "may be");
    text_printf(text, ": %zu of %zu trials fail%s.\n", failures, judged,
                worst->expected ? ", all as --expect says" : "");
    if (worst->trial.status == STATUS_NOPLAN)
        text_printf(text, "No heuristic or fallback plan accepts op=%s.\n",
                    op_name(worst->conv.op));
    else
        text_printf(text, "The worst is `%s` from %s on op=%s: %s.\n",
                    status_name(worst->trial.status), worst->trial.plan.name,
                    op_name(worst->conv.op), meanings[worst->trial.plan.reach]);
    observation_describe_uses(conclusion->seen, text);
    describe_confirmation(conclusion, text);
    if (conclusion_lacks_reported_error(conclusion))
        text_append(text, "That is probably not the reported error, which no plan that a framework "
                          "prefers gives here.\n");
}

/* The name of cuDNN's status, where the detail has it. */
static void append_failure_name(const struct trial *trial, struct text *text)
{
    const char *name = strstr(trial->detail, "CUDNN_STATUS_");
    if (name)
        text_append_bytes(text, name, strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"));
    else
        terminal_append_safe(text, trial->detail[0] ? trial->detail : status_name(trial->status));
}

static void append_plan(const struct observation *observation, struct text *text)
{
    text_printf(text, "op=%s under %s (%s)", op_name(observation->conv.op),
                observation->trial.plan.name, reach_name(observation->trial.plan.reach));
}

static void describe_failing_control(const struct memory_diagnosis *memory, struct text *text)
{
    text_printf(text,
                "It passes even with %" PRId64 " MiB free, but with %" PRId64
                " MiB a trivial convolution (op=%s) fails with ",
                memory->passing_mib, memory->failing_mib, op_name(memory->error.worst.conv.op));
    append_failure_name(&memory->error.worst.trial, text);
    text_append(text, ", so lack of memory can cause such an error: look at memory first.\n");
}

static void describe_memory(const struct memory_diagnosis *memory, struct text *text)
{
    static const char *const controls[] = {
        [CONTROL_UNJUDGED] = "",
        [CONTROL_PASSES] = ", though a trivial convolution passes",
        [CONTROL_FAILS] = ", and a trivial convolution fails there too",
    };
    if (memory->finding == MEMORY_SHARED)
        text_append(text, "Lack of memory was not tried, since another process uses the GPU.\n");
    if (memory->finding == MEMORY_UNJUDGED)
        text_append(text, "Lack of memory was not tried: no plan could be run with little free.\n");
    if (memory->finding == MEMORY_PASSES)
        text_printf(
            text, "Lack of memory did not bring it on here: it passes with %" PRId64 " MiB free.\n",
            memory->passing_mib);
    if (memory->finding == MEMORY_CONTROL_FAILS)
        describe_failing_control(memory, text);
    if (memory->finding != MEMORY_FAILS)
        return;
    text_append(text, "It passes with memory to spare");
    if (memory->passing_mib)
        text_printf(text, ", and with %" PRId64 " MiB free", memory->passing_mib);
    text_printf(text, "; with %" PRId64 " MiB free ", memory->failing_mib);
    if (memory->error.seen) {
        append_plan(&memory->error.worst, text);
        text_append(text, " fails with ");
        append_failure_name(&memory->error.worst.trial, text);
    }
    if (memory->silent.seen) {
        text_append(text, memory->error.seen ? ", " : "");
        append_plan(&memory->silent.worst, text);
        text_printf(text, " gives `%s` and no error",
                    status_name(memory->silent.worst.trial.status));
    }
    text_printf(text, "%s: look at memory first.\n", controls[memory->control]);
    if (!memory->error.seen)
        text_append(text, "No plan returned an error status there.\n");
    text_append(text, "cuDNN loads its kernels on first use, into memory that a framework's "
                      "allocator does not hold.\n");
}

static void describe_reported_plan(const struct conclusion *conclusion, struct text *text)
{
    bool judged = false;
    for (size_t i = 0; i < conclusion->seen->count; i++) {
        const struct observation *observation = &conclusion->seen->items[i];
        judged |= status_judged(observation->trial.status) &&
                  observation_is_of_family(observation, conclusion->reported_plan);
    }
    if (!judged)
        text_printf(text, "The reported plan, %s, does not run here.\n", conclusion->reported_plan);
}

static void describe_next_steps(const struct conclusion *conclusion, struct text *text)
{
    const struct import_report *report = conclusion->report;
    const struct environment *tested = &conclusion->environment;
    text_append(text, "To try next:\n");
    if (report->cudnn[0] && strcmp(report->cudnn, tested->cudnn) != 0)
        text_printf(text, "- the reported cuDNN, %s, with --cudnn DIR\n", report->cudnn);
    if (!strcasestr(tested->gpu, report->gpu) || !report->gpu[0])
        text_append(text, "- this command on the machine where it failed\n");
    text_append(text, "- CUDA_LAUNCH_BLOCKING=1 on the program, since an error can come from an "
                      "earlier kernel\n"
                      "- `convfuzz capture -o model.txt -- PROGRAM`, then `convfuzz check "
                      "model.txt`, for all its convolutions\n");
}

void conclusion_describe(const struct conclusion *conclusion, struct text *text)
{
    size_t failures = 0, judged = 0, left_out = 0;
    for (size_t i = 0; i < conclusion->seen->count; i++) {
        enum status status = conclusion->seen->items[i].trial.status;
        failures += status_failed(status);
        judged += status_judged(status);
        left_out += status == STATUS_OOM || status == STATUS_SKIPPED;
    }
    if (conclusion->report)
        describe_report(conclusion, text);
    text_append(text, "Tested:   ");
    environment_describe(&conclusion->environment, text);
    text_printf(
        text, "\n\nVerdict%s%s: ", conclusion->untested.count ? ", on less than was reported" : "",
        conclusion->complete ? "" : ", so far as it got");
    if (failures > 0)
        describe_failure(conclusion, failures, judged, text);
    else if (judged == 0)
        text_append(text, "none, since no plan could be judged.\n");
    else
        text_printf(text, "%sall %zu trials pass.\n",
                    !names_error(conclusion->report) ? ""
                    : conclusion->untested.count
                        ? "the reported error does not reproduce on that part: "
                        : "the reported error does not reproduce as it is: ",
                    judged);
    if (failures == 0 && judged > 0 && conclusion->environment.target == TARGET_HOST)
        text_append(text, "They ran on the CPU, so this says nothing of cuDNN.\n");
    if (left_out > 0)
        text_printf(text,
                    left_out == 1
                        ? "%zu trial was skipped or out of memory, and proves nothing.\n"
                        : "%zu trials were skipped or out of memory, and prove nothing.\n",
                    left_out);
    describe_untested(&conclusion->untested, text);
    if (conclusion->reported_plan)
        describe_reported_plan(conclusion, text);
    describe_memory(&conclusion->memory, text);
    slow_defaults_describe(&conclusion->slow_defaults, text);
    if (failures > 0) {
        const struct observation *worst = &conclusion->seen->items[0];
        text_printf(text, "To shrink it:\n  convfuzz bisect %s", case_format(&worst->conv).text);
        if (worst->device != 0)
            text_printf(text, " --devices %d", worst->device);
        text_printf(text, "%s -o repro\n", conclusion->flags);
    } else if (judged > 0 && conclusion->report && conclusion->memory.finding != MEMORY_FAILS) {
        describe_next_steps(conclusion, text);
    }
}
