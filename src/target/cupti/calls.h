/* The little of CUPTI that is used, declared here so that a build needs none of its headers.
 * CUPTI keeps these numbers and this layout from release to release. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CUPTI_DOMAIN_DRIVER = 1, CUPTI_SITE_ENTER = 0 };

/* The driver's calls that launch a kernel, with their numbers. The runtime's calls end in these. */
#define CUPTI_LAUNCH_CALLS(X) \
    X(cuLaunchKernel, 307) \
    X(cuLaunchKernel_ptsz, 442) \
    X(cuLaunchCooperativeKernel, 477) \
    X(cuLaunchCooperativeKernel_ptsz, 478) \
    X(cuLaunchKernelEx, 652) \
    X(cuLaunchKernelEx_ptsz, 653)

/* The first members of CUpti_CallbackData. */
struct cupti_call {
    int site;
    const char *function_name;
    const void *parameters;
    void *returned;
    const char *kernel_name;
};

typedef void cupti_callback(void *context, int domain, uint32_t number, const void *call);

/* Each returns 0 for success. */
typedef int cupti_subscribe(void **subscriber, cupti_callback *callback, void *context);
typedef int cupti_enable_callback(uint32_t enable, void *subscriber, int domain, uint32_t number);
typedef int cupti_get_result_string(int result, const char **text);

#if __has_include(<cupti_callbacks.h>) && __has_include(<cupti_driver_cbid.h>)
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>

#define X(name, number) _Static_assert(CUPTI_DRIVER_TRACE_CBID_##name == (number), #name);
CUPTI_LAUNCH_CALLS(X)
#undef X
_Static_assert((int)CUPTI_CB_DOMAIN_DRIVER_API == (int)CUPTI_DOMAIN_DRIVER &&
                   (int)CUPTI_API_ENTER == (int)CUPTI_SITE_ENTER &&
                   offsetof(CUpti_CallbackData, callbackSite) ==
                       offsetof(struct cupti_call, site) &&
                   offsetof(CUpti_CallbackData, symbolName) ==
                       offsetof(struct cupti_call, kernel_name),
               "CUPTI's callbacks have changed");
#endif
