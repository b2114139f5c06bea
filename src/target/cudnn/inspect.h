/* Finds out what a worker really runs on. */
#pragma once

#include "target/cudnn/api.h"

/* Makes `environment->device` the current device and describes it, with its driver. */
bool inspect_device(struct environment *environment, struct error *error);

/* cuDNN would otherwise load and unload NVRTC for every case. inspect_libraries does this too. */
void inspect_keep_nvrtc(const struct api *api);

/* Describes the libraries, once cuDNN has loaded its parts. Fails if those parts come
 * from more than one installation. */
bool inspect_libraries(const struct api *api, struct environment *environment, struct error *error);
