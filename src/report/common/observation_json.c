#include "report/common/observation_json.h"

#include <math.h>

/* JSON has no infinity. */
static json_t *measurement(bool measured, double value)
{
    return measured && isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_kernels(const struct observation *observation)
{
    const struct kernel_set *kernels = &observation->trial.kernels;
    json_t *names = json_array();
    for (int i = 0; i < kernels->count; i++) {
        const char *name = kernel_names_find(observation->kernel_names, kernels->ids[i]);
        if (name)
            json_array_append_new(names, json_text(name));
    }
    return names;
}

json_t *observation_json(const struct observation *observation)
{
    const struct trial *trial = &observation->trial;
    const struct plan *plan = &trial->plan;
    const struct json_member members[] = {
        {"case", json_string(case_format(&observation->conv).text)},
        {"plan", json_text(plan->name)},
        {"family", json_text(plan_family(plan->name).name)},
        {"reach", json_string(reach_name(plan->reach))},
        {"build", json_string(build_name(plan->build))},
        {"status", json_string(status_name(trial->status))},
        {"failed", json_boolean(status_failed(trial->status))},
        {"expected", json_boolean(observation->expected)},
        {"detail", json_text(trial->detail)},
        {"reason", json_text(trial->reason)},
        {"kernels", describe_kernels(observation)},
        {"max_abs_err", measurement(trial->compared, trial->max_abs_err)},
        {"time_us", measurement(trial->time_us > 0, trial->time_us)},
        {"device", observation->device < 0 ? json_null() : json_integer(observation->device)},
        {"finding", observation->finding ? json_integer(observation->finding) : json_null()},
    };
    json_t *object = json_object_of(members, COUNT_OF(members));
    for (enum framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        enum framework_use use = plan->uses.by[framework];
        json_object_set_new(object, framework_name(framework),
                            json_text(use == USE_NONE ? NULL : use_name(use)));
    }
    return object;
}

json_t *environment_json(const struct environment *environment)
{
    const struct json_member members[] = {
        {"target", json_string(target_name(environment->target))},
        {"gpu", json_text(environment->gpu)},
        {"cudnn", json_text(environment->cudnn)},
        {"driver", json_text(environment->driver)},
        {"cuda", json_text(environment->cuda)},
    };
    return json_object_of(members, COUNT_OF(members));
}
