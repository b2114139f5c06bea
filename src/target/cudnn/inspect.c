#include "target/cudnn/inspect.h"

#include "base/text.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#define TRY_THE_HOST "; to try convfuzz without a GPU, pass --target host"

/* NVML comes with the driver. Its few calls are declared here, since its header does not. */
static void ask_nvml(struct environment *environment)
{
    enum { NVML_INSUFFICIENT_SIZE = 7 };
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!nvml)
        return;
    int (*init)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*get_driver)(char *, unsigned) = dlsym(nvml, "nvmlSystemGetDriverVersion");
    int (*get_device)(const char *, void **) = dlsym(nvml, "nvmlDeviceGetHandleByUUID");
    int (*get_processes)(void *, unsigned *, void *) =
        dlsym(nvml, "nvmlDeviceGetComputeRunningProcesses_v3");
    if (!init || !get_driver || !get_device || init() != 0)
        return;
    get_driver(environment->driver, sizeof environment->driver);
    /* This process has no context yet, so any that is listed is another. */
    void *device;
    unsigned count = 0;
    if (get_processes && get_device(environment->uuid, &device) == 0)
        environment->shared = get_processes(device, &count, NULL) == NVML_INSUFFICIENT_SIZE;
}

static void describe_device(const struct cudaDeviceProp *properties,
                            struct environment *environment)
{
    struct text uuid = {0};
    text_append(&uuid, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text_printf(&uuid, "%s%02x", starts_group ? "-" : "",
                    (unsigned char)properties->uuid.bytes[i]);
    }
    string_copy(environment->uuid, sizeof environment->uuid, text_string(&uuid));
    text_free(&uuid);
    string_copy(environment->gpu, sizeof environment->gpu, properties->name);
    environment->compute_capability = properties->major * 10 + properties->minor;
    environment->total_bytes = (int64_t)properties->totalGlobalMem;
}

static bool count_devices(struct environment *environment, struct error *error)
{
    int version = 0;
    cudaDriverGetVersion(&version);
    if (version == 0)
        return error_set(error, ERROR_UNABLE, "no GPU: no NVIDIA driver is installed" TRY_THE_HOST);
    snprintf(environment->cuda, sizeof environment->cuda, "%d.%d", version / 1000,
             version % 1000 / 10);
    cudaError_t status = cudaGetDeviceCount(&environment->visible_devices);
    if (status == cudaErrorInsufficientDriver)
        return error_set(error, ERROR_UNABLE,
                         "the driver supports CUDA %s, but convfuzz was built with CUDA %d; "
                         "rebuild it with an older toolkit",
                         environment->cuda, CUDART_VERSION / 1000);
    if (status)
        return error_set(error, ERROR_UNABLE,
                         "no GPU: %s; check nvidia-smi and CUDA_VISIBLE_DEVICES" TRY_THE_HOST,
                         cudaGetErrorString(status));
    if (environment->device >= environment->visible_devices)
        return error_set(error, ERROR_INPUT, "there is no GPU %d, only 0 to %d; check --devices",
                         environment->device, environment->visible_devices - 1);
    return true;
}

bool inspect_device(struct environment *environment, struct error *error)
{
    if (!count_devices(environment, error))
        return false;
    struct cudaDeviceProp properties;
    size_t available = 0, total;
    cudaError_t status = cudaGetDeviceProperties(&properties, environment->device);
    if (!status) {
        describe_device(&properties, environment);
        snprintf(environment->driver, sizeof environment->driver, "CUDA %s", environment->cuda);
        ask_nvml(environment);
        /* Waiting lanes yield, since several workers may share few cores. */
        status = cudaInitDevice(environment->device, cudaDeviceScheduleYield,
                                cudaInitDeviceFlagsAreValid);
    }
    if (!status)
        status = cudaSetDevice(environment->device);
    if (!status)
        status = cudaMemGetInfo(&available, &total);
    if (status)
        return error_set(error, ERROR_UNABLE, "cannot use GPU %d: %s; check nvidia-smi",
                         environment->device, cudaGetErrorString(status));
    if (environment->compute_capability < 75)
        return error_set(error, ERROR_UNABLE, "%s is sm_%d, and convfuzz needs sm_75 or later",
                         environment->gpu, environment->compute_capability);
    environment->free_bytes = (int64_t)available;
    return true;
}

struct installation {
    struct environment *environment;
    struct error *error;
};

/* Returns non-zero, which ends the walk, at a part of cuDNN from another folder. */
static int visit_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct installation *installation = context;
    const char *name = strrchr(info->dlpi_name, '/');
    if (!name || strncmp(name, "/libcudnn", 9) != 0)
        return 0;
    char *folder = realpath(info->dlpi_name, NULL),
         *known = installation->environment->library_path;
    if (!folder)
        return 0;
    *strrchr(folder, '/') = '\0';
    if (!known[0])
        string_copy(known, sizeof installation->environment->library_path, folder);
    bool mixed = strcmp(known, folder) != 0;
    if (mixed)
        error_set(installation->error, ERROR_UNABLE,
                  "two installations of cuDNN are mixed: %s came from %s, not %s; "
                  "pass --cudnn DIR with a whole one",
                  name + 1, folder, known);
    free(folder);
    return mixed;
}

/* Opens a CUDA library by the name that cuDNN uses, and so gets the copy that cuDNN gets.
 * It stays open. */
static void *dependency_symbol(const struct api *api, const char *library, const char *symbol)
{
    char name[64];
    snprintf(name, sizeof name, "lib%s.so.%zu", library, api->GetCudartVersion() / 1000);
    void *handle = dlopen(name, RTLD_LAZY);
    return handle ? dlsym(handle, symbol) : NULL;
}

void inspect_keep_nvrtc(const struct api *api)
{
    dependency_symbol(api, "nvrtc", "nvrtcVersion");
}

static void format_version(char *buffer, size_t size, unsigned version)
{
    snprintf(buffer, size, "%u.%u.%u", version / 10000, version / 100 % 100, version % 100);
}

bool inspect_libraries(const struct api *api, struct environment *environment, struct error *error)
{
    environment->cudnn_version = (int)api->GetVersion();
    format_version(environment->cudnn, sizeof environment->cudnn,
                   (unsigned)environment->cudnn_version);

    size_t (*cublaslt_version)(void) = dependency_symbol(api, "cublasLt", "cublasLtGetVersion");
    if (cublaslt_version)
        format_version(environment->cublaslt, sizeof environment->cublaslt,
                       (unsigned)cublaslt_version());
    int (*nvrtc_version)(int *, int *) = dependency_symbol(api, "nvrtc", "nvrtcVersion");
    int major, minor;
    if (nvrtc_version && nvrtc_version(&major, &minor) == 0)
        snprintf(environment->nvrtc, sizeof environment->nvrtc, "%d.%d", major, minor);
    const char *override = getenv("NVIDIA_TF32_OVERRIDE");
    string_copy(environment->tf32_override, sizeof environment->tf32_override,
                override ? override : "");

    return dl_iterate_phdr(visit_library, &(struct installation){environment, error}) == 0;
}
