#include "agent/pending.h"

#include <stdlib.h>
#include <string.h>

#include "agent/scribe.h"
#include "agent/vendor.h"
#include "base/array.h"
#include "base/clock.h"

/* A launch that took this long has waited for room in the queue. */
#define BLOCKED_NS WSG_MILLISECOND_NS

enum { MOST_EVENTS = 1 << 14 };

struct stream {
    uint64_t last;    /* the number of its last launch */
    uint64_t settled; /* its launches up to this number have ended */
};

struct event {
    uint64_t stream, launches;
};

struct wsg_pending *wsg_pending_create(struct wsg_dictionary *dictionary)
{
    struct wsg_pending *pending = calloc(1, sizeof *pending);
    if (!pending)
        return NULL;
    pending->dictionary = dictionary;
    pending->numbers = WSG_MAP_OF(uint64_t);
    pending->streams = WSG_MAP_OF(struct stream);
    pending->events = WSG_MAP_OF(struct event);
    pending->calls = WSG_MAP_OF(struct wsg_pending_call);
    return pending;
}

static uint64_t stream_key(uint32_t context, uint32_t stream)
{
    return (uint64_t)context << 32 | stream;
}

static struct wsg_pending_launch *launch_numbered(struct wsg_pending *pending, uint64_t number)
{
    struct wsg_pending_launch *launch = &pending->launches[number % WSG_PENDING_LAUNCHES];
    return number && launch->number == number ? launch : NULL;
}

static struct wsg_pending_launch *launch_of(struct wsg_pending *pending, uint32_t correlation)
{
    const uint64_t *number = wsg_map_get(&pending->numbers, correlation);
    return number ? launch_numbered(pending, *number) : NULL;
}

static bool is_pending(const struct wsg_pending *pending, const struct wsg_pending_launch *launch)
{
    if (!launch->number || (launch->answered && !launch->running))
        return false;
    const struct stream *stream = wsg_map_get(&pending->streams, stream_key(launch->context, launch->stream));
    return stream && launch->number > stream->settled;
}

/* Returns whether that is news. */
static bool settle(struct stream *stream, uint64_t number)
{
    if (!stream || WSG_MIN(number, stream->last) <= stream->settled)
        return false;
    stream->settled = WSG_MIN(number, stream->last);
    return true;
}

/* ---- Calls ---- */

static uint64_t name_of(struct wsg_pending *pending, const struct wsg_watch_entry *entry)
{
    size_t slot = entry->name_hash % WSG_WATCHED_NAMES;
    if (entry->name_bytes) {
        pending->names[slot].hash = entry->name_hash;
        pending->names[slot].id = wsg_dictionary_string(pending->dictionary, entry->name, entry->name_bytes);
    }
    if (pending->names[slot].hash == entry->name_hash)
        return pending->names[slot].id;
    wsg_scribe_forget_name(entry->name_hash);
    return 0;
}

/* Queues are bounded, so a launch that has had this many after it has ended, and the GPU gets on. */
static void forget(struct wsg_pending *pending, struct wsg_pending_launch *launch, uint64_t now_ns)
{
    if (!launch->number)
        return;
    if (is_pending(pending, launch))
        pending->progress_ns = now_ns;
    wsg_map_remove(&pending->numbers, launch->correlation);
}

static bool is_out_of_sight(uint64_t key, void *stream, void *pending)
{
    (void)key;
    return ((struct stream *)stream)->last + WSG_PENDING_LAUNCHES <= ((struct wsg_pending *)pending)->last_number;
}

static void add_launch(struct wsg_pending *pending, const struct wsg_watch_entry *entry, uint64_t region, bool graph)
{
    uint64_t number = ++pending->last_number;
    struct wsg_pending_launch *launch = &pending->launches[number % WSG_PENDING_LAUNCHES];
    forget(pending, launch, entry->entry.time_ns);
    *launch = (struct wsg_pending_launch){.number = number,
                                          .launched_ns = entry->entry.time_ns,
                                          .name = entry->name_hash ? name_of(pending, entry) : 0,
                                          .region = region,
                                          .correlation = entry->correlation,
                                          .context = entry->context,
                                          .stream = entry->stream,
                                          .graph = graph};
    if (number % WSG_PENDING_LAUNCHES == 0)
        wsg_map_remove_if(&pending->streams, is_out_of_sight, pending);
    struct stream *stream = wsg_map_put(&pending->streams, stream_key(entry->context, entry->stream));
    if (stream)
        stream->last = number;
    uint64_t *known = wsg_map_put(&pending->numbers, entry->correlation);
    if (known)
        *known = number;
}

