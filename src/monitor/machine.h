/* The metrics of the machine: the sampling loop's tracks, named by Prometheus's conventions. */
#ifndef WSG_MONITOR_MACHINE_H
#define WSG_MONITOR_MACHINE_H

#include "monitor/page.h"
#include "sampler/latest.h"

enum { WSG_MONITOR_GPUS = 256 };

struct wsg_machine {
    struct wsg_latest latest;
    const struct wsg_loop_gpu *_Atomic gpus[WSG_MONITOR_GPUS]; /* all that ever had a reading, by their number */
    _Atomic uint64_t gaps;
};

/* Initialises a zeroed machine, and returns the consumer that feeds it. Free `latest` after the loop is closed. */
struct wsg_consumer wsg_machine_init(struct wsg_machine *machine);

/* Returns 0 or -ENOMEM. */
int wsg_page_write_machine(struct wsg_page *page, struct wsg_machine *machine);

#endif
