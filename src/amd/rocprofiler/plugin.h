/*
 * The private interface between Warpsight and its plug-in for rocprofiler-sdk. The plug-in is built against the user's
 * ROCm and only translates: what the SDK says becomes the plain structs below, and src/rocm makes sense of them.
 */
#ifndef WSG_AMD_ROCPROFILER_PLUGIN_H
#define WSG_AMD_ROCPROFILER_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raise it with any change to this file. */
enum { WSG_ROCM_INTERFACE = 2 };

#define WSG_ENV_LIBRARY "WARPSIGHT_LIBRARY"             /* libwarpsight.so, if the program has none mapped */
#define WSG_ENV_ROCM_COUNTING "WARPSIGHT_ROCM_COUNTING" /* set while another process samples counters */

/* Texts hold only during the call that they are passed to. An agent is the SDK's handle of a GPU or CPU. */

struct wsg_rocm_gpu {
    uint64_t agent, unique_id, memory_bytes;
    uint32_t domain, location; /* on the PCI bus */
    uint32_t compute_units;
    bool usable; /* this process may open it */
    const char *name, *architecture;
};

#define WSG_ROCM_NO_STREAM UINT64_MAX

/* A HIP call, with the handles among its arguments. */
struct wsg_rocm_call {
    uint32_t operation;
    uint64_t stream;      /* or WSG_ROCM_NO_STREAM */
    uint64_t event;       /* or 0 */
    uint64_t graph;       /* a graph or an executable graph that it acts on, or 0 */
    uint64_t other_graph; /* the one that it updates or, once it has succeeded, has made; or 0 */
    uint64_t address;     /* of memory, or a handle that stands for it: given or, once it has succeeded, made; or 0 */
    uint64_t bytes;
    uint64_t handle;  /* that it maps there */
    uint32_t ordinal; /* of a GPU that it names */
    bool out_of_memory;
};

/* A kernel or a copy, as it is put on a queue. */
struct wsg_rocm_work {
    uint64_t id;
    bool is_copy;
    uint64_t agent; /* a copy's target */
    uint64_t source_agent, bytes;
    uint64_t queue, kernel;
    uint32_t threads[3], block[3];
    uint32_t lds_bytes, scratch_bytes; /* per block and per thread */
};

/* What the plug-in calls, from any thread. */
struct wsg_rocm_host {
    /* While the SDK sets up. `follow` says whether a HIP call is wanted, and `failure` is NULL if all is well. */
    void (*add_gpu)(const struct wsg_rocm_gpu *gpu);
    bool (*follow)(uint32_t operation, const char *name);
    void (*ready)(const char *failure);
    void (*ended)(void); /* the SDK is finalising, and must not be called again */

    void (*enter)(const struct wsg_rocm_call *call);
    void (*leave)(const struct wsg_rocm_call *call, bool failed);
    void (*kernel_loaded)(uint64_t kernel, const char *name, uint32_t registers, uint32_t lds_bytes);
    void (*kernel_unloaded)(uint64_t kernel);
    void (*enqueued)(const struct wsg_rocm_work *work); /* within the call that caused it, if any */
    void (*completed)(uint64_t id, uint64_t start_ns, uint64_t end_ns);

    /* ROCTx. A text may be NULL. */
    void (*mark)(const char *text);
    void (*push)(const char *text);
    void (*pop)(void);
    void (*start)(uint64_t id, const char *text);
    void (*stop)(uint64_t id);
    void (*name_thread)(const char *text);
    void (*profiler)(bool resume);
};

struct wsg_rocm_counter {
    uint64_t id;
    const char *name;
    const char *expression; /* of a derived one; otherwise NULL or empty */
    bool constant;
};

/*
 * What the plug-in exports as `wsg_rocm_plugin`. It loads with only libc. A call that fails returns a negative errno,
 * and in `*why` a text that holds until the thread's next call.
 */
struct wsg_rocm_plugin {
    uint32_t interface;                    /* first in every version */
    const char *sdk_version, *sdk_library; /* that it was built for */

    /* Tracing, between `ready` and `ended`. */
    int (*trace_work)(bool on, const char **why);
    uint64_t (*now_ns)(void); /* on the clock of `completed` */
    int (*synchronize)(const char **why);

    /*
     * Counting, once in a process that does not use ROCm otherwise. Opening starts the SDK and then the HSA runtime;
     * -ENODEV means that the runtime did not start. -E2BIG from `choose` means more than the hardware counts at once.
     */
    int (*open_counting)(void (*add_gpu)(const struct wsg_rocm_gpu *gpu), bool (*wants)(uint64_t agent),
                         const char **why);
    int (*list_counters)(uint64_t agent, void (*visit)(void *context, const struct wsg_rocm_counter *counter),
                         void *context, const char **why);
    int (*choose)(uint64_t agent, const uint64_t *counters, size_t count, const char **why);
    int (*count)(uint64_t agent, bool on, const char **why); /* on: from zero */
    /* Visits every instance of every counter: each shader engine, cache channel and so on. */
    int (*read)(uint64_t agent, void (*visit)(void *context, const char *name, double value), void *context,
                const char **why);
};

/* What libwarpsight.so exports as `wsg_rocm_connect`. NULL if it refuses the plug-in, and has said why. */
typedef const struct wsg_rocm_host *wsg_rocm_connect_call(const struct wsg_rocm_plugin *plugin);

#endif
