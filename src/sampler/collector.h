/*
 * What the sampling loop asks of a source of telemetry, and what it offers. A new collector is one file,
 * collectors/NAME.c, that defines `const struct wsg_collector wsg_NAME_collector`.
 */
#ifndef WSG_SAMPLER_COLLECTOR_H
#define WSG_SAMPLER_COLLECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/log.h"
#include "host/family.h"

/* One quantity. Its name and unit are the same on every vendor, and so several collectors may list it. */
struct wsg_quantity {
    const char *name; /* "gpu.power" */
    const char *unit; /* of what is recorded: "W", "%", "B/s" */
    const char *about;
    bool on_request; /* sampled only when it is selected by name */
};

/* A GPU or a MIG instance. What is unknown is NULL or 0. */
struct wsg_gpu_identity {
    const char *uuid; /* as the tracer gives it, since tracks are joined by it */
    const char *name, *architecture;
    const char *bus_id; /* "0000:03:00.0" */
    uint64_t index;     /* in the vendor's own listing of the machine, whatever CUDA_VISIBLE_DEVICES says */
    uint64_t multiprocessors, memory_bytes;
};

/* One collector's side of the loop. */
struct wsg_collection;

/* Calls of a like cost. Each pass has a thread of its own, so one that is slow or blocks delays no other. */
struct wsg_pass {
    /* A negative result is reported once and leaves a gap in the tracks that got no value; it is tried again. */
    int (*sample)(void *state, struct wsg_collection *collection, struct wsg_error *error);
    uint64_t least_period_ns; /* 0 to follow the loop's interval */
};

enum { WSG_MOST_PASSES = 4 };

/* The passes may run at once. Any other call is made while none does, and all but `set_up` may be NULL. */
struct wsg_collector {
    const char *name;
    const struct wsg_quantity *quantities; /* the calls below name one by its index here */
    size_t quantity_count;
    const char *stands_in_for; /* a collector: this one is set up only if that one is absent or fails to set up */
    size_t state_bytes;        /* zeroed at first */
    /* -ENODEV: the machine has nothing of the kind, which is worth no message. After a failure nothing else is called.
     */
    int (*set_up)(void *state, struct wsg_collection *collection, struct wsg_error *error);
    struct wsg_pass passes[WSG_MOST_PASSES];
    void (*pause)(void *state);
    void (*resume)(void *state);
    /* Before the first sample after this process has forked, in the parent: renews the vendor's handles. */
    int (*refresh)(void *state, struct wsg_collection *collection, struct wsg_error *error);
    void (*shut_down)(void *state);
};

/* ---- For any of a collector's calls. Text is copied. ---- */

/* The folder that holds sys/ and proc/, with no slash at its end: "" for this machine's own. */
const char *wsg_collection_root(const struct wsg_collection *collection);

/* In a pass this may change: of the recorders of one job, only one takes the tracks that are no process's. */
bool wsg_collection_wants(const struct wsg_collection *collection, size_t quantity);

/* Makes a GPU known, and returns its number for the calls below; 0 if the user has left it out. */
uint32_t wsg_collection_add_gpu(struct wsg_collection *collection, const struct wsg_gpu_identity *gpu);

/* Makes a network interface or an RDMA device known by its name. False if the user has left it out. */
bool wsg_collection_add_nic(struct wsg_collection *collection, const char *name);

/* Whether a process is one of those that are watched: the program and its descendants, or all of them for `top`. */
bool wsg_collection_watches(struct wsg_collection *collection, pid_t pid);

/* Those processes; NULL if all are watched. */
const struct wsg_family *wsg_collection_family(const struct wsg_collection *collection);

/* What a process that is some track's subject is called now. */
void wsg_collection_name_process(struct wsg_collection *collection, pid_t pid, const char *name);

/* Said once, and kept in the recording. */
void wsg_collection_note(struct wsg_collection *collection, enum wsg_level level, const char *text);

/* ---- For a pass. A value that is unsupported or unknown is not given. ---- */

struct wsg_track {
    size_t quantity;
    uint32_t gpu;        /* 0 for the host */
    const char *subject; /* a core, a NIC, a pid, an engine; NULL for none */
};

/* A level, which stands for the time since the pass last ran. One that is not wanted is ignored. */
void wsg_collection_put(struct wsg_collection *collection, struct wsg_track track, double value);

/* For a mean that can't be told yet: the track's next level will stand for this run's time too. */
void wsg_collection_defer(struct wsg_collection *collection, struct wsg_track track);

/* A call has failed, as a note of the collector's own says. The tracks that get no value in this run have a gap. */
void wsg_collection_admit_gap(struct wsg_collection *collection);

/*
 * A running total that wraps at 2^bits. What is recorded is its growth a second, times `scale`. A reset costs the
 * sample that spans it.
 */
void wsg_collection_put_total(struct wsg_collection *collection, struct wsg_track track, uint64_t total, unsigned bits,
                              double scale);

/* From now on the pass runs no more often than this, as its work has grown. It replaces an earlier such call. */
void wsg_collection_slow_down(struct wsg_collection *collection, uint64_t period_ns);

/* Whether the pass has run just before, with no pause or failure between, so that there is an interval to tell of. */
bool wsg_collection_continues(const struct wsg_collection *collection);

/* An amount that has come about in that interval, and is recorded as a rate. It is ignored if there is none. */
void wsg_collection_put_growth(struct wsg_collection *collection, struct wsg_track track, double amount);

#endif
