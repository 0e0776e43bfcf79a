#include "agent/stall_tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* A training step has some 50,000 distinct rows. These only matter while the hub's thread is stalled. */
enum { MERGE_FROM_STALLS = 1 << 16, MOST_STALLS = 1 << 20, MOST_EVENTS = 1 << 16 };

enum { CUBIN, FUNCTION, DEVICE_AND_SCOPE, OFFSET_AND_REASON, KEYS };

struct wsg_stall {
    uint64_t key[KEYS];
    uint64_t samples, not_issued;
};

/* A row of totals, or of loss. */
struct wsg_stall_event {
    enum wsg_kind kind;
    uint64_t row[WSG_STALL_TOTAL_COLUMNS];
};

_Static_assert((int)WSG_LOSS_COLUMNS <= (int)WSG_STALL_TOTAL_COLUMNS, "an event holds either");

struct intake {
    struct wsg_stall_tally *tally;
    uint64_t device_and_scope;
    const char *function; /* the last one, whose name is long and comes many times over */
    uint64_t function_id;
};

static uint64_t name_id(struct wsg_stall_tally *tally, const char *bytes, size_t length)
{
    int64_t id = length ? wsg_strings_intern(&tally->names, bytes, length) : 0;
    return id < 0 ? 0 : (uint64_t)id;
}