static bool launches(const struct wsg_listed_call *listed)
{
    return listed->call_class == WSG_CALL_LAUNCH || listed->call_class == WSG_CALL_GRAPH_LAUNCH;
}

static void enter(struct wsg_pending *pending, const struct wsg_ranges *ranges, uint32_t thread,
                  const struct wsg_watch_entry *entry)
{
    const struct wsg_listed_call *listed = wsg_vendor()->call(entry->entry.detail);
    if (launches(listed))
        add_launch(pending, entry, wsg_ranges_place(ranges, thread).region, listed->call_class != WSG_CALL_LAUNCH);
    struct wsg_pending_call *call = wsg_map_put(&pending->calls, thread);
    if (call)
        *call = (struct wsg_pending_call){entry->entry.time_ns, pending->last_number, entry->event,
                                          entry->context,       entry->stream,        entry->entry.detail};
}

/* The launch that the thread is in runs nothing: it failed, or was captured. */
static void withdraw(struct wsg_pending *pending, const struct wsg_pending_call *call)
{
    struct wsg_pending_launch *launch = call && call->began_ns && launches(wsg_vendor()->call(call->call))
                                            ? launch_numbered(pending, call->launches)
                                            : NULL;
    if (!launch)
        return;
    wsg_map_remove(&pending->numbers, launch->correlation);
    launch->number = 0;
}

/* Returns whether the wait's end shows that some launch has ended. */
static bool follow_wait(struct wsg_pending *pending, const struct wsg_pending_call *call, unsigned wait_type)
{
    if (wait_type == WSG_HOST_WAITS_FOR_STREAM)
        return settle(wsg_map_get(&pending->streams, stream_key(call->context, call->stream)), call->launches);
    if (wait_type == WSG_HOST_WAITS_FOR_EVENT) {
        const struct event *event = wsg_map_get(&pending->events, call->event);
        return event && settle(wsg_map_get(&pending->streams, event->stream), event->launches);
    }
    bool news = false;
    uint64_t key;
    struct stream *stream;
    for (size_t cursor = 0;
         wait_type == WSG_HOST_WAITS_FOR_DEVICE && (stream = wsg_map_next(&pending->streams, &cursor, &key));)
        news |= key >> 32 == call->context && settle(stream, call->launches);
    return news;
}

static void note_event(struct wsg_pending *pending, const struct wsg_pending_call *call)
{
    if (pending->events.count >= MOST_EVENTS)
        wsg_map_free(&pending->events);
    struct event *event = wsg_map_put(&pending->events, call->event);
    if (event)
        *event = (struct event){stream_key(call->context, call->stream), call->launches};
}

static void leave(struct wsg_pending *pending, struct wsg_pending_call *call, const struct wsg_entry *entry)
{
    if (!call || !call->began_ns)
        return;
    const struct wsg_listed_call *listed = wsg_vendor()->call(call->call);
    struct wsg_pending_launch *launch = launches(listed) ? launch_numbered(pending, call->launches) : NULL;
    bool waited = entry->time_ns >= call->began_ns + BLOCKED_NS, news = false;
    if (entry->detail & WSG_LEAVE_FAILED)
        withdraw(pending, call);
    else if (launch)
        launch->returned = true;
    else if (listed->call_class == WSG_CALL_EVENT_RECORD)
        note_event(pending, call);
    else
        news = follow_wait(pending, call, listed->wait_type);
    if (news ||
        (waited && (launch || listed->call_class == WSG_CALL_COPY || listed->call_class == WSG_CALL_SYNCHRONIZE)))
        pending->progress_ns = WSG_MAX(pending->progress_ns, entry->time_ns);
    call->began_ns = 0;
}

