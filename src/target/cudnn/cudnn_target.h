/* The cuDNN target: a GPU, and whichever cuDNN 9 is loaded at run time. */
#pragma once

#include "target/target.h"

/* `folder` holds libcudnn.so.9; if it is empty, the loader searches. */
bool cudnn_target_open(struct target *target, const char *folder, struct error *error);
