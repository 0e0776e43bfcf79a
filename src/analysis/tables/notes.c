/* The table `notes`: losses by cause, then the messages of the writers and the reader. */
#include "analysis/analysis.h"
#include "analysis/losses.h"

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

static void finish(void *state, const struct wsg_study *study, struct wsg_table *table)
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
}

const struct wsg_analysis wsg_notes_analysis = {
    .name = "notes",
    .about = "losses by cause, and the recorder's messages",
    .columns = columns,
    .column_count = COLUMNS,
    .finish = finish,
};
