#include "agent/launches.h"

#include <string.h>

#include "agent/vendor.h"
#include "base/array.h"
#include "base/clock.h"

enum {
    DEEPEST_CALLS = 3,
    /* A replay or a copy may have any number of records, so its call is kept for this long, or this many calls. */
    KEPT_SECONDS = 60,
    KEPT_CALLS = 1 << 14,
    KEPT_OWED_CALLS = 1 << 16, /* besides those whose records CUPTI may be holding */
    LEAST_AGE_AT_COUNT = 2 * KEPT_CALLS,
};

struct open_calls {
    size_t count;
    struct open_call {
        uint32_t correlation;
        uint64_t row[WSG_CALL_COLUMNS];
    } calls[DEEPEST_CALLS];
};

void wsg_launches_init(struct wsg_launches *launches, struct wsg_dictionary *dictionary)
{
    *launches = (struct wsg_launches){.dictionary = dictionary,
                                      .open = WSG_MAP_OF(struct open_calls),
                                      .waiting = WSG_MAP_OF(struct wsg_launch),
                                      .age_at_count = LEAST_AGE_AT_COUNT};
}

static bool puts_work(uint64_t call_class)
{
    return call_class == WSG_CALL_LAUNCH || call_class == WSG_CALL_GRAPH_LAUNCH || call_class == WSG_CALL_COPY ||
           call_class == WSG_CALL_MEMSET;
}

void wsg_launches_enter(struct wsg_launches *launches, uint32_t thread, const struct wsg_call_entry *entry,
                        struct wsg_place place, struct wsg_origin origin)
{
    const struct wsg_listed_call *listed = wsg_vendor()->call(entry->entry.detail);
    uint64_t *name = &launches->names[entry->entry.detail];
    if (!*name)
        *name = wsg_dictionary_string(launches->dictionary, listed->name, strlen(listed->name));
    struct open_calls *open = wsg_map_put(&launches->open, thread);
    if (!open || open->count == DEEPEST_CALLS) {
        launches->lost++;
        if (!open)
            return;
        memmove(open->calls, open->calls + 1, --open->count * sizeof *open->calls);
    }
    uint64_t start_ns = entry->entry.time_ns;
    open->calls[open->count++] = (struct open_call){entry->correlation,
                                                    {[WSG_START] = start_ns,
                                                     [WSG_FLAGS] = place.inferred ? WSG_INFERRED : 0,
                                                     [WSG_CALL_ID] = ++launches->last_call,
                                                     [WSG_CALL_NAME] = *name,
                                                     [WSG_CALL_CLASS] = listed->call_class,
                                                     [WSG_CALL_THREAD] = thread,
                                                     [WSG_CALL_REGION] = place.region,
                                                     [WSG_CALL_STACK] = origin.stack}};
    if (!puts_work(listed->call_class))
        return;
    struct wsg_launch *launch = wsg_map_put(&launches->waiting, entry->correlation);
    if (launch)
        *launch = (struct wsg_launch){.start_ns = start_ns,
                                      .call = launches->last_call,
                                      .region = place.region,
                                      .origin = origin,
                                      .seen_s = (uint32_t)(start_ns / WSG_SECOND_NS),
                                      .draw = entry->draw,
                                      .call_class = listed->call_class,
                                      .inferred = place.inferred};
}

void wsg_launches_leave(struct wsg_launches *launches, uint32_t thread, const struct wsg_call_entry *entry)
{
    struct open_calls *open = wsg_map_get(&launches->open, thread);
    if (!open || !open->count || open->calls[open->count - 1].correlation != entry->correlation)
        return;
    uint64_t *row = open->calls[--open->count].row;
    row[WSG_END] = entry->entry.time_ns;
    row[WSG_FLAGS] |= entry->entry.detail & WSG_LEAVE_FAILED ? WSG_FAILED : 0;
    if (row[WSG_FLAGS] & (WSG_FAILED | WSG_CAPTURED)) {
        wsg_map_remove(&launches->waiting, entry->correlation);
    } else if (puts_work(row[WSG_CALL_CLASS])) {
        row[WSG_FLAGS] |= WSG_LAUNCHES;
        struct wsg_launch *launch = wsg_map_get(&launches->waiting, entry->correlation);
        /* A copy or memset of no bytes has no record, so those are never owed one. */
        if (launch && (launch->call_class == WSG_CALL_LAUNCH || launch->call_class == WSG_CALL_GRAPH_LAUNCH))
            launch->owed = entry->entry.detail & WSG_LEAVE_KERNELS_TRACED;
        if (launch && launch->owed)
            launches->last_owed_ns = WSG_MAX(launches->last_owed_ns, launch->start_ns);
    }
    wsg_outbox_add(launches->dictionary->outbox, WSG_KIND_CALL, row);
}

uint64_t *wsg_launches_current(struct wsg_launches *launches, uint32_t thread)
{
    struct open_calls *open = wsg_map_get(&launches->open, thread);
    return open && open->count ? open->calls[open->count - 1].row : NULL;
}

void wsg_launches_capture(struct wsg_launches *launches, uint32_t thread)
{
    uint64_t *row = wsg_launches_current(launches, thread);
    if (row)
        row[WSG_FLAGS] |= WSG_CAPTURED;
}

void wsg_launches_lose_thread(struct wsg_launches *launches, uint32_t thread)
{
    const struct open_calls *open = wsg_map_get(&launches->open, thread);
    launches->lost += open ? open->count : 0;
    wsg_map_remove(&launches->open, thread);
}

