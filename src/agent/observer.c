#include "agent/observer.h"

#include "agent/draws.h"
#include "base/array.h"
#include "base/clock.h"

/* The body of a conditional node may have no launch. If it starts while a stop waits, its replay came before that. */
static uint64_t guess_launch(const struct wsg_observer *observer, const struct wsg_batch *batch, size_t row)
{
    uint64_t start_ns = batch->column[WSG_START][row], finishing_ns = observer->finishing_ns;
    bool in_graph = batch->kind == WSG_KIND_WORK && batch->column[WSG_WORK_GRAPH][row];
    return in_graph && finishing_ns ? WSG_MIN(start_ns, finishing_ns) : start_ns;
}

/* What was traced for others would be counted twice, since the draws stand for it. */
static void keep_drawn(const struct wsg_batch *batch, bool *chosen)
{
    bool is_work = batch->kind == WSG_KIND_WORK, drawn[WSG_OUTBOX_ROWS];
    if (!is_work)
        wsg_windows_test(wsg_draws_windows(), batch->column[WSG_START], batch->column[WSG_START], batch->rows, drawn);
    for (size_t i = 0; i < batch->rows; i++)
        chosen[i] &= is_work ? batch->column[WSG_WORK_DRAW][i] != 0 : drawn[i];
}

static void choose(struct wsg_observer *observer, const struct wsg_batch *batch, bool *chosen)
{
    if (batch->kind == WSG_KIND_RANGE || batch->kind == WSG_KIND_LOSS || batch->kind == WSG_KIND_DRAW) {
        wsg_windows_test(&observer->windows, batch->column[WSG_START], batch->column[WSG_END], batch->rows, chosen);
        for (size_t i = 0; batch->kind == WSG_KIND_LOSS && i < batch->rows; i++)
            if (batch->column[WSG_LOSS_KIND][i] == WSG_KIND_STALL)
                chosen[i] = observer->samples_pcs;
            else if (batch->column[WSG_LOSS_KIND][i] == WSG_KIND_ALLOCATION)
                chosen[i] = observer->wants_memory;
        return;
    }
    /* Work belongs to the moment of its launch. A row with no time at all goes to all who ever listened. */
    bool is_work = batch->kind == WSG_KIND_WORK;
    uint64_t from_ns[WSG_OUTBOX_ROWS] = {0}, to_ns[WSG_OUTBOX_ROWS] = {0};
    for (size_t i = 0; i < batch->rows; i++) {
        from_ns[i] = is_work ? batch->column[WSG_WORK_LAUNCHED][i] : 0;
        if (!from_ns[i] && !(batch->column[WSG_FLAGS][i] & WSG_UNTIMED))
            from_ns[i] = guess_launch(observer, batch, i);
        to_ns[i] = from_ns[i] ? from_ns[i] : UINT64_MAX;
    }
    wsg_windows_test(&observer->windows, from_ns, to_ns, batch->rows, chosen);
    for (size_t i = 0; is_work && i < batch->rows; i++)
        chosen[i] &= (observer->wants & wsg_trace_kind_of(batch->column[WSG_WORK_TYPE][i])) != 0;
    if (observer->budget > 0)
        keep_drawn(batch, chosen);
}

static void take(struct wsg_observer *observer, const struct wsg_batch *batch, const struct wsg_dictionary *names)
{
    if (batch->kind == WSG_KIND_WORK)
        observer->last_work_ns = wsg_now_ns();
    observer->calls->take(observer, batch, names);
}

void wsg_observer_offer(struct wsg_observer *observer, const struct wsg_batch *batch,
                        const struct wsg_dictionary *names)
{
    if (!observer->calls->take)
        return;
    if (!wsg_kind_is_event(batch->kind) || batch->kind == WSG_KIND_STALL || batch->kind == WSG_KIND_STALL_TOTAL) {
        if (!wsg_kind_is_event(batch->kind) || observer->samples_pcs)
            take(observer, batch, names);
        return;
    }
    if (batch->kind == WSG_KIND_ALLOCATION) {
        if (observer->wants_memory)
            take(observer, batch, names);
        return;
    }
    if (batch->kind != WSG_KIND_WORK && batch->kind != WSG_KIND_LOSS && !(observer->wants & WSG_TRACE_HOST))
        return;
    if (batch->kind == WSG_KIND_DRAW && !(observer->budget > 0))
        return;
    static const uint64_t zeroes[WSG_OUTBOX_ROWS];
    bool chosen[WSG_OUTBOX_ROWS];
    choose(observer, batch, chosen);
    for (size_t first = 0, end; first < batch->rows; first = end + 1) {
        for (end = first; end < batch->rows && chosen[end];)
            end++;
        if (end == first)
            continue;
        struct wsg_batch run = {.kind = batch->kind, .rows = end - first};
        for (size_t column = 0; column < wsg_outbox_columns(batch->kind); column++)
            run.column[column] = batch->column[column] + first;
        if (batch->kind == WSG_KIND_WORK && !(observer->budget > 0))
            run.column[WSG_WORK_DRAW] = run.column[WSG_WORK_WEIGHT] = zeroes;
        for (size_t column = WSG_WORK_STACK;
             batch->kind == WSG_KIND_WORK && !observer->stacks && column <= WSG_WORK_SHAPES; column++)
            run.column[column] = zeroes;
        if (batch->kind == WSG_KIND_CALL && !observer->stacks)
            run.column[WSG_CALL_STACK] = zeroes;
        take(observer, &run, names);
    }
}
