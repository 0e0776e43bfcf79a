/* Cuts each GPU's steady time into pieces of work and gaps, and shows them to the findings. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/blind.h"
#include "analysis/communication.h"
#include "analysis/estimator.h"
#include "analysis/inquiry/inquiry.h"
#include "analysis/losses.h"
#include "analysis/tally.h"

enum {
    NOTABLE_PERCENT = 10,
    NOTABLE_EARLY_PERCENT = 33,
    NOTABLE_LATENCY_BOUND_PERCENT = 33,
    STRETCHES = 8,         /* that a sampled inquiry reads */
    RUN_UP_NS = 100000000, /* calls are read from this long before a stretch's first launch */
};

enum { NAME_SEEN = 1, NAME_COMMUNICATES = 2 };

#define READS                                                                                                          \
    (WSG_FILTER_WORK_READS | WSG_COLUMN_BIT(WSG_WORK_LAUNCHED) | WSG_COLUMN_BIT(WSG_WORK_GRAPH) |                      \
     WSG_COLUMN_BIT(WSG_WORK_CALL) | WSG_COLUMN_BIT(WSG_WORK_STREAM) | WSG_COLUMN_BIT(WSG_WORK_GRID_X) |               \
     WSG_COLUMN_BIT(WSG_WORK_GRID_Y) | WSG_COLUMN_BIT(WSG_WORK_GRID_Z) | WSG_COLUMN_BIT(WSG_WORK_BYTES) |              \
     WSG_COLUMN_BIT(WSG_WORK_SOURCE_MEMORY) | WSG_COLUMN_BIT(WSG_WORK_TARGET_MEMORY))

struct lane {
    struct wsg_piece last; /* the one that ends last; its end is 0 if there is none */
    struct wsg_lane feed;  /* the same, as the causes of gaps need it */
    bool last_counts;
    uint64_t shared_to_ns; /* until then `last` had company, or is accounted for */
};

struct sweep {
    struct wsg_inquiry *inquiry;
    struct wsg_openings *openings;
    struct wsg_search **arriving, **leaving; /* each ends in NULL */
    struct lane *lanes;
    uint8_t *names;
    struct wsg_blind blind;
    struct wsg_host **hosts;      /* by stream, while it has work to come */
    struct wsg_startup *startups; /* by stream */
    struct wsg_error *error;
    uint64_t latest_ns;
    struct wsg_interval stretch;
    double weight;
    double held_ns;             /* of all lanes */
    double kernel_ns, early_ns; /* of the kernels read, and of those before steady steps */
    uint64_t steady_rows, counted, launched, shaped, kernels;
};

static void leave(struct sweep *sweep, struct wsg_piece *piece)
{
    for (struct wsg_search **search = sweep->leaving; *search; search++)
        (*search)->finding->leave(*search, piece);
}

static void add_time_alone(struct lane *lane, uint64_t until_ns)
{
    until_ns = WSG_MIN(until_ns, lane->last.end_ns);
    lane->last.alone_ns += until_ns - WSG_MIN(until_ns, lane->shared_to_ns);
}

static void close_lanes(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->blind.lane_count; i++) {
        add_time_alone(&sweep->lanes[i], UINT64_MAX);
        if (sweep->lanes[i].last_counts)
            leave(sweep, &sweep->lanes[i].last);
        sweep->lanes[i] = (struct lane){0};
    }
}

static struct wsg_piece piece_of(const struct sweep *sweep, size_t stream, const struct wsg_batch *batch, size_t row)
{
    const uint64_t *const *column = batch->column;
    const uint64_t type = WSG_MIN(column[WSG_WORK_TYPE][row], WSG_COPY_OTHER);
    return (struct wsg_piece){
        .stream = stream,
        .lane = wsg_lane_of(sweep->inquiry->study->recording, stream, column[WSG_WORK_DEVICE][row]),
        .subject = {column[WSG_WORK_REGION][row], type, type == WSG_KERNEL ? column[WSG_WORK_NAME][row] : 0, 0},
        .start_ns = column[WSG_START][row],
        .end_ns = column[WSG_END][row],
        .blocks = column[WSG_WORK_GRID_X][row] * WSG_MAX(column[WSG_WORK_GRID_Y][row], 1) *
                  WSG_MAX(column[WSG_WORK_GRID_Z][row], 1),
        .bytes = column[WSG_WORK_BYTES][row],
        .weight = sweep->weight * wsg_work_weight(batch, row),
        .pageable = (type == WSG_COPY_HTOD && column[WSG_WORK_SOURCE_MEMORY][row] == WSG_MEMORY_PAGEABLE) ||
                    (type == WSG_COPY_DTOH && column[WSG_WORK_TARGET_MEMORY][row] == WSG_MEMORY_PAGEABLE),
        .in_graph = column[WSG_WORK_GRAPH][row] != 0};
}

