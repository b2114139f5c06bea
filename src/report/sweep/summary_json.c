#include "report/sweep/summary_parts.h"

#include "report/common/facts_json.h"
#include "report/workload/workload_json.h"

#include <math.h>

static json_t *describe_notes(const struct defect_words *words)
{
    json_t *notes = json_array();
    for (size_t i = 0; i < words->notes.count; i++)
        json_array_append_new(notes, json_pack("{s:o, s:o}", "note",
                                               json_text(words->notes.items[i].tag.data), "detail",
                                               json_text(words->notes.items[i].detail.data)));
    return notes;
}

static json_t *describe_sites(const struct defect *defect)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < defect->sites.count; i++) {
        const struct site *site = &defect->sites.items[i];
        json_array_append_new(sites, json_pack("{s:s, s:s, s:o}", "op", op_name(site->op), "graph",
                                               graph_name(site->graph), "family",
                                               json_text(site->family.name)));
    }
    return sites;
}

static json_t *describe_statuses(status_set statuses)
{
    json_t *names = json_array();
    for (enum status status = 0; status < STATUS_COUNT; status++)
        if (statuses & STATUS_BIT(status))
            json_array_append_new(names, json_string(status_name(status)));
    return names;
}

static json_t *describe_kernels(const struct run_kernels *all, int64_t defect)
{
    size_t count;
    const struct defect_kernel *kernels = run_kernels_of_defect(all, defect, &count);
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            array, json_pack("{s:o, s:I, s:f}", "name", json_text(kernels[i].name), "trials",
                             (json_int_t)kernels[i].trials, "share", kernels[i].share));
    return array;
}

static json_t *describe_use(const struct run_defect *found, enum framework framework)
{
    enum framework_use use = found->evidence.uses.by[framework];
    return use == USE_NONE ? json_null() : json_string(use_name(use));
}

/* Its members have the names of the view's columns. */
static json_t *describe_defect(const struct summary *summary, const struct run_defect *found)
{
    const struct defect *defect = &found->defect;
    struct defect_words words = defect_words_of(found, &summary->run);
    struct text command = {0}, more = {0};
    summary_append_defect_command(&command, summary, found);
    summary_append_stored_command(&more, summary, "query defect", found->id);
    const struct json_member members[] = {
        {"id", json_integer(found->id)},
        {"name", json_text(words.name)},
        {"title", json_text(words.title)},
        {"rule", json_text_or_empty(words.rule)},
        {"witness", json_string(case_format(words.smallest).text)},
        {"witness_plan", json_text(words.plan->name)},
        {"status", json_string(status_name(status_set_worst(defect->statuses)))},
        {"statuses", describe_statuses(defect->statuses)},
        {"reach", json_string(reach_name(found->example_plan.reach))},
        {"reaches", json_text(words.reaches.data)},
        {"trials", json_integer(found->trials)},
        {"passes", json_integer(found->passes)},
        {"share", isnan(words.share_failing) ? json_null() : json_real(words.share_failing)},
        {"engines", describe_sites(defect)},
        {"kernels", describe_kernels(&summary->kernels, found->id)},
        {"known", json_boolean(found->novelty == NOVELTY_KNOWN)},
        {"novelty", json_string(novelty_name(found->novelty))},
        {"known_since", json_text(found->known_since)},
        {"expected", json_boolean(found->unexpected == 0)},
        {"basis", json_string(basis_name(defect->basis))},
        {"intermittent", json_boolean(defect->intermittent)},
        {"notes", describe_notes(&words)},
        {"workaround", json_text(defect->workaround)},
        {"source", json_text(defect->source)},
        {"example", json_string(case_format(&found->example).text)},
        {"example_plan", json_text(found->example_plan.name)},
        {"example_detail", json_text(found->detail)},
        {"command", json_text(command.data)},
        {"more", json_text(more.data)},
    };
    text_free(&command);
    text_free(&more);
    defect_words_free(&words);
    json_t *object = json_object_of(members, COUNT_OF(members));
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++)
        json_object_set_new(object, framework_name(framework), describe_use(found, framework));
    return object;
}

