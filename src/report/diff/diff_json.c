#include "report/diff/diff_output.h"

#include "report/common/facts.h"
#include "report/common/facts_json.h"
#include "report/diff/defect_change_json.h"
#include "report/workload/workload_json.h"

#include <math.h>

static json_t *real_or_null(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

static void add_runs(json_t *root, const struct diff *diff)
{
    struct facts old = facts_of_run(diff->runs[SIDE_OLD]);
    struct facts new = facts_of_run(diff->runs[SIDE_NEW]);
    json_t *differences = json_array();
    for (enum fact fact = FACT_CUDNN; fact < FACT_COUNT; fact++)
        if (facts_differ(&old, &new, fact))
            json_array_append_new(differences, json_string(fact_name(fact)));
    json_object_set_new(root, "old", facts_json_of_run(diff->runs[SIDE_OLD]));
    json_object_set_new(root, "new", facts_json_of_run(diff->runs[SIDE_NEW]));
    json_object_set_new(root, "environment_differs", differences);
    facts_free(&old);
    facts_free(&new);
}

static json_t *describe_trial(const struct recorded_trial *trial)
{
    if (!*trial->plan.name)
        return json_null();
    return json_pack("{s:o, s:s, s:s, s:i, s:o, s:I, s:o}", "plan", json_text(trial->plan.name),
                     "reach", reach_name(trial->plan.reach), "status", status_name(trial->status),
                     "device", trial->device, "max_rel_err",
                     real_or_null(trial->compared, trial->error), "workspace_bytes",
                     (json_int_t)trial->workspace_bytes, "time_us",
                     real_or_null(trial->time_us > 0, trial->time_us));
}

static json_t *describe_group(const struct diff *diff, const struct diff_group *group)
{
    const struct diff_key *key = &group->key;
    const struct change_traits *traits = change_traits(key->kind);
    bool has_plan = group_has_plan(group);
    struct group_words words = group_words_of(diff, group);
    const struct json_member members[] = {
        {"class", json_string(traits->name)},
        {"regression", json_boolean(group_is_regression(group))},
        {"expected", json_boolean(key->expected)},
        {"cases", json_integer(group->tally.cases)},
        {"reach", json_text(has_plan ? reach_name(key->reach) : NULL)},
        {"op", json_text(has_plan ? op_name(key->op) : NULL)},
        {"graph", json_text(has_plan ? graph_name(key->graph) : NULL)},
        {"family", json_text(key->family.name)},
        {"status", json_text(status_failed(key->status) ? status_name(key->status) : NULL)},
        {"subject", json_text(words.subject.data)},
        {"detail", json_text(words.detail.data)},
        {"example", json_string(case_format(&group->example).text)},
        {"old", describe_trial(&group->trials[SIDE_OLD])},
        {"new", describe_trial(&group->trials[SIDE_NEW])},
        {"command", json_text(words.command.data)},
        {"frameworks", framework_uses_json(&group->uses)},
    };
    group_words_free(&words);
    return json_object_of(members, COUNT_OF(members));
}

static json_t *describe_gate(const struct diff_options *options)
{
    const struct thresholds *thresholds = &options->thresholds;
    return json_pack("{s:f, s:f, s:I, s:f, s:f, s:f, s:o}", "error_factor",
                     thresholds->error_factor, "workspace_factor", thresholds->workspace_factor,
                     "workspace_floor_bytes", (json_int_t)thresholds->workspace_floor_bytes,
                     "time_factor", thresholds->time_factor, "time_floor_us",
                     thresholds->time_floor_us, "min_compared_percent",
                     options->min_compared_percent, "where", json_text(options->where.text));
}

static json_t *describe_coverage(const struct diff *diff)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "skipped", (json_int_t)diff->skipped,
                     "partly_skipped", (json_int_t)diff->partly_skipped, "partly_quarantined",
                     (json_int_t)diff->partly_quarantined, "only_new", (json_int_t)diff->only_new,
                     "failing_not_compared", (json_int_t)diff->unexplained.cases, "on_real_data",
                     (json_int_t)diff->on_real_data);
}

void diff_write_json(const struct diff *diff, FILE *stream)
{
    json_t *root =
        json_pack("{s:s, s:s, s:{s:I, s:I, s:I, s:I, s:I}}", "verdict", verdict_name(diff->verdict),
                  "summary", text_string(&diff->summary), "cases", "old",
                  (json_int_t)diff->old_cases, "compared", (json_int_t)diff->compared,
                  "without_default", (json_int_t)diff->without_default, "regressed",
                  (json_int_t)diff->regressed.cases, "expected", (json_int_t)diff->expected.cases);
    json_object_set_new(root, "coverage", describe_coverage(diff));
    add_runs(root, diff);
    json_object_set_new(root, "gate", describe_gate(diff->options));
    defect_changes_add_json(root, diff);

    json_t *classes = json_object();
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        json_object_set_new(classes, change_traits(kind)->name,
                            json_integer(diff->groups.kinds[kind].cases));
    json_object_set_new(root, "classes", classes);

    json_t *groups = json_array();
    for (size_t i = 0; i < diff->groups.count; i++)
        json_array_append_new(groups, describe_group(diff, &diff->groups.items[i]));
    json_object_set_new(root, "groups", groups);
    json_object_set_new(root, "kernels", kernel_change_json(&diff->kernels));
    json_object_set_new(root, "networks", workload_json(&diff->workload));
    json_print(root, stream);
}