static int compare(const void *left, const void *right)
{
    const uint64_t *a = ((const struct wsg_stall *)left)->key, *b = ((const struct wsg_stall *)right)->key;
    for (size_t i = 0; i < KEYS; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

/* In order, rows also take the least room on disk. */
static void merge(struct wsg_stall_tally *tally)
{
    if (!tally->stall_count)
        return;
    qsort(tally->stalls, tally->stall_count, sizeof *tally->stalls, compare);
    struct wsg_stall *last = tally->stalls;
    for (const struct wsg_stall *stall = last + 1; stall < tally->stalls + tally->stall_count; stall++) {
        if (compare(last, stall) != 0) {
            *++last = *stall;
        } else {
            last->samples += stall->samples;
            last->not_issued += stall->not_issued;
        }
    }
    tally->stall_count = (size_t)(last - tally->stalls) + 1;
}

static bool make_room(struct wsg_stall_tally *tally)
{
    size_t wanted = tally->stall_count + 1;
    if (wanted > tally->stall_capacity && tally->stall_count >= MERGE_FROM_STALLS) {
        if (tally->lost_rows)
            return false;
        merge(tally);
        wanted = 2 * tally->stall_count;
    }
    return wanted <= WSG_MAX(tally->stall_capacity, MOST_STALLS) &&
           WSG_RESERVE(tally->stalls, tally->stall_capacity, wanted) == 0;
}

static void take(void *context, const struct wsg_pc_sample *sample)
{
    struct intake *intake = context;
    struct wsg_stall_tally *tally = intake->tally;
    if (!make_room(tally)) {
        tally->lost_rows++;
        return;
    }
    if (sample->function != intake->function)
        intake->function_id = name_id(tally, sample->function, strlen(sample->function));
    intake->function = sample->function;
    uint64_t reason = name_id(tally, sample->reason, strlen(sample->reason));
    tally->stalls[tally->stall_count++] = (struct wsg_stall){
        {sample->cubin, intake->function_id, intake->device_and_scope, sample->offset << 32 | reason},
        sample->samples,
        sample->not_issued};
}

static struct intake intake_of(struct wsg_stall_tally *tally, struct wsg_stall_origin origin)
{
    uint64_t scope = name_id(tally, origin.scope.bytes, origin.scope.length);
    return (struct intake){.tally = tally, .device_and_scope = (uint64_t)origin.device << 32 | scope};
}

int wsg_stall_tally_fetch(struct wsg_stall_tally *tally, struct wsg_pc_session *session, struct wsg_stall_origin origin,
                          struct wsg_pc_totals *totals, struct wsg_error *error)
{
    struct intake intake = intake_of(tally, origin);
    return wsg_pc_session_fetch(session, &(struct wsg_pc_sink){take, &intake, totals}, error);
}

int wsg_stall_tally_close(struct wsg_stall_tally *tally, struct wsg_pc_session *session, struct wsg_stall_origin origin,
                          struct wsg_pc_totals *totals, struct wsg_error *error)
{
    struct intake intake = intake_of(tally, origin);
    return wsg_pc_session_close(session, &(struct wsg_pc_sink){take, &intake, totals}, error);
}

static void add_event(struct wsg_stall_tally *tally, struct wsg_stall_event event)
{
    if (tally->event_count < MOST_EVENTS &&
        WSG_RESERVE(tally->events, tally->event_capacity, tally->event_count + 1) == 0)
        tally->events[tally->event_count++] = event;
    else
        tally->lost_rows++;
}

void wsg_stall_tally_add_totals(struct wsg_stall_tally *tally, struct wsg_stall_origin origin, uint64_t start_ns,
                                uint64_t end_ns, uint64_t period_cycles, struct wsg_pc_totals totals)
{
    uint64_t scope = name_id(tally, origin.scope.bytes, origin.scope.length);
    add_event(tally, (struct wsg_stall_event){WSG_KIND_STALL_TOTAL,
                                              {[WSG_START] = start_ns,
                                               [WSG_END] = end_ns,
                                               [WSG_STALL_TOTAL_DEVICE] = origin.device,
                                               [WSG_STALL_TOTAL_SCOPE] = scope,
                                               [WSG_STALL_TOTAL_PERIOD_CYCLES] = period_cycles,
                                               [WSG_STALL_TOTAL_SAMPLES] = totals.samples,
                                               [WSG_STALL_TOTAL_DROPPED] = totals.dropped,
                                               [WSG_STALL_TOTAL_NON_USER] = totals.non_user}});
}

void wsg_stall_tally_add_gap(struct wsg_stall_tally *tally, enum wsg_loss_cause cause, uint64_t start_ns,
                             uint64_t end_ns)
{
    add_event(
        tally,
        (struct wsg_stall_event){
            WSG_KIND_LOSS,
            {[WSG_START] = start_ns, [WSG_END] = end_ns, [WSG_LOSS_CAUSE] = cause, [WSG_LOSS_KIND] = WSG_KIND_STALL}});
}

/* `last` remembers one answer. */
static uint64_t define(const struct wsg_stall_tally *tally, struct wsg_dictionary *dictionary, uint64_t name,
                       uint64_t last[2])
{
    if (name != last[0]) {
        struct wsg_text text = wsg_strings_get(&tally->names, name);
        last[0] = name;
        last[1] = wsg_dictionary_string(dictionary, text.bytes, text.length);
    }
    return last[1];
}

void wsg_stall_tally_deliver(struct wsg_stall_tally *tally, struct wsg_dictionary *dictionary, uint64_t start_ns,
                             uint64_t end_ns, void (*sampled)(uint64_t cubin))
{
    uint64_t scope[2] = {0}, function[2] = {0}, reason[2] = {0};
    merge(tally);
    for (size_t i = 0; i < tally->stall_count; i++) {
        const struct wsg_stall *stall = &tally->stalls[i];
        const uint64_t *key = stall->key;
        if (i == 0 || key[CUBIN] != stall[-1].key[CUBIN])
            sampled(key[CUBIN]);
        const uint64_t row[WSG_STALL_COLUMNS] = {
            [WSG_START] = start_ns,
            [WSG_END] = end_ns,
            [WSG_STALL_DEVICE] = key[DEVICE_AND_SCOPE] >> 32,
            [WSG_STALL_SCOPE] = define(tally, dictionary, (uint32_t)key[DEVICE_AND_SCOPE], scope),
            [WSG_STALL_CUBIN] = key[CUBIN],
            [WSG_STALL_FUNCTION] = define(tally, dictionary, key[FUNCTION], function),
            [WSG_STALL_OFFSET] = key[OFFSET_AND_REASON] >> 32,
            [WSG_STALL_REASON] = define(tally, dictionary, (uint32_t)key[OFFSET_AND_REASON], reason),
            [WSG_STALL_SAMPLES] = stall->samples,
            [WSG_STALL_NOT_ISSUED] = stall->not_issued};
        wsg_outbox_add(dictionary->outbox, WSG_KIND_STALL, row);
    }
    for (size_t i = 0; i < tally->event_count; i++) {
        struct wsg_stall_event *event = &tally->events[i];
        if (event->kind == WSG_KIND_STALL_TOTAL)
            event->row[WSG_STALL_TOTAL_SCOPE] = define(tally, dictionary, event->row[WSG_STALL_TOTAL_SCOPE], scope);
        wsg_outbox_add(dictionary->outbox, event->kind, event->row);
    }
    if (tally->lost_rows)
        wsg_outbox_add_loss(dictionary->outbox, WSG_LOST_BUFFERS_FULL, WSG_KIND_STALL, tally->lost_rows, start_ns,
                            end_ns);
    wsg_stall_tally_free(tally);
}

void wsg_stall_tally_free(struct wsg_stall_tally *tally)
{
    wsg_strings_free(&tally->names);
    free(tally->stalls);
    free(tally->events);
    *tally = (struct wsg_stall_tally){0};
}
