/* CUPTI's callbacks: the listed CUDA calls, the life of graph nodes, and CUPTI's own complaints. */
#ifndef WSG_NVIDIA_CALLBACKS_H
#define WSG_NVIDIA_CALLBACKS_H

#include "nvidia/cupti_api.h"
#include "nvidia/tracer.h"

/* The function to subscribe with. */
void wsg_callbacks_dispatch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* Asks a subscribed CUPTI for the callbacks. Both arguments must last as long as the process. */
int wsg_callbacks_enable(const struct wsg_cupti *library, const struct wsg_tracer_hooks *given,
                         struct wsg_error *error);

/* Asks for those that only nvidia/contexts.h needs. */
int wsg_callbacks_enable_gated(struct wsg_error *error);
void wsg_callbacks_enable_role(enum wsg_call_role role);

/* Whether a graph has ever been built or launched while it was subscribed. */
bool wsg_callbacks_saw_graphs(void);

/* The most nodes of any that was instantiated meanwhile; 0 if none was. */
size_t wsg_callbacks_largest_graph(void);

#endif
