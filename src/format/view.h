/* Lets several threads scan one recording at once, each through a view of its own. */
#ifndef WSG_FORMAT_VIEW_H
#define WSG_FORMAT_VIEW_H

#include "format/reader.h"

/*
 * NULL when memory runs out. While any view is open, the recording itself may be looked at but not scanned. An ordered
 * scan of a view must be of one stream.
 */
struct wsg_recording *wsg_view_open(const struct wsg_recording *recording);
void wsg_view_close(struct wsg_recording *view);

/*
 * wsg_recording_scan of one stream, of a view or of a recording. A view can't note damage that only shows now, and
 * returns -EAGAIN: close the views and scan that stream of the recording itself.
 */
int wsg_view_scan(struct wsg_recording *view, size_t stream, const struct wsg_scan *scan, struct wsg_error *error);

/* What the reader adds to the times in the stream's file. */
uint64_t wsg_recording_shift_ns(const struct wsg_recording *recording, size_t stream);

#endif
