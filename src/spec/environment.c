#include "spec/environment.h"

#include <stddef.h>

static const char *const target_names[TARGET_COUNT] = {
    [TARGET_CUDNN] = "cudnn",
    [TARGET_HOST] = "host",
};
const struct vocabulary target_vocabulary = {"target", target_names, TARGET_COUNT, NULL};

const char *target_name(enum target_kind target)
{
    return target_names[target];
}
