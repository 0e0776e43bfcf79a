/*
 * The folder beside a recording's streams that holds the code behind its PC samples. Each file is one zstd frame, is
 * named by a 64-bit key and its kind, and appears whole or not at all, so processes and hosts need no lock to share it.
 * `folder` is always the recording's own.
 */
#ifndef WSG_FORMAT_CODE_FOLDER_H
#define WSG_FORMAT_CODE_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "format/folder.h"

#define WSG_CODE_FOLDER "code"
#define WSG_CUBIN_LIMIT_BYTES ((size_t)1 << 30)
#define WSG_SOURCE_LIMIT_BYTES ((size_t)16 << 20)

enum wsg_code_kind {
    WSG_CODE_CUBIN,  /* by its checksum */
    WSG_CODE_SOURCE, /* by the hash of its text */
    WSG_CODE_LINK,   /* which text a file of a cubin had; see code/kept.h */
    WSG_CODE_NAMES,  /* of native frames, by the hash of its text; see code/symbols.h */
    WSG_CODE_KINDS
};

bool wsg_code_file_exists(const char *folder, enum wsg_code_kind kind, uint64_t key);

/* Marks it as in use now, which keeps it in a ring. */
void wsg_code_file_renew(const char *folder, enum wsg_code_kind kind, uint64_t key);

/* When it was written or renewed, on the wall clock; 0 if there is none. */
uint64_t wsg_code_file_time_ns(const char *folder, enum wsg_code_kind kind, uint64_t key);

/* Replaces a file of that name. Any thread. */
int wsg_code_file_write(const char *folder, enum wsg_code_kind kind, uint64_t key, const void *bytes, size_t size,
                        struct wsg_error *error);

/* The caller frees *bytes, after which comes a NUL. -ENOENT: there is none. -EBADMSG: it is damaged. */
int wsg_code_file_read(const char *folder, enum wsg_code_kind kind, uint64_t key, void **bytes, size_t *size,
                       struct wsg_error *error);

void wsg_code_file_remove(const char *folder, enum wsg_code_kind kind, uint64_t key);

/* The keys of one kind, in no order. The caller frees *keys. A recording without the folder has none. */
int wsg_code_folder_list(const char *folder, enum wsg_code_kind kind, uint64_t **keys, size_t *count);

/* Adds its bytes, and its entries that are not ours, to `contents`. False if there is no such folder. */
bool wsg_code_folder_inspect(const char *folder, struct wsg_folder *contents);

/* Deletes our files and nothing else, then the folder if that empties it. Returns 0 or -errno. */
int wsg_code_folder_remove(const char *folder);

/*
 * A program starts before the last recording is moved away. While the folder is held, a writer that awaits it can't
 * take the last run's file for its own. Holding gives -1 if there is nothing to hold, which may be released too.
 */
int wsg_code_folder_hold(const char *folder);
void wsg_code_folder_release(int hold);
void wsg_code_folder_await(const char *folder);

#endif
