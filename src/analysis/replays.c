#include "analysis/replays.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/blind.h"
#include "analysis/estimator.h"
#include "analysis/losses.h"

/* Nothing marks a replay's last node, so one counts as over when this many later ones have begun. */
enum { MOST_OPEN = 16384 };

struct graph {
    uint64_t replays;
    uint64_t latest; /* the position of its latest replay with a timed node; 0 before the first */
    uint64_t most_nodes, longest_ns;
    bool ambiguous; /* work without a call can't be given to its latest replay */
};

struct scanner {
    const struct wsg_study *study;
    wsg_replay_taker *take;
    void *context;
    struct wsg_graph_replay *ring; /* holds the positions from `first` up to `next`, which count from 1 */
    uint64_t first, next;
    uint64_t highest_call, indexed;
    struct wsg_map positions; /* by call, of the replays before `indexed` */
    struct wsg_map waiting;   /* by call: replays of which only untimed nodes came so far, as those come at any point */
    struct wsg_map graphs;
    struct wsg_intervals blind;
    bool lossy;
    uint64_t reach_ns; /* of all graph work so far */
};

static struct wsg_graph_replay *replay_at(const struct scanner *scanner, uint64_t position)
{
    return &scanner->ring[position % MOST_OPEN];
}

/*
 * A conditional graph's replays differ in size by themselves, so a small one is taken to be cut only where work could
 * have gone unseen. A graph's only replay has no other to be compared with.
 */
static bool seems_cut(struct scanner *scanner, const struct wsg_graph_replay *replay)
{
    const struct graph *graph = scanner->blind.count ? wsg_map_get(&scanner->graphs, replay->graph) : NULL;
    if (!graph || (replay->nodes >= graph->most_nodes && (graph->replays > 1 || !scanner->lossy)))
        return false;
    uint64_t from_ns = replay->start_ns - WSG_MIN(replay->start_ns, graph->longest_ns);
    return wsg_intervals_overlap(&scanner->blind, from_ns, replay->end_ns + graph->longest_ns + 1) > 0;
}

static int close_oldest(struct scanner *scanner)
{
    struct wsg_graph_replay *replay = replay_at(scanner, scanner->first++);
    if (scanner->first <= scanner->indexed)
        wsg_map_remove(&scanner->positions, replay->call);
    replay->partial = replay->untimed || seems_cut(scanner, replay);
    return replay->matched ? scanner->take(scanner->context, replay) : 0;
}

/* Field by field, here and in add_nodes: copying a whole replay that was just written stalls the processor. */
static void begin_replay(struct wsg_graph_replay *replay, const struct wsg_batch *batch, size_t row)
{
    static const struct wsg_graph_replay blank;
    const bool drawn = batch->column[WSG_WORK_DRAW] != NULL;
    *replay = blank;
    replay->graph = batch->column[WSG_WORK_GRAPH][row];
    replay->call = batch->column[WSG_WORK_CALL][row];
    replay->launched_ns = batch->column[WSG_WORK_LAUNCHED][row];
    replay->device = batch->column[WSG_WORK_DEVICE][row];
    replay->region = batch->column[WSG_WORK_REGION][row];
    replay->draw = drawn ? batch->column[WSG_WORK_DRAW][row] : 0;
    replay->weight = drawn ? batch->column[WSG_WORK_WEIGHT][row] : 0;
}

/* Adds the rows from `row` up to `end` while they share its graph and call, and returns the first that does not. */
static size_t add_nodes(struct wsg_graph_replay *replay, const struct wsg_study *study, const struct wsg_batch *batch,
                        size_t row, size_t end)
{
    const uint64_t *const *column = batch->column;
    const uint64_t call = column[WSG_WORK_CALL][row], graph = column[WSG_WORK_GRAPH][row];
    const size_t first = row;
    uint64_t region = replay->region, reach_ns = replay->end_ns, longest_gap_ns = replay->longest_gap_ns;
    uint64_t busy_ns = replay->busy_ns, gpu_ns = replay->gpu_ns, matched_ns = replay->matched_ns;
    bool matched = replay->matched;
    for (; row < end && column[WSG_WORK_CALL][row] == call && column[WSG_WORK_GRAPH][row] == graph; row++) {
        bool kept = !study->filter->active || wsg_filter_keeps_work(study->filter, batch, row);
        matched |= kept;
        if (column[WSG_WORK_REGION][row] != region) {
            region = column[WSG_WORK_REGION][row];
            replay->region = wsg_region_around(study->recording, replay->region, region);
        }
        if (column[WSG_FLAGS][row] & WSG_UNTIMED) {
            replay->untimed++;
            continue;
        }
        uint64_t start_ns = column[WSG_START][row], end_ns = column[WSG_END][row];
        if (!reach_ns)
            replay->start_ns = reach_ns = start_ns;
        longest_gap_ns = WSG_MAX(longest_gap_ns, start_ns - WSG_MIN(start_ns, reach_ns));
        busy_ns += wsg_union_extend(&reach_ns, start_ns, end_ns);
        gpu_ns = wsg_add_saturating(gpu_ns, end_ns - start_ns);
        matched_ns = wsg_add_saturating(matched_ns, kept ? end_ns - start_ns : 0);
    }
    replay->nodes += row - first;
    replay->inferred += call != replay->call ? row - first : 0;
    replay->end_ns = reach_ns;
    replay->longest_gap_ns = longest_gap_ns;
    replay->busy_ns = busy_ns;
    replay->gpu_ns = gpu_ns;
    replay->matched_ns = matched_ns;
    replay->matched = matched;
    return row;
}

