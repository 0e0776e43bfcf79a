/*
 * Running sums by kernel or by region, of which a bounded number have rows. No row's total ever falls: what comes while
 * a name has no row goes to "other" for good, and a name that loses its row and regains it goes on where it stopped.
 */
#ifndef WSG_AGENT_LIVE_TALLY_H
#define WSG_AGENT_LIVE_TALLY_H

#include "agent/dictionary.h"
#include "live/figures.h"

struct wsg_live_entry;

struct wsg_live_tally {
    bool of_regions;
    size_t most_rows, most_entries;
    struct wsg_map by_hash, by_id;
    struct wsg_live_entry **entries, *other;
    size_t count, capacity;
    size_t rows, ever_shown;
    double span_s; /* of the rates */
};

/* Returns 0 or -ENOMEM. Free it either way. */
int wsg_live_tally_init(struct wsg_live_tally *tally, bool of_regions);

/* `id` is the dictionary's, of a kernel's name or a path. Work counts for a region and all around it. */
void wsg_live_tally_add_work(struct wsg_live_tally *tally, const struct wsg_dictionary *names, uint64_t id,
                             double gpu_ns, double count);
void wsg_live_tally_add_range(struct wsg_live_tally *tally, const struct wsg_dictionary *names, uint64_t id,
                              uint64_t length_ns);

/* Chooses the names that have rows, and enters what has come in the time since the last call. */
void wsg_live_tally_settle(struct wsg_live_tally *tally, uint64_t period_ns);

/* Copies the rows, with "other" if anything went there, and returns their number. */
uint32_t wsg_live_tally_list(const struct wsg_live_tally *tally, struct wsg_live_row *rows);

void wsg_live_tally_free(struct wsg_live_tally *tally);

#endif
