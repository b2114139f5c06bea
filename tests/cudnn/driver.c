/* A libcuda.so.1 with no GPU that accepts any kernel, which is all that cuDNN asks of a driver to
 * compile, save and load a plan. The rest need only exist. Unused arguments are left out. */

enum { SUCCESS = 0, NO_DEVICE = 100 };

static char only;

#define REFUSE(name) \
    int name(void); \
    int name(void) \
    { \
        return NO_DEVICE; \
    }
#define ACCEPT(name, parameter, action) \
    int name(parameter); \
    int name(parameter) \
    { \
        action; \
        return SUCCESS; \
    }

ACCEPT(cuLibraryLoadData, void **library, *library = &only)
ACCEPT(cuLibraryGetKernel, void **kernel, *kernel = &only)
ACCEPT(cuLibraryUnload, void, )
ACCEPT(cuKernelSetAttribute, void, )

REFUSE(cuCtxGetCurrent)
REFUSE(cuCtxGetLimit)
REFUSE(cuCtxPopCurrent)
REFUSE(cuCtxPushCurrent)
REFUSE(cuDeviceGet)
REFUSE(cuDeviceGetCount)
REFUSE(cuDriverGetVersion)
REFUSE(cuGetErrorName)
REFUSE(cuGetErrorString)
REFUSE(cuInit)
REFUSE(cuKernelGetAttribute)
REFUSE(cuLaunchCooperativeKernel)
REFUSE(cuLaunchKernel)
REFUSE(cuLaunchKernelEx)
REFUSE(cuLibraryLoadFromFile)
REFUSE(cuLinkAddData)
REFUSE(cuLinkComplete)
REFUSE(cuLinkCreate)
REFUSE(cuLinkDestroy)
REFUSE(cuOccupancyMaxPotentialClusterSize)
REFUSE(cuStreamGetCtx)
