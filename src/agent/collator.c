#include "agent/collator.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/vendor.h"
#include "base/array.h"
#include "base/clock.h"

/* Work may be dated a little before its launch, and CUPTI's own overhead comes with no call. */
#define HORIZON_SLACK_NS (2 * WSG_SECOND_NS)

struct wsg_collator *wsg_collator_create(void (*deliver)(void *context, const struct wsg_batch *batch), void *context)
{
    struct wsg_collator *collator = calloc(1, sizeof *collator);
    if (!collator || wsg_outbox_init(&collator->outbox) < 0) {
        free(collator);
        return NULL;
    }
    collator->outbox.deliver = deliver;
    collator->outbox.context = context;
    wsg_dictionary_init(&collator->dictionary, &collator->outbox);
    wsg_ranges_init(&collator->ranges, &collator->dictionary, (uint32_t)getpid());
    wsg_origins_init(&collator->origins, &collator->dictionary);
    wsg_launches_init(&collator->launches, &collator->dictionary);
    wsg_node_names_init(&collator->node_names);
    wsg_gpu_rows_init(&collator->gpu_rows, &collator->launches, &collator->node_names);
    wsg_allocations_init(&collator->allocations, &collator->dictionary);
    collator->thread_names = WSG_MAP_OF(uint64_t);
    collator->read_ns = wsg_now_ns();
    return collator;
}

static void define_thread(struct wsg_collator *collator, uint64_t thread, uint64_t name)
{
    uint64_t row[] = {[WSG_THREAD_ID] = thread, [WSG_THREAD_NAME] = name};
    wsg_outbox_define(&collator->outbox, WSG_KIND_THREAD, row, NULL);
}

static void name_thread(struct wsg_collator *collator, uint64_t thread, struct wsg_text text, bool replace)
{
    uint64_t *name = wsg_map_put(&collator->thread_names, thread);
    if (name && (replace || !*name)) {
        *name = wsg_dictionary_string(&collator->dictionary, text.bytes, text.length);
        define_thread(collator, thread, *name);
    }
}

static void on_thread_began(void *collator, uint32_t thread, const char *name)
{
    name_thread(collator, thread, (struct wsg_text){name, strlen(name)}, false);
}

static void on_thread_ended(void *context, uint32_t thread, uint64_t time_ns)
{
    struct wsg_collator *collator = context;
    wsg_ranges_end_thread(&collator->ranges, thread, time_ns);
    wsg_launches_lose_thread(&collator->launches, thread);
    wsg_origins_end_thread(&collator->origins, thread);
    wsg_map_remove(&collator->thread_names, thread);
    if (collator->pending)
        wsg_pending_lose_thread(collator->pending, thread);
}

void wsg_collator_sweep(struct wsg_collator *collator)
{
    /* Rows that wait in the outbox use ids too, and observers may look those up. */
    wsg_outbox_flush(&collator->outbox);
    wsg_ranges_keep_names(&collator->ranges);
    wsg_origins_keep_names(&collator->origins);
    wsg_launches_keep_names(&collator->launches);
    wsg_node_names_keep_names(&collator->node_names, &collator->dictionary);
    wsg_gpu_rows_keep_names(&collator->gpu_rows);
    wsg_allocations_keep_names(&collator->allocations);
    if (collator->pending)
        wsg_pending_keep_names(collator->pending);
    const uint64_t *name;
    for (size_t cursor = 0; (name = wsg_map_next(&collator->thread_names, &cursor, NULL));)
        wsg_dictionary_keep_string(&collator->dictionary, *name);
    wsg_dictionary_sweep(&collator->dictionary);
}

static void name_node(struct wsg_collator *collator, const struct wsg_range_entry *entry)
{
    uint64_t name = wsg_dictionary_string(&collator->dictionary, entry->text, entry->name_bytes);
    uint64_t region = name ? wsg_dictionary_path(&collator->dictionary, 0, name) : 0;
    wsg_node_names_set(&collator->node_names, entry->id, region, entry->entry.time_ns);
}

