/*
 * What an importer is, and what it is given. To add one, write its `convert` and list it in formats.c. Several files
 * are converted at once, so an importer keeps no state outside its call.
 */
#ifndef WSG_IMPORT_IMPORTER_H
#define WSG_IMPORT_IMPORTER_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/string_pool.h"

/* The errno for a sound file that is no trace. Within a folder it is passed over. */
#define WSG_NOT_A_TRACE ENOMSG

#define WSG_TEXT(literal) ((struct wsg_text){"" literal, sizeof(literal) - 1})

/* The conversion of one file. */
struct wsg_import {
    const char *path; /* for messages */
    const char *file; /* to open: for a format with a `magic`, an unpacked copy if `path` is compressed */
    uint64_t bytes;   /* of `path` */
    int failure;      /* the first, as a negative errno */
    struct wsg_error error;
    bool cut;                    /* the file ends early, so its streams get a warning and a loss of unknown size */
    _Atomic uint64_t bytes_read; /* for the progress line; the JSON layer keeps it */
    /* The frame's own */
    const struct wsg_importer *importer;
    const char *folder;
    size_t serial, streams;
    const atomic_bool *cancelled;
    struct wsg_builder *builders;
    uint64_t definition_bytes;
};

struct wsg_importer {
    const char *name;     /* becomes the fact `imported_from` */
    const char *json_key; /* a JSON format's key at the top level, or else */
    const char *magic;    /* what a file of the format begins with */
    /* Feeds a builder for each process (see builder.h). Returns 0, or what wsg_import_fail returned. */
    int (*convert)(struct wsg_import *import);
};

/* Keeps the first failure, as "PATH: message", and returns it. */
__attribute__((format(printf, 3, 4))) int wsg_import_fail(struct wsg_import *import, int code, const char *format, ...);
int wsg_import_out_of_memory(struct wsg_import *import);

/* Nonzero once the work is in vain: this file failed, or another. A long loop asks now and then. */
int wsg_import_stopped(struct wsg_import *import);

/* formats.c: sets `importer` from the file's content, or fails with WSG_NOT_A_TRACE or the reason. */
int wsg_import_identify(struct wsg_import *import);

/* Runs the importer and writes its streams into `folder`. */
int wsg_import_convert(struct wsg_import *import);

/* finish.c: for a file that failed, writes a stream that has lost everything. Returns 0, or its new failure. */
int wsg_import_write_stand_in(struct wsg_import *import);

extern const struct wsg_importer wsg_kineto_importer;
extern const struct wsg_importer wsg_chrome_importer;
extern const struct wsg_importer wsg_nsys_importer;
extern const struct wsg_importer wsg_rocprof_importer;

/* Whether a JSON file is rocprofv3's list of processes without the object around it. */
bool wsg_rocprof_is_bare_list(struct wsg_import *import);

/* Fails, with the command that exports it, if the file that begins so is a .nsys-rep. */
void wsg_nsys_refuse_report(struct wsg_import *import, struct wsg_text head);

#endif
