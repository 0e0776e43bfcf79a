/* What a path holds, told without reading its events. */
#ifndef WSG_FORMAT_FOLDER_H
#define WSG_FORMAT_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define WSG_DEFAULT_RECORDING "warpsight.data"
#define WSG_STREAM_SUFFIX ".wsg"
#define WSG_OLD_SUFFIX ".old"     /* of the folder that keeps the run before */
#define WSG_DUMPS_SUFFIX ".dumps" /* of the one that keeps the dumps of a ring */

#define WSG_SQLITE_APPLICATION_ID 0x57534731 /* "WSG1", in the header of a database that `export` wrote */

/* Files that the recorder keeps for itself in a recording, such as locks, begin with this. Readers pass over them. */
#define WSG_OWN_FILE_PREFIX ".warpsight-"

struct wsg_folder {
    size_t streams;
    size_t live_streams;           /* still held by a writer, here or on another host */
    size_t other_entries;          /* neither streams nor our own files */
    uint64_t bytes;                /* of the streams */
    uint64_t code_bytes;           /* of the cubins and sources */
    char other_name[NAME_MAX + 1]; /* of one of the other entries */
};

/* Returns 0, or a negative errno such as -ENOENT or -ENOTDIR. */
int wsg_folder_inspect(const char *path, struct wsg_folder *folder, struct wsg_error *error);

/* Whether a file's name is one that a stream may have. */
bool wsg_stream_name_matches(const char *name);

/* NAME.old beside NAME is the run before, and would double every figure. Nor do NAME.dumps belong to it. */
bool wsg_folder_stands_aside(const char *path);

/* Reads the name of a segment, HOST-PID-SALT.NUMBER.wsg. False for any other name. */
bool wsg_segment_name_read(const char *name, uint64_t *salt, uint32_t *number);

/* Whether a writer, here or on another host, still holds the stream that is open for reading at `fd`. */
bool wsg_stream_is_live(int fd);

#endif
