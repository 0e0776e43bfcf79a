/* Adds a process's work, calls and ranges to the sums of the steps in which they were launched. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/intervals.h"
#include "analysis/steps/items.h"
#include "format/draws.h"

struct adder {
    struct wsg_item_namer namer;
    const struct wsg_steps *steps;
    const uint8_t *groups;
    struct wsg_filter filter; /* without its time, which chose the steps */
    const struct wsg_stream *stream;
    bool weighing;
    size_t near;
    uint64_t reach_ns;
    uint64_t latency_ns; /* the least so far, from a launch to its work */
};

enum { LONGEST_LATENCY_NS = 100000, PROMPT_LATENCIES = 4 };

/* A step's work is over before that of several later ones begins, so few steps need be open for their squares. */
static void add(const struct adder *adder, size_t place, size_t step, double ns, double count)
{
    struct wsg_step_item *item = wsg_item_at(&adder->namer, place);
    item->ns[adder->groups[step]] += ns;
    item->count[adder->groups[step]] += count;
    size_t slot = step % WSG_OPEN_STEPS;
    double before = item->open[slot].step == step ? item->open[slot].ns : 0;
    item->squares += ns * (2 * before + ns);
    item->open[slot].step = step;
    item->open[slot].ns = before + ns;
}

static bool has_work(const struct adder *adder, size_t step)
{
    return step != WSG_NO_STEP && adder->groups[step] != WSG_NO_GROUP &&
           (adder->weighing || adder->steps->items[step].seen);
}

static double ns_of(const struct wsg_batch *batch, size_t row)
{
    const uint64_t *const *column = batch->column;
    return column[WSG_FLAGS][row] & WSG_UNTIMED ? 0 : (double)(column[WSG_END][row] - column[WSG_START][row]);
}

/*
 * The GPU waited for the host if the work after a gap was launched within it, or started as promptly as any does. Where
 * launch times are unknown, any gap may be such a wait.
 */
static void add_gap(struct adder *adder, const struct wsg_batch *batch, size_t row, size_t index)
{
    const struct wsg_step *step = has_work(adder, index) ? &adder->steps->items[index] : NULL;
    uint64_t start_ns = batch->column[WSG_START][row];
    uint64_t from_ns = WSG_MAX(adder->reach_ns, step ? step->start_ns : 0);
    uint64_t launched_ns = batch->column[WSG_WORK_LAUNCHED][row],
             latency_ns = start_ns - WSG_MIN(launched_ns, start_ns);
    adder->latency_ns = latency_ns ? WSG_MIN(adder->latency_ns, latency_ns) : adder->latency_ns;
    if (step && step->seen && step->timed && start_ns > from_ns &&
        (!launched_ns || launched_ns >= adder->reach_ns || latency_ns <= PROMPT_LATENCIES * adder->latency_ns))
        add(adder, WSG_TOTAL_STARVED, index, (double)(start_ns - from_ns), 0);
    adder->reach_ns = WSG_MAX(adder->reach_ns, batch->column[WSG_END][row]);
}

