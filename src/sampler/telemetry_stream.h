/* A consumer of the sampling loop that writes a sampler's stream. It opens none until it has something to write. */
#ifndef WSG_SAMPLER_TELEMETRY_STREAM_H
#define WSG_SAMPLER_TELEMETRY_STREAM_H

#include <pthread.h>

#include "sampler/loop.h"
#include "sampler/sample_rows.h"

/* What is worth knowing after a crash. It is only added to, so a successor may go on with it. */
struct wsg_telemetry_progress {
    size_t streams;
    uint64_t covered_ns; /* the end of the latest sample that has reached the file */
    bool closed;
};

enum { WSG_TELEMETRY_EARLY_NOTES = 8 };

struct wsg_telemetry_stream {
    pthread_mutex_t lock; /* guards the rest; taken after the loop's */
    struct wsg_telemetry_progress *progress;
    uint64_t interval_ns;
    const char *folder;          /* NULL before `begin` and after `close` or a failure to open */
    struct wsg_sample_rows rows; /* its writer is NULL until there is something to write */
    struct wsg_map gpus;         /* the numbers of those that are defined */
    uint64_t covered_ns, flushed_ns;
    uint64_t unsampled_ns; /* since when a predecessor has left a gap; 0 for none */
    struct {
        enum wsg_level level;
        struct wsg_error text;
    } early_notes[WSG_TELEMETRY_EARLY_NOTES];
    size_t early_note_count;
};

void wsg_telemetry_stream_init(struct wsg_telemetry_stream *stream, uint64_t interval_ns,
                               struct wsg_telemetry_progress *progress);

struct wsg_consumer wsg_telemetry_stream_consumer(struct wsg_telemetry_stream *stream);

/* Readings before this are dropped, and notes are held back. `folder` must last until the close. */
void wsg_telemetry_stream_begin(struct wsg_telemetry_stream *stream, const char *folder);

/* Says why another stream broke off, and makes the time from then to this one's first sample a gap. */
void wsg_telemetry_stream_take_over(struct wsg_telemetry_stream *stream, const char *why, uint64_t since_ns);

/* As long as readings come, it also does so by itself. */
void wsg_telemetry_stream_flush(struct wsg_telemetry_stream *stream);

/* What comes later is dropped. Trouble with the file is logged. */
void wsg_telemetry_stream_close(struct wsg_telemetry_stream *stream);

#endif