struct wsg_launch wsg_launches_answer(struct wsg_launches *launches, uint32_t correlation, uint64_t now_ns)
{
    struct wsg_launch *launch = correlation ? wsg_map_get(&launches->waiting, correlation) : NULL;
    if (!launch)
        return (struct wsg_launch){0};
    struct wsg_launch before = *launch;
    launch->answered = true;
    launch->seen_s = (uint32_t)(now_ns / WSG_SECOND_NS);
    if (launch->call_class == WSG_CALL_LAUNCH)
        wsg_map_remove(&launches->waiting, correlation);
    return before;
}

static void count_unanswered(struct wsg_unanswered *sum, const struct wsg_launch *launch)
{
    sum->first_ns = sum->first_ns ? WSG_MIN(sum->first_ns, launch->start_ns) : launch->start_ns;
    sum->last_ns = WSG_MAX(sum->last_ns, launch->start_ns);
    sum->kernels += launch->call_class == WSG_CALL_LAUNCH;
    sum->graphs += launch->call_class == WSG_CALL_GRAPH_LAUNCH;
}

struct aging {
    struct wsg_launches *launches;
    uint32_t now_s;
    bool crowded;
    uint64_t kept_calls; /* unanswered ones are given up when so many later calls have been made */
};

static bool is_old(uint64_t correlation, void *value, void *context)
{
    (void)correlation;
    const struct wsg_launch *launch = value;
    struct aging *aging = context;
    struct wsg_launches *launches = aging->launches;
    uint64_t later_calls = launches->last_call - launch->call;
    if (launch->answered)
        return launch->seen_s + KEPT_SECONDS < aging->now_s || (aging->crowded && later_calls > KEPT_CALLS);
    bool old = later_calls > aging->kept_calls;
    if (old && launch->owed)
        count_unanswered(&launches->given_up, launch);
    else if (launch->owed)
        launches->owed_since_ns = WSG_MIN(launches->owed_since_ns, launch->start_ns);
    return old;
}

void wsg_launches_age(struct wsg_launches *launches, uint64_t now_ns, bool thorough)
{
    struct wsg_map *waiting = &launches->waiting;
    bool crowded = waiting->count >= launches->age_at_count;
    if (!crowded && !thorough)
        return;
    size_t plausible = KEPT_OWED_CALLS + wsg_vendor()->held_records();
    struct aging aging = {launches, (uint32_t)(now_ns / WSG_SECOND_NS), crowded,
                          waiting->count > plausible ? plausible : UINT64_MAX};
    launches->owed_since_ns = now_ns;
    wsg_map_remove_if(waiting, is_old, &aging);
    launches->age_at_count = WSG_MAX(waiting->count + WSG_MAX(KEPT_CALLS, waiting->count / 4), LEAST_AGE_AT_COUNT);
    if (waiting->capacity > 8 * launches->age_at_count)
        wsg_map_shrink(waiting);
}

struct wsg_unanswered wsg_launches_unanswered(const struct wsg_launches *launches, struct wsg_windows *windows,
                                              struct wsg_unanswered sum)
{
    const struct wsg_launch *launch;
    for (size_t cursor = 0; (launch = wsg_map_next(&launches->waiting, &cursor, NULL));) {
        bool counts = launch->owed && !launch->answered;
        if (counts)
            wsg_windows_test(windows, &launch->start_ns, &launch->start_ns, 1, &counts);
        if (counts)
            count_unanswered(&sum, launch);
    }
    return sum;
}

void wsg_launches_list_open(const struct wsg_launches *launches, uint64_t time_ns)
{
    const struct open_calls *open;
    for (size_t cursor = 0; (open = wsg_map_next(&launches->open, &cursor, NULL));) {
        for (size_t i = 0; i < open->count; i++) {
            struct open_call call = open->calls[i];
            call.row[WSG_END] = time_ns;
            call.row[WSG_FLAGS] |= WSG_UNFINISHED;
            wsg_outbox_add(launches->dictionary->outbox, WSG_KIND_CALL, call.row);
        }
    }
}

uint64_t wsg_launches_oldest_ns(const struct wsg_launches *launches)
{
    uint64_t oldest_ns = launches->given_up.first_ns ? launches->given_up.first_ns : UINT64_MAX;
    const struct open_calls *open;
    for (size_t cursor = 0; (open = wsg_map_next(&launches->open, &cursor, NULL));)
        if (open->count)
            oldest_ns = WSG_MIN(oldest_ns, open->calls[0].row[WSG_START]);
    const struct wsg_launch *launch;
    for (size_t cursor = 0; (launch = wsg_map_next(&launches->waiting, &cursor, NULL));)
        oldest_ns = WSG_MIN(oldest_ns, launch->start_ns);
    return oldest_ns;
}

void wsg_launches_keep_names(const struct wsg_launches *launches)
{
    for (size_t call = 0; call < WSG_TRACER_CALLS; call++)
        wsg_dictionary_keep_string(launches->dictionary, launches->names[call]);
    const struct open_calls *open;
    for (size_t cursor = 0; (open = wsg_map_next(&launches->open, &cursor, NULL));)
        for (size_t i = 0; i < open->count; i++) {
            wsg_dictionary_keep_path(launches->dictionary, open->calls[i].row[WSG_CALL_REGION]);
            wsg_dictionary_keep_frame(launches->dictionary, open->calls[i].row[WSG_CALL_STACK]);
        }
    const struct wsg_launch *launch;
    for (size_t cursor = 0; (launch = wsg_map_next(&launches->waiting, &cursor, NULL));) {
        wsg_dictionary_keep_path(launches->dictionary, launch->region);
        wsg_origin_keep_names(&launch->origin, launches->dictionary);
    }
}

void wsg_launches_clear(struct wsg_launches *launches)
{
    wsg_map_free(&launches->open);
    wsg_map_free(&launches->waiting);
    launches->given_up = (struct wsg_unanswered){0};
}
