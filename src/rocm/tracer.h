/*
 * The tracer for AMD GPUs, behind the plug-in for rocprofiler-sdk. The calls keep the contracts of their namesakes in
 * nvidia/tracer.h. It may be attached before the plug-in has come, and then traces from when that does.
 */
#ifndef WSG_ROCM_TRACER_H
#define WSG_ROCM_TRACER_H

#include "amd/rocprofiler/plugin.h"
#include "nvidia/nvtx.h"
#include "nvidia/tracer.h"

/* The SDK comes up when HIP is loaded, which many processes do that never use a GPU; so these wait for a first use. */
struct wsg_rocm_hooks {
    void (*start)(bool with_gpu); /* once with a GPU and once without, at most. It may attach */
    const struct wsg_nvtx_hooks *ranges;
};

/* For wsg_rocm_connect. */
const struct wsg_rocm_host *wsg_rocm_tracer_connect(const struct wsg_rocm_plugin *plugin,
                                                    const struct wsg_rocm_hooks *hooks);
bool wsg_rocm_tracer_is_connected(void);

const struct wsg_listed_call *wsg_rocm_tracer_call(unsigned call);
int wsg_rocm_tracer_attach(const struct wsg_tracer_hooks *hooks, size_t limit_bytes, struct wsg_error *error);
void wsg_rocm_tracer_detach(bool finalize);
void wsg_rocm_tracer_abandon(void);
int wsg_rocm_tracer_set_kinds(unsigned kinds, struct wsg_error *error);
int wsg_rocm_tracer_flush(bool forced, struct wsg_error *error);
void wsg_rocm_tracer_take(void);
void wsg_rocm_tracer_read(void (*visit)(void *context, struct wsg_record *record), void *context,
                          struct wsg_tracer_losses *losses);
size_t wsg_rocm_tracer_held_records(void);
void wsg_rocm_tracer_describe(char *out, size_t size);
int wsg_rocm_tracer_synchronize(struct wsg_error *error);

#endif
