/* The stream files in a ring's folder, at one moment. */
#ifndef WSG_FLIGHT_INVENTORY_H
#define WSG_FLIGHT_INVENTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wsg_ring_file {
    char *name;
    uint64_t salt;
    uint32_t segment; /* 0 for a stream that is one file, and no part of the ring */
    bool newest;      /* of its stream */
    bool live;
    bool of_live_stream;
    uint64_t bytes;
    uint64_t written_ns; /* on the file system's clock; never later than the next segment's */
};

struct wsg_inventory {
    int folder;                  /* a descriptor */
    struct wsg_ring_file *files; /* by stream, the newest first */
    size_t count, capacity;
};

/* Returns 0 or -errno. It is to be freed either way. */
int wsg_inventory_take(struct wsg_inventory *inventory, const char *folder);

/* Asks again. */
bool wsg_inventory_is_live(const struct wsg_inventory *inventory, const struct wsg_ring_file *file);

void wsg_inventory_free(struct wsg_inventory *inventory);

#endif