static bool communicates(struct sweep *sweep, uint64_t id)
{
    uint8_t *name = &sweep->names[id];
    if (!*name)
        *name = wsg_is_communication(wsg_strings_get(&sweep->inquiry->study->recording->strings, id).bytes)
                    ? NAME_COMMUNICATES
                    : NAME_SEEN;
    return *name == NAME_COMMUNICATES;
}

static void free_hosts(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->inquiry->study->recording->stream_count; i++) {
        wsg_host_free(sweep->hosts[i]);
        sweep->hosts[i] = NULL;
    }
}

static struct wsg_host *host_of(struct sweep *sweep, const struct wsg_piece_of_work *work)
{
    struct wsg_host **host = &sweep->hosts[work->stream];
    if (*host || !(*host = wsg_host_new(sweep->inquiry->study->recording, work->stream, sweep->error)))
        return *host;
    const uint64_t first_ns = work->launched_ns ? work->launched_ns : work->start_ns;
    if (sweep->inquiry->sampled && first_ns > RUN_UP_NS)
        (*host)->calls.resume_ns = (*host)->overheads.resume_ns = first_ns - RUN_UP_NS;
    return *host;
}

static bool is_in_pause(const struct wsg_steady *steady, uint64_t ns)
{
    for (size_t i = 0; i < WSG_MOST_PAUSES; i++)
        if (ns > steady->pauses[i].start_ns && ns <= steady->pauses[i].end_ns)
            return true;
    return false;
}

/* Adds to `seen_ns` what of the gap belongs to the steady run. */
static int blame_gap(struct sweep *sweep, struct wsg_host *host, const struct wsg_piece_of_work *work,
                     struct wsg_piece *piece, bool counts, uint64_t *seen_ns)
{
    wsg_gap_blame(piece->gap, host, &sweep->lanes[piece->lane].feed, work, &sweep->blind.lanes[piece->lane], true);
    /* Finding start-up takes a pass over all work, which a sample of steady steps is spared. */
    const bool spared = !counts || (sweep->inquiry->sampled && sweep->inquiry->steady[piece->stream].steps);
    const int result =
        spared ? 0 : wsg_gap_note_startup(piece->gap, piece->start_ns, host, &sweep->startups[piece->stream]);
    /* By its middle, since a pause at the end of a step is ended by the next step's work. */
    const uint64_t middle_ns = piece->start_ns - (piece->start_ns - sweep->lanes[piece->lane].feed.last.end_ns) / 2;
    wsg_take_idle(piece, is_in_pause(&sweep->inquiry->steady[piece->stream], middle_ns) ? ~0U : WSG_CAUSE(STARTUP));
    *seen_ns += wsg_idle_left(piece, ~0U);
    piece->queued_ns = wsg_take_idle(piece, WSG_CAUSE(BACK_TO_BACK));
    return result;
}

static bool opens_step(struct wsg_openings *openings, uint64_t launched_ns)
{
    const size_t before = openings->next;
    while (openings->next < openings->count && openings->starts_ns[openings->next] <= launched_ns)
        openings->next++;
    return openings->next != before;
}

