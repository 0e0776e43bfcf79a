/* Waits for the GPUs that a process uses, through the driver that it has loaded. */
#ifndef WSG_NVIDIA_SYNCHRONIZE_H
#define WSG_NVIDIA_SYNCHRONIZE_H

#include "base/error.h"

/* Every active primary context, and the thread's current one, which stays current. Starts neither CUDA nor a GPU. */
int wsg_devices_synchronize(struct wsg_error *error);

/* One CUcontext. A fault in it is left for the program to find. */
void wsg_context_synchronize(void *context);

#endif
