/* What `bisect --format json` prints. docs/minimising.md has the keys. */
#include "report/bisect/bisection.h"

#include "report/common/observation_json.h"
#include "spec/key.h"

static json_t *describe_engines(const struct bisection *bisection)
{
    const struct defect *const lists[] = {&bisection->defect, &bisection->recorded};
    json_t *engines = json_array();
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->sites.count; i++) {
            const struct site *site = &lists[list]->sites.items[i];
            json_array_append_new(engines,
                                  json_pack("{s:s, s:s, s:o, s:b}", "op", op_name(site->op),
                                            "graph", graph_name(site->graph), "family",
                                            json_text(site->family.name), "seen", list == 0));
        }
    }
    return engines;
}

static json_t *describe_workarounds(const struct detours *workarounds)
{
    json_t *list = json_array();
    for (size_t i = 0; i < workarounds->count; i++)
        json_array_append_new(list,
                              json_pack("{s:s, s:s}", "advice", workarounds->items[i].advice,
                                        "case", case_format(&workarounds->items[i].conv).text));
    return list;
}

static json_t *describe_files(const struct bisection *bisection)
{
    json_t *paths = json_array();
    for (size_t i = 0; i < bisection->files.entries.count; i++)
        json_array_append_new(paths, json_text(interner_key(&bisection->files, i)));
    return paths;
}

static json_t *describe_boundary(const struct bisection *bisection)
{
    bool grown = bisection->goal == GOAL_GROWTH;
    const struct boundary *boundary = &bisection->boundary;
    if (!boundary->found && !(grown && boundary->safe.rank > 0))
        return json_null();
    enum key key = grown ? bisection->grown : bisection->goal == GOAL_BATCH ? KEY_N : KEY_IN;
    return json_pack("{s:s, s:b, s:o}", "key", key_name(key), "proven", boundary->proven, "safe",
                     json_text(grown ? case_format(&boundary->safe).text : NULL));
}

static json_t *describe_trial(bool present, const struct observation *observation)
{
    return present ? observation_json(observation) : json_null();
}

static json_t *describe_lesser_graphs(const struct bisection *bisection)
{
    static const char *const results[] = {[ANSWER_UNKNOWN] = "unjudged",
                                          [ANSWER_FAILS] = "fails",
                                          [ANSWER_PASSES] = "passes",
                                          [ANSWER_REFUSED] = "refused",
                                          [ANSWER_OTHER] = "other"};
    json_t *list = json_array();
    for (size_t i = 0; i < bisection->lesser_graphs.count; i++) {
        const struct lesser_graph *lesser = &bisection->lesser_graphs.items[i];
        json_array_append_new(
            list,
            json_pack("{s:s, s:s, s:s, s:o}", "step",
                      lesser->step == KEY_COUNT ? "all" : key_name(lesser->step), "case",
                      case_format(&lesser->conv).text, "result", results[lesser->answer], "failure",
                      describe_trial(lesser->answer == ANSWER_FAILS, &lesser->failure)));
    }
    return list;
}

void bisection_print_json(const struct bisection *bisection, bool found, const char *summary,
                          FILE *stream)
{
    const struct defect *defect = &bisection->defect;
    bool learned = bisection_has_trigger(bisection);
    struct text title = {0};
    if (found)
        bisection_append_title(bisection, &title);
    const struct json_member members[] = {
        {"reproduced", json_boolean(found)},
        {"title", json_text(title.data)},
        {"original", describe_trial(found, &bisection->original)},
        {"smallest", describe_trial(found, &bisection->result)},
        {"realistic", describe_trial(bisection->has_realistic, &bisection->realistic)},
        {"trigger",
         learned ? json_string(defect->trigger.text ? defect->trigger.text : "") : json_null()},
        {"basis", json_text(learned ? basis_name(defect->basis) : NULL)},
        {"known", json_text(bisection->known.name)},
        {"engines", describe_engines(bisection)},
        {"without", describe_lesser_graphs(bisection)},
        {"workarounds", describe_workarounds(&bisection->workarounds)},
        {"boundary", describe_boundary(bisection)},
        {"intermittent", json_boolean(bisection->sometimes)},
        {"confirmation", json_string(confirmation_name(bisection->confirmation))},
        {"stopped", json_text(bisection->stopped ? bisection->stopped : bisection->advice_stopped)},
        {"files", describe_files(bisection)},
        {"environment", environment_json(&bisection->setting.environment)},
        {"injected", json_boolean(bisection->injected)},
        {"summary", json_text(summary)},
    };
    text_free(&title);
    json_print(json_object_of(members, COUNT_OF(members)), stream);
}
