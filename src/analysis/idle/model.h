/* The sweep's own state, and its steps. Functions that return int give 0 or a negative errno. */
#ifndef WSG_ANALYSIS_IDLE_MODEL_H
#define WSG_ANALYSIS_IDLE_MODEL_H

#include "analysis/idle/result.h"
#include "analysis/lookahead.h"

/* docs/idle.md states these. */
enum {
    WSG_HANDOVER_NS = 10000,     /* work may take this long to reach the GPU once its call has returned */
    WSG_SHORT_GAP_NS = 30000,    /* the GPU's own pause between queued pieces is no longer */
    WSG_SLOW_CALL_NS = 50000,    /* a call that only queues something takes less */
    WSG_LONG_BEFORE_NS = 100000, /* work launched this long before a short gap was queued, however slow its call */
    WSG_PLACED_GAP_NS = 100000,  /* ranges are searched for a gap of this length */
    WSG_STALL_NS = 1000000,      /* without a call */
    WSG_QUEUE_LAUNCHES = 1024,   /* about as far as a host can run ahead */
    WSG_STARTUP_GAP_NS = 100000, /* a shorter gap is never taken for start-up on a guess */
    WSG_STARTUP_KERNELS = 8,     /* a longer one is, if one of the next so many kernels is new */
};

/* What a host thread, the driver or the tracer was doing. */
struct wsg_episode {
    uint64_t start_ns, end_ns, thread;
    uint32_t name, region; /* of the call */
    enum wsg_cause cause;
};

/* The latest ones, in order and without overlap. */
struct wsg_episodes {
    struct wsg_episode *items;
    size_t count, capacity;
    uint64_t forgotten_ns; /* where the dropped ones ended */
};

/* The lead over the GPU that a thread lost by blocking, and that would have hidden as much of its later slowness. */
struct wsg_lead {
    uint64_t ns;
    uint64_t launches; /* the process's count when it was lost */
    struct wsg_episode call;
};

struct wsg_host_thread {
    uint64_t id;
    uint64_t reach_ns; /* where its calls end */
    bool uploaded;     /* its latest call was a copy that does not lead to the host */
    struct wsg_episodes episodes;
    struct wsg_lead lead;
};

struct wsg_launch_call {
    uint64_t id, end_ns, thread;
    uint32_t name, region;
};

/* A gap and its causes. */
struct wsg_gap {
    uint64_t start_ns;
    struct wsg_place_key place; /* but for the cause and the call */
    unsigned causes;            /* bits; only those parts are set */
    struct wsg_gap_part {
        uint64_t ns, after_call_ns, longest_ns;
        uint32_t call, call_region; /* of the longest stretch */
    } parts[WSG_CAUSE_COUNT];
};

enum { WSG_KNOWN_CALLS = 4096, WSG_KNOWN_COPIES = 256, WSG_KNOWN_THREADS = 64 };

/* When one process's work is close before something new. All zeroes until a gap asks. */
struct wsg_startup {
    struct wsg_intervals times;
    bool found;
};

/* One process, as far as the sweep has come. */
struct wsg_host {
    size_t stream;
    bool fresh; /* recorded from its start */
    bool has_waits;
    uint64_t rows, launches; /* so far */
    uint64_t call;           /* of its latest work */
    int64_t allocations, most_allocations;
    struct wsg_lookahead calls, overheads, waits, ranges;
    struct wsg_intervals lost_calls;
    struct wsg_episodes loading, tracing;
    struct wsg_host_thread threads[WSG_KNOWN_THREADS], *thread;
    size_t thread_count;
    struct wsg_launch_call known_calls[WSG_KNOWN_CALLS]; /* by id */
    struct wsg_known_copy {
        uint64_t call, end_ns;
        bool read;              /* to the host */
        bool direct;            /* else from memory that the GPU can reach by itself */
    } copies[WSG_KNOWN_COPIES]; /* by call */
    struct wsg_episode *open_ranges;
    size_t open_count, open_capacity;
    bool out_of_memory;
};

/* A timed row of work. */
struct wsg_piece_of_work {
    uint64_t start_ns, end_ns, launched_ns, call, name;
    size_t stream, queue;
    bool waited; /* its stream was told to wait before its launch */
};

struct wsg_lane {
    struct wsg_piece_of_work last; /* that ends last */
    struct wsg_feeder {
        size_t stream;
        uint64_t thread;
        bool known;
    } feeders[2]; /* the latest two threads that were seen to launch on it */
};