static void add_piece(struct adder *adder, const struct wsg_batch *batch, size_t row, size_t step)
{
    const uint64_t *const *column = batch->column;
    uint64_t type = WSG_MIN(column[WSG_WORK_TYPE][row], WSG_COPY_OTHER);
    double weight = adder->weighing ? wsg_weight_of(column[WSG_WORK_WEIGHT][row]) : 1, ns = weight * ns_of(batch, row);
    bool pageable = type > WSG_MEMSET && (column[WSG_WORK_SOURCE_MEMORY][row] == WSG_MEMORY_PAGEABLE ||
                                          column[WSG_WORK_TARGET_MEMORY][row] == WSG_MEMORY_PAGEABLE);
    size_t own = wsg_item_of_work(&adder->namer, type, type == WSG_KERNEL ? column[WSG_WORK_NAME][row] : pageable);
    size_t region = wsg_item_of_region(&adder->namer, WSG_ITEM_REGION, column[WSG_WORK_REGION][row]);
    size_t total = type == WSG_KERNEL ? WSG_TOTAL_KERNELS : type == WSG_MEMSET ? WSG_TOTAL_MEMSETS : WSG_TOTAL_COPIES;
    const size_t places[] = {WSG_TOTAL_WORK, total, pageable ? WSG_TOTAL_PAGEABLE : 0, own, region};
    double waiting_ns = wsg_item_at(&adder->namer, own)->waits ? ns : 0;
    for (size_t i = 0; i < WSG_COUNT_OF(places); i++) {
        for (size_t place = places[i]; place; place = wsg_item_at(&adder->namer, place)->parent) {
            add(adder, place, step, ns, weight);
            wsg_item_at(&adder->namer, place)->waiting_ns += waiting_ns;
        }
    }
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct adder *adder = context;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t step = wsg_step_of_work(adder->steps, batch, row, &adder->near);
        if (!wsg_filter_keeps_device(&adder->filter, batch->column[WSG_WORK_DEVICE][row]))
            continue;
        if (!(batch->column[WSG_FLAGS][row] & WSG_UNTIMED))
            add_gap(adder, batch, row, step);
        if (has_work(adder, step) && (!adder->filter.active || wsg_filter_keeps_work(&adder->filter, batch, row)))
            add_piece(adder, batch, row, step);
    }
    return adder->namer.out_of_memory ? -ENOMEM : 0;
}

static size_t total_of_call(uint64_t call_class)
{
    switch (call_class) {
    case WSG_CALL_LAUNCH:
    case WSG_CALL_GRAPH_LAUNCH:
        return WSG_TOTAL_LAUNCHES;
    case WSG_CALL_SYNCHRONIZE:
        return WSG_TOTAL_SYNCHRONISATIONS;
    case WSG_CALL_ALLOCATE:
    case WSG_CALL_FREE:
        return WSG_TOTAL_ALLOCATIONS;
    default:
        return 0;
    }
}

static int add_calls(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct adder *adder = context;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t step = wsg_step_at(adder->steps, column[WSG_START][row], &adder->near);
        if (!has_work(adder, step) || column[WSG_FLAGS][row] & (WSG_UNTIMED | WSG_CAPTURED))
            continue;
        const struct wsg_draw *draw = adder->weighing ? wsg_draw_by_time(adder->stream, column[WSG_START][row]) : NULL;
        double weight = draw ? draw->weight : 1;
        const size_t places[] = {
            total_of_call(column[WSG_CALL_CLASS][row]),
            wsg_item_of_call(&adder->namer, column[WSG_CALL_NAME][row], column[WSG_CALL_CLASS][row])};
        for (size_t i = 0; i < WSG_COUNT_OF(places); i++)
            if (places[i])
                add(adder, places[i], step, weight * ns_of(batch, row), weight);
    }
    return adder->namer.out_of_memory ? -ENOMEM : 0;
}

/* A range that outlasts the step in which it began, such as an epoch, is no part of it. */
static int add_ranges(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct adder *adder = context;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows && !adder->filter.names; row++) {
        size_t step = wsg_step_at(adder->steps, column[WSG_START][row], &adder->near);
        if (step == WSG_NO_STEP || adder->groups[step] == WSG_NO_GROUP ||
            column[WSG_FLAGS][row] & (WSG_UNTIMED | WSG_MARK))
            continue;
        bool outlasts =
            step + 1 < adder->steps->count && column[WSG_END][row] >= adder->steps->items[step + 1].launch_end_ns;
        size_t place = outlasts ? 0 : wsg_item_of_region(&adder->namer, WSG_ITEM_HOST, column[WSG_RANGE_REGION][row]);
        if (place)
            add(adder, place, step, ns_of(batch, row), 1);
    }
    return adder->namer.out_of_memory ? -ENOMEM : 0;
}

