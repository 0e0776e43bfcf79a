/* The tracer behind the hub. A process has one: that of the vendor whose runtime starts first. */
#ifndef WSG_AGENT_VENDOR_H
#define WSG_AGENT_VENDOR_H

#include "nvidia/tracer.h"

/* Each call keeps the contract of its namesake in nvidia/tracer.h. None is on a launch's path. */
struct wsg_vendor {
    const struct wsg_listed_call *(*call)(unsigned call);
    int (*attach)(const struct wsg_tracer_hooks *hooks, size_t limit_bytes, struct wsg_error *error);
    void (*detach)(bool finalize);
    void (*abandon)(void);
    int (*set_kinds)(unsigned kinds, struct wsg_error *error);
    int (*flush)(bool forced, struct wsg_error *error);
    void (*take)(void);
    void (*read)(void (*visit)(void *context, struct wsg_record *record), void *context,
                 struct wsg_tracer_losses *losses);
    size_t (*held_records)(void);
    void (*describe)(char *out, size_t size);
    int (*synchronize)(struct wsg_error *error); /* as in nvidia/synchronize.h */
};

extern const struct wsg_vendor wsg_nvidia_vendor;

/* NVIDIA's until another is claimed. */
const struct wsg_vendor *wsg_vendor(void);

/* False if the process has another already. */
bool wsg_vendor_claim(const struct wsg_vendor *vendor);

#endif
