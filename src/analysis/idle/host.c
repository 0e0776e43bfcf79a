/* Follows a process's calls, and keeps the few that can explain a gap: where a thread blocked, and where it was silent.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/idle/model.h"
#include "import/import.h"

enum { MOST_EPISODES = 1 << 14 };

struct wsg_host *wsg_host_new(struct wsg_recording *recording, size_t stream, struct wsg_error *error)
{
    struct wsg_host *host = calloc(1, sizeof *host);
    if (!host)
        return NULL;
    const struct wsg_stream *about = &recording->streams[stream];
    host->stream = stream;
    host->has_waits = about->rows[WSG_KIND_WAIT] > 0;
    host->fresh = !about->windowed && !about->kept_from_ns && !about->thinned &&
                  !wsg_recording_fact(recording, stream, WSG_FACT_IMPORTED_FROM);
    const struct wsg_lookahead ahead = {.recording = recording, .error = error, .stream = stream};
    host->calls = host->overheads = host->waits = host->ranges = ahead;
    host->calls.kind = WSG_KIND_CALL;
    host->calls.width = WSG_CALL_REGION + 1;
    host->overheads.kind = WSG_KIND_OVERHEAD;
    host->overheads.width = WSG_OVERHEAD_THREAD + 1;
    host->waits.kind = WSG_KIND_WAIT;
    host->waits.width = WSG_WAIT_STREAM + 1;
    host->ranges.kind = WSG_KIND_RANGE;
    host->ranges.width = WSG_RANGE_THREAD + 1;
    int result = 0;
    for (size_t i = 0; i < recording->loss_count && result == 0; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        if (loss->stream == stream && loss->kind == WSG_KIND_CALL)
            result = wsg_intervals_add(&host->lost_calls, wsg_loss_reach(loss).start_ns, wsg_loss_reach(loss).end_ns);
    }
    wsg_intervals_merge(&host->lost_calls);
    if (result == 0)
        return host;
    wsg_host_free(host);
    return NULL;
}

int wsg_host_failure(const struct wsg_host *host)
{
    const int failures[] = {host->calls.failure, host->overheads.failure, host->waits.failure, host->ranges.failure};
    for (size_t i = 0; i < WSG_COUNT_OF(failures); i++)
        if (failures[i])
            return failures[i];
    return host->out_of_memory ? -ENOMEM : 0;
}

void wsg_host_free(struct wsg_host *host)
{
    if (!host)
        return;
    wsg_lookahead_free(&host->calls);
    wsg_lookahead_free(&host->overheads);
    wsg_lookahead_free(&host->waits);
    wsg_lookahead_free(&host->ranges);
    wsg_intervals_free(&host->lost_calls);
    for (size_t i = 0; i < host->thread_count; i++)
        free(host->threads[i].episodes.items);
    free(host->loading.items);
    free(host->tracing.items);
    free(host->open_ranges);
    free(host);
}

size_t wsg_episodes_after(const struct wsg_episodes *episodes, uint64_t time_ns)
{
    size_t low = 0, high = episodes->count;
    if (!high || episodes->items[high - 1].end_ns <= time_ns)
        return high;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (episodes->items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remember(struct wsg_host *host, struct wsg_episodes *episodes, struct wsg_episode episode)
{
    if (episodes->count)
        episode.start_ns = WSG_MAX(episode.start_ns, episodes->items[episodes->count - 1].end_ns);
    if (episode.start_ns >= episode.end_ns)
        return;
    if (episodes->count == MOST_EPISODES) {
        episodes->count /= 2;
        episodes->forgotten_ns = episodes->items[episodes->count - 1].end_ns;
        memcpy(episodes->items, episodes->items + episodes->count, episodes->count * sizeof episode);
    }
    if (WSG_RESERVE(episodes->items, episodes->capacity, episodes->count + 1) < 0)
        host->out_of_memory = true;
    else
        episodes->items[episodes->count++] = episode;
}

struct wsg_host_thread *wsg_host_thread(struct wsg_host *host, uint64_t id)
{
    if (host->thread && host->thread->id == id)
        return host->thread;
    for (size_t i = 0; i < host->thread_count; i++)
        if (host->threads[i].id == id)
            return host->thread = &host->threads[i];
    return NULL;
}

/* A new thread may take the place of the one that has been silent for longest. It may have had a place before. */
static struct wsg_host_thread *add_thread(struct wsg_host *host, uint64_t id)
{
    struct wsg_host_thread *thread = host->threads;
    if (host->thread_count < WSG_KNOWN_THREADS)
        thread += host->thread_count++;
    else
        for (size_t i = 1; i < WSG_KNOWN_THREADS; i++)
            thread = host->threads[i].reach_ns < thread->reach_ns ? &host->threads[i] : thread;
    free(thread->episodes.items);
    const uint64_t unseen_ns = host->fresh ? 0 : host->calls.recording->streams[host->stream].first_ns;
    const uint64_t known_ns = WSG_MAX(thread->reach_ns, unseen_ns);
    *thread = (struct wsg_host_thread){.id = id, .reach_ns = known_ns, .episodes.forgotten_ns = known_ns};
    return host->thread = thread;
}

