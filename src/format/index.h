/*
 * The reader's own state, and the steps that build and use it. Functions that return int give 0 or a negative errno,
 * and leave a message in index->error for any but -ENOMEM.
 */
#ifndef WSG_FORMAT_INDEX_H
#define WSG_FORMAT_INDEX_H

#include "format/decoder.h"
#include "format/id_table.h"
#include "format/reader.h"

#define WSG_NOT_A_RECORDING "%s is not a Warpsight recording. Name a folder that 'warpsight record' wrote, or a trace."

/* Where an intact chunk lies. This is all that the reader keeps of up to 8192 events. */
struct wsg_chunk {
    uint64_t offset;
    uint64_t first_ns, last_ns; /* on the stream's own clock */
    uint32_t bytes;
    union {
        uint32_t sequence; /* while the file is walked */
        uint32_t unreadable;
    };
};

struct wsg_chunks {
    struct wsg_chunk *items; /* in the order written */
    size_t count, capacity;
};

/* A stream's one file, or one of its segments. */
struct wsg_file {
    const char *path;
    int fd; /* -1 if it is opened for each read */
    uint32_t segment;
    uint64_t offset; /* of its first byte, as if the stream's files were one */
    uint64_t bytes;
    bool live;
};

/* The files behind a struct wsg_stream, under the same index. */
struct wsg_source {
    struct wsg_file *files; /* in order */
    size_t file_count, file_capacity;
    enum wsg_header_state header_state;
    uint64_t salt;
    uint64_t shift_ns; /* from its clock to the recording's */
    struct wsg_chunks chunks[WSG_KIND_COUNT];
    uint64_t work_columns; /* see wsg_recording_has_work_column */
    struct wsg_id_table strings, regions, frames, devices;
    struct wsg_map facts;       /* a string of the recording's, by another */
    struct wsg_map threads;     /* a string of the recording's, by thread id */
    struct wsg_map device_rows; /* a struct wsg_device, by the stream's id, until devices are joined */
    struct wsg_interval *windows;
    size_t window_capacity;
    struct wsg_draw *draws;
    size_t draw_capacity;
    size_t group;       /* see wsg_streams_group */
    bool lost_precious; /* definitions, notes or windows are missing, though no event may be */
    bool beyond_limits; /* some of its definitions were too deep or too many to take */
    bool warned_unreadable;
    size_t first_cycle, cycle_count; /* see cycles.c: 1 + the first stream of its process, and how many; else 0 */
};

struct wsg_index {
    struct wsg_source *sources;
    size_t source_capacity, stream_capacity, region_capacity, frame_capacity, loss_capacity, note_capacity;
    struct wsg_map regions_by_path, frames_by_hash; /* while definitions are loaded */
    uint16_t *frame_depths;                         /* likewise */
    size_t frame_depth_capacity;
    uint64_t overdrawn_bytes;     /* by definitions, beyond what their own files allow */
    struct wsg_strings own_texts; /* apart, so that a warning during a scan does not move the recording's strings */
    struct wsg_decoder *decoder;
    struct wsg_decoder *spare_decoder; /* for a scan within a scan; NULL until then */
    uint8_t *buffer;
    size_t buffer_capacity;
    bool grouped;
    void (*after_close)(void *context); /* of whoever made the files, to remove them */
    void *after_close_context;
    bool is_view; /* see format/view.h: the sources are shared, and nothing in them may change */
    struct wsg_error error;
};

/* discover.c: adds a stream and a source for each distinct stream under the paths. */
int wsg_streams_discover(struct wsg_recording *recording, const char *const *paths, size_t count);

/* segments.c: orders a stream's files, keeps one of each, and sets its path, size and liveness. */
void wsg_stream_join_files(struct wsg_recording *recording, size_t stream);

/* walk.c: lists a stream's intact chunks and accounts for all else in its file. */
int wsg_stream_walk(struct wsg_recording *recording, size_t stream);

/* definitions.c: loads strings, regions, frames, threads and facts, and puts devices aside. */
int wsg_stream_load_definitions(struct wsg_recording *recording, size_t stream);

/* cycles.c: finds the imported streams that are of one process. Once clocks are aligned, they get their windows. */
int wsg_cycles_link(struct wsg_recording *recording);
int wsg_stream_load_cycles(struct wsg_recording *recording, size_t stream);

/* devices.c: numbers the devices of all streams. */
int wsg_devices_join(struct wsg_recording *recording);

/* devices.c: gives streams the same `group`, the lowest index among them, if work on shared devices links them. */
int wsg_streams_group(struct wsg_recording *recording);

/* clocks.c: puts the streams on one clock, and sets their time ranges and the recording's. */
int wsg_clocks_align(struct wsg_recording *recording);

/* remarks.c: loads losses, notes and windows. */
int wsg_stream_load_remarks(struct wsg_recording *recording, size_t stream);

/* draws.c: loads the draws, and completes them from the work. Reads nothing of a stream without a budget. */
int wsg_stream_load_draws(struct wsg_recording *recording, size_t stream);

/* remarks.c: a count of 0 is a loss of unknown size. Without an end, `when` has only the earliest that it can be. */
int wsg_stream_add_loss(struct wsg_recording *recording, size_t stream, uint64_t cause, uint64_t kind, uint64_t count,
                        struct wsg_interval when);
__attribute__((format(printf, 4, 5))) int wsg_stream_add_note(struct wsg_recording *recording, size_t stream,
                                                              enum wsg_level level, const char *format, ...);

/* remarks.c: accounts for a chunk whose header is known and whose rows can't be read. */
int wsg_stream_lose_chunk(struct wsg_recording *recording, size_t stream, const struct wsg_chunk_header *header);

/* source.c: reads bytes into index->buffer, with zeroes for any that the file no longer has. */
int wsg_source_read(struct wsg_recording *recording, size_t stream, uint64_t offset, size_t length);

/*
 * source.c: decodes columns of a chunk, with ids and times made the recording's; they hold until the next load. A chunk
 * that proves unreadable is accounted for and gives no rows.
 */
int wsg_source_load(struct wsg_recording *recording, size_t stream, struct wsg_chunk *chunk, uint64_t columns,
                    struct wsg_rows *rows);

/* scan.c: wsg_recording_scan for one stream, in order. */
int wsg_stream_scan(struct wsg_recording *recording, size_t stream, enum wsg_kind kind,
                    int (*visit)(void *context, size_t stream, const struct wsg_batch *batch), void *context);

/* scan.c: the same, as `scan` asks. */
int wsg_stream_scan_as(struct wsg_recording *recording, size_t stream, const struct wsg_scan *scan);

/* One chunk on its way through a scan. */
struct wsg_cursor {
    uint64_t next_ns; /* the START of its next row, or a time before that */
    struct wsg_chunk *chunk;
    struct wsg_held_rows *held; /* decoded and not yet visited, or NULL */
    uint32_t stream;
    uint32_t row; /* the next */
};

/* merge.c: visits the rows of the chunks in order of START. It reorders `cursors`. */
int wsg_chunks_merge(struct wsg_recording *recording, const struct wsg_scan *scan, struct wsg_cursor *cursors,
                     size_t count);

#endif
