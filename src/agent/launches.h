/* Follows CUDA calls, from the journal: gives a row for each, and remembers it until its records have come. */
#ifndef WSG_AGENT_LAUNCHES_H
#define WSG_AGENT_LAUNCHES_H

#include "agent/origins.h"
#include "agent/ranges.h"
#include "agent/windows.h"
#include "nvidia/tracer.h"

struct wsg_launch {
    uint64_t start_ns, call, region;
    struct wsg_origin origin;
    uint32_t seen_s; /* when it was made, or a record of it last came */
    uint32_t draw;
    uint8_t call_class; /* enum wsg_call_class */
    bool inferred;
    bool answered; /* by a record */
    bool owed;     /* a kernel or graph was launched while kernels were traced */
};

/* Launches that no record has answered. */
struct wsg_unanswered {
    uint64_t kernels, graphs;
    uint64_t first_ns, last_ns;
};

struct wsg_launches {
    struct wsg_dictionary *dictionary;
    struct wsg_map open;    /* by thread: the calls that it is in */
    struct wsg_map waiting; /* struct wsg_launch by correlation */
    size_t age_at_count;
    uint64_t owed_since_ns; /* as of the last aging, no earlier launch waits for its first record */
    uint64_t last_owed_ns;  /* the start of the latest launch that was owed a record */
    uint64_t last_call;
    uint64_t names[WSG_TRACER_CALLS];
    struct wsg_unanswered given_up; /* forgotten, to bound memory */
    uint64_t lost;                  /* calls, for the caller to report and clear */
};

void wsg_launches_init(struct wsg_launches *launches, struct wsg_dictionary *dictionary);

void wsg_launches_enter(struct wsg_launches *launches, uint32_t thread, const struct wsg_call_entry *entry,
                        struct wsg_place place, struct wsg_origin origin);
void wsg_launches_leave(struct wsg_launches *launches, uint32_t thread, const struct wsg_call_entry *entry);

/* The row, so far, of the call that the thread is in; or NULL. */
uint64_t *wsg_launches_current(struct wsg_launches *launches, uint32_t thread);

/* The call that the thread is in has made a graph node, and so runs nothing. */
void wsg_launches_capture(struct wsg_launches *launches, uint32_t thread);

/* The ends of the calls that the thread is in will not come. */
void wsg_launches_lose_thread(struct wsg_launches *launches, uint32_t thread);

/* Finds a record's call as it was before this record, or gives zeroes. */
struct wsg_launch wsg_launches_answer(struct wsg_launches *launches, uint32_t correlation, uint64_t now_ns);

/* Forgets old calls: always if `thorough`, otherwise only when there are many. */
void wsg_launches_age(struct wsg_launches *launches, uint64_t now_ns, bool thorough);

/* Those made within `windows` that are still remembered, added to `sum`. */
struct wsg_unanswered wsg_launches_unanswered(const struct wsg_launches *launches, struct wsg_windows *windows,
                                              struct wsg_unanswered sum);

/* Gives a row, unfinished at `time_ns`, for each call in progress. */
void wsg_launches_list_open(const struct wsg_launches *launches, uint64_t time_ns);

/* The start of the oldest call that may still give a row, or UINT64_MAX. */
uint64_t wsg_launches_oldest_ns(const struct wsg_launches *launches);

void wsg_launches_keep_names(const struct wsg_launches *launches);
void wsg_launches_clear(struct wsg_launches *launches);

#endif
