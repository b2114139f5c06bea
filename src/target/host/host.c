#include "target/host/host.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

static bool open_lane(struct target *target, struct target_lane *lane, struct error *error)
{
    (void)error;
    void *planner = host_planner_open(!target->environment.precompiled_only);
    *lane = (struct target_lane){&host_device, host_queue_open(), &host_library, planner};
    return true;
}

void host_target_open(struct target *target)
{
    struct environment *environment = &target->environment;
    snprintf(environment->uuid, sizeof environment->uuid, "host-%d", environment->device);
    string_copy(environment->gpu, sizeof environment->gpu, "host");
    string_copy(environment->driver, sizeof environment->driver, "host");
    string_copy(environment->cudnn, sizeof environment->cudnn, "host");
    environment->total_bytes = environment->free_bytes = host_device.free_bytes(NULL);
    environment->precompiled_only = !getenv("CONVFUZZ_HOST_ENGINES");
    text_append(&target->profile, "host");
    target->open_lane = open_lane;
}
