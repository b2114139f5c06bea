#include "target/target.h"

#include "target/cudnn/cudnn_target.h"
#include "target/cupti/launches.h"
#include "target/host/host.h"
#include "target/host/host_kernels.h"

#include <unistd.h>

bool target_open(struct target *target, const struct message_setup *setup, struct error *error)
{
    *target = (struct target){.environment = {.target = setup->target, .device = setup->device}};
    gethostname(target->environment.host, sizeof target->environment.host - 1);
    if (setup->target == TARGET_HOST) {
        host_target_open(target);
        target->trace = setup->no_kernels ? NULL : host_kernels_trace;
        return true;
    }
#ifdef CONVFUZZ_CUDA
    if (!cudnn_target_open(target, setup->cudnn_folder, error))
        return false;
    if (!setup->no_kernels)
        launches_subscribe(target);
    return true;
#else
    return error_set(error, ERROR_UNABLE,
                     "this convfuzz was built without CUDA; rebuild it with scripts/quickstart, "
                     "or try it out on the CPU with --target host");
#endif
}

bool target_open_compiler(struct target_compiler *compiler, const struct message_setup *setup,
                          const char *profile, struct error *error)
{
    if (setup->target == TARGET_HOST) {
        *compiler = (struct target_compiler){
            .library = &host_library, .planner = host_planner_open(true), .save = host_plan_save};
        return true;
    }
#ifdef CONVFUZZ_CUDA
    return cudnn_compiler_open(compiler, setup->cudnn_folder, profile, error);
#else
    (void)profile;
    return error_set(error, ERROR_UNABLE, "this convfuzz was built without CUDA");
#endif
}
