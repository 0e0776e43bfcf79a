/* Draws a process's kernels, copies and memsets on their streams, and feeds the slices that span them. */
#include "export/timeline/spans.h"

struct gpus {
    struct wsg_walk *walk;
    struct wsg_region_spans regions;
    struct wsg_replay_spans replays;
};

static void describe_kernel(struct wsg_drawing *drawing, const uint64_t *work)
{
    wsg_drawing_add_triple(drawing, "grid", &work[WSG_WORK_GRID_X]);
    wsg_drawing_add_triple(drawing, "block", &work[WSG_WORK_BLOCK_X]);
    wsg_drawing_add_known(drawing, "registers", work[WSG_WORK_REGISTERS]);
    uint64_t shared_bytes = work[WSG_WORK_STATIC_SHARED_BYTES] + work[WSG_WORK_DYNAMIC_SHARED_BYTES];
    if (shared_bytes || work[WSG_WORK_GRID_X]) /* without a grid, a zero may only mean that it was not recorded */
        wsg_drawing_add(drawing, "shared_bytes", WSG_ARG_UNSIGNED, shared_bytes);
    wsg_drawing_add_known(drawing, "local_bytes", work[WSG_WORK_LOCAL_BYTES]);
}

static void describe_transfer(struct wsg_drawing *drawing, const uint64_t *work)
{
    wsg_drawing_add_known(drawing, "bytes", work[WSG_WORK_BYTES]);
    if (work[WSG_WORK_SOURCE_MEMORY] != WSG_MEMORY_UNKNOWN)
        wsg_drawing_add_text(drawing, "source", wsg_text_of(wsg_memory_name(work[WSG_WORK_SOURCE_MEMORY])));
    if (work[WSG_WORK_TARGET_MEMORY] != WSG_MEMORY_UNKNOWN)
        wsg_drawing_add_text(drawing, "target", wsg_text_of(wsg_memory_name(work[WSG_WORK_TARGET_MEMORY])));
    wsg_drawing_add_device(drawing, "source_device", work[WSG_WORK_SOURCE_DEVICE]);
    wsg_drawing_add_device(drawing, "target_device", work[WSG_WORK_TARGET_DEVICE]);
}

/* Viewers take an arrow that runs backwards in time, or has no start, for an error in the file. */
static bool ends_arrow(struct wsg_walk *walk, const uint64_t *work)
{
    return (work[WSG_FLAGS] & (WSG_FIRST | WSG_EARLY)) == WSG_FIRST && work[WSG_START] >= work[WSG_WORK_LAUNCHED] &&
           wsg_walk_take_mark(walk, work[WSG_WORK_CALL], WSG_CALL_HAS_ARROW);
}

static void draw_work(void *context, const uint64_t *work)
{
    struct gpus *gpus = context;
    struct wsg_walk *walk = gpus->walk;
    uint64_t type = work[WSG_WORK_TYPE];
    const char *category = "copy";
    uint64_t *count = &walk->counts->copies;
    if (type == WSG_KERNEL) {
        category = "kernel";
        count = &walk->counts->kernels;
    } else if (type == WSG_MEMSET) {
        category = "memset";
        count = &walk->counts->memsets;
    }
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, category, wsg_names_work(walk->names, type, work[WSG_WORK_NAME]),
                      work[WSG_START], work[WSG_END]);
    if (type == WSG_KERNEL)
        describe_kernel(&drawing, work);
    else
        describe_transfer(&drawing, work);
    wsg_drawing_add_text(&drawing, "region", wsg_names_region(walk->names, work[WSG_WORK_REGION]));
    wsg_drawing_add_line(&drawing, "line", walk->names, work[WSG_WORK_STACK]);
    wsg_drawing_add_line(&drawing, "forward_line", walk->names, work[WSG_WORK_FORWARD_STACK]);
    wsg_drawing_add_text(&drawing, "operator", wsg_strings_get(&walk->recording->strings, work[WSG_WORK_OPERATOR]));
    wsg_drawing_add_text(&drawing, "shapes", wsg_strings_get(&walk->recording->strings, work[WSG_WORK_SHAPES]));
    wsg_drawing_add_known(&drawing, "graph", work[WSG_WORK_GRAPH]);
    wsg_drawing_add_known(&drawing, "node", work[WSG_WORK_NODE]);
    wsg_drawing_add_known(&drawing, "call", work[WSG_WORK_CALL]);
    wsg_drawing_add_known(&drawing, "draw", work[WSG_WORK_DRAW]);
    if (wsg_weight_of(work[WSG_WORK_WEIGHT]) > 1)
        wsg_drawing_add(&drawing, "weight", WSG_ARG_DOUBLE, work[WSG_WORK_WEIGHT]);
    wsg_drawing_add_flags(&drawing, work[WSG_FLAGS]);
    if (work[WSG_WORK_LAUNCHED] >= walk->recording->origin_ns)
        drawing.slice.launched_ns = work[WSG_WORK_LAUNCHED] - walk->recording->origin_ns + 1;
    if (ends_arrow(walk, work))
        drawing.slice.arrow_in = wsg_walk_arrow(walk, work[WSG_WORK_CALL]);

    wsg_region_spans_add(&gpus->regions, work);
    wsg_replay_spans_add(&gpus->replays, work);
    *count += wsg_tracks_draw(walk, (struct wsg_place){WSG_PLACE_WORK, work[WSG_WORK_DEVICE], work[WSG_WORK_STREAM]},
                              &drawing);
}

void wsg_draw_gpus(struct wsg_walk *walk)
{
    if (walk->recording->streams[walk->stream].rows[WSG_KIND_WORK] == 0)
        return;
    struct gpus gpus = {.walk = walk};
    wsg_region_spans_start(&gpus.regions, walk);
    wsg_replay_spans_start(&gpus.replays, walk);
    wsg_walk_rows(walk, &(struct wsg_pass){WSG_KIND_WORK, WSG_ALL_COLUMNS, .untimed = &walk->counts->untimed_work,
                                           .visit = draw_work, .context = &gpus});
    wsg_replay_spans_finish(&gpus.replays);
    wsg_region_spans_finish(&gpus.regions);
}
