/* The table `notes`: losses by cause, the messages of the writers and the reader, then breaks in sampling. */
#include <errno.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/counters.h"
#include "base/units.h"

enum { LEVEL, TIME, PID, RANK, HOST, CAUSE, KIND, LOST, TEXT, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [LEVEL] = {"level", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL}, [TIME] = {"time_ns", WSG_TYPE_MOMENT, WSG_ESSENTIAL, NULL},
    [PID] = {"pid", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},       [RANK] = {"rank", WSG_TYPE_ID, WSG_IF_ANY, NULL},
    [HOST] = {"host", WSG_TYPE_WORD, WSG_DETAIL, NULL},      [CAUSE] = {"cause", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    [KIND] = {"kind", WSG_TYPE_WORD, WSG_DETAIL, NULL},      [LOST] = {"lost", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [TEXT] = {"text", WSG_TYPE_PROSE, WSG_ESSENTIAL, NULL},
};

/* NULL if the stream is filtered out. */
static struct wsg_cell *add_row(const struct wsg_study *study, struct wsg_table *table, size_t index, uint64_t time_ns)
{
    const struct wsg_stream *stream = &study->recording->streams[index];
    struct wsg_cell *row = wsg_filter_keeps_stream(study->filter, index) ? wsg_table_add_row(table) : NULL;
    if (!row)
        return NULL;
    uint64_t origin_ns = study->recording->origin_ns;
    row[TIME] = wsg_cell_integer_if(time_ns && time_ns >= origin_ns, time_ns - origin_ns);
    row[PID] = wsg_cell_integer_if(stream->pid > 0, stream->pid);
    row[RANK] = wsg_cell_integer_if(stream->rank >= 0, (uint64_t)stream->rank);
    row[HOST] = wsg_cell_word(stream->host);
    return row;
}

struct break_list {
    struct wsg_study study;
    struct wsg_table *table;
    enum wsg_kind kind;
};

static int list_breaks(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct break_list *list = context;
    const uint64_t *const *column = batch->column;
    for (size_t i = 0; i < batch->rows; i++) {
        if (column[WSG_LOSS_KIND][i] != list->kind || column[WSG_LOSS_COUNT][i])
            continue;
        bool timed = !(column[WSG_FLAGS][i] & WSG_UNTIMED);
        struct wsg_cell *row = add_row(&list->study, list->table, stream, timed ? column[WSG_START][i] : 0);
        if (!row)
            return -ENOMEM;
        const char *cause = wsg_loss_cause_name(column[WSG_LOSS_CAUSE][i]);
        char text[128];
        snprintf(text, sizeof text, "no %ssamples for %s (cause: %s)", list->kind == WSG_KIND_STALL ? "PC " : "",
                 timed ? wsg_label_duration(column[WSG_END][i] - column[WSG_START][i]).text : "an unknown time", cause);
        row[LEVEL] = wsg_cell_word("break");
        row[CAUSE] = wsg_cell_word(cause);
        row[KIND] = wsg_cell_word(wsg_kind_name(list->kind));
        row[TEXT] = wsg_cell_copy(list->table, text);
    }
    return 0;
}

/* Each stream's sum, then the breaks one by one: those in counters, or those in PC samples. */
static int add_breaks(const struct wsg_study *study, enum wsg_kind kind, struct wsg_table *table,
                      struct wsg_error *error)
{
    const bool pc = kind == WSG_KIND_STALL;
    const struct wsg_filter filter = pc ? *study->filter : wsg_filter_for_counters(study->filter);
    struct break_list list = {*study, table, kind};
    list.study.filter = &filter;
    bool any = false;
    for (size_t i = 0; i < study->recording->stream_count; i++) {
        const struct wsg_stream *stream = &study->recording->streams[i];
        uint64_t breaks = pc ? stream->pc_breaks : stream->breaks,
                 break_ns = pc ? stream->pc_break_ns : stream->break_ns;
        struct wsg_cell *row = breaks ? add_row(&list.study, table, i, 0) : NULL;
        if (!row)
            continue;
        any = true;
        row[LEVEL] = wsg_cell_word(wsg_level_name(WSG_WARNING));
        row[TEXT] = wsg_cell_copy(table, wsg_breaks_describe(kind, breaks, break_ns).text);
    }
    struct wsg_scan scan = {WSG_KIND_LOSS, WSG_ALL_COLUMNS, .ordered = true, .visit = list_breaks, .context = &list};
    return any ? wsg_filter_scan(&filter, study->recording, &scan, error) : 0;
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    const struct wsg_recording *recording = study->recording;
    for (size_t i = 0; i < recording->loss_count; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        struct wsg_cell *row = add_row(study, table, loss->stream, loss->start_ns);
        if (!row)
            continue;
        row[LEVEL] = wsg_cell_word("loss");
        row[CAUSE] = wsg_cell_word(wsg_loss_cause_name(loss->cause));
        row[KIND] = wsg_cell_word(loss->kind == WSG_KIND_NONE ? NULL : wsg_kind_name(loss->kind));
        row[LOST] = wsg_cell_integer_if(loss->count > 0, loss->count);
        row[TEXT] = wsg_cell_copy(table, wsg_loss_describe(loss).text);
    }
    for (size_t i = 0; i < recording->note_count; i++) {
        const struct wsg_note *note = &recording->notes[i];
        struct wsg_cell *row = add_row(study, table, note->stream, note->time_ns);
        if (!row)
            continue;
        row[LEVEL] = wsg_cell_word(wsg_level_name(note->level));
        row[TEXT] = wsg_cell_word(note->text);
    }
    int result = add_breaks(study, WSG_KIND_SAMPLE, table, error);
    return result < 0 ? result : add_breaks(study, WSG_KIND_STALL, table, error);
}

const struct wsg_analysis wsg_notes_analysis = {
    .name = "notes",
    .about = "losses by cause, and the recorder's messages",
    .columns = columns,
    .column_count = COLUMNS,
    .read_alone = read_alone,
};
