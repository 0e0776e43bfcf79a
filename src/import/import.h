/* Opens other tools' traces, by converting them to ordinary streams. docs/import.md says what is read, and how. */
#ifndef WSG_IMPORT_IMPORT_H
#define WSG_IMPORT_IMPORT_H

#include "format/reader.h"

/* Start with all zeroes. */
struct wsg_import_watch {
    /* Called on the caller's thread about ten times a second while files are converted. May be NULL. */
    void (*progress)(struct wsg_import_watch *watch);
    size_t files;
    uint64_t bytes, bytes_read; /* of the files as they are on disk */
    uint64_t elapsed_ns;
};

/*
 * wsg_recording_open for any mix of recordings, traces and folders. Traces are converted on all cores into a folder in
 * TMPDIR, which wsg_recording_close removes. `watch` may be NULL.
 */
int wsg_import_open(const char *const *paths, size_t count, struct wsg_import_watch *watch,
                    struct wsg_recording **recording, struct wsg_error *error);

/* Converts the traces into a new recording, which appears whole or not at all. */
int wsg_import_keep(const char *const *paths, size_t count, const char *folder, struct wsg_import_watch *watch,
                    struct wsg_error *error);

/* Removes this process's temporary folders, as happens at exit. Async-signal-safe. */
void wsg_import_tidy(void);

#endif
