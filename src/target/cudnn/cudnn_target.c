#include "target/cudnn/cudnn_target.h"

#include "target/cudnn/device.h"
#include "target/cudnn/inspect.h"
#include "target/cudnn/library.h"

#include <stdlib.h>

/* Appends cuDNN's description of the handle's GPU, from which a process with no context can plan.
 * Before 9.8 there is none. */
static void write_profile(const struct api *api, cudnnHandle_t handle, struct text *json)
{
    struct scope scope = {.api = api};
    struct outcome ignored;
    descriptor profile = descriptor_create(&scope, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
    descriptor_set(&scope, profile, CUDNN_ATTR_DEVICEPROP_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle);
    descriptor_finalize(&scope, profile);
    descriptor_get_text(&scope, profile, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, json);
    scope_check(&scope, &ignored);
    scope_clear(&scope);
    free(scope.owned.items);
}

static descriptor read_profile(struct scope *scope, const char *json)
{
    descriptor profile = descriptor_create(scope, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
    descriptor_set(scope, profile, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                   (int64_t)strlen(json) + 1, json);
    descriptor_finalize(scope, profile);
    return profile;
}

static bool open_lane(struct target *target, struct target_lane *lane, struct error *error)
{
    const struct api *api = target->state;
    *lane = (struct target_lane){.device = &cuda_device, .library = &cudnn_library};
    cudaError_t cuda = cudaSetDevice(target->environment.device);
    if (!cuda)
        cuda = cuda_queue_open(&lane->queue);
    if (cuda)
        return error_set(error, ERROR_UNABLE, "cannot open a stream on GPU %d: %s",
                         target->environment.device, cudaGetErrorString(cuda));
    cudnnHandle_t handle;
    cudnnStatus_t status = api->Create(&handle);
    if (!status)
        status = api->SetStream(handle, cuda_queue_stream(lane->queue));
    struct outcome ignored;
    if (!api_check(api, status, &ignored))
        return api_check_installation(api, error) &&
               error_set(error, ERROR_UNABLE,
                         "cuDNN does not start on GPU %d (%s); pass --cudnn DIR with a build "
                         "that suits the driver's CUDA %s",
                         target->environment.device, api->GetErrorString(status),
                         target->environment.cuda);
    lane->planner = cudnn_planner_open(api, handle, NULL);
    if (!target->environment.cudnn_version) /* the first lane, which opens alone */
        write_profile(api, handle, &target->profile);
    return true;
}

static bool check_installation(const struct target *target, struct error *error)
{
    return api_check_installation(target->state, error);
}

/* Makes cuDNN load its parts while there is one thread, and shows that it can plan at all:
 * otherwise a broken installation would be reported as a night of `noplan`. */
static bool plan_something(const struct api *api, const struct target_lane *lane,
                           struct error *error)
{
    struct conv_case conv = case_default(OP_FWD, DTYPE_F32, 2);
    conv.c = conv.k = conv.in[0] = conv.in[1] = 8;
    struct candidate_list list = {0};
    struct candidate legacy = {.plan = {"algo0"}};
    struct outcome outcome = {0}, ignored;
    lane->library->open_case(lane->planner, &conv);
    for (enum heuristic_list which = 0; which < LIST_COUNT; which++)
        lane->library->list_ranked(lane->planner, which, &list, &outcome);
    if (lane->library->resolve(lane->planner, &legacy, &ignored))
        lane->library->build(lane->planner, &legacy, &ignored);
    lane->library->close_case(lane->planner);
    free(list.candidates.items);
    if (!api_check_installation(api, error))
        return false;
    return list.candidates.count > 0 ||
           error_set(error, ERROR_UNABLE,
                     "this cuDNN has no plan for the simplest convolution (status %d%s%s); "
                     "pass --cudnn DIR with a whole one that supports this GPU",
                     outcome.code, outcome.detail[0] ? ", " : "", outcome.detail);
}

bool cudnn_compiler_open(struct target_compiler *compiler, const char *folder, const char *profile,
                         struct error *error)
{
    struct api *api = memory_allocate(1, sizeof *api);
    *compiler = (struct target_compiler){.library = &cudnn_library, .save = cudnn_plan_save};
    if (!api_load(api, folder, error))
        return false;
    inspect_keep_nvrtc(api);
    struct scope scope = {.api = api};
    struct outcome outcome;
    compiler->planner = cudnn_planner_open(api, NULL, read_profile(&scope, profile));
    compiler->cudnn_version = (int)api->GetVersion();
    free(scope.owned.items); /* the profile lasts as long as the planner */
    return scope_check(&scope, &outcome) ||
           error_set(error, ERROR_UNABLE, "cuDNN does not take the GPU's profile: %s",
                     outcome.detail[0] ? outcome.detail : outcome.reason);
}

bool cudnn_target_open(struct target *target, const char *folder, struct error *error)
{
    struct api *api = target->state = memory_allocate(1, sizeof *api);
    target->open_lane = open_lane;
    target->check_installation = check_installation;
    /* With the default of 8 hardware queues, a lane would wait behind another's long kernel. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "16", 0);
    struct target_lane first;
    return inspect_device(&target->environment, error) && api_load(api, folder, error) &&
           open_lane(target, &first, error) && plan_something(api, &first, error) &&
           inspect_libraries(api, &target->environment, error);
}
