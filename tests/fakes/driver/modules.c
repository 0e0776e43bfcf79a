/* The calls with which `warpsight doctor` runs its own kernel. */
#include "fake_gpu.h"
#include "fault.h"

PLAIN_CALL(cuModuleLoadData)
PLAIN_CALL(cuModuleGetFunction)

/* As in a plain call, the arguments are of no interest. */
int cuLaunchKernel(void);
int cuLaunchKernel(void)
{
    int result = result_of("cuLaunchKernel");
    if (result == 0) {
        fake_use_api(FAKE_DRIVER);
        fake_kernel("warpsight_probe", 1000, 7);
    }
    return result;
}
