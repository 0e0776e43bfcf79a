#include "format/view.h"

#include <errno.h>
#include <stdlib.h>

#include "format/index.h"

struct view {
    struct wsg_recording recording;
    struct wsg_index index;
};

struct wsg_recording *wsg_view_open(const struct wsg_recording *recording)
{
    struct view *view = malloc(sizeof *view);
    if (!view)
        return NULL;
    view->index = (struct wsg_index){
        .sources = recording->index->sources, .decoder = wsg_decoder_create(), .grouped = true, .is_view = true};
    view->recording = *recording;
    view->recording.index = &view->index;
    if (view->index.decoder)
        return &view->recording;
    free(view);
    return NULL;
}

void wsg_view_close(struct wsg_recording *view)
{
    if (!view)
        return;
    wsg_decoder_free(view->index->decoder);
    free(view->index->buffer);
    free(view);
}

int wsg_view_scan(struct wsg_recording *view, size_t stream, const struct wsg_scan *scan, struct wsg_error *error)
{
    struct wsg_error *own = &view->index->error;
    own->text[0] = '\0';
    int result = wsg_stream_scan_as(view, stream, scan);
    return result < 0 && own->text[0] ? wsg_error_set(error, -result, "%s", own->text) : result;
}

uint64_t wsg_recording_shift_ns(const struct wsg_recording *recording, size_t stream)
{
    return recording->index->sources[stream].shift_ns;
}
