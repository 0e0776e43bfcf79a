/*
 * Most rows are compute kernels that follow another and were queued in time. This does for a run of
 * those what sweep.c does for any row.
 */
#include "analysis/idle/sweep.h"
#include "analysis/tally.h"

/* Counts the gap between the two, if any. Returns false instead if it is not plain, or its place is new. */
static inline bool add_plain_gap(struct wsg_sweep_result *result, size_t index, const struct wsg_piece_of_work *last,
                                 const struct wsg_piece_of_work *next, uint64_t region)
{
    if (next->start_ns <= last->end_ns)
        return true;
    if (!wsg_plainly_queued(last, next))
        return false;
    const uint64_t ns = next->start_ns - last->end_ns;
    const struct wsg_gap_sum sum = {1, ns, 0, ns, last->end_ns};
    const enum wsg_cause cause = wsg_crossed(last, next) ? WSG_IDLE_STREAM_WAIT : WSG_IDLE_BACK_TO_BACK;
    if (result->found & WSG_WANT_PLACES) {
        const struct wsg_place_key key = {last->name, next->name, (uint32_t)index, cause, .region = (uint32_t)region};
        const uint32_t place = result->places.count ? *wsg_place_slot(&result->places, key) : 0;
        if (!place)
            return false;
        wsg_gap_sum_add(&result->places.items[place - 1].sum, sum);
    }
    wsg_gap_sum_add(&result->causes[index][cause], sum);
    return true;
}

/* For a run of rows that do the same to every union: that of compute, which reaches as far as any. */
static void add_plain_shares(struct wsg_shares *shares, uint64_t busy_ns, uint64_t reach_ns)
{
    struct wsg_cover *const covers[] = {&shares->compute, &shares->all_compute, &shares->all_compute_and_communication,
                                        &shares->all_kernels, &shares->all_kernels_and_copies};
    for (size_t i = 0; i < WSG_COUNT_OF(covers); i++)
        *covers[i] = (struct wsg_cover){covers[i]->ns + busy_ns, reach_ns};
    shares->idle_ns += reach_ns - shares->last_ns - busy_ns;
    shares->last_ns = shares->all_last_ns = reach_ns;
}

int wsg_sweep_plain_rows(struct sweep *sweep, size_t stream, const struct wsg_batch *batch, size_t *at)
{
    const uint64_t *const *column = batch->column;
    struct wsg_sweep_result *result = sweep->result;
    struct wsg_host *host = sweep->hosts[stream];
    const uint64_t device = column[WSG_WORK_DEVICE][*at];
    const size_t index = wsg_lane_of(sweep->study->recording, stream, device);
    struct wsg_intervals *blind = &result->blind.lanes[index];
    struct wsg_piece_of_work last = sweep->lanes[index].last;
    if (!last.end_ns || result->shares[index].compute.reach_ns != last.end_ns)
        return 0;
    uint64_t busy_ns = 0;
    int status = 0;
    size_t row = *at;
    for (; row < batch->rows && status == 0; row++) {
        struct wsg_piece_of_work work = {column[WSG_START][row], column[WSG_END][row],
                                         .name = column[WSG_WORK_NAME][row], .stream = stream};
        if ((column[WSG_FLAGS][row] & WSG_UNTIMED) | (column[WSG_WORK_TYPE][row] ^ WSG_KERNEL) |
                (column[WSG_WORK_DEVICE][row] ^ device) | (sweep->sorts[work.name] ^ COMPUTE) ||
            (blind->count && work.start_ns > last.end_ns && wsg_intervals_overlap(blind, last.end_ns, work.start_ns)))
            break;
        if (host) {
            const struct wsg_queue_key key = {stream, device, column[WSG_WORK_STREAM][row]};
            work.launched_ns = column[WSG_WORK_LAUNCHED][row];
            work.call = column[WSG_WORK_CALL][row];
            if (work.launched_ns > work.start_ns || !queue_of(sweep, key, &work.queue))
                break;
            if (result->found & WSG_WANT_CAUSES &&
                !add_plain_gap(result, index, &last, &work, column[WSG_WORK_REGION][row]))
                break;
            if (result->found & WSG_WANT_LAUNCHES || host->has_waits)
                status = add_launch(sweep, host, key, &work, blind);
        }
        if (work.end_ns >= last.end_ns) {
            busy_ns += work.end_ns - WSG_MAX(work.start_ns, last.end_ns);
            last = work;
        }
    }
    add_plain_shares(&result->shares[index], busy_ns, last.end_ns);
    sweep->lanes[index].last = last;
    *at = row;
    return status;
}