static int64_t count_unexplained(const struct summary *summary, int64_t finding)
{
    const finding_list *unexplained = &summary->failures.unexplained;
    for (size_t i = 0; i < unexplained->count; i++)
        if (unexplained->items[i].id == finding)
            return unexplained->items[i].trials;
    return 0;
}

static json_t *describe_finding(const struct summary *summary, const struct finding *finding)
{
    struct text command = {0};
    summary_append_finding_command(&command, summary, finding);
    const struct json_member members[] = {
        {"id", json_integer(finding->id)},
        {"op", json_string(op_name(finding->op))},
        {"graph", json_string(graph_name(finding->graph))},
        {"family", json_text(finding->family.name)},
        {"status", json_string(status_name(finding->status))},
        {"error_class", json_text(finding->error_class)},
        {"gapped", json_boolean(finding->gapped)},
        {"reach", json_string(reach_name(finding->reach))},
        {"trials", json_integer(finding->trials)},
        {"unexplained", json_integer(count_unexplained(summary, finding->id))},
        {"expected", json_boolean(finding->unexpected == 0)},
        {"confirmation", json_string(confirmation_name(finding->confirmation))},
        {"only_device",
         finding->only_device < 0 ? json_null() : json_integer(finding->only_device)},
        {"example", json_string(case_format(&finding->example).text)},
        {"example_plan", json_text(finding->example_plan.name)},
        {"example_detail", json_text(finding->example_detail)},
        {"command", json_text(command.data)},
    };
    text_free(&command);
    return json_object_of(members, COUNT_OF(members));
}

static json_t *describe_trials(const struct run_counts *counts)
{
    json_t *trials = json_object();
    for (enum status status = 0; status < STATUS_COUNT; status++)
        json_object_set_new(trials, status_name(status), json_integer(counts->trials[status]));
    return trials;
}

static json_t *describe_omissions(const omission_list *omissions)
{
    json_t *array = json_array();
    for (size_t i = 0; i < omissions->count; i++) {
        const struct omission *omission = &omissions->items[i];
        json_array_append_new(
            array, json_pack("{s:s, s:o, s:I}", "status", status_name(omission->status), "reason",
                             json_text(omission->reason), "trials", (json_int_t)omission->trials));
    }
    return array;
}

void summary_write_json(const struct summary *summary, FILE *stream)
{
    const struct run_failures *failures = &summary->failures;
    json_t *defects = json_array(), *findings = json_array(), *quarantines = json_array();
    for (size_t i = 0; i < failures->defects.count; i++)
        json_array_append_new(defects, describe_defect(summary, &failures->defects.items[i]));
    for (size_t i = 0; i < failures->findings.count; i++)
        json_array_append_new(findings, describe_finding(summary, &failures->findings.items[i]));
    for (size_t i = 0; i < summary->run.quarantine.count; i++)
        json_array_append_new(quarantines, json_text(summary->run.quarantine.items[i]));
    const struct json_member members[] = {
        {"unexpected", json_boolean(run_failures_any_unexpected(failures))},
        {"run", facts_json_of_run(&summary->run)},
        {"seconds", json_real(summary->run.spent_seconds)},
        {"cases", json_integer(summary->counts.cases)},
        {"judged", json_integer(run_counts_judged(&summary->counts))},
        {"trials", describe_trials(&summary->counts)},
        {"kernels", json_integer((json_int_t)summary->kernels.reached.count)},
        {"defects", defects},
        {"findings", findings},
        {"omissions", describe_omissions(&summary->omissions)},
        {"quarantines", quarantines},
        {"pending_jobs", json_integer(summary->counts.pending_jobs)},
        {"networks", workload_json(&summary->workload)},
    };
    json_print(json_object_of(members, COUNT_OF(members)), stream);
}
