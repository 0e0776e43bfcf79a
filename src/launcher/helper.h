/* A child of the recorder that samples for it. The two share some memory, and send each other words of one byte. */
#ifndef WSG_LAUNCHER_HELPER_H
#define WSG_LAUNCHER_HELPER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "launcher/injection.h"

enum { WSG_HELPER_GONE = 0, WSG_HELPER_SILENT = -1 };

struct wsg_helper {
    pid_t pid; /* 0 once it is gone, and in the helper itself */
    int socket;
};

/* Zeroes that later helpers share; NULL, with errno set, if there are none. They are freed by munmap. */
void *wsg_helper_share(size_t bytes);

/*
 * Forks: returns 1 in the recorder, 0 in the helper, or a negative errno. The helper takes no part in the program's
 * signals, input and output, has no injection, and ends no later than the recorder.
 */
int wsg_helper_fork(struct wsg_helper *helper, const char *name);

/* Either side's. */
void wsg_helper_tell(const struct wsg_helper *helper, int word);

/* Whether the other has said something, or gone, within that time. */
bool wsg_helper_await(const struct wsg_helper *helper, uint64_t timeout_ns);

/* The other's next word, GONE or SILENT. Patience begins anew whenever `steps`, which may be NULL, has grown. */
int wsg_helper_listen(const struct wsg_helper *helper, uint64_t patience_ns, const _Atomic uint64_t *steps);

/* How it ended, in case that was too early: "ended by signal 11 (Segmentation fault)". */
struct wsg_ending {
    char text[64];
};

/* Kills it first if it hangs. One that is stuck in the kernel for longer than the patience is left behind. */
struct wsg_ending wsg_helper_reap(struct wsg_helper *helper, bool hung, uint64_t patience_ns);

/* How `warpsight ctl` starts and stops the samplers, in memory that they share with the recorder. */
struct wsg_sampler_switch {
    _Atomic uint64_t until_ns; /* past while they are stopped */
    atomic_bool counters_rest; /* their sampler has left the hardware to others, and waits for a start */
};

/* The part of the run that --delay, --duration and `warpsight ctl` leave to a sampler. */
struct wsg_sampled_part {
    uint64_t delay_ns, duration_ns;     /* a duration of 0 has no end */
    struct wsg_sampler_switch *control; /* may be NULL */
};

/* When `warpsight ctl` has stopped it, or will. */
static inline uint64_t wsg_sampled_part_until_ns(const struct wsg_sampled_part *part)
{
    return part->control ? part->control->until_ns : UINT64_MAX;
}

bool wsg_sampled_part_is_on(const struct wsg_sampled_part *part);

/* How long a sampler that would wait `wait_ns` may, before it asks that again. */
uint64_t wsg_sampled_part_look_ns(const struct wsg_sampled_part *part, uint64_t wait_ns);

/* The settings must have been checked. */
struct wsg_sampled_part wsg_sampled_part_of(const struct wsg_settings *settings);

#endif
