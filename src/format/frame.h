/* A file that is one zstd frame, with its size and its checksum. Both functions return 0 or a negative errno. */
#ifndef WSG_FORMAT_FRAME_H
#define WSG_FORMAT_FRAME_H

#include <stddef.h>

/* Fast, and in about a megabyte whatever the size: it runs inside the profiled program. */
int wsg_frame_write(int fd, const void *bytes, size_t size);

/* The caller frees *bytes, after which comes a NUL. -EBADMSG: damaged, no regular file, or beyond the limit. */
int wsg_frame_read(int fd, size_t limit_bytes, void **bytes, size_t *size);

#endif
