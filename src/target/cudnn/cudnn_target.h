/* The cuDNN target: a GPU, and whichever cuDNN 9 is loaded at run time. */
#pragma once

#include "target/target.h"

/* `folder` holds libcudnn.so.9; if it is empty, the loader searches. */
bool cudnn_target_open(struct target *target, const char *folder, struct error *error);

/* It creates no CUDA context, but needs the driver: cuDNN gives it each kernel that it compiles. */
bool cudnn_compiler_open(struct target_compiler *compiler, const char *folder, const char *profile,
                         struct error *error);
