/*
 * A profiler on a schedule writes a trace for each cycle. Imported streams of one process that follow one another in
 * time share their GPUs, which have no UUID to say so, and the time between them is unobserved.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/index.h"

/* Each of a process's streams lists all its cycles. */
enum { MOST_CYCLES = 1024 };

static bool may_be_cycle(const struct wsg_recording *recording, size_t stream)
{
    const struct wsg_chunks *chunks = recording->index->sources[stream].chunks;
    return recording->streams[stream].pid && chunks[WSG_KIND_WORK].count && !chunks[WSG_KIND_WINDOW].count &&
           wsg_recording_fact(recording, stream, WSG_FACT_IMPORTED_FROM);
}

static bool is_same_process(const struct wsg_recording *recording, size_t a, size_t b)
{
    const struct wsg_stream *first = &recording->streams[a], *second = &recording->streams[b];
    const char *clock = wsg_recording_fact(recording, a, WSG_FACT_BOOT_ID);
    const char *other_clock = wsg_recording_fact(recording, b, WSG_FACT_BOOT_ID);
    return first->pid == second->pid && first->rank == second->rank && strcmp(first->host, second->host) == 0 &&
           strcmp(first->program, second->program) == 0 && clock && other_clock && strcmp(clock, other_clock) == 0;
}

static struct wsg_interval span_of(const struct wsg_source *source)
{
    struct wsg_interval span = {0};
    for (enum wsg_kind kind = WSG_KIND_STRING; kind < WSG_KIND_COUNT; kind++)
        for (size_t i = 0; wsg_schema_of(kind)->event && i < source->chunks[kind].count; i++)
            wsg_range_widen(&span.start_ns, &span.end_ns, source->chunks[kind].items[i].first_ns,
                            source->chunks[kind].items[i].last_ns);
    return span;
}

static int by_start(const void *left, const void *right)
{
    const struct wsg_interval *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Streams that overlap are of different processes, whatever their pids, as in containers. */
static int link_cycles(struct wsg_recording *recording, size_t first, size_t count)
{
    struct wsg_source *sources = recording->index->sources + first;
    struct wsg_interval spans[MOST_CYCLES];
    for (size_t i = 0; i < count; i++)
        spans[i] = span_of(&sources[i]);
    qsort(spans, count, sizeof *spans, by_start);
    for (size_t i = 1; i < count; i++)
        if (!spans[i - 1].start_ns || spans[i].start_ns < spans[i - 1].end_ns)
            return 0;
    for (size_t i = 0; i < count; i++) {
        if (WSG_RESERVE(sources[i].windows, sources[i].window_capacity, count) < 0)
            return -ENOMEM;
        memcpy(sources[i].windows, spans, count * sizeof *spans);
        sources[i].first_cycle = first + 1;
        sources[i].cycle_count = count;
    }
    return 0;
}

int wsg_cycles_link(struct wsg_recording *recording)
{
    int result = 0;
    for (size_t first = 0, count; first < recording->stream_count && result == 0; first += count) {
        count = 1;
        while (count < MOST_CYCLES && first + count < recording->stream_count && may_be_cycle(recording, first) &&
               may_be_cycle(recording, first + count) && is_same_process(recording, first, first + count))
            count++;
        result = count > 1 ? link_cycles(recording, first, count) : 0;
    }
    return result;
}

int wsg_stream_load_cycles(struct wsg_recording *recording, size_t stream)
{
    struct wsg_source *source = &recording->index->sources[stream];
    for (size_t i = 0; i < source->cycle_count; i++) {
        source->windows[i].start_ns += source->shift_ns;
        source->windows[i].end_ns += source->shift_ns;
    }
    if (source->cycle_count) {
        recording->streams[stream].windowed = true;
        recording->streams[stream].windows = source->windows;
        recording->streams[stream].window_count = source->cycle_count;
    }
    return 0;
}
