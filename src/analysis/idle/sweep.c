/*
 * Goes through all work once, in order. A gap is one in all of a GPU's work and has its causes in what came before, so
 * the filters choose only what is counted.
 */
#include <stdlib.h>

#include "analysis/communication.h"
#include "analysis/idle/sweep.h"
#include "analysis/tally.h"

static inline void cover(struct wsg_cover *cover, struct wsg_interval time)
{
    cover->ns += wsg_union_extend(&cover->reach_ns, time.start_ns, time.end_ns);
}

static inline enum sort sort_of(struct sweep *sweep, uint64_t type, uint64_t name)
{
    if (type != WSG_KERNEL)
        return COPY;
    if (sweep->sorts[name] == UNSORTED)
        sweep->sorts[name] = wsg_is_communication(wsg_strings_get(&sweep->study->recording->strings, name).bytes)
                                 ? COMMUNICATION
                                 : COMPUTE;
    return sweep->sorts[name];
}

static inline void add_share(struct wsg_shares *shares, enum sort sort, bool kept, struct wsg_interval time)
{
    if (kept) {
        shares->first_ns = shares->first_ns ? shares->first_ns : time.start_ns;
        shares->last_ns = WSG_MAX(shares->last_ns, time.end_ns);
        cover(sort == COMPUTE ? &shares->compute : sort == COPY ? &shares->copies : &shares->communication, time);
    } else {
        shares->sifted = true;
    }
    if (sort == COMPUTE)
        cover(&shares->all_compute, time);
    if (sort == COMPUTE || (sort == COMMUNICATION && kept))
        cover(&shares->all_compute_and_communication, time);
    if (sort != COPY)
        cover(&shares->all_kernels, time);
    if (sort != COPY || kept)
        cover(&shares->all_kernels_and_copies, time);
}

/* `counted` is whether the filters keep the gap before the work, if there is one. */
static inline int add_causes(struct sweep *sweep, struct wsg_host *host, size_t index,
                             const struct wsg_piece_of_work *work, const struct wsg_batch *batch, size_t row,
                             bool counted)
{
    struct wsg_sweep_result *result = sweep->result;
    struct wsg_lane *lane = &sweep->lanes[index];
    if (work->name >> 32 >= WSG_COPY_HTOD)
        wsg_host_add_copy(host, work, batch->column[WSG_WORK_SOURCE_MEMORY][row]);
    if (!lane->last.end_ns || work->start_ns <= lane->last.end_ns)
        return 0;
    struct wsg_gap gap;
    gap.start_ns = lane->last.end_ns;
    gap.place = (struct wsg_place_key){lane->last.name, work->name, (uint32_t)index,
                                       .region = (uint32_t)batch->column[WSG_WORK_REGION][row]};
    gap.causes = 0;
    wsg_gap_blame(&gap, host, lane, work, &result->blind.lanes[index], counted && result->found & WSG_WANT_PLACES);
    if (!counted)
        return 0;
    const int status = wsg_gap_note_startup(&gap, work->start_ns, host, &sweep->startups[host->stream]);
    return status < 0 ? status : wsg_gap_count(result, &gap);
}

static inline int add_row(struct sweep *sweep, size_t stream, const struct wsg_batch *batch, size_t row)
{
    const struct wsg_filter *filter = sweep->study->filter;
    const uint64_t *const *column = batch->column;
    const uint64_t device = column[WSG_WORK_DEVICE][row];
    if (!wsg_filter_keeps_device(filter, device))
        return 0;
    const size_t index = wsg_lane_of(sweep->study->recording, stream, device);
    struct wsg_shares *shares = &sweep->result->shares[index];
    struct wsg_intervals *blind = &sweep->result->blind.lanes[index];
    struct wsg_lane *lane = &sweep->lanes[index];
    const bool kept =
        !filter->active || (wsg_filter_keeps_stream(filter, stream) && wsg_filter_keeps_work(filter, batch, row));
    shares->worked |= kept;
    if (column[WSG_FLAGS][row] & WSG_UNTIMED)
        return 0;
    const uint64_t type = WSG_MIN(column[WSG_WORK_TYPE][row], (uint64_t)WSG_COPY_OTHER);
    const uint64_t name = type == WSG_KERNEL ? column[WSG_WORK_NAME][row] : 0;
    struct wsg_piece_of_work work = {column[WSG_START][row], column[WSG_END][row], .name = type << 32 | name,
                                     .stream = stream};
    const bool counted = kept && shares->all_first_ns;
    if (counted && work.start_ns > lane->last.end_ns)
        shares->idle_ns += work.start_ns - lane->last.end_ns -
                           (blind->count ? wsg_intervals_overlap(blind, lane->last.end_ns, work.start_ns) : 0);
    if (work.start_ns < filter->to_ns && (work.end_ns > filter->from_ns || work.start_ns >= filter->from_ns)) {
        const struct wsg_interval time = wsg_clipped(filter, batch, row);
        shares->all_first_ns = shares->all_first_ns ? shares->all_first_ns : time.start_ns;
        shares->all_last_ns = WSG_MAX(shares->all_last_ns, time.end_ns);
        add_share(shares, sort_of(sweep, type, name), kept, time);
    }
    struct wsg_host *host = sweep->hosts[stream];
    int status = 0;
    if (host) {
        work.launched_ns = column[WSG_WORK_LAUNCHED][row] >> 63 ? 0 : column[WSG_WORK_LAUNCHED][row];
        work.call = column[WSG_WORK_CALL][row];
        status = add_launch(sweep, host, (struct wsg_queue_key){stream, device, column[WSG_WORK_STREAM][row]}, &work,
                            kept ? blind : NULL);
        if (status == 0 && sweep->result->found & WSG_WANT_CAUSES)
            status = add_causes(sweep, host, index, &work, batch, row, counted);
    }
    if (work.end_ns >= lane->last.end_ns)
        lane->last = work;
    return status;
}