/* A collective is no company for another: neither hides the other behind computation. */
static void follow(struct sweep *sweep, struct lane *lane, struct wsg_piece *piece, bool counts)
{
    const bool company = !piece->communicates || !lane->last.communicates;
    add_time_alone(lane, piece->start_ns);
    lane->shared_to_ns = WSG_MAX(lane->shared_to_ns, piece->start_ns);
    if (company)
        lane->shared_to_ns = WSG_MAX(lane->shared_to_ns, WSG_MIN(piece->end_ns, lane->last.end_ns));
    if (piece->end_ns <= lane->last.end_ns) {
        if (counts)
            leave(sweep, piece);
        return;
    }
    if (lane->last_counts)
        leave(sweep, &lane->last);
    lane->last = *piece;
    lane->last_counts = counts;
}

static void arrive(struct sweep *sweep, struct wsg_piece *piece, uint64_t launched_ns)
{
    sweep->counted++;
    sweep->held_ns += (double)wsg_idle_left(piece, WSG_CAUSE(HELD) | WSG_CAUSE(STREAM_WAIT)) * piece->weight;
    sweep->launched += launched_ns != 0;
    sweep->kernels += piece->subject.type == WSG_KERNEL;
    sweep->shaped += piece->blocks != 0;
    for (struct wsg_search **search = sweep->arriving; *search; search++)
        (*search)->finding->arrive(*search, piece);
}

static int add_row(struct sweep *sweep, size_t stream, const struct wsg_batch *batch, size_t row)
{
    const struct wsg_filter *filter = sweep->inquiry->study->filter;
    const struct wsg_steady *steady = &sweep->inquiry->steady[stream];
    struct wsg_piece piece = piece_of(sweep, stream, batch, row);
    const uint64_t launched_ns =
        batch->column[WSG_WORK_LAUNCHED][row] >> 63 ? 0 : batch->column[WSG_WORK_LAUNCHED][row];
    const struct wsg_piece_of_work work = {piece.start_ns,
                                           piece.end_ns,
                                           launched_ns,
                                           batch->column[WSG_WORK_CALL][row],
                                           .name = (uint64_t)piece.subject.type << 32 | piece.subject.name,
                                           .stream = stream,
                                           .queue = batch->column[WSG_WORK_STREAM][row]};
    struct wsg_host *host = host_of(sweep, &work);
    if (!host)
        return -ENOMEM;
    if (piece.subject.type >= WSG_COPY_HTOD)
        wsg_host_add_copy(host, &work, batch->column[WSG_WORK_SOURCE_MEMORY][row]);
    struct lane *lane = &sweep->lanes[piece.lane];
    const uint64_t reach_ns = lane->last.end_ns ? lane->last.end_ns : piece.start_ns;
    piece.communicates = communicates(sweep, piece.subject.name);
    struct wsg_gap gap;
    gap.causes = 0;
    gap.place.host_region = 0;
    piece.gap = &gap;
    uint64_t seen_ns = piece.end_ns - WSG_MIN(piece.end_ns, WSG_MAX(reach_ns, piece.start_ns));
    bool counts = piece.start_ns >= steady->start_ns && piece.start_ns < steady->end_ns;
    const double kernel_ns =
        piece.subject.type == WSG_KERNEL ? (double)(piece.end_ns - piece.start_ns) * piece.weight : 0;
    sweep->kernel_ns += kernel_ns;
    sweep->early_ns += steady->steps && piece.start_ns < steady->start_ns ? kernel_ns : 0;
    lane->feed.last.end_ns = WSG_MAX(reach_ns, counts ? steady->start_ns : 0);
    const int result =
        piece.start_ns > lane->feed.last.end_ns ? blame_gap(sweep, host, &work, &piece, counts, &seen_ns) : 0;
    if (counts) {
        sweep->steady_rows++;
        sweep->inquiry->seen_ns[piece.lane] += (double)seen_ns * piece.weight;
        piece.opens_step = opens_step(&sweep->openings[stream], launched_ns ? launched_ns : piece.start_ns);
        counts = !sweep->inquiry->excused[stream] && (!filter->active || wsg_filter_keeps_work(filter, batch, row));
    }
    if (counts)
        arrive(sweep, &piece, launched_ns);
    piece.gap = NULL;
    if (work.end_ns >= lane->last.end_ns)
        lane->feed.last = work;
    follow(sweep, lane, &piece, counts);
    return result;
}

