/* Makes rows of the tracer's records and waits: ties each to its call and region, and checks its times. */
#ifndef WSG_AGENT_GPU_ROWS_H
#define WSG_AGENT_GPU_ROWS_H

#include "agent/launches.h"
#include "agent/node_names.h"

struct wsg_gpu_rows {
    struct wsg_dictionary *dictionary;
    struct wsg_launches *launches;
    const struct wsg_node_names *node_names;
    struct wsg_map devices, graphs;
    struct wsg_map events, older_events;
    uint64_t born_ns;
    uint32_t latest_replay_draw; /* for a node that comes without its replay */
    /* Set by the caller before each reading */
    uint64_t now_ns;
    bool forced; /* after a forced flush, so a record without an end is of work still running */
    /* For the caller */
    uint64_t latest_launch_ns; /* of the work seen */
    uint64_t latest_replay_ns; /* the same, of graphs alone */
    uint64_t unfinished;       /* work that a forced flush found running */
    uint64_t orphans;          /* eager kernels whose launch was not known */
};

void wsg_gpu_rows_init(struct wsg_gpu_rows *rows, struct wsg_launches *launches, const struct wsg_node_names *names);

/* A visitor for wsg_tracer_read. */
void wsg_gpu_rows_add(void *gpu_rows, struct wsg_record *record);

/* Takes a WAIT entry of the call that the thread is in. */
void wsg_gpu_rows_add_wait(struct wsg_gpu_rows *rows, uint32_t thread, const struct wsg_wait_entry *entry);

/* Defines the devices in use again, for an observer that has just come. */
/* Defines a device, by its ordinal + 1, as it is first used. */
void wsg_gpu_rows_use_device(struct wsg_gpu_rows *rows, uint64_t id);

void wsg_gpu_rows_redefine(struct wsg_gpu_rows *rows);

void wsg_gpu_rows_keep_names(const struct wsg_gpu_rows *rows);

#endif
