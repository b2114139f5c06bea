/* Finding a cuDNN 9, and the loader path under which a worker gets that one and no other. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdbool.h>

struct cudnn_folder {
    char path[1024]; /* absolute; empty: leave it to the loader */
};

/* Finds the folder that holds libcudnn.so.9.
 *
 * `requested` is --cudnn: that folder, an installation's prefix, an unpacked wheel or a Python
 * environment. Only that can fail. With NULL it tries the active Python or conda environment,
 * LD_LIBRARY_PATH, the python3 on PATH, the user's and the system's packages, and the toolkit. */
bool cudnn_locate(const char *requested, struct cudnn_folder *folder, struct error *error);

/* Appends the LD_LIBRARY_PATH for a worker: the folder, the wheels beside it that hold cuBLASLt,
 * NVRTC and CUPTI, what was inherited, and last any other place that has those three. */
void cudnn_append_loader_path(const char *folder, struct text *path);