/* Processes that share no GPU come one after another, so time runs backwards when the earlier ones are done. */
static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct sweep *sweep = context;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0; row++) {
        const uint64_t start_ns = batch->column[WSG_START][row];
        if (batch->column[WSG_FLAGS][row] & WSG_UNTIMED || start_ns < sweep->stretch.start_ns ||
            start_ns >= sweep->stretch.end_ns)
            continue;
        if (start_ns < sweep->latest_ns && !sweep->hosts[stream])
            free_hosts(sweep);
        sweep->latest_ns = start_ns;
        result = add_row(sweep, stream, batch, row);
    }
    if (result == 0 && sweep->hosts[stream])
        result = wsg_host_failure(sweep->hosts[stream]);
    return sweep->inquiry->out_of_memory ? -ENOMEM : result;
}

static int read_stretch(struct sweep *sweep, struct wsg_interval stretch)
{
    struct wsg_recording *recording = sweep->inquiry->study->recording;
    const struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                                  .columns = READS | wsg_pick_reads(recording),
                                  .from_ns = stretch.start_ns,
                                  .to_ns = stretch.end_ns,
                                  .ordered = true,
                                  .visit = add_work,
                                  .context = sweep};
    sweep->stretch = stretch;
    const int result = wsg_recording_scan(recording, &scan, sweep->error);
    close_lanes(sweep);
    free_hosts(sweep);
    return result;
}

/* Reads all up to the end of the steady time, or only stretches that are spread evenly over it. */
static int read_stretches(struct sweep *sweep)
{
    const struct wsg_recording *recording = sweep->inquiry->study->recording;
    uint64_t from_ns = UINT64_MAX, to_ns = 0, rows = 0;
    for (size_t i = 0; i < recording->stream_count; i++) {
        const struct wsg_steady *steady = &sweep->inquiry->steady[i];
        if (steady->start_ns >= steady->end_ns)
            continue;
        from_ns = WSG_MIN(from_ns, steady->start_ns);
        to_ns = WSG_MAX(to_ns, steady->end_ns);
        rows += recording->streams[i].rows[WSG_KIND_WORK];
    }
    sweep->weight = 1;
    if (from_ns >= to_ns || !sweep->inquiry->sampled)
        return from_ns < to_ns ? read_stretch(sweep, (struct wsg_interval){0, to_ns}) : 0;
    const uint64_t stride = WSG_MAX(rows / WSG_BRIEF_ROWS, 1), length_ns = (to_ns - from_ns) / stride / STRETCHES + 1;
    sweep->weight = (double)stride;
    int result = 0;
    for (uint64_t i = stride / 2; i < stride * STRETCHES && result == 0; i += stride)
        result = read_stretch(sweep, (struct wsg_interval){from_ns + i * length_ns, from_ns + (i + 1) * length_ns});
    return result;
}

/* A compiler's tuning can lead the tables of a short run. */
static bool note_early_work(const struct sweep *sweep)
{
    struct wsg_inquiry *inquiry = sweep->inquiry;
    if (inquiry->study->filter->active || 100 * sweep->early_ns <= NOTABLE_EARLY_PERCENT * sweep->kernel_ns)
        return false;
    uint64_t from_ns = UINT64_MAX;
    for (size_t i = 0; i < inquiry->study->recording->stream_count; i++)
        from_ns = WSG_MIN(from_ns, inquiry->steady[i].steps ? inquiry->steady[i].start_ns : UINT64_MAX);
    wsg_inquiry_leaves(inquiry, "the %.0f%% of the kernels' time before the steady steps (--from %s leaves it out)",
                       100 * sweep->early_ns / sweep->kernel_ns,
                       wsg_label_moment(from_ns - inquiry->study->recording->origin_ns).text);
    return true;
}

/* All gaps within its reach are unobserved, so that no idle time is judged there. */
static bool has_undated_loss(const struct wsg_study *study)
{
    const struct wsg_recording *recording = study->recording;
    for (size_t i = 0; i < recording->loss_count; i++)
        if (!wsg_loss_is_dated(&recording->losses[i]) &&
            wsg_loss_touches_work(recording, &recording->losses[i], study->filter))
            return true;
    return false;
}

