/* Turns the levels and totals that a pass puts into readings over intervals. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "sampler/loop/parts.h"

/* Totals that are put within this time share their dates, which then take next to no room on disk. */
#define STAMP_NS (2 * WSG_MILLISECOND_NS)

#define MOST_GROWTH (UINT64_C(1) << 48)

enum { MOST_MISSED_RUNS = 8, MOST_TRACKS = 1 << 17 };

struct history {
    uint64_t end_ns; /* 0 for a new track */
    uint64_t total, unwrapped;
    uint64_t run;
    bool missed; /* the run before that one gave it nothing */
};

uint64_t wsg_reading_key(const struct wsg_reading *reading)
{
    const uint64_t parts[] = {(uintptr_t)reading->quantity, (uintptr_t)reading->gpu,
                              wsg_hash_bytes(reading->subject, strlen(reading->subject))};
    return wsg_hash_bytes(parts, sizeof parts);
}

static bool is_taken(const struct wsg_collection *collection, struct wsg_track track)
{
    const struct wsg_member *member = collection->member;
    if (!collection->pass || !wsg_collection_wants(collection, track.quantity) || track.gpu > member->loop->gpu_count)
        return false;
    return member->of_program[track.quantity] ||
           (track.gpu ? member->loop->gpus[track.gpu - 1].claimed : member->has_host);
}

/* NULL for a track that is not taken, or has had its value in this run. */
static struct history *history_of(struct wsg_collection *collection, struct wsg_track track)
{
    if (!is_taken(collection, track))
        return NULL;
    const char *subject = track.subject ? track.subject : "";
    const uint64_t parts[] = {track.quantity, track.gpu, wsg_hash_bytes(subject, strlen(subject))};
    const uint64_t key = wsg_hash_bytes(parts, sizeof parts);
    if (!collection->tracks.capacity)
        collection->tracks = WSG_MAP_OF(struct history);
    struct history *history = collection->tracks.count < MOST_TRACKS ? wsg_map_put(&collection->tracks, key)
                                                                     : wsg_map_get(&collection->tracks, key);
    if (!history)
        wsg_member_warn(collection->member, "has more tracks than there is room for; select fewer metrics");
    if (!history || history->run == collection->runs)
        return NULL;
    history->missed = history->run + 1 != collection->runs;
    history->run = collection->runs;
    collection->puts++;
    return history;
}

static void add_reading(struct wsg_collection *collection, struct wsg_track track, uint64_t start_ns, uint64_t end_ns,
                        double value)
{
    if (!isfinite(value) ||
        WSG_RESERVE(collection->readings, collection->reading_capacity, collection->reading_count + 1) < 0)
        return;
    struct wsg_reading *reading = &collection->readings[collection->reading_count++];
    *reading = (struct wsg_reading){
        .quantity = &collection->member->collector->quantities[track.quantity],
        .gpu = track.gpu ? &collection->member->loop->gpus[track.gpu - 1].gpu : NULL,
        .start_ns = start_ns,
        .end_ns = end_ns,
        .stale_ns = end_ns + 2 * collection->period_ns + WSG_LATE_NS / 2,
        .value = value,
    };
    if (track.subject)
        memcpy(reading->subject, track.subject, strnlen(track.subject, sizeof reading->subject - 1));
}

static void add_rate(struct wsg_collection *collection, struct wsg_track track, uint64_t start_ns, uint64_t end_ns,
                     double amount)
{
    if (start_ns && start_ns < end_ns)
        add_reading(collection, track, start_ns, end_ns, amount * (double)WSG_SECOND_NS / (double)(end_ns - start_ns));
}

/* A total tells what happened in the runs that it missed, but a level does not. 0 if there is no interval. */
static uint64_t start_of_level(const struct wsg_collection *collection, const struct history *history)
{
    const uint64_t granted_ns = collection->member->granted_ns;
    if (history->end_ns && !history->missed)
        return history->end_ns;
    return collection->before_ns ? WSG_MAX(collection->before_ns, granted_ns) : 0;
}

void wsg_collection_defer(struct wsg_collection *collection, struct wsg_track track)
{
    struct history *history = history_of(collection, track);
    if (history)
        history->end_ns = start_of_level(collection, history);
}

void wsg_collection_put(struct wsg_collection *collection, struct wsg_track track, double value)
{
    struct history *history = isfinite(value) ? history_of(collection, track) : NULL;
    if (!history)
        return;
    const uint64_t start_ns = start_of_level(collection, history);
    history->end_ns = collection->began_ns;
    add_reading(collection, track,
                start_ns && !collection->late ? WSG_MIN(start_ns, collection->began_ns) : collection->began_ns,
                collection->began_ns, value);
}

void wsg_collection_put_total(struct wsg_collection *collection, struct wsg_track track, uint64_t total, unsigned bits,
                              double scale)
{
    struct history *history = history_of(collection, track);
    if (!history)
        return;
    const uint64_t now_ns = wsg_now_ns(), mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    if (now_ns - collection->stamp_ns > STAMP_NS)
        collection->stamp_ns = now_ns;
    /* A fall is a wrap if that means a plausible growth, and otherwise a reset. */
    const uint64_t growth = (total - history->total) & mask;
    const size_t index = collection->reading_count;
    if (total >= history->total || growth <= WSG_MIN(mask / 2, MOST_GROWTH)) {
        history->unwrapped += growth;
        add_rate(collection, track, history->end_ns, collection->stamp_ns, (double)growth * scale);
    }
    if (collection->reading_count > index) {
        collection->readings[index].counts = true;
        collection->readings[index].total = (double)history->unwrapped * scale;
    }
    history->total = total;
    history->end_ns = collection->stamp_ns;
}

bool wsg_collection_continues(const struct wsg_collection *collection)
{
    return collection->before_ns != 0;
}

void wsg_collection_put_growth(struct wsg_collection *collection, struct wsg_track track, double amount)
{
    if (history_of(collection, track))
        add_rate(collection, track, collection->before_ns, collection->began_ns, amount);
}

static bool was_last_seen_before(uint64_t key, void *history, void *run)
{
    (void)key;
    return ((struct history *)history)->run < *(uint64_t *)run;
}

void wsg_tracks_sweep(struct wsg_collection *collection, bool failed)
{
    if (collection->tracks.count == collection->puts)
        return;
    uint64_t run = failed ? collection->runs : collection->runs - WSG_MIN(collection->runs, MOST_MISSED_RUNS);
    wsg_map_remove_if(&collection->tracks, was_last_seen_before, &run);
}