static void end_host(struct sweep *sweep, size_t stream)
{
    wsg_host_free(sweep->hosts[stream]);
    sweep->hosts[stream] = NULL;
    wsg_intervals_free(&sweep->startups[stream].times);
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct sweep *sweep = context;
    struct wsg_recording *recording = sweep->study->recording;
    if (sweep->result->found && !sweep->hosts[stream]) {
        sweep->hosts[stream] = wsg_host_new(recording, stream, sweep->error);
        if (!sweep->hosts[stream])
            return -ENOMEM;
    }
    int status = 0;
    for (size_t row = 0; row < batch->rows && status == 0;) {
        status = add_row(sweep, stream, batch, row++);
        if (status == 0 && row < batch->rows && !sweep->study->filter->active)
            status = wsg_sweep_plain_rows(sweep, stream, batch, &row);
    }
    struct wsg_host *host = sweep->hosts[stream];
    if (!host || status < 0 || (status = wsg_host_failure(host)) < 0)
        return status;
    host->rows += batch->rows;
    if (host->rows >= recording->streams[stream].rows[WSG_KIND_WORK])
        end_host(sweep, stream);
    return 0;
}

static int run(struct sweep *sweep)
{
    struct wsg_recording *recording = sweep->study->recording;
    struct wsg_sweep_result *result = sweep->result;
    struct wsg_scan scan = {
        .kind = WSG_KIND_WORK, .columns = WSG_FILTER_WORK_READS, .ordered = true, .visit = add_work, .context = sweep};
    if (result->found)
        scan.columns |=
            WSG_COLUMN_BIT(WSG_WORK_STREAM) | WSG_COLUMN_BIT(WSG_WORK_CALL) | WSG_COLUMN_BIT(WSG_WORK_LAUNCHED);
    if (result->found & WSG_WANT_CAUSES)
        scan.columns |= WSG_COLUMN_BIT(WSG_WORK_SOURCE_MEMORY);
    int status = wsg_blind_find(&result->blind, recording, sweep->error);
    if (status == 0)
        status = wsg_recording_scan(recording, &scan, sweep->error);
    for (size_t stream = 0; stream < recording->stream_count; stream++)
        end_host(sweep, stream);
    for (size_t lane = 0; lane < result->blind.lane_count; lane++) {
        struct wsg_shares *shares = &result->shares[lane];
        shares->observed_ns =
            shares->all_last_ns - shares->all_first_ns -
            wsg_intervals_overlap(&result->blind.lanes[lane], shares->all_first_ns, shares->all_last_ns);
    }
    return status;
}

static int sweep_into(struct wsg_sweep_result *result, const struct wsg_study *study, struct wsg_error *error)
{
    const struct wsg_recording *recording = study->recording;
    const size_t lanes = wsg_lane_count(recording);
    result->queues = WSG_KEYED_OF(struct wsg_queue);
    result->shares = calloc(lanes, sizeof *result->shares);
    result->causes = calloc(lanes, sizeof *result->causes);
    struct sweep sweep = {.study = study,
                          .error = error,
                          .result = result,
                          .lanes = calloc(lanes, sizeof *sweep.lanes),
                          .hosts = (struct wsg_host **)calloc(recording->stream_count + 1, sizeof(struct wsg_host *)),
                          .startups = calloc(recording->stream_count + 1, sizeof *sweep.startups),
                          .sorts = calloc(recording->strings.count + 1, 1)};
    const int status = result->shares && result->causes && sweep.lanes && sweep.hosts && sweep.startups && sweep.sorts
                           ? run(&sweep)
                           : -ENOMEM;
    free(sweep.lanes);
    free((void *)sweep.hosts);
    free(sweep.startups);
    free(sweep.sorts);
    return status;
}

int wsg_idleness_find(const struct wsg_study *study, struct wsg_sweep_result **result, struct wsg_error *error)
{
    struct wsg_idleness *idleness = study->idleness;
    *result = idleness->result;
    if (*result && (*result)->filter == study->filter && !(idleness->wanted & ~(*result)->found))
        return 0;
    wsg_idleness_free(idleness);
    *result = idleness->result = calloc(1, sizeof **result);
    if (!*result)
        return -ENOMEM;
    (*result)->found = idleness->wanted;
    const int status = sweep_into(*result, study, error);
    (*result)->filter = status == 0 ? study->filter : NULL;
    return status;
}

void wsg_idleness_free(struct wsg_idleness *idleness)
{
    struct wsg_sweep_result *result = idleness->result;
    if (!result)
        return;
    wsg_blind_free(&result->blind);
    wsg_queues_free(&result->queues);
    free(result->shares);
    free(result->causes);
    free(result->places.items);
    free(result->places.slots);
    free(result);
    idleness->result = NULL;
}
