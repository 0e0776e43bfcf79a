/* Tells the gaps of a program that is still starting: they come shortly before a kernel or a graph that is new. */
#include <stdlib.h>

#include "analysis/idle/model.h"

enum { KNOWN_GRAPHS = 1 << 16 };

/* What a program also does while it starts. */
#define DOUBTFUL (1U << WSG_IDLE_HOST_STALL | 1U << WSG_IDLE_ALLOCATION | 1U << WSG_IDLE_LAUNCH_BOUND)

struct search {
    struct wsg_intervals *times;
    bool *seen;                              /* by graph, and then by string */
    uint64_t starts_ns[WSG_STARTUP_KERNELS]; /* of the latest kernels, as a ring */
    uint64_t kernels;
};

static int note_new_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct search *search = context;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        if (column[WSG_FLAGS][row] & WSG_UNTIMED)
            continue;
        const uint64_t start_ns = column[WSG_START][row], graph = column[WSG_WORK_GRAPH][row];
        const bool kernel = column[WSG_WORK_TYPE][row] == WSG_KERNEL;
        bool *graph_seen = &search->seen[graph % KNOWN_GRAPHS];
        bool *name_seen = &search->seen[KNOWN_GRAPHS + (kernel ? column[WSG_WORK_NAME][row] : 0)];
        uint64_t *oldest_ns = &search->starts_ns[search->kernels % WSG_STARTUP_KERNELS];
        if ((kernel && !*name_seen) || (graph && !*graph_seen)) {
            *name_seen |= kernel;
            *graph_seen |= graph != 0;
            if (wsg_intervals_add(search->times, *oldest_ns + 1, start_ns + 1) < 0)
                return -ENOMEM;
        }
        *oldest_ns = kernel ? start_ns : *oldest_ns;
        search->kernels += kernel;
    }
    return 0;
}

static int find_times(struct wsg_startup *startup, const struct wsg_host *host)
{
    struct wsg_recording *recording = host->calls.recording;
    struct search search = {&startup->times, .seen = calloc(KNOWN_GRAPHS + recording->strings.count + 1, 1)};
    const struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                                  .columns = WSG_COLUMN_BIT(WSG_WORK_TYPE) | WSG_COLUMN_BIT(WSG_WORK_NAME) |
                                             WSG_COLUMN_BIT(WSG_WORK_GRAPH),
                                  .ordered = true,
                                  .visit = note_new_work,
                                  .context = &search};
    const int result =
        search.seen ? wsg_recording_scan_aside(recording, host->stream, &scan, host->calls.error) : -ENOMEM;
    free(search.seen);
    wsg_intervals_merge(&startup->times);
    startup->found = true;
    return result;
}

static void call_it_startup(struct wsg_gap *gap)
{
    struct wsg_gap_part *startup = &gap->parts[WSG_IDLE_STARTUP];
    if (!(gap->causes & 1U << WSG_IDLE_STARTUP))
        *startup = (struct wsg_gap_part){0};
    for (unsigned causes = gap->causes & DOUBTFUL; causes; causes &= causes - 1) {
        const struct wsg_gap_part *part = &gap->parts[__builtin_ctz(causes)];
        const uint64_t ns = startup->ns + part->ns;
        *startup = part->longest_ns > startup->longest_ns ? *part : *startup;
        startup->ns = ns;
        startup->after_call_ns = 0;
    }
    gap->causes = (gap->causes & ~DOUBTFUL) | 1U << WSG_IDLE_STARTUP;
}

int wsg_gap_note_startup(struct wsg_gap *gap, uint64_t end_ns, const struct wsg_host *host, struct wsg_startup *startup)
{
    uint64_t ns = 0;
    for (unsigned causes = host->fresh ? gap->causes & DOUBTFUL : 0; causes; causes &= causes - 1)
        ns += gap->parts[__builtin_ctz(causes)].ns;
    if (ns < WSG_STARTUP_GAP_NS)
        return 0;
    const int result = startup->found ? 0 : find_times(startup, host);
    if (wsg_intervals_overlap(&startup->times, end_ns, end_ns + 1))
        call_it_startup(gap);
    return result;
}
