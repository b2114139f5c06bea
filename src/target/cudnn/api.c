#include "target/cudnn/api.h"

#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>

static const struct symbol {
    const char *name;
    size_t offset;
} symbols[] = {
#define X(name) {"cudnn" #name, offsetof(struct api, name)},
    CUDNN_SYMBOLS(X)
#undef X
};

bool api_load(struct api *api, const char *folder, struct error *error)
{
    struct text path = {0};
    text_printf(&path, "%s%slibcudnn.so.9", folder, folder[0] ? "/" : "");
    void *library = dlopen(text_string(&path), RTLD_NOW);
    text_free(&path);
    if (!library && !folder[0])
        return error_set(error, ERROR_UNABLE,
                         "no cuDNN 9 found; pass --cudnn DIR, or run scripts/fetch-cudnn");
    if (!library)
        return error_set(error, ERROR_UNABLE, "cannot load cuDNN: %s; pass another --cudnn DIR",
                         dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return error_set(error, ERROR_UNABLE,
                             "this cuDNN has no %s; pass --cudnn DIR with a whole cuDNN 9",
                             symbols[i].name);
        memcpy((char *)api + symbols[i].offset, &address, sizeof address);
    }
    return true;
}

static bool points_at_installation(cudnnStatus_t status)
{
    return status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER ||
           status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART ||
           status == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING ||
           status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
}

bool api_check(const struct api *api, cudnnStatus_t status, struct outcome *outcome)
{
    if (status == CUDNN_STATUS_SUCCESS)
        return true;
    cudnnStatus_t category = CUDNN_STATUS_CATEGORY(status);
    *outcome = (struct outcome){.status = STATUS_UNSUPPORTED, .code = (int)status};
    if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
        status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
        outcome->status = STATUS_OOM;
        string_copy(outcome->detail, sizeof outcome->detail, api->GetErrorString(status));
    } else if (points_at_installation(status)) {
        snprintf(outcome->detail, sizeof outcome->detail, "%s: check the installation",
                 api->GetErrorString(status));
    } else if (category != CUDNN_STATUS_NOT_SUPPORTED && category != CUDNN_STATUS_BAD_PARAM) {
        /* BAD_PARAM is how many engines and algorithms decline a valid case. */
        char message[DETAIL_MAX - 96] = "";
        api->GetLastErrorString(message, sizeof message);
        for (char *at = message; (at = strpbrk(at, "\n\t"));)
            *at = ' ';
        outcome->status = STATUS_ERROR;
        string_copy(outcome->error_class, sizeof outcome->error_class,
                    api->GetErrorString(category));
        snprintf(outcome->detail, sizeof outcome->detail, "%s%s%s", api->GetErrorString(status),
                 message[0] ? ": " : "", message);
    }
    return false;
}
