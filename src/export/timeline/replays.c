/* Draws each replay of a graph as one slice per GPU, from its first node to its last on whichever stream. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "export/timeline/spans.h"

/* Nothing marks a replay's last node, so one counts as over when this many later ones have begun. */
enum { MAX_OPEN_REPLAYS = 16384 };

struct wsg_replay {
    uint64_t call, device, graph, start_ns, nodes;
    struct wsg_span_totals totals;
};

static uint64_t key_of(const struct wsg_replay_spans *spans, uint64_t call, uint64_t device)
{
    return call * spans->walk->recording->device_count + device;
}

static void draw_oldest(struct wsg_replay_spans *spans)
{
    const struct wsg_replay *replay = &spans->ring[spans->first++ % MAX_OPEN_REPLAYS];
    wsg_map_remove(&spans->numbers, key_of(spans, replay->call, replay->device));
    char name[32];
    snprintf(name, sizeof name, "graph %" PRIu64, replay->graph);
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "graph_replay", wsg_text_of(name), replay->start_ns,
                      replay->totals.end_ns);
    wsg_drawing_add_known(&drawing, "graph", replay->graph);
    wsg_drawing_add_known(&drawing, "call", replay->call);
    wsg_drawing_add_known(&drawing, "nodes", replay->nodes);
    wsg_span_totals_describe(&drawing, &replay->totals);
    wsg_tracks_draw(spans->walk, (struct wsg_place){.type = WSG_PLACE_REPLAYS, .owner = replay->device}, &drawing);
}

/* NULL when memory runs out. */
static struct wsg_replay *replay_of(struct wsg_replay_spans *spans, const uint64_t *work)
{
    uint64_t key = key_of(spans, work[WSG_WORK_CALL], work[WSG_WORK_DEVICE]);
    uint64_t *number = wsg_map_get(&spans->numbers, key);
    if (number)
        return &spans->ring[*number % MAX_OPEN_REPLAYS];
    if (spans->next - spans->first == MAX_OPEN_REPLAYS)
        draw_oldest(spans);
    if (!spans->ring)
        spans->ring = malloc(MAX_OPEN_REPLAYS * sizeof *spans->ring);
    number = spans->ring ? wsg_map_put(&spans->numbers, key) : NULL;
    if (!number)
        return NULL;
    *number = spans->next++;
    struct wsg_replay *replay = &spans->ring[*number % MAX_OPEN_REPLAYS];
    *replay = (struct wsg_replay){.call = work[WSG_WORK_CALL],
                                  .device = work[WSG_WORK_DEVICE],
                                  .graph = work[WSG_WORK_GRAPH],
                                  .start_ns = work[WSG_START]};
    return replay;
}

void wsg_replay_spans_start(struct wsg_replay_spans *spans, struct wsg_walk *walk)
{
    *spans = (struct wsg_replay_spans){.walk = walk, .numbers = WSG_MAP_OF(uint64_t)};
}

void wsg_replay_spans_add(struct wsg_replay_spans *spans, const uint64_t *work)
{
    if (!work[WSG_WORK_GRAPH] || !work[WSG_WORK_CALL])
        return;
    struct wsg_replay *replay = replay_of(spans, work);
    if (!replay) {
        wsg_walk_check(spans->walk, -ENOMEM);
        return;
    }
    replay->nodes++;
    wsg_span_totals_add(&replay->totals, wsg_span_totals_of(work));
}

void wsg_replay_spans_finish(struct wsg_replay_spans *spans)
{
    while (spans->first < spans->next)
        draw_oldest(spans);
    wsg_map_free(&spans->numbers);
    free(spans->ring);
}
