/* What `top` knows of the machine: the latest readings, sorted into GPUs, processes, cores and NICs, with histories. */
#ifndef WSG_TOP_MODEL_H
#define WSG_TOP_MODEL_H

#include "sampler/loop.h"
#include "top/activity.h"
#include "top/owners.h"

enum { WSG_HISTORY_TICKS = 512 };

/* A ring, in which the model's tick N is at N modulo its length. Here and in all values, NaN is unknown. */
struct wsg_history {
    float values[WSG_HISTORY_TICKS];
};

/* The first ones have histories. */
/* clang-format off */
enum wsg_gpu_value {
    WSG_GPU_BUSY, WSG_GPU_MEMORY, WSG_GPU_POWER, WSG_GPU_SM, WSG_GPU_HISTORIES,
    WSG_GPU_TENSOR = WSG_GPU_HISTORIES, WSG_GPU_DRAM, WSG_GPU_POWER_LIMIT, WSG_GPU_TEMPERATURE, WSG_GPU_CLOCK,
    WSG_GPU_FAN, WSG_GPU_PCIE_RX, WSG_GPU_PCIE_TX, WSG_GPU_LINK_RX, WSG_GPU_LINK_TX, WSG_GPU_VALUES
};
/* clang-format on */

struct wsg_top_gpu {
    const struct wsg_loop_gpu *source;
    char label[16]; /* its index; "0.2" for the third MIG instance of GPU 0 */
    double values[WSG_GPU_VALUES];
    const char *link;   /* what its link to other GPUs is called; NULL if it has none */
    char throttled[48]; /* the reasons, with commas; "no" if there is none; "" if unknown */
    bool silent;        /* it has stopped answering */
    struct wsg_history histories[WSG_GPU_HISTORIES];
};

struct wsg_top_process {
    pid_t pid; /* 0 for the GPUs' users that can't be identified */
    struct wsg_owner owner;
    char gpus[32]; /* their labels, with commas */
    double gpu_bytes, cpu_percent, resident_bytes, threads;
    uint64_t seen_ns; /* by the host's collector; 0 if never */
};

struct wsg_top_nic {
    char name[WSG_CHOICE_BYTES];
    bool rdma;
    double rates[2]; /* received and sent */
    double peak;     /* of both histories */
    struct wsg_history histories[2];
};

enum wsg_host_value { WSG_HOST_LOAD, WSG_HOST_CLOCK, WSG_HOST_USED, WSG_HOST_AVAILABLE, WSG_HOST_VALUES };
enum wsg_process_order { WSG_BY_GPU_MEMORY, WSG_BY_CPU, WSG_BY_RESIDENT, WSG_BY_PID, WSG_BY_COMMAND, WSG_ORDERS };

/* Start with `root` and `interval_ns` set and the rest zero. It borrows the loop's GPUs. */
struct wsg_top {
    const char *root;
    uint64_t interval_ns;
    uint64_t ticks;
    struct wsg_top_gpu *gpus; /* by vendor and index; one that goes silent stays */
    size_t gpu_count, gpu_capacity;
    struct wsg_top_process *processes;
    size_t process_count, process_capacity;
    struct wsg_top_nic *nics; /* the busiest of late first */
    size_t nic_count, nic_capacity;
    double *cores; /* their loads */
    size_t core_count, core_capacity;
    double host[WSG_HOST_VALUES];
    struct wsg_history load_history, memory_history;
    struct wsg_owners owners;
    struct wsg_top_activity activity; /* which its owner updates and frees */
};

/* Makes the readings, as wsg_latest_list gives them, the next tick. Returns 0 or -ENOMEM. */
int wsg_top_update(struct wsg_top *top, const struct wsg_reading *readings, size_t count);

/* Adds ticks of which nothing is known to the histories. */
void wsg_top_skip(struct wsg_top *top, uint64_t ticks);

/* Amounts go from the largest, pids and commands from the first. Unknown values come last either way. */
void wsg_top_sort(struct wsg_top *top, enum wsg_process_order order, bool reversed);

/* The value of `age` ticks ago. */
double wsg_history_at(const struct wsg_top *top, const struct wsg_history *history, size_t age);

/* 0 if nothing is known. */
double wsg_history_peak(const struct wsg_history *history);

void wsg_top_free(struct wsg_top *top);

#endif