static void follow_memory(struct wsg_collator *collator, uint32_t thread, const struct wsg_memory_entry *entry)
{
    const struct wsg_place place = wsg_ranges_place(&collator->ranges, thread);
    const uint64_t *call = wsg_launches_current(&collator->launches, thread);
    const uint64_t flags = (place.inferred ? WSG_INFERRED : 0) | (call ? call[WSG_FLAGS] & WSG_CAPTURED : 0);
    const struct wsg_origin origin = wsg_origins_take(&collator->origins, thread);
    const uint64_t stack = origin.forward_stack ? origin.forward_stack : origin.stack;
    wsg_gpu_rows_use_device(&collator->gpu_rows, entry->change.device);
    wsg_allocations_follow(&collator->allocations, &entry->change,
                           (struct wsg_allocation_site){entry->entry.time_ns, flags, place.region, stack});
}

static void on_entry(void *context, uint32_t thread, const struct wsg_entry *entry)
{
    struct wsg_collator *collator = context;
    const struct wsg_range_entry *named = (const struct wsg_range_entry *)entry;
    if (entry->type == WSG_ENTRY_WATCH && !collator->pending)
        collator->pending = wsg_pending_create(&collator->dictionary);
    if (collator->pending)
        wsg_pending_follow(collator->pending, &collator->ranges, thread, entry);
    switch (entry->type) {
    case WSG_ENTRY_WATCH:
    case WSG_ENTRY_WATCH_END:
        break;
    case WSG_ENTRY_FRAME:
    case WSG_ENTRY_STACK:
    case WSG_ENTRY_OPERATOR:
    case WSG_ENTRY_FORWARD:
        wsg_origins_follow(&collator->origins, thread, entry);
        break;
    case WSG_ENTRY_ENTER:
        wsg_launches_enter(&collator->launches, thread, (const struct wsg_call_entry *)entry,
                           wsg_ranges_place(&collator->ranges, thread), wsg_origins_take(&collator->origins, thread));
        break;
    case WSG_ENTRY_WAIT:
        wsg_gpu_rows_add_wait(&collator->gpu_rows, thread, (const struct wsg_wait_entry *)entry);
        break;
    case WSG_ENTRY_LEAVE:
        wsg_launches_leave(&collator->launches, thread, (const struct wsg_call_entry *)entry);
        break;
    case WSG_ENTRY_NODE:
        if (entry->detail == WSG_NODE_CREATED)
            wsg_launches_capture(&collator->launches, thread);
        wsg_node_names_follow(&collator->node_names, (const struct wsg_node_entry *)entry,
                              (struct wsg_node_name){wsg_ranges_place(&collator->ranges, thread).region,
                                                     wsg_origins_take(&collator->origins, thread)});
        break;
    case WSG_ENTRY_MEMORY:
        follow_memory(collator, thread, (const struct wsg_memory_entry *)entry);
        break;
    case WSG_ENTRY_NODE_NAME:
        name_node(collator, named);
        break;
    case WSG_ENTRY_THREAD_NAME:
        name_thread(collator, named->id, (struct wsg_text){named->text, named->name_bytes}, true);
        break;
    default:
        if (entry->type == WSG_ENTRY_GAP) {
            wsg_launches_lose_thread(&collator->launches, thread);
            wsg_origins_take(&collator->origins, thread); /* it was that of an entry that was dropped */
        }
        wsg_ranges_follow(&collator->ranges, thread, entry);
    }
    if (wsg_dictionary_sweep_due(&collator->dictionary))
        wsg_collator_sweep(collator);
}

static void on_dropped(void *context, enum wsg_kind kind, uint64_t count)
{
    struct wsg_collator *collator = context;
    if (count)
        wsg_outbox_add_loss(&collator->outbox, WSG_LOST_BUFFERS_FULL, kind, count, collator->earlier_read_ns,
                            collator->read_ns);
}

static void report_losses(struct wsg_collator *collator, const struct wsg_tracer_losses *losses)
{
    for (enum wsg_kind kind = WSG_KIND_WORK; kind < WSG_KIND_COUNT; kind++)
        on_dropped(collator, kind, losses->discarded[kind]);
    on_dropped(collator, WSG_KIND_NONE, losses->dropped);
    on_dropped(collator, WSG_KIND_RANGE, collator->ranges.lost);
    on_dropped(collator, WSG_KIND_CALL, collator->launches.lost);
    on_dropped(collator, WSG_KIND_ALLOCATION, collator->allocations.lost);
    collator->ranges.lost = collator->launches.lost = collator->allocations.lost = 0;
    collator->lost_records += losses->discarded[WSG_KIND_WORK] + losses->dropped;
    collator->unreadable |= losses->unreadable;
    if (losses->unreadable)
        wsg_outbox_add_loss(&collator->outbox, WSG_LOST_TRACER_FAILED, WSG_KIND_NONE, 0, collator->earlier_read_ns,
                            collator->read_ns);
}