static enum wsg_cause judge_copy(const struct wsg_host *host, struct wsg_host_thread *thread, const uint64_t *call)
{
    const struct wsg_known_copy *copy = &host->copies[call[WSG_CALL_ID] % WSG_KNOWN_COPIES];
    const bool known = copy->call == call[WSG_CALL_ID];
    thread->uploaded = !known || !copy->read;
    if (!thread->uploaded && copy->end_ns <= call[WSG_END])
        return WSG_IDLE_SYNCHRONIZE;
    if (call[WSG_END] - call[WSG_START] < WSG_SLOW_CALL_NS)
        return WSG_IDLE_LAUNCH_BOUND;
    /* Any call can be slow, as on a core that has just woken. */
    const char *name = wsg_strings_get(&host->calls.recording->strings, call[WSG_CALL_NAME]).bytes;
    return known && copy->direct && strstr(name, "Async") ? WSG_IDLE_LAUNCH_BOUND : WSG_IDLE_BLOCKING_COPY;
}

/* What it means for the GPU that a thread is in this call; WSG_IDLE_LAUNCH_BOUND if the call does not block. */
static enum wsg_cause judge_call(struct wsg_host *host, struct wsg_host_thread *thread, const uint64_t *call)
{
    const bool uploaded = thread->uploaded;
    thread->uploaded = false;
    switch (call[WSG_CALL_CLASS]) {
    case WSG_CALL_SYNCHRONIZE:
        /* PyTorch makes a blocking copy of an asynchronous one and a synchronisation. */
        return uploaded && call[WSG_START] < thread->reach_ns + WSG_HANDOVER_NS ? WSG_IDLE_BLOCKING_COPY
                                                                                : WSG_IDLE_SYNCHRONIZE;
    case WSG_CALL_COPY:
        return judge_copy(host, thread, call);
    case WSG_CALL_ALLOCATE:
        if (++host->allocations <= host->most_allocations)
            return WSG_IDLE_ALLOCATION;
        host->most_allocations = host->allocations;
        return host->fresh ? WSG_IDLE_STARTUP : WSG_IDLE_ALLOCATION;
    case WSG_CALL_FREE:
        host->allocations -= host->allocations > 0; /* cudaFree(0) is a common way to start CUDA */
        return WSG_IDLE_ALLOCATION;
    case WSG_CALL_LAUNCH:
    case WSG_CALL_GRAPH_LAUNCH:
        host->launches++;
        return WSG_IDLE_LAUNCH_BOUND;
    default:
        return WSG_IDLE_LAUNCH_BOUND;
    }
}

/* Calls with no launch between them are one wait, named after the longest. Otherwise the greater loss stands. */
static void lose_lead(const struct wsg_host *host, struct wsg_lead *lead, const struct wsg_episode *call,
                      struct wsg_interval gap)
{
    /* The part of the call that lies in the gap is charged to it directly. */
    const uint64_t before_ns = WSG_MIN(call->end_ns, gap.start_ns), after_ns = WSG_MAX(call->start_ns, gap.end_ns);
    const uint64_t ns = (before_ns - WSG_MIN(call->start_ns, before_ns)) + (WSG_MAX(call->end_ns, after_ns) - after_ns);
    if (!ns)
        return;
    const uint64_t since = host->launches - lead->launches;
    if (since == 0 && lead->ns >= ns)
        lead->ns += ns;
    else if (since == 0 || since > WSG_QUEUE_LAUNCHES || lead->ns < ns)
        *lead = (struct wsg_lead){ns + (since ? 0 : lead->ns), host->launches, *call};
}

