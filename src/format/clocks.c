/*
 * Puts the streams on one clock. Those of one boot share CLOCK_MONOTONIC. Each boot is moved as a whole, by its
 * earliest anchor, so a wall clock that is stepped later changes no order and no duration.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "format/index.h"

struct boot {
    uint64_t anchor_ns; /* 0 if it has no anchor */
    int64_t zero_ns;    /* the wall clock when its monotonic clock read 0 */
    uint64_t last_ns;
};

static uint64_t boot_key(const struct wsg_recording *recording, size_t stream)
{
    const char *name = wsg_recording_fact(recording, stream, WSG_FACT_BOOT_ID);
    name = name ? name : recording->streams[stream].host;
    return wsg_hash_bytes(name, strlen(name));
}

static int take_earliest_anchor(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct boot *boot = context;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t time_ns = batch->column[WSG_START][row];
        uint64_t wall_ns = batch->column[WSG_ANCHOR_WALL_NS][row];
        if ((batch->column[WSG_FLAGS][row] & WSG_UNTIMED) || !wall_ns || wall_ns >= WSG_TIME_LIMIT_NS)
            continue;
        if (!boot->anchor_ns || time_ns < boot->anchor_ns) {
            boot->anchor_ns = time_ns;
            boot->zero_ns = (int64_t)wall_ns - (int64_t)time_ns;
        }
    }
    return 0;
}

/* A segment begins with an anchor. A range that has been open for weeks must not stretch the recording as far. */
static void begin_with_ring(struct wsg_stream *about, const struct wsg_chunks *chunks)
{
    if (!chunks[WSG_KIND_ANCHOR].count || !chunks[WSG_KIND_ANCHOR].items[0].first_ns)
        return;
    about->first_ns = about->kept_from_ns = chunks[WSG_KIND_ANCHOR].items[0].first_ns;
    for (size_t i = 0; i < chunks[WSG_KIND_WORK].count; i++)
        wsg_range_widen(&about->first_ns, &about->last_ns, chunks[WSG_KIND_WORK].items[i].first_ns, 0);
}

static int survey_stream(struct wsg_recording *recording, size_t stream, struct wsg_map *boots)
{
    struct wsg_stream *about = &recording->streams[stream];
    const struct wsg_chunks *chunks = recording->index->sources[stream].chunks;
    for (enum wsg_kind kind = WSG_KIND_STRING; kind < WSG_KIND_COUNT; kind++) {
        for (size_t i = 0; wsg_schema_of(kind)->event && i < chunks[kind].count; i++)
            wsg_range_widen(&about->first_ns, &about->last_ns, chunks[kind].items[i].first_ns,
                            chunks[kind].items[i].last_ns);
    }
    if (!about->first_ns)
        return 0;
    if (recording->index->sources[stream].files[0].segment > 1)
        begin_with_ring(about, chunks);
    struct boot *boot = wsg_map_put(boots, boot_key(recording, stream));
    if (!boot)
        return -ENOMEM;
    boot->last_ns = WSG_MAX(boot->last_ns, about->last_ns);
    return wsg_stream_scan(recording, stream, WSG_KIND_ANCHOR, take_earliest_anchor, boot);
}

/* The clock that started first, so that no time is moved below zero. NULL if no stream has an anchor. */
static const struct boot *oldest_boot(const struct wsg_map *boots)
{
    const struct boot *oldest = NULL;
    size_t cursor = 0;
    for (const struct boot *boot; (boot = wsg_map_next(boots, &cursor, NULL));) {
        if (boot->anchor_ns && (!oldest || boot->zero_ns < oldest->zero_ns))
            oldest = boot;
    }
    return oldest;
}

static int shift_stream(struct wsg_recording *recording, size_t stream, const struct boot *boot,
                        const struct boot *oldest)
{
    uint64_t shift_ns = oldest ? (uint64_t)boot->zero_ns - (uint64_t)oldest->zero_ns : 0;
    if (!boot->anchor_ns || shift_ns >= WSG_TIME_LIMIT_NS - boot->last_ns)
        return wsg_stream_add_note(recording, stream, WSG_WARNING,
                                   "the stream has no usable wall-clock anchor, so its times can't be compared with "
                                   "those of other hosts");
    recording->index->sources[stream].shift_ns = shift_ns;
    recording->streams[stream].first_ns += shift_ns;
    recording->streams[stream].last_ns += shift_ns;
    recording->streams[stream].kept_from_ns += recording->streams[stream].kept_from_ns ? shift_ns : 0;
    return wsg_stream_add_note(recording, stream, WSG_INFO,
                               "the stream is from another host or boot; its times are aligned by the wall clock, and "
                               "only as well as the wall clocks agreed");
}

/* The losses so far are those of the walk, which knew no shift. */
static void shift_losses(struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->loss_count; i++) {
        struct wsg_loss *loss = &recording->losses[i];
        uint64_t *const times[] = {&loss->start_ns, &loss->end_ns, &loss->undated_from_ns};
        for (size_t j = 0; j < WSG_COUNT_OF(times); j++)
            if (*times[j])
                *times[j] = wsg_add_saturating(*times[j], recording->index->sources[loss->stream].shift_ns);
    }
}

int wsg_clocks_align(struct wsg_recording *recording)
{
    struct wsg_map boots = WSG_MAP_OF(struct boot);
    int result = 0;
    for (size_t stream = 0; stream < recording->stream_count && result == 0; stream++)
        result = survey_stream(recording, stream, &boots);
    const struct boot *oldest = oldest_boot(&boots);
    for (size_t stream = 0; stream < recording->stream_count && result == 0; stream++) {
        const struct wsg_stream *about = &recording->streams[stream];
        const struct boot *boot = wsg_map_get(&boots, boot_key(recording, stream));
        if (about->first_ns && boots.count > 1 && boot != oldest)
            result = shift_stream(recording, stream, boot, oldest);
        wsg_range_widen(&recording->origin_ns, &recording->last_ns, about->first_ns, about->last_ns);
    }
    shift_losses(recording);
    uint64_t wall_ns = oldest ? (uint64_t)oldest->zero_ns + recording->origin_ns : 0;
    recording->origin_wall_ns = wall_ns < WSG_TIME_LIMIT_NS ? wall_ns : 0;
    wsg_map_free(&boots);
    return result;
}
