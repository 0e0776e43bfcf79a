#include "launcher/totals.h"

#include "base/array.h"
#include "format/code_folder.h"
#include "format/reader.h"

static void add_stream(struct wsg_totals *totals, const struct wsg_stream *stream)
{
    static const enum wsg_kind counted[] = {WSG_KIND_WORK, WSG_KIND_CALL, WSG_KIND_RANGE, WSG_KIND_WAIT,
                                            WSG_KIND_OVERHEAD};
    totals->bytes += stream->bytes;
    if (stream->launcher)
        return;
    for (size_t i = 0; i < WSG_COUNT_OF(counted); i++)
        totals->events += stream->rows[counted[i]];
    totals->work += stream->rows[WSG_KIND_WORK];
    totals->processes++;
    wsg_coverage_add(&totals->coverage, stream);
    totals->unclosed += !stream->ended && !stream->live;
}

int wsg_totals_read(const char *folder, struct wsg_totals *totals, struct wsg_error *error)
{
    struct wsg_recording *recording = NULL;
    int result = wsg_recording_open(&folder, 1, &recording, error);
    if (result < 0)
        return result;
    struct wsg_folder contents = {0};
    wsg_code_folder_inspect(folder, &contents);
    *totals = (struct wsg_totals){.bytes = contents.code_bytes};
    for (size_t i = 0; i < recording->stream_count; i++)
        add_stream(totals, &recording->streams[i]);
    for (size_t i = 0; i < recording->loss_count; i++) {
        totals->lost += recording->losses[i].count;
        totals->gaps |= recording->losses[i].uncounted;
    }
    for (size_t i = 0; i < recording->note_count; i++) {
        const struct wsg_note *note = &recording->notes[i];
        if (note->level != WSG_INFO && note->time_ns != 0 && totals->warnings++ == 0)
            wsg_error_set(&totals->first_warning, 0, "%s", note->text);
    }
    totals->has_frames = recording->frame_count > 1;
    wsg_pc_summary_read(recording, &totals->pc);
    wsg_recording_close(recording);
    return 0;
}
