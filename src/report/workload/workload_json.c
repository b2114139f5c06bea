#include "report/workload/workload_json.h"

#include "report/workload/network_time.h"

static json_t *describe_failure(const struct layer_failure *failure, bool has_earlier)
{
    const struct json_member members[] = {
        {"exposure", json_string(layer_exposure_name(failure->exposure))},
        {"case", json_string(case_format(&failure->conv).text)},
        {"op", json_string(op_name(failure->conv.op))},
        {"graph", json_string(graph_name(case_graph(&failure->conv)))},
        {"plan", json_text(failure->plan.name)},
        {"status", json_string(status_name(failure->status))},
        {"trials", json_integer(failure->trials)},
        {"defect", json_text(failure->defect)},
        {"new", has_earlier ? json_boolean(failure->is_new) : json_null()},
    };
    json_t *object = json_object_of(members, COUNT_OF(members));
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        enum framework_use use = failure->uses.by[framework];
        json_object_set_new(object, framework_name(framework),
                            json_text(use == USE_NONE ? NULL : use_name(use)));
    }
    return object;
}

static json_t *describe_layer(const struct workload *workload, const struct network_layer *member)
{
    const struct workload_layer *layer = &workload->layers.items[member->layer];
    json_t *labels = json_array(), *failures = json_array(), *gaps = json_array();
    for (size_t i = 0; i < member->labels.entries.count; i++)
        json_array_append_new(labels, json_text(interner_key(&member->labels, i)));
    for (size_t i = 0; i < layer->failures.count; i++)
        json_array_append_new(failures,
                              describe_failure(&layer->failures.items[i], workload->has_earlier));
    for (enum layer_gap gap = 0; gap < LAYER_GAP_COUNT; gap++)
        if (layer_find_gap(layer, gap))
            json_array_append_new(gaps, json_string(layer_gap_name(gap)));
    const struct conv_case *conv = &layer->conv;
    for (size_t i = 0; i < layer->ops.count; i++)
        if (i == 0 || layer->ops.items[i].conv.op < conv->op)
            conv = &layer->ops.items[i].conv;
    return json_pack("{s:o, s:s, s:o, s:o}", "labels", labels, "case", case_format(conv).text,
                     "failures", failures, "not_checked", gaps);
}

static json_t *positive_or_null(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

static json_t *describe_time(const struct workload *workload, const struct network *network)
{
    struct network_time time = network_time_of(workload, network);
    if (!workload->has_earlier)
        return json_pack("{s:o, s:I}", "total_us", positive_or_null(time.us), "untimed_layers",
                         (json_int_t)time.untimed_layers);
    return json_pack("{s:s, s:o, s:o, s:o, s:I}", "change", time_change_name(time.change), "old_us",
                     positive_or_null(time.earlier_us), "new_us", positive_or_null(time.us),
                     "noise_us", positive_or_null(time.noise_us), "untimed_layers",
                     (json_int_t)time.untimed_layers);
}

static json_t *describe_network(const struct workload *workload, const struct network *network)
{
    json_int_t counts[LAYER_EXPOSURE_COUNT + 1] = {0};
    json_t *layers = json_array(), *failing = json_object();
    for (size_t i = 0; i < network->layers.count; i++) {
        const struct network_layer *member = &network->layers.items[i];
        counts[layer_worst(&workload->layers.items[member->layer])]++;
        json_array_append_new(layers, describe_layer(workload, member));
    }
    for (enum layer_exposure exposure = 0; exposure < LAYER_EXPOSURE_COUNT; exposure++)
        json_object_set_new(failing, layer_exposure_name(exposure), json_integer(counts[exposure]));
    return json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(network->name), "failing_layers",
                     failing, "time", describe_time(workload, network), "layers", layers);
}

json_t *workload_json(const struct workload *workload)
{
    json_t *networks = json_array();
    for (size_t i = 0; i < workload->networks.count; i++)
        json_array_append_new(networks, describe_network(workload, &workload->networks.items[i]));
    return networks;
}
