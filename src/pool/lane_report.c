#include "pool/lane_report.h"

static const char *const phase_names[] = {
    [PHASE_IDLE] = "waiting",   [PHASE_LOAD] = "loading",      [PHASE_PREPARE] = "preparing inputs",
    [PHASE_BUILD] = "planning", [PHASE_EXECUTE] = "executing",
};

static void append_window(struct text *text, const struct suspect *suspect,
                          const struct lane_slot *slot)
{
    for (int i = 0; i < suspect->plan_count; i++) {
        struct plan plan = slot->window[i];
        text_printf(text, "%s%s", i > 0 ? ", " : "", plan_is_sound(&plan) ? plan.name : "?");
        if (suspect->calling && i + 1 == slot->calling)
            text_append(text, " (in its call)");
    }
    if (suspect->plan_count > 0)
        text_append(text, " of ");
}

void lane_report_append(struct text *text, const struct fault *fault,
                        const struct worker_handle *worker)
{
    for (size_t i = 0; i < fault->suspect_count; i++) {
        const struct suspect *suspect = &fault->suspects[i];
        text_append(text, phase_names[suspect->phase]);
        if (suspect->waited > 0)
            text_printf(text, " for %s", label_duration(suspect->waited).text);
        text_append(text, ": ");
        append_window(text, suspect, &worker->process.board->lanes[suspect->lane]);
        text_append(text,
                    case_format(&pending_list_find(&worker->jobs, suspect->job_id)->job.conv).text);
        const char *kernel = kernel_names_find(worker->kernel_names, suspect->last_kernel);
        if (kernel)
            text_printf(text, " (last kernel: %s)", kernel);
        text_append(text, "\n");
    }
}
