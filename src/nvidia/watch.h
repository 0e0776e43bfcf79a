/* For the watch for hangs: reads a driver call's kernel, stream and event from its arguments. */
#ifndef WSG_NVIDIA_WATCH_H
#define WSG_NVIDIA_WATCH_H

#include "nvidia/cupti_api.h"
#include "nvidia/tracer.h"

/* This is the launch path. It keeps errno, and neither waits for a GPU nor asks about one. */
struct wsg_watched_call wsg_watch_read_call(const struct wsg_cupti *cupti, const struct wsg_listed_call *listed,
                                            const CUpti_CallbackData *data);

#endif
