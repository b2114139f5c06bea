#include "report/sweep/summary_parts.h"

#include "base/terminal.h"
#include "report/common/commands.h"
#include "spec/operation.h"

#include <inttypes.h>

void summary_append_count(struct text *text, int64_t count, const char *noun)
{
    text_printf(text, "%s %s%s", label_count(count).text, noun, PLURAL(count));
}

void summary_append_line(struct text *text, const char *before, const char *line)
{
    text_append(text, before);
    terminal_append_safe(text, line);
    text_append(text, "\n");
}

void summary_append_finding_name(struct text *text, const struct finding *finding)
{
    text_append(text, status_name(finding->status));
    if (*finding->error_class) {
        text_append(text, " (");
        terminal_append_safe(text, finding->error_class);
        text_append(text, ")");
    }
    text_printf(text, " in %s %s%s", operation_name(operation_of(finding->op, finding->graph)),
                finding->family.name, finding->gapped ? " with gaps" : "");
}

void summary_append_stored_command(struct text *text, const struct summary *summary,
                                   const char *words, int64_t id)
{
    text_printf(text, "convfuzz %s %" PRId64, words, id);
    commands_append_database(text, summary->database);
}

/* For a failure that one case alone does not show. */
static void append_replay(struct text *text, const struct summary *summary)
{
    text_printf(text, "convfuzz sweep --like %s", summary->run.uuid);
    commands_append_database(text, summary->database);
    text_append(text, text_string(&summary->reproduce_flags));
}

/* `device` is as a command on its node knows it, or -1 for any. */
static void append_check(struct text *text, const struct summary *summary,
                         const struct conv_case *conv, const struct plan *plan, int device)
{
    commands_append_check_of_plan(text, conv, plan);
    if (device >= 0)
        text_printf(text, " --devices %d", device);
    text_append(text, text_string(&summary->reproduce_flags));
}

static int device_index(const struct run *run, int number)
{
    for (size_t i = 0; i < run->devices.count; i++)
        if (run->devices.items[i].number == number)
            return run->devices.items[i].environment.device;
    return 0;
}

void summary_append_finding_command(struct text *text, const struct summary *summary,
                                    const struct finding *finding)
{
    int device = device_index(&summary->run, finding->example_device);
    if (finding->confirmation == CONFIRMATION_COMPANY)
        append_replay(text, summary);
    else
        append_check(text, summary, &finding->example, &finding->example_plan,
                     device != 0 || finding->confirmation == CONFIRMATION_ONE_GPU ? device : -1);
    commands_append_fence(text, finding_needs_fence(finding));
}

void summary_append_defect_command(struct text *text, const struct summary *summary,
                                   const struct run_defect *found)
{
    if (!defect_may_run_again(found))
        return;
    struct defect_words words = defect_words_of(found, &summary->run);
    int device = found->example_device;
    if (!defect_shows_alone(found))
        append_replay(text, summary);
    else
        append_check(text, summary, words.smallest, words.plan,
                     device != 0 || found->evidence.on_one_device ? device : -1);
    commands_append_fence(text, found->evidence.fenced);
    defect_words_free(&words);
}