static void add_call(struct wsg_host *host, const uint64_t *call, struct wsg_interval gap)
{
    const uint64_t start_ns = call[WSG_START], end_ns = call[WSG_END], id = call[WSG_CALL_THREAD];
    const uint32_t name = (uint32_t)call[WSG_CALL_NAME], region = (uint32_t)call[WSG_CALL_REGION];
    struct wsg_host_thread *thread = wsg_host_thread(host, id);
    thread = thread ? thread : add_thread(host, id);
    host->known_calls[call[WSG_CALL_ID] % WSG_KNOWN_CALLS] =
        (struct wsg_launch_call){call[WSG_CALL_ID], end_ns, id, name, region};
    /* Other tools record every query of a device or an event. Those would break up a stall, and feed no GPU. */
    if (call[WSG_CALL_CLASS] == WSG_CALL_OTHER && end_ns - start_ns < WSG_SLOW_CALL_NS)
        return;
    if (start_ns >= thread->reach_ns + WSG_STALL_NS || !thread->reach_ns)
        remember(host, &thread->episodes,
                 (struct wsg_episode){thread->reach_ns, start_ns, id, .cause = WSG_IDLE_HOST_STALL});
    enum wsg_cause cause = judge_call(host, thread, call);
    if (call[WSG_CALL_CLASS] == WSG_CALL_OTHER && end_ns - start_ns >= WSG_STALL_NS)
        cause = WSG_IDLE_HOST_STALL;
    if (cause != WSG_IDLE_LAUNCH_BOUND) {
        const struct wsg_episode episode = {WSG_MAX(start_ns, thread->reach_ns), end_ns, id, name, region, cause};
        remember(host, &thread->episodes, episode);
        if (cause != WSG_IDLE_STARTUP && cause != WSG_IDLE_HOST_STALL)
            lose_lead(host, &thread->lead, &episode, gap);
    }
    thread->reach_ns = WSG_MAX(thread->reach_ns, end_ns);
}

void wsg_host_add_copy(struct wsg_host *host, const struct wsg_piece_of_work *copy, uint64_t source)
{
    const bool read = copy->name >> 32 == WSG_COPY_DTOH;
    const bool direct = !read && source != WSG_MEMORY_UNKNOWN && source != WSG_MEMORY_PAGEABLE;
    host->copies[copy->call % WSG_KNOWN_COPIES] = (struct wsg_known_copy){copy->call, copy->end_ns, read, direct};
    if (!read)
        return;
    /* If another thread's work ran meanwhile, its call and the wait for it have been taken for an upload's. */
    const struct wsg_launch_call *call = &host->known_calls[copy->call % WSG_KNOWN_CALLS];
    struct wsg_host_thread *thread = copy->call && call->id == copy->call ? wsg_host_thread(host, call->thread) : NULL;
    if (!thread)
        return;
    thread->uploaded &= thread->reach_ns != call->end_ns;
    const uint64_t by_ns = call->end_ns + WSG_HANDOVER_NS;
    struct wsg_episodes *episodes = &thread->episodes;
    for (size_t i = wsg_episodes_after(episodes, copy->launched_ns);
         i < episodes->count && episodes->items[i].start_ns < by_ns; i++) {
        struct wsg_episode *episode = &episodes->items[i];
        if (episode->cause != WSG_IDLE_BLOCKING_COPY || episode->end_ns < copy->end_ns)
            continue;
        episode->cause = WSG_IDLE_SYNCHRONIZE;
        if (thread->lead.call.end_ns == episode->end_ns)
            thread->lead.call.cause = WSG_IDLE_SYNCHRONIZE;
    }
}

static void add_overhead(struct wsg_host *host, const uint64_t *row)
{
    /* Ours, then CUPTI's as other tools spell them. A full command buffer shows a busy GPU, and explains no gap. */
    static const char *const tracing[] = {"tracer", "flush", "buffer request", "instrument", "resource", "cupti"};
    static const char *const loading[] = {"load", "compile"};
    struct wsg_episode episode = {
        row[WSG_START], row[WSG_END], row[WSG_OVERHEAD_THREAD], (uint32_t)row[WSG_OVERHEAD_NAME], 0, WSG_IDLE_UNKNOWN};
    const char *name = wsg_strings_get(&host->calls.recording->strings, episode.name).bytes;
    for (size_t i = 0; i < WSG_COUNT_OF(tracing); i++)
        episode.cause = strcasestr(name, tracing[i]) ? WSG_IDLE_TRACER : episode.cause;
    for (size_t i = 0; i < WSG_COUNT_OF(loading); i++)
        episode.cause = strcasestr(name, loading[i]) ? WSG_IDLE_STARTUP : episode.cause;
    if (episode.cause != WSG_IDLE_UNKNOWN)
        remember(host, episode.cause == WSG_IDLE_TRACER ? &host->tracing : &host->loading, episode);
}

void wsg_host_advance(struct wsg_host *host, uint64_t until_ns, struct wsg_interval gap)
{
    for (const uint64_t *row; (row = wsg_lookahead_next(&host->calls, 0, until_ns));)
        add_call(host, row, gap);
    for (const uint64_t *row; (row = wsg_lookahead_next(&host->overheads, 0, gap.end_ns));)
        add_overhead(host, row);
}
