/* Follows the open ranges of every thread, from the journal, and gives a row for each that ends. */
#ifndef WSG_AGENT_RANGES_H
#define WSG_AGENT_RANGES_H

#include "agent/dictionary.h"
#include "agent/journal.h"

struct wsg_ranges {
    struct wsg_dictionary *dictionary;
    uint32_t main_thread;
    struct wsg_map stacks;  /* by thread */
    struct wsg_map started; /* rows, by id */
    uint64_t lost;          /* for the caller to report and clear */
};

/* Where a thread stands. */
struct wsg_place {
    uint64_t region;
    bool inferred; /* wholly or partly from the main thread's ranges */
};

void wsg_ranges_init(struct wsg_ranges *ranges, struct wsg_dictionary *dictionary, uint32_t main_thread);

/* Takes an entry of the types PUSH, START, MARK, POP, END or GAP. */
void wsg_ranges_follow(struct wsg_ranges *ranges, uint32_t thread, const struct wsg_entry *entry);

/* What the thread left pushed ends with it, unfinished. */
void wsg_ranges_end_thread(struct wsg_ranges *ranges, uint32_t thread, uint64_t time_ns);

struct wsg_place wsg_ranges_place(const struct wsg_ranges *ranges, uint32_t thread);

/* Visits the row, with no END yet, of each open range. */
void wsg_ranges_each_open(const struct wsg_ranges *ranges, void (*visit)(void *context, const uint64_t *row),
                          void *context);

/* Gives a row, unfinished at `time_ns`, for each open range. They stay open. */
void wsg_ranges_list_open(const struct wsg_ranges *ranges, uint64_t time_ns);

/* The start of the oldest open range, or UINT64_MAX. */
uint64_t wsg_ranges_oldest_ns(const struct wsg_ranges *ranges);

void wsg_ranges_keep_names(const struct wsg_ranges *ranges);
void wsg_ranges_clear(struct wsg_ranges *ranges);

#endif
