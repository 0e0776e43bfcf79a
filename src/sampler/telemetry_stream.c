#include "sampler/telemetry_stream.h"

#include <string.h>

#include "base/array.h"

#define LONGEST_UNFLUSHED_NS (2 * WSG_SECOND_NS)

void wsg_telemetry_stream_init(struct wsg_telemetry_stream *stream, uint64_t interval_ns,
                               struct wsg_telemetry_progress *progress)
{
    *stream = (struct wsg_telemetry_stream){.progress = progress, .interval_ns = interval_ns, .gpus = WSG_MAP_OF(bool)};
    pthread_mutex_init(&stream->lock, NULL);
}

/* The functions down to the consumer's run with the lock held. */

static void flush(struct wsg_telemetry_stream *stream)
{
    if (stream->rows.writer)
        wsg_sample_rows_flush(&stream->rows);
    stream->flushed_ns = wsg_now_ns();
    stream->progress->covered_ns = WSG_MAX(stream->progress->covered_ns, stream->covered_ns);
}

static bool can_write(struct wsg_telemetry_stream *stream)
{
    if (stream->rows.writer || !stream->folder)
        return stream->rows.writer;
    struct wsg_error error;
    if (wsg_sample_rows_open(&stream->rows, stream->folder, &error) < 0) {
        wsg_log(WSG_WARNING, "no telemetry: %s", error.text);
        stream->rows.writer = NULL;
        stream->folder = NULL;
        return false;
    }
    stream->progress->streams++;
    wsg_writer_add_fact(stream->rows.writer, WSG_FACT_PROGRAM, "telemetry");
    wsg_sample_rows_add_number(&stream->rows, WSG_FACT_TELEMETRY_INTERVAL_NS, stream->interval_ns);
    /* A reader must know what the stream is even if it breaks off at once. */
    flush(stream);
    return true;
}

static void end_inherited_gap(struct wsg_telemetry_stream *stream, uint64_t end_ns)
{
    if (stream->unsampled_ns && stream->unsampled_ns < end_ns)
        wsg_sample_gap_write(stream->rows.writer, stream->unsampled_ns, end_ns, WSG_LOST_TRACER_FAILED);
    stream->unsampled_ns = 0;
}

static void add_reading(struct wsg_telemetry_stream *stream, const struct wsg_reading *reading)
{
    const struct wsg_loop_gpu *gpu = reading->gpu;
    bool *defined = gpu ? wsg_map_put(&stream->gpus, gpu->number) : NULL;
    if (defined && !*defined) {
        wsg_sample_rows_add_gpu(&stream->rows, gpu->number, &gpu->identity);
        *defined = true;
    }
    uint64_t row[WSG_SAMPLE_COLUMNS] = {
        [WSG_START] = reading->start_ns,
        [WSG_END] = reading->end_ns,
        [WSG_SAMPLE_DEVICE] = gpu ? gpu->number : 0,
        [WSG_SAMPLE_VALUE] = wsg_sample_unit_is_rounded(reading->quantity->unit)
                                 ? wsg_sample_bits_rounded(reading->value)
                                 : wsg_sample_bits(reading->value),
    };
    row[WSG_SAMPLE_NAME] = wsg_sample_rows_string(&stream->rows, reading->quantity->name);
    row[WSG_SAMPLE_UNIT] = wsg_sample_rows_string(&stream->rows, reading->quantity->unit);
    row[WSG_SAMPLE_SUBJECT] = wsg_sample_rows_string(&stream->rows, reading->subject);
    wsg_writer_add_row(stream->rows.writer, WSG_KIND_SAMPLE, row);
    end_inherited_gap(stream, reading->start_ns);
    stream->covered_ns = WSG_MAX(stream->covered_ns, reading->end_ns);
}

static void take_readings(void *context, const struct wsg_reading *readings, size_t count)
{
    struct wsg_telemetry_stream *stream = context;
    pthread_mutex_lock(&stream->lock);
    for (size_t i = 0; i < count; i++)
        if (readings[i].start_ns < readings[i].end_ns && can_write(stream))
            add_reading(stream, &readings[i]);
    if (stream->covered_ns > stream->flushed_ns + LONGEST_UNFLUSHED_NS)
        flush(stream);
    pthread_mutex_unlock(&stream->lock);
}

/* A pause is no gap in a stream that has had nothing to tell. */
static void take_gap(void *context, const char *collector, uint64_t start_ns, uint64_t end_ns)
{
    struct wsg_telemetry_stream *stream = context;
    pthread_mutex_lock(&stream->lock);
    if (collector ? can_write(stream) : stream->rows.writer != NULL)
        wsg_sample_gap_write(stream->rows.writer, start_ns, end_ns,
                             collector ? WSG_LOST_TRACER_FAILED : WSG_LOST_UNKNOWN);
    pthread_mutex_unlock(&stream->lock);
}

static void take_note(void *context, enum wsg_level level, const char *text)
{
    struct wsg_telemetry_stream *stream = context;
    wsg_log(level, "%s", text);
    pthread_mutex_lock(&stream->lock);
    if (can_write(stream)) {
        wsg_writer_add_note(stream->rows.writer, level, text);
    } else if (stream->early_note_count < WSG_TELEMETRY_EARLY_NOTES) {
        stream->early_notes[stream->early_note_count].level = level;
        wsg_error_set(&stream->early_notes[stream->early_note_count++].text, 0, "%s", text);
    }
    pthread_mutex_unlock(&stream->lock);
}

static void take_process_name(void *context, pid_t pid, const char *name)
{
    struct wsg_telemetry_stream *stream = context;
    pthread_mutex_lock(&stream->lock);
    if (can_write(stream))
        wsg_sample_rows_name_process(&stream->rows, pid, name);
    pthread_mutex_unlock(&stream->lock);
}

struct wsg_consumer wsg_telemetry_stream_consumer(struct wsg_telemetry_stream *stream)
{
    return (struct wsg_consumer){stream, take_readings, take_gap, take_note, take_process_name};
}

void wsg_telemetry_stream_begin(struct wsg_telemetry_stream *stream, const char *folder)
{
    pthread_mutex_lock(&stream->lock);
    stream->folder = folder;
    for (size_t i = 0; i < stream->early_note_count && can_write(stream); i++)
        wsg_writer_add_note(stream->rows.writer, stream->early_notes[i].level, stream->early_notes[i].text.text);
    pthread_mutex_unlock(&stream->lock);
}

void wsg_telemetry_stream_take_over(struct wsg_telemetry_stream *stream, const char *why, uint64_t since_ns)
{
    take_note(stream, WSG_WARNING, why);
    pthread_mutex_lock(&stream->lock);
    stream->unsampled_ns = since_ns;
    pthread_mutex_unlock(&stream->lock);
}

void wsg_telemetry_stream_flush(struct wsg_telemetry_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    flush(stream);
    pthread_mutex_unlock(&stream->lock);
}

void wsg_telemetry_stream_close(struct wsg_telemetry_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    if (stream->rows.writer) {
        end_inherited_gap(stream, wsg_now_ns());
        int result = wsg_sample_rows_close(&stream->rows);
        if (result < 0)
            wsg_log(WSG_WARNING, "can't write telemetry to %s: %s", stream->folder, strerror(-result));
    }
    wsg_map_free(&stream->gpus);
    stream->folder = NULL;
    stream->progress->closed = true;
    pthread_mutex_unlock(&stream->lock);
}