static void on_record(void *context, struct wsg_record *record)
{
    struct wsg_collator *collator = context;
    if (collator->pending)
        wsg_pending_answer(collator->pending, record, collator->read_ns);
    wsg_gpu_rows_add(&collator->gpu_rows, record);
}

void wsg_collator_read(struct wsg_collator *collator, bool forced)
{
    static const struct wsg_journal_reader reader = {on_thread_began, on_entry, on_thread_ended, on_dropped};
    struct wsg_tracer_losses losses;
    wsg_vendor()->take();
    collator->earlier_read_ns = collator->read_ns;
    collator->read_ns = collator->gpu_rows.now_ns = wsg_now_ns();
    collator->gpu_rows.forced = forced;
    wsg_journal_read(&reader, collator, forced);
    wsg_vendor()->read(on_record, collator, &losses);
    report_losses(collator, &losses);
    wsg_launches_age(&collator->launches, collator->read_ns, false);
    wsg_outbox_flush(&collator->outbox);
}

uint64_t wsg_collator_tidy(struct wsg_collator *collator)
{
    wsg_launches_age(&collator->launches, collator->read_ns, true);
    wsg_node_names_age(&collator->node_names, collator->read_ns, collator->launches.owed_since_ns);
    if (wsg_dictionary_sweep_due(&collator->dictionary))
        wsg_collator_sweep(collator);
    uint64_t ranges_ns = wsg_ranges_oldest_ns(&collator->ranges),
             calls_ns = wsg_launches_oldest_ns(&collator->launches);
    uint64_t oldest_ns = WSG_MIN(collator->read_ns, WSG_MIN(ranges_ns, calls_ns));
    return oldest_ns - WSG_MIN(oldest_ns, HORIZON_SLACK_NS);
}

void wsg_collator_redefine(struct wsg_collator *collator)
{
    wsg_dictionary_redefine(&collator->dictionary);
    wsg_gpu_rows_redefine(&collator->gpu_rows);
    uint64_t thread;
    const uint64_t *name;
    for (size_t cursor = 0; (name = wsg_map_next(&collator->thread_names, &cursor, &thread));)
        define_thread(collator, thread, *name);
    wsg_allocations_restate(&collator->allocations, collator->read_ns);
}

static bool listened(struct wsg_observer *observer, uint64_t from_ns, uint64_t to_ns)
{
    bool hit;
    wsg_windows_test(&observer->windows, &from_ns, &to_ns, 1, &hit);
    return hit;
}

struct wsg_unanswered wsg_collator_missing(const struct wsg_collator *collator, struct wsg_observer *observer)
{
    /* Those given up are one sum, so they count as a whole or not at all; and with them, all that explains them. */
    struct wsg_unanswered given_up = collator->launches.given_up;
    uint64_t lost = collator->lost_records;
    if (!listened(observer, given_up.first_ns, given_up.last_ns)) {
        given_up = (struct wsg_unanswered){0};
        lost -= observer->lost_before;
    }
    struct wsg_unanswered missing = wsg_launches_unanswered(&collator->launches, &observer->windows, given_up);
    uint64_t late = WSG_MIN(collator->gpu_rows.orphans, given_up.kernels);
    missing.kernels -= WSG_MIN(missing.kernels, late + lost);
    bool silence = collator->gpu_rows.latest_launch_ns < missing.first_ns;
    if (lost || !(missing.kernels || silence || wsg_vendor()->held_records()))
        missing.graphs = 0;
    return missing;
}

bool wsg_collator_replay_in_doubt(const struct wsg_collator *collator, struct wsg_observer *observer)
{
    uint64_t finishing_ns = observer->finishing_ns, replay_ns = collator->gpu_rows.latest_replay_ns;
    bool later_work_held =
        collator->gpu_rows.latest_launch_ns < finishing_ns && finishing_ns < collator->launches.last_owed_ns;
    return later_work_held && wsg_vendor()->held_records() && listened(observer, replay_ns, replay_ns);
}

void wsg_collator_rest(struct wsg_collator *collator)
{
    wsg_ranges_clear(&collator->ranges);
    wsg_launches_clear(&collator->launches);
    wsg_allocations_clear(&collator->allocations);
    collator->lost_records = collator->missed_told = collator->gpu_rows.orphans = collator->gpu_rows.unfinished = 0;
    collator->gap_told = collator->unreadable = false;
}
