/* The calls with which `warpsight doctor` runs its own kernel. They only succeed or fail. */
#include "fault.h"

PLAIN_CALL(cuModuleLoadData)
PLAIN_CALL(cuModuleGetFunction)
PLAIN_CALL(cuLaunchKernel)
