#include "report/audit/audit.h"

#include "defect/catalogue.h"
#include "report/print/json.h"

#include <string.h>

static json_t *describe_versions(const struct defect *defects, size_t count)
{
    struct text text = {0};
    defects_append_versions(defects, count, &text);
    json_t *versions = json_array();
    for (char *rest = text.data; rest;) {
        const char *version = strsep(&rest, ",");
        json_array_append_new(versions, json_string(version + strspn(version, " ")));
    }
    text_free(&text);
    return versions;
}

static json_t *describe_layer(const struct audit_hit *hit)
{
    json_t *layer = json_pack("{s:o, s:s, s:b}", "label", json_text(hit->label), "case",
                              case_format(&hit->exposure.conv).text, "by_default",
                              likelihood_is_default(hit->exposure.likelihood));
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        enum framework_use use = hit->exposure.uses.by[framework];
        json_object_set_new(layer, framework_name(framework),
                            use == USE_NONE ? json_null() : json_string(use_name(use)));
    }
    return layer;
}

static json_t *describe_finding(const struct audit_finding *finding)
{
    const struct defect *defect = finding->defect;
    json_t *layers = json_array();
    for (size_t i = 0; i < finding->hits.count; i++)
        json_array_append_new(layers, describe_layer(&finding->hits.items[i]));
    struct text check = {0};
    audit_append_check(finding, &check);
    const struct json_member members[] = {
        {"name", json_text(defect->name)},
        {"title", json_text(defect->title)},
        {"rule", defect_trigger_is_known(defect)
                     ? json_string(defect->trigger.text ? defect->trigger.text : "")
                     : json_null()},
        {"by_default", json_boolean(finding->by_default)},
        {"builtin", json_boolean(defect->builtin)},
        {"versions", describe_versions(defect, 1)},
        {"workaround", json_text(defect->workaround)},
        {"source", json_text(defect->source)},
        {"unsafe", json_boolean(defect->unsafe)},
        {"check", json_string(check.data)},
        {"layers", layers},
    };
    text_free(&check);
    return json_object_of(members, COUNT_OF(members));
}

void audit_write_json(const struct audit *audit, FILE *stream)
{
    json_t *defects = json_array(), *if_fused = json_array();
    for (size_t i = 0; i < audit->defects->count; i++)
        if (audit->findings[i].met_if_fused)
            json_array_append_new(if_fused, json_text(audit->findings[i].defect->name));
    for (int by_default = 1; by_default >= 0; by_default--)
        for (size_t i = 0; i < audit->defects->count; i++)
            if (audit->findings[i].hits.count && audit->findings[i].by_default == by_default)
                json_array_append_new(defects, describe_finding(&audit->findings[i]));
    const struct json_member members[] = {
        {"layers", json_integer((json_int_t)audit->layers)},
        {"cases", json_integer(audit->cases)},
        {"layers_met", json_integer((json_int_t)audit->layers_met)},
        {"knowledge",
         json_pack("{s:I, s:o, s:s, s:b}", "defects", (json_int_t)audit->defects->count, "versions",
                   describe_versions(audit->defects->items, audit->defects->count), "gpus",
                   CATALOGUE_GPUS, "covers_version", audit_covers_version(audit))},
        {"defects", defects},
        {"layers_bare", json_integer((json_int_t)audit->layers_bare)},
        {"defects_if_fused", if_fused},
    };
    json_print(json_object_of(members, COUNT_OF(members)), stream);
}
