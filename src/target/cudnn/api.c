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
    api->broken = memory_allocate(1, sizeof *api->broken);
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

/* A part of cuDNN that is there cannot be used, so no answer of the rest can be trusted. */
static bool means_broken_installation(cudnnStatus_t status)
{
    return status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH ||
           status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED;
}

/* Something that only some engines need, such as NVRTC, is absent or too old. */
static bool means_missing_part(cudnnStatus_t status)
{
    return status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER ||
           status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART ||
           status == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING ||
           status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
}

/* The status's name, and then cuDNN's own message if it has one, on one line. */
static void describe_status(const struct api *api, cudnnStatus_t status, char *text, size_t size)
{
    char message[DETAIL_MAX - 96] = "";
    api->GetLastErrorString(message, sizeof message);
    for (char *at = message; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    snprintf(text, size, "%s%s%s", api->GetErrorString(status), message[0] ? ": " : "", message);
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
    } else if (means_broken_installation(status)) {
        *api->broken = (int)status;
    } else if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM) {
        /* BAD_PARAM is how many engines and algorithms decline a valid case. */
        describe_status(api, status, outcome->reason, sizeof outcome->reason);
        if (means_missing_part(status))
            snprintf(outcome->detail, sizeof outcome->detail, "%s: check the installation",
                     api->GetErrorString(status));
    } else {
        outcome->status = STATUS_ERROR;
        describe_status(api, status, outcome->detail, sizeof outcome->detail);
        /* It quotes CUDA's error, and 2 is out of memory in both the driver and the runtime. */
        outcome->names_memory = strstr(outcome->detail, ": err 2 ") != NULL;
        string_copy(outcome->error_class, sizeof outcome->error_class,
                    api->GetErrorString(category));
    }
    return false;
}

bool api_refuse(const char *reason, struct outcome *outcome)
{
    *outcome = (struct outcome){.status = STATUS_UNSUPPORTED, .code = CUDNN_STATUS_NOT_SUPPORTED};
    string_copy(outcome->reason, sizeof outcome->reason, reason);
    return false;
}

bool api_check_installation(const struct api *api, struct error *error)
{
    int status = *api->broken;
    return !status || error_set(error, ERROR_UNABLE,
                                "this installation of cuDNN is broken: a part of it is missing, "
                                "damaged or of another version (%s, %d); pass --cudnn DIR with a "
                                "whole one, or run scripts/fetch-cudnn",
                                api->GetErrorString((cudnnStatus_t)status), status);
}
