/* CUPTI: calls its subscriber before and after each launch of the mock. */
#include "mock.h"

#include "../../src/target/cupti/calls.h"

enum { CALLS_MAX = 1024, MULTIPLE_SUBSCRIBERS = 39 };

static cupti_callback *subscribed;
static bool enabled[CALLS_MAX];

static void announce(const char *kernel, bool extended)
{
    uint32_t number = extended ? 652 : 307; /* cuLaunchKernelEx or cuLaunchKernel */
    for (int site = 0; enabled[number] && site <= 1; site++)
        subscribed(NULL, CUPTI_DOMAIN_DRIVER, number,
                   &(struct cupti_call){.site = site, .kernel_name = site ? "too late" : kernel});
}

/* These have other names in C, since CUPTI's header declares them with its own types. */
cupti_subscribe mock_subscribe __asm__("cuptiSubscribe");
cupti_enable_callback mock_enable __asm__("cuptiEnableCallback");
cupti_get_result_string mock_describe __asm__("cuptiGetResultString");

int mock_subscribe(void **subscriber, cupti_callback *callback, void *context)
{
    if (mock_fault("profiler", ""))
        return MULTIPLE_SUBSCRIBERS;
    subscribed = callback;
    *subscriber = enabled;
    mock_hear_launches(announce);
    return 0;
}

int mock_enable(uint32_t enable, void *subscriber, int domain, uint32_t number)
{
    if (subscriber != enabled || domain != CUPTI_DOMAIN_DRIVER || number >= CALLS_MAX)
        return 1;
    enabled[number] = enable;
    return 0;
}

int mock_describe(int result, const char **text)
{
    *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
    return result != MULTIPLE_SUBSCRIBERS;
}
