#include "target/cudnn/library.h"

#include "target/cudnn/backend.h"
#include "target/cudnn/legacy.h"

struct planner {
    struct description description;
    struct backend backend;
    struct legacy legacy;
};

void *cudnn_planner_open(const struct api *api, cudnnHandle_t handle, descriptor profile)
{
    struct planner *planner = memory_allocate(1, sizeof *planner);
    planner->backend = (struct backend){
        .handle = handle, .profile = profile, .lasting.api = api, .scope.api = api};
    planner->legacy = (struct legacy){.api = api, .handle = handle};
    return planner;
}

static void open_case(void *self, const struct conv_case *conv)
{
    struct planner *planner = self;
    planner->description = description_make(conv);
    backend_open_case(&planner->backend, &planner->description);
    legacy_open_case(&planner->legacy, &planner->description);
}

static void close_case(void *self)
{
    backend_close_case(&((struct planner *)self)->backend);
}

static bool list_ranked(void *self, enum heuristic_list which, struct candidate_list *list,
                        struct outcome *outcome)
{
    return backend_list_ranked(&((struct planner *)self)->backend, which, list, outcome);
}

static int list_all(void *self, struct candidate_list *list)
{
    struct planner *planner = self;
    int engines = backend_list(&planner->backend, list);
    legacy_list(&planner->legacy, list);
    return engines;
}

static bool list_knobs(void *self, const struct plan *family, struct knob_ranges *ranges)
{
    struct planner *planner = self;
    return !legacy_owns(family->name) && backend_list_knobs(&planner->backend, family, ranges);
}

static bool resolve(void *self, struct candidate *candidate, struct outcome *outcome)
{
    struct planner *planner = self;
    return legacy_owns(candidate->plan.name)
               ? legacy_resolve(&planner->legacy, candidate, outcome)
               : backend_resolve(&planner->backend, candidate, outcome);
}

static bool build(void *self, struct candidate *candidate, struct outcome *outcome)
{
    struct planner *planner = self;
    return legacy_owns(candidate->plan.name) ? legacy_build(&planner->legacy, candidate, outcome)
                                             : backend_build(&planner->backend, candidate, outcome);
}

bool cudnn_plan_save(void *planner, const struct candidate *candidate, struct text *saved,
                     struct outcome *outcome)
{
    return backend_save(&((struct planner *)planner)->backend, candidate, saved, outcome);
}

static bool execute(void *self, const struct candidate *candidate, const struct problem *problem,
                    void *workspace, struct outcome *outcome)
{
    struct planner *planner = self;
    if (legacy_owns(candidate->plan.name))
        return legacy_execute(&planner->legacy, candidate, problem, workspace, outcome);
    return backend_execute(&planner->backend, candidate, problem, workspace, outcome);
}

const struct library_table cudnn_library = {
    .open_case = open_case,
    .close_case = close_case,
    .list_ranked = list_ranked,
    .list_all = list_all,
    .list_knobs = list_knobs,
    .resolve = resolve,
    .build = build,
    .execute = execute,
};