static void note_what_lacks(const struct sweep *sweep)
{
    struct wsg_inquiry *inquiry = sweep->inquiry;
    if (2 * sweep->launched < sweep->counted)
        wsg_inquiry_lacks(inquiry, "waits for the host (trace the runtime's calls too)");
    if (2 * sweep->shaped < sweep->kernels)
        wsg_inquiry_lacks(inquiry, "small grids (the trace has no launch shapes)");
    if (has_undated_loss(inquiry->study))
        wsg_inquiry_leaves(inquiry, "the gaps that lost work may have filled (--table devices)");
    uint64_t paused_ns = 0;
    for (size_t i = 0; i < inquiry->study->recording->stream_count; i++)
        paused_ns = WSG_MAX(paused_ns, inquiry->steady[i].paused_ns);
    if (paused_ns)
        wsg_inquiry_leaves(inquiry, "%s in which the program paused (--table slowest)",
                           wsg_label_duration(paused_ns).text);
    const struct wsg_study *study = inquiry->study;
    double rows = 0, seen_ns = 0;
    for (size_t i = 0; i < study->recording->stream_count && !study->filter->timed; i++)
        rows += inquiry->steady[i].steps ? (double)study->recording->streams[i].rows[WSG_KIND_WORK] : 0;
    if (2 * sweep->weight * (double)sweep->steady_rows < rows)
        wsg_inquiry_lacks(inquiry, "most of the work, which is outside the steady steps (--step names others)");
    for (size_t lane = 0; lane < sweep->blind.lane_count; lane++)
        seen_ns += inquiry->seen_ns[lane];
    if (100 * sweep->held_ns > NOTABLE_PERCENT * seen_ns)
        wsg_inquiry_leaves(
            inquiry, "the %.0f%% of the time in which queued work did not start, as on a shared GPU (--table gaps)",
            100 * sweep->held_ns / seen_ns);
}

int wsg_inquiry_sweep(struct wsg_inquiry *inquiry, struct wsg_openings *openings, struct wsg_search *searches,
                      size_t count, struct wsg_error *error)
{
    struct wsg_recording *recording = inquiry->study->recording;
    struct sweep sweep = {.inquiry = inquiry,
                          .openings = openings,
                          .arriving = (struct wsg_search **)calloc(count + 1, sizeof(void *)),
                          .leaving = (struct wsg_search **)calloc(count + 1, sizeof(void *)),
                          .lanes = calloc(wsg_lane_count(recording), sizeof(struct lane)),
                          .names = calloc(recording->strings.count + 1, 1),
                          .hosts = (struct wsg_host **)calloc(recording->stream_count + 1, sizeof(void *)),
                          .startups = calloc(recording->stream_count + 1, sizeof(struct wsg_startup)),
                          .error = error};
    int result = sweep.arriving && sweep.leaving && sweep.lanes && sweep.names && sweep.hosts && sweep.startups
                     ? wsg_blind_find(&sweep.blind, recording, error)
                     : -ENOMEM;
    for (size_t i = 0, arriving = 0, leaving = 0; i < count && result == 0; i++) {
        if (searches[i].finding->arrive && !searches[i].dropped)
            sweep.arriving[arriving++] = &searches[i];
        if (searches[i].finding->leave && !searches[i].dropped)
            sweep.leaving[leaving++] = &searches[i];
    }
    if (result == 0)
        result = read_stretches(&sweep);
    note_what_lacks(&sweep);
    /* That share is of all kernels, so tuning would be counted in it. */
    if (!note_early_work(&sweep) && inquiry->latency_bound_percent > NOTABLE_LATENCY_BOUND_PERCENT)
        wsg_inquiry_leaves(inquiry, "the %.0f%% of the kernels' time that is latency-bound (record --pc shows where)",
                           inquiry->latency_bound_percent);
    wsg_blind_free(&sweep.blind);
    free((void *)sweep.arriving);
    free((void *)sweep.leaving);
    free(sweep.lanes);
    free(sweep.names);
    free((void *)sweep.hosts);
    for (size_t i = 0; sweep.startups && i < recording->stream_count; i++)
        wsg_intervals_free(&sweep.startups[i].times);
    free(sweep.startups);
    return result;
}
