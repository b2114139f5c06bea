#include "spec/trial.h"

#include <stddef.h>
#include <string.h>

static const char *const status_names[STATUS_COUNT] = {
    [STATUS_PASS] = "pass",
    [STATUS_UNSUPPORTED] = "unsupported",
    [STATUS_OOM] = "oom",
    [STATUS_SKIPPED] = "skipped",
    [STATUS_HANG] = "hang",
    [STATUS_CRASH] = "crash",
    [STATUS_ERROR] = "error",
    [STATUS_OVERRUN] = "overrun",
    [STATUS_UNWRITTEN] = "unwritten",
    [STATUS_NAN] = "nan",
    [STATUS_WRONG] = "wrong",
    [STATUS_IMPRECISE] = "imprecise",
    [STATUS_UNSTABLE] = "unstable",
    [STATUS_EXCESSIVE] = "excessive",
    [STATUS_NOPLAN] = "noplan",
};
const struct vocabulary status_vocabulary = {"status", status_names, STATUS_COUNT, NULL};

const char *status_name(enum status status)
{
    return status_names[status];
}

bool status_failed(enum status status)
{
    return status >= STATUS_HANG;
}

bool status_judged(enum status status)
{
    return status == STATUS_PASS || status_failed(status);
}

struct trial trial_make(const struct plan *plan, enum status status)
{
    return (struct trial){.plan = *plan, .status = status, .extra_bytes = -1};
}

bool trial_is_fence_fault(const struct trial *trial)
{
    return strcmp(trial->error_class, CLASS_FENCE) == 0;
}

void trial_note_only_fenced(struct trial *trial)
{
    static const char ending[] = "; " DETAIL_ONLY_FENCED;
    memcpy(trial->detail + strnlen(trial->detail, DETAIL_MAX - sizeof ending), ending,
           sizeof ending);
}

bool detail_needs_fence(const char *detail)
{
    return strstr(detail, DETAIL_FENCE) || strstr(detail, DETAIL_ONLY_FENCED);
}

bool trial_crashed(const struct trial *trial)
{
    return trial->status == STATUS_CRASH || trial_is_fence_fault(trial);
}
