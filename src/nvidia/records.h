/* Turns CUPTI's activity records into rows. */
#ifndef WSG_NVIDIA_RECORDS_H
#define WSG_NVIDIA_RECORDS_H

#include <stdbool.h>

#include "format/events.h"

enum { WSG_UUID_BYTES = 48 };

/* Writes the 16 bytes that name a GPU or a MIG instance as nvidia-smi prints them. */
void wsg_uuid_spell(char text[WSG_UUID_BYTES], const char *uuid, bool instance);

struct wsg_traced_device {
    uint32_t ordinal, multiprocessors;
    uint64_t memory_bytes;
    char uuid[2 * WSG_UUID_BYTES]; /* AMD's may hold a host's name */
    char architecture[16], name[128];
};

/*
 * A record in the columns of its kind, with what only the hub can fill in left 0. Devices are ordinal + 1, and times
 * are as CUPTI gave them.
 */
struct wsg_record {
    enum wsg_kind kind;   /* WORK, OVERHEAD or DEVICE */
    uint32_t correlation; /* of the call that caused it; 0 if none */
    const char *name;     /* of a kernel or an overhead */
    union {
        uint64_t row[WSG_WORK_COLUMNS];
        struct wsg_traced_device device;
    };
};

/* False for a record that we have no use for. */
bool wsg_record_decode(const void *activity, struct wsg_record *record);

#endif