static inline void wsg_gap_sum_add(struct wsg_gap_sum *sum, struct wsg_gap_sum more)
{
    sum->gaps += more.gaps;
    sum->total_ns += more.total_ns;
    sum->after_call_ns += more.after_call_ns;
    if (more.longest_ns >= sum->longest_ns &&
        (more.longest_ns > sum->longest_ns || more.longest_at_ns < sum->longest_at_ns)) {
        sum->longest_ns = more.longest_ns;
        sum->longest_at_ns = more.longest_at_ns;
    }
}

/* The key's slot, or a free one. Nearly every kernel ends a gap, so the key stays in registers. */
static inline uint32_t *wsg_place_slot(const struct wsg_places *places, struct wsg_place_key key)
{
    uint64_t hash =
        key.before * 0x9e3779b97f4a7c15 + key.after * 0xc2b2ae3d27d4eb4f +
        ((uint64_t)key.lane << 4 ^ key.cause ^ (uint64_t)key.call << 32) * 0x165667b19e3779f9 +
        (key.region ^ (uint64_t)key.host_region << 20 ^ (uint64_t)key.call_region << 40) * 0xd6e8feb86659fd93;
    for (hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 32;; hash++) {
        uint32_t *slot = &places->slots[hash & (places->slot_count - 1)];
        const struct wsg_place_key *own = *slot ? &places->items[*slot - 1].key : NULL;
        if (!own || !((own->before ^ key.before) | (own->after ^ key.after) | (own->lane ^ key.lane) |
                      (own->cause ^ key.cause) | (own->region ^ key.region) | (own->host_region ^ key.host_region) |
                      (own->call ^ key.call) | (own->call_region ^ key.call_region)))
            return slot;
    }
}

/* Whether the gap between the two is short and the second was queued by then, whatever the host's calls say. */
static inline bool wsg_plainly_queued(const struct wsg_piece_of_work *last, const struct wsg_piece_of_work *next)
{
    return next->start_ns - last->end_ns <= WSG_SHORT_GAP_NS && next->launched_ns &&
           (next->launched_ns + WSG_LONG_BEFORE_NS <= last->end_ns ||
            (next->call && next->call == last->call && next->stream == last->stream));
}

/* Whether one CUDA stream of a process gave way to another, and not within a graph. */
static inline bool wsg_crossed(const struct wsg_piece_of_work *last, const struct wsg_piece_of_work *next)
{
    return last->queue != next->queue && last->stream == next->stream && last->call != next->call;
}

/* host.c */
struct wsg_host *wsg_host_new(struct wsg_recording *recording, size_t stream, struct wsg_error *error);
int wsg_host_failure(const struct wsg_host *host);
void wsg_host_free(struct wsg_host *host);

/* host.c: learns the calls that began by `until_ns`, and the overheads up to the end of the gap that is at hand. */
void wsg_host_advance(struct wsg_host *host, uint64_t until_ns, struct wsg_interval gap);

/* host.c: notes a copy, which tells what kind of wait its call was. `source` is an enum wsg_memory. */
void wsg_host_add_copy(struct wsg_host *host, const struct wsg_piece_of_work *copy, uint64_t source);

/* host.c: NULL if it made no call, or none lately. */
struct wsg_host_thread *wsg_host_thread(struct wsg_host *host, uint64_t id);

/* host.c: the index of the first that ends after that time. */
size_t wsg_episodes_after(const struct wsg_episodes *episodes, uint64_t time_ns);

/* whereabouts.c: the innermost region in which a thread spent over half of that time, or 0. */
uint32_t wsg_host_region(struct wsg_host *host, uint64_t thread, struct wsg_interval time);

/* blame.c: shares the observed part of the time between the lane's last work and `next` among the causes. */
void wsg_gap_blame(struct wsg_gap *gap, struct wsg_host *host, struct wsg_lane *lane,
                   const struct wsg_piece_of_work *next, struct wsg_intervals *blind, bool placed);

/* startup.c: moves to that cause what belongs to it of a gap that ends at `end_ns`. May read the process's work. */
int wsg_gap_note_startup(struct wsg_gap *gap, uint64_t end_ns, const struct wsg_host *host,
                         struct wsg_startup *startup);

/* places.c */
int wsg_gap_count(struct wsg_sweep_result *result, const struct wsg_gap *gap);

/* queues.c: notes the waits that a process asked for up to that time. It may move the queues. */
int wsg_queues_add_waits(struct wsg_keyed *queues, struct wsg_host *host, uint64_t until_ns);

/* queues.c: whether the queue was told to wait since its last work and before that launch. */
bool wsg_queue_take_waits(struct wsg_queue *queue, uint64_t launched_ns);

/* queues.c: `blind` is NULL for work that the filter does not keep. */
int wsg_queue_add(struct wsg_queue *queue, struct wsg_host *host, const struct wsg_piece_of_work *work,
                  struct wsg_intervals *blind);
void wsg_queues_free(struct wsg_keyed *queues);

#endif
