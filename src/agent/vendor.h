/* The tracer behind the hub. A process has one: that of the vendor whose runtime starts first. */
#ifndef WSG_AGENT_VENDOR_H
#define WSG_AGENT_VENDOR_H

#include "nvidia/tracer.h"

/* Each call keeps the contract of its namesake in nvidia/tracer.h. Only `call` is on a launch's path. */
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
    void (*peek)(void (*visit)(void *context, struct wsg_record *record), void *context); /* may be NULL */
    void (*describe)(char *out, size_t size);
    int (*synchronize)(struct wsg_error *error); /* as in nvidia/synchronize.h */
    const char *never_reported; /* the warning of launches without a record, if it is always the same */
};

extern const struct wsg_vendor wsg_nvidia_vendor, wsg_amd_vendor;

/* NVIDIA's until another is claimed. */
const struct wsg_vendor *wsg_vendor(void);

/* As a runtime starts. False, with a warning, if the process has another vendor already. */
bool wsg_vendor_claim(const struct wsg_vendor *vendor);

/* Before attaching: claims the likelier one, if a timer or a recorder has come before any runtime. */
void wsg_vendor_settle(void);

#endif
