/* Draws counters. A viewer holds a value until the next, so where one is unknown it drops to 0 under a marker. */
#include <errno.h>
#include <math.h>

#include "analysis/counters.h"
#include "base/array.h"
#include "export/timeline/walk.h"

/* A hole shorter than this part of a sample is rounding in the dates. */
enum { SLACK_PARTS = 16 };

struct counter {
    struct wsg_counter_point point; /* the last drawn; its name holds as long as `names` below */
    uint64_t reach_ns;
    bool held; /* its value stands until reach_ns, and must not go on beyond */
};

struct counters {
    struct wsg_walk *walk;
    struct wsg_map by_key;
    struct wsg_map holes; /* by device: where the last marker ends */
    struct wsg_strings names;
};

static void draw_point(struct wsg_walk *walk, struct counter *counter, uint64_t time_ns, double value)
{
    counter->point.time_ns = WSG_MAX(time_ns, walk->recording->origin_ns) - walk->recording->origin_ns;
    counter->point.unknown = isnan(value);
    counter->point.value = isnan(value) ? 0 : value;
    wsg_walk_check(walk, walk->sink->counter(walk->sink_state, &counter->point));
}

/* The heading that a track stands under; NULL for the few that tell of the whole machine. */
static const char *name_topic(const struct wsg_walk *walk, const char *name, const char *subject, char *out,
                              size_t size)
{
    const char *program = wsg_subject_program(walk->recording, walk->stream, name, subject);
    switch (wsg_topic_of(name, subject)) {
    case WSG_TOPIC_CORE:
        snprintf(out, size, "%.128s by core", name);
        return out;
    case WSG_TOPIC_NIC:
        snprintf(out, size, "NIC %.128s", subject);
        return out;
    case WSG_TOPIC_PROCESS:
        snprintf(out, size, "%.64s (pid %.32s)", program ? program : "process", subject);
        return out;
    case WSG_TOPIC_PROGRAM:
        return "the whole program";
    default:
        return NULL;
    }
}

static bool add_counter(struct counters *counters, struct counter *counter, const uint64_t *row)
{
    struct wsg_walk *walk = counters->walk;
    const struct wsg_strings *strings = &walk->recording->strings;
    const char *unit = wsg_strings_get(strings, row[WSG_SAMPLE_UNIT]).bytes;
    const char *subject = wsg_strings_get(strings, row[WSG_SAMPLE_SUBJECT]).bytes;
    const char *quantity = wsg_strings_get(strings, row[WSG_SAMPLE_NAME]).bytes;
    char owner[32] = "", name[512], topic[256];
    if (row[WSG_SAMPLE_DEVICE])
        snprintf(owner, sizeof owner, "GPU %zu ", (size_t)row[WSG_SAMPLE_DEVICE] - 1);
    snprintf(name, sizeof name, "%s%.256s%s%.128s%s%.32s%s", owner, *quantity ? quantity : "(unnamed)",
             *subject ? " " : "", subject, *unit ? " (" : "", unit, *unit ? ")" : "");
    int64_t id = wsg_strings_intern(&counters->names, name, strlen(name));
    wsg_walk_check(walk, id < 0 ? -ENOMEM : 0);
    if (walk->failure)
        return false;
    counter->point.name = wsg_strings_get(&counters->names, (uint64_t)id);
    wsg_tracks_add_counter(walk, row[WSG_SAMPLE_DEVICE], name_topic(walk, quantity, subject, topic, sizeof topic),
                           &counter->point);
    return !walk->failure;
}

/* One marker serves all the counters of a device that share the hole. */
static void mark_hole(struct counters *counters, uint64_t device, uint64_t start_ns, uint64_t end_ns)
{
    uint64_t *marked_ns = wsg_map_put(&counters->holes, device);
    wsg_walk_check(counters->walk, marked_ns ? 0 : -ENOMEM);
    if (!marked_ns || end_ns <= *marked_ns)
        return;
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "no_samples", wsg_text_of("no samples: not zero but unknown"),
                      WSG_MAX(start_ns, *marked_ns), end_ns);
    wsg_drawing_add_device(&drawing, "device", device);
    *marked_ns = end_ns;
    wsg_tracks_draw(counters->walk, (struct wsg_place){.type = WSG_PLACE_NO_SAMPLES}, &drawing);
}

static void draw_sample(void *context, const uint64_t *row)
{
    struct counters *counters = context;
    struct wsg_walk *walk = counters->walk;
    const uint64_t start_ns = row[WSG_START], end_ns = row[WSG_END], device = row[WSG_SAMPLE_DEVICE];
    const double value = wsg_sample_value(row[WSG_SAMPLE_VALUE]);
    if (!isfinite(value))
        return;
    struct counter *counter =
        wsg_map_put(&counters->by_key,
                    wsg_counter_key(0, row[WSG_SAMPLE_NAME], row[WSG_SAMPLE_UNIT], device, row[WSG_SAMPLE_SUBJECT]));
    wsg_walk_check(walk, counter ? 0 : -ENOMEM);
    const bool first = counter && !counter->point.track;
    if (!counter || walk->failure || (first && !add_counter(counters, counter, row)))
        return;
    const bool hole = counter->held && start_ns > counter->reach_ns + (end_ns - start_ns) / SLACK_PARTS;
    if (hole) {
        draw_point(walk, counter, counter->reach_ns, NAN);
        mark_hole(counters, device, counter->reach_ns, start_ns);
    }
    if (first || hole || value != counter->point.value)
        draw_point(walk, counter, start_ns, value);
    counter->reach_ns = WSG_MAX(counter->reach_ns, end_ns);
    counter->held = end_ns > start_ns;
    walk->counts->samples++;
}

void wsg_draw_counters(struct wsg_walk *walk)
{
    struct counters counters = {walk, WSG_MAP_OF(struct counter), .holes = WSG_MAP_OF(uint64_t)};
    wsg_walk_rows(walk,
                  &(struct wsg_pass){WSG_KIND_SAMPLE, WSG_ALL_COLUMNS, .visit = draw_sample, .context = &counters});
    size_t cursor = 0;
    for (struct counter *counter; !walk->failure && (counter = wsg_map_next(&counters.by_key, &cursor, NULL));)
        if (counter->held)
            draw_point(walk, counter, counter->reach_ns, NAN);
    wsg_map_free(&counters.by_key);
    wsg_map_free(&counters.holes);
    wsg_strings_free(&counters.names);
}
