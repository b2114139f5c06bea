#include "report/diff/diff_output.h"

#include "report/common/commands.h"
#include "spec/framework.h"

#include <inttypes.h>
#include <math.h>

bool group_has_plan(const struct diff_group *group)
{
    return group->key.kind != CHANGE_NOT_COMPARED;
}

static void describe_subject(const struct diff_group *group, struct text *text)
{
    const struct diff_key *key = &group->key;
    if (!group_has_plan(group)) {
        text_append(text, key->note);
        return;
    }
    text_printf(text, "%s ", operation_name(operation_of(key->op, key->graph)));
    if (*key->old_family.name)
        text_printf(text, "%s -> ", key->old_family.name);
    text_append(text, key->family.name);
    if (key->kind == CHANGE_DEFAULT_CHANGED && !*key->old_family.name)
        text_append(text, " (other knobs)");
    if (status_failed(key->status))
        text_printf(text, " %s%s", status_name(key->status), key->gapped ? " (gapped)" : "");
}

static void separate(struct text *text)
{
    if (text->length > 0)
        text_append(text, "; ");
}

static void describe_measures(const struct diff *diff, const struct diff_group *group,
                              struct text *text)
{
    const struct trial_measures *old = &group->measures[SIDE_OLD],
                                *new = &group->measures[SIDE_NEW];
    enum change_kind kind = group->key.kind;
    bool changed = kind == CHANGE_DEFAULT_CHANGED;
    bool several = group->tally.cases > 1;
    const char *worst = !several ? "" : changed ? "largest " : "at worst, ";
    bool timed_alike = diff->runs[SIDE_OLD]->times_launches == diff->runs[SIDE_NEW]->times_launches;
    if (kind == CHANGE_SLOWER || (changed && timed_alike && old->time_us > 0)) {
        separate(text);
        text_printf(text, "%stime %s -> %s (x%.2f)", changed && several ? "total " : worst,
                    label_duration(old->time_us * 1e-6).text,
                    label_duration(new->time_us * 1e-6).text, new->time_us / old->time_us);
    }
    if (kind == CHANGE_WORKSPACE_GREW ||
        (changed && old->workspace_bytes != new->workspace_bytes)) {
        separate(text);
        text_printf(text, "%sworkspace %s -> %s", worst, label_bytes(old->workspace_bytes).text,
                    label_bytes(new->workspace_bytes).text);
    }
    if (kind == CHANGE_ERROR_GREW || (changed && old->error != new->error)) {
        separate(text);
        text_printf(text, "%serror %.2g -> %.2g", worst, old->error, new->error);
    }
}

static void describe_detail(const struct diff *diff, const struct diff_group *group,
                            struct text *text)
{
    if (!group_has_plan(group)) {
        if (group->key.gap != GAP_COUNTED)
            text_append(text, "does not count against --min-compared");
        return;
    }
    text_append(text, group->key.note);
    describe_measures(diff, group, text);
    if (group->key.kind == CHANGE_INTERMITTENT || group->key.kind == CHANGE_MORE_OFTEN)
        text_printf(text, "failing trials: %s in OLD, %s in NEW, %s of them in both",
                    label_count(group->failed_only_in[SIDE_OLD] + group->failed_in_both).text,
                    label_count(group->failed_only_in[SIDE_NEW] + group->failed_in_both).text,
                    label_count(group->failed_in_both).text);
}

/* For a plan that grew and still passes, bisect is given a limit between what it took and takes. */
static void describe_command(const struct diff *diff, const struct diff_group *group,
                             struct text *text)
{
    enum side side = change_traits(group->key.kind)->side;
    if (!*group->trials[side].plan.name) /* an intermittent failure that only OLD met */
        side = !side;
    const struct recorded_trial *old = &group->trials[SIDE_OLD], *new = &group->trials[SIDE_NEW];
    const struct run *new_run = diff->runs[SIDE_NEW];
    const struct conv_case *conv = &group->example;
    if (status_failed(group->key.status)) {
        commands_append_bisect(text, diff->runs[side], conv, &group->trials[side].plan,
                               group->trials[side].status);
    } else if (group->key.kind == CHANGE_PLAN_LOST) {
        commands_append_bisect(text, new_run, conv, &old->plan, STATUS_UNSUPPORTED);
    } else if (group->key.kind == CHANGE_WORKSPACE_GREW && new->status == STATUS_PASS) {
        commands_append_bisect(text, new_run, conv, &new->plan, STATUS_EXCESSIVE);
        text_printf(text, " --max-workspace %" PRId64 "KiB",
                    (old->workspace_bytes / 2 + new->workspace_bytes / 2) / 1024);
    } else if (group->key.kind == CHANGE_SLOWER && new->status == STATUS_PASS) {
        commands_append_bisect(text, new_run, conv, &new->plan, STATUS_EXCESSIVE);
        text_printf(text, " --max-time %.0fus", ceil((old->time_us + new->time_us) / 2));
    } else {
        commands_append_check(text, new_run, conv);
    }
}

struct group_words group_words_of(const struct diff *diff, const struct diff_group *group)
{
    struct group_words words = {0};
    describe_subject(group, &words.subject);
    describe_detail(diff, group, &words.detail);
    framework_uses_describe(&group->uses, &words.reaches);
    describe_command(diff, group, &words.command);
    return words;
}

void group_words_free(struct group_words *words)
{
    text_free(&words->subject);
    text_free(&words->detail);
    text_free(&words->reaches);
    text_free(&words->command);
}

void diff_describe_gate(const struct diff *diff, struct text *text)
{
    const struct diff_options *options = diff->options;
    const struct thresholds *thresholds = &options->thresholds;
    text_printf(text, "Thresholds: error x%g, workspace x%g and +%s, time x%g and +%s.",
                thresholds->error_factor, thresholds->workspace_factor,
                label_bytes(thresholds->workspace_floor_bytes).text, thresholds->time_factor,
                label_duration(thresholds->time_floor_us * 1e-6).text);
    if (options->where.text)
        text_printf(text, " Only where %s.", options->where.text);
}
