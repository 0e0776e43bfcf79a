/* The table `launches`: how soon each CUDA stream started its work, and how much of it was waiting. */
#include "analysis/idle/result.h"

enum { MEAN, P50, P99, MAX, SPREAD };
enum {
    DEVICE,
    RANK,
    PID,
    STREAM,
    LAUNCHES,
    UNKNOWN,
    WAITED,
    EMPTY,
    EMPTY_SHARE,
    LATENCY,
    QUEUED = LATENCY + SPREAD,
    DEPTH = QUEUED + SPREAD,
    HOST = DEPTH + SPREAD,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [DEVICE] = {"device", WSG_TYPE_ID, WSG_ESSENTIAL, "GPU"},
    [RANK] = {"rank", WSG_TYPE_ID, WSG_IF_VARIED, NULL},
    [PID] = {"pid", WSG_TYPE_ID, WSG_IF_VARIED, NULL},
    [STREAM] = {"stream", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [LAUNCHES] = {"launches", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [UNKNOWN] = {"unknown", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [WAITED] = {"waited", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [EMPTY] = {"empty", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [EMPTY_SHARE] = {"empty_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, "found empty"},
    [LATENCY + MEAN] = {"latency_mean_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [LATENCY + P50] = {"latency_p50_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [LATENCY + P99] = {"latency_p99_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [LATENCY + MAX] = {"latency_max_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [QUEUED + MEAN] = {"queued_mean_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [QUEUED + P50] = {"queued_p50_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [QUEUED + P99] = {"queued_p99_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [QUEUED + MAX] = {"queued_max_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [DEPTH + MEAN] = {"depth_mean", WSG_TYPE_REAL, WSG_DETAIL, NULL},
    [DEPTH + P50] = {"depth_p50", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [DEPTH + P99] = {"depth_p99", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [DEPTH + MAX] = {"depth_max", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [HOST] = {"host", WSG_TYPE_WORD, WSG_DETAIL, NULL},
};

static int begin(void *state, const struct wsg_study *study, struct wsg_error *error)
{
    (void)state;
    (void)error;
    study->idleness->wanted |= WSG_WANT_LAUNCHES;
    return 0;
}

static void fill_spread(const struct wsg_durations *durations, struct wsg_cell *cells)
{
    if (!durations->timed)
        return;
    cells[MEAN] = wsg_cell_mean(durations->total_ns, durations->timed);
    cells[P50] = wsg_cell_integer(wsg_durations_percentile(durations, 50));
    cells[P99] = wsg_cell_integer(wsg_durations_percentile(durations, 99));
    cells[MAX] = wsg_cell_integer(durations->max_ns);
}

static void fill(const struct wsg_recording *recording, const struct wsg_queue *queue, struct wsg_cell *row)
{
    const struct wsg_stream *stream = &recording->streams[queue->key.stream];
    row[DEVICE] = wsg_lane_cell(recording, queue->key.device);
    row[RANK] = wsg_cell_integer_if(stream->rank >= 0, (uint64_t)stream->rank);
    row[PID] = wsg_cell_integer_if(stream->pid != 0, stream->pid);
    row[HOST] = wsg_cell_word(stream->host);
    row[STREAM] = wsg_cell_integer(queue->key.id);
    row[LAUNCHES] = wsg_cell_integer(queue->launches);
    row[UNKNOWN] = wsg_cell_integer(queue->unknown);
    row[WAITED] = wsg_cell_integer_if(stream->rows[WSG_KIND_WAIT] > 0, queue->waited);
    row[EMPTY] = wsg_cell_integer_if(queue->depth.timed > 0, queue->latency.timed);
    row[EMPTY_SHARE] = wsg_cell_percent(queue->latency.timed, queue->depth.timed);
    fill_spread(&queue->latency, row + LATENCY);
    fill_spread(&queue->queued, row + QUEUED);
    fill_spread(&queue->depth, row + DEPTH);
    if (queue->depth.timed)
        row[DEPTH + MEAN] = wsg_cell_real((double)queue->depth.total_ns / (double)queue->depth.timed);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    struct wsg_sweep_result *result;
    const int status = wsg_idleness_find(study, &result, error);
    for (size_t i = 0; status == 0 && i < result->queues.count; i++) {
        const struct wsg_queue *queue = wsg_keyed_at(&result->queues, i);
        struct wsg_cell *row = queue->launches ? wsg_analysis_add_row(&wsg_launches_analysis, study, table) : NULL;
        if (row)
            fill(study->recording, queue, row);
    }
    return status;
}

const struct wsg_analysis wsg_launches_analysis = {
    .name = "launches",
    .about = "launch latency and queue depth by GPU stream",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "launches",
    .begin = begin,
    .read_alone = read_alone,
};
