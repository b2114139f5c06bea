#include "target/cupti/launches.h"

#include "target/cudnn/api.h"
#include "target/cupti/calls.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_CUPTI = 12 };

/* CUPTI calls back on the thread that launches. That tells lanes apart, and the library's kernels
 * from our own, which are launched while the thread has no listener. */
static _Thread_local const struct kernel_listener *thread_listener;

static void trace(const struct kernel_listener *listener, const struct conv_case *conv,
                  const struct plan *plan)
{
    (void)conv, (void)plan;
    thread_listener = listener;
}

static void hear_call(void *context, int domain, uint32_t number, const void *data)
{
    (void)context, (void)number;
    const struct kernel_listener *listener = thread_listener;
    const struct cupti_call *call = data;
    if (listener && domain == CUPTI_DOMAIN_DRIVER && call->site == CUPTI_SITE_ENTER)
        listener->launched(listener->context, call->kernel_name ? call->kernel_name : "(unnamed)");
}

static void *open_version(int major)
{
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    return dlopen(name, RTLD_NOW);
}

/* The one that goes with this cuDNN, or else the newest that the driver can serve. */
static void *open_cupti(int cudnn_major, int driver_major)
{
    void *library = open_version(cudnn_major);
    for (int major = driver_major; !library && major >= OLDEST_CUPTI; major--)
        library = open_version(major);
    return library;
}

/* Returns NULL, or what went wrong. */
static const char *subscribe(void *library)
{
    static const uint32_t launch_calls[] = {
#define X(name, number) number,
        CUPTI_LAUNCH_CALLS(X)
#undef X
    };
    cupti_subscribe *add_subscriber = dlsym(library, "cuptiSubscribe");
    cupti_enable_callback *enable = dlsym(library, "cuptiEnableCallback");
    cupti_get_result_string *describe = dlsym(library, "cuptiGetResultString");
    if (!add_subscriber || !enable || !describe)
        return "it has no callbacks";
    void *subscriber;
    int result = add_subscriber(&subscriber, hear_call, NULL);
    for (size_t i = 0; !result && i < COUNT_OF(launch_calls); i++)
        result = enable(1, subscriber, CUPTI_DOMAIN_DRIVER, launch_calls[i]);
    const char *text = NULL;
    if (result && (describe(result, &text) || !text))
        text = "an unknown error";
    return text;
}

void launches_subscribe(struct target *target)
{
    const struct api *api = target->state;
    struct environment *environment = &target->environment;
    int major = (int)(api->GetCudartVersion() / 1000);
    void *library = open_cupti(major, (int)strtol(environment->cuda, NULL, 10));
    const char *trouble = library ? subscribe(library) : NULL;
    if (!library)
        snprintf(environment->untraced, sizeof environment->untraced,
                 "libcupti.so.%d was not found; install %s with pip, or add its folder to "
                 "LD_LIBRARY_PATH",
                 major, major == OLDEST_CUPTI ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti");
    else if (trouble)
        snprintf(environment->untraced, sizeof environment->untraced,
                 "CUPTI does not start (%s); a profiler or debugger may hold it", trouble);
    else
        target->trace = trace;
}