static void add_steps(struct adder *adder)
{
    struct wsg_step_sums *sums = adder->namer.sums;
    for (size_t i = 0; i < adder->steps->count; i++) {
        const struct wsg_step *step = &adder->steps->items[i];
        if (adder->groups[i] == WSG_NO_GROUP)
            continue;
        const bool known[WSG_BASES] = {[WSG_OF_ALL] = true,
                                       [WSG_OF_TIMED] = step->timed,
                                       [WSG_OF_SEEN] = step->seen,
                                       [WSG_OF_TIMED_AND_SEEN] = step->timed && step->seen,
                                       [WSG_OF_WORK] = has_work(adder, i),
                                       [WSG_OF_CALLS] = has_work(adder, i) && adder->stream->rows[WSG_KIND_CALL]};
        for (size_t basis = 0; basis < WSG_BASES; basis++)
            sums->steps[basis][adder->groups[i]] += known[basis];
        add(adder, WSG_TOTAL_STEP, i, step->timed ? (double)wsg_step_duration(step) : 0, 0);
        add(adder, WSG_TOTAL_BUSY, i, step->seen ? (double)step->busy_ns : 0, 0);
        add(adder, WSG_TOTAL_IDLE, i, step->timed && step->seen ? (double)step->idle_ns : 0, 0);
    }
}

int wsg_step_sums_add(struct wsg_step_sums *sums, const struct wsg_study *study, const struct wsg_steps *steps,
                      const uint8_t *groups, struct wsg_error *error)
{
    struct adder adder = {.namer = {sums, study->names, steps, WSG_MAP_OF(uint32_t), false},
                          .steps = steps,
                          .groups = groups,
                          .filter = *study->filter,
                          .stream = &study->recording->streams[steps->stream],
                          .near = WSG_NO_STEP,
                          .latency_ns = LONGEST_LATENCY_NS};
    adder.filter.timed = false;
    adder.filter.from_ns = 0;
    adder.filter.to_ns = UINT64_MAX;
    /* Other steps than those of ranges are known only within draws, so there are no unseen ones to stand for. */
    adder.weighing = sums->weighing && adder.stream->thinned &&
                     (steps->source == WSG_STEPS_BY_REGION || steps->source == WSG_NO_STEPS);
    sums->estimated |= adder.weighing;
    for (size_t i = 0; i < sums->items.count; i++)
        memset(wsg_item_at(&adder.namer, i)->open, 0, sizeof wsg_item_at(&adder.namer, i)->open);
    add_steps(&adder);
    const struct wsg_scan scans[] = {
        {.kind = WSG_KIND_WORK,
         .columns = WSG_FILTER_WORK_READS | WSG_COLUMN_BIT(WSG_WORK_LAUNCHED) | WSG_COLUMN_BIT(WSG_WORK_WEIGHT) |
                    WSG_COLUMN_BIT(WSG_WORK_SOURCE_MEMORY) | WSG_COLUMN_BIT(WSG_WORK_TARGET_MEMORY),
         .visit = add_work},
        {.kind = WSG_KIND_CALL,
         .columns = WSG_COLUMN_BIT(WSG_CALL_NAME) | WSG_COLUMN_BIT(WSG_CALL_CLASS),
         .visit = add_calls},
        {.kind = WSG_KIND_RANGE, .columns = WSG_COLUMN_BIT(WSG_RANGE_REGION), .visit = add_ranges},
    };
    bool *streams = calloc(study->recording->stream_count, sizeof *streams);
    int result = streams ? 0 : -ENOMEM;
    for (size_t i = 0; i < WSG_COUNT_OF(scans) && result == 0; i++) {
        struct wsg_scan scan = scans[i];
        streams[steps->stream] = scan.ordered = true;
        scan.streams = streams;
        scan.context = &adder;
        /* Gaps lie between all work, also that which the filter leaves out. */
        result = scan.kind == WSG_KIND_WORK ? wsg_recording_scan(study->recording, &scan, error)
                                            : wsg_filter_scan(&adder.filter, study->recording, &scan, error);
    }
    free(streams);
    wsg_map_free(&adder.namer.known);
    return result;
}