/* Sets *position if the call's replay is open. Most replays run one after another, and those need no index. */
static int find_open(struct scanner *scanner, uint64_t call, uint64_t *position)
{
    if (call > scanner->highest_call)
        return 0;
    if (replay_at(scanner, scanner->next - 1)->call == call) {
        *position = scanner->next - 1;
        return 0;
    }
    for (scanner->indexed = WSG_MAX(scanner->indexed, scanner->first); scanner->indexed < scanner->next;) {
        uint64_t *entry = wsg_map_put(&scanner->positions, replay_at(scanner, scanner->indexed)->call);
        if (!entry)
            return -ENOMEM;
        *entry = scanner->indexed++;
    }
    const uint64_t *known = wsg_map_get(&scanner->positions, call);
    *position = known ? *known : 0;
    return 0;
}

/* Opens a replay that was waiting, or else the one that the row begins. Returns its position; 0 when memory runs out.
 */
static uint64_t open_replay(struct scanner *scanner, struct graph *graph, const struct wsg_graph_replay *waiting,
                            const struct wsg_batch *batch, size_t row)
{
    if (scanner->next - scanner->first == MOST_OPEN && close_oldest(scanner) < 0)
        return 0;
    struct wsg_graph_replay *replay = replay_at(scanner, scanner->next);
    if (waiting) {
        *replay = *waiting;
        wsg_map_remove(&scanner->waiting, replay->call);
    } else {
        begin_replay(replay, batch, row);
    }
    scanner->highest_call = WSG_MAX(scanner->highest_call, replay->call);
    replay->number = ++graph->replays;
    return scanner->next++;
}

static int add_waiting(struct scanner *scanner, const struct wsg_batch *batch, size_t *row)
{
    struct wsg_graph_replay *replay = wsg_map_put(&scanner->waiting, batch->column[WSG_WORK_CALL][*row]);
    if (!replay)
        return -ENOMEM;
    if (!replay->call)
        begin_replay(replay, batch, *row);
    *row = add_nodes(replay, scanner->study, batch, *row, *row + 1);
    return 0;
}

static int compare_calls(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Opens the replays that have no timed node, in order of launch. */
static int open_waiting(struct scanner *scanner)
{
    size_t count = scanner->waiting.count;
    uint64_t *calls = calloc(count + 1, sizeof *calls);
    if (!calls)
        return -ENOMEM;
    for (size_t i = 0, cursor = 0; i < count; i++)
        wsg_map_next(&scanner->waiting, &cursor, &calls[i]);
    qsort(calls, count, sizeof *calls, compare_calls);
    bool opened = true;
    for (size_t i = 0; i < count && opened; i++) {
        const struct wsg_graph_replay *replay = wsg_map_get(&scanner->waiting, calls[i]);
        opened = open_replay(scanner, wsg_map_get(&scanner->graphs, replay->graph), replay, NULL, 0) != 0;
    }
    free(calls);
    return opened ? 0 : -ENOMEM;
}

/*
 * Some tracers give the body of a conditional node no call. It belongs to its graph's latest replay, unless the graph
 * was seen to begin with such work or its replays were seen to overlap. Returns 0 where it can't be told.
 */
static uint64_t infer_position(const struct scanner *scanner, struct graph *graph, bool timed)
{
    graph->ambiguous |= timed && !graph->latest;
    return timed && !graph->ambiguous && graph->latest >= scanner->first ? graph->latest : 0;
}

static void note_progress(struct scanner *scanner, struct graph *graph, uint64_t position, uint64_t start_ns)
{
    const struct wsg_graph_replay *replay = replay_at(scanner, position);
    if (start_ns && graph->latest != position) {
        graph->ambiguous |= graph->latest >= scanner->first && replay_at(scanner, graph->latest)->end_ns > start_ns;
        graph->latest = position;
    }
    graph->most_nodes = WSG_MAX(graph->most_nodes, replay->nodes);
    graph->longest_ns = WSG_MAX(graph->longest_ns, replay->end_ns - replay->start_ns);
    scanner->reach_ns = WSG_MAX(scanner->reach_ns, replay->end_ns);
}

/* Takes one or more rows of a graph, and moves *row past them. */
static int add_run(struct scanner *scanner, const struct wsg_batch *batch, size_t *row)
{
    struct graph *graph = wsg_map_put(&scanner->graphs, batch->column[WSG_WORK_GRAPH][*row]);
    if (!graph)
        return -ENOMEM;
    bool timed = !(batch->column[WSG_FLAGS][*row] & WSG_UNTIMED);
    uint64_t call = batch->column[WSG_WORK_CALL][*row], start_ns = timed ? batch->column[WSG_START][*row] : 0;
    uint64_t position = call ? 0 : infer_position(scanner, graph, timed);
    if (call && find_open(scanner, call, &position) < 0)
        return -ENOMEM;
    if (call && !position) {
        const struct wsg_graph_replay *waiting = wsg_map_get(&scanner->waiting, call);
        if (!timed && (waiting || scanner->waiting.count < MOST_OPEN))
            return add_waiting(scanner, batch, row);
        position = open_replay(scanner, graph, waiting, batch, *row);
        if (!position)
            return -ENOMEM;
    }
    if (position) {
        *row = add_nodes(replay_at(scanner, position), scanner->study, batch, *row, timed ? batch->rows : *row + 1);
        note_progress(scanner, graph, position, start_ns);
        return 0;
    }
    struct wsg_graph_replay stray;
    begin_replay(&stray, batch, *row);
    *row = add_nodes(&stray, scanner->study, batch, *row, *row + 1);
    return stray.matched ? scanner->take(scanner->context, &stray) : 0;
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0;) {
        if (batch->column[WSG_WORK_GRAPH][row])
            result = add_run(context, batch, &row);
        else
            row++;
    }
    return result;
}

