#include "agent/cubin_shelf.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "agent/worker.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"
#include "format/cubins.h"

struct cubin {
    void *copy; /* NULL if it did not fit, or is no longer needed */
    size_t bytes;
    uint64_t loads;
    uint64_t unloaded_ns;
    unsigned stored_in; /* the turn */
    bool urgent;        /* it names source files, and is not yet stored */
};

static struct shelf {
    pthread_mutex_t lock; /* guards the rest; nothing else is locked under it */
    struct wsg_map cubins;
    size_t bytes, peak_bytes, limit_bytes;
    unsigned turn;
    size_t urgent;
    bool copying, for_good;
} shelf = {.lock = PTHREAD_MUTEX_INITIALIZER, .cubins.value_bytes = sizeof(struct cubin)};

void wsg_cubin_shelf_open(size_t limit_bytes, bool for_good)
{
    pthread_mutex_lock(&shelf.lock);
    shelf.limit_bytes = limit_bytes;
    shelf.for_good = for_good;
    shelf.copying = true;
    shelf.turn++;
    pthread_mutex_unlock(&shelf.lock);
}

static void make_copy(struct cubin *cubin, const void *bytes)
{
    if (shelf.bytes + cubin->bytes > shelf.limit_bytes || !(cubin->copy = malloc(cubin->bytes)))
        return;
    memcpy(cubin->copy, bytes, cubin->bytes);
    shelf.bytes += cubin->bytes;
    shelf.peak_bytes = WSG_MAX(shelf.peak_bytes, shelf.bytes);
}

static void free_copy(struct cubin *cubin)
{
    shelf.bytes -= cubin->copy ? cubin->bytes : 0;
    free(cubin->copy);
    cubin->copy = NULL;
}

void wsg_cubin_shelf_add(const void *bytes, size_t size, uint64_t *checksum)
{
    int saved_errno = errno;
    *checksum = wsg_hash_bytes(bytes, size);
    bool urgent = false, has_lines = wsg_cubin_names_sources(bytes, size);
    pthread_mutex_lock(&shelf.lock);
    struct cubin *cubin = shelf.copying ? wsg_map_put(&shelf.cubins, *checksum) : NULL;
    if (cubin) {
        cubin->loads++;
        cubin->bytes = size;
        if (!cubin->copy && cubin->stored_in != shelf.turn) {
            make_copy(cubin, bytes);
            urgent = cubin->urgent = cubin->copy && has_lines && !shelf.for_good;
            shelf.urgent += urgent;
        }
    }
    pthread_mutex_unlock(&shelf.lock);
    if (urgent)
        wsg_worker_wake();
    errno = saved_errno;
}

void wsg_cubin_shelf_release(const void *bytes, size_t size)
{
    uint64_t checksum = wsg_hash_bytes(bytes, size);
    pthread_mutex_lock(&shelf.lock);
    struct cubin *cubin = wsg_map_get(&shelf.cubins, checksum);
    if (cubin && cubin->loads && --cubin->loads == 0)
        cubin->unloaded_ns = wsg_now_ns();
    pthread_mutex_unlock(&shelf.lock);
}

size_t wsg_cubin_shelf_peak_bytes(void)
{
    pthread_mutex_lock(&shelf.lock);
    size_t bytes = shelf.peak_bytes;
    pthread_mutex_unlock(&shelf.lock);
    return bytes;
}

bool wsg_cubin_shelf_take_urgent(uint64_t *checksum)
{
    pthread_mutex_lock(&shelf.lock);
    struct cubin *cubin = NULL;
    for (size_t cursor = 0; shelf.urgent && (cubin = wsg_map_next(&shelf.cubins, &cursor, checksum)) && !cubin->urgent;)
        continue;
    if (cubin)
        cubin->urgent = false;
    shelf.urgent = cubin ? shelf.urgent - 1 : 0;
    pthread_mutex_unlock(&shelf.lock);
    return cubin != NULL;
}

static int explain_absence(bool announced, struct wsg_error *error)
{
    if (announced)
        return wsg_error_set(error, ENOENT,
                             "some sampled kernels have no source lines: the program's cubins take more memory than "
                             "--buffer-limit allows; raise it, or leave CUDA_MODULE_LOADING unset");
    return wsg_error_set(error, ENOENT,
                         "some sampled kernels have no source lines, since they were loaded before PC sampling was set "
                         "up; start the recorder, paused if need be, before they first run");
}

/* Only this thread frees copies, so one can be read without the lock. */
int wsg_cubin_shelf_store(uint64_t checksum, const char *folder, struct wsg_error *error)
{
    pthread_mutex_lock(&shelf.lock);
    struct cubin *cubin = wsg_map_get(&shelf.cubins, checksum), found = cubin ? *cubin : (struct cubin){0};
    bool tried = found.stored_in == shelf.turn;
    if (found.copy)
        cubin->stored_in = shelf.turn;
    pthread_mutex_unlock(&shelf.lock);
    if (tried)
        return 0;
    /* A module's last few samples can come long after it was stored, unloaded and forgotten. */
    if (!found.copy)
        return wsg_code_file_exists(folder, WSG_CODE_CUBIN, checksum) ? 0 : explain_absence(found.bytes != 0, error);
    int result = wsg_cubin_store(folder, checksum, found.copy, found.bytes, error);
    pthread_mutex_lock(&shelf.lock);
    if (!shelf.for_good)
        free_copy(wsg_map_get(&shelf.cubins, checksum));
    pthread_mutex_unlock(&shelf.lock);
    return result;
}

void wsg_cubin_shelf_renew(const char *folder)
{
    pthread_mutex_lock(&shelf.lock);
    uint64_t checksum, *stored = shelf.cubins.count ? calloc(shelf.cubins.count, sizeof *stored) : NULL;
    size_t count = 0;
    const struct cubin *cubin;
    for (size_t cursor = 0; stored && (cubin = wsg_map_next(&shelf.cubins, &cursor, &checksum));)
        if (cubin->stored_in == shelf.turn)
            stored[count++] = checksum;
    pthread_mutex_unlock(&shelf.lock);
    for (size_t i = 0; i < count; i++)
        wsg_code_file_renew(folder, WSG_CODE_CUBIN, stored[i]);
    free(stored);
}

static bool drop_if_gone(uint64_t checksum, void *value, void *since_ns)
{
    (void)checksum;
    struct cubin *cubin = value;
    bool gone = !since_ns || (!cubin->loads && cubin->unloaded_ns < *(const uint64_t *)since_ns);
    if (gone)
        free_copy(cubin);
    return gone;
}

void wsg_cubin_shelf_sweep(uint64_t since_ns)
{
    pthread_mutex_lock(&shelf.lock);
    wsg_map_remove_if(&shelf.cubins, drop_if_gone, &since_ns);
    pthread_mutex_unlock(&shelf.lock);
}

void wsg_cubin_shelf_close(void)
{
    pthread_mutex_lock(&shelf.lock);
    shelf.copying = shelf.for_good;
    if (!shelf.copying)
        wsg_map_remove_if(&shelf.cubins, drop_if_gone, NULL);
    pthread_mutex_unlock(&shelf.lock);
}

void wsg_cubin_shelf_abandon(void)
{
    shelf = (struct shelf){.lock = PTHREAD_MUTEX_INITIALIZER, .cubins = WSG_MAP_OF(struct cubin)};
}
