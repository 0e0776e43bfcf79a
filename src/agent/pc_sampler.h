/*
 * PC sampling for one recorder. Each context is set up at its first launch, so one that runs nothing takes no hardware.
 * Sampling is started and stopped only on the program's threads, at a launch or at the edge of a sampled region; the
 * hub's thread fetches, and never waits for a GPU.
 */
#ifndef WSG_AGENT_PC_SAMPLER_H
#define WSG_AGENT_PC_SAMPLER_H

#include "agent/dictionary.h"
#include "base/pc_rate.h"

struct wsg_pc_plan {
    bool on;
    bool continuous;    /* else only within sampled regions */
    const char *region; /* ranges of this name are sampled regions; may be NULL */
    struct wsg_pc_rate rate;
    size_t cubin_limit_bytes; /* the hub's */
    bool last;                /* no later recorder of this process is expected */
};

/* Whether it could be opened. The tracer must be attached. -EALREADY: another recorder samples. */
int wsg_pc_sampler_check(struct wsg_error *error);

/* It samples nothing until it listens. `first_session` is called once CUPTI has loaded what it samples with. */
int wsg_pc_sampler_open(const struct wsg_pc_plan *plan, const char *folder, void (*first_session)(void),
                        struct wsg_error *error);

/* Takes effect at the next launch. It takes no lock. */
void wsg_pc_sampler_listen(bool on);

/* The edges of a sampled region, which wait for the GPU. If the first gives false, the region is not sampled apart. */
bool wsg_pc_sampler_enter_region(struct wsg_text name);
void wsg_pc_sampler_leave_region(void);

/* ---- For the hub ---- */

/* Stores the cubins that can't wait until they are sampled. The hub's thread is woken for them. */
void wsg_pc_sampler_store_cubins(void);

/* Fetches, and now and then delivers. */
void wsg_pc_sampler_collect(struct wsg_dictionary *dictionary);

/*
 * Delivers the rest. Unless it may wait for the GPUs, the last samples are a gap and a later launch ends the sessions.
 * An exit gives the hardware back by itself, so then only the contexts that are being sampled are waited for.
 */
void wsg_pc_sampler_close(struct wsg_dictionary *dictionary, bool may_wait, bool exiting);

/* For a forked child. */
void wsg_pc_sampler_abandon(void);

#endif
