/*
 * Tries the driver and CUPTI, for `warpsight doctor`. Vendor code may crash or hang and is never unloaded, so each
 * probe is meant for a process of its own. None changes a GPU's clocks or settings, or starts sampling.
 */
#ifndef WSG_NVIDIA_PROBE_H
#define WSG_NVIDIA_PROBE_H

#include "nvidia/locate.h"
#include "nvidia/records.h"

enum { WSG_PROBE_KERNELS = 3, WSG_PROBE_MOST_GPUS = 64 };

/* Plain data, so that it can lie in shared memory and still be read after a crash. */
struct wsg_probe {
    char step[64]; /* the call that is under way, or that failed */
    int code;      /* the CUresult or CUptiResult with which it failed */
    struct wsg_error error;

    int driver_version; /* as cuDriverGetVersion gives it; 0 with no driver */
    int gpu_count;      /* those in `gpus` */
    struct wsg_probe_gpu {
        char name[128];
        int major, minor;
        size_t memory_bytes;
        /* From wsg_probe_identities alone */
        int multiprocessors;
        char uuid[WSG_UUID_BYTES];
    } gpus[WSG_PROBE_MOST_GPUS];

    struct wsg_cupti_library cupti; /* without its handle */
};

/* Each returns 0, or a negative errno with `error` set. */
int wsg_probe_driver(struct wsg_probe *probe);
int wsg_probe_cupti(struct wsg_probe *probe);

/* As wsg_probe_driver, and with what a recording knows each GPU by. */
int wsg_probe_identities(struct wsg_probe *probe);

/* Runs WSG_PROBE_KERNELS empty kernels on the first GPU, as any program would. */
int wsg_probe_kernels(struct wsg_probe *probe);

/* Asks which counters the first GPU offers, which takes the same permission and free hardware as reading them. */
int wsg_probe_counters(struct wsg_probe *probe);

/* Asks what the PC sampler asks before it starts on the first GPU. -ENOTSUP: CUPTI is too old. */
int wsg_probe_pcs(struct wsg_probe *probe);

/* Lists the GPUs and reads their power. On success, what it found is in the text of `error`. */
int wsg_probe_nvml(struct wsg_probe *probe);

/* What to do about a failure of wsg_probe_driver or wsg_probe_kernels, and of wsg_probe_counters or _pcs. */
const char *wsg_probe_driver_fix(const struct wsg_probe *probe);
const char *wsg_probe_counters_fix(const struct wsg_probe *probe);

#endif