static int scan_stream(struct scanner *scanner, size_t stream, const bool *streams, struct wsg_error *error)
{
    struct wsg_recording *recording = scanner->study->recording;
    if (wsg_blind_add_times(&scanner->blind, recording, stream) < 0)
        return -ENOMEM;
    wsg_intervals_merge(&scanner->blind);
    struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                            .columns = WSG_COLUMN_BIT(WSG_WORK_GRAPH) | WSG_COLUMN_BIT(WSG_WORK_CALL) |
                                       WSG_COLUMN_BIT(WSG_WORK_LAUNCHED) | WSG_COLUMN_BIT(WSG_WORK_DEVICE) |
                                       WSG_COLUMN_BIT(WSG_WORK_REGION) | wsg_pick_reads(recording) |
                                       (scanner->study->filter->names ? WSG_FILTER_WORK_READS : 0),
                            .streams = streams,
                            .ordered = true,
                            .visit = add_work,
                            .context = scanner};
    int result = wsg_recording_scan(recording, &scan, error);
    if (result == 0)
        result = open_waiting(scanner);
    if (result == 0 && (!recording->streams[stream].ended || recording->streams[stream].ran_on))
        result = wsg_intervals_add(&scanner->blind, scanner->reach_ns, UINT64_MAX);
    wsg_intervals_merge(&scanner->blind);
    while (result == 0 && scanner->first < scanner->next)
        result = close_oldest(scanner);
    return result;
}

int wsg_replays_scan(const struct wsg_study *study, size_t stream, wsg_replay_taker *take, void *context,
                     struct wsg_error *error)
{
    if (!wsg_filter_keeps_stream(study->filter, stream) || !study->recording->streams[stream].rows[WSG_KIND_WORK])
        return 0;
    struct wsg_lost lost = wsg_lost_in(study->recording, stream);
    const struct wsg_stream *about = &study->recording->streams[stream];
    struct scanner scanner = {.study = study,
                              .take = take,
                              .context = context,
                              .ring = malloc(MOST_OPEN * sizeof *scanner.ring),
                              .first = 1,
                              .next = 1,
                              .positions = WSG_MAP_OF(uint64_t),
                              .waiting = WSG_MAP_OF(struct wsg_graph_replay),
                              .graphs = WSG_MAP_OF(struct graph),
                              .lossy = lost.events || lost.uncounted || !about->ended || about->ran_on ||
                                       about->kept_from_ns};
    bool *streams = calloc(study->recording->stream_count, sizeof *streams);
    int result = -ENOMEM;
    if (scanner.ring && streams) {
        streams[stream] = true;
        result = scan_stream(&scanner, stream, streams, error);
    }
    free(streams);
    free(scanner.ring);
    wsg_map_free(&scanner.positions);
    wsg_map_free(&scanner.waiting);
    wsg_map_free(&scanner.graphs);
    wsg_intervals_free(&scanner.blind);
    return result;
}

void wsg_owner_fill(const struct wsg_stream *stream, struct wsg_cell *cells)
{
    enum { RANK, PID, HOST };
    cells[RANK] = wsg_cell_integer_if(stream->rank >= 0, (uint64_t)stream->rank);
    cells[PID] = wsg_cell_integer_if(stream->pid != 0, stream->pid);
    cells[HOST] = wsg_cell_word(stream->host);
}
