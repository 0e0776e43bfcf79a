/* The parts of the importer for our own Chrome export. */
#ifndef WSG_IMPORT_CHROME_READER_H
#define WSG_IMPORT_CHROME_READER_H

#include <locale.h>

#include "import/builder.h"
#include "import/trace_events.h"

/* What a track's name says: a thread, or a GPU and its stream. */
struct wsg_chrome_lane {
    uint64_t thread, device, stream;
    bool detached;
};

struct wsg_chrome {
    struct wsg_import *import;
    locale_t c_locale;
    /* Of the process at hand */
    struct wsg_builder *builder;
    uint64_t pid;           /* that its slices bear; 0 before the first */
    struct wsg_map lanes;   /* by tid */
    struct wsg_map regions; /* by the hash of their paths */
};

/* slices.c */
void wsg_chrome_read_slice(struct wsg_chrome *chrome, const struct wsg_trace_event *event);
uint64_t wsg_chrome_region(struct wsg_chrome *chrome, struct wsg_text path);
uint64_t wsg_chrome_double(const struct wsg_chrome *chrome, const struct wsg_json *value); /* its bits */

#endif
