/* What the files of the sampling loop share. */
#ifndef WSG_SAMPLER_LOOP_PARTS_H
#define WSG_SAMPLER_LOOP_PARTS_H

#include <pthread.h>

#include "base/map.h"
#include "base/string_pool.h"
#include "sampler/loop.h"

/* A call that takes this much longer than it should is held up, and what it was to sample is a gap. */
#define WSG_LATE_NS WSG_SECOND_NS

enum { WSG_LOOP_MOST_GPUS = 256, WSG_LOOP_MOST_NOTES = 64 };

/* A thread's side of its collector. */
struct wsg_collection {
    struct wsg_member *member;
    const struct wsg_pass *pass; /* NULL for the steward's */
    _Atomic uint64_t period_ns;

    /* Its thread's own. */
    struct wsg_map tracks;
    struct wsg_reading *readings; /* of this run */
    size_t reading_count, reading_capacity;
    uint64_t runs, puts;
    uint64_t before_ns; /* when the run before began; 0 if this one does not continue it */
    uint64_t stamp_ns;  /* the time of the totals that are put now */
    bool late, has_gap;

    /* Written under the loop's lock, by its thread but for `failing`. */
    uint64_t window, ticket; /* the loop's, when its latest run began */
    uint64_t answered;       /* the ticket of its latest run that has ended */
    uint64_t began_ns, due_ns;
    uint64_t good_ns; /* when its latest run that succeeded began, or its window's first; 0 if it has had none */
    uint64_t retry_ns;
    bool running, failing, has_failed;
};

enum wsg_phase { WSG_SETTING_UP, WSG_SET_UP, WSG_GONE };

/* A collector in a loop. Its steward thread makes all its calls but the passes. */
struct wsg_member {
    struct wsg_loop *loop;
    const struct wsg_collector *collector;
    void *state;
    bool *wanted, *of_program; /* by quantity */
    struct wsg_collection steward, passes[WSG_MOST_PASSES];
    size_t pass_count;
    atomic_bool has_host, has_some_gpu; /* it has claimed them */
    _Atomic uint64_t granted_ns; /* when it last got a claim, before which another loop may have had the tracks */

    /* Under the loop's lock. */
    enum wsg_phase phase;
    bool works;     /* its set-up succeeded */
    bool replaced;  /* its set-up took so long that a stand-in has its place */
    bool held;      /* no pass may begin */
    uint64_t forks; /* that its handles have been refreshed for */
    bool refresh_wanted;

    /* Under the consumer's lock. */
    uint64_t claimed_ns;
    bool has_gpus;
};

struct wsg_known_gpu {
    struct wsg_loop_gpu gpu;
    const struct wsg_member *member;
    atomic_bool claimed;
};

struct wsg_loop {
    pid_t pid;
    struct wsg_selection selection;
    const struct wsg_family *family;
    struct wsg_member members[WSG_MOST_COLLECTORS];
    size_t member_count;
    uint64_t opened_ns;

    /* Taken before `lock`. It guards this group, and every call of the consumer. */
    pthread_mutex_t consumer_lock;
    struct wsg_consumer consumer; /* all zeroes once the loop is closed */
    bool (*claim)(void *context, const char *what);
    struct wsg_census census;
    struct wsg_strings texts; /* of the GPUs */
    struct wsg_known_gpu gpus[WSG_LOOP_MOST_GPUS];
    _Atomic uint32_t gpu_count;          /* the GPUs below it may be read without the lock */
    uint64_t notes[WSG_LOOP_MOST_NOTES]; /* hashes of what was said */
    size_t note_count;

    /* Guards this group and the marked parts above. It is never held during a call of a collector or the consumer. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t holders; /* the threads and the owner; the last one frees the loop */
    bool sampling, closing;
    uint64_t window; /* counts the resumptions */
    uint64_t ticket; /* counts the samples that were asked for, with each window's first */
    uint64_t resumed_ns, paused_ns;
};

/* ---- loop.c ---- */

/* With the lock held: waits for a change, and returns false once the time has come. UINT64_MAX never does. */
bool wsg_loop_wait(struct wsg_loop *loop, uint64_t until_ns);

/* With the lock held, which it gives up. */
void wsg_loop_let_go(struct wsg_loop *loop);

/* With the lock held. The thread holds the loop until it lets go. */
int wsg_loop_start_thread(struct wsg_collection *collection, void *(*run)(void *), struct wsg_error *error);

/* ---- forks.c ---- */

void wsg_forks_watch(void);

/* Forks by this thread, and by those that it starts, are a collector's own and do not count. */
void wsg_forks_exempt_thread(const char *name);

uint64_t wsg_forks_count(void);

/* ---- steward.c and pass.c: threads, which take their collection ---- */

void *wsg_steward_run(void *collection);
void *wsg_pass_run(void *collection);

/* With the lock held: whether the time from `good_ns` until then is a gap. */
bool wsg_pass_is_behind(const struct wsg_collection *pass, uint64_t now_ns);

/* ---- tracks.c ---- */

/* After a run: forgets the tracks that have ended and, after a failure, all that got no value. */
void wsg_tracks_sweep(struct wsg_collection *collection, bool failed);

/* ---- collection.c ---- */

/* Asks again for what other loops had, if that is due. */
void wsg_member_renew_claims(struct wsg_member *member, uint64_t now_ns);

/* A warning that begins with the collector's name. */
__attribute__((format(printf, 2, 3))) void wsg_member_warn(struct wsg_member *member, const char *format, ...);

#endif
