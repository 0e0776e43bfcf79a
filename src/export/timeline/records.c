/* Writes what slices can't hold, for a format that can be imported again. import/chrome.h gives the form. */
#include "analysis/counters.h"
#include "export/timeline/walk.h"
#include "import/chrome.h"

struct scan {
    struct wsg_walk *walk;
    enum wsg_kind kind;
};

static struct wsg_arg time_of(const struct wsg_walk *walk, uint64_t time_ns)
{
    return (struct wsg_arg){.type = WSG_ARG_SIGNED, .number = time_ns ? time_ns - walk->recording->origin_ns : 0};
}

void wsg_record_row(struct wsg_walk *walk, enum wsg_kind kind, const uint64_t *row)
{
    const struct wsg_schema *schema = wsg_schema_of(kind);
    struct wsg_arg values[WSG_MAX_COLUMNS];
    if (!walk->sink->record)
        return;
    for (size_t column = 0; column < schema->columns; column++) {
        const uint64_t bit = WSG_COLUMN_BIT(column), value = row[column];
        if (schema->strings & bit)
            values[column] =
                (struct wsg_arg){.type = WSG_ARG_TEXT, .text = wsg_strings_get(&walk->recording->strings, value)};
        else if (schema->regions & bit)
            values[column] = (struct wsg_arg){.type = WSG_ARG_TEXT, .text = wsg_names_region(walk->names, value)};
        else if (schema->times & bit || (schema->event && column <= WSG_END))
            values[column] = time_of(walk, row[WSG_FLAGS] & WSG_UNTIMED ? 0 : value);
        else
            values[column] = (struct wsg_arg){
                .type = wsg_chrome_doubles(kind) & bit ? WSG_ARG_DOUBLE : WSG_ARG_UNSIGNED, .number = value};
    }
    walk->sink->record(walk->sink_state, schema->name, values, schema->columns);
}

/* These facts tell of files and clocks that the export leaves behind. */
static void record_definition(void *context, enum wsg_kind kind, const uint64_t *row)
{
    struct wsg_walk *walk = context;
    const char *key = kind == WSG_KIND_FACT ? wsg_strings_get(&walk->recording->strings, row[WSG_FACT_KEY]).bytes : "";
    if (strcmp(key, WSG_FACT_BOOT_ID) != 0 && strcmp(key, WSG_FACT_STREAMS) != 0 &&
        strcmp(key, WSG_FACT_IMPORTED_FILE) != 0)
        wsg_record_row(walk, kind, row);
}

/* Losses other than breaks in sampling come from the reader's sums, which also hold those that have no row. */
static void record_event(void *context, const uint64_t *row)
{
    const struct scan *scan = context;
    if (scan->kind != WSG_KIND_LOSS || wsg_loss_is_break(row[WSG_LOSS_KIND], row[WSG_LOSS_COUNT]))
        wsg_record_row(scan->walk, scan->kind, row);
}

static void record_losses(struct wsg_walk *walk)
{
    for (size_t i = 0; i < walk->recording->loss_count; i++) {
        const struct wsg_loss *loss = &walk->recording->losses[i];
        uint64_t row[WSG_MAX_COLUMNS] = {
            loss->start_ns, loss->end_ns, loss->start_ns && wsg_loss_is_dated(loss) ? 0 : WSG_UNTIMED,
            loss->cause,    loss->kind,   loss->count};
        if (loss->stream == walk->stream && loss->count)
            wsg_record_row(walk, WSG_KIND_LOSS, row);
        row[WSG_LOSS_COUNT] = 0;
        if (loss->stream == walk->stream && loss->uncounted)
            wsg_record_row(walk, WSG_KIND_LOSS, row);
    }
}

static void record_windows(struct wsg_walk *walk, const struct wsg_stream *stream)
{
    if (stream->windowed && !stream->window_count)
        wsg_record_row(walk, WSG_KIND_WINDOW, (uint64_t[WSG_MAX_COLUMNS]){stream->first_ns, stream->first_ns});
    for (size_t i = 0; i < stream->window_count; i++) {
        const struct wsg_interval window = stream->windows[i];
        wsg_record_row(walk, WSG_KIND_WINDOW, (uint64_t[WSG_MAX_COLUMNS]){window.start_ns, window.start_ns, 0, 1});
        wsg_record_row(walk, WSG_KIND_WINDOW, (uint64_t[WSG_MAX_COLUMNS]){window.end_ns, window.end_ns});
    }
}

void wsg_record_process(struct wsg_walk *walk)
{
    static const enum wsg_kind kinds[] = {WSG_KIND_LOSS, WSG_KIND_NOTE, WSG_KIND_DRAW, WSG_KIND_WAIT, WSG_KIND_SAMPLE};
    const struct wsg_stream *stream = &walk->recording->streams[walk->stream];
    if (!walk->sink->record)
        return;
    const struct wsg_arg values[WSG_CHROME_PROCESS_VALUES] = {
        [WSG_CHROME_TIMED] = {.number = stream->first_ns != 0},
        [WSG_CHROME_FIRST] = time_of(walk, stream->first_ns),
        [WSG_CHROME_LAST] = time_of(walk, stream->last_ns),
        [WSG_CHROME_ORIGIN_WALL_NS] = {.number = walk->recording->origin_wall_ns},
        [WSG_CHROME_WHOLE] = {.number = stream->ended && !stream->damaged},
        [WSG_CHROME_PC_ROWS] = {.number = stream->rows[WSG_KIND_STALL]}};
    walk->sink->record(walk->sink_state, WSG_CHROME_PROCESS, values, WSG_CHROME_PROCESS_VALUES);
    wsg_recording_visit_definitions(walk->recording, walk->stream, record_definition, walk);
    record_losses(walk);
    record_windows(walk, stream);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        wsg_walk_rows(walk, &(struct wsg_pass){kinds[i], WSG_ALL_COLUMNS,
                                               .unfiltered = kinds[i] != WSG_KIND_SAMPLE && kinds[i] != WSG_KIND_WAIT,
                                               .untimed = kinds[i] == WSG_KIND_NOTE ? &(uint64_t){0} : NULL,
                                               .visit = record_event, .context = &(struct scan){walk, kinds[i]}});
}
