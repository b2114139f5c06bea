/* What `check --format json` prints. docs/minimising.md has the keys. */
#include "report/check/check_json.h"

#include "report/common/observation_json.h"
#include "report/workload/workload_json.h"

static const char *verdict_name(const observation_list *seen)
{
    const struct observation *worst = seen->count > 0 ? &seen->items[0] : NULL;
    if (!worst || !status_judged(worst->trial.status))
        return "unjudged";
    return !status_failed(worst->trial.status) ? "pass" : worst->expected ? "expected" : "fail";
}

/* Each case that ran, with its trials, which stay in the order of observation_compare. */
static json_t *describe_cases(const observation_list *seen)
{
    json_t *cases = json_array(), *plans_by_case = json_object();
    for (size_t i = 0; i < seen->count; i++) {
        json_t *trial = observation_json(&seen->items[i]), *words = json_object_get(trial, "case");
        json_t *plans = json_object_get(plans_by_case, json_string_value(words));
        if (!plans) {
            plans = json_array();
            json_object_set_new(plans_by_case, json_string_value(words), plans);
            json_array_append_new(cases,
                                  json_pack("{s:O, s:O, s:O}", "case", words, "status",
                                            json_object_get(trial, "status"), "plans", plans));
        }
        json_array_append_new(plans, trial);
    }
    json_decref(plans_by_case);
    return cases;
}

static json_t *describe_untested(const phrase_list *untested)
{
    json_t *phrases = json_array();
    for (size_t i = 0; i < untested->count; i++)
        json_array_append_new(phrases, json_text(untested->items[i]));
    return phrases;
}

void check_json_print(const struct conclusion *conclusion, const char *summary, FILE *stream)
{
    const struct json_member members[] = {
        {"verdict", json_string(verdict_name(conclusion->seen))},
        {"complete", json_boolean(conclusion->complete)},
        {"partial", json_boolean(conclusion->untested.count > 0)},
        {"untested", describe_untested(&conclusion->untested)},
        {"confirmation", json_string(confirmation_name(conclusion->confirmation))},
        {"environment", environment_json(&conclusion->environment)},
        {"injected", json_boolean(conclusion->injected)},
        {"summary", json_text(summary)},
        {"cases", describe_cases(conclusion->seen)},
        {"networks", workload_json(&conclusion->workload)},
        {"slow_defaults", slow_defaults_json(&conclusion->slow_defaults)},
    };
    json_print(json_object_of(members, COUNT_OF(members)), stream);
}