void wsg_pending_follow(struct wsg_pending *pending, const struct wsg_ranges *ranges, uint32_t thread,
                        const struct wsg_entry *entry)
{
    if (entry->type == WSG_ENTRY_WATCH)
        enter(pending, ranges, thread, (const struct wsg_watch_entry *)entry);
    else if (entry->type == WSG_ENTRY_WATCH_END)
        leave(pending, wsg_map_get(&pending->calls, thread), entry);
    else if (entry->type == WSG_ENTRY_NODE && entry->detail == WSG_NODE_CREATED)
        withdraw(pending, wsg_map_get(&pending->calls, thread));
    else if (entry->type == WSG_ENTRY_GAP)
        wsg_pending_lose_thread(pending, thread);
}

void wsg_pending_lose_thread(struct wsg_pending *pending, uint32_t thread)
{
    wsg_map_remove(&pending->calls, thread);
}

/* ---- Records ---- */

/* One node's end tells nothing of the rest of its replay. */
static void take_end(struct wsg_pending *pending, struct wsg_pending_launch *launch)
{
    if (!launch || launch->answered)
        return;
    launch->answered = true;
    settle(wsg_map_get(&pending->streams, stream_key(launch->context, launch->stream)), launch->number - launch->graph);
}

void wsg_pending_answer(struct wsg_pending *pending, const struct wsg_record *record, uint64_t now_ns)
{
    if (record->kind != WSG_KIND_WORK)
        return;
    struct wsg_pending_launch *launch = launch_of(pending, record->correlation);
    take_end(pending, launch);
    if (launch)
        launch->running = false;
    pending->progress_ns = now_ns;
}

static void take_peeked(void *context, struct wsg_record *record)
{
    struct wsg_pending *pending = context;
    struct wsg_pending_launch *launch = launch_of(pending, record->correlation);
    if (record->row[WSG_END]) {
        pending->peeked_end = WSG_MAX(pending->peeked_end, record->row[WSG_END]);
        take_end(pending, launch);
    } else if (launch && !launch->running) {
        launch->running = true;
        if (record->name && (launch->graph || !launch->name))
            launch->name = wsg_dictionary_string(pending->dictionary, record->name, strlen(record->name));
    }
}

void wsg_pending_peek(struct wsg_pending *pending, uint64_t now_ns)
{
    for (size_t i = 0; i < WSG_PENDING_LAUNCHES; i++)
        pending->launches[i].running = false;
    uint64_t before = pending->peeked_end;
    if (wsg_vendor()->peek)
        wsg_vendor()->peek(take_peeked, pending);
    if (pending->peeked_end != before)
        pending->progress_ns = now_ns;
}

const struct wsg_pending_launch *wsg_pending_next(const struct wsg_pending *pending, uint64_t *cursor)
{
    *cursor = WSG_MAX(*cursor, pending->last_number - WSG_MIN(pending->last_number, WSG_PENDING_LAUNCHES));
    while (*cursor < pending->last_number) {
        const struct wsg_pending_launch *launch = &pending->launches[++*cursor % WSG_PENDING_LAUNCHES];
        if (is_pending(pending, launch))
            return launch;
    }
    return NULL;
}

void wsg_pending_keep_names(const struct wsg_pending *pending)
{
    for (size_t slot = 0; slot < WSG_WATCHED_NAMES; slot++)
        wsg_dictionary_keep_string(pending->dictionary, pending->names[slot].id);
    for (const struct wsg_pending_launch *at = pending->launches; at < pending->launches + WSG_PENDING_LAUNCHES; at++) {
        /* A replay that has been answered in part may yet prove to be running. */
        if (!is_pending(pending, at) && !(at->number && at->graph))
            continue;
        wsg_dictionary_keep_string(pending->dictionary, at->name);
        wsg_dictionary_keep_path(pending->dictionary, at->region);
    }
}

void wsg_pending_clear(struct wsg_pending *pending)
{
    wsg_map_free(&pending->streams);
    wsg_map_free(&pending->calls);
    wsg_map_free(&pending->numbers);
    memset(pending->launches, 0, sizeof pending->launches);
}
